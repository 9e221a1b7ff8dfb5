"""A three-way merge of ODCS documents, by their structure. It never undoes either side's change in silence."""

from collections import Counter
from collections.abc import Collection, Hashable
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

from governance.engine.editing.data import copied, entry_name, fingerprint, same
from governance.engine.editing.draft import Draft, custom
from governance.engine.editing.edits import unmark
from governance.engine.editing.layout import rewrite
from governance.engine.errors import InputError
from governance.engine.files.text import clean
from governance.engine.formats.odcs import values
from governance.engine.formats.odcs.schema import FIELD_LISTS
from governance.engine.formats.yaml_io import load_yaml
from governance.engine.paths import ITEMS, FieldPath, format_path

ABSENT: Any = object()
_SETS = ("tags", "examples", "validValues", "enum", "required", "consumers")
_UNSPOKEN = ("schema", "customProperties", *FIELD_LISTS)  # keys that a place's name leaves out
Entries = dict[Hashable, Any]


class Conflict(InputError):
    """Two changes that cannot both stand."""

    def __init__(self, places: list[str]) -> None:
        super().__init__(f"This and the newly published version both changed {', '.join(places[:10])}.")
        self.places = places


def rebase(base_text: str, ours_text: str, theirs_text: str, *, going: Collection[FieldPath] = ()) -> str:
    """Their document with our changes to the base made in it. The version is theirs.

    `going` lists the fields whose end has been announced. What they did to one of those meanwhile is no conflict: it
    goes with the field where we remove it, and follows it where we rename it.
    """
    base, ours, theirs = (Draft(text).data for text in (base_text, ours_text, theirs_text))
    for document in (base, ours):
        document["version"] = theirs.get("version", ABSENT)
    merge = _Merge(going)
    merged = merge.mapping(base, ours, theirs, ())
    if merge.conflicts:
        raise Conflict(list(dict.fromkeys(merge.conflicts)))
    return rewrite(_layout_of_both(base_text, ours_text, theirs_text), merged)


class _Merge:
    def __init__(self, going: Collection[FieldPath]) -> None:
        self.going = going
        self.conflicts: list[str] = []

    def conflict(self, place: FieldPath) -> Any:
        self.conflicts.append(format_path(place) or "the tables")
        return ABSENT

    def value(self, base: Any, ours: Any, theirs: Any, place: FieldPath, key: str = "") -> Any:
        if same(ours, base) or same(ours, theirs):
            return theirs
        if same(theirs, base):
            return ours
        if isinstance(ours, dict) and isinstance(theirs, dict) and (base is ABSENT or isinstance(base, dict)):
            return self.mapping({} if base is ABSENT else base, ours, theirs, place)
        lists: list[Any] = [[] if each is ABSENT else each for each in (base, ours, theirs)]
        if all(_is_mergeable(each, key) for each in lists) and (key not in _SETS or ABSENT not in (base, ours, theirs)):
            return self.sequence(lists[0], lists[1], lists[2], place) or ABSENT
        return self.conflict(place)

    def mapping(self, base: dict[str, Any], ours: dict[str, Any], theirs: dict[str, Any], place: FieldPath) -> Any:
        merged = {}
        for key in theirs | ours:
            unspoken = key in _UNSPOKEN or (key == "value" and "property" in theirs)
            inner = place if unspoken else (*place, ITEMS if key == "items" else key)
            sides = (each.get(key, ABSENT) for each in (base, ours, theirs))
            if (
                value := self.value(next(sides), next(sides), next(sides), inner, inner[-1] if inner else "")
            ) is not ABSENT:
                merged[key] = value
        return merged

    def sequence(self, base_list: list[Any], our_list: list[Any], their_list: list[Any], place: FieldPath) -> Any:
        base = _keyed(base_list)
        ours, theirs = _matched(our_list, base), _matched(their_list, base)
        if _reworded_apart(base, ours, theirs):
            return self.conflict(place)
        merged = {
            key: self.entry(*(each.get(key, ABSENT) for each in (base, ours, theirs)), place=place)
            for key in theirs | ours
        }
        result = [merged[key] for key in self.order(base, ours, theirs, place) if merged[key] is not ABSENT]
        names = [Counter(filter(None, map(entry_name, each))) for each in (result, our_list, their_list)]
        for name in names[0] - (names[1] | names[2]):
            self.conflict((*place, name))
        return result

    def entry(self, *sides: Any, place: FieldPath) -> Any:
        base, ours, theirs = sides
        names = [entry_name(each) for each in sides]
        place = (*place, *[name for name in names if name][:1])
        both_changed = not (same(ours, base) or same(theirs, base) or same(ours, theirs))
        if both_changed and place in self.going and names[0] == names[2] != names[1]:
            return ABSENT if ours is ABSENT else self.value(base, ours, _unmarked(theirs), place)
        if both_changed and (base is ABSENT or names[1] != names[2]):
            return self.conflict(place)
        return self.value(base, ours, theirs, place)

    def order(self, base: Entries, ours: Entries, theirs: Entries, place: FieldPath) -> list[Hashable]:
        """The order of whichever side reordered, with each of the other's entries after the one that it followed."""
        shared = base.keys() & ours.keys() & theirs.keys()
        was, our_order, their_order = ([key for key in side if key in shared] for side in (base, ours, theirs))
        if was != our_order != their_order != was:
            self.conflict(place)
        leading, other = (ours, theirs) if their_order == was != our_order else (theirs, ours)
        keys, position = list(leading), 0
        for key in other:
            if key in leading:
                position = keys.index(key) + 1
                continue
            while position < len(keys) and keys[position] not in other:
                position += 1
            keys.insert(position, key)
            position += 1
        return keys


