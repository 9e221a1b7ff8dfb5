"""Statements in the order in which they ran, turned into the builds that are left at the end."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import IN_DOUBT, NOBODY, Build, Edge, EdgeKind
from governance.engine.usage.lineage import jobs
from governance.engine.usage.lineage.inlining import passing_by, without_temporary
from governance.engine.usage.lineage.ledger import Ledger, Run
from governance.engine.usage.lineage.steps import Act, Step
from governance.engine.usage.schema.entries import LONG_AGO
from governance.engine.usage.schema.objects import EVERY, EVERY_COLUMN, TEMPORARY, TRIGGER_ROW, may_be, parts_of
from governance.engine.usage.sql.flows.results import Flows, RememberedFlows, Written, guessed_flows
from governance.engine.usage.sql.flows.tables import Columns, Tables, in_session

_NO_EDGES = frozenset[Edge]()
_MAX_LEFT = 500


@dataclass(slots=True)
class _Session:
    columns: dict[str, Columns] = field(default_factory=dict)  # of its temporary tables
    edges: dict[str, frozenset[Edge]] = field(default_factory=dict)
    filled_by: dict[str, Run] = field(default_factory=dict)


class History:
    def __init__(self, tables: Tables) -> None:
        self._tables, self._flows = tables, RememberedFlows(tables)
        self._ledger = Ledger(tables)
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
            if self._tables.routines:
                flows = flows.with_edges(self._tables.routines.edges_of(step.routines))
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
            case Act.ROUTINE:
                reads = self._flows.of(step.sql, step.place, ()).reads
                columns = [(source, (column,)) for source, column in reads if column]
                self._tables.routines.learn(step.table.name, columns, step.routines)
            case Act.CALL:
                self._call(step)
            case Act.RESHAPE:
                self._reshape(table, step)
            case Act.RENAME | Act.SWAP if not step.is_sure:
                self._copy(table, _moved(table, step.other))
            case Act.RENAME:
                self._rename(table, _moved(table, step.other))
            case Act.SWAP:
                self._swap(table, self._existing(step.other, step))
            case Act.EMPTY if step.is_sure and table.schema != TEMPORARY:
                self._ledger.empty(table, self._run)
            case Act.EMPTY if step.is_sure:
                self._clear(table)
            case Act.DROP if step.is_sure:
                self._drop(table, cascades=step.cascades)

    def _call(self, step: Step) -> None:
        """The caller is the one whose reads of the field go on for as long as the routine fills its tables."""
        job = jobs.of_call(self._run.reader, step.table.name) + ("" if step.is_sure else IN_DOUBT)
        for table, edges in without_temporary(self._tables.routines.fills_of([step.table.name])).items():
            if table != TRIGGER_ROW:
                edges = frozenset(edge for edge in edges if edge.table != TRIGGER_ROW)
                self._add(self._existing(table, step), job, edges)

    def _existing(self, name: Location, step: Step) -> Location:
        return self._tables.locate(parts_of(name), step.place)

    def _declare(self, step: Step) -> None:
        table = in_session(step.table, step.place)
        columns = self._tables.columns(self._existing(step.other, step)) if step.other.name else step.columns
        if step.is_sure:
            self._clear(table)
        if step.is_sure or not self._tables.columns(table):
            self._learn(table, columns)

    def _learn(self, table: Location, columns: Columns) -> None:
        """Where two scripts give a table different columns, none are taken as known."""
        is_disputed = self._ledger.is_made_by_another_script(table, self._run)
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
            job = (job or jobs.key_of(self._run.reader, "create")) + IN_DOUBT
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
        if any(jobs.DBT_STAGING in edge.table.name and edge.table.name not in self._made for edge in edges):
            is_sure = False  # dbt staged the rows before this history began, so where they came from is not known.
        if written.overwrites and is_sure and all(edge.table != written.table for edge in edges):
            self._clear(written.table)
        job = ""
        if jobs.adds_a_dbt_increment(written.verb, (edge.table for edge in written.edges)):
            job = jobs.of_dbt_model(self._run.reader)
        job = job or jobs.key_of(self._run.reader, written.verb, written.columns)
        if any(edge.target or edge.table != written.table for edge in edges):
            self._add(written.table, job if is_sure else job + IN_DOUBT, edges)

    def _without_temporary(self, edges: frozenset[Edge]) -> frozenset[Edge]:
        """One that this history did not make stays, to be joined to what an earlier log left."""
        for table in {edge.table for edge in edges if edge.table.schema == TEMPORARY}:
            if table.name in self._session.columns or table.name in self._session.edges:
                edges = passing_by(table, self._session.edges.get(table.name, _NO_EDGES), edges)
        return edges

    def _add(self, location: Location, key: str, edges: frozenset[Edge], *, is_view: bool = False) -> None:
        if location.schema == TEMPORARY:
            self._session.edges[location.name] = edges | self._session.edges.get(location.name, _NO_EDGES)
            self._session.filled_by[location.name] = self._run
        else:
            self._ledger.add(location, self._run, key, edges, is_view=is_view)

    def _clear(self, location: Location) -> None:
        if location.schema == TEMPORARY:
            self._session.edges.pop(location.name, None)
        else:
            self._ledger.clear(location, self._run)

    def _edges_of(self, location: Location) -> frozenset[Edge] | None:
        return self._ledger.edges_of(location, self._run)

    def _drop(self, first: Location, *, cascades: bool = False) -> None:
        waiting = [first]
        while waiting:
            location = waiting.pop()
            self._tables.forget(location)
            if location.schema == TEMPORARY:
                self._clear(location)
                continue
            views = self._ledger.drop(location, self._run)
            if cascades:
                waiting += views

    def _rename(self, old: Location, new: Location) -> None:
        columns = self._tables.columns(old)
        if old.schema == TEMPORARY:
            self._clear(new)
            self._add(new, "", self._session.edges.get(old.name, _NO_EDGES))
            self._drop(old)
        elif self._edges_of(old) is None:  # Its edges are stored under the old name.
            if self._was_derived(old):
                self._clear(new)
            self._copy(old, new)
        elif old != new:
            self._move(old, new)
        self._learn(new, columns)

    def _move(self, old: Location, new: Location) -> None:
        """It may have been made from the table whose place it takes. Then that one's edges still hold."""
        moved = self._ledger.builds_of(old, self._run, moving_to=new)
        self._drop(old)
        are_whole = [self._without_itself(new, build.edges, None)[1] for build in moved]
        self._ledger.clear(new, self._run, keeps_older=not all(are_whole))
        for build, is_whole in zip(moved, are_whole, strict=True):
            job = build.job if is_whole else build.job + IN_DOUBT
            self._ledger.add(new, self._run._replace(reader=build.reader), job, build.edges, is_view=build.is_view)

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
        if old != new and "__dbt_" not in new.name:
            edges = self._without_temporary(frozenset([Edge(old, EVERY_COLUMN, EVERY, EdgeKind.VALUE)]))
            self._add(new, jobs.key_of(NOBODY, "rename"), edges)

    def _reshape(self, table: Location, step: Step) -> None:
        old, new = step.columns or ("", "")
        columns = [new if name == old else name for name in self._tables.columns(table)]
        if columns and not old and new not in columns:
            columns.append(new)
        self._tables.learn(table, tuple(filter(None, columns)) if step.columns and step.is_sure else ())
        if old and new and old != new:
            edges = frozenset([Edge(table, (old,), new, EdgeKind.VALUE)])
            self._add(table, jobs.key_of(NOBODY, "update", [new]), self._without_temporary(edges))

    def builds(self) -> list[Build]:
        """Oldest first."""
        return sorted(self._ledger.builds(self._made - self._tables.derived_names), key=lambda build: build.at)

    def left_in_sessions(self) -> list[Build]:
        """The temporary tables that were filled last and are still there, since the next log may read them."""
        builds: list[Build] = []
        for session in self._sessions.values():
            for name, edges in session.edges.items():
                run = session.filled_by[name]
                build = Build(table=Location("", TEMPORARY, name), at=run.at, edges=edges, reader=run.reader)
                if edges:
                    builds.append(replace(build, replaces=False, job=f"session {len(builds)}"))
        return sorted(builds, key=lambda build: build.at)[-_MAX_LEFT:]

    def _was_derived(self, table: Location) -> bool:
        return table.name in self._tables.derived_names


def _moved(old: Location, to: Location) -> Location:
    return Location(*(new or was for new, was in zip(to, old, strict=True)))
