"""What people are told about proposals and new versions."""

from collections.abc import Sequence

from governance.engine.changes.result import Change
from governance.engine.contract import Semver
from governance.models import Comment, Consumer, Contract, Proposal, Track, Version
from governance.notices.message import Message

MOST_CHANGES_LISTED = 20


def _listed(changes: Sequence[Change]) -> tuple[str, ...]:
    lines = [f"{change.grade.title()}: {change.message}" for change in changes[:MOST_CHANGES_LISTED]]
    more = len(changes) - len(lines)
    return (*lines, f"And {more} more.") if more else tuple(lines)


def _about(
    proposal: Proposal, subject: str, lead: str, action: str = "", detail: str = "", items: Sequence[str] = ()
) -> Message:
    return Message(
        subject=subject,
        lead=lead,
        action=action,
        items=tuple(items),
        detail=detail,
        link=proposal.get_absolute_url(),
        link_label="Open the proposal",
    )


def review_requested(proposal: Proposal, changes: Sequence[Change]) -> Message:
    lead = f"{proposal.author} proposes a {proposal.grade} change to {proposal.contract}."
    action = "Review it, then approve or reject it."
    return _about(proposal, f"Review needed: {proposal}", lead, action, proposal.rationale, _listed(changes))


def vote_requested(proposal: Proposal, consumer: Consumer, changes: Sequence[Change]) -> Message:
    lead = (
        f"{proposal.contract.team} proposes a {proposal.grade} change to {proposal.contract} that affects {consumer}."
    )
    action = "Nothing has changed yet. Acknowledge it, object, or ask for more time."
    subject = f"Proposed for {proposal.contract}: {proposal}"
    return _about(proposal, subject, lead, action, proposal.rationale, _listed(changes))


def vote(comment: Comment) -> Message:
    said = f"{comment.consumer} {comment.get_kind_display()}"
    must = "It needs your written answer before this can be published." if comment.kind == "object" else ""
    lead = f'{said} on "{comment.proposal}", through {comment.author}.'
    return _about(comment.proposal, f"{said}: {comment.proposal}", lead, must, comment.text)


def answered(comment: Comment) -> Message:
    lead = f'{comment.answered_by} answered what {comment.consumer} said on "{comment.proposal}".'
    return _about(comment.proposal, f"Answered: {comment.proposal}", lead, detail=comment.answer)


def news(proposal: Proposal, what: str, detail: str = "") -> Message:
    lead = f'The proposal "{proposal}" for {proposal.contract} was {what}.'
    return _about(proposal, f"Proposal {what}: {proposal}", lead, detail=detail)


def conflict(proposal: Proposal) -> Message:
    lead = f'A newer version of {proposal.contract} clashes with "{proposal}", so it cannot be published as it is.'
    action = "Make its changes again on the current version, or withdraw it."
    return _about(proposal, f"Conflict: {proposal}", lead, action, items=proposal.conflicts)


def rival(proposal: Proposal, clash: str) -> Message:
    lead = f'"{proposal}" now conflicts with another proposal for {proposal.contract}, so it cannot go ahead as it is.'
    return _about(proposal, f"Conflict: {proposal}", lead, clash)


def new_major(proposal: Proposal, old: Track, version: Version) -> Message:
    """For the author of a proposal that was open when a major was published beside its own."""
    news = f"{proposal.contract} {version} was published beside v{old.major}"
    if proposal.base == version:
        lead = f'{news}, which can take no more breaking changes. "{proposal}" now builds on {version}.'
        action = "Check its changes. It needs a review there, and any notice starts again."
    else:
        lead = f'{news}. "{proposal}" still changes only v{old.major}, which is being retired.'
        action = f"If v{version.major} needs the change too, propose it there."
    return _about(proposal, f"New major version under: {proposal}", lead, action)


def published(contract: Contract, version: Semver, consumer: Consumer, changes: Sequence[Change]) -> Message:
    return Message(
        subject=f"{contract} {version} is published, and affects {consumer}",
        lead=f"{contract} {version} is now published, with changes to what {consumer} uses.",
        action="Check that it still gives the results you expect.",
        items=_listed(changes),
        link=f"{contract.get_absolute_url()}versions/{version}/",
        link_label="See what changed",
    )
