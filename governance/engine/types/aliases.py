"""What each dialect's type names stand for. A name that is not listed here is equal only to itself."""


def _table(spellings: dict[str, str]) -> dict[str, str]:
    return {alias.strip(): name for name, aliases in spellings.items() for alias in aliases.split(",")}


# A plain `float` has 32 bits in some systems and 64 in others, so with no dialect it stays a type of its own.
COMMON = _table({
    "int8": "tinyint, byteint, int1, i8",
    "int16": "smallint, int2, short, smallserial, serial2, i16",
    "int24": "mediumint",
    "int32": "int, integer, int4, serial, serial4, i32",
    "int64": "bigint, int8, long, bigserial, serial8, i64",
    "int128": "hugeint, i128",
    "uint8": "utinyint, tinyint unsigned, u8",
    "uint16": "usmallint, smallint unsigned, u16",
    "uint32": "uint, uinteger, int unsigned, integer unsigned, u32",
    "uint64": "ubigint, bigint unsigned, u64",
    "float32": "real, float4, f32",
    "float64": "double, double precision, float8, f64",
    "decimal": "numeric, dec, number",
    "text": "varchar, string, character varying, char varying, varchar2, nvarchar, nvarchar2",
    "char": "character, bpchar, nchar",
    "bytes": "bytea, varbinary, blob, binary varying",
    "boolean": "bool",
    "timestamp": "timestamp without time zone, timestamp_ntz, timestampntz",
    "timestamptz": "timestamp with time zone, timestamp_tz, datetimeoffset",
    "timestampltz": "timestamp with local time zone, timestamp_ltz",
    "time": "time without time zone",
    "timetz": "time with time zone",
    "uuid": "uniqueidentifier",
    "array": "list",
    "struct": "record, row, object",
})  # fmt: skip

_INTEGERS = "int, integer, bigint, smallint, tinyint, byteint"
_SPARK = _table({"int8": "byte", "float32": "float", "timestampltz": "timestamp", "bytes": "binary"})

BY_DIALECT = {
    "postgres": _table({"float64": "float", "varbit": "bit varying"}),
    "redshift": _table({"float64": "float", "text(256)": "text", "bytes": "varbyte"}),
    "snowflake": _table({
        "decimal(38,0)": _INTEGERS,
        "float64": "float, float4, real",
        "text": "char, character, nchar, nchar varying",
        "timestamp": "datetime",
        "bytes": "binary",
    }),
    "bigquery": _table({
        "int64": _INTEGERS,
        "float64": "float",
        "bignumeric": "bigdecimal",
        "timestamptz": "timestamp",
        "timestamp": "datetime",
    }),
    "mysql": _table({
        "float32": "float",
        "float64": "real",
        "int8": "bool, boolean",
        "uint64": "serial",
        "text(255)": "tinytext",
        "text(65535)": "text",
        "text(16777215)": "mediumtext",
        "text(4294967295)": "longtext",
        "timestamp": "datetime",
        "timestampltz": "timestamp",
    }),
    "tsql": _table({
        "uint8": "tinyint",
        "float64": "float",
        "boolean": "bit",
        "ntext": "nvarchar",
        "nchar": "nchar",
        "timestamp": "datetime2",
        "rowversion": "timestamp",
    }),
    "oracle": _table({
        "decimal(38,0)": "int, integer, smallint",
        "float32": "binary_float",
        "float64": "binary_double",
        "long": "long",
        "bytes": "raw",
    }),
    "duckdb": _table({"float32": "float", "text": "char, bpchar", "timestamp": "datetime", "bytes": "binary"}),
    "sqlite": _table({"int64": _INTEGERS, "float64": "real, float", "text": "char, clob"}),
    "clickhouse": _table({"int8": "int8", "float32": "float"}),
    "databricks": _SPARK,
    "spark": _SPARK,
    "hive": _table({"float32": "float", "bytes": "binary"}),
    "avro": _table({"float32": "float"}),
    "protobuf": _table({"float32": "float", "struct": "message"}),
    "jsonschema": _table({"integer": "integer", "number": "number"}),
}  # fmt: skip

# The size that a type has when none is written.
DEFAULT_SIZES: dict[str, dict[str, tuple[int, ...]]] = {
    "postgres": dict.fromkeys(("timestamp", "timestamptz", "time", "timetz"), (6,)),
    "redshift": {"decimal": (18, 0), "text": (256,)},
    "snowflake": {"decimal": (38, 0), **dict.fromkeys(("timestamp", "timestamptz", "timestampltz", "time"), (9,))},
    "bigquery": {"decimal": (38, 9)},
    "mysql": {"decimal": (10, 0), **dict.fromkeys(("timestamp", "timestampltz", "time"), (0,))},
    "tsql": {"decimal": (18, 0), **dict.fromkeys(("timestamp", "timestamptz", "time"), (7,))},
    "oracle": dict.fromkeys(("timestamp", "timestamptz", "timestampltz"), (6,)),
    "duckdb": {"decimal": (18, 3)},
    **{dialect: {"decimal": (10, 0)} for dialect in ("databricks", "spark", "hive")},
}

# A length that the system fills in to mean "no limit".
UNLIMITED_LENGTHS = {"snowflake": 16_777_216}
