"""Since which revision of a contract scans have looked for each field. Earlier scans say nothing about it."""

from collections.abc import Mapping

from governance.engine.contract import Contract, Element, Table
from governance.engine.paths import FieldPath, format_path, parse_path
from governance.engine.usage.catalog import places_of

LookedFor = Mapping[str, int]
"""Revisions by written path. A path that is not listed came with its parent, and the contract itself with 0."""


def since(looked_for: LookedFor, path: FieldPath) -> int:
    """The first revision whose scans show every read of a field, a table, or with no path the whole contract."""
    found = _own(looked_for, path)
    for text, revision in looked_for.items():
        other = parse_path(text)
        # Any query on a table is a read of it, whichever fields the scan knew.
        matters = len(path) > 1 or len(other) == 1
        if matters and other[: len(path)] == path:
            found = max(found, revision)
    return found


def _own(looked_for: LookedFor, path: FieldPath) -> int:
    return max(looked_for.get(format_path(path[:length]), 0) for length in range(len(path) + 1))


def after_edit(
    looked_for: LookedFor, old: Contract, new: Contract, renames: Mapping[FieldPath, FieldPath], revision: int
) -> dict[str, int]:
    """What was renamed keeps its history. Whatever is new, or in a new place, starts at `revision`."""
    edit = _Edit(looked_for, old, new, renames, revision)
    first = looked_for.get("", 0)
    found = {"": first} if first else {}
    for table in new.tables:
        edit.follow(table, (), first, found)
    return found


class _Edit:
    def __init__(
        self, looked_for: LookedFor, old: Contract, new: Contract, renames: Mapping[FieldPath, FieldPath], revision: int
    ) -> None:
        self._looked_for, self._old, self._new, self._revision = looked_for, old, new, revision
        self._old_elements: dict[FieldPath, Element] = {each.path: each for each in (*old.tables, *old.walk())}
        self._old_paths = {new_path: old_path for old_path, new_path in renames.items()}
        self._is_major = bool(old.semver and new.semver and old.semver.major != new.semver.major)

    def follow(self, element: Element, old_parent: FieldPath, parents: int, found: dict[str, int]) -> None:
        """Note in `found` this element and those inside it, where they came later than their parents."""
        old_path = self._old_paths.get(element.path, (*old_parent, element.name))
        revision = self._revision
        if self._was_looked_for(element, self._old_elements.get(old_path)):
            revision = _own(self._looked_for, old_path)
        if revision > parents:
            found[format_path(element.path)] = revision
        for child in element.fields:
            self.follow(child, old_path, max(revision, parents), found)

    def _was_looked_for(self, element: Element, old: Element | None) -> bool:
        if old is None:
            return False
        renamed = old.name != element.name
        if isinstance(element, Table) and isinstance(old, Table):
            return _places(self._new, element, renamed) <= _places(self._old, old, renamed)
        return renamed or self._is_major or old.stored_name.lower() == element.stored_name.lower()


def _places(contract: Contract, table: Table, renamed: bool) -> set[tuple[str, ...]]:
    return {(platform, *(location[:2] if renamed else location)) for platform, location in places_of(contract, table)}
