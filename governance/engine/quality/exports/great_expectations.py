"""A Great Expectations suite, in the JSON of its version 1. It uses only expectations that every backend has."""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict
from decimal import Decimal
from typing import Any

from governance.engine.contract import Contract
from governance.engine.formats.portable import plain
from governance.engine.paths import format_path
from governance.engine.quality import checks, metrics
from governance.engine.quality.checks import Check, Fault, Threshold
from governance.engine.quality.exports import Exported, common
from governance.engine.quality.nodes import BoundField
from governance.engine.quality.plan import Plan, make_plan
from governance.engine.quality.result import NotRun
from governance.engine.quality.rules import as_number
from governance.engine.quality.shapes import NUMERIC, TEXTUAL, Kind
from governance.engine.quality.tables import regexes
from governance.engine.quality.tables.cells import FALSE_WORDS, TRUE_WORDS
from governance.engine.quality.tables.columns import as_promised
from governance.engine.quality.tables.conditions import format_pattern
from governance.engine.quality.tables.dialects import POSTGRES, Inexpressible

Expectation = tuple[str, dict[str, Any]]  # its type, and its arguments

_NONE_FITS = "Great Expectations has no expectation that does just this on every backend."
_ONE_TABLE = "A suite is for one table. Export this one by itself."
_EXACT = 2**53  # Great Expectations holds a bound as a float
_RANGES = {
    "mustBe": (("min", False), ("max", False)),
    "mustBeBetween": (("min", False), ("max", False)),
    "mustBeGreaterThan": (("min", True),),
    "mustBeGreaterOrEqualTo": (("min", False),),
    "mustBeLessThan": (("max", True),),
    "mustBeLessOrEqualTo": (("max", False),),
}


def write(contract: Contract, dialect: str | None) -> Exported:
    table, *others = common.tables_of(contract)
    source = as_promised(contract, table, POSTGRES).source
    plan = make_plan(None, contract, table, source, strict=False, allow_undeclared=False)
    written = list(_columns(plan))
    missing = [
        NotRun(each.field, each.rule, _NONE_FITS) if each.rule == "foreignKey" else each for each in plan.not_run
    ]
    findings: list[Check | Threshold] = [*plan.checks, *plan.thresholds]
    for finding in findings:
        check = finding.counted if isinstance(finding, Threshold) else finding
        try:
            found = list(_of_the_whole(finding) if isinstance(finding, Threshold) else _of_rows(check.fault, check))
            written += [_entry(each, check.field, check.rule) for each in found]
        except Inexpressible as error:
            missing.append(NotRun(check.field, check.rule, str(error)))
    missing += [*common.queries_of(plan), *(NotRun(format_path(each.path), "table", _ONE_TABLE) for each in others)]
    about = {"contract": contract.slug, "version": contract.version, "not_checked": [asdict(each) for each in missing]}
    suite = {"name": f"{contract.slug}.{table.name}", "expectations": written, "meta": {"forewarn": about}}
    return Exported(json.dumps(suite, indent=2) + "\n", tuple(missing))


def _entry(expectation: Expectation, field: str, rule: str) -> dict[str, Any]:
    return {"type": expectation[0], "kwargs": expectation[1], "meta": {"field": field, "rule": rule}}


def _columns(plan: Plan) -> Iterator[dict[str, Any]]:
    for field in plan.table.fields:
        if field.required or field.primary_key:
            exists = ("expect_column_to_exist", {"column": field.stored_name})
            yield _entry(exists, format_path(field.path), "missingColumn")
    if plan.table.closed:
        declared = {"column_set": [field.stored_name for field in plan.table.fields], "exact_match": True}
        yield _entry(("expect_table_columns_to_match_set", declared), format_path(plan.table.path), "undeclared")


