"""Statements added up by field, reader and day."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from governance.engine.usage.catalog import Catalog
from governance.engine.usage.results import DailyReads, Evidence, Read
from governance.engine.usage.tags import Tags
from governance.engine.usage.times import Times, millisecond

_MAX_GROUPS = 50_000
_MAX_NAME = 200
_MAX_WAITING_TIMES = 500_000
_MAX_LOOSE_TIMES = 1_000

Counted = tuple[frozenset[Read], str, str, Tags, datetime]
"""The reads of one statement, with its login, application, tags and time."""


class Rollup:
    """Counts whole sets of reads, and splits them into fields only now and then, which is far less work."""

    def __init__(self) -> None:
        self._groups: dict[tuple[Any, ...], list[Any]] = {}
        self._fields: dict[tuple[Any, ...], dict[Read, list[Any]]] = {}

    def add(self, statements: Sequence[Counted]) -> None:
        groups = self._groups
        for reads, login, application, tags, at in statements:
            key = (reads, login, application, tags, at.toordinal())
            if (tally := groups.get(key)) is None:
                groups[key] = [1, at, at]
                continue
            tally[0] += 1
            if at > tally[2]:
                tally[2] = at
            elif at < tally[1]:
                tally[1] = at
        if len(groups) >= _MAX_GROUPS:
            self._split()

    def _split(self) -> None:
        for (reads, login, application, tags, day), (count, first, last) in self._groups.items():
            fields = self._fields.setdefault((_clean(login), _clean(application), tags, day), {})
            for read in reads:
                if tally := fields.get(read):
                    tally[:] = tally[0] + count, min(tally[1], first), max(tally[2], last)
                else:
                    fields[read] = [count, first, last]
        self._groups.clear()

    def rows(self) -> tuple[DailyReads, ...]:
        self._split()
        rows = [
            DailyReads(contract, major, field, login, application, tags, evidence, first.date(), count, first, last)
            for (login, application, tags, _), fields in self._fields.items()
            for (contract, major, field, evidence), (count, first, last) in fields.items()
        ]
        return tuple(sorted(rows))


class TimedRollup(Rollup):
    """Also notes when each read happened."""

    def __init__(self) -> None:
        super().__init__()
        self._waiting: defaultdict[tuple[Any, ...], array[int]] = defaultdict(lambda: array("I"))
        self._loose: defaultdict[tuple[Any, ...], array[int]] = defaultdict(lambda: array("I"))
        self._sliced: dict[tuple[Any, ...], Times] = {}
        self._added = 0

    def add(self, statements: Sequence[Counted]) -> None:
        for reads, login, application, tags, at in statements:
            self._waiting[reads, login, application, tags, at.toordinal()].append(millisecond(at))
        super().add(statements)
        self._added += len(statements)
        if self._added >= _MAX_WAITING_TIMES:
            self._split()

    def _split(self) -> None:
        super()._split()
        for (reads, login, application, tags, day), moments in self._waiting.items():
            reader = (_clean(login), _clean(application), tags, day)
            for key in ((*read, *reader) for read in reads):
                self._loose[key].extend(moments)
                if len(self._loose[key]) > _MAX_LOOSE_TIMES:
                    self._sliced[key] = self._take(key)
        self._waiting.clear()
        self._added = 0

    def _take(self, key: tuple[Any, ...]) -> Times:
        times = Times.of(self._loose.pop(key, ()))
        return times + self._sliced.pop(key) if key in self._sliced else times

    def rows(self) -> tuple[DailyReads, ...]:
        return tuple(
            row._replace(times=str(self._take((*row[:3], row.evidence, *row[3:6], row.day.toordinal()))))
            for row in super().rows()
        )


def _clean(name: str) -> str:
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
    groups: dict[tuple[str, str, str, Evidence], list[DailyReads]] = {}
    for row in rows:
        for field in (row.field, *catalog.inside(row.contract, row.major, row.field)):
            groups.setdefault((row.contract, field, row.login, row.evidence), []).append(row)
    return [_total(key, group) for key, group in sorted(groups.items())]


def _total(key: tuple[str, str, str, Evidence], rows: list[DailyReads]) -> Total:
    applications = tuple(sorted({row.application for row in rows} - {""}))
    tags = tuple(sorted({tag for row in rows for tag in row.tags}))
    return Total(*key, sum(row.count for row in rows), max(row.last_at for row in rows), applications, tags)
