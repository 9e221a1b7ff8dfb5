"""Taking one delivery, and writing down how it went. Each step commits by itself; sending happens between them."""

import logging
from collections.abc import Iterable
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone

from governance.models import Channel, Delivery, Notice
from governance.notices import routing, trouble
from governance.notices.failures import Gone, NotNeeded, NotSent, Temporary
from governance.notices.transports import TRANSPORTS

ALARM_AFTER = 12  # failures: about 20 minutes, with the default backoff
GIVE_UP_AFTER = 300  # failures: about three days
State = Delivery.State

log = logging.getLogger(__name__)


def length() -> timedelta:
    """How long a claim lasts. It is renewed for as long as its sender lives."""
    return timedelta(seconds=settings.FOREWARN_DELIVERY_LEASE)


def due() -> QuerySet[Delivery]:
    """The first in line for each destination. So a dead destination costs one attempt at a time, and order is kept."""
    pending = Delivery.objects.filter(state=State.PENDING)
    # Not NOT EXISTS: after a burst PostgreSQL's statistics are stale, and it then compares every row with every other.
    line = pending.filter(destination=OuterRef("destination")).order_by("id").values("id")
    not_set_up = [kind for kind, transport in TRANSPORTS.items() if not transport.is_set_up()]
    return pending.filter(id=Subquery(line[:1]), due_at__lte=timezone.now()).exclude(kind__in=not_set_up)


def claim(*, except_kinds: Iterable[str] = ()) -> Delivery | None:
    candidates = due().exclude(kind__in=except_kinds)
    while delivery := candidates.order_by("due_at", "id").first():
        # Of two workers that saw this row, only one finds it unchanged.
        unchanged = _held(delivery).filter(due_at=delivery.due_at)
        if unchanged.update(attempts=delivery.attempts + 1, due_at=timezone.now() + length()):
            delivery.attempts += 1
            return delivery
    return None


def renew(delivery: Delivery) -> None:
    _held(delivery).update(due_at=timezone.now() + length())


@transaction.atomic
def accept(delivery: Delivery) -> None:
    """The destination has it. That stays true even if the lease ran out meanwhile."""
    now = timezone.now()
    state = State.CAPTURED if settings.FOREWARN_DEMO else State.SENT
    if delivery.channel_id:
        Channel.objects.filter(pk=delivery.channel_id, failing_since__isnull=False).update(failing_since=None)
    # Notices before the delivery, and in order of id: routing takes its locks that way too.
    carried = Notice.objects.filter(deliveries=delivery, sent_at=None).select_for_update(of=("self",), no_key=True)
    Notice.objects.filter(pk__in=list(carried.order_by("id").values_list("id", flat=True))).update(sent_at=now)
    Delivery.objects.filter(pk=delivery.pk).update(state=state, finished_at=now, error="", alarmed_at=None)
    log.info("Delivery %s (%s) was %s", delivery.pk, delivery.kind, state.value, extra=_logged(delivery, state))


@transaction.atomic
def reject(delivery: Delivery, failure: NotSent) -> None:
    held = _held(delivery).select_for_update(no_key=True).first()
    if not held:
        return  # the lease ran out, and the outcome is now another sender's to write
    delivery.failures, delivery.state, delivery.finished_at = held.failures + 1, held.state, None
    delivery.error = str(failure).replace("\0", "")
    if isinstance(failure, Temporary) and delivery.failures < GIVE_UP_AFTER:
        backoff = settings.FOREWARN_DELIVERY_BACKOFF[: delivery.failures][-1]
        delivery.due_at = timezone.now() + timedelta(seconds=max(backoff, failure.wait))
    else:
        delivery.state = State.SKIPPED if isinstance(failure, NotNeeded) else State.FAILED
        delivery.finished_at = timezone.now()
    delivery.save(update_fields=["failures", "error", "due_at", "state", "finished_at"])
    log.warning(
        "Delivery %s (%s) did not arrive: %s",
        delivery.pk,
        delivery.kind,
        delivery.error,
        extra=_logged(delivery, delivery.state),
    )
    if delivery.state == State.FAILED or (delivery.state == State.PENDING and delivery.failures == ALARM_AFTER):
        trouble.raise_alarm(delivery)
    if isinstance(failure, Gone) and delivery.channel:
        close_channel(delivery.channel, delivery.error)


def close_channel(channel: Channel, why: str) -> None:
    """Archive a channel. What it had not delivered goes wherever its team's notices go now."""
    Channel.objects.filter(pk=channel.pk).update(archived_at=timezone.now(), sealed="")
    unsent = channel.deliveries.filter(state__in=(State.PENDING, State.FAILED))
    for delivery in unsent.order_by("id"):
        routing.route_again(delivery, why)


def _held(delivery: Delivery) -> QuerySet[Delivery]:
    return Delivery.objects.filter(pk=delivery.pk, state=State.PENDING, attempts=delivery.attempts)


def _logged(delivery: Delivery, state: str) -> dict[str, object]:
    return {"fields": {"delivery": delivery.pk, "kind": delivery.kind, "state": state, "attempt": delivery.attempts}}
