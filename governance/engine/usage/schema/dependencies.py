"""A catalog turned round: for each table and column, what depends on it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from governance.engine.usage.catalog import Location
from governance.engine.usage.schema.objects import (
    EVERY,
    EVERY_COLUMN,
    TEMPORARY,
    TRIGGER_ROW,
    Column,
    Definition,
    Key,
    Kind,
    Need,
    Use,
    may_be,
    written,
)


class Dependency(NamedTuple):
    table: Location  # its name may be `*`
    column: Column  # `*` for all of them, and empty for the table itself
    kind: Kind
    label: str  # the dependent's name
    need: Need
    is_bound: bool  # so the database refuses to change the column's type
    goes_with_table: bool


def dependencies(objects: Mapping[Key, Definition]) -> set[Dependency]:
    index = _Index(objects)
    found = set()
    for key, definition in objects.items():
        if key.location.schema == TEMPORARY:
            continue
        label = _label(key)
        for use, is_bound in index.uses_of(key, definition):
            goes_with_table = key.namespace.is_attached and may_be(use.table, key.location)
            for table in index.behind(use.table, key, definition):
                found.add(Dependency(table, use.column, definition.kind, label, use.need, is_bound, goes_with_table))
    return found


def missed_reads(objects: Mapping[Key, Definition], names: Collection[Location]) -> Iterator[Dependency]:
    """What queries on these objects may have read, unseen by a scan that did not know them."""
    if not names:
        return
    index = _Index(objects)
    for name in names:
        for key, definition in index.named(name):
            for table, column in index.read_through(key, definition):
                yield Dependency(table, column, definition.kind, _label(key), Need.MISSED, False, False)


def _label(key: Key) -> str:
    place = written(key.location._replace(database=""))
    if key.namespace is Kind.PUBLICATION:
        return key.name
    if key.namespace.is_attached:
        return f"{key.name} on {place}"
    return place


class _Index:
    def __init__(self, objects: Mapping[Key, Definition]) -> None:
        self._by_name: defaultdict[tuple[Kind, str], list[tuple[Location, Definition]]] = defaultdict(list)
        for key, definition in objects.items():
            self._by_name[key.namespace, key.location.name].append((key.location, definition))

    def _find(self, namespace: Kind, name: Location) -> list[tuple[Location, Definition]]:
        return [each for each in self._by_name.get((namespace, name.name), ()) if may_be(name, each[0])]

    def named(self, name: Location) -> Iterator[tuple[Key, Definition]]:
        for namespace in (Kind.TABLE, Kind.FUNCTION):
            for location, definition in self._find(namespace, name):
                yield Key(namespace, location), definition

    def read_through(self, key: Key, definition: Definition) -> Iterator[tuple[Location, Column]]:
        """The columns that a query on this object may read, however many views and functions lie between."""
        for parent in definition.parents:
            yield from ((table, EVERY_COLUMN) for table in self.behind(parent, key, definition))
        waiting, seen = [(key, definition)], {(key, definition)}
        while waiting:
            key, definition = waiting.pop()
            reads = [use for use in definition.uses if use.read and use.table != TRIGGER_ROW]
            for use in reads:
                yield from ((table, use.column) for table in self.behind(use.table, key, definition))
            for name in {use.table for use in reads} | definition.calls:
                new = set(self.named(name)) - seen
                seen |= new
                waiting += new

    def uses_of(self, key: Key, definition: Definition) -> Iterator[tuple[Use, bool]]:
        """Each with whether it is bound. A trigger has those that its function makes of the changed rows."""
        for use in definition.uses:
            if use.need is not Need.NONE and use.table != TRIGGER_ROW:
                yield use, definition.is_bound
        if definition.kind is not Kind.TRIGGER:
            return
        for call in definition.calls:
            for _, function in self._find(Kind.FUNCTION, call):
                for use in function.uses:
                    is_of_rows = use.table == TRIGGER_ROW or use.table.name in definition.row_names
                    if is_of_rows and use.need is not Need.NONE:
                        yield use._replace(table=key.location), False

    def behind(self, name: Location, key: Key, user: Definition) -> set[Location]:
        """The table of that name, the parents of a partition, and what an unbound `SELECT *` view passes on."""
        found: set[Location] = set()
        waiting = [self._on_path(name, user)]
        while waiting:
            table = waiting.pop()
            table = table._replace(database=table.database or key.location.database)
            if table in found:
                continue
            found.add(table)
            for _, definition in self._find(Kind.TABLE, table):
                waiting += definition.parents
                if not definition.is_bound:
                    waiting += [each[0] for name, sources in definition.outputs if name == EVERY for each in sources]
        return found

    def _on_path(self, name: Location, user: Definition) -> Location:
        if name.schema:
            return name
        holders = {location.schema for location, _ in self._find(Kind.TABLE, name)}
        return name._replace(schema=next((each for each in user.search_path or () if each in holders), ""))
