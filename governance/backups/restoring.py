"""Restoring a backup: build the tables as they were, load every row or none, then migrate as an upgrade would."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, connections, models, transaction

from governance import schema
from governance.backups import archive, history
from governance.backups.archive import BackupError, Table
from governance.notices import vault

# A server that was started and never used has written to these, and to no others.
DISPOSABLE = ("governance_heartbeat", "governance_onetimelink", "governance_strike")
# Both databases take these as JSON gives them.
PLAIN = (models.IntegerField, models.CharField, models.TextField, models.BooleanField, models.JSONField)

Models = dict[str, type[models.Model]]


@dataclass(frozen=True, slots=True)
class Restored:
    created_at: str
    counts: dict[str, int]
    locked_channels: int  # whose secrets this installation's keys cannot decrypt


def restore(file: IO[bytes]) -> Restored:
    header, counts = archive.verify(file)
    if header.migration not in history.known():
        raise BackupError("The backup comes from a later release of Forewarn. Upgrade, then restore it.")
    tables = history.models_at(header.migration)
    if set(counts) != set(tables):
        raise _foreign(min(set(counts) ^ set(tables)))
    if present := history.applied(connections["default"]):
        _require_empty(history.models_at(present))
    _build_tables(header.migration)
    _load(file, tables)
    schema.migrate()
    return Restored(header.created_at, counts, len(vault.locked_channels()))


def _require_empty(tables: Models) -> None:
    for name, model in tables.items():
        if name not in DISPOSABLE and model._base_manager.exists():
            raise BackupError(
                f"The database is not empty: {name} has rows. "
                "Set DATABASE_URL to a new database, or FOREWARN_DATA_DIR to a new folder."
            )


def _build_tables(migration: str) -> None:
    if migration == history.known()[-1]:
        schema.migrate()
    else:  # backwards too, where a later release has already made its empty tables
        call_command("migrate", history.APP, migration, interactive=False, verbosity=0, skip_checks=True)


def _load(file: IO[bytes], tables: Models) -> None:
    # Contracts and versions point at each other, so no order of tables satisfies the keys. They are checked last.
    with connection.constraint_checks_disabled(), transaction.atomic():
        _clear(tables)
        for table in archive.tables(file):
            _fill(table, tables[table.name])
        try:
            connection.check_constraints(list(tables))
        except IntegrityError as error:
            raise BackupError(f"The backup's rows do not fit together, so none was restored: {error}") from error
        _finish(tables)


def _clear(tables: Models) -> None:
    """Looks again under a lock, since a server may be running on this database."""
    quoted = {name: connection.ops.quote_name(name) for name in tables}
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(f"LOCK TABLE {', '.join(quoted.values())} IN EXCLUSIVE MODE")
        _require_empty(tables)
        for name in quoted.keys() & DISPOSABLE:
            cursor.execute(f"DELETE FROM {quoted[name]}")


def _fill(table: Table, model: type[models.Model]) -> None:
    fields, quote = history.fields_of(model), connection.ops.quote_name
    if sorted(table.columns) != sorted(fields):
        raise _foreign(table.name)
    target = f"{quote(table.name)} ({', '.join(map(quote, table.columns))})"
    rows = _converted(table, [_converter(fields[column]) for column in table.columns])
    try:
        (_copy if connection.vendor == "postgresql" else _insert)(target, rows)
    except (DataError, IntegrityError, ValidationError, ValueError) as error:
        raise BackupError(f"The database refused a row of {table.name}, so none was restored: {error}") from error


def _converter(field: "models.Field[Any, Any]") -> Callable[[Any], Any] | None:
    database = connections["default"]
    if isinstance(field.target_field if isinstance(field, models.ForeignKey) else field, PLAIN):
        return None
    return lambda value: field.get_db_prep_value(field.to_python(value), database)


def _converted(table: Table, converters: list[Callable[[Any], Any] | None]) -> Iterator[list[Any]]:
    needed = [(place, convert) for place, convert in enumerate(converters) if convert]
    for row in map(list, table.rows):
        for place, convert in needed:
            if row[place] is not None:
                row[place] = convert(row[place])
        yield row


def _copy(target: str, rows: Iterator[list[Any]]) -> None:
    with (
        connection.cursor() as cursor,
        connection.wrap_database_errors,
        cursor.copy(f"COPY {target} FROM STDIN") as copy,
    ):
        for row in rows:
            copy.write_row(row)


def _insert(target: str, rows: Iterator[list[Any]]) -> None:
    with connection.cursor() as cursor:
        for batch in archive.batches(rows):
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(batch[0]))})", batch)


def _finish(tables: Models) -> None:
    """New rows must get ids above the restored ones, and the planner must know how large the tables are."""
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            cursor.execute(statement)
        if connection.vendor == "postgresql":
            cursor.execute(f"ANALYZE {', '.join(map(connection.ops.quote_name, tables))}")


def _foreign(table: str) -> BackupError:
    return BackupError(f"The backup's {table} is not as any release made it. Restore it with the build that wrote it.")
