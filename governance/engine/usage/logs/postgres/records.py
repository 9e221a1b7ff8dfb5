"""What PostgreSQL's log records mean, whichever format carries them."""

import re
from collections.abc import Hashable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice

from governance.engine.deprecations.coverage import ROTATION_GAP
from governance.engine.usage.logs.base import Details, Outcome, ScanStats, Statement
from governance.engine.usage.logs.long_queries import LONG, shortened
from governance.engine.usage.logs.postgres import messages, reports
from governance.engine.usage.logs.postgres.completeness import Completeness
from governance.engine.usage.logs.postgres.reports import Report
from governance.engine.usage.results import Skipped

Entry = tuple[str, str, str, Hashable, str, str, str, str, str, str, str, str]
"""Time, user, database, session, command tag, duration, severity, message, detail, statement, application, context.

A logged statement has no severity, its message is just the query, and its only detail is what an EXECUTE ran.
The order is that of csvlog's pattern.
"""

# Severities for what is not a whole record of the server's.
CUT = "cut"
MAYBE_CUT = "maybe cut"
STRAY = "stray"  # a line of text with no prefix, such as an archive command prints
FOREIGN = "foreign"  # a record of another program that shares the file
LOST = "lost"  # records were dropped or overwritten here
STATEMENT = r'(?:duration: ([0-9]++\.?+[0-9]*+) ms  |)(?:statement|execute (?!fetch from )[^:\n"]*+): '

_STATEMENT = re.compile(STATEMENT.replace('"', ""))
_WHOLE_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d|\d{10}\.")
_REPLICATION_COMMAND = re.compile(
    r"(?:received replication command: )?"
    r"(?:(START_REPLICATION SLOT \S+ LOGICAL)|[A-Z]+_REPLICATION|IDENTIFY_SYSTEM|BASE_BACKUP|TIMELINE_HISTORY)"
)
_MAX_UNDATED = 100  # records held back at the start of a log, until one has a time
_SESSION_ENDS = ("connection authorized:", "disconnection:")
_OF_A_STANDBY = ("entering standby mode", "restartpoint ", "database system is ready to accept read")
_NEVER = datetime.min.replace(tzinfo=UTC)
_OUT_OF_ORDER = timedelta(minutes=5)
_CHUNK = 5_000  # records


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
    inner_query: str = "",
    context: str = "",
) -> Entry:
    if not _WHOLE_TIME.match(time):  # What is left of `2027-01-05` can look like another date.
        time = ""
    if severity == "LOG" and (found := _STATEMENT.match(message)):
        query, detail = message[found.end() :], detail if detail.startswith("prepare: ") else ""
        return time, user, database, session, command, found[1] or "", "", query, detail, failed, application, ""
    context = reports.as_context(inner_query) + context
    return time, user, database, session, command, "", severity or CUT, message, detail, failed, application, context


def undated(severity: str, text: str) -> Entry:
    return "", "", "", None, "", "", severity, text, "", "", "", ""


def is_statement(message: str) -> bool:
    return bool(_STATEMENT.match(message))


def statements(entries: Iterable[Entry], stats: ScanStats) -> Iterator[Statement]:
    return _Records(stats).statements(iter(entries))


