"""Finding the served majors that govern a subject."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from functools import lru_cache

from django.db.models import Count, Max, Q, QuerySet, Sum

from governance.engine.usage.topics import Subject, subjects_of
from governance.models import Track
from governance.models.compiled import compiled

_OF_VERSION: dict[tuple[int, datetime], set[str]] = {}  # so that one publish does not have every contract parsed again


def index() -> dict[str, list[int]]:
    """The ids of tracks, by subject. It is built once in each process, and again when a publish has changed it."""
    return _index(*_served().aggregate(Count("pk"), Sum("head_id"), Max("head__published_at")).values())


def governing(subjects: Iterable[Subject], known: dict[str, list[int]]) -> list[Track]:
    """`known` is the index."""
    ids = {pk for subject in subjects for name in subject.governing_names for pk in known.get(name, ())}
    return _by_ids(ids)


@compiled
def _by_ids(ids: Collection[int]) -> QuerySet[Track]:
    return _served().filter(pk__in=ids).select_related("contract__team", "head")


@lru_cache(maxsize=1)
def _index(*state: object) -> dict[str, list[int]]:
    found = defaultdict(list)
    tracks = _served().filter(Q(head__document__icontains="kafka") | Q(head__document__contains="subject"))
    for track in tracks.select_related("head").iterator():
        key = (track.current.pk, track.current.published_at)
        if key not in _OF_VERSION:
            parsed = track.current.parsed
            _OF_VERSION[key] = {name for table in parsed.tables for name in subjects_of(parsed, table)}
        for name in _OF_VERSION[key]:
            found[name].append(track.pk)
    return dict(found)


def _served() -> QuerySet[Track]:
    return Track.objects.filter(retired_at=None, head__isnull=False)
