"""Locks that last until the transaction ends.

Whatever changes or judges a contract holds its row, so a publish, an extension, a sweep and a usage upload take
turns. A named lock is taken before any contract's. SQLite needs neither: its transactions already run one at a time.
"""

from collections.abc import Iterable
from zlib import crc32

from django.db import connection

from governance.models import Contract


def lock_contracts(ids: Iterable[int]) -> None:
    """Lock in order of id, so that two callers cannot deadlock."""
    list(Contract.objects.filter(pk__in=list(ids)).order_by("pk").select_for_update(no_key=True).values_list("pk"))


def lock_named(name: str) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [crc32(name.encode())])
