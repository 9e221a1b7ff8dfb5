"""A contract cut down to some of its tables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from governance.engine.contract import Contract, Table
from governance.engine.errors import InputError
from governance.engine.formats.odcs import read_contract
from governance.engine.formats.odcs.entry import as_entries

_OF_THE_WHOLE = ("views", "viewColumns")  # custom properties that describe every table of an import


def chosen(contract: Contract, names: Sequence[str]) -> list[Table]:
    """The tables that go by these names, with or without their schemas. With no names, all of them."""
    wanted = {name.lower(): name for name in names}
    found = [table for table in contract.tables if not wanted or wanted.keys() & _spellings(table, contract)]
    known = {spelling for table in found for spelling in _spellings(table, contract)}
    if missing := [name for key, name in wanted.items() if key not in known]:
        raise InputError(f"There is no table {missing[0]} in this.", file=contract.file)
    return found


def only(contract: Contract, name: str | None) -> Contract:
    """With just this table, if one is named."""
    return with_tables(contract, [chosen(contract, [name])])[0] if name else contract


def _spellings(table: Table, contract: Contract) -> set[str]:
    parts = table.stored_name.lower().split(".")
    found = {table.name.lower(), *(".".join(parts[start:]) for start in range(len(parts)))}
    if len(parts) == 1:
        schemas = {"public", *(server.schema.lower() for server in contract.servers if server.schema)}
        found |= {f"{schema}.{parts[0]}" for schema in schemas}
    databases = {server.database.lower() for server in contract.servers if server.database}
    return found | {f"{database}.{name}" for database in databases for name in found}


def with_tables(contract: Contract, groups: Sequence[Sequence[Table]]) -> list[Contract]:
    """One contract for each group. One that is left with a single table of several takes that table's name."""
    entries = as_entries(contract.document.get("schema"), "name")
    written = {table.name: entry for table, entry in zip(contract.tables, entries, strict=True)}
    contracts = []
    for tables in groups:
        document = dict(contract.document) | {"schema": [written[table.name] for table in tables]}
        if len(tables) < len(written):
            _drop_the_others(document, written.keys() - {table.name for table in tables})
        if len(tables) == 1 < len(written):
            document.pop("name", None)
            document["id"] = tables[0].name
        contracts.append(replace(read_contract(document, file=contract.file), format=contract.format))
    return contracts


def _drop_the_others(document: dict[str, Any], others: set[str]) -> None:
    levels = [each for each in as_entries(document.get("slaProperties"), "property") if _table_of(each) not in others]
    custom = as_entries(document.get("customProperties"), "property")
    kept = [each for each in custom if not (isinstance(each, dict) and each.get("property") in _OF_THE_WHOLE)]
    for key, entries in (("slaProperties", levels), ("customProperties", kept)):
        if entries:
            document[key] = entries
        else:
            document.pop(key, None)


def _table_of(level: dict[str, Any]) -> str:
    return str(level.get("element", "")).partition(".")[0]
