"""What follows from a proposal's document: its changes, its version number, and who must hear of it."""

from collections.abc import Mapping, Sequence

from django.utils import timezone

from governance.engine import editing
from governance.engine.changes import compare
from governance.engine.changes.pairing import Comparison
from governance.engine.changes.result import Change, Diff, Grade
from governance.engine.paths import ITEMS, FieldPath, format_path, parse_path
from governance.models import Consumer, Proposal, Track, Version
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.texts import proposals as texts
from governance.services import documents
from governance.services.errors import Refused
from governance.services.locks import lock_contracts
from governance.services.tracks import served
from governance.services.usage.dependents import audience


def hold_open(proposal: Proposal, revision: int | None = None) -> None:
    """Lock its contract, read it again, and insist that it is still open, and still the `revision` that was seen."""
    lock_contracts([proposal.contract_id])
    proposal.refresh_from_db(from_queryset=Proposal.objects.select_related("contract", "base__track"))
    if not proposal.is_open:
        raise Refused(f"This proposal is {proposal.state}.")
    if revision not in (None, proposal.revision):
        raise Refused("This proposal was edited after you opened it. Look at its changes again.")


def target(proposal: Proposal) -> Track:
    """The major on which to edit it. Only the newest can take a breaking change."""
    if proposal.conflicts and proposal.grade == Grade.BREAKING:
        return served(proposal.contract).last() or proposal.base.track
    return proposal.base.track


def diff_of(proposal: Proposal) -> Diff:
    return compare(proposal.base.parsed, proposal.parsed, raised=proposal.raised)


def own_changes(proposal: Proposal, diff: Diff) -> list[Change]:
    """Its changes, without the tables' moves that serving two majors side by side needs."""
    if not proposal.side_by_side:
        return list(diff.changes)
    return [change for change in diff.changes if not (len(change.path) == 1 and change.new_path == change.path)]


def keys_of(diff: Diff) -> list[str]:
    return sorted(change.key for change in diff.changes)


def with_version(text: str, base: Version, diff: Diff) -> str:
    """The document with a version that is high enough for its changes. A higher one of the author's stays."""
    least = base.semver.bumped(diff.bump if diff.bump.rank else "patch")
    written = documents.of(text).parsed.semver
    return text if written and written >= least else editing.set_version(text, str(least))


def settle(proposal: Proposal) -> Diff:
    """Bring what is derived into line with the document and the base, without saving."""
    diff = diff_of(proposal)
    with documents.as_invalid():
        proposal.document = with_version(proposal.document, proposal.base, diff)
    proposal.grade, proposal.change_keys = diff.grade, keys_of(diff)
    proposal.replacements = replacements_of(proposal, diff)
    if diff.grade is not Grade.BREAKING:
        proposal.rollout = Proposal.Rollout.IN_PLACE
    proposal.updated_at = timezone.now()
    return diff


def replacements_of(proposal: Proposal, diff: Diff) -> dict[str, list[str]]:
    """For each thing that goes, what the author named and is still there; failing that, its new name."""
    found, whole = {}, Comparison(proposal.base.parsed, proposal.parsed)
    for change in (change for change in diff.changes if change.removes and change.path):
        old = format_path(change.path)
        named = [each for each in proposal.replacements.get(old, ()) if proposal.parsed.find(parse_path(each))]
        if heirs := named or [format_path(path) for path in whole.renamed_to(change.path)]:
            found[old] = heirs
    return found


def unpublished_replacements(proposal: Proposal) -> list[FieldPath]:
    """What an in-place rollout must ship first: each replacement, or the new object that holds it."""
    if proposal.side_by_side:
        return []
    base, missing = proposal.base.parsed, []
    for path in (parse_path(each) for those in proposal.replacements.values() for each in those):
        outermost = next((path[:end] for end in range(1, len(path) + 1) if not base.find(path[:end])), None)
        # An array's items cannot ship beside the old ones. They come with the change of type.
        if outermost and (outermost == path or outermost[-1] != ITEMS):
            missing.append(outermost)
    return list(dict.fromkeys(missing))


def first_step(proposal: Proposal) -> str | None:
    """The minor version that ships a proposal's replacements, optional, beside what they replace."""
    if not (paths := unpublished_replacements(proposal)):
        return None
    with documents.as_invalid():
        text = editing.with_replacements(proposal.base.document, proposal.document, paths)
        return editing.set_version(text, str(proposal.base.semver.bumped("minor")))


def reopen_review(proposal: Proposal) -> None:
    """Its set of changes is another one now, so approvals and votes are asked for again."""
    proposal.revision += 1
    proposal.approved_by, proposal.approved_at, proposal.self_approved = None, None, False
    if proposal.state == Proposal.State.APPROVED:
        proposal.state = Proposal.State.IN_REVIEW


def affected(proposal: Proposal, diff: Diff) -> Mapping[Consumer, Sequence[Change]]:
    """Each consumer that a risky or breaking change reaches, with those changes."""
    found = {}
    for member in audience(proposal.base.track) if diff.notable else ():
        theirs = member.as_dependent().reached_by(diff, side_by_side=proposal.side_by_side)
        if member.consumer and theirs:
            found[member.consumer] = theirs
    return found


def ask_around(proposal: Proposal, diff: Diff) -> None:
    """Ask the team for a review and the affected consumers for their votes, once for each set of changes."""
    if proposal.state != Proposal.State.IN_REVIEW:
        return
    key, contract = f"proposal:{proposal.pk}:{proposal.revision}", proposal.contract
    outbox.tell_owner(f"{key}:review", Kind.REVIEW_REQUESTED, texts.review_requested(proposal, diff.changes), contract)
    for consumer, changes in affected(proposal, diff).items():
        message = texts.vote_requested(proposal, consumer, changes)
        outbox.tell_consumer(vote_key(proposal, consumer), Kind.VOTE_REQUESTED, message, consumer, contract)


def vote_key(proposal: Proposal, consumer: Consumer) -> str:
    """Of the notice that asks a consumer about the proposal's present changes."""
    return f"proposal:{proposal.pk}:{proposal.revision}:vote:{consumer.pk}"


def tell_author(proposal: Proposal, occasion: str, what: str, detail: str = "") -> None:
    message = texts.news(proposal, what, detail)
    key, people = f"proposal:{proposal.pk}:{proposal.revision}:{occasion}", [proposal.author.email]
    outbox.notify(key, Kind.PROPOSAL_NEWS, message, people=people, contract=proposal.contract)
