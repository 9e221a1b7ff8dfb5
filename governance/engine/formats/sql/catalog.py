"""The tables as they stand while a script is replayed."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from governance.engine.formats.draft import Draft, Node
from governance.engine.formats.sql.cursor import NotUnderstood
from governance.engine.formats.sql.dialects import DEFAULT_SCHEMAS, FOLDS_DOWN, FOLDS_UP
from governance.engine.formats.sql.lexer import Token

MAX_STEPS = 30_000_000


class Rule(StrEnum):
    """Each value is the ending that PostgreSQL gives a constraint's name when the script gives none."""

    PRIMARY = "pkey"
    UNIQUE = "key"
    FOREIGN = "fkey"
    CHECK = "check"
    DEFAULT = "default"
    NOT_NULL = "not_null"
    INDEX = "idx"
    OTHER = "excl"


@dataclass(eq=False)
class Constraint:
    """It holds the columns themselves, not their names, so that it follows a rename."""

    rule: Rule
    name: str = ""
    columns: list[Node] = field(default_factory=list)
    target: Relation | None = None
    target_columns: list[Node] = field(default_factory=list)
    body: list[Token] = field(default_factory=list)
    written_as: dict[str, Node] = field(default_factory=dict)  # the names that `body` uses, in lower case
    implied_names: tuple[str, ...] = ()


@dataclass(eq=False)
class Relation:
    schema: str
    node: Node
    constraints: list[Constraint] = field(default_factory=list)
    children: list[Relation] = field(default_factory=list)  # those that inherit from it
    database: str = ""  # with the schema, where the name had three parts
    hidden: bool = False  # temporary, or a partition: followed, but no part of the contract
    past_keys: list[Constraint] = field(default_factory=list)  # every key that it has had
    past_schemas: list[str] = field(default_factory=list)

    @property
    def full_name(self) -> str:
        return ".".join(filter(None, (self.database or self.schema, self.node.name)))


@dataclass(eq=False)
class View:
    table: Relation
    rests_on: list[tuple[Relation, Node, str]]  # each column that it may read, and its full name at the time


@dataclass
class Catalog:
    dialect: str
    draft: Draft
    tables: dict[tuple[str, str], Relation] = field(default_factory=dict)
    types: dict[str, Relation] = field(default_factory=dict)  # enums, domains and composites, each as its one column
    views: dict[str, str] = field(default_factory=dict)
    shapes: dict[tuple[str, str], View] = field(default_factory=dict)  # of the views, where the draft asks for them
    altering_routines: dict[str, str] = field(default_factory=dict)  # each with the code that it may run
    quoted_ddl: list[str] = field(default_factory=list)  # statements of this script that hold DDL as text
    dropped: list[Relation] = field(default_factory=list)
    schema: str = ""  # where an unqualified name is created
    line: int | None = None
    steps: int = 0

    def spend(self, steps: int) -> None:
        """Looking names up takes time in proportion to what there is, so it is counted."""
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise self.draft.error("This has too many columns and changes to replay. Split it up.")

    def fold(self, name: str) -> str:
        return name if self.dialect in (*FOLDS_DOWN, *FOLDS_UP, "clickhouse") else name.lower()

    def schema_of(self, parts: list[str]) -> str:
        schema = parts[-2] if len(parts) > 1 else self.schema
        return "" if schema.lower() in DEFAULT_SCHEMAS else schema

    def key(self, parts: list[str]) -> tuple[str, str]:
        return self.fold(self.schema_of(parts)), self.fold(parts[-1])

    def find(self, parts: list[str]) -> Relation | None:
        """A table by name. The search path is not known, so a name without its schema may mean the only such table."""
        schema, name = self.key(parts)
        if exact := self.tables.get((schema, name)):
            return exact
        self.spend(len(self.tables))
        alike = [each for key, each in self.tables.items() if key[1] == name and (len(parts) == 1 or not key[0])]
        return alike[0] if len(alike) == 1 else None

    def table(self, parts: list[str]) -> Relation:
        if found := self.find(parts):
            return found
        raise NotUnderstood(f"table {'.'.join(parts)} was not created before it")

    def add(self, table: Relation) -> None:
        self.tables[self.fold(table.schema), self.fold(table.node.name)] = table

    def remove(self, table: Relation) -> None:
        self.tables.pop((self.fold(table.schema), self.fold(table.node.name)), None)

    def move(self, table: Relation, parts: list[str]) -> None:
        schema = self.schema_of(parts) if len(parts) > 1 else table.schema
        if self.tables.get((self.fold(schema), self.fold(parts[-1])), table) is not table:
            raise NotUnderstood(f"table {parts[-1]} exists already")
        self.remove(table)
        if len(parts) > 1 and (len(parts) > 2 or table.database):
            table.database = ".".join(parts[:-1] if len(parts) > 2 else [table.database.split(".")[0], parts[0]])
        if schema != table.schema:
            table.past_schemas.append(table.schema)
        table.schema = schema
        table.node.rename(parts[-1])
        self.add(table)

    def find_column(self, parent: Node, name: str) -> Node | None:
        self.spend(len(parent.fields))
        wanted, lower = self.fold(name), name.lower()
        alike = (column for column in parent.fields if column.name.lower() == lower)
        return next((column for column in alike if self.fold(column.name) == wanted), None)

    def column(self, parent: Node, name: str) -> Node:
        if found := self.find_column(parent, name):
            return found
        raise NotUnderstood(f"{parent.name} has no column {name}")

    def parent_of(self, table: Relation, path: list[str]) -> Node:
        """What holds the last part of a path such as `address.city` or `stops.element.lat`."""
        parent = table.node
        for part in path[:-1]:
            is_item = parent.logical == "array" and parent.fields and part.lower() == "element"
            parent = parent.fields[0] if is_item else self.column(parent, part)
        return parent

    def keep(self, holder: Node, text: str, place: str) -> None:
        """Keep a clause that has no place in a contract, so that a change to it is still seen."""
        self.draft.keep(holder, "sql", sorted({*holder.unmodelled.get("sql", ()), text}), warn=False)
        self.draft.warn(f"{place}: {text[:120]} is kept as text. A change to it is graded as risky.", line=self.line)
