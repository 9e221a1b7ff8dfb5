"""Reads a physical type, as any system spells it, into one form."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from governance.engine.types.aliases import BY_DIALECT, COMMON, DEFAULT_SIZES, UNLIMITED_LENGTHS

MAX_NESTING = 32
HAVE_LENGTH = frozenset({"text", "ntext", "char", "nchar", "bytes", "binary", "varbit"})
HAVE_DIGITS = frozenset({"decimal", "bignumeric"})
TIMES = frozenset({"timestamp", "timestamptz", "timestampltz", "time", "timetz"})

_CONTAINER = re.compile(r"(array|list|map|struct|record|row|union|nullable|lowcardinality) ?[<(](.*)[>)]")
_SIZED = re.compile(r"([^()]+?) ?\((max|\*|\d{1,12})(?: char| byte)?(?:,(-?\d{1,6}))?\) ?([^()]*)")
_MEMBER = re.compile(r"""[`"]?([^`": ]+)[`"]?[: ]+(.+)""")


class Type(NamedTuple):
    name: str
    max_length: int | None = None
    precision: int | None = None
    scale: int | None = None
    has_timezone: bool | None = None
    members: tuple[tuple[str, Type], ...] = ()  # a container's, under the names that its fields would have

    def __str__(self) -> str:
        sizes = ",".join(str(size) for size in (self.max_length, self.precision, self.scale) if size is not None)
        members = ",".join(f"{name}:{member}" if name else str(member) for name, member in self.members)
        return self.name + "tz" * bool(self.has_timezone) + (sizes and f"({sizes})") + (members and f"<{members}>")


@lru_cache(maxsize=4096)
def parse_type(text: str, dialect: str = "") -> Type:
    tidy = re.sub(r" (?=[,:<>()\]])|(?<=[,:<(\[]) ", "", " ".join(text.lower().split()))
    return _parse(re.sub(r"^\[(\w*[a-z]\w*)\]", r"\1", tidy), dialect, 0)


def _parse(text: str, dialect: str, depth: int) -> Type:
    if depth > MAX_NESTING:
        return Type(text)
    if text.endswith(("[]", " array")):
        item = text.removesuffix("[]") if text.endswith("[]") else text.removesuffix(" array")
        return Type("array", members=(("[]", _parse(item.strip(), dialect, depth + 1)),))
    if match := _CONTAINER.fullmatch(text):
        return _container(COMMON.get(match[1], match[1]), _split(match[2]), dialect, depth + 1)
    return _scalar(text.removeprefix("pg_catalog."), dialect)


def _container(name: str, parts: list[str], dialect: str, depth: int) -> Type:
    if name == "struct":
        named = [match.groups() if (match := _MEMBER.fullmatch(part)) else (part, part) for part in parts]
        return Type(name, members=tuple((label, _parse(part, dialect, depth)) for label, part in named))
    members = [_parse(part, dialect, depth) for part in parts if part]
    if name == "union":
        return Type(name, members=tuple(("", member) for member in sorted(set(members), key=str)))
    if name in ("nullable", "lowcardinality") and len(members) == 1:
        return members[0]
    labels = {("array", 1): ["[]"], ("map", 2): ["key", "value"]}.get((name, len(members)))
    return Type(name, members=tuple(zip(labels or map(str, range(len(members))), members, strict=True)))


def _split(text: str) -> list[str]:
    """The parts between the commas that no bracket encloses."""
    parts, depth, start = [], 0, 0
    for position, character in enumerate(text):
        depth += (character in "<(") - (character in ">)")
        if character == "," and depth == 0:
            parts.append(text[start:position])
            start = position + 1
    return [*parts, text[start:]]


def _scalar(text: str, dialect: str) -> Type:
    written, sizes = _take_sizes(text)
    name, implied = _take_sizes(BY_DIALECT.get(dialect, {}).get(written) or COMMON.get(written, written))
    if written == "float" and sizes and sizes[0] and len(sizes) == 1:
        return Type("float32" if sizes[0] <= 24 and dialect != "snowflake" else "float64")
    if written in ("char", "character", "nchar") and dialect != "duckdb":
        implied = (1,)
    return _sized(name, sizes or implied or DEFAULT_SIZES.get(dialect, {}).get(name, ()), dialect)


def _take_sizes(text: str) -> tuple[str, tuple[int | None, ...]]:
    if not (match := _SIZED.fullmatch(text)):
        return text, ()
    sizes = tuple(None if size in ("max", "*") else int(size) for size in (match[2], match[3]) if size)
    return f"{match[1]} {match[4]}".strip(), sizes


def _sized(name: str, sizes: tuple[int | None, ...], dialect: str) -> Type:
    first = sizes[0] if sizes else None
    if name in HAVE_LENGTH:
        return Type(name, max_length=None if first == UNLIMITED_LENGTHS.get(dialect) else first)
    if name in HAVE_DIGITS:
        return Type(name, precision=first, scale=sizes[1] if len(sizes) > 1 else None if first is None else 0)
    if name in TIMES:
        base = name if name == "timestampltz" else name.removesuffix("tz")
        return Type(base, precision=first, has_timezone=name.endswith("tz"))
    if not sizes or re.fullmatch(r"u?int\d+", name):  # MySQL's int(11) is a display width
        return Type(name)
    return Type(f"{name}({','.join(map(str, sizes))})")
