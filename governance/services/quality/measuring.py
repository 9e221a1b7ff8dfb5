"""Turning measuring on and off, and saying which tables it may read.

Anyone can write a contract that names any table, and a connection may be able to read them all. Row counts and times
tell something, so a table is measured only once an administrator has allowed it.
"""

import json
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet

from governance.engine import contract as engine
from governance.engine.quality.tables.dialects import DIALECTS
from governance.models import Connection, Contract, MeasuredTable, Measuring, Track, User
from governance.services import audit
from governance.services.errors import Refused
from governance.services.locks import lock_contracts, lock_named
from governance.services.permissions import require_admin, require_owner
from governance.services.quality import incidents, objectives
from governance.services.tracks import served
from governance.services.usage import readers

NO_CONNECTION = "Measuring needs a connection to the contract's database. An administrator can add one."
NOT_ALLOWED = "An administrator has not yet allowed Forewarn to measure this table."
CHANGED = "The contract's tables changed after you saw them. Look again before you allow them."


@dataclass(frozen=True)
class TableState:
    major: int
    table: str
    place: str  # for people
    is_allowed: bool
    last: MeasuredTable | None  # None until a sync has found it

    @property
    def problem(self) -> str:
        if not self.is_allowed:
            return MeasuredTable.Problem.NOT_ALLOWED
        if self._is_cut_off:
            return MeasuredTable.Problem.FAILED
        if self.last is None or self.last.problem == MeasuredTable.Problem.NOT_ALLOWED:
            return ""
        return self.last.problem

    @property
    def message(self) -> str:
        if not self.is_allowed:
            return NOT_ALLOWED
        if self._is_cut_off:
            return "Its connection is failing. It is measured again once that is mended."
        return self.last.message if self.last and self.problem else ""

    @property
    def _is_cut_off(self) -> bool:
        return bool(self.last and self.last.connection and self.last.connection.failing_since)


@dataclass(frozen=True)
class State:
    is_on: bool
    can_turn_on: bool  # the server has a connection to some database
    tables: list[TableState]
    versions: str  # what an administrator sends back, to allow just the tables that were shown

    @property
    def waiting(self) -> list[TableState]:
        return [each for each in self.tables if not each.is_allowed]


def state(contract: Contract) -> State:
    setting = Measuring.objects.filter(contract=contract).first() or Measuring()
    tracks = list(served(contract))
    rows = MeasuredTable.objects.filter(track__in=tracks).select_related("connection__source")
    last = {(row.track_id, row.table): row for row in rows.defer("connection__cursor")} if setting.is_on else {}
    tables = []
    for track in tracks:
        for table in tables_of(track):
            allowed, row = is_allowed(setting, track, table), last.get((track.pk, table.name))
            tables.append(TableState(track.major, table.name, _label(track, table), allowed, row))
    return State(setting.is_on, setting.is_on or _databases().exists(), tables, _versions(tracks))


def tables_of(track: Track) -> list[engine.Table]:
    return [table for table in track.current.parsed.tables if table.fields]


def is_allowed(setting: Measuring, track: Track, table: engine.Table) -> bool:
    return _place(track, table) in setting.allowed


def _place(track: Track, table: engine.Table) -> str:
    """All that decides which table a contract's words mean."""
    servers = sorted({(each.type, each.database, each.schema) for each in track.current.parsed.servers})
    return json.dumps([table.stored_name, servers])


def _label(track: Track, table: engine.Table) -> str:
    homes = [[server.database, server.schema] for server in track.current.parsed.servers] or [[]]
    own = table.stored_name.split(".")
    return " or ".join(dict.fromkeys(".".join(filter(None, [*home[: 3 - len(own)], *own])) for home in homes))


def _versions(tracks: list[Track]) -> str:
    return ",".join(track.current.number for track in tracks)


def _databases() -> QuerySet[Connection]:
    return Connection.objects.filter(platform__in=list(DIALECTS)).exclude(sealed="").defer("cursor")


def connections_of(contract: Contract) -> QuerySet[Connection]:
    """The oldest first."""
    bound = contract.bindings.filter(unbound_at=None).values("source")
    return _databases().filter(source__in=bound).select_related("source").order_by("pk")


@transaction.atomic
def turn_on(contract: Contract, *, actor: User, versions: str | None = None) -> None:
    """It asks for a measurement of every table at once, also where it was on already.

    An administrator who turns it on allows the tables too. `versions` are those that they were shown.
    """
    require_owner(actor, contract)
    lock_named(readers.LOCK)  # a sync takes this, its connection and then its contracts
    lock_contracts([contract.pk])
    if not _databases().exists():
        raise Refused(NO_CONNECTION)
    if actor.is_admin:
        allow(contract, actor=actor, versions=versions)
    setting, _ = Measuring.objects.get_or_create(contract=contract)
    if not setting.is_on:
        setting.is_on = True
        setting.save()
        audit.record(actor, "measuring.started", f"turned on measuring for {contract.slug}", contract=contract)
    MeasuredTable.objects.filter(track__contract=contract).update(due_at=None)
    # A new contract is not yet bound to the connection that holds it.
    wanted = [each.pk for each in connections_of(contract) or _databases()]
    Connection.objects.filter(pk__in=wanted).update(is_wanted=True)


def allow(contract: Contract, *, actor: User, versions: str | None = None) -> None:
    """The tables that the contract names today. The caller holds its lock, or has just made it."""
    require_admin(actor)
    tracks = list(served(contract))
    if versions not in (None, _versions(tracks)):
        raise Refused(CHANGED)
    setting, _ = Measuring.objects.get_or_create(contract=contract)
    new = {
        _place(track, table): _label(track, table)
        for track in tracks
        for table in tables_of(track)
        if not is_allowed(setting, track, table)
    }
    if new:
        setting.allowed = [*setting.allowed, *new]
        setting.save()
        labels = list(new.values())
        summary = f"allowed measuring of {', '.join(labels[:3])}" + " and more" * (len(labels) > 3)
        audit.record(actor, "measuring.allowed", summary, contract=contract, data={"tables": labels})


@transaction.atomic
def turn_off(contract: Contract, *, actor: User) -> None:
    """An administrator who turns it off also takes back what was allowed."""
    require_owner(actor, contract)
    lock_contracts([contract.pk])
    setting = Measuring.objects.filter(contract=contract, is_on=True).first()
    if setting is None:
        return
    setting.is_on = False
    if actor.is_admin:
        setting.allowed = []
    setting.save()
    audit.record(actor, "measuring.stopped", f"turned off measuring for {contract.slug}", contract=contract)
    for track in served(contract):
        _forget(track)


def _forget(track: Track) -> None:
    """The runs stay. But nothing would end their incidents, and the silence after them says nothing of the data."""
    ending = "Measuring was turned off."
    track.measured_tables.all().delete()
    for incident in incidents.running(track).filter(run__isnull=False, run__reported_by=None):
        incidents.end(incident, ending, recovered=False)
    if track.runs.filter(reported_by=None, is_timed=True).update(is_timed=False):
        objectives.reset_clocks(track, ending)
