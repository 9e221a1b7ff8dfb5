"""From a scan's results to what its source's catalog is told."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from governance.engine.deprecations.coverage import Span, union
from governance.engine.paths import parse_path
from governance.engine.usage.batch import UsageBatch
from governance.engine.usage.catalog import Catalog
from governance.engine.usage.results import Evidence, LogResult
from governance.engine.usage.schema.reports import LastSeen, Report, Seen, Subject

MAX_CHANGES = 20_000  # in one request
MAX_TABLE_USES = 40_000


def report_of(results: Sequence[LogResult], batches: Sequence[UsageBatch], catalog: Catalog) -> Report:
    spans = [result.span for result in results if result.span]
    seen: dict[Subject, LastSeen] = {}
    for subject, last in (*_tables_read(results, catalog), *(each for log in results for each in log.seen.items())):
        seen[subject] = max(last, seen.get(subject, last))
    return Report(
        dump=next((result.dump for result in results if result.dump), None),
        changes=sorted((change for result in results for change in result.changes), key=lambda change: change.at),
        seen=seen,
        records=Span(min(span.start for span in spans), max(span.end for span in spans)) if spans else None,
        complete=union(span for batch in batches for covered in batch.scan.covered for span in covered.spans),
        databases=sorted({name for result in results for name in result.databases}),
        table_uses=sorted(use for result in results for use in result.table_uses),
    )


def _tables_read(results: Sequence[LogResult], catalog: Catalog) -> Iterator[tuple[Subject, LastSeen]]:
    latest = {}
    for row in (row for result in results for row in result.rows if row.evidence is not Evidence.POSSIBLE):
        latest[row.contract, row.major, row.field] = row.last_at
    places = catalog.places_by_major
    for (contract, major, field), at in latest.items():
        for location in places.get((contract, major, parse_path(field)[0]), ()):
            yield Subject(Seen.TABLE, location), LastSeen(at, "")


def parts(report: Report) -> Iterator[Report]:
    """The time that the logs cover goes last, so that a push which dies leaves no catalog looking current."""
    while len(report.changes) > MAX_CHANGES or len(report.table_uses) > MAX_TABLE_USES:
        changes, uses = report.changes, report.table_uses
        yield replace(report, changes=changes[:MAX_CHANGES], table_uses=uses[:MAX_TABLE_USES], seen={}, complete=())
        report = replace(report, dump=None, relations=None)
        report = replace(report, changes=changes[MAX_CHANGES:], table_uses=uses[MAX_TABLE_USES:])
    yield report
