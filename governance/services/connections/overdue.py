"""Connections that nothing syncs. No sync is there to fail, so the sweep says so."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet

from governance.engine.deprecations.coverage import LONGEST_LAG
from governance.models import Connection
from governance.services.connections import syncs, troubles
from governance.services.locks import lock_named
from governance.services.usage import readers

LONGEST_WAIT = timedelta(minutes=30)
NO_WORKER = "Its sync has been due for half an hour. Check that a Celery worker reads the queue forewarn.sync."
NO_PULL = "No pull has arrived for two days. Check the job that runs `forewarn usage pull`."


def sweep(now: datetime) -> None:
    """The wait counts from when a sweep saw it, so a server that was down as a whole alarms nobody as it starts."""
    waiting = syncs.due().filter(overdue_since=None)
    if waiting.exists():
        waiting.update(overdue_since=now)
    if _overdue(now).exists():
        with transaction.atomic():
            lock_named(readers.LOCK)
            for connection in _overdue(now).select_related("source").defer("cursor"):
                troubles.note_failure(connection, NO_PULL if connection.is_pulled else NO_WORKER)


def _overdue(now: datetime) -> QuerySet[Connection]:
    is_not_synced = Q(pk__in=syncs.due().values("pk"), overdue_since__lte=now - LONGEST_WAIT)
    is_not_pulled = Q(sealed="", last_synced_at__lt=now - LONGEST_LAG)
    return Connection.objects.filter(is_not_synced | is_not_pulled, failing_since=None)
