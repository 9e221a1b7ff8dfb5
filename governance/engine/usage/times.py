"""When in a day some reads happened, so that two logs which hold the same reads can count them once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple

from governance.engine.usage import via

MAX_SLICES = 100
MAX_TEXT = 3_000
_WIDEST = 27  # one slice then holds the whole day


@dataclass(frozen=True, slots=True)
class Times:
    """Reads in each slice of a UTC day. A slice is 2**shift milliseconds: as fine as MAX_SLICES of them allow."""

    shift: int
    counts: Mapping[int, int]

    @classmethod
    def of(cls, milliseconds: Iterable[int]) -> Times:
        return cls(0, Counter(milliseconds))._fitted()

    @classmethod
    def whole_day(cls, reads: int) -> Times:
        """For reads whose times are not known."""
        return cls(_WIDEST, {0: reads})

    @classmethod
    def parse(cls, text: str) -> Times:
        """The reverse of `str`. Raises ValueError."""
        shift, distances, counts = _parts(text)
        return cls(shift, dict(zip(accumulate(distances), counts, strict=True)))

    def __str__(self) -> str:
        """The shift, and for each slice its distance from the one before and its count."""
        starts = sorted(self.counts)
        pairs = (f"{start - before} {self.counts[start]}" for before, start in zip([0, *starts], starts, strict=False))
        return f"{self.shift} {' '.join(pairs)}"

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    def __add__(self, other: Times) -> Times:
        """Both, where they are different reads."""
        shift = max(self.shift, other.shift)
        return Times(shift, self._at(shift) + other._at(shift))._fitted()

    def __or__(self, other: Times) -> Times:
        """Both, where reads at the same time are the same reads."""
        shift = max(self.shift, other.shift)
        return Times(shift, self._at(shift) | other._at(shift))._fitted()

    def _at(self, shift: int) -> Counter[int]:
        wider: Counter[int] = Counter()
        for start, count in self.counts.items():
            wider[start >> (shift - self.shift)] += count
        return wider

    def _fitted(self) -> Times:
        starts, shift = set(self.counts), self.shift
        while len(starts) > MAX_SLICES:
            starts, shift = {start >> 1 for start in starts}, shift + 1
        return self if shift == self.shift else Times(shift, self._at(shift))


def total_of(text: str) -> int:
    """How many reads a written Times holds, without building it. Raises ValueError where `str` could not give it."""
    _, distances, counts = _parts(text)
    if 0 in distances[1:]:  # one slice twice
        raise ValueError(text)
    return sum(counts)


def _parts(text: str) -> tuple[int, list[int], list[int]]:
    shift, *numbers = map(int, text.split())
    if not (0 <= shift <= _WIDEST and numbers and len(numbers) % 2 == 0 and min(numbers) >= 0):
        raise ValueError(text)
    return shift, numbers[::2], numbers[1::2]


def millisecond(at: datetime) -> int:
    return ((at.hour * 60 + at.minute) * 60 + at.second) * 1000 + at.microsecond // 1000


class Tally(NamedTuple):
    """One reader's reads of one field on one day."""

    reads: int
    first_at: datetime
    last_at: datetime
    times: str = ""  # a written Times, where the reads came from a log
    via: str = ""  # as via.written gives it

    def plus(self, other: Tally) -> Tally:
        if self.times and other.times:
            return combined([self, other])
        first_at, last_at = min(self.first_at, other.first_at), max(self.last_at, other.last_at)
        return Tally(self.reads + other.reads, first_at, last_at, via=via.joined((self.via, other.via)))

    def or_larger(self, other: Tally) -> Tally:
        """With another copy of the same batch."""
        both = self.plus(other)
        return both if both.times else both._replace(reads=max(self.reads, other.reads))


def combined(tallies: Iterable[Tally]) -> Tally:
    """Tallies with times as one. Only those that overlap can hold the same read, so rotated files add up exactly."""
    first, *rest = sorted(set(tallies), key=lambda tally: (tally.first_at, tally.last_at))
    if not rest:
        return first
    runs, last_at = [Times.parse(first.times)], first.last_at
    for tally in rest:
        times = Times.parse(tally.times)
        runs.append(times if tally.first_at > last_at else runs.pop() | times)
        last_at = max(last_at, tally.last_at)
    whole = sum(runs[1:], runs[0])
    return Tally(whole.total, first.first_at, last_at, str(whole), via.joined(tally.via for tally in (first, *rest)))
