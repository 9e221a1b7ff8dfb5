"""What is known of the columns of any table: from DDL, from an earlier build, or from a contract."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from governance.engine.usage.catalog import Catalog, Contracted, Location, Place
from governance.engine.usage.schema.objects import (
    EVERY,
    EVERY_COLUMN,
    TEMPORARY,
    Column,
    location_of,
    may_be,
    parts_of,
)
from governance.engine.usage.sql.findings import Ref
from governance.engine.usage.sql.flows.flow import Stored, stored
from governance.engine.usage.sql.flows.routines import Routines
from governance.engine.usage.sql.scopes import Relation
from governance.engine.usage.sql.search_paths import widest

Columns = tuple[str, ...]  # in order; empty where they are not known


class Tables:
    def __init__(self, contracts: Catalog) -> None:
        self.contracts = contracts
        self.temporary: dict[str, Columns] = {}  # by name, those of the session whose statement is being read
        self.routines = Routines()
        self._from_before: set[Location] = set()
        self._known: defaultdict[str, dict[Location, Columns]] = defaultdict(dict)
        self._relations: defaultdict[str, dict[Location, Relation]] = defaultdict(dict)

    def remember(self, table: Location, columns: Columns) -> None:
        """For what a catalog or an earlier scan showed. The table may have gained columns since."""
        self.learn(table, columns)
        self._from_before.add(table)

    def learn(self, table: Location, columns: Columns) -> None:
        if table.schema == TEMPORARY:
            self.temporary[table.name] = columns
            return
        self.forget(table)
        self._known[table.name][table] = columns

    def forget(self, table: Location) -> None:
        if table.schema == TEMPORARY:
            self.temporary.pop(table.name, None)
            return
        known = self._known[table.name]
        for other in [each for each in known if each.schema == table.schema and may_be(each, table)]:
            del known[other]
            self._from_before.discard(other)
        self._relations.pop(table.name, None)

    @cached_property
    def derived_names(self) -> frozenset[str]:
        """Of the tables that the server knows to be derived."""
        return frozenset(table.name for table in self.contracts.derived)

    def knows(self, name: Location) -> bool:
        return bool(self._candidates(name) or self._contracted(name)) or name.name in self.temporary

    def locate(self, parts: Sequence[str], place: Place) -> Location:
        """The table that a name means, with as much of its place as can be told."""
        name = location_of(list(parts))
        if name.name in self.temporary and (not name.schema or name.schema in (TEMPORARY, "_session")):
            return Location("", TEMPORARY, name.name)
        if not name.schema:
            name = name._replace(schema=self._schema_of(name, place))
        if not self._candidates(name) and (contracted := self._contracted(name)):
            name = name._replace(name=self._stored_name(contracted[0], name.name))
        return in_session(name, place)

    def _schema_of(self, name: Location, place: Place) -> str:
        for schema in place.search_path or ():
            there = name._replace(schema=schema)
            if schema != EVERY and (any(each.schema for each in self._candidates(there)) or self._contracted(there)):
                return schema
        path = widest(place).search_path or ()
        return path[0] if len(path) == 1 else ""

    def _stored_name(self, table: Contracted, written: str) -> str:
        """`events_20270105` is a shard of the contracted `events`."""
        names = [place.name for place in self._places[table.contract, table.major, table.path[0]]]
        return written if written in names else names[0]

    @cached_property
    def _places(self) -> dict[tuple[str, int, str], list[Location]]:
        return self.contracts.places_by_major

    def _candidates(self, name: Location) -> list[Location]:
        candidates = [each for each in self._known.get(name.name, ()) if may_be(each, name)]
        return [each for each in candidates if each.schema == name.schema] or candidates

    def _contracted(self, name: Location) -> tuple[Contracted, ...]:
        return self.contracts.find(parts_of(name), Place()).tables

    def is_contracted(self, name: Location) -> bool:
        """Whether it is spelled as a contract spells it, or with no schema. `staging.orders` may be only a namesake."""
        tables = self._contracted(name)
        places = (place for table in tables for place in self._places[table.contract, table.major, table.path[0]])
        return any(name.schema in ("", place.schema) for place in places)

    def columns(self, table: Location) -> Columns:
        return self._listed(table)[0]

    def _listed(self, table: Location) -> tuple[Columns, bool]:
        """With whether they may leave some out, as a contract's may."""
        if table.schema == TEMPORARY:
            return self.temporary.get(table.name, ()), False
        candidates = self._candidates(table)
        contracted, is_certain = self.contracts.find(parts_of(table), Place())
        promised = tuple(dict.fromkeys(field.stored_name for each in contracted for field in each.children))
        if len(candidates) == 1:
            [known] = candidates
            names, is_partial = self._known[table.name][known], known in self._from_before
            missing = tuple(name for name in promised if name not in names)
            if known.schema == table.schema:
                if names and known.schema and self.is_contracted(known):  # Its DDL may be older than its contract.
                    return names + missing, is_partial
                return names, is_partial
            if not contracted or (self._contracted(known) and not missing):
                return names, is_partial
        if not contracted or not is_certain:
            return (), False
        return promised, True  # Other tables of that name, such as `staging.orders`, say nothing of the contracted one.

    def relation(self, table: Location) -> Relation:
        if table.schema == TEMPORARY:
            return self._relation(table)
        made = self._relations[table.name]
        if table not in made:
            made[table] = self._relation(table)
        return made[table]

    def _relation(self, table: Location) -> Relation:
        names, rest = self.columns(table), (Ref(stored(table, EVERY_COLUMN)),)
        if not names:
            return Relation([(EVERY, rest)], open=True, rest=rest)
        inside = {field.stored_name: field.children for each in self._contracted(table) for field in each.children}
        return Relation([(name, (Ref(_copy(table, (name,), inside.get(name, ()))),)) for name in names], rest=rest)

    def may_have_more(self, table: Location) -> bool:
        names, is_partial = self._listed(table)
        return bool(names) and is_partial


def in_session(name: Location, place: Place) -> Location:
    """With the session's database, so that a table of a test database is not taken for production's."""
    if name.schema == TEMPORARY:
        return name._replace(database="")
    if place.dialect == "mysql":  # whose databases are schemas
        return name._replace(schema=name.schema or place.database)
    return name._replace(database=name.database or place.database)


def _copy(table: Location, column: Column, fields: Iterable[Contracted]) -> Stored:
    inside = tuple(_copy(table, (*column, field.stored_name), field.children) for field in fields)
    return stored(table, column, inside)
