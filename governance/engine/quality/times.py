"""How dates and times are written. DuckDB's casts accept far more than ISO 8601, so the text is checked first."""

import re
from zoneinfo import ZoneInfo

DAY = r"\d{4}-\d\d-\d\d"
CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,9})?)?"
CLOCK_WITH_SECONDS = CLOCK.removesuffix("?")
OFFSET = r"(?:[Zz]| ?UTC| ?[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)"

_JAVA_PARTS = {
    "yyyy": "%Y", "YYYY": "%Y", "uuuu": "%Y", "yy": "%y", "YY": "%y",
    "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%-m",
    "dd": "%d", "DD": "%d", "d": "%-d", "EEEE": "%A", "EEE": "%a",
    "HH": "%H", "H": "%-H", "hh": "%I", "h": "%-I", "a": "%p", "mm": "%M", "ss": "%S",
    "SSS": "%g", "SSSSSS": "%f", "T": "T",
    "Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z", "xx": "%z", "xxx": "%z",
}  # fmt: skip
_JAVA_TOKEN = re.compile(r"'[^']*'|([A-Za-z])\1*|.", re.DOTALL)
_ISO = re.compile(
    r"(?:yyyy|uuuu|%Y)-(?:mm|%m)-(?:dd|%d)(?:$|[ T'])|hh:mm(?!.*a)|iso|rfc ?3339|date(-?time)?$|time$", re.I
)


def strptime_format(written: str, iso: str = "") -> str | None:
    """ODCS's Java date format as strptime's: `iso` for ISO 8601, and None where it has no translation."""
    if not written or _ISO.match(written):
        return iso
    if "M" not in written:  # in dd/mm/yyyy, nobody means minutes
        written = re.sub(r"(?<![:m])mm(?![:m])(?=.*[dDyY])", "MM", written, count=1)
    parts = [_translate(token[0]) for token in _JAVA_TOKEN.finditer(written)]
    return None if None in parts or "%" in written else "".join(filter(None, parts))


def _translate(token: str) -> str | None:
    if token.startswith("'"):
        return token.strip("'")
    return _JAVA_PARTS.get(token) if token[0].isalpha() else token


def has_clock(written: str) -> bool:
    return bool(re.search("HH|hh|H:|h:|%H|time", written))


def known_zone(name: str) -> bool:
    try:
        return bool(name and ZoneInfo(name))
    except (KeyError, ValueError, OSError):
        return False
