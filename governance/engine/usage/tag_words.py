"""What a reader's tags and application name say, in the words that its team knows it by."""

from enum import StrEnum
from typing import NamedTuple

from governance.engine.usage.names import Names


class PlaceKind(StrEnum):
    DBT = "dbt"
    DASHBOARD = "dashboard"
    JOB = "job"
    TAG = "tag"
    APPLICATION = "application"
    LOGIN = "login"
    VIEW = "view"
    TABLE = "table"
    FILE = "file"


class Described(NamedTuple):
    kind: PlaceKind
    name: str  # as a person would search for it: `revenue`
    label: str  # `dbt model revenue (model.shop.revenue)`


_TOOLS = {"looker": "Looker", "metabase": "Metabase"}
_TELLING_FIRST = ("dashboard", "look", "card", "explore", "model", "instance")


def describe(names: Names) -> Described:
    """By the most telling thing that it has: a tag, then its application name, then its login."""
    by_origin: dict[str, list[str]] = {}
    for tag in names.tags:
        origin, _, rest = tag.partition(":")
        by_origin.setdefault(origin, []).append(rest)
    if any(by_origin.get("dbt", ())):
        return _dbt_node(by_origin["dbt"][0])
    for origin, tool in _TOOLS.items():
        if origin in by_origin:
            return _dashboard(tool, by_origin[origin])
    if any(by_origin.get("openlineage", ())):
        return Described(PlaceKind.JOB, by_origin["openlineage"][0], f"job {by_origin['openlineage'][0]}")
    if names.tags:
        name = ", ".join(tag.partition(":")[2] or tag for tag in names.tags)
        within = f" in the application {names.application}" if names.application else ""
        return Described(PlaceKind.TAG, name, f"queries tagged {name}{within}")
    if names.application:
        return Described(PlaceKind.APPLICATION, names.application, f"application {names.application}")
    return Described(PlaceKind.LOGIN, names.login, f"queries as {names.login}")


def place_of(names: Names) -> str:
    """Empty for a bare login, which says nothing of where."""
    kind, _, label = describe(names)
    return "" if kind is PlaceKind.LOGIN else label


def _dbt_node(node: str) -> Described:
    """An id is `model.PACKAGE.NAME`. A model's may end in its version, and a test's in a hash."""
    parts = node.split(".")
    if len(parts) < 3:
        return Described(PlaceKind.DBT, node, f"dbt node {node}")
    return Described(PlaceKind.DBT, parts[2], f"dbt {parts[0]} {parts[2]} ({node})")


def _dashboard(tool: str, pairs: list[str]) -> Described:
    values = dict(pair.split("=", 1) for pair in pairs if "=" in pair)
    for key in _TELLING_FIRST:
        if key in values:
            return Described(PlaceKind.DASHBOARD, values[key], f"{tool} {key} {values[key]}")
    return Described(PlaceKind.DASHBOARD, tool, tool)
