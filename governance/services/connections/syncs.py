"""The job that syncs connections. It finds its work in their rows, and is safe to repeat, to lose and to kill."""

import json
import logging
import traceback
from collections.abc import Callable
from datetime import timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from governance.connectors import connector_for, syncing
from governance.connectors.base import Connector
from governance.engine.errors import InputError
from governance.engine.usage.options import Options
from governance.models import Connection, User
from governance.notices import vault
from governance.notices.failures import Permanent
from governance.services.connections import measurements, storing, troubles
from governance.services.errors import ServiceError
from governance.services.locks import alone
from governance.services.usage import scan_catalog, scan_options

AT_ONCE = 2  # so that one database that hangs holds up no other, and many hold up no notice
MOST_INTERRUPTIONS = 2
INTERRUPTED = "The worker stopped during each of the last syncs. Check that it has enough memory, and see its log."
LOCKED = "Its address cannot be decrypted, because the secret key has changed. Restore the key, or enter it again."
UNEXPECTED = "Forewarn failed during the sync. An administrator can find the cause in the worker's log."

# What else is done while the database is connected, once the sync is stored. Each reports its own troubles.
FOLLOW_UPS: list[Callable[[Connection, Connector], None]] = [measurements.after_sync]

log = logging.getLogger(__name__)


def run_due() -> None:
    if not due().exists():
        return
    for slot in range(AT_ONCE):
        with alone(f"sync-slot-{slot}") as is_free:
            if is_free:
                _run_each()
                return


def due() -> QuerySet[Connection]:
    """With any whose next time is further off than its interval, as after the clock was set back."""
    now = timezone.now()
    out_of_step = now + timedelta(minutes=Connection.MOST_MINUTES)
    is_due = Q(is_wanted=True) | Q(started_at__isnull=False) | Q(due_at__lte=now) | Q(due_at__gt=out_of_step)
    return Connection.objects.exclude(sealed="").filter(is_due).order_by("-is_wanted", "due_at")


def _run_each() -> None:
    for pk in list(due().values_list("pk", flat=True)):
        with alone(f"sync-{pk}") as is_alone:
            if is_alone and (connection := due().select_related("source", "added_by").filter(pk=pk).first()):
                _begin(connection)


def _begin(connection: Connection) -> None:
    """Nobody else is syncing it, so a sync that began and did not end has lost its worker."""
    row = Connection.objects.filter(pk=connection.pk)
    if connection.started_at and connection.interruptions >= MOST_INTERRUPTIONS:
        troubles.fail(connection, INTERRUPTED)  # It may be what kills the worker, so it waits for its next time.
        return
    interruptions = F("interruptions") + 1 if connection.started_at else 0
    row.update(is_wanted=False, started_at=timezone.now(), interruptions=interruptions)
    run(connection)


def run(connection: Connection) -> None:
    try:
        _sync(connection)
    except storing.Overtaken:
        Connection.objects.filter(pk=connection.pk).update(started_at=None)
    except Permanent:
        troubles.fail(connection, LOCKED)
    except (InputError, ServiceError) as error:
        troubles.fail(connection, error.message)
    except Exception as error:  # its message is left out, as it may quote a query or a secret
        _log(connection, error)
        troubles.fail(connection, UNEXPECTED)


def _sync(connection: Connection) -> None:
    options = scan_options.for_source(connection.source, Options())
    cursor = json.loads(connection.cursor or "{}")
    with connector_for(vault.unseal(connection.sealed).url) as connector:
        found = syncing.sync(connector, scan_catalog.current(), options, cursor, timezone.now())
        stored = storing.store(connection, found, actor=_keeper(connection))
        for follow_up in FOLLOW_UPS:
            follow_up(stored, connector)


def _keeper(connection: Connection) -> User:
    """The administrator in whose name it syncs. A connection outlives whoever added it."""
    if connection.added_by.is_active and connection.added_by.is_admin:
        return connection.added_by
    return User.objects.filter(is_admin=True, is_active=True).earliest("pk")


def _log(connection: Connection, error: Exception) -> None:
    place = "".join(traceback.format_tb(error.__traceback__))
    log.error("The sync of connection %s failed with %s\n%s", connection.pk, type(error).__name__, place)
