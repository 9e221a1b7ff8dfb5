"""Locks, most of which last until the transaction ends.

Whatever changes or judges a contract holds its row, so a publish, an extension, a sweep and a usage upload take
turns. A named lock is taken before any contract's, and whatever locks contracts in several steps holds the readers'.
SQLite needs none: its transactions already run one at a time.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Lock
from zlib import crc32

from django.db import DatabaseError, connection, transaction

from governance.models import CachedAssessment, Contract

PAUSE = 0.15  # seconds. A writer that waits for SQLite tries again every tenth of a second
LONGEST_RUN = 0.5  # seconds of bulk writing, after which the next such write pauses


def lock_contracts(ids: Iterable[int]) -> None:
    """Lock in order of id, so that two callers cannot deadlock.

    The holder may change anything, so the contracts' cached assessments go.
    """
    _lock(ids, wait=True)


def lock_idle_contracts(ids: Iterable[int]) -> list[int]:
    """Lock those that nobody holds, without waiting, and say which they are."""
    return _lock(ids, wait=False)


def _lock(ids: Iterable[int], *, wait: bool) -> list[int]:
    chosen = Contract.objects.filter(pk__in=list(ids)).order_by("pk")
    held = list(chosen.select_for_update(no_key=True, skip_locked=not wait).values_list("pk", flat=True))
    CachedAssessment.objects.filter(deprecation__contract__in=held).delete()
    return held


def lock_named(name: str) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [crc32(name.encode())])


class _Turns:
    """SQLite has one writer at a time, and keeps no queue: bulk writes in a row would shut every other out."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._run_began = self._last_ended = float("-inf")

    def is_taken(self) -> bool:
        return self._lock.locked()

    @contextmanager
    def take(self) -> Iterator[None]:
        with self._lock:
            idle = time.monotonic() - self._last_ended
            if idle >= PAUSE or self._last_ended - self._run_began >= LONGEST_RUN:
                time.sleep(min(max(PAUSE - idle, 0), PAUSE))
                self._run_began = time.monotonic()
            try:
                yield
            finally:
                self._last_ended = time.monotonic()


_turns = _Turns()


def is_bulk_writing() -> bool:
    """Whether any other write would now have to wait. One that is not needed can then be left out."""
    return _turns.is_taken()


@contextmanager
def bulk_transaction() -> Iterator[None]:
    """A transaction that may write many rows. On SQLite, pages and notices get a turn between such transactions."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        with transaction.atomic():
            yield
    else:
        with _turns.take(), transaction.atomic():
            yield


_running: dict[str, Lock] = defaultdict(Lock)


@contextmanager
def alone(name: str) -> Iterator[bool]:
    """Keeps slow runs from filling every worker. Both locks end with their process, so a crash leaves none behind."""
    if not _running[name].acquire(blocking=False):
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
        _running[name].release()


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
