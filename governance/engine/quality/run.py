"""Runs a plan. One pass judges the rows, measures them and writes both outputs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any

from governance.engine.errors import InputError
from governance.engine.quality import measure
from governance.engine.quality.checks import Check
from governance.engine.quality.database import Connection, execute
from governance.engine.quality.plan import Plan, undeclared_keys
from governance.engine.quality.prepasses import set_mark
from governance.engine.quality.result import CLOCK_SKEW
from governance.engine.quality.rules import as_number
from governance.engine.quality.source import Format, Source
from governance.engine.quality.sql import any_of, counted, literal, when

JUDGED = "judged"  # the source's rows, with what the plan computes for each
_MOST_KEYS = 20  # undeclared ones that are counted in a row
_ORDERLESS = ("count", "min(", "max(", "greatest(", "0", "NULL")


@dataclass(frozen=True, slots=True)
class Extras:
    """What to do with the valid and the rejected rows. Each finds its own rows in `JUDGED`."""

    valid: str = ""  # a COPY statement
    quarantine: str = ""
    over_rejects: Mapping[str, str] = field(default_factory=dict)  # aggregates, by name
    over_all: Mapping[Any, str] = field(default_factory=dict)


def parse_share(share: str | float | Decimal) -> Decimal:
    text = str(share).strip()
    number = as_number(text.removesuffix("%"))
    if number is None or not 0 <= number <= (100 if text.endswith("%") else 1):
        raise InputError(f"{text[:50]!r} is not a share of the rows. Write it like 0.01 or 1%.")
    return number / 100 if text.endswith("%") else number


def flag(plan: Plan, check: Check) -> str:
    return plan.bindings.let(f"({check.broken})")


def bad(plan: Plan) -> str:
    return plan.bindings.let(f"coalesce({any_of(flag(plan, check) for check in plan.checks)}, false)")


def reasons(plan: Plan) -> list[str]:
    """For each check, SQL for what it tells a row that broke it, and NULL for any other."""
    return [when(flag(plan, check), check.reason or literal(check.message)) for check in plan.checks]


def run(db: Connection, plan: Plan, source: Source, extras: Extras, now: datetime | None) -> dict[Any, Any]:
    """Every aggregate's value, by its key. `conclude` reads them."""
    for number, mark in enumerate(plan.marks):
        set_mark(db, f"mark{number}", mark, plan, source)
    totals = {**_overall(plan, source, now), **extras.over_all}
    rejects = {**_per_check(plan), **extras.over_rejects}
    copies = [each for each in (extras.valid, extras.quarantine) if each]
    outputs = "".join(f", output{at} AS ({copy})" for at, copy in enumerate(copies))
    selects = list(_selects(plan, source, totals, rejects))
    rest = f"{outputs} {' UNION ALL BY NAME '.join(sql for sql, _ in selects)}"
    kept = ["n", "problem", "raw", *([column.sql for column in source.columns] or ["doc"])]
    rows = f"SELECT {', '.join([*kept, *plan.bindings.used_by(rest)])} FROM {plan.bindings.over(source.relation, rest)}"
    columns = zip(*execute(db, f"WITH {JUDGED} AS MATERIALIZED ({rows}){rest}"), strict=True)
    values = [next((value for value in column if value is not None), None) for column in columns]
    return dict(zip([key for _, keys in selects for key in keys], values, strict=True))


def _selects(
    plan: Plan, source: Source, totals: dict[Any, str], rejects: dict[Any, str]
) -> Iterator[tuple[str, list[Any]]]:
    """Queries of one row each, with their columns' keys, in the shape to which DuckDB streams the rows.

    It would hold every row for a join of them, and for an ungrouped aggregate that depends on order, as a sum of
    doubles does. Those get one group of everything. The others are faster without.
    """
    ordered = {key: sql for key, sql in totals.items() if not sql.startswith(_ORDERLESS)}
    orderless = {key: sql for key, sql in totals.items() if key not in ordered}
    parts = [(orderless, ""), (ordered, "GROUP BY n < 0" if source.rows else ""), (rejects, f"WHERE {bad(plan)}")]
    for part, (aggregates, clause) in enumerate(parts):
        if aggregates:
            columns = ", ".join(f"{sql} AS total{part}_{at}" for at, sql in enumerate(aggregates.values()))
            yield f"SELECT {columns} FROM {JUDGED} {clause}", list(aggregates)


def _overall(plan: Plan, source: Source, now: datetime | None) -> dict[Any, str]:
    let = plan.bindings.let
    found: dict[Any, str] = {"rows": "count(*)"}
    found["latest"] = measure.newest_aggregate(plan, bad(plan))
    found["newest"] = measure.newest_aggregate(plan, bad(plan), not_after=now and now + CLOCK_SKEW)
    for at, threshold in enumerate(plan.thresholds):
        found["threshold", at] = f"count_if({flag(plan, threshold.counted)})"
    for at, node in enumerate(plan.nodes):
        found |= {("field", at, name): sql for name, sql in measure.aggregates(node, let).items()}
        if len(node.field.path) == 2 and source.format is Format.JSONL:
            found["present", at] = counted(f"NOT ({node.value.absent})", let)
    if source.format is Format.JSONL:
        extra = let(undeclared_keys(plan.table, "doc"))
        found["undeclared"] = f"histogram({when(f'len({extra}) > 0', f'to_json({extra}[:{_MOST_KEYS}])::VARCHAR')})"
    return found


def _per_check(plan: Plan) -> dict[Any, str]:
    counts = {("check", at): f"count_if({flag(plan, check)})" for at, check in enumerate(plan.checks)}
    return {"quarantined": "count(*)", **counts}
