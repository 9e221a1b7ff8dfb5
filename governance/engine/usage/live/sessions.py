"""Whose sessions these were, where a database has forgotten that, and still knows what each login ran in all.

A login's totals are the exact sums of its sessions', in calls and in picoseconds, for each kind of statement. So a set
of sessions that adds up to a login's totals is that login's.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, combinations, islice
from typing import NamedTuple

_MAX_SUBSETS = 5_000  # of each half of the sessions that a login may have had, the smallest first
_MAX_SESSIONS = 2_000  # beyond which no subsets are tried


class Work(NamedTuple):
    calls: int = 0
    time: int = 0


@dataclass(frozen=True, slots=True)
class Works:
    """By kind of statement."""

    by_kind: Mapping[str, Work] = field(default_factory=dict)

    def __add__(self, other: Works) -> Works:
        return self._with(other, 1)

    def __sub__(self, other: Works) -> Works:
        return self._with(other, -1)

    def _with(self, other: Works, sign: int) -> Works:
        found = dict(self.by_kind)
        for kind, (calls, time) in other.by_kind.items():
            own = found.get(kind, Work())
            found[kind] = Work(own.calls + sign * calls, own.time + sign * time)
        return Works({kind: work for kind, work in found.items() if any(work)})

    def calls(self, kind: str) -> int:
        return self.by_kind.get(kind, Work()).calls

    def fits_in(self, other: Works) -> bool:
        """By calls alone, since a sum of times may have overflowed."""
        return all(work.calls <= other.calls(kind) for kind, work in self.by_kind.items())

    @property
    def time(self) -> int:
        return sum(work.time for work in self.by_kind.values())


class Owners(NamedTuple):
    of_sessions: dict[int, list[str]]  # every login that it may have been. With none, the totals do not add up
    left: dict[str, Works]  # what each login ran beside the sessions that are surely its own


def find_owners(sessions: Mapping[int, Works], totals: Mapping[str, Works]) -> Owners:
    """`totals` may hold more than these sessions, but no less."""
    waiting, left, found = dict(sessions), dict(totals), dict[int, list[str]]()

    def settle(login: str, numbers: Sequence[int]) -> None:
        for number in numbers:
            found[number] = [login]
            left[login] -= waiting.pop(number)

    def candidates(number: int) -> list[str]:
        return [login for login, works in left.items() if waiting[number].fits_in(works)]

    for _ in range(len(totals) + 1):  # Each round can leave one login fewer to choose from.
        before = len(waiting)
        for number in list(waiting):
            if len(logins := candidates(number)) == 1:
                settle(logins[0], [number])
        for login in left if len(waiting) <= _MAX_SESSIONS else ():
            fitting = {number: works for number, works in waiting.items() if works.fits_in(left[login])}
            settle(login, _adding_up(fitting, left[login]))
        if len(waiting) == before:
            break
    return Owners({**found, **{number: candidates(number) for number in waiting}}, left)


def _adding_up(sessions: Mapping[int, Works], total: Works) -> Sequence[int]:
    """The sessions that add up to the total exactly, if just one set of those that were tried does."""
    numbers, times = list(sessions), {number: works.time for number, works in sessions.items()}
    by_time: dict[int, list[tuple[int, ...]]] = {}
    for subset in _subsets(numbers[::2]):
        by_time.setdefault(sum(map(times.__getitem__, subset)), []).append(subset)
    found, wanted = [], total.time
    for subset in _subsets(numbers[1::2]):
        for other in by_time.get(wanted - sum(map(times.__getitem__, subset)), ()):
            if sum((sessions[number] for number in subset + other), Works()) == total:
                found.append(subset + other)
        if len(found) > 1:
            break
    return found[0] if len(found) == 1 else ()


def _subsets(numbers: Sequence[int]) -> Iterator[tuple[int, ...]]:
    sizes = range(len(numbers) + 1)
    return islice(chain.from_iterable(combinations(numbers, size) for size in sizes), _MAX_SUBSETS)
