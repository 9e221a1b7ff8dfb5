"""A team's answer to another team's claim on its consumer's reads."""

from django.db import transaction
from django.db.models import Q, QuerySet

from governance.models import Consumer, Handover, User
from governance.services import audit
from governance.services.consumers import dependencies, registry
from governance.services.errors import Refused
from governance.services.locks import lock_named
from governance.services.permissions import require_speaker
from governance.services.usage import readers


def everything() -> QuerySet[Handover]:
    return Handover.objects.select_related("holder__team", "claim__consumer__team")


def involving(consumer: Consumer) -> QuerySet[Handover]:
    return everything().filter(Q(holder=consumer) | Q(claim__consumer=consumer))


def waiting_for(user: User) -> QuerySet[Handover]:
    return everything().filter(state=Handover.State.WAITING, holder__in=dependencies.spoken_for_by(user))


@transaction.atomic
def answer(handover: Handover, *, actor: User, accept: bool) -> None:
    """Accepting stops those reads counting for the consumer that held them. Declining later takes that back."""
    holder, claimant = handover.holder, handover.claim.consumer
    require_speaker(actor, holder)
    lock_named(readers.LOCK)
    state = Handover.State.ACCEPTED if accept else Handover.State.DECLINED
    if not Handover.objects.filter(pk=handover.pk).update(state=state, answered_by=actor):
        raise Refused(f"{claimant} no longer claims those reads.")
    handover.state, handover.answered_by = state, actor
    summary = f"{state} the claim of {claimant} on reads of {holder} with the {handover}"
    audit.record(actor, f"consumer.handover_{state}", summary, consumer=holder)
    registry.match_and_tell(holder, claimant)
