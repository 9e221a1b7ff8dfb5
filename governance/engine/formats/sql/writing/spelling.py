"""How one dialect writes names, values and types. Nothing from a contract reaches SQL unquoted."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any

from governance.engine.contract import Contract, Field, Table
from governance.engine.formats.portable import Portable, custom, portable
from governance.engine.formats.sql import dialects
from governance.engine.formats.sql.dialects import BACKSLASH_ESCAPES, DOUBLE_QUOTED_TEXT, FOLDS_UP, MYSQL, SPARK, TSQL

_SIMPLE_NAME = re.compile(r"[a-z_][a-z0-9_]*")
_SIMPLE_TYPE = re.compile(
    r"\w+(?: (?:precision|varying))?(?: ?\(\w+(?: \w+)?(?:, ?\d+)?\))?(?: unsigned| with\w* (?:local )?time zone)?",
    re.I | re.A,
)
_POSTGRES_TYPE = re.compile(
    r"(?:smallint|int(?:eger|[248])?|bigint|real|double precision|float[48]?|bool(?:ean)?|text|uuid|bytea|date|jsonb?"
    r"|xml|money|inet|cidr|macaddr|interval|tsvector|point|(?:int[48]|num|ts|tstz|date)range"
    r"|(?:varchar|character varying|char|character|bit|bit varying)(?:\([1-9]\d{0,5}\))?"
    r"|(?:numeric|decimal)(?:\([1-9]\d{0,2}(?:, ?\d{1,2})?\))?"
    r"|time(?:stamp)?(?:tz(?:\([0-6]\))?|(?:\([0-6]\))?(?: with(?:out)? time zone)?))(?:\[\])*",
    re.IGNORECASE,
)
_RESERVED = frozenset({
    "ANALYSE", "ASYMMETRIC", "AUTHORIZATION", "BOTH", "CAST", "CHECK", "COLLATION", "CONCURRENTLY", "CURRENT_CATALOG",
    "CURRENT_ROLE", "DEFERRABLE", "DO", "EXCLUDE", "FILE", "FOREIGN", "FREEZE", "GROUP", "INITIALLY", "KEY", "LEADING",
    "LEVEL", "ONLY", "ORDER", "PLACING", "PRIMARY", "RANK", "SESSION_USER", "SIMILAR", "SIZE", "SYMMETRIC",
    "SYSTEM_USER", "TO", "TRAILING", "USER", "VARIADIC", "VERBOSE",
})  # fmt: skip
_TYPES = {
    "int16": "smallint", "int32": "integer", "int64": "bigint", "float32": "real", "float64": "double precision",
    "decimal": "decimal", "boolean": "boolean", "text": "varchar", "sized": "varchar({})", "bytes": "varbinary",
    "uuid": "varchar(36)", "date": "date", "time": "time", "timestamp": "timestamp",
    "timestamptz": "timestamp with time zone", "json": "json",
}  # fmt: skip
_NESTS = {"array": "array<{}>", "map": "map<{}>", "struct": "struct<{}>"}
_SPARK = _NESTS | {
    "int32": "int", "float32": "float", "float64": "double", "text": "string", "bytes": "binary", "json": "string",
    "time": "string", "timestamptz": "timestamp",
}  # fmt: skip
_TRINO = {"array": "array({})", "map": "map({})", "struct": "row({})", "float64": "double", "uuid": "uuid"}
_OWN_TYPES: dict[str, dict[str, str]] = {
    "postgres": {
        "text": "text", "bytes": "bytea", "uuid": "uuid", "json": "jsonb", "decimal": "numeric", "array": "{}[]",
    },
    "redshift": {"text": "varchar(max)", "json": "super"},
    "duckdb": {"bytes": "blob", "uuid": "uuid", "array": "{}[]", "map": "map({})", "struct": "struct({})"},
    "sqlite": {"text": "text", "bytes": "blob"},
    "snowflake": {"timestamp": "timestamp_ntz", "timestamptz": "timestamp_tz", "json": "variant"},
    "oracle": {
        "int64": "number(19)", "text": "varchar2(4000)", "sized": "varchar2({})", "bytes": "blob",
        "time": "varchar2(32)",
    },
    "bigquery": {
        **dict.fromkeys(("int16", "int32", "int64"), "int64"), **dict.fromkeys(("float32", "float64"), "float64"),
        "decimal": "numeric", "text": "string", "sized": "string({})", "uuid": "string", "bytes": "bytes",
        "timestamp": "datetime", "timestamptz": "timestamp", "array": "array<{}>", "struct": "struct<{}>",
    },
    "clickhouse": {
        "int16": "Int16", "int32": "Int32", "int64": "Int64", "float32": "Float32", "float64": "Float64",
        **dict.fromkeys(("text", "sized", "bytes", "json", "time"), "String"), "timestamp": "DateTime64(6)",
        "timestamptz": "DateTime64(6, 'UTC')", "array": "Array({})", "map": "Map({})", "struct": "Tuple({})",
        "uuid": "UUID",
    },
    **dict.fromkeys(MYSQL, {  # noqa: RUF024 - never changed
        "float32": "float", "text": "text", "bytes": "blob", "timestamp": "datetime(6)", "timestamptz": "timestamp(6)",
    }),
    **dict.fromkeys(TSQL, {  # noqa: RUF024
        "boolean": "bit", "text": "nvarchar(max)", "sized": "nvarchar({})", "bytes": "varbinary(max)",
        "uuid": "uniqueidentifier", "timestamp": "datetime2", "timestamptz": "datetimeoffset", "json": "nvarchar(max)",
    }),
    **dict.fromkeys(SPARK, _SPARK | {"timestamp": "timestamp_ntz"}),
    "hive": _SPARK,
    **dict.fromkeys(("trino", "presto", "athena"), _TRINO),
}  # fmt: skip
_LONGEST_VARCHAR = {"tsql": 4000, "oracle": 4000, "mysql": 16_383, "redshift": 65_535}


@cache
def reserved_words() -> frozenset[str]:
    from sqlglot.dialects import MySQL, Postgres

    words = {*Postgres.tokenizer_class.KEYWORDS, *MySQL.generator_class.RESERVED_KEYWORDS}
    return _RESERVED | {word.upper() for word in words}


@dataclass(frozen=True, slots=True)
class Spelling:
    dialect: str
    contract: Contract

    @classmethod
    def of(cls, contract: Contract, dialect: str | None) -> "Spelling":
        return cls(dialects.named(dialect) if dialect else dialects.known(contract.dialect) or "postgres", contract)

    def name(self, name: str, *, exact: bool = False) -> str:
        folds = self.dialect in FOLDS_UP and not exact
        is_simple = _SIMPLE_NAME.fullmatch(name.lower() if folds else name)
        if is_simple and not exact and name.upper() not in reserved_words():
            return name
        name = name.upper() if folds and is_simple else name
        if self.dialect in ("bigquery", "clickhouse"):
            return "`" + re.sub(r"([\\`])", r"\\\1", name) + "`"
        opener, closer = "``" if self.dialect in DOUBLE_QUOTED_TEXT else "[]" if self.dialect in TSQL else '""'
        return opener + name.replace(closer, closer * 2) + closer

    def column(self, field: Field) -> str:
        exact = custom(field, "caseSensitive") or (self.contract.format == "sql" and not field.name.islower())
        return self.name(field.stored_name, exact=bool(exact) and self.dialect in FOLDS_UP)

    def location(self, table: Table) -> list[str]:
        """The table's schema, where one is known, and its name."""
        parts = table.physical_name.split(".")[-2:] if table.physical_name else [table.name]
        servers = sorted(self.contract.servers, key=lambda each: not (each.environment or each.name).startswith("prod"))
        schema = next((server.schema for server in servers if server.schema and "${" not in server.schema), "")
        return [part for part in (parts if len(parts) > 1 else [schema, *parts]) if part]

    def qualified(self, parts: list[str]) -> str:
        return ".".join(map(self.name, parts))

    def value(self, value: Any) -> str:
        if isinstance(value, bool):
            return str(int(value)) if self.dialect in TSQL else str(value).upper()
        if isinstance(value, int | float | Decimal):
            return format(Decimal(str(value)), "f")
        text = str(value)
        if self.dialect not in BACKSLASH_ESCAPES:
            return "'" + text.replace("'", "''") + "'"
        return "'" + re.sub(r"([\\'])", r"\\\1", text).replace("\n", "\\n") + "'"

    def kind(self, field: Field) -> Portable:
        return portable(field, self.contract.dialect)

    def type(self, field: Field) -> str:
        kind = self.kind(field)
        return field.physical_type if self._is_native(field) and not field.fields else self._translated(kind)

    def _is_native(self, field: Field) -> bool:
        source, physical = dialects.known(self.contract.dialect), field.physical_type
        if self.contract.format == "dcs" or physical.lower() in ("enum", "array", "struct", "map", "long"):
            return False
        if self.dialect == "postgres":  # with no dialect a plain spelling is taken as it stands
            return (source == "postgres" or not self.contract.dialect) and bool(_POSTGRES_TYPE.fullmatch(physical))
        return source == self.dialect and bool(_SIMPLE_TYPE.fullmatch(physical))

    def _translated(self, kind: Portable) -> str:
        types = _TYPES | _OWN_TYPES.get(self.dialect, {})
        if kind.name in _NESTS:
            return types[kind.name].format(self._members(kind)) if kind.name in types else types["json"]
        if kind.length and kind.length <= _LONGEST_VARCHAR.get(self.dialect, 1_000_000):
            return types["sized"].format(kind.length)
        if kind.name == "decimal" and kind.precision and kind.precision <= 1000:
            return f"{types['decimal']}({kind.precision},{kind.scale})"
        if kind.name == "decimal" and self.dialect not in ("postgres", "bigquery", "sqlite"):
            return "decimal(38,9)"  # elsewhere a plain decimal holds no fraction
        return types[kind.name]

    def _members(self, kind: Portable) -> str:
        joint = ": " if self.dialect in SPARK else " "
        label = (lambda field: self.column(field) + joint) if kind.name == "struct" else (lambda field: "")
        return ", ".join(label(member) + self.type(member) for member in kind.members)


def remark(text: str) -> str:
    return "-- " + " ".join(text.split())
