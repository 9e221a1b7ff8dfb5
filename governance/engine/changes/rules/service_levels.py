"""Promises about time and volume."""

from collections.abc import Iterator
from datetime import time
from typing import Any

from governance.engine.changes.pairing import Comparison, Matching, locate, match
from governance.engine.changes.registry import READERS, Finding, Findings, On, rule
from governance.engine.changes.result import Grade
from governance.engine.changes.values import shown, spelled
from governance.engine.contract import Contract, ServiceLevel
from governance.engine.paths import FieldPath

ENDINGS = ("endOfLife", "endOfSupport")
_MORE_IS_BETTER = {
    **dict.fromkeys(("retention", "availability", "completeness", "volume", "throughput", *ENDINGS), True),
    **dict.fromkeys(("freshness", "latency", "latencyPercentile", "frequency", "errorRate"), False),
    **dict.fromkeys(("timeOfAvailability", "generalAvailability"), False),
    **dict.fromkeys(("timeToDetect", "timeToNotify", "timeToRepair"), False),
}


@rule("service-level-weakened", On.CONTRACT, Grade.BREAKING, READERS)
def service_level_weakened(whole: Comparison) -> Findings:
    """Readers have planned around the old promise: data comes later, is kept less long, or ends sooner.
    Keep the promise, or announce the change first."""
    levels = matched_levels(whole)
    for old in levels.removed:
        if old.name not in ENDINGS:
            finding = about(
                old, whole.old, f"The promise of {title(old)} {terms(old)} was dropped.", f"no {_canonical(old)}"
            )
            yield finding._replace(line=None, goes_with=_removed_elements(old, whole))
    for old, new in levels.pairs:
        if -1 in (steps(old, new) or ()):
            yield changed(old, new, whole, "was weakened")


@rule("service-level-improved", On.CONTRACT, Grade.SAFE)
def service_level_improved(whole: Comparison) -> Findings:
    """Readers are promised more than before."""
    levels = matched_levels(whole)
    for new in levels.added:
        if new.name not in ENDINGS:
            yield about(new, whole.new, f"A promise of {title(new)} {terms(new)} was added.", _canonical(new))
    for old in levels.removed:
        if old.name in ENDINGS:
            yield about(old, whole.old, f"The {title(old)} of {terms(old)} was lifted.", "none")._replace(line=None)
    for old, new in levels.pairs:
        if steps(old, new) == {1}:
            yield changed(old, new, whole, "was improved")


@rule("end-of-life-set", On.CONTRACT, Grade.RISKY, READERS)
def end_of_life_set(whole: Comparison) -> Findings:
    """The data, or its support, now ends on a date. Leave readers at least the notice period."""
    for new in matched_levels(whole).added:
        if new.name in ENDINGS:
            yield about(new, whole.new, f"An {title(new)} of {terms(new)} was set.", _canonical(new))


def matched_levels(whole: Comparison) -> Matching[ServiceLevel]:
    old = [
        (_identity(level, map(whole.carried, _elements(level, whole.old))), level) for level in whole.old.service_levels
    ]
    new = [(_identity(level, iter(_elements(level, whole.new))), level) for level in whole.new.service_levels]
    found = match(
        old,
        new,
        lambda each: (each[0], _canonical(each[1])),
        lambda each: (each[0], each[1].percentile, each[1].objective, spelled(each[1].extra.get("driver"))),
        lambda each: (each[0], each[1].percentile),
        lambda each: each[0],
    )
    pairs = [(before[1], after[1]) for before, after in found.pairs]
    return Matching(pairs, [each[1] for each in found.removed], [each[1] for each in found.added])


def steps(old: ServiceLevel, new: ServiceLevel) -> set[int] | None:
    """1 for each term that improved and -1 for each that worsened. None where a change is not understood."""
    found = {_step(old.objective or 100, new.objective or 100), _step(old.percentile or 0, new.percentile or 0)}
    (ours, before), (theirs, after) = _measure(old), _measure(new)
    understood = old.window_days == new.window_days
    if (ours, before) != (theirs, after):
        if ours == theirs != "text" and old.name in _MORE_IS_BETTER:
            found.add(_step(before, after) if _MORE_IS_BETTER[old.name] else _step(after, before))
        else:
            understood = False
    return found - {0} if understood or -1 in found else None


def changed(old: ServiceLevel, new: ServiceLevel, whole: Comparison, how: str) -> Finding:
    message = f"The promise of {title(old)} {how} from {terms(old)} to {terms(new)}."
    return about(old, whole.old, message, _canonical(new))._replace(line=new.line)


def about(level: ServiceLevel, contract: Contract, message: str, detail: str) -> Finding:
    """A promise measured on one column is made to everyone who reads its table."""
    elements = _elements(level, contract)
    tables = {path[:1] for path in elements}
    path = tables.pop() if len(tables) == 1 and contract.find(elements[0]) else ()
    where = ",".join(".".join(each) for each in elements)
    return Finding(message, f"{level.name}{where and '@'}{where}={detail}", path=path, line=level.line)


def title(level: ServiceLevel) -> str:
    return level.name + (f" on {level.element}" if level.element else "")


def terms(level: ServiceLevel) -> str:
    return f"{shown(level.value)} {level.unit}".strip() + _conditions(level)


def _conditions(level: ServiceLevel) -> str:
    wordings = (
        (level.percentile, " at p{}"),
        (level.objective, ", {}% of the time"),
        (level.window_days, " over {} days"),
    )
    return "".join(words.format(spelled(value)) for value, words in wordings if value is not None)


def _canonical(level: ServiceLevel) -> str:
    kind, value = _measure(level)
    return f"{spelled(value)} {kind}{_conditions(level)}"


def _measure(level: ServiceLevel) -> tuple[str, Any]:
    if level.seconds is not None:
        return "seconds", level.seconds
    if level.day is not None:
        return "date", level.day
    if level.time_of_day is not None:
        return ("clock" if level.time_of_day.utcoffset() is None else "UTC clock"), _clock(level.time_of_day)
    if level.amount is not None:
        percent = level.unit.lower() in ("%", "percent", "pct") or "%" in str(level.value)
        unstated = "percent" if level.name in ("availability", "completeness", "errorRate") else "rows"
        return "percent" if percent else level.unit.lower() or unstated, level.amount
    return "text", f"{spelled(level.value)} {level.unit}".strip()


def _clock(moment: time) -> int:
    offset = moment.utcoffset()
    return moment.hour * 3600 + moment.minute * 60 + moment.second - int(offset.total_seconds() if offset else 0)


def _step(old: Any, new: Any) -> int:
    return (new > old) - (new < old)


def _elements(level: ServiceLevel, contract: Contract) -> list[FieldPath]:
    return sorted(locate(contract, name.strip()) for name in level.element.split(",") if name.strip())


def _identity(level: ServiceLevel, elements: Iterator[FieldPath]) -> tuple[str, frozenset[FieldPath]]:
    return level.name.lower(), frozenset(elements)


def _removed_elements(level: ServiceLevel, whole: Comparison) -> tuple[FieldPath, ...]:
    elements = _elements(level, whole.old)
    return gone if len(gone := whole.gone(elements)) == len(elements) else ()
