"""What consumers depend on: what they declared, against what they were seen reading."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from django.db.models import Q, QuerySet
from django.utils import timezone

from governance.engine.paths import FieldPath, contains, format_path, overlaps, parse_path
from governance.engine.standing import QUIET_DAYS
from governance.models import Consumer, Deprecation, FieldUse, Subscription, Track, User
from governance.services import rosters, standings
from governance.services.coverage import coverage_of
from governance.services.rosters import Place
from governance.services.standings import Party


class Match(StrEnum):
    UNDECLARED = "undeclared"  # read, and not subscribed to
    CONFIRMED = "confirmed"  # subscribed to, and read
    UNSEEN = "unseen"  # subscribed to, and not read although logs are complete
    UNKNOWN = "unknown"  # subscribed to, and logs cannot say


@dataclass(frozen=True, slots=True)
class Line:
    field: str  # empty for the whole contract
    match: Match
    last_read_at: datetime | None = None
    evidence: str | None = None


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


def deprecations_reaching(consumers: QuerySet[Consumer]) -> set[int]:
    """The ids of the open deprecations that affect any of these consumers, without assessing one."""
    paths: defaultdict[int, set[FieldPath]] = defaultdict(set)
    live = Subscription.objects.filter(consumer__in=consumers, ended_at=None)
    for track_id, fields in live.values_list("track", "fields"):
        paths[track_id].update(map(parse_path, fields or [""]))
    running = Deprecation.objects.filter(state=Deprecation.State.OPEN)
    seen = FieldUse.objects.filter(reader__consumers__in=consumers, track__in=running.values("track"))
    for track_id, field in seen.values_list("track", "field").distinct():
        paths[track_id].add(parse_path(field))
    return {
        pk
        for pk, track_id, field in running.values_list("id", "track", "field")
        if any(overlaps(parse_path(field), path) for path in paths[track_id])
    }


def migrations(consumers: QuerySet[Consumer]) -> list[tuple[Deprecation, Party]]:
    """Each of these consumers' parts in the open deprecations, the nearest sunset first."""
    reaching = standings.deprecations().filter(pk__in=deprecations_reaching(consumers))
    return standings.parts_of(set(consumers.values_list("id", flat=True)), reaching)


def outstanding(consumers: QuerySet[Consumer]) -> list[tuple[Deprecation, Place]]:
    """The migrations that these consumers still owe, from the rosters: for lists, and never for a notice."""
    ids = set(consumers.values_list("id", flat=True))
    reaching = rosters.of(Deprecation.objects.filter(pk__in=deprecations_reaching(consumers)))
    owed = [(each.deprecation_id, place) for each in reaching for place in each.remaining if place.consumer_id in ids]
    found = Deprecation.objects.select_related("contract", "track").in_bulk({pk for pk, _ in owed})
    return [(found[pk], place) for pk, place in owed]


def undeclared(consumer: Consumer, track: Track) -> list[str]:
    return [field for each in of(consumer) if each.track == track for field in each.undeclared]


def of(consumer: Consumer) -> list[Dependency]:
    """One entry for each served major that it subscribes to or was seen reading."""
    live = {each.track_id: each for each in consumer.subscriptions.filter(ended_at=None)}
    reads = _latest_reads(consumer)
    served = Track.objects.filter(pk__in={*live, *reads}, retired_at=None).select_related("contract__team", "head")
    tracks = list(served.order_by("contract__slug", "major"))
    coverage = coverage_of(track.contract_id for track in tracks)
    window, now = timedelta(days=QUIET_DAYS[consumer.cadence]), timezone.now()
    return [
        _compare(track, live.get(track.pk), reads[track.pk], coverage[track.contract_id].reaches_back(window, now))
        for track in tracks
    ]


def _latest_reads(consumer: Consumer) -> defaultdict[int, dict[FieldPath, tuple[datetime, str]]]:
    reads: defaultdict[int, dict[FieldPath, tuple[datetime, str]]] = defaultdict(dict)
    uses = FieldUse.objects.filter(reader__consumers=consumer).order_by("last_read_at")
    for track_id, field, at, evidence in uses.values_list("track", "field", "last_read_at", "last_evidence"):
        reads[track_id][parse_path(field)] = (at, evidence)
    return reads


def _compare(
    track: Track, subscription: Subscription | None, reads: dict[FieldPath, tuple[datetime, str]], covered: bool
) -> Dependency:
    declared = subscription.paths if subscription else ()
    lines = [
        Line(
            format_path(path),
            Match.CONFIRMED if any(contains(own, path) for own in declared) else Match.UNDECLARED,
            *read,
        )
        for path, read in reads.items()
        if not path or track.current.parsed.find(path)  # reads of a field since removed are history
    ]
    unread = [own for own in declared if not any(overlaps(own, path) for path in reads)]
    lines += [Line(format_path(own), Match.UNSEEN if covered else Match.UNKNOWN) for own in unread]
    return Dependency(track, subscription, sorted(lines, key=lambda line: (list(Match).index(line.match), line.field)))
