"""Reading PostgreSQL's timestamps. Django's loader is pure Python, and several times as slow as `fromisoformat`."""

from datetime import UTC, datetime
from functools import cache
from typing import Any

from django.db.backends.signals import connection_created
from django.dispatch import receiver


@receiver(connection_created)
def read_quickly(connection: Any, **_: Any) -> None:
    if connection.vendor == "postgresql":
        connection.connection.adapters.register_loader("timestamptz", _loader())


@cache
def _loader() -> type:
    from psycopg.adapt import Buffer, Loader

    class Moment(Loader):
        timezone = UTC  # Django asks, and sets each session to the same

        def load(self, data: Buffer) -> datetime:
            return datetime.fromisoformat(str(data, "ascii"))

    return Moment
