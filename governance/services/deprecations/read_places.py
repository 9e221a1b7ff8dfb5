"""Where a consumer reads a deprecated field: its dbt models, dashboards, applications and files, and through what."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Max

from governance.engine.paths import overlaps, parse_path
from governance.engine.usage import via
from governance.engine.usage.names import Names
from governance.engine.usage.read_places import ReadPlace, ReadPlaces
from governance.engine.usage.tag_words import PlaceKind, describe
from governance.models import CodeUse, DailyRead, Deprecation, Reader
from governance.services.deprecations.usage_rows import UsageRow

Entry = tuple[Deprecation, UsageRow]


class _Way(NamedTuple):
    view: str
    evidence: str
    last_at: datetime


def of(entries: Sequence[Entry]) -> list[ReadPlaces]:
    """One for each entry, in three queries. The places that must change come before those that read through a view."""
    reading = [party for _, party in entries if party.uses]
    ways, readers = _ways(reading), _readers({use.reader_id for party in reading for use in party.uses})
    files = _files(entries)
    found = []
    for deprecation, party in entries:
        own = files[deprecation.track_id, party.consumer.pk] if party.consumer else []
        places = [*_built(party, readers), *_in_logs(party, ways, readers), *_in_code(deprecation, own)]
        places.sort(key=lambda place: bool(place.through))
        found.append(ReadPlaces(tuple(places), _to_change(party, places)))
    return found


def _to_change(party: UsageRow, places: Iterable[ReadPlace]) -> tuple[str, ...]:
    """The view that a query names may only be built on the one that names the field."""
    labels = []
    for view, way in {place.through: place.way for place in places if place.through}.items():
        labels += [step.label for step in party.reach.views_behind(view)] or [way]
    return tuple(dict.fromkeys(labels))


def _ways(parties: Sequence[UsageRow]) -> dict[int, list[_Way]]:
    if not parties:
        return {}
    found: defaultdict[int, list[_Way]] = defaultdict(list)
    ids, since = {use.id for party in parties for use in party.uses}, min(map(_window_start, parties)).date()
    recent = DailyRead.objects.filter(use__in=ids, day__gte=since)
    rows = recent.values_list("use", "via", "evidence").annotate(Max("last_at"))
    for use_id, written, evidence, last_at in rows:
        found[use_id] += [_Way(view, evidence, last_at) for view in via.ways_in(written)]
    return found


def _readers(ids: set[int]) -> dict[int, Names]:
    rows = Reader.objects.filter(pk__in=ids).values_list("pk", "login", "application", "tags")
    return {pk: Names(login, application, tuple(tags)) for pk, login, application, tags in rows}


def _files(entries: Sequence[Entry]) -> defaultdict[tuple[int, int], list[CodeUse]]:
    consumers = {party.consumer.pk for _, party in entries if party.consumer}
    tracks = {deprecation.track_id for deprecation, _ in entries}
    found = defaultdict(list)
    for use in CodeUse.objects.filter(consumer__in=consumers, track__in=tracks).order_by("repository", "file", "line"):
        found[use.track_id, use.consumer_id].append(use)
    return found


def _built(party: UsageRow, readers: dict[int, Names]) -> list[ReadPlace]:
    """The views that it defines on the field, and the tables that it builds from it, unless dbt's tags name them."""
    found = {}
    for step in party.steps:
        for use in step.reads_among(party.consumer, party.uses):
            reading = use.reading
            is_live = step.build.is_view or reading.last_read_at >= _window_start(party)
            if step.is_first and is_live and describe(readers[use.reader_id]).kind is not PlaceKind.DBT:
                kind, label = PlaceKind.TABLE, f"the job that builds {step.table}"
                if step.build.is_view:
                    kind, label = PlaceKind.VIEW, f"the definition of the view {step.table}"
                found[label] = ReadPlace(kind.value, step.table, label, reading.last_evidence, reading.last_read_at)
    return list(found.values())


def _in_logs(party: UsageRow, ways: dict[int, list[_Way]], readers: dict[int, Names]) -> list[ReadPlace]:
    """The latest first. A place that had stopped a whole quiet window before the last read is left out."""
    if party.reading is None:
        return []
    since = _window_start(party)
    if (claim := party.undone_claim) and not party.feeds:
        since = max(since, min(claim.created_at, party.reading.last_read_at))
    latest: dict[tuple[str, str], ReadPlace] = {}
    for place in sorted(_seen(party, ways, readers), key=lambda place: place.last_at, reverse=True):
        if place.last_at >= since:
            latest.setdefault((place.label, place.through), place)
    return list(latest.values())


def _window_start(party: UsageRow) -> datetime:
    return max(use.reading.last_read_at for use in party.uses) - party.window


def _seen(party: UsageRow, ways: dict[int, list[_Way]], readers: dict[int, Names]) -> Iterator[ReadPlace]:
    for use in party.uses:
        if not use.sighting:
            kind, name, label = describe(readers[use.reader_id])
            for view, evidence, last_at in ways.get(use.id, ()):
                yield ReadPlace(kind.value, name, label, evidence, last_at, through=view)


def _in_code(deprecation: Deprecation, uses: Iterable[CodeUse]) -> list[ReadPlace]:
    found = {}
    for use in uses:
        if overlaps(deprecation.path, parse_path(use.field)):
            label = f"file {use} in {use.repository}" if use.repository else f"file {use}"
            found[label] = ReadPlace(PlaceKind.FILE.value, use.file, label, use.evidence, use.checked_at, line=use.line)
    return list(found.values())
