"""Writes a contract as JSON Schema 2020-12. Several tables become definitions."""

import json
from decimal import Decimal
from typing import Any

from governance.engine.contract import Contract, Element, Field
from governance.engine.formats.deprecation_note import lifecycle
from governance.engine.formats.portable import (
    WHOLE,
    Portable,
    custom,
    exportable,
    literal_default,
    never_null,
    plain,
    portable,
)
from governance.engine.types.json_keywords import TYPES, Schema

_TYPES = {
    **dict.fromkeys(WHOLE, "integer"),
    **dict.fromkeys(("float32", "float64", "decimal"), "number"),
    **dict.fromkeys(("struct", "map"), "object"),
    "array": "array",
    "boolean": "boolean",
}
_FORMATS = {"date": "date", "time": "time", "timestamp": "date-time", "timestamptz": "date-time", "uuid": "uuid"}
_LIMITS = {
    "min_length": "minLength", "max_length": "maxLength", "pattern": "pattern", "multiple_of": "multipleOf",
    "min_items": "minItems", "max_items": "maxItems", "min_properties": "minProperties",
    "max_properties": "maxProperties",
}  # fmt: skip


def write(contract: Contract, *, dialect: str | None = None) -> str:
    tables = {table.name: _table(table, contract.dialect) for table in exportable(contract)}
    first, *others = tables
    body = {"title": contract.name or contract.id, "$defs": tables} if others else {"title": first} | tables[first]
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | body
    return json.dumps(schema, indent=2, ensure_ascii=False, default=plain) + "\n"


def _table(table: Element, dialect: str) -> Schema:
    return _notes(table) | {"type": "object"} | _object(table, table.fields, dialect) | _kept(table)


def _notes(element: Element) -> Schema:
    notes = {"description": element.description, "examples": element.labels.get("examples")}
    notes |= {"title": element.business_name} if isinstance(element, Field) else {}
    return {key: value for key, value in notes.items() if value} | lifecycle(element)


def _kept(element: Element) -> Schema:
    kept = custom(element, "jsonSchema")
    return _without_dangling(kept) if isinstance(kept, dict) else {}


def _without_dangling(value: Any) -> Any:
    """Definitions were written out when they were read, so a recursive reference has nothing left to point at."""
    if isinstance(value, list):
        return [_without_dangling(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {k: _without_dangling(v) for k, v in value.items() if not (k == "$ref" and str(v)[:1] == "#" and v != "#")}


def _object(element: Element, fields: tuple[Field, ...], dialect: str) -> Schema:
    schema: Schema = {"properties": {field.stored_name: _field(field, dialect) for field in fields}} if fields else {}
    if required := [field.stored_name for field in fields if _must_be_present(field, dialect)]:
        schema["required"] = required
    return schema | ({"additionalProperties": False} if element.closed else {})


def _must_be_present(field: Field, dialect: str) -> bool:
    return field.must_be_present or (never_null(field) and dialect not in ("avro", "protobuf"))


def _field(field: Field, dialect: str) -> Schema:
    kind = portable(field, dialect)
    nullable = bool(custom(field, "acceptsNull")) if dialect == "jsonschema" else not never_null(field)
    schema = _type(field, kind, dialect, nullable) | _notes(field) | _limits(field, kind)
    if field.allowed_values is not None:
        schema["enum"] = [value for value in field.allowed_values if value is not None] + [None] * nullable
    if literal_default(field):
        schema["default"] = field.default
    return schema | _inside(field, kind, dialect) | _kept(field)


def _type(field: Field, kind: Portable, dialect: str, nullable: bool) -> Schema:
    if dialect == "jsonschema" and field.physical_type == "union<>":
        return {"not": {}}
    written = field.physical_type.removeprefix("union<").removesuffix(">").split(",")
    if dialect == "jsonschema" and set(written) <= set(TYPES):
        types = written
    elif kind.name == "json":
        return {}
    else:
        types = ["integer" if field.logical_type == "integer" else _TYPES.get(kind.name, "string")]
    types = list(dict.fromkeys(types + ["null"] * nullable))
    return {"type": types[0] if len(types) == 1 else types}


def _limits(field: Field, kind: Portable) -> Schema:
    limits = field.limits
    found = {keyword: getattr(limits, name) for name, keyword in _LIMITS.items()}
    found |= {"format": _FORMATS.get(kind.name, limits.format), "uniqueItems": limits.unique_items or None}
    found |= {"maxLength": kind.length} if kind.length else {}
    for bound, keyword in ((limits.minimum, "Minimum"), (limits.maximum, "Maximum")):
        if bound and isinstance(bound.value, Decimal):
            found["exclusive" + keyword if bound.exclusive else keyword.lower()] = bound.value
    return {keyword: value for keyword, value in found.items() if value is not None}


def _inside(field: Field, kind: Portable, dialect: str) -> Schema:
    if kind.name in ("array", "map"):
        inner = _field(kind.members[-1], dialect)
        return {"items" if kind.name == "array" else "additionalProperties": inner} if inner else {}
    return _object(field, kind.members if kind.name == "struct" or dialect == "jsonschema" else (), dialect)
