"""A function's argument types in one spelling, which tells it from others of its name."""

import re

from governance.engine.usage.sql.sqltext import Sql

_SPELLINGS = {
    "int": "integer",
    "int4": "integer",
    "int8": "bigint",
    "int2": "smallint",
    "bool": "boolean",
    "decimal": "numeric",
    "float": "float8",
    "double precision": "float8",
    "real": "float4",
    "character varying": "varchar",
    "character": "char",
    "bit varying": "varbit",
    "timestamp with time zone": "timestamptz",
    "timestamp without time zone": "timestamp",
    "time with time zone": "timetz",
    "time without time zone": "time",
}
_SPELLING = re.compile(rf"\b(?:{'|'.join(sorted(_SPELLINGS, key=len, reverse=True))})\b")


def split_list(sql: Sql) -> list[Sql]:
    """The items between the commas that are in no bracket."""
    items, depth, start = [], 0, 0
    for mark in re.finditer(r"[()\[\],]", sql.mask):
        depth += (mark[0] in "([") - (mark[0] in ")]")
        if mark[0] == "," and depth == 0:
            items.append(sql[start : mark.start()].strip())
            start = mark.end()
    return [item for item in (*items, sql[start:].strip()) if item.mask]


def argument_types(sql: Sql) -> str:
    """From the text after the function's name. Empty where it lists no arguments, as `DROP FUNCTION f` may."""
    sql = sql.strip()
    if not sql.mask.startswith("("):
        return ""
    types = []
    for argument in split_list(sql[1 : sql.closing(0)]):
        text = re.split(r"\bdefault\b|=", argument.code.lower())[0]
        text = " ".join(re.sub(r"\([^()]*\)", " ", text).split()).replace(" [", "[")
        words = _SPELLING.sub(lambda found: _SPELLINGS[found[0]], text).split()
        if words and "out" not in words[:2]:
            types.append(words[-1].rpartition(".")[2])
    return f"({', '.join(types)})"
