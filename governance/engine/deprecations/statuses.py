"""Whether a consumer still reads a deprecated field."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from math import ceil
from typing import NamedTuple

from governance.engine.deprecations.coverage import LONGEST_LAG, Coverage
from governance.engine.deprecations.read_history import ReadHistory

QUIET_DAYS = {"daily": 7, "weekly": 14, "monthly": 35, "quarterly": 100}
UNREGISTERED_QUIET_DAYS = 35
GAP_MARGIN_DAYS = 7
DAY = timedelta(days=1)


class Status(StrEnum):
    ACTIVE = "active"
    UNKNOWN = "unknown"
    QUIET = "quiet"
    MIGRATED = "migrated"

    @property
    def remains(self) -> bool:
        """Whether the consumer may still be hurt."""
        return self in REMAINING


REMAINING = frozenset({Status.ACTIVE, Status.UNKNOWN})


class Blindness(StrEnum):
    """Why logs could have missed one reader's reads."""

    SHORT_LOGS = "short_logs"  # they do not cover its quiet window
    UNIDENTIFIED = "unidentified"  # no read of any contract has been matched to it
    LOGINS_ONLY = "logins_only"  # it is known by a tag or an application, which its connection does not show
    UNCLEAR = "unclear"  # it ran a statement whose tables cannot be told


@dataclass(frozen=True, slots=True)
class Claims:
    """When a consumer last said each thing."""

    migrated_at: datetime | None = None
    not_needed_at: datetime | None = None  # its SELECT *, or its possible read, does not need the field

    @property
    def latest(self) -> datetime | None:
        return max(filter(None, (self.migrated_at, self.not_needed_at)), default=None)

    def hold(self, reading: ReadHistory | None) -> bool:
        if not (self.migrated_at or self.not_needed_at):
            return False
        last_read_at, last_named_at = (reading.last_read_at, reading.last_named_at) if reading else (None, None)
        return _unanswered(self.migrated_at, last_read_at) or _unanswered(self.not_needed_at, last_named_at)


def _unanswered(claimed_at: datetime | None, read_at: datetime | None) -> bool:
    return claimed_at is not None and (read_at is None or read_at <= claimed_at)


def quiet_window(cadence: str | None, reading: ReadHistory | None) -> timedelta:
    """How long a reader must be silent. An unregistered login has no cadence."""
    days = QUIET_DAYS[cadence] if cadence else UNREGISTERED_QUIET_DAYS
    return DAY * (max(days, reading.days.longest_gap + GAP_MARGIN_DAYS) if reading else days)


class KeptWindow(NamedTuple):
    """The quiet window that a reader's reads had when their consumer was edited."""

    at: datetime
    days: int

    def needed(self, own: ReadHistory, last_read_at: datetime, window_end: datetime) -> timedelta:
        """How long a silence after `last_read_at` gives those of `own` that came before the edit their whole wait."""
        if own.days.first > self.at.date() or window_end > self.at + DAY * self.days:
            return timedelta()
        served = last_read_at - min(own.last_read_at, self.at)
        return DAY * ceil(self.days - served / DAY)


def window_end(coverage: Coverage, now: datetime) -> datetime:
    span = coverage.current(now)
    return min(span.end, now) if span else now


def covers_window(window: timedelta, logs: Coverage, counted: Coverage, now: datetime) -> bool:
    """`counted` is the logs with their accepted gaps filled. Those can complete a window, but not be all of it."""
    if not counted.reaches_back(window, now):
        return False
    if counted is logs:
        return True
    start = window_end(counted, now) - window
    return any(source.until and source.until > start for source in logs.sources)


def status(
    reading: ReadHistory | None,
    claims: Claims,
    window_start: datetime,
    blindness: Blindness | None,
    *,
    field_stays: bool,
    replicates: bool = False,
) -> Status:
    """A replication client logs no query while it reads, so time never makes it quiet."""
    if claims.hold(reading) or (field_stays and claims.latest):
        return Status.MIGRATED
    if replicates or (reading and reading.last_read_at >= window_start):
        return Status.ACTIVE
    return Status.UNKNOWN if blindness else Status.QUIET


def steady_until(
    readers: Iterable[tuple[ReadHistory, timedelta]], coverage: Coverage, now: datetime
) -> datetime | None:
    """Before this moment, the clock alone changes neither a status nor whether logs are current. None means never.

    Each reader comes with its quiet window.
    """
    if span := coverage.current(now):
        return now if span.end > now else span.end + LONGEST_LAG
    ends = (reading.last_read_at + window for reading, window in readers)
    return min((end for end in ends if end >= now), default=None)
