"""ODCS's word for a SQL type."""

import re

from governance.engine.formats.draft import Node
from governance.engine.types import parse_type

_LOGICAL = (
    (r"u?int\d+|year", "integer"),
    (r"float.*|double.*|decimal.*|bignumeric|(small)?money", "number"),
    (r"boolean", "boolean"),
    (r"date(32)?", "date"),
    (r"timestamp.*|(small)?datetime.*", "timestamp"),
    (r"time", "time"),
    (r"array", "array"),
    (r"jsonb?|variant|struct|super|hstore|map", "object"),
)


def classify(column: Node, dialect: str) -> None:
    if column.logical or not column.physical:
        return
    parsed = parse_type(column.physical, dialect)
    is_whole = parsed.name == "decimal" and parsed.scale == 0 and dialect in ("snowflake", "oracle")
    found = (logical for pattern, logical in _LOGICAL if re.fullmatch(pattern, parsed.name))
    column.logical = "integer" if is_whole else next(found, "string")
