"""Validates a table where it is. No row leaves the database."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from hashlib import sha256
from typing import Any

import sqlglot
from sqlglot import exp

from governance.engine.contract import Table
from governance.engine.errors import InputError
from governance.engine.formats.sql import dialects
from governance.engine.paths import format_path
from governance.engine.quality.checks import Query
from governance.engine.quality.result import CLOCK_SKEW, NotRun, Result
from governance.engine.quality.service_levels.objectives import Kind, load_period, promised
from governance.engine.quality.shapes import NUMERIC
from governance.engine.quality.sql import TRUE, any_of, when
from governance.engine.quality.sql_rules.answers import SECONDS, CannotRun, Stopped, filled_in, one_number, outcomes
from governance.engine.quality.tables import access
from governance.engine.quality.tables.columns import Stored
from governance.engine.quality.tables.conditions import microseconds
from governance.engine.quality.tables.finding import Finder, NoSuchTable
from governance.engine.quality.tables.totals import Totals, in_latest_load, latest_of, row_times
from governance.engine.quality.tables.translation import Translation, translate
from governance.engine.quality.verdict import conclude

SCAN_SECONDS = 3600  # for the query that judges a table's rows
_WRITES = (exp.DML, exp.DDL, exp.Into, exp.Lock, exp.Command)

Run = Callable[[str, float], list[tuple[Any, ...]]]
"""Runs a query for at most so many seconds, and gives its first rows. It raises InputError."""


def validate_table(
    table: Table,
    finder: Finder,
    run: Run,
    *,
    now: datetime,
    tolerance: Decimal = Decimal(0),
    strict: bool = False,
    allow_undeclared: bool = False,
    sql_seconds: float = SECONDS,
) -> Result:
    stored, others = finder.stored(table), list(finder.referred_to(table))
    translation = translate(
        finder.contract, stored, finder.dialect, others=others, strict=strict, allow_undeclared=allow_undeclared
    )
    times, undated = row_times(translation)
    found = _found(translation, times, now, run)
    plan, source = translation.plan, replace(stored.source, rows=found["rows"])
    answers = outcomes(plan.queries, _SqlRules(stored, finder, run, sql_seconds).answer, source.rows)
    hidden = _hidden_rows(stored, finder, run)
    result = conclude(plan, source, found, [*answers, *undated, *hidden], fingerprint="", tolerance=tolerance)
    return replace(result, fingerprint=_fingerprint(found), loaded=_loaded(translation, times, found["newest"], run))


def _loaded(translation: Translation, times: list[str], newest: datetime | None, run: Run) -> int | None:
    """Only for a promise of volume, which a whole table's rows would always keep."""
    contract, name = translation.plan.contract, translation.plan.table.name
    if not times or not any((each.kind, each.table) == (Kind.VOLUME, name) for each in promised(contract).values()):
        return None
    totals, is_loaded = Totals(translation), in_latest_load(times, newest, load_period(contract, name))
    totals.add("loaded", "COUNT(CASE WHEN {0} IS NULL THEN {1} END)", _bad(translation), when(is_loaded, "1"))
    return int(totals.found(lambda query: run(query, SCAN_SECONDS))["loaded"])


def _bad(translation: Translation) -> str:
    """NULL for a valid row."""
    return when(any_of(translation.broken[check] for check in translation.plan.checks), "1")


def _hidden_rows(stored: Stored, finder: Finder, run: Run) -> list[NotRun]:
    if access.hides_rows(stored, finder.dialect, lambda query: run(query, SECONDS)):
        return [NotRun(format_path(stored.table.path), "hiddenRows", access.HIDDEN_ROWS)]
    return []


