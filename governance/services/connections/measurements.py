"""Measuring the tables that a connection holds, after each of its syncs."""

import json
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from governance.connectors.base import Connector, Database, NotPermitted, TimedOut
from governance.connectors.holdings import GONE, MISSING, Holding, table_key
from governance.engine import contract as engine
from governance.engine.errors import InputError
from governance.engine.formats.selection import Selection
from governance.engine.quality.service_levels.objectives import Kind, span
from governance.engine.quality.tables import access
from governance.engine.quality.tables.dialects import DIALECTS
from governance.engine.quality.tables.finding import Finder
from governance.engine.quality.tables.measuring import Gauge, Measured
from governance.models import Connection, MeasuredTable, Measuring, Objective, Track, User
from governance.notices import outbox
from governance.notices.kinds import Kind as NoticeKind
from governance.notices.texts import measuring as texts
from governance.services.deprecations import in_document
from governance.services.locks import lock_contracts
from governance.services.quality import measuring, objectives, runs

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
REST = 100  # times as long as a measurement took, before the next: so a table keeps its database busy 1% of the time
QUERY_SECONDS = 60
MOST_SECONDS = 300  # after one sync. The tables that are left come first after the next
AHEAD = timedelta(minutes=2)  # of a deadline, for the last look at a table's newest row
LEAST_FRESHNESS = timedelta(minutes=10)  # a shorter promise would need a sync every few minutes
_UNMETERED = ("postgres", "mysql")  # elsewhere each scan costs money
_NO_GRANT = "The connection's login may not read this table."
_NOT_HELD = "Its connection no longer holds it: the table is gone, the contract moved, or the source was unbound."
_TOO_SLOW = "It is tried again in a day. For a table this large, run `forewarn validate DATABASE --report` instead."
_UNEXPECTED = "Forewarn failed to measure it. An administrator can find the cause in the worker's log."

Problem = MeasuredTable.Problem
log = logging.getLogger(__name__)


class Job(NamedTuple):
    row: MeasuredTable
    table: engine.Table
    is_whole: bool  # or only a look at its newest row, as a deadline nears


@dataclass(frozen=True, kw_only=True)
class Outcome:
    newest: datetime | None = None
    measured: Measured | None = None
    is_dated: bool = False
    notes: list[str] | None = None
    wait: timedelta | None = None  # until the next whole measurement, if not the next sync
    problem: str = ""
    message: str = ""
    statement: str = ""


def after_sync(connection: Connection, connector: Connector) -> None:
    if not isinstance(connector, Database):
        return
    jobs = sorted(_jobs(connection), key=lambda job: (job.is_whole, job.row.due_at or connection.created_at))
    schema, began = None, time.monotonic()
    for job in jobs:
        if time.monotonic() - began > MOST_SECONDS:
            break
        try:
            schema = schema or connector.read_schema(Selection.of(each.table.stored_name for each in jobs))
            outcome = _take(job, connector, schema)
        except TimedOut as error:
            outcome = Outcome(problem=Problem.TOO_SLOW, message=f"{error.cause} {_TOO_SLOW}", wait=DAY)
        except InputError as error:
            outcome = Outcome(problem=Problem.FAILED, message=error.message, wait=HOUR)
        except Exception as error:  # one team's contract must not fail the connection. The message may quote a value
            log.error("Measuring table %s failed with %s", job.row.pk, type(error).__name__)
            outcome = Outcome(problem=Problem.FAILED, message=_UNEXPECTED, wait=HOUR)
        _store(job.row, outcome)
    _sync_before_deadlines(connection)


def stop(connection: Connection) -> None:
    """Before it is removed."""
    for row in connection.measured_tables.select_related("track"):
        _store(row, Outcome(problem=Problem.NOT_HELD, message=f'The connection "{connection}" was removed.'))


