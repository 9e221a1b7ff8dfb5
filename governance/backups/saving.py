"""Writing a backup of one moment, while the server goes on writing."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from django.conf import settings
from django.db import connection, connections, transaction
from django.db.models import JSONField, Model, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from governance.backups import archive, history
from governance.backups.archive import BackupError, Header, Table

SNAPSHOT = "snapshot"


def save(file: IO[bytes]) -> dict[str, int]:
    """Returns how many rows each table had."""
    with _snapshot():
        migration = history.applied(connections[SNAPSHOT])
        if migration is None:
            raise BackupError("The database holds nothing of Forewarn's. Check DATABASE_URL and FOREWARN_DATA_DIR.")
        header = Header(migration, timezone.now().isoformat(timespec="seconds"))
        return archive.write(file, header, map(_table, history.models_at(migration).values()))


def _table(model: type[Model]) -> Table:
    fields = history.fields_of(model)
    # JSON travels as its text, which keeps a JSON null apart from no value, and every number as it is written.
    values = [Cast(f.attname, TextField()) if isinstance(f, JSONField) else f.attname for f in fields.values()]
    rows = model._base_manager.using(SNAPSHOT).order_by("pk").values_list(*values)
    return Table(model._meta.db_table, list(fields), rows.iterator(chunk_size=500))


@contextmanager
def _snapshot() -> Iterator[None]:
    """Opens a second connection, on which nothing changes."""
    connections[SNAPSHOT] = connection.copy(SNAPSHOT)
    try:
        with _copy_of_the_file() if connection.vendor == "sqlite" else _one_transaction():
            yield
    finally:
        connections[SNAPSHOT].close()
        del connections[SNAPSHOT]


@contextmanager
def _one_transaction() -> Iterator[None]:
    with transaction.atomic(SNAPSHOT), connections[SNAPSHOT].cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield


@contextmanager
def _copy_of_the_file() -> Iterator[None]:
    """A reader shuts SQLite's writers out. Copying pages does so for a moment, and reading rows for minutes."""
    connection.ensure_connection()
    with tempfile.TemporaryDirectory(prefix="backup-", dir=settings.DATA_DIR) as folder:
        path = connections[SNAPSHOT].settings_dict["NAME"] = Path(folder, "copy.sqlite3")
        with closing(sqlite3.connect(path)) as copy, connection.wrap_database_errors:
            connection.connection.backup(copy)
        with closing(connections[SNAPSHOT]):
            yield
