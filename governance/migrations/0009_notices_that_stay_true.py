"""Named channels, alarms dismissed team by team, declined requests, and what tells that a notice is out of date."""

from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

MOVES = ("deprecation.extended", "deprecation.shortened")


def set_revisions(apps: Any, schema_editor: Any) -> None:
    """Each move of a sunset began a revision. Its own notices were written just before its event."""
    notices = apps.get_model("governance", "Notice").objects.using(schema_editor.connection.alias)
    events = apps.get_model("governance", "Event").objects.using(schema_editor.connection.alias)
    notices.exclude(deprecation=None).update(revision=1)
    notices.exclude(deprecation=None).filter(kind__in=["extended", "shortened"]).update(revision=2)
    for deprecation, at in list(events.filter(action__in=MOVES).values_list("deprecation", "at")):
        notices.filter(deprecation=deprecation, created_at__gt=at).update(revision=models.F("revision") + 1)


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0008_what_scans_cover"),
    ]

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=64, unique=True)),
                ("browser", models.CharField(db_index=True, max_length=64)),
                ("at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("answered", models.BooleanField(default=False)),
                ("redirected", models.BooleanField(default=False)),
                ("answer", models.TextField(blank=True)),
            ],
        ),
        migrations.AddField(
            model_name="channel",
            name="name",
            field=models.CharField(blank=True, max_length=100),
        ),
        migrations.AddField(
            model_name="consumer",
            name="name",
            field=models.CharField(blank=True, max_length=300),
        ),
        migrations.AddField(
            model_name="delivery",
            name="dismissed_for",
            field=models.ManyToManyField(related_name="+", to="governance.team"),
        ),
        migrations.AddField(
            model_name="notice",
            name="overtaken_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="notice",
            name="revision",
            field=models.PositiveIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="reply",
            name="decline_reason",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="reply",
            name="declined_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="reply",
            name="declined_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="invitation",
            name="invited_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="reply",
            name="kind",
            field=models.CharField(
                choices=[
                    ("acknowledge", "acknowledged"),
                    ("migrated", "said that it has migrated"),
                    ("not_needed", "confirmed that its wide reads do not need the field"),
                    ("more_time", "asked for more time"),
                    ("withdrawn", "took back that it is done"),
                ],
                max_length=12,
            ),
        ),
        migrations.RunPython(set_revisions, migrations.RunPython.noop, elidable=True),
    ]
