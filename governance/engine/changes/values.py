"""One spelling for any value in a contract, to compare it by and to show it in."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

SHOWN_LENGTH = 80
SHOWN_ITEMS = 8


def spelled(value: Any) -> str:
    """Key order, quoting and trailing zeros make no difference to it."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(sorted(f"{_nested(key)}: {_nested(each)}" for key, each in value.items())) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_nested, value)) + "]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return _number(Decimal(str(value))) if isinstance(value, float | Decimal) else str(value)


def _nested(value: Any) -> str:
    text = spelled(value)
    return repr(text) if isinstance(value, str) and any(mark in text for mark in ",[]{}'") else text


def _number(value: Decimal) -> str:
    if not value.is_finite() or abs(value.adjusted()) > 100:
        return str(value)
    text = f"{value:f}"
    return text.rstrip("0").removesuffix(".") if "." in text else text


def shown(value: Any) -> str:
    text = "none" if value is None or value == "" else squeezed(spelled(value))
    return text if len(text) <= SHOWN_LENGTH else text[: SHOWN_LENGTH - 3] + "..."


def shown_default(value: Any) -> str:
    """A field's default. One that the database computes is kept as `{sql: expression}`."""
    if isinstance(value, Mapping) and list(value) == ["sql"]:
        return shown(value["sql"])
    return '""' if value == "" else shown(value)


def listed(items: Iterable[str]) -> str:
    names = list(items)
    more = f" and {len(names) - SHOWN_ITEMS} more" if len(names) > SHOWN_ITEMS else ""
    return ", ".join(names[:SHOWN_ITEMS]) + more


def squeezed(text: str) -> str:
    return " ".join(text.split())


def differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """The keys whose values differ. A key with no value is as good as absent."""
    if old == new:
        return []
    return sorted((key for key in {*old, *new} if _stated(old.get(key)) != _stated(new.get(key))), key=str)


def _stated(value: Any) -> str:
    return "" if value in (None, [], {}, ()) else spelled(value)
