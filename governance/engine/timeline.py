"""The dates of a deprecation."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from enum import IntEnum

FINAL_NOTICE_LEAD = timedelta(days=7)
FINAL_NOTICE_SHARE = 0.9


class Stage(IntEnum):
    ANNOUNCED = 0
    ESCALATED = 1
    FINAL = 2
    SUNSET = 3


@dataclass(frozen=True, slots=True)
class Timeline:
    announced_at: datetime
    escalate_at: datetime
    final_at: datetime
    sunset_at: datetime

    def stage(self, now: datetime) -> Stage:
        if now > self.sunset_at:
            return Stage.SUNSET
        if now >= self.final_at:
            return Stage.FINAL
        return Stage.ESCALATED if now >= self.escalate_at else Stage.ANNOUNCED

    def share(self, moment: datetime) -> float:
        """How far through the notice window a moment lies, from 0 to 1."""
        window = max(self.sunset_at - self.announced_at, timedelta(seconds=1))
        return min(max((moment - self.announced_at) / window, 0.0), 1.0)


def close_of(day: date, zone: tzinfo) -> datetime:
    """The last second of a day in the installation's time zone, in UTC."""
    return datetime.combine(day + timedelta(days=1), time(), zone).astimezone(UTC) - timedelta(seconds=1)


def earliest_sunset(now: datetime, notice_days: int, zone: tzinfo) -> date:
    return now.astimezone(zone).date() + timedelta(days=notice_days)


def plan(announced_at: datetime, sunset: date, escalate_at_percent: int, zone: tzinfo) -> Timeline:
    start = announced_at.astimezone(UTC)
    end = max(close_of(sunset, zone), start)
    escalate_at = start + (end - start) * escalate_at_percent / 100
    final_at = max(end - FINAL_NOTICE_LEAD, start + (end - start) * FINAL_NOTICE_SHARE, escalate_at)
    return Timeline(start, escalate_at, final_at, end)


def written(day: date) -> str:
    """A date as every page and message spells it: 23 Feb 2027."""
    return f"{day.day} {day:%b %Y}"


def distance(day: date, today: date) -> str:
    """`in 29 days`, `today`, `yesterday`."""
    days = (day - today).days
    named = {0: "today", 1: "tomorrow", -1: "yesterday"}
    return named.get(days) or (f"in {days:,} days" if days > 0 else f"{-days:,} days ago")
