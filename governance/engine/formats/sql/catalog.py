"""The tables as they stand while a script is replayed."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, TypeVar

from governance.engine.contract import Alteration
from governance.engine.errors import NOT_UNDERSTOOD, Doubt
from governance.engine.formats.draft import Draft, Node
from governance.engine.formats.sql.cursor import NotUnderstood
from governance.engine.formats.sql.dialects import DEFAULT_SCHEMAS, FOLDS_DOWN, FOLDS_UP
from governance.engine.formats.sql.doubts import Reach
from governance.engine.formats.sql.lexer import Token

MAX_STEPS = 30_000_000
COLUMN_STEPS = 30  # what making one column counts as
TEMPORARY = "pg_temp"  # the schema of temporary tables, in every dialect

T = TypeVar("T")
Key = tuple[str, str]  # a schema and a name, folded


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
    proviso: str = ""  # what sets a key apart from a plain one, as when it covers only the start of a column


@dataclass(eq=False)
class Relation:
    schema: str
    node: Node
    constraints: list[Constraint] = field(default_factory=list)
    children: list[Relation] = field(default_factory=list)  # those that inherit from it
    partitions: list[Relation] = field(default_factory=list)
    database: str = ""  # with the schema, where the name had three parts
    hidden: bool = False  # temporary, or a partition: followed, but no part of the contract
    ends_at_commit: bool = False
    past_keys: list[Constraint] = field(default_factory=list)  # every key that it has had
    past_schemas: list[str] = field(default_factory=list)

    @property
    def full_name(self) -> str:
        return ".".join(filter(None, (self.database or self.schema, self.node.name)))


@dataclass(eq=False)
class View:
    table: Relation
    definition: str
    names: set[str]  # as `names_in` gives them
    relations: list[Relation] = field(default_factory=list)  # the tables and views that it may read
    rests_on: list[tuple[Relation, Node, str]] = field(default_factory=list)  # their columns, each with its full name


@dataclass
class Expression:
    """A column's default, or the formula that computes it."""

    names: set[str]  # as `names_in` gives them
    is_formula: bool = False
    computed_from: tuple[Node, ...] = ()


class Routine(NamedTuple):
    code: list[Token]
    depends_on: set[str]  # the types and routines that its header names
    overloads: dict[str, int | None]  # each list of arguments that the name was defined with, and how many it has


class Place(NamedTuple):
    file: str
    line: int | None
    changeset: str


class Loss(NamedTuple):
    cause: str  # it completes "it is ..."
    place: Place
    added_at: Place | None = None  # where the column was added, if no migration has filled it since


class Demand(NamedTuple):
    """The statement that added a column to a table that was in use, or made one of its columns NOT NULL."""

    place: Place
    is_added: bool


class Vacancy(NamedTuple):
    """A table or a column that gave its name up, and what is lost if another takes that name."""

    holder: Node
    loss: Loss


