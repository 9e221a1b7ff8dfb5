"""Turning new notices into deliveries, one for each destination, with as many notices in each as it holds."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import Max, Min, Q
from django.utils import timezone

from governance.models import Delivery, Notice, Team, leavers
from governance.notices import trouble
from governance.notices.destinations import Destination, destinations
from governance.notices.kinds import Kind
from governance.notices.letter import RELATED, Entry
from governance.notices.quiet import without_quieted
from governance.notices.transports import NOBODY, TRANSPORTS
from governance.notices.transports.base import Transport

BATCH = 500
LONGEST_HOLD = timedelta(seconds=20)
NOWHERE = Destination(Delivery.Kind.NOWHERE)
State = Delivery.State


def route(settle: timedelta = timedelta()) -> None:
    """Route the notices of each team that has had no new one for `settle`, so that a burst becomes one message."""
    while ids := _settled(settle):
        if not _route(ids):
            return  # another worker has them


def route_again(delivery: Delivery, why: str) -> None:
    """Drop a delivery, and let its notices find whichever of their destinations do not have them yet."""
    dropped = Delivery.objects.filter(pk=delivery.pk, state__in=(State.PENDING, State.FAILED))
    if dropped.update(state=State.SKIPPED, error=why, finished_at=timezone.now(), alarmed_at=None):
        route_now(delivery.notices.exclude(kind=Kind.TEST).values_list("pk", flat=True))


def route_now(notice_ids: Iterable[int]) -> None:
    """In the caller's transaction, so that there is no moment when such a notice is neither waiting nor flagged."""
    ids = list(notice_ids)
    Notice.objects.filter(pk__in=ids).update(routed_at=None)
    _route(ids)


def release_stranded(team: Team) -> None:
    """The team has somebody to tell again."""
    for stranded in team.deliveries.filter(kind=Delivery.Kind.NOWHERE, state=State.FAILED).order_by("id"):
        route_again(stranded, "The team has a member or a channel now, so its notices go there.")


def try_again(delivery: Delivery) -> None:
    """Put it back in line. Its alarm stays until it arrives."""
    unsent = Delivery.objects.filter(pk=delivery.pk, state__in=(State.PENDING, State.FAILED))
    unsent.update(state=State.PENDING, due_at=timezone.now(), failures=0, finished_at=None)


def _settled(settle: timedelta) -> list[int]:
    now = timezone.now()
    waiting = Notice.objects.filter(routed_at=None)
    if settle:
        for burst in waiting.order_by().values("team").annotate(first=Min("created_at"), last=Max("created_at")):
            if abs(now - burst["last"]) < settle and now - burst["first"] < LONGEST_HOLD:
                waiting = waiting.exclude(Q(team=burst["team"]))
    return list(waiting.order_by("id").values_list("id", flat=True)[:BATCH])


@transaction.atomic
def _route(ids: list[int]) -> bool:
    # Rows are locked in order and waited for, so two workers never split one team's notices between them.
    locked = Notice.objects.filter(pk__in=ids, routed_at=None).select_for_update(of=("self",), no_key=True)
    needed = ("team__channels", "team__members", "addressees", "deliveries")
    notices = list(locked.select_related(*RELATED).prefetch_related(*needed).order_by("id"))
    bundles: dict[tuple[Destination, int | None], list[Notice]] = defaultdict(list)
    deactivated = leavers.deactivated_addresses()
    for notice in notices:
        unreached = _unreached(notice, deactivated)
        for destination in unreached:
            bundles[destination, notice.team_id].append(notice)
        if not unreached:
            _fall_back_on_failures(notice)
    for (destination, team_id), bundle in bundles.items():
        (_strand if destination == NOWHERE else _pack)(bundle, destination, team_id)
    return bool(Notice.objects.filter(pk__in=[notice.pk for notice in notices]).update(routed_at=timezone.now()))


def _unreached(notice: Notice, deactivated: Collection[str]) -> list[Destination]:
    if notice.overtaken_at:
        return []
    reached = {delivery.destination for delivery in notice.deliveries.all() if delivery.state != State.SKIPPED}
    wanted = destinations(notice, deactivated) or ([] if reached else [NOWHERE])
    return [destination for destination in without_quieted(notice, wanted) if destination.key not in reached]


def _fall_back_on_failures(notice: Notice) -> None:
    """Where all that is left of a notice is deliveries that failed, it either arrives or raises a new alarm."""
    deliveries = notice.deliveries.all()
    if notice.sent_at or any(each.state == State.PENDING for each in deliveries):
        return
    for delivery in deliveries:
        if delivery.state == State.FAILED:
            try_again(delivery)


def _pack(notices: list[Notice], destination: Destination, team_id: int | None) -> None:
    transport = TRANSPORTS[destination.kind]
    delivery = _untried(destination, team_id)
    held = delivery.notices.select_related(*RELATED) if delivery else ()
    used = sum(_size(notice, transport) for notice in held)
    links = []
    for notice in notices:
        size = _size(notice, transport)
        if delivery is None or used + size > transport.room:
            delivery, used = new_delivery(destination, team_id), 0
        links.append(Delivery.notices.through(delivery=delivery, notice=notice))
        used += size
    Delivery.notices.through.objects.bulk_create(links)


def _size(notice: Notice, transport: Transport) -> int:
    """A notice that cannot be read travels alone: it fails with an alarm, and holds up no other team's."""
    try:
        return transport.size(Entry.of(notice))
    except (TypeError, ValueError, AttributeError):
        return transport.room + 1


def _untried(destination: Destination, team_id: int | None) -> Delivery | None:
    """The last delivery in line, if no sender has taken it. The lock keeps a sender off until the notices are in."""
    line = Delivery.objects.filter(destination=destination.key, team=team_id, state=State.PENDING, attempts=0)
    return line.select_for_update(no_key=True).order_by("-id").first()


def _strand(notices: list[Notice], destination: Destination, team_id: int | None) -> None:
    delivery = new_delivery(destination, team_id, state=State.FAILED, finished_at=timezone.now(), error=NOBODY)
    delivery.notices.set(notices)
    trouble.raise_alarm(delivery)


def new_delivery(destination: Destination, team_id: int | None, **fields: object) -> Delivery:
    return Delivery.objects.create(
        kind=destination.kind,
        channel_id=destination.channel_id,
        address=destination.address,
        destination=destination.key,
        team_id=team_id,
        **fields,
    )
