"""Databases that queries use and the catalog does not list. A view in one of them could read a contracted table."""

from collections.abc import Mapping
from datetime import UTC, datetime

from governance.connectors.base import Trouble
from governance.connectors.warehouses.catalogs import Contents
from governance.engine.usage.results import LogResult
from governance.engine.usage.schema.remembered import WINDOW
from governance.engine.usage.schema.reports import Seen

_MOST = 100
_HARMLESS = {"", "system", "samples", "sys:internal"}  # the makers' own


def noted(before: Mapping[str, float], result: LogResult, contents: Contents) -> dict[str, float]:
    """When each was last used, in epoch seconds, for as long as that matters."""
    found = dict(before)
    unknown = [
        (subject.location, last.at) for subject, last in result.seen.items() if subject.seen is Seen.UNKNOWN_OBJECT
    ]
    uses = [(location.database, at) for location, at in unknown]
    if any(not location.database for location, _ in unknown):  # It is in the database of its session.
        uses += [(name, span.end) for name, span in result.databases.items()]
    if not result.databases:  # Databricks does not say which that is, so a schema stands for it.
        uses += [(location.schema, at) for location, at in unknown if not location.database]
    for name, at in uses:
        found[name] = max(at.timestamp(), found.get(name, 0))
    listed = _HARMLESS | {each.database.lower() for each in contents.objects}
    if not result.databases:
        listed |= {each.schema.lower() for each in contents.objects}
    since = (datetime.now(UTC) - WINDOW).timestamp()
    return dict(sorted((name, at) for name, at in found.items() if name not in listed and at > since)[:_MOST])


def troubles(last_uses: Mapping[str, float], remedy: str) -> list[Trouble]:
    if not last_uses:
        return []
    message = f"Queries use databases or schemas whose views it cannot see: {', '.join(last_uses)[:200]}."
    return [Trouble("other-databases", message, remedy, is_doubt=True, names=tuple(last_uses))]