@dataclass
class Catalog:
    dialect: str
    draft: Draft
    is_live: bool = False  # printed from a running database, where `dbo` or `main` is a schema like any other
    tables: dict[Key, Relation] = field(default_factory=dict)
    views: dict[Key, View] = field(default_factory=dict)
    types: dict[str, Relation] = field(default_factory=dict)  # enums, domains and composites, each as its one column
    routines: dict[str, Routine] = field(default_factory=dict)
    triggers: dict[tuple[str, str], list[Token]] = field(default_factory=dict)  # their code, by name and table
    homes: dict[tuple[str, str], str] = field(default_factory=dict)  # the schema of each other object, by kind and name
    expressions: dict[Node, Expression] = field(default_factory=dict)
    constrained: set[Node] = field(default_factory=set)  # the columns that a constraint names, or once named
    steps: int = 0

    # What has happened so far.
    alterations: list[Alteration] = field(default_factory=list)
    dropped: list[Relation] = field(default_factory=list)
    vacated: dict[Key, list[Vacancy]] = field(default_factory=dict)
    vacated_columns: dict[tuple[Node, str], list[Vacancy]] = field(default_factory=dict)
    losses: dict[Node, list[Loss]] = field(default_factory=dict)
    copies: dict[Node, Node] = field(default_factory=dict)  # each column that was filled from another
    unfilled: dict[Node, Place] = field(default_factory=dict)  # where each was added, until a migration fills it
    narrowed: dict[Node, list[tuple[str, Loss]]] = field(default_factory=dict)  # the types that each had before
    made_required: dict[Node, Demand] = field(default_factory=dict)
    former_labels: dict[Node, dict[str, str]] = field(default_factory=dict)  # each enum's, with what they became
    former_shapes: set[tuple[Node, str, str, bool]] = field(default_factory=set)  # each column's name, type, NOT NULL
    reviewed: set[tuple[str, str]] = field(default_factory=set)  # files and changesets that carry a review mark

    # The script and the statement in hand.
    changeset: str = ""
    line: int | None = None
    schema: str = ""  # where an unqualified name is created
    session_schema: str = ""  # what that is again once SET LOCAL has lapsed
    guarded: bool = False  # whether the statement stands under a condition
    quoted_sql: list[list[Token]] = field(default_factory=list)  # statements that hold text which may be run later
    made_later: set[str] = field(default_factory=set)  # the names that the script creates

    def start(self, file: str, changeset: str = "", line: int | None = None) -> None:
        self.draft.file, self.changeset, self.line = file, changeset, line
        self.schema, self.session_schema, self.quoted_sql = "", "", []

    def end_transaction(self) -> None:
        self.schema = self.session_schema
        for table in [each for each in self.tables.values() if each.ends_at_commit]:
            self.remove(table)

    def end_session(self) -> None:
        """A temporary table may outlive its script, but it must not then hide the real table of its name."""
        self.end_transaction()
        for key in [key for key in self.tables if key[0] == TEMPORARY]:
            if any(name == key[1] and schema != TEMPORARY for schema, name in self.tables):
                del self.tables[key]

    @property
    def place(self) -> Place:
        return Place(self.draft.file, self.line, self.changeset)

    def doubt(self, message: str, reach: Reach) -> None:
        place = self.place._asdict()
        self.draft.report(Doubt(NOT_UNDERSTOOD, message, names=reach.names, anywhere=reach.anywhere, **place))

    def altered(self, table: Node, *columns: Node) -> None:
        for name in [column.name.lower() for column in columns] or [""]:
            self.alterations.append(Alteration(self.draft.file, self.line, table.name.lower(), name, self.changeset))

    def lose(self, holder: Node, cause: str) -> None:
        self.losses.setdefault(holder, []).append(Loss(cause, self.place))

    def vacate(self, table: Relation, cause: str) -> None:
        """Take a table from under its name."""
        self.remove(table)
        if table.schema != TEMPORARY:
            self.altered(table.node)
            self.vacated.setdefault(self.key_of(table), []).append(Vacancy(table.node, Loss(cause, self.place)))

    def vacate_column(self, parent: Node, column: Node, cause: str) -> None:
        self.altered(parent, column)
        vacancy = Vacancy(column, Loss(cause, self.place))
        self.vacated_columns.setdefault((parent, self.fold(column.name)), []).append(vacancy)

    def clears_the_way(self, name: str) -> bool:
        """Whether a drop is one of those with which `pg_dump --clean` starts."""
        return not self.tables and name.lower() in self.made_later

    def drop_constraint(self, table: Relation, constraint: Constraint) -> None:
        table.constraints.remove(constraint)
        if constraint.columns:
            self.altered(table.node, *constraint.columns)

    def drop_default(self, column: Node) -> None:
        column.custom.pop("default", None)
        self.expressions.pop(column, None)

    def follow_rename(self, old: str, new: str) -> None:
        """What used an object under its old name now uses the new one."""
        self.spend(len(self.expressions) + len(self.views))
        users: list[Expression | View] = [*self.expressions.values(), *self.views.values()]
        for user in users:
            if old in user.names:
                user.names.remove(old)
                user.names.add(new)

    def place_in_schema(self, kind: str, parts: list[str]) -> None:
        self.homes[kind, parts[-1].lower()] = self.key(parts)[0]

    def spend(self, steps: int) -> None:
        """Looking names up takes time in proportion to what there is, so it is counted."""
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise self.draft.error("This has too many columns and changes to replay. Split it up.")

    def fold(self, name: str) -> str:
        return name if self.dialect in (*FOLDS_DOWN, *FOLDS_UP, "clickhouse") else name.lower()

    def schema_of(self, parts: list[str]) -> str:
        schema = parts[-2] if len(parts) > 1 else self.schema
        return "" if schema.lower() in (("public",) if self.is_live else DEFAULT_SCHEMAS) else schema

    def key(self, parts: list[str]) -> Key:
        return self.fold(self.schema_of(parts)), self.fold(parts[-1])

    def key_of(self, table: Relation) -> Key:
        return self.fold(table.schema), self.fold(table.node.name)

    def relations(self) -> list[Relation]:
        self.spend(len(self.tables) + len(self.views))
        return [*self.tables.values(), *(view.table for view in self.views.values())]

    def is_a_relation(self, name: str) -> bool:
        return any(each.node.name.lower() == name for each in self.relations())

    def find(self, parts: list[str]) -> Relation | None:
        if len(parts) == 1 and (temporary := self.tables.get((TEMPORARY, self.fold(parts[0])))):
            return temporary
        if self.key(parts) in self.views and self.key(parts) not in self.tables:
            return None
        return self._look_up(parts, self.tables)

    def find_view(self, parts: list[str]) -> View | None:
        return None if self.key(parts) in self.tables else self._look_up(parts, self.views)

    def _look_up(self, parts: list[str], among: dict[Key, T]) -> T | None:
        """The search path is not known, so a name without its schema may mean the only one of that name."""
        schema, name = self.key(parts)
        if exact := among.get((schema, name)):
            return exact
        self.spend(len(among))
        alike = [each for key, each in among.items() if key[1] == name and (len(parts) == 1 or not key[0])]
        return alike[0] if len(alike) == 1 else None

    def table(self, parts: list[str]) -> Relation:
        if found := self.find(parts):
            return found
        raise NotUnderstood(f"table {'.'.join(parts)} was not created before it")

    def add(self, table: Relation) -> None:
        self.tables[self.key_of(table)] = table

    def remove(self, table: Relation) -> None:
        self.tables.pop(self.key_of(table), None)

    def move(self, table: Relation, parts: list[str]) -> None:
        schema = self.schema_of(parts) if len(parts) > 1 else table.schema
        if self.tables.get((self.fold(schema), self.fold(parts[-1])), table) is not table:
            raise NotUnderstood(f"table {parts[-1]} exists already")
        self.vacate(table, "renamed or moved, and its name is used again")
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
