"""Writing a proposal: creating, editing, submitting and withdrawing it."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from django.db import transaction

from governance.engine import editing
from governance.engine.changes.result import Change, Diff, Grade
from governance.engine.limits import MAX_NOTICE_DAYS
from governance.engine.paths import format_path
from governance.models import Contract, Deprecation, Proposal, Track, User, Version
from governance.services import audit, documents
from governance.services.contracts import closing, gate
from governance.services.deprecations import assessments, lifecycle, replacing
from governance.services.documents import Document
from governance.services.errors import Invalid, Refused
from governance.services.locks import lock_contracts
from governance.services.permissions import require_owner
from governance.services.publishing import announcing, drafting, pull_requests, rebasing, rivals, rollout
from governance.services.tracks import resolve_field

DETAILS = ("title", "rationale", "guide", "rollout", "notice_days", "raised", "replacements")
"""`raised` lists keys of changes that the author calls breaking; `replacements` maps old paths to new ones."""


@transaction.atomic
def create(
    contract: Contract,
    *,
    actor: User,
    document: Document,
    base: Version | None = None,
    reference: str = "",
    submit: bool = False,
    **details: Any,
) -> Proposal:
    """Propose a document. `base` is the version that it was made from: pass it, or newer changes would be undone."""
    require_owner(actor, contract)
    lock_contracts([contract.pk])
    track = Track.objects.get(pk=base.track_id) if base else gate.base_track(contract, document)
    if track.contract_id != contract.pk or track.retired_at:
        raise Invalid(f"{contract} does not serve that version.", field="base")
    state = Proposal.State.IN_REVIEW if submit else Proposal.State.DRAFT
    proposal = Proposal(contract=contract, author=actor, reference=reference, state=state)
    _take_document(proposal, document, base or track.current, track.current)
    diff = _apply(proposal, details)
    proposal.editors.add(actor)
    audit.record(actor, "proposal.created", f'proposed "{proposal}"', reason=proposal.rationale, proposal=proposal)
    drafting.ask_around(proposal, diff)
    return proposal


@transaction.atomic
def update(
    proposal: Proposal, *, actor: User, document: Document | None = None, base: Version | None = None, **details: Any
) -> None:
    """Edit a proposal. Another set of changes, or another plan for them, needs a new approval.

    `base` is the version that the document was made from, by default the proposal's own. To settle a conflict, send
    a document made from the current version, and name that.
    """
    require_owner(actor, proposal.contract)
    drafting.hold_open(proposal)
    before, track = _plan(proposal), drafting.target(proposal)
    guide, rationale = proposal.guide, proposal.rationale
    if base and base.track_id not in (track.pk, proposal.base.track_id):
        raise Invalid(f"This proposal is for {track}.", field="base")
    if document:
        _take_document(proposal, document, base or proposal.base, track.current)
    diff = _apply(proposal, details)
    if _plan(proposal) != before:
        drafting.reopen_review(proposal)
        proposal.save()
        proposal.editors.add(actor)
    elif proposal.state == Proposal.State.APPROVED and (proposal.guide, proposal.rationale) != (guide, rationale):
        announcing.pass_on_words(proposal, actor=actor, guide_changed=lifecycle.differs(proposal.guide, guide))
    audit.record(actor, "proposal.edited", f'edited "{proposal}"', proposal=proposal)
    drafting.ask_around(proposal, diff)


@transaction.atomic
def propose_for(
    contract: Contract, *, actor: User, reference: str, document: Document, base: Version | None = None, **details: Any
) -> Proposal:
    """Open a pull request's proposal for review, or bring it up to date. A step of another's shares that one."""
    require_owner(actor, contract)
    lock_contracts([contract.pk])
    existing = contract.proposals.filter(reference=reference, state__in=Proposal.OPEN).first() if reference else None
    if existing is None:
        side_by_side = details.get("rollout") == Proposal.Rollout.SIDE_BY_SIDE
        raised = details.get("raised", ())
        if shared := pull_requests.shared_proposal(contract, document, raised=raised, side_by_side=side_by_side):
            return shared
        if not details and (rename := _propose_rename(contract, document, reference, actor)):
            return rename
        return create(contract, actor=actor, document=document, base=base, reference=reference, submit=True, **details)
    if _plan_stands(existing, document, details):
        return existing
    if existing.document != document.text or existing.conflicts or details:
        update(existing, actor=actor, document=document, base=base or existing.base.track.current, **details)
    return existing


def _plan_stands(proposal: Proposal, document: Document, details: Mapping[str, Any]) -> bool:
    """Whether a pull request is only a first step: of its approved plan, or of the rename that it announces."""
    if not pull_requests.prepares(document, proposal):
        return False
    if proposal.state == Proposal.State.APPROVED:
        return True
    head = proposal.base.track.current
    return not (details or proposal.conflicts) and bool(pull_requests.announced_rename(head, document))


def _propose_rename(contract: Contract, document: Document, reference: str, actor: User) -> Proposal | None:
    """A pull request that deprecates a field for its replacement proposes the whole rename, which later ones share."""
    head = gate.base_track(contract, document).current
    renames = pull_requests.announced_rename(head, document)
    if not renames:
        return None
    replacements = {format_path(old): list(map(format_path, new)) for old, new in renames.items()}
    earlier = pull_requests.first_step_of(head, [path for paths in renames.values() for path in paths])
    try:
        with transaction.atomic(), documents.as_invalid():
            whole = documents.of(reduce(editing.remove_field, renames, document.text))
            given: dict[str, Any] = {"actor": actor, "document": whole, "base": head, "replacements": replacements}
            if earlier is None:
                return create(contract, reference=reference, submit=True, **given)
            earlier.state, earlier.published_as, earlier.reference = Proposal.State.IN_REVIEW, None, reference
            earlier.base, earlier.title = head, ""
            earlier.save()
            update(earlier, **given)
            return earlier
    except (Invalid, Refused):
        return None  # the field cannot simply go, so only the mark is proposed


def _plan(proposal: Proposal) -> tuple[object, ...]:
    plan = (proposal.grade, proposal.rollout, proposal.notice_days, proposal.replacements, sorted(proposal.raised))
    return (proposal.change_keys, *plan)


def _take_document(proposal: Proposal, document: Document, made_from: Version, head: Version) -> None:
    documents.require_same_contract(document, proposal.contract)
    documents.require_sound(document)
    try:
        text = rebasing.onto(head, document.text, made_from=made_from)
    except editing.Conflict as conflict:
        message = f"Version {head} was published since this was started, and clashes with it."
        raise Refused(message, [message, *conflict.places]) from conflict
    proposal.base, proposal.document, proposal.conflicts = head, text, []


def _apply(proposal: Proposal, details: Mapping[str, Any]) -> Diff:
    if unknown := details.keys() - DETAILS:
        raise TypeError(f"A proposal has no {', '.join(sorted(unknown))}")
    for name, value in details.items():
        setattr(proposal, name, named_replacements(proposal, value) if name == "replacements" else value)
    diff = drafting.settle(proposal)
    if not diff.changes:
        raise Invalid(f"This changes nothing in {proposal.contract} {proposal.base}.", field="document")
    _require_workable(proposal)
    proposal.title = (proposal.title.strip() or default_title(proposal, diff))[:200]
    proposal.save()
    return diff


def named_replacements(proposal: Proposal, written: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    found = {}
    for old_text, new_texts in written.items():
        old = resolve_field(proposal.base.track, old_text, field="replacements")
        paths = [replacing.replacement_path(proposal.parsed, old, text) for text in new_texts]
        if missing := [format_path(path) for path in paths if not proposal.parsed.find(path)]:
            raise Invalid(f"The proposed document has no field {missing[0]}.", field="replacements")
        found[format_path(old)] = [format_path(path) for path in paths]
    return found


def _require_workable(proposal: Proposal) -> None:
    promised = proposal.base.parsed.policy.notice_days
    if proposal.notice_days is not None and not promised <= proposal.notice_days <= MAX_NOTICE_DAYS:
        raise Invalid(
            f"Give from {promised} days, as the contract promises, to {MAX_NOTICE_DAYS}.", field="notice_days"
        )
    if proposal.rollout not in Proposal.Rollout.values:
        raise Invalid("Choose in_place or side_by_side.", field="rollout")
    if proposal.grade != Grade.BREAKING or proposal.conflicts:
        return
    verdict = rollout.verdict_on(proposal)
    for reason in verdict.reasons:
        if proposal.side_by_side and reason.code == "side-by-side":
            raise Invalid(reason.message, field="rollout")
    if breaches := announcing.dual_write_breaches(proposal, verdict.unannounced):
        raise Invalid(" ".join(breaches), field="replacements")
    drafting.first_step(proposal)  # it refuses a replacement that cannot ship beside the old field


def default_title(proposal: Proposal, diff: Diff) -> str:
    changes = drafting.own_changes(proposal, diff) or diff.changes
    worst = max(changes, key=lambda change: change.grade.rank)
    others = len(changes) - 1
    return _as_intent(proposal, worst)[:170] + (f", and {others} more" if others else "")


def _as_intent(proposal: Proposal, change: Change) -> str:
    """In a notice's subject, "was removed" would read as if it had happened."""
    subject = format_path(change.path)
    if change.new_path and (new := proposal.parsed.find(change.new_path)):
        if new.name == change.path[-1]:
            return f"Store {subject} as {new.stored_name}"
        return f"Rename {subject} to {new.name}"
    if verb := {"field-removed": "Remove", "table-removed": "Remove", "field-added": "Add"}.get(change.rule):
        return f"{verb} {subject}"
    return change.message.removesuffix(".")


