"""One reading of performance_schema.

Its tables cannot be read at one moment. The users' totals are read before and after the rest, so that there is both a
most and a least that each user can have run.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from governance.connectors.mysql.session import Session
from governance.engine.usage.live.sessions import Work, Works
from governance.engine.usage.live.snapshots import short_key
from governance.engine.usage.sql import own

_WRAP = 2**64  # The timer counts picoseconds, and starts again after 213 days.
_IS_OWN = f"DIGEST_TEXT REGEXP '^WITH (RECURSIVE )?`{own.NAME}`'"
# In one statement, so that our own queries can be taken out exactly.
_USERS = f"""
    SELECT USER, EVENT_NAME, COUNT_STAR, SUM_TIMER_WAIT
    FROM performance_schema.events_statements_summary_by_user_by_event_name WHERE COUNT_STAR > 0 AND USER IS NOT NULL
    UNION ALL SELECT NULL, '', COUNT_STAR, SUM_TIMER_WAIT FROM performance_schema.events_statements_summary_by_digest
    WHERE SCHEMA_NAME = DATABASE() AND {_IS_OWN}
"""
_DIGESTS = """
    SELECT SCHEMA_NAME, DIGEST, COUNT_STAR, DIGEST_TEXT FROM performance_schema.events_statements_summary_by_digest
"""
_RECENT = f"""
    WITH recent AS (
        SELECT THREAD_ID, EVENT_NAME, CURRENT_SCHEMA, DIGEST, DIGEST_TEXT, SQL_TEXT, TIMER_WAIT, MYSQL_ERRNO,
            MOD(CAST(TIMER_END AS DECIMAL(30)) - %s + {_WRAP}, {_WRAP}) AS distance
        FROM performance_schema.events_statements_history_long
    )
"""
# Where a digest says too little of a statement, its text is kept apart.
_EVENTS = f"""{_RECENT}
    SELECT THREAD_ID, EVENT_NAME, CURRENT_SCHEMA, DIGEST, MYSQL_ERRNO <> 0 AS failed,
        IF(DIGEST IS NULL OR EVENT_NAME REGEXP '/(prepare|execute)_', CAST(SQL_TEXT AS BINARY), NULL) AS apart,
        COUNT(*), SUM(TIMER_WAIT), MAX(distance)
    FROM recent WHERE distance BETWEEN 1 AND %s GROUP BY THREAD_ID, EVENT_NAME, CURRENT_SCHEMA, DIGEST, failed, apart
"""
_SAMPLES = f"""{_RECENT}
    SELECT CURRENT_SCHEMA, DIGEST, MIN(CAST(SQL_TEXT AS BINARY)), MIN(DIGEST_TEXT)
    FROM recent WHERE distance BETWEEN 1 AND %s AND DIGEST IS NOT NULL GROUP BY CURRENT_SCHEMA, DIGEST
"""
_THREADS = """
    SELECT THREAD_ID, PROCESSLIST_USER, PROCESSLIST_HOST, PROCESSLIST_COMMAND, NAME FROM performance_schema.threads
"""
_PREPARED = """
    SELECT OWNER_THREAD_ID, STATEMENT_ID, STATEMENT_NAME, COUNT_EXECUTE, CAST(SQL_TEXT AS BINARY)
    FROM performance_schema.prepared_statements_instances
"""
SELECT = "statement/sql/select"
OVERFLOW = "overflow"  # the key of the row that counts whatever found the table of digests full


class Digest(NamedTuple):
    schema: str
    calls: int
    text: str  # as MySQL prints it, with no literals


class Events(NamedTuple):
    """One session's runs of one statement, from the history."""

    thread: int
    kind: str
    schema: str
    digest: str  # its key; empty where it has none
    has_failed: bool
    text: bytes | None  # where it has no digest, or prepares or executes another statement
    work: Work


class Sample(NamedTuple):
    text: bytes
    digest_text: str


class Prepared(NamedTuple):
    thread: int
    name: str  # empty for one that a driver prepared
    calls: int
    text: bytes


class Thread(NamedTuple):
    login: str
    host: str
    command: str
    name: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    users_before: Mapping[str, Works] = field(default_factory=dict)
    users_after: Mapping[str, Works] = field(default_factory=dict)
    digests: Mapping[str, Digest] = field(default_factory=dict)
    events: Sequence[Events] = ()  # since the mark
    samples: Mapping[str, Sample] = field(default_factory=dict)
    prepared: Mapping[str, Prepared] = field(default_factory=dict)
    threads: Mapping[int, Thread] = field(default_factory=dict)
    mark: int | None = None  # the end of the latest of the events, by the server's timer


def read_statistics(session: Session, mark: int | None) -> Reading:
    window = [-1, _WRAP] if mark is None else [mark, _WRAP // 2]
    users_before, threads = _users(session), _threads(session)
    digests = {
        _key(schema, digest) or OVERFLOW: Digest(schema or "", calls, text or "")
        for schema, digest, calls, text in session.rows(_DIGESTS)
    }
    events, furthest = [], 0
    for thread, kind, schema, digest, failed, text, calls, time, distance in session.rows(_EVENTS, window):
        work = Work(calls, int(time or 0))
        events.append(Events(thread, kind, schema or "", _key(schema, digest), bool(failed), text, work))
        furthest = max(furthest, int(distance))
    samples = {
        _key(schema, digest): Sample(text or b"", digest_text or "")
        for schema, digest, text, digest_text in session.rows(_SAMPLES, window)
    }
    prepared = {
        short_key(thread, number): Prepared(thread, name or "", calls, text or b"")
        for thread, number, name, calls, text in session.rows(_PREPARED)
    }
    threads.update(_threads(session))
    return Reading(
        users_before=users_before,
        users_after=_users(session),
        digests=digests,
        events=events,
        samples=samples,
        prepared=prepared,
        threads=threads,
        mark=(window[0] + furthest) % _WRAP if events else mark,
    )


def _key(schema: str | None, digest: str | None) -> str:
    return short_key(schema or "", digest) if digest else ""


def _users(session: Session) -> dict[str, Works]:
    """Without our own queries."""
    users: dict[str, Works] = {}
    for login, kind, calls, time in session.rows(_USERS):
        if login is None:
            login, kind, calls, time = session.user, SELECT, -calls, -time
        users[login] = users.get(login, Works()) + Works({kind: Work(calls, time)})
    return users


def _threads(session: Session) -> dict[int, Thread]:
    return {number: Thread(*(each or "" for each in rest)) for number, *rest in session.rows(_THREADS)}
