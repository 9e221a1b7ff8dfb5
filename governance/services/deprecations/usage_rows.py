"""The rows of a deprecation's usage table: who depends on the field, and where each stands."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from functools import cached_property, reduce
from operator import or_
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from governance.engine.deprecations import statuses, unclear_statements
from governance.engine.deprecations.doubts import Doubt
from governance.engine.deprecations.read_history import ReadHistory
from governance.engine.deprecations.statuses import Blindness, Claims, Status
from governance.engine.paths import FieldPath, overlaps
from governance.models import Consumer, Deprecation, FieldUse, Identity, Notice, Reply, Track
from governance.models.compiled import compiled
from governance.notices.kinds import DOWNSTREAM, STAGES
from governance.services.deprecations import doubts
from governance.services.deprecations.doubts import Accepted
from governance.services.usage import downstream
from governance.services.usage.coverage import coverage_of, of_field
from governance.services.usage.dependents import Member, Use, with_unclear_readers
from governance.services.usage.downstream import Reach, Route, Step, Subject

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
    doubt: Doubt | None = None  # about a statement of its own whose tables cannot be told
    steps: tuple[Step, ...] = ()  # the tables and views that it builds from the field
    feeds: str = ""  # what one of those feeds and who names that, where this alone keeps it active
    reach: Reach = downstream.NOWHERE  # all that the field feeds

    @property
    def label(self) -> str:
        """What people call it. `name` is what addresses and programs use."""
        return str(self.consumer or self.name)

    @property
    def last_read_at(self) -> datetime | None:
        return self.reading.last_read_at if self.reading else None

    @property
    def replicates(self) -> bool:
        return any(use.replicates for use in self.uses)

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


def _paths(chosen: list[Deprecation]) -> dict[Track, list[FieldPath]]:
    wanted = defaultdict(list)
    for each in chosen:
        wanted[each.track].append(each.path)
    return wanted


class Facts:
    """All that is stored about some deprecations' readers, logs and acceptances. `among` narrows the consumers."""

    def __init__(self, chosen: list[Deprecation], now: datetime, among: Collection[int] | None = None) -> None:
        self.now = now
        self.members = with_unclear_readers(_paths(chosen), among)
        self.by_contract = coverage_of({each.contract_id for each in chosen})
        self.logs = {each.pk: of_field(self.by_contract[each.contract_id], each.track, each.path) for each in chosen}
        self.accepted: dict[int, Accepted] = doubts.accepted_for(chosen)
        self.counted = {pk: self.accepted[pk].fill(logs) for pk, logs in self.logs.items()}
        ends = {pk: statuses.window_end(logs, now) for pk, logs in self.counted.items()}
        running = [each for each in chosen if each.is_open]
        reaches = downstream.reaches([Subject(each.track, each.path, ends[each.pk]) for each in running])
        self.reach = {each.pk: reach for each, reach in zip(running, reaches, strict=True)}
        # What each consumer said, and was sent, by deprecation and consumer.
        self.replies: defaultdict[tuple[int, int | None], list[Reply]] = defaultdict(list)
        self.notices: defaultdict[tuple[int, int | None], list[NoticeRecord]] = defaultdict(list)
        self.told_downstream: defaultdict[int, dict[int, list[NoticeRecord]]] = defaultdict(dict)
        ids = [each.pk for each in chosen]
        for reply in _replies(ids, None if any(reach.routes for reach in reaches) else among):
            self.replies[reply.deprecation_id, reply.consumer_id].append(reply)
        for row in _notices(ids, among):
            notice = NoticeRecord._make(row[2:])
            if notice.key.endswith(DOWNSTREAM):
                self.told_downstream[row[0]].setdefault(row[1], []).append(notice)
            else:
                self.notices[row[:2]].append(notice)

    @cached_property
    def known_by_tag_only(self) -> set[int]:
        """The consumers that claim a tag or an application, and to which no bare login's read has been matched."""
        ids = {member.consumer.pk for members in self.members.values() for member in members if member.consumer}
        claiming = Identity.objects.filter(consumer__in=ids).exclude(kind=Identity.Kind.LOGIN)
        by_login = FieldUse.objects.filter(reader__consumers=OuterRef("consumer"), reader__application="")
        return set(claiming.exclude(Exists(by_login.filter(reader__tags=[]))).values_list("consumer", flat=True))


