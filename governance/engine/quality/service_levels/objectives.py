"""The service levels that runs can measure, and what one run says about each."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from enum import StrEnum

from governance.engine.changes.pairing import locate
from governance.engine.contract import Contract, ServiceLevel

DAY = 86400
WINDOW_DAYS = 30
EARLY = timedelta(hours=6)  # a load this long before a time of delivery is for it, even on the evening before
LONGEST = 100 * 365 * DAY  # keeps a deadline within the calendar


class Kind(StrEnum):
    FRESHNESS = "freshness"
    DELIVERY = "delivery"
    COMPLETENESS = "completeness"
    VOLUME = "volume"
    LATENCY = "latency"

    @property
    def is_timed(self) -> bool:
        """The clock alone can breach it."""
        return self in (Kind.FRESHNESS, Kind.DELIVERY)


_KINDS = {
    "freshness": Kind.FRESHNESS,
    "timeOfAvailability": Kind.DELIVERY,
    "completeness": Kind.COMPLETENESS,
    "volume": Kind.VOLUME,
    "latencyPercentile": Kind.LATENCY,
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Load:
    """What objectives need to know of a run."""

    at: datetime
    data_time: datetime | None = None  # None where it brought no data
    backfill: bool = False
    partial: bool = False  # a stretch of a stream, whose size is that of no load
    valid: int | None = None
    loaded: int | None = None  # where a whole table was measured, the rows of its latest load
    expected_rows: int | None = None
    latency: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Observation:
    value: float
    met: bool
    words: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Terms:
    """One promise about one table."""

    kind: Kind
    table: str = ""
    target: float  # seconds, percent or rows; for a delivery, seconds after midnight
    percentile: str = ""  # "p99"
    zone: str = ""  # of a delivery: a name, or an offset like +0200. Empty for the installation's.
    every_days: int = 1
    goal: float = 100  # the share of days
    window_days: int = WINDOW_DAYS

    @property
    def title(self) -> str:
        return f"{self.percentile} latency" if self.percentile else self.kind.value.capitalize()

    @property
    def promise(self) -> str:
        if self.kind is Kind.DELIVERY:
            every = f", every {self.every_days} days" if self.every_days > 1 else ""
            return f"by {self._time_of_day:%H:%M} {self.zone}".strip() + every
        if self.kind is Kind.COMPLETENESS:
            return f"at least {self.target:g}% of the expected rows"
        return f"at least {self.target:,.0f} rows a run" if self.kind is Kind.VOLUME else f"within {span(self.target)}"

    @property
    def wording(self) -> str:
        return f"{self.promise}, " + ("every day" if self.goal == 100 else f"on {self.goal:g}% of days")

    @property
    def _time_of_day(self) -> time:
        return datetime.fromtimestamp(self.target, UTC).time()

    def measures_as(self, other: "Terms") -> bool:
        """Whether the two give every day the same verdict."""
        return replace(other, table=self.table, goal=self.goal, window_days=self.window_days) == self

    def deadline(self, load: Load, local: tzinfo) -> datetime:
        """How long a load keeps a timed promise. One that brought no data only starts the clock."""
        if self.kind is Kind.FRESHNESS:
            return (load.data_time or load.at) + timedelta(seconds=self.target)
        day = load.at.astimezone(self._zone(local)).date()
        if load.data_time is None:
            return next(due for ahead in (0, 1) if (due := self._due(day + timedelta(ahead), local)) >= load.at)
        early = load.at >= self._due(day + timedelta(1), local) - EARLY
        return self._due(day + timedelta(self.every_days + early), local)

    def next_delivery(self, due: datetime, local: tzinfo) -> datetime:
        return self._due(due.astimezone(self._zone(local)).date() + timedelta(self.every_days), local)

    def _due(self, day: date, local: tzinfo) -> datetime:
        return datetime.combine(day, self._time_of_day, self._zone(local)).astimezone(UTC)

    def _zone(self, local: tzinfo) -> tzinfo:
        from zoneinfo import ZoneInfo

        if self.zone.startswith(("+", "-")):
            return datetime.strptime(self.zone, "%z").tzinfo or UTC
        return ZoneInfo(self.zone) if self.zone else local

    def read(self, load: Load) -> Observation | None:
        """None where the run does not say. A backfill's size and latency are not those of the live data."""
        if self.kind is Kind.COMPLETENESS and load.valid is not None and load.expected_rows is not None:
            share = Decimal(100 * load.valid) / load.expected_rows if load.expected_rows else Decimal(100)
            words = f"{load.valid:,} of {load.expected_rows:,} expected rows ({int(share * 100) / 100:g}%)"
            return Observation(float(share), share >= Decimal(str(self.target)), words)
        if self.kind is Kind.VOLUME and load.loaded is not None and not load.backfill:
            words = f"{load.loaded:,} row{'s' * (load.loaded != 1)} in the table's latest load"
            return Observation(load.loaded, load.loaded >= self.target, words)
        if self.kind is Kind.VOLUME and load.valid is not None and not (load.backfill or load.partial):
            return Observation(
                load.valid, load.valid >= self.target, f"{load.valid:,} valid row{'s' * (load.valid != 1)}"
            )
        if self.kind is Kind.LATENCY and self.percentile in load.latency and not load.backfill:
            seconds = load.latency[self.percentile]
            return Observation(seconds, seconds <= self.target, f"a {self.percentile} latency of {span(seconds)}")
        return None


