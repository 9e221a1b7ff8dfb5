"""Holding the real schema against a contract, and saying how each shortfall gets through."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from governance.cli.gating.outcomes import Outcome
from governance.cli.gating.sources import SQL_SUFFIXES
from governance.engine import formats
from governance.engine.changes import RULES, Bump, Change, Diff, Grade
from governance.engine.changes.grading import graded
from governance.engine.changes.registry import Finding
from governance.engine.changes.values import listed
from governance.engine.changes.verdict import Announcement, Reason
from governance.engine.contract import Contract, Element, Table
from governance.engine.errors import NOT_UNDERSTOOD, REVIEWED, Doubt, InputError, Problem
from governance.engine.gate import held_against
from governance.engine.paths import FieldPath, contains
from governance.engine.policy import Policy

_MOST_DOUBTS = 10
_MOST_NOTES = 5
_STRICT = "It is risky, and strict mode blocks risky changes."
_LOOK = "Have a person look, or run the migrations and give --schema the database."
_ALTERED = re.compile(r"change a table: ALTER TABLE (\S+) ")
_ADDRESS = re.compile(r"([a-z][\w+.-]*)://", re.I)


def read_schemas(place: str, dialect: str | None) -> list[Contract]:
    if not (address := _ADDRESS.match(place)):
        return [formats.load_schema(each, dialect=dialect) for each in _parts(Path(place))]
    if address[1].lower() not in ("postgres", "postgresql"):
        raise InputError(f"--schema cannot read {address[1]}://. Give a file, a folder or a postgresql:// address.")
    from governance.connectors.postgres import read_database

    return [read_database(place)]


def _parts(path: Path) -> list[Path]:
    """A folder of migrations is one schema. In a folder of dbt models or message types, each file is one."""
    files = formats.find_contracts([path])
    return files if files and not any(each.suffix.lower() in SQL_SUFFIXES for each in files) else [path]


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

    def shortfalls(self) -> list[Change]:
        """A table may be in any of the schemas, and must keep the contract in each that has it."""
        found = [diff.changes for diff in self._diffs]
        everywhere = set.intersection(*({change.key for change in changes} for changes in found))
        changes = {each.key: each for changes in found for each in changes}
        return [each for each in changes.values() if each.rule != "table-removed" or each.key in everywhere]

    def applied(
        self,
        outcome: Outcome,
        shortfalls: Sequence[Change],
        announced: Sequence[Announcement],
        users: Mapping[FieldPath, tuple[str, ...]],
        strict: bool,
    ) -> Outcome:
        affected = {**outcome.verdict.affected, **{each.key: users.get(each.path, ()) for each in shortfalls}}
        outcome = replace(outcome, verdict=replace(outcome.verdict, affected=affected))
        breaks = [each for each in shortfalls if each.grade is Grade.BREAKING]
        reasons = [Reason("schema", " ".join(self._sentences(each, outcome, announced)), each) for each in breaks]
        doubts, warnings = self._doubts(), self._unchecked()
        reasons += self.threats()
        risks = [each for each in (*shortfalls, *doubts) if strict and each.grade is Grade.RISKY]
        said = tuple(reason.message for reason in reasons)
        risks = [each for each in risks if not any(text.startswith(each.message) for text in said)]
        reasons += [Reason("strict", f"{each.message} {_STRICT}", each) for each in risks]
        if self.contract.is_draft and reasons:
            reasons, warnings = [], [f"{self.contract.slug} is a draft, so its schema does not block."]
        if not self.contract.tables:
            warnings = [f"{self.contract.slug} declares no table, so the schema was held against nothing."]
        return outcome.adding(changes=[*shortfalls, *doubts], reasons=reasons, warnings=warnings)

    def _sentences(self, change: Change, outcome: Outcome, announced: Sequence[Announcement]) -> Iterator[str]:
        yield change.message
        if names := outcome.verdict.affected[change.key]:
            yield f"This hurts {listed(names)}."
        added = [
            each.path for each in outcome.verdict.diff.changes if each.rule.endswith(("field-added", "table-added"))
        ]
        if not change.removes:
            yield "Undo that in the schema, or make the same change in the contract, where it needs notice."
        elif change.path in added:
            yield "This change adds it to the contract, so add it to the schema too."
        else:
            yield from self._whereabouts(change)
            yield _way_to_remove([each for each in announced if contains(each.path, change.path)])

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
        doubts = [each for each in self._problems(NOT_UNDERSTOOD) if isinstance(each, Doubt)]
        threats = [each for each in doubts if names and (each.anywhere or any(_names(each, n) for n in names))]
        return [Reason("schema", f"{each} {_way_past(each, self.contract)}") for each in threats[:_MOST_DOUBTS]]

    def _unchecked(self) -> list[str]:
        notes = [note for diff in self._diffs for note in diff.warnings]
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES} more parts of {self.contract.slug} were not checked."]
        return [*notes, *map(str, self._problems(REVIEWED)[:_MOST_NOTES])]

    def _doubts(self) -> list[Change]:
        """What a reader did not understand is never safe. A clause that it merely could not model drops no column."""
        found = list(map(str, self._problems(NOT_UNDERSTOOD)))
        names = _table_names(self.contract)
        others = {name for schema in self.schemas for name in _table_names(schema)} - names
        texts = [text for text in found if not ((table := _ALTERED.search(text)) and _bare(table[1]) in others)]
        texts.sort(key=lambda text: not any(name in text.lower() for name in names))
        if len(texts) > _MOST_DOUBTS:
            texts[_MOST_DOUBTS:] = [f"{len(texts) - _MOST_DOUBTS} more parts of the schema were not understood."]
        changes = (graded(RULES[NOT_UNDERSTOOD], Finding(text, text, path=()), Policy()) for text in texts)
        return [replace(each, bump=Bump.NONE, remedy=_LOOK) for each in changes]


def still_served(outcome: Outcome, earlier: Contract, schemas: Sequence[Contract]) -> Outcome:
    """Side by side needs no notice only because the old major lives on, so the schema must keep that too."""
    remedy = f"Version {earlier.version} is served side by side, so keep its shape, as a table or a view."
    holding = SchemaCheck.of(earlier, schemas)
    breaks = [each for each in holding.shortfalls() if each.grade is Grade.BREAKING]
    return outcome.adding(
        reasons=[*(Reason("schema", f"{each.message} {remedy}") for each in breaks), *holding.threats()]
    )


def _names(doubt: Doubt, table: str) -> bool:
    return table in doubt.names or doubt.names.issuperset(re.findall(r"\w+", table))


def _way_past(doubt: Doubt, contract: Contract) -> str:
    return (
        f"So it cannot be told whether {contract.slug} is kept. Write it as plain DDL, or give --schema the migrated "
        f'database. If a person has checked it, put "-- forewarn: reviewed {Path(doubt.file).name}" in any migration.'
    )


def _way_to_remove(announced: Sequence[Announcement]) -> str:
    if not announced:
        return "No notice was given: keep it in the schema, and deprecate it first."
    nearest = min(announced, key=lambda each: (bool(each.blockers), each.sunset))
    if nearest.blockers:
        blockers = "; ".join(each.removesuffix(".") for each in nearest.blockers)
        return f"It is deprecated, but may not go yet: {blockers}. Keep it in the schema until then."
    how = "remove it from the contract too, with a major version" if nearest.path else "delete the contract too"
    return f"Its notice has been served, but the contract still promises it: {how}, in this same change."


def _was(real: Element, promised: Element) -> bool:
    return _bare(promised.stored_name) in map(_bare, real.renamed_from)


def _table_names(contract: Contract) -> set[str]:
    return {_bare(name) for table in contract.tables for name in (table.name, table.stored_name)}


def _bare(name: str) -> str:
    return name.rpartition(".")[2].lower()
