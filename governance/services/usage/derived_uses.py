"""Who uses some derived tables: the readers in logs and, where a table has a contract, its subscribers and readers."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from governance.engine.deprecations import statuses
from governance.engine.paths import ROWS, FieldPath
from governance.engine.usage.catalog import Contracted, Location
from governance.engine.usage.lineage.graph import Hop
from governance.engine.usage.names import Names
from governance.engine.usage.schema.objects import EVERY, may_be
from governance.engine.usage.tag_words import place_of
from governance.models import Consumer, Contract, IgnoredLogin, Reader, Track
from governance.services.lineage import derived_reads, scopes
from governance.services.usage import contracted_tables, dependents
from governance.services.usage.dependents import Member

SUBSCRIBED = "subscribed"  # in place of a read's evidence


class DerivedUse(NamedTuple):
    consumer: Consumer | None
    login: str  # empty for a subscription
    column: str  # `*` for every column, and empty for only the rows
    evidence: str
    last_read_at: datetime | None = None
    window: timedelta = timedelta()
    reader_id: int = 0
    teams: str = scopes.EVERY_TEAM
    track: Track | None = None  # where it is known through the table's contract

    @property
    def who(self) -> int | str:
        return self.consumer.pk if self.consumer else self.login.lower()

    def is_within(self, window: timedelta, until: datetime) -> bool:
        return self.last_read_at is None or self.last_read_at >= until - window


class _Reader(NamedTuple):
    login: str
    owners: list[Consumer | None]  # with None if it counts as an unregistered login
    kept: statuses.KeptWindow | None
    place: str  # its dbt model, dashboard or application, if it shows any


class DerivedUses:
    """`contract_ids` are those of the fields that are followed, and `builder_ids` the readers that build the tables."""

    def __init__(self, hops: Collection[Hop], contract_ids: Collection[int], builder_ids: set[int]) -> None:
        tables = {hop.table for hop in hops}
        reads = derived_reads.of_columns({(hop.table.name, hop.column) for hop in hops})
        self._teams = dict(Contract.objects.filter(pk__in=contract_ids).values_list("pk", "team"))
        self._ignored = set(IgnoredLogin.objects.filter(contract__in=contract_ids).values_list("contract", "login"))
        self._contracted = contracted_tables.on(tables)
        members = dependents.audiences(_paths(self._contracted)) if self._contracted else {}
        seen = {use.reader_id for some in members.values() for member in some for use in member.uses}
        self._readers = _readers(builder_ids | seen | {read.reader_id for some in reads.values() for read in some})
        self._uses: dict[Location, list[DerivedUse]] = {}
        for table in tables:
            uses = [use for read in reads[table.name] if may_be(read.table, table) for use in self._as_uses(read)]
            for track, node in self._contracted.get(table, ()):
                uses += [use for member in members.get(track.pk, ()) for use in _of_member(member, track, node)]
            self._uses[table] = sorted(uses, key=_latest_first)

    def _as_uses(self, read: derived_reads.LastRead) -> Iterator[DerivedUse]:
        login, owners, kept, _ = self._readers[read.reader_id]
        for owner in owners:
            window = statuses.quiet_window(owner.cadence if owner else None, None)
            window = max(window, timedelta(days=read.longest_gap + statuses.GAP_MARGIN_DAYS))
            if kept and read.at <= kept.at:  # editing a consumer never shortens the wait for reads already seen
                window = max(window, timedelta(days=kept.days))
            yield DerivedUse(owner, login, read.column, read.evidence, read.at, window, read.reader_id, read.teams)

    def of(
        self, table: Location, column: str | None, origin: Track, team_id: int, *, is_beside: bool = False
    ) -> Iterator[DerivedUse]:
        """Of one column or, with none, of any, as they count for a field of `origin`.

        Its owner's decision to ignore a login holds downstream too. With `is_beside`, the column is in the field's own
        table, so whoever takes every column is no more than a reader of the field.
        """
        for use in self._uses[table]:
            if column not in (None, EVERY) and use.column not in (column, EVERY):
                continue
            is_ignored = use.consumer is None and (origin.contract_id, use.login.lower()) in self._ignored
            is_downstream = use.column != EVERY if is_beside else use.track != origin
            if is_downstream and scopes.includes(use.teams, team_id) and not is_ignored:
                yield use

    def contracts_on(self, table: Location, origin: Track) -> list[Contract]:
        return [track.contract for track, _ in self._contracted.get(table, ()) if track != origin]

    def consumers_of(self, reader_id: int) -> list[Consumer | None]:
        return self._readers[reader_id].owners if reader_id in self._readers else []

    def place_of(self, use: DerivedUse) -> str:
        return self._readers[use.reader_id].place if use.reader_id else ""

    def team_of(self, contract_id: int) -> int:
        return int(self._teams[contract_id])


def _latest_first(use: DerivedUse) -> float:
    return -use.last_read_at.timestamp() if use.last_read_at else 0


def _readers(ids: set[int]) -> dict[int, _Reader]:
    columns = ("pk", "login", "stray", "consumers", "kept_at", "kept_days", "application", "tags")
    rows = list(Reader.objects.filter(pk__in=ids).values_list(*columns))
    consumers = Consumer.objects.select_related("team").in_bulk({row[3] for row in rows} - {None})
    found: dict[int, _Reader] = {}
    for pk, login, stray, consumer_id, kept_at, kept_days, application, tags in rows:
        if pk not in found:
            kept = statuses.KeptWindow(kept_at, kept_days) if kept_at else None
            place = place_of(Names(login, application, tuple(tags)))
            found[pk] = _Reader(login, [None] if stray or consumer_id is None else [], kept, place)
        if consumer_id:
            found[pk].owners.append(consumers[consumer_id])
    return found


def _paths(contracted: dict[Location, list[tuple[Track, Contracted]]]) -> dict[Track, list[FieldPath]]:
    wanted = defaultdict(list)
    for pairs in contracted.values():
        for track, node in pairs:
            wanted[track].append(node.path)
    return wanted


def _of_member(member: Member, track: Track, table: Contracted) -> Iterator[DerivedUse]:
    columns = {child.path: child.stored_name for child in table.children}
    columns |= {(): EVERY, table.path: EVERY, (*table.path, ROWS): ""}
    for path in member.subscribed:
        if path[:2] in columns:
            yield DerivedUse(member.consumer, "", columns[path[:2]], SUBSCRIBED, track=track)
    for use in member.uses:
        if use.path[:2] not in columns:
            continue
        reading = use.reading
        window = statuses.quiet_window(member.consumer.cadence if member.consumer else None, reading)
        seen = {reading.last_evidence: reading.last_read_at, "named": reading.last_named_at}
        for evidence, at in seen.items():
            if at:
                column = columns[use.path[:2]]
                yield DerivedUse(member.consumer, use.login, column, evidence, at, window, use.reader_id, track=track)
