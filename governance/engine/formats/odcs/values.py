"""Single values, in the spellings that people use. Each reader raises ValueError for what it cannot understand."""

import re
from datetime import date
from decimal import Decimal
from typing import Any

from governance.engine.contract import Scalar

_FLAGS = {"true": True, "yes": True, "y": True, "on": True, "1": True}
_FLAGS |= {"false": False, "no": False, "n": False, "off": False, "0": False}
_NUMBER = re.compile(r"[-+]?(?:\d{1,400}\.?\d{0,400}|\.\d{1,400})(?:[eE][-+]?\d{1,3})?", re.A)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def text(value: Any) -> str:
    if isinstance(value, dict | list):
        raise ValueError("text")
    return str(value).lower() if isinstance(value, bool) else str(value)


def word(value: Any) -> str:
    return text(value).strip().lower()


def squashed(name: str) -> str:
    """A name without case or separators, so that `notice_days` is `noticeDays`."""
    return re.sub(r"[\s_-]", "", name).lower()


def texts(value: Any) -> tuple[str, ...]:
    return tuple(text(each) for each in listed(value) if each is not None)


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def flag(value: Any) -> bool:
    found = value if isinstance(value, bool) else _FLAGS.get(str(value).strip().lower())
    if found is None:
        raise ValueError("true or false")
    return found


def number(value: Any) -> Decimal:
    digits = str(value).strip().replace("_", "")
    if not _NUMBER.fullmatch(digits):
        raise ValueError("a number")
    return Decimal(digits)


def whole(value: Any) -> int:
    if (exact := number(value)) != int(exact):
        raise ValueError("a whole number")
    return int(exact)


def number_or_text(value: Any) -> Decimal | str:
    try:
        return number(value)
    except ValueError:
        return text(value)


def scalar(value: Any) -> Scalar:
    if isinstance(value, float):
        return number_or_text(value)
    return value if value is None or isinstance(value, int | Decimal) else text(value)


def day(value: Any) -> date:
    """A date with the year first, or with its month named. 03/04/2027 could be either of two, and is refused."""
    written = text(value).strip().lower()
    try:
        if found := re.match(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:$|[t ]\d)", written):
            return date(*map(int, found.groups()))
        if found := re.fullmatch(r"(\d\d?)[ -]([a-z]{3})[a-z]*\.?[ ,-]+(\d{4})", written):
            return date(int(found[3]), _MONTHS.index(found[2]) + 1, int(found[1]))
        if found := re.fullmatch(r"([a-z]{3})[a-z]*\.? (\d\d?),? (\d{4})", written):
            return date(int(found[3]), _MONTHS.index(found[1]) + 1, int(found[2]))
        return date.fromisoformat(written)
    except ValueError:
        raise ValueError("a date written like 2027-02-23") from None
