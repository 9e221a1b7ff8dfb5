"""How dates and times are written. DuckDB's casts accept far more than ISO 8601, so the text is checked first."""

import re
from zoneinfo import ZoneInfo

DAY = r"\d{4}-\d\d-\d\d"
CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,9})?)?"
CLOCK_WITH_SECONDS = CLOCK.removesuffix("?")
OFFSET = r"(?: ?[Zz]| ?UTC| ?[+-](?:[01]\d|2[0-3])(?::[0-5]\d:[0-5]\d|:?[0-5]\d)?)"  # old dates have seconds

_JAVA_PARTS = {
    "yyyy": "%Y", "YYYY": "%Y", "uuuu": "%Y", "yy": "%y", "YY": "%y",
    "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%-m",
    "dd": "%d", "DD": "%d", "d": "%-d", "EEEE": "%A", "EEE": "%a",
    "HH": "%H", "H": "%-H", "hh": "%I", "h": "%-I", "a": "%p", "mm": "%M", "ss": "%S",
    "SSS": "%g", "SSSSSS": "%f", "T": "T",
    "Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z", "xx": "%z", "xxx": "%z",
}  # fmt: skip
_WIDTHS = {
    **dict.fromkeys(("%y", "%m", "%d", "%H", "%I", "%M", "%S"), r"\d\d"),
    **dict.fromkeys(("%-m", "%-d", "%-H", "%-I"), r"\d\d?"),
    **{"%Y": r"\d{4}", "%g": r"\d{3}", "%f": r"\d{6}", " ": " "},
}
_PART = re.compile(r"%-?.|.", re.DOTALL)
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


def widths(layout: str) -> str:
    """A pattern for the text of a strptime format. DuckDB alone would read 2027111 as a date like yyyyMMdd."""
    return "".join(
        _WIDTHS.get(part, ".*" if part.startswith("%") else re.escape(part)) for part in _PART.findall(layout)
    )


def nanoseconds(text: str, *, ticks: int | None = None) -> str:
    """SQL for what a time's text holds beyond microseconds, which is all that a TIMESTAMP keeps."""
    written = rf"rpad(regexp_extract({text}, ':\d\d\.\d{{6}}(\d{{1,3}})', 1), 3, '0')::INTEGER"
    if ticks != 10**9:
        return written
    return f"coalesce(((TRY_CAST({text} AS BIGINT) % 1000 + 1000) % 1000)::INTEGER, {written})"


def has_clock(written: str) -> bool:
    return bool(re.search("HH|hh|H:|h:|%H|time", written))


def known_zone(name: str) -> bool:
    try:
        return bool(name and ZoneInfo(name))
    except (KeyError, ValueError, OSError):
        return False
