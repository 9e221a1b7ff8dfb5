"""The second half of a scan: from a log's statements to its reads of contracted fields."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from governance.engine.errors import InputError
from governance.engine.usage.catalog import Catalog, Place
from governance.engine.usage.logs.base import Format
from governance.engine.usage.options import Options
from governance.engine.usage.reading import Batch
from governance.engine.usage.results import Counts, DailyReads, LogResult
from governance.engine.usage.schema.reports import Dump
from governance.engine.usage.sql import notes
from governance.engine.usage.sql.analyser import Analyser
from governance.engine.usage.sql.ddl.dumps import dialect_of
from governance.engine.usage.sql.ddl.journal import Ran
from governance.engine.usage.sql.flows import derived
from governance.engine.usage.sql.noting import kept_queries, through_views
from governance.engine.usage.sql.search_paths import assumed
from governance.engine.usage.tally import Tally


def read_views(analyser: Analyser, options: Options, dialect: str = "") -> Dump | None:
    if not options.views:
        return None
    dialect = dialect_of(options.views) or options.dialect or dialect or analyser.catalog.dialect or "postgres"
    return analyser.read_dump(options.views, Place(dialect, search_path=assumed(options.search_path)))


class LogAnalyser:
    """Takes the logs of one scan in turn. Each is read with the views that those before it defined."""

    def __init__(self, catalog: Catalog, options: Options, dump: Dump | None = None) -> None:
        """`dump` is a catalog that has been read already, in place of the option `views`."""
        self._analyser, self._options = Analyser(catalog, options.known, options.keep_queries), options
        self._dump, self._has_views = dump, False
        self._writes: list[Ran] = []
        self._column_notes: list[DailyReads] = []

    def result(self, pieces: Iterator[Batch | LogResult], kind: Format, on_read: Callable[[int], None]) -> LogResult:
        dialect = self._options.dialect or kind.dialect or self._analyser.catalog.dialect or "postgres"
        dump = self._learn_views(dialect)
        tally = Tally(self._analyser, self._options, dialect)
        while isinstance(piece := next(pieces), Batch):
            tally.add(piece.statements, piece.shapes)
            on_read(piece.position)
        tally.close()
        _require_readable(piece, kind, tally)
        rows, column_notes = derived.split(tally.rollup.rows())
        result = replace(_with_reads(piece, tally, rows, self._options), dump=dump)
        self._writes += tally.journal.writes
        self._column_notes += column_notes
        return result

    def with_lineage(self, results: list[LogResult]) -> list[LogResult]:
        """After the last log. What they show together goes on the first."""
        if not self._writes and not self._column_notes:
            return results
        from governance.engine.usage.lineage.scans import lineage_of

        first = next(result for result in results if not result.copy_of)
        lineage = lineage_of(self._writes, self._column_notes, self._analyser.derived)
        return [replace(result, lineage=lineage) if result is first else result for result in results]

    def _learn_views(self, dialect: str) -> Dump | None:
        """Before the first log, whose dialect a file of views is taken to have."""
        if self._has_views:
            return None
        self._has_views = True
        dump = self._dump or read_views(self._analyser, self._options, dialect)
        if dump:
            self._analyser.learn(dump)
        for own_dialect, script in self._options.contract_views:
            self._analyser.learn_missing(script, Place(own_dialect or dialect))
        return dump


def _require_readable(read: LogResult, kind: Format, tally: Tally) -> None:
    if read.counts.statements and not tally.has_logins:
        raise InputError(f"This log does not say who ran each query. {kind.no_user}", file=read.name)
    if read.counts.damaged and read.span is None and not tally.has_logins:
        message = "No record could be read. Each needs a user, a query and a time like 2027-01-05T09:30:00Z."
        raise InputError(message, file=read.name)


def _with_reads(read: LogResult, tally: Tally, noted: list[DailyReads], options: Options) -> LogResult:
    read.counts.add_analysis(tally.counts)
    counted, queries = kept_queries.split(through_views.attach(noted))
    rows, seen = notes.split(counted)
    return replace(
        read,
        unclear=tally.unclear,
        doubts=(*read.doubts, *_doubts(read.counts, options)),
        warnings=(*read.warnings, *_warnings(read.counts, options)),
        rows=rows,
        changes=tally.journal.close(),
        seen=seen,
        queries=queries,
        table_uses=notes.table_uses(counted),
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
