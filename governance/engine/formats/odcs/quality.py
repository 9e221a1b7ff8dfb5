"""Quality rules, and the three spellings of a field's allowed values."""

from typing import Any

from governance.engine.contract import Contract, QualityRule, Scalar
from governance.engine.formats.odcs import values
from governance.engine.formats.odcs.entry import DocumentContext, Entry

_METRICS = {
    **dict.fromkeys(("nullvalues", "nullcheck", "nullcount"), "nullValues"),
    **dict.fromkeys(("missingvalues", "missingcount"), "missingValues"),
    **dict.fromkeys(("invalidvalues", "validvalues", "invalidcount"), "invalidValues"),
    **dict.fromkeys(("duplicatevalues", "duplicatecount"), "duplicateValues"),
    "rowcount": "rowCount",
}
_OPERATORS = (
    "mustBe",
    "mustNotBe",
    "mustBeGreaterThan",
    "mustBeGreaterOrEqualTo",
    "mustBeLessThan",
    "mustBeLessOrEqualTo",
    "mustBeBetween",
    "mustNotBeBetween",
)
_LABELS = ("id", "description", "dimension", "businessImpact", "method", "tags", "authoritativeDefinitions")
_NO_TOLERANCE = ({"mustBe": 0}, {"mustBeLessOrEqualTo": 0})


def read_quality(owner: Entry) -> tuple[QualityRule, ...]:
    if "quality" not in owner.left:
        return ()
    rules = []
    for each in values.listed(owner.left.pop("quality")):
        entry = owner.inner({"description": each} if isinstance(each, str) else each, "A quality rule")
        rules.append(_rule(entry))
        owner.note("quality", entry.labels)
    return tuple(rules)


def read_root_quality(contract: Contract) -> tuple[QualityRule, ...]:
    """The rules in a `quality` key at the top of a contract, which may hold them under `rules`."""
    written = contract.extra.get("quality")
    if isinstance(written, dict) and "rules" in written:
        written = written["rules"]
    rules = [each if isinstance(each, dict) else str(each) for each in values.listed(written)]
    return read_quality(Entry({"quality": rules}, DocumentContext(contract.file), "A contract"))


def _rule(entry: Entry) -> QualityRule:
    metric = entry.text("metric") or entry.text("rule")
    metric = _METRICS.get(values.squashed(metric), metric)
    kind = entry.take("type", values.word) or _implied_kind(entry, metric)
    body = entry.left.pop({"sql": "query", "text": "description"}.get(kind, "implementation"), "")
    operators = {key: entry.take(key, _operand) for key in _OPERATORS if key in entry.left}
    operators = {key: operand for key, operand in operators.items() if operand is not None}
    if not operators and metric in _METRICS.values() and metric != "rowCount":
        operators = {"mustBe": values.number(0)}
    unit = entry.take("unit", values.word, "rows")
    unit = {"%": "percent", "percentage": "percent", "row": "rows"}.get(unit, unit)
    name, arguments = entry.text("name"), _arguments(entry)
    entry.label(_LABELS)
    return QualityRule(kind, metric, name, unit, operators, arguments, _body(body), entry.extra(), entry.line)


def _implied_kind(entry: Entry, metric: str) -> str:
    if metric:
        return "library"
    return "sql" if "query" in entry.left else "custom" if "implementation" in entry.left else "text"


def _body(body: Any) -> str:
    if isinstance(body, dict | list):
        import json

        return json.dumps(body, sort_keys=True, default=str, ensure_ascii=False)
    return values.text(body).strip()


def _operand(value: Any) -> Any:
    return tuple(map(values.number_or_text, value)) if isinstance(value, list) else values.number_or_text(value)


def _arguments(entry: Entry) -> dict[str, Any]:
    arguments = dict(entry.left.pop("arguments")) if isinstance(entry.left.get("arguments"), dict) else {}
    if "validValues" in entry.left and "validValues" not in arguments:
        arguments["validValues"] = entry.left.pop("validValues")
    return arguments


def read_allowed_values(
    field: Entry, logical_type: str, rules: tuple[QualityRule, ...]
) -> tuple[tuple[Scalar, ...] | None, tuple[QualityRule, ...]]:
    """The values that every list on the field allows, and the rules that say more than such a list."""
    if not rules and "enum" not in field.left:
        return None, rules
    lists = [field.take("enum", lambda listed: _enum(listed, field))]
    for rule in filter(_only_lists_values, rules):
        lists.append(rule.arguments["validValues"])
        field.note("quality", {"name": rule.name, **rule.extra} if rule.name else dict(rule.extra))
    typed = [dict.fromkeys(_typed(value, logical_type) for value in each) for each in lists if each is not None]
    allowed = tuple(value for value in typed[0] if all(value in each for each in typed)) if typed else None
    return allowed, tuple(rule for rule in rules if not _only_lists_values(rule))


def _enum(listed: Any, field: Entry) -> list[Any] | None:
    found = []
    for each in values.listed(listed):
        value = each.get("value", each) if isinstance(each, dict) else each
        if isinstance(value, dict | list):
            raise ValueError("a list of single values")
        if isinstance(each, dict) and len(each) > 1:
            field.note("enum", each)
        found.append(value)
    field.labels.get("enum", []).sort(key=str)
    return found or None


def _only_lists_values(rule: QualityRule) -> bool:
    listed = rule.arguments.get("validValues")
    plain = isinstance(listed, list) and not any(isinstance(value, dict | list) for value in listed)
    strict = rule.operators in _NO_TOLERANCE and rule.extra.get("severity", "error") == "error"
    alone = len(rule.arguments) == 1 and rule.extra.keys() <= {"severity", "schedule", "scheduler"}
    return rule.metric == "invalidValues" and plain and strict and alone


def _typed(value: Any, logical_type: str) -> Scalar:
    """Quoting changes nothing: 1 is "1" in a text field, and "1" is 1 in a numeric one."""
    if value is not None and logical_type == "string":
        return values.text(value)
    if isinstance(value, str) and logical_type in ("integer", "number"):
        return values.number_or_text(value)
    return values.scalar(value)
