"""One field's value as SQL, read alike from CSV text, from JSON and from a typed Parquet column."""

import re
from dataclasses import dataclass, replace

from governance.engine.quality import arrays
from governance.engine.quality.longnumbers import is_marked, marked, unmarked
from governance.engine.quality.shapes import NESTED, NUMERIC, TEMPORAL, TEXTUAL, Kind, Shape
from governance.engine.quality.sql import FALSE, NO_TEXT, TRUE, Let, literal, matches, when
from governance.engine.quality.times import CLOCK, CLOCK_WITH_SECONDS, DAY, OFFSET, widths

# TRY_CAST alone would read 1.5 as 2, and accept 1_000, 0x10 and NaN.
_WHOLE = r" *[+-]?\d+(?:\.0+)? *"
_INFINITIES = "('infinity', '-infinity')"
_WHOLE_COLUMN = re.compile(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)")
_DECIMAL_COLUMN = re.compile(r"DECIMAL\((\d+), ?(\d+)\)")
_JSON_NUMBER = "'BIGINT', 'UBIGINT', 'HUGEINT', 'DOUBLE'"
_JSON_TYPES = {Kind.INTEGER: _JSON_NUMBER, Kind.NUMBER: _JSON_NUMBER, Kind.BOOLEAN: "'BOOLEAN'"}


@dataclass(frozen=True, slots=True)
class Value:
    text: str  # as written; NULL where there is no value
    typed: str  # NULL too where it has the wrong type. JSON for nested kinds; timestamps are in UTC
    null: str
    absent: str = FALSE  # the key or the column is not there at all
    places: int | None = None  # where `typed` is an exact number, its decimal places; else it is a double
    digits: int = 39  # and how many digits it can hold
    zoned: str = FALSE  # a time that carries its offset

    @property
    def as_json(self) -> str:
        """The JSON text of a list or an object that has the right type."""
        return unmarked(f"{self.typed}::VARCHAR")

    @property
    def mistyped(self) -> str:
        return (
            FALSE
            if self.typed == self.text or self.null == f"{self.typed} IS NULL"
            else f"NOT ({self.null}) AND {self.typed} IS NULL"
        )


def missing(shape: Shape, let: Let) -> Value:
    return replace(from_text(NO_TEXT, shape, let), absent=TRUE)


def from_text(text: str, shape: Shape, let: Let) -> Value:
    text = let(text)
    zoned = matches(text, rf".*:\d\d(?:\.\d+)?{OFFSET} *") if shape.kind in TEMPORAL else FALSE
    places = 0 if shape.kind is Kind.INTEGER and not shape.is_huge else None
    return Value(text, let(_parse(text, shape, let)), f"{text} IS NULL", places=places, zoned=zoned)


def from_json(json: str, shape: Shape, let: Let) -> Value:
    json = let(json)
    extracted = let(f"json_extract_string({json}, '$')")
    found = let(f"CASE WHEN {is_marked(extracted)} THEN 'DOUBLE' ELSE json_type({json}) END")
    text = let(unmarked(extracted))
    if shape.kind in NESTED:
        value = Value(text, let(when(f"{found} = {_container(shape)}", json)), "")
    else:
        expected = _JSON_TYPES.get(shape.kind, f"'VARCHAR', {_JSON_NUMBER}" if shape.ticks else "'VARCHAR'")
        fits = TRUE if shape.kind is Kind.ANY else f"{found} IN ({expected})"
        value = from_text(when(fits, text), shape, let)
    return replace(value, text=text, null=f"coalesce({found}, 'NULL') = 'NULL'", absent=f"{found} IS NULL")


def from_column(column: str, stored: str, shape: Shape, let: Let) -> Value:
    column = let(column)
    if stored == "VARCHAR":
        return from_text(column, shape, let)
    if is_nested(stored):
        return replace(from_json(marked(let(json_text(column, stored))), shape, let), absent=FALSE)
    text = f"coalesce(try(decode({column})), {column}::VARCHAR)" if stored == "BLOB" else f"{column}::VARCHAR"
    plain = Value(let(text), "", f"{column} IS NULL", zoned=TRUE if re.search("WITH TIME ZONE|TZ", stored) else FALSE)
    if native := _native(plain, column, stored, shape, let):
        return native
    readable = may_hold(stored, shape)
    return replace(from_text(text if readable else NO_TEXT, shape, let), text=plain.text, null=plain.null)


def is_nested(stored: str) -> bool:
    return stored.endswith("]") or stored.startswith(("STRUCT", "MAP", "UNION", "JSON", "VARIANT"))


def json_text(column: str, stored: str) -> str:
    """A nested column as JSON. One that is JSON already stays as written: `to_json` would round its long numbers."""
    return f"{column}::VARCHAR" if stored == "JSON" else f"to_json({column})::VARCHAR"


def _native(plain: Value, column: str, stored: str, shape: Shape, let: Let) -> Value | None:
    """A column that already has the right type needs no trip through text."""
    kind, decimal = shape.kind, _DECIMAL_COLUMN.fullmatch(stored)
    if kind in NUMERIC and _WHOLE_COLUMN.fullmatch(stored):
        return replace(plain, typed=column, places=0)
    if decimal and (kind is Kind.NUMBER or (kind is Kind.INTEGER and decimal[2] == "0")):
        return replace(plain, typed=column, digits=int(decimal[1]), places=int(decimal[2]))
    if (kind, stored) == (Kind.DATE, "DATE") and shape.may_be_infinite:
        return replace(plain, typed=column)
    if (kind, stored) in ((Kind.NUMBER, "DOUBLE"), (Kind.DATE, "DATE")):
        return replace(plain, typed=let(when(f"isfinite({column})", column)))
    if (kind, stored) == (Kind.BOOLEAN, "BOOLEAN"):
        return replace(plain, typed=column)
    if kind is Kind.TIMESTAMP and stored.startswith(("TIMESTAMP", "DATE")):
        moment = f"make_timestamp(epoch_us({column}))" if plain.zoned == TRUE else _local(column, shape)
        infinite = f"{column}::VARCHAR::TIMESTAMP" if shape.may_be_infinite else "NULL"
        return replace(plain, typed=let(f"CASE WHEN isfinite({column}) THEN {moment} ELSE {infinite} END"))
    return None


