"""What is wrong with one contract. An error means that it contradicts itself or cannot be used as written."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from governance.engine.contract import Bound, Contract, Element, Field, ServiceLevel
from governance.engine.errors import InputError, Problem, Severity
from governance.engine.formats.odcs.schema import LOGICAL_TYPES
from governance.engine.formats.yaml_values import line_of
from governance.engine.paths import format_path

_STATUSES = ("proposed", "draft", "active", "deprecated", "retired")
_KEYS = (
    "required",
    "unique",
    "primaryKey",
    "logicalType",
    "physicalType",
    "physicalName",
    "description",
    "logicalTypeOptions",
    "deprecated",
    "classification",
    "properties",
    "quality",
)
# What ECMAScript or RE2 accepts and Python does not, each with something of the same shape that Python accepts.
_FOREIGN_SYNTAX = re.compile(
    r"(?P<atom>\\[pP](?:\{[^}]{1,60}\}|[A-Z])|\\k<\w+>|\\c[A-Za-z]|\\[zhC]|\\Q.*?(?:\\E|$)|\[\^\]|\(\?[imsU-]+\))"
    r"|(?P<code>\\[ux]\{[0-9a-fA-F]+\})|(?P<set>\\[wdsWDS]-|-\\[wdsWDS])|\\."
    r"|(?P<group>\(\?(?:<[=!]|<\w+>|[imsU-]+:))"
)


def lint(contract: Contract) -> list[Problem]:
    """Every problem, with the reader's warnings, in the order of the file."""
    found = [*contract.warnings, *_contract(contract), *_duplicates(contract.tables, "Table")]
    for table in contract.tables:
        for element in (table, *table.walk()):
            found.extend(_element(element, contract))
    for level in contract.service_levels:
        found.extend(_service_level(level, contract))
    located = (replace(each, file=each.file or contract.file) for each in found)
    return sorted(dict.fromkeys(located), key=lambda problem: problem.line or 0)


def _error(code: str, message: str, line: int | None) -> Problem:
    return Problem(code, message, Severity.ERROR, line=line)


def _warning(code: str, message: str, line: int | None) -> Problem:
    return Problem(code, message, line=line)


def _contract(contract: Contract) -> Iterator[Problem]:
    if not contract.owners:
        message = "This contract names no owner. Add a team member whose role is owner."
        yield _warning("missing-owner", message, line_of(contract.document, "team") or 1)
    if contract.status not in _STATUSES:
        message = f"The status {contract.status[:60]!r} is treated as active. ODCS has {', '.join(_STATUSES)}."
        yield _warning("unknown-status", message, line_of(contract.document, "status"))
    yield from _unknown_rules(contract)


def _unknown_rules(contract: Contract) -> Iterator[Problem]:
    if not contract.policy.rules:
        return
    from governance.engine.changes import RULES

    for rule in (rule for rule in contract.policy.rules if rule not in RULES):
        message = f"changePolicy regrades {rule[:60]!r}, and no rule has that id. Each change names its rule's id."
        yield _error("unknown-rule", message, line_of(contract.document, "customProperties"))


def _duplicates(siblings: tuple[Element, ...], what: str) -> Iterator[Problem]:
    seen: dict[tuple[str, object], Element] = {}
    for element in siblings:
        marks = {"name": element.name, "id": element.id, "number": getattr(element, "wire_number", None)}
        marks["stored name"] = element.stored_name.lower()
        firsts = {kind: seen.setdefault((kind, mark), element) for kind, mark in marks.items() if mark}
        if kind := next((kind for kind, first in firsts.items() if first is not element), None):
            yield _duplicate(element, firsts[kind], kind, what)


def _duplicate(element: Element, first: Element, kind: str, what: str) -> Problem:
    subject, place = f"{what} {format_path(element.path)}", f" on line {first.line}" if first.line else ""
    if kind == "name":
        message = f"{subject} is a duplicate: it is already declared{place}. Remove or rename one."
        return _error(f"duplicate-{what.lower()}", message, element.line)
    message = f"{subject} has the same {kind} as {first.name}{place}, so the two cannot be told apart."
    if kind == "stored name":
        return _warning("similar-names", message, element.line)
    return _error("duplicate-id", message, element.line)


def _element(element: Element, contract: Contract) -> Iterator[Problem]:
    yield from _duplicates(element.fields, "Field")
    yield from _deprecation(element, contract)
    if isinstance(element, Field):
        yield from _ranges(element)
        yield from _field(element)


def _deprecation(element: Element, contract: Contract) -> Iterator[Problem]:
    if element.sunset and not element.deprecated:
        message = f"{format_path(element.path)} has a sunset but not `deprecated: true`, so nobody will be told."
        yield _warning("sunset-without-deprecation", message, element.line)
    for name in element.replaced_by:
        if not (contract.find((*element.path[:-1], name)) or _exists(contract, name)):
            message = f"{format_path(element.path)} is replaced by {name[:100]}, which is not in this contract."
            yield _warning("unknown-replacement", message, element.line)


