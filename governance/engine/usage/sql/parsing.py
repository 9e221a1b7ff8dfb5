"""sqlglot's parser, set up so that it drops no part of a query and stops no scan."""

import logging
import re
from functools import cache

from sqlglot import Dialect, Parser, TokenType, exp

from governance.engine.usage.sql.rewrites import simplified, unambiguous
from governance.engine.usage.sql.sqltext import Sql

# Its warnings quote the query, and query text must never reach a log.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

MAX_STATEMENT = 300_000  # characters; a longer statement is not parsed

_GARBLED = re.compile(r"[\x00-\x08\x0e-\x1f\u200b\ufeff\ufffd]")  # sqlglot would take these for part of a name
_QUERIES = (exp.Query, exp.Values, exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.MultitableInserts, exp.Pivot)


def parse(sql: Sql, dialect: str) -> exp.Expr | None:
    """The tree of one query or DML statement, or None where it is not understood."""
    return parse_rewritten(sql, dialect)[0]


def parse_rewritten(sql: Sql, dialect: str) -> tuple[exp.Expr | None, Sql]:
    """As `parse`, with the text that was really parsed. The positions in the tree are that text's."""
    if len(sql.text) > MAX_STATEMENT or _GARBLED.search(sql.code):
        return None, sql
    if dialect == "postgres":
        sql = unambiguous(sql)
    if tree := _parse(sql.text, dialect):
        return tree, sql
    sql = simplified(sql, dialect)
    return _parse(sql.text, dialect), sql


@cache
def keywords(dialect: str) -> frozenset[str]:
    """Words that may be in a query without naming anything."""
    language = Dialect.get_or_raise(dialect)
    phrases = [*language.tokenizer_class.KEYWORDS, *language.VALID_INTERVAL_UNITS]
    grammar = "zone local nulls last first value key share mode nowait skip locked ties others current matched source"
    return frozenset(f"{' '.join(phrases)} {grammar} target action path name version position language".lower().split())


def _parse(text: str, dialect: str) -> exp.Expr | None:
    language = Dialect.get_or_raise(dialect)
    try:
        trees = _parser(dialect)(dialect=language).parse(language.tokenize(text), text)
    except Exception:  # Odd input draws errors of every kind from sqlglot, and none may stop a scan.
        return None
    return trees[0] if len(trees) == 1 and isinstance(trees[0], _QUERIES) else None


@cache
def _parser(dialect: str) -> type[Parser]:
    """PostgreSQL has no lambdas or `list[1]` literals, and sqlglot's typed functions drop some of their arguments."""
    base = Dialect.get_or_raise(dialect).parser_class
    if dialect != "postgres":
        return base
    lambdas = {token: build for token, build in base.LAMBDAS.items() if token != TokenType.ARROW}
    try:
        rules = {"FUNCTIONS": {}, "LAMBDAS": lambdas, "ARRAY_CONSTRUCTORS": {"ARRAY": exp.Array}}
        plain = type("PlainParser", (base,), rules)
        plain()
    except TypeError:  # sqlglot's compiled build allows no subclasses
        return base
    return plain
