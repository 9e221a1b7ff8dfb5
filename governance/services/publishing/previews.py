"""What the editor's document would come to as a proposal. Nothing here writes."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

from governance.engine import editing
from governance.engine.changes import compare
from governance.engine.changes.pairing import Comparison, Matching
from governance.engine.changes.result import Diff, Grade
from governance.engine.contract import Element
from governance.engine.errors import Problem, Severity
from governance.engine.paths import FieldPath, format_path
from governance.models import Proposal, Version
from governance.services import documents
from governance.services.contracts import intake
from governance.services.documents import Document
from governance.services.errors import Invalid
from governance.services.publishing import drafting, impact, proposals, rebasing, rollout

MOST_CANDIDATES = 50
_SETTLED_LATER = ("unannounced", "not-ready", "lint", "version")  # by the rollout, or shown as problems


@dataclass(frozen=True)
class Plan:
    """What the author says beside the document."""

    raised: Collection[str] = ()
    replacements: Mapping[str, list[str]] = field(default_factory=dict)
    side_by_side: bool = False
    table_names: Mapping[str, str] = field(default_factory=dict)  # where each table lives, side by side
    notice_days: int | None = None


@dataclass(frozen=True)
class Preview:
    document: Document  # made from the editor's base, as `proposals.create` wants it
    proposal: Proposal  # never saved; it builds on the head
    impact: impact.Impact
    problems: list[Problem]
    obstacles: list[str]
    maybe_renamed: dict[str, str]  # a removed path -> the added one that looks like it

    @property
    def is_unsound(self) -> bool:
        return any(problem.severity is Severity.ERROR for problem in self.problems)

    @property
    def needs_review(self) -> bool:
        return rollout.needs_review(self.proposal)

    @property
    def first_step(self) -> list[str]:
        return [format_path(path) for path in drafting.unpublished_replacements(self.proposal)]


def read(base: Version, text: str, *, file: str = "") -> Document:
    """The editor's text, in any format, as this contract."""
    document = intake.laid_over(base.document, documents.read(text, file=file))
    documents.require_same_contract(document, base.contract)
    return document


def preview(base: Version, document: Document, plan: Plan) -> Preview:
    problems, head = intake.problems(document), base.track.current
    raised = _still_raised(base, document, plan.raised)
    beside = plan.side_by_side and compare(base.parsed, document.parsed, raised=raised).grade is Grade.BREAKING
    with documents.as_invalid():
        document = _relocated(document, base, plan.table_names) if beside else document
        text = document.text if base == head else rebasing.merge(base.document, document.text, head)
    proposal = Proposal(contract=base.contract, base=head, document=text, raised=raised, notice_days=plan.notice_days)
    proposal.rollout = Proposal.Rollout.SIDE_BY_SIDE if beside else Proposal.Rollout.IN_PLACE
    obstacles = _name_replacements(proposal, plan.replacements)
    diff = drafting.settle(proposal)
    found = impact.of(proposal, diff)
    reasons = found.verdict.reasons if found.verdict else ()
    obstacles += [reason.message for reason in reasons if reason.code not in _SETTLED_LATER]
    return Preview(document, proposal, found, problems, obstacles, _hints(proposal, diff))


def _still_raised(base: Version, document: Document, keys: Collection[str]) -> list[str]:
    """A key ends in what the thing becomes. The author's word must outlast more typing, so that part is ignored."""
    meant = {tuple(key.split("|")[:2]) for key in keys}
    changes = compare(base.parsed, document.parsed).changes if keys else ()
    return [change.key for change in changes if tuple(change.key.split("|")[:2]) in meant]


def _relocated(document: Document, base: Version, names: Mapping[str, str]) -> Document:
    text, taken = document.text, {table.stored_name for table in base.parsed.tables}
    for table in document.parsed.tables:
        if names.get(table.name) and table.stored_name in taken:
            text = editing.relocate_table(text, table.name, names[table.name])
    return documents.of(text)


def _name_replacements(proposal: Proposal, written: Mapping[str, list[str]]) -> list[str]:
    """Returns what is wrong with them. Those of a field that is back again are dropped."""
    gone: dict[str, list[str]] = {}
    for old, new in written.items():
        with suppress(Invalid), documents.as_invalid():
            gone |= {} if proposal.parsed.find(proposal.base.parsed.resolve(old)) else {old: new}
    try:
        proposal.replacements = proposals.named_replacements(proposal, gone)
    except Invalid as error:
        return [error.message]
    return []


def _hints(proposal: Proposal, diff: Diff) -> dict[str, str]:
    removed = {change.path for change in diff.changes if change.removes and not change.new_path}
    whole = Comparison(proposal.base.parsed, proposal.parsed)
    found: dict[FieldPath, FieldPath] = {}
    levels: list[Matching[Any]] = [whole.tables, *(pair.fields for pair in whole.pairs)] if removed else []
    for siblings in levels:
        for old in (each for each in siblings.removed[:MOST_CANDIDATES] if each.path in removed):
            if new := _likeliest(old, list(siblings.added[:MOST_CANDIDATES])):
                found[old.path] = new.path
    return {format_path(old): format_path(new) for old, new in found.items()}


def _likeliest(old: Element, added: list[Element]) -> Element | None:
    alike = [each for each in added if getattr(each, "logical_type", "") == getattr(old, "logical_type", "")]
    return max(alike, key=lambda each: SequenceMatcher(None, old.name, each.name).ratio(), default=None)
