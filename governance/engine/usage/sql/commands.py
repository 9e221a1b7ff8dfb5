"""What each statement reads that is no query itself, but may hold one: COPY, EXPLAIN, PREPARE and the like."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from governance.engine.usage.sql import sessions
from governance.engine.usage.sql.ddl import running
from governance.engine.usage.sql.findings import Findings
from governance.engine.usage.sql.sqltext import DOTTED_NAME, NAME, QUERY_START, Sql

_FLAGS = re.IGNORECASE | re.DOTALL


class Record(running.Record, Protocol):
    """The analysis of the record that holds the statement."""

    depth: int

    def read(self, text: str) -> None: ...
    def query(self, sql: Sql) -> object: ...
    def apart(self) -> AbstractContextManager[Findings]: ...


def _code_in_strings(record: Record, sql: Sql) -> None:
    record.code_in_strings(sql)


def _inner_query(record: Record, sql: Sql) -> None:
    """EXPLAIN, EXPORT DATA and CACHE TABLE wrap a query."""
    options = re.match(rf"\w+\s*\((?!{QUERY_START})[^()]*\)", sql.mask, _FLAGS)
    sql = sql[options.end() if options else 1 :]
    if start := sql.outside_brackets(QUERY_START if options else rf"\bAS\b(?={QUERY_START})|{QUERY_START}"):
        record.statement(sql[start.end() if start[0].lower() == "as" else start.start() :])
    else:
        record.give_up(sql)


def _declare(record: Record, sql: Sql) -> None:
    if cursor := re.match(rf"DECLARE\s+{NAME}[\w\s]*?\bCURSOR\b[\w\s]*?\bFOR\b", sql.mask, _FLAGS):
        record.statement(sql[cursor.end() :])
    else:
        record.script(sql)


def _prepare(record: Record, sql: Sql) -> None:
    name = re.match(rf"PREPARE\s+({NAME})", sql.code, _FLAGS)
    if name and (start := sql.outside_brackets(r"\b(?:AS|FROM)\b")):
        read = record.statement if start[0].lower() == "as" else record.code_in_strings
        with record.apart() as findings:
            read(sql[start.end() :])
        if record.in_script:  # No record of its own will show a routine's EXECUTE.
            read(sql[start.end() :])
        record.effects.append(sessions.Prepare(name[1].lower(), findings.reads()))


def _execute(record: Record, sql: Sql) -> None:
    name = re.fullmatch(rf"EXECUTE\s+(?!IMMEDIATE|format)({NAME})\s*(?:\(.*|USING\b.*|WITH\b.*)?", sql.code, _FLAGS)
    if name and not record.depth:
        record.effects.append(sessions.Execute(name[1].lower()))
    else:
        record.code_in_strings(sql)


def _call(record: Record, sql: Sql) -> None:
    record.query(sql[4:].after("SELECT"))
    record.strings(sql)


def _copy(record: Record, sql: Sql) -> None:
    into = re.match(r"COPY\s+INTO\b", sql.mask, _FLAGS) and sql.outside_brackets(r"\bFROM\b")
    if not into and (direction := sql.outside_brackets(r"\b(?:TO|FROM)\b")) and direction[0].lower() == "from":
        return
    source = sql[into.end() if into else 4 :].strip()
    if source.mask.startswith("("):
        record.statement(source[1 : source.closing(0)])
    elif table := re.match(rf"(?:BINARY\s+)?({DOTTED_NAME})\s*(?:\(([^()]*)\))?", source.mask, _FLAGS):
        columns = source.text[slice(*table.span(2))] if table[2] else "*"
        record.read(f"SELECT {columns} FROM {source.text[slice(*table.span(1))]}")
    elif not source.mask.startswith(("@", "'")):  # Those are files, which Snowflake loads.
        record.give_up(sql)


HANDLERS: dict[str, Callable[[Record, Sql], None]] = {
    "alter": running.alter,
    "cache": _inner_query,
    "call": _call,
    "copy": _copy,
    "create": running.create,
    "declare": _declare,
    "do": _code_in_strings,
    "drop": running.drop,
    "execute": _execute,
    "explain": _inner_query,
    "export": _inner_query,
    "prepare": _prepare,
    "refresh": running.refresh,
    "unload": _code_in_strings,
}
