"""What the editor's document would come to as a proposal. Nothing here writes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from governance.engine import editing
from governance.engine.changes import compare
from governance.engine.changes.result import Grade
from governance.engine.errors import Problem, Severity
from governance.engine.paths import FieldPath, format_path
from governance.models import Proposal, Version
from governance.services import documents
from governance.services.contracts import intake
from governance.services.documents import Document
from governance.services.errors import Invalid
from governance.services.publishing import drafting, impact, proposals, rebasing, rollout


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


def renamed(base: Version, text: str, path: FieldPath, new_name: str) -> str:
    """The editor's Rename. The new name may be taken by the field that was published to replace this one."""
    field, target = format_path(path), format_path((*path[:-1], new_name.strip()))
    announced = base.contract.deprecations.filter(field=field).values_list("replacements", flat=True)
    planned = base.contract.proposals.exclude(replacements={}).values_list("replacements", flat=True)
    is_replacement = any(target in each for each in (*announced, *(plan.get(field, ()) for plan in planned)))
    return editing.rename_published(text, path, new_name, published=base.parsed, takes_over=is_replacement)


def preview(base: Version, document: Document, plan: Plan, *, replacing: Proposal | None = None) -> Preview:
    """`replacing` is the saved proposal that is being edited, which is no rival of its own."""
    problems, head = intake.problems(document), base.track.current
    raised = _still_raised(base, document, plan.raised)
    beside = plan.side_by_side and compare(base.parsed, document.parsed, raised=raised).grade is Grade.BREAKING
    with documents.as_invalid():
        document = _relocated(document, base, plan.table_names) if beside else document
        text = rebasing.onto(head, document.text, made_from=base)
    proposal = Proposal(contract=base.contract, base=head, document=text, raised=raised, notice_days=plan.notice_days)
    proposal.pk = replacing.pk if replacing else None
    proposal.rollout = Proposal.Rollout.SIDE_BY_SIDE if beside else Proposal.Rollout.IN_PLACE
    obstacles = _name_replacements(proposal, plan.replacements)
    diff = drafting.settle(proposal)
    found = impact.of(proposal, diff)
    obstacles += [*(clash.message for clash in found.clashes), *found.obstacles]
    return Preview(document, proposal, found, problems, obstacles)


def suggested_name(base: Version, stored_name: str) -> str:
    """Where a table might live in the next major."""
    return f"{stored_name.removesuffix(f'_v{base.major}')}_v{base.major + 1}"


def _still_raised(base: Version, document: Document, keys: Collection[str]) -> list[str]:
    """A key ends in what the thing becomes. The author's word must outlast more typing, so that part is ignored."""
    meant = {tuple(key.split("|")[:2]) for key in keys}
    changes = compare(base.parsed, document.parsed).changes if keys else ()
    return [change.key for change in changes if tuple(change.key.split("|")[:2]) in meant]


def _relocated(document: Document, base: Version, names: Mapping[str, str]) -> Document:
    """A place that the document itself gives a table stands, unless the author typed another."""
    text, taken = document.text, {table.stored_name for table in base.parsed.tables}
    suggested = {suggested_name(base, each) for each in taken}
    for table in document.parsed.tables:
        name = names.get(table.name)
        if name and (table.stored_name in taken or name not in suggested):
            text = editing.relocate_table(text, table.name, name)
    return documents.of(text)


def _name_replacements(proposal: Proposal, written: Mapping[str, list[str]]) -> list[str]:
    """Returns what is wrong with them. Those of a field that is back again are dropped."""
    removed = {format_path(each.path) for each in drafting.diff_of(proposal).changes if each.removes} if written else ()
    gone = {old: new for old, new in written.items() if old in removed}
    try:
        proposal.replacements = proposals.named_replacements(proposal, gone)
    except Invalid as error:
        return [error.message]
    return []
