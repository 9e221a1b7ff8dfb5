"""Quality rules on a table or a field."""

import operator
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import pairwise
from typing import Any

from governance.engine.changes.pairing import Matching, Pair, match
from governance.engine.changes.registry import READERS, Finding, Findings, On, rule
from governance.engine.changes.result import Grade
from governance.engine.changes.values import differing, shown, spelled, squeezed
from governance.engine.contract import QualityRule, Table
from governance.engine.paths import FieldPath

_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "mustBe": operator.eq,
    "mustNotBe": operator.ne,
    "mustBeGreaterThan": operator.gt,
    "mustBeGreaterOrEqualTo": operator.ge,
    "mustBeLessThan": operator.lt,
    "mustBeLessOrEqualTo": operator.le,
    "mustBeBetween": lambda value, ends: min(ends) <= value <= max(ends),
    "mustNotBeBetween": lambda value, ends: not min(ends) <= value <= max(ends),
}
_SEVERITIES = {"info": 0, "warn": 1, "warning": 1, "error": 2, "critical": 3}


@rule("quality-weakened", On.ELEMENT, Grade.BREAKING, READERS)
def quality_weakened(pair: Pair[Any]) -> Findings:
    """Data that would have failed a check now reaches readers. Keep the rule, or announce the change first."""
    rules = matched_rules(pair)
    for old in rules.removed:
        message = f"The quality rule {title(old)} on {pair.label} was dropped."
        yield Finding(message, f"{_measure(old)}=dropped {_terms(old)}", goes_with=_removed_columns(old, pair))
    for old, new in rules.pairs:
        if comparable(old, new, pair) and _admits_more(new, old):
            yield _changed(old, new, pair, "weakened")


@rule("quality-strengthened", On.ELEMENT, Grade.SAFE)
def quality_strengthened(pair: Pair[Any]) -> Findings:
    """Readers are promised more than before."""
    rules = matched_rules(pair)
    for new in rules.added:
        message = f"The quality rule {title(new)} was added to {pair.label}."
        yield Finding(message, f"{_measure(new)}={_terms(new)}", line=new.line)
    for old, new in rules.pairs:
        if comparable(old, new, pair) and _admits_more(old, new) and not _admits_more(new, old):
            yield _changed(old, new, pair, "strengthened")


def matched_rules(pair: Pair[Any]) -> Matching[QualityRule]:
    return match(
        pair.old.quality,
        pair.new.quality,
        lambda each: (_measure(each), _terms(each)),
        _measure,
        lambda each: (each.kind, each.metric, each.name) if each.name else None,
        lambda each: (each.kind, each.metric) if not _removed_columns(each, pair) else None,
    )


def title(check: QualityRule) -> str:
    return shown(check.name or check.metric or check.body or check.kind)


def comparable(old: QualityRule, new: QualityRule, pair: Pair[Any]) -> bool:
    """Whether two rules measure the same thing on the same scale, so that their thresholds can be compared."""
    if _measure(old, {before.name: after.name for before, after in pair.fields.pairs}) != _measure(new):
        return False
    if not differing(old.operators, new.operators) and old.unit == new.unit:
        return True
    ours, theirs = _thresholds(old), _thresholds(new)
    if ours is None or theirs is None:
        return False
    return old.unit == new.unit or not any(ours) or not any(theirs)  # zero is zero in any unit


def wording(check: QualityRule) -> str:
    return f"{_measure(check)} {_terms(check)}"


def known_severities(old: QualityRule, new: QualityRule) -> bool:
    return _severity(old) is not None and _severity(new) is not None


def _changed(old: QualityRule, new: QualityRule, pair: Pair[Any], how: str) -> Finding:
    message = f"The quality rule {title(old)} on {pair.label} was {how} from {_terms(old)} to {_terms(new)}."
    return Finding(message, f"{_measure(new)}={_terms(new)}", line=new.line)


def _measure(check: QualityRule, renames: dict[str, str] | None = None) -> str:
    arguments = dict(check.arguments)
    for name, value in arguments.items():
        if isinstance(value, list | tuple):
            names = (renames or {}) if name == "properties" else {}
            arguments[name] = sorted(names.get(spelled(each), spelled(each)) for each in value)
    kind = "" if check.kind == "library" and check.metric else check.kind
    return " ".join(filter(None, (kind, check.metric, spelled(arguments) if arguments else "", squeezed(check.body))))


def _terms(check: QualityRule) -> str:
    terms = [f"{name} {spelled(value)}" for name, value in sorted(check.operators.items())]
    severity = f" ({check.extra['severity']})" if check.extra.get("severity") else ""
    return (" and ".join(terms) or "no threshold") + "%" * (check.unit == "percent") + severity


def _thresholds(check: QualityRule) -> list[Decimal] | None:
    """The numbers at which a rule's answer can turn, or None where an operator is not understood."""
    numbers: list[Decimal] = []
    for name, value in check.operators.items():
        ends = list(value) if isinstance(value, list | tuple) else [value]
        plain = all(isinstance(end, int | Decimal) and Decimal(end).is_finite() and -1e25 < end < 1e25 for end in ends)
        if name not in _OPERATORS or not plain or len(ends) != (2 if name.endswith("Between") else 1):
            return None
        numbers += map(Decimal, ends)
    return numbers


def _admits_more(one: QualityRule, other: QualityRule) -> bool:
    """Whether some result passes `one` and fails `other`."""
    ours, theirs = _severity(one), _severity(other)
    if ours is not None and theirs is not None and ours < theirs:
        return True
    if not differing(one.operators, other.operators):
        return False
    return any(_passes(one, value) and not _passes(other, value) for value in _probes(one, other))


def _severity(check: QualityRule) -> int | None:
    return _SEVERITIES.get(str(check.extra.get("severity") or "error").lower())


def _probes(one: QualityRule, other: QualityRule) -> Iterator[Decimal]:
    turns = sorted({Decimal(0), *(_thresholds(one) or ()), *(_thresholds(other) or ())})
    counted = bool(one.metric) and one.unit == other.unit == "rows"
    near = [Decimal(int(turn) + step) for turn in turns for step in (-1, 0, 1)]
    for value in near if counted else [*near, *turns, *((low + high) / 2 for low, high in pairwise(turns))]:
        if value >= 0 or not one.metric:
            yield value


def _passes(check: QualityRule, value: Decimal) -> bool:
    return all(_OPERATORS[name](value, threshold) for name, threshold in check.operators.items())


def _removed_columns(check: QualityRule, pair: Pair[Any]) -> tuple[FieldPath, ...]:
    """The removed fields that a table's rule names, and so cannot outlive."""
    if not isinstance(pair.old, Table) or not pair.fields.removed:
        return ()
    words = set(re.findall(r"\w+", f"{spelled(check.arguments.get('properties', ''))} {check.body}".lower()))
    return tuple(field.path for field in pair.fields.removed if {field.name.lower(), field.stored_name.lower()} & words)
