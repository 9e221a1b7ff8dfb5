"""The deprecations that an approved proposal's breaks need. Every caller holds the contract's lock."""

from datetime import date, timedelta

from django.utils import timezone

from governance.engine.changes.result import Change
from governance.engine.paths import FieldPath, format_path, parse_path
from governance.models import Deprecation, Proposal, User
from governance.services.contracts import gate
from governance.services.deprecations import from_document, lifecycle
from governance.services.publishing import drafting


def sunset_for(proposal: Proposal) -> date:
    return lifecycle.earliest_sunset(max(proposal.notice_days or 0, proposal.base.parsed.policy.notice_days))


def awaited(proposal: Proposal) -> set[FieldPath]:
    """The replacements that must ship, under dual-writing, before what they replace is deprecated."""
    return set(drafting.unpublished_replacements(proposal)) if proposal.base.parsed.policy.dual_write else set()


def announce_breaks(proposal: Proposal, *, actor: User) -> None:
    """Start a deprecation for each break that has none. Under dual-writing, one waits for its replacement to ship."""
    if proposal.state != Proposal.State.APPROVED or proposal.side_by_side or proposal.conflicts:
        return
    unannounced = gate.judge(proposal.base.track, proposal.parsed, raised=proposal.raised).unannounced
    waiting = awaited(proposal)
    for change in {_subject(each): each for each in unannounced}.values():
        named = _replacements(proposal, change.path) if change.removes else []
        if not waiting.intersection(named):
            _announce(proposal, change, named, actor)


def _announce(proposal: Proposal, change: Change, replacements: list[FieldPath], actor: User) -> None:
    track = proposal.base.track
    if change.removes and change.path:
        lifecycle.require_dual_write(track.current.parsed, change.path, replacements)
    lifecycle.start(
        track,
        change.path,
        actor=actor,
        sunset=sunset_for(proposal),
        change=None if change.removes else change,
        replacements=replacements,
        proposal=proposal,
        reason=proposal.rationale,
        guide=proposal.guide,
    )


def _subject(change: Change) -> FieldPath | str:
    """Changes with the same subject are served by one deprecation."""
    return change.path if change.removes else change.key


def _needs(proposal: Proposal, deprecation: Deprecation) -> bool:
    changes = () if proposal.side_by_side else drafting.diff_of(proposal).changes
    return (deprecation.change_key or deprecation.path) in map(_subject, changes)


def _replacements(proposal: Proposal, path: FieldPath) -> list[FieldPath]:
    return [parse_path(each) for each in proposal.replacements.get(format_path(path), ())]


def bring_into_line(proposal: Proposal, *, actor: User) -> None:
    """Make what is already announced say what has now been approved."""
    let_go_of_unneeded(proposal, actor=actor)
    waiting = awaited(proposal) if proposal.contract.in_git else set()  # in the browser, approval ships them
    for deprecation in proposal.base.track.deprecations.filter(state=Deprecation.State.OPEN):
        own = deprecation.proposal_id == proposal.pk
        named = [] if deprecation.field_stays or proposal.side_by_side else _replacements(proposal, deprecation.path)
        if named and (own or not deprecation.replacements) and not waiting.intersection(named):
            lifecycle.redirect(deprecation, named, actor=actor)
        sunset = timezone.localdate(deprecation.announced_at) + timedelta(days=proposal.notice_days or 0)
        if own and sunset > max(deprecation.sunset, timezone.localdate()):
            lifecycle.extend(deprecation, actor=actor, sunset=sunset, reason=f'"{proposal}" now gives more time.')


def let_go_of_unneeded(proposal: Proposal, *, actor: User) -> None:
    """Call off what an earlier form of the proposal announced, and this one no longer does."""
    for deprecation in proposal.deprecations.filter(state=Deprecation.State.OPEN):
        if not _needs(proposal, deprecation):
            let_go(deprecation, actor=actor, reason=f'"{proposal}" no longer makes this change.')


def let_go(deprecation: Deprecation, *, actor: User, reason: str) -> None:
    """Its proposal has no more use for it. Cancel it, unless another proposal or the document gives the same notice."""
    track = deprecation.track
    others = Proposal.objects.filter(base__track=track, state=Proposal.State.APPROVED).order_by("id")
    heir = next((each for each in others if each != deprecation.proposal and _needs(each, deprecation)), None)
    if heir or (not deprecation.field_stays and deprecation.path in from_document.marked(track.current.parsed)):
        deprecation.proposal = heir
        deprecation.save(update_fields=["proposal"])
    else:
        lifecycle.cancel(deprecation, actor=actor, reason=reason)
