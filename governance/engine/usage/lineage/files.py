"""The lineage in SQL files, which may be given in any order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from governance.engine.errors import NOT_UNDERSTOOD, Problem, Severity
from governance.engine.usage.catalog import Catalog, Location, Place
from governance.engine.usage.edges import Build
from governance.engine.usage.lineage import automatic
from governance.engine.usage.lineage.builds import derived_tables
from governance.engine.usage.lineage.graph import Graph
from governance.engine.usage.lineage.history import History
from governance.engine.usage.lineage.ledger import Run
from governance.engine.usage.lineage.ordering import Located, in_order
from governance.engine.usage.lineage.scripts import lacks_a_semicolon
from governance.engine.usage.lineage.steps import Act, Step
from governance.engine.usage.schema.entries import LONG_AGO
from governance.engine.usage.schema.objects import TEMPORARY, Change, Definition, Key, Kind, may_be, parts_of, written
from governance.engine.usage.sql import accesses
from governance.engine.usage.sql.ddl import dumps
from governance.engine.usage.sql.ddl.changes import Ddl
from governance.engine.usage.sql.flows.results import Flows
from governance.engine.usage.sql.flows.tables import Columns, Tables
from governance.engine.usage.sql.shortcuts.trees import Trees
from governance.engine.usage.sql.statements import RecordAnalysis
from governance.engine.usage.sql.views import Views


@dataclass(frozen=True, slots=True)
class Reading:
    builds: Sequence[Build]
    unparsed: Sequence[Problem]  # one for each statement that may use a contract, and was not understood
    warnings: Sequence[Problem]


def read_steps(
    steps: Sequence[Located],
    contracts: Catalog,
    columns: Mapping[Location, Columns] | None = None,
    at: datetime = LONG_AGO,
    beside: Sequence[Build] = (),
) -> Reading:
    """`columns` are those of tables that no step makes, and `beside` the builds of such tables."""
    tables = Tables(contracts)
    for table, names in {**derived_tables(beside), **(columns or {})}.items():
        tables.remember(table, names)
    history, unclear = History(tables), []
    twice, attached = _Definitions(), [each for each in steps if each.step.act is Act.ATTACH]
    steps = [each for each in steps if each.step.act is not Act.ATTACH]
    for located in in_order(_sharing_temporary_tables(steps, tables)):
        file, _, step = located
        if twice.note(located):
            step = replace(step, is_sure=False)
        flows = history.take(step, Run(at, session=file, script=file))
        if not flows.is_understood:
            unclear.append((located, flows))
    builds = [*history.builds(), *automatic.builds_in(_objects(attached, contracts))]
    return Reading(builds, list(_unparsed(unclear, [*beside, *builds], contracts)), list(twice.warnings()))


def _objects(steps: Sequence[Located], contracts: Catalog) -> dict[Key, Definition]:
    """One file's DROP does not end what another file makes. Functions count only where something may set them off."""
    if all(Ddl(step.sql, step.place).kind is Kind.FUNCTION for _, _, step in steps):
        return {}
    by_file: defaultdict[str, list[tuple[str, Change]]] = defaultdict(list)
    views, trees = Views(contracts), Trees(contracts)
    for file, _, step in steps:
        reading = RecordAnalysis(contracts, views, step.place, trees)
        reading.read_definitions(step.sql.text)
        by_file[file] += [("", change) for change in reading.definitions]
    objects: dict[Key, Definition] = {}
    for changes in by_file.values():
        objects |= {key: each.either(objects.get(key)) for key, each in dumps.objects_after(changes).items()}
    return objects


def _sharing_temporary_tables(steps: Sequence[Located], tables: Tables) -> Sequence[Located]:
    """Files may run in one session. A temporary table counts as any other if a file uses it that does not make it."""
    made = {(file, step.table.name) for file, _, step in steps if step.table.schema == TEMPORARY}
    if not made:
        return steps
    lasting = {step.table.name for _, _, step in steps if step.table.schema != TEMPORARY and step.act is not Act.DROP}
    shared = {name for _, name in made if name not in lasting and not tables.knows(Location("", "", name))}
    shared &= {
        table.name
        for file, _, step in steps
        for table in (*accesses.names_read(step.sql).tables, *accesses.tables_written(step.sql))
        if not table.schema and (file, table.name) not in made
    }
    return [
        each._replace(step=replace(each.step, table=Location("", "", each.step.table.name)))
        if each.step.table.schema == TEMPORARY and each.step.table.name in shared
        else each
        for each in steps
    ]


class _Definitions:
    """Where each table is defined, not counting a definition that its file goes on to replace."""

    def __init__(self) -> None:
        self._standing: defaultdict[Location, list[Located]] = defaultdict(list)

    def note(self, located: Located) -> bool:
        """Gives whether it defines a table that its file has defined, without saying that it replaces it."""
        step = located.step
        if step.table.schema == TEMPORARY or step.act not in (Act.BUILD, Act.DROP, Act.RENAME):
            return False
        standing = self._standing[step.table]
        if step.act is not Act.BUILD or step.replaces:
            standing[:] = [each for each in standing if each.file != located.file]
        is_repeat = any(each.file == located.file for each in standing)
        if step.act is Act.BUILD:
            standing.append(located)
        return is_repeat

    def warnings(self) -> Iterator[Problem]:
        for table, (first, *others) in ((table, found) for table, found in self._standing.items() if found):
            for file, line, _ in others:
                message = f"{written(table)} is defined twice: here and in {first.file}. The edges of both are shown."
                yield Problem("defined-twice", message, file=file, line=line)


def tables_reached(builds: Iterable[Build], contracts: Catalog) -> set[Location]:
    """Those that are derived from any contracted table."""
    graph, places = Graph(builds), contracts.places_by_major.values()
    return {hop.table for each in places for hop in graph.follow(each, (), by_first_step=False)}


def _unparsed(unclear: list[tuple[Located, Flows]], builds: Iterable[Build], contracts: Catalog) -> Iterator[Problem]:
    """Those that name a contracted table, or one that is derived from it."""
    if not unclear:
        return
    derived = defaultdict[str, set[Location]](set)
    for table in tables_reached(builds, contracts):
        derived[table.name].add(table)
    for (file, line, step), flows in sorted(unclear, key=lambda each: (each[0].file, each[0].line or 0)):
        is_contracted = any(contracts.find(parts_of(table), Place()).tables for table in flows.tables)
        is_derived = any(may_be(table, each) for table in flows.tables for each in derived[table.name])
        if is_contracted or is_derived or _hides_its_tables(step, flows):
            yield Problem(NOT_UNDERSTOOD, _why(step), Severity.ERROR, file, line)


def _hides_its_tables(step: Step, flows: Flows) -> bool:
    return _has_jinja(step) or (flows.tables_unknown and not flows.edges and step.act is not Act.UNCLEAR)


def _has_jinja(step: Step) -> bool:
    return "{{" in step.sql.mask or "{%" in step.sql.mask


def _why(step: Step) -> str:
    if _has_jinja(step):
        return "This is a template, and may use a contract. For dbt, run dbt compile and give target/manifest.json."
    if lacks_a_semicolon(step.sql):
        return "This may use a contract, and seems to run on into the next statement. End it with a semicolon."
    return f"This may use a contract, and was not understood as {step.place.dialect} SQL. Mend it, or give its dialect."
