"""Freshness, volume, nulls and dual-writes of a table. Of a contract, only names reach these queries, and as names."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from governance.engine.contract import Contract
from governance.engine.paths import format_path
from governance.engine.quality import checks, metrics
from governance.engine.quality.result import CLOCK_SKEW, NotRun, Violation
from governance.engine.quality.service_levels.drift import LEAST_ROWS
from governance.engine.quality.service_levels.objectives import load_period
from governance.engine.quality.shapes import TEXTUAL
from governance.engine.quality.sql import TRUE, when
from governance.engine.quality.tables.columns import ROW, ZONED, Stored
from governance.engine.quality.tables.conditions import microseconds
from governance.engine.quality.tables.dialects import Dialect
from governance.engine.quality.tables.totals import Ask, Totals, in_latest_load, latest_of, row_times
from governance.engine.quality.tables.translation import translate

_MEASURED = (checks.Null, checks.Unreplaced, checks.Always)
_RULES = ("required", "nullValues", "dualWrite", "rowCount")


@dataclass(frozen=True, slots=True, kw_only=True)
class Measured:
    rows: int
    loaded: int  # the rows of the latest load: those dated within one period of the newest, or all where none is dated
    newest: datetime | None
    fields: dict[str, dict[str, float]]  # by path: null_rate and, if the latest load is large enough, load_null_rate
    violations: list[Violation]


class Gauge:
    def __init__(self, contract: Contract, stored: Stored, dialect: Dialect) -> None:
        self._translation = translation = translate(contract, stored, dialect)  # with no other table
        plan = translation.plan
        translation.plan = replace(
            plan,
            checks=tuple(each for each in plan.checks if _is_measured(each)),
            thresholds=tuple(
                each for each in plan.thresholds if _is_measured(each.counted) and not metrics.is_advice(each.rule)
            ),
        )
        self._times, undated = row_times(translation)
        self.left_out: list[NotRun] = [*undated, *(each for each in plan.not_run if each.rule in _RULES)]
        self.period = load_period(contract, stored.table.name)

    @property
    def is_dated(self) -> bool:
        return bool(self._times)

    def newest(self, ask: Ask, now: datetime) -> datetime | None:
        """Of the rows that are not dated in the future."""
        limit = now + CLOCK_SKEW
        quick = self._greatest(ask) if self._times else None
        if not self._times or (quick and quick <= limit):
            return quick
        totals = Totals(self._translation)
        for at, moment in enumerate(self._times):
            totals.add(at, f"MAX({when(f'{{0}} <= {microseconds(limit)}', '{0}')})", moment)
        return latest_of(list(totals.found(ask).values()))

    def _greatest(self, ask: Ask) -> datetime | None:
        """For plain columns of dates or timestamps, which an index answers without reading the table."""
        cells, greatest = self._translation.conditions.cells, []
        for node in self._translation.plan.freshness:
            if not node.column or node.column.type not in ("DATE", "TIMESTAMP", ZONED) or node.shape.kind in TEXTUAL:
                return None
            greatest.append(cells.read(f"MAX({ROW}.{node.column.sql})", node.column.type, node.shape).value)
        if not all(greatest):
            return None
        [row] = ask(f"SELECT {', '.join(greatest)} FROM {self._translation.stored.name} AS {ROW}")
        return None if None in row else latest_of(list(row))

    def measure(self, ask: Ask, now: datetime) -> Measured:
        newest, plan = self.newest(ask, now), self._translation.plan
        totals = Totals(self._translation)
        totals.count("rows", TRUE)
        is_loaded = in_latest_load(self._times, newest, self.period) if self.is_dated else TRUE
        totals.count("loaded", is_loaded)
        totals.count_checks()
        found, rates = _with_null_rates(totals, ask)
        fields = {path: {"null_rate": rate} for path, rate in rates.items()}
        if self.is_dated and found["loaded"] >= LEAST_ROWS:  # among all the older rows, a bad load would not show
            for path, rate in _with_null_rates(Totals(self._translation, where=is_loaded), ask)[1].items():
                fields.setdefault(path, {}).update(load_null_rate=rate, load_rows=found["loaded"])
        violations = [
            Violation(check.field, check.rule, found["check", at], check.message, quarantined=False)
            for at, check in enumerate(plan.checks)
            if found["check", at]
        ]
        for at, threshold in enumerate(plan.thresholds):
            if violation := metrics.judge(threshold, found["threshold", at], found["rows"]):
                violations.append(violation)
        return Measured(rows=found["rows"], loaded=found["loaded"], newest=newest, fields=fields, violations=violations)


def _with_null_rates(totals: Totals, ask: Ask) -> tuple[dict[Any, Any], dict[str, float]]:
    """The totals, and each field's share of nulls."""
    paths = {at: format_path(node.field.path) for at, node, cell in totals.count_nulls() if not cell.is_missing}
    found = totals.found(ask)
    rates = {}
    for at, path in paths.items():
        if held := found["field", at, "held"]:
            rates[path] = min(found["field", at, "nulls"] / held, 1.0)
    return found, rates


def _is_measured(check: checks.Check) -> bool:
    return check.rule in _RULES and isinstance(check.fault, _MEASURED)
