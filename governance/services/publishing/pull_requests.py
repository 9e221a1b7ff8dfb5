"""Which proposal a pull request belongs to. One rename takes several: it is proposed, prepared and carried out."""

from collections.abc import Collection

from governance.engine.changes import Change, Diff, Grade, compare
from governance.engine.changes.pairing import locate
from governance.engine.paths import FieldPath, contains, parse_path
from governance.models import Contract, Proposal, Version
from governance.services.contracts import gate
from governance.services.documents import Document
from governance.services.publishing import drafting

_ADDING = ("field-added", "table-added", "documentation-changed")
_MARKING = ("marked-deprecated", "deprecation-changed", "documentation-changed")
_RECENT = 20  # how many published proposals are searched for a rename's first step


def shared_proposal(
    contract: Contract, document: Document, *, raised: Collection[str], side_by_side: bool
) -> Proposal | None:
    """The proposal under review or approved of which this document is a step. An approved one comes first."""
    head = gate.base_track(contract, document).current
    states = (Proposal.State.APPROVED, Proposal.State.IN_REVIEW)
    for proposal in contract.proposals.filter(base=head, state__in=states).order_by("state", "id"):
        if proposal.conflicts or (side_by_side and not proposal.side_by_side):
            continue
        diff = compare(head.parsed, document.parsed, raised=[*raised, *proposal.raised])
        if _carries_out(diff, proposal) or prepares(document, proposal):
            return proposal
    return None


def prepares(document: Document, proposal: Proposal) -> bool:
    """Whether a document only ships the proposal's replacements, or marks what it removes as deprecated."""
    changes = compare(proposal.base.track.current.parsed, document.parsed).changes
    going = [change.path for change in drafting.diff_of(proposal).changes if change.removes]
    coming = [parse_path(path) for paths in proposal.replacements.values() for path in paths]
    return bool(changes) and not proposal.side_by_side and all(_is_preparation(each, going, coming) for each in changes)


def announced_rename(head: Version, document: Document) -> dict[FieldPath, list[FieldPath]]:
    """Each field that a document deprecates, with its replacements. Nothing, if it does more than prepare for that."""
    changes, new = compare(head.parsed, document.parsed).changes, document.parsed
    renames = {}
    for change in changes:
        field = new.find(change.path) if change.rule == "marked-deprecated" and len(change.path) > 1 else None
        if field and field.replaced_by:
            renames[change.path] = [locate(new, name, change.path[:-1]) for name in field.replaced_by]
    coming = [path for paths in renames.values() for path in paths]
    is_all = all(_is_preparation(change, renames, coming) for change in changes)
    return renames if is_all and all(map(new.find, coming)) else {}


def first_step_of(head: Version, coming: Collection[FieldPath]) -> Proposal | None:
    """The proposal of an earlier pull request that did nothing but ship these replacements."""
    shipped = head.contract.proposals.filter(state=Proposal.State.PUBLISHED, grade=Grade.SAFE).exclude(reference="")
    for proposal in shipped.filter(published_as__track=head.track)[:_RECENT]:
        changes = compare(_before(proposal).parsed, proposal.parsed).changes
        if changes and all(_is_preparation(change, (), coming) for change in changes):
            return proposal
    return None


def _before(proposal: Proposal) -> Version:
    """The version that a published proposal followed. One that CI published was moved onto its own result."""
    if proposal.base != proposal.published_as:
        return proposal.base
    return proposal.base.track.versions.filter(pk__lt=proposal.base_id).order_by("pk").last() or proposal.base


def _is_preparation(change: Change, going: Collection[FieldPath], coming: Collection[FieldPath]) -> bool:
    if change.rule in _MARKING and change.path in going:
        return True
    return change.rule in _ADDING and any(contains(change.path, path) for path in coming if change.path)


def _carries_out(diff: Diff, proposal: Proposal) -> bool:
    """Safe changes need no review, so some may come along."""
    ours, theirs = ({(each.key, each.grade) for each in side.notable} for side in (diff, drafting.diff_of(proposal)))
    return ours == theirs and (bool(ours) or drafting.keys_of(diff) == proposal.change_keys)