@transaction.atomic
def submit(proposal: Proposal, *, actor: User) -> None:
    """Send a draft for review, and ask the affected consumers."""
    require_owner(actor, proposal.contract)
    drafting.hold_open(proposal)
    if proposal.state != Proposal.State.DRAFT:
        raise Refused(f"This proposal is already {proposal.get_state_display().lower()}.")
    proposal.state = Proposal.State.IN_REVIEW
    proposal.save(update_fields=["state"])
    audit.record(actor, "proposal.submitted", f'sent "{proposal}" for review', proposal=proposal)
    drafting.ask_around(proposal, drafting.diff_of(proposal))


@transaction.atomic
def withdraw(
    proposal: Proposal, *, actor: User, reason: str = "", revision: int | None = None, state: str | None = None
) -> None:
    """Pass the `revision` and the `state` that were looked at: once it is approved, this cancels its deprecations."""
    require_owner(actor, proposal.contract)
    drafting.hold_open(proposal, revision)
    if state and state != proposal.state:
        now = proposal.get_state_display().lower()
        raise Refused(f"This proposal has moved on since you opened it, and is now {now}. Look at it again.")
    close(proposal, Proposal.State.WITHDRAWN, actor=actor, reason=reason)


def close(proposal: Proposal, state: Proposal.State, *, actor: User, reason: str) -> None:
    """End a proposal unpublished, with the deprecations that it started."""
    closing.close_proposal(proposal, state, actor=actor, reason=reason)
    announcing.let_go_of_all(proposal, actor=actor, reason=reason or f'"{proposal}" was {state}.')


@transaction.atomic
def propose_removal(deprecation: Deprecation, *, actor: User) -> Proposal:
    """The proposal that carries a deprecation out: an open one that does, or a new one that removes the field."""
    require_owner(actor, deprecation.contract)
    lifecycle.hold_open(deprecation)
    if blockers := assessments.assess(deprecation).explained_blockers:
        raise Refused(f"{deprecation.subject} cannot go yet.", blockers)
    if deprecation.proposal and deprecation.proposal.is_open:
        return deprecation.proposal
    track = deprecation.track
    for proposal in deprecation.contract.proposals.filter(base__track=track, state__in=Proposal.OPEN):
        removes = any(each.removes and each.path == deprecation.path for each in drafting.diff_of(proposal).changes)
        if (removes or deprecation.change_key in proposal.change_keys) and not rivals.clashes(proposal):
            return proposal
    if deprecation.kind != Deprecation.Kind.FIELD:
        raise Refused(f"No open proposal makes this change to {deprecation.subject}. Propose it in the editor.")
    with documents.as_invalid():
        document = documents.of(editing.remove_field(track.current.document, deprecation.path))
    title = f"Remove {deprecation.field}"
    return create(deprecation.contract, actor=actor, document=document, base=track.current, submit=True, title=title)
