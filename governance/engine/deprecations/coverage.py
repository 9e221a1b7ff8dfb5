"""The spans of time for which logs are complete. Outside them, no read seen does not mean no read."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, reduce
from typing import NamedTuple

ROTATION_GAP = timedelta(minutes=15)
LONGEST_LAG = timedelta(days=2)


class Span(NamedTuple):
    start: datetime
    end: datetime


def join(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Put spans in order, and merge those so close that only a log's rotation parts them."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start - joined[-1].end < ROTATION_GAP:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return tuple(joined)


def intersect(ours: tuple[Span, ...], theirs: tuple[Span, ...]) -> tuple[Span, ...]:
    shared = []
    i = j = 0
    while i < len(ours) and j < len(theirs):
        start, end = max(ours[i].start, theirs[j].start), min(ours[i].end, theirs[j].end)
        if start <= end:
            shared.append(Span(start, end))
        i, j = (i + 1, j) if ours[i].end < theirs[j].end else (i, j + 1)
    return tuple(shared)


def gaps(spans: Iterable[Span], within: Span) -> tuple[Span, ...]:
    """The parts of `within` that lie in none of the spans."""
    found, start = [], within.start
    for span in (*sorted(spans), Span(within.end, within.end)):
        if start < min(span.start, within.end):
            found.append(Span(start, min(span.start, within.end)))
        start = max(start, span.end)
    return tuple(found)


@dataclass(frozen=True)
class SourceCoverage:
    name: str
    spans: tuple[Span, ...]  # joined

    @property
    def until(self) -> datetime | None:
        return self.spans[-1].end if self.spans else None

    def is_silent(self, now: datetime) -> bool:
        return self.until is None or now - self.until > LONGEST_LAG


@dataclass(frozen=True)
class Coverage:
    """Every source bound to one contract. A moment is covered only if all of them cover it."""

    sources: tuple[SourceCoverage, ...] = ()

    @cached_property
    def spans(self) -> tuple[Span, ...]:
        return reduce(intersect, (source.spans for source in self.sources)) if self.sources else ()

    def current(self, now: datetime) -> Span | None:
        """The unbroken span that ends at the latest covered moment, unless that lags too far behind."""
        latest = self.spans[-1] if self.spans else None
        return latest if latest and now - latest.end <= LONGEST_LAG else None

    def reaches_back(self, length: timedelta, now: datetime) -> bool:
        span = self.current(now)
        return span is not None and min(span.end, now) - span.start >= length

    def covers(self, start: datetime, end: datetime) -> bool:
        return any(span.start <= start and end <= span.end for span in self.spans)

    def silent(self, now: datetime) -> list[SourceCoverage]:
        return [source for source in self.sources if source.is_silent(now)]
