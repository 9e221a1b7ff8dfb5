"""Each field's null rate and numeric summary, and the newest moment in the data."""

import math
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from governance.engine.paths import format_path
from governance.engine.quality.nodes import BoundField
from governance.engine.quality.plan import Plan
from governance.engine.quality.result import Measurement, Summary
from governance.engine.quality.shapes import NUMERIC, TEXTUAL, Kind, Shape
from governance.engine.quality.sql import TRUE, Let, counted, when
from governance.engine.quality.values import from_text

_SQUARABLE = "1e140"  # DuckDB fails the whole query when a variance overflows


def aggregates(node: BoundField, let: Let) -> dict[str, str]:
    """What to compute for a field, over all rows that could be read: the valid and the quarantined."""
    if node.scope.loops:
        return _over_items(node, let)
    found = {"held": counted(node.held, let), "nulls": counted(node.null, let)}
    if node.column and node.value.null == f"{node.column.sql} IS NULL" and node.held == TRUE:
        found["nulls"] = f"count(*) - count({node.column.sql})"
    if node.shape.kind in NUMERIC:
        typed, number = node.value.typed, let(_double(node))
        found |= {"min": f"min({typed})", "max": f"max({typed})"}
        found |= {"mean": f"avg({number})", "stddev": f"stddev_samp({number})"}
    return found


def counts_of_numbers(plan: Plan) -> dict[Any, str]:
    """How many values each mean is of, so that the means of several runs can be added up."""
    counts = {}
    for at, node in enumerate(plan.nodes):
        if node.shape.kind in NUMERIC and not node.scope.loops:
            counts["field", at, "count"] = f"count({plan.bindings.let(_double(node))})"
    return counts


def _double(node: BoundField) -> str:
    typed = node.value.typed
    return when(TRUE if node.value.places is not None else f"abs({typed}) < {_SQUARABLE}", f"{typed}::DOUBLE")


def _over_items(node: BoundField, let: Let) -> dict[str, str]:
    collect = node.scope.collect
    flags = {"held": collect(f"({node.held})::INTEGER"), "nulls": collect(f"({node.null})::INTEGER")}
    found = {name: f"sum(list_sum({let(each)}))" for name, each in flags.items()}
    if node.shape.kind in NUMERIC:
        numbers = let(collect(_double(node)))
        found |= {name: f"{name}(list_{name}({numbers}))" for name in ("min", "max", "sum")}
        found |= {"count": f"sum(list_count({numbers}))"}
        found |= {"squares": f"sum(list_sum(list_transform({numbers}, lambda x: x * x)))"}
    return found


def measurement(node: BoundField, found: Mapping[str, Any]) -> Measurement:
    rate = (found["nulls"] or 0) / found["held"] if found["held"] else None
    if found.get("min") is None:
        return Measurement(format_path(node.field.path), rate)
    exact: Callable[[Any], float] = int if node.shape.kind is Kind.INTEGER else float
    mean, stddev = _moments(found) if "sum" in found else (found["mean"], found["stddev"])
    summary = Summary(exact(found["min"]), exact(found["max"]), mean, stddev)
    return Measurement(format_path(node.field.path), rate, summary)


def _moments(found: Mapping[str, Any]) -> tuple[float, float | None]:
    count, mean = found["count"], found["sum"] / found["count"]
    return mean, math.sqrt(max(found["squares"] - count * mean * mean, 0) / (count - 1)) if count > 1 else None


def newest_aggregate(plan: Plan, bad: str, *, not_after: datetime | None = None) -> str:
    """Over valid rows only: a quarantined row never reaches consumers, so it makes nothing fresh."""
    latest = []
    for moment in (_moment(node, plan.bindings.let) for node in plan.freshness):
        counts = f"NOT {bad} AND isfinite({moment})"
        if not_after:
            counts += f" AND {moment} <= '{not_after.astimezone(UTC):%Y-%m-%d %H:%M:%S}'::TIMESTAMP"
        latest.append(f"max({when(counts, moment)})")
    return f"greatest({', '.join(latest)})" if latest else "NULL"


def _moment(node: BoundField, let: Let) -> str:
    typed = node.value.typed
    moment = from_text(typed, Shape(Kind.TIMESTAMP), let).typed if node.shape.kind in TEXTUAL else typed
    return let(f"TRY_CAST({moment} AS TIMESTAMP)")


def newest(found: Any) -> datetime | None:
    """DuckDB gives text for a year that Python cannot hold."""
    return found.replace(tzinfo=UTC) if isinstance(found, datetime) else None
