"""The tables and columns that a warehouse itself says a query read."""

import json
import re
from typing import Any

from governance.engine.usage.logs.base import Details
from governance.engine.usage.logs.rows import NOTHING, Row
from governance.engine.usage.sql.objects import Accessed
from governance.engine.usage.sql.sqltext import name_parts

_TRUNCATED = "TRUNCATED"  # Snowflake's name for whatever did not fit in an oversized row
_NAMES = ("projectid", "datasetid", "tableid")
_TABLE_IN_TEXT = re.compile(r"([\w-]+)[.:](\w+)\.([\w$*-]+)")


def with_access(details: Details, row: Row) -> Details:
    """Marks the row as broken if a cell's JSON is."""
    direct, base = _objects(row, "direct"), _objects(row, "base")
    tables = {str(each.get("objectName")) for each in base}
    accessed = [_accessed(each, _is_view(each, tables)) for each in direct] + [_accessed(each) for each in base]
    is_partial = any(each.get("objectName") == _TRUNCATED for each in (*direct, *base))
    accessed = [each for each in accessed if each.table not in ((), (_TRUNCATED.lower(),))]
    return details._replace(accessed=tuple(accessed), touched=_referenced(row), is_partial=is_partial)


def _is_view(found: dict[str, Any], base_tables: set[str]) -> bool:
    if "objectDomain" in found:
        return "view" in str(found["objectDomain"]).lower()
    return bool(base_tables) and str(found.get("objectName")) not in base_tables


def _accessed(found: dict[str, Any], is_view: bool = False) -> Accessed:
    table, columns = name_parts(str(found.get("objectName") or "")), found.get("columns")
    if type(columns) is not list:
        return Accessed(table, None, is_view)
    names = tuple(str(each.get("columnName")).strip('"') for each in columns if isinstance(each, dict))
    return Accessed(table, None if _TRUNCATED in names else names, is_view)


def _referenced(row: Row) -> tuple[tuple[str, ...], ...]:
    """BigQuery's `referenced_tables`, as JSON or as names with dots."""
    cell = row.get("tables")
    if not cell:
        return ()
    if "table_id" not in str(cell) and "tableId" not in str(cell):
        return tuple(_TABLE_IN_TEXT.findall(str(cell).lower()))
    tables = [{key.replace("_", "").lower(): name for key, name in each.items()} for each in _objects(row, "tables")]
    return tuple(tuple(str(table.get(key) or "").lower() for key in _NAMES) for table in tables)


def _objects(row: Row, role: str) -> list[dict[str, Any]]:
    value = row.get(role)
    if isinstance(value, str) and value.strip().lower() not in NOTHING:
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            row["broken"] = True
            value = [{"objectName": name} for name in re.findall(r'"objectName"\s*:\s*"((?:[^"\\]|\\.)+)', value)]
    if isinstance(value, dict):  # BigQuery's console puts an array under the column's name.
        value = next((each for each in value.values() if isinstance(each, list)), [value])
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