def span(seconds: float) -> str:
    """A duration in its two largest units: "1 hour 30 minutes"."""
    if seconds < 60:
        return f"{round(seconds, 3):g} second{'s' * (seconds != 1)}"
    left, parts = round(seconds), list[str]()
    for unit, size in (("day", DAY), ("hour", 3600), ("minute", 60), ("second", 1)):
        count, left = divmod(left, size)
        if count or parts:
            parts.append(f"{count:,} {unit}{'s' * (count != 1)}" if count else "")
    return " ".join(parts[:2]).strip()


def roughly(seconds: float) -> str:
    return span(seconds // 60 * 60) if seconds >= 60 else "under a minute"


def percentile_name(percentile: Decimal) -> str:
    return f"p{percentile.normalize():f}"


def promised(contract: Contract) -> dict[str, Terms]:
    """By a key that outlasts a change of target. Each table is held to it apart, so a live one hides no dead one."""
    found, seen = {}, Counter[str]()
    every = dict.fromkeys(terms for level in contract.service_levels for terms in _terms(level, contract))
    for terms in sorted(every, key=lambda each: (list(Kind).index(each.kind), each.target)):
        name = terms.kind + terms.percentile
        seen[f"{name}:{terms.table}"] += 1
        found[f"{name}.{seen[f'{name}:{terms.table}']}:{terms.table}"] = terms
    return found


def unmonitored(contract: Contract) -> list[ServiceLevel]:
    return [level for level in contract.service_levels if _target(level) is None]


def _target(level: ServiceLevel) -> float | None:
    if level.name not in _KINDS or (level.name == "latencyPercentile" and not level.percentile):
        return None
    if moment := level.time_of_day:
        return moment.hour * 3600 + moment.minute * 60 + moment.second
    if level.seconds is not None:
        return min(float(level.seconds), LONGEST)
    return None if level.amount is None else float(level.amount)


def _terms(level: ServiceLevel, contract: Contract) -> Iterator[Terms]:
    if (target := _target(level)) is None:
        return
    kind = _KINDS[level.name]
    for table in _tables(level, contract):
        yield Terms(
            kind=kind,
            table=table,
            target=target,
            percentile=percentile_name(level.percentile) if level.percentile and kind is Kind.LATENCY else "",
            zone=_zone_name(level.time_of_day),
            every_days=_every_days(contract, table) if kind is Kind.DELIVERY else 1,
            goal=float(level.objective or 100),
            window_days=level.window_days or WINDOW_DAYS,
        )


def _tables(level: ServiceLevel, contract: Contract) -> list[str]:
    names = [table.name for table in contract.tables]
    named = {locate(contract, text.strip())[0] for text in level.element.split(",") if text.strip()}
    return [name for name in names if name in named] or names or [""]


def _zone_name(moment: time | None) -> str:
    if moment is None or moment.tzinfo is None:
        return ""
    return "UTC" if moment.tzinfo is UTC else moment.strftime("%z") or str(moment.tzinfo)


def load_period(contract: Contract, table: str) -> timedelta:
    """The time between two loads: the promised frequency, or else a day."""
    levels = [each for each in contract.service_levels if each.name == "frequency" and table in _tables(each, contract)]
    return timedelta(seconds=min((min(float(each.seconds), LONGEST) for each in levels if each.seconds), default=DAY))


def _every_days(contract: Contract, table: str) -> int:
    """A weekly dataset that is due by 09:00 is not due every morning."""
    days = max(1, load_period(contract, table).days)
    return days + days // 30 if days % 30 == 0 else days  # a month is read as 30 days, and may have 31
