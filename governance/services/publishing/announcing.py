"""The deprecations that an approved proposal's breaks need. Every caller holds the contract's lock."""

from collections.abc import Iterable
from datetime import date, timedelta

from django.utils import timezone

from governance.engine.changes.result import Change
from governance.engine.paths import FieldPath, contains, format_path, parse_path
from governance.models import Deprecation, Proposal, User
from governance.services.contracts import gate
from governance.services.deprecations import lifecycle, replacing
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
    for change in {_subject(proposal, each): each for each in unannounced}.values():
        named = _replacements(proposal, change.path) if _goes(proposal, change) else []
        if not _any_among(named, waiting):
            _announce(proposal, change, named, actor)


def dual_write_breaches(proposal: Proposal, unannounced: Iterable[Change]) -> list[str]:
    """The removals that could not be announced, since the policy wants a replacement and none is named."""
    if not proposal.base.parsed.policy.dual_write:
        return []
    going = dict.fromkeys(format_path(each.path) for each in unannounced if each.path and _goes(proposal, each))
    return [replacing.NAME_THE_REPLACEMENT.format(path) for path in going if path not in proposal.replacements]


def _announce(proposal: Proposal, change: Change, replacements: list[FieldPath], actor: User) -> None:
    track, goes = proposal.base.track, _goes(proposal, change)
    if goes and change.path:
        replacing.require_dual_write(track.current.parsed, change.path, replacements)
    lifecycle.start(
        track,
        change.path,
        actor=actor,
        sunset=sunset_for(proposal),
        change=None if goes else change,
        replacements=replacements,
        proposal=proposal,
        reason=proposal.rationale,
        guide=proposal.guide,
    )


def _goes(proposal: Proposal, change: Change) -> bool:
    """Whether consumers can move off the field ahead of time.

    Not where it takes the name of another, as in a swap: until the day, that name holds other data.
    """
    new = change.new_path
    if new and new[-1] != change.path[-1] and proposal.base.parsed.find((*change.path[:-1], new[-1])):
        return False
    return change.removes


def _subject(proposal: Proposal, change: Change) -> FieldPath | str:
    """Changes with the same subject are served by one deprecation."""
    return change.path if _goes(proposal, change) else change.key


def _replacements(proposal: Proposal, path: FieldPath) -> list[FieldPath]:
    return [parse_path(each) for each in proposal.replacements.get(format_path(path), ())]


def _any_among(paths: Iterable[FieldPath], waiting: set[FieldPath]) -> bool:
    return any(contains(each, path) for each in waiting for path in paths)


def bring_into_line(proposal: Proposal, *, actor: User) -> None:
    """Make what is already announced say what has now been approved."""
    let_go_of_unneeded(proposal, actor=actor)
    waiting = awaited(proposal) if proposal.contract.in_git else set()  # in the browser, approval ships them
    for deprecation in proposal.base.track.deprecations.filter(state=Deprecation.State.OPEN):
        own = deprecation.proposal_id == proposal.pk
        if deprecation.kind == Deprecation.Kind.FIELD and (own or not deprecation.replacements):
            named = _intended_replacements(proposal, deprecation)
            if not (proposal.side_by_side or _any_among(named, waiting)):
                lifecycle.redirect(deprecation, named, actor=actor)
        if own:
            _give_the_time(proposal, deprecation, actor)
        if own and not lifecycle.has_own_guide(deprecation):
            lifecycle.reword(deprecation, actor=actor, guide=proposal.guide)


def _intended_replacements(proposal: Proposal, deprecation: Deprecation) -> list[FieldPath]:
    """Those that the proposal names or, failing any, those already announced that it would not leave missing."""
    if named := _replacements(proposal, deprecation.path):
        return named
    announced, document = map(parse_path, deprecation.replacements), proposal.parsed
    return [path for path in announced if not replacing.unpublished(document, [path])]


def _give_the_time(proposal: Proposal, deprecation: Deprecation, actor: User) -> None:
    sunset = timezone.localdate(deprecation.announced_at) + timedelta(days=proposal.notice_days or 0)
    if sunset > max(deprecation.sunset, timezone.localdate()):
        lifecycle.extend(deprecation, actor=actor, sunset=sunset, reason=f'"{proposal}" now gives more time.')


def pass_on_words(proposal: Proposal, *, actor: User, guide_changed: bool) -> None:
    """An approved proposal's reason and guide are its deprecations' too."""
    for deprecation in proposal.deprecations.filter(state=Deprecation.State.OPEN):
        guide = proposal.guide if guide_changed else deprecation.guide
        lifecycle.reword(deprecation, actor=actor, guide=guide, reason=proposal.rationale)


def let_go_of_unneeded(proposal: Proposal, *, actor: User) -> None:
    """Call off what an earlier form of the proposal announced, and this one no longer does."""
    changes = () if proposal.side_by_side else drafting.diff_of(proposal).changes
    needed = {_subject(proposal, change) for change in changes}
    for deprecation in proposal.deprecations.filter(state=Deprecation.State.OPEN):
        if (deprecation.change_key or deprecation.path) not in needed:
            _let_go(deprecation, actor, f'"{proposal}" no longer makes this change.')


def let_go_of_all(proposal: Proposal, *, actor: User, reason: str) -> None:
    for deprecation in proposal.deprecations.filter(state=Deprecation.State.OPEN):
        _let_go(deprecation, actor, reason)


def _let_go(deprecation: Deprecation, actor: User, reason: str) -> None:
    """Its proposal has no more use for it. Cancel it, unless the published document gives the same notice."""
    if _is_written_in_document(deprecation):
        deprecation.proposal = None
        deprecation.save(update_fields=["proposal"])
    else:
        lifecycle.cancel(deprecation, actor=actor, reason=reason)


def _is_written_in_document(deprecation: Deprecation) -> bool:
    element = deprecation.track.current.parsed.find(deprecation.path)
    if deprecation.field_stays or not (element and element.deprecated):
        return False
    # Outside git, a version is often made from the served contract, whose mark only repeats this very notice.
    return deprecation.contract.in_git or element.sunset != deprecation.sunset
