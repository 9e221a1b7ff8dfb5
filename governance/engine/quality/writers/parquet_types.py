"""The types that text takes on its way into Parquet: the contract's, unless that would change a value."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from governance.engine.errors import InputError
from governance.engine.quality.database import Connection, execute
from governance.engine.quality.digits import MOST_DIGITS, Digits
from governance.engine.quality.nodes import BoundField
from governance.engine.quality.plan import Plan
from governance.engine.quality.shapes import NESTED, NUMERIC, TEXTUAL, Kind
from governance.engine.quality.source import Source
from governance.engine.quality.sql import when
from governance.engine.quality.times import nanoseconds

_LONG_OR_TINY = "[0-9.]{16}|[eE]"  # any other number survives as a double
_BIGINT = f"BETWEEN {-(2**63)} AND {2**63 - 1}"


class Needs(NamedTuple):
    """What a column's values need, beyond what its usual type holds."""

    has_losses: bool = False
    whole: int = 0  # the most digits before the point
    places: int = 0  # and after it
    is_far: bool = False  # some moment lies outside the years that a count of nanoseconds reaches


def typed_columns(db: Connection, plan: Plan, source: Source, nodes: Sequence[BoundField]) -> dict[str, str | None]:
    """SQL for each field's column, by the field's name. None where only text holds all of its values."""
    doubtful = [(node, probes) for node in nodes if (probes := _probes(node))]
    found = iter(_measure(db, plan, source, [sql for _, probes in doubtful for sql in probes.values()]))
    needs = {}
    for node, probes in doubtful:
        answers: dict[str, Any] = {name: next(found) or 0 for name in probes}
        needs[node.field.name] = Needs(**answers)
    return {node.field.name: _typed(node, needs.get(node.field.name, Needs())) for node in nodes}


def _measure(db: Connection, plan: Plan, source: Source, aggregates: list[str]) -> Sequence[Any]:
    if not aggregates:
        return ()
    columns = ", ".join(aggregates)
    return execute(db, f"SELECT {columns} FROM {plan.bindings.over(source.relation, columns)}")[0]


def _probes(node: BoundField) -> dict[str, str]:
    value, kind = node.value, node.shape.kind
    text = when(f"{value.typed} IS NOT NULL", value.text)
    if kind in NUMERIC and not _declared_decimal(node):
        digits = Digits(text)
        return {
            "has_losses": f"bool_or({_changes(node)})",
            "whole": f"max({digits.whole})",
            "places": f"max({digits.places})",
        }
    if kind is Kind.TIMESTAMP:
        far = f"bool_or(year({value.typed}) NOT BETWEEN 1678 AND 2261)"
        return {"has_losses": f"bool_or({_nanoseconds(node)} > 0)", "is_far": far}
    if kind is Kind.TIME:
        return {"has_losses": f"bool_or({nanoseconds(text)} > 0 OR ({value.typed} IS NOT NULL AND {value.zoned}))"}
    return {}


def _changes(node: BoundField) -> str:
    value = node.value
    if node.shape.kind is Kind.INTEGER:
        return f"abs({value.typed}) >= 1e15" if value.places is None else f"NOT {value.typed} {_BIGINT}"
    differs = f"{Digits(value.text).canonical} <> {Digits(f'{value.typed}::VARCHAR').canonical}"
    return when(f"{value.typed} IS NOT NULL AND regexp_matches({value.text}, '{_LONG_OR_TINY}')", differs)


def _nanoseconds(node: BoundField) -> str:
    return nanoseconds(when(f"{node.value.typed} IS NOT NULL", node.value.text), ticks=node.shape.ticks)


def _declared_decimal(node: BoundField) -> str:
    shape = node.shape
    if not shape.precision or (shape.scale is None and shape.kind is Kind.NUMBER):
        return ""
    scale = shape.scale or 0
    return f"DECIMAL({shape.precision}, {scale})" if 0 <= scale <= shape.precision <= MOST_DIGITS else ""


def _typed(node: BoundField, needs: Needs) -> str | None:
    kind = node.shape.kind
    if kind in NUMERIC:
        return _number(node, needs)
    if kind is Kind.TIMESTAMP:
        return _timestamp(node, needs)
    if kind in NESTED:
        return f"({node.value.as_json})::JSON"
    return None if kind in TEXTUAL or needs.has_losses else node.value.typed


def _number(node: BoundField, needs: Needs) -> str | None:
    value, shape = node.value, node.shape
    if declared := _declared_decimal(node):
        return f"trim({value.text})::{declared}"
    is_wide = shape.whole_range is not None and shape.whole_range[1] >= 2**63
    if not needs.has_losses and not is_wide:
        return f"{value.typed}::BIGINT" if shape.kind is Kind.INTEGER else value.typed
    places = max(needs.places, 0)
    if max(needs.whole, 0) + places > MOST_DIGITS:
        return None
    return f"trim({value.text})::DECIMAL({MOST_DIGITS}, {places})"


def _timestamp(node: BoundField, needs: Needs) -> str | None:
    typed = node.value.typed
    is_zoned = node.field.limits.has_timezone is not False or bool(node.shape.zone)
    if not needs.has_losses:
        return f"{typed}::TIMESTAMPTZ" if is_zoned else typed
    if needs.is_far:
        return None
    exact = f"make_timestamp_ns(epoch_us({typed}) * 1000 + {_nanoseconds(node)})"
    moment = f"coalesce({exact}, {typed}::TIMESTAMP_NS)"
    return f"{moment}::TIMESTAMPTZ_NS" if is_zoned else moment


def refuse_wide_decimals(db: Connection, pattern: str) -> None:
    """DuckDB reads a Parquet decimal of over 38 digits as a double, so it cannot be written again unchanged."""
    query = f"SELECT name, precision FROM parquet_schema({pattern}) WHERE precision > {MOST_DIGITS} LIMIT 1"
    for name, precision in db.execute(query).fetchall():
        raise InputError(
            f"The column {name[:100]} is a decimal of {precision} digits. Only {MOST_DIGITS} can be copied exactly. "
            "Store it as text, or validate without writing the rows."
        )
