"""What a schema's reader could not account for, and which of it blocks one contract.

A doubt or a loss of values blocks while its migration is new, unless it plainly cannot reach the contract.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from governance.engine.changes import RULES, Bump, Change, Grade
from governance.engine.changes.counterparts import real_table
from governance.engine.changes.grading import graded
from governance.engine.changes.pairing import Comparison
from governance.engine.changes.registry import Finding
from governance.engine.changes.rules.migrations import views_of
from governance.engine.changes.verdict import Reason
from governance.engine.contract import Contract, Table
from governance.engine.errors import MUST_BE_SENT, NOT_UNDERSTOOD, NOW_REQUIRED, REVIEWED, VALUES_LOST, Doubt, Problem
from governance.engine.formats.selection import bare_name
from governance.engine.gate.real_schema import RealSchema, table_names
from governance.engine.policy import Policy

_MOST_DOUBTS = 10
_MOST_REVIEWED = 5
_LOOK = "Have a person look at it."
_COMMENT_SIGNS = {
    **dict.fromkeys((".py", ".rb", ".sh", ".yaml", ".yml"), "#"),
    **dict.fromkeys((".java", ".kt", ".js", ".ts", ".go", ".php", ".cs"), "//"),
}


@dataclass
class Doubts:
    """Those of some schemas, sorted by what they mean for one contract."""

    contract: Contract
    reasons: list[Reason] = field(default_factory=list)
    others: list[Problem] = field(default_factory=list)  # new, and harmless to its columns: risky, but no more
    demands: list[Change] = field(default_factory=list)  # new, and asking more of writers than it does: risky too
    merged: list[Doubt] = field(default_factory=list)
    reviewed: list[Problem] = field(default_factory=list)

    @classmethod
    def of(cls, contract: Contract, schemas: Sequence[RealSchema]) -> "Doubts":
        found, names = cls(contract), table_names(contract)
        is_shown_live = bool(names) and all(
            any(each.is_live and each.has_any([bare_name(table.stored_name)]) for each in schemas)
            for table in contract.tables
        )
        for schema in schemas:
            for problem in schema.contract.warnings:
                # A database shows the shape that a migration leaves, but not the values that it lost on the way.
                if not (is_shown_live and not schema.is_live and problem.code == NOT_UNDERSTOOD):
                    found._sort(problem, schema)
        return found

    def _sort(self, problem: Problem, schema: RealSchema) -> None:
        if problem.code == REVIEWED:
            self.reviewed.append(problem)
        elif isinstance(problem, Doubt) and problem.code in (NOW_REQUIRED, MUST_BE_SENT):
            if problem not in schema.merged:
                self.demands += [each for table in self._tables(problem, schema) for each in _demand(problem, table)]
        elif isinstance(problem, Doubt) and self._is_reached(problem, schema):
            if problem in schema.merged:
                self.merged.append(problem)
            else:
                self.reasons.append(self._reason(problem, schema))
        elif problem.code == NOT_UNDERSTOOD and problem not in schema.merged and not _is_elsewhere(problem, schema):
            self.others.append(problem)

    def _tables(self, doubt: Doubt, schema: RealSchema) -> list[Table]:
        """Those of the contract that it may reach. A namesake in another schema is another table."""
        tables = [each for each in self.contract.tables if doubt.may_reach(each.stored_name)]
        if not (doubt.table and tables):
            return tables
        whole = Comparison(self.contract, schema.part(table_names(self.contract)))
        return [each for each in tables if _may_be(real_table(each, whole), doubt.table, whole.new)]

    def _is_reached(self, doubt: Doubt, schema: RealSchema) -> bool:
        tables = self._tables(doubt, schema)
        if doubt.spares:
            return any(each.stored_name.lower() not in doubt.spares for table in tables for each in table.fields)
        if doubt.code != VALUES_LOST or not doubt.column:
            return bool(tables) or any(map(doubt.may_reach, views_of(self.contract)))
        return any(each.stored_name.lower() == doubt.column for table in tables for each in table.fields)

    def _reason(self, doubt: Doubt, schema: RealSchema) -> Reason:
        slug = self.contract.slug
        if doubt.code == VALUES_LOST:
            advice = f"{slug} promises those values. Keep them. {_how_to_mark(doubt)}"
        elif schema.contract.format == "sql" and not schema.is_live:
            ways = f"Write it as plain DDL, or give --schema the migrated database. {_how_to_mark(doubt)}"
            advice = f"So it cannot be told whether {slug} is kept. {ways}"
        else:
            advice = f"Until then, it cannot be told whether {slug} is kept."
        return Reason("schema", f"{doubt} {advice}", _as_change(doubt))

    def blocking(self) -> list[Reason]:
        return self.reasons[:_MOST_DOUBTS]

    def changes(self) -> list[Change]:
        """What was not understood is never safe."""
        shown = [reason.change for reason in self.blocking() if reason.change]
        shown += map(_as_change, self.others[: _MOST_DOUBTS - len(shown)])
        if more := len(self.reasons) + len(self.others) - len(shown):
            shown.append(_as_change(Problem(NOT_UNDERSTOOD, f"{more} more parts of the schema were not understood.")))
        return shown + self.demands

    def warnings(self) -> list[str]:
        notes = [str(each) for each in self.reviewed[-_MOST_REVIEWED:]]
        if self.merged:
            others = f" So are {len(self.merged) - 1} earlier doubts." if len(self.merged) > 1 else ""
            notes.append(f"{self.merged[-1]} It is already merged, so it blocks nothing.{others}")
        return notes


def new_doubts(base: Contract, new: Contract, schemas: Sequence[RealSchema]) -> list[Reason]:
    """What blocks where migrations stand as the contract themselves: the doubts that the base did not have."""
    had = Counter(_identity(each) for each in base.warnings if isinstance(each, Doubt))
    merged = set()
    for doubt in (each for each in new.warnings if isinstance(each, Doubt)):
        had[_identity(doubt)] -= 1
        if had[_identity(doubt)] >= 0:
            merged.add(doubt)
    databases = [each for each in schemas if each.is_live]
    return Doubts.of(base, [RealSchema(new, merged=frozenset(merged)), *databases]).blocking()


def _identity(doubt: Doubt) -> tuple[str, str, str]:
    """The two versions lie in different files, and lines move."""
    return doubt.code, doubt.message, doubt.changeset


def _may_be(real: Table | None, name: str, schema: Contract) -> bool:
    """A view may show any of its namesakes, and --map-schema may have given the one in doubt another name."""
    is_known = any(each.stored_name == name for each in schema.tables)
    return real is None or real.physical_type.endswith("view") or not is_known or real.stored_name == name


def _demand(doubt: Doubt, table: Table) -> Iterator[Change]:
    """A NOT NULL that writers who keep the contract may fail."""
    promised = next((each for each in table.fields if each.stored_name.lower() == doubt.column), None)
    if promised and not (promised.required or promised.primary_key):
        rule, path = "field-now-required", promised.path
    elif not promised and doubt.code == MUST_BE_SENT:
        rule, path = "required-field-added", (*table.path, doubt.column)
    else:
        return
    message = f"{doubt.message} The contract does not require it, so writers that give it no value fail."
    change = graded(RULES[rule], Finding(message, "not null", path=path, line=doubt.line), Policy())
    remedy = "Leave it optional, or require it in the contract first."
    yield replace(change, grade=Grade.RISKY, bump=Bump.NONE, needs_notice=False, remedy=remedy, file=doubt.file)


def _is_elsewhere(problem: Problem, schema: RealSchema) -> bool:
    """Whether a doubt that does not reach the contract is about another of the schema's tables."""
    return isinstance(problem, Doubt) and schema.has_any(problem.names)


def _how_to_mark(doubt: Doubt) -> str:
    file = PurePath(doubt.file)
    mark = f"forewarn: reviewed {doubt.short_name or file.name}"
    if file.suffix.lower() == ".xml":
        return f'If a person has checked it, put "<!-- {mark} -->" in any migration.'
    return f'If a person has checked it, put "{_COMMENT_SIGNS.get(file.suffix.lower(), "--")} {mark}" in any migration.'


def _as_change(problem: Problem) -> Change:
    rule = RULES.get(problem.code, RULES[NOT_UNDERSTOOD])
    change = graded(rule, Finding(str(problem), str(problem), path=(), line=problem.line), Policy())
    return replace(change, bump=Bump.NONE, remedy=_LOOK, file=problem.file)
