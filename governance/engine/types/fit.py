"""Whether every value of one type is also a value of another."""

import re

from governance.engine.types.parse import HAVE_DIGITS, Type

_INTEGER = re.compile(r"(u?)int(\d{1,3})")
_EXACT_BITS = {"float32": 24, "float": 24, "float64": 53}

_WIDER = {
    "float32": {"float", "float64"},
    "float": {"float64"},
    "decimal": {"bignumeric"},
    "integer": {"number"},
    "char": {"text", "nchar", "ntext"},
    "nchar": {"ntext"},
    "text": {"ntext"},
    "binary": {"bytes"},
}
# These formats say for themselves which encodings a reader can promote.
_PROMOTIONS = {
    "avro": {
        "int32": {"int64", "float32", "float64"},
        "int64": {"float32", "float64"},
        "float32": {"float64"},
        "text": {"bytes"},
    },
    "protobuf": {"int32": {"int64"}, "uint32": {"uint64", "int64"}, "sint32": {"sint64"}, "text": {"bytes"}},
}

_LOGICAL = (
    (r"(u|s)?int\d+|s?fixed(32|64)|integer", {"integer", "number"}),
    (r"float\d*|number|money", {"number"}),
    (r"n?text|n?char|uuid|enum|citext", {"string"}),
    (r"boolean", {"boolean"}),
    (r"date", {"date"}),
    (r"(local-)?timestamp.*|datetime.*", {"timestamp", "date"}),  # ODCS 3.0 has only `date`
    (r"time(-\w+)?", {"time", "date", "string"}),
    (r"array", {"array"}),
    (r"struct|map", {"object", "map"}),
    (r"any|union", {"object"}),
)


def fits(narrow: Type, wide: Type, dialect: str = "") -> bool:
    if narrow == wide or wide.name == "any":
        return True
    if narrow.name == "union":
        return all(fits(member, wide, dialect) for _, member in narrow.members)
    if wide.name == "union":
        return any(fits(narrow, member, dialect) for _, member in wide.members)
    if narrow.name == wide.name:
        return _sizes_fit(narrow, wide) and _members_fit(narrow, wide, dialect)
    if dialect in _PROMOTIONS:
        return wide.name in _PROMOTIONS[dialect].get(narrow.name, ())
    if span := _span(narrow):
        return _holds_integers(wide, span)
    return wide.name in _WIDER.get(narrow.name, ()) and _sizes_fit(narrow, wide)


def logical_fits(narrow: str, wide: str) -> bool:
    return narrow == wide or (narrow, wide) == ("integer", "number")


def suits(physical: Type, logical: str) -> bool | None:
    """Whether a logical type is a fair name for a physical one. None where the physical type is not known."""
    if physical.name in HAVE_DIGITS:
        return logical == "number" or (logical == "integer" and not physical.scale)
    return next((logical in names for pattern, names in _LOGICAL if re.fullmatch(pattern, physical.name)), None)


def _sizes_fit(narrow: Type, wide: Type) -> bool:
    sizes = ((narrow.max_length, wide.max_length), (narrow.precision, wide.precision))
    if not all(large is None or (small is not None and small <= large) for small, large in sizes):
        return False
    return wide.scale in (None, narrow.scale) and narrow.has_timezone == wide.has_timezone


def _members_fit(narrow: Type, wide: Type, dialect: str) -> bool:
    ours, theirs = dict(narrow.members), dict(wide.members)
    if not theirs:
        return True
    return list(ours) == list(theirs) and all(fits(ours[name], theirs[name], dialect) for name in ours)


def _span(whole: Type) -> tuple[int, int] | None:
    """The least and the greatest value of a type that holds only whole numbers."""
    if match := _INTEGER.fullmatch(whole.name):
        bits = int(match[2])
        return (0, 2**bits - 1) if match[1] else (-(2**bits // 2), 2**bits // 2 - 1)
    if whole.name in HAVE_DIGITS and whole.scale == 0 and whole.precision and whole.precision <= 1000:
        return 1 - 10**whole.precision, 10**whole.precision - 1
    return None


def _holds_integers(wide: Type, span: tuple[int, int]) -> bool:
    if room := _span(wide):
        return room[0] <= span[0] and span[1] <= room[1]
    if wide.name in HAVE_DIGITS:
        return wide.precision is None or wide.precision - (wide.scale or 0) >= len(str(span[1]))
    return span[1] <= 2 ** _EXACT_BITS.get(wide.name, 0)
