"""Field paths. They are tuples, so that `id` is no prefix of `id_token`; text is only how they are written."""

import re
from functools import lru_cache

from governance.engine.errors import InputError

FieldPath = tuple[str, ...]
"""`("orders", "lines", "[]", "sku")`. One part names a table, and none names the whole contract."""

ITEMS = "[]"
ROWS = "(rows)"  # what count(*) reads: it lies in a table, and in none of its fields

_NEEDS_QUOTES = re.compile(r'[."\[\]]|^\s|\s$|^$')
_PART = re.compile(r'(?:"((?:[^"]|"")*)"|([^."\[\]]+))((?:\[\])*)(?:\.(?!\Z)|\Z)')


def format_path(path: FieldPath) -> str:
    text = ""
    for part in path:
        if part == ITEMS and text:
            text += ITEMS
        else:
            name = '"' + part.replace('"', '""') + '"' if _NEEDS_QUOTES.search(part) else part
            text += f".{name}" if text else name
    return text


@lru_cache(maxsize=8192)
def parse_path(text: str) -> FieldPath:
    parts: list[str] = []
    position = 0
    while position < len(text):
        match = _PART.match(text, position)
        if not match:
            raise InputError(f"{text[:200]!r} is not a field path. Write it like orders.lines[].sku.")
        quoted, plain, brackets = match.groups()
        parts.append(plain if quoted is None else quoted.replace('""', '"'))
        parts.extend([ITEMS] * (len(brackets) // 2))
        position = match.end()
    return tuple(parts)


def contains(parent: FieldPath, path: FieldPath) -> bool:
    """Whether `path` is `parent` or lies inside it."""
    return path[: len(parent)] == parent


def enclosing(path: FieldPath) -> list[FieldPath]:
    """Every path that contains this one, from the whole contract's down to its own."""
    return [path[:length] for length in range(len(path) + 1)]


def overlaps(one: FieldPath, other: FieldPath) -> bool:
    """Whether a change to one reaches whoever uses the other."""
    return one[: len(other)] == other[: len(one)]
