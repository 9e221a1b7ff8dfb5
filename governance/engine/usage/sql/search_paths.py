"""Which contracted tables a name may mean, where the search path is known, assumed or unknown.

A path that a person gives for a whole log is only assumed. A role or a connection may have its own, which no log shows.
"""

from collections.abc import Sequence

from governance.engine.usage.catalog import Catalog, Place
from governance.engine.usage.sql.findings import Ref
from governance.engine.usage.sql.scopes import Relation, children

_ANY_OTHER = "*"


def assumed(path: tuple[str, ...] | None) -> tuple[str, ...] | None:
    return None if path is None else (*path, _ANY_OTHER)


def widest(place: Place) -> Place:
    """The place with an assumed path taken as unknown."""
    if place.search_path and place.search_path[-1] == _ANY_OTHER:
        return place._replace(search_path=None)
    return place


def contracted_relations(catalog: Catalog, parts: Sequence[str], place: Place) -> list[Relation]:
    """A table that an assumed path does not lead to is still possible."""
    tables, certain = catalog.find(parts, place)
    refs = [Ref(table, certain) for table in tables]
    if len(parts) == 1 and (anywhere := widest(place)) is not place:
        refs += [Ref(table, certain=False) for table in catalog.find(parts, anywhere).tables if table not in tables]
    return [Relation(children([ref]), open=not ref.node.contract, rest=(ref,)) for ref in refs]
