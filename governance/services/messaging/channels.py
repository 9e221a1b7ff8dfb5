"""A team's channels."""

import contextlib
from dataclasses import dataclass
from datetime import datetime
from uuid import uuid4

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from governance.models import Channel, Delivery, Deprecation, Notice, Team, User
from governance.notices import leases, routing, sender, vault
from governance.notices.destinations import Destination
from governance.notices.failures import NotSent
from governance.notices.kinds import Kind
from governance.notices.message import Message
from governance.notices.outbox import notify
from governance.notices.transports import TRANSPORTS
from governance.notices.transports.base import Target
from governance.services import audit
from governance.services.errors import Invalid, Refused
from governance.services.locks import lock_named
from governance.services.permissions import require_member

LONGEST_TARGET = 2000


@dataclass(frozen=True, slots=True, repr=False)
class Added:
    channel: Channel
    signing_secret: str  # a webhook's, and only this once


def live() -> QuerySet[Channel]:
    return Channel.objects.filter(archived_at=None).select_related("team")


@transaction.atomic
def add(team: Team, *, kind: str, target: str, name: str = "", actor: User) -> Added:
    require_member(actor, team)
    read = _read_target(kind, target.strip())
    lock_named(f"channels:{team.pk}")
    if any(_same(other, read) for other in live().filter(team=team, kind=kind)):
        raise Invalid(f"{team.name} already has this channel.", field="target")
    sealed = vault.seal(read.credentials) if read.credentials else ""
    channel = Channel.objects.create(team=team, kind=kind, name=name.strip(), target=read.shown, sealed=sealed)
    audit.record(actor, "channel.added", f"added the {channel.get_kind_display()} channel {channel.label}", team=team)
    routing.release_stranded(team)
    # It may replace one that is broken or was removed, so it gets what that one never delivered.
    missed = team.notices.filter(sent_at=None, overtaken_at=None)
    missed = missed.filter(Q(deliveries__alarmed_at__isnull=False) | Q(deliveries__channel__archived_at__isnull=False))
    routing.route_now(set(missed.values_list("pk", flat=True)))
    return Added(channel, read.signing_secret)


@transaction.atomic
def rename(channel: Channel, *, name: str, actor: User) -> None:
    require_member(actor, channel.team)
    was, channel.name = channel.label, name.strip()
    if channel.label != was:
        channel.save(update_fields=["name"])
        audit.record(actor, "channel.renamed", f"renamed the channel {was} to {channel.label}", team=channel.team)


@transaction.atomic
def remove(channel: Channel, *, actor: User) -> None:
    """Archive a channel and forget its secret. What it had not delivered goes to the team's other destinations."""
    require_member(actor, channel.team)
    if channel.archived_at is None:
        leases.close_channel(channel, "The channel was removed.")
        summary = f"removed the {channel.get_kind_display()} channel {channel.label}"
        audit.record(actor, "channel.removed", summary, team=channel.team)


def sweep(now: datetime) -> None:
    """Switch off any stored channel that accepts messages and loses them."""
    for channel in live().exclude(sealed=""):
        with contextlib.suppress(NotSent):  # a secret that cannot be decrypted raises its alarm when it is used
            if problem := TRANSPORTS[channel.kind].why_unusable(vault.unseal(channel.sealed)):
                _switch_off(channel, problem)


@transaction.atomic
def _switch_off(channel: Channel, problem: str) -> None:
    """What it accepted told nobody. Notices of deprecations that are still open go out again another way."""
    accepted = channel.deliveries.filter(state=Delivery.State.SENT)
    lost = list(Notice.objects.filter(deliveries__in=accepted).values_list("pk", flat=True))
    accepted.update(state=Delivery.State.SKIPPED, error=problem)
    untold = Notice.objects.filter(pk__in=lost).exclude(deliveries__state=Delivery.State.SENT)
    untold.update(sent_at=None)
    leases.close_channel(channel, problem)
    still_wanted = Notice.objects.filter(pk__in=lost, deprecation__state=Deprecation.State.OPEN)
    routing.route_now(still_wanted.values_list("pk", flat=True))
    team = channel.team
    message = Message(
        subject=f"{team}'s channel {channel.label} was switched off",
        lead=f"Notices to {team} have not been reaching {channel.label}. {problem}",
        action="Add another channel. The inbox has every notice that you missed.",
        link=team.get_absolute_url(),
    )
    notify(f"channel:{channel.pk}:unusable", Kind.DELIVERY_FAILED, message, team=team)
    audit.record(None, "channel.removed", f"switched off the channel {channel.label}", reason=problem, team=team)


def send_test(channel: Channel, *, actor: User) -> Delivery:
    """Send a message now, once, and return its delivery with the true outcome."""
    require_member(actor, channel.team)
    if channel.archived_at:
        raise Refused("This channel was removed.")
    delivery = _test_delivery(channel, actor)
    if failure := sender.start(delivery).result():
        Delivery.objects.filter(pk=delivery.pk).update(error=str(failure))
    else:
        leases.accept(delivery)
    delivery.refresh_from_db()
    return delivery


@transaction.atomic
def _test_delivery(channel: Channel, actor: User) -> Delivery:
    """It is written as failed, so that no worker takes it and a crash cannot leave it looking sent."""
    message = Message(
        subject=f"Test of {channel.team.name}'s channel",
        lead=f"{actor} sent this test. Notices for {channel.team.name} will arrive here.",
        action="There is nothing to do.",
        link=channel.team.get_absolute_url(),
    )
    now = timezone.now()
    says = {"kind": Kind.TEST, "subject": message.subject, "message": message.as_json()}
    unfinished = {"state": Delivery.State.FAILED, "error": "The test has not finished.", "finished_at": now}
    delivery = routing.new_delivery(Destination.of(channel), channel.team_id, attempts=1, **unfinished)
    delivery.notices.add(Notice.objects.create(key=f"test:{uuid4().hex}", routed_at=now, **says))
    audit.record(actor, "channel.tested", f"tested the channel {channel.label}", team=channel.team)
    return delivery


def _read_target(kind: str, text: str) -> Target:
    transport = TRANSPORTS.get(kind)
    if transport is None or transport.read_target is None:
        raise Invalid(f"Choose one of {', '.join(Channel.Kind.values)}.", field="kind")
    if len(text) > LONGEST_TARGET:
        raise Invalid(f"Use at most {LONGEST_TARGET:,} characters.", field="target")
    try:
        target = transport.read_target(text)
    except NotSent as refusal:
        raise Invalid(str(refusal), field="target") from None
    if target.credentials and (problem := transport.why_unusable(target.credentials)):
        raise Invalid(problem, field="target")
    return target


def _same(channel: Channel, target: Target) -> bool:
    given = target.credentials
    if given is None:
        return channel.target.lower() == target.shown.lower()
    with contextlib.suppress(NotSent):
        stored = vault.unseal(channel.sealed)
        return stored.url == given.url if given.url else stored.key == given.key
    return False
