"""Storing a batch's daily counts, so that each read counts once however many logs show it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import date, datetime
from operator import itemgetter
from typing import Any, NamedTuple

from django.db.models import QuerySet

from governance.engine.deprecations.coverage import EVERY_SERVER, SYNCED, SYNCED_BY_LOGIN
from governance.engine.usage.times import Tally, combined, total_of
from governance.models import Batch, DailyRead, bulk
from governance.models.bulk import chunks
from governance.models.compiled import compiled
from governance.services.ingest import login_counts, summaries
from governance.services.ingest.summaries import Daily, UseKey

TALLY = ("count", "first_at", "last_at", "times", "via")
LARGEST_COUNT = 10**15

RowKey = tuple[int, date, str]  # use, day, evidence
Slots = Mapping[UseKey, Daily]  # rows whose uses may not have ids yet


class Held(NamedTuple):
    """A row that a batch has."""

    pk: int
    use_id: int
    day: date
    evidence: str
    reads: int
    last_at: datetime
    times: str

    def is_within(self, daily: Daily) -> bool:
        now = daily.get((self.day, self.evidence))
        return now is not None and now.last_at >= self.last_at and now.reads >= self.reads


def held_in(rows: QuerySet[DailyRead]) -> dict[UseKey, list[Held]]:
    found = defaultdict(list)
    columns = ("use__track", "use__field", "use__reader", "id", "use", "day", "evidence", "count", "last_at", "times")
    for row in rows.values_list(*columns):
        found[row[:3]].append(Held._make(row[3:]))
    return dict(found)


def replace_rows(batch: Batch, earlier: Mapping[UseKey, list[Held]], slots: Slots) -> None:
    """Put the slots in place of those of the batch's rows. The caller holds the locks."""
    withdrawn, timed = defaultdict(set), []
    for key, rows in earlier.items():
        for row in rows:
            if not row.is_within(slots.get(key, {})):
                withdrawn[row.use_id].add(row.day)
            if row.times:  # another log may show the same reads
                timed.append((row.use_id, row.day, row.evidence))
    for ids in chunks(row.pk for rows in earlier.values() for row in rows):
        DailyRead.objects.filter(pk__in=ids).delete()
    _write(batch, slots, may_repeat=any(tally.times for daily in slots.values() for tally in daily.values()))
    summaries.take_back(withdrawn)
    recount(timed, batch.source_id)
    login_counts.share(batch.source_id, _days_of(slots) | {row.day for rows in earlier.values() for row in rows})


def delete_rows(rows: QuerySet[DailyRead], source_id: int) -> None:
    """Delete some of a source's rows, as if they had never come. The caller holds the locks."""
    replace_rows(Batch(source_id=source_id), held_in(rows), {})


def recount(keys: Collection[RowKey], source_id: int) -> None:
    """Share out again the reads that several of a source's logs show, after one of those logs has come or gone."""
    alike = defaultdict(list)
    wanted = set(keys)
    for key, pk, _, server, tally in sorted(_stored(wanted, source_id), key=itemgetter(2)):
        if tally.times:
            alike[key].append((pk, server, tally))
    changes = []
    for rows in alike.values():
        counted: list[tuple[int, Tally]] = []
        for pk, server, had in rows:
            others = [other for its_server, other in counted if _may_be_one(server, its_server)]
            now = _joined(had._replace(reads=total_of(had.times)), None, others)
            counted.append((server, now))
            if now.reads != had.reads:
                changes.append((min(now.reads, LARGEST_COUNT), pk))
    bulk.update(DailyRead, ("count",), changes)


def merge_rows(batch: Batch, slots: Slots) -> None:
    """Add to the batch's rows, where they may be the same reads again. The caller holds the locks."""
    _write(batch, slots, may_repeat=True)
    login_counts.share(batch.source_id, _days_of(slots))


def _days_of(slots: Slots) -> set[date]:
    return {day for daily in slots.values() for day, _ in daily}


def _write(batch: Batch, slots: Slots, *, may_repeat: bool) -> None:
    """Store the slots, and add them to their summaries."""
    if not slots:
        return
    earlier = summaries.stored(slots)
    uses = earlier | summaries.create({key: daily for key, daily in slots.items() if key not in earlier})
    rows = {(use[-1], *when): tally for key, use in uses.items() for when, tally in slots[key].items()}
    new, grown = _against_stored(batch, rows) if may_repeat else (rows, {})
    values = ((*key, batch.id, *_values(tally)) for key, tally in new.items())
    with bulk.inserting(DailyRead, ("use", "day", "evidence", "batch", *TALLY), values):
        changed = summaries.changed_by(slots, earlier)
    summaries.update(changed)
    bulk.update(DailyRead, TALLY, ((*_values(tally), pk) for pk, tally in grown.items()))


def _values(tally: Tally) -> tuple[Any, ...]:
    """As TALLY lists them."""
    return tally if tally.reads <= LARGEST_COUNT else tally._replace(reads=LARGEST_COUNT)


def _against_stored(batch: Batch, rows: Mapping[RowKey, Tally]) -> tuple[dict[RowKey, Tally], dict[int, Tally]]:
    """The rows that are new to the batch and, by id, those of its rows that change."""
    own, others = _shown_before(batch, rows)
    new = {key: _joined(tally, None, others.get(key)) for key, tally in rows.items() if key not in own}
    joined = ((pk, had, _joined(rows[key], had, others.get(key))) for key, (pk, had) in own.items())
    return new, {pk: now for pk, had, now in joined if now != had}


def _joined(tally: Tally, own: Tally | None, others: list[Tally] | None) -> Tally:
    """With what the batch already holds, and counting only the reads that no other log has. A count never falls."""
    tally = own.or_larger(tally) if own else tally
    if others and tally.times:
        tally = tally._replace(reads=combined([tally, *others]).reads - sum(other.reads for other in others))
    least = own.reads if own else 0
    return tally if tally.reads >= least else tally._replace(reads=least)


def _shown_before(
    batch: Batch, rows: Mapping[RowKey, Tally]
) -> tuple[dict[RowKey, tuple[int, Tally]], dict[RowKey, list[Tally]]]:
    """What this batch already holds of these rows, with their ids, and what its server's other logs do."""
    own, others = {}, defaultdict(list)
    for key, pk, batch_id, server, tally in _stored(rows, batch.source_id):
        if batch_id == batch.pk:
            own[key] = (pk, tally)
        elif tally.times and _may_be_one(batch.server, server):
            others[key].append(tally)
    return own, others


def _may_be_one(server: int, other: int) -> bool:
    if SYNCED_BY_LOGIN in (server, other):  # login_counts sets these against the logs
        return False
    return server == other or EVERY_SERVER in (server, other) or SYNCED in (server, other)


def _stored(keys: Collection[RowKey], source_id: int) -> Iterator[tuple[RowKey, int, int, int, Tally]]:
    """A source's rows with these keys, each with its id, batch and server."""
    days = {day for _, day, _ in keys}
    for ids in chunks({use_id for use_id, _, _ in keys}):
        for use_id, day, evidence, pk, batch_id, server, *values in _stored_rows(ids, min(days), max(days), source_id):
            if (use_id, day, evidence) in keys:
                yield (use_id, day, evidence), pk, batch_id, server, Tally(*values)


@compiled
def _stored_rows(use_ids: Collection[int], first: date, last: date, source_id: int) -> QuerySet[DailyRead, Any]:
    stored = DailyRead.objects.filter(use__in=use_ids, day__gte=first, day__lte=last, batch__source=source_id)
    return stored.values_list("use", "day", "evidence", "id", "batch", "batch__server", *TALLY)
