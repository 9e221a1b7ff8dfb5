"""Judging a proposal: the team's review, the consumers' votes, and the discussion."""

from collections.abc import Collection
from typing import TypeVar

from django.db import transaction
from django.utils import timezone

from governance.models import Comment, Consumer, Proposal, User
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.texts import proposals as texts
from governance.services import audit, documents
from governance.services.contracts import versions
from governance.services.errors import Forbidden, Invalid, Refused, require_reason
from governance.services.permissions import acts_for, require_owner, require_speaker, speaks_for
from governance.services.publishing import announcing, drafting, proposals, rivals, rollout
from governance.services.usage.dependents import audience

Person = TypeVar("Person")


def reviewers(proposal: Proposal) -> list[User]:
    """Members who had no hand in it or, failing those, any but its author. None means a team of one."""
    members = [each for each in proposal.contract.team.members.all() if each.is_active]
    return eligible(members, set(proposal.editors.all()), proposal.author)


def eligible(members: Collection[Person], editors: Collection[Person], author: Person) -> list[Person]:
    """The rule of `reviewers`, for people or their ids."""
    return [each for each in members if each not in editors] or [each for each in members if each != author]


def may_approve(user: User, proposal: Proposal) -> bool:
    if not acts_for(user, proposal.contract.team_id):
        return False
    others = reviewers(proposal)
    return not others or user in others or not proposal.editors.filter(pk=user.pk).exists()


@transaction.atomic
def approve(proposal: Proposal, *, actor: User, text: str = "", revision: int | None = None) -> None:
    """Approve the proposal's present changes. Pass the `revision` that was looked at, in case it has moved on."""
    require_owner(actor, proposal.contract)
    versions.lock(proposal.contract, documents.of(proposal.document))  # approving may publish
    drafting.hold_open(proposal, revision)
    _require_reviewable(proposal)
    if not may_approve(actor, proposal):
        raise Forbidden(
            f"You had a hand in this proposal, so another member of {proposal.contract.team} must approve it."
        )
    proposal.state, proposal.approved_by, proposal.approved_at = Proposal.State.APPROVED, actor, timezone.now()
    proposal.self_approved = proposal.editors.filter(pk=actor.pk).exists()
    proposal.save()
    _remark(proposal, actor, Comment.Kind.APPROVAL, text)
    own = ", their own proposal, as their team has no other reviewer" if proposal.self_approved else ""
    data = {"self_approved": proposal.self_approved, "changes": proposal.change_keys}
    audit.record(actor, "proposal.approved", f'approved "{proposal}"{own}', reason=text, proposal=proposal, data=data)
    if actor != proposal.author:
        drafting.tell_author(proposal, "approved", "approved", text)
    rollout.begin(proposal, actor=actor)


def _require_reviewable(proposal: Proposal) -> None:
    if proposal.state != Proposal.State.IN_REVIEW:
        raise Refused(f"Only a proposal in review can be approved. This one is {proposal.get_state_display().lower()}.")
    if proposal.conflicts:
        raise Refused("A newer version clashes with this proposal. Its author must redo it first.")
    _require_no_obstacle(proposal, "This cannot be approved as it stands.")


def _require_no_obstacle(proposal: Proposal, refusal: str) -> None:
    """Consumers must not be told of a change that could never be published."""
    clashes = [clash.message for clash in rivals.clashes(proposal)]
    if reasons := clashes or rollout.obstacles(proposal, rollout.verdict_on(proposal)):
        raise Refused(refusal, reasons)


@transaction.atomic
def announce(proposal: Proposal, *, actor: User) -> None:
    """Announce an approved proposal's breaks again, after one of its deprecations was cancelled."""
    require_owner(actor, proposal.contract)
    drafting.hold_open(proposal)
    if proposal.state != Proposal.State.APPROVED:
        raise Refused("Only an approved proposal's breaks can be announced.")
    _require_no_obstacle(proposal, "This cannot be announced as it stands.")
    announcing.announce_breaks(proposal, actor=actor)


