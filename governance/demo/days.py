"""Letting time pass: loads run, logs arrive, and the real sweep runs at every mark on the way."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from django.db.models import Max, QuerySet
from django.utils import timezone

from governance.demo import clock, loads, logs
from governance.models import Deprecation, Notice, Source
from governance.services import sweep
from governance.services.connections import syncs
from governance.services.messaging import deliveries

Happening = tuple[datetime, Callable[[], object]]
MOMENT = timedelta(minutes=1)
LOGS_EVERY = timedelta(hours=1)


def pass_until(end: datetime, *, since: datetime | None = None, scripted: Iterable[Happening] = ()) -> None:
    start = since or last_fed()
    for at, happen in sorted([*scripted, *loads.between(start, end)], key=lambda happening: happening[0]):
        _sweep_marks(start, at)
        clock.set_to(start := at)
        happen()
        if Notice.objects.filter(routed_at=None).exists():
            deliveries.deliver()
    _sweep_marks(start, end - MOMENT)
    clock.set_to(end)
    sweep_now()


def keep_up() -> None:
    """While the demo is left running, or the company's sources would fall silent."""
    if timezone.now() - last_fed() > LOGS_EVERY:
        pass_until(timezone.now())


def last_fed() -> datetime:
    fed: datetime = Source.objects.filter(name="warehouse").aggregate(at=Max("last_received_at"))["at"]
    return fed


def next_halfway() -> Deprecation | None:
    return _open().filter(escalate_at__gt=timezone.now()).order_by("escalate_at").first()


def _open() -> QuerySet[Deprecation]:
    return Deprecation.objects.filter(state=Deprecation.State.OPEN)


def _sweep_marks(start: datetime, end: datetime) -> None:
    """Once for each day that has marks, just after the last of them."""
    marks = sorted(mark for row in _open().values_list("escalate_at", "final_at", "sunset_at") for mark in row)
    for mark in {clock.day_of(mark): mark for mark in marks if start < mark <= end}.values():
        clock.set_to(min(mark + MOMENT, end))
        sweep_now()


def sweep_now() -> None:
    logs.arrive()
    syncs.run_due()
    sweep.run()
    deliveries.deliver()
