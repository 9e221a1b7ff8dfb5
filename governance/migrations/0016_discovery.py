import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0015_where_reads_are"),
    ]

    operations = [
        migrations.CreateModel(
            name="DiscoveredTable",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("database", models.TextField(blank=True)),
                ("schema", models.TextField(blank=True)),
                ("name", models.TextField()),
                ("kind", models.CharField(max_length=30)),
                ("label", models.TextField()),
                ("is_listed", models.BooleanField()),
                ("readers", models.TextField()),
                ("writers", models.TextField()),
                ("reader_count", models.PositiveIntegerField()),
                ("reads", models.PositiveBigIntegerField()),
                ("is_shared", models.BooleanField()),
                ("was_shared", models.BooleanField()),
                ("words", models.TextField()),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="discovered", to="governance.source"
                    ),
                ),
            ],
            options={
                "ordering": ["-reader_count", "-is_shared", "-reads", "label", "id"],
            },
        ),
        migrations.CreateModel(
            name="TableTraffic",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("database", models.TextField(blank=True)),
                ("schema", models.TextField(blank=True)),
                ("name", models.TextField()),
                ("login", models.TextField()),
                ("access", models.CharField(max_length=10)),
                ("spells", models.TextField()),
                ("statements", models.PositiveBigIntegerField()),
                ("last_at", models.DateTimeField()),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="table_traffic",
                        to="governance.source",
                    ),
                ),
            ],
        ),
    ]