@transaction.atomic
def reject(proposal: Proposal, *, actor: User, reason: str, revision: int | None = None) -> None:
    require_owner(actor, proposal.contract)
    drafting.hold_open(proposal, revision)
    if proposal.state == Proposal.State.APPROVED:
        raise Refused(
            f"{proposal.approved_by} has already approved this proposal. "
            "To call it off, withdraw it, which cancels the deprecations that it started."
        )
    _remark(proposal, actor, Comment.Kind.REJECTION, require_reason(reason))
    proposals.close(proposal, Proposal.State.REJECTED, actor=actor, reason=reason)


@transaction.atomic
def vote(
    proposal: Proposal, *, actor: User, consumer: Consumer, kind: str, text: str = "", revision: int | None = None
) -> Comment:
    """Acknowledge, object or ask for more time, for a consumer of the contract."""
    require_speaker(actor, consumer)
    drafting.hold_open(proposal, revision)
    if kind not in Comment.VOTES:
        raise Invalid(f"Choose one of {', '.join(Comment.VOTES)}.", field="kind")
    if all(member.consumer != consumer for member in audience(proposal.base.track)):
        raise Forbidden(f"{consumer} neither subscribes to {proposal.contract} nor was seen reading it.")
    said = _remark(
        proposal, actor, kind, require_reason(text, "text") if kind == Comment.Kind.OBJECT else text, consumer
    )
    summary = f'{said.get_kind_display()} on "{proposal}", for {consumer}'
    audit.record(actor, f"proposal.{kind}", summary, reason=text, consumer=consumer, proposal=proposal)
    if kind != Comment.Kind.ACKNOWLEDGE:
        notice = Kind.OBJECTION if kind == Comment.Kind.OBJECT else Kind.MORE_TIME
        outbox.tell_owner(f"comment:{said.pk}", notice, texts.vote(said), proposal.contract)
    return said


@transaction.atomic
def answer(objection: Comment, *, actor: User, text: str) -> None:
    """The owner's written answer to an objection or to a request for more time."""
    proposal = objection.proposal
    require_owner(actor, proposal.contract)
    drafting.hold_open(proposal)
    objection.refresh_from_db()
    if objection.consumer is None or objection.kind == Comment.Kind.ACKNOWLEDGE or objection.answer:
        raise Refused("That is not waiting for an answer.")
    objection.answer, objection.answered_by, objection.answered_at = require_reason(text, "text"), actor, timezone.now()
    objection.save()
    summary = f'answered {objection.consumer} on "{proposal}"'
    audit.record(actor, "proposal.answered", summary, reason=text, proposal=proposal)
    key, message = f"comment:{objection.pk}:answer", texts.answered(objection)
    outbox.tell_consumer(key, Kind.ANSWERED, message, objection.consumer, proposal.contract)


def may_comment(user: User, proposal: Proposal) -> bool:
    """The discussion is between the owning team and those who depend on the contract."""
    consumers = (member.consumer for member in audience(proposal.base.track) if member.consumer)
    return acts_for(user, proposal.contract.team_id) or any(speaks_for(user, consumer) for consumer in consumers)


@transaction.atomic
def comment(proposal: Proposal, *, actor: User, text: str) -> Comment:
    if not may_comment(actor, proposal):
        raise Forbidden(f"Only {proposal.contract.team} and the teams that use {proposal.contract} can comment.")
    if not text.strip():
        raise Invalid("Write something first.", field="text")
    said = _remark(proposal, actor, Comment.Kind.COMMENT, text)
    audit.record(actor, "proposal.commented", f'commented on "{proposal}"', proposal=proposal)
    if actor != proposal.author:
        drafting.tell_author(proposal, f"comment:{said.pk}", "commented on", f"{actor}: {text}")
    return said


def _remark(proposal: Proposal, author: User, kind: str, text: str, consumer: Consumer | None = None) -> Comment:
    return proposal.comments.create(kind=kind, author=author, consumer=consumer, revision=proposal.revision, text=text)
