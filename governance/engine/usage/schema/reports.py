"""What one scan tells a source's catalog."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import IntEnum, StrEnum
from typing import NamedTuple

from governance.engine.deprecations.coverage import Span
from governance.engine.usage.catalog import Location
from governance.engine.usage.schema.objects import Definition, Key, Logged


@dataclass(frozen=True, slots=True)
class Dump:
    """The objects in a file of DDL."""

    objects: Mapping[Key, Definition]
    digest: str
    written_at: datetime | None = None  # the file's time, which puts dumps in order. An upload has none
    age: timedelta = timedelta()  # of the file when it was sent, since the sender's clock may not be the server's


class Seen(IntEnum):
    UNKNOWN_OBJECT = 1  # a table, view or function that is in neither the catalog nor a contract
    TABLE = 2  # a contracted table, which a query read
    UNLISTED_COLUMN = 3  # a column of a contracted table that the contract lacks


class Subject(NamedTuple):
    seen: Seen
    location: Location
    column: str = ""


class LastSeen(NamedTuple):
    at: datetime
    login: str


class Relation(NamedTuple):
    """A table, view, topic or subject. Names are spelled as the system spells them, and a part may be empty."""

    database: str
    schema: str
    name: str
    kind: str  # "table", "view", "materialized view", "topic" or "subject"
    shape: str = ""  # a short digest that changes when its columns, types or keys do. Empty where that is not known


class Access(StrEnum):
    READ = "read"
    WRITE = "write"
    CALL = "call"  # of a function, which may read tables
    SHADOW = "shadow"  # making a temporary table, which the login's other uses of this name may then mean


class TableUse(NamedTuple):
    """One login's statements on one table, contracted or not, in one stretch of time."""

    table: Location  # as the statements name it. On PostgreSQL, a quoted table keeps its capitals
    login: str
    access: Access
    statements: int
    first_at: datetime
    last_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    dump: Dump | None = None
    changes: Sequence[Logged] = ()  # in the order of their times
    seen: Mapping[Subject, LastSeen] = field(default_factory=dict)
    records: Span | None = None  # from the logs' first record to their last
    complete: Sequence[Span] = ()  # the spans in which the logs show all DDL
    databases: Sequence[str] = ()
    table_uses: Sequence[TableUse] = ()
    relations: Sequence[Relation] | None = None  # all that a connection found; None if it says nothing new
