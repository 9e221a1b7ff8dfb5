"""Storing a batch's daily counts, and keeping each reader's summary in step with them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, date, datetime, time
from functools import cache, reduce
from operator import or_
from typing import Any

from django.db.models import Max, QuerySet

from governance.engine.paths import format_path, parse_path
from governance.engine.reading import Days, Reading
from governance.engine.usage.times import Tally, combined
from governance.models import Batch, DailyRead, FieldUse
from governance.models.compiled import compiled
from governance.services import bulk
from governance.services.bulk import chunks

SUMMARY = ("last_read_at", "last_named_at", "last_evidence", "first_day", "days")
TALLY = ("count", "first_at", "last_at", "times")
LARGEST_COUNT = 10**15
NAMED = DailyRead.Evidence.NAMED.value

UseKey = tuple[int, str, int]  # track, field, reader
RowKey = tuple[int, date, str]  # use, day, evidence
Slot = tuple[UseKey, date, str]  # a row whose use may not have an id yet
Seen = tuple[datetime, bool, str, date]  # the last read, whether it named the field, its evidence, and its day


def replace_rows(batch: Batch, slots: Mapping[Slot, Tally]) -> bool:
    """Make these the batch's rows, and say whether a read was taken back. The caller holds the locks."""
    earlier = list(batch.reads.values_list("use", "day", "evidence", "last_at"))
    batch.reads.all().delete()
    rows = _summarised(slots)
    if any(tally.times for tally in rows.values()):
        _add(batch, rows)
    else:
        _insert(batch, rows.items())
    withdrawn = defaultdict(set)
    for use_id, day, evidence, last_at in earlier:
        if (now := rows.get((use_id, day, evidence))) is None or now.last_at < last_at:
            withdrawn[use_id].add(day)
    _take_from_summaries(withdrawn)
    batch.rows = len(rows)
    return bool(withdrawn)


def merge_rows(batch: Batch, slots: Mapping[Slot, Tally]) -> None:
    """Add to the batch's rows, where they may be the same reads again. The caller holds the locks."""
    _add(batch, _summarised(slots))
    batch.rows = batch.reads.count()


def _add(batch: Batch, rows: Mapping[RowKey, Tally]) -> None:
    own, others = _shown_before(batch, rows)
    _insert(batch, ((key, _joined(tally, None, others.get(key))) for key, tally in rows.items() if key not in own))
    joined = ((pk, had, _joined(rows[key], had, others.get(key))) for key, (pk, had) in own.items())
    changed = ((min(now.reads, LARGEST_COUNT), *now[1:], pk) for pk, had, now in joined if now != had)
    bulk.update(DailyRead, TALLY, changed)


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


def _insert(batch: Batch, rows: Iterable[tuple[RowKey, Tally]]) -> None:
    pk = batch.pk
    values = ((*key, pk, min(reads, LARGEST_COUNT), first, last, times) for key, (reads, first, last, times) in rows)
    bulk.insert(DailyRead, ("use", "day", "evidence", "batch", *TALLY), values)


def _reading(day: date, evidence: str, last_at: datetime) -> Reading:
    return Reading(last_at, last_at if evidence == NAMED else None, evidence, Days(day))


def _reading_of(slots: list[Seen]) -> Reading:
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
    for (key, day, evidence), tally in slots.items():
        seen[key].append((tally.last_at, evidence == NAMED, evidence, day))
    stored = _near(seen)
    known = [(stored[key], seen.pop(key)) for key in list(seen) if key in stored]
    _update_summaries(_changed(known))
    column = cache(lambda field: format_path(parse_path(field)[:2]))
    new = ((*key, column(key[1]), *_values(_reading_of(reads))) for key, reads in seen.items())
    bulk.insert(FieldUse, ("track", "field", "reader", "column", *SUMMARY), new)
    stored |= _near(seen)
    return {(stored[key][3], day, evidence): tally for (key, day, evidence), tally in slots.items()}


def _changed(known: Iterable[tuple[Any, list[Seen]]]) -> Iterator[tuple[int, Reading]]:
    for (_, _, _, pk, at, named, how, first, days), reads in known:
        had = Reading(at, named, how, Days.from_bytes(first, days))
        if (both := _reading_of(reads) | had) != had:
            yield pk, both


def _near(keys: Collection[UseKey]) -> dict[UseKey, Any]:
    """The key, id and summary of each of these uses that is stored, and perhaps of others."""
    return {row[:3]: row for row in _uses({key[0] for key in keys}, {key[2] for key in keys})}


@compiled
def _uses(track_ids: Collection[int], reader_ids: Collection[int]) -> QuerySet[FieldUse, Any]:
    near = FieldUse.objects.filter(track__in=track_ids, reader__in=reader_ids)
    return near.values_list("track", "field", "reader", "id", *SUMMARY)


def _values(reading: Reading) -> tuple[Any, ...]:
    """As SUMMARY lists them."""
    at, named_at, evidence, days = reading
    return at, named_at, evidence, days.first, days.to_bytes()


def _update_summaries(readings: Iterable[tuple[int, Reading]]) -> None:
    bulk.update(FieldUse, SUMMARY, ((*_values(reading), pk) for pk, reading in readings))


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
                readings[use.pk] = reading
            else:
                empty.append(use.pk)
        _update_summaries(readings.items())
        FieldUse.objects.filter(pk__in=empty).delete()


def _without(use: FieldUse, withdrawn: Iterable[date], left: list[Reading]) -> Reading | None:
    days = reduce(Days.without, withdrawn, Days.from_bytes(use.first_day, use.days))
    if left:
        reading = reduce(or_, left)
        return reading._replace(days=reading.days | days)
    if not days.bits:
        return None
    last = datetime.combine(days.last, time.max, UTC)
    return Reading(last, last, DailyRead.Evidence.NAMED, days)
