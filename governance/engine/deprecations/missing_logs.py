"""The doubt that logs do not cover a field for long enough, and what accepting it changes."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo

from governance.engine.deprecations.coverage import Coverage, SourceCoverage, Span, gaps, union, without
from governance.engine.deprecations.doubts import Doubt, doubt_id
from governance.engine.timeline import written

WINDOW = timedelta(days=35)
MOST_LISTED = 3
SEND_LOGS = "Send query logs, or accept this with a reason. Subscribers must still answer."
PUSH_AGAIN = "Push the logs again, since a scan covers only the fields and places that the contract had then."
FILL_GAP = "Push the logs of that time, or accept the gap with a reason."


def doubts(coverage: Coverage, now: datetime, zone: tzinfo) -> list[Doubt]:
    """One for each source that has a gap in the window, or a single one where there are no logs at all."""
    if not any(source.spans for source in coverage.sources):
        return [_no_logs(coverage)]
    current_ends = [source.spans[-1].end for source in coverage.sources if not source.is_silent(now)]
    start = min([now, *current_ends]) - WINDOW
    found = []
    for source in coverage.sources:
        end = now if source.is_silent(now) else source.spans[-1].end
        if missing := gaps(source.spans, Span(start, end)):
            found.append(_gap(source, missing, now, zone))
    return found


def with_accepted(coverage: Coverage, accepted: Mapping[str, Collection[Span]]) -> Coverage:
    """The coverage in which these gaps, by the name of their source, count as covered."""
    if not accepted:
        return coverage
    return replace(coverage, sources=tuple(_filled(each, accepted.get(each.name, ())) for each in coverage.sources))


def _filled(source: SourceCoverage, accepted: Collection[Span]) -> SourceCoverage:
    """No other hole closes, however short it is."""
    if not accepted:
        return source
    return replace(source, spans=union([*source.spans, *accepted]))


def _no_logs(coverage: Coverage) -> Doubt:
    """It names no time, so its acceptance lasts for as long as there are no logs."""
    names = sorted(source.name for source in coverage.sources)
    return Doubt(
        id=doubt_id("no-logs", *names),
        message="No query logs cover it, so it may have readers that nobody knows of.",
        remedy=f"{PUSH_AGAIN} Or accept this with a reason." if names else SEND_LOGS,
    )


def _gap(source: SourceCoverage, missing: tuple[Span, ...], now: datetime, zone: tzinfo) -> Doubt:
    edges = [_edges(source, gap) for gap in missing]
    times = [_described(start, end, zone) for start, end in edges[-MOST_LISTED:]]
    if len(edges) > MOST_LISTED:
        times.append(f"at {len(edges) - MOST_LISTED:,} earlier times")
    return Doubt(
        id=doubt_id("gap", source.name, *edges),
        message=f'In the last {WINDOW.days} days, logs from "{source.name}" do not cover it {", or ".join(times)}.',
        remedy=_remedy(source, missing, now),
        source=source.name,
        gaps=missing,
    )


def _remedy(source: SourceCoverage, missing: tuple[Span, ...], now: datetime) -> str:
    if without(missing, source.since(0).spans) != missing:  # earlier scans cover it, for other fields
        return f"{PUSH_AGAIN} Or accept the gap with a reason."
    if stopped := source.stopped_servers:
        return f"Push the logs of {' and '.join(stopped)}, say on the source's page that it is gone, or accept this."
    if source.is_silent(now):
        return f"{FILL_GAP} If the source is gone, unbind it."
    return FILL_GAP


def _edges(source: SourceCoverage, gap: Span) -> tuple[datetime | None, datetime | None]:
    """Where logs stop and start again. Unlike the ends of the window, these do not move with the clock."""
    stopped = max((span.end for span in source.spans if span.end <= gap.start), default=None)
    resumed = min((span.start for span in source.spans if span.start >= gap.end), default=None)
    return stopped, resumed


def _described(stopped: datetime | None, resumed: datetime | None, zone: tzinfo) -> str:
    if stopped and resumed:
        return f"from {_moment(stopped, zone)} to {_moment(resumed, zone)}"
    if stopped:
        return f"after {_moment(stopped, zone)}"
    if resumed:
        return f"before {_moment(resumed, zone)}"
    return "at any time"


def _moment(at: datetime, zone: tzinfo) -> str:
    local = at.astimezone(zone)
    return f"{written(local.date())} {local:%H:%M}"