def _found(translation: Translation, times: list[str], now: datetime, run: Run) -> dict[Any, Any]:
    """What `conclude` reads."""
    totals, bad = Totals(translation), _bad(translation)
    totals.count("rows", TRUE)
    totals.add("quarantined", "COUNT({0})", bad)
    totals.count_checks()
    limit = microseconds(now + CLOCK_SKEW)
    for at, moment in enumerate(times):
        totals.add(("latest", at), "MAX(CASE WHEN {0} IS NULL THEN {1} END)", bad, moment)
        totals.add(("newest", at), f"MAX(CASE WHEN {{0}} IS NULL AND {{1}} <= {limit} THEN {{1}} END)", bad, moment)
    double = translation.dialect("double", "{0}")
    for at, node, cell in totals.count_nulls():
        if node.shape.kind in NUMERIC and cell.value:
            figures = {
                "min": "MIN({0})",
                "max": "MAX({0})",
                "mean": f"AVG({double})",
                "stddev": f"STDDEV_SAMP({double})",
            }
            for name, aggregate in figures.items():
                totals.add(("field", at, name), aggregate, cell.value)
    found = totals.found(lambda query: run(query, SCAN_SECONDS))
    for name in ("latest", "newest"):
        found[name] = latest_of([found.pop((name, at)) for at in range(len(times))])
    for at in range(len(translation.plan.nodes)):
        _settle_figures(found, at)
    return found


def _settle_figures(found: dict[Any, Any], at: int) -> None:
    """As plain numbers. A field with one that a float cannot hold has no summary."""
    found.setdefault(("field", at, "held"), 0)
    figures = {name: found.get(("field", at, name)) for name in ("min", "max", "mean", "stddev")}
    if not all(each is None or math.isfinite(Decimal(each)) for each in figures.values()):
        found["field", at, "min"] = None
        return
    for name in ("mean", "stddev"):
        if (figure := figures[name]) is not None:
            found["field", at, name] = float(figure)


def _fingerprint(found: dict[Any, Any]) -> str:
    """The same for a table that has not changed, so that checking it again makes nothing fresh."""
    steady = [(key, value) for key, value in found.items() if key[-1] not in ("mean", "stddev")]
    return sha256(json.dumps(steady, default=str).encode()).hexdigest()


@dataclass(frozen=True, slots=True)
class _SqlRules:
    stored: Stored
    finder: Finder
    run: Run
    seconds: float

    def answer(self, query: Query) -> Decimal:
        text = self._translated(query)
        try:
            return one_number(self.run(text, self.seconds))
        except InputError as error:
            message = f"Its query failed, or took over the {self.seconds:g} s of --sql-seconds."
            raise Stopped(message, detail=error.message) from None

    def _translated(self, query: Query) -> str:
        """Only what was parsed as one query is sent, since not every platform has a read-only mode."""
        dialect = dialects.known(self.finder.contract.dialect) or self.finder.dialect.name
        columns = {column.field: column for column in self.stored.columns if len(query.element.path) == 2}
        try:
            field = query.element.stored_name
            if column := columns.get(query.element.name):
                field = exp.parse_identifier(column.sql, self.finder.dialect.name).name
            text = filled_in(query, self.stored.table.stored_name.rpartition(".")[2], field, dialect)
            trees = [tree for tree in sqlglot.parse(text, read=dialect) if tree]
            if len(trees) != 1 or not isinstance(trees[0], exp.Query) or trees[0].find(*_WRITES):
                raise CannotRun("Its query must be one SELECT.")
            own_names = {each.alias.lower() for each in trees[0].find_all(exp.CTE)}
            for named in list(trees[0].find_all(exp.Table)):
                if not named.db and named.name.lower() not in own_names:
                    self._point_at_its_place(named)
            is_bounded = trees[0].args.get("limit") is not None  # two rows show that it gives more than one
            return (trees[0] if is_bounded else trees[0].limit(2)).sql(self.finder.dialect.name, comments=False)
        except (sqlglot.errors.SqlglotError, RecursionError):
            raise CannotRun(f"Its query is not understood as {dialect} SQL.") from None

    def _point_at_its_place(self, named: exp.Table) -> None:
        for table in (self.stored.table, *self.finder.contract.tables):
            if named.name.lower() not in (table.name.lower(), table.stored_name.rpartition(".")[2].lower()):
                continue
            try:
                place = exp.to_table(self.finder.stored(table).name, dialect=self.finder.dialect.name)
            except NoSuchTable as error:
                raise CannotRun(error.message) from None
            if not named.alias:
                named.set("alias", exp.TableAlias(this=named.this.copy()))
            for part in ("this", "db", "catalog"):
                named.set(part, place.args.get(part))
            return
