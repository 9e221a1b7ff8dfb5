"""Who depends on a track: its subscribers, and whoever was seen reading it."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast

from governance.engine.changes.verdict import Dependent
from governance.engine.deprecations.read_history import Days, ReadHistory
from governance.engine.deprecations.statuses import KeptWindow
from governance.engine.paths import FieldPath, format_path, overlaps, parse_path
from governance.engine.usage.catalog import Catalog
from governance.models import Consumer, FieldUse, IgnoredLogin, Sighting, Subscription, Track
from governance.models.compiled import compiled
from governance.services.accounts import teams
from governance.services.usage import scan_catalog, sightings


class Use(NamedTuple):
    id: int
    path: FieldPath
    reader_id: int
    login: str
    reading: ReadHistory
    kept: KeptWindow | None = None
    # Where logs show a reader but not what it read, the use is of everything, and has no daily reads.
    sighting: str = ""  # a Sighting.Kind
    source: str = ""

    @property
    def replicates(self) -> bool:
        return self.sighting == Sighting.Kind.REPLICATION


@dataclass(slots=True)
class Member:
    """A consumer or, where `consumer` is None, a login that belongs to nobody."""

    consumer: Consumer | None
    name: str
    subscribed: tuple[FieldPath, ...] = ()
    uses: list[Use] = field(default_factory=list)
    unclear: tuple[Use, ...] = ()  # its statements whose tables cannot be told
    ignored: tuple[Use, ...] = ()  # its reads that the owner does not wait for

    @property
    def label(self) -> str:
        """What people call it. `name` is what addresses and programs use."""
        return str(self.consumer or self.name)

    @property
    def identified(self) -> bool:
        """Whether logs would show its reads as its own: some read of some contract has been matched to it."""
        return bool(self.uses) or getattr(self.consumer, "was_seen", False)

    def subscribes_to(self, path: FieldPath) -> bool:
        return path in self.subscribed or () in self.subscribed or any(overlaps(path, own) for own in self.subscribed)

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
    found = with_unclear_readers(wanted, among)
    for track_id, members in found.items():
        found[track_id] = [member for member in members if member.subscribed or member.uses]
    return found


def with_unclear_readers(
    wanted: Mapping[Track, Iterable[FieldPath]], among: Collection[int] | None = None
) -> defaultdict[int, list[Member]]:
    """The audiences, and whoever else ran a statement that may have read these tracks, or whose reads are ignored."""
    track_ids = [track.pk for track in wanted]
    subscriptions, uses = _subscriptions(track_ids, among), _uses(wanted, among) + _sighted(wanted, among)
    consumers = _consumers({row[1] for row in subscriptions} | {owner_id for _, owner_id, _ in uses if owner_id})
    ignored = _ignored_since(track_ids if any(not owner_id for _, owner_id, _ in uses) else ())
    members: dict[tuple[int, int | str], Member] = {}
    paths = cache(lambda fields: tuple(map(parse_path, json.loads(fields))) or ((),))  # many subscribe alike
    for track_id, consumer_id, fields in subscriptions:
        consumer = consumers[consumer_id]
        members[track_id, consumer_id] = Member(consumer, consumer.slug, paths(fields))
    for track_id, owner_id, use in uses:
        key = (track_id, owner_id or use.login.lower())
        if key not in members:
            owner = consumers[owner_id] if owner_id else None
            members[key] = Member(owner, owner.slug if owner else use.login)
        if _is_ignored(use, ignored.get(key)):
            members[key].ignored += (use,)
        elif use.sighting and not use.replicates:
            members[key].unclear += (use,)
        else:
            members[key].uses.append(use)
    by_track = defaultdict(list)
    for (track_id, _), member in sorted(members.items(), key=lambda entry: entry[1].name):
        by_track[track_id].append(member)
    return by_track


def _is_ignored(use: Use, since: datetime | None) -> bool:
    """The owner's decision does not reach reads that were a consumer's then, and that it has given up since."""
    return since is not None and not (use.kept and use.kept.at > since)


def _ignored_since(track_ids: Collection[int]) -> dict[tuple[int, int | str], datetime]:
    return {(track_id, login): since for track_id, login, since in _ignored_logins(track_ids)}


@compiled
def _subscriptions(track_ids: Collection[int], among: Collection[int] | None) -> QuerySet[Subscription, Any]:
    live = Subscription.objects.filter(track__in=track_ids, ended_at=None).order_by()
    live = live if among is None else live.filter(consumer__in=among)
    return live.values_list("track", "consumer", Cast("fields", TextField()))


def _uses(
    wanted: Mapping[Track, Iterable[FieldPath]], among: Collection[int] | None
) -> list[tuple[int, int | None, Use]]:
    """(track, consumer, use): a use appears once for each consumer that its reader matches, and with None if stray."""
    whole: set[int] = set()
    narrow: set[int] = set()
    columns = {""}
    for track, paths in wanted.items():
        for path in paths:
            (narrow if len(path) > 1 else whole).add(track.pk)
            columns |= {format_path(path[:1]), format_path(path[:2])}
    found: list[tuple[int, int | None, Use]] = []
    strays = {}
    for row in _use_rows(whole, narrow, columns, among):
        track, consumer, pk, path, reader, login, stray, kept_at, kept_days, at, named, how, *days = row
        reading = ReadHistory(at, named, how, Days.from_bytes(*days))
        use = Use(pk, parse_path(path), reader, login, reading, kept_at and KeptWindow(kept_at, kept_days))
        found.append((track, consumer, use))
        if stray and among is None:
            strays[pk] = (track, None, use)
    return [*found, *strays.values()]


def _sighted(tracks: Collection[Track], among: Collection[int] | None) -> list[tuple[int, int | None, Use]]:
    """In the form of `_uses`: the replication clients and unclear readers on each track's sources."""
    by_contract, as_use = sightings.sightings_of(track.contract_id for track in tracks), cache(_as_use)
    placed = [track for track in tracks if any(each.database for each in by_contract[track.contract_id])]
    catalogs, found = scan_catalog.of_tracks(placed), []
    for track in tracks:
        for each in by_contract[track.contract_id]:
            if each.database and not _may_live_in(each.database, catalogs[track.pk]):
                continue
            owners: list[int | None] = list(each.consumer_ids)
            if each.stray or not owners:
                owners.append(None)
            found += [(track.pk, owner, as_use(each)) for owner in owners if among is None or owner in among]
    return found


