"""Sending what is due, and the log of what was sent."""

import time
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet

from governance.models import Contract, Delivery, Notice, User
from governance.models.compiled import compiled, counting
from governance.notices import overtaken, routing, sender, trouble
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
    """Failed or long-delayed deliveries that this person should look at. Those of nobody fall to administrators."""
    return log().filter(_in_trouble(user.email.lower(), user.team_ids, user.is_admin))


def count_in_trouble(user: User) -> int:
    return sum(_count_in_trouble(user.email.lower(), user.team_ids, user.is_admin))


def _in_trouble(address: str, team_ids: Collection[int], is_admin: bool) -> Q:
    dismissals = Delivery.dismissed_for.through.objects
    for_its_team = Exists(dismissals.filter(delivery=OuterRef("pk"), team=OuterRef("team")))
    to_them = Q(team__in=team_ids) | Q(address=address)
    if is_admin:
        to_them |= Q(team=None) | Q(kind=Delivery.Kind.NOWHERE)
    for_the_owner = Exists(dismissals.filter(delivery=OuterRef(OuterRef("pk")), team=OuterRef("contract__team")))
    about_theirs = Notice.objects.filter(~for_the_owner, deliveries=OuterRef("pk"), contract__team__in=team_ids)
    return ((to_them & ~Q(for_its_team)) | Q(Exists(about_theirs))) & Q(alarmed_at__isnull=False)


@compiled
def _count_in_trouble(address: str, team_ids: Collection[int], is_admin: bool) -> QuerySet[Any, int]:
    return counting(Delivery.objects.filter(_in_trouble(address, team_ids, is_admin)))


def may_handle(user: User, delivery: Delivery) -> bool:
    return acts_for(user, delivery.team_id) or Delivery.objects.filter(concerning(user), pk=delivery.pk).exists()


def may_dismiss(user: User, delivery: Delivery) -> bool:
    if delivery.state != State.FAILED or not delivery.alarmed_at:
        return False
    sides = _sides_of(user, delivery)
    return not sides or not sides <= set(delivery.dismissed_for.values_list("pk", flat=True))


def retry(delivery: Delivery, *, actor: User) -> None:
    """Try a failed delivery again, or a waiting one now. Its alarm stays until it arrives."""
    _require_handler(delivery, actor)
    delivery.refresh_from_db()
    _require_retryable(delivery)
    if overtaken.drop_from(delivery):  # in a transaction of its own, which the refusal does not undo
        delivery.refresh_from_db()
        raise Refused(delivery.error or "It has arrived meanwhile.")
    with transaction.atomic():
        _lock(delivery)
        _require_retryable(delivery)
        if delivery.kind == Delivery.Kind.NOWHERE:
            routing.route_again(delivery, "It was retried, with the team's present members and channels.")
        elif why := sender.why_misdirected(delivery):
            routing.route_again(delivery, why)
        else:
            routing.try_again(delivery)
        audit.record(actor, "delivery.retried", f"retried delivery {delivery.pk}", team=delivery.team)
    delivery.refresh_from_db()


@transaction.atomic
def dismiss(delivery: Delivery, *, actor: User) -> None:
    """Stop flagging a failure to the actor's own side. It stays failed in the log, and nobody counts as told by it."""
    _require_handler(delivery, actor)
    _lock(delivery)
    if delivery.state != State.FAILED:
        raise Refused("Only a failed delivery can be dismissed.")
    alarmed = {team.pk for team in trouble.teams_alarmed(delivery)}
    delivery.dismissed_for.add(*(_sides_of(actor, delivery) or alarmed))
    if alarmed <= set(delivery.dismissed_for.values_list("pk", flat=True)):
        delivery.alarmed_at = None
        delivery.save(update_fields=["alarmed_at"])
    audit.record(actor, "delivery.dismissed", f"dismissed the failure of delivery {delivery.pk}", team=delivery.team)


def _sides_of(user: User, delivery: Delivery) -> set[int]:
    """The teams for which this person sees the failure. There are none for an administrator who is not involved."""
    contracts = Contract.objects.filter(notices__deliveries=delivery)
    sides = set(contracts.filter(Q(team__in=user.team_ids) | Q(owner=user)).values_list("team", flat=True))
    if delivery.team_id and (delivery.team_id in user.team_ids or delivery.address == user.email.lower()):
        sides.add(delivery.team_id)
    return sides


def sweep(now: datetime) -> None:
    """End the alarms of messages that are no longer worth sending."""
    for delivery in Delivery.objects.filter(alarmed_at__isnull=False).order_by("id"):
        overtaken.drop_from(delivery)


def _require_handler(delivery: Delivery, actor: User) -> None:
    if not (actor.is_active and may_handle(actor, delivery)):
        raise Forbidden("Only the team that it is for, or the contract's owner, can do this.")


def _lock(delivery: Delivery) -> None:
    delivery.refresh_from_db(from_queryset=Delivery.objects.select_for_update(no_key=True))


def _require_retryable(delivery: Delivery) -> None:
    if delivery.state == State.SKIPPED:
        raise Refused(delivery.error)
    if not delivery.can_retry:
        raise Refused("Only a delivery whose last attempt failed can be retried.")
    if delivery.notices.filter(kind=Kind.TEST).exists():
        raise Refused("This was a test. Send a new one from the channel.")
