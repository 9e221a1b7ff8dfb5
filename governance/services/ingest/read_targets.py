"""Which fields of which majors a reported read is a read of."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.db.models import QuerySet

from governance.engine.errors import InputError
from governance.engine.paths import ROWS, contains, format_path, parse_path
from governance.models import CatalogEntry, Contract, FieldEntry, Track
from governance.models.compiled import compiled
from governance.services.errors import Invalid

Place = tuple[int, str]  # a track's id and a written path


class Targets:
    """Most reads name a path exactly, and are placed without parsing any document."""

    def __init__(self, contracts: Iterable[Contract], revisions: Mapping[str, int]) -> None:
        """`revisions` are those that a scan looked for."""
        self._revisions = revisions
        self._renames: dict[int, list[tuple[int, str, str]]] = {}
        slugs = {contract.pk: contract.slug for contract in contracts}
        self._tracks: defaultdict[str, list[Track]] = defaultdict(list)
        for track in _tracks(list(slugs)):
            self._tracks[slugs[track.contract_id]].append(track)
        entries = _entries([track.pk for tracks in self._tracks.values() for track in tracks])
        self._is_live = {(track_id, path): not removed for track_id, path, removed in entries}
        self._found: dict[tuple[str, str, int | None], list[Place]] = {}

    def find(self, slug: str, field: str, major: int | None) -> list[Place]:
        key = (slug, field, major)
        if key not in self._found:
            self._found[key] = self._search(slug, field, major)
        return self._found[key]

    def as_scanned(self, slug: str, field: str, major: int | None) -> list[Place]:
        """A scan names paths of the catalog that it was given, and the contract may have changed since."""
        track = next((track for track in self._tracks[slug] if major is not None and track.major >= major), None)
        if track and track.revision > self._revisions.get(slug, track.revision):
            field = self._renamed(track, field, self._revisions[slug])
        if track and field.endswith(ROWS):
            return [(track.pk, format_path(parse_path(field)))]
        try:
            return self.find(slug, field, major)
        except Invalid:
            if track is None:
                raise
            return [(track.pk, format_path(parse_path(field)))]

    def _renamed(self, track: Track, field: str, revision: int) -> str:
        """A path as it is written now, since the scan's coverage counts for the new name."""
        if track.pk not in self._renames:
            stored = CatalogEntry.objects.filter(track=track).values_list("renames", flat=True).first()
            self._renames[track.pk] = [rename for rename in stored or () if rename[0] > revision]
        path = parse_path(field)
        for _, renames in groupby(self._renames[track.pk], key=itemgetter(0)):
            fitting = [(parse_path(old), parse_path(new)) for _, old, new in renames if contains(parse_path(old), path)]
            if fitting:
                old_path, new_path = max(fitting)  # the longest
                path = (*new_path, *path[len(old_path) :])
        return format_path(path)

    def _search(self, slug: str, field: str, major: int | None) -> list[Place]:
        tracks = self._tracks[slug]
        if len(tracks) == 1 and major in (None, tracks[0].major) and self._is_live.get((tracks[0].id, field)):
            return [(tracks[0].id, field)]
        if major is not None:
            # An in-place major renumbers its track, so a log from before it names a lower number.
            tracks = [track for track in tracks if track.major >= major][:1]
            if not tracks:
                raise Invalid(f"{slug} has no v{major}.")
        hint = ""
        for group in ([each for each in tracks if not each.retired_at], [each for each in tracks if each.retired_at]):
            places = []
            for track in group:
                try:
                    places += [(track.pk, path) for path in self._paths(track, field)]
                except InputError as error:
                    hint = hint or error.message
            if places:
                return places
        raise Invalid(hint)

    def _paths(self, track: Track, field: str) -> list[str]:
        if self._is_live.get((track.pk, field)):
            return [field]
        current = track.current.parsed
        if field == "*":
            return [format_path(each.path) for table in current.tables for each in table.fields or (table,)] or [""]
        if field.endswith(".*"):
            parent = current.find((field[:-2],)) or current.find(current.resolve(field[:-2]))
            return [format_path(each.path) for each in (parent.fields or (parent,) if parent else ())]
        spellings = [field, *(f"{format_path(each.path)}.{field}" for each in current.tables if not current.tables[1:])]
        known = [path for path in spellings if (track.pk, path) in self._is_live][:1]
        try:  # a name that the contract dropped may still be the stored name of a field that it has
            return list(dict.fromkeys([*known, format_path(current.resolve(field))]))
        except InputError:
            if not known:
                raise
            return known


@compiled
def _tracks(contract_ids: Collection[int]) -> QuerySet[Track]:
    return Track.objects.filter(contract__in=contract_ids)


@compiled
def _entries(track_ids: Collection[int]) -> QuerySet[FieldEntry, Any]:
    return FieldEntry.objects.filter(track__in=track_ids).values_list("track", "path", "removed")