class _Records:
    def __init__(self, stats: ScanStats) -> None:
        self._stats, self._counts = stats, stats.counts
        self._seen, self._repeats = Completeness(stats), reports.Repeats()
        self._undated: list[Entry] = []
        self._damaged_since: datetime | None = None
        self._stray_since: datetime | None = None

    def statements(self, entries: Iterator[Entry]) -> Iterator[Statement]:
        """This runs for every record, so all that is rare is left to other methods."""
        stats, counts, seen, parse = self._stats, self._counts, self._seen, self._stats.moments.parse
        logged, reported, databases = self._repeats.logged, self._repeats.reported, stats.databases
        shown_plain, shown_timed, started, done = seen.shown_plain, seen.shown_timed, Outcome.STARTED, Outcome.DONE
        usual_until, before = _NEVER, -1
        while before < (before := counts.records):
            for each in islice(entries, _CHUNK):
                time, user, database, session, _, duration, severity, text, detail, _, application, _ = each
                try:
                    at = parse(time)
                except ValueError:
                    usual_until = _NEVER
                    yield from map(self._bounded, self._without_time(each))
                    continue
                if usual_until > at >= stats.last:  # type: ignore[operator]
                    stats.last = at
                else:
                    usual_until = self._move_to(at)
                    yield from map(self._bounded, self._held_back(at))
                if severity:
                    yield from map(self._bounded, self._other(each, at))
                    if self._damaged_since:
                        usual_until = _NEVER
                    continue
                if (span := databases.get(database)) and at >= span[1]:
                    span[1] = at
                else:
                    stats.saw_database(database, at)
                logged[session] = (hash(text), at)
                if detail or len(text) > LONG or "log_" in text or (reported and session in reported):
                    yield from self._unusual_statement(each, at)
                    continue
                if user not in (shown_timed if duration else shown_plain):
                    seen.saw_statement(user, text, duration)
                counts.statements += 1
                yield at, user, application, text, session, database, done if duration else started, None
            self._repeats.trim()
        if stats.last:
            stats.saw(stats.last)
        seen.close()

    def _move_to(self, at: datetime) -> datetime:
        """Gives the time until which later records need only move the log's end."""
        stats = self._stats
        if stats.last:
            self._seen.is_in_order &= at > stats.last - _OUT_OF_ORDER
            stats.saw(stats.last)
        stats.saw(at)
        if self._damaged_since:
            stats.hole(*sorted((self._damaged_since, at)))
        elif self._stray_since and at - self._stray_since >= ROTATION_GAP:
            stats.hole(self._stray_since, at)
        self._damaged_since = self._stray_since = None
        return at.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)

    def _unusual_statement(self, each: Entry, at: datetime) -> Iterator[Statement]:
        _, user, _, session, _, duration, _, text, detail, _, _, _ = each
        is_repeat = self._repeats.was_reported(session, text, at)
        if detail:  # It may have been prepared before this log began.
            text = f"{detail[9:]}\n;{text}"
        statement = self._bounded(_statement(each, at, text, Outcome.DONE if duration else Outcome.STARTED))
        if user not in (self._seen.shown_timed if duration else self._seen.shown_plain):
            self._seen.saw_statement(user, statement[3], duration)
        if is_repeat:
            self._counts.skip(Skipped.REPEAT)
        else:
            self._counts.statements += 1
            yield statement
        if "log_" in text and self._seen.hides_its_session(at, statement[3], duration):
            yield _statement(each, at, "", Outcome.NAMES, Details(is_partial=True))

    def _bounded(self, statement: Statement) -> Statement:
        at, user, application, query, session, database, outcome, details = statement
        if len(query) <= LONG:
            return statement
        query, outcome = shortened(query, outcome, "postgres", self._counts)
        return at, user, application, query, session, database, outcome, details

    def _without_time(self, each: Entry) -> Iterator[Statement]:
        """A query whose time is garbled still ran, at about the time of the record beside it."""
        severity, last = each[6], self._stats.last
        if severity == FOREIGN:
            self._counts.skip(Skipped.OTHER)
        elif severity == STRAY:
            self._counts.damaged += 1
            self._stray_since = self._stray_since or last
        else:
            self._counts.damaged += 1
            self._damaged_since = self._damaged_since or last
        if last:
            yield from _saved(each, last)
        elif len(self._undated) < _MAX_UNDATED:
            self._undated.append(each)

    def _held_back(self, at: datetime) -> Iterator[Statement]:
        while self._undated:
            yield from _saved(self._undated.pop(0), at)

    def _other(self, each: Entry, at: datetime) -> Iterator[Statement]:
        """Any record but a logged statement."""
        _, user, _, _, command, _, severity, message, _, attached, _, context = each
        if severity in messages.ENGLISH_LABELS:
            severity = messages.ENGLISH_LABELS[severity]
            self._stats.doubt(messages.NOT_ENGLISH)
        if severity in (CUT, MAYBE_CUT):
            self._counts.damaged += 1
            self._damaged_since = at if severity == CUT else None
            yield from _saved(each, at)
        elif _REPLICATION_COMMAND.match(attached):
            self._counts.skip(Skipped.REPLICATION)
            self._replication(each, at)
        elif attached and severity in ("ERROR", "FATAL", "PANIC"):
            if user or not self._repeats.is_running(attached):
                self._counts.statements += 1
                yield _statement(each, at, attached, _failure(message, command))
                yield from _in_functions(each, at)
            else:
                self._counts.skip(Skipped.REPEAT)
        elif kind := messages.harmless_kind(message):
            yield from self._harmless(each, at, kind)
        elif found := _STATEMENT.match(message) or messages.FOREIGN_STATEMENT.match(message):
            if found.re is messages.FOREIGN_STATEMENT:
                self._stats.doubt(messages.NOT_ENGLISH)
            self._counts.statements += 1
            yield _statement(each, at, message[found.end() :], Outcome.STARTED)
            yield _statement(each, at, each[8], Outcome.NAMES)  # It may give what an EXECUTE ran.
        elif audit := reports.audit_in(message):
            yield from self._audit(each, at, audit)
        elif plan := reports.plan_in(message, context):
            self._seen.saw_trace(user)
            yield from self._reported(each, at, plan)
        else:
            yield from self._unlisted(each, at)

    def _harmless(self, each: Entry, at: datetime, kind: Skipped) -> Iterator[Statement]:
        _, user, _, _, _, _, _, message, _, _, _, _ = each
        if kind is Skipped.TIMING:
            self._counts.skip(kind)
            self._seen.saw_trace(user)
            return
        if kind is Skipped.REPLICATION:
            self._replication(each, at)
        elif kind is Skipped.SERVER:
            self._seen.saw_message(at, message)
        if message.startswith(_OF_A_STANDBY):
            self._stats.saw_server("standby")
        if attached := self._attached(each, at):
            self._counts.statements += 1
            yield attached
        else:
            self._counts.skip(kind)
        if message.startswith(_SESSION_ENDS):
            yield _statement(each, at, "", Outcome.SESSION_ENDED)

    def _unlisted(self, each: Entry, at: datetime) -> Iterator[Statement]:
        text = f"{each[7]}\n{each[8]}"
        if attached := self._attached(each, at):
            self._counts.statements += 1
            yield attached
            yield _statement(each, at, text, Outcome.NAMES)
        else:
            self._counts.skip(Skipped.OTHER)
            yield _statement(each, at, text, Outcome.UNLISTED)
        yield from _in_functions(each, at)

    def _attached(self, each: Entry, at: datetime) -> Statement | None:
        """The statement that was running when a message was logged, unless another record gives it."""
        _, user, _, session, _, _, _, _, _, query, _, _ = each
        if not (query and user and self._repeats.is_new(session, Report(query), at)):
            return None
        self._seen.saw_trace(user)
        return _statement(each, at, query, Outcome.STARTED)

    def _audit(self, each: Entry, at: datetime, audit: reports.Audit) -> Iterator[Statement]:
        _, user, database, session, *_ = each
        self._seen.saw_audit(user, audit.kind, is_of_session=audit.is_of_session)
        self._stats.saw_database(database, at)
        if audit.report.query:
            yield from self._reported(each, at, audit.report)
        elif audit.repeats_text:
            self._counts.skip(Skipped.REPEAT)
            details = Details(touched=audit.report.tables)
            yield _statement(each, at, self._repeats.latest_text(session), Outcome.REPEATED, details)
        else:
            self._counts.statements += 1
            is_unknown = audit.kind in ("READ", "WRITE") and not audit.report.tables
            yield _statement(each, at, "", Outcome.DONE, Details(touched=audit.report.tables, is_partial=is_unknown))

    def _reported(self, each: Entry, at: datetime, report: Report) -> Iterator[Statement]:
        _, user, _, session, *_ = each
        details = Details(touched=report.tables) if report.tables else None
        if not user and self._repeats.is_running(report.query):
            self._counts.skip(Skipped.REPEAT)
        elif self._repeats.is_new(session, report, at):
            self._counts.statements += 1
            yield _statement(each, at, report.query, Outcome.STARTED, details)
        else:
            self._counts.skip(Skipped.REPEAT)
            if details:
                yield _statement(each, at, report.query, Outcome.REPEATED, details)

    def _replication(self, each: Entry, at: datetime) -> None:
        """Only logical replication connects to a database. A physical standby copies files, and needs no column."""
        _, user, database, _, _, _, _, message, _, attached, application, _ = each
        command = _REPLICATION_COMMAND.match(attached or message)
        connects = message.startswith("replication connection") and database not in ("", "replication")
        if connects or (command and command[1]) or message.startswith("starting logical decoding"):
            named = re.search(r"application_name=(\S+)", message)
            self._stats.saw_replication(user, application or (named[1] if named else ""), database, at)


