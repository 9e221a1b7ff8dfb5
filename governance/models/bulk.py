"""Writing very many rows. Building a model and its SQL for each takes several times as long as the database does.

Rows are sent while they are being made, so whatever makes them must not use the database.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from operator import itemgetter
from typing import Any, TypeVar

from django.db import connection, models

CHUNK = 5000
SQLITE_VALUES = 999  # in one statement, before version 3.32

T = TypeVar("T")


def chunks(items: Iterable[T], size: int = CHUNK) -> Iterator[list[T]]:
    rest = iter(items)
    while chunk := list(islice(rest, size)):
        yield chunk


def insert(model: type[models.Model], names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Add rows that hold the values of these fields."""
    with inserting(model, names, rows):
        pass


@contextmanager
def inserting(model: type[models.Model], names: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[None]:
    """As `insert`. The block runs while PostgreSQL is still writing, and must not use the database."""
    table, fields, columns = _described(model, names)
    into = f"{table} ({', '.join(columns)})"
    if connection.vendor != "postgresql":
        _run_on_sqlite(f"INSERT INTO {into} VALUES ", "", fields, rows)
        yield
        return
    with _own_cursor() as cursor, cursor.copy(f"COPY {into} FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types([_type_of(field) for field in fields])
        for row in rows:
            copy.write_row(row)
        yield


def update(model: type[models.Model], names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Each row holds new values for these fields, and then the id of the row to change."""
    table, fields, columns = _described(model, [*names, "id"])
    ordered = sorted(rows, key=itemgetter(-1))
    if not ordered:
        return
    if connection.vendor != "postgresql":
        changed = ", ".join(columns[:-1])
        change = f"UPDATE {table} SET ({changed}) = (SELECT {changed} FROM given WHERE given.id = {table}.id)"
        before, after = f"WITH given ({changed}, id) AS (VALUES ", f") {change} WHERE id IN (SELECT id FROM given)"
        _run_on_sqlite(before, after, fields, ordered)
        return
    changes = ", ".join(f"{column} = given.{column}" for column in columns[:-1])
    arrays = ", ".join(f"%b::{_type_of(field)}[]" for field in fields)
    given = f"unnest({arrays}) given ({', '.join(columns)})"
    # Without the range, PostgreSQL reads the whole table for each chunk.
    sql = f"UPDATE {table} stored SET {changes} FROM {given} WHERE stored.id = given.id AND stored.id BETWEEN %s AND %s"
    with _own_cursor() as cursor, cursor.connection.pipeline():  # it writes one chunk while the next is packed
        for chunk in chunks(ordered):
            cursor.execute(sql, [*map(list, zip(*chunk, strict=True)), chunk[0][-1], chunk[-1][-1]], prepare=False)


def _described(model: type[models.Model], names: Sequence[str]) -> tuple[str, list[Any], list[str]]:
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    quote = connection.ops.quote_name
    return quote(model._meta.db_table), fields, [quote(field.column) for field in fields]


def _type_of(field: Any) -> str:
    return "text" if isinstance(field, models.CharField) else field.cast_db_type(connection)


@contextmanager
def _own_cursor() -> Iterator[Any]:
    from psycopg import Cursor  # unlike Django's own, it sends values apart from the statement, and in binary

    connection.ensure_connection()
    with connection.wrap_database_errors, Cursor(connection.connection) as cursor:
        yield cursor


def _run_on_sqlite(before: str, after: str, fields: list[Any], rows: Iterable[Sequence[Any]]) -> None:
    """Many rows to a statement: after each statement, this thread has to wait for its turn among the busy ones."""
    blanks = f"({', '.join(['%s'] * len(fields))})"
    for chunk in chunks(rows, SQLITE_VALUES // len(fields)):
        columns = [_adapted(field, column) for field, column in zip(fields, zip(*chunk, strict=True), strict=True)]
        values = list(chain.from_iterable(zip(*columns, strict=True)))
        with connection.cursor() as cursor:
            cursor.execute(f"{before}{', '.join([blanks] * len(chunk))}{after}", values)


def _adapted(field: Any, values: Iterable[Any]) -> Iterable[Any]:
    adapters: dict[type, Callable[[Any], Any]] = {
        models.DateTimeField: connection.ops.adapt_datetimefield_value,
        models.DateField: connection.ops.adapt_datefield_value,
    }
    return map(adapters[type(field)], values) if type(field) in adapters else values
