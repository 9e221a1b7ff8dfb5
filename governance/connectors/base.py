"""What every connector gives: whether it may read, what the system holds, and who read it since the last sync."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any, ClassVar, NamedTuple, Self

from governance.engine.contract import Contract
from governance.engine.errors import InputError
from governance.engine.formats.selection import Selection
from governance.engine.usage.catalog import Catalog, Location
from governance.engine.usage.options import Options
from governance.engine.usage.results import LogResult
from governance.engine.usage.schema.reports import Relation as Relation

CONNECT_SECONDS = 10
STATEMENT_SECONDS = 60

Cursor = Mapping[str, Any]
"""Where a sync ended, as JSON. The server stores it, so it holds no query text and no secret."""


class ConnectorError(InputError):
    """The system could not be read. The message names the cause, and holds no secret and no query text."""

    def __init__(self, message: str, *, remedy: str = "", place: str = "") -> None:
        super().__init__(f"{message} {remedy}".strip(), file=place)
        self.cause, self.remedy = message, remedy


class TimedOut(ConnectorError):
    """A query ran past its time limit."""


class NotPermitted(ConnectorError):
    """A query needs a grant that the login lacks."""


class Requirement(NamedTuple):
    """A grant or setting that a connection needs."""

    what: str  # such as "See the queries of other roles"
    is_met: bool
    remedy: str = ""  # a sentence
    statement: str = ""  # the exact SQL or setting, with this connection's own names in it


class Trouble(NamedTuple):
    """Something that a sync met and a person can mend. It is shown, and told once, for as long as syncs report it."""

    kind: str  # stable, and fit for a URL: "eviction", "reset", "standby"
    message: str  # one sentence
    remedy: str
    is_doubt: bool = False  # it blocks "unused" by itself, beyond the time that it leaves uncovered
    names: tuple[str, ...] = ()  # what it is about, such as standbys. An accepted doubt holds until a new name joins


class Sight(IntEnum):
    """What it means when a system does not list a table."""

    WHOLE = auto()  # there is no such table
    BY_GRANT = auto()  # there is none, or the login has no grant on it
    LOST = auto()  # nothing, since the login is known to lack the grant


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    catalog: Catalog  # the contracted tables, of which there may be none
    options: Options  # `known` is the source's catalog as the server remembers it
    cursor: Cursor | None = None  # None at the first sync
    wants_catalog: bool = False  # the server lacks the last one, so give `dump` and `relations` even if unchanged


@dataclass(frozen=True, slots=True, kw_only=True)
class Fetched:
    """One sync's findings. Fetching again with the same cursor must be harmless, since storing them may fail."""

    cursor: Cursor
    # The reads since the cursor. `covered` is the time in which no read can have been missed: one sync's begins where
    # the last one's ended. `dump` is the whole catalog, and None where that is unchanged since the cursor.
    result: LogResult
    relations: Sequence[Relation] | None = None  # all of them, or None where they are unchanged since the cursor
    troubles: Sequence[Trouble] = field(default_factory=tuple)
    has_more: bool = False  # it stopped early to bound its work, so the next sync should follow at once
    cluster: str = ""  # the same for a primary and its standbys, whose troubles "standby" and "primary" then clear
    is_standby: bool = False


class Connector(ABC):
    """One outside system. Making one only reads the address, and `with` connects. Both raise InputError."""

    platform: ClassVar[str]  # the type of server in a contract: "postgres", "kafka"
    knows_logins_only: ClassVar[bool] = False  # its reads are counts by login, with no times, applications or tags
    shows_readers: ClassVar[bool] = True  # False for a schema registry, which no contract then waits for
    shows_schemas: ClassVar[bool] = True  # False where `read_schema` cannot say if a contract is kept, as for a broker

    every_minutes: ClassVar[int] = 15  # between syncs, by default

    place: str  # the address without its secrets, for pages and messages
    database: str = ""  # the one that it reads, if the system has several
    # Whether it may fill in the address from the environment and home folder of whoever runs it. A command may. The
    # server must not, or an address typed into a form could log in with the server's own credentials.
    uses_own_settings: bool = False

    @abstractmethod
    def __init__(self, url: str) -> None: ...

    def __enter__(self) -> Self:
        self.connect()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def connect(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def requirements(self) -> list[Requirement]:
        """Every grant and setting that it needs, met or not."""

    @abstractmethod
    def fetch(self, request: Request) -> Fetched:
        """With a requirement unmet it still gives what it can, with a trouble, and covers no time."""

    def location_of(self, relation: Relation) -> Location:
        """Where a contract for it would say that it lives."""
        return Location(relation.database.lower(), relation.schema.lower(), relation.name.lower())

    def sight_of(self, table: Location) -> Sight:
        return Sight.WHOLE

    @abstractmethod
    def read_schema(self, only: Selection | None = None) -> Contract:
        """The tables as they are now, with their types, keys and comments, and a server that says where they live."""


class Database(Connector):
    """A system that answers SQL."""

    dialect: ClassVar[str]  # sqlglot's name

    @abstractmethod
    def rows(self, sql: str, *, seconds: float = STATEMENT_SECONDS) -> Iterator[tuple[Any, ...]]:
        """Run one query, read-only where the platform can enforce that, and under a time limit."""
