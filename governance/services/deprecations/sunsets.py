"""All that is going or gone in any contract, for `forewarn consumer check`."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from django.db.models import Q

from governance.engine import contract as engine
from governance.engine.consumers.endings import Ending, ending_of
from governance.engine.paths import FieldPath, format_path, parse_path
from governance.engine.usage.catalog import Catalog
from governance.models import Contract, Deprecation, FieldEntry, Track

_RECENT_RUNS = 20


@dataclass(slots=True)
class Sunsets:
    endings: list[Ending] = field(default_factory=list)
    removed_tables: list[Any] = field(default_factory=list)  # as a scan's catalog writes tables, with no columns


def everything() -> Sunsets:
    """A field that stays, as in a retype, is left out: no change to the code would clear it."""
    found = Sunsets()
    going = Deprecation.objects.filter(state=Deprecation.State.OPEN, track__retired_at=None)
    for deprecation in going.exclude(kind=Deprecation.Kind.CHANGE).select_related("track__head", "contract"):
        parsed = deprecation.track.current.parsed
        element = parsed.find(deprecation.path)
        if element or not deprecation.path:
            found.endings.append(_ending(deprecation.track, element, deprecation))
    removed = FieldEntry.objects.filter(removed=True).values("track__contract")
    retired = Track.objects.exclude(retired_at=None).values("contract")
    for contract in Contract.objects.filter(Q(pk__in=removed) | Q(pk__in=retired)):
        _add_removed(contract, found)
    return found


def _ending(track: Track, element: engine.Element | None, deprecation: Deprecation | None) -> Ending:
    parsed = track.current.parsed
    replacements = [parse_path(each) for each in deprecation.replacements] if deprecation else []
    ending = ending_of(parsed, element, deprecation.sunset if deprecation else None, replacements)
    ending = replace(ending, contract=track.contract.slug, major=track.major)
    if ending.new_column and isinstance(element, engine.Field) and _is_unfilled(track, element, ending.replacement[0]):
        return ending.unfixable("The latest run shows that its replacement is not filled in yet.")
    return ending


def _is_unfilled(track: Track, old: engine.Field, new: str) -> bool:
    """Whether the replacement was null more often than the field itself, when it was last measured.

    Where no run gives the field's own rate, nothing shows that any null of the replacement is right.
    """
    is_gone = not track.current.parsed.find(old.path)
    runs = track.runs.filter(table=old.path[0]).exclude(rows=0).exclude(measurements={})[:_RECENT_RUNS]
    measured = list(runs.values_list("measurements", flat=True))
    for position, measurements in enumerate(measured):
        if (rate := _null_rate(measurements, new)) is not None:
            own = (_null_rate(each, format_path(old.path)) for each in measured[position:])
            before = next((each for each in own if each is not None), 0)
            return rate == 1 if is_gone else rate > before
    return False


def _null_rate(measurements: dict[str, dict[str, float]], path: str) -> float | None:
    return measurements.get(path, {}).get("null_rate")


def _add_removed(contract: Contract, found: Sunsets) -> None:
    tracks = list(contract.tracks.filter(head__isnull=False).select_related("head", "contract").order_by("-major"))
    served = [track for track in tracks if not track.retired_at]
    completed = contract.deprecations.filter(state=Deprecation.State.COMPLETED).exclude(kind=Deprecation.Kind.CHANGE)
    announced = {(each.track_id, each.path): each for each in completed.order_by("closed_at")}
    for track in tracks:
        heads = [each.current.parsed for each in (served if track.retired_at else [track])]
        if track.retired_at:
            _add_tables(track, track.current.parsed, track.current.parsed.tables, found)
            whole = _ending(track, None, announced.get((track.pk, ())))
            found.endings.append(replace(whole, gone=True))
        for parsed, element in _removed(track, heads):
            found.endings.append(replace(_ending(track, element, announced.get((track.pk, element.path))), gone=True))
            if isinstance(element, engine.Table) and not track.retired_at:
                _add_tables(track, parsed, (element,), found)


def _removed(track: Track, heads: list[engine.Contract]) -> Iterator[tuple[engine.Contract, engine.Element]]:
    """Each outermost element that the heads lack, from the last version that had it."""
    entries = track.entries.all() if track.retired_at else track.entries.filter(removed=True)
    wanted: set[FieldPath] = set()
    for path in map(parse_path, entries.values_list("path", flat=True)):
        lacking = (path[:size] for size in range(1, len(path) + 1) if not any(each.find(path[:size]) for each in heads))
        wanted.add(next(lacking, ()))
    wanted.discard(())
    for version in track.versions.iterator(chunk_size=10):
        if not wanted:
            return
        for path in sorted(wanted):
            if element := version.parsed.find(path):
                wanted.remove(path)
                yield version.parsed, element


def _add_tables(track: Track, parsed: engine.Contract, tables: tuple[engine.Table, ...], found: Sunsets) -> None:
    emptied = replace(parsed, tables=tuple(replace(table, fields=()) for table in tables))
    found.removed_tables += Catalog.build([(track.contract.slug, track.major, emptied)]).to_json()["tables"]
