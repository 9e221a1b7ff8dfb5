"""The geometry of charts. templates/charts/ draws it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property, lru_cache
from itertools import groupby
from typing import NamedTuple

from django.utils import timezone

from governance.engine.deprecations.coverage import Coverage
from governance.models import Deprecation
from governance.services.deprecations.stages import WentOut
from governance.web import dates

SPARK_WIDTH, SPARK_HEIGHT = 120, 24
PLOT_HEIGHT = 120
DAY = timedelta(days=1)


class Day(NamedTuple):
    day: date
    reads: int
    covered: bool  # where it is not, `reads` is only a lower bound


@dataclass(frozen=True)
class Series:
    """Reads by day. A day that logs do not wholly cover is hatched, and never drawn as zero."""

    days: list[Day]

    @cached_property
    def total(self) -> int:
        return sum(day.reads for day in self.days)

    @cached_property
    def peak(self) -> int:
        return max(day.reads for day in self.days)

    @property
    def is_blind(self) -> bool:
        """There is nothing to count: no read, and no logs in which one could have shown."""
        return not any(day.reads or day.covered for day in self.days)

    @cached_property
    def description(self) -> str:
        gaps = sum(not day.covered for day in self.days)
        reads = f"{self.total:,} read{'' if self.total == 1 else 's'} seen in {len(self.days)} days"
        return f"{reads}; logs are incomplete on {gaps} of them" if gaps else reads

    def paths(self, width: int = SPARK_WIDTH, height: int = SPARK_HEIGHT) -> dict[str, str]:
        """SVG path data for the gaps, the days known to have no read, and the bars."""
        step, peak = width / len(self.days), self.peak
        paths = {"gap": "", "zero": "", "bar": ""}
        for covered, run in groupby(enumerate(self.days), key=lambda each: each[1].covered):
            places = [place for place, _ in run]
            paths["gap"] += "" if covered else _box(places[0] * step, len(places) * step, height, height)
        for place, day in enumerate(self.days):
            if day.reads or day.covered:
                tall = max(height * day.reads / peak, 4) if day.reads else 1.5
                paths["bar" if day.reads else "zero"] += _box(place * step, step * 0.75, tall, height)
        return paths

    def columns(self) -> list["Column"]:
        step, peak = 100 / len(self.days), self.peak or 1
        heights = (max(round(PLOT_HEIGHT * day.reads / peak), 4) if day.reads else 2 for day in self.days)
        return [
            Column(day, _share(place * step), _share(step), _share(step * 0.8), PLOT_HEIGHT - tall, tall)
            for place, (day, tall) in enumerate(zip(self.days, heights, strict=True))
        ]


class Column(NamedTuple):
    of: Day
    x: str
    slot: str
    width: str
    y: int
    height: int


@lru_cache(maxsize=4096)
def _box(x: float, width: float, tall: float, floor: int) -> str:
    return f"M{x:.4g} {floor}v-{tall:.3g}h{width:.4g}V{floor}z"


def _share(percent: float) -> str:
    return f"{percent:.2f}%"


def series(counts: Sequence[int], coverage: Coverage, now: datetime) -> Series:
    """`counts` are for UTC days, and end with today."""
    days = _covered_days(len(counts), coverage, now)
    return Series([Day(day, count, covered) for (day, covered), count in zip(days, counts, strict=True)])


@lru_cache(maxsize=32)  # the rows of a table share them
def _covered_days(count: int, coverage: Coverage, now: datetime) -> list[tuple[date, bool]]:
    midnight = datetime.combine(now.astimezone(UTC).date(), time(), UTC)
    starts = [midnight - DAY * back for back in reversed(range(count))]
    return [(start.date(), coverage.covers(start, min(start + DAY, now))) for start in starts]


class Mark(NamedTuple):
    name: str
    label: str
    day: str
    x: str
    label_x: str
    done: bool


@dataclass(frozen=True)
class Bar:
    """One deprecation, laid on an axis."""

    x: str
    width: str
    elapsed: str
    late: str  # how far it has run past its sunset
    marks: list[Mark]
    cursor: str  # today or, once it is closed, that day
    cursor_anchor: str

    @cached_property
    def description(self) -> str:
        return ". ".join(f"{mark.label}: {mark.day}" for mark in self.marks)


@dataclass(frozen=True)
class Axis:
    start: datetime
    end: datetime
    now: datetime

    @classmethod
    def of(cls, deprecation: Deprecation, now: datetime) -> "Axis":
        """Its own window, with a little more where it has run over."""
        start, sunset = deprecation.announced_at, deprecation.sunset_at
        overrun = min(max((deprecation.closed_at or now) - sunset, timedelta()), (sunset - start) / 6)
        return cls(start, sunset + overrun, now)

    @classmethod
    def around(cls, deprecations: Iterable[Deprecation], now: datetime) -> "Axis":
        """All of them and today, within a year either way, so that one distant date cannot squash the rest."""
        moments = [now, *(moment for each in deprecations for moment in (each.announced_at, each.sunset_at))]
        return cls(max(min(moments), now - 365 * DAY) - 3 * DAY, min(max(moments), now + 365 * DAY) + 3 * DAY, now)

    def place(self, moment: datetime) -> float:
        return 100 * min(max((moment - self.start) / max(self.end - self.start, timedelta(seconds=1)), 0), 1)

    @cached_property
    def today(self) -> str:
        return _share(self.place(self.now))

    def months(self) -> list[tuple[str, str]]:
        """Where months begin, and their names: about six at most."""
        days = (timezone.localtime(self.start) + DAY * ahead for ahead in range(1, (self.end - self.start).days))
        firsts = [day.replace(hour=0, minute=0) for day in days if day.day == 1]
        shown = firsts[:: len(firsts) // 7 + 1]
        return [(_share(self.place(day)), f"{day:%b}") for day in shown]

    def bar(self, deprecation: Deprecation, sent: WentOut | None = None) -> Bar:
        """Without `sent`, its marks give the plan and claim nothing."""
        until = deprecation.closed_at or self.now
        start, sunset, cursor = map(self.place, (deprecation.announced_at, deprecation.sunset_at, until))
        return Bar(
            x=_share(start),
            width=_share(sunset - start),
            elapsed=_share(max(min(cursor, sunset) - start, 0)),
            late=_share(cursor - sunset) if cursor > sunset else "",
            marks=self._marks(deprecation, until, sent),
            cursor=_share(cursor),
            cursor_anchor="start" if cursor < 12 else "end" if cursor > 88 else "middle",
        )

    def _marks(self, deprecation: Deprecation, until: datetime, sent: WentOut | None) -> list[Mark]:
        percent, last = deprecation.escalate_at_percent, self.place(deprecation.sunset_at) - 10
        # Each label keeps to its own stretch of the line, so that none runs into the next.
        escalation = self._mark("escalation", f"{percent}%: escalation", deprecation.escalate_at, until, 38, 58)
        final = self._mark("final", "Final notice", deprecation.final_at, until, 74, last)
        if sent:
            escalation = _as_it_went(escalation, sent.escalation, f"{percent}%: escalated")
            final = _as_it_went(final, sent.final, final.label)
        return [
            self._mark("announced", "Announced", deprecation.announced_at, until, 0, 100),
            escalation,
            final,
            self._mark("sunset", "Sunset", deprecation.sunset_at, until, 0, 100),
        ]

    def _mark(self, name: str, label: str, at: datetime, until: datetime, low: float, high: float) -> Mark:
        place = self.place(at)
        return Mark(name, label, dates.day(at), _share(place), _share(min(max(place, low), high)), at <= until)


def _as_it_went(planned: Mark, sent_at: datetime | None, label: str) -> Mark:
    """A stage is done on the day that one of its notices went out, and not merely because it was due."""
    if sent_at:
        return planned._replace(label=label, day=dates.day(sent_at), done=True)
    return planned._replace(day="none sent", done=False) if planned.done else planned
