"""What consumers depend on: what they declared, against what they were seen reading."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import chain
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from governance.engine.deprecations.statuses import QUIET_DAYS
from governance.engine.paths import FieldPath, contains, format_path, overlaps, parse_path
from governance.engine.usage.names import Names
from governance.engine.usage.tag_words import place_of
from governance.models import Consumer, Deprecation, FieldEntry, FieldUse, Reader, Sighting, Subscription, Track, User
from governance.models.compiled import compiled
from governance.notices.kinds import DOWNSTREAM
from governance.services.deprecations import assessment_cache, assessments
from governance.services.deprecations.assessment_cache import CachedRow
from governance.services.deprecations.usage_rows import UsageRow
from governance.services.usage.coverage import coverage_of, of_field
from governance.services.usage.downstream import Route


class Match(StrEnum):
    UNDECLARED = "undeclared"  # read, and not subscribed to
    CONFIRMED = "confirmed"  # subscribed to, and read
    UNSEEN = "unseen"  # subscribed to, and not read although logs are complete
    UNKNOWN = "unknown"  # subscribed to, and logs cannot say


class Seen(NamedTuple):
    at: datetime
    evidence: str
    listed: bool  # among the track's present fields, which spares parsing its document
    places: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Line:
    field: str  # empty for the whole contract
    match: Match
    last_read_at: datetime | None = None
    evidence: str | None = None
    places: tuple[str, ...] = ()  # the dbt models, dashboards and applications behind its reads, the latest first


@dataclass(frozen=True)
class Dependency:
    track: Track
    subscription: Subscription | None
    lines: list[Line]

    @property
    def undeclared(self) -> list[str]:
        return [line.field for line in self.lines if line.match is Match.UNDECLARED]


def spoken_for_by(user: User) -> QuerySet[Consumer]:
    """The live consumers of a person's teams, and those that name them as the contact."""
    theirs = Q(team__in=user.team_ids, unclaimed=False) | Q(contact__iexact=user.email)
    return Consumer.objects.filter(theirs, archived_at=None)


def ids_spoken_for_by(user: User) -> list[int]:
    return list(spoken_for_by(user).order_by().values_list("id", flat=True))


def deprecations_reaching(consumer_ids: Collection[int]) -> set[int]:
    """The ids of the open deprecations that affect any of these consumers, without assessing one."""
    declared = ((pk, field, path) for pk, field, paths in _declared(consumer_ids) for path in paths or [""])
    seen = _seen(consumer_ids)
    found = {pk for pk, field, path in chain(declared, seen) if overlaps(parse_path(field), parse_path(path))}
    return found | _on_sources_that_saw(consumer_ids)


def _on_sources_that_saw(consumer_ids: Collection[int]) -> set[int]:
    """A replication client, or a reader whose statement was unclear, may read any contract of its source."""
    sightings = Sighting.objects.filter(reader__consumers__in=consumer_ids)
    sources = set(sightings.values_list("batch__source", flat=True).distinct())
    if not sources:
        return set()
    bound = Q(contract__bindings__source__in=sources, contract__bindings__unbound_at=None)
    return set(Deprecation.objects.filter(bound, state=Deprecation.State.OPEN).values_list("id", flat=True))


@compiled
def _declared(consumer_ids: Collection[int]) -> QuerySet[Deprecation, Any]:
    theirs = Q(track__subscriptions__consumer__in=consumer_ids, track__subscriptions__ended_at=None)
    found = Deprecation.objects.filter(theirs, state=Deprecation.State.OPEN).order_by()
    return found.values_list("id", "field", "track__subscriptions__fields")


@compiled
def _seen(consumer_ids: Collection[int]) -> QuerySet[Deprecation, Any]:
    found = Deprecation.objects.filter(track__uses__reader__consumers__in=consumer_ids, state=Deprecation.State.OPEN)
    return found.order_by().values_list("id", "field", "track__uses__field").distinct()


def migrations(consumer_ids: Collection[int]) -> list[tuple[Deprecation, UsageRow]]:
    """Each of these consumers' parts in the open deprecations, the nearest sunset first."""
    return assessments.parts_of(consumer_ids, assessments.by_ids(deprecations_reaching(consumer_ids)))


def downstream_of(consumer: Consumer) -> list[tuple[Deprecation, list[Route]]]:
    """The open deprecations of which it was told that they reach it through other tables, and still do."""
    told = consumer.notices.filter(key__endswith=DOWNSTREAM, deprecation__state=Deprecation.State.OPEN)
    ids = set(told.values_list("deprecation", flat=True))
    assessed = assessments.assess_all(assessments.by_ids(ids)) if ids else []
    return [(each.deprecation, each.downstream[consumer]) for each in assessed if consumer in each.downstream]


