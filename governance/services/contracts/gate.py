"""Asking the engine's one gate, with what the server knows: open deprecations, subscribers and readers."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from django.utils import timezone

from governance.engine import contract as engine
from governance.engine import gate
from governance.engine.changes import compare
from governance.engine.changes.verdict import Announcements, Verdict
from governance.models import Contract, Deprecation, Proposal, Track, Version
from governance.services.deprecations import assessments, in_document
from governance.services.deprecations.assessments import Assessment
from governance.services.documents import Document
from governance.services.errors import Refused
from governance.services.tracks import served, served_track
from governance.services.usage.coverage import coverage_of
from governance.services.usage.dependents import audience


@dataclass(frozen=True)
class Candidate:
    """A document that would be a contract's next version, with what it continues and the verdict on it."""

    track: Track
    proposal: Proposal | None  # the open one that makes the same changes
    side_by_side: bool
    verdict: Verdict


def judge(
    track: Track | None,
    new: engine.Contract | None,
    *,
    raised: Collection[str] = (),
    strict: bool = False,
    side_by_side: bool = False,
) -> Verdict:
    """The verdict on making `new` the head of a track. With no track it is a new contract; with no `new`, a removal."""
    today = timezone.localdate()
    if track is None:
        return replace(gate.judge(None, new, today=today, dependents=(), strict=strict), consumers_checked=False)
    assessed = assessments.assess_all(assessments.deprecations().filter(track=track, state=Deprecation.State.OPEN))
    announcements = [assessment.as_announcement() for assessment in assessed]
    members = audience(track)
    verdict = gate.judge(
        in_document.base_for(track.current, new),
        new,
        today=today,
        announcements=announcements,
        dependents=[member.as_dependent() for member in members],
        other_majors=_majors(track.contract_id, without=track) if new else (),
        # A change that was announced as breaking stays breaking, whoever brings it.
        raised={*raised, *(each.change_key for each in announcements if each.change_key)},
        strict=strict,
        side_by_side=side_by_side,
    )
    return _with_doubts(verdict, track, assessed, anyone_known=bool(members))


def _with_doubts(verdict: Verdict, track: Track, assessed: list[Assessment], *, anyone_known: bool) -> Verdict:
    """Say so where a break's consumers could not be checked, even if the policy lets it pass."""
    breaks = [change for change in verdict.diff.changes if change.needs_notice]
    doubted = {each.as_announcement(): each for each in assessed if each.open_doubts}
    index, notes = Announcements(doubted), []
    for each in (doubted[found] for change in breaks for found in index.excusing(change)):
        subject = each.deprecation.subject
        notes += [f"{subject}: {doubt.message}" for doubt in each.open_doubts if not doubt.is_dependent]
    if breaks and not (notes or anyone_known or coverage_of([track.contract_id])[track.contract_id].spans):
        notes.append(f"{track.contract} has no subscribers, and no logs cover it.")
    if not notes:
        return verdict
    warnings = [f"Not all consumers could be checked. {note}" for note in notes]
    return replace(verdict.adding(warnings=warnings), consumers_checked=False)


def judge_candidate(
    contract: Contract, document: Document, *, raised: Collection[str], side_by_side: bool, strict: bool = False
) -> Candidate:
    """Judge a document that comes from CI. What its proposal says of the changes counts too."""
    track = base_track(contract, document)
    proposal = proposal_for(track, document)
    if proposal:
        raised = [*raised, *proposal.raised]
        side_by_side = side_by_side or (proposal.side_by_side and proposal.state == Proposal.State.APPROVED)
    verdict = judge(track, document.parsed, raised=raised, strict=strict, side_by_side=side_by_side)
    return Candidate(track, proposal, side_by_side, verdict)


def judge_revival(contract: Contract, new: engine.Contract) -> Verdict:
    """A retired contract promises nothing, so it starts again as a new one would, in a major that it never had."""
    return gate.judge(None, new, today=timezone.localdate(), dependents=(), other_majors=_majors(contract.pk))


def _majors(contract_id: int, without: Track | None = None) -> list[gate.Major]:
    tracks = [track for track in Track.objects.filter(contract_id=contract_id) if track != without]
    return [gate.Major(track.major, None if track.retired_at else track.current.parsed) for track in tracks]


def require_pass(verdict: Verdict, *more: str) -> None:
    if reasons := [*(reason.message for reason in verdict.reasons), *more]:
        raise Refused("The gate blocks this.", reasons)


def base_track(contract: Contract, document: Document) -> Track:
    """The major that a document continues: its own, or the nearest one below."""
    semver = document.parsed.semver
    below = [track for track in served(contract) if semver is None or track.major <= semver.major]
    return below[-1] if below else served_track(contract)


def published_as(contract: Contract, document: Document) -> Version | None:
    """The version that already has this document's number, whatever it holds."""
    major, minor, patch = document.semver
    return contract.versions.filter(major=major, minor=minor, patch=patch).first()


def says_the_same(version: Version, document: Document) -> bool:
    if version.document == document.text:
        return True
    return not compare(in_document.base_for(version, document.parsed), document.parsed).changes


def proposal_for(track: Track, document: Document) -> Proposal | None:
    """The open proposal that makes exactly this document's changes; an approved one, if there is a choice."""
    candidates = track.contract.proposals.filter(base=track.current, state__in=Proposal.OPEN).order_by("state", "id")
    for proposal in candidates:
        diff = compare(track.current.parsed, document.parsed, raised=proposal.raised)
        if sorted(change.key for change in diff.changes) == proposal.change_keys:
            return proposal
    return None


def check_removal(contract: Contract, major: int | None = None) -> Verdict:
    """What deleting the contract's file would meet."""
    return judge(served_track(contract, major), None)
