"""Dates in words, in the installation's time zone."""

from datetime import date, datetime, timedelta

from django.utils import timezone

from governance.engine import timeline


def day(value: date) -> str:
    return timeline.written(_local_day(value))


def moment(value: datetime) -> str:
    return f"{day(value)}, {_local(value):%H:%M %Z}"


def days_away(value: date, now: datetime) -> str:
    return timeline.distance(_local_day(value), _local_day(now))


def distance(value: date, now: datetime) -> str:
    if not isinstance(value, datetime) or abs(value - now) >= timedelta(days=1):
        return days_away(value, now)
    minutes = abs(value - now) // timedelta(minutes=1)
    if minutes == 0:
        return "just now"
    count, unit = (minutes, "minute") if minutes < 60 else (minutes // 60, "hour")
    span = f"{count} {unit}{'' if count == 1 else 's'}"
    return f"in {span}" if value > now else f"{span} ago"


def _local(value: datetime) -> datetime:
    return value.astimezone(timezone.get_default_timezone())


def _local_day(value: date) -> date:
    return _local(value).date() if isinstance(value, datetime) else value