def _unmarked(entry: Any) -> Any:
    """A field's deprecation is about its old name, and must not pass to the new one."""
    entry = copied(entry)
    unmark(entry)
    return entry


def _is_mergeable(value: Any, key: str) -> bool:
    """A list of plain values may be a range or a key's columns, which mean something only as a whole."""
    return isinstance(value, list) and (key in _SETS or all(isinstance(each, dict) for each in value))


def _keyed(items: list[Any]) -> Entries:
    """By name, or by content for an entry with no name or with one that it shares."""
    names, seen = Counter(map(entry_name, items)), Counter[Hashable]()
    keyed: Entries = {}
    for item in items:
        name = entry_name(item)
        mark = name if name is not None and names[name] == 1 else (fingerprint(item), None)
        seen[mark] += 1
        keyed[mark if isinstance(mark, str) else (mark, seen[mark])] = item
    return keyed


def _matched(items: list[Any], base: Entries) -> Entries:
    """One side's entries, each under the key of the base entry that it continues."""
    own = _keyed(items)
    ids = {str(item["id"]): key for key, item in base.items() if isinstance(item, dict) and item.get("id")}
    contents = {fingerprint(item): key for key, item in base.items()}
    renames = _new_renames(own, base)
    matched: Entries = {}
    for key, item in own.items():
        claims = [contents.get(fingerprint(item))]
        if key in renames.values() or (key in renames and key not in base):
            claims = [renames.get(key)]
        elif isinstance(item, dict):
            earlier = [name for name in _earlier_names(item) if name not in own]
            claims += [ids.get(str(item.get("id"))), key, *earlier]
        found = next((claim for claim in claims if claim in base and claim not in matched), None)
        matched[found if found is not None else ("added", key)] = item
    return matched


def _new_renames(own: Entries, base: Entries) -> Entries:
    """The base entry that each one newly says it was, where that name is in use again. Names mislead there."""
    found = {}
    for key, item in own.items():
        said_before = _earlier_names(base.get(key))
        for name in _earlier_names(item):
            if name != key and name in own and name in base and name not in said_before:
                found[key] = name
    return found


def _earlier_names(entry: Any) -> list[str]:
    return [str(name) for name in values.listed(custom(entry, "renamedFrom"))] if isinstance(entry, dict) else []


def _reworded_apart(base: Entries, ours: Entries, theirs: Entries) -> bool:
    """Whether both sides dropped one entry and added different things: each may be an edit or a rename of it."""
    dropped = [key for key in base.keys() - ours.keys() - theirs.keys() if isinstance(base[key], dict)]
    our_new, their_new = ours.keys() - base.keys(), theirs.keys() - base.keys()
    unnamed = any(not isinstance(key, str) for key in dropped)
    return bool(dropped and our_new != their_new and (unnamed or (our_new - their_new and their_new - our_new)))


def _layout_of_both(base_text: str, ours_text: str, theirs_text: str) -> str:
    """Their text with those of our lines that do not touch theirs, so that both sides' comments survive."""
    base, ours, theirs = (clean(text).splitlines(keepends=True) for text in (base_text, ours_text, theirs_text))
    hunks = _hunks(base, theirs)
    hunks += [hunk for hunk in _hunks(base, ours) if all(hunk[1] < start or end < hunk[0] for start, end, _ in hunks)]
    for start, end, lines in sorted(hunks, reverse=True):
        base[start:end] = lines
    with suppress(InputError):
        if isinstance(load_yaml(text := "".join(base)), dict):
            return text
    return theirs_text


def _hunks(old: list[str], new: list[str]) -> list[tuple[int, int, list[str]]]:
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return [(start, end, new[first:last]) for kind, start, end, first, last in steps if kind != "equal"]
