"""Rewrites that get valid SQL past sqlglot's parser without changing what it reads."""

import re
from collections.abc import Callable, Iterable

from governance.engine.usage.sql.sqltext import DOTTED_NAME, NAME, Sql

Replacement = str | Callable[[str], str] | None  # None keeps the first group and drops the rest
Rule = tuple[re.Pattern[str], Replacement]

_MAX_REPLACEMENTS = 500
_NAMES = rf"{NAME}(?:\s*,\s*{NAME})*"
_RESERVED = (
    "all|analy[sz]e|and|any|array|as|asc|asymmetric|between|both|by|case|cast|check|collate|column|constraint|create"
    "|cross|default|desc|distinct|do|else|end|escape|except|false|fetch|for|foreign|from|full|grant|group|having|ilike"
    "|in|inner|intersect|into|is|join|lateral|leading|left|like|limit|natural|not|null|offset|on|only|or|order|outer"
    "|overlaps|placing|primary|references|returning|right|select|similar|some|symmetric|table|then|to|trailing|true"
    "|union|unique|using|variadic|when|where|window|with"
)
_UNIT = "(?:year|month|day|hour|minute|second)"
_MODIFIERS = r"\s*\([-\d\s,]*\)"
_TYPE = (
    rf"(?:national\s+)?{DOTTED_NAME}(?:\s+(?:varying|precision)\b|(?<=interval)\s+{_UNIT}(?:\s+to\s+{_UNIT})?\b)?"
    rf"(?:{_MODIFIERS})?(?:\s+with(?:out)?\s+time\s+zone\b)?(?:\s+array\b)?(?:\s*\[\d*\])*"
)


def _rules(*rules: tuple[str, Replacement]) -> list[Rule]:
    return [(re.compile(pattern, re.IGNORECASE), replacement) for pattern, replacement in rules]


def _quoted(word: str) -> str:
    return f'"{word.lower()}"'


def _without_subscripts(text: str) -> str:
    return re.sub(r"\[[^\]]*\]", "", text)


# PostgreSQL that sqlglot would parse, but as something else. The first are plain names that other dialects reserve.
_MISREAD = _rules(
    (
        r"\b(?:semi|anti|asof|pivot|unpivot|qualify|apply|glob|regexp|rlike|xor|div|use|uncache|describe|list|map|struct"
        r"|nullable|connect_by_root|straight_join|partitioned_by)\b(?!\s*\()|"
        r"\binterval(?=\s*[-+*/\[])|(?:(?<=JOIN\s)|(?<=FROM\s))values\b(?!\s*\()",
        _quoted,
    ),
    (r"\[\s*:", "[1:"),
    (rf"\bINSERT\s+INTO\s+{DOTTED_NAME}\s*\((?!\s*SELECT\b)[^()\[]*\[[^()]*\)", _without_subscripts),
)
_MAY_BE_MISREAD = re.compile("|".join(pattern.pattern for pattern, _ in _MISREAD), re.IGNORECASE)

_OF_POSTGRES = _rules(
    (r"\b(?:alter|drop|lock|object|revoke|rollback)\b|(?<!no )\bothers\b|\b(?:cube|rollup)\b(?!\s*\()", _quoted),
    (rf"(?<=[\w\")]\.)(?<!\d\.)(?:{_RESERVED})\b|\b(?:set|values|filter|range)\b(?=\s*(?:[,.<]|$|WHERE\b))", _quoted),
    (rf"(?:\bAS\s+(?:{_RESERVED})|\b(?:all|analy[sz]e|and|case|in|is|like|not|or|table))\s*(?=,)", ""),
    (rf"\bAS\s+(?:{_RESERVED})\s+(?=FROM\b)", ""),
    (rf"::\s*{_TYPE}", "::text"),
    (rf"\bAS\s+(?!(?:{_RESERVED})\b|{NAME}\s*\)){_TYPE}(?=\s*\))", "AS text"),
    (r"\bAT\s+TIME\s+ZONE\b", " || "),
    (
        r"\bAT\s+LOCAL\b|\bIS\s+(?:NOT\s+)?JSON(?:\s+(?:VALUE|SCALAR|ARRAY|OBJECT))?(?:\s+WITH(?:OUT)?\s+UNIQUE\s+KEYS)?\b",
        "",
    ),
    (rf"\binterval(?:{_MODIFIERS})?\s*'[^']*'(?:\s*{_UNIT}(?:\s+to\s+{_UNIT})?\b(?:{_MODIFIERS})?)?", " '1' "),
    (rf"(?<![\w$.\"])(?!(?:{_RESERVED}|range|rows|groups|uescape)\b|\w'){_TYPE}\s*(?=')", " "),  # a literal's type
    (rf"\bTABLESAMPLE\s+{DOTTED_NAME}|\bREPEATABLE(?=\s*\()", "CROSS JOIN f"),
    (r"\*(?:<>|[<>]=?|=)", "="),
    (r"(?<=[(,])\s*(?:like|overlaps)(?=\s*\()|(?<=SELECT )like(?=\s*\()", " f"),
)

