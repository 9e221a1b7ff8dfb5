"""Who reads views, and tables that may be derived. Callers that store hold the readers' lock.

A table's reads are stored before anything is known to build it, so logs, manifests and events may come in any order.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime
from typing import NamedTuple

from django.db.models import Max, Q
from django.utils import timezone

from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import TableRead
from governance.engine.usage.names import Names
from governance.engine.usage.rollup import storable
from governance.engine.usage.schema.objects import EVERY
from governance.models import Batch, DerivedRead, bulk
from governance.services import heartbeat
from governance.services.lineage.scopes import ReportedReader

AT_ONCE = 500
DAYS_KEPT = 4  # on which a reader last read a column, in case the later batches are taken back
_SAME = ("database", "schema", "name", "column", "reader", "evidence", "teams")

Key = tuple[str | int, ...]  # as _SAME lists them


class LastRead(NamedTuple):
    table: Location
    column: str
    reader_id: int
    evidence: str
    teams: str
    at: datetime
    longest_gap: int


class _Row(NamedTuple):
    last_at: datetime
    longest_gap: int
    batch_id: int
    id: int = 0  # until it is stored


def store(batch: Batch, reads: Sequence[TableRead], readers: Mapping[Names, ReportedReader]) -> None:
    """Add to the batch's reads. Only their last time is kept, so a repeat changes nothing."""
    by_name = defaultdict(list)
    for read in reads:
        if read.count and read.reader in readers:
            by_name[storable(read.table.name)].append(read)
    for names in bulk.chunks(by_name, AT_ONCE):
        _store(batch, names, [read for name in names for read in by_name[name]], readers)
    if by_name:
        heartbeat.soon()


def _store(batch: Batch, names: list[str], reads: list[TableRead], readers: Mapping[Names, ReportedReader]) -> None:
    stored: defaultdict[Key, list[_Row]] = defaultdict(list)
    of_source = DerivedRead.objects.filter(batch__source=batch.source_id, name__in=names)
    for *key, last_at, gap, batch_id, pk in of_source.values_list(*_SAME, "last_at", "longest_gap", "batch", "pk"):
        stored[tuple(key)].append(_Row(last_at, gap, batch_id, pk))
    kept: dict[Key, list[_Row]] = {}
    for read in sorted(reads, key=lambda each: each.last_at):
        key = _key(read, readers[read.reader])
        kept[key] = _latest(_with(kept.get(key, stored[key]), read, batch.pk))
    spare = [row.id for key, rows in kept.items() for row in stored[key] if row not in rows]
    for some in bulk.chunks(spare, AT_ONCE):
        DerivedRead.objects.filter(pk__in=some).delete()
    new = ((*key, *row[:3]) for key, rows in kept.items() for row in rows if not row.id)
    bulk.insert(DerivedRead, (*_SAME, "last_at", "longest_gap", "batch"), new)


def _with(rows: list[_Row], read: TableRead, batch_id: int) -> list[_Row]:
    """A batch has one row, and each row carries the longest gap so far."""
    now = timezone.now()
    first_at, last_at = min(read.first_at, now), min(read.last_at, now)
    before = max((row.last_at for row in rows), default=first_at)
    gap = max(read.longest_gap, (first_at - before).days, *(row.longest_gap for row in rows))
    last_at = max([last_at, *(row.last_at for row in rows if row.batch_id == batch_id)])
    return [_Row(last_at, gap, batch_id), *(row for row in rows if row.batch_id != batch_id)]


def _latest(rows: list[_Row]) -> list[_Row]:
    """The last two, and the last of each of a few days."""
    rows = sorted(rows, reverse=True)
    by_day: dict[date, _Row] = {}
    for row in rows:
        by_day.setdefault(row.last_at.date(), row)
    kept = list(dict.fromkeys([*rows[:2], *list(by_day.values())[:DAYS_KEPT]]))
    gap = max(row.longest_gap for row in rows)
    if all(row.longest_gap < gap for row in kept):  # it was seen in an old log that came late
        kept[0] = kept[0]._replace(longest_gap=gap, id=0)
    return kept


def _key(read: TableRead, reader: ReportedReader) -> Key:
    database, schema, name = map(storable, read.table)
    return database, schema, name, storable(read.column), reader.id, read.evidence.value, reader.teams


def of_columns(wanted: Collection[tuple[str, str | None]]) -> defaultdict[str, list[LastRead]]:
    """From every source, by the table's name. Each is a table's name and one column or, with None, any."""
    whole = {name for name, column in wanted if column in (None, EVERY)}
    columns = {EVERY, *(column for _, column in wanted if column)}
    found: defaultdict[str, list[LastRead]] = defaultdict(list)
    for names, narrowed in ((whole, Q()), ({name for name, _ in wanted} - whole, Q(column__in=columns))):
        for some in bulk.chunks(names):
            rows = DerivedRead.objects.filter(narrowed, name__in=some).values_list(*_SAME)
            for database, schema, name, *rest in rows.annotate(Max("last_at"), Max("longest_gap")):
                found[name].append(LastRead(Location(database, schema, name), *rest))
    return found
