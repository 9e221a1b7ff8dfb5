"""Asking the engine's one gate, with what the server knows: open deprecations, subscribers and readers."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from django.utils import timezone

from governance.engine import contract as engine
from governance.engine import gate
from governance.engine.changes import Diff, compare
from governance.engine.changes.verdict import Announcement, Reason, Verdict
from governance.engine.paths import contains, format_path
from governance.models import Contract, Deprecation, Proposal, Track, Version
from governance.services.contracts import majors
from governance.services.deprecations import assessments, from_document
from governance.services.documents import Document
from governance.services.errors import Refused
from governance.services.tracks import served, served_track
from governance.services.usage.dependents import audience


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
        verdict = gate.judge(None, new, today=today, dependents=(), strict=strict)
        return _blocked_by(verdict, *(from_document.obstacles(None, new) if new else ()))
    assessed = assessments.assess_all(assessments.deprecations().filter(track=track, state=Deprecation.State.OPEN))
    base = track.current.parsed
    announcements = [_checkable(assessment.as_announcement(), base) for assessment in assessed]
    verdict = gate.judge(
        base,
        new,
        today=today,
        announcements=announcements,
        dependents=[member.as_dependent() for member in audience(track)],
        # A change that was announced as breaking stays breaking, whoever brings it.
        raised={*raised, *(each.change_key for each in announcements if each.change_key)},
        strict=strict,
        side_by_side=side_by_side,
    )
    if new is None:
        return verdict
    lost = () if side_by_side or base.is_draft else _lost_replacements(verdict.diff, announcements)
    clashes = majors.obstacles(track, new, side_by_side=side_by_side)
    return _blocked_by(verdict, *lost, *from_document.obstacles(base, new), *clashes)


def require_pass(verdict: Verdict, *more: str) -> None:
    if reasons := [*(reason.message for reason in verdict.reasons), *more]:
        raise Refused("The gate blocks this.", reasons)


def _blocked_by(verdict: Verdict, *reasons: Reason) -> Verdict:
    return replace(verdict, reasons=(*verdict.reasons, *reasons))


def with_warnings(verdict: Verdict, *warnings: str) -> Verdict:
    return replace(verdict, diff=replace(verdict.diff, warnings=(*verdict.diff.warnings, *warnings)))


def _checkable(announcement: Announcement, base: engine.Contract) -> Announcement:
    """A replacement in a table that the contract does not have lies in another dataset, and cannot be demanded."""
    inside = tuple(path for path in announcement.replacements if len(path) == 1 or base.find(path[:1]))
    return replace(announcement, replacements=inside)


def _lost_replacements(diff: Diff, announcements: Sequence[Announcement]) -> Iterator[Reason]:
    """Consumers who are on their way to a field do not read it yet, so its own notice never reached them."""
    gone = [change for change in diff.changes if change.removes and not change.new_path]
    for each in announcements:
        if not any(contains(change.path, each.path) for change in gone):
            for change in (c for c in gone if any(contains(c.path, path) for path in each.replacements)):
                message = f"{format_path(change.path)} was announced as the replacement for {format_path(each.path)}."
                yield Reason("replacement", f"{message} Name another in that deprecation first.", change)


def judge_revival(contract: Contract, new: engine.Contract, *, strict: bool = False) -> Verdict:
    """A retired contract promises nothing, so it starts again as a new one would."""
    return _blocked_by(judge(None, new, strict=strict), *majors.against_revival(contract, new))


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
        return None, with_warnings(verdict, note)
    existing = published_as(contract, document) if document.parsed.semver else None
    if existing and existing.track.retired_at and existing.track.head == existing and says_the_same(existing, document):
        return contract, Verdict(Diff(warnings=(f"{existing.track} is retired.",)), consumers_checked=True)
    if contract.archived_at:
        return contract, judge_revival(contract, document.parsed, strict=strict)
    track = base_track(contract, document)
    proposal = proposal_for(track, document)
    raised = [*raised, *(proposal.raised if proposal else ())]
    side_by_side = side_by_side or plans_side_by_side(proposal)
    return contract, judge(track, document.parsed, raised=raised, strict=strict, side_by_side=side_by_side)


def check_removal(contract: Contract, major: int | None = None) -> Verdict:
    """What deleting the contract's file would meet."""
    return judge(served_track(contract, major), None)
