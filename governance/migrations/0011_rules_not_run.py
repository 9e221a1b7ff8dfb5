from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0010_coverage_by_field"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="rules_not_run",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
    ]
