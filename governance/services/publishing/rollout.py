"""Taking an approved proposal to a published version: in place, or side by side."""

import logging
from dataclasses import dataclass

from django.db import transaction

from governance.engine.changes.result import Grade
from governance.engine.changes.verdict import Reason, Verdict
from governance.models import Comment, Deprecation, Proposal, Track, User, Version
from governance.services import audit, documents
from governance.services.contracts import gate, versions
from governance.services.deprecations import lifecycle
from governance.services.documents import Document
from governance.services.errors import Refused, ServiceError
from governance.services.permissions import require_owner
from governance.services.publishing import announcing, drafting, rebasing

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    """One line of the checklist that explains the Publish button."""

    label: str
    done: bool
    detail: str = ""  # what to do, where it is not done
    reason: Reason | None = None  # where it is the gate that objects


def verdict_on(proposal: Proposal) -> Verdict:
    return gate.judge(proposal.base.track, proposal.parsed, raised=proposal.raised, side_by_side=proposal.side_by_side)


def needs_review(proposal: Proposal) -> bool:
    return Grade(proposal.grade).rank >= Grade.RISKY.rank and not proposal.base.parsed.is_draft


def open_objections(proposal: Proposal) -> list[Comment]:
    """Objections with no answer, unless the consumer has since acknowledged."""
    found: list[Comment] = []
    for vote in proposal.comments.filter(kind__in=Comment.VOTES).select_related("consumer"):
        if vote.kind == Comment.Kind.ACKNOWLEDGE:
            found = [each for each in found if each.consumer_id != vote.consumer_id]
        elif vote.kind == Comment.Kind.OBJECT and not vote.answer:
            found.append(vote)
    return found


def review_steps(proposal: Proposal) -> list[Step]:
    objectors = ", ".join(sorted({str(each.consumer) for each in open_objections(proposal)}))
    answered = Step("Every objection is answered", not objectors, f"Answer the objection from {objectors}.")
    if not needs_review(proposal):
        return [answered]
    approval = f"Another member of {proposal.contract.team} must approve it."
    return [Step("It is approved", proposal.state == Proposal.State.APPROVED, approval), answered]


def checklist(proposal: Proposal, verdict: Verdict | None = None) -> list[Step]:
    """All that must hold for an open proposal to be published."""
    if proposal.conflicts:
        detail = f"A newer version clashes with it: {'; '.join(proposal.conflicts)}. Redo it on the current version."
        return [Step("It builds on the current version", False, detail)]
    verdict = verdict or verdict_on(proposal)
    blocked = [Step(GATE_LABELS.get(why.code, "The gate passes"), False, why.message, why) for why in verdict.reasons]
    return [*review_steps(proposal), *(blocked or [Step("The gate passes", True)])]


GATE_LABELS = {"unannounced": "The break is announced", "not-ready": "The notice is served"}


def begin(proposal: Proposal, *, actor: User) -> None:
    """What approval sets off in place: the replacements ship, then each break is announced. The lock is held."""
    announcing.bring_into_line(proposal, actor=actor)
    if proposal.side_by_side or proposal.base.parsed.is_draft:
        return
    if not proposal.contract.in_git and (text := drafting.first_step(proposal)):
        document, track = documents.of(text), proposal.base.track
        verdict = gate.judge(track, document.parsed)
        if reasons := [*(reason.message for reason in verdict.reasons), *versions.clashes(track, document)]:
            raise Refused("The version that ships the replacement cannot be published.", reasons)
        ship(track, document, verdict, actor=actor)
        drafting.hold_open(proposal)
    announcing.announce_breaks(proposal, actor=actor)


@transaction.atomic
def publish(proposal: Proposal, *, actor: User) -> Version:
    """Publish a proposal whose checklist is complete."""
    require_owner(actor, proposal.contract)
    versions.lock(proposal.contract, documents.of(proposal.document))
    drafting.hold_open(proposal)
    if proposal.contract.in_git:
        raise Refused(f"{proposal.contract} is managed in git. Commit the proposal's file, and CI publishes it.")
    verdict, track, document = verdict_on(proposal), proposal.base.track, documents.of(proposal.document)
    reasons = [step.detail for step in checklist(proposal, verdict) if not step.done]
    if reasons := reasons or versions.clashes(track, document):
        raise Refused("This cannot be published yet.", reasons)
    return ship(track, document, verdict, actor=actor, proposal=proposal, side_by_side=proposal.side_by_side)


def ship(
    track: Track,
    document: Document,
    verdict: Verdict,
    *,
    actor: User,
    proposal: Proposal | None = None,
    side_by_side: bool = False,
) -> Version:
    """Publish a document that has passed the gate, close its proposal, and rebase the others. The locks are held."""
    if proposal:
        announcing.let_go_of_unneeded(proposal, actor=actor)
    if side_by_side and document.semver.major > track.major:
        version = _open_beside(track, document, verdict, actor, proposal)
    else:
        version = versions.add(track, document, verdict, actor=actor)
    if proposal:
        proposal.state, proposal.published_as = Proposal.State.PUBLISHED, version
        proposal.save(update_fields=["state", "published_as"])
        audit.record(actor, "proposal.published", f'published "{proposal}" as {version}', proposal=proposal)
    if version.track == track:
        _rebase_others(track, actor)
    return version


def _open_beside(old: Track, document: Document, verdict: Verdict, actor: User, proposal: Proposal | None) -> Version:
    new = Track.objects.create(contract=old.contract, major=document.semver.major)
    version = versions.add(new, document, verdict, actor=actor)
    if running := old.deprecations.filter(state=Deprecation.State.OPEN, kind=Deprecation.Kind.VERSION).first():
        lifecycle.redirect(running, new, actor=actor)
        return version
    sunset = announcing.sunset_for(proposal) if proposal else None
    reason, guide = (proposal.rationale, proposal.guide) if proposal else ("", "")
    lifecycle.start(old, (), actor=actor, sunset=sunset, successor=new, proposal=proposal, reason=reason, guide=guide)
    return version


def _rebase_others(track: Track, actor: User) -> None:
    """Whatever goes wrong with another proposal is that proposal's conflict, and never stops this version."""
    for other in Proposal.objects.filter(base__track=track, state__in=Proposal.OPEN).order_by("id"):
        try:
            _rebase(other, track.current, actor)
        except Exception as error:
            log.exception("Could not move proposal %s onto %s", other.pk, track.current)
            other.refresh_from_db()
            cause = error.message if isinstance(error, ServiceError) else "its changes could not be merged"
            rebasing.record_conflict(other, track.current, [cause])


@transaction.atomic
def _rebase(proposal: Proposal, head: Version, actor: User) -> None:
    awaited = announcing.awaited(proposal)
    rebasing.rebase(proposal, head)
    if proposal.is_open and awaited - announcing.awaited(proposal):
        drafting.hold_open(proposal)
        announcing.announce_breaks(proposal, actor=actor)
