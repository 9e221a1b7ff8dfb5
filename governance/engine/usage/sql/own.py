"""Forewarn's own queries, which are no reads.

A database that counts statements ignores comments, and would add to ours the runs of anyone who sends the same query
under the same login. The name of a WITH clause is part of what it tells apart. A warehouse lists each query as it
was sent, so there a comment marks them: it fits any statement, and keeps the order of the rows.
"""

import re

_NAME = "forewarn_own_query"
_COMMENT = f"/* {_NAME} */"
_OWN = re.compile(rf"\s*WITH `?{_NAME}`? AS \(")


def as_own(query: str) -> str:
    return f"WITH {_NAME} AS (\n{query.rstrip().rstrip(';')}\n) SELECT * FROM {_NAME}"


def is_own(text: str) -> bool:
    return bool(_OWN.match(text))


def with_own_comment(query: str) -> str:
    """It goes last, because Snowflake drops a comment that comes first."""
    return f"{query.strip()}\n{_COMMENT}"


def has_own_comment(text: str) -> bool:
    return text.endswith(_COMMENT)
