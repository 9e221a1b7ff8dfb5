"""Where each deprecation stands: the rows of its usage table, and what blocks it.

Any number of deprecations are assessed in the same few queries, from summaries and never from daily reads.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, reduce
from operator import or_
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from governance.engine.changes.verdict import Announcement
from governance.engine.deprecations import removal, statuses
from governance.engine.deprecations.coverage import Coverage
from governance.engine.deprecations.doubts import Doubt
from governance.engine.deprecations.read_history import ReadHistory
from governance.engine.deprecations.statuses import Blindness, Claims, Status
from governance.engine.paths import FieldPath, parse_path
from governance.engine.policy import RemoveWhen
from governance.engine.timeline import Stage
from governance.models import Consumer, Deprecation, Notice, Reply, Track
from governance.models.compiled import compiled
from governance.notices.kinds import STAGES
from governance.services.deprecations import doubts
from governance.services.deprecations.doubts import Accepted, DoubtRow
from governance.services.usage.coverage import coverage_of, of_field
from governance.services.usage.dependents import Member, Use, audiences

STATUS_ORDER = {status: place for place, status in enumerate(Status)}
NO_CLAIMS = Claims()


class NoticeRecord(NamedTuple):
    """A notice that was written for a consumer, whether or not it has arrived."""

    id: int
    key: str
    kind: str
    created_at: datetime
    sent_at: datetime | None
    read_at: datetime | None
    overtaken_at: datetime | None


class UsageRow(NamedTuple):
    """One row of a usage table. `consumer` is None for an unregistered login."""

    name: str
    consumer: Consumer | None
    subscribed: bool
    uses: list[Use]
    reading: ReadHistory | None
    window: timedelta
    status: Status
    blindness: Blindness | None
    replies: list[Reply]
    notices: list[NoticeRecord]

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
        if not self.replies or self.status is not Status.ACTIVE:
            return None
        return next(reversed(standing_claims(self.replies)), None)


@dataclass(frozen=True)
class Assessment:
    deprecation: Deprecation
    parties: list[UsageRow]  # those that remain come first
    coverage: Coverage  # what logs show
    counted: Coverage  # the same, with the accepted gaps filled
    doubts: list[DoubtRow]
    blockers: tuple[str, ...]
    now: datetime

    @property
    def ready(self) -> bool:
        return self.deprecation.is_open and not self.blockers

    @cached_property
    def stage(self) -> Stage:
        return self.deprecation.timeline.stage(self.now)

    @property
    def overdue(self) -> bool:
        return self.stage is Stage.SUNSET and bool(self.blockers)

    @cached_property
    def remaining(self) -> list[UsageRow]:
        return [party for party in self.parties if party.status.remains]

    @cached_property
    def open_doubts(self) -> list[Doubt]:
        return [row.doubt for row in self.doubts if not row.accepted]

    @property
    def explained_blockers(self) -> tuple[str, ...]:
        """Each doubt with how to clear it, for a reader who does not have the list of doubts."""
        explained = {doubt.message: doubt.explained for doubt in self.open_doubts}
        return tuple(explained.get(blocker, blocker) for blocker in self.blockers)

    def as_announcement(self) -> Announcement:
        return Announcement(
            path=self.deprecation.path,
            sunset=self.deprecation.sunset,
            change_key=self.deprecation.change_key,
            replacements=tuple(map(parse_path, self.deprecation.replacements)),
            blockers=self.explained_blockers,
        )


def deprecations() -> QuerySet[Deprecation]:
    """Deprecations with all that assessing and naming them needs."""
    return Deprecation.objects.select_related("track", "successor", "contract__team", "contract__owner")


@compiled
def by_ids(ids: Collection[int]) -> QuerySet[Deprecation]:
    return deprecations().filter(pk__in=ids)


@compiled
def open_in(contract_ids: Collection[int]) -> QuerySet[Deprecation]:
    return deprecations().filter(contract__in=contract_ids, state=Deprecation.State.OPEN)


@compiled
def named(ids: Collection[int]) -> QuerySet[Deprecation]:
    """With enough to name them, and not to assess them."""
    return Deprecation.objects.filter(pk__in=ids).select_related("contract", "track", "successor")


def assess(deprecation: Deprecation, now: datetime | None = None) -> Assessment:
    return assess_all([deprecation], now)[0]


def assess_all(chosen: Iterable[Deprecation], now: datetime | None = None) -> list[Assessment]:
    chosen, now = list(chosen), now or timezone.now()
    facts = _Facts(chosen, now)
    raised = doubts.about_sources([each for each in chosen if each.is_open], facts.counted, now)
    return [_assess(each, facts, raised.get(each.pk, [])) for each in chosen]


def parts_of(consumer_ids: Collection[int], chosen: Iterable[Deprecation]) -> list[tuple[Deprecation, UsageRow]]:
    """Only these consumers' rows, which is far less work, and says nothing of what blocks a deprecation."""
    chosen = list(chosen)
    facts = _Facts(chosen, timezone.now(), consumer_ids)
    return [(each, party) for each in chosen for party in _parties(each, facts)]


def _paths(chosen: list[Deprecation]) -> dict[Track, list[FieldPath]]:
    wanted = defaultdict(list)
    for each in chosen:
        wanted[each.track].append(each.path)
    return wanted


