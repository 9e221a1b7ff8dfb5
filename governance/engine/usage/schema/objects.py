"""The things in a database, and the changes that DDL makes to them. Names are in lower case."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import Edge, EdgeKind
from governance.engine.usage.evidence import Evidence

Column = tuple[str, ...]  # a column's name, then those of any nested fields
EVERY = "*"  # stands for every column, or every table
EVERY_COLUMN: Column = (EVERY,)
NOWHERE = Location("", "", "")
TRIGGER_ROW = NOWHERE  # NEW and OLD, whose table is that of whichever trigger calls the function
TEMPORARY = "pg_temp"  # the schema given to temporary objects, on any platform


class Kind(StrEnum):
    TABLE = "table"
    VIEW = "view"
    MATERIALIZED_VIEW = "materialized view"
    FUNCTION = "function"  # or procedure
    TRIGGER = "trigger"
    POLICY = "row policy"
    RULE = "rule"
    PUBLICATION = "publication"
    GENERATED_COLUMN = "generated column"

    @property
    def namespace(self) -> "Kind":
        """Tables and views share their names."""
        if self in (Kind.VIEW, Kind.MATERIALIZED_VIEW):
            return Kind.TABLE
        return self

    @property
    def is_view(self) -> bool:
        return self in (Kind.VIEW, Kind.MATERIALIZED_VIEW)

    @property
    def is_attached(self) -> bool:
        """Whether it belongs to one table, and goes when that does."""
        return self.namespace not in (Kind.TABLE, Kind.FUNCTION)


class Need(StrEnum):
    """What it would do to an object if a column were dropped."""

    NONE = "none"
    MAYBE = "maybe"  # it takes whole rows, or was not understood
    STAR = "star"  # it breaks, as its `SELECT *` is bound to the column
    NAMED = "named"  # it breaks
    MISSED = "missed"  # queries on it may have read the column, and were scanned before it was known


class Key(NamedTuple):
    namespace: Kind
    location: Location  # for an attached object, its table's
    name: str = ""  # an attached object's own
    part: str = ""  # a function's argument types, or a clause of a policy


class Use(NamedTuple):
    table: Location  # as written, so parts may be empty
    column: Column  # empty for the table itself
    read: Evidence | None  # None where the column is only written, or named as a type
    need: Need


class Output(NamedTuple):
    """A column of a view, with the columns that it passes on. One named `*` passes on all of its table's."""

    name: str
    sources: tuple[tuple[Location, Column], ...]


class Fill(NamedTuple):
    """What one statement of a routine, a trigger or a rule writes to a table."""

    table: Location
    edges: frozenset[Edge]