_OF_ANY = _rules(
    (r"%\(\w+\)s|%s\b", "NULL"),
    (r"^REPLACE\b", "INSERT"),
    (r"\bUSING\s*(?:[-+*/<>=~!@#%^&|?]+|OPERATOR\s*\([^()]*\))", ""),
    (r"\bOPERATOR\s*\([^()]*\)", " + "),
    (r"\bWHERE\s+CURRENT\s+OF\s+" + NAME, ""),
    (r"\bOVERRIDING\s+(?:SYSTEM|USER)\s+VALUE\b", ""),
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
    (r"\bINTO\s+(?:OUTFILE|DUMPFILE)\s+'[^']*'(?:(?!\bFROM\b).)*", ""),
    (rf"\bCOLLATE\s+{DOTTED_NAME}", " || 1 "),
    (r"\bSIMILAR\s+TO\b", " LIKE "),
    (r"\bSIMILAR\b|\bESCAPE\b", " || "),
    (r"\bLATERAL(?=\s+ROWS\s+FROM\b)", ""),
    (r"(\bROWS\s+FROM\s*\(.*?\))\s*AS\s*\([^()]*\)", None),
    (r"\bCOLLATION\s+FOR\b", "f"),
    (r"\|\|?/|@-@|!!|(?<=[(,=])\s*@(?=[\s(])", " "),
    (r"(?<=[\w)\]'\"\s])(?!->>?[^-+*/<>=~!@#%^&|?])[-+*/<>=]*[~!@#%^&|?][-+*/<>=~!@#%^&|?]*|<->|<<=|>>=", " + "),
)

# Functions with a grammar of their own, in which any name but these words may be a column.
_OWN_GRAMMAR = re.compile(
    r"\b(?:trim|xml(?:element|exists|forest|parse|pi|root|serialize|table)"
    r"|json(?:_(?:array|arrayagg|exists|object|objectagg|query|scalar|serialize|table|value))?)\s*\(",
    re.IGNORECASE,
)
_SUBQUERY = re.compile(r"\(\s*(?:SELECT|WITH|VALUES|TABLE)\b", re.IGNORECASE)
_ARGUMENT = re.compile(
    rf"{_SUBQUERY.pattern}|(?:::|\bAS\b|\bRETURNING\b|\bCOLUMNS\b\s*\(?|(?:(?<=element\()|(?<=pi\())\s*NAME\b)\s*{NAME}"
    rf"|(?:{_RESERVED}|[\d$]\w*)\b|(?P<name>(?>{DOTTED_NAME})(?:\.\*)?)(?!\s*\()|{DOTTED_NAME}",
    re.IGNORECASE,
)


def unambiguous(sql: Sql) -> Sql:
    """For PostgreSQL, before any parsing."""
    for match in reversed(list(re.finditer(rf"(?i)\bONLY\s*\(\s*({DOTTED_NAME})\s*\)", sql.mask))):
        sql = sql.replace(match.end(1), match.end(), " ").replace(match.start(), match.start(1), " ")
    return _applied(_MISREAD, sql) if _MAY_BE_MISREAD.search(sql.mask) else sql


def simplified(sql: Sql, dialect: str) -> Sql:
    """For a statement that did not parse as written."""
    sql = _with_values_selected(_with_join_bracketed(sql))
    if dialect == "postgres":
        sql = _applied(_OF_POSTGRES, _with_plain_calls(sql))
    return _applied(_OF_ANY, sql)


def _applied(rules: Iterable[Rule], sql: Sql) -> Sql:
    for pattern, replacement in rules:
        for match in reversed(list(pattern.finditer(sql.mask))[:_MAX_REPLACEMENTS]):
            start = max(match.start(), match.end(1)) if replacement is None else match.start()
            code = replacement(sql.text[start : match.end()]) if callable(replacement) else replacement
            sql = sql.replace(start, match.end(), code or " ")
    return sql


def _with_plain_calls(sql: Sql) -> Sql:
    """`xmlpi(NAME php, status)` becomes `f(1, status)`. An inner call is done before the one around it."""
    for call in reversed(list(_OWN_GRAMMAR.finditer(sql.mask))[:_MAX_REPLACEMENTS]):
        start = call.end() - 1
        if (end := sql.closing(start)) < len(sql.mask):
            is_query = _SUBQUERY.match(sql.mask, start)
            if arguments := [sql.text[start : end + 1]] if is_query else _arguments(sql, start, end):
                plain = f"{sql.text[: call.start()]} f({', '.join(arguments)}){sql.text[end + 1 :]}"
                sql = Sql.read(plain, "postgres")
    return sql


def _arguments(sql: Sql, start: int, end: int) -> list[str]:
    """The names and subqueries between two brackets. None at all where a subquery's own brackets are not clear."""
    found = ["1"]
    while match := _ARGUMENT.search(sql.mask, start, end):
        if match[0].lower() in ("select", "table"):
            return []
        start = sql.closing(match.start()) + 1 if match[0][0] == "(" else match.end()
        if match[0][0] == "(" or match["name"]:
            text = sql.text[match.start() : start]
            found.append(_quoted(text) if text.isidentifier() else text)
    return found


def _with_join_bracketed(sql: Sql) -> Sql:
    """sqlglot reads only one table after MERGE's USING."""
    using, when = sql.outside_brackets(r"\bUSING\b"), sql.outside_brackets(r"\bWHEN\s+(?:NOT\s+)?MATCHED\b")
    if not (using and when and sql[using.end() : when.start()].outside_brackets(r"\bJOIN\b")):
        return sql
    on = sql.mask.upper().rfind(" ON ", 0, when.start())
    return sql.replace(on, on, ")").replace(using.end(), using.end(), " (") if on > using.end() else sql


def _with_values_selected(sql: Sql) -> Sql:
    """sqlglot takes no WITH before VALUES."""
    values = sql.mask[:4].lower() == "with" and sql.outside_brackets(r"\b(?:VALUES|INSERT|MERGE|SELECT)\b")
    return sql.replace(values.start(), values.end(), "SELECT") if values and values[0].lower() == "values" else sql
