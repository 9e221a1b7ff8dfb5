"""People write `required: yes`, which Forewarn reads as true. ODCS wants a boolean there."""

from typing import Any

from governance.engine.formats.odcs import values

_FLAGS = frozenset({
    "required", "unique", "primaryKey", "partitioned", "criticalDataElement", "deprecated", "timezone", "uniqueItems",
})  # fmt: skip
_HOLDERS = frozenset({"schema", "properties", "items", "map", "key", "value", "logicalTypeOptions"})


def with_booleans(part: Any) -> Any:
    """A copy of a document, or of a part of its schema, in which each flag that can be read is true or false."""
    if isinstance(part, list):
        return [with_booleans(each) for each in part]
    if not isinstance(part, dict):
        return part
    return {key: _respelled(key, value) for key, value in part.items()}


def _respelled(key: str, value: Any) -> Any:
    if key in _HOLDERS:
        return with_booleans(value)
    if key not in _FLAGS:
        return value
    try:
        return values.flag(value)
    except ValueError:
        return value
