"""Statements added up by field, reader and day."""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from itertools import chain
from typing import Any, NamedTuple

from governance.engine.paths import ROWS
from governance.engine.usage.catalog import Catalog
from governance.engine.usage.results import DailyReads, Evidence, FieldRead
from governance.engine.usage.tags import Tags
from governance.engine.usage.times import Times, millisecond

_MAX_NAME = 200
_MAX_LOOSE_TIMES = 1_000

Reader = tuple[str, str, Tags]  # login, application, tags
Day = tuple[str, str, Tags, date]  # of one reader


class Rollup:
    """Takes many statements of one reader at once, so that built-in functions do the work for each statement."""

    def __init__(self) -> None:
        self._days: dict[Day, dict[FieldRead, list[Any]]] = {}

    def add(self, reader: Reader, reads: list[frozenset[FieldRead]], times: list[datetime]) -> None:
        """The reads and the time of each statement, in any order."""
        if times != sorted(times):
            order = sorted(range(len(times)), key=times.__getitem__)
            reads, times = list(map(reads.__getitem__, order)), list(map(times.__getitem__, order))
        login, application, tags = reader
        for part in _days(times):
            self._add_day(
                (storable(login), storable(application), tags, times[part.start].date()), reads[part], times[part]
            )

    def _add_day(self, day: Day, reads: list[frozenset[FieldRead]], times: list[datetime]) -> None:
        counts, fields = _counts(reads), self._days.setdefault(day, {})
        first, last = _first_met(set(counts), reads, times), _first_met(set(counts), reads[::-1], times[::-1])
        for read, count in counts.items():
            if tally := fields.get(read):
                tally[:] = tally[0] + count, min(tally[1], first[read]), max(tally[2], last[read])
            else:
                fields[read] = [count, first[read], last[read]]

    def add_runs(self, reader: Reader, reads: frozenset[FieldRead], at: datetime, calls: int) -> None:
        """One statement that ran many times by this time. A TimedRollup cannot take these."""
        login, application, tags = reader
        fields = self._days.setdefault((storable(login), storable(application), tags, at.date()), {})
        for read in reads:
            count, first, last = fields.get(read, (0, at, at))
            fields[read] = [count + calls, min(first, at), max(last, at)]

    def rows(self) -> tuple[DailyReads, ...]:
        """By reader and day."""
        return tuple(
            DailyReads(contract, major, field, login, application, tags, evidence, day, *tally)
            for (login, application, tags, day), fields in sorted(self._days.items())
            for (contract, major, field, evidence), tally in sorted(fields.items())
        )


def _days(times: list[datetime]) -> Iterator[slice]:
    start = 0
    while start < len(times):
        midnight = times[start].replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)
        end = bisect_left(times, midnight, start)
        yield slice(start, end)
        start = end


def _counts(statements: list[frozenset[FieldRead]]) -> Counter[FieldRead]:
    alike = Counter(statements)
    counts = Counter(chain.from_iterable(alike))
    for reads, count in alike.items():
        if count > 1:
            for read in reads:
                counts[read] += count - 1
    return counts


def _first_met(
    missing: set[FieldRead], statements: list[frozenset[FieldRead]], times: list[datetime]
) -> dict[FieldRead, datetime]:
    found: dict[FieldRead, datetime] = {}
    for reads, at in zip(statements, times, strict=True):
        if not missing.isdisjoint(reads):
            found.update(dict.fromkeys(missing & reads, at))
            missing -= reads
            if not missing:
                break
    return found


class TimedRollup(Rollup):
    """Also notes when each read happened."""

    def __init__(self) -> None:
        super().__init__()
        self._loose: defaultdict[tuple[Any, ...], array[int]] = defaultdict(lambda: array("I"))
        self._sliced: dict[tuple[Any, ...], Times] = {}

    def _add_day(self, day: Day, reads: list[frozenset[FieldRead]], times: list[datetime]) -> None:
        super()._add_day(day, reads, times)
        alike: defaultdict[frozenset[FieldRead], array[int]] = defaultdict(lambda: array("I"))
        for each, at in zip(reads, times, strict=True):
            alike[each].append(millisecond(at))
        for each, moments in alike.items():
            for key in ((*read, *day) for read in each):
                self._loose[key].extend(moments)
                if len(self._loose[key]) > _MAX_LOOSE_TIMES:
                    self._sliced[key] = self._take(key)

    def _take(self, key: tuple[Any, ...]) -> Times:
        times = Times.of(self._loose.pop(key, ()))
        return times + self._sliced.pop(key) if key in self._sliced else times

    def rows(self) -> tuple[DailyReads, ...]:
        return tuple(
            row._replace(times=str(self._take((*row[:3], row.evidence, *row[3:6], row.day)))) for row in super().rows()
        )


def storable(name: str) -> str:
    """Databases refuse to store NUL and half of a surrogate pair."""
    return name if name.isprintable() and len(name) <= _MAX_NAME else "".join(filter(str.isprintable, name))[:_MAX_NAME]


class Total(NamedTuple):
    contract: str
    field: str
    reader: str
    evidence: Evidence
    count: int  # type: ignore[assignment]
    last_read_at: datetime
    applications: tuple[str, ...]
    tags: Tags


def totals(rows: Iterable[DailyReads], catalog: Catalog) -> list[Total]:
    """One for each contract, field, login and evidence. Reading a parent whole counts for its children."""
    direct: defaultdict[tuple[Any, ...], list[DailyReads]] = defaultdict(list)
    for row in rows:
        if not row.field.endswith(ROWS):
            direct[row[:4], row.evidence].append(row)
    groups: defaultdict[tuple[str, str, str, Evidence], list[DailyReads]] = defaultdict(list)
    for ((contract, major, parent, login), evidence), alike in direct.items():
        for field in (parent, *catalog.inside(contract, major, parent)):
            groups[contract, field, login, evidence] += alike
    return [_total(key, group) for key, group in sorted(groups.items())]


def _total(key: tuple[str, str, str, Evidence], rows: list[DailyReads]) -> Total:
    applications = tuple(sorted({row.application for row in rows} - {""}))
    tags = tuple(sorted({tag for row in rows for tag in row.tags}))
    return Total(*key, sum(row.count for row in rows), max(row.last_at for row in rows), applications, tags)
