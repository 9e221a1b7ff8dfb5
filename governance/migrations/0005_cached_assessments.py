from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def lapse(apps: Any, schema_editor: Any) -> None:
    """What the release before cached took no account of doubts."""
    apps.get_model("governance", "CachedAssessment").objects.update(lapses_at=models.F("made_at"))


class Migration(migrations.Migration):
    dependencies = [("governance", "0004_search_by_path")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterModelTable("StoredRoster", "governance_storedroster"),
                migrations.RenameModel("StoredRoster", "CachedAssessment"),
                migrations.AlterField(
                    "CachedAssessment",
                    "deprecation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="cached",
                        serialize=False,
                        to="governance.deprecation",
                    ),
                ),
            ]
        ),
        migrations.RunPython(lapse, migrations.RunPython.noop, elidable=True),
    ]
