"""Setting up each connection to PostgreSQL."""

from datetime import UTC, datetime
from functools import cache
from typing import Any

from django.db.backends.signals import connection_created
from django.dispatch import receiver


@receiver(connection_created)
def set_up(connection: Any, **_: Any) -> None:
    if connection.vendor == "postgresql":
        connection.connection.adapters.register_loader("timestamptz", _moment_loader())
        connection.connection.execute("SET jit = off")  # compiling any of our queries takes longer than running it


@cache
def _moment_loader() -> type:
    """Django's own is pure Python, and several times as slow."""
    from psycopg.adapt import Buffer, Loader

    class Moment(Loader):
        timezone = UTC  # Django asks, and sets each session to the same

        def load(self, data: Buffer) -> datetime:
            return datetime.fromisoformat(str(data, "ascii"))

    return Moment
