"""Who depends on a track: its subscribers, and whoever was seen reading it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Q

from governance.engine.paths import FieldPath, format_path, overlaps, parse_path
from governance.engine.reading import Days, Reading
from governance.engine.verdict import Dependent
from governance.models import Consumer, FieldUse, IgnoredLogin, Subscription, Track


class Use(NamedTuple):
    id: int
    path: FieldPath
    reader_id: int
    login: str
    reading: Reading


@dataclass
class Member:
    """A consumer or, where `consumer` is None, a login that belongs to nobody."""

    consumer: Consumer | None
    name: str
    subscribed: tuple[FieldPath, ...] = ()
    uses: list[Use] = field(default_factory=list)

    def subscribes_to(self, path: FieldPath) -> bool:
        return any(overlaps(path, own) for own in self.subscribed)

    def uses_of(self, path: FieldPath) -> list[Use]:
        return [use for use in self.uses if overlaps(path, use.path)]

    def depends_on(self, path: FieldPath) -> bool:
        return self.subscribes_to(path) or bool(self.uses_of(path))

    def as_dependent(self) -> Dependent:
        return Dependent(self.name, tuple({*self.subscribed, *(use.path for use in self.uses)}))


def audience(track: Track) -> list[Member]:
    return audiences({track: [()]})[track.pk]


def audiences(
    wanted: Mapping[Track, Iterable[FieldPath]], among: Collection[int] | None = None
) -> defaultdict[int, list[Member]]:
    """Each track's members, with at least their uses of the given paths. Ignored logins are left out.

    `among` narrows them to the consumers with these ids.
    """
    live = Subscription.objects.filter(track__in=[track.pk for track in wanted], ended_at=None)
    live = live if among is None else live.filter(consumer__in=among)
    subscriptions = list(live.values_list("track", "consumer", "fields"))
    uses = _uses(wanted, Q() if among is None else Q(reader__consumers__in=among))
    ids = {row[1] for row in subscriptions} | {consumer_id for _, consumer_id, _ in uses if consumer_id}
    consumers = Consumer.objects.select_related("team").in_bulk(ids)
    ignored = _ignored_logins(wanted)
    members: dict[tuple[int, int | str], Member] = {}
    for track_id, consumer_id, fields in subscriptions:
        consumer = consumers[consumer_id]
        members[track_id, consumer_id] = Member(consumer, consumer.slug, tuple(map(parse_path, fields)) or ((),))
    for track_id, owner_id, use in uses:
        if owner_id:
            owner = consumers[owner_id]
            members.setdefault((track_id, owner_id), Member(owner, owner.slug)).uses.append(use)
        elif (track_id, use.login.lower()) not in ignored:
            members.setdefault((track_id, use.login.lower()), Member(None, use.login)).uses.append(use)
    by_track = defaultdict(list)
    for (track_id, _), member in sorted(members.items(), key=lambda entry: entry[1].name):
        by_track[track_id].append(member)
    return by_track


def _uses(wanted: Mapping[Track, Iterable[FieldPath]], whose: Q) -> list[tuple[int, int | None, Use]]:
    """(track, consumer, use): a use appears once for each consumer that its reader matches."""
    whole: set[int] = set()
    narrow: set[int] = set()
    columns = {""}
    for track, paths in wanted.items():
        for path in paths:
            (narrow if len(path) > 1 else whole).add(track.pk)
            columns |= {format_path(path[:1]), format_path(path[:2])}
    rows = FieldUse.objects.filter(whose, Q(track__in=whole) | Q(track__in=narrow, column__in=columns)).values_list(
        *("track", "reader__consumers", "id", "field", "reader", "reader__login"),
        *("last_read_at", "last_named_at", "last_evidence", "first_day", "days"),
    )
    return [
        (track, consumer, Use(pk, parse_path(path), reader, login, Reading(at, named, how, Days.from_bytes(*days))))
        for track, consumer, pk, path, reader, login, at, named, how, *days in rows
    ]


def _ignored_logins(tracks: Iterable[Track]) -> set[tuple[int, str]]:
    return set(IgnoredLogin.objects.filter(contract__tracks__in=list(tracks)).values_list("contract__tracks", "login"))
