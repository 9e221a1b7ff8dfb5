"""JSON Schema's types and bounds, for reading a schema and for comparing two."""

from typing import Any

Schema = dict[str, Any]
NOTHING: Schema = {"not": {}}  # the schema `false`
TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")


def allows(types: list[str], kind: str) -> bool:
    return kind in types or (kind == "integer" and "number" in types)
