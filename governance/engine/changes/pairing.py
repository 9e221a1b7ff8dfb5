"""Pairs each element of the old contract with what it became."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from governance.engine.contract import Contract, Element, Field, Table
from governance.engine.errors import InputError
from governance.engine.paths import FieldPath, format_path, parse_path

T = TypeVar("T")
E = TypeVar("E", bound=Element)
_ANY_CASE = ("mysql", "tsql", "bigquery", "databricks", "spark", "hive", "duckdb", "sqlite", "trino", "athena")


class Matching(NamedTuple, Generic[T]):
    pairs: list[tuple[T, T]]
    removed: list[T]
    added: list[T]


def match(old: Sequence[T], new: Sequence[T], *identities: Callable[[T], Any]) -> Matching[T]:
    """Pair by each identity in turn, among whatever is still unpaired. An identity of None pairs with nothing."""
    partners: dict[int, int] = {}
    free = dict(enumerate(new))
    for identity in identities:
        waiting: dict[Any, list[int]] = {}
        for position in reversed(free):
            waiting.setdefault(identity(free[position]), []).append(position)
        waiting.pop(None, None)
        for position, item in enumerate(old if waiting else ()):
            if position not in partners and (candidates := waiting.get(identity(item))):
                partners[position] = candidates.pop()
                del free[partners[position]]
    pairs = [(old[position], new[partners[position]]) for position in sorted(partners)]
    return Matching(pairs, [item for position, item in enumerate(old) if position not in partners], list(free.values()))


def match_elements(old: Sequence[E], new: Sequence[E], *, any_case: bool = False) -> Matching[E]:
    """A stated rename stays one when its old name is used again, as when two fields swap names."""
    found = _match_by_name_first(old, new, any_case)
    moves = _renames_over_used_names(old, new, found)
    if not moves:
        return found
    moved_from = {before.name for before, _ in moves}
    staying = {each.name for each in old} - moved_from
    # Where the new name was there already, this is the last step of a rename: the old element just goes.
    replaced = [before for before, after in moves if after.name in staying]
    renames = [(before, after) for before, after in moves if after.name not in staying]
    moved_to = {after.name for _, after in renames}
    old_left = [each for each in old if each.name in staying]
    new_left = [each for each in new if each.name not in moved_to]
    rest = _match_by_name_first(old_left, new_left, any_case)
    return Matching(renames + rest.pairs, replaced + rest.removed, rest.added)


def _match_by_name_first(old: Sequence[E], new: Sequence[E], any_case: bool) -> Matching[E]:
    found = match(
        old,
        new,
        lambda each: each.name,
        lambda each: each.id or None,
        lambda each: getattr(each, "wire_number", None),
        lambda each: each.stored_name.lower() if any_case else each.stored_name,
    )
    if any(each.renamed_from for each in found.added):
        return _with_stated_renames(found)
    return found


def _with_stated_renames(found: Matching[E]) -> Matching[E]:
    """Pair each added element with the first removed one that its `renamedFrom` names."""
    removed = dict(enumerate(found.removed))
    positions: dict[str, list[int]] = {}
    for position, old in removed.items():
        for name in {old.name, old.stored_name, format_path(old.path), format_path(old.path[1:])}:
            positions.setdefault(name, []).append(position)
    pairs, added = list(found.pairs), []
    for new in found.added:
        named = [position for name in new.renamed_from for position in positions.get(name, ()) if position in removed]
        if named:
            pairs.append((removed.pop(min(named)), new))
        else:
            added.append(new)
    return Matching(pairs, list(removed.values()), added)


def _renames_over_used_names(old: Sequence[E], new: Sequence[E], found: Matching[E]) -> list[tuple[E, E]]:
    """The stated renames that pairing by name hides: their old name is used again, or their new one was given up."""
    stated = _stated_renames(old, new, found)
    if not stated:
        return []
    namesakes = {each.name: each for each in new}
    moves = []
    for before, after in stated:
        namesake = namesakes.get(before.name)
        if namesake and not _lives_on(before, namesake):
            moves.append((before, after))
    given_up = {before.name for before, _ in moves}
    for before, after in stated:
        if before.name not in namesakes and after.name in given_up:
            moves.append((before, after))
    return moves


def _stated_renames(old: Sequence[E], new: Sequence[E], found: Matching[E]) -> list[tuple[E, E]]:
    """What the new version says, by an id or `renamedFrom`, that the old one did not say already."""
    claimants = [each for each in new if each.renamed_from or each.id]
    if not claimants:
        return []
    partners = {after.name: before for before, after in found.pairs}
    by_id = {each.id: each for each in old if each.id}
    by_name = {each.stored_name: each for each in old} | {each.name: each for each in old}
    stated: dict[str, tuple[E, E]] = {}
    for element in claimants:
        partner = partners.get(element.name)
        known = (*partner.renamed_from, partner.name, partner.stored_name) if partner else ()
        formers = [by_name[name] for name in element.renamed_from if name in by_name and name not in known]
        if partner and (former := _continued(element, partner, by_name)):
            formers.insert(0, former)
        if element.id in by_id and not (partner and partner.id == element.id):
            formers.insert(0, by_id[element.id])
        if formers and formers[0].name != element.name:
            stated.setdefault(formers[0].name, (formers[0], element))
    return list(stated.values())


def _continued(element: E, partner: E, by_name: dict[str, E]) -> E | None:
    """The old element whose whole history of names this one newly carries on. Swapping two names back looks so."""
    former = by_name.get(element.renamed_from[-1]) if element.renamed_from else None
    if former is None or not former.renamed_from or element.renamed_from == partner.renamed_from:
        return None
    return former if element.renamed_from[:-1] == former.renamed_from else None


def _lives_on(old: Element, namesake: Element) -> bool:
    """Whether the old element is kept beside its replacement, so that its name still means what it did."""
    return namesake.deprecated or bool(namesake.replaced_by) or (bool(old.id) and old.id == namesake.id)


class Pair(Generic[E]):
    """A table or a field, before and after."""

    def __init__(self, old: E, new: E, whole: Comparison) -> None:
        self.old, self.new, self.whole = old, new, whole
        self.path, self.line = old.path, new.line

    @property
    def label(self) -> str:
        return format_path(self.path)

    @property
    def is_in_view(self) -> bool:
        """Whether this is a view, or lies in one, in both versions."""
        tables = (self.whole.old.find(self.old.path[:1]), self.whole.new.find(self.new.path[:1]))
        return all(table and table.physical_type.lower().endswith("view") for table in tables)

    @cached_property
    def fields(self) -> Matching[Field]:
        return match_elements(self.old.fields, self.new.fields, any_case=self.whole.ignores_case)

    def walk(self) -> Iterator[Pair[Any]]:
        yield self
        for old, new in self.fields.pairs if self.old.fields else ():
            yield from Pair(old, new, self.whole).walk()


class Comparison:
    """Two versions of a contract."""

    path: FieldPath = ()
    line = None
    label = "the contract"

    def __init__(self, old: Contract, new: Contract) -> None:
        self.old, self.new = old, new
        self.old_dialect, self.new_dialect = old.dialect or new.dialect, new.dialect or old.dialect
        # Only DDL says how a column is stored. A contract's own names are paths, which subscriptions hold.
        self.ignores_case = self.new_dialect in _ANY_CASE and old.format == new.format == "sql"

    @cached_property
    def tables(self) -> Matching[Table]:
        return match_elements(self.old.tables, self.new.tables)

    @cached_property
    def pairs(self) -> list[Pair[Any]]:
        return [pair for old, new in self.tables.pairs for pair in Pair(old, new, self).walk()]

    @cached_property
    def became(self) -> dict[FieldPath, FieldPath]:
        """The new path of every old element that is still there."""
        return {pair.old.path: pair.new.path for pair in self.pairs}

    @cached_property
    def claims(self) -> dict[tuple[FieldPath, str, str], list[FieldPath]]:
        """The new elements that take over a former name or an id, by their parent, "name" or "id", and its value."""
        found: dict[tuple[FieldPath, str, str], list[FieldPath]] = {}
        for field in (*self.new.tables, *self.new.walk()):
            for name in field.renamed_from:
                found.setdefault((field.path[:-1], "name", name), []).append(field.path)
            if field.id:
                found.setdefault((field.path[:-1], "id", field.id), []).append(field.path)
        return found

    def renamed_to(self, path: FieldPath) -> list[FieldPath]:
        """What an old element is now said to be called, even where that name was already published beside it."""
        if path in self.became:
            return [self.became[path]] if self.became[path] != path else []
        old, parent = self.old.find(path), self.carried(path[:-1])
        if old is None:
            return []
        found = list(self.claims.get((parent, "id", old.id), ()))
        for claimant in self.claims.get((parent, "name", old.name), ()):
            before = self.old.find((*path[:-1], claimant[-1]))
            if not (before and old.name in before.renamed_from):  # or it speaks of an earlier field of that name
                found.append(claimant)
        return [each for each in dict.fromkeys(found) if each != path]

    def carried(self, path: FieldPath) -> FieldPath:
        """An old path as the new contract would write it."""
        return self.became.get(path, path)

    def gone(self, paths: Iterable[FieldPath]) -> tuple[FieldPath, ...]:
        return tuple(path for path in paths if path not in self.became and self.old.find(path))


def locate(contract: Contract, text: str, within: FieldPath = ()) -> FieldPath:
    """What a name written inside a contract points at. One that points outside it stays a single part."""
    if not text:
        return ()
    if within and contract.find((*within, text)):
        return (*within, text)
    loosely = contract._find_loosely
    for reading in ([f"{format_path(within)}.{text}"] if within else []) + [text]:
        with suppress(InputError):
            path = parse_path(reading.strip())
            lone = (contract.tables[0].name, *path) if len(contract.tables) == 1 else path
            # Contract.resolve would search every field for a near miss before giving up.
            if found := contract.find(path) or contract.find(lone) or loosely(path) or loosely(lone):
                return found.path
    return (text,)
