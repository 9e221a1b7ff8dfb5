"""Turns a CHECK into allowed values, ranges, lengths and patterns, where it says no more than those do."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import sqlglot
from sqlglot import exp

from governance.engine.formats.draft import Node, scalar

_BOUNDS = {exp.GTE: "minimum", exp.GT: "exclusiveMinimum", exp.LTE: "maximum", exp.LT: "exclusiveMaximum"}
_MIRRORED = {exp.GTE: exp.LTE, exp.GT: exp.LT, exp.LTE: exp.GTE, exp.LT: exp.GT}
_LENGTHS = {exp.GTE: ("minLength", 0), exp.GT: ("minLength", 1), exp.LTE: ("maxLength", 0), exp.LT: ("maxLength", -1)}
_TEXT_TYPES = (*exp.DataType.TEXT_TYPES, exp.DataType.Type.BPCHAR, exp.DataType.Type.ARRAY)
_LONGEST = 100_000

Columns = Mapping[str, Node]


def apply_check(text: str, columns: Columns, dialect: str) -> list[str]:
    """Put what it can on the columns, which are keyed in lower case. Returns the conditions that are left."""
    try:
        condition = sqlglot.parse_one(text, read=dialect, into=exp.Condition) if len(text) < _LONGEST else None
    except Exception:  # sqlglot raises more than its own errors on SQL that it cannot read
        condition = None
    if condition is None:
        return [text]
    return [_written(part, columns, dialect) for part in _parts(condition, exp.And) if not _apply(part, columns)]


def _written(condition: Any, columns: Columns, dialect: str) -> str:
    for column in condition.find_all(exp.Column):
        if known := columns.get(column.name.lower()):
            column.set("this", exp.to_identifier(known.name))
    return str(condition.sql(dialect=dialect, comments=False, normalize_functions="lower"))


def _parts(condition: Any, joint: type) -> Iterator[Any]:
    pending = [condition]
    while pending:
        part = pending.pop().unnest()
        if isinstance(part, joint):
            pending += [part.expression, part.this]  # type: ignore[attr-defined]
        else:
            yield part


def _bare(node: Any) -> Any:
    """Without the brackets and casts that PostgreSQL adds when it prints a check."""
    while isinstance(node, exp.Paren) or (isinstance(node, exp.Cast) and _changes_nothing(node)):
        node = node.this
    return node


def _changes_nothing(cast: exp.Cast) -> bool:
    return cast.to.this in _TEXT_TYPES or not cast.find(exp.Column)


def _column(node: Any, columns: Columns) -> Node | None:
    node = _bare(node)
    return columns.get(node.name.lower()) if isinstance(node, exp.Column) else None


def _value(node: Any, column: Node | None = None) -> Any:
    node = _bare(node)
    if isinstance(node, exp.Neg) and isinstance(inner := _value(node.this), int | float):
        return -inner
    if not isinstance(node, exp.Literal | exp.National):
        return None
    is_text = isinstance(node, exp.National) or node.is_string
    return node.name if is_text and not (column and column.logical in ("integer", "number")) else scalar(node.name)


def _apply(condition: Any, columns: Columns) -> bool:
    if isinstance(condition, exp.Between):
        low = exp.GTE(this=condition.this.copy(), expression=condition.args["low"].copy())
        high = exp.LTE(this=condition.this.copy(), expression=condition.args["high"].copy())
        return not condition.args.get("symmetric") and _bound(low, columns) and _bound(high, columns)
    if type(condition) in _BOUNDS:
        return _bound(condition, columns)
    if isinstance(condition, exp.RegexpLike) and not condition.args.get("flag"):
        column, pattern = _column(condition.this, columns), _value(condition.expression)
        return bool(column and isinstance(pattern, str) and column.options.setdefault("pattern", pattern) == pattern)
    if column := _null_test(condition, columns, negated=True):
        column.required = True
        return True
    return _allowed_values(condition, columns)


def _null_test(condition: Any, columns: Columns, *, negated: bool) -> Node | None:
    is_not = isinstance(condition, exp.Not)
    test = condition.this.unnest() if is_not else condition
    if not (isinstance(test, exp.Is) and isinstance(test.expression, exp.Null)):
        return None
    return _column(test.this, columns) if (is_not != bool(test.args.get("negate"))) == negated else None


def _bound(condition: Any, columns: Columns) -> bool:
    kind, left, right = type(condition), _bare(condition.this), condition.expression
    if _value(left) is not None:
        kind, left, right = _MIRRORED[kind], _bare(right), left
    is_length = isinstance(left, exp.Length)
    column = _column(left.this if is_length else left, columns)
    value = _value(right, column)
    if column is None or value is None or (is_length and not isinstance(value, int)):
        return False
    option, step = _LENGTHS[kind] if is_length else (_BOUNDS[kind], 0)
    column.tighten(option, value + step if is_length else value)
    return True


def _allowed_values(condition: Any, columns: Columns) -> bool:
    """`a IN (...)`, `a = ANY (ARRAY[...])` or `a = 1 OR a = 2`. `OR a IS NULL` adds nothing: null passes a check."""
    parts = list(_parts(condition, exp.Or))
    nullable = {_null_test(part, columns, negated=False) for part in parts} - {None}
    parts = [part for part in parts if not _null_test(part, columns, negated=False)]
    subjects = {_column(part.this, columns) if isinstance(part, exp.In | exp.EQ) else None for part in parts}
    if len(parts) == 1 and subjects == {None} and len(nullable) == 1:
        mentioned = {_column(each, columns) for each in parts[0].find_all(exp.Column)}
        return mentioned == nullable and type(parts[0]) in (*_BOUNDS, exp.Between) and _apply(parts[0], columns)
    if len(subjects | nullable) != 1 or not subjects or (column := subjects.pop()) is None:
        return False
    values = [_value(option, column) for part in parts for option in _options(part)]
    if not values or None in values:
        return False
    column.values = values if column.values is None else [value for value in column.values if value in values]
    return True


def _options(part: Any) -> list[Any]:
    if isinstance(part, exp.In):
        return list(part.expressions)
    right = _bare(part.expression)
    inner = _bare(right.this) if isinstance(right, exp.Any) else None
    return list(inner.expressions) if isinstance(inner, exp.Array) else [right]
