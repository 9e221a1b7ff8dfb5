"""A sync as `forewarn usage pull` sends it. api/connections/pulls.py reads it."""

from typing import Any

from governance.connectors.syncing import LiveSchema, Sync
from governance.engine.usage.schema import wire


def write_sync(sync: Sync) -> dict[str, Any]:
    return {
        "place": sync.place,
        "platform": sync.platform,
        "database": sync.database,
        "knows_logins_only": sync.knows_logins_only,
        "cluster": sync.cluster,
        "is_standby": sync.is_standby,
        "cursor": sync.cursor,
        "batch": sync.batch.as_json() if sync.batch else None,
        "report": wire.write_report(sync.report),
        "live": _write_live(sync.live) if sync.live else None,
        "requirements": [each._asdict() for each in sync.requirements],
        "troubles": [each._asdict() for each in sync.troubles],
        "has_more": sync.has_more,
    }


def _write_live(live: LiveSchema) -> dict[str, Any]:
    schema = live.schema
    return {
        "document": schema.document if schema.tables else None,
        "format": schema.format,
        "dialect": schema.dialect,
        "keyed": [table.name for table in schema.tables if table.shows_keys],
        "tables": live.tables,
    }