def _of_rows(fault: Fault | None, check: Check) -> Iterator[Expectation]:
    match fault:
        case checks.Either():
            for part in fault.faults:
                yield from _of_rows(part, check)
        case checks.RepeatedKey(nodes=[node]):
            yield "expect_column_values_to_be_unique", {"column": _column(node)}
        case checks.RepeatedKey():
            arguments = {"column_list": list(map(_column, fault.nodes)), "ignore_row_if": "any_value_is_missing"}
            yield "expect_compound_columns_to_be_unique", arguments
        case checks.OfValue():
            column = _column(fault.node)
            name, arguments = _of_a_value(fault, check)
            yield name, {"column": column, **arguments}
        case _:
            raise Inexpressible(_NONE_FITS)


def _column(node: BoundField) -> str:
    if len(node.field.path) > 2:
        raise Inexpressible("Great Expectations does not look inside a list or an object.")
    return node.field.stored_name


def _of_a_value(fault: checks.OfValue, check: Check) -> Expectation:
    kind = fault.node.shape.kind
    match fault:
        case checks.Null():
            return "expect_column_values_to_not_be_null", {}
        case checks.Mistyped():
            raise Inexpressible("Each backend of Great Expectations has types of its own.")
        case checks.Outside():
            return "expect_column_values_to_be_in_set", {"value_set": list(_values(fault.allowed, kind))}
        case checks.SpelledAs() if kind in TEXTUAL:
            return "expect_column_values_to_not_be_in_set", {"value_set": list(fault.texts)}
        case checks.Beyond(bound=Decimal() as bound) if abs(bound) <= _EXACT or check.rule == "physicalType":
            end = "min" if fault.operator.startswith("<") else "max"
            strict = {f"strict_{end}": True} if fault.operator.endswith("=") else {}
            return "expect_column_values_to_be_between", {f"{end}_value": plain(bound), **strict}
        case checks.WrongSize(unit="characters") if kind in TEXTUAL:
            end = "min" if fault.operator == "<" else "max"
            return "expect_column_value_lengths_to_be_between", {f"{end}_value": fault.limit}
        case checks.Unmatched() if kind in TEXTUAL:
            return _matching(fault.pattern)
        case checks.Misformatted():
            return _matching(format_pattern(fault.format))
    raise Inexpressible(_NONE_FITS)


def _matching(pattern: str) -> Expectation:
    return "expect_column_values_to_match_regex", {"regex": regexes.translate(pattern, regexes.PYTHON)}


def _values(texts: tuple[str, ...], kind: Kind) -> Iterator[Any]:
    for text in texts:
        if kind in TEXTUAL:
            yield text
        elif kind in NUMERIC:
            yield from [] if (number := as_number(text)) is None else [plain(number)]
        elif kind is Kind.BOOLEAN and text.lower() in (*TRUE_WORDS, *FALSE_WORDS):
            yield text.lower() in TRUE_WORDS
        else:
            raise Inexpressible(_NONE_FITS)


def _of_the_whole(threshold: Threshold) -> Iterator[Expectation]:
    rule, fault = threshold.rule, threshold.counted.fault
    if metrics.is_advice(rule):
        raise Inexpressible("It only warns, and an expectation would fail the suite.")
    for operator, limits in metrics.limits_of(rule).items():
        if operator not in _RANGES:
            raise Inexpressible(_NONE_FITS)
        for (end, is_strict), limit in zip(_RANGES[operator], (limits[0], limits[-1]), strict=False):
            if isinstance(fault, checks.Always):
                yield "expect_table_row_count_to_be_between", {f"{end}_value": _whole(limit, end, is_strict)}
            elif isinstance(fault, checks.Null) and rule.unit == "percent" and 0 <= limit <= 100:
                other = "max" if end == "min" else "min"
                share = {f"{other}_value": float(1 - limit / 100), f"strict_{other}": is_strict}
                name = "expect_column_proportion_of_non_null_values_to_be_between"
                yield name, {"column": _column(fault.node), **share}
            else:
                raise Inexpressible(_NONE_FITS)


def _whole(limit: Decimal, end: str, is_strict: bool) -> int:
    """The nearest number of rows that is allowed."""
    if end == "min":
        return math.floor(limit) + 1 if is_strict else math.ceil(limit)
    return math.ceil(limit) - 1 if is_strict else math.floor(limit)
