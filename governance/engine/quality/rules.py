"""The rules that judge one value. Each reads a field's promise and yields its checks."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, time
from decimal import Decimal, InvalidOperation
from typing import Any, Literal

from governance.engine.contract import Bound
from governance.engine.quality import checks, numbers, patterns
from governance.engine.quality.checks import Check, Context, Finding, check, not_run
from governance.engine.quality.digits import MOST_DIGITS, Digits
from governance.engine.quality.nodes import BoundField
from governance.engine.quality.result import NotRun
from governance.engine.quality.shapes import NESTED, NUMERIC, TEMPORAL, TEXTUAL, Kind, Shape, understands_number_format
from governance.engine.quality.sql import FALSE, TRUE, inline, literal, matches, one_of, when
from governance.engine.quality.times import known_zone, strptime_format
from governance.engine.quality.values import from_text

Rule = Callable[[BoundField, Context], Iterator[Finding]]
RULES: list[Rule] = []
UNRUNNABLE_PATTERN = "Neither RE2 nor Python can run its pattern."
_LARGEST_FLOAT = Decimal("3.4028235e38")


def rule(function: Rule) -> Rule:
    RULES.append(function)
    return function


@rule
def presence(node: BoundField, context: Context) -> Iterator[Finding]:
    field, absent = node.field, node.value.absent
    required = field.required or (field.primary_key and not node.scope.loops)
    filled_in = field.has_default and field.default is not None
    if absent == TRUE:
        if (required and not filled_in) or (field.must_be_present and not field.has_default):
            yield check(
                node, "missingColumn", "is required, but there is no such column", node.held, checks.Absent(node)
            )
    elif required:
        empty = f"{node.null} AND NOT ({absent})" if filled_in else node.null
        yield check(
            node, "required", "is required, but has no value", empty, checks.Null(node, unless_absent=filled_in)
        )
    elif field.must_be_present and not field.has_default:
        yield check(node, "mustBePresent", "is left out", f"({node.held}) AND ({absent})", checks.Absent(node))


@rule
def right_type(node: BoundField, context: Context) -> Iterator[Finding]:
    field, shape = node.field, node.shape
    expected = f"written like {field.limits.format}" if shape.layout else shape.kind.value
    if shape.kind is not Kind.ANY:
        yield check(node, "type", f"is not {expected}", node.value.mistyped, checks.Mistyped(node))
    elif (named := field.physical_type or field.logical_type) and not named.lower().startswith(("json", "variant")):
        yield not_run(field, "type", f"The type {named} is not one that can be checked.")


@rule
def allowed_values(node: BoundField, context: Context) -> Iterator[Finding]:
    if (allowed := node.field.allowed_values) is None:
        return
    if node.shape.kind in NESTED:
        yield _inapplicable(node, "enum")
    else:
        yield outside(node, "enum", allowed)


def _listed(allowed: Sequence[Any]) -> str:
    shown = ", ".join(_spelled(each) for each in allowed if each is not None)
    return f"one of {shown}" if 0 < len(shown) <= 120 else f"one of the {len(allowed):,} allowed values"


def outside(node: BoundField, name: str, allowed: Sequence[Any]) -> Check:
    """A value of the right type that is none of these."""
    typed, texts = node.value.typed, spellings(allowed)
    if node.shape.kind in NUMERIC:
        inside = numbers.among(node.value, [number for text in texts if (number := as_number(text)) is not None])
    else:
        inside = one_of(typed, [from_text(literal(text), node.shape, _unchanged).typed for text in texts])
    broken = f"{typed} IS NOT NULL AND NOT coalesce({inside}, false)"
    return check(node, name, f"is not {_listed(allowed)}", broken, checks.Outside(node, texts))


def spellings(values: Sequence[Any]) -> tuple[str, ...]:
    return tuple(_spelled(each) for each in values if each is not None)


def as_number(value: Any) -> Decimal | None:
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def _unchanged(expression: str) -> str:
    return expression


def _spelled(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


@rule
def bounds(node: BoundField, context: Context) -> Iterator[Finding]:
    limits = node.field.limits
    if limits.minimum:
        yield _bound(node, "minimum", limits.minimum, "<", ("below", "above", "before", "after"))
    if limits.maximum:
        yield _bound(node, "maximum", limits.maximum, ">", ("above", "below", "after", "before"))


def _bound(node: BoundField, name: str, bound: Bound, beyond: str, words: tuple[str, ...]) -> Finding:
    operator, number = beyond + "=" * bound.exclusive, as_number(bound.value)
    if node.shape.kind in NUMERIC and number is not None:
        shown, broken = numbers.plain(number), numbers.compare(node.value, operator, number)
        fault = checks.Beyond(node, operator, number)
    elif node.shape.kind in TEMPORAL and (moment := _moment(str(bound.value), node.shape)):
        shown, broken, words = str(bound.value), f"{node.value.typed} {operator} {moment}", words[2:]
        fault = checks.Beyond(node, operator, shown)
    else:
        return not_run(node.field, name, f"{bound.value} cannot be compared with {_kind_name(node)}.")
    predicate = f"is not {words[1]} {shown}" if bound.exclusive else f"is {words[0]} {shown}"
    return check(node, name, predicate, broken, fault)


def _moment(text: str, shape: Shape) -> str | None:
    try:
        iso = (time if shape.kind is Kind.TIME else datetime).fromisoformat(text).isoformat()
    except ValueError:
        return None
    like = Shape(Kind.TIME if shape.kind is Kind.TIME else Kind.TIMESTAMP, zone=shape.zone * (shape.kind != Kind.DATE))
    return from_text(literal(iso), like, inline).typed


@rule
def storage(node: BoundField, context: Context) -> Iterator[Finding]:
    """The value would not load into a column of the physical type."""
    shape, value, stored = node.shape, node.value, node.field.physical_type or node.field.limits.format or ""
    if shape.whole_range:
        low, high = shape.whole_range
        broken, fault = _beyond(node, Decimal(low), Decimal(high))
        yield check(node, "physicalType", f"does not fit {stored} ({low} to {high})", broken, fault)
    elif shape.kind is Kind.NUMBER and {stored.lower(), node.field.limits.format} & {"float4", "float32", "f32"}:
        broken, fault = _beyond(node, -_LARGEST_FLOAT, _LARGEST_FLOAT)
        yield check(node, "physicalType", "does not fit a 32-bit float", broken, fault)
    if shape.length is None or shape.kind not in TEXTUAL:
        return
    if shape.counts_bytes:
        message = f"is longer than the {shape.length} bytes of {stored}"
        fault = checks.WrongSize(node, "bytes", ">", shape.length)
        yield check(node, "physicalType", message, f"strlen({value.typed}) > {shape.length}", fault)
    elif shape.length != node.field.limits.max_length:
        message = f"is longer than the {shape.length} characters of {stored}"
        fault = checks.WrongSize(node, "characters", ">", shape.length)
        yield check(node, "physicalType", message, f"length({value.typed}) > {shape.length}", fault)


def _beyond(node: BoundField, low: Decimal, high: Decimal, operator: str = "") -> tuple[str, checks.Fault]:
    ends = (("<" + operator, low), (">" + operator, high))
    broken = " OR ".join(numbers.compare(node.value, *end) for end in ends)
    return broken, checks.Either(tuple(checks.Beyond(node, *end) for end in ends))


@rule
def digits(node: BoundField, context: Context) -> Iterator[Finding]:
    precision, scale = node.shape.precision, node.shape.scale
    if precision is not None:
        whole = precision - (scale or 0)
        broken, fault = _beyond(node, Decimal(f"-1e{whole}"), Decimal(f"1e{whole}"), "=")
        if whole >= MOST_DIGITS - 1 and node.value.places is None:  # as a double, 78 nines are 1e78
            broken = f"({broken}) AND {Digits(node.value.text).whole} > {whole}"
        yield check(node, "precision", f"has more than {whole} digits before the decimal point", broken, fault)
    if scale is not None:
        broken = numbers.more_places_than(node.value, scale)
        yield check(node, "scale", f"has more than {scale} decimal places", broken, checks.TooManyPlaces(node, scale))


@rule
def multiple_of(node: BoundField, context: Context) -> Iterator[Finding]:
    if (step := node.field.limits.multiple_of) is None:
        return
    if node.shape.kind not in NUMERIC:
        yield _inapplicable(node, "multipleOf")
    elif broken := numbers.not_multiple_of(node.value, step):
        yield check(
            node, "multipleOf", f"is not a multiple of {numbers.plain(step)}", broken, checks.NotMultiple(node, step)
        )
    else:
        yield not_run(node.field, "multipleOf", "The step must be above 0 and have at most 18 digits.")


@rule
def sizes(node: BoundField, context: Context) -> Iterator[Finding]:
    limits = node.field.limits
    unit, size = _size(node)
    scalars, objects = [kind for kind in Kind if kind not in NESTED], (Kind.OBJECT, Kind.MAP)
    for name, limit, kinds, operator, predicate in (
        ("minLength", limits.min_length, scalars, "<", "is shorter than {} characters"),
        ("maxLength", limits.max_length, scalars, ">", "is longer than {} characters"),
        ("minItems", limits.min_items, [Kind.ARRAY], "<", "has fewer than {} items"),
        ("maxItems", limits.max_items, [Kind.ARRAY], ">", "has more than {} items"),
        ("dimensions", limits.dimensions, [Kind.ARRAY], "<>", "does not have {} dimensions"),
        ("minProperties", limits.min_properties, objects, "<", "has fewer than {} properties"),
        ("maxProperties", limits.max_properties, objects, ">", "has more than {} properties"),
    ):
        if limit is not None and node.shape.kind in kinds:
            wording = predicate.format(limit)
            broken, fault = f"{size} {operator} {int(limit)}", checks.WrongSize(node, unit, operator, int(limit))
            yield check(node, name, _singular(wording) if limit == 1 else wording, broken, fault)
        elif limit is not None:
            yield _inapplicable(node, name)


def _size(node: BoundField) -> tuple[Literal["characters", "items", "keys"], str]:
    if node.shape.kind is Kind.ARRAY:
        return "items", f"json_array_length({node.value.typed})"
    if node.shape.kind in NESTED:
        return "keys", f"len(json_keys({node.value.typed}))"
    return "characters", f"length({_text(node)})"


def _singular(wording: str) -> str:
    return wording.replace("properties", "property").removesuffix("s")


@rule
def unique_items(node: BoundField, context: Context) -> Iterator[Finding]:
    if node.field.limits.unique_items and node.shape.kind is Kind.ARRAY:
        items = (
            f"list_transform(json_extract({node.value.typed}, '$[*]'), lambda x: coalesce(json_normalize(x), 'null'))"
        )
        broken = f"list_unique({items}) < len({items})"
        yield check(node, "uniqueItems", "holds an item twice", broken, checks.RepeatedItem(node))
    elif node.field.limits.unique_items:
        yield _inapplicable(node, "uniqueItems")


@rule
def pattern(node: BoundField, context: Context) -> Iterator[Finding]:
    if not (written := node.field.limits.pattern):
        return
    if node.shape.kind in NESTED:
        yield _inapplicable(node, "pattern")
    elif broken := context.mismatch(node, _text(node), written):
        yield check(node, "pattern", f"does not match {written}", broken, checks.Unmatched(node, written))
    else:
        yield not_run(node.field, "pattern", UNRUNNABLE_PATTERN)


@rule
def named_format(node: BoundField, context: Context) -> Iterator[Finding]:
    kind, typed = node.shape.kind, node.value.typed
    name = node.field.limits.format or ("uuid" if node.is_uuid else "")
    if kind in TEXTUAL and name.lower() in patterns.FORMATS:
        form, noun = patterns.FORMATS[name.lower()]
        no_such_day = f"TRY_CAST(left({typed}, 10) AS DATE) IS NULL" if name.lower().startswith("date") else FALSE
        broken = f"{typed} IS NOT NULL AND (NOT {matches(typed, form)} OR {no_such_day})"
        yield check(node, "format", f"is not {noun}", broken, checks.Misformatted(node, name.lower()))
    elif name and not _format_is_part_of_type(name, kind):
        yield not_run(node.field, "format", f"The format {name} is not one that can be checked.")


def _format_is_part_of_type(name: str, kind: Kind) -> bool:
    if kind in TEMPORAL:
        return strptime_format(name) is not None
    return understands_number_format(name) if kind in NUMERIC else name.lower() in patterns.FREE_FORMATS


@rule
def time_zone(node: BoundField, context: Context) -> Iterator[Finding]:
    limits, value = node.field.limits, node.value
    if limits.default_timezone and not known_zone(limits.default_timezone):
        yield not_run(node.field, "defaultTimezone", f"{limits.default_timezone} is no known zone, so UTC was used.")
    if limits.has_timezone is None or node.shape.kind not in (Kind.TIMESTAMP, Kind.TIME) or node.shape.ticks:
        return
    fault = checks.WrongZone(node, needs_zone=limits.has_timezone)
    if limits.has_timezone and not limits.default_timezone:
        yield check(node, "timezone", "has no time zone", f"{_is_finite(node)} AND NOT ({value.zoned})", fault)
    elif not limits.has_timezone:
        yield check(node, "timezone", "must have no time zone", f"{value.typed} IS NOT NULL AND ({value.zoned})", fault)


def _is_finite(node: BoundField) -> str:
    typed = node.value.typed
    return f"isfinite({typed})" if node.shape.may_be_infinite else f"{typed} IS NOT NULL"


def _text(node: BoundField) -> str:
    """The text of a value that has the right type, so that a wrong type is one reason and not several."""
    value = node.value
    return value.typed if node.shape.kind in TEXTUAL else when(f"{value.typed} IS NOT NULL", value.text)


def _kind_name(node: BoundField) -> str:
    return "a field without a type" if node.shape.kind is Kind.ANY else f"the type {node.shape.kind.name.lower()}"


def _inapplicable(node: BoundField, name: str) -> NotRun:
    return not_run(node.field, name, f"It does not apply to {_kind_name(node)}.")
