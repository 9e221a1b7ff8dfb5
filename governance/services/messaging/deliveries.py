"""Sending what is due, and the log of what was sent."""

import time
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet
from django.utils import timezone

from governance.models import Delivery, Notice, User
from governance.models.compiled import compiled, counting
from governance.notices import routing, sender
from governance.notices.kinds import Kind
from governance.services import audit, heartbeat
from governance.services.errors import Forbidden, Refused
from governance.services.permissions import acts_for

State = Delivery.State


def deliver(*, settle: timedelta = timedelta(), seconds: float = 600) -> int:
    """Send what is due, and return how many messages were accepted. Any number of workers may do this at once.

    `settle` lets a burst of notices finish, so that it leaves as one message. Nothing new starts after `seconds`.
    """
    accepted, deadline = 0, time.monotonic() + seconds
    while time.monotonic() < deadline:
        routing.route(routing.LONGEST_HOLD if settle and heartbeat.is_running() else settle)
        delivery = sender.claim_next()
        if delivery is None:
            break
        accepted += sender.send(delivery)
    return accepted


def log() -> QuerySet[Delivery]:
    carried = Prefetch("notices", Notice.objects.defer("message").order_by("id"))
    return Delivery.objects.select_related("team", "channel").prefetch_related(carried)


def concerning(user: User) -> Q:
    """Deliveries to the user or their teams, or about a contract that one of their teams owns."""
    return _concerning(user.email.lower(), user.team_ids)


def _concerning(address: str, team_ids: Collection[int]) -> Q:
    theirs = Notice.objects.filter(deliveries=OuterRef("pk"), contract__team__in=team_ids)
    return Q(team__in=team_ids) | Q(address=address) | Q(Exists(theirs))


def visible_to(user: User) -> QuerySet[Delivery]:
    """The log is open like the rest, but for personal mail such as a digest."""
    return log() if user.is_admin else log().filter(Q(team__isnull=False) | concerning(user))


def in_trouble(user: User) -> QuerySet[Delivery]:
    """Failed or long-delayed deliveries that this person should look at. Those of no team fall to administrators."""
    return log().filter(_in_trouble(user.email.lower(), user.team_ids, user.is_admin))


def count_in_trouble(user: User) -> int:
    return sum(_count_in_trouble(user.email.lower(), user.team_ids, user.is_admin))


def _in_trouble(address: str, team_ids: Collection[int], is_admin: bool) -> Q:
    return (_concerning(address, team_ids) | (Q(team=None) if is_admin else Q())) & Q(alarmed_at__isnull=False)


@compiled
def _count_in_trouble(address: str, team_ids: Collection[int], is_admin: bool) -> QuerySet[Any, int]:
    return counting(Delivery.objects.filter(_in_trouble(address, team_ids, is_admin)))


def may_handle(user: User, delivery: Delivery) -> bool:
    return acts_for(user, delivery.team_id) or Delivery.objects.filter(concerning(user), pk=delivery.pk).exists()


@transaction.atomic
def retry(delivery: Delivery, *, actor: User) -> None:
    """Try a failed delivery again, or a waiting one now."""
    _take(delivery, actor)
    _require_retryable(delivery)
    if delivery.kind == Delivery.Kind.NOWHERE or (delivery.channel and delivery.channel.archived_at):
        routing.route_again(delivery, "Its notices were sent on to the team's present destinations.")
    else:
        fresh = {"failures": 0, "error": "", "finished_at": None, "alarmed_at": None}
        Delivery.objects.filter(pk=delivery.pk).update(state=State.PENDING, due_at=timezone.now(), **fresh)
    audit.record(actor, "delivery.retried", f"retried delivery {delivery.pk}", team=delivery.team)
    delivery.refresh_from_db()


@transaction.atomic
def dismiss(delivery: Delivery, *, actor: User) -> None:
    """Stop flagging a failure. It stays failed in the log, and nobody counts as told by it."""
    _take(delivery, actor)
    if delivery.state != State.FAILED:
        raise Refused("Only a failed delivery can be dismissed.")
    delivery.alarmed_at = None
    delivery.save(update_fields=["alarmed_at"])
    audit.record(actor, "delivery.dismissed", f"dismissed the failure of delivery {delivery.pk}", team=delivery.team)


def _take(delivery: Delivery, actor: User) -> None:
    if not (actor.is_active and may_handle(actor, delivery)):
        raise Forbidden("Only the team that it is for, or the contract's owner, can do this.")
    delivery.refresh_from_db(from_queryset=Delivery.objects.select_for_update(no_key=True))


def _require_retryable(delivery: Delivery) -> None:
    if not delivery.can_retry:
        raise Refused("Only a delivery whose last attempt failed can be retried.")
    if delivery.notices.filter(kind=Kind.TEST).exists():
        raise Refused("This was a test. Send a new one from the channel.")
    if delivery.kind == Delivery.Kind.PAGERDUTY and _overtaken(delivery):
        raise Refused("PagerDuty has had later news of this incident, which a retry would undo.")


def _overtaken(delivery: Delivery) -> bool:
    later = Delivery.objects.filter(destination=delivery.destination, id__gt=delivery.pk, state=State.SENT)
    return later.filter(notices__dedup_key__in=delivery.notices.exclude(dedup_key="").values("dedup_key")).exists()
