"""Which changes are only part of removing a field: its keys going with it, or passing to its replacement."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from governance.engine.changes.grading import find
from governance.engine.changes.pairing import Comparison, Pair
from governance.engine.changes.result import Change, Side
from governance.engine.changes.retyping import hurt_by_type
from governance.engine.contract import Field
from governance.engine.paths import FieldPath, contains, enclosing
from governance.engine.policy import Policy

_INHERITED = (
    "field-now-required", "unique-added", "foreign-key-added", "limit-tightened", "allowed-value-removed",
    "format-changed", "object-closed", "default-dropped",
)  # fmt: skip


class Successors:
    """Each removed path, and the paths that replace it."""

    def __init__(self, heirs: Mapping[FieldPath, tuple[FieldPath, ...]]) -> None:
        self._heirs = heirs
        self._replaced: dict[FieldPath, list[FieldPath]] = {}
        for gone, paths in heirs.items():
            for heir in paths:
                self._replaced.setdefault(heir, []).append(gone)

    def of(self, path: FieldPath) -> list[FieldPath]:
        """What replaces a path, or the removed element that it lay in."""
        return [heir for gone in enclosing(path) for heir in self._heirs.get(gone, ())]

    def replaced_by(self, path: FieldPath) -> Iterator[tuple[FieldPath, FieldPath]]:
        """Each removed element that `path` or a parent replaces, and the path that corresponds to it there."""
        for heir in enclosing(path):
            for gone in self._replaced.get(heir, ()):
                yield gone, gone + path[len(heir) :]


def goes_with_removal(change: Change, whole: Comparison, successors: Successors) -> bool:
    if change.goes_with:
        heirs = [heir for gone in change.goes_with for heir in successors.of(gone)]
        if all(any(contains(heir, path) for heir in heirs) for path in change.moves_to):
            return True
    if change.rule not in _INHERITED or change.hurts != (Side.WRITERS,):
        return False
    return any(
        _no_stricter(change, whole, former)
        for gone, former in successors.replaced_by(change.path)
        if gone not in whole.became
    )


def _no_stricter(change: Change, whole: Comparison, former_path: FieldPath) -> bool:
    """Whether the replacement, as changed, asks no more of writers than the field that it replaces did."""
    former, before = whole.old.find(former_path), whole.old.find(change.path)
    after = whole.new.find(whole.carried(change.path))
    if not (isinstance(former, Field) and isinstance(before, Field) and isinstance(after, Field)):
        return False
    if change.rule == "default-dropped":
        return former.required and not former.has_default
    if hurt_by_type(Pair(former, after, whole)):  # limits are compared only within one type
        former = replace(former, logical_type=before.logical_type, physical_type=before.physical_type)
    alone_in_key = former.primary_key and sum(each.primary_key for each in _siblings(whole, former)) == 1
    former = replace(former, path=change.path, unique=former.unique or alone_in_key)
    found = find(whole, [Pair(former, after, whole)], Policy())
    return not any(
        each.rule == change.rule and Side.WRITERS in each.hurts and _aspect(each) == _aspect(change) for each in found
    )


def _siblings(whole: Comparison, field: Field) -> list[Field]:
    table = whole.old.find(field.path[:1])
    return list(table.walk()) if table else []


def _aspect(change: Change) -> str:
    if change.rule == "limit-tightened":
        return change.detail.partition("=")[0]
    return change.detail if change.rule == "field-now-required" else ""
