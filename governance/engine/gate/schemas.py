"""Holding the real schema against a contract, and saying how each shortfall gets through."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from governance.engine.changes import Change, Diff, Grade
from governance.engine.changes.shortfall import held_against
from governance.engine.changes.values import listed
from governance.engine.changes.verdict import Announcement, Announcements, Reason, Verdict, nearest, strictly
from governance.engine.contract import Contract, Element, Table
from governance.engine.errors import ASSUMED, NOT_RUN, Problem
from governance.engine.formats.selection import bare_name
from governance.engine.gate.doubts import Doubts
from governance.engine.gate.real_schema import RealSchema, related_names, table_names
from governance.engine.paths import FieldPath

_ADDING = ("field-added", "required-field-added", "table-added")
_MISSING = ("table-removed", "view-removed")
_MOST_NOTES = 5
_IN_DBT = (
    "If it did not move, write its place in the table's physicalName, which is no break. "
    "If CI builds in a schema of its own, give --map-schema."
)


@dataclass(frozen=True)
class SchemaCheck:
    """One contract, and those of the schemas that have any of its tables; or all of them, where none has."""

    contract: Contract
    schemas: tuple[RealSchema, ...]
    others: tuple[RealSchema, ...]  # their migrations may still alter its tables

    @classmethod
    def of(cls, contract: Contract, schemas: Sequence[RealSchema]) -> "SchemaCheck":
        names = table_names(contract)
        if not any(each.has_any(names) for each in schemas):
            return cls(contract, tuple(schemas), ())
        others = [each.about(names) for each in schemas if not each.has_any(names)]
        return cls(contract, tuple(each for each in schemas if each.has_any(names)), tuple(others))

    @cached_property
    def _parts(self) -> list[Contract]:
        names = related_names(self.contract)
        return [schema.part(names) for schema in self.schemas]

    @cached_property
    def _diffs(self) -> list[Diff]:
        return [held_against(self.contract, part) for part in self._parts]

    @cached_property
    def _doubts(self) -> Doubts:
        return Doubts.of(self.contract, (*self.schemas, *self.others))

    @cached_property
    def shortfalls(self) -> list[Change]:
        """A table may be in any of the schemas, and must keep the contract in each that has it."""
        everywhere = set.intersection(*({change.key for change in diff.changes} for diff in self._diffs))
        changes: dict[str, Change] = {}
        for schema, diff in zip(self.schemas, self._diffs, strict=True):
            for change in diff.changes:
                if change.key not in changes or not changes[change.key].file:
                    changes[change.key] = schema.origins.located(change, self.contract)
        return [each for each in changes.values() if each.rule not in _MISSING or each.key in everywhere]

    def applied(
        self, verdict: Verdict, announced: Announcements, users: Mapping[FieldPath, tuple[str, ...]], strict: bool
    ) -> Verdict:
        """The verdict on the contract, with what the schema adds to it."""
        changes, warnings = [*self.shortfalls, *self._doubts.changes()], self._warnings()
        affected = {**verdict.affected, **{each.key: users.get(each.path, ()) for each in self.shortfalls}}
        added = {each.path for each in verdict.diff.changes if each.rule in _ADDING}
        reasons = []
        for change in (each for each in self.shortfalls if each.grade is Grade.BREAKING):
            sentences = self._sentences(change, affected[change.key], change.path in added, announced)
            reasons.append(Reason("schema", _with_place(" ".join(sentences), change), change))
        reasons += self._doubts.blocking()
        if strict:
            said = {reason.change for reason in reasons}
            reasons += strictly(each for each in changes if each not in said)
        if self.contract.is_draft and reasons:
            reasons, warnings = [], [f"{self.contract.slug} is a draft, so its schema does not block."]
        if not self.contract.tables:
            warnings = [f"{self.contract.slug} declares no table, so the schema was held against nothing."]
        return replace(verdict, affected=affected).adding(changes=changes, reasons=reasons, warnings=warnings)

    def still_served(self) -> list[Reason]:
        """Side by side needs no notice only because the old major lives on, so the schema must keep that too."""
        remedy = f"Version {self.contract.version} is served side by side, so keep its shape, as a table or a view."
        breaks = [each for each in self.shortfalls if each.grade is Grade.BREAKING]
        return [*(Reason("schema", f"{each.message} {remedy}", each) for each in breaks), *self._doubts.blocking()]

    def _sentences(
        self, change: Change, users: Sequence[str], is_added: bool, announced: Announcements
    ) -> Iterator[str]:
        yield change.message
        if users:
            yield f"This hurts {listed(users)}."
        if not change.removes:
            yield "Undo that in the schema, or make the same change in the contract, where it needs notice."
            if change.rule == "location-changed" and any(each.format == "dbt" for each in self._parts):
                yield _IN_DBT
        elif is_added:
            yield "This change adds it to the contract, so add it to the schema too."
        else:
            yield from self._whereabouts(change)
            yield _way_to_remove(announced.removing(change.path))

    def _whereabouts(self, change: Change) -> Iterator[str]:
        promised = self.contract.find(change.path)
        assert promised
        if heir := self._renamed.get((*change.path[:-1][:1], bare_name(promised.stored_name))):
            yield f"It was renamed to {heir.stored_name}, and queries that use the old name will fail."
        elif isinstance(promised, Table) and not any(each.has_any(table_names(self.contract)) for each in self.schemas):
            yield "If this contract's data is kept elsewhere, check it in a command with its own --schema."

    @cached_property
    def _renamed(self) -> dict[tuple[str, ...], Element]:
        """Each real table by a former name, and each real column by its promised table and a former name."""
        promised = {bare_name(table.stored_name): table.name for table in self.contract.tables}
        found: dict[tuple[str, ...], Element] = {}
        for real in (table for part in self._parts for table in part.tables):
            for name in real.renamed_from:
                found[bare_name(name),] = real
            if table := promised.get(bare_name(real.stored_name)):
                found |= {(table, bare_name(name)): field for field in real.walk() for name in field.renamed_from}
        return found

    def _warnings(self) -> list[str]:
        notes = [note for diff in self._diffs for note in diff.warnings]
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES} more parts of {self.contract.slug} were not checked."]
        problems = [each for schema in (*self.schemas, *self.others) for each in schema.contract.warnings]
        assumed = [str(each) for each in problems if each.code in (ASSUMED, NOT_RUN)]
        return [*notes, *assumed, *self._doubts.warnings()]


def _with_place(message: str, change: Change) -> str:
    return str(Problem("schema", message, file=change.file, line=change.line)) if change.file else message


def _way_to_remove(announced: Sequence[Announcement]) -> str:
    if not announced:
        return "No notice was given: keep it in the schema, and deprecate it first."
    first = nearest(announced)
    if first.blockers:
        return f"It is deprecated, but may not go yet: {first.why_not_yet}. Keep it in the schema until then."
    how = "remove it from the contract too, with a major version" if first.path else "delete the contract too"
    return f"Its notice has been served, but the contract still promises it: {how}, in this same change."
