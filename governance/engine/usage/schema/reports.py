"""What one scan tells a source's catalog."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import IntEnum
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


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    dump: Dump | None = None
    changes: Sequence[Logged] = ()  # in the order of their times
    seen: Mapping[Subject, LastSeen] = field(default_factory=dict)
    records: Span | None = None  # from the logs' first record to their last
    complete: Sequence[Span] = ()  # the spans in which the logs show all DDL
    databases: Sequence[str] = ()
