"""The job that notices what the clock has made due. Each step takes `now`, and is safe to repeat."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from threading import Lock
from zlib import crc32

from django.db import DatabaseError, connection, transaction
from django.utils import timezone
from django.utils.module_loading import import_string

from governance.models import Heartbeat

# Dotted paths, so that a step's module may import this one.
STEPS = [
    "governance.services.escalation.sweep",
    "governance.services.objectives.sweep",
]
# Work that can take minutes, such as reading uploaded logs. The next sweep does not wait for it.
LONG_STEPS = [
    "governance.services.uploads.process",
    "governance.services.retention.prune",
    "governance.services.importing.pending.sweep",
    "governance.services.digests.sweep",
]

SWEEP, CHORES = "sweep", "chores"

log = logging.getLogger(__name__)
_locks: dict[str, Lock] = defaultdict(Lock)


def run() -> list[str]:
    """Run every step, and return the names of those that failed."""
    return _run(SWEEP, STEPS) + _run(CHORES, LONG_STEPS)


def soon() -> None:
    """Ask for a sweep within seconds, once the present transaction commits."""
    transaction.on_commit(lambda: Heartbeat.objects.filter(name=SWEEP).update(wanted=True))


def take_request() -> bool:
    wanted = Heartbeat.objects.filter(name=SWEEP, wanted=True)
    return wanted.exists() and bool(wanted.update(wanted=False))


def is_running() -> bool:
    recently = timezone.now() - timedelta(minutes=1)  # a sweep that was killed never finishes
    return Heartbeat.objects.filter(name=SWEEP, finished_at=None, started_at__gt=recently).exists()


def _run(name: str, steps: Sequence[str]) -> list[str]:
    with _alone(name) as alone:
        if not alone:
            return []
        Heartbeat.objects.update_or_create(name=name, defaults={"started_at": timezone.now(), "finished_at": None})
        failed = [step.removeprefix("governance.services.") for step in steps if not _succeeds(step)]
        now = timezone.now()
        outcome = {} if failed else {"succeeded_at": now}
        Heartbeat.objects.filter(name=name).update(finished_at=now, failed_steps=failed, **outcome)
        return failed


def _succeeds(step: str) -> bool:
    try:
        import_string(step)(timezone.now())
    except Exception:
        log.exception("The sweep's step %s failed", step)
        return False
    return True


@contextmanager
def _alone(name: str) -> Iterator[bool]:
    """Keeps slow runs from filling every worker. Both locks end with their process, so a crash leaves none behind."""
    if not _locks[name].acquire(blocking=False):
        yield False
        return
    try:
        held = _advisory("pg_try_advisory_lock", name)
        try:
            yield held
        finally:
            if held:
                _unlock(name)
    finally:
        _locks[name].release()


def _unlock(name: str) -> None:
    try:
        _advisory("pg_advisory_unlock", name)
    except DatabaseError:
        connection.close()  # which releases the lock too


def _advisory(function: str, name: str) -> bool:
    if connection.vendor != "postgresql":
        return True
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [crc32(f"job:{name}".encode())])
        return bool(cursor.fetchone()[0])
