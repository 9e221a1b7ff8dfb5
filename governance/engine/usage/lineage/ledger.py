"""The edges that each table has so far, by the job that wrote them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import NOBODY, Build, Edge
from governance.engine.usage.lineage.inlining import passing_by
from governance.engine.usage.lineage.jobs import Runs
from governance.engine.usage.names import Names
from governance.engine.usage.schema.objects import may_be
from governance.engine.usage.sql.flows.tables import Tables


class Run(NamedTuple):
    """Who ran a step, and when."""

    at: datetime
    session: Hashable = None  # which has its own temporary tables
    reader: Names = NOBODY
    script: str = ""  # Scripts run in no known order, so one never replaces what another wrote.


@dataclass(slots=True, eq=False)
class _Job:
    build: Build  # without its edges
    runs: Runs
    lost_sources: dict[Location, frozenset[Edge]] = field(default_factory=dict)  # each with the edges that it had


@dataclass(slots=True, eq=False)
class _Table:
    location: Location
    script: str
    jobs: dict[str, _Job] = field(default_factory=dict)
    runs: dict[str, Runs] = field(default_factory=dict)  # of the jobs that it has had, too
    cleared: Run | None = None  # the last time that all of its edges were replaced
    is_dropped: bool = False


class Ledger:
    """It holds no temporary table."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._by_name: defaultdict[str, list[_Table]] = defaultdict(list)
        self._readers: defaultdict[str, dict[_Job, _Table]] = defaultdict(dict)  # by the name of what they read

    def _find(self, location: Location, run: Run) -> _Table | None:
        for table in self._by_name.get(location.name, ()):
            is_there = table.location.schema == location.schema and may_be(table.location, location)
            if is_there and table.script == run.script:
                return table
        return None

    def _table(self, location: Location, run: Run) -> _Table:
        table = self._find(location, run)
        if table is None:
            table = _Table(location, run.script)
            self._by_name[location.name].append(table)
        return table

    def add(self, location: Location, run: Run, key: str, edges: frozenset[Edge], *, is_view: bool = False) -> None:
        table = self._table(location, run)
        build = Build(table=table.location, at=run.at, replaces=False, job=key, reader=run.reader, is_view=is_view)
        job = table.jobs.pop(key, None) or _Job(build, table.runs.setdefault(key, Runs(key)))
        job.build, job.lost_sources = build, {}
        job.runs.add(edges, run.at, run.session)
        table.jobs[key] = job
        table.is_dropped = False
        for name in {edge.table.name for edge in edges}:
            self._readers[name][job] = table

    def clear(self, location: Location, run: Run, *, keeps_older: bool = False) -> None:
        """With `keeps_older`, the edges that the table had before this history still hold."""
        table = self._table(location, run)
        for job in table.jobs.values():
            job.runs.clear()
        table.jobs = {}
        table.cleared = None if keeps_older else run
        table.is_dropped = False

    def drop(self, location: Location, run: Run) -> list[Location]:
        """The jobs that read the table keep its edges. Gives the views among them."""
        views = self.empty(location, run)
        self._table(location, run).is_dropped = True
        return views

    def empty(self, location: Location, run: Run) -> list[Location]:
        """As `drop`. A staging table is often emptied once it has been read."""
        edges, views = self.edges_of(location, run), []
        for job, table in list(self._readers[location.name].items()):
            if table.jobs.get(job.build.job) is not job:
                del self._readers[location.name][job]
            elif table.script == run.script and table.location != location:
                names = {edge.table for edge in job.runs.edges() if self._means(edge.table, location)}
                if names and job.build.is_view:
                    views.append(table.location)
                if edges:
                    job.lost_sources = dict.fromkeys(names, edges) | job.lost_sources
        self.clear(location, run)
        return views

    def _means(self, name: Location, table: Location) -> bool:
        """A contracted `orders` does not go with `scratch.orders`."""
        return may_be(name, table) and (name.schema == table.schema or not self._tables.is_contracted(name))

    def is_made_by_another_script(self, location: Location, run: Run) -> bool:
        rivals = (each for each in self._by_name.get(location.name, ()) if each.script != run.script)
        return any(each.cleared and not each.is_dropped and each.location[1:] == location[1:] for each in rivals)

    def builds_of(self, location: Location, run: Run, moving_to: Location) -> list[Build]:
        """As they are to be under the table's new name."""
        moved = list(self._table(location, run).jobs.values())
        for job in moved:
            job.build = replace(job.build, table=moving_to)
        return [replace(job.build, edges=self._edges(job, job.runs.edges())) for job in moved]

    def edges_of(self, location: Location, run: Run) -> frozenset[Edge] | None:
        """None where the table may have edges from before this history."""
        table = self._find(location, run)
        if table is None or table.cleared is None or table.is_dropped:
            return None
        edges = frozenset[Edge]().union(*(self._edges(job, job.runs.edges()) for job in table.jobs.values()))
        for name in {edge.table for edge in edges if edge.table[1:] == location[1:]}:  # It was updated from itself.
            edges = passing_by(name, frozenset(edge for edge in edges if edge.table != name), edges)
        return edges

    def _edges(self, job: _Job, edges: frozenset[Edge]) -> frozenset[Edge]:
        """Where a table that it read is gone for good, what fed that table feeds this one.

        A contracted table is never gone for good: a log may end between its DROP and its CREATE.
        """
        for source, into_it in job.lost_sources.items():
            is_gone = not self._stands(source) and not self._tables.is_contracted(source)
            if is_gone or source[1:] == job.build.table[1:]:
                edges = passing_by(source, into_it, edges)
            elif not (job.build.is_view or self._is_filled(source) or self._tables.is_contracted(source)):
                edges |= passing_by(source, into_it, edges)
        return edges

    def _is_filled(self, name: Location) -> bool:
        return any(may_be(table.location, name) and table.jobs for table in self._by_name[name.name])

    def _stands(self, name: Location) -> bool:
        return any(may_be(table.location, name) and not table.is_dropped for table in self._by_name[name.name])

    def builds(self, new_names: set[str]) -> Iterator[Build]:
        """A table with one of `new_names` had no edges before, so it needs no build to say that it has none now."""
        for table in (table for tables in self._by_name.values() for table in tables):
            columns, cleared = self._tables.columns(table.location), table.cleared
            builds = [
                replace(job.build, job=key, edges=self._edges(job, edges), since=since, at=at, columns=columns)
                for job in table.jobs.values()
                for key, edges, since, at in job.runs.statements()
            ]
            if cleared and builds and builds[0].at == cleared.at:
                builds[0] = replace(builds[0], replaces=True)
            elif cleared and (builds or table.location.name not in new_names):
                yield Build(table=table.location, at=cleared.at, reader=cleared.reader, columns=columns)
            yield from builds
