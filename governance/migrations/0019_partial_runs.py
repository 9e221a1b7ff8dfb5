from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0018_measuring"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="partial",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
