"""Deprecations that are written in the contract itself."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

from governance.engine.changes.pairing import Comparison, locate
from governance.engine.changes.verdict import Announcement, Announcements, Reason
from governance.engine.contract import Contract, Element, Table
from governance.engine.limits import MAX_SUNSET_DAYS
from governance.engine.paths import FieldPath, contains, format_path
from governance.engine.timeline import written


def written_announcements(base: Contract, *, today: date) -> list[Announcement]:
    """What a contract announces by itself, for a check with no server. Each opens the day after its sunset."""
    announcements = [
        _announced(element.path, element.sunset, today, _replacements(base, element))
        for element in _elements(base)
        if element.deprecated
    ]
    if ending := _end_of_life(base):
        announcements.append(_announced((), ending, today))
    planned = base.planned_changes.items()
    return announcements + [replace(_announced((), sunset, today), change_key=key) for key, sunset in planned]


def backdated(base: Contract | None, new: Contract, today: date, known: Announcements) -> Iterator[Reason]:
    days = (base or new).policy.notice_days
    earliest = today + timedelta(days=min(days, (date.max - today).days))
    for path, key, before, sunset in _sunsets(base, new):
        given = [before, *(each.sunset for each in known.about(key or path))]
        if sunset < earliest and not any(day and day <= sunset for day in given):
            subject = f"The sunset of {key or format_path(path)}" if key or path else "The end of life"
            message = f"{subject}, {written(sunset)}, gives less than {days} days' notice."
            yield Reason("backdated", f"{message} Set it to {written(earliest)} or later.")


def too_distant(base: Contract | None, new: Contract, today: date) -> Iterator[Reason]:
    for old, element in _lineage(base, new):
        is_newly_set = not (old and old.deprecated and old.sunset == element.sunset)
        if element.deprecated and element.sunset and is_newly_set and (element.sunset - today).days > MAX_SUNSET_DAYS:
            yield Reason("sunset", f"The sunset of {format_path(element.path)} is over ten years away. Set it nearer.")


def unreplaced(base: Contract | None, new: Contract, known: Announcements) -> Iterator[Reason]:
    """Under dual-writing, a replacement must be there by the time that a field or a table is deprecated."""
    if not (base or new).policy.dual_write:
        return
    for old, element in _lineage(base, new):
        if element.deprecated and not (old and old.deprecated) and not _is_replaced(element, new, known):
            message = f"{format_path(element.path)} is deprecated, but the policy requires dual-writing."
            yield Reason("replacement", f"{message} Add its replacement, and name it in replacedBy.")


def misspelt(base: Contract | None, new: Contract) -> Iterator[Reason]:
    """A slip in `replacedBy` would be announced to every consumer, and only block the removal after the notice."""
    for old, element in _lineage(base, new):
        if not element.deprecated or (old and old.deprecated and old.replaced_by == element.replaced_by):
            continue
        for path in _replacements(new, element):
            if meant := likely_meant(new, path, replacing=element.path):
                message = f"{format_path(element.path)} is replaced by {format_path(path)}, which is not there."
                yield Reason("replacement", f"{message} Did you mean {format_path(meant)}? If not, add it now.")


def likely_meant(contract: Contract, path: FieldPath, *, replacing: FieldPath) -> FieldPath | None:
    """The element of which a path that is not in the contract looks like a misspelling."""
    depth = next((depth for depth in range(len(path)) if not contract.find(path[: depth + 1])), None)
    if depth is None:
        return None
    parent = contract.find(path[:depth])
    for sibling in parent.fields if parent else contract.tables:
        meant = (*sibling.path, *path[depth + 1 :])
        if meant != replacing and _is_slip(path[depth].lower(), sibling.name.lower()) and contract.find(meant):
            return meant
    return None


def _is_slip(typed: str, name: str) -> bool:
    """A letter or two added, lost or swapped. Numbers tell names apart on purpose, as in `line_2`."""
    from difflib import SequenceMatcher

    if abs(len(typed) - len(name)) > 2 or list(filter(str.isdigit, typed)) != list(filter(str.isdigit, name)):
        return False
    return sorted(typed) == sorted(name) or SequenceMatcher(None, typed, name).ratio() >= 0.8


def _is_replaced(element: Element, contract: Contract, known: Announcements) -> bool:
    if isinstance(element, Table):
        named = tuple(locate(contract, name) for name in element.replaced_by)
    else:
        named = _replacements(contract, element)
    announced = [path for each in known.about(element.path) for path in each.replacements]
    heirs = [contract.find(path) for path in named or announced]
    return bool(heirs) and all(each and not each.deprecated and not contains(element.path, each.path) for each in heirs)


def _announced(path: FieldPath, sunset: date | None, today: date, heirs: tuple[FieldPath, ...] = ()) -> Announcement:
    blockers: tuple[str, ...] = ()
    if sunset is None or sunset == date.max:
        blockers = ("it has no sunset date, so it never opens; publish one first",)
    elif today <= sunset:
        blockers = (f"its sunset is {written(sunset)}, so it opens on {written(sunset + timedelta(days=1))}",)
    return Announcement(path=path, sunset=sunset or date.max, replacements=heirs, blockers=blockers)


def _elements(contract: Contract) -> Iterator[Element]:
    for table in contract.tables:
        yield table
        yield from table.walk()


def _replacements(contract: Contract, element: Element) -> tuple[FieldPath, ...]:
    found = [locate(contract, name, element.path[:-1]) for name in element.replaced_by]
    # A bare name that is not there yet will be a sibling. Any other points outside the contract, and is not checked.
    missing = [(*element.path[:-1], *path) for path in found if not contract.find(path) and path and "." not in path[0]]
    inside = [
        tuple(path[0].split(".")) for path in found if len(path) == 1 and path[0].startswith(f"{element.path[0]}.")
    ]
    return (*(path for path in found if contract.find(path)), *(missing if element.path[1:] else ()), *inside)


def _end_of_life(contract: Contract) -> date | None:
    days = [level.day for level in contract.service_levels if level.name == "endOfLife" and not level.element]
    return max(filter(None, days), default=None)


def _lineage(base: Contract | None, new: Contract) -> Iterator[tuple[Element | None, Element]]:
    """Each element, and what it was. A draft gave no notice, so nothing in it counts."""
    was = {pair.new.path: pair.old for pair in Comparison(base, new).pairs} if base and not base.is_draft else {}
    return ((was.get(element.path), element) for element in _elements(new))


def _sunsets(base: Contract | None, new: Contract) -> Iterator[tuple[FieldPath, str, date | None, date]]:
    """Each written sunset, of a path or of a planned change, with the one that was in force before it."""
    for old, element in _lineage(base, new):
        if element.sunset:
            in_force = old and (old.deprecated or not element.deprecated)
            yield element.path, "", old.sunset if old and in_force else None, element.sunset
    if base and (ending := _end_of_life(new)):
        yield (), "", _end_of_life(base), ending
    for key, sunset in new.planned_changes.items():
        yield (), key, base.planned_changes.get(key) if base and not base.is_draft else None, sunset
