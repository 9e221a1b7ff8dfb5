"""What is known about fields beyond the document: who depends on them, their deprecations and their history."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from governance.engine import contract as engine
from governance.engine.paths import FieldPath, contains, format_path, overlaps, parse_path
from governance.models import Deprecation, Track, Version
from governance.services.text_search import Query
from governance.services.usage.dependents import Member, audiences


@dataclass(frozen=True)
class Dependence:
    """How one consumer, or one unregistered login, depends on a field or on a whole contract."""

    member: Member
    subscribed: list[str] | None  # None where it does not subscribe; empty for the whole contract
    seen: list[str]
    last_read_at: datetime | None


def elements(contract: engine.Contract, words: str = "") -> list[engine.Element]:
    """Each table, then its fields; or only those in whose path or meaning every word is found."""
    query = Query(words)
    every = [each for table in contract.tables for each in (table, *table.walk())]
    return [each for each in every if query.is_in(format_path(each.path), each.business_name, each.description)]


def readers(track: Track, paths: Sequence[FieldPath]) -> dict[FieldPath, list[str]]:
    """Who subscribes to each path or was seen reading it, by name."""
    at, inside = defaultdict(set), defaultdict(set)
    for member in audiences({track: paths})[track.pk]:
        for own in member.as_dependent().paths:
            at[own].add(member.name)
            for length in range(len(own) + 1):
                inside[own[:length]].add(member.name)
    return {path: sorted(inside[path].union(*(at[path[:length]] for length in range(len(path))))) for path in paths}


def dependences(track: Track, path: FieldPath = ()) -> list[Dependence]:
    return [_dependence(member, path) for member in audiences({track: [path]})[track.pk] if member.depends_on(path)]


def _dependence(member: Member, path: FieldPath) -> Dependence:
    uses = member.uses_of(path)
    return Dependence(
        member,
        subscribed=[format_path(own) for own in member.subscribed if own] if member.subscribes_to(path) else None,
        seen=sorted({format_path(use.path) for use in uses} - {""}),
        last_read_at=max((use.reading.last_read_at for use in uses), default=None),
    )


def deprecations_of(track: Track, path: FieldPath) -> list[Deprecation]:
    """Those of the field, of what holds it or lies in it, and those that name it as the replacement."""
    every = track.deprecations.select_related("track", "contract").order_by("-id")
    return [each for each in every if overlaps(each.path, path) or format_path(path) in each.replacements]


def history(track: Track, path: FieldPath) -> Iterator[tuple[Version, list[dict[str, Any]]]]:
    """The versions that changed a field, under this name or an earlier one, newest first.

    The contract's first version comes last, with no changes, if it had the field.
    """
    element = track.current.parsed.find(path)
    paths = [path, *((*path[:-1], name) for name in (element.renamed_from if element else ()))]
    for version in track.contract.versions.filter(major__lte=track.major).defer("document", "source"):
        if changes := [each for each in version.changes if any(_touches(each, own) for own in paths)]:
            yield version, changes
        elif not version.grade and any(version.parsed.find(own) for own in paths):
            yield version, []


def _touches(change: dict[str, Any], path: FieldPath) -> bool:
    changed = parse_path(change["path"])
    comes_or_goes = change["rule"].endswith(("field-added", "table-added", "-removed", "-renamed"))
    return contains(path, changed) or (bool(changed) and comes_or_goes and contains(changed, path))
