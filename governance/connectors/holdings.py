"""Which contracts a connected system holds the tables of."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from governance.connectors.base import Connector, Relation, Sight
from governance.engine.usage.catalog import Catalog, Home, Location
from governance.engine.usage.schema.objects import may_be

GONE, UNLISTED, HIDDEN = "gone", "unlisted", "hidden"
MISSING = {Sight.WHOLE: GONE, Sight.BY_GRANT: UNLISTED, Sight.LOST: HIDDEN}


class Holding(NamedTuple):
    """One contract in one system. When this changes, the two are compared again."""

    revision: int  # of the contract
    tables: dict[str, str]  # by `table_key`: the shape of each that the system holds, or one of MISSING if it once did

    @property
    def shows_changes(self) -> bool:
        return all(self.tables.values())


def table_key(major: int, name: str) -> str:
    return f"{major} {name}"


def on_platform(connector: Connector, catalog: Catalog) -> set[str]:
    found = set()
    for slug, state in catalog.states.items():
        if any(home.platform in ("", connector.platform) for home in state.homes):
            found.add(slug)
    return found


def at_home(connector: Connector, catalog: Catalog) -> set[str]:
    """The contracts that may live in this database. Where either side names no platform or database, they match."""
    found = set()
    for slug, state in catalog.states.items():
        if any(_is_home(home, connector) for home in state.homes):
            found.add(slug)
    return found


def _is_home(home: Home, connector: Connector) -> bool:
    database = connector.database.lower()
    return home.platform in ("", connector.platform) and (not database or home.database in ("", database))


def of(
    connector: Connector, catalog: Catalog, relations: Iterable[Relation], before: Mapping[str, Holding]
) -> dict[str, Holding]:
    """By slug. A table that the system never held is left out, since another may hold it."""
    by_name = defaultdict(list)
    for relation in relations:
        place = connector.location_of(relation)
        if relation.kind == "view" and connector.sight_of(place) is Sight.LOST:
            continue  # Another grant may show its name, and none of its columns.
        by_name[place.name].append((place, relation.shape))
    homed, held = at_home(connector, catalog), dict[str, Holding]()
    for (slug, major, name), places in catalog.places_by_major.items():
        if slug not in homed:
            continue
        table = table_key(major, name)
        shapes = [shape for place in places for found, shape in by_name.get(place.name, ()) if may_be(found, place)]
        if shapes or (slug in before and table in before[slug].tables):
            tables = held.setdefault(slug, Holding(catalog.states[slug].revision, {})).tables
            tables[table] = "".join(shapes) if shapes else _missing(connector, places)
    return held


def _missing(connector: Connector, places: Iterable[Location]) -> str:
    return MISSING[max(map(connector.sight_of, places))]


def stored_names(catalog: Catalog, slugs: Collection[str]) -> set[str]:
    """Of these contracts' tables."""
    found: list[Location] = []
    for (slug, _, _), places in catalog.places_by_major.items():
        if slug in slugs:
            found += places
    return {place.name for place in found}
