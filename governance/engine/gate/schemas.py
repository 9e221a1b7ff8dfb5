"""Holding the real schema against a contract, and saying how each shortfall gets through."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from governance.engine.changes import RULES, Bump, Change, Diff, Grade
from governance.engine.changes.grading import graded
from governance.engine.changes.registry import Finding
from governance.engine.changes.shortfall import held_against
from governance.engine.changes.values import listed
from governance.engine.changes.verdict import Announcement, Announcements, Reason, Verdict, nearest, strictly
from governance.engine.contract import Contract, Element, Table
from governance.engine.errors import NOT_UNDERSTOOD, REVIEWED, Doubt, Problem
from governance.engine.paths import FieldPath
from governance.engine.policy import Policy

_ADDING = ("field-added", "required-field-added", "table-added")
_MOST_DOUBTS = 10
_MOST_NOTES = 5
_LOOK = "Have a person look, or run the migrations and give --schema the database."


@dataclass(frozen=True)
class SchemaCheck:
    """One contract, and those of the schemas that have any of its tables; or all of them, where none has."""

    contract: Contract
    schemas: tuple[Contract, ...]

    @cached_property
    def _diffs(self) -> list[Diff]:
        return [held_against(self.contract, schema) for schema in self.schemas]

    @classmethod
    def of(cls, contract: Contract, schemas: Sequence[Contract]) -> "SchemaCheck":
        names = _table_names(contract)
        return cls(contract, tuple([each for each in schemas if names & _table_names(each)] or schemas))

    @cached_property
    def shortfalls(self) -> list[Change]:
        """A table may be in any of the schemas, and must keep the contract in each that has it."""
        found = [diff.changes for diff in self._diffs]
        everywhere = set.intersection(*({change.key for change in changes} for changes in found))
        changes = {each.key: each for changes in found for each in changes}
        return [each for each in changes.values() if each.rule != "table-removed" or each.key in everywhere]

    def applied(
        self, verdict: Verdict, announced: Announcements, users: Mapping[FieldPath, tuple[str, ...]], strict: bool
    ) -> Verdict:
        """The verdict on the contract, with what the schema adds to it."""
        shortfalls, doubts, warnings = self.shortfalls, self._doubts(), self._unchecked()
        affected = {**verdict.affected, **{each.key: users.get(each.path, ()) for each in shortfalls}}
        added = {each.path for each in verdict.diff.changes if each.rule in _ADDING}
        reasons = []
        for change in (each for each in shortfalls if each.grade is Grade.BREAKING):
            sentences = self._sentences(change, affected[change.key], change.path in added, announced)
            reasons.append(Reason("schema", " ".join(sentences), change))
        reasons += self.threats()
        if strict:
            said = {reason.change for reason in reasons}
            reasons += strictly(each for each in (*shortfalls, *doubts) if each not in said)
        if self.contract.is_draft and reasons:
            reasons, warnings = [], [f"{self.contract.slug} is a draft, so its schema does not block."]
        if not self.contract.tables:
            warnings = [f"{self.contract.slug} declares no table, so the schema was held against nothing."]
        verdict = replace(verdict, affected=affected)
        return verdict.adding(changes=[*shortfalls, *doubts], reasons=reasons, warnings=warnings)

    def still_served(self) -> list[Reason]:
        """Side by side needs no notice only because the old major lives on, so the schema must keep that too."""
        remedy = f"Version {self.contract.version} is served side by side, so keep its shape, as a table or a view."
        breaks = [each for each in self.shortfalls if each.grade is Grade.BREAKING]
        return [*(Reason("schema", f"{each.message} {remedy}") for each in breaks), *self.threats()]

    def _sentences(
        self, change: Change, users: Sequence[str], is_added: bool, announced: Announcements
    ) -> Iterator[str]:
        yield change.message
        if users:
            yield f"This hurts {listed(users)}."
        if not change.removes:
            yield "Undo that in the schema, or make the same change in the contract, where it needs notice."
        elif is_added:
            yield "This change adds it to the contract, so add it to the schema too."
        else:
            yield from self._whereabouts(change)
            yield _way_to_remove(announced.removing(change.path))

    def _whereabouts(self, change: Change) -> Iterator[str]:
        promised = self.contract.find(change.path)
        assert promised
        if heir := next((each for each in self._peers(change.path) if _was(each, promised)), None):
            yield f"It was renamed to {heir.stored_name}, and queries that use the old name will fail."
        elif isinstance(promised, Table) and not any(
            _table_names(self.contract) & _table_names(s) for s in self.schemas
        ):
            yield "If this contract's data is kept elsewhere, check it in a command with its own --schema."

    def _peers(self, path: FieldPath) -> Iterator[Element]:
        table = self.contract.find(path[:1])
        for real in (each for schema in self.schemas for each in schema.tables):
            if len(path) == 1:
                yield real
            elif table and _bare(real.stored_name) == _bare(table.stored_name):
                yield from real.walk()

    def _problems(self, code: str) -> list[Problem]:
        return [each for schema in self.schemas for each in schema.warnings if each.code == code]

    def threats(self) -> list[Reason]:
        """A migration that may have broken one of the contract's tables, for all that can be told, does not pass."""
        names = _table_names(self.contract)
        threats = [each for each in self._problems(NOT_UNDERSTOOD) if _reaches(each, names)][:_MOST_DOUBTS]
        return [Reason("schema", f"{each} {_way_past(each, self.contract)}", _as_change(each)) for each in threats]

    def _unchecked(self) -> list[str]:
        notes = [note for diff in self._diffs for note in diff.warnings]
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES} more parts of {self.contract.slug} were not checked."]
        return [*notes, *map(str, self._problems(REVIEWED)[:_MOST_NOTES])]

    def _doubts(self) -> list[Change]:
        """What a reader did not understand is never safe. A clause that it merely could not model drops no column."""
        names = _table_names(self.contract)
        others = {name for schema in self.schemas for name in _table_names(schema)} - names
        found = [each for each in self._problems(NOT_UNDERSTOOD) if _reaches(each, names) or not _within(each, others)]
        found.sort(key=lambda each: not _reaches(each, names))
        if len(found) > _MOST_DOUBTS:
            more = f"{len(found) - _MOST_DOUBTS} more parts of the schema were not understood."
            found[_MOST_DOUBTS:] = [Problem(NOT_UNDERSTOOD, more)]
        return list(map(_as_change, found))


