"""Locks that last until the transaction ends.

Whatever changes or judges a contract holds its row, so a publish, an extension, a sweep and a usage upload take
turns. A named lock is taken before any contract's, and whatever locks contracts in several steps holds the readers'.
SQLite needs none: its transactions already run one at a time.
"""

from collections.abc import Iterable
from zlib import crc32

from django.db import connection

from governance.models import CachedAssessment, Contract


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
