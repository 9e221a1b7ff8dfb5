"""A scan's results as a table, as JSON, and as a summary of what was read."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from governance.engine.deprecations.coverage import Span
from governance.engine.usage.logs.base import LONGEST_QUIET
from governance.engine.usage.results import LogResult, Skipped
from governance.engine.usage.rollup import Total

_SKIPPED: dict[str, str] = {
    Skipped.CONNECTION: "about connections",
    Skipped.TIMING: "with only a duration",
    Skipped.REPEAT: "that repeat a query",
    Skipped.SERVER: "about the server's own work",
    Skipped.REPLICATION: "about replication",
    Skipped.NO_QUERY: "that ran no SQL",
    Skipped.OTHER: "of other kinds that name no contracted table",
}
_MOST_LISTED = 5


def as_json(results: Sequence[LogResult], reads: Sequence[Total]) -> dict[str, Any]:
    return {
        "records": sum(result.counts.records for result in results),
        "unparsed": sum(result.counts.unparsed + result.counts.damaged for result in results),
        "reads": [read._asdict() | {"last_read_at": _instant(read.last_read_at)} for read in reads],
        "kinds": dict(sum((Counter(result.counts.kinds) for result in results), Counter())),
        "logs": [_log_as_json(result) for result in results],
    }


def _log_as_json(result: LogResult) -> dict[str, Any]:
    counts = result.counts
    return {
        "file": result.name,
        "format": result.format,
        "copy_of": result.copy_of or None,
        "records": counts.records,
        "statements": counts.statements,
        "not_understood": counts.unparsed,
        "skipped": counts.skipped,
        "damaged": counts.damaged,
        "bad_bytes": counts.bad_bytes,
        "kinds": counts.kinds,
        "platform": result.platform or None,
        "databases": sorted(result.databases),
        "from": _instant(result.span.start) if result.span else None,
        "to": _instant(result.span.end) if result.span else None,
        "holes": [{"from": _instant(start), "to": _instant(end)} for start, end in _gaps(result)],
        "unclear": [_with_instants(reader._asdict()) for reader in result.unclear],
        "replication_clients": [_with_instants(client._asdict()) for client in result.replication_clients],
        "proves_silence": result.proves_silence,
        "warnings": [*result.doubts, *result.warnings],
    }


def _gaps(result: LogResult) -> list[Span]:
    return sorted(result.holes + result.quiet)


def _with_instants(row: dict[str, Any]) -> dict[str, Any]:
    return row | {"first_at": _instant(row["first_at"]), "last_at": _instant(row["last_at"])}


def table(reads: Sequence[Total]) -> str:
    if not reads:
        return "No contracted field was read in these logs."
    rows = [("Contract", "Field", "Reader", "Evidence", "Reads", "Last read (UTC)")]
    for before, read in zip([None, *reads], reads, strict=False):
        place = ("", "") if before and before[:2] == read[:2] else read[:2]
        rows.append((*place, read.reader, read.evidence, f"{read.count:,}", _minute(read.last_read_at)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip("<<<<><", widths, strict=True))
    return "\n".join(layout.format(*row).rstrip() for row in rows)


def summary(results: Sequence[LogResult]) -> str:
    return "".join(f"\n{line}" for result in results for line in _summary(result))


def _summary(result: LogResult) -> Iterator[str]:
    counts, span = result.counts, result.span
    if result.copy_of:
        yield f"{result.name}: a copy of {result.copy_of}, or of its beginning, so it was counted once."
        return
    yield f"{result.name}: {result.format}" + (f", {_minute(span.start)} to {_minute(span.end)} UTC" if span else "")
    yield (
        f"  Records: {counts.records:,}. Queries read: {counts.statements:,}. Skipped: {counts.skipped:,}. "
        f"Damaged: {counts.damaged:,}. Not understood: {counts.unparsed:,}."
    )
    if skipped := [f"{counts.kinds[kind]:,} {words}" for kind, words in _SKIPPED.items() if kind in counts.kinds]:
        yield f"  Skipped were {', '.join(skipped)}."
    if counts.unlisted:
        yield f"  Records of no known kind that name a contracted table, read as possible: {counts.unlisted:,}."
    for start, end in result.holes[:_MOST_LISTED]:
        yield f"  Incomplete from {_minute(start)} to {_minute(end)}."
    for start, end in [span for span in result.quiet if span.end - span.start > LONGEST_QUIET][:_MOST_LISTED]:
        yield f"  No record from {_minute(start)} to {_minute(end)}. If no query ran then, push with --from and --to."
    if result.ends_incomplete:
        yield "  At its end, nothing shows that every query is logged, so --to cannot cover the time after it."
    if result.unclear:
        logins = _some(reader.login for reader in result.unclear)
        yield f"  Queries whose tables cannot be told: {sum(each.count for each in result.unclear):,}, by {logins}."
    if result.replication_clients:
        yield f"  Replication clients, which read whole rows: {_some(it.login for it in result.replication_clients)}."
    yield from (f"  This log cannot prove that a field is unused. {doubt}" for doubt in result.doubts)
    yield from (f"  {warning}" for warning in result.warnings)
    if counts.bad_bytes:
        yield "  The option for that is --encoding."


def _some(names: Iterable[str]) -> str:
    listed = sorted(set(names))
    more = f" and {len(listed) - _MOST_LISTED:,} more" if len(listed) > _MOST_LISTED else ""
    return ", ".join(listed[:_MOST_LISTED]) + more


def _instant(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def _minute(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"