def _coverage_by_deprecation(chosen: list[Deprecation]) -> dict[int, Coverage]:
    by_contract = coverage_of({each.contract_id for each in chosen})
    return {each.pk: of_field(by_contract[each.contract_id], each.track, each.path) for each in chosen}


class _Facts:
    """All that is stored about some deprecations' readers, logs and acceptances. `among` narrows the consumers."""

    def __init__(self, chosen: list[Deprecation], now: datetime, among: Collection[int] | None = None) -> None:
        self.now = now
        self.members = audiences(_paths(chosen), among)
        self.logs = _coverage_by_deprecation(chosen)
        self.accepted: dict[int, Accepted] = doubts.accepted_for(chosen)
        self.counted = {pk: self.accepted[pk].fill(logs) for pk, logs in self.logs.items()}
        # What each consumer said, and was sent, by deprecation and consumer.
        self.replies: defaultdict[tuple[int, int | None], list[Reply]] = defaultdict(list)
        self.notices: defaultdict[tuple[int, int | None], list[NoticeRecord]] = defaultdict(list)
        ids = [each.pk for each in chosen]
        for reply in _replies(ids, among):
            self.replies[reply.deprecation_id, reply.consumer_id].append(reply)
        for row in _notices(ids, among):
            self.notices[row[:2]].append(NoticeRecord._make(row[2:]))


@compiled
def _replies(deprecation_ids: Collection[int], among: Collection[int] | None) -> QuerySet[Reply]:
    found = Reply.objects.filter(deprecation__in=deprecation_ids)
    return found if among is None else found.filter(consumer__in=among)


@compiled
def _notices(deprecation_ids: Collection[int], among: Collection[int] | None) -> QuerySet[Notice, Any]:
    found = Notice.objects.filter(deprecation__in=deprecation_ids).order_by("id")
    found = found.exclude(consumer=None) if among is None else found.filter(consumer__in=among)
    return found.values_list("deprecation", "consumer", *NoticeRecord._fields)


def _assess(deprecation: Deprecation, facts: _Facts, raised: list[Doubt]) -> Assessment:
    pk, now = deprecation.pk, facts.now
    parties, rows = _parties(deprecation, facts), facts.accepted[pk].rows(raised)
    blockers = removal.blockers(
        RemoveWhen(deprecation.track.remove_when),
        parties,
        [row.doubt for row in rows if not row.accepted],
        sunset=deprecation.sunset,
        today=now.astimezone(timezone.get_default_timezone()).date(),
        overridden=deprecation.overridden_at is not None,
        field_stays=deprecation.field_stays,
    )
    if not deprecation.is_open:
        blockers = ()
    return Assessment(deprecation, parties, facts.logs[pk], facts.counted[pk], rows, blockers, now)


def _parties(deprecation: Deprecation, facts: _Facts) -> list[UsageRow]:
    path, parties = deprecation.path, []
    window_end = statuses.window_end(facts.counted[deprecation.pk], facts.now)
    for member in facts.members[deprecation.track_id]:
        subscribed, uses = member.subscribes_to(path), member.uses_of(path)
        if subscribed or uses:
            parties.append(_party(deprecation, member, subscribed, uses, window_end, facts))
    return sorted(parties, key=lambda party: STATUS_ORDER[party.status])


def _party(
    deprecation: Deprecation, member: Member, subscribed: bool, uses: list[Use], window_end: datetime, facts: _Facts
) -> UsageRow:
    consumer = member.consumer
    key = (deprecation.id, consumer.id if consumer else None)
    reading = reduce(or_, [use.reading for use in uses]) if uses else None
    window, replies = _window(member, uses, reading, window_end), facts.replies[key]
    blindness = _blindness(deprecation, member, window, facts)
    status = statuses.status(
        reading, _claims(replies), window_end - window, blindness, field_stays=deprecation.field_stays
    )
    notices = facts.notices[key]
    return UsageRow(member.name, consumer, subscribed, uses, reading, window, status, blindness, replies, notices)


def _window(member: Member, uses: list[Use], reading: ReadHistory | None, window_end: datetime) -> timedelta:
    window = statuses.quiet_window(member.consumer.cadence if member.consumer else None, reading)
    for use in uses:
        if use.kept and reading:
            window = max(window, use.kept.needed(use.reading, reading.last_read_at, window_end))
    return window


def _blindness(deprecation: Deprecation, member: Member, window: timedelta, facts: _Facts) -> Blindness | None:
    if not statuses.covers_window(window, facts.logs[deprecation.pk], facts.counted[deprecation.pk], facts.now):
        return Blindness.SHORT_LOGS
    if not member.identified:
        return Blindness.UNIDENTIFIED
    return None


def standing_claims(replies: Iterable[Reply]) -> list[Reply]:
    """A consumer's claims to be done, without those that it has taken back."""
    claims: list[Reply] = []
    for reply in replies:
        if reply.kind == Reply.Kind.WITHDRAWN:
            claims.clear()
        elif reply.kind in Reply.CLAIMS:
            claims.append(reply)
    return claims


def _claims(replies: list[Reply]) -> Claims:
    if not replies:
        return NO_CLAIMS
    latest = {reply.kind: reply.created_at for reply in standing_claims(replies)}
    return Claims(latest.get(Reply.Kind.MIGRATED), latest.get(Reply.Kind.NOT_NEEDED))
