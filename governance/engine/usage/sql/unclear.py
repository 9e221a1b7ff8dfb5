"""Signs that a statement's tables cannot be told: it was cut off with no mark of that, or it builds their names."""

import re

from sqlglot import exp

from governance.engine.usage.sql.mentions import names_in
from governance.engine.usage.sql.sqltext import DOTTED_NAME, Sql

_FLAGS = re.IGNORECASE | re.DOTALL
_INSERTS_VALUES = re.compile(rf"\s*INSERT\s+(?:IGNORE\s+)?INTO\s+{DOTTED_NAME}\s*(?:\([^()]*\)\s*)?VALUES\b", _FLAGS)
_OPEN_END = re.compile(r"(?:[,=<>+|]|[a-z_\"]\.|\.\.\.|…|\b(?:FROM|JOIN|WHERE|AND|OR|ON|UNION|BY|WHEN|THEN))\Z", _FLAGS)
_NO_COLUMN = re.compile(r"current_\w+|\w*user|sys\w+|local\w+|utc_\w+")
SHORTEST_CUT = 250  # characters. No export cuts a statement shorter.
_MAKES_NO_READ = re.compile(
    r"\s*(?:GRANT|REVOKE|DROP|ALTER|COMMENT|ANALYZE|VACUUM|TRUNCATE|REINDEX|LOCK|SET|NOTIFY|CREATE(?!.*\bSELECT\b))\b",
    _FLAGS,
)
_TABLE_TO_COME = re.compile(r"\b(?:FROM|JOIN|UPDATE|COPY|TABLE)\s+(?:ONLY\s+)?[\w.\"`]*(?:%|\{|\Z)", _FLAGS)


def only_inserts_values(sql: Sql) -> bool:
    return bool(_INSERTS_VALUES.match(sql.mask)) and "select" not in sql.mask.lower()


def has_open_quote(sql: Sql) -> bool:
    return sql.mask[-1:] not in (sql.code[-1:], sql.text[-1:])  # The mask closes it.


def ends_early(sql: Sql) -> bool:
    """With a bracket or a quote still open, or where more must follow."""
    mask = sql.mask
    return (
        has_open_quote(sql) or mask.count("(") > mask.count(")") or bool(_OPEN_END.search(mask, max(0, len(mask) - 12)))
    )


def names_columns(sql: Sql, tree: exp.Expr | None) -> bool:
    """For a SELECT with no FROM, which no database would have run if it names a column."""
    if tree is None:
        return len(sql.text) >= SHORTEST_CUT
    return any(not _NO_COLUMN.fullmatch(column.name.lower()) for column in tree.find_all(exp.Column))


def names_a_table(sql: Sql) -> bool:
    return bool(names_in(sql.after("SELECT ")).tables or re.search(r"(?i)\bTABLES?\s+[\w\"`]", sql.mask))


def builds_table_names(strings: list[str]) -> bool:
    """For SQL that is put together from these strings as it runs."""
    if strings and _MAKES_NO_READ.match(strings[0]):
        return False
    has_table = any(re.search(r"(?i)\b(?:FROM|UPDATE|INTO|COPY)\s+[\w\"`]", string) for string in strings)
    return not has_table or any(map(_TABLE_TO_COME.search, strings))
