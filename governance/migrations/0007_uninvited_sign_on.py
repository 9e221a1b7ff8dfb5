"""Allowed groups go on applying to everyone who has already signed on."""

from typing import Any

from django.db import migrations, models


def keep_the_condition(apps: Any, schema_editor: Any) -> None:
    people = apps.get_model("governance", "User").objects.using(schema_editor.connection.alias)
    people.exclude(sso_subject="").update(sso_uninvited=True)


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0006_doubts_and_claims"),
    ]

    operations = [
        migrations.AddField(
            model_name="user",
            name="sso_uninvited",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.RunPython(keep_the_condition, migrations.RunPython.noop, elidable=True),
    ]
