"""Procedural code, such as a DO block or a BigQuery script, taken apart into plain queries."""

import re
from collections.abc import Iterator

from governance.engine.usage.sqltext import DOTTED_NAME, NAME, Sql

_FLAGS = re.IGNORECASE | re.DOTALL
_NOISE = re.compile(r"<<\w+>>|(?:DECLARE|BEGIN(?:\s+ATOMIC)?|ELSE|LOOP|EXCEPTION|REPEAT|RETURN\s+QUERY)\b", _FLAGS)
_CONDITION = re.compile(rf"(?:IF|ELSE?IF|WHEN|WHILE|CASE)\b|FOR(?:EACH)?\s+{NAME}(?:\s*,\s*{NAME})*\s+IN\b", _FLAGS)
_VALUE = re.compile(
    rf"(?:PERFORM|RETURN(?:\s+NEXT)?|ASSERT|(?:EXIT|CONTINUE)\s+WHEN|RAISE(?:\s+\w+)?|OPEN\s+{NAME}.*?\bFOR)\b"
    r"|[^(']*?(?:\([\d\s,]*\)\s*)?(?::=|\bDEFAULT\b|\bCURSOR\b.*?\b(?:FOR|IS)\b)"
    rf"|(?:SET\s+)?(?:@*{DOTTED_NAME}|\([^()]*\))\s*=",
    _FLAGS,
)
_STATEMENT = re.compile(
    r"(?:SELECT|WITH|INSERT|UPDATE|DELETE|MERGE|EXECUTE|CREATE|ALTER|DROP|TRUNCATE|COPY|CALL|TABLE)\b", _FLAGS
)
_INTO = rf"\bINTO\s+(?:STRICT\s+)?[:@]?{DOTTED_NAME}(?:\s*,\s*[:@]?{DOTTED_NAME})*"


def queries(piece: Sql) -> Iterator[Sql]:
    """The statements in the text between two semicolons. An expression is given as a SELECT of it."""
    while (piece := piece.strip()).mask:
        if noise := _NOISE.match(piece.mask):
            piece = piece[noise.end() :]
        elif (opening := _CONDITION.match(piece.mask)) and (end := piece.outside_brackets(r"\b(?:THEN|LOOP|DO)\b")):
            yield _as_query(piece[opening.end() : end.start()])
            piece = piece[end.end() :]
        else:
            value = None if _STATEMENT.match(piece.mask) else _VALUE.match(piece.mask)
            yield _as_query(piece[value.end() :]) if value else _without_into(piece)
            return


def _as_query(part: Sql) -> Sql:
    part = part.strip()
    return part if _STATEMENT.match(part.mask) else part.after("SELECT ")


def _without_into(statement: Sql) -> Sql:
    into = statement.outside_brackets(rf"(?<!INSERT\s)(?<!MERGE\s){_INTO}")
    is_target = into and re.search(r"(?i)\b(?:INSERT|MERGE|COPY)\s*$", statement.mask[: into.start()])
    return statement.replace(into.start(), into.end(), " ") if into and not is_target else statement
