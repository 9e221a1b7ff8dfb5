"""A short-form field, as an ODCS property."""

from typing import Any

from governance.engine.errors import InputError
from governance.engine.formats.odcs import values
from governance.engine.formats.odcs.schema import LOGICAL_TYPES
from governance.engine.formats.yaml_values import line_of, located

_TYPES = {
    name: logical
    for logical, names in {
        "string": "str text varchar char uuid",
        "integer": "int long bigint smallint tinyint int32 int64",
        "number": "float double real decimal numeric float32 float64",
        "boolean": "bool",
        "timestamp": "datetime timestamptz timestamp_tz timestamp_ntz",
        "object": "struct record",
        "array": "list",
    }.items()
    for name in names.split()
}
_OPTIONS = {"min": "minimum", "max": "maximum", "regex": "pattern"} | {
    name.lower(): name
    for names in (
        "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf",
        "minLength maxLength pattern format minItems maxItems uniqueItems",
    )
    for name in names.split()
}
_FLAGS = {"required": "required", "notnull": "required", "unique": "unique", "primarykey": "primaryKey"}
_FLAGS |= {"deprecated": "deprecated"}
_SAME = ("name", "id", "description", "classification", "tags", "examples", "quality", "physicalName", "businessName")
_CUSTOM = {"replacedby": "replacedBy", "renamedfrom": "renamedFrom"}


def convert_field(source: Any, line: int | None) -> dict[str, Any]:
    if not isinstance(source, dict):
        raise InputError(f"A field must have a name and a type, not be {str(source)[:60]!r}.", line=line)
    line = line_of(source) or line
    field: dict[str, Any] = {}
    for key, value in _with_constraints(source, line).items():
        try:
            _convert(field, key, value, line)
        except ValueError as error:
            raise InputError(f"{key} should be {error}, not {str(value)[:60]!r}.", line=line) from None
    return located(field, source)


def _with_constraints(source: dict[str, Any], line: int | None) -> dict[str, Any]:
    keys = {key: value for key, value in source.items() if key != "constraints"}
    for each in values.listed(source.get("constraints")):
        for key, value in (each if isinstance(each, dict) else {str(each): True}).items():
            if keys.setdefault(key, value) != value:
                raise InputError(f"This field gives {key} twice, with different values. Keep one.", line=line)
    return {key: value for key, value in keys.items() if value is not None or key == "default"}


def _convert(field: dict[str, Any], key: str, value: Any, line: int | None) -> None:
    word = values.squashed(key)
    if key in _SAME:
        field[key] = values.text(value) if key == "name" else value
    elif word == "type":
        field |= _type(values.text(value))
    elif word == "nullable":
        field["required"] = not values.flag(value)
    elif word in _FLAGS:
        field[_FLAGS[word]] = values.flag(value)
    elif word in _OPTIONS:
        field.setdefault("logicalTypeOptions", {})[_OPTIONS[word]] = value
    elif word in ("enum", "allowedvalues", "acceptedvalues"):
        field["enum"] = [{"value": each} for each in values.listed(value)]
    elif word in ("fields", "properties", "columns"):
        field["properties"] = [convert_field(each, line) for each in _named(value)]
    elif word == "items":
        field["items"] = convert_field(value if isinstance(value, dict) else {"type": value}, line)
    else:
        field.setdefault("customProperties", []).append({"property": _CUSTOM.get(word, key), "value": value})


def _named(fields: Any) -> list[Any]:
    if not isinstance(fields, dict):
        return values.listed(fields)
    return [
        located({"name": name, **(body if isinstance(body, dict) else {"type": body})}, fields, name)
        for name, body in fields.items()
    ]


def _type(written: str) -> dict[str, str]:
    if written.lower() in LOGICAL_TYPES:
        return {"logicalType": written.lower()}
    base = written.lower().split("(")[0].split("<")[0].strip()
    logical = base if base in LOGICAL_TYPES else _TYPES.get(base)
    if base in ("str", "bool", "list") and logical:
        return {"logicalType": logical}
    return {"logicalType": logical, "physicalType": written} if logical else {"physicalType": written}
