"""A warehouse's tables as a contract. They are printed as DDL and read as any script is."""

from collections import defaultdict
from collections.abc import Sequence

from governance.connectors.ddl import contract_of, stored_parts, with_exact_paths
from governance.connectors.warehouses.catalogs import Column, Inventory, Stored, TableName
from governance.connectors.warehouses.client import literal
from governance.engine.contract import Contract
from governance.engine.formats.selection import Selection

_UNENFORCED = "table whose keys are not enforced"  # and so are often not declared, though they hold


def read_schema(inventory: Inventory, only: Selection | None) -> Contract:
    tables = {(each.schema, each.name): each for each in inventory.tables() if only is None or only.has(each.name)}
    statements = _statements(inventory, tables) if tables else {}
    kinds = {}
    for schema, name in statements:
        stored_name = ".".join(map(inventory.in_contracts, stored_parts(schema, name)))
        kinds[stored_name] = tables[schema, name].kind.value if tables[schema, name].is_view else _UNENFORCED
    schemas = {schema for schema, _ in statements}
    # Foreign keys come last, as they may lean on any table's primary key.
    keys = sorted(inventory.keys(schemas) if schemas else (), key=lambda key: key[1].startswith("FOREIGN"))
    script = [statements[name] for name in sorted(statements)]
    script += [f"ALTER TABLE {inventory.client.quoted(*name)} ADD {key}" for name, key in keys if name in statements]
    contract = contract_of(script, kinds, _server(inventory, schemas), only, inventory.client.place)
    return with_exact_paths(contract, list(statements), inventory.in_contracts)


def _server(inventory: Inventory, schemas: set[str]) -> dict[str, str]:
    """A table outside the default schema also has its schema in its physical name."""
    first = min(schemas, key=lambda schema: (schema.lower() != "public", schema), default="")
    return {"server": "production", "type": inventory.client.title.lower(), **inventory.server(first)}


def _statements(inventory: Inventory, tables: dict[TableName, Stored]) -> dict[TableName, str]:
    """The tables are chosen here and not by the platform, so that no name from a contract is ever sent to it."""
    printed = {name: statement for name, statement in inventory.statements() if name in tables}
    columns: defaultdict[TableName, list[Column]] = defaultdict(list)
    if len(printed) < len(tables):
        for column in inventory.columns():
            if (name := (column.schema, column.table)) in tables and name not in printed:
                columns[name].append(column)
    return printed | {name: _create(inventory, tables[name], own) for name, own in columns.items()}


def _create(inventory: Inventory, table: Stored, columns: Sequence[Column]) -> str:
    quoted, lines = inventory.client.quoted, []
    for column in columns:
        required = " NOT NULL" if column.is_required else ""
        lines.append(f"{quoted(column.name)} {column.type}{required}{_comment(column.comment)}")
    return f"CREATE TABLE {quoted(table.schema, table.name)} ({', '.join(lines)}){_comment(table.comment)}"


def _comment(text: str) -> str:
    return f" COMMENT {literal(text)}" if text else ""
