"""The ways in which people write a date, and when its day and month can be told apart."""

import re
from enum import StrEnum


class DateOrder(StrEnum):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"


MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Its groups are the first part, the separator after that, and the other two parts.
DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/.,\s]+)(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/.,\s]+(\d{1,4})(?!\d)",
    re.IGNORECASE,
)


def order_shown(date: re.Match[str]) -> DateOrder | None:
    first, separator, second, _ = date.groups()
    if not (first.isdigit() and second.isdigit() and len(first) <= 2):
        return None
    if int(second) > 12:
        return DateOrder.MONTH_FIRST
    return DateOrder.DAY_FIRST if int(first) > 12 or separator.startswith(".") else None


def formats_like(date: re.Match[str]) -> tuple[str, ...]:
    """The formats, such as dd/MM/yyyy, of dates that look like this one. Two where either order is in use.

    None where the century is left out, or where it has more than a date, such as the day of the week.
    """
    first, after_first, second, last = date.groups()
    before_last = date.string[date.end(3) : date.start(4)]
    if date[0] != f"{first}{after_first}{second}{before_last}{last}" or 4 not in (len(first), len(last)):
        return ()
    if not first.isdigit():
        orders = [(_month_format(first), "d", "yyyy")]
    elif len(first) == 4:
        orders = [("yyyy", _month_format(second), "dd")]
    elif not second.isdigit():
        orders = [("d", _month_format(second), "yyyy")]
    elif after_first.startswith("."):
        orders = [("dd", "MM", "yyyy")]
    else:
        orders = [("dd", "MM", "yyyy"), ("MM", "dd", "yyyy")]
    return tuple(f"{one}{after_first}{two}{before_last}{three}" for one, two, three in orders)


def _month_format(written: str) -> str:
    if written.isdigit():
        return "MM"
    return "MMM" if len(written) == 3 else "MMMM"
