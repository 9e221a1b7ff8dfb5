"""Runs a plan. One pass judges the rows, measures them and writes both outputs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

from governance.engine.errors import InputError
from governance.engine.paths import format_path
from governance.engine.quality import measure, metrics
from governance.engine.quality.checks import Check
from governance.engine.quality.database import Connection, execute
from governance.engine.quality.marks import set_mark
from governance.engine.quality.plan import Plan, stored_as_text, undeclared_keys
from governance.engine.quality.result import Result, Violation
from governance.engine.quality.rules import as_number
from governance.engine.quality.source import Format, Source
from governance.engine.quality.sql import TRUE, any_of, counted, literal, when

JUDGED = "judged"  # the source's rows, with what the plan computes for each
_MOST_NAMED = 20  # undeclared keys
_ORDERLESS = ("count", "min(", "max(", "greatest(", "0", "NULL")


@dataclass(frozen=True, slots=True)
class Extras:
    """What to do with the valid and the rejected rows. Each finds its own rows in `JUDGED`."""

    valid: str = ""  # a COPY statement
    quarantine: str = ""
    over_rejects: Mapping[str, str] = field(default_factory=dict)  # aggregates, by name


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


def run(db: Connection, plan: Plan, source: Source, extras: Extras) -> dict[Any, Any]:
    """Every aggregate's value, by its key. `conclude` reads them."""
    for number, mark in enumerate(plan.marks):
        set_mark(db, f"mark{number}", mark, plan, source)
    totals, rejects = _overall(plan, source), {**_per_check(plan), **extras.over_rejects}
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


def _overall(plan: Plan, source: Source) -> dict[Any, str]:
    let = plan.bindings.let
    found: dict[Any, str] = {"rows": "count(*)"}
    found |= {"newest": measure.newest_aggregate(plan, bad(plan)), "empty": counted(source.empty_row, let)}
    for at, threshold in enumerate(plan.thresholds):
        found["threshold", at] = f"count_if({flag(plan, threshold.counted)})"
    for at, node in enumerate(plan.nodes):
        found |= {("field", at, name): sql for name, sql in measure.aggregates(node, let).items()}
        if len(node.field.path) == 2 and source.format is Format.JSONL:
            found["present", at] = counted(f"NOT ({node.value.absent})", let)
    if source.format is Format.JSONL:
        extra = let(f"list_sort({undeclared_keys(plan.table, 'doc')})[:{_MOST_NAMED}]")
        found["undeclared"] = f"approx_top_k({extra}, {_MOST_NAMED}) FILTER (len({extra}) > 0)"
    return found


def _per_check(plan: Plan) -> dict[Any, str]:
    counts = {("check", at): f"count_if({flag(plan, check)})" for at, check in enumerate(plan.checks)}
    return {"quarantined": "count(*)", **counts}


def conclude(plan: Plan, source: Source, found: Mapping[Any, Any], *, fingerprint: str, tolerance: Decimal) -> Result:
    valid, quarantined = found["rows"] - found["quarantined"], found["quarantined"]
    if found["rows"] != source.rows:
        raise InputError("The data changed while it was being read. Validate it again once it is complete.")
    judged = [
        (each, metrics.judge(each, found["threshold", at] or 0, source.rows)) for at, each in enumerate(plan.thresholds)
    ]
    failed = [violation for each, violation in judged if violation and not metrics.is_advice(each.rule)]
    advice = [f"{violation.message}." for each, violation in judged if violation and metrics.is_advice(each.rule)]
    doubts = list(_doubts(plan, source, found))
    return Result(
        contract=plan.contract.slug,
        version=plan.contract.version,
        table=plan.table.name,
        rows=source.rows,
        valid=valid,
        quarantined=quarantined,
        violations=(*_violations(plan, found), *failed, *(doubts if plan.strict else ())),
        not_run=plan.not_run,
        warnings=(
            *source.warnings,
            *_undeclared(plan, source, found),
            *(f"{doubt.message}." for doubt in doubts if not plan.strict),
            *advice,
            *(
                [f"Rows that hold only separators were checked like any other ({found['empty']:,})."]
                if found["empty"]
                else []
            ),
        ),
        measurements=tuple(_measurements(plan, found)),
        newest=measure.newest(found["newest"]),
        fingerprint=fingerprint,
        tolerance=tolerance,
    )


def _violations(plan: Plan, found: Mapping[Any, Any]) -> Iterator[Violation]:
    for at, check in enumerate(plan.checks):
        if rows := found["check", at]:
            yield Violation(check.field, check.rule, rows, check.message)


def _measurements(plan: Plan, found: Mapping[Any, Any]) -> Iterator[measure.Measurement]:
    by_node: dict[int, dict[str, Any]] = {}
    for key, value in found.items():
        if key[0] == "field":
            by_node.setdefault(key[1], {})[key[2]] = value
    return (measure.measurement(node, by_node[at]) for at, node in enumerate(plan.nodes))


def _doubts(plan: Plan, source: Source, found: Mapping[Any, Any]) -> Iterator[Violation]:
    """What a contract allows, but its readers may not expect. Strict validation fails on these."""
    refused = {check.field for at, check in enumerate(plan.checks) if found["check", at]}
    for at, node in enumerate(plan.nodes):
        path, no_column = format_path(node.field.path), node.value.absent == TRUE
        never_seen = found["field", at, "held"] and found.get(("present", at)) == 0
        if (no_column or never_seen) and path not in refused:
            message = f"{node.label} is in the contract, but not in the data"
            yield Violation(path, "missingColumn", source.rows, message, quarantined=False)
    for node in stored_as_text(plan, source):
        message = f"{node.label} is stored as text, not as {node.shape.kind.name.lower()}"
        yield Violation(format_path(node.field.path), "columnType", source.rows, message, quarantined=False)


def _undeclared(plan: Plan, source: Source, found: Mapping[Any, Any]) -> Iterator[str]:
    keys = sorted({key for keys in found.get("undeclared") or () for key in keys})[:_MOST_NAMED]
    declared = [field.stored_name for field in plan.table.fields]
    for name in [column.name for column in source.undeclared] or keys:
        close = get_close_matches(name[:100].lower(), declared, n=1, cutoff=0.8)
        yield f"{name[:100]} is in the data, but not in the contract." + (f" Is it {close[0]}?" if close else "")
