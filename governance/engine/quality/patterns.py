"""A contract's patterns, and the named formats of text."""

import re
import warnings
from typing import TYPE_CHECKING

from governance.engine.errors import MissingExtra
from governance.engine.quality.sql import literal
from governance.engine.quality.times import CLOCK, DAY, OFFSET

if TYPE_CHECKING:
    import regex

    from governance.engine.quality.database import Connection

_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_HEX = "[0-9A-Fa-f]"


def _ipv6() -> str:
    """RFC 3986's grammar: eight groups, one run of which may be left out, and the last two written as IPv4."""
    group = f"{_HEX}{{1,4}}"
    last_two = f"(?:{group}:{group}|{_IPV4})"
    tails = [f"(?:{group}:){{{count}}}{last_two}" for count in range(5, -1, -1)] + [group, ""]
    heads = [""] + [f"(?:(?:{group}:){{0,{count}}}{group})?" for count in range(7)]
    return "|".join([f"(?:{group}:){{6}}{last_two}", *(f"{a}::{b}" for a, b in zip(heads, tails, strict=True))])


_URI = r"[A-Za-z][A-Za-z0-9+.-]*:\S+"
FORMATS = {
    "email": (r'(?:[^@\s.]+(?:\.[^@\s.]+)*|"[^"\r\n]*")@[^@\s.]+(?:\.[^@\s.]+)+', "an email address"),
    "uuid": (rf"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}", "a UUID"),
    "uri": (_URI, "a URI"),
    "url": (_URI, "a URL"),
    "hostname": (rf"{_LABEL}(?:\.{_LABEL})*\.?", "a host name"),
    "ipv4": (_IPV4, "an IPv4 address"),
    "ipv6": (_ipv6(), "an IPv6 address"),
    "byte": (r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?", "Base64"),
    "date": (DAY, "a date written like 2027-01-31"),
    "date-time": (rf"{DAY}[Tt ]{CLOCK}{OFFSET}?", "a timestamp written like 2027-01-31T09:30:00Z"),
    "time": (rf"{CLOCK}{OFFSET}?", "a time written like 09:30:00"),
}
FREE_FORMATS = ("password", "binary")

# Escapes and character classes are stepped over whole, so that only a real anchor or group name is rewritten.
_TOKEN = re.compile(r"\\k<\w+>|\\.|\[\^?(?:\\.|[^\]\\])*\]|\(\?<(?![=!])|\$", re.DOTALL)
_FOR_PYTHON = {"$": r"\Z", r"\z": r"\Z", "(?<": "(?P<"}


def runs_in_sql(db: "Connection", pattern: str) -> bool:
    from governance.engine.quality.database import DatabaseError  # a plan for a table needs no DuckDB

    try:
        db.execute(f"SELECT regexp_matches('', {literal(pattern)})")
    except DatabaseError:
        return False
    return True


def for_python(pattern: str) -> "regex.Pattern[str] | None":
    """For what RE2 lacks, such as lookahead. As there, `$` is the very end, and \\d and \\w are ASCII."""
    if re.search(r"\[\[:|\\[pP]", pattern):  # POSIX and Unicode classes would be read as something else
        return None
    try:
        import regex  # unlike `re`, it can be given a time limit
    except ImportError as error:
        raise MissingExtra("validate", "A pattern with lookaround") from error
    rewritten = in_python_syntax(pattern)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            re.compile(rewritten)  # `regex` alone would take a mistake for syntax of its own
        return regex.compile(rewritten, regex.ASCII)
    except (re.error, regex.error, OverflowError, RecursionError, ValueError):
        return None


def in_python_syntax(pattern: str) -> str:
    return _TOKEN.sub(_rewrite, pattern)


def _rewrite(token: re.Match[str]) -> str:
    return f"(?P={token[0][3:-1]})" if token[0].startswith(r"\k<") else _FOR_PYTHON.get(token[0], token[0])