@dataclass(frozen=True, slots=True, kw_only=True)
class Definition:
    kind: Kind
    uses: frozenset[Use] = frozenset()
    outputs: tuple[Output, ...] = ()
    edges: frozenset[Edge] | None = None  # a view's lineage; None where it was not worked out
    columns: tuple[str, ...] = ()  # a table's or a view's, in order, where they are known
    fills: tuple[Fill, ...] = ()
    calls: frozenset[Location] = frozenset()
    parents: frozenset[Location] = frozenset()  # of a partition
    row_names: frozenset[str] = frozenset()  # a trigger's names for the changed rows
    search_path: tuple[str, ...] | None = None
    is_bound: bool = False  # the database tracks what it uses: it follows a rename, and goes with a CASCADE
    is_understood: bool = True
    tables_unknown: bool = False

    @property
    def tables(self) -> set[Location]:
        return {use.table for use in self.uses} - {TRIGGER_ROW} | self.parents

    def all_fills(self) -> list[Fill]:
        """What it reads elsewhere, as into a variable or in a condition, may reach any other table that it writes."""
        placed = {(edge.table.name, edge.column) for fill in self.fills for edge in fill.edges}
        loose = frozenset(
            Edge(use.table, use.column, "", EdgeKind.POSSIBLE)
            for use in self.uses
            if use.column and (use.read or use.table == TRIGGER_ROW) and (use.table.name, use.column) not in placed
        )
        return [fill if fill.table == TRIGGER_ROW else Fill(fill.table, fill.edges | loose) for fill in self.fills]

    def either(self, other: "Definition | None") -> "Definition":
        """For where it is not known which of two holds: this one, with all that the other depends on."""
        if other is None or other == self:
            return self
        if self.kind is Kind.TABLE and other.kind is not Kind.TABLE:
            return other.either(self)
        return replace(
            self,
            uses=self.uses | other.uses,
            edges=self._either_edges(other),
            columns=self.columns if other.columns in ((), self.columns) else (),
            fills=(*self.fills, *(fill for fill in other.fills if fill not in self.fills)),
            calls=self.calls | other.calls,
            parents=self.parents | other.parents,
            row_names=self.row_names | other.row_names,
            search_path=self.search_path if self.search_path == other.search_path else None,
            tables_unknown=self.tables_unknown or other.tables_unknown,
        )

    def _either_edges(self, other: "Definition") -> frozenset[Edge] | None:
        if self.edges is None or not other.kind.is_view:
            return self.edges
        return None if other.edges is None else self.edges | other.edges

    def with_moved(self, old: Location, new: Location, columns: tuple[str, str] | None = None) -> "Definition":
        """After something that it uses was renamed, or one of that thing's columns."""

        def moved(table: Location, column: Column = ()) -> tuple[Location, Column]:
            if table != old:
                return table, column
            if columns and column[:1] == columns[:1]:
                return new, (columns[1], *column[1:])
            return new, column

        def moved_edges(edge: Edge) -> list[Edge]:
            if columns and edge[:3] == (old, EVERY_COLUMN, EVERY) and columns[0] not in edge.left_out:
                return [edge, Edge(new, columns[1:], columns[0], edge.kind)]  # The view's column keeps its name.
            return [Edge(*moved(edge.table, edge.column), edge.target, edge.kind, edge.left_out)]

        return replace(
            self,
            edges=self.edges and frozenset(each for edge in self.edges for each in moved_edges(edge)),
            uses=frozenset(Use(*moved(use.table, use.column), use.read, use.need) for use in self.uses),
            outputs=tuple(Output(name, tuple(moved(*each) for each in sources)) for name, sources in self.outputs),
            calls=frozenset(moved(each)[0] for each in self.calls),
            parents=frozenset(moved(each)[0] for each in self.parents),
        )


class Action(StrEnum):
    CREATE = "create"  # or replace
    EXTEND = "extend"  # what was there may still hold
    DROP = "drop"
    DROP_SCHEMA = "drop schema"
    DROP_COLUMN = "drop column"
    MOVE = "move"
    COPY = "copy"  # a move that may not have happened
    MOVE_SCHEMA = "move schema"
    RENAME_COLUMN = "rename column"


@dataclass(frozen=True, slots=True)
class Change:
    action: Action
    key: Key  # for a change to a column, the table's, with the column as its name
    definition: Definition | None = None
    to: Key | None = None
    cascade: bool = False
    if_exists: bool = False

    def in_doubt(self) -> "Change | None":
        """What is safe to do where it is not known whether the change happened."""
        if self.action in (Action.CREATE, Action.EXTEND):
            return replace(self, action=Action.EXTEND)
        if self.action in (Action.MOVE, Action.COPY):
            return replace(self, action=Action.COPY)
        return None


class Logged(NamedTuple):
    """A change that a log shows to have been committed."""

    at: datetime
    database: str  # the session's; empty if the log names none
    change: Change


def location_of(parts: tuple[str, ...] | list[str]) -> Location:
    return Location(*("", "", "", *(part.lower() for part in parts))[-3:])


def parts_of(location: Location) -> list[str]:
    """As a query would write it."""
    return [part for part in location[:2] if part] + [location.name]


def written(location: Location) -> str:
    return ".".join(filter(None, location))


def may_be(one: Location, other: Location) -> bool:
    """Whether two names may mean the same thing. An empty part matches anything."""
    return all(ours == theirs or not ours or not theirs for ours, theirs in zip(one, other, strict=True))