def _jobs(connection: Connection) -> Iterator[Job]:
    is_bound = Q(contract__bindings__source=connection.source_id)
    was_measured = Q(contract__in=connection.measured_tables.values("track__contract"))
    settings = list(Measuring.objects.filter(is_bound | was_measured, is_on=True).distinct())
    if not settings:
        return
    held = {slug: Holding(*each).tables for slug, each in json.loads(connection.cursor).get("held", {}).items()}
    now = timezone.now()
    for setting in settings:
        able = [each.pk for each in measuring.connections_of(setting.contract)]
        shapes = held.get(setting.contract.slug, {}) if connection.pk in able else {}
        for track in setting.contract.tracks.filter(retired_at=None, head__isnull=False).select_related("head"):
            for table in _held_tables(track, connection, shapes):
                row = _claim(track, table, connection, able)
                if row is None:
                    continue
                if not measuring.is_allowed(setting, track, table):
                    _store(row, Outcome(problem=Problem.NOT_ALLOWED, message=measuring.NOT_ALLOWED))
                elif row.due_at is None or row.due_at <= now:
                    yield Job(row, table, is_whole=True)
                elif not row.problem and _is_pressing(row, connection):
                    yield Job(row, table, is_whole=False)


def _held_tables(track: Track, connection: Connection, shapes: dict[str, str]) -> list[engine.Table]:
    """One that the connection measured, and holds no more, must not go on showing as measured."""
    tables = measuring.tables_of(track)
    track.measured_tables.exclude(table__in=[each.name for each in tables]).delete()
    held = [each for each in tables if shapes.get(table_key(track.major, each.name), GONE) not in MISSING.values()]
    lost = track.measured_tables.filter(connection=connection).exclude(table__in=[each.name for each in held])
    for row in lost.exclude(problem=Problem.NOT_HELD):
        _store(row, Outcome(problem=Problem.NOT_HELD, message=_NOT_HELD))
    return held


def _claim(track: Track, table: engine.Table, connection: Connection, able: list[int]) -> MeasuredTable | None:
    """Of several connections that hold a table, the oldest measures it, so that its figures are of one database."""
    row, _ = track.measured_tables.get_or_create(table=table.name, defaults={"connection": connection})
    if row.connection_id in able[: able.index(connection.pk)] and row.problem != Problem.NOT_HELD:
        return None
    if row.connection_id != connection.pk:
        row.connection, row.due_at = connection, None
        MeasuredTable.objects.filter(pk=row.pk).update(connection=connection, due_at=None)
    return row


def _timed(row: MeasuredTable) -> list[Objective]:
    return [each for each in objectives.of_table(row.track, row.table) if each.terms.kind.is_timed]


def _is_pressing(row: MeasuredTable, connection: Connection) -> bool:
    """Whether a promise about time is breached, or may be before the next sync."""
    next_sync = timezone.now() + timedelta(minutes=connection.every_minutes) + AHEAD
    for objective in _timed(row):
        if objective.due_at <= next_sync if objective.due_at else objectives.anchor(objective):
            return True
    return False


def _take(job: Job, database: Database, schema: engine.Contract) -> Outcome:
    def ask(query: str) -> list[tuple[Any, ...]]:
        return list(islice(database.rows(query, seconds=QUERY_SECONDS), 1))

    contract, dialect = in_document.served(job.row.track.current), DIALECTS[database.dialect]
    [table] = [each for each in contract.tables if each.name == job.table.name]  # with its deprecations marked
    stored = Finder(contract, schema, dialect, database.database).stored(table)
    gauge, began = Gauge(contract, stored, dialect), time.monotonic()
    try:
        if access.hides_rows(stored, dialect, ask):
            return Outcome(problem=Problem.NO_GRANT, message=access.HIDDEN_ROWS)
        if not job.is_whole:
            return Outcome(newest=gauge.newest(ask, timezone.now()), is_dated=gauge.is_dated)
        measured = gauge.measure(ask, timezone.now())
    except NotPermitted:
        grant = access.grant_for(stored, database.database, dialect, ask)
        return Outcome(problem=Problem.NO_GRANT, message=_NO_GRANT, statement=grant)
    least = HOUR if dialect.name in _UNMETERED else min(max(gauge.period, HOUR), DAY)
    wait = max(least, REST * timedelta(seconds=time.monotonic() - began))
    outcome = Outcome(newest=measured.newest, measured=measured, is_dated=gauge.is_dated, wait=wait)
    return replace(outcome, notes=list(_notes(job.row, gauge)))


