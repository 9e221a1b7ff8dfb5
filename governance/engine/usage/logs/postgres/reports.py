"""Queries that a record reports beside the server's own statement log: pgaudit's, auto_explain's, and a function's."""

import csv
import html
import io
import json
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice
from typing import NamedTuple

from governance.engine.usage.sql.sqltext import DOTTED_NAME, NAME, name_parts

_SAME_RUN = timedelta(minutes=10)  # after this long, the same text in the same session counts again
_MAX_SESSIONS = 5_000
_MAX_KEPT_TEXT = 10_000
_FLAGS = re.IGNORECASE | re.DOTALL
_PLAN = re.compile(r"duration: [\d.]+ ms  plan:\n")
_QUOTED_TEXT = re.compile(r'(?:\{\s*"Query Text"|Query Text): ("(?:[^"\\]++|\\.)*+")(?:,|\n[A-Z][\w ]+:)')
_XML_TEXT = re.compile(r"<explain[^>]*>\s*<Query-Text>([^<]*)")
_PLAN_STARTS = re.compile(r"^(?:Query Parameters: |.*  \(cost=\d)", re.MULTILINE)
_SCANNED = re.compile(rf'Scan (?:Backward )?(?:using {NAME} )?on ({DOTTED_NAME})|Relation[ -]Name"?[:>] ?"?([^"<\n]+)')
_IN_CONTEXT = re.compile(r'(?:SQL statement|SQL expression|PL/pgSQL assignment) "(.*?)"$', re.DOTALL | re.MULTILINE)
_PREPARED = re.compile(rf"(^|;)\s*PREPARE\s+{NAME}\s*(?:\([^;]*?\)\s*)?AS\b", _FLAGS)
_ASSIGNED = re.compile(rf"\s*{DOTTED_NAME}\s*:=")
_STATEMENT = re.compile(
    r"\s*(?:--|/\*|(?:select|with|insert|update|delete|merge|table|values|create|alter|drop|truncate|copy|call|do"
    r"|set|reset|begin|declare|explain|refresh|execute|prepare|lock|grant|revoke|analyze|comment|notify)\b)",
    _FLAGS,
)


class Report(NamedTuple):
    query: str  # empty where the record leaves it out
    tables: tuple[tuple[str, ...], ...] = ()  # that it read, through views too
    run: Hashable = None  # the same for the records of one statement, where they say so


class Audit(NamedTuple):
    report: Report
    is_of_session: bool  # rather than of chosen objects
    kind: str  # READ, WRITE, DDL and so on
    repeats_text: bool


def audit_in(message: str) -> Audit | None:
    if not message.startswith(("AUDIT: SESSION,", "AUDIT: OBJECT,")):
        return None
    try:
        scope, run, part, kind, command, _, name, query, *_ = next(csv.reader([message[7:]]))
    except (csv.Error, ValueError):
        return None
    text = "" if query in ("<not logged>", "<previously logged>") else query
    if text and command != "PREPARE":
        text = _executed(text) if part == "1" or kind not in ("READ", "WRITE") else _from_function(text)
    is_read = kind == "READ" or (kind == "WRITE" and not text)
    tables = (name_parts(name),) if name and is_read else ()
    return Audit(Report(text, tables, run), scope == "SESSION", kind, query == "<previously logged>")


def audit_message(cells: Iterable[object]) -> str:
    """pgaudit's own message, from the cells into which a service has split it."""
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return f"AUDIT: {text.getvalue().rstrip()}"


def plan_in(message: str, context: str) -> Report | None:
    """auto_explain's record, in any of its four formats."""
    if not (start := _PLAN.match(message)):
        return None
    query, plan = _parts_of_plan(message[start.end() :])
    if not query:
        return None
    tables = {name_parts(name) or (relation.lower(),) for name, relation in _SCANNED.findall(plan)}
    return Report(_from_function(query) if context else _executed(query), tuple(sorted(tables)), object())


def _parts_of_plan(text: str) -> tuple[str, str]:
    if quoted := _QUOTED_TEXT.match(text):
        try:
            return json.loads(quoted[1], strict=False), text[quoted.end() :]
        except ValueError:
            return "", text
    if xml := _XML_TEXT.match(text):
        return html.unescape(xml[1]), text[xml.end() :]
    if text.startswith("Query Text: ") and (end := _PLAN_STARTS.search(text)):
        return text[len("Query Text: ") : end.start()].removesuffix("\n"), text[end.start() :]
    return "", text


def queries_in_context(context: str) -> list[str]:
    """What the functions were running when an error or a message was raised."""
    return [_from_function(query) for query in _IN_CONTEXT.findall(context)]


def as_context(query: str) -> str:
    """A function's query that failed to compile is given apart from the context."""
    return f'SQL statement "{query}"\n' if query else ""


def _executed(text: str) -> str:
    """An EXECUTE is reported with the text that prepared it."""
    return _PREPARED.sub(r"\1", text)


def _from_function(text: str) -> str:
    """PL/pgSQL runs an expression or an assignment as a query."""
    if assigned := _ASSIGNED.match(text):
        return f"SELECT {text[assigned.end() :]}"
    return _executed(text) if _STATEMENT.match(text) else f"SELECT {text}"


@dataclass(slots=True)
class _Reported:
    run: Hashable
    at: datetime
    hashes: set[int] = field(default_factory=set)
    latest: str = ""


class Repeats:
    """Counts a statement once, though the server and each extension may log it, in either order."""

    def __init__(self) -> None:
        self.logged: dict[Hashable, tuple[int, datetime]] = {}  # the hash and time of each session's last statement
        self.reported: dict[Hashable, _Reported] = {}

    def was_reported(self, session: Hashable, query: str, at: datetime) -> bool:
        """For a statement that the server logs."""
        earlier = self.reported.pop(session, None)
        return earlier is not None and hash(query) in earlier.hashes and abs(at - earlier.at) < _SAME_RUN

    def is_new(self, session: Hashable, report: Report, at: datetime) -> bool:
        """For a statement that another kind of record reports."""
        reported = self.reported.get(session)
        if not reported or report.run not in (None, reported.run) or abs(at - reported.at) >= _SAME_RUN:
            reported = self.reported[session] = _Reported(report.run, at)
        reported.latest = report.query[:_MAX_KEPT_TEXT]
        code, logged = hash(report.query), self.logged.get(session)
        if code in reported.hashes or (logged and logged[0] == code and abs(at - logged[1]) < _SAME_RUN):
            return False
        reported.hashes.add(code)
        return True

    def is_running(self, query: str) -> bool:
        """Whether any session was last seen to start this query. Its parallel workers have no login."""
        code = hash(query)
        return any(logged == code for logged, _ in self.logged.values())

    def latest_text(self, session: Hashable) -> str:
        return self.reported[session].latest if session in self.reported else ""

    def trim(self) -> None:
        for sessions in (self.logged, self.reported):
            if len(sessions) > 2 * _MAX_SESSIONS:
                for old in list(islice(sessions, len(sessions) - _MAX_SESSIONS)):
                    del sessions[old]
