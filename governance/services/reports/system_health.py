"""Whether notices are being written and sent. A stopped sweep looks like good news unless something says so."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.db.models import Count, Exists, Min, Q, QuerySet
from django.utils import timezone
from django.utils.timesince import timesince

from governance.models import Channel, Delivery, Heartbeat, Notice
from governance.models.compiled import compiled
from governance.notices import leases, vault
from governance.services import disk, heartbeat

STALE = timedelta(minutes=5)
CHECK_WORKER = "Check that a Celery worker and beat are running."


@dataclass(frozen=True, slots=True)
class Backlog:
    notices: int  # with a destination still to reach
    deliveries: int
    in_trouble: int
    oldest: datetime | None


def mail_is_set_up() -> bool:
    return bool(settings.EMAIL_URL or settings.FOREWARN_DEMO)


def last_sweep() -> datetime | None:
    """When a sweep last finished with no failed step."""
    return Heartbeat.objects.filter(name=heartbeat.SWEEP).values_list("succeeded_at", flat=True).first()


def problems() -> list[str]:
    """Why this installation cannot be trusted to keep its dates just now. Empty when all is well."""
    since = timezone.now() - STALE
    beat: Any = next(iter(_heartbeat(since)), Heartbeat())
    late = list(_sweep_problems(beat)) or list(_delivery_problems(since) if beat.waiting else ())
    return [*installation_problems(), *late]


def installation_problems() -> Iterator[str]:
    if disk.is_full():
        yield disk.FULL
    suspects = _locked_when_first_asked(settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)
    if suspects and (locked := Channel.objects.filter(pk__in=suspects, archived_at=None).count()):
        yield (
            f"The secret key was lost or changed, so notices cannot be sent to {locked:,} of the channels. Put the "
            "earlier key in FOREWARN_OLD_SECRET_KEYS and restart, or remove those channels and add them again."
        )


@lru_cache(maxsize=1)
def _locked_when_first_asked(*keys: str) -> list[int]:
    """A channel that is added later is encrypted with these keys, so each process needs to look only once."""
    return vault.locked_channels()


@compiled
def _heartbeat(since: datetime) -> QuerySet[Heartbeat]:
    """Every page asks. `waiting` is whether any notice is old enough to be worth a closer look."""
    overdue = Delivery.objects.filter(state=Delivery.State.PENDING, due_at__lt=since)
    unrouted = Notice.objects.filter(routed_at=None, created_at__lt=since)
    return Heartbeat.objects.filter(name=heartbeat.SWEEP).annotate(waiting=Exists(overdue) | Exists(unrouted))


def backlog() -> Backlog:
    pending = Q(state=Delivery.State.PENDING)
    unrouted = Notice.objects.filter(routed_at=None).aggregate(count=Count("id"), oldest=Min("created_at"))
    routed = Delivery.objects.filter(pending).aggregate(
        carried=Count("notices", distinct=True), count=Count("id", distinct=True), oldest=Min("notices__created_at")
    )
    return Backlog(
        notices=unrouted["count"] + routed["carried"],
        deliveries=routed["count"],
        in_trouble=Delivery.objects.filter(alarmed_at__isnull=False).count(),
        oldest=min(filter(None, (unrouted["oldest"], routed["oldest"])), default=None),
    )


def failed_steps() -> list[str]:
    return [step for steps in Heartbeat.objects.values_list("failed_steps", flat=True) for step in steps]


def _sweep_problems(beat: Heartbeat) -> Iterator[str]:
    if beat.succeeded_at and timezone.now() - beat.succeeded_at <= STALE:
        return
    if beat.failed_steps:
        yield f"The sweep is failing in {', '.join(beat.failed_steps)}, so notices may be late. See the worker's log."
    elif beat.succeeded_at:
        yield f"The sweep last ran {timesince(beat.succeeded_at)} ago, so no escalation is going out. {CHECK_WORKER}"
    else:
        yield f"The sweep has not run yet, so no escalation is going out. {CHECK_WORKER}"


def _delivery_problems(since: datetime) -> Iterator[str]:
    """Work is long overdue, and no sender has done anything in that time."""
    overdue = leases.due().filter(due_at__lt=since).exists()
    if overdue and not Delivery.objects.filter(Q(finished_at__gt=since) | Q(due_at__gt=since, attempts__gt=0)).exists():
        yield f"Notices are waiting, and nothing is sending them. {CHECK_WORKER}"
    elif Notice.objects.filter(routed_at=None, created_at__lt=since, deliveries=None).exists():
        yield f"Notices are waiting, and nothing is picking them up. {CHECK_WORKER}"
