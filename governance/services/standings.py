"""Where each deprecation stands: the rows of its usage table, and what blocks it.

Any number of deprecations are assessed in the same few queries, from summaries and never from daily reads.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import reduce
from operator import or_
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from governance.engine import removal, standing
from governance.engine.coverage import Coverage
from governance.engine.paths import FieldPath, parse_path
from governance.engine.policy import RemoveWhen
from governance.engine.reading import Reading
from governance.engine.standing import Claims, Status
from governance.engine.timeline import Stage
from governance.engine.verdict import Announcement
from governance.models import Consumer, Deprecation, Notice, Reply, Track
from governance.notices.kinds import STAGES
from governance.services.audience import Member, Use, audiences
from governance.services.coverage import coverage_of

STATUS_ORDER = {status: place for place, status in enumerate(Status)}
ANY_CONSUMER = Q(consumer__isnull=False)


class Written(NamedTuple):
    """A notice that was written for a consumer, whether or not it has arrived."""

    id: int
    key: str
    kind: str
    created_at: datetime
    sent_at: datetime | None
    read_at: datetime | None


@dataclass(frozen=True)
class Party:
    """One row of a usage table. `consumer` is None for an unregistered login."""

    name: str
    consumer: Consumer | None
    subscribed: bool
    uses: list[Use]
    reading: Reading | None
    window: timedelta
    status: Status
    replies: list[Reply]
    notices: list[Written]

    @property
    def last_read_at(self) -> datetime | None:
        return self.reading.last_read_at if self.reading else None

    @property
    def logins(self) -> list[str]:
        """The logins that it was seen reading as, the latest first."""
        ordered = sorted(self.uses, key=lambda use: use.reading.last_read_at, reverse=True)
        return list(dict.fromkeys(use.login for use in ordered))

    @property
    def untold(self) -> bool:
        if self.consumer is None or self.replies:
            return False
        # An unclaimed consumer's notices go to the producer's own team, which tells nobody.
        reached = any(each.kind in STAGES and (each.sent_at or each.read_at) for each in self.notices)
        return self.consumer.unclaimed or not reached

    @property
    def undone_claim(self) -> Reply | None:
        """Its latest claim to be done, if a read since has proved it wrong."""
        claims = [reply for reply in self.replies if reply.kind in Reply.CLAIMS]
        return claims[-1] if claims and self.status is Status.ACTIVE else None


@dataclass(frozen=True)
class Assessment:
    deprecation: Deprecation
    parties: list[Party]  # those that remain come first
    coverage: Coverage
    blockers: tuple[str, ...]
    now: datetime

    @property
    def ready(self) -> bool:
        return self.deprecation.is_open and not self.blockers

    @property
    def stage(self) -> Stage:
        return self.deprecation.timeline.stage(self.now)

    @property
    def overdue(self) -> bool:
        return self.stage is Stage.SUNSET and bool(self.blockers)

    @property
    def remaining(self) -> list[Party]:
        return [party for party in self.parties if party.status.remains]

    def as_announcement(self) -> Announcement:
        return Announcement(
            path=self.deprecation.path,
            sunset=self.deprecation.sunset,
            change_key=self.deprecation.change_key,
            replacements=tuple(map(parse_path, self.deprecation.replacements)),
            blockers=self.blockers,
        )


def deprecations() -> QuerySet[Deprecation]:
    """Deprecations with all that assessing and naming them needs."""
    return Deprecation.objects.select_related("track", "successor", "contract__team", "contract__owner")


def assess(deprecation: Deprecation, now: datetime | None = None) -> Assessment:
    return assess_all([deprecation], now)[0]


def assess_all(chosen: Iterable[Deprecation], now: datetime | None = None) -> list[Assessment]:
    chosen, now = list(chosen), now or timezone.now()
    members, coverage = audiences(_paths(chosen)), coverage_of({each.contract_id for each in chosen})
    said = _Said(chosen)
    return [_assess(each, members[each.track_id], coverage[each.contract_id], said, now) for each in chosen]


def parts_of(consumer_ids: Collection[int], chosen: Iterable[Deprecation]) -> list[tuple[Deprecation, Party]]:
    """Only these consumers' rows, which is far less work, and says nothing of what blocks a deprecation."""
    chosen, now = list(chosen), timezone.now()
    members, coverage = audiences(_paths(chosen), consumer_ids), coverage_of({each.contract_id for each in chosen})
    said = _Said(chosen, Q(consumer__in=consumer_ids))
    return [
        (each, party)
        for each in chosen
        for party in _parties(each, members[each.track_id], coverage[each.contract_id], said, now)
    ]


def _paths(chosen: list[Deprecation]) -> dict[Track, list[FieldPath]]:
    wanted = defaultdict(list)
    for each in chosen:
        wanted[each.track].append(each.path)
    return wanted


class _Said:
    """What each consumer said, and was sent, by deprecation and consumer."""

    def __init__(self, chosen: list[Deprecation], whose: Q = ANY_CONSUMER) -> None:
        self.replies: defaultdict[tuple[int, int | None], list[Reply]] = defaultdict(list)
        self.notices: defaultdict[tuple[int, int | None], list[Written]] = defaultdict(list)
        for reply in Reply.objects.filter(whose, deprecation__in=chosen):
            self.replies[reply.deprecation_id, reply.consumer_id].append(reply)
        notices = Notice.objects.filter(whose, deprecation__in=chosen).order_by("id")
        for deprecation_id, consumer_id, *rest in notices.values_list("deprecation", "consumer", *Written._fields):
            self.notices[deprecation_id, consumer_id].append(Written(*rest))


def _assess(
    deprecation: Deprecation, members: list[Member], coverage: Coverage, said: _Said, now: datetime
) -> Assessment:
    parties = _parties(deprecation, members, coverage, said, now)
    blockers = removal.blockers(
        RemoveWhen(deprecation.track.remove_when),
        parties,
        coverage,
        sunset=deprecation.sunset,
        today=now.astimezone(timezone.get_default_timezone()).date(),
        now=now,
        overridden=deprecation.overridden_at is not None,
        field_stays=deprecation.field_stays,
    )
    return Assessment(deprecation, parties, coverage, blockers if deprecation.is_open else (), now)


def _parties(
    deprecation: Deprecation, members: list[Member], coverage: Coverage, said: _Said, now: datetime
) -> list[Party]:
    path = deprecation.path
    parties = [_party(deprecation, member, coverage, said, now) for member in members if member.depends_on(path)]
    return sorted(parties, key=lambda party: STATUS_ORDER[party.status])


def _party(deprecation: Deprecation, member: Member, coverage: Coverage, said: _Said, now: datetime) -> Party:
    consumer, uses = member.consumer, member.uses_of(deprecation.path)
    key = (deprecation.pk, consumer.pk if consumer else None)
    reading = reduce(or_, (use.reading for use in uses)) if uses else None
    window = standing.quiet_window(consumer.cadence if consumer else None, reading)
    latest = {reply.kind: reply.created_at for reply in said.replies[key]}
    claims = Claims(latest.get(Reply.Kind.MIGRATED), latest.get(Reply.Kind.NOT_NEEDED))
    return Party(
        name=member.name,
        consumer=consumer,
        subscribed=member.subscribes_to(deprecation.path),
        uses=uses,
        reading=reading,
        window=window,
        status=standing.status(reading, claims, window, coverage, now, field_stays=deprecation.field_stays),
        replies=said.replies[key],
        notices=said.notices[key],
    )
