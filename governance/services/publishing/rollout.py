"""Taking an approved proposal to a published version: in place, or side by side."""

import logging
from dataclasses import dataclass

from django.db import transaction

from governance.engine.changes.result import Grade
from governance.engine.changes.verdict import Reason, Verdict
from governance.models import Deprecation, Proposal, Track, User, Version
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.texts import proposals as texts
from governance.services import audit, documents
from governance.services.contracts import gate, versions
from governance.services.deprecations import lifecycle
from governance.services.documents import Document
from governance.services.errors import Refused, ServiceError
from governance.services.permissions import require_owner
from governance.services.publishing import announcing, drafting, objections, rebasing, rivals

log = logging.getLogger(__name__)

GATE_LABELS = {"unannounced": "The break is announced", "not-ready": "The notice is served"}
NOT_OBSTACLES = (*GATE_LABELS, "lint")  # the rollout sees to the notice, and an unsound document is never saved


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


def obstacles(proposal: Proposal, verdict: Verdict) -> list[str]:
    """What blocks it that no review or notice would cure."""
    found = announcing.dual_write_breaches(proposal, verdict.unannounced)
    own = {each.path for each in proposal.deprecations.filter(state=Deprecation.State.OPEN)} if proposal.pk else set()
    for reason in verdict.reasons:
        # Approval makes the proposal's own deprecations name the replacements that it has now.
        redirected = reason.code == "replacement" and reason.change and reason.change.path in own
        if reason.code not in NOT_OBSTACLES and not redirected:
            found.append(reason.message)
    return found


def review_steps(proposal: Proposal) -> list[Step]:
    objectors = ", ".join(sorted({str(each.consumer) for each in objections.blocking(proposal)}))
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
    if clashes := rivals.clashes(proposal):
        return [Step("It fits what consumers were promised", False, clash.message) for clash in clashes]
    verdict = verdict or verdict_on(proposal)
    blocked = [Step(GATE_LABELS.get(why.code, "The gate passes"), False, why.message, why) for why in verdict.reasons]
    return [*review_steps(proposal), *(blocked or [Step("The gate passes", True)])]


def begin(proposal: Proposal, *, actor: User) -> None:
    """What approval sets off. The locks are held.

    In place, the replacements ship and each break is announced. Side by side, the new major is published.
    """
    announcing.bring_into_line(proposal, actor=actor)
    if proposal.side_by_side:
        if not proposal.contract.in_git and all(step.done for step in checklist(proposal)):
            publish(proposal, actor=actor)
    elif not proposal.base.parsed.is_draft:
        _begin_in_place(proposal, actor)
    if proposal.is_open:
        rivals.tell_those_blocked_by(proposal)


def _begin_in_place(proposal: Proposal, actor: User) -> None:
    if not proposal.contract.in_git and (text := drafting.first_step(proposal)):
        document, track = documents.of(text), proposal.base.track
        verdict = gate.judge(track, document.parsed)
        if reasons := [*(reason.message for reason in verdict.reasons), *versions.clashes(track, document)]:
            raise Refused("The version that ships the replacement cannot be published.", reasons)
        ship(track, document, verdict, actor=actor)
        drafting.hold_open(proposal)
    announcing.announce_breaks(proposal, actor=actor)


@transaction.atomic
def publish(proposal: Proposal, *, actor: User, revision: int | None = None) -> Version:
    """Publish a proposal whose checklist is complete."""
    require_owner(actor, proposal.contract)
    versions.lock(proposal.contract, documents.of(proposal.document))
    proposal.refresh_from_db()
    if proposal.side_by_side and proposal.published_as:
        return proposal.published_as  # its approval did it
    drafting.hold_open(proposal, revision)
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
        version = versions.add(track, document, verdict, actor=actor, proposal=proposal)
    if proposal:
        proposal.state, proposal.published_as = Proposal.State.PUBLISHED, version
        proposal.save(update_fields=["state", "published_as"])
        audit.record(actor, "proposal.published", f'published "{proposal}" as {version}', proposal=proposal)
    for other in Proposal.objects.filter(base__track=track, state__in=Proposal.OPEN).order_by("id"):
        if version.track == track:
            _carry(other, version, actor)
        else:
            _meet_new_major(other, version, actor)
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


def _meet_new_major(proposal: Proposal, version: Version, actor: User) -> None:
    """The old major can take no more breaking changes, so those move to the new one. Others stay where they are."""
    old = proposal.base.track
    if proposal.grade == Grade.BREAKING:
        announcing.let_go_of_all(proposal, actor=actor, reason=f"{old} no longer changes, now that {version} exists.")
        drafting.reopen_review(proposal)
        proposal.save()
        _carry(proposal, version, actor)
    if proposal.is_open and not proposal.conflicts:
        key, message = f"proposal:{proposal.pk}:beside:{version.pk}", texts.new_major(proposal, old, version)
        outbox.notify(key, Kind.PROPOSAL_NEWS, message, people=[proposal.author.email], contract=proposal.contract)


def _carry(proposal: Proposal, head: Version, actor: User) -> None:
    """Whatever goes wrong with another proposal is that proposal's conflict, and never stops this version."""
    try:
        _rebase(proposal, head, actor)
    except Exception as error:
        log.exception("Could not move proposal %s onto %s", proposal.pk, head)
        proposal.refresh_from_db()
        cause = error.message if isinstance(error, ServiceError) else "its changes could not be merged"
        rebasing.record_conflict(proposal, head, [cause])


@transaction.atomic
def _rebase(proposal: Proposal, head: Version, actor: User) -> None:
    awaited = announcing.awaited(proposal)
    rebasing.rebase(proposal, head)
    if proposal.state == Proposal.State.APPROVED and awaited - announcing.awaited(proposal):
        drafting.hold_open(proposal)
        announcing.bring_into_line(proposal, actor=actor)
        announcing.announce_breaks(proposal, actor=actor)
