"""Which contracts are on some tables. A page asks this, so it must not load every contract after each publish."""

import json
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache

from governance.engine.usage.catalog import Contracted, Location, Place, without_shard
from governance.engine.usage.schema.objects import parts_of
from governance.models import CatalogEntry, Track, bulk
from governance.services.usage import scan_catalog

_names: dict[int, tuple[int, set[str]]] = {}  # by track: its entry's checksum, and the names of its tables


def on(tables: Collection[Location]) -> dict[Location, list[tuple[Track, Contracted]]]:
    by_name = _tracks_by_name(*scan_catalog.state())
    ids = {table: {*by_name.get(table.name, ()), *by_name.get(without_shard(table.name), ())} for table in tables}
    tracks = Track.objects.select_related("contract").in_bulk(set[int]().union(*ids.values()))
    catalogs = scan_catalog.of_tracks(tracks.values())
    found: dict[Location, list[tuple[Track, Contracted]]] = defaultdict(list)
    for table, candidates in ids.items():
        for pk in sorted(candidates):
            found[table] += [(tracks[pk], node) for node in catalogs[pk].find(parts_of(table), Place()).tables]
    return {table: pairs for table, pairs in found.items() if pairs}


@lru_cache(maxsize=1)
def _tracks_by_name(*state: int | None) -> dict[str, list[int]]:
    wanted = dict(CatalogEntry.objects.filter(track__retired_at=None).values_list("pk", "checksum"))
    changed = [pk for pk, checksum in wanted.items() if pk not in _names or _names[pk][0] != checksum]
    for some in bulk.chunks(changed):
        for pk, checksum, tables in CatalogEntry.objects.filter(pk__in=some).values_list("pk", "checksum", "tables"):
            _names[pk] = checksum, {name for _, _, places, _ in json.loads(f"[{tables}]") for _, _, name in places}
    found = defaultdict(list)
    for pk in wanted:
        for name in _names[pk][1]:
            found[name].append(pk)
    return dict(found)
