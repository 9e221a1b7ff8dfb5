"""What every log reader gives: statements, and an account of everything else that the log holds."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from governance.engine.deprecations.coverage import Span
from governance.engine.files.moments import TimestampParser
from governance.engine.usage.options import Options
from governance.engine.usage.results import Counts
from governance.engine.usage.sql.objects import Accessed
from governance.engine.usage.tags import Tags

MAX_HOLES = 1_000


class Outcome(Enum):
    DONE = auto()
    STARTED = auto()  # logged before it ran, so the session's next record may say that it failed
    FAILED = auto()  # and may be the statement that had just started
    FAILED_EARLY = auto()  # before it could be logged as started
    NOT_SQL = auto()  # the server found a syntax error
    CUT = auto()  # the end of the text is lost
    MAYBE_CUT = auto()  # the text is the last of a file that lacks its final line break
    SESSION_ENDED = auto()  # no statement: the session's id may now be given to another


class Details(NamedTuple):
    """What only some sources record."""

    dialect: str = ""
    search_path: tuple[str, ...] | None = None
    tags: Tags = ()
    accessed: tuple[Accessed, ...] = ()


Statement = tuple[datetime, str, str, str, Hashable, str, Outcome, Details | None]
"""Time, login, application, query, session, database, outcome, details. A plain tuple, as there are millions."""


@dataclass(slots=True)
class ScanStats:
    """Filled in while a log is read."""

    options: Options
    moments: TimestampParser
    counts: Counts = field(default_factory=Counts)
    first: datetime | None = None
    last: datetime | None = None
    holes: list[Span] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def saw(self, moment: datetime) -> None:
        if self.last is None or moment > self.last:
            self.last = moment
        if self.first is None or moment < self.first:
            self.first = moment

    def hole(self, start: datetime, end: datetime) -> None:
        if len(self.holes) >= MAX_HOLES:
            start = min(start, self.holes.pop().start)
        if start < end:
            self.holes.append(Span(start, end))


class Format(NamedTuple):
    name: str
    dialect: str  # empty where the log does not tell
    read: Callable[[Iterator[str], ScanStats], Iterator[Statement]]  # given the text in blocks of whole lines
    no_user: str = "Export the log again with the user of each query."
    times: Callable[[Iterator[str]], Iterator[str]] | None = None  # where dates may be day or month first
