"""Procedural code, such as a DO block or a BigQuery script, taken apart into plain queries."""

import re
from collections.abc import Iterator

from governance.engine.usage.sql.sqltext import DOTTED_NAME, NAME, Sql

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
_ROUTINE = re.compile(r"CREATE\b[^(]*?\b(?:FUNCTION|PROCEDURE|TRIGGER|TASK|EVENT)\b", _FLAGS)
_RULE = re.compile(r"CREATE\s+(?:OR\s+REPLACE\s+)?RULE\b", _FLAGS)
_BEGIN = re.compile(r"\bBEGIN\b(?!\s*(?:$|TRANSACTION\b))", _FLAGS)
_END = re.compile(r"END(?:\s+(?!IF|LOOP|WHILE|REPEAT|FOR|CASE)\w+)?\s*", _FLAGS)
_INTO = rf"\bINTO\s+(?:STRICT\s+)?[:@]?{DOTTED_NAME}(?:\s*,\s*[:@]?{DOTTED_NAME})*"


def statements(sql: Sql) -> Iterator[Sql]:
    """As `Sql.statements`, but a routine whose body is BEGIN ... END stays whole, and so does a rule's bracket."""
    start, depth, is_rule = 0, 0, False
    for piece in re.finditer(r"[^;\s][^;]*", sql.mask):
        start = start if depth else piece.start()
        is_rule = is_rule if depth else bool(_RULE.match(piece[0]))
        if is_rule:
            depth = max(0, depth + piece[0].count("(") - piece[0].count(")"))
        elif depth or _ROUTINE.match(piece[0]):
            depth = max(0, depth + len(_BEGIN.findall(piece[0])) - bool(_END.fullmatch(piece[0])))
        if not depth:
            yield sql[start : piece.end()].strip()
    if depth:  # Its end was not found, so the rest may be other statements.
        yield from sql[start:].statements()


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
