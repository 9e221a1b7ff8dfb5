"""Comparing and copying a document's plain data."""

from collections.abc import Hashable
from typing import Any

from governance.engine.formats.yaml_values import digits_of


def copied(value: Any) -> Any:
    """A copy that shares nothing, even where the text used an alias."""
    if isinstance(value, dict):
        return {key: copied(each) for key, each in value.items()}
    return [copied(each) for each in value] if isinstance(value, list) else value


def fingerprint(value: Any) -> Hashable:
    """Equal for equal data. Unlike `==`, it tells true from 1 and 1.10 from 1.1."""
    if isinstance(value, dict):
        return frozenset((key, fingerprint(each)) for key, each in value.items())
    if isinstance(value, list):
        return tuple(map(fingerprint, value))
    if isinstance(value, float):
        return float, digits_of(value)
    return (bool, value) if isinstance(value, bool) else value


def same(one: Any, other: Any) -> bool:
    return one == other and fingerprint(one) == fingerprint(other)


def entry_name(entry: Any) -> str | None:
    """What an entry of one of ODCS's lists is known by, apart from its id."""
    for key in ("property", "username", "server", "name", "column", "channel", "role", "value"):
        if isinstance(entry, dict) and isinstance(entry.get(key), str | int | float):
            return f"{entry[key]} on {entry['element']}" if "element" in entry else str(entry[key])
    return None
