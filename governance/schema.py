"""Bringing the database up to date."""

from typing import cast

from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations import RunPython, RunSQL
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model


def migrate() -> None:
    if connection.vendor == "sqlite" and not connection.introspection.table_names():
        _create_from_models()
    call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


def _create_from_models() -> None:
    """SQLite rebuilds a table for each key that a migration adds, which would use up the 5 s that a first start has."""
    loader = MigrationLoader(None)
    ours = [migration for (app, _), migration in loader.graph.nodes.items() if app == "governance"]
    steps = [step for migration in ours for step in migration.operations]
    # A step that only rewrites existing rows is marked `elidable`: a new database has none.
    if any(isinstance(step, RunPython | RunSQL) and not step.elidable for step in steps):
        return  # the models alone would not give the same database
    with connection.schema_editor() as editor:
        if connection.introspection.table_names():
            return  # another process got the write lock first
        editor.create_model(cast(type[Model], MigrationRecorder.Migration))
        for model in apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        for app, name in loader.graph.nodes:
            MigrationRecorder(connection).record_applied(app, name)
