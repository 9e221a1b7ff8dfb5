"""Scan query logs against a catalog of contracted tables."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from functools import partial
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

from governance.engine.errors import InputError
from governance.engine.usage import reading, second_process
from governance.engine.usage.catalog import Catalog, Place
from governance.engine.usage.logs import LogFile, OpenLog, open_log
from governance.engine.usage.logs.base import NO_STATEMENT, Format, Statement
from governance.engine.usage.options import Options
from governance.engine.usage.results import Counts, LogResult
from governance.engine.usage.schema.reports import Dump
from governance.engine.usage.sql import notes
from governance.engine.usage.sql.analyser import Analyser
from governance.engine.usage.sql.dumps import dialect_of
from governance.engine.usage.sql.search_paths import assumed
from governance.engine.usage.tally import Tally

_WORTH_A_PROCESS = 2_000_000  # bytes


class Progress(NamedTuple):
    file: str
    done: int  # bytes, of all the files together
    total: int


class _Beginning(NamedTuple):
    format: Format
    fingerprint: str


def scan(
    files: Sequence[LogFile],
    catalog: Catalog,
    options: Options | None = None,
    *,
    progress: Callable[[Progress], None] | None = None,
    may_fork: bool = False,
) -> list[LogResult]:
    """A result for each file, in order. Raises InputError for a file that is no usable log.

    With `may_fork`, a second process reads a large file. That is not for a server, whose connections it would share.
    """
    options = options or Options()
    beginnings = [_beginning(file, options) for file in files]  # also refuses a wrong file before any long work
    holders = _holders(files, beginnings, options)
    scanner = _Scanner(catalog, options, progress, total=sum(file.size for file in files), may_fork=may_fork)
    return [
        scanner.read(file, beginning) if holder == index else scanner.skip(file, beginning, files[holder])
        for index, (file, beginning, holder) in enumerate(zip(files, beginnings, holders, strict=True))
    ]


def read_views(analyser: Analyser, options: Options, dialect: str = "") -> Dump | None:
    if not options.views:
        return None
    dialect = dialect_of(options.views) or options.dialect or dialect or analyser.catalog.dialect or "postgres"
    return analyser.read_dump(options.views, Place(dialect, search_path=assumed(options.search_path)))


class _Scanner:
    def __init__(
        self,
        catalog: Catalog,
        options: Options,
        progress: Callable[[Progress], None] | None,
        *,
        total: int,
        may_fork: bool,
    ) -> None:
        self._analyser, self._options = Analyser(catalog, options.known), options
        self._progress, self._done, self._total = progress, 0, total
        self._has_views, self._may_fork = False, may_fork

    def read(self, file: LogFile, beginning: _Beginning) -> LogResult:
        dialect = self._options.dialect or beginning.format.dialect or self._analyser.catalog.dialect or "postgres"
        with self._reading(file) as pieces:
            dump = self._learn_views(dialect)
            tally = Tally(self._analyser, self._options, dialect)
            while isinstance(piece := next(pieces), reading.Batch):
                tally.add(piece.statements, piece.shapes)
                self._report(file, piece.position)
        tally.close()
        _require_readable(piece, beginning.format, tally)
        self._finish(file)
        return replace(_with_reads(piece, tally, self._options), fingerprint=beginning.fingerprint, dump=dump)

    def _reading(self, file: LogFile) -> AbstractContextManager[Iterator[reading.Batch | LogResult]]:
        if self._may_fork and file.size >= _WORTH_A_PROCESS and second_process.is_available():
            return second_process.ahead(partial(reading.read, file, self._options))
        return closing(reading.read(file, self._options))

    def skip(self, file: LogFile, beginning: _Beginning, holder: LogFile) -> LogResult:
        self._finish(file)
        kind, fingerprint = beginning.format.name, beginning.fingerprint
        return LogResult(name=file.name, format=kind, fingerprint=fingerprint, counts=Counts(), copy_of=holder.name)

    def _learn_views(self, dialect: str) -> Dump | None:
        """Before the first log, whose dialect a file of views is taken to have."""
        if self._has_views:
            return None
        self._has_views = True
        dump = read_views(self._analyser, self._options, dialect)
        if dump:
            self._analyser.learn(dump)
        for own_dialect, script in self._options.contract_views:
            self._analyser.learn_missing(script, Place(own_dialect or dialect))
        return dump

    def _finish(self, file: LogFile) -> None:
        self._report(file, file.size)
        self._done += file.size

    def _report(self, file: LogFile, position: int) -> None:
        if self._progress:
            self._progress(Progress(file.name, self._done + min(position, file.size), self._total))


def _require_readable(read: LogResult, kind: Format, tally: Tally) -> None:
    if read.counts.statements and not tally.has_logins:
        raise InputError(f"This log does not say who ran each query. {kind.no_user}", file=read.name)
    if read.counts.damaged and read.span is None and not tally.has_logins:
        message = "No record could be read. Each needs a user, a query and a time like 2027-01-05T09:30:00Z."
        raise InputError(message, file=read.name)


def _with_reads(read: LogResult, tally: Tally, options: Options) -> LogResult:
    read.counts.add_analysis(tally.counts)
    rows, seen = notes.split(tally.rollup.rows())
    return replace(
        read,
        unclear=tally.unclear,
        doubts=(*read.doubts, *_doubts(read.counts, options)),
        warnings=(*read.warnings, *_warnings(read.counts, options)),
        rows=rows,
        changes=tally.journal.close(),
        seen=seen,
    )


def _warnings(counts: Counts, options: Options) -> Iterator[str]:
    if counts.bad_bytes:
        yield (
            f"Queries with bytes that are not {options.encoding.upper()}: {counts.bad_bytes:,}. A garbled "
            "name makes reads only possible. State the log's encoding, such as cp1252, or save it as UTF-8."
        )


def _doubts(counts: Counts, options: Options) -> Iterator[str]:
    if options.sampled:
        yield "It is sampled."
    if not counts.queries:
        yield "It holds no queries. Check that the database logs them."
    elif counts.damaged > max(5, counts.records / 20):
        yield f"{counts.damaged:,} of its {counts.records:,} records are damaged."
    elif counts.unparsed - counts.unlisted > max(10, counts.queries * 0.9):
        yield "Hardly any of its queries were understood. Check that the query column holds SQL, and the dialect."


def _queries(log: OpenLog) -> Iterator[tuple[str, str, str]]:
    statements: Iterator[Statement] = (each for each in log.statements if each[6] not in NO_STATEMENT)
    for at, login, _, query, _, _, _, details in statements:
        yield at.isoformat(), login, query or repr(details and tuple(each[:2] for each in details.accessed))


def _beginning(file: LogFile, options: Options) -> _Beginning:
    with open_log(file, options) as log:
        first = next(_queries(log), (log.first_line,))
    return _Beginning(log.format, sha256(ascii(first).encode()).hexdigest())


def _holders(files: Sequence[LogFile], beginnings: Sequence[_Beginning], options: Options) -> list[int]:
    """For each file, the one that holds all of its statements: itself, unless it is a copy."""
    holders = list(range(len(files)))
    kept: dict[str, list[int]] = {}
    for index, file in enumerate(files):
        alike = kept.setdefault(beginnings[index].fingerprint, [])
        for other in list(alike):
            if _starts_with(files[other], file, options):
                holders[index] = other
                break
            if _starts_with(file, files[other], options):
                holders = [index if holder == other else holder for holder in holders]
                alike.remove(other)
        else:
            alike.append(index)
    return holders


def _starts_with(longer: LogFile, shorter: LogFile, options: Options) -> bool:
    """The shorter one's last statement may have been cut off as it was copied."""
    with open_log(longer, options) as whole, open_log(shorter, options) as part:
        theirs, ours = _queries(whole), _queries(part)
        for query in ours:
            other = next(theirs, None)
            if query != other:
                is_cut = other and other[:2] == query[:2] and other[2].startswith(query[2].rstrip())
                return bool(is_cut) and not list(islice(ours, 1))
    return True
