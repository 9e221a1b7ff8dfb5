"""On PostgreSQL, an index that finds fields by any part of their name or meaning. Search works without it too."""

from typing import Any

from django.db import DatabaseError, migrations, transaction
from django.db.migrations.operations.base import Operation


class TrigramIndex(Operation):
    def state_forwards(self, app_label: str, state: Any) -> None:
        """No model names it, since SQLite has no such index."""

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        if schema_editor.connection.vendor != "postgresql":
            return
        try:
            with transaction.atomic(schema_editor.connection.alias):
                schema_editor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
                schema_editor.execute(
                    "CREATE INDEX entries_by_text ON governance_fieldentry USING gin (folded gin_trgm_ops)"
                )
        except DatabaseError:
            pass  # the server lacks the extension, or this role may not add it

    def database_backwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        schema_editor.execute("DROP INDEX IF EXISTS entries_by_text")

    def describe(self) -> str:
        return "Index the text of fields"


class Migration(migrations.Migration):
    dependencies = [("governance", "0001_initial")]

    operations = [TrigramIndex()]
