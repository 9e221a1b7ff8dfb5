"""The contracted tables, indexed by the names that queries use for them."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from governance.engine.contract import Contract, Element, Server, Table
from governance.engine.errors import InputError
from governance.engine.paths import ITEMS, FieldPath, format_path
from governance.engine.usage import topics

DIALECTS = ("postgres", "snowflake", "bigquery", "databricks", "redshift", "mysql")
WORD = re.compile(r"\w+")
JSON_VERSION = 2
_NOT_PRODUCTION = re.compile(r"dev|stag|stg|test|qa\b|uat\b|ci\b|sandbox|pre-?prod")
_PLATFORMS = {"mariadb": "mysql", "custom": "", "local": "", "cloudsql": ""}  # other types of server name their own
_SHARD = re.compile(r"_?(?:\*|\d{8}|yyyymmdd)$|[$@]-?\d+$")  # events_20270105, orders$20270105


@dataclass(frozen=True, slots=True, eq=False)
class Contracted:
    """A contracted table or field."""

    contract: str
    major: int
    path: FieldPath
    text: str  # the path; for an array's items the array's own, since to read one is to read the other
    stored_name: str  # in lower case
    children: tuple[Contracted, ...]

    def walk(self) -> Iterator[Contracted]:
        for child in self.children:
            yield child
            yield from child.walk()


class Location(NamedTuple):
    """In lower case. An empty part is not known, and matches anything."""

    database: str
    schema: str
    name: str


class Home(NamedTuple):
    """Where a contract's data lives, which decides whose logs can cover it. An empty part matches anything."""

    platform: str
    database: str


class ContractState(NamedTuple):
    """What a server tells a scan of one contract, beside its tables."""

    revision: int  # grows whenever there may be something new to look for
    homes: frozenset[Home]


class Place(NamedTuple):
    """Where a query ran, which decides what an unqualified name means."""

    dialect: str = "postgres"
    database: str = ""
    search_path: tuple[str, ...] | None = None  # None where it is not known


class Match(NamedTuple):
    tables: tuple[Contracted, ...]
    certain: bool


