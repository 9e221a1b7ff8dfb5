"""Values that PostgreSQL works out once a row. It would parse a column's text again for every check of it."""

import re
from collections import defaultdict
from typing import NamedTuple

_REFERENCE = re.compile(r"forewarn_values\w+\.\w+")
_MOST_IN_A_JOIN = 1000  # a query has at most 1,664 columns


class _Named(NamedTuple):
    join: str
    depth: int
    column: str  # the expression, with its name


class Laterals:
    def __init__(self) -> None:
        self._named: dict[str, _Named] = {}  # by the SQL that stands for it

    def let(self, expression: str, *, label: str, depth: int) -> str:
        """SQL that stands for the expression, which may use those of a lesser depth."""
        count = len(self._named)
        join = f"forewarn_values{depth}_{count // _MOST_IN_A_JOIN}"
        name = f"v{count}_{re.sub(r'[^a-z0-9]+', '_', label.lower())[:40]}"
        self._named[f"{join}.{name}"] = _Named(join, depth, f"{expression} AS {name}")
        return f"{join}.{name}"

    def joins(self, sql: str) -> list[str]:
        """For the values that `sql` needs. OFFSET keeps the planner from writing each out in its place again."""
        needed = set(_REFERENCE.findall(sql))
        for reference in reversed(self._named):
            if reference in needed:
                needed.update(_REFERENCE.findall(self._named[reference].column))
        columns = defaultdict(list)
        for reference, named in sorted(self._named.items(), key=lambda each: each[1].depth):
            if reference in needed:
                columns[named.join].append(named.column)
        return [
            "CROSS JOIN LATERAL (SELECT\n    " + ",\n    ".join(own) + f"\n  OFFSET 0) AS {join}"
            for join, own in columns.items()
        ]
