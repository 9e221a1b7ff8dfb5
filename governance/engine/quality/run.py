"""Runs a plan. One pass judges and measures the rows; then one reads the rejected, and one the valid.

A single query could do all three, but DuckDB would hold every row while it ran.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

from governance.engine.errors import InputError
from governance.engine.paths import format_path
from governance.engine.quality import measure, metrics
from governance.engine.quality.checks import Check, Mismatches, Repeats
from governance.engine.quality.database import Connection, execute
from governance.engine.quality.plan import Plan, stored_as_text, undeclared_keys
from governance.engine.quality.result import Result, Violation
from governance.engine.quality.rules import as_number
from governance.engine.quality.source import Format, Source
from governance.engine.quality.sql import TRUE, all_of, any_of, counted, literal, when

JUDGED = "judged"  # the source's rows, with what the plan computes for each
_MOST_NAMED = 20  # undeclared keys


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
        _set_mark(db, f"mark{number}", mark, plan, source)
    found = _judge(db, plan, source) | _collect_rejects(db, plan, source, extras)
    if extras.valid:
        rows = _rows(plan, source, extras.valid, rejected=False)
        [(found["valid"],)] = execute(db, extras.valid.replace("COPY (", f"COPY (WITH {JUDGED} AS ({rows}) ", 1))
    return found


def _judge(db: Connection, plan: Plan, source: Source) -> dict[Any, Any]:
    """Check and measure every row, and mark the bad ones."""
    overall = _overall(plan, source)
    columns = ", ".join([*overall.values(), f"bitstring_agg({when(bad(plan), 'n')}, 0, {max(source.rows, 1)}) AS bad"])
    execute(db, f"CREATE TEMP TABLE totals AS SELECT {columns} FROM {plan.bindings.over(source.relation, columns)}")
    db.execute("SET VARIABLE bad = (SELECT bad FROM totals)")
    [found] = db.execute("SELECT * EXCLUDE (bad) FROM totals").fetchall()
    return dict(zip(overall, found, strict=True))


def _collect_rejects(db: Connection, plan: Plan, source: Source, extras: Extras) -> dict[Any, Any]:
    counts = {**_per_check(plan), **extras.over_rejects}
    output = f", output AS ({extras.quarantine})" if extras.quarantine else ""
    rest = f"{output} SELECT {', '.join(counts.values())} FROM {JUDGED}"
    [found] = execute(db, f"WITH {JUDGED} AS ({_rows(plan, source, rest, rejected=True)}){rest}")
    return dict(zip(counts, found, strict=True))


def _rows(plan: Plan, source: Source, reader: str, *, rejected: bool) -> str:
    """The rejected rows or the valid ones, with whatever the SQL in `reader` needs of them."""
    chosen = f"coalesce(get_bit(getvariable('bad'), n::INTEGER), 0) = {int(rejected)}"
    kept = ["n", "problem", "raw", *([column.sql for column in source.columns] or ["doc"])]
    rows = plan.bindings.over(f"(FROM {source.relation} WHERE {chosen})", reader)
    return f"SELECT {', '.join([*kept, *plan.bindings.used_by(reader)])} FROM {rows}"


def _overall(plan: Plan, source: Source) -> dict[Any, str]:
    let = plan.bindings.let
    found: dict[Any, str] = {"rows": "count(*)", "valid": counted(f"NOT {bad(plan)}", let)}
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


def _set_mark(db: Connection, name: str, mark: Repeats | Mismatches, plan: Plan, source: Source) -> None:
    """Rows are marked in a bit string. A join could do the same, but would not promise to keep their order."""
    if isinstance(mark, Mismatches):
        db.execute(f"SET VARIABLE {name} = $1::BLOB::BIT", [_mismatches(db, mark, plan, source)])
        return
    parts = ", ".join(mark.parts)
    filled = all_of(f"{part} IS NOT NULL" for part in mark.parts)
    key = parts if len(mark.parts) == 1 else f"row({parts})"
    keyed = f"SELECT n, {key} AS key FROM {plan.bindings.over(source.relation, parts)} WHERE {filled}"
    later = f"SELECT n FROM ({keyed}) QUALIFY key = lag(key) OVER (ORDER BY key, n)"
    execute(db, f"SET VARIABLE {name} = (SELECT bitstring_agg(n, 0, {max(source.rows, 1)}) FROM ({later}))")


def _mismatches(db: Connection, mark: Mismatches, plan: Plan, source: Source) -> bytes:
    bits, search = bytearray(source.rows // 8 + 1), mark.pattern.search
    texts = db.execute(f"SELECT n, unnest({mark.texts}) FROM {plan.bindings.over(source.relation, mark.texts)}")
    while batch := texts.fetchmany(10_000):
        for position, text in batch:
            if text is not None and not search(text):
                bits[position // 8] |= 0x80 >> position % 8
    return bytes(bits)


def conclude(plan: Plan, source: Source, found: Mapping[Any, Any], *, fingerprint: str, tolerance: Decimal) -> Result:
    valid, quarantined = found["valid"] or 0, found["quarantined"]
    if valid + quarantined != source.rows:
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
