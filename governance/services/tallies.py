"""Storing a batch's daily counts, and keeping each reader's summary in step with them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, date, datetime, time
from functools import reduce
from itertools import islice
from operator import or_
from typing import NamedTuple

from django.db.models import Max

from governance.engine.paths import format_path, parse_path
from governance.engine.reading import Days, Reading
from governance.models import Batch, DailyRead, FieldUse

SUMMARY = ("last_read_at", "last_named_at", "last_evidence", "first_day", "days")
CHUNK = 5000
LARGEST_COUNT = 10**15

UseKey = tuple[int, str, int]


class Slot(NamedTuple):
    track_id: int
    field: str
    reader_id: int
    day: date
    evidence: str


class Tally(NamedTuple):
    reads: int
    first_at: datetime
    last_at: datetime

    def plus(self, other: "Tally") -> "Tally":
        return Tally(self.reads + other.reads, min(self.first_at, other.first_at), max(self.last_at, other.last_at))

    def or_larger(self, other: "Tally") -> "Tally":
        return self.plus(other)._replace(reads=max(self.reads, other.reads))


def store(batch: Batch, slots: Mapping[Slot, Tally], *, merge: bool) -> int:
    """Make these the batch's rows, and return how many it has. The caller holds the contracts' locks."""
    earlier = _rows_of(batch)
    slots = dict(slots)
    for slot, (_, tally) in earlier.items() if merge else ():
        slots[slot] = slots[slot].or_larger(tally) if slot in slots else tally
    batch.reads.all().delete()
    use_ids = _add_to_summaries(slots)
    rows = (
        DailyRead(
            use_id=use_ids[slot[:3]],
            batch=batch,
            day=slot.day,
            evidence=slot.evidence,
            count=min(tally.reads, LARGEST_COUNT),
            first_at=tally.first_at,
            last_at=tally.last_at,
        )
        for slot, tally in slots.items()
    )
    DailyRead.objects.bulk_create(rows, batch_size=CHUNK)
    withdrawn = defaultdict(set)
    for slot, (use_id, tally) in earlier.items():
        if slot not in slots or slots[slot].last_at < tally.last_at:
            withdrawn[use_id].add(slot.day)
    _take_from_summaries(withdrawn)
    return len(slots)


def _rows_of(batch: Batch) -> dict[Slot, tuple[int, Tally]]:
    columns = ("use__track", "use__field", "use__reader", "day", "evidence", "use", "count", "first_at", "last_at")
    return {Slot(*row[:5]): (row[5], Tally(*row[6:])) for row in batch.reads.values_list(*columns)}


def _reading(day: date, evidence: str, last_at: datetime) -> Reading:
    return Reading(last_at, last_at if evidence == DailyRead.Evidence.NAMED else None, evidence, Days(day))


def _add_to_summaries(slots: Mapping[Slot, Tally]) -> dict[UseKey, int]:
    readings: dict[UseKey, Reading] = {}
    for slot, tally in slots.items():
        key, reading = slot[:3], _reading(slot.day, slot.evidence, tally.last_at)
        readings[key] = readings[key] | reading if key in readings else reading
    tracks, readers = {key[0] for key in readings}, {key[2] for key in readings}
    stored = FieldUse.objects.filter(track__in=tracks, reader__in=readers)
    for track, field, reader, at, named, how, *days in stored.values_list("track", "field", "reader", *SUMMARY):
        if (track, field, reader) in readings:
            readings[track, field, reader] |= Reading(at, named, how, Days.from_bytes(*days))
    return _save_summaries(readings)


def _save_summaries(readings: Mapping[UseKey, Reading]) -> dict[UseKey, int]:
    uses = {
        (track_id, field, reader_id): FieldUse(
            track_id=track_id,
            field=field,
            column=format_path(parse_path(field)[:2]),
            reader_id=reader_id,
            last_read_at=reading.last_read_at,
            last_named_at=reading.last_named_at,
            last_evidence=reading.last_evidence,
            first_day=reading.days.first,
            days=reading.days.to_bytes(),
        )
        for (track_id, field, reader_id), reading in readings.items()
    }
    unique = ["track", "field", "reader"]
    FieldUse.objects.bulk_create(
        uses.values(), CHUNK, update_conflicts=True, unique_fields=unique, update_fields=SUMMARY
    )
    return {key: use.pk for key, use in uses.items()}


def _take_from_summaries(withdrawn: Mapping[int, set[date]]) -> None:
    """Undo what a replaced batch said. Days whose rows were pruned for their age stay in the summary."""
    ids = iter(withdrawn)
    while chunk := list(islice(ids, CHUNK)):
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
