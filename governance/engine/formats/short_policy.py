"""A short form's `deprecation_policy` and `breaking_change_definition`, as a `changePolicy`."""

import re
from typing import Any

from governance.engine.errors import InputError, Problem
from governance.engine.formats.odcs import values
from governance.engine.formats.yaml_values import line_of, located

_SETTINGS = {
    **dict.fromkeys(("noticeperioddays", "noticeperiod", "noticedays"), "noticeDays"),
    **dict.fromkeys(("dualwriterequired", "dualwrite"), "dualWrite"),
    **dict.fromkeys(("escalationtrigger", "escalateatpercent"), "escalateAtPercent"),
    "removewhen": "removeWhen",
    "compatibility": "compatibility",
    "rules": "rules",
}
_ADDED, _REMOVED = r"\badd|\bnew\b", r"remov|drop|delet"
_WIDER, _TIGHTER = r"widen|loosen|relax|weaken|increas|expan", r"tighten|narrow|restrict|decreas"
_VALUES, _LIMITS = r"enum|value", r"range|length|limit|precision|pattern|constraint|bound"
# What a phrase must mention, and the rules that it then stands for. The first row that fits is taken.
_PHRASES: tuple[tuple[tuple[str, ...], str], ...] = (
    (("default",), "default-changed default-dropped"),
    ((_VALUES, f"{_ADDED}|{_WIDER}"), "allowed-value-added"),
    ((_VALUES, f"{_REMOVED}|{_TIGHTER}"), "allowed-value-removed"),
    (("enum|allowed value",), "allowed-value-added allowed-value-removed"),
    (("null|optional", f"{_TIGHTER}|to required|to not null"), "field-now-required"),
    (("null|required", f"{_WIDER}|to null|to optional"), "field-now-optional"),
    (("required|mandatory", _ADDED), "required-field-added"),
    (("null|required",), "field-now-required field-now-optional"),
    (("type",), "type-changed"),
    ((_LIMITS, _TIGHTER), "limit-tightened"),
    ((_LIMITS, _WIDER), "limit-widened"),
    ((_LIMITS,), "limit-tightened limit-widened"),
    (("key|unique",), "primary-key-changed unique-added unique-dropped foreign-key-added foreign-key-dropped"),
    (("meaning|semantic|description|definition|unit",), "meaning-changed"),
    (("order",), "fields-reordered"),
    (("classif",), "classification-lowered"),
    (("owner",), "owner-changed"),
    (("time ?zone",), "time-zone-changed"),
    (("format",), "format-changed"),
    ((r"\bsla\b|service level|freshness",), "service-level-weakened"),
    (("quality",), "quality-weakened"),
    (("table", "renam"), "table-renamed"),
    (("table", _REMOVED), "table-removed"),
    (("table", _ADDED), "table-added"),
    (("renam",), "field-renamed"),
    ((_REMOVED,), "field-removed"),
    (("field|column", _ADDED), "field-added required-field-added"),
)


def convert_policy(left: dict[str, Any], source: dict[str, Any], warnings: list[Problem]) -> dict[str, Any]:
    """Takes its keys out of `left`. The ODCS reader checks the values, and refuses a setting that it does not know."""
    written = left.pop("deprecation_policy", None) or {}
    if not isinstance(written, dict):
        message = "deprecation_policy must be a mapping, such as {notice_period_days: 60}."
        raise InputError(message, line=line_of(source, "deprecation_policy"))
    policy = dict(_setting(key, value) for key, value in written.items())
    if raised := _raised_rules(left, source, warnings):
        policy["rules"] = {**(policy.get("rules") or {}), **dict.fromkeys(raised, "breaking")}
    return located(policy, written)


def _setting(key: str, value: Any) -> tuple[str, Any]:
    name = _SETTINGS.get(values.squashed(key), key)
    figure = {"escalateAtPercent": r"(?<![\d.])(\d{1,3}) ?(?:%|percent)", "noticeDays": r"^(\d{1,5}) ?d(?:ays?)?$"}
    found = re.search(figure[name], value) if name in figure and isinstance(value, str) else None
    return name, int(found[1]) if found else value


def _raised_rules(left: dict[str, Any], source: dict[str, Any], warnings: list[Problem]) -> list[str]:
    key = "breaking_change_definition"
    meanings = {str(phrase): _rules_for(str(phrase)) for phrase in values.listed(left.pop(key, None))}
    for phrase in (phrase for phrase, rules in meanings.items() if not rules):
        message = f"No rule matches the breaking change {phrase[:80]!r}, so it raises no grade. Name a rule's id."
        warnings.append(Problem("unknown-rule", message, line=line_of(source, key)))
        left.setdefault(key, []).append(phrase)
    return sorted({rule for rules in meanings.values() for rule in rules})


def _rules_for(phrase: str) -> list[str]:
    from governance.engine.changes import RULES

    if phrase in RULES:
        return [phrase]
    words = re.sub(r"[\s_-]+", " ", phrase[:200].lower())
    return next((rules.split() for needs, rules in _PHRASES if all(re.search(need, words) for need in needs)), [])
