"""Primary, unique and foreign keys. They follow their columns through a rename."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from governance.engine.changes.pairing import Comparison, Pair, locate
from governance.engine.changes.registry import BOTH, READERS, WRITERS, Finding, Findings, On, rule
from governance.engine.changes.result import Grade
from governance.engine.contract import Contract, Field, Table
from governance.engine.paths import FieldPath, format_path


class Key(NamedTuple):
    columns: tuple[FieldPath, ...]
    targets: tuple[FieldPath, ...] = ()

    @property
    def paths(self) -> tuple[FieldPath, ...]:
        return self.columns + self.targets

    def carried(self, whole: Comparison) -> "Key":
        return Key(tuple(map(whole.carried, self.columns)), tuple(map(whole.carried, self.targets)))

    @property
    def unordered(self) -> frozenset[tuple[FieldPath, ...]]:
        paired = len(self.columns) == len(self.targets)
        return frozenset(zip(self.columns, self.targets, strict=True) if paired else zip(self.paths, strict=True))

    def __str__(self) -> str:
        columns = ", ".join(format_path(path[1:] or path) for path in self.columns)
        return f"({columns})" + (f" to {', '.join('.'.join(path) for path in self.targets)}" if self.targets else "")


@rule("primary-key-changed", On.TABLE, Grade.BREAKING, BOTH)
def primary_key_changed(pair: Pair[Table]) -> Findings:
    """Readers join and merge on the old key, and existing rows may not satisfy a new one. Announce the change first."""
    old, new = _primary(pair.old), _primary(pair.new)
    if old.carried(pair.whole) == new:
        return
    if not old.columns:
        yield Finding(f"{pair.label} now has the primary key {new}.", str(new), WRITERS)
        return
    what = f"changed from {old} to {new}" if new.columns else f"{old} was dropped"
    finding = Finding(f"The primary key of {pair.label} {what}.", str(new), BOTH if new.columns else READERS)
    yield _following(finding, [old], new, pair.whole) if new.columns else _dropping(finding, old, pair.whole)


@rule("unique-added", On.ELEMENT, Grade.BREAKING, WRITERS)
def unique_added(pair: Pair[Any]) -> Findings:
    """Producers and old rows may hold duplicates. Remove them first, and announce the change."""
    old, new = _unique(pair.old, pair.whole.old), _unique(pair.new, pair.whole.new)
    for key in _gained(old, new, pair.whole):
        if key not in _implied(pair.old, pair.whole.old):
            yield _following(Finding(f"{_subject(pair, key)} must now be unique.", str(key)), old, key, pair.whole)


@rule("unique-dropped", On.ELEMENT, Grade.BREAKING, READERS)
def unique_dropped(pair: Pair[Any]) -> Findings:
    """Joins that count on one row for each value start to multiply rows. Announce the change first."""
    old, new = _unique(pair.old, pair.whole.old), _unique(pair.new, pair.whole.new)
    for key in _lost(old, new, pair.whole):
        if key not in _implied(pair.new, pair.whole.new):
            yield _dropping(Finding(f"{_subject(pair, key)} is no longer unique.", str(key)), key, pair.whole)


@rule("foreign-key-added", On.ELEMENT, Grade.BREAKING, WRITERS)
def foreign_key_added(pair: Pair[Any]) -> Findings:
    """Producers and old rows may hold values with no match. Repair them first, and announce the change."""
    old, new = _foreign(pair.old, pair.whole.old), _foreign(pair.new, pair.whole.new)
    for key in _gained(old, new, pair.whole):
        yield _following(Finding(f"{pair.label} now has the foreign key {key}.", str(key)), old, key, pair.whole)


@rule("foreign-key-dropped", On.ELEMENT, Grade.BREAKING, READERS)
def foreign_key_dropped(pair: Pair[Any]) -> Findings:
    """Inner joins lose the rows that no longer have a match. Announce the change first."""
    old, new = _foreign(pair.old, pair.whole.old), _foreign(pair.new, pair.whole.new)
    for key in _lost(old, new, pair.whole):
        yield _dropping(Finding(f"{pair.label} no longer has the foreign key {key}.", str(key)), key, pair.whole)


def _subject(pair: Pair[Any], key: Key) -> str:
    return pair.label if isinstance(pair.old, Field) else f"{pair.label} {key}"


def _primary(table: Table) -> Key:
    members = [field for field in table.walk() if field.primary_key]
    return Key(tuple(field.path for field in sorted(members, key=lambda field: max(field.key_position or 0, 0))))


def _implied(element: Table | Field, contract: Contract) -> list[Key]:
    """A primary key is unique whether or not the contract also says so."""
    table = contract.find(element.path[:1])
    return [_primary(table)] if isinstance(table, Table) else []


def _unique(element: Table | Field, contract: Contract) -> list[Key]:
    if isinstance(element, Field):
        return [Key((element.path,))] if element.unique else []
    return [Key(tuple(sorted(_paths(contract, columns, element.path)))) for columns in element.unique_keys]


def _foreign(element: Table | Field, contract: Contract) -> list[Key]:
    if isinstance(element, Field):
        return [Key((element.path,), _paths(contract, [target])) for target in element.references]
    return [
        Key(_paths(contract, key.columns, element.path), _paths(contract, key.targets)) for key in element.foreign_keys
    ]


def _paths(contract: Contract, names: Sequence[str], within: FieldPath = ()) -> tuple[FieldPath, ...]:
    # A name that points outside the contract is split too, so that it equals itself once its table is inside.
    found = (locate(contract, name, within) for name in names)
    return tuple(tuple(path[0].split(".")) if len(path) == 1 else path for path in found)


def _gained(old: list[Key], new: list[Key], whole: Comparison) -> Iterator[Key]:
    kept = {key.carried(whole).unordered for key in old}
    return (key for key in new if key.unordered not in kept)


def _lost(old: list[Key], new: list[Key], whole: Comparison) -> Iterator[Key]:
    kept = {key.unordered for key in new}
    return (key for key in old if key.carried(whole).unordered not in kept or whole.gone(key.paths))


def _dropping(finding: Finding, key: Key, whole: Comparison) -> Finding:
    return finding._replace(goes_with=whole.gone(key.paths))


def _following(finding: Finding, earlier: list[Key], key: Key, whole: Comparison) -> Finding:
    """Notes where a new key is an old one with its removed columns left out or exchanged."""
    for old in earlier:
        gone = whole.gone(old.paths)
        staying = {whole.carried(path) for path in old.paths if path not in gone}
        if gone and staying <= set(key.paths):
            return finding._replace(goes_with=gone, moves_to=tuple(path for path in key.paths if path not in staying))
    return finding
