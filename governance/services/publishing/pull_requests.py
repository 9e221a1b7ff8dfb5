"""Which proposal a pull request belongs to. One rename takes several: it is proposed, prepared and carried out."""

from collections.abc import Collection

from governance.engine.changes import Change, Diff, compare
from governance.engine.paths import contains, parse_path
from governance.models import Contract, Proposal
from governance.services.contracts import gate
from governance.services.documents import Document
from governance.services.publishing import drafting

_ADDING = ("field-added", "table-added", "documentation-changed")
_MARKING = ("marked-deprecated", "deprecation-changed", "documentation-changed")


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

    def is_preparation(change: Change) -> bool:
        if change.rule in _MARKING and change.path in going:
            return True
        return change.rule in _ADDING and any(contains(change.path, path) for path in coming if change.path)

    return bool(changes) and not proposal.side_by_side and all(map(is_preparation, changes))


def _carries_out(diff: Diff, proposal: Proposal) -> bool:
    """Safe changes need no review, so some may come along."""
    ours, theirs = ({(each.key, each.grade) for each in side.notable} for side in (diff, drafting.diff_of(proposal)))
    return ours == theirs and (bool(ours) or drafting.keys_of(diff) == proposal.change_keys)