def _statement(each: Entry, at: datetime, query: str, outcome: Outcome, details: Details | None = None) -> Statement:
    return at, each[1], each[10], query, each[3], each[2], outcome, details


def _in_functions(each: Entry, at: datetime) -> Iterator[Statement]:
    for query in reports.queries_in_context(each[11]):
        yield at, each[1], each[10], query, None, each[2], Outcome.FAILED_EARLY, None


def _saved(each: Entry, at: datetime) -> Iterator[Statement]:
    """What a record that is not whole may have read."""
    _, user, _, _, _, _, severity, message, _, attached, _, _ = each
    found = _STATEMENT.match(message)
    if severity == FOREIGN:
        yield _statement(each, at, message, Outcome.UNLISTED)
    elif severity in (STRAY, LOST) and user:
        yield _statement(each, at, message, Outcome.FRAGMENT)
    elif not severity:
        yield _statement(each, at, message, Outcome.CUT)
    elif found and severity == MAYBE_CUT:
        yield _statement(each, at, message[found.end() :], Outcome.MAYBE_CUT)
    elif found or attached:
        yield _statement(each, at, message[found.end() :] if found else attached, Outcome.CUT)
    elif message and not messages.harmless_kind(message):
        yield _statement(each, at, message, Outcome.NAMES)


def _failure(message: str, command: str) -> Outcome:
    if message.startswith("syntax error at"):
        return Outcome.NOT_SQL
    return Outcome.FAILED_EARLY if command in ("PARSE", "BIND") else Outcome.FAILED
