"""What every log reader gives: statements, and an account of everything else that the log holds."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from enum import Enum, auto
from itertools import pairwise
from typing import Any, NamedTuple

from governance.engine.deprecations.coverage import Span
from governance.engine.files.moments import TimestampParser
from governance.engine.usage.options import Options
from governance.engine.usage.results import Counts, FieldRead
from governance.engine.usage.sql.objects import Accessed
from governance.engine.usage.tags import Tags

UNKNOWN_LOGIN = "(unknown)"
MAX_HOLES = 1_000
LONGEST_QUIET = timedelta(days=3)  # a long weekend
_MAX_NAMES = 1_000  # of databases, servers or replication clients in one log


class Outcome(Enum):
    DONE = auto()
    STARTED = auto()  # logged before it ran, so the session's next record may say that it failed
    FAILED = auto()  # and may be the statement that had just started
    FAILED_EARLY = auto()  # before it could be logged as started
    NOT_SQL = auto()  # the server found a syntax error
    CUT = auto()  # the end of the text is lost
    MAYBE_CUT = auto()  # the text is the last of a file that lacks its final line break
    FRAGMENT = auto()  # a stray line, which may be the rest of the statement before it
    REPEATED = auto()  # an earlier record gave this statement, so only its details are new
    NAMES = auto()  # no statement, but text that may name tables
    UNLISTED = auto()  # the same, and all of a record whose kind is not listed as harmless
    SESSION_ENDED = auto()  # no statement: the session's id may now be given to another
    MAY_HAVE_UNDONE = auto()  # no statement: an error, which took back DDL if that was in the same transaction


NO_STATEMENT = frozenset(
    {Outcome.REPEATED, Outcome.NAMES, Outcome.UNLISTED, Outcome.SESSION_ENDED, Outcome.MAY_HAVE_UNDONE}
)


class Runs(NamedTuple):
    """Of a statement that a database has counted and not logged, so that its order among the others is not known."""

    calls: int
    is_repeat: bool = False  # these runs are counted elsewhere too, so only what `keep` gives is new
    keep: Callable[[frozenset[FieldRead]], frozenset[FieldRead]] = frozenset  # chooses the reads that count


class Details(NamedTuple):
    """What only some sources record."""

    dialect: str = ""
    search_path: tuple[str, ...] | None = None
    tags: Tags = ()
    accessed: tuple[Accessed, ...] = ()
    touched: tuple[tuple[str, ...], ...] = ()  # tables that the platform says were read, perhaps through a view
    is_partial: bool = False  # more was read than the log can say
    runs: Runs | None = None


Statement = tuple[datetime, str, str, str, Hashable, str, Outcome, Details | None]
"""Time, login, application, query, session, database, outcome, details. A plain tuple, as there are millions."""


@dataclass(slots=True)
class ScanStats:
    """Filled in while a log is read. A list of two times holds the first and the last."""

    options: Options
    moments: TimestampParser
    counts: Counts = field(default_factory=Counts)
    first: datetime | None = None
    last: datetime | None = None
    days: dict[date, list[datetime]] = field(default_factory=dict)
    databases: dict[str, list[datetime]] = field(default_factory=dict)
    replication_clients: dict[tuple[str, str, str], list[datetime]] = field(default_factory=dict)
    servers: set[str] = field(default_factory=set)
    holes: list[Span] = field(default_factory=list)
    unshown: list[Span] = field(default_factory=list)  # too short to be called holes, but not shown to be complete
    ends_incomplete: bool = False
    doubts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def saw(self, moment: datetime) -> None:
        if self.last is None or moment > self.last:
            self.last = moment
        if self.first is None or moment < self.first:
            self.first = moment
        _widen(self.days, moment.date(), moment)

    def saw_database(self, name: str, moment: datetime) -> None:
        if name in self.databases or len(self.databases) < _MAX_NAMES:
            _widen(self.databases, name, moment)

    def saw_replication(self, login: str, application: str, database: str, moment: datetime) -> None:
        if len(self.replication_clients) >= _MAX_NAMES:
            application = ""
        _widen(self.replication_clients, (login, application, database.lower()), moment)

    def saw_server(self, name: str) -> None:
        if name and len(self.servers) < _MAX_NAMES:
            self.servers.add(name)

    def doubt(self, reason: str) -> None:
        if reason not in self.doubts:
            self.doubts.append(reason)

    def hole(self, start: datetime, end: datetime) -> None:
        if len(self.holes) >= MAX_HOLES:
            start = min(start, self.holes.pop().start)
        if start < end:
            self.holes.append(Span(start, end))

    def quiet(self) -> tuple[Span, ...]:
        """The stretches with no record that are too long for a pause, and those that show too little."""
        between = (Span(before[1], after[0]) for before, after in pairwise(sorted(self.days.values())))
        return (*(span for span in between if span.end - span.start > LONGEST_QUIET), *self.unshown)


def _widen(spans: dict[Any, list[datetime]], key: Hashable, moment: datetime) -> None:
    span = spans.get(key)
    if span is None:
        spans[key] = [moment, moment]
    elif moment > span[1]:
        span[1] = moment
    elif moment < span[0]:
        span[0] = moment


class Format(NamedTuple):
    name: str
    dialect: str  # empty where the log does not tell
    read: Callable[[Iterator[str], ScanStats], Iterator[Statement]]  # given the text in blocks of whole lines
    no_user: str = "Export the log again with the user of each query."
    times: Callable[[Iterator[str]], Iterator[str]] | None = None  # where dates may be day or month first
