"""Where each deprecation stands: the rows of its usage table, and what blocks it.

Any number of deprecations are assessed in the same few queries, from summaries and never from daily reads.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import reduce
from operator import or_
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from governance.engine import removal, standing
from governance.engine.coverage import Coverage
from governance.engine.paths import parse_path
from governance.engine.policy import RemoveWhen
from governance.engine.reading import Reading
from governance.engine.standing import Claims, Status
from governance.engine.timeline import Stage
from governance.engine.verdict import Announcement
from governance.models import Consumer, Deprecation, Notice, Reply
from governance.notices.kinds import STAGES
from governance.services.audience import Member, Use, audiences
from governance.services.coverage import coverage_of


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
    wanted = defaultdict(list)
    for each in chosen:
        wanted[each.track].append(each.path)
    members, coverage = audiences(wanted), coverage_of({each.contract_id for each in chosen})
    said = _Said(chosen)
    return [_assess(each, members[each.track_id], coverage[each.contract_id], said, now) for each in chosen]


class _Said:
    """What each consumer said, and was sent, by deprecation and consumer."""

    def __init__(self, chosen: list[Deprecation]) -> None:
        self.replies: defaultdict[tuple[int, int | None], list[Reply]] = defaultdict(list)
        self.notices: defaultdict[tuple[int, int | None], list[Written]] = defaultdict(list)
        for reply in Reply.objects.filter(deprecation__in=chosen):
            self.replies[reply.deprecation_id, reply.consumer_id].append(reply)
        notices = Notice.objects.filter(deprecation__in=chosen, consumer__isnull=False).order_by("id")
        for deprecation_id, consumer_id, *rest in notices.values_list("deprecation", "consumer", *Written._fields):
            self.notices[deprecation_id, consumer_id].append(Written(*rest))


def _assess(
    deprecation: Deprecation, members: list[Member], coverage: Coverage, said: _Said, now: datetime
) -> Assessment:
    affected = (member for member in members if member.depends_on(deprecation.path))
    parties = [_party(deprecation, member, coverage, said, now) for member in affected]
    parties.sort(key=lambda party: list(Status).index(party.status))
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