def _ranges(field: Field) -> Iterator[Problem]:
    limits = field.limits
    if limits.minimum and limits.maximum and _is_empty(limits.minimum, limits.maximum):
        cause = f"the minimum {limits.minimum.value} and the maximum {limits.maximum.value} leave no valid value"
        yield _error("empty-range", f"In {format_path(field.path)}, {cause}.", field.line)
    for noun, least, most in (
        ("Length", limits.min_length, limits.max_length),
        ("Items", limits.min_items, limits.max_items),
        ("Properties", limits.min_properties, limits.max_properties),
    ):
        if min(least or 0, most or 0) < 0:
            yield _error("bad-limit", f"In {format_path(field.path)}, min{noun} or max{noun} is negative.", field.line)
        elif least is not None and most is not None and least > most:
            cause = f"min{noun} {least} is above max{noun} {most}"
            yield _error("empty-range", f"In {format_path(field.path)}, {cause}.", field.line)


def _is_empty(least: Bound, most: Bound) -> bool:
    low, high = _comparable(least.value), _comparable(most.value)
    if low is None or high is None or type(least.value) is not type(most.value):
        return False
    return low > high or (low == high and (least.exclusive or most.exclusive))


def _comparable(value: Decimal | str) -> Decimal | None:
    if isinstance(value, Decimal):
        return value
    from datetime import UTC, datetime

    try:
        moment = datetime.fromisoformat(f"2000-01-01T{value}" if value[2:3] == ":" else value)
    except ValueError:
        return None
    return Decimal(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


def _field(field: Field) -> Iterator[Problem]:
    name, limits = format_path(field.path), field.limits
    if limits.pattern and (cause := pattern_fault(limits.pattern)):
        yield _error("bad-pattern", f"The pattern of {name} is not a regular expression: {cause}.", field.line)
    if limits.multiple_of is not None and limits.multiple_of <= 0:
        yield _error("bad-limit", f"In {name}, multipleOf must be above zero.", field.line)
    if field.allowed_values == ():
        yield _error("empty-range", f"The lists of allowed values for {name} leave no valid value.", field.line)
    if field.logical_type and field.logical_type not in LOGICAL_TYPES:
        message = f"{name} has the logicalType {field.logical_type[:60]!r}. ODCS has {', '.join(LOGICAL_TYPES)}."
        yield _warning("unknown-type", message, field.line)
    if not (field.logical_type or field.physical_type or field.fields):
        yield _warning("missing-type", f"{name} has no type, so a change to it cannot be seen.", field.line)
    for key in field.extra:
        if meant := _misspelt(key):
            yield _warning("unknown-key", f"In {name}, {key} has no effect. Did you mean {meant}?", field.line)


def _misspelt(key: str) -> str:
    from difflib import get_close_matches

    return "" if key in _KEYS or "." in key else next(iter(get_close_matches(key[:60], _KEYS, 1, 0.85)), "")


def pattern_fault(pattern: str) -> str:
    """Why no common dialect could read a regular expression, or nothing."""
    fault = ""
    for attempt in (pattern, _FOREIGN_SYNTAX.sub(_as_python, pattern)):
        try:
            with warnings.catch_warnings(action="ignore"):
                re.compile(attempt)
        except (re.error, OverflowError, RecursionError, ValueError) as error:
            fault = fault or str(error)
        else:
            return ""
    return fault


def _as_python(match: re.Match[str]) -> str:
    if match["code"]:
        return re.escape(chr(min(int(match[0][3:-1], 16), 0x10FFFF)))
    return {"atom": "_", "set": "_", "group": "(?:"}.get(match.lastgroup or "", match[0])


def _service_level(level: ServiceLevel, contract: Contract) -> Iterator[Problem]:
    if str(level.value).startswith("-") and level.seconds is None and level.amount is None:
        yield _error("bad-limit", f"The {level.name} service level is negative.", level.line)
    for element in filter(None, map(str.strip, level.element.split(","))):
        if not _exists(contract, element):
            message = f"The {level.name} service level is on {element[:200]}, which is not in this contract."
            yield Problem("unknown-element", message, _missing_severity(contract, element), line=level.line)


def _missing_severity(contract: Contract, element: str) -> Severity:
    """An element of some other table may be one that the contract leaves undescribed, as the standard's examples do."""
    elsewhere = "." in element and not _exists(contract, element.split(".")[0])
    return Severity.WARNING if elsewhere or not any(contract.walk()) else Severity.ERROR


def _exists(contract: Contract, name: str) -> bool:
    if any(field.name == name for table in contract.tables for field in table.fields):
        return True
    try:
        return bool(contract.resolve(name))
    except InputError:
        return False
