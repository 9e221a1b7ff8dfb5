"""Ending a proposal unpublished, on the record and with word to those who were waiting on it."""

from governance.models import Consumer, Proposal, User
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.texts import proposals as texts
from governance.services import audit


def close_proposal(
    proposal: Proposal, state: Proposal.State, *, actor: User, reason: str, by_the_way: bool = False
) -> None:
    """Tell its author, and every consumer that was ever asked about it. The caller sees to its deprecations.

    `by_the_way` means that it is a side effect of something else, so even an author who caused it may not know.
    """
    proposal.state = state
    proposal.save(update_fields=["state"])
    verb = "withdrew" if state == Proposal.State.WITHDRAWN else "rejected"
    audit.record(actor, f"proposal.{state}", f'{verb} "{proposal}"', reason=reason, proposal=proposal)
    key, contract = f"proposal:{proposal.pk}:", proposal.contract
    message = texts.news(proposal, state.value, reason)
    asked = Consumer.objects.filter(
        notices__contract=contract, notices__kind=Kind.VOTE_REQUESTED, notices__key__startswith=key, archived_at=None
    )
    for consumer in asked.distinct():
        outbox.tell_consumer(f"{key}closed:{consumer.pk}", Kind.PROPOSAL_NEWS, message, consumer, contract)
    if actor != proposal.author or by_the_way:
        outbox.notify(f"{key}closed", Kind.PROPOSAL_NEWS, message, people=[proposal.author.email], contract=contract)
