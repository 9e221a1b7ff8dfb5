"""Forewarn's own queries, which are no reads.

A comment could not mark them. A database that counts statements ignores comments, and would add to ours the runs of
anyone who sends the same query under the same login. The name of a WITH clause is part of what it tells apart.
"""

import re

_NAME = "forewarn_own_query"
_OWN = re.compile(rf"\s*WITH `?{_NAME}`? AS \(")


def as_own(query: str) -> str:
    return f"WITH {_NAME} AS (\n{query.rstrip().rstrip(';')}\n) SELECT * FROM {_NAME}"


def is_own(text: str) -> bool:
    return bool(_OWN.match(text))
