"""What a consumer can say to a deprecation."""

from datetime import date

from django.db import transaction

from governance.engine.timeline import written
from governance.models import Consumer, Deprecation, Reply, User
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.texts import deprecations as texts
from governance.services import audit
from governance.services.consumers import subscriptions
from governance.services.deprecations import assessments
from governance.services.deprecations.lifecycle import hold_open
from governance.services.errors import Invalid, Refused
from governance.services.permissions import require_speaker


@transaction.atomic
def reply(
    deprecation: Deprecation, *, actor: User, consumer: Consumer, kind: str, text: str = "", until: date | None = None
) -> Reply:
    """Acknowledge, claim to be done, or ask for more time."""
    require_speaker(actor, consumer)
    hold_open(deprecation)
    _require_affected(deprecation, consumer)
    if kind not in Reply.Kind.values:
        raise Invalid(f"Choose one of {', '.join(Reply.Kind.values)}.", field="kind")
    if until and until <= deprecation.sunset:
        raise Invalid(f"Ask for a date after the sunset on {written(deprecation.sunset)}.", field="until")
    said = deprecation.replies.create(consumer=consumer, kind=kind, text=text, until=until, author=actor)
    summary = f"{said.get_kind_display()} on {deprecation.subject}, for {consumer}"
    audit.record(actor, f"deprecation.{kind}", summary, reason=text, consumer=consumer, deprecation=deprecation)
    if kind == Reply.Kind.MORE_TIME:
        outbox.tell_owner(f"reply:{said.pk}", Kind.MORE_TIME, texts.more_time(said), deprecation.contract, deprecation)
    if kind == Reply.Kind.MIGRATED:
        subscriptions.follow_replacement(deprecation, consumer, actor=actor)
    return said


def _require_affected(deprecation: Deprecation, consumer: Consumer) -> None:
    if all(party.consumer != consumer for party in assessments.assess(deprecation).parties):
        raise Refused(f"{consumer} neither subscribes to {deprecation.subject} nor was seen reading it.")
