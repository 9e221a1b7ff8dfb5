"""Forewarn's own queries, which are no reads.

A database that counts statements ignores comments, and would add to ours the runs of anyone who sends the same query
under the same login. The name of a WITH clause is part of what it tells apart. A warehouse lists each query as it
was sent, so there a comment marks them: it fits any statement, and keeps the order of the rows.
"""

import re

from governance.engine.usage.sql.sqltext import Sql

NAME = "forewarn_own_query"
_COMMENT = f"/* {NAME} */"
_OWN = re.compile(rf"\s*WITH (?:RECURSIVE )?`?{NAME}`? AS \(")
_WITH = re.compile(r"\s*WITH\s+(RECURSIVE\s+)?", re.IGNORECASE)


def as_own(query: str, dialect: str) -> str:
    clause = f"{NAME} AS (SELECT 1)"
    if found := _WITH.match(Sql.read(query, dialect).mask):
        return f"WITH {'RECURSIVE ' if found[1] else ''}{clause}, {query[found.end() :]}"
    return f"WITH {clause} {query}"


def is_own(text: str) -> bool:
    return bool(_OWN.match(text))


def with_own_comment(query: str) -> str:
    """It goes last, because Snowflake drops a comment that comes first."""
    return f"{query.strip()}\n{_COMMENT}"


def has_own_comment(text: str) -> bool:
    return text.endswith(_COMMENT)
