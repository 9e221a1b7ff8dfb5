"""Telling whether two logs of the same time hold the same statements, without keeping any.

Most logs do not name their server. Two that overlap in time and hold different statements come from two servers.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from itertools import accumulate
from typing import Any, TypeVar
from zlib import crc32

MAX_SLICES = 200
MAX_TEXT = 6_000
_HASHED_LENGTH = 200  # exports cut long statements at different lengths
_HASH_BITS = 0xFFFFFF
_ROTATION_OVERLAP = 1_000  # milliseconds: a record can be stamped just before a rotation, and written after it
_YEAR_1, _YEAR_10000 = -62_135_596_800_000, 253_402_300_800_000

Row = TypeVar("Row", bound=tuple[Any, ...])


class Likeness(Enum):
    SAME = auto()  # where they overlap, one holds the other's statements
    DIFFERENT = auto()
    UNKNOWN = auto()  # they have no time in common, or one has no statement in it


@dataclass(slots=True)
class Marks:
    """The smallest hash of a log's statements in each slice of 2**shift milliseconds since 1970."""

    first: int = 0
    last: int = 0
    shift: int = 0
    smallest: dict[int, int] = field(default_factory=dict)

    def watch(self, statements: Iterable[Row]) -> Iterator[Row]:
        """Pass a reader's statements on, noting each. Their order does not matter."""
        for statement in statements:
            at, login, _, query = statement[:4]
            if query:
                self.add(at, login, query)
            yield statement

    def add(self, at: datetime, login: str, query: str) -> None:
        moment = round(at.timestamp() * 1000)
        text = f"{moment} {login} {query[:_HASHED_LENGTH].strip()}"
        mark = crc32(text.encode(errors="replace")) & _HASH_BITS
        if not self.smallest or moment < self.first:
            self.first = moment
        if not self.smallest or moment > self.last:
            self.last = moment
        start = moment >> self.shift
        if mark < self.smallest.get(start, _HASH_BITS + 1):
            self.smallest[start] = mark
            self._fit()

    def __or__(self, other: Marks) -> Marks:
        """The marks of a log that was read in two parts."""
        if not (self.smallest and other.smallest):
            return self if self.smallest else other
        shift = max(self.shift, other.shift)
        smallest = self._at(shift)
        for start, mark in other._at(shift).items():
            smallest[start] = min(mark, smallest.get(start, mark))
        both = Marks(min(self.first, other.first), max(self.last, other.last), shift, smallest)
        both._fit()
        return both

    def __str__(self) -> str:
        """Empty for a log with no statement."""
        starts = sorted(self.smallest)
        pairs = [f"{now - before} {self.smallest[now]}" for before, now in zip([0, *starts], starts, strict=False)]
        return " ".join([f"{self.first} {self.last} {self.shift}", *pairs]) if pairs else ""

    @classmethod
    def parse(cls, text: str) -> Marks:
        """The reverse of `str`. Raises ValueError."""
        first, last, shift, *numbers = map(int, text.split())
        if not (numbers and 0 <= shift < 64 and _YEAR_1 <= first <= last < _YEAR_10000):
            raise ValueError(text)
        return cls(first, last, shift, dict(zip(accumulate(numbers[::2]), numbers[1::2], strict=True)))

    def compare(self, other: Marks) -> Likeness:
        start, end = max(self.first, other.first), min(self.last, other.last)
        if end - start < _ROTATION_OVERLAP:
            return Likeness.UNKNOWN
        shift = max(self.shift, other.shift)
        ours, theirs = self._between(start, end, shift), other._between(start, end, shift)
        if not (ours and theirs):
            return Likeness.UNKNOWN
        return Likeness.SAME if _holds(ours, theirs) or _holds(theirs, ours) else Likeness.DIFFERENT

    def _between(self, start: int, end: int, shift: int) -> dict[int, int]:
        """Without the slices at both ends, of which a log may hold only a part, or a statement that is cut off."""
        return {key: mark for key, mark in self._at(shift).items() if start >> shift < key < end >> shift}

    def _at(self, shift: int) -> dict[int, int]:
        wider: dict[int, int] = {}
        for start, mark in self.smallest.items():
            key = start >> (shift - self.shift)
            wider[key] = min(mark, wider.get(key, mark))
        return wider

    def _fit(self) -> None:
        while len(self.smallest) > MAX_SLICES:
            self.smallest = self._at(self.shift + 1)
            self.shift += 1


def _holds(whole: dict[int, int], part: dict[int, int]) -> bool:
    """A later export may have rows that arrived late. More statements can only make a slice's mark smaller."""
    lacking = sum(1 for key, mark in part.items() if whole.get(key, _HASH_BITS + 1) > mark)
    equal = sum(1 for key, mark in part.items() if whole.get(key) == mark)
    damaged = 1 + len(part) // 50  # a copy may have garbled a few
    return lacking <= damaged and 2 * equal >= len(part)
