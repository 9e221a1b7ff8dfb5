"""Which stretch of a warehouse's history a sync reads.

Queries are taken by the time that they ended, since one that ran for hours is listed only then. A page ends between
two milliseconds, so queries that ended together stay together.

The stretch that has been read grows at both ends: forwards with the clock, and backwards from the first sync, so
that the latest readers are known first. It starts again when there are new fields to look for. A read that is seen
twice counts once, by its time.

No platform promises its delay. So the queries of the last two days are counted, hour by hour, as they are read, and
the history is read again from any hour that has gained some.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from governance.connectors.base import Cursor
from governance.engine.deprecations.coverage import Span

PAGE = 50_000  # queries in one sync
TICK = timedelta(milliseconds=1)
_LAG_WHILE_GOING_BACK = timedelta(minutes=30)
_CAUGHT_UP = timedelta(minutes=1)
_LATEST = timedelta(days=2)  # that a query may be listed after the platform's usual delay
_TIMES = ("back_to", "since", "until", "counted_from")


class Ends(Protocol):
    """The times at which the queries in a history ended."""

    def first_end(self, span: Span) -> datetime | None: ...
    def nth_end(self, span: Span, skipped: int, *, newest_first: bool) -> datetime | None: ...
    def ends_by_hour(self, span: Span) -> Mapping[datetime, int]: ...


@dataclass(frozen=True, slots=True)
class Position:
    back_to: datetime  # how far back it is to read
    since: datetime  # all that ended from this time,
    until: datetime  # and before this, has been read
    contracts: str  # a digest of what it looked for
    counted_from: datetime  # a full hour. Of what has been read from then on,
    counts: Mapping[datetime, int] = field(default_factory=dict)  # so many ended in each hour
    is_paging: bool = False  # its next page follows at once

    @classmethod
    def of(cls, cursor: Cursor | None) -> "Position | None":
        if not cursor or "history" not in cursor:
            return None
        stored = cursor["history"]
        times = {name: datetime.fromisoformat(stored[name]) for name in _TIMES}
        counts = {datetime.fromisoformat(hour): count for hour, count in stored["counts"].items()}
        return cls(**times, counts=counts, contracts=stored["contracts"], is_paging=stored["is_paging"])

    def as_cursor(self) -> Cursor:
        times = {name: getattr(self, name).isoformat() for name in _TIMES}
        counts = {hour.isoformat(): count for hour, count in self.counts.items()}
        return {"history": {**times, "counts": counts, "contracts": self.contracts, "is_paging": self.is_paging}}


class Page(NamedTuple):
    span: Span | None  # None where there is nothing to read yet
    after: Position
    has_more: bool = False
    lost: Span | None = None  # the part of the span that the platform no longer holds


def next_page(history: Ends, position: Position | None, kept: Span, look_back: timedelta, contracts: str) -> Page:
    """`kept` is the time for which the history is complete: from its oldest part, to where queries are still late."""
    counted_from = (kept.end - _LATEST).replace(minute=0, second=0, microsecond=0)
    if position is None or position.contracts != contracts:
        until = position.until if position else max(kept)
        # The history may have been turned on lately, so nothing is claimed of the time before its first query.
        first = history.first_end(Span(max(kept.start, kept.end - look_back), until))
        position = Position(floored(first) if first else until, until, until, contracts, counted_from)
    elif not position.is_paging:  # or a steady trickle of late queries could keep it going back for ever
        position = _before_late_queries(history, position)
    page = _page(history, replace(position, back_to=max(position.back_to, kept.start)), kept)
    counted_from = max(counted_from, position.counted_from)
    counts = Counter({hour: count for hour, count in position.counts.items() if hour >= counted_from})
    if page.span and page.span.end > counted_from:  # before it is read, so that none is counted and not read
        counts.update(history.ends_by_hour(Span(max(page.span.start, counted_from), page.span.end)))
    return page._replace(after=replace(page.after, counted_from=counted_from, counts=counts, is_paging=page.has_more))


def _before_late_queries(history: Ends, position: Position) -> Position:
    start = max(position.since, position.counted_from)
    if start >= position.until:
        return position
    counts = history.ends_by_hour(Span(start, position.until))
    grown = [hour for hour, count in counts.items() if count > position.counts.get(hour, 0)]
    if not grown:
        return position
    first = min(grown)
    earlier = {hour: count for hour, count in position.counts.items() if hour < first}
    return replace(position, until=max(first, start), counts=earlier)


def _page(history: Ends, position: Position, kept: Span) -> Page:
    lag = kept.end - position.until
    if position.since > position.back_to and lag < _LAG_WHILE_GOING_BACK:
        page = _backwards(history, position)
        return page._replace(has_more=page.has_more or lag > _CAUGHT_UP)
    if lag <= timedelta(0):
        return Page(None, position)
    return _forwards(history, position, kept)


def _backwards(history: Ends, position: Position) -> Page:
    edge = history.nth_end(Span(position.back_to, position.since), PAGE, newest_first=True)
    start = max(floored(edge), position.back_to) if edge else position.back_to
    return Page(Span(start, position.since), replace(position, since=start), has_more=start > position.back_to)


def _forwards(history: Ends, position: Position, kept: Span) -> Page:
    edge = history.nth_end(Span(position.until, kept.end), PAGE, newest_first=False)
    end = min(floored(edge) + TICK, kept.end) if edge else kept.end
    lost = Span(position.until, min(kept.start, end)) if position.until < kept.start else None
    has_more = end < kept.end or position.since > position.back_to
    return Page(Span(position.until, end), replace(position, until=end), has_more, lost)


def floored(moment: datetime) -> datetime:
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)
