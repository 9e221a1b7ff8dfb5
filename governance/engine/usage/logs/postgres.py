"""What PostgreSQL's log messages mean, whichever of its three formats carries them."""

import re
from collections.abc import Hashable, Iterable, Iterator
from datetime import datetime

from governance.engine.usage.logs.base import Outcome, ScanStats, Statement
from governance.engine.usage.logs.completeness import Completeness

Entry = tuple[str, str, str, Hashable, str, str, str, str, str, str, str, str]
"""Time, user, database, session, command tag, duration, severity, message, detail, failed statement, application, "".

A logged statement has no severity, and its message is just the query. The order is that of csvlog's pattern.
"""

CUT = "cut"  # the severity of what was saved of a damaged record
MAYBE_CUT = "maybe cut"
UNREADABLE: Entry = ("", "", "", None, "", "", CUT, "", "", "", "", "")
STATEMENT = r'(?:duration: ([0-9]++\.?+[0-9]*+) ms  |)(?:statement|execute (?!fetch from )[^:\n"]*+): '

_STATEMENT = re.compile(STATEMENT.replace('"', ""))
_WHOLE_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d|\d{10}\.")
_MAX_UNDATED = 100  # records held back at the start of a log, until one has a time
_SESSION_ENDS = ("connection authorized:", "disconnection:")


def entry(
    time: str,
    user: str,
    database: str,
    session: Hashable,
    command: str,
    severity: str,
    message: str,
    detail: str,
    failed: str,
    application: str,
) -> Entry:
    if not _WHOLE_TIME.match(time):  # What is left of `2027-01-05` can look like another date.
        time = ""
    if severity == "LOG" and (found := _STATEMENT.match(message)):
        query = message[found.end() :]
        return time, user, database, session, command, found[1] or "", "", query, detail, failed, application, ""
    return time, user, database, session, command, "", severity or CUT, message, detail, failed, application, ""


def is_statement(message: str) -> bool:
    return bool(_STATEMENT.match(message))


def statements(entries: Iterable[Entry], stats: ScanStats) -> Iterator[Statement]:
    """This runs for every record, so all that is rare is left to other functions."""
    parse, counts, seen = stats.moments.parse, stats.counts, Completeness(stats)
    started, done, is_complete = Outcome.STARTED, Outcome.DONE, False
    damaged_since, undated = None, list[Entry]()
    for each in entries:
        time, user, database, session, _, duration, severity, text, detail, _, application, _ = each
        try:
            at = parse(time)
        except ValueError:
            damaged_since = damaged_since or stats.last
            counts.damaged += 1
            if stats.last:
                yield from _undated([each], stats.last)
            elif len(undated) < _MAX_UNDATED:
                undated.append(each)
            continue
        if stats.last and at >= stats.last:
            stats.last = at
        else:
            stats.saw(at)
            yield from _undated(undated, at)
            undated.clear()
        if damaged_since:
            stats.hole(damaged_since, at)
            damaged_since = None
        if not severity:
            counts.statements += 1
            is_complete = is_complete or seen.saw_statement(text, duration)
            if detail and detail.startswith("prepare: "):  # It may have been prepared before this log began.
                text = f"{detail[9:]}\n;{text}"
            yield at, user, application, text, session, database, done if duration else started, None
        elif severity == "LOG" and text.startswith("duration: ") and "execute " not in text:
            counts.skipped += 1
        else:
            yield from _other(each, at, stats, seen)
            damaged_since = at if severity == CUT else None
    seen.close()


def _undated(entries: Iterable[Entry], at: datetime) -> Iterator[Statement]:
    """A query whose time is garbled still ran, at about the time of the record beside it."""
    for _, user, database, _, _, _, severity, message, _, failed, application, _ in entries:
        if query := _query_in(message, failed) if severity else message:
            yield at, user, application, query, None, database, Outcome.CUT, None


def _other(each: Entry, at: datetime, stats: ScanStats, seen: Completeness) -> Iterator[Statement]:
    _, user, database, session, command, _, severity, message, _, failed, application, _ = each
    if severity in (CUT, MAYBE_CUT):
        stats.counts.damaged += 1
        if query := _query_in(message, failed):
            outcome = Outcome.MAYBE_CUT if severity == MAYBE_CUT and is_statement(message) else Outcome.CUT
            yield at, user, application, query, session, database, outcome, None
    elif failed and severity in ("ERROR", "FATAL", "PANIC"):
        stats.counts.statements += 1
        yield at, user, application, failed, session, database, _failure(message, command), None
    elif severity == "LOG" and (found := _STATEMENT.match(message)):  # a statement whose name holds a quote
        stats.counts.statements += 1
        yield at, user, application, message[found.end() :], session, database, Outcome.STARTED, None
    else:
        stats.counts.skipped += 1
        seen.saw_message(at, message)
        if message.startswith(_SESSION_ENDS):
            yield at, user, application, "", session, database, Outcome.SESSION_ENDED, None


def _query_in(message: str, failed: str) -> str:
    found = _STATEMENT.match(message)
    return message[found.end() :] if found else failed


def _failure(message: str, command: str) -> Outcome:
    if message.startswith("syntax error at"):
        return Outcome.NOT_SQL
    return Outcome.FAILED_EARLY if command in ("PARSE", "BIND") else Outcome.FAILED
