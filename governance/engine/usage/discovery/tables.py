"""A source's tables and views, each with the logins that read it and those that write it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from governance.engine.usage.catalog import Location
from governance.engine.usage.logs.base import UNKNOWN_LOGIN
from governance.engine.usage.schema.entries import Entry
from governance.engine.usage.schema.objects import TEMPORARY, Definition, Key, Kind, location_of, may_be, written
from governance.engine.usage.schema.remembered import RememberedCatalog
from governance.engine.usage.schema.reports import Access, Relation, TableUse
from governance.engine.usage.sql.built_ins import is_system_schema

STREAMS = ("topic", "subject")  # the kinds that are in no database
_OWN_PREFIXES = ("governance_", "django_", "account_", "socialaccount_", "auth_")
_OWN_SIGN = "governance_deprecation"  # a schema that has this table is Forewarn's own
_MAX_RENAMES = 5


class Login(NamedTuple):
    """What one login did with one table."""

    login: str
    statements: int
    last_at: datetime
    through: tuple[str, ...] = ()  # the views and functions by which it read, where it never named the table


@dataclass(slots=True, eq=False)
class Table:
    relation: Relation
    label: str = ""  # such as sales.orders. It names the database only where the source has several
    readers: dict[str, Login] = field(default_factory=dict)
    writers: dict[str, Login] = field(default_factory=dict)

    @property
    def is_shared(self) -> bool:
        """One login reads it, and another reads or writes it."""
        return bool(self.readers) and len((self.readers.keys() | self.writers.keys()) - {UNKNOWN_LOGIN}) > 1

    @property
    def reads(self) -> int:
        return sum(reader.statements for reader in self.readers.values())

    def include(self, readers: Iterable[Login], writers: Iterable[Login]) -> None:
        for reader in readers:
            _add(self.readers, reader)
        for writer in writers:
            _add(self.writers, writer)


def discover(
    catalog: RememberedCatalog, listed: Sequence[Relation] | None, uses: Iterable[TableUse], platform: str = ""
) -> list[Table]:
    """The most shared first. `listed` is what a connection says that there is, and `uses` holds each use once."""
    uses = list(uses)
    schema = _Schema(catalog)
    if listed is None:
        listed = schema.relations([use._replace(table=location_of(use.table)) for use in uses])
    tables = [Table(relation) for relation in _without_own(listed)]
    index = _Index(tables, schema, knows_capitals=platform == "postgres")
    for use in uses:
        index.count(use)
    has_several = len({table.relation.database.lower() for table in tables} - {""}) > 1
    for table in tables:
        database, *rest = table.relation[:3]
        table.label = ".".join(filter(None, [database * has_several, *rest]))
    return sorted(tables, key=lambda table: (-len(table.readers), not table.is_shared, -table.reads, table.label))


def location_of_relation(relation: Relation) -> Location:
    return Location(relation.database.lower(), relation.schema.lower(), relation.name.lower())


def _without_own(relations: Sequence[Relation]) -> list[Relation]:
    own = {relation[:2] for relation in relations if relation.name == _OWN_SIGN}
    return [each for each in dict.fromkeys(relations) if not (each[:2] in own and each.name.startswith(_OWN_PREFIXES))]


def _meant(name: Location, candidates: Iterable[Location], login: str = "") -> list[Location]:
    """A name with no schema is looked for where PostgreSQL looks by default. Failing that, it may mean any."""
    found = [each for each in candidates if may_be(name, each)]
    if name.schema:
        return [each for each in found if each.schema] or found
    for schema in (login.lower(), "public"):
        if first := [each for each in found if schema and each.schema == schema]:
            return first
    return found


class _Schema:
    """The catalog, by name."""

    def __init__(self, catalog: RememberedCatalog) -> None:
        self._standing: defaultdict[tuple[Kind, str], dict[Location, Definition]] = defaultdict(dict)
        self._ended: defaultdict[str, dict[Location, Entry]] = defaultdict(dict)
        for key, definition in catalog.objects().items():
            named = self._standing[key.namespace, key.location.name]
            named[key.location] = definition.either(named.get(key.location))
        for key, entry in catalog.entries.all.items():
            if entry.is_dropped and key.namespace is Kind.TABLE and not key.name:
                self._ended[key.location.name][key.location] = entry
        dumped = [*catalog.dumped.values(), *(it.definition for it in catalog.entries.all.values() if it.is_from_dump)]
        self._is_whole = catalog.dump is not None and any(it and it.kind is Kind.TABLE for it in dumped)

    def definitions(self, namespace: Kind, name: Location, login: str = "") -> list[tuple[Location, Definition]]:
        named = self._standing.get((namespace, name.name), {})
        return [(location, named[location]) for location in _meant(name, named, login)]

    def renamed(self, name: Location) -> Location:
        """Tools build a table under one name, and then rename it."""
        for _ in range(_MAX_RENAMES):
            moved = self._moved_to(name)
            if moved is None or self.definitions(Kind.TABLE, name):
                break
            name = moved.location
        return name

    def _moved_to(self, name: Location) -> Key | None:
        ended = self._ended.get(name.name, {})
        return next((ended[location].moved_to for location in _meant(name, ended)), None)

    def relations(self, uses: Sequence[TableUse]) -> list[Relation]:
        """With no dump of its tables, a source also has those that its queries name."""
        kinds: defaultdict[str, dict[Location, str]] = defaultdict(dict)
        for (namespace, name), named in self._standing.items():
            for location, definition in named.items():
                if namespace is Kind.TABLE and not definition.parents and not is_system_schema(location):
                    kinds[name][location] = definition.kind.value
        if not self._is_whole:
            for location in self._only_in_queries(uses):
                kinds[location.name][location] = Kind.TABLE.value
        return [Relation(*location, kind) for named in kinds.values() for location, kind in _distinct(named).items()]

    def _only_in_queries(self, uses: Sequence[TableUse]) -> Iterator[Location]:
        shadowed = {(use.table, use.login) for use in uses if use.access is Access.SHADOW}
        for use in uses:
            name = self.renamed(use.table)
            if use.access is Access.CALL or (use.table, use.login) in shadowed or is_system_schema(name):
                continue
            standing, ended = self._standing.get((Kind.TABLE, name.name), {}), self._ended.get(name.name, {})
            if _meant(name, _lasting(standing)):
                continue
            if not any(ended[each].at >= use.last_at for each in _meant(name, _lasting(ended))):
                yield name


def _lasting(locations: Iterable[Location]) -> list[Location]:
    return [each for each in locations if each.schema != TEMPORARY]


def _distinct(named: dict[Location, str]) -> dict[Location, str]:
    """A name that lacks a part is the same table as one that has it."""
    kept: dict[Location, str] = {}
    for location in sorted(named, key=lambda each: (not each.schema, not each.database)):
        if all(location) or not any(may_be(location, other) for other in kept):
            kept[location] = named[location]
    return kept


class _Index:
    """Finds the tables that a use counts for."""

    def __init__(self, tables: Iterable[Table], schema: _Schema, *, knows_capitals: bool) -> None:
        self._schema, self._knows_capitals = schema, knows_capitals
        self._by_name: defaultdict[str, defaultdict[Location, list[Table]]] = defaultdict(lambda: defaultdict(list))
        for table in tables:
            location = location_of_relation(table.relation)
            self._by_name[location.name][location].append(table)
        self._under: dict[tuple[Kind, Location], set[Table]] = {}

    def count(self, use: TableUse) -> None:
        if use.access is Access.SHADOW:
            return
        name = self._schema.renamed(location_of(use.table))
        login = Login(use.login, use.statements, use.last_at)
        if use.access is Access.WRITE:
            for table in self._used(name, use):
                _add(table.writers, login)
            return
        named: list[Table] = []
        namespace = Kind.FUNCTION
        if use.access is Access.READ:
            named = self._used(name, use)
            namespace = Kind.TABLE
        for table in named:
            _add(table.readers, login)
        for location, _ in self._schema.definitions(namespace, name, use.login):
            for table in self._read_by(namespace, location).difference(named):
                _add(table.readers, login._replace(through=(written(location._replace(database="")),)))

    def _used(self, name: Location, use: TableUse) -> list[Table]:
        """Of tables whose names differ only in letter case, the one that was named, where that is known."""
        found = self._named(name, use.login)
        exact = [table for table in found if table.relation.name == use.table.name]
        return exact if exact and self._knows_capitals else found

    def _named(self, name: Location, login: str = "") -> list[Table]:
        """A partition that is not listed stands for its parent."""
        found: list[Table] = []
        waiting, met = [name], {name}
        while waiting:
            name = waiting.pop()
            named: dict[Location, list[Table]] = self._by_name.get(name.name, {})
            if meant := _meant(name, named, login):
                found += [table for location in meant for table in named[location]]
                continue
            for _, definition in self._schema.definitions(Kind.TABLE, name, login):
                waiting += definition.parents - met
                met |= definition.parents
        return list(dict.fromkeys(found))

    def _read_by(self, namespace: Kind, location: Location) -> set[Table]:
        """The tables and views under a view or function, to any depth."""
        first = (namespace, location)
        if first not in self._under:
            waiting, met = [first], {first}
            while waiting:
                more = set(self._built_on(*waiting.pop())) - met
                waiting += more
                met |= more
            self._under[first] = {it for kind, name in met - {first} if kind is Kind.TABLE for it in self._named(name)}
        return self._under[first]

    def _built_on(self, namespace: Kind, name: Location) -> Iterator[tuple[Kind, Location]]:
        for location, definition in self._schema.definitions(namespace, name):
            if definition.kind is Kind.TABLE:
                continue
            for use in definition.uses:
                if use.read or namespace is Kind.TABLE:
                    yield Kind.TABLE, use.table._replace(database=use.table.database or location.database)
            for call in definition.calls:
                yield Kind.FUNCTION, call


def _add(logins: dict[str, Login], new: Login) -> None:
    known = logins.get(new.login)
    if known is None:
        logins[new.login] = new
        return
    through: tuple[str, ...] = ()
    if known.through and new.through:
        through = tuple(sorted({*known.through, *new.through}))
    logins[new.login] = Login(new.login, known.statements + new.statements, max(known.last_at, new.last_at), through)
