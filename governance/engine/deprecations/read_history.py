"""What is known of one reader's reads, in a form that adds up across fields, logins and imports."""

from __future__ import annotations

from datetime import date, datetime, timedelta
from typing import NamedTuple


class Days(NamedTuple):
    """A set of days: bit n stands for the nth day after `first`."""

    first: date
    bits: int = 1

    @classmethod
    def from_bytes(cls, first: date, stored: bytes | memoryview) -> Days:
        return cls(first, int.from_bytes(stored, "little"))

    def to_bytes(self) -> bytes:
        return self.bits.to_bytes((self.bits.bit_length() + 7) // 8, "little")

    def __or__(self, other: Days) -> Days:
        early, late = (self, other) if self.first <= other.first else (other, self)
        return Days(early.first, early.bits | late.bits << (late.first - early.first).days)

    def without(self, day: date) -> Days:
        offset = (day - self.first).days
        return Days(self.first, self.bits & ~(1 << offset)) if offset >= 0 else self

    @property
    def last(self) -> date:
        return self.first + timedelta(days=self.bits.bit_length() - 1)

    @property
    def longest_gap(self) -> int:
        """The most days from one read to the next; 0 if all fell on one day."""
        span = f"{self.bits:b}".strip("0")
        if "0" not in span:
            return int(len(span) > 1)
        return len(max(span.split("1"))) + 1  # of runs of zeros, the longest sorts last


class ReadHistory(NamedTuple):
    last_read_at: datetime
    last_named_at: datetime | None
    last_evidence: str
    days: Days

    def __or__(self, other: ReadHistory) -> ReadHistory:
        latest = max(self, other, key=lambda reading: (reading.last_read_at, reading.last_evidence == "named"))
        named = max(filter(None, (self.last_named_at, other.last_named_at)), default=None)
        return ReadHistory(latest.last_read_at, named, latest.last_evidence, self.days | other.days)
