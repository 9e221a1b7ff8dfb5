"""A contract's types, constraints, service levels and policy, as a person would say them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from governance.engine import contract as engine
from governance.engine.changes.values import shown_default
from governance.engine.paths import ITEMS, format_path
from governance.engine.policy import Compatibility, Policy, RemoveWhen
from governance.models import Contract
from governance.web import dates

FORMAT_NAMES = {
    "odcs": "ODCS",
    "sql": "SQL",
    "dbt": "dbt",
    "avro": "Avro",
    "jsonschema": "JSON Schema",
    "protobuf": "Protobuf",
    "dcs": "Data Contract Specification",
    "short": "Short form",
}
MOST_VALUES = 8
_LIMITS = {
    "min_length": "at least {} characters",
    "max_length": "at most {} characters",
    "pattern": "matches {}",
    "format": "format {}",
    "multiple_of": "multiple of {}",
    "min_items": "at least {} items",
    "max_items": "at most {} items",
    "default_timezone": "in {}",
    "dimensions": "{} dimensions",
}
_LEVELS = {
    "freshness": "At most {} old",
    "retention": "Kept for {}",
    "frequency": "Updated every {}",
    "timeOfAvailability": "Delivered by {}",
}
_REMOVAL = {
    RemoveWhen.BOTH: "A field can go once its sunset has passed and nobody uses it.",
    RemoveWhen.EITHER: "A field can go once its sunset has passed, or earlier if nobody uses it.",
    RemoveWhen.DATE: "A field can go once its sunset has passed, even if it is still read.",
    RemoveWhen.UNUSED: "A field can go as soon as nobody uses it.",
}
_UNPROTECTED = {Compatibility.BACKWARD: "readers", Compatibility.FORWARD: "writers"}


@dataclass(frozen=True)
class Shown:
    """A table or a field, ready for a row."""

    element: engine.Element

    @property
    def path(self) -> str:
        return format_path(self.element.path)

    @property
    def is_table(self) -> bool:
        return len(self.element.path) == 1

    @property
    def name(self) -> str:
        return "each item" if self.element.name == ITEMS else self.element.name

    @property
    def depth(self) -> int:
        return min(max(len(self.element.path) - 2, 0), 3)

    @property
    def type(self) -> str:
        return self.element.physical_type or getattr(self.element, "logical_type", "")

    @property
    def constraints(self) -> list[str]:
        own = list(_constraints(self.element)) if isinstance(self.element, engine.Field) else []
        return own + [_quality(rule) for rule in self.element.quality]


def field_url(contract: Contract, path: str) -> str:
    return f"{contract.get_absolute_url()}fields/{quote(path, safe='')}/"


def _constraints(field: engine.Field) -> Iterator[str]:
    flags = {"key": field.primary_key, "required": field.required, "unique": field.unique}
    yield from (word for word, holds in flags.items() if holds)
    if (values := field.allowed_values) is not None:
        more = f" and {len(values) - MOST_VALUES} more" if len(values) > MOST_VALUES else ""
        yield f"one of {', '.join(map(str, values[:MOST_VALUES]))}{more}"
    if low := field.limits.minimum:
        yield f"{'above' if low.exclusive else 'at least'} {low.value}"
    if high := field.limits.maximum:
        yield f"{'below' if high.exclusive else 'at most'} {high.value}"
    limits = {words: getattr(field.limits, name) for name, words in _LIMITS.items()}
    yield from (words.format(value) for words, value in limits.items() if value is not None)
    yield from (f"refers to {target}" for target in field.references)
    if field.has_default and field.default is not None:
        yield f"default {shown_default(field.default)}"


def _quality(rule: engine.QualityRule) -> str:
    unit = "%" if rule.unit == "percent" else ""
    bounds = [f"{_spaced(name)} {_listed(value)}{unit}" for name, value in rule.operators.items()]
    return " ".join([_spaced(rule.metric) or rule.name or f"{rule.kind} check", *bounds])


def _listed(value: Any) -> str:
    return " and ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _spaced(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()


def service_level(level: engine.ServiceLevel) -> tuple[str, str]:
    """Its name, and the promise."""
    promise = _measure(level)
    if level.name in _LEVELS and (level.seconds is not None or level.time_of_day):
        promise = _LEVELS[level.name].format(promise).replace("every 1 ", "every ")
    if level.objective is not None and (level.seconds or "%" not in str(level.value)):
        promise += f", on {level.objective}% of days"
    name = f"Latency, p{level.percentile}" if level.percentile else _spaced(level.name).capitalize()
    return name, promise + (f" ({level.element})" if level.element else "")


def _measure(level: engine.ServiceLevel) -> str:
    if level.day:
        return dates.day(level.day)
    if level.seconds:
        return duration(float(level.seconds))
    written = re.sub(r"(?i)^(by|under|within) ", "", "" if level.value is None else str(level.value))
    return f"{written}%" if level.unit in ("percent", "%") else f"{written} {level.unit}".strip()


def duration(seconds: float) -> str:
    units = (("year", 365 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))
    unit, size = next((each for each in units if seconds % each[1] == 0), ("second", 1))
    return f"{seconds / size:g} {unit}{'' if seconds == size else 's'}"


def policy(terms: Policy) -> Iterator[str]:
    yield f"Breaking changes are announced at least {terms.notice_days} days ahead."
    yield f"Whoever may still be reading is warned directly {terms.escalate_at_percent}% of the way through."
    yield _REMOVAL[terms.remove_when]
    if terms.dual_write:
        yield "A replacement is published before the old field is deprecated."
    if side := _UNPROTECTED.get(terms.compatibility):
        yield f"Most changes that hurt only {side} count as risky, not breaking."
    yield from (f"The rule {rule} counts as {grade}." for rule, grade in terms.rules.items())
