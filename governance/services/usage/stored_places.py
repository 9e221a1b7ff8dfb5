"""Where a contract's field is in the database."""

from collections.abc import Iterator
from typing import NamedTuple

from governance.engine.paths import FieldPath
from governance.engine.usage.catalog import Catalog, Contracted, Location


class Target(NamedTuple):
    """A table that a path is about, with the stored names that lead to its field, if it has one."""

    label: str
    places: list[Location]
    column: tuple[str, ...]


def targets(catalog: Catalog, path: FieldPath) -> Iterator[Target]:
    """`catalog` is one track's. An empty path is about all of its tables."""
    places = catalog.places
    for table in catalog.tables:
        column = _stored_names(table, path)
        if column is not None and path[:1] in ((), table.path):
            yield Target(table.text, places[table.contract, table.path[0]], column)


def _stored_names(table: Contracted, path: FieldPath) -> tuple[str, ...] | None:
    """None for a field that the table no longer has."""
    node, names = table, []
    for step in path[1:]:
        child = next((child for child in node.children if child.path[-1] == step), None)
        if child is None:
            return None
        node = child
        names.append(child.stored_name)
    return tuple(names)
