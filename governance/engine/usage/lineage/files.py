"""The lineage in SQL files, which may be given in any order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import PurePath

from governance.engine.errors import NOT_UNDERSTOOD, Problem, Severity
from governance.engine.usage.catalog import Catalog, Location, Place
from governance.engine.usage.edges import Build
from governance.engine.usage.lineage.graph import Graph
from governance.engine.usage.lineage.history import History, Run
from governance.engine.usage.lineage.ordering import Located, in_order
from governance.engine.usage.lineage.steps import Act, Step, steps_in
from governance.engine.usage.schema.entries import LONG_AGO
from governance.engine.usage.schema.objects import TEMPORARY, may_be, parts_of, written
from governance.engine.usage.sql import accesses, scripts, sessions
from governance.engine.usage.sql.analyser import with_conditional_code
from governance.engine.usage.sql.ddl.dumps import by_database
from governance.engine.usage.sql.flows.results import Flows
from governance.engine.usage.sql.flows.tables import Columns, Tables
from governance.engine.usage.sql.sqltext import Sql
from governance.engine.usage.sql.unclear import only_inserts_values


@dataclass(frozen=True, slots=True)
class Reading:
    builds: Sequence[Build]
    unparsed: Sequence[Problem]  # one for each statement that may use a contract, and was not understood
    warnings: Sequence[Problem]


def steps_of_file(name: str, text: str, place: Place) -> list[Located]:
    """A file that holds just a SELECT builds the table that it is named after, as a dbt model does."""
    found = []
    for _, script in by_database(with_conditional_code(text, place)):
        whole, position, line = Sql.read(script, place.dialect), 0, 1
        for statement in scripts.statements(whole):
            start = max(position, whole.mask.find(statement.mask, position))
            line += script.count("\n", position, start)
            if isinstance(effect := sessions.effect_of(statement, place.dialect), sessions.SetPath):
                place = place._replace(search_path=effect.path_within_record or None)
            elif not only_inserts_values(statement):
                found += [Located(name, line, step) for step in steps_in(statement, place)]
            position = start + len(statement.mask)
            line += script.count("\n", start, position)
    if len(found) == 1 and (step := found[0].step).act is Act.QUERY and not accesses.tables_written(step.sql):
        return [found[0]._replace(step=replace(step, act=Act.BUILD, table=_named_after(name, step)))]
    return found


def _named_after(file: str, step: Step) -> Location:
    """With its ending where the name alone would be taken for a table that it reads."""
    path = PurePath(file.lower())
    table = Location("", "", path.stem)
    is_taken = any(may_be(table, each) for each in accesses.names_read(step.sql).tables)
    return table._replace(name=path.name) if is_taken else table


def read_steps(
    steps: Sequence[Located],
    contracts: Catalog,
    columns: Mapping[Location, Columns] | None = None,
    at: datetime = LONG_AGO,
) -> Reading:
    """`columns` are those of tables that no step makes."""
    tables = Tables(contracts)
    for table, names in (columns or {}).items():
        tables.remember(table, names)
    history, unclear = History(tables), []
    twice = _Definitions()
    for located in in_order(steps):
        file, _, step = located
        if twice.note(located):
            step = replace(step, is_sure=False)
        flows = history.take(step, Run(at, session=file, script=file))
        if not flows.is_understood:
            unclear.append((located, flows))
    builds = history.builds()
    return Reading(builds, list(_unparsed(unclear, builds, contracts)), list(twice.warnings()))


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


def _unparsed(unclear: list[tuple[Located, Flows]], builds: Iterable[Build], contracts: Catalog) -> Iterator[Problem]:
    """Those that name a contracted table, or one that is derived from it."""
    if not unclear:
        return
    graph, derived = Graph(builds), defaultdict[str, set[Location]](set)
    for places in contracts.places_by_major.values():
        for hop in graph.follow(places, (), by_first_step=False):
            derived[hop.table.name].add(hop.table)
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
    return f"This may use a contract, and was not understood as {step.place.dialect} SQL. Mend it, or give its dialect."
