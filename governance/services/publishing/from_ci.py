"""Checking and publishing a version from outside a proposal, as CI does."""

from collections.abc import Collection

from django.db import transaction

from governance.engine.changes.result import Grade
from governance.engine.changes.verdict import Verdict
from governance.models import Contract, Proposal, Track, User, Version
from governance.services import documents
from governance.services.accounts import teams
from governance.services.contracts import gate, versions
from governance.services.documents import Document
from governance.services.permissions import require_owner
from governance.services.publishing import rollout


@transaction.atomic
def publish(
    contract: Contract, *, actor: User, document: Document, side_by_side: bool = False, raised: Collection[str] = ()
) -> tuple[Version, bool]:
    """Publish a version if the gate allows. Returns it, and whether it is new."""
    require_owner(actor, contract)
    documents.require_same_contract(document, contract)
    documents.require_sound(document)
    versions.lock(contract, document)
    existing = gate.published_as(contract, document)
    if existing and gate.says_the_same(existing, document):
        return existing, False
    if contract.archived_at:
        return _revive(contract, document, actor), True
    track = gate.base_track(contract, document)
    proposal = gate.proposal_for(track, document)
    side_by_side = side_by_side or gate.plans_side_by_side(proposal)
    raised = [*raised, *(proposal.raised if proposal else ())]
    verdict = gate.judge(track, document.parsed, raised=raised, side_by_side=side_by_side)
    gate.require_pass(verdict, *versions.clashes(track, document), *_unreviewed(track, verdict, proposal))
    return rollout.ship(track, document, verdict, actor=actor, proposal=proposal, side_by_side=side_by_side), True


def _revive(contract: Contract, document: Document, actor: User) -> Version:
    teams.require_live(contract.team)
    gate.require_pass(verdict := gate.judge_revival(contract, document.parsed))
    track = Track.objects.create(contract=contract, major=document.semver.major)
    return versions.add(track, document, verdict, actor=actor)


def check(
    document: Document, *, strict: bool = False, side_by_side: bool = False, raised: Collection[str] = ()
) -> tuple[Contract | None, Verdict]:
    """The gate's verdict, with a warning for whatever else would stop `publish`. It changes nothing."""
    contract, verdict = gate.check(document, strict=strict, side_by_side=side_by_side, raised=raised)
    if contract is None or contract.archived_at or not verdict.diff.changes:
        return contract, verdict
    track = gate.base_track(contract, document)
    notes = _unreviewed(track, verdict, gate.proposal_for(track, document))
    notes += versions.clashes(track, document) if verdict.passed else ()
    return contract, gate.with_warnings(verdict, *(f"It cannot be published yet. {note}" for note in notes))


def _unreviewed(track: Track, verdict: Verdict, proposal: Proposal | None) -> list[str]:
    """In git, the pull request is the review. In the browser it is the proposal, and this route is no way round it."""
    if track.contract.in_git or track.current.parsed.is_draft or verdict.diff.grade.rank <= Grade.SAFE.rank:
        return []
    if proposal is None:
        return [
            f"{track.contract} is managed in the browser, so a {verdict.diff.grade} change needs an approved proposal."
        ]
    return [step.detail for step in rollout.review_steps(proposal) if not step.done]
