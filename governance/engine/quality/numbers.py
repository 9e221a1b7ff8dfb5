"""Exact comparisons of numbers. Doubles cannot tell 9007199254740993 from its neighbour, or 0.3 from 3 times 0.1."""

import math
from decimal import Decimal
from fractions import Fraction

from governance.engine.quality.digits import MOST_DIGITS, Digits
from governance.engine.quality.sql import FALSE, any_of, literal
from governance.engine.quality.values import Value


def plain(number: Decimal) -> str:
    """As a person would write it."""
    return f"{number:f}" if abs(number.adjusted()) < MOST_DIGITS else str(number)


def compare(value: Value, operator: str, bound: Decimal) -> str:
    """SQL for `value operator bound`, where the operator is one of < <= > >= =."""
    if value.places is not None and bound.is_finite() and abs(bound.adjusted()) < 400:
        return _compare_exact(value, value.places, operator, bound)
    double = f"'{float(bound)!r}'::DOUBLE"
    rough = f"{value.typed} {operator} {double}"
    if not bound.is_finite() or abs(bound.adjusted()) >= MOST_DIGITS - 1:
        return rough
    exact = f"DECIMAL({MOST_DIGITS}, {MOST_DIGITS - 2 - max(bound.adjusted(), 0)})"
    tie = f"TRY_CAST({value.text} AS {exact}) {operator} {literal(plain(bound))}::{exact}"
    # Text of 15 digits or fewer survives as a double, so only a longer one can hide a difference.
    unsure = f"{value.typed} = {double} AND length({value.text}) > 15"
    return f"CASE WHEN {unsure} THEN coalesce({tie}, {rough}) ELSE {rough} END"


def _compare_exact(value: Value, places: int, operator: str, bound: Decimal) -> str:
    """The bound is rounded to the column's own scale, since DuckDB fails on decimals that it cannot align."""
    scaled = Fraction(bound) * 10**places
    if operator == "=" and scaled.denominator != 1:
        return FALSE
    units = math.ceil(scaled) if operator in ("<", ">=") else math.floor(scaled)
    if abs(units) >= min(10**value.digits, 2**127):
        return f"{value.typed} IS NOT NULL" if operator[0] == ("<" if units > 0 else ">") else FALSE
    if value.digits > MOST_DIGITS:
        return f"{value.typed} {operator} {units}"
    return f"{value.typed} {operator} '{Decimal(f'{units}e-{places}'):f}'::DECIMAL({value.digits}, {places})"


def among(value: Value, numbers: list[Decimal]) -> str:
    if value.places == 0 and value.digits > MOST_DIGITS:
        whole = [str(int(each)) for each in numbers if abs(each) < 2**127 and each == int(each)]
        return f"{value.typed} IN ({', '.join(whole)})" if whole else FALSE
    return any_of(compare(value, "=", number) for number in numbers)


def more_places_than(value: Value, scale: int) -> str:
    """Trailing zeros are no decimal places: 1.500 fits a scale of 1."""
    if value.places is not None and value.places <= scale:
        return FALSE
    digits = Digits(value.text)
    suspect = f"regexp_matches({value.text}, '[eE]|\\.[0-9]{{{min(max(scale, 0), 999)}}}[0-9]*[1-9]')"
    gate = f"{value.typed} IS NOT NULL" + (f" AND {suspect}" if scale >= 0 else "")
    return f"CASE WHEN {gate} THEN {digits.significant} <> '' AND {digits.places} > {scale} ELSE false END"


def not_multiple_of(value: Value, step: Decimal) -> str | None:
    """None where the step is not one that a DECIMAL can hold."""
    if not step.is_finite() or step <= 0 or abs(step.adjusted()) > 18 or len(step.as_tuple().digits) > 18:
        return None
    places = len(plain(step).partition(".")[2])
    exact = f"DECIMAL({MOST_DIGITS}, {places})"
    remainder = f"TRY_CAST(trim({value.text}) AS {exact}) % '{plain(step)}'::{exact}"
    uneven = f"coalesce({remainder} <> 0, fmod({value.typed}::DOUBLE, {float(step)!r}::DOUBLE) <> 0)"
    return f"{value.typed} IS NOT NULL AND ({more_places_than(value, places)} OR {uneven})"
