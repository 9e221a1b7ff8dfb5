"""Statements in the order in which they ran, turned into the builds that are left at the end."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import IN_DOUBT, NOBODY, Build, Edge, EdgeKind
from governance.engine.usage.lineage import jobs
from governance.engine.usage.lineage.inlining import passing_by
from governance.engine.usage.lineage.steps import Act, Step
from governance.engine.usage.names import Names
from governance.engine.usage.schema.entries import LONG_AGO
from governance.engine.usage.schema.objects import EVERY, EVERY_COLUMN, TEMPORARY, may_be, parts_of
from governance.engine.usage.sql.flows.results import Flows, RememberedFlows, Written, guessed_flows
from governance.engine.usage.sql.flows.tables import Columns, Tables, in_session

_NO_EDGES = frozenset[Edge]()


class Run(NamedTuple):
    """Who ran a step, and when."""

    at: datetime
    session: Hashable = None  # which has its own temporary tables
    reader: Names = NOBODY
    script: str = ""  # Scripts run in no known order, so one never replaces what another wrote.


@dataclass(slots=True, eq=False)
class _Job:
    build: Build  # without its edges
    runs: jobs.Runs = field(default_factory=jobs.Runs)
    lost_sources: dict[Location, frozenset[Edge]] = field(default_factory=dict)  # each with the edges that it had


@dataclass(slots=True, eq=False)
class _Table:
    location: Location
    script: str
    jobs: dict[str, _Job] = field(default_factory=dict)
    cleared: Run | None = None  # the last time that all of its edges were replaced
    is_dropped: bool = False


@dataclass(slots=True)
class _Session:
    columns: dict[str, Columns] = field(default_factory=dict)  # of its temporary tables
    edges: dict[str, frozenset[Edge]] = field(default_factory=dict)


class History:
    def __init__(self, tables: Tables) -> None:
        self._tables, self._flows = tables, RememberedFlows(tables)
        self._by_name: defaultdict[str, list[_Table]] = defaultdict(list)
        self._readers: defaultdict[str, dict[_Job, _Table]] = defaultdict(dict)  # by the name of what they read
        self._sessions: dict[Hashable, _Session] = {}
        self._session, self._run = _Session(), Run(LONG_AGO)
        self._made: set[str] = set()  # the names of tables that were made here, rather than found

    def take(self, step: Step, run: Run) -> Flows:
        self._run, self._session = run, self._sessions.get(run.session) or _Session()
        self._tables.temporary = self._session.columns
        flows = self._apply(step)
        self._sessions.pop(run.session, None)
        if self._session.columns:
            self._sessions[run.session] = self._session
        return flows

    def _apply(self, step: Step) -> Flows:
        if step.act is Act.UNCLEAR:
            flows = guessed_flows(step.sql, step.place, self._tables)
        elif step.act in (Act.BUILD, Act.QUERY):
            flows = self._flows.of(step.sql, step.place, step.columns)
        else:
            self._change(step)
            return Flows()
        for written in flows.written:
            self._write(written, is_sure=step.is_sure and flows.is_understood)
        if step.act is Act.BUILD:
            self._build(step, flows)
        return flows

    def _change(self, step: Step) -> None:
        table = self._existing(step.table, step)
        match step.act:
            case Act.DECLARE:
                self._declare(step)
            case Act.RESHAPE:
                self._reshape(table, step)
            case Act.RENAME | Act.SWAP if not step.is_sure:
                self._copy(table, _moved(table, step.other))
            case Act.RENAME:
                self._rename(table, _moved(table, step.other))
            case Act.SWAP:
                self._swap(table, self._existing(step.other, step))
            case Act.EMPTY if step.is_sure:
                self._clear(table)
            case Act.DROP if step.is_sure:
                self._drop(table, cascades=step.cascades)

    def _existing(self, name: Location, step: Step) -> Location:
        return self._tables.locate(parts_of(name), step.place)

    def _find(self, location: Location) -> _Table | None:
        for table in self._by_name.get(location.name, ()):
            if (
                table.script == self._run.script
                and table.location.schema == location.schema
                and may_be(table.location, location)
            ):
                return table
        return None

    def _table(self, location: Location) -> _Table:
        table = self._find(location)
        if table is None:
            table = _Table(location, self._run.script)
            self._by_name[location.name].append(table)
        return table

    def _declare(self, step: Step) -> None:
        table = in_session(step.table, step.place)
        columns = self._tables.columns(self._existing(step.other, step)) if step.other.name else step.columns
        if step.is_sure:
            self._clear(table)
        if step.is_sure or not self._tables.columns(table):
            self._learn(table, columns)

    def _learn(self, table: Location, columns: Columns) -> None:
        """Where two scripts give a table different columns, none are taken as known."""
        rivals = (each for each in self._by_name.get(table.name, ()) if each.script != self._run.script)
        is_disputed = any(each.cleared and not each.is_dropped and each.location[1:] == table[1:] for each in rivals)
        self._tables.learn(table, () if is_disputed and self._tables.columns(table) != columns else columns)
        self._made.add(table.name)

    def _build(self, step: Step, flows: Flows) -> None:
        table = in_session(step.table, step.place)
        if not step.is_sure and table.schema != TEMPORARY:  # Its rename will not be followed.
            table = table._replace(name=table.name.removesuffix(jobs.DBT_STAGING))
        edges = self._without_temporary(flows.edges)
        edges, is_whole = self._without_itself(table, edges, self._edges_of(table))
        is_sure = step.is_sure and is_whole and not flows.tables_unknown
        if is_sure:
            self._clear(table)
            self._learn(table, flows.columns)
        elif table.schema == TEMPORARY or not self._tables.knows(table):
            self._learn(table, flows.columns)
        elif self._tables.columns(table) != flows.columns:
            self._learn(table, ())
        job = jobs.of_dbt_model(self._run.reader)
        if not is_sure:
            job = (job or jobs.key_of(self._run.reader, "create", edges)) + IN_DOUBT
        self._add(table, job, edges, is_view=step.is_view)

    def _without_itself(
        self, table: Location, edges: frozenset[Edge], earlier: frozenset[Edge] | None
    ) -> tuple[frozenset[Edge], bool]:
        """For a table that is rebuilt from itself. Also gives whether the edges now hold all of its lineage."""
        names = {edge.table for edge in edges if edge.table[1:] == table[1:] and may_be(edge.table, table)}
        if earlier is None:
            return edges, not names
        for name in names:
            edges = passing_by(name, earlier, edges)
        return edges, True

    def _write(self, written: Written, *, is_sure: bool) -> None:
        edges = self._without_temporary(written.edges)
        if written.overwrites and is_sure and all(edge.table != written.table for edge in edges):
            self._clear(written.table)
        job = ""
        if jobs.adds_a_dbt_increment(written.verb, (edge.table for edge in written.edges)):
            job = jobs.of_dbt_model(self._run.reader)
        job = job or jobs.key_of(self._run.reader, written.verb, edges)
        if any(edge.target or edge.table != written.table for edge in edges):
            self._add(written.table, job if is_sure else job + IN_DOUBT, edges)

    def _without_temporary(self, edges: frozenset[Edge]) -> frozenset[Edge]:
        for table in {edge.table for edge in edges if edge.table.schema == TEMPORARY}:
            edges = passing_by(table, self._session.edges.get(table.name, _NO_EDGES), edges)
        return edges

    def _add(self, location: Location, key: str, edges: frozenset[Edge], *, is_view: bool = False) -> None:
        if location.schema == TEMPORARY:
            self._session.edges[location.name] = edges | self._session.edges.get(location.name, _NO_EDGES)
            return
        table, (at, session, reader, _) = self._table(location), self._run
        build = Build(table=table.location, at=at, replaces=False, job=key, reader=reader, is_view=is_view)
        job = table.jobs.pop(key, None) or _Job(build)
        job.build, job.lost_sources, table.jobs[key], table.is_dropped = build, {}, job, False
        job.runs.add(edges, at, session)
        for name in {edge.table.name for edge in edges}:
            self._readers[name][job] = table

    def _clear(self, location: Location) -> None:
        if location.schema == TEMPORARY:
            self._session.edges.pop(location.name, None)
            return
        table = self._table(location)
        table.jobs, table.cleared, table.is_dropped = {}, self._run, False

    def _edges_of(self, location: Location) -> frozenset[Edge] | None:
        """None where the table may have edges from before this history."""
        table = self._find(location)
        if table is None or table.cleared is None or table.is_dropped:
            return None
        edges = _NO_EDGES.union(*map(self._edges, table.jobs.values()))
        for name in {edge.table for edge in edges if edge.table[1:] == location[1:]}:  # It was updated from itself.
            edges = passing_by(name, frozenset(edge for edge in edges if edge.table != name), edges)
        return edges

    def _edges(self, job: _Job) -> frozenset[Edge]:
        """Where a table that it read is gone for good, what fed that table feeds this one."""
        edges = job.runs.edges()
        for source, into_it in job.lost_sources.items():
            if source[1:] == job.build.table[1:] or not self._stands(source):
                edges = passing_by(source, into_it, edges)
        return edges

    def _stands(self, name: Location) -> bool:
        return any(may_be(table.location, name) and not table.is_dropped for table in self._by_name[name.name])

    def _drop(self, first: Location, *, cascades: bool = False) -> None:
        waiting = [first]
        while waiting:
            location = waiting.pop()
            if location.schema != TEMPORARY:
                readers = self._tell_readers(location)
                waiting += [table.location for job, table in readers if cascades and job.build.is_view]
            self._clear(location)
            self._tables.forget(location)
            if location.schema != TEMPORARY:
                self._table(location).is_dropped = True

    def _tell_readers(self, location: Location) -> list[tuple[_Job, _Table]]:
        """Let the jobs that read a table keep its edges, before it goes."""
        edges, told = self._edges_of(location), []
        for job, table in list(self._readers[location.name].items()):
            if table.jobs.get(job.build.job) is not job:
                del self._readers[location.name][job]
            elif table.script == self._run.script and table.location != location:
                names = {edge.table for edge in job.runs.edges() if may_be(edge.table, location)}
                told += [(job, table)] if names else []
                if edges:
                    job.lost_sources = dict.fromkeys(names, edges) | job.lost_sources
        return told

    def _rename(self, old: Location, new: Location) -> None:
        columns, table = self._tables.columns(old), self._find(old)
        if old.schema == TEMPORARY:
            self._session.edges[new.name] = self._session.edges.get(old.name, _NO_EDGES)
            self._drop(old)
        elif table is None or self._edges_of(old) is None:  # Its edges are stored under the old name.
            if self._was_derived(old):
                self._clear(new)
            self._copy(old, new)
        elif old != new:
            moved = list(table.jobs.values())
            self._drop(old)
            self._move_in(moved, new)
        self._learn(new, columns)

    def _move_in(self, moved: list[_Job], new: Location) -> None:
        found = []
        for job in moved:
            job.build = replace(job.build, table=new)
            found.append((job.build, *self._without_itself(new, self._edges(job), None)))
        self._clear(new)
        if not all(is_whole for _, _, is_whole in found):  # It was made from the table whose place it takes.
            self._table(new).cleared = None
        run = self._run
        for build, edges, is_whole in found:
            self._run = run._replace(reader=build.reader)
            self._add(new, build.job if is_whole else build.job + IN_DOUBT, edges, is_view=build.is_view)
        self._run = run

    def _swap(self, one: Location, other: Location) -> None:
        """A table's edges from before this history cannot move with it, so it keeps them."""
        sides = [(one, self._edges_of(one), self._tables.columns(one))]
        sides.append((other, self._edges_of(other), self._tables.columns(other)))
        for (source, edges, columns), (target, earlier, _) in zip(sides, reversed(sides), strict=True):
            self._learn(target, columns)
            if edges is None:
                self._copy(source, target)
                continue
            edges, is_whole = self._without_itself(target, edges, earlier)
            if is_whole:
                self._clear(target)
            self._add(target, "" if is_whole else IN_DOUBT, edges)

    def _copy(self, old: Location, new: Location) -> None:
        is_dbt_scratch = "__dbt_" in new.name or ("__dbt_" in old.name and not self._was_derived(old))
        if old != new and not is_dbt_scratch:
            edges = self._without_temporary(frozenset([Edge(old, EVERY_COLUMN, EVERY, EdgeKind.VALUE)]))
            self._add(new, jobs.key_of(NOBODY, "rename", edges), edges)

    def _reshape(self, table: Location, step: Step) -> None:
        old, new = step.columns or ("", "")
        columns = [new if name == old else name for name in self._tables.columns(table)]
        if columns and not old and new not in columns:
            columns.append(new)
        self._tables.learn(table, tuple(filter(None, columns)) if step.columns and step.is_sure else ())
        if old and new and old != new:
            edges = frozenset([Edge(table, (old,), new, EdgeKind.VALUE)])
            self._add(table, jobs.key_of(NOBODY, "update", edges), self._without_temporary(edges))

    def builds(self) -> list[Build]:
        """Oldest first."""
        found = [build for tables in self._by_name.values() for table in tables for build in self._builds(table)]
        return sorted(found, key=lambda build: build.at)

    def _builds(self, table: _Table) -> Iterator[Build]:
        columns = self._tables.columns(table.location)
        builds = [replace(job.build, edges=self._edges(job), columns=columns) for job in table.jobs.values()]
        if table.cleared and builds and builds[0].at == table.cleared.at:
            builds[0] = replace(builds[0], replaces=True)
        elif table.cleared and (builds or table.location.name not in self._made or self._was_derived(table.location)):
            yield Build(table=table.location, at=table.cleared.at, reader=table.cleared.reader, columns=columns)
        yield from builds

    def _was_derived(self, table: Location) -> bool:
        return table.name in self._tables.derived_names


def _moved(old: Location, to: Location) -> Location:
    return Location(*(new or was for new, was in zip(to, old, strict=True)))
