"""What YAML's values mean to us: YAML 1.2's reading, in which `NO`, `012`, `10:30` and dates are text."""

import math
import re
from decimal import Decimal
from typing import Any

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"([-+]?(?:0|[1-9][0-9]{0,99}))|[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"
)


class Located(dict[str, Any]):
    """A mapping that knows the line on which it starts, and that of each key."""

    __slots__ = ("line", "lines")
    line: int
    lines: dict[str, int]


class Number(float):
    """A number with a fraction that keeps its digits: `str()` of 1.10 is "1.10"."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = str(text)

    def __str__(self) -> str:
        return self.text


def line_of(value: Any, key: str = "") -> int | None:
    """The line of a mapping, or of one of its keys, where it was read from text."""
    return value.lines.get(key, value.line) if isinstance(value, Located) else None


def unquoted(text: str) -> Any:
    """The meaning of a scalar that has no quotes."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789-+." or not (number := _NUMBER.fullmatch(text)):
        return text
    if number[1]:
        return int(text)
    return Number(text) if math.isfinite(float(text)) else text


def located(mapping: dict[str, Any], source: Any, key: str = "") -> dict[str, Any]:
    """A mapping that was made from `source`, or from one of its keys, and so is reported at the same lines."""
    if not isinstance(source, Located):
        return mapping
    result = Located(mapping)
    result.line, result.lines = source.lines.get(key, source.line), {} if key else source.lines
    return result


def at_line(mapping: dict[str, Any], line: int | None) -> dict[str, Any]:
    """A mapping that was made from what another format has at that line."""
    if line is None:
        return mapping
    result = Located(mapping)
    result.line, result.lines = line, {}
    return result


def digits_of(value: float | Decimal) -> str:
    """A number written out in full, which every YAML and JSON reader takes for the same number."""
    digits = format(Decimal(str(value)), "f")
    return f"{digits}.0" if isinstance(value, float) and "." not in digits else digits
