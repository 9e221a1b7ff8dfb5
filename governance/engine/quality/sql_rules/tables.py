"""The tables that `sql` rules query, with columns that behave as they would in the contract's own database."""

import re

from governance.engine.contract import Table
from governance.engine.quality import database
from governance.engine.quality.database import Connection
from governance.engine.quality.digits import MOST_DIGITS, Digits
from governance.engine.quality.nodes import BoundField
from governance.engine.quality.references import Rows
from governance.engine.quality.shapes import NESTED, NUMERIC, Kind
from governance.engine.quality.sql import identifier, when

_MOST_PLACES = 18  # with more, two decimals could not be multiplied
_MOST_GUESSED_PLACES = 9  # with more, a number of no stated type was printed from a double
_FLOATING = re.compile(r"float|double|real|^f(32|64)$", re.IGNORECASE)
_EXACT = re.compile(r"dec|num", re.IGNORECASE)
_ANY_JSON = re.compile(r"(jsonb?|variant|super)$", re.IGNORECASE)
_ITEM_TYPES = {
    Kind.STRING: "VARCHAR",
    Kind.INTEGER: "HUGEINT",
    Kind.NUMBER: "DOUBLE",
    Kind.BOOLEAN: "BOOLEAN",
    Kind.DATE: "DATE",
    Kind.TIMESTAMP: "TIMESTAMPTZ",
}


def own_name(table: Table) -> str:
    return table.stored_name.rpartition(".")[2]


def create(db: Connection, rows: Rows) -> None:
    """A value of the wrong type is a null here. Its row is quarantined anyway."""
    nodes = [node for node in rows.nodes if len(node.field.path) == 2]
    database.allow_for_width(db, columns=len(nodes), rows=rows.source.rows)
    scales = _scales(db, rows, [node for node in nodes if _may_be_decimal(node)])
    columns = [
        f"{_column(node, scales.get(node.field.name))} AS {identifier(node.field.stored_name)}" for node in nodes
    ]
    database.execute(db, f"CREATE TABLE {identifier(own_name(rows.table))} AS {rows.select(', '.join(columns))}")


def _column(node: BoundField, scale: int | None) -> str:
    value, shape = node.value, node.shape
    if scale is not None:
        return f"TRY_CAST(trim({_number_text(node)}) AS DECIMAL({MOST_DIGITS}, {scale}))"
    if shape.kind is Kind.INTEGER and shape.whole_range and shape.whole_range[1] < 2**63:
        return f"TRY_CAST({value.typed} AS BIGINT)"
    if shape.kind not in NESTED:
        return value.typed
    json = f"TRY_CAST({value.as_json} AS JSON)"
    if shape.kind is Kind.ARRAY and not _ANY_JSON.match(node.field.physical_type):
        return _as_list(json, node)
    return json


def _as_list(json: str, node: BoundField) -> str:
    """The items of a list of lists stay JSON, as do those of no known type."""
    has_lists = node.field.physical_type.count("[") > 1 or any(item.fields for item in node.field.fields)
    item_type = "JSON" if has_lists else _ITEM_TYPES.get(node.shape.items, "JSON")
    return f"TRY_CAST({json} AS {item_type}[])"


def _number_text(node: BoundField) -> str:
    return when(f"{node.value.typed} IS NOT NULL", node.value.text)


def _may_be_decimal(node: BoundField) -> bool:
    """As doubles, 0.1 + 0.2 would not be 0.3. So a number is a decimal, unless the contract or the file says not."""
    if node.shape.kind not in NUMERIC or node.value.places is not None:
        return False
    stated = (node.field.physical_type, node.field.limits.format or "", node.column.type if node.column else "")
    return node.shape.scale is not None or not any(map(_FLOATING.search, stated))


def _scales(db: Connection, rows: Rows, nodes: list[BoundField]) -> dict[str, int]:
    """By field name, the decimal places that hold every value. A field that no decimal can hold is left out."""
    if not nodes:
        return {}
    digits = [Digits(_number_text(node)) for node in nodes]
    sizes = [f"[greatest(max({each.whole}), 0), greatest(max({each.places}), 0)]" for each in digits]
    [found] = database.execute(db, rows.select(", ".join(sizes)))
    scales = {}
    for node, (whole, places) in zip(nodes, found, strict=True):
        is_declared = node.shape.scale is not None or _EXACT.search(node.field.physical_type)
        if places <= (_MOST_PLACES if is_declared else _MOST_GUESSED_PLACES) and whole + places <= MOST_DIGITS:
            scales[node.field.name] = places
    return scales
