"""What a field's logical and physical types demand of a value."""

import re
from dataclasses import dataclass, replace
from enum import Enum

from governance.engine.contract import Contract, Field
from governance.engine.paths import ITEMS
from governance.engine.quality.digits import MOST_DIGITS
from governance.engine.quality.times import has_clock, known_zone, strptime_format


class Kind(Enum):
    """Each value finishes the sentence "... is not"."""

    STRING = "text"
    INTEGER = "a whole number"
    NUMBER = "a number written like 1234.5"
    BOOLEAN = "true or false"
    DATE = "a date written like 2027-01-31"
    TIMESTAMP = "a timestamp written like 2027-01-31T09:30:00Z"
    TIME = "a time written like 09:30:00"
    OBJECT = "an object"
    MAP = "a map"
    ARRAY = "a list"
    ANY = "anything"


NUMERIC = (Kind.INTEGER, Kind.NUMBER)
TEMPORAL = (Kind.DATE, Kind.TIMESTAMP, Kind.TIME)
NESTED = (Kind.OBJECT, Kind.MAP, Kind.ARRAY)
TEXTUAL = (Kind.STRING, Kind.ANY)

_INTEGER_BITS = {
    8: "tinyint byteint i8",
    16: "smallint short int2 int16 smallserial i16",
    24: "mediumint",
    32: "int integer int4 int32 sint32 sfixed32 serial i32",
    64: "bigint long int8 int64 sint64 sfixed64 bigserial i64",
    128: "hugeint int128 i128",
}
_UNSIGNED_BITS = {
    8: "utinyint uint8 u8",
    16: "usmallint uint16 u16",
    32: "uinteger uint32 fixed32 u32",
    64: "ubigint uint64 fixed64 u64",
    128: "uhugeint uint128 u128",
}
_RANGES = {
    **{name: (-(2 ** (n - 1)), 2 ** (n - 1) - 1) for n, names in _INTEGER_BITS.items() for name in names.split()},
    **{name: (0, 2**n - 1) for n, names in _UNSIGNED_BITS.items() for name in names.split()},
}
_DECIMALS = "decimal numeric number dec bignumeric bigdecimal"
_NAMES = {
    Kind.STRING: "string text varchar char character nvarchar nchar varchar2 nvarchar2 bpchar uuid uniqueidentifier",
    Kind.INTEGER: " ".join(_RANGES),
    Kind.NUMBER: f"{_DECIMALS} float double real float4 float8 float32 float64",
    Kind.BOOLEAN: "boolean bool",
    Kind.DATE: "date",
    Kind.TIMESTAMP: "timestamp timestamptz timestamp_tz timestamp_ntz timestamp_ltz datetime datetime2 datetime64 "
    "datetimeoffset smalldatetime",
    Kind.TIME: "time timetz",
    Kind.OBJECT: "object struct record",
    Kind.MAP: "map",
    Kind.ARRAY: "array list vector",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_WITH_INFINITY = ("postgres", "redshift", "duckdb")
_ANY_JSON = ("json", "jsonb", "variant", "super")
_PHYSICAL = re.compile(r"\s*([a-z_][a-z_0-9]*)[a-z ]*(?:\(\s*(\d{1,9})[a-z ]*(?:,\s*(\d{1,4})\s*)?\))?")
_EPOCH = re.compile(r"timestamp-(milli|micro|nano)s")


@dataclass(frozen=True, slots=True)
class Shape:
    kind: Kind
    whole_range: tuple[int, int] | None = None
    length: int | None = None
    precision: int | None = None
    scale: int | None = None
    layout: str = ""  # strptime's format, where dates are not written the ISO way
    zone: str = ""  # of timestamps without an offset, where that is not UTC
    ticks: int | None = None  # a second, where a timestamp may be a count since 1970 as in Avro
    is_short: bool = False  # no text is long enough to overflow 64 bits, so the slower 128 are not needed
    is_huge: bool = False  # a whole number that may have more digits than 128 bits hold
    counts_bytes: bool = False  # in `length`
    may_be_infinite: bool = False  # as PostgreSQL's dates and timestamps may
    items: Kind = Kind.ANY  # of the innermost list


def shape_of(field: Field, contract: Contract) -> Shape:
    physical = field.physical_type.lower()
    parsed = None if physical.endswith("]") else _PHYSICAL.match(physical)
    name, size, scale = parsed.groups() if parsed else ("", None, None)
    kind = _kind(field, name, contract)
    if kind in NUMERIC:
        return _numeric(Shape(kind, _whole_range(field, name, contract.dialect)), field, name, size, scale)
    if kind in TEMPORAL:
        is_postgres = contract.dialect in _WITH_INFINITY or name == "timestamptz"
        return replace(_temporal(kind, field), may_be_infinite=is_postgres and kind is not Kind.TIME)
    if kind is Kind.ARRAY:
        return Shape(kind, items=_items(field, contract))
    # MySQL's text(n) only picks a storage class.
    length = int(size) if size and _KINDS.get(name) is Kind.STRING and name != "text" else None
    return Shape(kind, length=length, counts_bytes=_counts_bytes(physical, contract.dialect))


def _items(field: Field, contract: Contract) -> Kind:
    if not field.fields:
        return _KINDS.get(re.split(r"[^a-z0-9_]", field.physical_type.lower())[0], Kind.ANY)
    inner = shape_of(field.fields[0], contract)
    return inner.items if inner.kind is Kind.ARRAY else inner.kind


def _counts_bytes(physical: str, dialect: str) -> bool:
    if dialect == "oracle":
        return not physical.startswith("n") and not re.search(r"char\s*\)", physical)
    return dialect == "redshift"


def _kind(field: Field, physical: str, contract: Contract) -> Kind:
    stored, children = _KINDS.get(physical), [child.name for child in field.fields]
    kind = _KINDS.get(field.logical_type) or stored
    if children == [ITEMS] or (kind is None and field.physical_type.endswith("]")):
        return Kind.ARRAY
    if children:
        return Kind.MAP if Kind.MAP in (kind, stored) and set(children) <= {"key", "value"} else Kind.OBJECT
    if physical in ("union", "any"):  # ODCS has no word for either, so they are called objects
        return Kind.ANY
    if physical in _ANY_JSON and kind in (Kind.OBJECT, Kind.STRING):
        return Kind.ANY
    if kind is Kind.DATE:
        return _kind_of_date(field, stored, contract)
    return Kind.INTEGER if (kind, stored) == (Kind.NUMBER, Kind.INTEGER) else kind or Kind.ANY


def _kind_of_date(field: Field, stored: Kind | None, contract: Contract) -> Kind:
    """Before ODCS 3.1, `date` was the only word for dates, times and timestamps."""
    if stored in (Kind.TIMESTAMP, Kind.TIME):
        return stored
    if field.limits.format:
        return Kind.TIMESTAMP if has_clock(field.limits.format) else Kind.DATE
    older = str(contract.document.get("apiVersion", "")).lstrip("v").startswith(("2.", "3.0"))
    return Kind.TIMESTAMP if older and stored is None else Kind.DATE


def _whole_range(field: Field, name: str, dialect: str) -> tuple[int, int] | None:
    if stated := _RANGES.get((field.limits.format or "").lower().replace("int8", "i8")):
        return stated
    if name not in _RANGES or dialect in ("snowflake", "oracle", "jsonschema"):  # any integer there has 38 digits
        return None
    if dialect in ("bigquery", "sqlite"):
        return _RANGES["bigint"]
    low, high = _RANGES["i8" if (name, dialect) == ("int8", "clickhouse") else name]
    unsigned = "unsigned" in field.physical_type.lower() or (name, dialect) == ("tinyint", "tsql")
    return (0, high - low) if unsigned else (low, high)


def _numeric(shape: Shape, field: Field, name: str, size: str | None, scale: str | None) -> Shape:
    if size and name in _DECIMALS.split():
        shape = replace(shape, precision=int(size), scale=int(scale or 0))
    precision, places = field.limits.precision or shape.precision, field.limits.scale
    is_huge = precision > MOST_DIGITS if precision else name in _DECIMALS.split()
    return replace(shape, precision=precision, scale=shape.scale if places is None else places, is_huge=is_huge)


def _temporal(kind: Kind, field: Field) -> Shape:
    zone, epoch = field.limits.default_timezone or "", _EPOCH.search(field.physical_type.lower())
    return Shape(
        kind,
        layout=strptime_format(field.limits.format or "") or "",
        zone=zone if known_zone(zone) and zone not in ("UTC", "Etc/UTC") else "",
        ticks={"milli": 10**3, "micro": 10**6, "nano": 10**9}[epoch[1]] if epoch else None,
    )


def understands_number_format(name: str) -> bool:
    return name.lower() in (*_RANGES, "f32", "f64", "float", "double", "decimal")
