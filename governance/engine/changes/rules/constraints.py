"""Which values a field may hold. Tightening hurts writers, and loosening hurts readers."""

from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from governance.engine.changes.pairing import Pair
from governance.engine.changes.registry import BOTH, READERS, WRITERS, Finding, Findings, Hurts, On, rule, sides
from governance.engine.changes.result import Grade
from governance.engine.changes.retyping import members_appended, sizes
from governance.engine.changes.values import listed, shown, shown_default, spelled
from governance.engine.contract import Bound, Field

_FLOORS = {"min_length": "minimum length", "min_items": "minimum item count", "min_properties": "minimum key count"}
_CEILINGS = {"max_items": "maximum item count", "max_properties": "maximum key count"}


class Shift(NamedTuple):
    """A limit that moved."""

    name: str
    old: Any
    new: Any
    hurts: Hurts

    def finding(self, pair: Pair[Field]) -> Finding:
        message = f"The {self.name} of {pair.label} changed from {shown(self.old)} to {shown(self.new)}."
        return Finding(message, f"{self.name}={spelled(self.new)}", self.hurts)


@rule("field-now-required", On.FIELD, Grade.BREAKING, WRITERS)
def field_now_required(pair: Pair[Field]) -> Findings:
    """Producers that leave the field empty fail, and so do old rows. Fill it in first, and announce the change."""
    if not pair.is_in_view:
        yield from _new_demands(pair)


@rule("view-field-now-required", On.FIELD, Grade.SAFE, notice=False)
def view_field_now_required(pair: Pair[Field]) -> Findings:
    """A view has no writers to refuse, so this only promises more to its readers."""
    if pair.is_in_view:
        yield from _new_demands(pair)


@rule("field-now-optional", On.FIELD, Grade.BREAKING, READERS)
def field_now_optional(pair: Pair[Field]) -> Findings:
    """Readers count on a value being there. Announce the change first, so that they can handle its absence."""
    for aspect, words in _demands(pair.old, pair).items():
        if aspect not in _demands(pair.new, pair):
            yield Finding(f"{pair.label} may now be {words}.", aspect)


@rule("allowed-value-removed", On.FIELD, Grade.BREAKING, WRITERS)
def allowed_value_removed(pair: Pair[Field]) -> Findings:
    """Producers and old rows may still hold the value. Stop writing it first, and announce the change."""
    old, new = _allowed(pair.old, pair), _allowed(pair.new, pair)
    if old is None and new is not None:
        yield Finding(f"{pair.label} now allows only {listed(map(shown, sorted(new)))}.", f"only {sorted(new)}")
    elif old is not None and new is not None and (lost := sorted(old - new)):
        yield Finding(f"{pair.label} no longer allows {listed(map(shown, lost))}.", str(lost))


@rule("allowed-value-added", On.FIELD, Grade.RISKY, READERS)
def allowed_value_added(pair: Pair[Field]) -> Findings:
    """A reader that handles each value in turn meets one that it does not know. Check that readers have a fallback."""
    old, new = _allowed(pair.old, pair), _allowed(pair.new, pair)
    if old is not None and new is None:
        yield Finding(f"{pair.label} now allows any value.", "any")
    elif old is not None and new is not None and (gained := sorted(new - old)):
        yield Finding(f"{pair.label} now also allows {listed(map(shown, gained))}.", str(gained))
    elif members := members_appended(pair):
        yield Finding(f"{pair.label} now also allows {listed(map(shown, members))}.", str(members))


@rule("limit-tightened", On.FIELD, Grade.BREAKING, WRITERS)
def limit_tightened(pair: Pair[Field]) -> Findings:
    """A narrower range, length or precision, or a new or rewritten pattern, may reject values that were valid.
    Bring the data within the limit first, and announce the change."""
    yield from (shift.finding(pair) for shift in _shifts(pair) if shift.hurts != READERS)


@rule("limit-widened", On.FIELD, Grade.RISKY, READERS)
def limit_widened(pair: Pair[Field]) -> Findings:
    """Readers may have sized their own columns and checks by the old limit. Check that they have room."""
    yield from (shift.finding(pair) for shift in _shifts(pair) if shift.hurts == READERS)


@rule("default-changed", On.FIELD, Grade.RISKY, BOTH)
def default_changed(pair: Pair[Field]) -> Findings:
    """Rows that leave the field out get another value than before. Check who relies on the old one."""
    old, new = _default(pair.old, pair), _default(pair.new, pair)
    if old != new and not (old is not None and new is None and _needs_value(pair)):
        was, now = _shown_default(pair.old, pair), _shown_default(pair.new, pair)
        message = f"The default of {pair.label} changed from {was} to {now}."
        yield Finding(message, "none" if new is None else f"={new}", READERS if old is None else BOTH)


@rule("default-dropped", On.FIELD, Grade.BREAKING, WRITERS)
def default_dropped(pair: Pair[Field]) -> Findings:
    """Producers that leave a required field out relied on its default. Keep it, or announce the change first."""
    if _default(pair.old, pair) is not None and _default(pair.new, pair) is None and _needs_value(pair):
        yield Finding(f"Required field {pair.label} no longer has a default.")


@rule("object-closed", On.ELEMENT, Grade.BREAKING, WRITERS)
def object_closed(pair: Pair[Any]) -> Findings:
    """Rows that carry other fields are now rejected. Declare those fields, or announce the change first."""
    if pair.new.closed and not pair.old.closed:
        yield Finding(f"{pair.label} no longer accepts undeclared fields.")


@rule("object-opened", On.ELEMENT, Grade.RISKY, READERS)
def object_opened(pair: Pair[Any]) -> Findings:
    """Readers that validate strictly reject fields that they do not know. Check that they ignore them."""
    if pair.old.closed and not pair.new.closed:
        yield Finding(f"{pair.label} now accepts undeclared fields.")


