"""What a database fills by itself: generated columns, and what triggers, rules and procedures write."""

from collections.abc import Iterable, Iterator, Mapping

from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import GENERATED, Build, Edge, EdgeKind
from governance.engine.usage.lineage.inlining import without_temporary
from governance.engine.usage.schema.entries import LONG_AGO
from governance.engine.usage.schema.objects import EVERY_COLUMN, TRIGGER_ROW, Definition, Fill, Key, Kind, written
from governance.engine.usage.sql.flows.routines import Routines


def builds_in(objects: Mapping[Key, Definition]) -> list[Build]:
    """They hold for as long as their objects do, whatever else is done to the tables."""
    routines, builds = _routines(objects), list[Build]()
    for key, definition in objects.items():
        on = written(key.location._replace(database=""))
        if definition.kind is Kind.GENERATED_COLUMN:
            fill = Fill(key.location, frozenset(_generated(key, definition)))
            builds += _builds([fill], objects, f"the generated column {on}.{key.name}", GENERATED)
        elif definition.kind in (Kind.TRIGGER, Kind.RULE):
            fills = [*definition.all_fills(), *routines.fills_of(call.name for call in definition.calls)]
            fills = [_on_table(fill, key.location, definition) for fill in fills]
            builds += _builds(fills, objects, f"the {definition.kind} {key.name} on {on}")
    return builds


def procedures_in(objects: Mapping[Key, Definition]) -> list[Build]:
    """For those that no log shows being called."""
    builds: list[Build] = []
    for key, definition in objects.items():
        fills = definition.all_fills() if definition.kind is Kind.FUNCTION else []
        if all(use.table != TRIGGER_ROW for use in definition.uses):
            builds += _builds(fills, objects, f"the procedure {written(key.location._replace(database=''))}")
    return builds


def _routines(objects: Mapping[Key, Definition]) -> Routines:
    routines = Routines()
    for key, definition in objects.items():
        if definition.kind is Kind.FUNCTION:
            routines.learn_definition(key, definition)
    return routines


def _generated(key: Key, definition: Definition) -> Iterator[Edge]:
    for use in definition.uses:
        if use.column not in ((), EVERY_COLUMN, (key.name,)):
            yield Edge(key.location, use.column, key.name, EdgeKind.VALUE)


def _on_table(fill: Fill, table: Location, trigger: Definition) -> Fill:
    """Whatever else of the row it names, as in its WHEN, may decide what it writes."""

    def meant(name: Location) -> Location:
        return table if name == TRIGGER_ROW or (not name.schema and name.name in trigger.row_names) else name

    edges = {edge._replace(table=meant(edge.table)) for edge in fill.edges}
    if fill.table != TRIGGER_ROW:
        named = {use.column for use in trigger.uses if use.table == table and use.column}
        named -= {edge.column for edge in edges if edge.table == table}
        edges |= {Edge(table, column, "", EdgeKind.POSSIBLE) for column in named}
    return Fill(meant(fill.table), frozenset(edges))


def _builds(fills: Iterable[Fill], objects: Mapping[Key, Definition], made_by: str, job: str = "") -> Iterator[Build]:
    for table, edges in without_temporary(fills).items():
        if edges and table != TRIGGER_ROW:
            known = objects.get(Key(Kind.TABLE, table))
            columns = known.columns if known else ()
            yield Build(
                table=table, at=LONG_AGO, edges=edges, replaces=False, job=job, made_by=made_by, columns=columns
            )
