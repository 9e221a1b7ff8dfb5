"""Asking the engine's one gate, with what the server knows: open deprecations, subscribers and readers."""

from collections.abc import Collection
from dataclasses import replace

from django.utils import timezone

from governance.engine import contract as engine
from governance.engine import gate
from governance.engine.changes import compare
from governance.engine.verdict import Reason, Verdict
from governance.models import Contract, Deprecation, Proposal, Track, Version
from governance.services import standings
from governance.services.audience import audience
from governance.services.documents import Document
from governance.services.tracks import served, served_track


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
        return gate.judge(None, new, today=today, dependents=(), strict=strict)
    assessments = standings.assess_all(standings.deprecations().filter(track=track, state=Deprecation.State.OPEN))
    announcements = [assessment.as_announcement() for assessment in assessments]
    verdict = gate.judge(
        track.current.parsed,
        new,
        today=today,
        announcements=announcements,
        dependents=[member.as_dependent() for member in audience(track)],
        # A change that was announced as breaking stays breaking, whoever brings it.
        raised={*raised, *(each.change_key for each in announcements if each.change_key)},
        strict=strict,
        side_by_side=side_by_side,
    )
    return replace(verdict, reasons=(*verdict.reasons, *_taken_major(track, new)))


def _taken_major(track: Track, new: engine.Contract | None) -> list[Reason]:
    major = new.semver.major if new and new.semver else track.major
    later = Track.objects.filter(contract_id=track.contract_id, major__gt=track.major).first()
    if major == track.major or later is None or (major > later.major and later.retired_at):
        return []
    return [
        Reason("version", f"v{track.major} cannot become v{major}, as v{later.major} exists. Make the change there.")
    ]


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
    return version.document == document.text or not compare(version.parsed, document.parsed).changes


def proposal_for(track: Track, document: Document) -> Proposal | None:
    """The open proposal that makes exactly this document's changes; an approved one, if there is a choice."""
    candidates = track.contract.proposals.filter(base=track.current, state__in=Proposal.OPEN).order_by("state", "id")
    for proposal in candidates:
        diff = compare(track.current.parsed, document.parsed, raised=proposal.raised)
        if sorted(change.key for change in diff.changes) == proposal.change_keys:
            return proposal
    return None


def plans_side_by_side(proposal: Proposal | None) -> bool:
    return bool(proposal and proposal.side_by_side and proposal.state == Proposal.State.APPROVED)


def check(
    document: Document, *, strict: bool = False, side_by_side: bool = False, raised: Collection[str] = ()
) -> tuple[Contract | None, Verdict]:
    """What publishing this document from CI would meet. It changes nothing."""
    contract = Contract.objects.filter(slug=document.parsed.slug).first()
    if contract is None:
        verdict = judge(None, document.parsed, strict=strict)
        note = f"{document.parsed.slug} is not registered, so there was nothing to compare it with."
        return None, replace(verdict, diff=replace(verdict.diff, warnings=(*verdict.diff.warnings, note)))
    track = base_track(contract, document)
    proposal = proposal_for(track, document)
    raised = [*raised, *(proposal.raised if proposal else ())]
    side_by_side = side_by_side or plans_side_by_side(proposal)
    return contract, judge(track, document.parsed, raised=raised, strict=strict, side_by_side=side_by_side)


def check_removal(contract: Contract, major: int | None = None) -> Verdict:
    """What deleting the contract's file would meet."""
    return judge(served_track(contract, major), None)
