"""The demo's clock. It is the whole process's, so requests and jobs take turns, and none sees it jump."""

import time
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from datetime import time as time_of_day
from functools import cache
from threading import RLock
from typing import Any

import time_machine
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

turn = RLock()


@cache
def _traveller() -> Any:
    return time_machine.travel(time.time()).start()


@cache
def first_day() -> date:
    """The day on which the demo was started. The story counts its days from this one."""
    return timezone.localdate(real_now())


def real_now() -> datetime:
    hatch = time_machine.escape_hatch
    return datetime.fromtimestamp(hatch.time.time() if hatch.is_travelling() else time.time(), UTC)


def at(day: int, hour: float = 0) -> datetime:
    midnight = datetime.combine(first_day() + timedelta(days=day), time_of_day(), timezone.get_current_timezone())
    return (midnight + timedelta(hours=hour)).astimezone(UTC)


def day_of(moment: datetime) -> int:
    return (timezone.localdate(moment) - first_day()).days


def set_to(moment: datetime) -> None:
    _traveller().move_to(moment.timestamp())


def steady(respond: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        with turn:
            return respond(request)

    return middleware
