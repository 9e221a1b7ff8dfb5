"""What PostgreSQL's log records mean, whichever format carries them."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain, compress, count, repeat
from operator import itemgetter

from governance.engine.deprecations.coverage import ROTATION_GAP
from governance.engine.usage.logs.base import Details, Outcome, ScanStats, Statement
from governance.engine.usage.logs.long_queries import LONG, shortened
from governance.engine.usage.logs.postgres import messages, reports
from governance.engine.usage.logs.postgres.completeness import Completeness, may_name_a_setting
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
_OUT_OF_ORDER = timedelta(minutes=5)
_OUTCOMES = {"": Outcome.STARTED}  # by duration
_SHORTEST_RUN = 4
_CHUNK_SIZE = 1 << 16  # characters
_ENTRY_SIZE = 150
_time_of, _severity_of = itemgetter(0), itemgetter(6)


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


def in_chunks(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    chunk, size = [], 0
    for each in entries:
        chunk.append(each)
        size += len(each[7]) + len(each[9]) + _ENTRY_SIZE
        if size > _CHUNK_SIZE:
            yield chunk
            chunk, size = [], 0
    yield chunk


def statements(chunks: Iterable[Sequence[Entry]], stats: ScanStats) -> Iterator[Statement]:
    return chain.from_iterable(_Records(stats).read(chunks))


class _Records:
    """Usual statements are taken many at a time, so that built-in functions do the work for each of them."""

    def __init__(self, stats: ScanStats) -> None:
        self._stats, self._counts = stats, stats.counts
        self._seen, self._repeats = Completeness(stats), reports.Repeats()
        self._undated: list[Entry] = []
        self._audited_ddl: set[Hashable] = set()  # sessions whose DDL only pgaudit shows, which may leave BEGIN out
        self._damaged_since: datetime | None = None
        self._stray_since: datetime | None = None

    def read(self, chunks: Iterable[Sequence[Entry]]) -> Iterator[Iterable[Statement]]:
        for chunk in filter(None, chunks):
            if times := self._usual_times(chunk):
                yield from self._chunk(chunk, times)
            else:
                yield from map(self._alone, chunk)
            self._repeats.trim()
        self._seen.close()

    def _usual_times(self, chunk: Sequence[Entry]) -> list[datetime] | None:
        """The times of records that are whole, of one day, and about in order."""
        if self._damaged_since or self._stray_since or self._undated or CUT in map(_severity_of, chunk):
            return None
        try:
            times = self._stats.moments.parse_all(list(map(_time_of, chunk)))
        except ValueError:
            return None
        first, last = min(times), max(times)
        if first.date() != last.date() or max(times[0] - first, last - times[-1]) > _OUT_OF_ORDER:
            return None
        self._move_to(first)
        self._move_to(last)
        return times

    def _chunk(self, chunk: Sequence[Entry], times: list[datetime]) -> Iterator[Iterable[Statement]]:
        """Durations and connections can be most of a log, so they end no run of statements that they need not."""
        run, run_times, start = list[Entry](), list[datetime](), 0
        for index in compress(count(), map(_severity_of, chunk)):
            run += chunk[start:index]
            run_times += times[start:index]
            each, start = chunk[index], index + 1
            found = self._routine(each, times[index])
            if found is None:
                found = map(self._bounded, self._other(each, times[index]))
            if found:
                yield self._run(run, run_times) if run else ()
                yield found
                run, run_times = [], []
        yield self._run([*run, *chunk[start:]], run_times + times[start:])

    def _routine(self, each: Entry, at: datetime) -> Iterable[Statement] | None:
        """None for a record that is not just a duration, or the start or end of a connection."""
        _, user, _, _, _, _, severity, message, _, attached, _, _ = each
        kind = messages.harmless_kind(message) if severity == "LOG" and not attached else None
        if kind is not Skipped.TIMING and kind is not Skipped.CONNECTION:
            return None
        self._counts.skip(kind)
        if kind is Skipped.TIMING:
            self._seen.saw_trace(user)
        return [_statement(each, at, "", Outcome.SESSION_ENDED)] if message.startswith(_SESSION_ENDS) else []

    def _run(self, run: list[Entry], times: list[datetime]) -> Iterable[Statement]:
        """Logged statements with no other record between them."""
        if len(run) < _SHORTEST_RUN:
            return chain.from_iterable(map(self._logged, run, times))
        _, users, databases, sessions, _, durations, _, texts, details, _, applications, _ = zip(*run, strict=True)
        joined = "".join(texts)
        is_long = len(joined) > LONG and max(map(len, texts)) > LONG
        may_repeat = not self._repeats.reported.keys().isdisjoint(sessions)
        if is_long or may_repeat or any(details) or may_name_a_setting(joined):
            return chain.from_iterable(map(self._logged, run, times))
        self._seen.saw_statements(users, texts, durations)
        self._repeats.logged.update(zip(sessions, zip(map(hash, texts), times, strict=True), strict=True))
        for database in set(databases):
            self._stats.saw_database(database, times[databases.index(database)])
            self._stats.saw_database(database, times[-1 - databases[::-1].index(database)])
        self._counts.statements += len(run)
        outcomes = map(_OUTCOMES.get, durations, repeat(Outcome.DONE))
        return zip(times, users, applications, texts, sessions, databases, outcomes, repeat(None))

    def _alone(self, each: Entry) -> Iterator[Statement]:
        try:
            at = self._stats.moments.parse(each[0])
        except ValueError:
            yield from map(self._bounded, self._without_time(each))
            return
        self._move_to(at)
        yield from map(self._bounded, self._held_back(at))
        yield from map(self._bounded, self._other(each, at)) if each[6] else self._logged(each, at)

    def _move_to(self, at: datetime) -> None:
        stats = self._stats
        if stats.last and at < stats.last - _OUT_OF_ORDER:
            self._seen.is_in_order = False
        stats.saw(at)
        if self._damaged_since:
            stats.hole(*sorted((self._damaged_since, at)))
        elif self._stray_since and at - self._stray_since >= ROTATION_GAP:
            stats.hole(self._stray_since, at)
        self._damaged_since = self._stray_since = None

    def _logged(self, each: Entry, at: datetime) -> list[Statement]:
        _, user, database, session, _, duration, _, text, detail, _, application, _ = each
        is_repeat = session in self._repeats.reported and self._repeats.was_reported(session, text, at)
        self._repeats.logged[session] = (hash(text), at)
        self._stats.saw_database(database, at)
        outcome = Outcome.DONE if duration else Outcome.STARTED
        if detail:  # It may have been prepared before this log began.
            text = f"{detail.removeprefix('prepare: ')}\n;{text}"
        if len(text) > LONG:
            text, outcome = shortened(text, outcome, "postgres", self._counts)
        self._seen.saw_statement(user, text, duration)
        found: list[Statement] = []
        if is_repeat:
            self._counts.skip(Skipped.REPEAT)
        else:
            self._counts.statements += 1
            found.append((at, user, application, text, session, database, outcome, None))
        if may_name_a_setting(text):
            found += self._hiding(each, at, text, "log_min_duration_statement" if duration else "log_statement")
        return found

    def _hiding(self, each: Entry, at: datetime, query: str, logged_by: str) -> Iterator[Statement]:
        if self._seen.hides_its_session(at, query, logged_by):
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
        _, user, _, session, command, _, severity, message, _, attached, _, context = each
        if severity in messages.ENGLISH_LABELS:
            severity = messages.ENGLISH_LABELS[severity]
            self._stats.doubt(messages.NOT_ENGLISH)
        if severity == "ERROR" and user and (not attached or session in self._audited_ddl):
            yield _statement(each, at, "", Outcome.MAY_HAVE_UNDONE)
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
                self._seen.saw_failure(user)
                yield _statement(each, at, attached, _failure(message, command))
                yield from _in_functions(each, at)
            else:
                self._counts.skip(Skipped.REPEAT)
        elif (routine := self._routine(each, at)) is not None:
            yield from routine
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
        message = each[7]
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
        if session not in self._repeats.logged:  # Only pgaudit shows what it runs.
            if audit.kind == "DDL":
                self._audited_ddl.add(session)
            if "pgaudit" in audit.report.query:
                yield from self._hiding(each, at, audit.report.query, "pgaudit.log")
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
