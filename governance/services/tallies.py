"""Storing a batch's daily counts, and keeping each reader's summary in step with them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, date, datetime, time
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from django.db.models import Max

from governance.engine.paths import format_path, parse_path
from governance.engine.reading import Days, Reading
from governance.engine.usage.times import Tally, combined
from governance.models import Batch, DailyRead, FieldUse
from governance.services.bulk import chunks, upsert

SUMMARY = ("last_read_at", "last_named_at", "last_evidence", "first_day", "days")
TALLY = ("count", "first_at", "last_at", "times")
LARGEST_COUNT = 10**15
NAMED = DailyRead.Evidence.NAMED.value

UseKey = tuple[int, str, int]
RowKey = tuple[int, date, str]  # use, day, evidence


class Slot(NamedTuple):
    track_id: int
    field: str
    reader_id: int
    day: date
    evidence: str


def replace_rows(batch: Batch, slots: Mapping[Slot, Tally]) -> bool:
    """Make these the batch's rows, and say whether a read was taken back. The caller holds the locks."""
    earlier = list(batch.reads.values_list("use", "day", "evidence", "last_at"))
    batch.reads.all().delete()
    rows = _summarised(slots)
    _write(batch, _unseen(batch, rows) if any(tally.times for tally in rows.values()) else rows)
    withdrawn = defaultdict(set)
    for use_id, day, evidence, last_at in earlier:
        if (now := rows.get((use_id, day, evidence))) is None or now.last_at < last_at:
            withdrawn[use_id].add(day)
    _take_from_summaries(withdrawn)
    batch.rows = len(rows)
    return bool(withdrawn)


def merge_rows(batch: Batch, slots: Mapping[Slot, Tally]) -> None:
    """Add to the batch's rows, where they may be the same reads again. The caller holds the locks."""
    _write(batch, _unseen(batch, _summarised(slots)))
    batch.rows = batch.reads.count()


def _unseen(batch: Batch, rows: Mapping[RowKey, Tally]) -> dict[RowKey, Tally]:
    own, others = _shown_before(batch, rows)
    return {key: _joined(tally, own.get(key), others.get(key)) for key, tally in rows.items()}


def _joined(tally: Tally, own: Tally | None, others: list[Tally] | None) -> Tally:
    """With what the batch already holds, and counting only the reads that no other log has. A count never falls."""
    tally = own.or_larger(tally) if own else tally
    if others and tally.times:
        tally = tally._replace(reads=combined([tally, *others]).reads - sum(other.reads for other in others))
    least = own.reads if own else 0
    return tally if tally.reads >= least else tally._replace(reads=least)


def _shown_before(batch: Batch, rows: Mapping[RowKey, Tally]) -> tuple[dict[RowKey, Tally], dict[RowKey, list[Tally]]]:
    """What this batch already holds of these rows, and what the source's other logs do."""
    own, others = {}, defaultdict(list)
    days = {day for _, day, _ in rows}
    for ids in chunks({use_id for use_id, _, _ in rows}):
        stored = DailyRead.objects.filter(use__in=ids, day__range=(min(days), max(days)), batch__source=batch.source_id)
        for use_id, day, evidence, batch_id, *values in stored.values_list("use", "day", "evidence", "batch", *TALLY):
            key, tally = (use_id, day, evidence), Tally(*values)
            if key in rows and batch_id == batch.pk:
                own[key] = tally
            elif key in rows and tally.times:
                others[key].append(tally)
    return own, others


def _write(batch: Batch, rows: Mapping[RowKey, Tally]) -> None:
    values = ((*key, batch.pk, min(tally.reads, LARGEST_COUNT), *tally[1:]) for key, tally in rows.items())
    upsert(DailyRead, ("use", "day", "evidence", "batch"), TALLY, values)


def _reading(day: date, evidence: str, last_at: datetime) -> Reading:
    return Reading(last_at, last_at if evidence == NAMED else None, evidence, Days(day))


def _reading_of(slots: list[tuple[datetime, bool, str, date]]) -> Reading:
    """As joining a Reading for each would give, with far less work."""
    last_at, _, evidence, day = max(slots)
    if len(slots) == 1:
        return _reading(day, evidence, last_at)
    days = {slot[3] for slot in slots}
    first = min(days)
    last_named_at = max((at for at, named, _, _ in slots if named), default=None)
    return Reading(last_at, last_named_at, evidence, Days(first, sum(1 << (day - first).days for day in days)))


def _summarised(slots: Mapping[Slot, Tally]) -> dict[RowKey, Tally]:
    """Add the slots to their summaries, and give them as rows of those."""
    seen = defaultdict(list)
    for slot, tally in slots.items():
        seen[slot[:3]].append((tally.last_at, slot.evidence == NAMED, slot.evidence, slot.day))
    readings = {key: _reading_of(each) for key, each in seen.items()}
    use_ids = _ids_of(readings)
    for ids in chunks(use_ids.values()):
        stored = FieldUse.objects.filter(pk__in=ids).values_list("track", "field", "reader", *SUMMARY)
        for track, field, reader, at, named, how, *days in stored:
            had = Reading(at, named, how, Days.from_bytes(*days))
            if (both := readings.pop((track, field, reader)) | had) != had:
                readings[track, field, reader] = both
    _save_summaries(readings)
    use_ids |= _ids_of(readings.keys() - use_ids.keys())
    return {(use_ids[slot[:3]], slot.day, slot.evidence): tally for slot, tally in slots.items()}


def _ids_of(keys: Collection[UseKey]) -> dict[UseKey, int]:
    near = FieldUse.objects.filter(track__in={key[0] for key in keys}, reader__in={key[2] for key in keys})
    return {row[:3]: row[3] for row in near.values_list("track", "field", "reader", "id") if row[:3] in keys}


def _save_summaries(readings: Mapping[UseKey, Reading]) -> None:
    column = cache(lambda field: format_path(parse_path(field)[:2]))
    values = (
        (*key, column(key[1]), it.last_read_at, it.last_named_at, it.last_evidence, it.days.first, it.days.to_bytes())
        for key, it in readings.items()
    )
    upsert(FieldUse, ("track", "field", "reader"), ("column", *SUMMARY), values)


def _take_from_summaries(withdrawn: Mapping[int, set[date]]) -> None:
    """Undo what a replaced batch said. Days whose rows were pruned for their age stay in the summary."""
    for chunk in chunks(withdrawn):
        left = defaultdict(list)
        rows = DailyRead.objects.filter(use__in=chunk).values_list("use", "day", "evidence").annotate(Max("last_at"))
        for use_id, *row in rows:
            left[use_id].append(_reading(*row))
        readings, empty = {}, []
        for use in FieldUse.objects.filter(pk__in=chunk):
            if reading := _without(use, withdrawn[use.pk], left[use.pk]):
                readings[use.track_id, use.field, use.reader_id] = reading
            else:
                empty.append(use.pk)
        _save_summaries(readings)
        FieldUse.objects.filter(pk__in=empty).delete()


def _without(use: FieldUse, withdrawn: Iterable[date], left: list[Reading]) -> Reading | None:
    days = reduce(Days.without, withdrawn, Days.from_bytes(use.first_day, use.days))
    if left:
        reading = reduce(or_, left)
        return replace(reading, days=reading.days | days)
    if not days.bits:
        return None
    last = datetime.combine(days.last, time.max, UTC)
    return Reading(last, last, DailyRead.Evidence.NAMED, days)
