"""The tables and fields of every served major, as a scan looks for them."""

import json
from collections import Counter
from functools import lru_cache
from zlib import crc32

from django.db.models import Count, QuerySet, Sum

from governance.engine import contract as engine
from governance.engine.usage.catalog import Catalog
from governance.models import CatalogEntry, Track


def index(track: Track, parsed: engine.Contract) -> None:
    """Call whenever a track's head changes."""
    written = Catalog.build([(track.contract.slug, track.major, parsed)]).to_json()
    tables, dialect = json.dumps(written["tables"], separators=(",", ":"))[1:-1], written["dialect"]
    entry = {"tables": tables, "dialect": dialect, "checksum": crc32(f"{dialect}{tables}".encode())}
    CatalogEntry.objects.update_or_create(track=track, defaults=entry)


def as_text() -> str:
    """`Catalog.to_json`, already written out."""
    for track in _served().filter(catalog_entry=None).select_related("contract", "head"):
        index(track, track.current.parsed)  # a contract left out would look unread
    entries = list(_served().values_list("catalog_entry__tables", "catalog_entry__dialect"))
    commonest = Counter(dialect for _, dialect in entries if dialect).most_common(1)
    empty = json.dumps(Catalog([], commonest[0][0] if commonest else "").to_json())
    return empty.replace("[]", f"[{','.join(tables for tables, _ in entries if tables)}]")


def current() -> Catalog:
    """Built once in each process, and again when a publish has changed it."""
    return _built(*_served().aggregate(Count("pk"), Sum("catalog_entry__checksum")).values())


@lru_cache(maxsize=1)
def _built(*revision: int | None) -> Catalog:
    return Catalog.from_json(json.loads(as_text()))


def _served() -> QuerySet[Track]:
    return Track.objects.filter(retired_at=None, head__isnull=False)