@compiled
def _replies(deprecation_ids: Collection[int], among: Collection[int] | None) -> QuerySet[Reply]:
    found = Reply.objects.filter(deprecation__in=deprecation_ids)
    return found if among is None else found.filter(consumer__in=among)


@compiled
def _notices(deprecation_ids: Collection[int], among: Collection[int] | None) -> QuerySet[Notice, Any]:
    found = Notice.objects.filter(deprecation__in=deprecation_ids).order_by("id")
    found = found.exclude(consumer=None) if among is None else found.filter(consumer__in=among)
    return found.values_list("deprecation", "consumer", *NoticeRecord._fields)


def everyone(deprecation: Deprecation, facts: Facts) -> list[UsageRow]:
    """With the readers that `listed` leaves out."""
    path, parties = deprecation.path, []
    reach = facts.reach.get(deprecation.pk, downstream.NOWHERE)
    window_end = statuses.window_end(facts.counted[deprecation.pk], facts.now)
    for member in facts.members[deprecation.track_id]:
        subscribed, uses = member.subscribes_to(path), member.uses_of(path)
        party = None
        if subscribed or uses or member.unclear:
            party = _party(deprecation, member, subscribed, uses, window_end, facts)
        if party and member.unclear:
            party = _doubted(party, deprecation, member, window_end, facts)
        if reach.steps:
            party = _as_step(party, deprecation, member, window_end, facts)
        if party:
            parties.append(party._replace(reach=reach) if reach.steps else party)
    return parties


def _as_step(
    party: UsageRow | None, deprecation: Deprecation, member: Member, window_end: datetime, facts: Facts
) -> UsageRow | None:
    """While someone downstream names what it feeds, it is active, whatever was answered or ignored for it.

    That lasts as long as it defines a view, or has read the field within its quiet window. Where the field stays,
    the step goes on reading it for good, so its word has to do.
    """
    reach, path = facts.reach[deprecation.pk], deprecation.path
    uses = member.uses_of(path) + [use for use in member.ignored if overlaps(path, use.path) and not use.sighting]
    steps = tuple(step for step in reach.steps if step.reads_among(member.consumer, uses))
    if not steps:
        return party
    if deprecation.field_stays or (party and party.status is Status.ACTIVE):
        return party and party._replace(steps=steps)
    whole = _party(deprecation, member, member.subscribes_to(path), uses, window_end, facts)
    for step in steps:
        last_read_at = max(use.reading.last_read_at for use in step.reads_among(member.consumer, uses))
        is_live = step.build.is_view or last_read_at >= window_end - whole.window
        route = next((each for each in reach.naming(step) if not _has_left(each, deprecation, facts)), None)
        if is_live and route:
            feeds = f"{route.end}, which {route.label} names"
            return whole._replace(status=Status.ACTIVE, steps=steps, feeds=feeds, doubt=party.doubt if party else None)
    return party and party._replace(steps=steps)


def _has_left(route: Route, deprecation: Deprecation, facts: Facts) -> bool:
    """One that reads through views has a row of its own, and so can say that it has migrated."""
    if not (route.consumer and route.use.last_read_at and route.is_through_views_only):
        return False
    migrated_at = _claims(facts.replies[deprecation.pk, route.consumer.pk]).migrated_at
    return migrated_at is not None and route.use.last_read_at <= migrated_at


def may_turn_on_downstream(deprecation: Deprecation, reach: Reach, parties: Iterable[UsageRow]) -> bool:
    """Whether a read or a subscription downstream, which locks nothing here, could change who is active."""
    if deprecation.field_stays:
        return False
    settled = set()
    for row in parties:
        for step in row.steps:
            has_stopped = row.status is Status.QUIET and not step.build.is_view
            if has_stopped or (row.status is Status.ACTIVE and not row.feeds):
                settled.add(id(step))
    return any(step.builder and id(step) not in settled for step in reach.steps)


