"""What follows from a proposal's document: its changes, its version number, and who must hear of it."""

from collections.abc import Mapping, Sequence

from django.utils import timezone

from governance.engine import editing
from governance.engine.changes import compare
from governance.engine.changes.result import Change, Diff, Grade
from governance.engine.paths import FieldPath, contains, format_path, parse_path
from governance.models import Consumer, Proposal, Version
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.texts import proposals as texts
from governance.services import documents
from governance.services.errors import Refused
from governance.services.locks import lock_contracts
from governance.services.usage.dependents import audience


def hold_open(proposal: Proposal) -> None:
    """Lock its contract, read it again, and insist that it is still open."""
    lock_contracts([proposal.contract_id])
    proposal.refresh_from_db(from_queryset=Proposal.objects.select_related("contract", "base__track"))
    if not proposal.is_open:
        raise Refused(f"This proposal is {proposal.state}.")


def diff_of(proposal: Proposal) -> Diff:
    return compare(proposal.base.parsed, proposal.parsed, raised=proposal.raised)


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
    proposal.replacements = _replacements(proposal, diff)
    if diff.grade is not Grade.BREAKING:
        proposal.rollout = Proposal.Rollout.IN_PLACE
    proposal.updated_at = timezone.now()
    return diff


def _replacements(proposal: Proposal, diff: Diff) -> dict[str, list[str]]:
    """For each thing that goes, what the author named and is still there; failing that, its new name."""
    found = {}
    for change in (change for change in diff.changes if change.removes):
        old = format_path(change.path)
        named = [each for each in proposal.replacements.get(old, ()) if proposal.parsed.find(parse_path(each))]
        renamed = [format_path(change.new_path)] if change.new_path and change.new_path != change.path else []
        if named or renamed:
            found[old] = named or renamed
    return found


def unpublished_replacements(proposal: Proposal) -> list[FieldPath]:
    """The replacements that an in-place rollout must ship first."""
    if proposal.side_by_side:
        return []
    base = proposal.base.parsed
    paths = dict.fromkeys(parse_path(each) for those in proposal.replacements.values() for each in those)
    missing = [path for path in paths if not base.find(path)]
    outermost = [path for path in missing if not any(other != path and contains(other, path) for other in missing)]
    return [path for path in outermost if len(path) == 1 or base.find(path[:-1])]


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
    notable = [change for change in diff.changes if change.grade.rank >= Grade.RISKY.rank]
    found = {}
    for member in audience(proposal.base.track) if notable else ():
        theirs = [change for change in notable if proposal.side_by_side or member.depends_on(change.path)]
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
