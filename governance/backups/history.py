"""The tables as a migration left them. Today's models say nothing about an earlier release's database."""

from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Field, Model

from governance.backups.archive import BackupError

# Other apps hold only sessions, which would let a backup sign its reader in, and rows that migrating writes again.
APP = "governance"


def known() -> list[str]:
    """This release's migrations, oldest first."""
    graph = MigrationLoader(None).graph
    return [name for app, name in graph.forwards_plan(graph.leaf_nodes(APP)[0]) if app == APP]


def applied(database: BaseDatabaseWrapper) -> str | None:
    names = {name for app, name in MigrationRecorder(database).applied_migrations() if app == APP}
    ours = known()
    if names - set(ours):
        raise BackupError("The database was migrated by a later release of Forewarn. Use that release.")
    return max(names, key=ours.index, default=None)


def models_at(migration: str) -> dict[str, type[Model]]:
    state = MigrationLoader(None).project_state((APP, migration))
    models = state.apps.get_app_config(APP).get_models(include_auto_created=True)
    stored = (model for model in models if model._meta.managed and not model._meta.proxy)
    return dict(sorted((model._meta.db_table, model) for model in stored))


def fields_of(model: type[Model]) -> dict[str, "Field[Any, Any]"]:
    return {str(field.column): field for field in model._meta.local_concrete_fields if not field.generated}
