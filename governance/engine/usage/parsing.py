"""sqlglot's parser, and the rewrites that get valid SQL past it without changing what the SQL reads."""

import logging
import re
from functools import cache

from sqlglot import Dialect, Parser, TokenType, exp

from governance.engine.usage.sqltext import DOTTED_NAME, NAME, Sql

# Its warnings quote the query, and query text must never reach a log.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

MAX_STATEMENT = 1_000_000  # characters; a longer statement is not parsed

_GARBLED = re.compile(r"[\x00-\x08\x0e-\x1f\u200b\ufeff\ufffd]")  # sqlglot would take these for part of a name
_NAMES = rf"{NAME}(?:\s*,\s*{NAME})*"
_FOREIGN_KEYWORDS = re.compile(  # plain names in PostgreSQL, which sqlglot takes for other dialects' keywords
    r"\b(?:semi|anti|asof|pivot|unpivot|qualify|apply|glob|regexp|rlike|xor|div|use|uncache|describe)\b(?!\s*\()",
    re.IGNORECASE,
)
_QUERIES = (exp.Query, exp.Values, exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.MultitableInserts, exp.Pivot)

# Tried only on a statement that did not parse as written.
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"%\(\w+\)s|%s\b", "NULL"),
        (r"^REPLACE\b", "INSERT"),
        (r"\bOPERATOR\s*\([^()]*\)", " + "),
        (r"\bWHERE\s+CURRENT\s+OF\s+" + NAME, ""),
        (r"\bOVERRIDING\s+(?:SYSTEM|USER)\s+VALUE\b", ""),
        (r"\bUSING\s*(?:[<>~=]+)", ""),
        (rf"(\bUSING\s*\([^()]*\))\s*AS\s+{NAME}", None),
        (r"(\bBETWEEN)\s+A?SYMMETRIC\b", None),
        (r"\bIS\s+(?:NOT\s+)?(?:(?:NFK?[CD]\s+)?NORMALIZED|DOCUMENT)\b", " IS NULL"),
        (r"(\bGROUP\s+BY)\s+DISTINCT\b", None),
        (rf"\bSEARCH\s+(?:DEPTH|BREADTH)\s+FIRST\s+BY\s+{_NAMES}\s+SET\s+{NAME}", ""),
        (rf"\bCYCLE\s+{_NAMES}\s+SET\s+{NAME}(?:\s+TO\s+.+?\s+DEFAULT\s+.+?)?\s+USING\s+{NAME}", ""),
        (
            rf"\bFOR\s+(?:UPDATE|NO\s+KEY\s+UPDATE|SHARE|KEY\s+SHARE)(?:\s+OF\s+{_NAMES})?(?:\s+NOWAIT|\s+SKIP\s+LOCKED)?",
            "",
        ),
        (r"\bFOR\s+READ\s+ONLY\b|\bLOCK\s+IN\s+SHARE\s+MODE\b|\bVARIADIC\b", ""),
        (rf"\bINTO\s+(?:OUTFILE|DUMPFILE)\s+'[^']*'(?:(?!\bFROM\b).)*|\bCOLLATE\s+{DOTTED_NAME}", ""),
        (r"\bSIMILAR\s+TO\b", " LIKE "),
        (r"\bSIMILAR\b", " || "),
        (rf"(\bINSERT\s+INTO\s+{DOTTED_NAME})\s*\((?!\s*SELECT\b)[^()\[]*\[[^()]*\)", None),
        (r"\b(?:point|box|line|lseg|circle|polygon|path|tsquery|tsvector|macaddr|cidr|jsonpath)\s+(?=')", ""),
        (r"(::\s*\w+)\s+ARRAY\b|\bNATIONAL(?=\s+CHAR)", None),
        (r"\bESCAPE\b|\bPASSING\s+BY\s+(?:REF|VALUE)\b", " || "),
        (r"\bxmlserialize\s*\(\s*(?:CONTENT|DOCUMENT)\b", "CAST("),
        (r"\bxmlparse\s*\(\s*(?:CONTENT|DOCUMENT)\b|\bjson_object\s*\((?![^()]*(?::|\bVALUE\b))", "f("),
        (r"\bxmlexists\s*\(\s*'[^']*'\s*PASSING\b", "f("),
        (r"\bAS\s+(?:from|select|table|end|order|group|limit|desc|all|to|default)\b(?=\s*(?:,|FROM\b))", ""),
        (r"\bLATERAL(?=\s+ROWS\s+FROM\b)", ""),
        (r"(\bROWS\s+FROM\s*\(.*?\))\s*AS\s*\([^()]*\)", None),
        (r"\bCOLLATION\s+FOR\b", "f"),
        (r"\|\|?/|@-@|!!|(?<=[(,=])\s*@(?=[\s(])", " "),
        (r"(?<=[\w)\]'\"\s])(?!->>?[^-+*/<>=~!@#%^&|?])[-+*/<>=]*[~!@#%^&|?][-+*/<>=~!@#%^&|?]*|<->|<<=|>>=", " + "),
    ]
]


