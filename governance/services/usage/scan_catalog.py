"""The tables and fields of every served major, as a scan looks for them."""

import json
from collections import Counter
from collections.abc import Collection, Iterable
from copy import copy
from functools import lru_cache
from typing import Any
from zlib import crc32

from django.db.models import Count, Max, Q, QuerySet, Sum

from governance.engine import contract as engine
from governance.engine.changes.result import Change
from governance.engine.paths import FieldPath, format_path
from governance.engine.usage import looked_for
from governance.engine.usage.catalog import JSON_VERSION, Catalog, Location, homes_of
from governance.models import CatalogEntry, Contract, Track
from governance.services.lineage import graphs
from governance.services.lineage.graphs import KnownLineage

Places = dict[tuple[str, str], list[Location]]


def index(track: Track, base: engine.Contract | None, changes: Iterable[Change]) -> None:
    """Call with the contract's lock, whenever a track's head changes. `base` is the head that it had."""
    renames = {each.path: each.new_path for each in changes if each.new_path and each.new_path != each.path}
    revision = _next_revision(track.contract)
    entry = CatalogEntry.objects.filter(track=track).first()
    if base:
        track.refresh_from_db(fields=["looked_for"])
        track.looked_for = looked_for.after_edit(track.looked_for, base, track.current.parsed, renames, revision)
    elif track.contract.tracks.exclude(pk=track.pk).exists():
        track.looked_for = {"": revision}
    track.revision = revision
    track.save(update_fields=["looked_for", "revision"])
    earlier = entry.renames if entry else []
    renamed = [[revision, format_path(old), format_path(new)] for old, new in renames.items()]
    values = _entry(track, _former_places(track, entry, renames)) | {"renames": earlier + renamed}
    CatalogEntry.objects.update_or_create(track=track, defaults=values)


def follow_database_names(contract: Contract, *, restart: bool) -> None:
    """Call with the contract's lock. With `restart`, no scan so far counts any longer."""
    revision = _next_revision(contract)
    for track in _served().filter(contract=contract).select_related("contract", "head"):
        track.revision = revision
        if restart:
            track.looked_for = {"": revision}
        track.save(update_fields=["looked_for", "revision"])
        former = _former_places(track, CatalogEntry.objects.filter(track=track).first(), {})
        CatalogEntry.objects.update_or_create(track=track, defaults=_entry(track, former))


def _next_revision(contract: Contract) -> int:
    return int(contract.tracks.aggregate(latest=Max("revision"))["latest"]) + 1


def _former_places(track: Track, entry: CatalogEntry | None, renames: dict[FieldPath, FieldPath]) -> Places:
    """Nobody was told to leave a place before the next major, so reads of it go on counting until then."""
    if entry is None:
        return {}
    former = Catalog.from_json(json.loads(_text("", [entry.tables], [])))
    if any(table.major != track.major for table in former.tables):
        return {}
    return {(slug, renames.get((name,), (name,))[0]): places for (slug, name), places in former.places.items()}


def _entry(track: Track, former: Places) -> dict[str, Any]:
    parsed = track.current.parsed
    names = list(track.contract.database_names.values_list("name", flat=True))
    written = Catalog.build([(track.contract.slug, track.major, parsed)]).widened(former, names).to_json()
    tables, dialect = json.dumps(written["tables"], separators=(",", ":"))[1:-1], written["dialect"]
    homes = homes_of(parsed)
    homes |= {home._replace(database=name) for home in homes for name in names}
    text = json.dumps(sorted(homes))
    checksum = crc32(f"{track.revision}{dialect}{text}{tables}".encode())
    return {"tables": tables, "dialect": dialect, "homes": text, "checksum": checksum}


def as_text() -> str:
    """`Catalog.to_json`, already written out."""
    known = graphs.current()
    derived = json.dumps(list(known.derived.items()) if known else [], separators=(",", ":"))
    return f'{_contracts_as_text().removesuffix("}")},"derived":{derived}}}'


def _contracts_as_text() -> str:
    missing = _served().filter(Q(catalog_entry=None) | Q(catalog_entry__homes=""))
    for track in missing.select_related("contract", "head"):
        _write_missing(track)
    # In one query, so that a revision is never later than the tables that come with it.
    columns = ("catalog_entry__tables", "catalog_entry__dialect", "catalog_entry__homes", "contract__slug", "revision")
    tables, states, dialects = [], [], Counter[str]()
    for own_tables, dialect, homes, slug, revision in _served().values_list(*columns):
        if own_tables:
            tables.append(own_tables)
            states.append(f"[{json.dumps(slug)},{revision},{homes}]")
        if dialect:
            dialects[dialect] += 1
    return _text(dialects.most_common(1)[0][0] if dialects else "", tables, states)


def _write_missing(track: Track) -> None:
    """A contract that was left out would look unread. What a publish has written meanwhile stays."""
    values = _entry(track, {})
    if not CatalogEntry.objects.filter(track=track, homes="").update(**values):
        CatalogEntry.objects.get_or_create(track=track, defaults=values)


def _text(dialect: str, tables: list[str], states: list[str]) -> str:
    head = f'"version":{JSON_VERSION},"dialect":{json.dumps(dialect)}'
    return f'{{{head},"tables":[{",".join(tables)}],"contracts":[{",".join(states)}]}}'


def of_tracks(tracks: Collection[Track]) -> dict[int, Catalog]:
    """Each one's own tables, in one query."""
    entries = CatalogEntry.objects.filter(track__in=tracks).exclude(homes="")
    stored = {pk: (tables, homes) for pk, tables, homes in entries.values_list("track", "tables", "homes")}
    found = {}
    for track in tracks:
        if track.pk not in stored:
            values = _entry(track, {})
            stored[track.pk] = (values["tables"], values["homes"])
        found[track.pk] = _of_entry(*stored[track.pk])
    return found


@lru_cache(maxsize=2_000)
def _of_entry(tables: str, homes: str) -> Catalog:
    return Catalog.from_json(json.loads(_text("", [tables], [f'["",0,{homes}]'])))


def current() -> Catalog:
    """With the tables that are derived, whose readers a scan must note too."""
    return _with_derived(of_contracts(), graphs.current())


@lru_cache(maxsize=1)
def _with_derived(contracts: Catalog, known: KnownLineage | None) -> Catalog:
    catalog = copy(contracts)
    catalog.derived = known.derived if known else {}
    return catalog


def of_contracts() -> Catalog:
    """Built once in each process, and again when a publish has changed it."""
    return _built(*state())


def state() -> tuple[int | None, ...]:
    """It changes with any publish that changes what a scan looks for."""
    return tuple(_served().aggregate(Count("pk"), Max("pk"), Sum("catalog_entry__checksum")).values())


@lru_cache(maxsize=1)
def _built(*revision: int | None) -> Catalog:
    return Catalog.from_json(json.loads(_contracts_as_text()))


def _served() -> QuerySet[Track]:
    return Track.objects.filter(retired_at=None, head__isnull=False)
