"""Adding, changing and removing connections. Only an administrator may, since they make the server call out."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.views.decorators.debug import sensitive_variables

from governance.connectors import connector_for
from governance.connectors.base import Connector, Requirement
from governance.engine.errors import InputError
from governance.models import Connection, Source, User
from governance.notices import vault
from governance.services import audit
from governance.services.connections import measurements, watching
from governance.services.errors import Forbidden, Invalid, Refused
from governance.services.locks import lock_contracts, lock_named
from governance.services.permissions import require_admin
from governance.services.usage import readers, sources

LONGEST_ADDRESS = 20_000  # one may hold a private key


def everything() -> QuerySet[Connection]:
    return Connection.objects.select_related("source__team").defer("cursor").prefetch_related("troubles")


def broken(user: User) -> list[Connection]:
    """Those that this person should mend."""
    found = Connection.objects.filter(failing_since__isnull=False).select_related("source").defer("cursor")
    if user.is_admin:
        return list(found)
    return list(found.filter(Q(source__team__in=user.team_ids) | Q(added_by=user)))


@sensitive_variables("url")
def try_out(url: str, *, actor: User) -> list[Requirement]:
    """Connect, and say what it needs. Call it outside any transaction."""
    require_admin(actor)
    try:
        with _connector(url) as connector:
            return connector.requirements()
    except InputError as error:
        raise Invalid(error.message, field="url") from None


@sensitive_variables("url")
def _connector(url: str) -> Connector:
    try:
        return connector_for(url)
    except InputError as error:
        raise Invalid(error.message, field="url") from None


@sensitive_variables("url")
@transaction.atomic
def add(
    *, actor: User, url: str, name: str = "", every_minutes: int | None = None, requirements: Sequence[Requirement] = ()
) -> Connection:
    """`name` is its source's, which may exist already and have logs. It syncs at once.

    `requirements` are those that a test of the address has just given.
    """
    require_admin(actor)
    connector = _connector(url)
    source = sources.for_sending(name.strip() or _free_name(connector), actor)
    connection = Connection.objects.filter(source=source).first() or Connection(source=source)
    if not connection.is_pulled:
        raise Invalid(f'"{source}" already has a connection. Choose another name, or change that one.', field="name")
    _require_same_platform(source, connector)
    connection.added_by, connection.every_minutes = actor, every_minutes or connector.every_minutes
    connection.requirements = [list(each) for each in requirements]
    _point(connection, connector, url)
    _record(actor, connection, "added", f'connected "{source}" to {connection.place}')
    return connection


def _free_name(connector: Connector) -> str:
    stem = name = (connector.database or connector.platform)[:90]
    number = 1
    while sources.find(name):
        number += 1
        name = f"{stem}-{number}"
    return name


def _require_same_platform(source: Source, connector: Connector) -> None:
    if source.platform not in ("", connector.platform):
        message = f'"{source}" is a source on {source.platform}, and this is an address on {connector.platform}.'
        raise Invalid(f"{message} Give it a name of its own.", field="url")


@sensitive_variables("url")
def _point(connection: Connection, connector: Connector, url: str) -> None:
    """What one database covered says nothing of another, so a source stays with its own."""
    if connection.cursor and connection.database != connector.database:
        message = f'"{connection}" reads the database {connection.database}, and this address names another.'
        raise Invalid(f"{message} Add it as a connection of its own.", field="url")
    connection.sealed = vault.seal(vault.Credentials(url=url.strip()))
    connection.place, connection.platform, connection.database = connector.place, connector.platform, connector.database
    connection.serial += 1  # so that a sync of the old address, which may be running, is not stored
    connection.is_wanted = True
    connection.save()


@sensitive_variables("url")
@transaction.atomic
def update(connection: Connection, *, actor: User, url: str = "", every_minutes: int | None = None) -> Connection:
    require_admin(actor)
    connection = held(connection)
    if every_minutes and every_minutes != connection.every_minutes:
        connection.every_minutes, connection.overdue_since = every_minutes, None
        connection.due_at = (connection.last_synced_at or timezone.now()) + timedelta(minutes=every_minutes)
        connection.save()
        _record(actor, connection, "updated", f'set "{connection}" to sync every {every_minutes:,} minutes')
    if url:
        connector = _connector(url)
        _require_same_platform(connection.source, connector)
        _point(connection, connector, url)
        _record(actor, connection, "updated", f'changed the address of "{connection}" to {connection.place}')
    return connection


@transaction.atomic
def remove(connection: Connection, *, actor: User) -> None:
    """Its address is forgotten. Its source stays, with its reads, and contracts go on waiting for it until unbound."""
    require_admin(actor)
    connection = held(connection)
    lock_contracts(connection.source.bindings.values_list("contract", flat=True))
    watching.stop(connection)
    measurements.stop(connection)
    _record(actor, connection, "removed", f'removed the connection of "{connection}"')
    connection.delete()


def held(connection: Connection) -> Connection:
    """As it is now, under the lock that syncs are stored with."""
    lock_named(readers.LOCK)
    found = Connection.objects.select_related("source").select_for_update(of=["self"]).filter(pk=connection.pk).first()
    if found is None:
        raise Refused("This connection has been removed.")
    return found


def may_sync(actor: User, connection: Connection) -> bool:
    """Its keepers, and the owners of the contracts that wait for it."""
    if sources.may_send(actor, connection.source):
        return True
    return connection.source.bindings.filter(contract__team__in=actor.team_ids).exists()


def ask_for_sync(connection: Connection, *, actor: User) -> None:
    if not may_sync(actor, connection):
        raise Forbidden(f'Only an administrator, or the owner of a contract that "{connection}" covers, can sync it.')
    if connection.is_pulled:
        raise Refused(f'The server has no address for "{connection}". Run `forewarn usage pull` where the database is.')
    sync_soon(Connection.objects.filter(pk=connection.pk))


def sync_soon(connections: QuerySet[Connection]) -> None:
    connections.exclude(sealed="").update(is_wanted=True)


def _record(actor: User, connection: Connection, verb: str, summary: str) -> None:
    data = {"source": connection.source.name}
    audit.record(actor, f"connection.{verb}", summary, team=connection.source.team, data=data)
