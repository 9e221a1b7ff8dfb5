"""A contract as it is served: its newest version, with the deprecations marked as they stand today.

A published version never changes, but its deprecations are extended, cancelled or started without one. So the marks
are corrected on the way out, and a file that takes those corrections over has changed nothing.
"""

from functools import lru_cache

from governance.engine import contract as engine
from governance.engine import editing
from governance.engine.editing import Mark
from governance.engine.paths import FieldPath, format_path
from governance.engine.timeline import written
from governance.models import Deprecation, Version
from governance.models.contracts import parse
from governance.services.deprecations import from_document

Corrections = dict[FieldPath, Mark | None]  # None takes a mark off


def served_text(version: Version) -> str:
    return _corrected(version.document, tuple(corrections(version).items()))


def served(version: Version) -> engine.Contract:
    return parse(served_text(version))


def corrections(version: Version) -> Corrections:
    """Where its marks are out of date. One that is no longer served is history, and has none."""
    track, parsed = version.track, version.parsed
    if track.head_id != version.pk or track.retired_at:
        return {}
    true: Corrections = dict.fromkeys(from_document.marked(parsed))
    for deprecation in track.deprecations.filter(state=Deprecation.State.OPEN, kind=Deprecation.Kind.FIELD):
        if element := parsed.find(deprecation.path):
            true[deprecation.path] = Mark(deprecation.sunset, _replaced_by(deprecation, parsed, element))
    return {path: mark for path, mark in true.items() if mark != _mark_at(parsed, path)}


def _replaced_by(deprecation: Deprecation, parsed: engine.Contract, element: engine.Element) -> tuple[str, ...]:
    """The author's own words stay for as long as they are true."""
    paths, _ = from_document.replacements(parsed, element)
    if set(map(format_path, paths)) == set(deprecation.replacements):
        return element.replaced_by
    return tuple(deprecation.short_replacements)


def _mark_at(parsed: engine.Contract, path: FieldPath) -> Mark | None:
    element = parsed.find(path)
    return Mark(element.sunset, element.replaced_by) if element and element.deprecated else None


def _marks(parsed: engine.Contract) -> dict[FieldPath, Mark]:
    return {path: Mark(each.sunset, each.replaced_by) for path, each in from_document.marked(parsed).items()}


@lru_cache(maxsize=32)
def _corrected(text: str, marks: tuple[tuple[FieldPath, Mark | None], ...]) -> str:
    return editing.set_marks(text, dict(marks)) if marks else text


def base_for(version: Version, new: engine.Contract | None) -> engine.Contract:
    """What to compare a document with: the version, with those corrections that the document has taken over."""
    if new is None or _marks(new) == _marks(version.parsed):
        return version.parsed
    taken = [
        (path, mark) for path, mark in corrections(version).items() if new.find(path) and _mark_at(new, path) == mark
    ]
    return parse(_corrected(version.document, tuple(taken)))


def stale_marks(version: Version, new: engine.Contract) -> list[str]:
    """A warning for each mark that a document carries over although it is no longer true."""
    found = []
    for path, mark in corrections(version).items():
        kept = _mark_at(new, path)
        if kept is None or kept != _mark_at(version.parsed, path):
            continue
        name = format_path(path)
        if mark is None:
            found.append(f"The deprecation of {name} was cancelled. Take its mark off, or give it a new sunset.")
        elif mark.sunset and kept.sunset and mark.sunset != kept.sunset:
            found.append(f"The sunset of {name} is now {written(mark.sunset)}, not {written(kept.sunset)} as written.")
    return found
