"""A field's searchable text holds its whole path, so that the search index also finds a table's name."""

from typing import Any
from unicodedata import normalize

from django.db import migrations

PAGE = 5_000


def refold(apps: Any, schema_editor: Any) -> None:
    entries = apps.get_model("governance", "FieldEntry").objects.using(schema_editor.connection.alias)
    last = 0
    while page := list(entries.filter(pk__gt=last).order_by("pk").values_list("pk", "path", "meaning")[:PAGE]):
        folded = [(normalize("NFC", f"{path} {meaning}").casefold(), pk) for pk, path, meaning in page]
        with schema_editor.connection.cursor() as cursor:
            cursor.executemany("UPDATE governance_fieldentry SET folded = %s WHERE id = %s", folded)
        last = page[-1][0]


class Migration(migrations.Migration):
    dependencies = [("governance", "0003_quicker_uploads")]

    operations = [migrations.RunPython(refold, migrations.RunPython.noop, elidable=True)]