class Catalog:
    states: Mapping[str, ContractState] = {}  # by slug, in a catalog that came from a server
    derived: Mapping[Location, tuple[str, ...]] = {}  # tables known to be built from others, with any known columns

    def __init__(self, tables: Iterable[tuple[Contracted, Sequence[Location]]], dialect: str = "") -> None:
        self.dialect = dialect  # the commonest among the contracts, for a log that does not name its own
        self._tables = list(tables)
        self._by_name: dict[str, list[tuple[Location, Contracted]]] = defaultdict(list)
        for table, locations in self._tables:
            for location in locations:
                self._by_name[location.name].append((location, table))
        self.key_words = frozenset(key_word(name) for name in self._by_name)

    @classmethod
    def build(cls, entries: Iterable[tuple[str, int, Contract]]) -> Catalog:
        """From (slug, major, contract). Two majors of one slug may live in different places, or in the same."""
        entries = list(entries)
        tables = [
            (_node(slug, major, (), _outline(table)), _all_locations(contract, table))
            for slug, major, contract in entries
            for table in contract.tables
        ]
        dialects = Counter(contract.dialect for _, _, contract in entries if contract.dialect in DIALECTS)
        return cls(tables, dialects.most_common(1)[0][0] if dialects else "")

    def to_json(self) -> dict[str, Any]:
        tables = [
            [table.contract, table.major, [list(each) for each in locations], _outline_of_node(table)]
            for table, locations in self._tables
        ]
        states = [[slug, state.revision, sorted(state.homes)] for slug, state in self.states.items()]
        body = {"version": JSON_VERSION, "dialect": self.dialect, "tables": tables, "contracts": states}
        return body | {"derived": [[list(table), list(columns)] for table, columns in self.derived.items()]}

    @classmethod
    def from_json(cls, data: Any) -> Catalog:
        try:
            if data["version"] != JSON_VERSION:
                raise ValueError(data["version"])
            tables = [
                (_node(slug, major, (), outline), [Location(*each) for each in locations])
                for slug, major, locations, outline in data["tables"]
            ]
            catalog = cls(tables, data["dialect"])
            catalog.states = _states(data["contracts"])
            catalog.derived = {Location(*table): tuple(columns) for table, columns in data.get("derived", ())}
            return catalog
        except (KeyError, TypeError, ValueError) as error:
            raise InputError("The list of contracts cannot be read. Use the server's version of Forewarn.") from error

    @property
    def tables(self) -> list[Contracted]:
        return [table for table, _ in self._tables]

    @property
    def places(self) -> dict[tuple[str, str], list[Location]]:
        """Where each table is looked for, by contract and name. Of two majors, the later one's."""
        return {(table.contract, table.path[0]): list(locations) for table, locations in self._tables}

    @property
    def places_by_major(self) -> dict[tuple[str, int, str], list[Location]]:
        return {(table.contract, table.major, table.path[0]): list(locations) for table, locations in self._tables}

    def widened(self, more: Mapping[tuple[str, str], list[Location]], databases: Sequence[str]) -> Catalog:
        """Looking for its tables in more places too, and under other names of their databases."""
        tables = []
        for table, locations in self._tables:
            renamed = [each._replace(database=name) for each in locations if each.database for name in databases]
            every = [*locations, *renamed, *more.get((table.contract, table.path[0]), ())]
            tables.append((table, list(dict.fromkeys(every))))
        return Catalog(tables, self.dialect)

    def find(self, parts: Sequence[str], place: Place) -> Match:
        """The contracted tables that a name such as `shop.sales.orders` may mean."""
        database, schema, name = ("", "", *(part.lower() for part in parts))[-3:]
        found = self._named(name)
        if schema:
            found = [each for each in found if each[0].schema in (schema, "")]
        elif place.search_path is not None:
            found = _first_on_path(found, place.search_path)
        # Databases go by other names in replicas and shares, so one only settles a tie.
        database = database or place.database
        if database and any(location.database == database for location, _ in found):
            found = [each for each in found if each[0].database in (database, "")]
        return Match(tuple(dict.fromkeys(table for _, table in found)), _one_place(found))

    def databases_of(self, name: str) -> set[str]:
        """Those that hold a contracted table of this name. An empty one stands for any."""
        return {location.database for location, _ in self._named(name.lower())}

    def listed(self, name: str) -> list[Contracted]:
        """The tables of a topic or a subject, by a name from `topics.listed_as`."""
        return [table for _, table in self._by_name.get(name, ())]

    def _named(self, name: str) -> list[tuple[Location, Contracted]]:
        found = self._by_name.get(name, [])
        if (stem := without_shard(name)) != name:
            found = found + self._by_name.get(stem, [])
        if name.endswith("*"):
            found = found + [each for key, all_ in self._by_name.items() if key.startswith(name[:-1]) for each in all_]
        return found

    def fields_named(self, name: str) -> Sequence[Contracted]:
        """The columns of that name in any table."""
        return self._columns.get(name, ())

    def inside(self, contract: str, major: int, field: str) -> list[str]:
        """The paths of all that lies inside a field, and is read with it."""
        parent = self._parents.get((contract, major, field))
        return [node.text for node in parent.walk() if node.path[-1] != ITEMS] if parent else []

    @cached_property
    def nested_words(self) -> frozenset[str]:
        """The words that can pick a contracted part out of a JSON column."""
        names = (node.stored_name for parent in self._parents.values() for node in parent.walk())
        return frozenset(word for name in names for word in WORD.findall(name))

    @cached_property
    def spans_databases(self) -> bool:
        """Whether knowing a query's database could change what it reads."""
        return any(len({location.database for location, _ in found}) > 1 for found in self._by_name.values())

    @cached_property
    def _parents(self) -> dict[tuple[str, int, str], Contracted]:
        nodes = (node for table in self.tables for node in table.walk() if node.children)
        return {(node.contract, node.major, node.text): node for node in nodes if node.path[-1] != ITEMS}

    @cached_property
    def _columns(self) -> dict[str, list[Contracted]]:
        columns = defaultdict(list)
        for table in self.tables:
            for column in table.children:
                columns[column.stored_name].append(column)
        return columns


def _states(written: Iterable[Any]) -> dict[str, ContractState]:
    """A contract that serves two majors is listed twice."""
    states: dict[str, ContractState] = {}
    for slug, revision, homes in written:
        other = states.get(slug, ContractState(0, frozenset()))
        states[slug] = ContractState(max(revision, other.revision), other.homes.union(map(Home._make, homes)))
    return states


def without_shard(name: str) -> str:
    return _SHARD.sub("", name)


def key_word(name: str) -> str:
    """A word that any query which names the table must hold."""
    return max(WORD.findall(name), key=len, default=name)


