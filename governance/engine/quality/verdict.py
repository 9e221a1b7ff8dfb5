"""Turns what a run counted into a result."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

from governance.engine.errors import InputError
from governance.engine.paths import format_path
from governance.engine.quality import measure, metrics
from governance.engine.quality.plan import Plan, stored_as_text
from governance.engine.quality.result import NotRun, Outcome, Result, Violation
from governance.engine.quality.source import Source
from governance.engine.quality.sql import TRUE

_MOST_NAMED = 20  # undeclared keys


def conclude(
    plan: Plan,
    source: Source,
    found: Mapping[Any, Any],
    answers: Sequence[Outcome],
    *,
    fingerprint: str,
    tolerance: Decimal,
) -> Result:
    valid, quarantined = found["rows"] - found["quarantined"], found["quarantined"]
    if found["rows"] != source.rows:
        raise InputError("The data changed while it was being read. Validate it again once it is complete.")
    judged = [
        (each, metrics.judge(each, found["threshold", at] or 0, source.rows)) for at, each in enumerate(plan.thresholds)
    ]
    failed = [violation for each, violation in judged if violation and not metrics.is_advice(each.rule)]
    advice = [f"{violation.message}." for each, violation in judged if violation and metrics.is_advice(each.rule)]
    failed += [each for each in answers if isinstance(each, Violation)]
    advice += [each for each in answers if isinstance(each, str)]
    doubts = list(_doubts(plan, source, found))
    undeclared, refused = list(_undeclared(plan, source, found)), (plan.strict or plan.table.closed) and source.rows
    failed += [] if plan.allow_undeclared or refused else undeclared
    return Result(
        contract=plan.contract.slug,
        version=plan.contract.version,
        table=plan.table.name,
        rows=source.rows,
        valid=valid,
        quarantined=quarantined,
        violations=(*_violations(plan, found), *failed, *(doubts if plan.strict else ())),
        not_run=(*plan.not_run, *(each for each in answers if isinstance(each, NotRun))),
        warnings=(
            *source.warnings,
            *(f"{each.message}." for each in undeclared if each not in failed),
            *(f"{doubt.message}." for doubt in doubts if not plan.strict),
            *advice,
            *_dated_ahead(found),
            *([] if source.rows else ["The data has no rows."]),
        ),
        measurements=tuple(_measurements(plan, found)),
        newest=measure.newest(found["newest"] or found["latest"]),
        fingerprint=fingerprint,
        tolerance=tolerance,
    )


def _violations(plan: Plan, found: Mapping[Any, Any]) -> Iterator[Violation]:
    for at, check in enumerate(plan.checks):
        if rows := found["check", at]:
            yield Violation(check.field, check.rule, rows, check.message)


def _dated_ahead(found: Mapping[Any, Any]) -> Iterator[str]:
    if found["latest"] is not None and found["latest"] != found["newest"]:
        yield f"Some rows are dated in the future, up to {found['latest']}. They do not count towards freshness."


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


def _undeclared(plan: Plan, source: Source, found: Mapping[Any, Any]) -> Iterator[Violation]:
    """Nothing is wrong with the rows' values, so they go on. Only a closed table quarantines them."""
    rows = Counter({column.name: source.rows for column in source.undeclared})
    for keys, count in (found.get("undeclared") or {}).items():
        rows.update(dict.fromkeys(json.loads(keys), count))
    declared = [field.stored_name for field in plan.table.fields]
    for name, count in rows.most_common(None if source.columns else _MOST_NAMED):
        close = get_close_matches(name[:100].lower(), declared, n=1, cutoff=0.8)
        message = f"{name[:100]} is in the data, but not in the contract" + (f", which has {close[0]}" if close else "")
        yield Violation(format_path((*plan.table.path, name[:100])), "undeclared", count, message, quarantined=False)
