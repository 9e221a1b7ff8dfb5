"""Which runs are one job's, so that its next run replaces the edges of its last.

dbt and OpenLineage name their jobs. A log does not, and a job's SQL changes when it is fixed. So each statement is kept
as `who/columns/statement`, and one is taken for the fix of another if it began to run when that one stopped.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from hashlib import sha256
from typing import NamedTuple

from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import IN_DOUBT, Build, Edge
from governance.engine.usage.names import Names
from governance.engine.usage.schema.objects import TEMPORARY

DBT_STAGING = "__dbt_tmp"
ONE_RUN = timedelta(minutes=30)  # A session's statements that are no further apart belong to one run.
PART = "/"  # only in the key of a job that has no name
_DATED = re.compile(r"\d{6,}")


def key_of(reader: Names, verb: str, columns: Iterable[str] = ()) -> str:
    """`columns` are those that it fills, where they are known."""
    filled = sorted(set(columns))
    who = _hashed([reader.fingerprint, "insert" if verb == "merge" else verb])
    return f"{who}{PART}{_hashed(filled) if filled and all(filled) else ''}"


def of_dbt_model(reader: Names) -> str:
    """Empty unless dbt ran it. An incremental model's later runs replace the edges of its first."""
    models = [tag for tag in reader.tags if tag.startswith("dbt:")]
    return _hashed(models) if models else ""


def of_call(reader: Names, routine: str) -> str:
    return _hashed([reader.fingerprint, "call", routine])


def adds_a_dbt_increment(verb: str, sources: Iterable[Location]) -> bool:
    """As against a hook, which runs under the same tag."""
    is_staged = any(DBT_STAGING in table.name or table.schema == TEMPORARY for table in sources)
    return verb == "merge" or (verb == "insert" and is_staged)


def _hashed(parts: object) -> str:
    return sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _undated(edges: frozenset[Edge]) -> frozenset[Edge]:
    """A job may read a table with the day in its name."""
    dated = {table for table in {edge.table for edge in edges} if _DATED.search(table.schema + table.name)}
    if not dated:
        return edges
    plain = {table: Location(*(_DATED.sub("", part) for part in table)) for table in dated}
    return frozenset(edge._replace(table=plain.get(edge.table, edge.table)) for edge in edges)


@dataclass(slots=True, eq=False)
class _Run:
    at: datetime  # its end


class Statement(NamedTuple):
    job: str
    edges: frozenset[Edge]
    since: datetime
    at: datetime


class Runs:
    """The different statements that have run under one key in one history, each by its edges."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._open: dict[Hashable, _Run] = {}
        self._first: dict[frozenset[Edge], _Run] = {}
        self._last: dict[frozenset[Edge], tuple[_Run, frozenset[Edge]]] = {}

    def add(self, edges: frozenset[Edge], at: datetime, session: Hashable) -> None:
        run = self._open.get(session)
        if run is None or at - run.at > ONE_RUN:
            run = self._open[session] = _Run(at)
        run.at, same = at, _undated(edges)
        self._first.setdefault(same, run)
        earlier_run, earlier = self._last.pop(same, (None, edges))
        self._last[same] = run, edges | earlier if earlier_run is run else edges

    def clear(self) -> None:
        """The table was emptied. Its jobs are still the same ones."""
        self._last = {}

    def _held(self) -> list[Statement]:
        """Of a job with a name, the last statement, and those that take turns with it or belong to the same run."""
        seen = [Statement("", edges, self._first[same].at, run.at) for same, (run, edges) in self._last.items()]
        return seen if PART in self._key else [each for each in seen if each.at >= seen[-1].since]

    def edges(self) -> frozenset[Edge]:
        return frozenset[Edge]().union(*(each.edges for each in self._held()))

    def statements(self) -> list[Statement]:
        """Oldest first, each with the key under which it is kept."""
        held = sorted(self._held(), key=lambda each: each.at)
        if PART not in self._key:
            return [held[-1]._replace(job=self._key, edges=self.edges())]
        key, doubt, _ = self._key.partition(IN_DOUBT)
        return [each._replace(job=f"{key}{PART}{_hashed(sorted(_undated(each.edges)))}{doubt}") for each in held]


@dataclass(slots=True, eq=False)
class _Rival:
    """One statement, which may be kept twice: as it surely ran, and as it may have."""

    columns: str
    edges: frozenset[Edge]
    since: datetime
    at: datetime
    builds: list[Build] = field(default_factory=list)

    @property
    def is_sure(self) -> bool:
        return any(not build.job.endswith(IN_DOUBT) for build in self.builds)

    def follows(self, other: "_Rival") -> bool:
        if self.is_sure:
            return other.at <= self.since and other.at < self.at
        return other.at < self.since and not other.is_sure

    def may_be_the_fix_of(self, other: "_Rival") -> bool:
        """It fills the same columns, or is the same statement with some left out."""
        return self.columns == other.columns or not (self.columns and other.columns) or self.edges < other.edges


def without_fixed(builds: Sequence[Build]) -> list[Build]:
    """Less the statements whose place another has taken, which has the same reader and reads the same tables."""
    alike: defaultdict[Hashable, dict[Hashable, _Rival]] = defaultdict(dict)
    for build in builds:
        if PART in build.job:
            who, columns, *_ = build.job.split(PART)
            edges, since = _undated(build.edges), build.since or build.at
            rivals = alike[build.table, who, frozenset(edge.table[1:] for edge in edges)]
            rival = rivals.setdefault((columns, edges), _Rival(columns, edges, since, build.at))
            rival.since, rival.at = min(rival.since, since), max(rival.at, build.at)
            rival.builds.append(build)
    fixed = {id(build) for rivals in alike.values() for old in _fixed(rivals.values()) for build in old.builds}
    return [build for build in builds if id(build) not in fixed]


def _fixed(rivals: Iterable[_Rival]) -> Iterator[_Rival]:
    """A new statement is the fix of one: that which is most like it. Two that are as like it need two new ones."""
    standing = sorted(rivals, key=lambda each: (each.since, each.at))
    suspected = Counter[_Rival]()
    for new in list(standing):
        stopped = [old for old in standing if new.follows(old)]
        gone = [old for old in stopped if old.edges <= new.edges]  # which loses nothing
        if not gone:
            stopped = [old for old in stopped if new.may_be_the_fix_of(old)]
            if new.is_sure:
                gone = [old for old in stopped if not old.is_sure]
            nearest = _most_like(new, [old for old in stopped if old not in gone])
            suspected.update(nearest)
            if all(suspected[old] >= len(nearest) for old in nearest):
                gone += nearest
        standing = [each for each in standing if each not in gone]
        yield from gone


def _most_like(new: _Rival, others: list[_Rival]) -> list[_Rival]:
    least = min((len(new.edges ^ old.edges) for old in others), default=0)
    return [old for old in others if len(new.edges ^ old.edges) == least]