def outstanding(consumer_ids: Collection[int]) -> list[tuple[int, CachedRow]]:
    """The migrations that these consumers still owe, from the cache: for lists, and never for a notice."""
    theirs, reaching = set(consumer_ids), assessment_cache.by_ids(deprecations_reaching(consumer_ids))
    return [(of.deprecation_id, place) for of in reaching for place in of.remaining if place.consumer_id in theirs]


def with_deprecations(owed: Collection[tuple[int, CachedRow]]) -> list[tuple[Deprecation, CachedRow]]:
    """For the few of `outstanding` that a page shows."""
    found = {each.pk: each for each in assessments.named({pk for pk, _ in owed})}
    return [(found[pk], place) for pk, place in owed]


def undeclared(consumer: Consumer, track: Track) -> list[str]:
    return [field for each in of(consumer) if each.track == track for field in each.undeclared]


def of(consumer: Consumer) -> list[Dependency]:
    """One entry for each served major that it subscribes to or was seen reading."""
    live, reads = {each.track_id: each for each in _live_subscriptions(consumer.pk)}, _latest_reads(consumer)
    tracks = _served({*live, *reads})
    coverage = coverage_of(track.contract_id for track in tracks)
    window, now = timedelta(days=QUIET_DAYS[consumer.cadence]), timezone.now()
    identified, found = bool(reads), []
    for track in tracks:
        subscription, logs = live.get(track.pk), coverage[track.contract_id]
        declared = subscription.paths if subscription and identified else ()
        covered = {path for path in declared if of_field(logs, track, path).reaches_back(window, now)}
        found.append(_compare(track, subscription, reads[track.pk], covered))
    return found


@compiled
def _live_subscriptions(consumer_id: int) -> QuerySet[Subscription]:
    return Subscription.objects.filter(consumer=consumer_id, ended_at=None)


@compiled
def _served(track_ids: Collection[int]) -> QuerySet[Track]:
    served = Track.objects.filter(pk__in=track_ids, retired_at=None).select_related("contract__team", "head")
    return served.order_by("contract__slug", "major")


@compiled
def _uses(consumer_id: int) -> QuerySet[FieldUse, Any]:
    entry = FieldEntry.objects.filter(track=OuterRef("track"), path=OuterRef("field"), removed=False)
    uses = FieldUse.objects.filter(reader__consumers=consumer_id).order_by("-last_read_at")
    return uses.values_list("track", "field", "reader", "last_read_at", "last_evidence", Exists(entry))


def _latest_reads(consumer: Consumer) -> defaultdict[int, dict[FieldPath, Seen]]:
    """A place that had stopped a whole quiet window before the last read is left out."""
    by_field = defaultdict(list)
    for track_id, field, *row in _uses(consumer.pk):
        by_field[track_id, field].append(row)
    places, window = _places(consumer.pk) if by_field else {}, timedelta(days=QUIET_DAYS[consumer.cadence])
    reads: defaultdict[int, dict[FieldPath, Seen]] = defaultdict(dict)
    for (track_id, field), rows in by_field.items():
        _, last_at, evidence, listed = rows[0]
        labels = dict.fromkeys(places.get(reader) for reader, at, _, _ in rows if at >= last_at - window)
        reads[track_id][parse_path(field)] = Seen(last_at, evidence, listed, tuple(filter(None, labels)))
    return reads


def _places(consumer_id: int) -> dict[int, str]:
    return {pk: place_of(Names(login, name, tuple(tags))) for pk, login, name, tags in _readers(consumer_id)}


@compiled
def _readers(consumer_id: int) -> QuerySet[Reader, Any]:
    return Reader.objects.filter(consumers=consumer_id).values_list("pk", "login", "application", "tags")


def _compare(
    track: Track, subscription: Subscription | None, reads: dict[FieldPath, Seen], covered: set[FieldPath]
) -> Dependency:
    declared = subscription.paths if subscription else ()
    lines = [
        Line(
            format_path(path),
            Match.CONFIRMED if any(contains(own, path) for own in declared) else Match.UNDECLARED,
            read.at,
            read.evidence,
            read.places,
        )
        for path, read in reads.items()
        if not path or read.listed or track.current.parsed.find(path)  # reads of a field since removed are history
    ]
    unread = [own for own in declared if not any(overlaps(own, path) for path in reads)]
    lines += [Line(format_path(own), Match.UNSEEN if own in covered else Match.UNKNOWN) for own in unread]
    return Dependency(track, subscription, sorted(lines, key=lambda line: (list(Match).index(line.match), line.field)))
