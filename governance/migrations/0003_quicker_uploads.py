"""Less work for each row of usage. The rows themselves do not change."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models
from django.db.migrations.operations.base import Operation


class RoomForUpdates(Operation):
    """Every upload rewrites summaries. With room on its own page, PostgreSQL rewrites a row without its indexes."""

    def state_forwards(self, app_label: str, state: Any) -> None:
        """Models do not describe storage."""

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        if schema_editor.connection.vendor == "postgresql":
            schema_editor.execute("ALTER TABLE governance_fielduse SET (fillfactor = 45)")

    def database_backwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        if schema_editor.connection.vendor == "postgresql":
            schema_editor.execute("ALTER TABLE governance_fielduse RESET (fillfactor)")

    def describe(self) -> str:
        return "Leave room for updates of summaries"


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0002_search_index"),
    ]

    operations = [
        RoomForUpdates(),
        migrations.AlterField(
            model_name="dailyread",
            name="batch",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="reads",
                to="governance.batch",
            ),
        ),
        migrations.AlterField(
            model_name="dailyread",
            name="use",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="reads",
                to="governance.fielduse",
            ),
        ),
        migrations.AlterField(
            model_name="fielduse",
            name="reader",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="uses",
                to="governance.reader",
            ),
        ),
        migrations.AlterField(
            model_name="fielduse",
            name="track",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="uses",
                to="governance.track",
            ),
        ),
    ]
