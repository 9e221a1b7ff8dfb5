"""What a warehouse holds, and how that becomes a source's catalog and a contract."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from hashlib import sha256
from typing import Any, NamedTuple

from governance.connectors.base import Relation, Requirement, Sight, Trouble
from governance.connectors.troubles import some_of
from governance.connectors.warehouses.client import Client, literal
from governance.engine.usage.catalog import Catalog
from governance.engine.usage.live.scanning import dump_of
from governance.engine.usage.schema.objects import Definition, Key, Kind, location_of
from governance.engine.usage.schema.reports import Dump

_WHOLE_STATEMENT = re.compile(r"(?:\s|--[^\n]*+|/\*.*?\*/)*+CREATE\b", re.IGNORECASE | re.DOTALL)

TableName = tuple[str, str]  # its schema and its own name


class Stored(NamedTuple):
    """A table, view or routine."""

    database: str
    schema: str
    name: str
    kind: Kind
    definition: str = ""  # a view's query or a whole CREATE statement. Empty for a table, and where it is hidden
    comment: str = ""
    is_listed: bool = True  # False for one that no contract can be made of: a stream, or one that may be gone
    is_sql: bool = True  # False for a routine in a language that reads tables only by queries of its own

    @property
    def is_view(self) -> bool:
        return self.kind.is_view

    @property
    def is_hidden(self) -> bool:
        return self.kind is not Kind.TABLE and self.is_sql and not self.definition


class Column(NamedTuple):
    schema: str
    table: str
    name: str
    type: str
    is_required: bool
    comment: str


@dataclass(frozen=True, slots=True)
class Contents:
    objects: list[Stored]  # with those of other databases, whose views may read this one's tables
    troubles: list[Trouble] = field(default_factory=list)
    is_by_grant: bool = False  # it lacks any view or routine on which the login has no grant


class Inventory(ABC):
    """The queries that tell what one platform holds."""

    sight = Sight.WHOLE  # of this database's tables
    show_views = ""  # how to let the connection see the definitions of views
    show_unlisted = ""  # and whatever it does not list, where that may hide readers

    def __init__(self, client: Client, database: str) -> None:
        self.client, self.database = client, database

    @abstractmethod
    def requirements(self) -> list[Requirement]: ...

    @abstractmethod
    def tables(self) -> list[Stored]:
        """The tables and views of this database."""

    @abstractmethod
    def contents(self) -> Contents: ...

    @abstractmethod
    def columns(self) -> Iterator[Column]:
        """Those of this database, each table's in their order."""

    @abstractmethod
    def server(self, schema: str) -> dict[str, Any]:
        """The keys that ODCS has for this platform."""

    def may_hide(self, database: str) -> bool:
        """Whether a view in this database may be unlisted, and its readers unseen. It is empty if not known."""
        return False

    def keys(self, schemas: Collection[str]) -> Iterator[tuple[TableName, str]]:
        """Those in these schemas at least, each as a clause of CREATE TABLE."""
        return iter(())

    def statements(self) -> Iterator[tuple[TableName, str]]:
        """CREATE TABLE, for the tables whose platform prints it."""
        return iter(())

    def search_path(self, view: Stored) -> tuple[str, ...] | None:
        """Where a view's unqualified names are looked up, if that is known."""
        return None

    def in_contracts(self, name: str) -> str:
        """As the reader of DDL spells it."""
        return name

    def key(self, kind: str, columns: Sequence[str], target: Sequence[str] = (), targets: Sequence[str] = ()) -> str:
        clause = f"{kind} ({', '.join(map(self.client.quoted, columns))})"
        if not target:
            return clause
        return f"{clause} REFERENCES {self.client.quoted(*target)} ({', '.join(map(self.client.quoted, targets))})"

    def relations(self, contents: Contents) -> list[Relation]:
        shapes: defaultdict[TableName, Any] = defaultdict(sha256)
        for column in self.columns():
            shapes[column.schema, column.table].update(ascii((column.name, column.type, column.is_required)).encode())
        return [
            Relation(each.database, each.schema, each.name, each.kind.value, shapes[each[1:3]].hexdigest()[:12])
            for each in contents.objects
            if each.database == self.database and each.is_listed and each.kind is not Kind.FUNCTION
        ]

    def dump(self, contents: Contents, catalog: Catalog, at: datetime) -> Dump:
        """Names are taken as the platform lists them, and never parsed."""
        objects: dict[Key, Definition] = {}
        for each in contents.objects:
            key = Key(each.kind.namespace, location_of(each[:3]))
            objects[key] = self._definition(each, catalog, at).either(objects.get(key))
        return Dump(objects, digest_of([at, *contents.objects]), written_at=at)

    def _definition(self, stored: Stored, catalog: Catalog, at: datetime) -> Definition:
        if stored.kind is Kind.TABLE:
            return Definition(kind=Kind.TABLE)
        statement = stored.definition
        if statement and not _WHOLE_STATEMENT.match(statement):
            statement = f"CREATE VIEW v AS {statement}"
        found = dump_of([statement], self.client.title.lower(), catalog, at).objects.values()
        definition = next((each for each in found if each.kind is not Kind.TABLE), None)
        if definition is None:
            return Definition(kind=stored.kind, is_understood=False, tables_unknown=True)
        path = self.search_path(stored) if stored.is_view else None
        return replace(definition, kind=stored.kind, search_path=path)

    def hidden_views(self, contents: Contents) -> Iterator[Trouble]:
        names = sorted({".".join(each[:3]) for each in contents.objects if each.is_hidden})
        if names:
            message = f"It cannot see what these views or routines read: {some_of(names)}."
            yield Trouble("hidden-views", message, self.show_views, is_doubt=True, names=tuple(names))


def routine(database: str, schema: str, name: str, language: str | None, body: str | None) -> Stored:
    """For a platform that gives only the body. Whoever calls one whose body is hidden may have read anything."""
    word = re.sub(r"\W", "", language or "") or "SQL"
    statement = f"CREATE FUNCTION f() LANGUAGE {word} AS {literal(body)}" if body else ""
    return Stored(database, schema, name, Kind.FUNCTION, statement, is_sql=word.upper() in ("SQL", "PLPGSQL"))


def sized(name: str, length: int | None, precision: int | None, scale: int | None) -> str:
    """A type, from the separate columns of the information schema."""
    if length:
        return f"{name}({length})"
    if precision and name.lower() in ("number", "numeric", "decimal"):
        return f"{name}({precision},{scale or 0})"
    return name


def digest_of(items: Iterable[Any]) -> str:
    digest = sha256()
    for item in items:
        digest.update(ascii(item).encode())
    return digest.hexdigest()
