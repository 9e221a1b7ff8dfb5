"""Readers that logs show without showing what they read: unclear statements, and replication clients."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from django.db.models import Max, Min, Sum

from governance import models


class Sighting(NamedTuple):
    """All that one source's batches show of one reader, in one database."""

    kind: str
    source_id: int
    source: str
    reader_id: int
    login: str
    application: str
    database: str  # empty where the log does not show it
    stray: bool  # these three are the reader's
    kept_at: datetime | None
    kept_days: int
    count: int  # type: ignore[assignment]  # logs that overlap each add theirs
    first_at: datetime
    last_at: datetime
    consumer_ids: tuple[int, ...]


def sightings_of(contract_ids: Iterable[int]) -> defaultdict[int, list[Sighting]]:
    """By contract, from the sources that are bound to it."""
    found: defaultdict[int, list[Sighting]] = defaultdict(list)
    if not models.Sighting.objects.exists():  # most pages ask, and most installations have none
        return found
    bound = models.Binding.objects.filter(contract__in=set(contract_ids), unbound_at=None)
    pairs = list(bound.values_list("contract", "source"))
    by_source = of_sources({source_id for _, source_id in pairs})
    for contract_id, source_id in pairs:
        found[contract_id] += by_source[source_id]
    return found


def of_sources(source_ids: Collection[int]) -> defaultdict[int, list[Sighting]]:
    names = ("kind", "batch__source", "batch__source__name", "reader", "reader__login", "reader__application")
    stored = models.Sighting.objects.filter(batch__source__in=source_ids).order_by(*names[1:2], "reader", "kind")
    rows = stored.values_list(
        *names, "database", "reader__stray", "reader__kept_at", "reader__kept_days", "reader__consumers"
    )
    consumers: dict[Sighting, list[int]] = {}
    for *own, consumer_id, count, first_at, last_at in rows.annotate(Sum("count"), Min("first_at"), Max("last_at")):
        ids = consumers.setdefault(Sighting._make([*own, int(count), first_at, last_at, ()]), [])
        if consumer_id:
            ids.append(consumer_id)
    found = defaultdict(list)
    for sighting, ids in consumers.items():
        found[sighting.source_id].append(sighting._replace(consumer_ids=tuple(sorted(ids))))
    return found
