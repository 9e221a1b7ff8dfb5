"""Storing a sync, whether the server ran it or `forewarn usage pull` did. Its cursor moves in the same transaction."""

import json
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from governance.connectors.syncing import Sync
from governance.engine.deprecations.coverage import SYNCED, SYNCED_BY_LOGIN
from governance.models import Connection, User
from governance.services import audit
from governance.services.connections import registry, troubles, watching
from governance.services.errors import Invalid, Refused
from governance.services.ingest import scans
from governance.services.locks import bulk_transaction
from governance.services.usage import source_catalogs, sources


class Overtaken(Refused):
    """Storing it too would count some reads twice."""

    def __init__(self) -> None:
        super().__init__("Another sync was stored while this one ran, so this one was not. Nothing is lost.")


def store(began: Connection, sync: Sync, *, actor: User) -> Connection:
    """`began` is the connection as it was when the sync read its cursor."""
    with bulk_transaction():
        connection = registry.held(began)
        if connection.serial != began.serial:
            raise Overtaken
        name = connection.source.name
        source_catalogs.update(actor=actor, source=name, report=sync.report, is_live=True)
        if sync.batch:
            kind = SYNCED_BY_LOGIN if sync.knows_logins_only else SYNCED
            for part in sync.batch.parts():
                scans.record(part, actor=actor, source=name, label="The day's syncs", synced_as=kind)
        if sync.live:
            watching.hold(connection, sync.live, actor=actor)
        watching.release(connection, sync.held)
        _advance(connection, sync)
        troubles.note(connection, sync)
    return connection


def _advance(connection: Connection, sync: Sync) -> None:
    now = timezone.now()
    connection.cursor, connection.serial = json.dumps(sync.cursor, separators=(",", ":")), connection.serial + 1
    connection.cluster, connection.is_standby = sync.cluster, sync.is_standby
    connection.requirements = [list(each) for each in sync.requirements]
    connection.started_at, connection.interruptions, connection.overdue_since = None, 0, None
    connection.failure, connection.failing_since = "", None
    connection.due_at = now + timedelta(minutes=connection.every_minutes)
    # Whoever asked for a sync while this one ran waits for that one. Not twice in a row, or asking often would stop it.
    connection.is_held_back = connection.is_wanted and not connection.is_held_back
    if sync.has_more:
        connection.is_wanted = not connection.is_pulled
    elif not connection.is_held_back:
        connection.last_synced_at = now
    connection.save()


def store_pulled(sync: Sync, *, actor: User, source: str, serial: int) -> Connection:
    """`serial` is what the server gave with the cursor."""
    if sync.report.records and sync.report.records.end > timezone.now() + scans.SYNC_AHEAD:
        raise Invalid("The clock of the machine that pulls is ahead of the server's. Set it right. Nothing is lost.")
    with bulk_transaction():
        connection = _pulled(source, sync, actor)
        connection.serial = serial
        return store(connection, sync, actor=actor)


def _pulled(name: str, sync: Sync, actor: User) -> Connection:
    source = sources.for_sending(name, actor)
    connection = Connection.objects.filter(source=source).first()
    platform = connection.platform if connection else source.platform
    if platform not in ("", sync.platform) or (connection and connection.database != sync.database):
        raise Refused(f'"{source}" is the source of another database. Give this one a name of its own.')
    if connection is None:
        about = {"place": sync.place, "platform": sync.platform, "database": sync.database}
        connection = Connection.objects.create(source=source, added_by=actor, **about)
        summary = f'began pulling {sync.place} as "{source}"'
        audit.record(actor, "connection.added", summary, team=source.team, data={"source": source.name})
    elif connection.is_pulled and connection.place != sync.place:
        Connection.objects.filter(pk=connection.pk).update(place=sync.place)
        summary = f'now pulls "{source}" from {sync.place}'
        audit.record(actor, "connection.updated", summary, team=source.team, data={"source": source.name})
    return connection


@transaction.atomic
def fail_pulled(cause: str, *, actor: User, source: str) -> None:
    """A pull that fails says so, since nobody may be reading its output."""
    if (found := sources.find(source)) is None:
        return
    sources.require_sender(actor, found)
    for connection in Connection.objects.filter(source=found, sealed=""):
        troubles.fail(connection, cause)