def _first_on_path(
    found: list[tuple[Location, Contracted]], path: tuple[str, ...]
) -> list[tuple[Location, Contracted]]:
    schemas = {location.schema for location, _ in found}
    first = next((schema for schema in path if schema in schemas), "")
    return [each for each in found if each[0].schema in (first, "")]


def _one_place(found: list[tuple[Location, Contracted]]) -> bool:
    if len({table for _, table in found}) < 2:
        return True
    return all(len({location[part] for location, _ in found} - {""}) < 2 for part in range(3))


def in_production(contract: Contract) -> Sequence[Server]:
    """Where it names none that is, all of its servers."""
    servers = [each for each in contract.servers if not _NOT_PRODUCTION.match((each.environment or each.name).lower())]
    return servers or contract.servers


def platform_of(server: Server) -> str:
    return _PLATFORMS.get(server.type.lower(), server.type.lower())


def places_of(contract: Contract, table: Table) -> set[tuple[str, Location]]:
    """A table's places in production, each with its platform."""
    return {
        (platform_of(server), location)
        for server in in_production(contract) or [Server("")]
        for location in _locations([server], table)
    }


def homes_of(contract: Contract) -> set[Home]:
    places = (place for table in contract.tables for place in places_of(contract, table))
    return {Home(platform, location.database) for platform, location in places}


def _all_locations(contract: Contract, table: Table) -> list[Location]:
    streams = [Location("", "", name) for name in topics.listed_names(contract, table)]
    return _locations(contract.servers, table) + streams


def _locations(servers: Sequence[Server], table: Table) -> list[Location]:
    parts = table.stored_parts(servers)
    database, schema, name = ("", "", *map(_known, parts))[-3:]
    name = re.sub(r"_?(?:\*|yyyymmdd)$", "", name) or table.name.lower()
    homes = [home for server in servers for home in _homes(server)]
    homes = [home for home in homes if any(home)] or [("", "")]
    found = [Location(database or home[0], schema or home[1], name) for home in homes]
    if table.name.lower() != name:
        found += _under_its_whole_name(table, [home for home in homes if home[1] not in ("", schema)])
    if database:
        found += _in_a_dotted_schema(servers, Location(database, schema, name))
    return list(dict.fromkeys(found))


def _under_its_whole_name(table: Table, homes: Sequence[tuple[str, str]]) -> list[Location]:
    """A table's own name may hold a dot, a quote or a space at its end."""
    name = table.name.lower()
    before, own, after = f".{table.stored_name.lower()}".rpartition(f".{name}")
    if not own or after or name.isidentifier():
        return []
    database, schema = ("", *map(_known, before.split(".")))[-2:]
    return [Location(database or home[0], schema or home[1], name) for home in homes]


def _in_a_dotted_schema(servers: Sequence[Server], read: Location) -> list[Location]:
    """PostgreSQL reaches no other database, so what comes before a table's name may all be its schema."""
    databases = {_known(server.database) for server in servers if platform_of(server) == "postgres"} - {""}
    if read.database in databases:
        return []
    return [Location(each, f"{read.database}.{read.schema}", read.name) for each in sorted(databases)]


def _homes(server: Server) -> list[tuple[str, str]]:
    """A schema with a dot has it in its name, or is written with a database."""
    if server.type.lower() in ("mysql", "mariadb") and not server.schema:
        return [("", _known(server.database))]
    schemas = dict.fromkeys([_known(server.schema).rpartition(".")[2], _known(server.own_schema)])
    return [(_known(server.database), schema) for schema in schemas]


def _known(name: str) -> str:
    """A name with a variable in it, such as `${SCHEMA}`, could be any."""
    return "" if "{" in name else name.strip('"` ').lower()


def _outline(element: Element) -> Any:
    return [element.name, element.stored_name.lower(), [_outline(child) for child in element.fields]]


def _outline_of_node(node: Contracted) -> Any:
    """A plain field is just its name, which keeps the JSON small."""
    name = node.path[-1]
    if not node.children and node.stored_name == name.lower():
        return name
    return [name, node.stored_name, [_outline_of_node(child) for child in node.children]]


def _node(slug: str, major: int, parent: FieldPath, outline: Any) -> Contracted:
    name, stored_name, inside = (outline, outline.lower(), ()) if isinstance(outline, str) else outline
    path = (*parent, name)
    children = tuple(_node(slug, major, path, each) for each in inside)
    return Contracted(slug, major, path, format_path(path).rstrip("[]"), stored_name, children)