def may_hold(stored: str, shape: Shape) -> bool:
    number = bool(_WHOLE_COLUMN.fullmatch(stored)) or stored.startswith(("DECIMAL", "FLOAT", "DOUBLE"))
    if shape.kind is Kind.STRING:
        return not number and stored != "BOOLEAN"
    return shape.kind is not Kind.BOOLEAN or not number


def _container(shape: Shape) -> str:
    return "'ARRAY'" if shape.kind is Kind.ARRAY else "'OBJECT'"


def _parse(text: str, shape: Shape, let: Let) -> str:
    if shape.kind in TEXTUAL:
        return text
    if shape.kind is Kind.INTEGER and not shape.is_huge:
        return _parse_whole(text, shape, let)
    if shape.kind in NUMERIC:
        number = let(
            when(matches(text, _WHOLE if shape.kind is Kind.INTEGER else arrays.NUMBER), f"TRY_CAST({text} AS DOUBLE)")
        )
        return when(f"isfinite({number})", number)
    if shape.kind is Kind.BOOLEAN:
        return f"coalesce(TRY_CAST({text} AS BOOLEAN), TRY_CAST(trim({text}) AS BOOLEAN))"
    if shape.kind is Kind.ARRAY:
        text = let(arrays.as_json(text, shape.items))
    if shape.kind in NESTED:
        return when(f"json_valid({text})", when(f"json_type({text}) = {_container(shape)}", f"({marked(text)})::JSON"))
    if shape.may_be_infinite:
        infinite = when(f"{text} IN {_INFINITIES}", f"TRY_CAST({text} AS {shape.kind.name})")
        return f"coalesce({_parse_time(text, shape)}, {infinite})"
    return _parse_time(text, shape)


def _parse_whole(text: str, shape: Shape, let: Let) -> str:
    if not shape.is_short:
        whole = f"coalesce(TRY_CAST({text} AS BIGINT)::HUGEINT, TRY_CAST(trim({text}) AS HUGEINT))"
        return when(matches(text, _WHOLE), whole)
    cast = let(f"TRY_CAST({text} AS BIGINT)")
    # Text that comes back the same needs no pattern, which is slower.
    return f"CASE WHEN {cast}::VARCHAR = {text} THEN {cast} WHEN {matches(text, _WHOLE)} THEN {cast} END"


def _parse_time(text: str, shape: Shape) -> str:
    if shape.layout:
        parsed = f"try_strptime({text}, {literal(shape.layout)})"
        moment = f"{parsed}::TIMESTAMP" if "%z" in shape.layout else _local(parsed, shape)
        fits = f"isfinite({parsed}) AND {matches(f'trim({text})', widths(shape.layout))}"
        return when(fits, moment if shape.kind is Kind.TIMESTAMP else f"{parsed}::{shape.kind.name}")
    if shape.kind is Kind.DATE:
        midnight = rf" *{DAY}(?:[T ]00:00(?::00(?:\.0+)?)?(?:Z|\+00(?::?00)?)?)? *"
        return when(matches(text, midnight), f"TRY_CAST({text} AS DATE)")
    if shape.kind is Kind.TIME:
        return when(matches(text, rf" *{CLOCK}{OFFSET}? *"), f"TRY_CAST(regexp_extract({text}, '[0-9:.]+') AS TIME)")
    return _parse_timestamp(text, shape)


def _parse_timestamp(text: str, shape: Shape) -> str:
    # A cast to TIMESTAMP drops the offset, and one to TIMESTAMPTZ is slow, so each takes its own spellings.
    tidy = f"regexp_replace(upper(trim({text})), ' ?UTC$| ([-+Z])', '\\1')"
    zoned = f"make_timestamp(epoch_us(coalesce(TRY_CAST({text} AS TIMESTAMPTZ), TRY_CAST({tidy} AS TIMESTAMPTZ))))"
    local, in_utc = rf" *{DAY}(?:[T ]{CLOCK})? *", rf"{DAY}[T ]{CLOCK_WITH_SECONDS}(?:Z|\+00|\+00:00)"
    plain = f"TRY_CAST({text} AS TIMESTAMP)"
    cases = {local: _local(plain, shape), in_utc: plain} if shape.zone else {f"{local}|{in_utc}": plain}
    cases[rf" *{DAY}[Tt ]{CLOCK}{OFFSET} *"] = zoned
    if shape.ticks:
        cases[r"-?\d{1,19}"] = f"try(make_timestamp(({text}::HUGEINT * 1000000 // {shape.ticks})::BIGINT))"
    return f"CASE {' '.join(f'WHEN {matches(text, form)} THEN {moment}' for form, moment in cases.items())} END"


def _local(moment: str, shape: Shape) -> str:
    naive = f"{moment}::TIMESTAMP"
    return f"make_timestamp(epoch_us(timezone({literal(shape.zone)}, {naive})))" if shape.zone else naive
