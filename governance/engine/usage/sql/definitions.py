"""CREATE, ALTER and REFRESH: statements that define views and functions, or run a definition."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from governance.engine.usage.sql.scopes import UNKNOWN, Relation
from governance.engine.usage.sql.sqltext import DOTTED_NAME, QUERY_START, Sql, name_parts
from governance.engine.usage.sql.views import View, names_in

if TYPE_CHECKING:
    from governance.engine.usage.sql.statements import RecordAnalysis

_FLAGS = re.IGNORECASE | re.DOTALL
_BODY = rf"\bAS\b(?={QUERY_START})"
_CREATE = re.compile(
    r"CREATE\b[^(]*?\b(?P<kind>VIEW|TABLE(?!\s+FUNCTION)|FUNCTION|PROCEDURE|INDEX|SCHEMA|SEQUENCE|ROLE|USER|STATISTICS"
    rf"|TRIGGER|STREAM|PUBLICATION|POLICY|RULE|TASK)\s+(?:IF\s+NOT\s+EXISTS\s+)?(?P<name>(?:[\w-]+\.)?{DOTTED_NAME})",
    _FLAGS,
)
_MOVE = re.compile(
    rf"ALTER\s+(?:TABLE|(?:MATERIALIZED\s+)?VIEW|FUNCTION|PROCEDURE)\s+(?:IF\s+EXISTS\s+)?(?P<old>{DOTTED_NAME})"
    rf"\s*(?:\(.*\)\s*)?\b(?:RENAME\s+TO\s+(?P<name>{DOTTED_NAME})|SET\s+SCHEMA\s+(?P<schema>{DOTTED_NAME}))",
    _FLAGS,
)
_PARENTS = re.compile(rf"\bPARTITION\s+OF\s+({DOTTED_NAME})|\bINHERITS\s*\(([^()]*)\)", _FLAGS)
_ATTACH = re.compile(
    rf"ALTER\s+TABLE\s+(?:IF\s+EXISTS\s+)?(?:ONLY\s+)?(?P<parent>{DOTTED_NAME})"
    rf"\s+ATTACH\s+PARTITION\s+(?P<name>{DOTTED_NAME})",
    _FLAGS,
)


def create(reading: RecordAnalysis, sql: Sql) -> None:
    head = _CREATE.match(sql.code)
    kind = head["kind"].lower() if head else ""
    body = sql.outside_brackets(_BODY)
    if head and kind in ("function", "procedure"):
        _define(reading, head["name"], sql[head.end() :], _routine, is_routine=True)
    elif head and body and kind == "view":
        _define(reading, head["name"], sql[head.end() :], _view, is_routine=False)
    elif head and kind == "table" and (parents := _PARENTS.search(sql.code)):
        _define_child(reading, head["name"], parents[1] or parents[2])
    elif body:
        reading.statement(_without_options(sql[body.end() :]))
    elif kind == "table" and (clone := re.search(rf"\b(?:CLONE|COPY)\s+({DOTTED_NAME})", sql.code, _FLAGS)):
        reading.read(f"SELECT * FROM {clone[1]}")
    elif kind == "table" and (select := sql.outside_brackets(r"\bSELECT\b")):
        reading.statement(sql[select.start() :])
    elif kind not in ("table", "index", "schema", "sequence", "role", "user", "statistics", "trigger"):
        reading.suspect.mentioned_in(sql.code)


def alter(reading: RecordAnalysis, sql: Sql) -> None:
    """dbt builds a view under another name, and then renames it."""
    if move := _MOVE.match(sql.code):
        old = name_parts(move["old"])
        new = name_parts(move["name"]) if move["name"] else (*name_parts(move["schema"]), *old[-1:])
        for view in reading.views.find(old, reading.place):
            reading.define(new if len(new) > 1 else (*old[:-1], *new), view)
    elif attach := _ATTACH.match(sql.code):
        _define_child(reading, attach["name"], attach["parent"])
    elif body := sql.outside_brackets(_BODY):
        is_view = re.match(r"ALTER\s+VIEW\b", sql.mask, _FLAGS)
        reading.statement(sql[5:].after("CREATE") if is_view else sql[body.end() :])


def refresh(reading: RecordAnalysis, sql: Sql) -> None:
    for name in re.findall(DOTTED_NAME, sql.code):
        for view in reading.views.find(name_parts(name), reading.place):
            reading.findings.include(view.findings)


def _define(
    reading: RecordAnalysis, name: str, rest: Sql, read: Callable[[RecordAnalysis, Sql], Relation], *, is_routine: bool
) -> None:
    """A view depends on what it names, so defining one is a read too."""
    with reading.apart() as findings:
        relation = read(reading, rest)
    reading.findings.include(findings, certain=not is_routine)
    uses = names_in(rest.text if is_routine else rest.code)
    reading.define(name_parts(name), View(findings, relation, uses, is_routine))


def _define_child(reading: RecordAnalysis, name: str, parents: str) -> None:
    """A partition has its parent's columns, and loses them with it. Making one reads nothing."""
    with reading.apart() as findings:
        reading.suspect.mentioned_in(parents)
    reading.define(name_parts(name), View(findings, uses=names_in(parents)))


def _view(reading: RecordAnalysis, sql: Sql) -> Relation:
    body = sql.outside_brackets(_BODY)
    relation = reading.statement(_without_options(sql[body.end() if body else 0 :]))
    if names := re.match(r"\s*\(([^()]*)\)", sql.code):
        return relation.renamed([parts[0] for parts in map(name_parts, names[1].split(",")) if parts])
    return relation


def _routine(reading: RecordAnalysis, sql: Sql) -> Relation:
    """Its names are looked up when it runs, on the search path of whoever calls it."""
    language = re.search(r"\bLANGUAGE\s+(\w+)", sql.mask, _FLAGS)
    place, effects = reading.place, len(reading.effects)
    reading.place = place._replace(search_path=None)
    if start := sql.outside_brackets(r"\b(?:BEGIN|RETURN)\b|\bAS\b(?=\s*\()"):
        for piece in sql[start.end() :].after("RETURN " * (start[0].lower() != "begin")).statements():
            reading.script(piece)
    elif language and language[1].lower() not in ("sql", "plpgsql"):
        reading.strings(sql)
    else:
        reading.code_in_strings(sql)
    reading.place = place
    del reading.effects[effects:]  # Nothing in it has run yet.
    return UNKNOWN


def _without_options(query: Sql) -> Sql:
    options = r"\bWITH\s+(?:(?:NO\s+)?DATA|NO\s+SCHEMA\s+BINDING|(?:\w+\s+)?CHECK\s+OPTION)\s*$"
    found = re.search(options, query.mask, _FLAGS)
    return query[: found.start()] if found else query