def _new_demands(pair: Pair[Field]) -> Findings:
    for aspect, words in _demands(pair.new, pair).items():
        if aspect not in _demands(pair.old, pair):
            yield Finding(f"{pair.label} may no longer be {words}.", aspect)


def _demands(field: Field, pair: Pair[Field]) -> dict[str, str]:
    demands = {"not null": "null"} if field.required or field.primary_key or _refuses_null(field, pair) else {}
    # An Avro record always holds every field that it was written with, default or no default.
    if field.must_be_present and pair.whole.new_dialect != "avro":
        demands["present"] = "left out"
    return demands


def _refuses_null(field: Field, pair: Pair[Field]) -> bool:
    """A JSON property that may be left out can still refuse a null."""
    is_typed = pair.whole.new_dialect == "jsonschema" and field.physical_type not in ("", "any")
    return is_typed and not field.extra.get("customProperties.acceptsNull")


def _needs_value(pair: Pair[Field]) -> bool:
    return pair.new.required and pair.whole.new_dialect not in ("avro", "jsonschema", "protobuf")


def _shown_default(field: Field, pair: Pair[Field]) -> str:
    return "none" if _default(field, pair) is None else shown_default(field.default)


def _default(field: Field, pair: Pair[Field]) -> str | None:
    stated = field.has_default and (field.default is not None or pair.whole.new_dialect == "avro")
    return spelled(field.default) if stated else None


def _allowed(field: Field, pair: Pair[Field]) -> set[str] | None:
    if field.allowed_values is None:
        return None
    quoting_matters = pair.whole.new_dialect == "jsonschema"
    return {
        f'"{each}"' if quoting_matters and isinstance(each, str) else spelled(each) for each in field.allowed_values
    }


def _shifts(pair: Pair[Field]) -> Iterator[Shift]:
    if pair.old.limits == pair.new.limits and pair.old.physical_type == pair.new.physical_type:
        return iter(())
    return (shift for shift in (*_counts(pair), *_bounds(pair), *_shapes(pair)) if shift.hurts)


def _moved(name: str, old: Any, new: Any, *, ceiling: bool) -> Shift:
    if old is None or new is None:
        return Shift(name, old, new, sides(readers=old is not None, writers=new is not None))
    wider, narrower = (new > old, new < old) if ceiling else (new < old, new > old)
    return Shift(name, old, new, sides(readers=wider, writers=narrower))


def _counts(pair: Pair[Field]) -> Iterator[Shift]:
    old, new = pair.old.limits, pair.new.limits
    for attribute, name in _FLOORS.items():
        yield _moved(name, getattr(old, attribute) or None, getattr(new, attribute) or None, ceiling=False)
    for attribute, name in _CEILINGS.items():
        yield _moved(name, getattr(old, attribute), getattr(new, attribute), ceiling=True)
    yield _moved("maximum length", *sizes(pair, "max_length"), ceiling=True)
    yield _moved("precision", *sizes(pair, "precision"), ceiling=True)
    if None in (scales := sizes(pair, "scale")):
        yield _moved("scale", *scales, ceiling=True)


def _bounds(pair: Pair[Field]) -> Iterator[Shift]:
    whole = pair.old.logical_type == pair.new.logical_type == "integer"
    for name, ceiling in (("minimum", False), ("maximum", True)):
        old, new = getattr(pair.old.limits, name), getattr(pair.new.limits, name)
        try:
            hurts = _moved(name, _rank(old, ceiling, whole), _rank(new, ceiling, whole), ceiling=ceiling).hurts
        except (TypeError, ArithmeticError):  # a number against a date
            hurts = BOTH
        yield Shift(name, _written(old), _written(new), hurts if old != new else ())


def _rank(bound: Bound | None, ceiling: bool, whole: bool) -> tuple[Any, int] | None:
    """Orders bounds. Among whole numbers, "above 0" is "at least 1"."""
    if bound is None:
        return None
    inwards = -1 if ceiling else 1
    if isinstance(bound.value, str):
        return _moment(bound.value), inwards * bound.exclusive
    if not whole or bound.value.adjusted() > 25:
        return bound.value, inwards * bound.exclusive
    nearest = bound.value.to_integral_value(ROUND_FLOOR if ceiling else ROUND_CEILING)
    return nearest + inwards * (bound.exclusive and nearest == bound.value), 0


def _moment(text: str) -> datetime:
    for reading in (text, f"2000-01-01T{text}"):
        try:
            moment = datetime.fromisoformat(reading)
        except ValueError:
            continue
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise TypeError(text)


def _written(bound: Bound | None) -> str | None:
    return bound and spelled(bound.value) + " (exclusive)" * bound.exclusive


def _shapes(pair: Pair[Field]) -> Iterator[Shift]:
    old, new = pair.old.limits, pair.new.limits
    if old.pattern != new.pattern:  # whether one pattern implies another cannot be told in general
        yield Shift("pattern", old.pattern, new.pattern, sides(readers=bool(old.pattern), writers=bool(new.pattern)))
    if old.unique_items != new.unique_items:
        yield Shift("item uniqueness", old.unique_items, new.unique_items, WRITERS if new.unique_items else READERS)
    before, after = old.multiple_of, new.multiple_of
    if before != after:
        yield Shift(
            "step", before, after, sides(readers=not _divides(before, after), writers=not _divides(after, before))
        )


def _divides(step: Decimal | None, other: Decimal | None) -> bool:
    """Whether every multiple of `other` is a multiple of `step`."""
    if not step or not other:
        return not step
    if not all(each.is_finite() and abs(each.adjusted()) < 100 for each in (step, other)):
        return False
    return Fraction(other) % Fraction(step) == 0
