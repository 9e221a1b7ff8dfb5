"""Timestamps as databases, exports and spreadsheets write them. What is ambiguous is refused, never guessed."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from governance.engine.errors import InputError
from governance.engine.files.dates import DATE, MONTHS, DateOrder, order_shown


class AmbiguousMoment(InputError):
    """The text could mean two instants. Unlike garbled text, which raises ValueError, an option settles it."""


class AmbiguousDateOrder(AmbiguousMoment):
    """The day and the month could be either way round. Any other ambiguity is in the time zone."""


# Hours east of UTC, for the abbreviations that have one meaning. CST, IST, BST and others have several.
_ABBREVIATIONS = {
    **{"UTC": 0, "UT": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3},
    **{"SAST": 2, "HKT": 8, "SGT": 8, "AWST": 8, "JST": 9, "KST": 9, "ACST": 9.5, "ACDT": 10.5, "AEST": 10},
    **{"AEDT": 11, "NZST": 12, "NZDT": 13, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PDT": -7, "HST": -10},
}
_TIME = re.compile(
    r"(?:(?:[T,\s]+|\s+at\s+)(\d{1,2})[:.](\d\d)(?:[:.](\d\d)(?:[.,](\d+))?)?\s*(?:([ap])\.?m\b\.?)?)?\s*(.*)",
    re.IGNORECASE,
)
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d{1,2})(?::?(\d\d))?(?:\s+\(?[A-Z]+\)?)?")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d{1,2})?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_from_iso = datetime.fromisoformat
_YEARS = range(1990, 2200)


def find_zone(name: str) -> tzinfo:
    try:
        return _offset(name) or (UTC if name.upper() == "UTC" else ZoneInfo(name))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"{name[:60]!r} is not a time zone. Use a name such as Europe/Berlin, or +02:00.") from None


class TimestampParser:
    """Reads the timestamps of one file as instants in UTC.

    `others` gives all of the file's timestamps. It is called only if one of them could be day or month first.
    """

    def __init__(
        self, zone: tzinfo | None = None, order: DateOrder | None = None, others: Callable[[], Iterable[str]] = tuple
    ) -> None:
        self._zone, self._order, self._others = zone, order, others
        self._shifts: dict[tuple[str, str], timedelta] = {}
        self._label, self._offset = " UTC", "Z"  # the latest zone with a fixed offset, and that as ISO 8601 has it
        self.assumed_utc = False  # a time had no zone, and none was given

    def parse(self, text: str) -> datetime:
        try:
            moment = _from_iso(text.replace(self._label, self._offset))
            if moment.tzinfo and 1990 < moment.year < 2199:
                return moment if moment.tzinfo is UTC else moment.astimezone(UTC)
        except ValueError:
            pass
        try:
            moment = self._parse(text.strip())
        except OverflowError as error:
            raise ValueError("out of range") from error
        if moment.year not in _YEARS:
            raise ValueError("out of range")
        return moment

    def parse_all(self, texts: Sequence[str]) -> list[datetime]:
        """Quicker where all are in ISO 8601 and name the same zone, as a server's log does."""
        joined = "\n".join(texts) + "\n"
        if joined.count(f"{self._label}\n") == len(texts) == joined.count("\n"):
            with suppress(ValueError, TypeError):
                moments = list(map(_from_iso, joined.replace(self._label, self._offset).split("\n")[:-1]))
                if moments[0].tzinfo and min(moments).year > 1990 and max(moments).year < 2199:
                    return moments if self._offset == "Z" else [moment.astimezone(UTC) for moment in moments]
        return list(map(self.parse, texts))

    def _parse(self, text: str) -> datetime:
        if _NUMBER.fullmatch(text) and not (len(text) == 8 and text.isdigit()):  # 20270105 is a date.
            return self._from_number(float(text.replace(",", ".")))
        start, _, label = text.rpartition(" ")
        try:
            local, label = (
                (datetime.fromisoformat(start), label) if ":" in start else (datetime.fromisoformat(text), "")
            )
            if label.lower() in ("am", "pm"):
                raise ValueError(label)
        except ValueError:
            local, label = self._spelled(text)
        return local.astimezone(UTC) if local.tzinfo else self._in_utc(local, label)

    def _from_number(self, number: float) -> datetime:
        if number < 100_000:  # a spreadsheet's count of days
            local = _EPOCH + timedelta(seconds=round((number - 25_569) * 86_400, 3))
            return self._in_utc(local.replace(tzinfo=None), "")
        while 1e11 < number < 1e20:  # milliseconds, microseconds or nanoseconds
            number /= 1000
        return _EPOCH + timedelta(seconds=number)

    def _spelled(self, text: str) -> tuple[datetime, str]:
        date = DATE.match(text)
        time = _TIME.fullmatch(text, date.end()) if date else None
        if not date or not time:
            raise ValueError("not a time")
        hour, minute, second = (int(part or 0) for part in time.groups()[:3])
        if time[5]:
            hour = hour % 12 + (12 if time[5].lower() == "p" else 0)
        fraction = int((time[4] or "0").ljust(6, "0")[:6])
        return datetime(*self._date(date), hour, minute, second, fraction, tzinfo=None), time[6]  # noqa: DTZ001

    def _date(self, match: re.Match[str]) -> tuple[int, int, int]:
        first, _, second, last = match.groups()
        if first.isdigit() and len(first) == 4:
            return int(first), _month(second), int(last)
        year = int(last) + (2000 if len(last) <= 2 else 0)
        if first.isdigit() and (not second.isdigit() or self._is_day_first(match)):
            return year, _month(second), int(first)
        return year, _month(first), int(second)

    def _is_day_first(self, match: re.Match[str]) -> bool:
        order = self._order or order_shown(match) or (DateOrder.DAY_FIRST if match[1] == match[3] else None)
        if order is None:
            dates = (DATE.match(text.strip()) for text in self._others())
            orders = {order_shown(date) for date in dates if date} - {None}
            if len(orders) != 1:
                raise AmbiguousDateOrder(
                    f"The date {match[0]} may be day or month first. Give the date order: dmy or mdy."
                )
            order = self._order = orders.pop()
        return order is DateOrder.DAY_FIRST

    def _in_utc(self, local: datetime, label: str) -> datetime:
        key = (local.isoformat(timespec="minutes"), label)
        if (shift := self._shifts.get(key)) is None:
            if len(self._shifts) > 10_000:
                self._shifts.clear()
            shift = self._shifts[key] = self._placed(local, label).utcoffset() or timedelta()
        return (local - shift).replace(tzinfo=UTC)

    def _placed(self, local: datetime, label: str) -> datetime:
        if not label:
            self.assumed_utc |= self._zone is None
            return local.replace(tzinfo=self._zone or UTC)
        # The abbreviation tells apart the two readings of the hour that repeats in autumn.
        for fold in (0, 1) if self._zone else ():
            if (placed := local.replace(tzinfo=self._zone, fold=fold)).tzname() == label:
                return placed
        placed = local.replace(tzinfo=self._labelled(label))
        if self._zone is None and label in _ABBREVIATIONS:
            self._label, self._offset = f" {label}", placed.strftime("%z")
        return placed

    def _labelled(self, label: str) -> tzinfo:
        if label.upper() in _ABBREVIATIONS:
            return timezone(timedelta(hours=_ABBREVIATIONS[label.upper()]))
        if re.fullmatch(r"[A-Z]{2,4}T", label):
            if isinstance(self._zone, timezone):
                return self._zone
            raise AmbiguousMoment(
                f"The time zone {label} is not {self._zone}'s at that date. Give the zone that the times are in."
                if self._zone
                else f"The time zone {label} has several meanings. Give the time zone by name, such as America/Chicago."
            )
        try:
            return find_zone(label.strip("[]"))
        except InputError as error:
            raise ValueError("not a time zone") from error


def _offset(text: str) -> tzinfo | None:
    match = _OFFSET.fullmatch(text)
    size = timedelta(hours=int(match[2]), minutes=int(match[3] or 0)) if match else timedelta()
    return timezone(-size if match[1] == "-" else size) if match else None


def _month(text: str) -> int:
    return int(text) if text.isdigit() else MONTHS.index(text[:3].lower()) + 1
