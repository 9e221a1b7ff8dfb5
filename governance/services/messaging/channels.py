"""A team's channels."""

import contextlib
import re
from dataclasses import dataclass
from uuid import uuid4

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from governance.models import Channel, Delivery, Notice, Team, User
from governance.notices import hosts, leases, routing, sender, vault
from governance.notices.destinations import Destination
from governance.notices.failures import NotSent
from governance.notices.kinds import Kind
from governance.notices.message import Message
from governance.notices.transports import webhook
from governance.notices.vault import Credentials
from governance.services import audit
from governance.services.errors import Invalid, Refused
from governance.services.locks import lock_named
from governance.services.permissions import require_member

LONGEST_TARGET = 2000
SLACK_CHANNEL = re.compile(r"#[\w.-]{1,80}|[CG][A-Z0-9]{8,}")
ROUTING_KEY = re.compile(r"(?:https://events(?:\.eu)?\.pagerduty\.com/integration/)?([A-Za-z0-9]{32})(?:/enqueue)?")


@dataclass(frozen=True, slots=True, repr=False)
class Added:
    channel: Channel
    signing_secret: str  # a webhook's, and only this once


def live() -> QuerySet[Channel]:
    return Channel.objects.filter(archived_at=None).select_related("team")


@transaction.atomic
def add(team: Team, *, kind: str, target: str, actor: User) -> Added:
    require_member(actor, team)
    shown, credentials = _read_target(kind, target.strip())
    lock_named(f"channels:{team.pk}")
    if any(_same(other, shown, credentials) for other in live().filter(team=team, kind=kind)):
        raise Invalid(f"{team.name} already has this channel.", field="target")
    sealed = vault.seal(credentials) if credentials else ""
    channel = Channel.objects.create(team=team, kind=kind, target=shown, sealed=sealed)
    audit.record(actor, "channel.added", f"added the {channel.get_kind_display()} channel {shown}", team=team)
    for stranded in team.deliveries.filter(kind=Delivery.Kind.NOWHERE, alarmed_at__isnull=False):
        routing.route_again(stranded, "Its notices were sent on once the team had a channel.")
    return Added(channel, credentials.key if credentials and kind == Channel.Kind.WEBHOOK else "")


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


def _read_target(kind: str, target: str) -> tuple[str, Credentials | None]:
    """What may be shown of a target, and what must be kept secret."""
    if kind not in Channel.Kind.values:
        raise Invalid(f"Choose one of {', '.join(Channel.Kind.values)}.", field="kind")
    if len(target) > LONGEST_TARGET:
        raise Invalid(f"Use at most {LONGEST_TARGET:,} characters.", field="target")
    if kind == Channel.Kind.EMAIL:
        return _address(target), None
    if kind == Channel.Kind.PAGERDUTY:
        return "Events API v2", Credentials(key=_routing_key(target))
    if kind == Channel.Kind.WEBHOOK:
        return _host(target), Credentials(target, webhook.new_secret())
    return (_slack_channel(target), None) if SLACK_CHANNEL.fullmatch(target) else (_host(target), Credentials(target))


def _address(target: str) -> str:
    with contextlib.suppress(ValidationError):
        validate_email(target)
        return target
    raise Invalid("Enter one email address, such as data-team@example.com.", field="target")


def _routing_key(target: str) -> str:
    if match := ROUTING_KEY.fullmatch(target):
        return match[1]
    raise Invalid("Enter the 32-character integration key of a PagerDuty Events API v2 integration.", field="target")


def _slack_channel(target: str) -> str:
    if settings.FOREWARN_SLACK_BOT_TOKEN:
        return target
    raise Invalid("Enter an incoming webhook's URL. A channel's name needs FOREWARN_SLACK_BOT_TOKEN.", field="target")


def _host(url: str) -> str:
    try:
        return f"{hosts.require_allowed(url).netloc}/…"
    except NotSent as refusal:
        raise Invalid(str(refusal), field="target") from None


def _same(channel: Channel, shown: str, credentials: Credentials | None) -> bool:
    if credentials is None:
        return channel.target.lower() == shown.lower()
    with contextlib.suppress(NotSent):
        stored = vault.unseal(channel.sealed)
        return stored.url == credentials.url if credentials.url else stored.key == credentials.key
    return False
