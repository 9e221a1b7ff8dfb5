"""The spans of time for which logs are complete. Outside them, no read seen does not mean no read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property, reduce
from typing import NamedTuple

ROTATION_GAP = timedelta(minutes=15)
LONGEST_LAG = timedelta(days=2)
MAX_HOLES = 1_000  # kept for one server. Earlier ones become one long hole
EVERY_SERVER = 0  # a batch posted directly speaks for its whole source
SYNCED = 1_000_000  # stands for a server in a connection's batches
SYNCED_BY_LOGIN = 1_000_001  # the same, where the connection sees no times, applications or tags
CONNECTED = (SYNCED, SYNCED_BY_LOGIN)
MAX_SYNCED_SPANS = 200  # kept for one contract. Earlier ones are forgotten


class Span(NamedTuple):
    start: datetime
    end: datetime


def join(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Put spans in order, and merge those so close that only a log's rotation parts them."""
    return _merged(spans, ROTATION_GAP)


def union(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Put spans in order, and merge only those that touch."""
    return _merged(spans, timedelta.resolution)


def _merged(spans: Iterable[Span], nearer_than: timedelta) -> tuple[Span, ...]:
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start - joined[-1].end < nearer_than:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return tuple(joined)


def without(spans: tuple[Span, ...], holes: Iterable[Span]) -> tuple[Span, ...]:
    """What is left of spans that are in order. A single moment is left only if it was a span by itself."""
    ordered = union(holes)
    if not (spans and ordered):
        return spans
    outside = gaps(ordered, Span(spans[0].start - ROTATION_GAP, spans[-1].end + ROTATION_GAP))
    return tuple(span for span in intersect(spans, outside) if span.start < span.end or span in spans)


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


class Part(NamedTuple):
    """What one server's logs cover of a contract, as it stood at one revision."""

    server: int
    revision: int
    spans: tuple[Span, ...]  # joined, even across the two below
    gaps: tuple[Span, ...] = ()  # short stretches that were no rotation. Another log can still cover them
    holes: tuple[Span, ...] = ()  # known to be incomplete, whatever another log says

    @classmethod
    def of(cls, server: int, revision: int, spans: Iterable[Span], missing: Iterable[Span]) -> "Part":
        """`missing` must not be taken for rotations, however short."""
        short = tuple(gap for gap in union(missing) if gap.end - gap.start < ROTATION_GAP)
        return cls(server, revision, join(spans), short)

    def plus(self, other: "Part") -> "Part":
        if self.server in CONNECTED:  # A sync has no rotation: however short the time between two, it is not covered.
            return self._replace(spans=union(self.spans + other.spans)[-MAX_SYNCED_SPANS:])
        still_missing = [
            *without(self.gaps, without(other.spans, other.gaps)),
            *without(other.gaps, without(self.spans, self.gaps)),
        ]
        holes = union(self.holes + other.holes)
        if len(holes) > MAX_HOLES:
            holes = (Span(holes[0].start, holes[-MAX_HOLES].end), *holes[1 - MAX_HOLES :])
        return self._replace(spans=join(self.spans + other.spans), gaps=union(still_missing), holes=holes)


def folded(parts: Iterable[Part]) -> tuple[Part, ...]:
    """One part for each server and revision."""
    found: dict[tuple[int, int], Part] = {}
    for part in parts:
        key = (part.server, part.revision)
        found[key] = found[key].plus(part) if key in found else part
    return tuple(found.values())


def by_server(parts: Sequence[Part], revision: int = 0) -> dict[int, tuple[Span, ...]]:
    """What each server's logs cover, counting only the scans of this revision or a later one."""
    servers = {part.server for part in parts if part.spans} - {EVERY_SERVER, *CONNECTED}
    return {server: _covered(parts, server, revision) for server in sorted(servers or {EVERY_SERVER})}


def _covered(parts: Sequence[Part], server: int, revision: int) -> tuple[Span, ...]:
    whole = Part(server, revision, ())
    for part in parts:
        if part.server in (server, EVERY_SERVER):
            whole = whole.plus(part if part.revision >= revision else part._replace(spans=(), gaps=()))
    return without(whole.spans, whole.gaps + whole.holes)


class Server(NamedTuple):
    """One of the database servers whose logs were sent under a source's name."""

    name: str = ""  # where its logs show one
    gone: bool = False  # someone said so, and its logs are no longer waited for


def by_all_servers(parts: Sequence[Part], servers: Mapping[int, Server], revision: int = 0) -> tuple[Span, ...]:
    """The time that every server covers. One that is gone stands in for the others before their logs begin.

    A connection or a log may cover a moment. Beside the logs of several servers, it is not known which one the
    connection reads, so it stands in for none.
    """
    covered = by_server(parts, revision)
    live = [spans for number, spans in covered.items() if not servers.get(number, Server()).gone]
    earlier = union(span for number in covered if servers.get(number, Server()).gone for span in covered[number])
    logged = reduce(intersect, (_following(earlier, spans) for spans in live)) if live else earlier
    synced = [span for part in parts if part.server in CONNECTED and part.revision >= revision for span in part.spans]
    if not synced or len(live) > 1:
        return logged
    return union([*logged, *synced])


def _following(earlier: tuple[Span, ...], spans: tuple[Span, ...]) -> tuple[Span, ...]:
    if not (earlier and spans and earlier[0].start < spans[0].start):
        return spans
    before = intersect(earlier, (Span(earlier[0].start, spans[0].start),))
    return (*before[:-1], *join([before[-1], spans[0]]), *spans[1:])


def server_label(number: int, server: Server) -> str:
    return f"server {number} ({server.name})" if server.name else f"server {number}"


@dataclass(frozen=True)
class SourceCoverage:
    name: str
    spans: tuple[Span, ...]  # in order. However short the time between two, it is not covered
    source_id: int = 0
    platform: str = ""  # as its logs show it
    scanned: bool = False  # Forewarn read logs for it, and did not only take a sender's word
    parts: tuple[Part, ...] = field(default=(), hash=False)  # what `spans` follows from
    servers: Mapping[int, Server] = field(default_factory=dict, hash=False)

    def since(self, revision: int) -> "SourceCoverage":
        return replace(self, spans=by_all_servers(self.parts, self.servers, revision))

    @property
    def stopped_servers(self) -> list[str]:
        """Those whose logs stopped while another's went on."""
        ends = {number: spans[-1].end for number, spans in by_server(self.parts).items() if spans}
        behind = {number: self.servers.get(number, Server()) for number in ends if _lags(ends[number], ends.values())}
        return [server_label(number, server) for number, server in behind.items() if not server.gone]

    @property
    def until(self) -> datetime | None:
        return self.spans[-1].end if self.spans else None

    def is_silent(self, now: datetime) -> bool:
        return self.until is None or now - self.until > LONGEST_LAG


def _lags(end: datetime, ends: Iterable[datetime]) -> bool:
    return max(ends) - end > LONGEST_LAG


@dataclass(frozen=True)
class Coverage:
    """Every source bound to one contract. A moment is covered only if all of them cover it."""

    sources: tuple[SourceCoverage, ...] = ()

    @cached_property
    def spans(self) -> tuple[Span, ...]:
        return reduce(intersect, (source.spans for source in self.sources)) if self.sources else ()

    def since(self, revision: int) -> "Coverage":
        """Counting only the scans that had this revision of the contract, or a later one."""
        if all(part.revision >= revision for source in self.sources for part in source.parts):
            return self
        return Coverage(tuple(source.since(revision) for source in self.sources))

    @cached_property
    def is_partly_by_login(self) -> bool:
        return any(part.server == SYNCED_BY_LOGIN for source in self.sources for part in source.parts)

    def showing_tags(self) -> "Coverage":
        """Without what only a connection that knows no tags or applications covers. Call `since` on it afterwards."""
        sources = []
        for source in self.sources:
            parts = tuple(part for part in source.parts if part.server != SYNCED_BY_LOGIN)
            sources.append(replace(source, parts=parts).since(0))
        return Coverage(tuple(sources))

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
