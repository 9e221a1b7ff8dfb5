"""Writing very many rows. Building a model and its SQL for each takes several times as long as the database does."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from django.db import connection, models

CHUNK = 5000

T = TypeVar("T")


def chunks(items: Iterable[T], size: int = CHUNK) -> Iterator[list[T]]:
    rest = iter(items)
    while chunk := list(islice(rest, size)):
        yield chunk


@contextmanager
def collector_paused() -> Iterator[None]:
    """A batch makes millions of objects and no cycles, and the collector would walk them all again and again."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def upsert(model: type[models.Model], key: Sequence[str], rest: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Each row holds the values of `key`, which is unique, and then of `rest`, which replace any stored ones."""
    fields: list[Any] = [model._meta.get_field(name) for name in (*key, *rest)]
    names = [connection.ops.quote_name(field.column) for field in fields]
    updates = ", ".join(f"{name} = excluded.{name}" for name in names[len(key) :])
    insert = f"INSERT INTO {connection.ops.quote_name(model._meta.db_table)} ({', '.join(names)})"
    conflict = f"ON CONFLICT ({', '.join(names[: len(key)])}) DO UPDATE SET {updates}"
    write = _write_arrays if connection.vendor == "postgresql" else _write_each
    for chunk in chunks(rows):
        write(insert, conflict, fields, chunk)


def _write_arrays(insert: str, conflict: str, fields: list[Any], rows: list[Sequence[Any]]) -> None:
    from psycopg import Cursor  # unlike Django's own, it sends values apart from the statement, and in binary

    kinds = ("text" if isinstance(field, models.CharField) else field.db_type(connection) for field in fields)
    arrays = ", ".join(f"%b::{kind}[]" for kind in kinds)
    connection.ensure_connection()
    with connection.wrap_database_errors, Cursor(connection.connection) as cursor:
        columns = [list(column) for column in zip(*rows, strict=True)]
        cursor.execute(f"{insert} SELECT * FROM unnest({arrays}) {conflict}", columns, prepare=False)


def _write_each(insert: str, conflict: str, fields: list[Any], rows: list[Sequence[Any]]) -> None:
    columns = [_adapted(field, column) for field, column in zip(fields, zip(*rows, strict=True), strict=True)]
    with connection.cursor() as cursor:
        values = list(zip(*columns, strict=True))
        cursor.executemany(f"{insert} VALUES ({', '.join(['%s'] * len(fields))}) {conflict}", values)


def _adapted(field: Any, values: Iterable[Any]) -> Iterable[Any]:
    adapters: dict[type, Callable[[Any], Any]] = {
        models.DateTimeField: connection.ops.adapt_datetimefield_value,
        models.DateField: connection.ops.adapt_datefield_value,
    }
    return map(adapters[type(field)], values) if type(field) in adapters else values
