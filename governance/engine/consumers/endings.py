"""The fields, tables and major versions that are going or gone, and what may take their place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from governance.engine.changes.sunsets import written_announcements
from governance.engine.contract import Contract, Element, Field
from governance.engine.errors import InputError
from governance.engine.paths import FieldPath, format_path, overlaps, parse_path
from governance.engine.types import parse_type
from governance.engine.usage.catalog import Catalog, Contracted, Place


@dataclass(frozen=True, slots=True)
class Ending:
    contract: str
    major: int
    field: str  # a written path; empty for the whole major
    sunset: date | None = None
    replacement: tuple[str, ...] = ()
    gone: bool = False
    is_assumed: bool = False  # gone only in that the contract does not list it
    column: str = ""  # as it is stored
    new_column: str = ""  # the stored name that a fix writes; empty where there is an obstacle
    obstacle: str = ""  # why no fix can be made
    is_key: bool = False  # it is in the primary key, and its replacement is not

    @property
    def path(self) -> FieldPath:
        return parse_path(self.field)

    @property
    def replacement_path(self) -> FieldPath:
        return parse_path(self.replacement[0])

    def is_due(self, today: date, days: int) -> bool:
        return self.gone or (self.sunset is not None and (self.sunset - today).days <= days)

    def unfixable(self, obstacle: str) -> Ending:
        return replace(self, new_column="", obstacle=obstacle)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Ending:
        known = {name: data[name] for name in cls.__dataclass_fields__ if name != "is_assumed"}
        sunset = date.fromisoformat(data["sunset"]) if data["sunset"] else None
        return replace(cls(**known), sunset=sunset, replacement=tuple(data["replacement"]))


def ending_of(
    contract: Contract, old: Element | None, sunset: date | None, replacements: Sequence[FieldPath]
) -> Ending:
    """For an element that the contract has or once had. None stands for the whole contract."""
    ending = Ending(
        contract.slug,
        major_of(contract),
        format_path(old.path) if old else "",
        sunset,
        tuple(map(format_path, replacements)),
        column=old.stored_name if isinstance(old, Field) else "",
    )
    if not isinstance(old, Field):
        return ending.unfixable("Only a column can be replaced, and this is a whole table.")
    if len(replacements) != 1:
        return ending.unfixable("It has several replacements." if replacements else "It has no replacement.")
    if len(old.path) > 2 or len(replacements[0]) > 2:
        return ending.unfixable("Only a column can be replaced, and not a part of one.")
    if replacements[0][:-1] != old.path[:-1]:
        return ending.unfixable("Its replacement is not in the same table.")
    new = contract.find(replacements[0])
    if not isinstance(new, Field):
        return ending.unfixable("Its replacement is not published yet.")
    if not _same_type(old, new, contract.dialect):
        return ending.unfixable("Its replacement has another type.")
    return replace(ending, new_column=new.stored_name, is_key=old.primary_key and not new.primary_key)


def major_of(contract: Contract) -> int:
    return contract.semver.major if contract.semver else 0


def _same_type(old: Field, new: Field, dialect: str) -> bool:
    if parse_type(old.physical_type, dialect) != parse_type(new.physical_type, dialect):
        return False
    if _kind(old) != _kind(new) or len(old.fields) != len(new.fields):
        return False
    pairs = zip(old.fields, new.fields, strict=True)
    return all(one.stored_name == other.stored_name and _same_type(one, other, dialect) for one, other in pairs)


def _kind(field: Field) -> tuple[object, ...]:
    return field.logical_type, field.limits.precision, field.limits.scale, field.limits.has_timezone


class Endings:
    """With the tables in which they are looked for."""

    def __init__(self, catalog: Catalog, endings: Iterable[Ending], *, knows_history: bool) -> None:
        self.catalog = catalog
        self.knows_history = knows_history  # so a column that no contract ever listed is not taken for a removed one
        self._by_table: dict[tuple[str, str], list[Ending]] = defaultdict(list)
        self.words: set[str] = set()  # the names of the columns that end, in lower case
        endings = list(endings)
        going = {(each.contract, each.major, each.field) for each in endings}
        for ending in endings:
            if ending.new_column and (ending.contract, ending.major, ending.replacement[0]) in going:
                ending = ending.unfixable("Its replacement is deprecated too.")
            self._by_table[ending.contract, "".join(ending.path[:1])].append(ending)
            if ending.column:
                self.words.add(ending.column.lower())

    @classmethod
    def written_in(cls, contracts: Sequence[Contract]) -> Endings:
        """What the contracts say by themselves, for a check with no server."""
        catalog = Catalog.build((each.slug, major_of(each), each) for each in contracts)
        return cls(catalog, (ending for each in contracts for ending in _written(each)), knows_history=False)

    @classmethod
    def from_json(cls, catalog: dict[str, Any], answer: dict[str, Any]) -> Endings:
        """From the server's `usage/catalog/` and `sunsets/`."""
        served = Catalog.from_json(catalog)
        try:
            endings = [Ending.from_json(each) for each in answer["sunsets"]]
            # Another contract or major may have taken the place of a table that was removed.
            removed = [each for each in answer["removed_tables"] if not _is_served(each[2], served)]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError("The list of sunsets cannot be read. Use the server's version of Forewarn.") from error
        every = Catalog.from_json({**catalog, "tables": [*catalog["tables"], *removed]})
        return cls(every, endings, knows_history=True)

    def of_field(self, node: Contracted) -> list[Ending]:
        """Those of the field itself, of a field that holds it, and of the fields inside it."""
        found = [each for each in self._of(node) if len(each.path) > 1 and not (each.gone and len(each.path) == 2)]
        return [each for each in found if each.major == node.major and overlaps(each.path, node.path)]

    def of_table(self, table: Contracted) -> list[Ending]:
        """Those of the table itself, and of its major."""
        found = [*self._of(table), *self._by_table.get((table.contract, ""), ())]
        return [each for each in found if len(each.path) < 2 and each.major == table.major]

    def lost_with_major(self, node: Contracted) -> list[Ending]:
        """For a column that the next major does not have, where that serves the same table."""
        majors = [each for each in self._by_table.get((node.contract, ""), ()) if each.major == node.major]
        if not majors or len(node.path) != 2:
            return []
        places = self.catalog.places_by_major
        homes = places[node.contract, node.major, node.path[0]]
        tables = [table for home in homes for table in self.catalog.find(home, Place()).tables]
        staying = [each for each in tables if each.contract == node.contract and not self.of_table(each)]
        if not staying or any(each.stored_name == node.stored_name for table in staying for each in table.children):
            return []
        obstacle = "The next major version does not have it."
        return [replace(each, field=node.text, column=node.stored_name, obstacle=obstacle) for each in majors]

    def removed_columns(self, table: Contracted) -> dict[str, Ending]:
        """By their stored names, in lower case."""
        return {each.column.lower(): each for each in self._of(table) if each.gone and len(each.path) == 2}

    def removed_from(self, table: Contracted, column: str) -> Ending | None:
        return self.removed_columns(table).get(column.lower())

    def _of(self, node: Contracted) -> list[Ending]:
        return self._by_table.get((node.contract, node.path[0]), [])


def _is_served(locations: list[list[str]], served: Catalog) -> bool:
    return any(served.find(location, Place()).tables for location in locations)


def _written(contract: Contract) -> Iterator[Ending]:
    for announcement in written_announcements(contract, today=date.min):
        if not announcement.change_key:
            sunset = None if announcement.sunset == date.max else announcement.sunset
            yield ending_of(contract, contract.find(announcement.path), sunset, announcement.replacements)
    for table in contract.tables:
        for field in table.fields:
            for name in field.renamed_from:
                if not contract.find((table.name, name)):
                    old = replace(field, name=name, physical_name="", path=(table.name, name))
                    yield replace(ending_of(contract, old, None, [field.path]), gone=True)
