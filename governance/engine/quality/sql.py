"""Building blocks for DuckDB SQL. Whatever a user wrote enters a query through `literal` or `identifier`."""

import re
from collections.abc import Callable, Iterable

TRUE, FALSE = "true", "false"
NO_TEXT = "NULL::VARCHAR"

Let = Callable[[str], str]
"""Takes an expression and gives back something that stands for it."""

_BOUND_NAME = re.compile(r"\bv\d+_\b")


def literal(text: str) -> str:
    # DuckDB's strings are UTF-8, which has no lone surrogates, and its parser stops at a NUL.
    clean = text.encode(errors="backslashreplace").decode()
    quoted = "'" + clean.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"
    return f"({quoted})" if "\0" in text else quoted


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""').replace("\0", "") + '"'


def literals(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(literal, texts))}]::VARCHAR[]"


def any_of(conditions: Iterable[str]) -> str:
    return "(" + (" OR ".join(f"({each})" for each in conditions if each != FALSE) or FALSE) + ")"


def all_of(conditions: Iterable[str]) -> str:
    return "(" + (" AND ".join(f"({each})" for each in conditions if each != TRUE) or TRUE) + ")"


def one_of(value: str, choices: list[str]) -> str:
    return f"{value} IN ({', '.join(choices)})" if choices else FALSE


def when(condition: str, value: str) -> str:
    return value if condition == TRUE else f"CASE WHEN {condition} THEN {value} END"


def matches(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {literal(pattern)})"


def counted(condition: str, let: Let) -> str:
    """How many rows meet the condition. Counting what is not NULL is several times as fast as `count_if`."""
    if condition in (TRUE, FALSE):
        return "count(*)" if condition == TRUE else "0"
    return f"count({let(when(condition, TRUE))})"


def inline(expression: str) -> str:
    """The `Let` for the inside of a lambda, where nothing can be named."""
    return f"({expression})"


class Bindings:
    """Named expressions, each computed once a row. DuckDB would compute a repeated one again inside every CASE."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._expressions: dict[str, str] = {}
        self._depths: dict[str, int] = {}

    def let(self, expression: str) -> str:
        if expression.isidentifier():
            return expression
        if expression not in self._names:
            name = f"v{len(self._names)}_"
            self._depths[name] = 1 + max((self._depths[used] for used in self.used_by(expression)), default=0)
            self._names[expression], self._expressions[name] = name, expression
        return self._names[expression]

    def used_by(self, sql: str) -> list[str]:
        return [name for name in dict.fromkeys(_BOUND_NAME.findall(sql)) if name in self._depths]

    def over(self, relation: str, sql: str) -> str:
        """The relation, with a column for each name that `sql` needs."""
        layers: dict[int, list[str]] = {}
        for name in self._needed_by(sql):
            layers.setdefault(self._depths[name], []).append(f"{self._expressions[name]} AS {name}")
        for depth in sorted(layers):
            relation = f"(SELECT *, {', '.join(layers[depth])} FROM {relation})"
        return relation

    def _needed_by(self, sql: str) -> list[str]:
        needed = set(self.used_by(sql))
        for name in reversed(self._expressions):
            if name in needed:
                needed.update(self.used_by(self._expressions[name]))
        return [name for name in self._expressions if name in needed]
