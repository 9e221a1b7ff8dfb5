"""Proposals that cannot both be carried out.

An approved proposal has promised consumers its breaks and its replacements, though they are not published yet. Another
that makes other plans for those fields must wait for it, or be changed. Nothing is stored, so a clash ends by itself
when the approved proposal is published or withdrawn.
"""

from dataclasses import dataclass

from governance.engine.changes.pairing import Comparison
from governance.engine.changes.result import Diff
from governance.engine.paths import FieldPath, contains, format_path, parse_path
from governance.models import Deprecation, Proposal
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.texts import proposals as texts
from governance.services.publishing import drafting


@dataclass(frozen=True)
class Clash:
    message: str
    rival: Proposal | Deprecation


@dataclass(frozen=True)
class _Claim:
    """One thing that a plan does to a field, or needs of it."""

    path: FieldPath
    exclusive: bool = False  # the field goes or is a rename's new name, so no other plan can involve it
    rule: str = ""
    key: str = ""


def clashes(proposal: Proposal, diff: Diff | None = None) -> list[Clash]:
    """What stands in the way of an open proposal. It need not be saved."""
    if proposal.conflicts or proposal.base.parsed.is_draft:
        return []
    ours = _planned(proposal, diff or drafting.diff_of(proposal))
    if not ours:
        return []
    running = list(proposal.base.track.deprecations.filter(state=Deprecation.State.OPEN))
    found = []
    for other in _others(proposal):
        theirs = [claim for each in running if each.proposal_id == other.pk for claim in _announced(each)]
        if _was_approved_first(other, proposal):
            theirs += _planned(other, drafting.diff_of(other))
        if shared := next((one for one in ours if any(_meet(one, each) for each in theirs)), None):
            found.append(_with_proposal(other, shared.path))
    for deprecation in running:
        if deprecation.proposal_id is None and _names_another_replacement(proposal, deprecation):
            found.append(_with_deprecation(deprecation))
    return found


def tell_those_blocked_by(approved: Proposal) -> None:
    for other in _others(approved):
        for clash in clashes(other):
            if clash.rival == approved:
                key = f"proposal:{other.pk}:rival:{approved.pk}:{other.revision}"
                message = texts.rival(other, clash.message)
                outbox.notify(key, Kind.CONFLICT, message, people=[other.author.email], contract=other.contract)


def _others(proposal: Proposal) -> list[Proposal]:
    same_major = Proposal.objects.filter(base__track=proposal.base.track_id, state__in=Proposal.OPEN)
    return list(same_major.exclude(pk=proposal.pk).select_related("base").order_by("id"))


def _was_approved_first(one: Proposal, other: Proposal) -> bool:
    if one.approved_at is None:
        return False
    return other.approved_at is None or (one.approved_at, one.pk) < (other.approved_at, other.pk)


def _planned(proposal: Proposal, diff: Diff) -> list[_Claim]:
    claims = []
    for change in drafting.own_changes(proposal, diff):
        if change.needs_notice:
            claims.append(_Claim(change.path, change.removes, change.rule, change.key))
    whole = Comparison(proposal.base.parsed, proposal.parsed)
    for old, those in proposal.replacements.items():
        renamed = whole.renamed_to(parse_path(old))
        claims += [_Claim(path, exclusive=path in renamed) for path in map(parse_path, those)]
    return claims


def _announced(deprecation: Deprecation) -> list[_Claim]:
    """A notice holds its field even while its proposal is back in review."""
    subject = _Claim(deprecation.path, deprecation.kind == Deprecation.Kind.FIELD, key=deprecation.change_key)
    return [subject, *(_Claim(parse_path(each)) for each in deprecation.replacements)]


def _meet(one: _Claim, other: _Claim) -> bool:
    if one.exclusive and contains(one.path, other.path):
        return True
    if other.exclusive and contains(other.path, one.path):
        return True
    if one.key and one.key == other.key:
        return True
    return bool(one.path and one.rule) and (one.path, one.rule) == (other.path, other.rule)


def _names_another_replacement(proposal: Proposal, deprecation: Deprecation) -> bool:
    named = set(proposal.replacements.get(deprecation.field, ()))
    return bool(deprecation.replacements and named - set(deprecation.replacements))


def _with_proposal(other: Proposal, path: FieldPath) -> Clash:
    subject = format_path(path) or other.contract.slug
    return Clash(
        f'Proposal {other.pk}, "{other}", was approved first and has its own plan for {subject}. '
        "Leave that out of this one, or wait until the other is published or withdrawn.",
        other,
    )


def _with_deprecation(deprecation: Deprecation) -> Clash:
    return Clash(
        f"Consumers of {deprecation.subject} were told to move to {' and '.join(deprecation.replacements)}. "
        "Use that replacement here, or amend the deprecation first.",
        deprecation,
    )
