"""Scan query logs against a catalog of contracted tables."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from functools import cached_property, partial
from hashlib import sha256
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from governance.engine.usage import reading
from governance.engine.usage.catalog import Catalog
from governance.engine.usage.logs import LogFile, OpenLog, open_log
from governance.engine.usage.logs.base import NO_STATEMENT, Format, Statement
from governance.engine.usage.options import Options
from governance.engine.usage.results import Counts, LogResult

if TYPE_CHECKING:
    from governance.engine.usage.analysing import LogAnalyser

_WORTH_A_PROCESS = 2_000_000  # bytes

Pieces = Iterator[reading.Batch | LogResult]
Ahead = Callable[[Callable[[], Pieces]], AbstractContextManager[Pieces]]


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
    ahead: Ahead | None = None,
) -> list[LogResult]:
    """A result for each file, in order. Raises InputError for a file that is no usable log.

    `ahead` is given the reading of each large file, to run beside the analysis.
    """
    options = options or Options()
    beginnings = [_beginning(file, options) for file in files]  # also refuses a wrong file before any long work
    holders = _holders(files, beginnings, options)
    scanner = _Scanner(catalog, options, progress, total=sum(file.size for file in files), ahead=ahead)
    results = [
        scanner.read(file, beginning) if holder == index else scanner.skip(file, beginning, files[holder])
        for index, (file, beginning, holder) in enumerate(zip(files, beginnings, holders, strict=True))
    ]
    return scanner.analyser.with_lineage(results) if results else []


class _Scanner:
    def __init__(
        self,
        catalog: Catalog,
        options: Options,
        progress: Callable[[Progress], None] | None,
        *,
        total: int,
        ahead: Ahead | None,
    ) -> None:
        self._catalog, self._options, self._ahead = catalog, options, ahead
        self._progress, self._done, self._total = progress, 0, total

    @cached_property
    def analyser(self) -> "LogAnalyser":
        from governance.engine.usage.analysing import LogAnalyser  # It loads while a second process starts to read.

        return LogAnalyser(self._catalog, self._options)

    def read(self, file: LogFile, beginning: _Beginning) -> LogResult:
        with self._reading(file) as pieces:
            result = self.analyser.result(pieces, beginning.format, partial(self._report, file))
        self._finish(file)
        return replace(result, fingerprint=beginning.fingerprint)

    def _reading(self, file: LogFile) -> AbstractContextManager[Pieces]:
        if self._ahead and file.size >= _WORTH_A_PROCESS:
            return self._ahead(partial(reading.read, file, self._options))
        return closing(reading.read(file, self._options))

    def skip(self, file: LogFile, beginning: _Beginning, holder: LogFile) -> LogResult:
        self._finish(file)
        kind, fingerprint = beginning.format.name, beginning.fingerprint
        return LogResult(name=file.name, format=kind, fingerprint=fingerprint, counts=Counts(), copy_of=holder.name)

    def _finish(self, file: LogFile) -> None:
        self._report(file, file.size)
        self._done += file.size

    def _report(self, file: LogFile, position: int) -> None:
        if self._progress:
            self._progress(Progress(file.name, self._done + min(position, file.size), self._total))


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