def _notes(row: MeasuredTable, gauge: Gauge) -> Iterator[str]:
    terms = [each.terms for each in objectives.of_table(row.track, row.table)]
    kinds = {each.kind for each in terms}
    if not gauge.is_dated:
        yield "Freshness and delivery are not measured. They need a latency promise with a timestamp as its element."
    elif any(each.kind is Kind.FRESHNESS and each.target < LEAST_FRESHNESS.total_seconds() for each in terms):
        yield "Freshness is seen only at each sync, so a promise this short may seem breached between two."
    if Kind.VOLUME in kinds and gauge.is_dated:
        yield f"Volume is the rows dated within {span(gauge.period.total_seconds())} of the newest."
    elif Kind.VOLUME in kinds:
        yield "Volume is the whole table's rows, since no field dates them."
    for rule in gauge.left_out[:20]:
        yield f"Not measured: {rule.field}, {rule.rule}. {rule.reason}"


@transaction.atomic
def _store(began: MeasuredTable, outcome: Outcome) -> None:
    lock_contracts([began.track.contract_id])
    rows = MeasuredTable.objects.filter(pk=began.pk, track__retired_at=None, track__head=began.track.head_id)
    rows = rows.filter(track__contract__measuring__is_on=True, connection=began.connection_id)
    row = rows.select_related("track__head").first()
    if row is None:  # it was turned off meanwhile, its connection was removed, or another version was published
        return
    now, is_news = timezone.now(), outcome.problem not in ("", row.problem)
    row.problem, row.message, row.statement = outcome.problem, outcome.message, outcome.statement
    if outcome.problem or outcome.measured:
        row.due_at = now + outcome.wait if outcome.wait else None
    if outcome.measured:
        row.measured_at, row.notes = now, outcome.notes or []
    row.save()
    if is_news:
        _tell(row, now)
    if not outcome.problem:
        runs.record_measured(row.track, row.table, outcome.newest, outcome.measured, is_dated=outcome.is_dated)


def _tell(row: MeasuredTable, now: datetime) -> None:
    """The owner, who counts on the figures, and the administrators, who can allow and grant."""
    contract, key = row.track.contract, f"measuring:{row.pk}:{row.problem}:{now.timestamp()}"
    message, kind = texts.cannot_measure(row), NoticeKind.CONNECTION_TROUBLE
    outbox.tell_owner(f"{key}:owner", kind, message, contract)
    admins = User.objects.filter(is_admin=True, is_active=True).exclude(pk=contract.owner_id)
    if people := list(admins.values_list("email", flat=True)):
        outbox.notify(f"{key}:admins", kind, message, people=people, contract=contract)


def _sync_before_deadlines(connection: Connection) -> None:
    """Otherwise data that arrived in time, but after the last sync, would open an incident."""
    soonest = timezone.now() + timedelta(minutes=Connection.LEAST_MINUTES)
    looks = []
    for row in connection.measured_tables.filter(problem="", track__retired_at=None).select_related("track"):
        for objective in _timed(row):
            is_short = objective.terms.kind is Kind.FRESHNESS and objective.terms.target < LEAST_FRESHNESS.seconds
            if objective.due_at and objective.due_at - AHEAD >= soonest and not is_short:
                looks.append(objective.due_at - AHEAD)
    if looks:
        Connection.objects.filter(pk=connection.pk, due_at__gt=min(looks)).update(due_at=min(looks))
