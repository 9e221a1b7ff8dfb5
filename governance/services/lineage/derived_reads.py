"""Who reads views and derived tables. Callers that store hold the readers' lock."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Exists, Max, OuterRef
from django.utils import timezone

from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import TableRead
from governance.engine.usage.names import Names
from governance.engine.usage.rollup import storable
from governance.models import Batch, DerivedRead, bulk
from governance.services import heartbeat
from governance.services.lineage.scopes import ReportedReader

AT_ONCE = 500
FULL_HISTORY = timedelta(days=14)  # before that, only each reader's last read is kept
_SAME = ("database", "schema", "name", "column", "reader", "evidence", "teams")

Key = tuple[str, str, str, str, int, str, str]  # as _SAME lists them


class LastRead(NamedTuple):
    table: Location
    column: str
    reader_id: int
    evidence: str
    teams: str
    at: datetime
    longest_gap: int


def store(batch: Batch, reads: Sequence[TableRead], readers: Mapping[Names, ReportedReader]) -> None:
    """Add to the batch's reads. Only their last time is kept, so a repeat changes nothing."""
    by_name = defaultdict(list)
    for read in reads:
        if read.count and read.reader in readers:
            by_name[storable(read.table.name)].append(read)
    for names in bulk.chunks(by_name, AT_ONCE):
        _store(batch, names, [read for name in names for read in by_name[name]], readers)
        _prune(batch, names)
    if by_name:
        heartbeat.soon()


def _store(batch: Batch, names: list[str], reads: list[TableRead], readers: Mapping[Names, ReportedReader]) -> None:
    of_source = DerivedRead.objects.filter(batch__source=batch.source_id, name__in=names)
    summed = of_source.values_list(*_SAME).annotate(Max("last_at"), Max("longest_gap"))
    earlier = {row[:-2]: row[-2:] for row in summed}
    own = batch.derived_reads.filter(name__in=names)
    rows = {row[:-2]: row[-2:] for row in own.values_list(*_SAME, "last_at", "longest_gap")}
    now = timezone.now()
    for read in sorted(reads, key=lambda each: each.last_at):
        key, at = _key(read, readers[read.reader]), min(read.last_at, now)
        last_at, gap = earlier.get(key, (read.first_at, 0))
        gap = max(gap, (min(read.first_at, now) - last_at).days, (at - read.first_at).days // max(read.count - 1, 1))
        earlier[key] = (max(at, last_at), gap)
        rows[key] = (max(at, rows.get(key, (at,))[0]), gap)
    own.delete()
    values = ((batch.pk, *key, *rest) for key, rest in rows.items())
    bulk.insert(DerivedRead, ("batch", *_SAME, "last_at", "longest_gap"), values)


def _key(read: TableRead, reader: ReportedReader) -> Key:
    database, schema, name = map(storable, read.table)
    return database, schema, name, storable(read.column), reader.id, read.evidence.value, reader.teams


def _prune(batch: Batch, names: list[str]) -> None:
    cutoff = timezone.now() - FULL_HISTORY
    old = DerivedRead.objects.filter(batch__source=batch.source_id, last_at__lt=cutoff)
    later = old.filter(last_at__gt=OuterRef("last_at"), **{name: OuterRef(name) for name in _SAME})
    old.filter(Exists(later), name__in=names).delete()


def of_tables(names: Collection[str]) -> defaultdict[str, list[LastRead]]:
    """By the table's name, from every source."""
    found: defaultdict[str, list[LastRead]] = defaultdict(list)
    for some in bulk.chunks(names):
        rows = DerivedRead.objects.filter(name__in=some).values_list(*_SAME)
        for database, schema, name, *rest in rows.annotate(Max("last_at"), Max("longest_gap")):
            found[name].append(LastRead(Location(database, schema, name), *rest))
    return found
