"""The lineage in one OpenLineage event: its `columnLineage` facets, or else its SQL, or else just its tables."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from governance.engine.usage.catalog import Catalog, Location, Place
from governance.engine.usage.edges import IN_DOUBT, Build, Edge, EdgeKind, Lineage, TableRead
from governance.engine.usage.lineage.history import History
from governance.engine.usage.lineage.ledger import Run
from governance.engine.usage.lineage.steps import steps_in
from governance.engine.usage.names import Names
from governance.engine.usage.results import Evidence
from governance.engine.usage.schema.objects import EVERY, EVERY_COLUMN, TEMPORARY, may_be
from governance.engine.usage.sql import scripts
from governance.engine.usage.sql.flows.derived import is_uncontracted
from governance.engine.usage.sql.flows.tables import Tables
from governance.engine.usage.sql.sqltext import Sql

Reads = dict[tuple[Location, str], Evidence]


class Output(NamedTuple):
    table: Location
    edges: frozenset[Edge]  # from its facet
    is_rebuilt: bool


class Event(NamedTuple):
    job: Names
    at: datetime
    kind: str  # START, COMPLETE and so on
    inputs: Sequence[Location]
    outputs: Sequence[Output]
    query: str


def lineage_of(event: Event, catalog: Catalog, place: Place) -> Lineage:
    from_sql, reads = _in_query(event, catalog, place)
    outputs = []
    for output in event.outputs:
        own = [from_sql.pop(table) for table in list(from_sql) if may_be(table, output.table)]
        outputs.append(output._replace(edges=output.edges or frozenset().union(*own)))
    outputs += [Output(table, frozenset(edges), is_rebuilt=False) for table, edges in from_sql.items()]
    builds = [build for output in outputs for build in _builds(event, output)]
    return Lineage(() if event.kind in ("FAIL", "ABORT") else builds, _reads(event, reads, catalog))


def _in_query(event: Event, catalog: Catalog, place: Place) -> tuple[dict[Location, set[Edge]], Reads]:
    """A lone SELECT fills the job's one output, as dbt reports a model."""
    tables = Tables(catalog)
    for table, columns in catalog.derived.items() if event.query else ():
        tables.remember(table, columns)
    history, reads = History(tables), Reads()
    found: defaultdict[Location, set[Edge]] = defaultdict(set)
    statements = list(scripts.statements(Sql.read(event.query, place.dialect)))
    for step in (step for statement in statements for step in steps_in(statement, place)):
        flows = history.take(step, Run(event.at))
        reads |= flows.reads
        if len(statements) == len(event.outputs) == 1 and not flows.written and not step.table.name:
            found[event.outputs[0].table] |= flows.edges
    for build in history.builds():
        if build.edges:
            found[build.table] |= build.edges
    return found, reads


def _builds(event: Event, output: Output) -> list[Build]:
    """A run's facets may come with any of its events, so one that names only tables replaces no column's edges."""
    explained = {edge.table for edge in output.edges}
    others = [table for table in event.inputs if not any(may_be(table, each) for each in (*explained, output.table))]
    # With several outputs, an input that the facet leaves out is likely another's.
    guessed = frozenset(Edge(table, EVERY_COLUMN, "", EdgeKind.POSSIBLE) for table in others)
    if output.edges and len(event.outputs) > 1:
        guessed = frozenset()
    is_done = event.kind == "COMPLETE"
    job = event.job.fingerprint[:32]
    builds = []
    if output.edges:
        replaces = is_done and output.is_rebuilt
        builds.append(_build(event, output, output.edges, job if is_done else job + IN_DOUBT, replaces=replaces))
    if guessed or (output.edges and is_done):
        builds.append(_build(event, output, guessed, f"{job}-tables{'' if is_done else IN_DOUBT}", replaces=False))
    return builds


def _build(event: Event, output: Output, edges: frozenset[Edge], job: str, *, replaces: bool) -> Build:
    return Build(table=output.table, at=event.at, edges=edges, replaces=replaces, job=job, reader=event.job)


def _reads(event: Event, in_query: Reads, catalog: Catalog) -> list[TableRead]:
    found = Reads()
    for edge in (edge for output in event.outputs for edge in output.edges):
        found[edge.table, edge.column[0]] = Evidence.NAMED
    found |= in_query
    derived = {table.name for table in catalog.derived}
    for table in event.inputs:
        if not any(may_be(table, each) for each, _ in found):
            found[table, EVERY] = Evidence.POSSIBLE
    has_failed = event.kind in ("FAIL", "ABORT")
    return [
        TableRead(table, column, event.job, Evidence.POSSIBLE if has_failed else evidence, 1, event.at, event.at)
        for (table, column), evidence in found.items()
        if table.schema != TEMPORARY and (table.name in derived or is_uncontracted(catalog, table))
    ]
