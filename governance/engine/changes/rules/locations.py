"""Where the data lives."""

from collections.abc import Iterator
from typing import Any

from governance.engine.changes.pairing import Comparison, Matching, Pair, match
from governance.engine.changes.places import places, stays_in_place
from governance.engine.changes.registry import BOTH, READERS, Finding, Findings, On, rule
from governance.engine.changes.result import Bump, Grade
from governance.engine.changes.values import differing, shown, spelled
from governance.engine.contract import Server, Table

_ADDRESS = frozenset({
    "type", "database", "schema", "catalog", "project", "dataset", "host", "port", "account", "region", "regionName",
    "topic", "stream", "path", "location", "endpointUrl", "serviceName", "format", "delimiter", "encoding",
})  # fmt: skip
_NOTES = frozenset({"description", "tags", "id"})
_SYNONYMS = {"postgresql": "postgres", "mssql": "sqlserver"}
_QUERYABLE = frozenset({"table", "view", "materialized view", "materialized_view", "incremental"})


@rule("location-changed", On.CONTRACT, Grade.BREAKING, BOTH, firm=True)
def location_changed(whole: Comparison) -> Findings:
    """Readers and writers still go to the old place, or expect the old file format.
    Serve the new location side by side, or announce the move first."""
    for old in _servers(whole).removed:
        yield Finding(f"Server {old.name} was removed.", f"{old.name}=removed", READERS)
    yield from (finding for key, was_stated, finding in _edits(whole) if key in _ADDRESS and was_stated)


@rule("server-added", On.CONTRACT, Grade.SAFE, notice=False)
def server_added(whole: Comparison) -> Findings:
    """The data is offered in one more place."""
    for new in _servers(whole).added:
        yield Finding(f"Server {new.name} was added.", f"{new.name}={spelled(_settings(new))}")


@rule("server-changed", On.CONTRACT, Grade.RISKY, BOTH)
def server_changed(whole: Comparison) -> Findings:
    """A server's name, environment or access changed, or its address was filled in. Check that clients connect."""
    for key, was_stated, finding in _edits(whole):
        if key not in _NOTES and not (key in _ADDRESS and was_stated):
            yield finding


@rule("location-stated", On.TABLE, Grade.RISKY, READERS, bump=Bump.PATCH)
def location_stated(pair: Pair[Table]) -> Findings:
    """The table's schema or database was filled in. Check that it is right: reads of any other no longer count."""
    old, new = places(pair)
    if pair.old.stored_name != pair.new.stored_name and old != new and stays_in_place(pair):
        yield Finding(f"{pair.label} is now said to be at {pair.new.stored_name}.", pair.new.stored_name)


@rule("table-kind-changed", On.TABLE, Grade.BREAKING, BOTH, firm=True)
def table_kind_changed(pair: Pair[Table]) -> Findings:
    """A table, a topic and a file are read in different ways. Serve the new one side by side."""
    if (finding := _rebuilt(pair)) and _needs_other_client(pair):
        yield finding


@rule("table-rebuilt", On.TABLE, Grade.RISKY, BOTH)
def table_rebuilt(pair: Pair[Table]) -> Findings:
    """A table became a view, or the like: queries still work, but their cost and writes may not. Check both."""
    if (finding := _rebuilt(pair)) and not _needs_other_client(pair):
        yield finding


def server_notes(whole: Comparison) -> Findings:
    return (finding for key, _, finding in _edits(whole) if key in _NOTES)


def _rebuilt(pair: Pair[Table]) -> Finding | None:
    old, new = (each.physical_type.lower() or "table" for each in (pair.old, pair.new))
    return Finding(f"{pair.label} changed from a {old} to a {new}.", new) if old != new else None


def _needs_other_client(pair: Pair[Table]) -> bool:
    kinds = {pair.old.physical_type.lower(), pair.new.physical_type.lower()}
    return "" not in kinds and not kinds <= _QUERYABLE


def _servers(whole: Comparison) -> Matching[Server]:
    return match(
        whole.old.servers,
        whole.new.servers,
        lambda each: spelled(_settings(each)),
        lambda each: each.name,
        lambda each: spelled({key: value for key, value in _settings(each).items() if key in _ADDRESS}),
    )


def _settings(server: Server) -> dict[str, Any]:
    kind = _SYNONYMS.get(server.type.lower(), server.type.lower())
    named = {"name": server.name, "environment": server.environment, "database": server.database}
    settings = {key.removeprefix("customProperties."): value for key, value in server.settings.items()}
    return {**settings, **named, "schema": server.schema, "type": kind}


def _edits(whole: Comparison) -> Iterator[tuple[str, bool, Finding]]:
    for old, new in _servers(whole).pairs:
        before, after = _settings(old), _settings(new)
        for key in differing(before, after):
            values = f" from {shown(before.get(key))} to {shown(after.get(key))}" if key in _ADDRESS else ""
            detail = f"{old.name}.{key}={spelled(after.get(key))}"
            yield key, bool(before.get(key)), Finding(f"The {key} of server {old.name} changed{values}.", detail)
