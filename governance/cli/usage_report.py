"""A scan's results as a table, as JSON, and as a summary of what was read."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from governance.engine.usage.results import LogResult
from governance.engine.usage.rollup import Total


def as_json(results: Sequence[LogResult], reads: Sequence[Total]) -> dict[str, Any]:
    return {
        "records": sum(result.counts.records for result in results),
        "unparsed": sum(result.counts.unparsed + result.counts.damaged for result in results),
        "reads": [read._asdict() | {"last_read_at": _instant(read.last_read_at)} for read in reads],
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
        "from": _instant(result.span.start) if result.span else None,
        "to": _instant(result.span.end) if result.span else None,
        "holes": [{"from": _instant(start), "to": _instant(end)} for start, end in result.holes],
        "proves_silence": result.proves_silence,
        "warnings": [*result.doubts, *result.warnings],
    }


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
    if counts.bad_bytes:
        yield f"  Queries with bytes that are not UTF-8: {counts.bad_bytes:,}."
    for start, end in result.holes[:5]:
        yield f"  Incomplete from {_minute(start)} to {_minute(end)}."
    yield from (f"  This log cannot prove that a field is unused. {doubt}" for doubt in result.doubts)
    yield from (f"  {warning}" for warning in result.warnings)


def _instant(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def _minute(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"
