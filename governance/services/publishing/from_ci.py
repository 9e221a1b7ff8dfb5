"""Checking and publishing a version from outside a proposal, as CI does."""

from collections.abc import Collection

from django.db import transaction

from governance.engine.changes.result import Diff, Grade
from governance.engine.changes.verdict import Verdict
from governance.models import Contract, Track, User, Version
from governance.services import documents
from governance.services.accounts import teams
from governance.services.contracts import gate, versions
from governance.services.deprecations import in_document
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
    candidate = gate.judge_candidate(contract, document, raised=raised, side_by_side=side_by_side)
    track, verdict = candidate.track, candidate.verdict
    gate.require_pass(verdict, *versions.clashes(track, document), *_unreviewed(candidate))
    version = rollout.ship(
        track, document, verdict, actor=actor, proposal=candidate.proposal, side_by_side=candidate.side_by_side
    )
    return version, True


def _revive(contract: Contract, document: Document, actor: User) -> Version:
    teams.require_live(contract.team)
    gate.require_pass(verdict := gate.judge_revival(contract, document.parsed))
    track = Track.objects.create(contract=contract, major=document.semver.major)
    return versions.add(track, document, verdict, actor=actor)


def check(
    document: Document, *, strict: bool = False, side_by_side: bool = False, raised: Collection[str] = ()
) -> tuple[Contract | None, Verdict]:
    """The gate's verdict, with a warning for whatever else would stop `publish`. It changes nothing."""
    contract = Contract.objects.filter(slug=document.parsed.slug).first()
    if contract is None:
        note = f"{document.parsed.slug} is not registered, so there was nothing to compare it with."
        return None, gate.judge(None, document.parsed).adding(warnings=[note])
    if retired := _retired_as(contract, document):
        return contract, Verdict(Diff(warnings=(f"{retired} is retired.",)), consumers_checked=True)
    if contract.archived_at:
        return contract, gate.judge_revival(contract, document.parsed)
    candidate = gate.judge_candidate(contract, document, raised=raised, side_by_side=side_by_side, strict=strict)
    verdict = candidate.verdict
    notes = _unreviewed(candidate)
    if verdict.passed and verdict.diff.changes:
        notes += versions.clashes(candidate.track, document)
    stale = in_document.stale_marks(candidate.track.current, document.parsed)
    return contract, verdict.adding(warnings=[*(f"It cannot be published yet. {note}" for note in notes), *stale])


def _retired_as(contract: Contract, document: Document) -> Track | None:
    """The retired major whose last version this document is."""
    existing = gate.published_as(contract, document) if document.parsed.semver else None
    if existing and existing.track.retired_at and existing.track.head == existing:
        return existing.track if gate.says_the_same(existing, document) else None
    return None


def _unreviewed(candidate: gate.Candidate) -> list[str]:
    """In git, the pull request is the review. In the browser it is the proposal, and this route is no way round it."""
    track, verdict, proposal = candidate.track, candidate.verdict, candidate.proposal
    if track.contract.in_git or track.current.parsed.is_draft or verdict.diff.grade.rank <= Grade.SAFE.rank:
        return []
    if proposal is None:
        return [
            f"{track.contract} is managed in the browser, so a {verdict.diff.grade} change needs an approved proposal."
        ]
    return [step.detail for step in rollout.review_steps(proposal) if not step.done]
