"""The views that a contract holds, as one that was imported from SQL does."""

from collections.abc import Mapping

from governance.engine.contract import Contract
from governance.engine.usage.catalog import DIALECTS


def views_of(contract: Contract) -> tuple[tuple[str, str], ...]:
    """For each, its dialect, which may be empty, and the statement that creates it."""
    views = contract.extra.get("customProperties.views")
    if not isinstance(views, Mapping):
        return ()
    dialect = contract.dialect if contract.dialect in DIALECTS else ""
    return tuple((dialect, f"CREATE VIEW {name} {text}") for name, text in views.items())
