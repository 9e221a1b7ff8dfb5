"""Running totals of statements, and what was run between two readings of them."""

from __future__ import annotations

from base64 import urlsafe_b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from hashlib import blake2b
from typing import Any, NamedTuple

from governance.engine.deprecations.coverage import Span

_STEP = timedelta(milliseconds=1)
_CLOCK_SKEW = timedelta(minutes=1)  # between two machines that take turns to sync


def short_key(*parts: object) -> str:
    """Eleven characters that stand for these parts, and give nothing of them away."""
    return urlsafe_b64encode(blake2b(ascii(parts).encode(), digest_size=8).digest()).decode().rstrip("=")


class Total(NamedTuple):
    calls: int
    moved_at: datetime  # the time of the first snapshot that showed this many


class Movement(NamedTuple):
    calls: int  # since the snapshot before
    earlier: Total | None


@dataclass(frozen=True, slots=True)
class Difference:
    movements: Mapping[str, Movement]  # for every row of the later snapshot
    has_lost_rows: bool  # one vanished, or its calls fell, so that some calls may be in neither snapshot


@dataclass(frozen=True, slots=True)
class Snapshot:
    totals: Mapping[str, Total] = field(default_factory=dict)

    def difference(self, calls: Mapping[str, int]) -> Difference:
        movements, has_lost_rows = {}, not self.totals.keys() <= calls.keys()
        for key, count in calls.items():
            earlier = self.totals.get(key)
            if earlier is None:
                movements[key] = Movement(count, None)
            elif count < earlier.calls:  # It was started again from nothing.
                movements[key], has_lost_rows = Movement(count, None), True
            else:
                movements[key] = Movement(count - earlier.calls, earlier)
        return Difference(movements, has_lost_rows)

    @classmethod
    def after(cls, movements: Iterable[tuple[str, Movement]], at: datetime) -> Snapshot:
        totals = {}
        for key, (calls, earlier) in movements:
            if earlier and not calls:
                totals[key] = earlier
            else:
                totals[key] = Total(calls + (earlier.calls if earlier else 0), at)
        return cls(totals)

    def to_json(self) -> dict[str, dict[str, int]]:
        """By time, since few times are shared by many rows."""
        by_time: dict[datetime, dict[str, int]] = {}
        for key, (calls, moved_at) in self.totals.items():
            by_time.setdefault(moved_at, {})[key] = calls
        return {at.isoformat(): rows for at, rows in by_time.items()}

    @classmethod
    def from_json(cls, written: Mapping[str, Any]) -> Snapshot:
        totals: dict[str, Total] = {}
        for text, rows in written.items():
            at = datetime.fromisoformat(text)
            totals.update((key, Total(calls, at)) for key, calls in rows.items())
        return cls(totals)


def interval(last_end: datetime | None, now: datetime) -> Span:
    """From the last snapshot to this one. It has no length at the first, or where the clock was set back."""
    if last_end is None or last_end - now > _CLOCK_SKEW:
        return Span(now, now)
    return Span(last_end, max(now, last_end + _STEP))
