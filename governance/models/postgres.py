"""Setting up each connection to PostgreSQL."""

from datetime import UTC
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
    """Django swaps psycopg's C loader for one in Python, which is far slower. This swaps it back."""
    import psycopg

    original: Any = psycopg.adapters.get_loader(psycopg.adapters.types["timestamptz"].oid, psycopg.pq.Format.TEXT)

    class Moment:
        format = original.format
        timezone = UTC  # Django asks the class, and has set the session to the same

        def __new__(cls, *arguments: Any) -> Any:  # the C class cannot be a parent
            return original(*arguments)

    return Moment
