"""The tables and functions that a text names, found without parsing it."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from governance.engine.usage.catalog import Location
from governance.engine.usage.schema.objects import location_of
from governance.engine.usage.sql.built_ins import is_built_in_function
from governance.engine.usage.sql.sqltext import NAME, Sql, name_parts

_PROJECT = r"(?:\w++-(?=[\w-]{0,60}\.))*+"  # BigQuery's may have dashes
OBJECT_NAME = rf"{_PROJECT}{NAME}(?:\s*\.\s*{NAME})*+"
_TOKEN = re.compile(rf"(?P<name>{OBJECT_NAME})(?P<call>(?=\s*\())?|::|[^\s]")
_DEFINED = re.compile(
    rf"(?<![\w$])({NAME})\s*(?:\([^()]*\)\s*)?\bAS\s*(?:NOT\s+)?(?:MATERIALIZED\s*)?\(", re.IGNORECASE
)
_STARTS_QUERY = {"select", "delete", "update", "merge", "perform"}
_TAKE_FROM = {"extract", "substring", "substr", "trim", "overlay", "position"}  # whose FROM is followed by no table
_BEFORE_TABLE = {"only", "lateral"}
_ENDS_TABLES = {
    *("where", "group", "order", "having", "limit", "offset", "fetch", "window", "qualify", "union", "intersect"),
    *("except", "minus", "returning", "for", "set", "select", "values", "with", "into", "when", "loop", "then", ";"),
}
_BEFORE_VALUE = {
    *("select", "from", "join", "where", "and", "or", "not", "on", "by", "then", "else", "when", "case", "distinct"),
    *("having", "lateral", "call", "like", "ilike", "between", "returning", "limit", "perform", "return", "if", "in"),
}


class Names(NamedTuple):
    tables: set[Location]
    calls: set[Location]  # of functions that PostgreSQL does not bring


@dataclass(slots=True)
class _Brackets:
    is_query: bool = False
    lists_tables: bool = False


def names_in(sql: Sql) -> Names:
    found = Names(set(), set())
    own = {name.lower().strip('"`') for name in _DEFINED.findall(sql.code)}  # the names given by WITH
    stack, before, expects_table = [_Brackets()], "", False
    for token in _TOKEN.finditer(sql.mask):
        word, level = token[0].lower(), stack[-1]
        if word == "(":
            stack.append(_Brackets(is_query=level.is_query and before not in _TAKE_FROM, lists_tables=expects_table))
        elif word == ")":
            stack = stack[:-1] or stack
            expects_table = False
        elif word in _ENDS_TABLES or word in _STARTS_QUERY:
            level.is_query |= word in _STARTS_QUERY
            level.lists_tables = expects_table = False
        elif word in ("from", "join") or (word == "table" and before in ("", "(", ";") and token["call"] is None):
            expects_table = word != "from" or (level.is_query and before != "distinct")
            level.lists_tables |= expects_table
        elif word == "view" and before == "lateral":  # Its commas part the names of columns.
            level.lists_tables = False
        elif word == ",":
            expects_table = level.lists_tables
        elif word not in _BEFORE_TABLE:
            if token["name"] and (expects_table or token["call"] is not None):
                _add(found, sql, token, before, own)
            expects_table = False
        before = word
    return found


def hidden_by_with(sql: Sql) -> set[Location]:
    """The tables that `names_in` takes for names given by WITH, as in `WITH orders AS (SELECT * FROM orders)`."""
    if re.search(r"(?i)\bRECURSIVE\b", sql.mask):
        return set()
    found = set()
    for defined in _DEFINED.finditer(sql.code):
        name = location_in(defined[1])
        body = sql[defined.end() : sql.closing(defined.end() - 1)]
        if name.name in body.code.lower() and name in names_in(body).tables:
            found.add(name)
    return found


def location_in(text: str) -> Location:
    project = re.match(r"([\w-]+-[\w-]+)\.", text)
    return location_of((project[1], *name_parts(text[project.end() :])) if project else name_parts(text))


def _add(found: Names, sql: Sql, token: re.Match[str], before: str, own: set[str]) -> None:
    text = sql.code[token.start() : token.end()]
    location = location_in(text)
    if not any(location) or text[0] in "$0123456789" or (not location.schema and location.name in own):
        return
    if token["call"] is None:
        if sql.mask[token.end() : token.end() + 1] != "*" and not text.endswith("*`"):
            found.tables.add(location)
    elif _may_precede_a_call(before) and not is_built_in_function(location):
        found.calls.add(location)


def _may_precede_a_call(word: str) -> bool:
    """After a name or a bracket, `x(a, b)` is an alias with its columns."""
    return word in _BEFORE_VALUE or not (word[-1:].isalnum() or word[-1:] in ("_", '"', "`", ")", ":"))