def _as_change(problem: Problem) -> Change:
    finding = Finding(str(problem), str(problem), path=(), line=problem.line)
    return replace(graded(RULES[NOT_UNDERSTOOD], finding, Policy()), bump=Bump.NONE, remedy=_LOOK, file=problem.file)


def _reaches(problem: Problem, tables: set[str]) -> bool:
    return isinstance(problem, Doubt) and any(map(problem.may_reach, tables))


def _within(problem: Problem, tables: set[str]) -> bool:
    return isinstance(problem, Doubt) and bool(problem.names) and problem.names <= tables


def _way_past(doubt: Problem, contract: Contract) -> str:
    return (
        f"So it cannot be told whether {contract.slug} is kept. Write it as plain DDL, or give --schema the migrated "
        f'database. If a person has checked it, put "-- forewarn: reviewed {Path(doubt.file).name}" in any migration.'
    )


def _way_to_remove(announced: Sequence[Announcement]) -> str:
    if not announced:
        return "No notice was given: keep it in the schema, and deprecate it first."
    first = nearest(announced)
    if first.blockers:
        return f"It is deprecated, but may not go yet: {first.why_not_yet}. Keep it in the schema until then."
    how = "remove it from the contract too, with a major version" if first.path else "delete the contract too"
    return f"Its notice has been served, but the contract still promises it: {how}, in this same change."


def _was(real: Element, promised: Element) -> bool:
    return _bare(promised.stored_name) in map(_bare, real.renamed_from)


def _table_names(contract: Contract) -> set[str]:
    return {_bare(name) for table in contract.tables for name in (table.name, table.stored_name)}


def _bare(name: str) -> str:
    return name.rpartition(".")[2].lower()
