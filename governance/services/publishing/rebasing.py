"""Moving open proposals onto a version that was published under them."""

from governance.engine import editing
from governance.engine.changes import compare
from governance.engine.errors import InputError
from governance.models import Deprecation, Proposal, Version
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.texts import proposals as texts
from governance.services import audit, documents
from governance.services.errors import Invalid
from governance.services.publishing import drafting


def rebase(proposal: Proposal, head: Version) -> None:
    """Keep the newer version's changes and the proposal's own, or record where they clash."""
    try:
        ancestor, proposed, agreed = _common_ground(proposal, head)
        merged = _merge(ancestor, proposed, head)
    except (InputError, Invalid) as error:
        record_conflict(proposal, head, getattr(error, "places", None) or [error.message])
        return
    proposal.base, proposal.document, proposal.conflicts = head, merged, []
    diff = drafting.settle(proposal)
    if not diff.changes:
        proposal.state, proposal.published_as = Proposal.State.PUBLISHED, head
        drafting.tell_author(proposal, "published", "published", f"Version {head} makes all of its changes.")
    elif proposal.change_keys != agreed:
        drafting.reopen_review(proposal)
    proposal.save()
    summary = f'rebased "{proposal}" onto {head}' if diff.changes else f'found all of "{proposal}" in {head}'
    audit.record(None, "proposal.rebased", summary, proposal=proposal)
    drafting.ask_around(proposal, diff)


def onto(head: Version, text: str, *, made_from: Version) -> str:
    """A document that was made from an earlier version, with what has been published since. It may raise Conflict."""
    if made_from == head:
        return text
    unsaved = Proposal(contract=head.contract, base=made_from, document=text)
    unsaved.replacements = drafting.replacements_of(unsaved, drafting.diff_of(unsaved))
    ancestor, proposed, _ = _common_ground(unsaved, head)
    return _merge(ancestor, proposed, head)


def _merge(ancestor: str, proposed: str, head: Version) -> str:
    """The proposed document with the head's changes too. It keeps its own version number, for `settle` to raise."""
    merged = proposed
    if ancestor != head.document:
        announced = head.track.deprecations.filter(state=Deprecation.State.OPEN, kind=Deprecation.Kind.FIELD)
        merged = editing.rebase(ancestor, proposed, head.document, going=[each.path for each in announced])
    merged = editing.set_version(merged, documents.of(proposed).parsed.version)
    documents.require_sound(documents.of(merged))
    return merged


def _common_ground(proposal: Proposal, head: Version) -> tuple[str, str, list[str]]:
    """The document that both sides grew from, the proposal's side, and the changes that have been reviewed.

    Once the proposal's own replacements have shipped, that is its first step and not its base: the rename that was
    approved has become a removal, and is still the same plan.
    """
    waiting = drafting.unpublished_replacements(proposal)
    if not waiting or not all(head.parsed.find(path) for path in waiting):
        return proposal.base.document, proposal.document, proposal.change_keys
    step = drafting.first_step(proposal) or proposal.base.document
    proposed = editing.placed_as_shipped(proposal.document, step, waiting)
    reviewed = compare(documents.of(step).parsed, documents.of(proposed).parsed, raised=proposal.raised)
    return step, proposed, drafting.keys_of(reviewed)


def record_conflict(proposal: Proposal, head: Version, places: list[str]) -> None:
    proposal.conflicts = places
    proposal.save(update_fields=["conflicts"])
    audit.record(None, "proposal.conflicted", f'found that {head} clashes with "{proposal}"', proposal=proposal)
    key, people = f"proposal:{proposal.pk}:conflict:{head.pk}", [proposal.author.email]
    outbox.notify(key, Kind.CONFLICT, texts.conflict(proposal), people=people, contract=proposal.contract)
