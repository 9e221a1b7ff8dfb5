"""Which days kept a promise, and how much of its error budget is left. It follows from the runs alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from enum import StrEnum

from governance.engine.quality.service_levels.objectives import Kind, Load, Terms


class Outcome(StrEnum):
    MET = "met"
    MISSED = "missed"
    NOT_MEASURED = "not_measured"


@dataclass(frozen=True, slots=True)
class Day:
    day: date
    outcome: Outcome


@dataclass(frozen=True, slots=True)
class Attainment:
    days: tuple[Day, ...]  # the whole window, ending with today so far
    budget: int  # the days that may be missed

    @property
    def missed(self) -> int:
        return sum(each.outcome is Outcome.MISSED for each in self.days)

    @property
    def measured(self) -> int:
        return sum(each.outcome is not Outcome.NOT_MEASURED for each in self.days)

    @property
    def percent(self) -> float | None:
        return 100 * (self.measured - self.missed) / self.measured if self.measured else None

    @property
    def budget_left(self) -> int:
        """Negative once it is overspent."""
        return self.budget - self.missed

    @property
    def budget_words(self) -> str:
        left = self.budget_left
        if left < 0:
            return f"Overspent by {-left} day{'s' * (left != -1)}"
        return f"{left} of {self.budget} day{'s' * (self.budget != 1)} left" if self.budget else "No day may be missed"


def window_start(terms: Terms, now: datetime, zone: tzinfo) -> datetime:
    first = now.astimezone(zone).date() - timedelta(terms.window_days - 1)
    return datetime.combine(first, time(), zone).astimezone(UTC)


def attain(terms: Terms, loads: Sequence[Load], *, since: datetime, now: datetime, zone: tzinfo) -> Attainment:
    """`loads` are oldest first: those in the window, after the one that set the deadline at its start.

    Nothing before `since`, when the promise was made, counts.
    """
    opening = window_start(terms, now, zone)
    judge = _by_the_clock if terms.kind.is_timed else _by_runs
    outcomes = judge(terms, loads, max(since, opening), now, zone) if loads else {}
    days = (Day(day, outcomes.get(day, Outcome.NOT_MEASURED)) for day in _days(opening, now, zone))
    return Attainment(tuple(days), int(terms.window_days * (100 - Decimal(str(terms.goal))) / 100))


def _by_runs(terms: Terms, loads: Sequence[Load], start: datetime, now: datetime, zone: tzinfo) -> dict[date, Outcome]:
    outcomes: dict[date, Outcome] = {}
    for load in loads:
        if start <= load.at <= now and (reading := terms.read(load)):
            day = load.at.astimezone(zone).date()
            outcomes[day] = outcomes.get(day, Outcome.MET) if reading.met else Outcome.MISSED
    return outcomes


def _by_the_clock(
    terms: Terms, loads: Sequence[Load], start: datetime, now: datetime, zone: tzinfo
) -> dict[date, Outcome]:
    start = max(start, loads[0].at)
    outcomes = dict.fromkeys(_days(start, now, zone), Outcome.MET)
    for begin, end in _lapses(terms, loads, now, zone):
        if end > start:
            outcomes |= dict.fromkeys(_days_missed(terms, begin, end, start, zone), Outcome.MISSED)
    return outcomes


def _lapses(terms: Terms, loads: Sequence[Load], now: datetime, zone: tzinfo) -> Iterator[tuple[datetime, datetime]]:
    """From each deadline that passed until the next load."""
    due = terms.deadline(loads[0], zone)
    for load in loads[1:]:
        if load.data_time and not load.backfill:
            if load.at > due:
                yield due, load.at
            due = terms.deadline(load, zone)
    if now > due:
        yield due, now


def _days_missed(terms: Terms, begin: datetime, end: datetime, start: datetime, zone: tzinfo) -> Iterator[date]:
    if terms.kind is Kind.FRESHNESS:
        yield from _days(max(begin, start), end - timedelta.resolution, zone)
        return
    while begin < end:  # a late delivery spoils its own day, and not the next one that it runs into
        if begin >= start:
            yield begin.astimezone(zone).date()
        begin = terms.next_delivery(begin, zone)


def _days(start: datetime, end: datetime, zone: tzinfo) -> list[date]:
    first, last = start.astimezone(zone).date(), end.astimezone(zone).date()
    return [first + timedelta(offset) for offset in range((last - first).days + 1)]
