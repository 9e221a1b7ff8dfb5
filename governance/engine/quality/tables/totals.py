"""Counts and measurements of a table, by queries that each give one row of numbers."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from governance.engine.paths import format_path
from governance.engine.quality.nodes import BoundField
from governance.engine.quality.result import NotRun
from governance.engine.quality.shapes import TEXTUAL, Kind, Shape
from governance.engine.quality.sql import FALSE, TRUE, all_of, any_of, when
from governance.engine.quality.tables.cells import Cell
from governance.engine.quality.tables.conditions import EPOCH, is_finite, microseconds
from governance.engine.quality.tables.dialects import Inexpressible
from governance.engine.quality.tables.translation import Translation

Ask = Callable[[str], list[tuple[Any, ...]]]
"""Runs a query, and gives its rows."""

_MOST_AT_ONCE = 1500  # PostgreSQL allows 1,664 columns in a query


class Totals:
    def __init__(self, translation: Translation, *, where: str = TRUE) -> None:
        self.translation, self._where = translation, where
        self._wanted: dict[Any, tuple[str, tuple[str, ...]]] = {}

    def add(self, key: Any, aggregate: str, *values: str) -> None:
        """`aggregate` has a {0}, {1}... for the values."""
        self._wanted[key] = (aggregate, values)

    def count(self, key: Any, condition: str) -> None:
        if condition in (TRUE, FALSE):
            self.add(key, "COUNT(*)" if condition == TRUE else "0 * COUNT(*)")
        else:
            self.add(key, "COUNT({0})", when(condition, "1"))

    def count_checks(self) -> None:
        plan, broken = self.translation.plan, self.translation.broken
        for at, check in enumerate(plan.checks):
            self.count(("check", at), broken[check])
        for at, threshold in enumerate(plan.thresholds):
            self.count(("threshold", at), broken[threshold.counted])

    def count_nulls(self) -> Iterator[tuple[int, BoundField, Cell]]:
        """For each field outside a list, which it yields with its position in the plan."""
        for at, node in enumerate(self.translation.plan.nodes):
            try:
                cell = self.translation.conditions.cells.of(node)
            except Inexpressible:
                continue
            if not node.scope.loops:
                self.count(("field", at, "held"), cell.held)
                self.count(("field", at, "nulls"), all_of([cell.held, cell.null]))
                yield at, node, cell

    def found(self, ask: Ask) -> dict[Any, Any]:
        """Every aggregate's value, by its key. Only a table of several hundred columns takes more than one query."""
        keys = list(self._wanted)
        found: dict[Any, Any] = {}
        for start in range(0, len(keys), _MOST_AT_ONCE):
            some = keys[start : start + _MOST_AT_ONCE]
            [row] = ask(self._query(some))
            found.update(zip(some, map(_as_number, row), strict=True))
        return found

    def _query(self, keys: list[Any]) -> str:
        names = {"1": "x0"}
        totals = []
        for at, key in enumerate(keys):
            aggregate, values = self._wanted[key]
            named = [names.setdefault(value, f"x{len(names)}") for value in values]
            totals.append(f"{aggregate.format(*named)} AS total{at}")
        values_of_a_row = ",\n".join(f"{value} AS {name}" for value, name in names.items())
        rows = self.translation.rows(f"{values_of_a_row} {self._where}")
        if self._where != TRUE:
            rows += f"\nWHERE {self._where}"
        return f"SELECT {', '.join(totals)}\nFROM (SELECT {values_of_a_row}\nFROM {rows}) AS judged"


def _as_number(value: Any) -> Any:
    """Drivers differ: a number may come as text, and a count as a decimal."""
    number = Decimal(value) if isinstance(value, str) else value
    is_whole = isinstance(number, Decimal) and number.is_finite() and number == number.to_integral_value()
    return int(number) if is_whole else number


def row_times(translation: Translation) -> tuple[list[str], list[NotRun]]:
    """SQL for a row's time by each field that the freshness promise names; and the fields that give none."""
    cells, times, left_out = translation.conditions.cells, [], []
    for node in translation.plan.freshness:
        try:
            if (cell := cells.of(node)).is_missing:
                raise Inexpressible("There is no such column.")
            moment = cells.parse(cell.typed, Shape(Kind.TIMESTAMP)) if node.shape.kind in TEXTUAL else cell.typed
            times.append(when(is_finite(moment), moment) if node.shape.may_be_infinite else moment)
        except Inexpressible as error:
            left_out.append(NotRun(format_path(node.field.path), "freshness", str(error)))
    return times, left_out


def in_latest_load(times: list[str], newest: datetime | None, period: timedelta) -> str:
    """SQL for whether a row is dated within one period of the newest."""
    if newest is None:
        return FALSE
    end = microseconds(newest)
    start = end - period // timedelta(microseconds=1)
    return any_of(f"{moment} BETWEEN {start + 1} AND {end}" for moment in times)


def latest_of(found: list[Any]) -> datetime | None:
    """From microseconds since 1970. None too for a year that Python cannot hold."""
    try:
        return max((EPOCH + timedelta(microseconds=int(each)) for each in found if each is not None), default=None)
    except (OverflowError, ValueError):
        return None
