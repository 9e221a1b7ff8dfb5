"""A field's type in terms that every export can translate."""

from collections.abc import Container
from dataclasses import replace
from decimal import Decimal
from itertools import chain, count
from typing import Any, NamedTuple

from governance.engine.contract import Contract, Element, Field, Table
from governance.engine.errors import InputError
from governance.engine.types import Type, parse_type, suits

WHOLE = ("int16", "int32", "int64")
NUMERIC = (*WHOLE, "float32", "float64", "decimal")
_NAMES = {
    "int16": "int8 uint8 int16",
    "int32": "uint16 int24 int32 sint32 sfixed32",
    "int64": "uint32 fixed32 int64 sint64 sfixed64",
    "decimal": "decimal bignumeric uint64 fixed64 int128 money",
    "float32": "float32",
    "float64": "float64 float",
    "bytes": "bytes binary",
    "json": "json jsonb variant super any union",
    "timestamptz": "timestampltz timestamp-millis timestamp-micros timestamp-nanos google.protobuf.timestamp",
    "uuid": "uuid",
    "boolean": "boolean",
    "date": "date",
    "time": "time",
    "timestamp": "timestamp",
    "array": "array",
    "map": "map",
}
_BY_PHYSICAL = {physical: name for name, spellings in _NAMES.items() for physical in spellings.split()}
_BY_LOGICAL = {"integer": "int64", "number": "float64", "object": "json", "vector": "array"} | {
    name: name for name in ("boolean", "date", "time", "timestamp", "array", "map")
}


class Portable(NamedTuple):
    name: str  # a key of _NAMES, text or struct
    length: int | None = None
    precision: int | None = None
    scale: int | None = None
    members: tuple[Field, ...] = ()


def portable(field: Field, dialect: str) -> Portable:
    physical, limits = parse_type(field.physical_type or field.limits.format or "", dialect), field.limits
    members = field.fields or tuple(_member(field, name, each) for name, each in physical.members if name)
    name = _name(field, physical, members)
    if name == "array" and not members:
        members = (_member(field, "[]", Type("float32" if field.logical_type == "vector" else "json")),)
    if name == "timestamp" and (physical.has_timezone or limits.has_timezone or limits.format == "date-time"):
        name = "timestamptz"
    if name == "decimal":
        precision = physical.precision or limits.precision
        return Portable(name, None, precision, (physical.scale or limits.scale or 0) if precision else None)
    lengths = [each for each in (physical.max_length, limits.max_length) if each]
    return Portable(name, min(lengths) if lengths and name == "text" else None, members=members)


def _name(field: Field, physical: Type, members: tuple[Field, ...]) -> str:
    names = [member.name for member in members]
    if names == ["[]"]:
        return "array"
    if "map" in (field.logical_type, physical.name):
        return "map" if names == ["key", "value"] else "json"
    if names and physical.name != "union":
        return "struct"
    known = _BY_PHYSICAL.get("bytes" if physical.name.startswith("fixed(") else physical.name)
    if known and (not field.logical_type or suits(physical, field.logical_type) is not False):
        return known
    if field.logical_type == "number" and field.limits.precision:
        return "decimal"
    return _BY_LOGICAL.get(field.logical_type, "text")


def _member(parent: Field, name: str, member: Type) -> Field:
    spelling = {"int8": "tinyint"}.get(member.name, str(member))
    return Field(name=name, path=(*parent.path, name), physical_type=spelling)


def custom(element: Element | Contract, name: str) -> Any:
    """A custom property that one of the importers wrote."""
    return element.extra.get(f"customProperties.{name}")


def plain(value: Any) -> Any:
    """A value as JSON holds it."""
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    return value


def never_null(field: Field) -> bool:
    return field.required or field.primary_key


def literal_default(field: Field) -> bool:
    """Whether there is a default that is a value, not a SQL expression."""
    return field.has_default and not (isinstance(field.default, dict) and "sql" in field.default)


def exportable(contract: Contract) -> tuple[Table, ...]:
    if not any(table.fields for table in contract.tables):
        raise InputError("This contract declares no fields, so there is nothing to export.", file=contract.file)
    return tuple(_without_repeats(table) for table in contract.tables)


def _without_repeats(table: Table) -> Table:
    return replace(table, fields=tuple({field.stored_name: field for field in table.fields}.values()))


def unused(name: str, taken: Container[str]) -> str:
    """The name itself, or else the name with the first number that is free."""
    candidates = chain([name], (f"{name}{number}" for number in count(2)))
    return next(each for each in candidates if each not in taken)
