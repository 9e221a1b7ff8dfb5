"""A team's channels."""

import contextlib
from dataclasses import dataclass
from uuid import uuid4

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from governance.models import Channel, Delivery, Notice, Team, User
from governance.notices import leases, routing, sender, vault
from governance.notices.destinations import Destination
from governance.notices.failures import NotSent
from governance.notices.kinds import Kind
from governance.notices.message import Message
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
def add(team: Team, *, kind: str, target: str, actor: User) -> Added:
    require_member(actor, team)
    read = _read_target(kind, target.strip())
    lock_named(f"channels:{team.pk}")
    if any(_same(other, read) for other in live().filter(team=team, kind=kind)):
        raise Invalid(f"{team.name} already has this channel.", field="target")
    sealed = vault.seal(read.credentials) if read.credentials else ""
    channel = Channel.objects.create(team=team, kind=kind, target=read.shown, sealed=sealed)
    audit.record(actor, "channel.added", f"added the {channel.get_kind_display()} channel {read.shown}", team=team)
    for stranded in team.deliveries.filter(kind=Delivery.Kind.NOWHERE, alarmed_at__isnull=False):
        routing.route_again(stranded, "Its notices were sent on once the team had a channel.")
    return Added(channel, read.signing_secret)


@transaction.atomic
def remove(channel: Channel, *, actor: User) -> None:
    """Archive a channel and forget its secret. What it had not delivered goes to the team's other destinations."""
    require_member(actor, channel.team)
    if channel.archived_at is None:
        leases.close_channel(channel, "The channel was removed.")
        summary = f"removed the {channel.get_kind_display()} channel {channel.target}"
        audit.record(actor, "channel.removed", summary, team=channel.team)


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
    audit.record(actor, "channel.tested", f"sent a test to {channel.target}", team=channel.team)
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
