"""Storing a batch's daily counts, so that each read counts once however many logs show it."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date
from typing import Any

from django.db.models import QuerySet

from governance.engine.usage.times import Tally, combined
from governance.models import Batch, DailyRead, bulk
from governance.models.bulk import chunks
from governance.models.compiled import compiled
from governance.services.ingest import summaries
from governance.services.ingest.summaries import Daily, UseKey

TALLY = ("count", "first_at", "last_at", "times")
LARGEST_COUNT = 10**15

RowKey = tuple[int, date, str]  # use, day, evidence
Slots = Mapping[UseKey, Daily]  # rows whose uses may not have ids yet


def replace_rows(batch: Batch, slots: Slots) -> bool:
    """Make these the batch's rows, and say whether a read was taken back. The caller holds the locks."""
    earlier = list(batch.reads.values_list("use", "day", "evidence", "last_at"))
    batch.reads.all().delete()
    rows = _write(batch, slots, may_repeat=any(tally.times for daily in slots.values() for tally in daily.values()))
    withdrawn = defaultdict(set)
    for use_id, day, evidence, last_at in earlier:
        if (now := rows.get((use_id, day, evidence))) is None or now.last_at < last_at:
            withdrawn[use_id].add(day)
    summaries.take_back(withdrawn)
    batch.rows = len(rows)
    return bool(withdrawn)


def merge_rows(batch: Batch, slots: Slots) -> None:
    """Add to the batch's rows, where they may be the same reads again. The caller holds the locks."""
    _write(batch, slots, may_repeat=True)
    batch.rows = batch.reads.count()


def _write(batch: Batch, slots: Slots, *, may_repeat: bool) -> dict[RowKey, Tally]:
    """Store the slots, and add them to their summaries. Gives them as rows."""
    earlier = summaries.stored(slots)
    uses = earlier | summaries.create({key: daily for key, daily in slots.items() if key not in earlier})
    rows = {(use[-1], *when): tally for key, use in uses.items() for when, tally in slots[key].items()}
    new, grown = _against_stored(batch, rows) if may_repeat else (rows, {})
    values = ((*key, batch.id, *_values(tally)) for key, tally in new.items())
    with bulk.inserting(DailyRead, ("use", "day", "evidence", "batch", *TALLY), values):
        changed = summaries.changed_by(slots, earlier)
    summaries.update(changed)
    bulk.update(DailyRead, TALLY, ((*_values(tally), pk) for pk, tally in grown.items()))
    return rows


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
    """What this batch already holds of these rows, with their ids, and what the source's other logs do."""
    own, others = {}, defaultdict(list)
    days = {day for _, day, _ in rows}
    for ids in chunks({use_id for use_id, _, _ in rows}):
        for use_id, day, evidence, pk, batch_id, *values in _stored_rows(ids, min(days), max(days), batch.source_id):
            key, tally = (use_id, day, evidence), Tally(*values)
            if key in rows and batch_id == batch.pk:
                own[key] = (pk, tally)
            elif key in rows and tally.times:
                others[key].append(tally)
    return own, others


@compiled
def _stored_rows(use_ids: Collection[int], first: date, last: date, source_id: int) -> QuerySet[DailyRead, Any]:
    stored = DailyRead.objects.filter(use__in=use_ids, day__gte=first, day__lte=last, batch__source=source_id)
    return stored.values_list("use", "day", "evidence", "id", "batch", *TALLY)