def listed(parties: list[UsageRow]) -> list[UsageRow]:
    """A reader that is known only by an unclear statement is listed while that is in doubt, or if it has answered."""
    shown = []
    for party in parties:
        if party.subscribed or party.uses or party.blindness is Blindness.UNCLEAR or party.status is Status.MIGRATED:
            shown.append(party)
    return sorted(shown, key=lambda party: STATUS_ORDER[party.status])


def _doubted(party: UsageRow, deprecation: Deprecation, member: Member, window_end: datetime, facts: Facts) -> UsageRow:
    """The row, with the doubt that its reader's unclear statements raise. While that is open, it is not clear."""
    last = max(member.unclear, key=lambda use: use.reading.last_read_at)
    at, claims = last.reading.last_read_at, _claims(party.replies)
    window = max(party.window, _window(member, member.unclear, last.reading, window_end))
    if at < window_end - window:
        return party
    if party.status is Status.MIGRATED and (deprecation.field_stays or claims.hold(last.reading)):
        return party
    doubt = unclear_statements.doubt(
        member.name,
        label=member.label,
        is_registered=bool(member.consumer and not member.consumer.unclaimed),
        source=last.source,
        at=at,
        until=at + window if at + window > facts.now else None,
        zone=timezone.get_default_timezone(),
    )
    if party.status is Status.ACTIVE or facts.accepted[deprecation.pk].of(doubt):
        return party._replace(doubt=doubt)
    return party._replace(doubt=doubt, status=Status.UNKNOWN, blindness=Blindness.UNCLEAR)


def _party(
    deprecation: Deprecation, member: Member, subscribed: bool, uses: list[Use], window_end: datetime, facts: Facts
) -> UsageRow:
    consumer = member.consumer
    key = (deprecation.id, consumer.id if consumer else None)
    reading = reduce(or_, [use.reading for use in uses]) if uses else None
    window, replies = _window(member, uses, reading, window_end), facts.replies[key]
    blindness = _blindness(deprecation, member, window, facts)
    status = statuses.status(
        reading,
        _claims(replies),
        window_end - window,
        blindness,
        field_stays=deprecation.field_stays,
        replicates=any(use.replicates for use in uses),
    )
    notices = facts.notices[key]
    return UsageRow(member.name, consumer, subscribed, uses, reading, window, status, blindness, replies, notices)


def _window(member: Member, uses: Iterable[Use], reading: ReadHistory | None, window_end: datetime) -> timedelta:
    window = statuses.quiet_window(member.consumer.cadence if member.consumer else None, reading)
    for use in uses:
        if use.kept and reading:
            window = max(window, use.kept.needed(use.reading, reading.last_read_at, window_end))
    return window


def _blindness(deprecation: Deprecation, member: Member, window: timedelta, facts: Facts) -> Blindness | None:
    if not statuses.covers_window(window, facts.logs[deprecation.pk], facts.counted[deprecation.pk], facts.now):
        return Blindness.SHORT_LOGS
    if _is_hidden_by_login(deprecation, member, window, facts):
        return Blindness.LOGINS_ONLY
    if not member.identified:
        return Blindness.UNIDENTIFIED
    return None


def _is_hidden_by_login(deprecation: Deprecation, member: Member, window: timedelta, facts: Facts) -> bool:
    """Whether part of its window is covered only by a connection that could not have told its reads from others'."""
    whole = facts.by_contract[deprecation.contract_id]
    if not (member.consumer and whole.is_partly_by_login and member.consumer.pk in facts.known_by_tag_only):
        return False
    logs = of_field(whole.showing_tags(), deprecation.track, deprecation.path)
    return not statuses.covers_window(window, logs, facts.accepted[deprecation.pk].fill(logs), facts.now)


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
