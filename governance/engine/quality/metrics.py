"""ODCS's library quality metrics. One that allows no row is a row check; any other judges the data as a whole."""

import operator
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

from governance.engine.contract import Element, QualityRule
from governance.engine.paths import format_path
from governance.engine.quality import checks, rules
from governance.engine.quality.checks import Check, Context, Finding, Query, Threshold, check, not_run
from governance.engine.quality.keys import Index, repeated
from governance.engine.quality.nodes import BoundField
from governance.engine.quality.numbers import plain
from governance.engine.quality.result import NotRun, Violation
from governance.engine.quality.shapes import NESTED
from governance.engine.quality.sql import TRUE, any_of, literal, one_of

_OPERATORS: dict[str, tuple[str, Callable[..., bool]]] = {
    "mustBe": ("be {}", operator.eq),
    "mustNotBe": ("not be {}", operator.ne),
    "mustBeGreaterThan": ("be above {}", operator.gt),
    "mustBeGreaterOrEqualTo": ("be at least {}", operator.ge),
    "mustBeLessThan": ("be below {}", operator.lt),
    "mustBeLessOrEqualTo": ("be at most {}", operator.le),
    "mustBeBetween": ("be between {} and {}", lambda found, low, high: low <= found <= high),
    "mustNotBeBetween": ("not be between {} and {}", lambda found, low, high: not low <= found <= high),
}
_OTHER_KINDS = {
    "text": "It is written for people.",
    "custom": "It is written for another tool.",
}


def quality_rule(element: Element, rule: QualityRule, index: Index, context: Context) -> Finding:
    name = rule.metric or rule.name or rule.kind
    if obstacle := _obstacle(rule):
        return not_run(element, rule.name or name, obstacle)
    if rule.kind == "sql":
        return Query(element, rule)
    counted = _counted(element, rule, index, context)
    if isinstance(counted, NotRun) or (_allows_no_row(rule) and not is_advice(rule)):
        return counted
    return Threshold(counted, rule)


def is_advice(rule: QualityRule) -> bool:
    return str(rule.extra.get("severity", "")).lower() in ("info", "warn", "warning")


def judge(threshold: Threshold, count: int, rows: int) -> Violation | None:
    rule, counted = threshold.rule, threshold.counted
    percent = rule.unit == "percent"
    found = Fraction(100 * count, rows or 1) if percent else Fraction(count)
    if not (demand := unmet(rule, found)):
        return None
    share = f" ({float(found):.4g}%)" if percent else ""
    message = f"{counted.message} {count:,} {'row' if count == 1 else 'rows'}{share}; that must {demand}"
    return Violation(counted.field, counted.rule, count, message, quarantined=False)


def unmet(rule: QualityRule, found: Fraction | Decimal) -> str:
    """The first of the rule's demands that a figure fails, such as "be at most 5". Empty if it meets them all."""
    unit = "%" if rule.unit == "percent" else ""
    for name, limits in limits_of(rule).items():
        wording, holds = _OPERATORS[name]
        if not holds(Fraction(found), *map(Fraction, limits)):
            return wording.format(*(plain(limit) + unit for limit in limits))
    return ""


def limits_of(rule: QualityRule) -> dict[str, list[Any]]:
    written = rule.operators or {"mustBe": 0}
    return {name: [rules.as_number(each) for each in _listed(value)] for name, value in written.items()}


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _obstacle(rule: QualityRule) -> str:
    if rule.kind not in ("library", "sql"):
        return _OTHER_KINDS.get(rule.kind, f"Rules of the type {rule.kind} are not known.")
    units = ("rows",) if rule.metric == "rowCount" else ("rows", "percent")
    if rule.kind == "library" and rule.unit not in units:
        return f"The unit {rule.unit} is not one that it can be measured in."
    if (rule.metric == "rowCount" or rule.kind == "sql") and not rule.operators:
        return "It has no limit, such as mustBeGreaterThan."
    for name, limits in limits_of(rule).items():
        if name not in _OPERATORS or None in limits or len(limits) != _OPERATORS[name][0].count("{}"):
            return f"Its {name} cannot be read as a limit."
    return ""


def _allows_no_row(rule: QualityRule) -> bool:
    zero, one = [Decimal(0)], [Decimal(1)]
    return rule.metric != "rowCount" and any(
        (name in ("mustBe", "mustBeLessOrEqualTo") and limits == zero)
        or (name, limits, rule.unit) == ("mustBeLessThan", one, "rows")
        for name, limits in limits_of(rule).items()
    )


def _counted(element: Element, rule: QualityRule, index: Index, context: Context) -> Check | NotRun:
    if rule.metric == "rowCount":
        return Check(format_path(element.path), "rowCount", "the data has", TRUE, fault=checks.Always())
    node = index.at(element.path)
    if rule.metric == "duplicateValues":
        names = [str(name) for name in _listed(rule.arguments.get("properties") or [])]
        found = repeated(element, rule.metric, [index.named(name) for name in names] or [node], context)
    elif rule.metric in _OF_A_FIELD and node is not None:
        found = _OF_A_FIELD[rule.metric](node, rule, context)
    else:
        known = rule.metric in _OF_A_FIELD
        return not_run(element, rule.metric or rule.name, "It belongs on a field." if known else "No such metric.")
    if isinstance(found, NotRun) or (_allows_no_row(rule) and not is_advice(rule)):
        return found
    return replace(found, message=f"{found.message} in")


def _null_values(node: BoundField, rule: QualityRule, context: Context) -> Check | NotRun:
    return check(node, rule.metric, "has no value", node.null, checks.Null(node))


def _missing_values(node: BoundField, rule: QualityRule, context: Context) -> Check | NotRun:
    markers = _listed(rule.arguments.get("missingValues", [None, ""]))
    texts = rules.spellings(markers)
    broken = one_of(node.value.text, [literal(text) for text in texts])
    fault: checks.Fault = checks.SpelledAs(node, texts)
    if None in markers or "" in markers:  # in CSV, empty text is a null
        broken, fault = any_of([node.null, broken]), checks.Either((checks.Null(node), fault))
    return check(node, rule.metric, "is missing", broken, fault)


def _invalid_values(node: BoundField, rule: QualityRule, context: Context) -> Check | NotRun:
    allowed, pattern = rule.arguments.get("validValues"), rule.arguments.get("pattern")
    if node.shape.kind in NESTED or (allowed is None and not pattern):
        return not_run(node.field, rule.metric, "It needs validValues or a pattern, on a field that is not nested.")
    parts = []
    if allowed is not None:
        parts.append(rules.outside(node, rule.metric, _listed(allowed)))
    if pattern:
        if not (broken := context.mismatch(node, node.value.text, str(pattern))):
            return not_run(node.field, rule.metric, rules.UNRUNNABLE_PATTERN)
        fault = checks.Unmatched(node, str(pattern), even_if_mistyped=True)
        parts.append(check(node, rule.metric, f"does not match {pattern}", broken, fault))
    if len(parts) == 1:
        return parts[0]
    message, either = " or ".join(part.message for part in parts), checks.Either(tuple(part.fault for part in parts))
    return Check(parts[0].field, rule.metric, message, any_of(part.broken for part in parts), fault=either)


_OF_A_FIELD = {"nullValues": _null_values, "missingValues": _missing_values, "invalidValues": _invalid_values}