def _may_live_in(database: str, catalog: Catalog) -> bool:
    homes = [home for state in catalog.states.values() for home in state.homes]
    return not homes or any(home.database in ("", database) for home in homes)


def _as_use(seen: sightings.Sighting) -> Use:
    evidence = "star" if seen.kind == Sighting.Kind.REPLICATION else "possible"
    reading = ReadHistory(seen.last_at, None, evidence, Days(seen.last_at.astimezone(UTC).date()))
    kept = KeptWindow(seen.kept_at, seen.kept_days) if seen.kept_at else None
    return Use(0, (), seen.reader_id, seen.login, reading, kept, seen.kind, seen.source)


@compiled
def _use_rows(
    whole: Collection[int], narrow: Collection[int], columns: Collection[str], among: Collection[int] | None
) -> QuerySet[FieldUse, Any]:
    whose = Q() if among is None else Q(reader__consumers__in=among)
    return FieldUse.objects.filter(whose, Q(track__in=whole) | Q(track__in=narrow, column__in=columns)).values_list(
        *("track", "reader__consumers", "id", "field", "reader", "reader__login"),
        *("reader__stray", "reader__kept_at", "reader__kept_days"),
        *("last_read_at", "last_named_at", "last_evidence", "first_day", "days"),
    )


def _consumers(ids: Collection[int]) -> dict[int, Consumer]:
    """With their teams, which a join would load again for each consumer."""
    found = _consumer_rows(ids)
    by_id = {team.pk: team for team in teams.by_ids({each.team_id for each in found})}
    for consumer in found:
        Consumer.team.field.set_cached_value(consumer, by_id[consumer.team_id])
    return {consumer.pk: consumer for consumer in found}


@compiled
def _consumer_rows(ids: Collection[int]) -> QuerySet[Consumer]:
    reads = FieldUse.objects.filter(reader__consumers=OuterRef("pk"))
    return Consumer.objects.filter(pk__in=ids).annotate(was_seen=Exists(reads)).order_by()


@compiled
def _ignored_logins(track_ids: Collection[int]) -> QuerySet[IgnoredLogin, Any]:
    ignored = IgnoredLogin.objects.filter(contract__tracks__in=track_ids)
    return ignored.values_list("contract__tracks", "login", "created_at")
