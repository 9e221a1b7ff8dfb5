"""A field's `logicalTypeOptions`."""

from typing import Any

from governance.engine.contract import Bound, Limits
from governance.engine.formats.odcs import values
from governance.engine.formats.odcs.entry import CUSTOM, Entry

_NONE = Limits()
_PLAIN: dict[str, tuple[str, Any]] = {
    "multipleOf": ("multiple_of", values.number),
    "minLength": ("min_length", values.whole),
    "maxLength": ("max_length", values.whole),
    "pattern": ("pattern", values.text),
    "format": ("format", values.text),
    "precision": ("precision", values.whole),
    "scale": ("scale", values.whole),
    "minItems": ("min_items", values.whole),
    "maxItems": ("max_items", values.whole),
    "uniqueItems": ("unique_items", values.flag),
    "minProperties": ("min_properties", values.whole),
    "maxProperties": ("max_properties", values.whole),
    "timezone": ("has_timezone", values.flag),
    "defaultTimezone": ("default_timezone", values.text),
    "dimensions": ("dimensions", values.whole),
}
_OPTIONS = {*_PLAIN, "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
_ON_THE_FIELD = frozenset(_OPTIONS | {CUSTOM + name for name in _OPTIONS})


def read_limits(field: Entry) -> tuple[Limits, tuple[str, ...]]:
    """The limits, and the names of the children that an object requires."""
    if "logicalTypeOptions" not in field.left and _ON_THE_FIELD.isdisjoint(field.left):
        return _NONE, ()
    options = field.inner(field.left.pop("logicalTypeOptions", None) or {}, "logicalTypeOptions")
    for key in [key for key in field.left if key in _ON_THE_FIELD]:
        if key.removeprefix(CUSTOM) not in options.left:
            options.left[key.removeprefix(CUSTOM)] = field.left.pop(key)
    found = {_PLAIN[key][0]: options.take(key, _PLAIN[key][1]) for key in list(options.left) if key in _PLAIN}
    found |= {"minimum": _bound(options, "minimum"), "maximum": _bound(options, "maximum")}
    required = options.take("required", values.texts, ())
    field.unread |= {f"logicalTypeOptions.{key}": value for key, value in options.extra().items()}
    return Limits(**{name: value for name, value in found.items() if value is not None}), required


def _bound(options: Entry, key: str) -> Bound | None:
    """ODCS 3.0 marks a bound as exclusive with a boolean; from 3.1 the exclusive bound is a value of its own."""
    exclusive_key = "exclusive" + key.title()
    value: Any = options.take(key, values.number_or_text)
    written = options.left.get(exclusive_key)
    if isinstance(written, bool) or str(written).lower() in ("true", "false", "yes", "no"):
        exclusive = options.flag(exclusive_key)
        return None if value is None else Bound(value, exclusive)
    strict: Any = options.take(exclusive_key, values.number_or_text)
    if strict is None:
        return None if value is None else Bound(value)
    if value is not None and type(value) is not type(strict):
        options.unread[key] = value
    elif value is not None and (value > strict if key == "minimum" else value < strict):
        return Bound(value)
    return Bound(strict, True)