def parse(sql: Sql, dialect: str) -> exp.Expr | None:
    """The tree of one query or DML statement, or None where it is not understood."""
    if len(sql.text) > MAX_STATEMENT or _GARBLED.search(sql.code):
        return None
    if dialect == "postgres":
        sql = _without_misread_syntax(sql)
    return _parse(sql.text, dialect) or _parse(_rewritten(sql, dialect).text, dialect)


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
    """PostgreSQL has no lambdas, and sqlglot's typed functions drop some of their arguments, so both are off."""
    base = Dialect.get_or_raise(dialect).parser_class
    if dialect != "postgres":
        return base
    lambdas = {token: build for token, build in base.LAMBDAS.items() if token != TokenType.ARROW}
    try:
        plain = type("PlainParser", (base,), {"FUNCTIONS": {}, "LAMBDAS": lambdas})
        plain()
    except TypeError:  # sqlglot's compiled build allows no subclasses
        return base
    return plain


def _without_misread_syntax(sql: Sql) -> Sql:
    """sqlglot takes `ONLY (orders)` for a function call."""
    for match in reversed(list(re.finditer(rf"(?i)\bONLY\s*\(\s*({DOTTED_NAME})\s*\)", sql.mask))):
        sql = sql.replace(match.end(1), match.end(), " ").replace(match.start(), match.start(1), " ")
    return sql


def _with_join_bracketed(sql: Sql) -> Sql:
    """sqlglot reads only one table after MERGE's USING."""
    using, when = sql.outside_brackets(r"\bUSING\b"), sql.outside_brackets(r"\bWHEN\s+(?:NOT\s+)?MATCHED\b")
    if not (using and when and sql[using.end() : when.start()].outside_brackets(r"\bJOIN\b")):
        return sql
    on = sql.mask.upper().rfind(" ON ", 0, when.start())
    return sql.replace(on, on, ")").replace(using.end(), using.end(), " (") if on > using.end() else sql


def _with_names_quoted(sql: Sql) -> Sql:
    for match in reversed(list(_FOREIGN_KEYWORDS.finditer(sql.mask))[:500]):
        sql = sql.replace(match.start(), match.end(), f'"{match[0].lower()}"')
    return sql


def _with_values_selected(sql: Sql) -> Sql:
    """sqlglot takes no WITH before VALUES."""
    values = sql.mask[:4].lower() == "with" and sql.outside_brackets(r"\b(?:VALUES|INSERT|MERGE|SELECT)\b")
    return sql.replace(values.start(), values.end(), "SELECT") if values and values[0].lower() == "values" else sql


def _rewritten(sql: Sql, dialect: str) -> Sql:
    sql = _with_values_selected(_with_join_bracketed(sql))
    if dialect == "postgres":
        sql = _with_names_quoted(sql)
    for pattern, replacement in _REWRITES:
        for match in reversed(list(pattern.finditer(sql.mask))[:500]):
            start = max(match.start(), match.end(1)) if replacement is None else match.start()  # None keeps a group
            sql = sql.replace(start, match.end(), replacement or " ")
    return sql
