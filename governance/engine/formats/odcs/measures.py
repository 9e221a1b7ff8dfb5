"""Durations, amounts and times of day, as service levels state them. What is not wholly understood gives None."""

import re
from datetime import UTC, time, timedelta, timezone, tzinfo
from decimal import Decimal

DAY = 86400
_MONTH = 30 * DAY
_UNITS = {
    name: Decimal(seconds)
    for names, seconds in {
        "ms msec millisecond milliseconds": "0.001",
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": DAY,
        "w wk wks week weeks": 7 * DAY,
        "mo mon month months": _MONTH,
        "y yr yrs year years": 365 * DAY,
    }.items()
    for name in names.split()
    for seconds in [str(seconds)]
}
_CADENCES = {"hourly": "1h", "daily": "1d", "nightly": "1d", "weekly": "1w", "monthly": "1mo", "quarterly": "3mo"}
_CADENCES |= {"yearly": "1y", "annually": "1y"}
_FIGURE = r"\d{1,15}(?:\.\d{1,15})?"
_AT_MOST = re.compile(r"^(?:<=?|≤|under|within|less than|at most|up to|max|every|by|before|no later than)\s*")
_AT_LEAST = re.compile(r"^(?:>=?|≥|at least|min)\s*")
_PIECE = re.compile(rf"({_FIGURE})\s*([a-z]+)[\s,]*")
_ISO = re.compile(rf"p((?:{_FIGURE}[ymwd])*)(?:t((?:{_FIGURE}[hms])+))?")
_TIME = re.compile(r"(\d\d?)(?::(\d\d)(?::(\d\d))?)?\s*([ap]m)?\s*(\S*)", re.I)


def duration(written: str) -> Decimal | None:
    """Seconds, from `45 minutes`, `< 1h 30m`, `PT30M` or `daily`."""
    text = _AT_MOST.sub("", written.strip().lower())
    text = _CADENCES.get(text, text)
    if iso := _ISO.fullmatch(text):
        text = iso[1].replace("m", "mo") + (iso[2] or "")
    pieces = _PIECE.findall(text)
    if not pieces or _PIECE.sub("", text) or any(unit not in _UNITS for _, unit in pieces):
        return None
    return sum((_seconds(Decimal(count), _UNITS[unit]) for count, unit in pieces), Decimal(0))


def _seconds(count: Decimal, unit: Decimal) -> Decimal:
    """A month is 30 days, and yet twelve of them are a year."""
    return count * unit + (count // 12 * 5 * DAY if unit == _MONTH else 0)


def percentage(written: str) -> Decimal | None:
    """From `99.5`, `99.5% of rows` or the share `0.995`."""
    text = _AT_LEAST.sub("", written.strip().lower())
    if not (found := re.fullmatch(rf"({_FIGURE})\s*(?:(%|percent|pct)(?:\D*))?", text)):
        return None
    figure = Decimal(found[1])
    return None if figure > 100 else figure * 100 if figure <= 1 and not found[2] else figure


def rows(written: str) -> Decimal | None:
    text = re.sub(r"(?<=\d)[,_](?=\d{3})", "", _AT_LEAST.sub("", written.strip().lower()))
    found = re.fullmatch(rf"({_FIGURE})\s*(?:rows?|records?|events?|messages?)?", text)
    return Decimal(found[1]) if found else None


def time_of_day(written: str) -> time | None:
    """From `by 02:00`, `2am`, `09:00-08:00` (an offset) or `06:30 Europe/Paris`."""
    found = _TIME.fullmatch(re.sub(r"(?i)^(?:daily )?(?:by|before|at|no later than)\s+|\s+daily$", "", written.strip()))
    if not found or not (found[2] or found[4]) or (found[4] and int(found[1]) > 12):
        return None
    hour = int(found[1]) % 12 + 12 * (found[4].lower() == "pm") if found[4] else int(found[1])
    try:
        return time(hour, int(found[2] or 0), int(found[3] or 0), tzinfo=_zone(found[5]))
    except (ValueError, KeyError, OSError):
        return None


def _zone(name: str) -> tzinfo | None:
    if name.upper() in ("", "Z", "UTC", "GMT", "ETC/UTC"):
        return UTC if name else None
    if offset := re.fullmatch(r"(?:UTC|GMT)?([-+])(\d\d?):?(\d\d)?", name):
        return timezone(int(offset[1] + "1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    from zoneinfo import ZoneInfo

    return ZoneInfo(name)
