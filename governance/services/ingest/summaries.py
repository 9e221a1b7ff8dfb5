"""Keeping each reader's summary of a field in step with its daily counts. The caller holds the locks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, date, datetime, time
from functools import cache, reduce
from operator import or_
from typing import Any

from django.db.models import Max, QuerySet

from governance.engine.deprecations.read_history import Days, ReadHistory
from governance.engine.paths import format_path, parse_path
from governance.engine.usage.times import Tally
from governance.models import DailyRead, FieldUse, bulk
from governance.models.compiled import compiled

SUMMARY = ("last_read_at", "last_named_at", "last_evidence", "first_day", "days")
NAMED = DailyRead.Evidence.NAMED.value

UseKey = tuple[int, str, int]  # track, field, reader
Daily = dict[tuple[date, str], Tally]  # by day and evidence
Summary = tuple[Any, ...]  # as SUMMARY lists them
Stored = tuple[Any, ...]  # a summary, and then its id

NO_READS = (datetime.min.replace(tzinfo=UTC), None, "", None, b"")


def stored(keys: Collection[UseKey]) -> dict[UseKey, Stored]:
    near = _uses({key[0] for key in keys}, {key[2] for key in keys})
    return {key: row[3:] for row in near if (key := row[:3]) in keys}


@compiled
def _uses(track_ids: Collection[int], reader_ids: Collection[int]) -> QuerySet[FieldUse, Any]:
    near = FieldUse.objects.filter(track__in=track_ids, reader__in=reader_ids)
    return near.values_list("track", "field", "reader", *SUMMARY, "id")


def create(seen: Mapping[UseKey, Daily]) -> dict[UseKey, Stored]:
    if seen:
        column = cache(lambda field: format_path(parse_path(field)[:2]))
        rows = ((*key, column(key[1]), *with_reads(NO_READS, daily)) for key, daily in seen.items())
        bulk.insert(FieldUse, ("track", "field", "reader", "column", *SUMMARY), rows)
    return stored(seen)


def changed_by(seen: Mapping[UseKey, Daily], earlier: Mapping[UseKey, Stored]) -> list[Stored]:
    grown = ((*with_reads(use[:-1], seen[key]), use[-1]) for key, use in earlier.items())
    return [now for now, had in zip(grown, earlier.values(), strict=True) if now != had]


def with_reads(summary: Summary, daily: Daily) -> Summary:
    """What joining a Reading for each day would give, without making any."""
    at, named_at, how, first, days = summary
    bits = int.from_bytes(days, "little")
    for (day, evidence), tally in daily.items():
        last_at = tally.last_at
        if last_at > at or (last_at == at and evidence == NAMED):
            at, how = last_at, evidence
        if evidence == NAMED and (named_at is None or last_at > named_at):
            named_at = last_at
        first = first or day
        ahead = (day - first).days
        first, bits = (first, bits | 1 << ahead) if ahead >= 0 else (day, bits << -ahead | 1)
    return at, named_at, how, first, bits.to_bytes((bits.bit_length() + 7) // 8, "little")


def update(changes: Iterable[Stored]) -> None:
    bulk.update(FieldUse, SUMMARY, changes)


def _values(reading: ReadHistory) -> Summary:
    at, named_at, evidence, days = reading
    return at, named_at, evidence, days.first, days.to_bytes()


def _reading(day: date, evidence: str, last_at: datetime) -> ReadHistory:
    return ReadHistory(last_at, last_at if evidence == NAMED else None, evidence, Days(day))


def take_back(withdrawn: Mapping[int, set[date]]) -> None:
    """Undo what a replaced batch said. Days whose rows were pruned for their age stay in the summary."""
    for chunk in bulk.chunks(withdrawn):
        left = defaultdict(list)
        rows = DailyRead.objects.filter(use__in=chunk).values_list("use", "day", "evidence").annotate(Max("last_at"))
        for use_id, *row in rows:
            left[use_id].append(_reading(*row))
        changes, empty = [], []
        for use in FieldUse.objects.filter(pk__in=chunk):
            if reading := _without(use, withdrawn[use.pk], left[use.pk]):
                changes.append((*_values(reading), use.pk))
            else:
                empty.append(use.pk)
        update(changes)
        FieldUse.objects.filter(pk__in=empty).delete()


def _without(use: FieldUse, withdrawn: Iterable[date], left: list[ReadHistory]) -> ReadHistory | None:
    days = reduce(Days.without, withdrawn, Days.from_bytes(use.first_day, use.days))
    if left:
        reading = reduce(or_, left)
        return reading._replace(days=reading.days | days)
    if not days.bits:
        return None
    last = datetime.combine(days.last, time.max, UTC)
    return ReadHistory(last, last, NAMED, days)
