"""Whether a consumer still reads a deprecated field."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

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


def status(
    reading: ReadHistory | None,
    claims: Claims,
    window: timedelta,
    coverage: Coverage,
    now: datetime,
    *,
    field_stays: bool,
) -> Status:
    if claims.hold(reading) or (field_stays and claims.latest):
        return Status.MIGRATED
    span = coverage.current(now)
    window_end = min(span.end, now) if span else now
    if reading and reading.last_read_at >= window_end - window:
        return Status.ACTIVE
    return Status.QUIET if coverage.reaches_back(window, now) else Status.UNKNOWN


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
