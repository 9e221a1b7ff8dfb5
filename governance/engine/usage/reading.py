"""The first half of a scan, which needs no contract: a log's statements, and all that the log shows of itself."""

import marshal
import sys
from collections.abc import Generator, Iterator
from datetime import UTC, datetime
from itertools import islice, repeat
from operator import itemgetter
from typing import Any, NamedTuple

from governance.engine.deprecations.coverage import Span
from governance.engine.files.moments import TimestampParser
from governance.engine.usage.logs import LogFile, OpenLog, open_log
from governance.engine.usage.logs.base import UNKNOWN_LOGIN, Format, ScanStats, Statement
from governance.engine.usage.marks import Marks
from governance.engine.usage.options import Options
from governance.engine.usage.results import LogResult, ReplicationClient
from governance.engine.usage.rollup import storable
from governance.engine.usage.sql.shortcuts.shapes import shapes_of

_BATCH = 250  # statements
_STEP = 25
_MAX_BATCH_SIZE = 1_000_000  # characters
_query_of = itemgetter(3)
_NO_ZONE = "Times have no zone, and were read as UTC. Give the time zone if that is wrong."


class Batch(NamedTuple):
    statements: list[Statement]
    shapes: list[str]
    position: int  # how many bytes of the file have been read

    def __reduce__(self) -> tuple[Any, ...]:
        """Column by column, which takes half the time."""
        times, logins, applications, queries, sessions, databases, *rest = zip(*self.statements, strict=True)
        # A name that is one object is sent once, and its hash is worked out once.
        logins, applications, databases = (tuple(map(sys.intern, each)) for each in (logins, applications, databases))
        plain = (list(map(datetime.timestamp, times)), logins, applications, queries, databases, self.shapes)
        return _from_columns, (marshal.dumps(plain), sessions, *rest, self.position)


def _from_columns(plain: bytes, sessions: Any, outcomes: Any, details: Any, position: int) -> Batch:
    seconds, logins, applications, queries, databases, shapes = marshal.loads(plain)
    times = map(datetime.fromtimestamp, seconds, repeat(UTC))
    statements = zip(times, logins, applications, queries, sessions, databases, outcomes, details, strict=True)
    return Batch(list(statements), shapes, position)


def read(file: LogFile, options: Options) -> Generator[Batch | LogResult, None, None]:
    """The batches, and last a result that has no reads yet."""
    positions, marks = [0], Marks()
    with open_log(file, options, positions.append) as log:
        yield from _batches(log, marks, positions)
    yield _result(file.name, log, marks)


def read_live(name: str, kind: Format, options: Options) -> Generator[Batch | LogResult, None, None]:
    """The same for statements that come from no file, so `kind.read` is given no text."""
    stats, marks = ScanStats(options, TimestampParser(options.time_zone, options.date_order)), Marks()
    log = OpenLog(kind, stats, kind.read(iter(()), stats), "")
    yield from _batches(log, marks, [0])
    yield _result(name, log, marks)


def _batches(log: OpenLog, marks: Marks, positions: list[int]) -> Iterator[Batch]:
    statements = marks.watch(log.statements) if log.stats.options.keep_times else log.statements
    while batch := _take(statements):
        yield Batch(batch, shapes_of(list(map(_query_of, batch))), positions[-1])


def _take(statements: Iterator[Statement]) -> list[Statement]:
    """Fewer where they are long."""
    batch, size = list[Statement](), 0
    while len(batch) < _BATCH and size < _MAX_BATCH_SIZE and (more := list(islice(statements, _STEP))):
        batch += more
        size += sum(map(len, map(_query_of, more)))
    return batch


def _result(name: str, log: OpenLog, marks: Marks) -> LogResult:
    stats = log.stats
    return LogResult(
        name=name,
        format=log.format.name,
        fingerprint="",
        counts=stats.counts,
        span=Span(stats.first, stats.last) if stats.first and stats.last else None,
        holes=tuple(stats.holes),
        quiet=stats.quiet(),
        ends_incomplete=stats.ends_incomplete,
        platform=log.format.dialect,
        databases=_databases(stats),
        servers=tuple(sorted(map(storable, stats.servers))),
        marks=str(marks),
        replication_clients=tuple(
            ReplicationClient(storable(login) or UNKNOWN_LOGIN, storable(application), storable(database), *times)
            for (login, application, database), times in sorted(stats.replication_clients.items())
        ),
        doubts=tuple(stats.doubts),
        warnings=(*stats.warnings, *([_NO_ZONE] if stats.moments.assumed_utc else [])),
    )


def _databases(stats: ScanStats) -> dict[str, Span]:
    spans: dict[str, Span] = {}
    for written, (first, last) in stats.databases.items():
        if name := storable(written).strip('"').lower():
            known = spans.get(name, Span(first, last))
            spans[name] = Span(min(known.start, first), max(known.end, last))
    return spans
