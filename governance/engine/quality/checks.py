"""What a rule becomes: a condition on a row, or a note that it cannot be run."""

import dataclasses
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Literal

from governance.engine.contract import Element, QualityRule
from governance.engine.paths import format_path
from governance.engine.quality import patterns
from governance.engine.quality.digits import Digits
from governance.engine.quality.nodes import BoundField
from governance.engine.quality.result import NotRun
from governance.engine.quality.shapes import NESTED, NUMERIC, Kind
from governance.engine.quality.sql import FALSE, literal, when
from governance.engine.quality.times import nanoseconds

if TYPE_CHECKING:
    from regex import Pattern

    from governance.engine.quality.database import Connection


class Fault:
    """What is wrong with a row that breaks a check, in no dialect's SQL. `tables/` writes each kind in the others."""


class Always(Fault):
    """Every row."""


@dataclass(frozen=True)
class Either(Fault):
    faults: tuple[Fault | None, ...]


@dataclass(frozen=True)
class OfValue(Fault):
    """A fault of one field's value or, inside a list, of any one item."""

    node: BoundField


@dataclass(frozen=True)
class Null(OfValue):
    unless_absent: bool = False


class Absent(OfValue):
    pass


class Mistyped(OfValue):
    pass


class RepeatedItem(OfValue):
    pass


class UndeclaredMember(OfValue):
    pass


@dataclass(frozen=True)
class Outside(OfValue):
    allowed: tuple[str, ...]


@dataclass(frozen=True)
class SpelledAs(OfValue):
    texts: tuple[str, ...]


@dataclass(frozen=True)
class Beyond(OfValue):
    operator: str  # < <= > or >=, with the value on its left
    bound: Decimal | str  # text for a date or a time


@dataclass(frozen=True)
class WrongSize(OfValue):
    unit: Literal["characters", "bytes", "items", "keys"]
    operator: str  # < > or <>
    limit: int


@dataclass(frozen=True)
class TooManyPlaces(OfValue):
    scale: int


@dataclass(frozen=True)
class NotMultiple(OfValue):
    step: Decimal


@dataclass(frozen=True)
class Unmatched(OfValue):
    pattern: str
    even_if_mistyped: bool = False


@dataclass(frozen=True)
class Misformatted(OfValue):
    format: str  # a key of patterns.FORMATS


@dataclass(frozen=True)
class WrongZone(OfValue):
    needs_zone: bool


@dataclass(frozen=True)
class Unreplaced(OfValue):
    replacements: tuple[BoundField, ...]


@dataclass(frozen=True)
class RepeatedKey(Fault):
    nodes: tuple[BoundField, ...]


@dataclass(frozen=True)
class UnknownKey(Fault):
    pairs: tuple[tuple[BoundField, BoundField], ...]  # each field, with the other table's to which it refers


@dataclass(frozen=True, slots=True)
class Check:
    field: str
    rule: str
    message: str
    broken: str  # SQL; NULL counts as false
    reason: str = ""  # SQL for what the quarantined row is told, where that says more than the message
    # Without one, a table's validation and the exports name the check as one that they leave out.
    fault: Fault | None = dataclasses.field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Threshold:
    """A quality metric that allows some rows. It judges the data as a whole and quarantines nothing."""

    counted: Check
    rule: QualityRule


@dataclass(frozen=True, slots=True)
class Query:
    """A `sql` quality rule, which judges the data as a whole."""

    element: Element
    rule: QualityRule


Finding = Check | Threshold | Query | NotRun


@dataclass(frozen=True, slots=True)
class Repeats:
    """Rows whose key an earlier row has."""

    parts: tuple[str, ...]
    is_wide: bool  # more than one number or moment


@dataclass(frozen=True, slots=True)
class Mismatches:
    """Rows in which any of a list of texts fails a pattern that only Python can run."""

    texts: str
    pattern: "Pattern[str]"
    label: str


@dataclass(frozen=True, slots=True)
class Orphans:
    """Rows whose key is not among those of another table."""

    parts: tuple[str, ...]
    known: str  # a query of key0, key1 and so on


Prepass = Repeats | Mismatches | Orphans


@dataclass(slots=True)
class Context:
    """Some conditions cannot be read off one row in SQL. An earlier pass marks their rows, one bit each."""

    db: "Connection | None"  # None for a table in another database, which then judges what it can run
    marks: list[Prepass] = dataclasses.field(default_factory=list)

    def repeats(self, nodes: list[BoundField]) -> str:
        is_wide = len(nodes) > 1 or nodes[0].shape.kind not in (Kind.INTEGER, Kind.DATE) or nodes[0].shape.is_huge
        return self.marked(Repeats(tuple(map(key_of, nodes)), is_wide))

    def mismatch(self, node: BoundField, text: str, pattern: str) -> str | None:
        """None where the pattern cannot be run at all."""
        if self.db is None or patterns.runs_in_sql(self.db, pattern):
            return f"NOT regexp_matches({text}, {literal(pattern)})"
        compiled = patterns.for_python(pattern)
        return self.marked(Mismatches(node.scope.collect(text), compiled, node.label)) if compiled else None

    def marked(self, mark: Prepass) -> str:
        if mark not in self.marks:
            self.marks.append(mark)
        return f"{_MARKED}{self.marks.index(mark)}'), n::INTEGER) = 1"


_MARKED = "get_bit(getvariable('mark"


def number_key(node: BoundField) -> str:
    """The same for every spelling of one number, whatever its type."""
    return when(f"{node.value.typed} IS NOT NULL", Digits(node.value.text).canonical)


def key_of(node: BoundField) -> str:
    """7 and 07 are one key, as are two spellings of one instant."""
    value, kind = node.value, node.shape.kind
    if kind in NUMERIC and value.places is None:  # long numbers can share a double
        return number_key(node)
    if kind in (Kind.TIMESTAMP, Kind.TIME):
        finer = nanoseconds(value.text, ticks=node.shape.ticks)
        return when(f"{value.typed} IS NOT NULL", f"{{'moment': {value.typed}, 'nanoseconds': {finer}}}")
    if node.is_uuid:
        return f"lower({value.typed})"
    return f"json({value.typed})::VARCHAR" if kind in NESTED else value.typed


def check(node: BoundField, rule: str, predicate: str, broken: str, fault: Fault | None = None) -> Check:
    """A check of one field, whose message is the field's name and then `predicate`."""
    path, message = format_path(node.field.path), sentence(node.label, predicate)
    if not node.scope.loops or broken == FALSE or broken.startswith(_MARKED):
        return Check(path, rule, message, broken, fault=fault)
    reason = f"{literal(message)} || ' (item ' || {node.scope.first_item(broken)} || ')'"
    return Check(path, rule, message, node.scope.anywhere(broken), reason, fault)


def sentence(subject: str, predicate: str) -> str:
    # A spreadsheet would run a cell of reasons that began like a formula.
    return f"field {subject} {predicate}" if subject.startswith(("=", "+", "-", "@")) else f"{subject} {predicate}"


def not_run(element: Element, rule: str, reason: str) -> NotRun:
    return NotRun(format_path(element.path), rule, reason)
