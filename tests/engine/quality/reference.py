"""A plain row-by-row validator. It reads the contract's JSON and shares no code with the engine."""

import re
from datetime import date
from decimal import Decimal

RANGES = {"smallint": 2**15, "int": 2**31, "bigint": 2**63}
WRONG = object()


def verdicts(fields, rows, *, text=False):
    """For each row, the set of (field, rule) that it breaks. With `text`, values are CSV cells."""
    seen, found = set(), []
    key = [field for field in fields if field.get("primaryKey")]
    for row in rows:
        broken = {each for field in fields for each in check(field, row.get(field["name"]), path_of(field), text)}
        constraints = [("unique", [field]) for field in fields if field.get("unique") and key != [field]]
        for rule, parts in constraints + [("primaryKey", key)] * bool(key):
            values = tuple(read(part, row.get(part["name"]), text) for part in parts)
            place = (path_of(parts[0]) if len(parts) == 1 else "orders", rule)
            if (place, values) in seen:
                broken.add(place)
            if None not in values and WRONG not in values:
                seen.add((place, values))
        found.append(broken)
    return found


def path_of(field):
    return f"orders.{field['name']}"


def read(field, value, text):
    kind = field["logicalType"]
    if value is None or (text and value == ""):
        return None
    if kind in ("integer", "number"):
        return read_number(kind, value, text)
    if kind == "boolean" and text:
        words = dict.fromkeys(["true", "t", "yes", "y", "1"], True) | dict.fromkeys(
            ["false", "f", "no", "n", "0"], False
        )
        return words.get(value.lower(), WRONG)
    if kind == "date":
        try:
            return date.fromisoformat(value) if re.fullmatch(r"\d{4}-\d\d-\d\d", value) else WRONG
        except (TypeError, ValueError):
            return WRONG
    return value if isinstance(value, {"string": str, "boolean": bool, "object": dict, "array": list}[kind]) else WRONG


def read_number(kind, value, text):
    if not text and type(value) not in (int, float):
        return WRONG
    form = r"[+-]?\d+(\.0+)?" if kind == "integer" else r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
    return Decimal(str(value)) if re.fullmatch(form, str(value), re.ASCII) else WRONG


def check(field, raw, path, text=False):
    value = read(field, raw, text)
    if value is None:
        yield from [(path, "required")] * bool(field.get("required") or field.get("primaryKey"))
    elif value is WRONG:
        yield path, "type"
    else:
        yield from ((path, rule) for rule, holds in promises(field, value) if not holds)
        for child in field.get("properties", ()):
            yield from check(child, value.get(child["name"]), f"{path}.{child['name']}")
        for item in value if "items" in field else ():
            yield from check(field["items"], item, f"{path}[]")


def promises(field, value):
    def like(limit):
        return date.fromisoformat(limit) if isinstance(value, date) else Decimal(str(limit))

    tests = {
        "minimum": lambda limit: value >= like(limit),
        "maximum": lambda limit: value <= like(limit),
        "exclusiveMinimum": lambda limit: value > like(limit),
        "exclusiveMaximum": lambda limit: value < like(limit),
        "multipleOf": lambda limit: value % like(limit) == 0,
        "minLength": lambda limit: len(value) >= limit,
        "maxLength": lambda limit: len(value) <= limit,
        "minItems": lambda limit: len(value) >= limit,
        "maxItems": lambda limit: len(value) <= limit,
        "pattern": lambda limit: re.search(limit.replace("$", r"\Z"), value, re.ASCII),
    }
    for name, limit in field["logicalTypeOptions"].items():
        yield name.replace("exclusiveM", "m"), tests[name](limit)
    if "enum" in field:
        yield "enum", value in field["enum"]
    physical = field.get("physicalType", "")
    if physical in RANGES:
        yield "physicalType", -RANGES[physical] <= value < RANGES[physical]
    elif physical == "varchar(4)":
        yield "physicalType", len(value) <= 4
    elif physical == "decimal(5,2)":
        yield "precision", abs(value) < 1000
        yield "scale", value * 100 == int(value * 100)
