"""A database's tables, printed as DDL, as a contract that says where they live."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from governance.engine.contract import Contract
from governance.engine.errors import InputError
from governance.engine.formats import sql
from governance.engine.formats.odcs import read_contract
from governance.engine.formats.selection import Selection


def contract_of(
    statements: Sequence[str], kinds: Mapping[str, str], server: Mapping[str, Any], only: Selection | None, place: str
) -> Contract:
    """Views are printed as tables too. `kinds` says what each relation is, by the name that it is stored under."""
    dialect = server["type"]
    if not kinds and only is None:
        raise InputError("There is no table or view in this database.", file=place)
    if not any(only is None or only.has(name) for name in kinds):
        return Contract(slug="database", dialect=dialect, format="sql", file=place)
    imported = sql.read(";\n".join(statements), file=place, dialect=dialect, only=only, is_live=True)
    document = _with_server(imported.document, server)
    contract = read_contract(document, file=place, by_table=only is not None)
    tables = []
    for written, table in zip(document["schema"], contract.tables, strict=True):
        kind = kinds.get(table.stored_name, "table")
        if kind.endswith("view"):
            written["physicalType"] = kind
            table = replace(table, physical_type=kind)
        tables.append(replace(table, shows_keys=kind == "table"))  # Views and foreign tables can have no key.
    warnings = tuple(replace(each, line=None) for each in imported.warnings)
    return replace(contract, tables=tuple(tables), format="sql", warnings=warnings)


def with_exact_paths(
    contract: Contract, paths: Sequence[tuple[str, str]], spelled: Callable[[str], str] = str
) -> Contract:
    """The reader of DDL leaves out the schema `public`, and has each name as `spelled` gives it."""
    exact = {}
    for schema, name in paths:
        parts = stored_parts(schema, name)
        exact[".".join(map(spelled, parts)), len(parts) > 1] = (schema, name)
    tables = []
    for table in contract.tables:
        tables.append(replace(table, exact_path=exact.get((table.stored_name, bool(table.physical_name)), ())))
    return replace(contract, tables=tuple(tables))


def stored_parts(schema: str, name: str) -> list[str]:
    return [name] if schema.lower() == "public" else [schema, name]


def _with_server(document: Mapping[str, Any], server: Mapping[str, Any]) -> dict[str, Any]:
    """Before the schema, where people look for it."""
    ordered: dict[str, Any] = {}
    for key, value in document.items():
        if key == "schema":
            ordered["servers"] = [dict(server)]
        ordered[key] = value
    return ordered
