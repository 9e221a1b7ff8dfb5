"""Whether a statement is of a kind that a log of writes alone would hold."""

import re

from governance.engine.usage.sql.sqltext import Sql

_PLAIN_WRITE = re.compile(r"\s*+(?:insert|update|delete)\b", re.IGNORECASE)
# What log_statement = 'mod' logs. One such statement gets the whole of a record with several logged.
_WRITE = re.compile(
    r"(?:^|;)[\s(]*+(?:truncate|create|alter|drop|grant|revoke|comment|refresh|reindex|cluster|security|reassign"
    r"|import|execute|prepare|explain|replace|load|copy\s(?![^;]*\sto\s))\b"
    r"|\b(?:insert|(?<!for )(?<!key )update|delete|merge|into)\b",
    re.IGNORECASE,
)
_HOUSEKEEPING = re.compile(r"\s*+(?:begin|start|commit|end|rollback|savepoint|release|set|use)\b[^;]*+;?\s*+", re.I)


def is_write(query: str, dialect: str = "postgres") -> bool:
    return bool(_PLAIN_WRITE.match(query) or _WRITE.search(Sql.read(query, dialect).mask))


def is_housekeeping(query: str) -> bool:
    """What a feed of changes holds beside the changes."""
    return bool(_HOUSEKEEPING.fullmatch(query))
