"""What a consumer can say to a deprecation."""

from datetime import date

from django.db import transaction
from django.utils import timezone

from governance.engine.timeline import written
from governance.models import Consumer, Deprecation, Reply, User
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.texts import replies as texts
from governance.services import audit
from governance.services.consumers import subscriptions
from governance.services.deprecations import assessments, escalation, usage_rows
from governance.services.deprecations.lifecycle import hold_open
from governance.services.errors import Invalid, Refused, require_reason
from governance.services.permissions import require_owner, require_speaker


@transaction.atomic
def reply(
    deprecation: Deprecation, *, actor: User, consumer: Consumer, kind: str, text: str = "", until: date | None = None
) -> Reply:
    """Acknowledge, claim to be done or take that back, or ask for more time."""
    require_speaker(actor, consumer)
    hold_open(deprecation)
    _require_affected(deprecation, consumer)
    if kind not in Reply.Kind.values:
        raise Invalid(f"Choose one of {', '.join(Reply.Kind.values)}.", field="kind")
    if until and until <= deprecation.sunset:
        raise Invalid(f"Ask for a date after the sunset on {written(deprecation.sunset)}.", field="until")
    if kind == Reply.Kind.WITHDRAWN and not usage_rows.standing_claims(deprecation.replies.filter(consumer=consumer)):
        raise Refused(f"{consumer} has not said that it is done with {deprecation.subject}.")
    said = deprecation.replies.create(consumer=consumer, kind=kind, text=text, until=until, author=actor)
    summary = f"{said.get_kind_display()} on {deprecation.subject}, for {consumer}"
    audit.record(actor, f"deprecation.{kind}", summary, reason=text, consumer=consumer, deprecation=deprecation)
    if kind == Reply.Kind.MORE_TIME:
        outbox.tell_owner(f"reply:{said.pk}", Kind.MORE_TIME, texts.more_time(said), deprecation.contract, deprecation)
    if kind == Reply.Kind.MIGRATED:
        subscriptions.follow_replacement(deprecation, consumer, actor=actor)
    if kind == Reply.Kind.WITHDRAWN:
        message = texts.claim_withdrawn(said)
        outbox.tell_owner(f"reply:{said.pk}", Kind.CLAIM_WITHDRAWN, message, deprecation.contract, deprecation)
        escalation.catch_up([deprecation.track_id])
    return said


@transaction.atomic
def decline(request: Reply, *, actor: User, reason: str) -> None:
    """Say no to a request for more time, and tell the consumer why. It may ask again."""
    deprecation, consumer = request.deprecation, request.consumer
    require_owner(actor, deprecation.contract)
    hold_open(deprecation)
    request.refresh_from_db()
    if not request.can_be_declined:
        raise Refused("That is not a request for more time that is waiting for an answer.")
    request.declined_at, request.declined_by, request.decline_reason = timezone.now(), actor, require_reason(reason)
    request.save()
    summary = f"declined to give {consumer} more time on {deprecation.subject}"
    audit.record(actor, "deprecation.time_declined", summary, reason=reason, deprecation=deprecation)
    if not consumer.archived_at:
        key, message = f"reply:{request.pk}:declined", texts.declined(request)
        outbox.tell_consumer(key, Kind.DECLINED, message, consumer, deprecation.contract, deprecation)


def _require_affected(deprecation: Deprecation, consumer: Consumer) -> None:
    if all(party.consumer != consumer for party in assessments.assess(deprecation).parties):
        raise Refused(f"{consumer} neither subscribes to {deprecation.subject} nor was seen reading it.")
