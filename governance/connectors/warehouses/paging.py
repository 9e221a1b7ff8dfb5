"""Which stretch of a warehouse's history a sync reads.

Queries are taken by the time that they ended, since one that ran for hours is listed only then. A page ends between
two milliseconds, so queries that ended together stay together.

The stretch that has been read grows at both ends: forwards with the clock, and backwards from the first sync, so
that the latest readers are known first. It starts again when there are new fields to look for. A read that is seen
twice counts once, by its time.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from governance.connectors.base import Cursor
from governance.engine.deprecations.coverage import Span

PAGE = 50_000  # queries in one sync
TICK = timedelta(milliseconds=1)
_LAG_WHILE_GOING_BACK = timedelta(minutes=30)
_CAUGHT_UP = timedelta(minutes=1)


class Ends(Protocol):
    """The times at which the queries in a history ended."""

    def first_end(self, span: Span) -> datetime | None: ...
    def nth_end(self, span: Span, skipped: int, *, newest_first: bool) -> datetime | None: ...


@dataclass(frozen=True, slots=True)
class Position:
    back_to: datetime  # how far back it is to read
    since: datetime  # all that ended from this time,
    until: datetime  # and before this, has been read
    contracts: str  # a digest of what it looked for

    @classmethod
    def of(cls, cursor: Cursor | None) -> "Position | None":
        if not cursor or "history" not in cursor:
            return None
        *times, contracts = cursor["history"]
        back_to, since, until = map(datetime.fromisoformat, times)
        return cls(back_to, since, until, contracts)

    def as_cursor(self) -> Cursor:
        return {"history": [self.back_to.isoformat(), self.since.isoformat(), self.until.isoformat(), self.contracts]}


class Page(NamedTuple):
    span: Span | None  # None where there is nothing to read yet
    after: Position
    has_more: bool = False
    lost: Span | None = None  # the part of the span that the platform no longer holds


def next_page(history: Ends, position: Position | None, kept: Span, look_back: timedelta, contracts: str) -> Page:
    """`kept` is the time for which the history is complete: from its oldest part, to where queries are still late."""
    if position is None or position.contracts != contracts:
        until = position.until if position else max(kept)
        # The history may have been turned on lately, so nothing is claimed of the time before its first query.
        first = history.first_end(Span(max(kept.start, kept.end - look_back), until))
        position = Position(floored(first) if first else until, until, until, contracts)
    position = replace(position, back_to=max(position.back_to, kept.start))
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
