"""The SQL that each database has for what checks need. A contract's text enters through `literal` or `name` only."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from governance.engine.errors import InputError


class Inexpressible(Exception):
    """A check cannot be written for this database. The message is the reason, as a sentence."""


@dataclass(frozen=True, slots=True)
class Dialect:
    name: str  # sqlglot's
    title: str
    # By purpose, SQL with a {0}, {1}... for its parts. A check that needs one which is not here is left out.
    forms: Mapping[str, str] = field(default_factory=dict, compare=False)

    def has(self, purpose: str) -> bool:
        return purpose in self.forms

    def __call__(self, purpose: str, *parts: object) -> str:
        if purpose not in self.forms:
            raise Inexpressible(f"Forewarn cannot {_NEEDS.get(purpose, 'write it')} in {self.title}.")
        return self.forms[purpose].format(*parts)

    def literal(self, text: str) -> str:
        """It reads the same whatever the session's settings, and holds nothing that a client would substitute."""
        text = text.encode(errors="backslashreplace").decode().replace("\0", "\ufffd")
        if self.name == "mysql" and "\\" in text:
            return f"_utf8mb4 X'{text.encode().hex()}'"
        if self.name in ("mysql", "duckdb") or (self.name == "postgres" and not re.search(r"[\\\n\r]", text)):
            return "'" + text.replace("'", "''") + "'"
        quote = "''" if self.name in ("postgres", "redshift") else "\\'"
        text = text.replace("\\", "\\\\").replace("'", quote).replace("\n", "\\n").replace("\r", "\\r")
        if self.name == "databricks":
            text = text.replace("${", "\\u0024{").replace("{{", "{\\u007B")
        return f"E'{text}'" if self.name == "postgres" else f"'{text}'"

    def identifier(self, name: str) -> str:
        """Exactly this name, in this letter case."""
        self.refuse_unwritable(name)
        if self.name == "bigquery":
            return "`" + re.sub(r"([\\`])", r"\\\1", name) + "`"
        quote = "`" if self.name in ("mysql", "databricks") else '"'
        return quote + name.replace(quote, quote * 2) + quote

    def refuse_unwritable(self, name: str) -> None:
        is_variable = self.name == "databricks" and ("${" in name or "{{" in name)
        if is_variable or re.search("[\0\ud800-\udfff]", name):
            raise InputError(f"The name {name[:100]!r} cannot be written in {self.title}.")


_NEEDS = {
    "json": "look inside a list or an object",
    "keys": "list an object's keys",
    "repeats": "compare a list's items",
    "in_zone": "convert between time zones",
    "parse_zoned": "read a timestamp from text",
}

# Moments are microseconds since 1970 in UTC, so that no session's time zone changes a verdict.
_STANDARD = {
    "column": "{0}.{1}",
    "text": "CAST({0} AS VARCHAR)",
    "exact": "{0}",  # text, such that only the very same text is equal
    "characters": "LENGTH({0})",
    "bytes": "OCTET_LENGTH({0})",
    "whole": "TRY_CAST(TRIM({0}) AS DECIMAL(38, 0))",
    "number": "TRY_CAST(TRIM({0}) AS DOUBLE)",
    "double": "CAST({0} AS DOUBLE)",
    "decimal": "TRY_CAST(CAST({0} AS VARCHAR) AS DECIMAL(38, {1}))",
    "long_constant": "{0}",
    "parse_naive": "TRY_CAST({0} AS TIMESTAMP)",
    "reasons": "CONCAT_WS('; ', {0})",
}
_POSTGRES = _STANDARD | {
    "text": 'CAST({0} AS text) COLLATE "C"',
    "time_text": """(to_jsonb({0}) #>> '{{}}') COLLATE "C\"""",  # a cast would follow the session's DateStyle
    "matches": "{0} ~ {1}",
    # Its numbers have no end, but those of `validate` end at 128 bits and at the largest double.
    "whole": f"CASE WHEN abs(CAST({{0}} AS numeric) + 0.5) < {2**127} THEN CAST({{0}} AS numeric) END",
    "number": "CASE WHEN abs(CAST({0} AS numeric)) < 1.7976931348623158e308 THEN CAST({0} AS numeric) END",
    "money_text": "CASE WHEN pg_typeof({0}) = 'money'::regtype THEN {0}::text::money::numeric::text "
    'ELSE {0}::text END COLLATE "C"',
    "double": "CAST({0} AS numeric)",
    "decimal": "CAST({0} AS numeric)",
    "parse_naive": "CAST({0} AS timestamp)",
    "parse_zoned": "CAST({0} AS timestamptz)",
    "to_microseconds": r"regexp_replace({0}, '([.][0-9]{{6}})[0-9]+', E'\\1')",  # a cast would round
    "finer": "COALESCE(CAST('0.' || substring({0} FROM '[.][0-9]{{6}}([0-9]+)') AS numeric), 0)",
    "from_naive": "(extract(epoch FROM {0}) * 1000000)",
    "from_zoned": "(extract(epoch FROM {0}) * 1000000)",
    "in_zone": "(extract(epoch FROM CAST({0} AS timestamp) AT TIME ZONE {1}) * 1000000)",
    "infinity": "CAST({0} AS numeric)",
    "extract": "substring({0} FROM {1})",
    "json": "to_jsonb({0})",
    "json_type": "jsonb_typeof({0})",
    "json_text": """({0} #>> '{{}}') COLLATE "C\"""",
    "json_key": "{0}",
    "member": "({0} -> {1})",
    "items": "jsonb_array_length({0})",
    "keys": "(SELECT CASE WHEN {0} IS NOT NULL THEN count(*) END FROM jsonb_object_keys({0}))",
    "any_item": "EXISTS (SELECT 1 FROM jsonb_array_elements({0}) AS {1}_({1}) WHERE {2})",
    "any_key": "EXISTS (SELECT 1 FROM jsonb_object_keys({0}) AS {1}_({1}) WHERE {2})",
    "any_value": "EXISTS (SELECT 1 FROM jsonb_each({0}) AS {1}_(key, {1}) WHERE {2})",
    "repeats": "(SELECT count(*) > count(DISTINCT item) FROM jsonb_array_elements({0}) AS items(item))",
    "reasons": "array_to_string(ARRAY[{0}], '; ')",
    "table_order": "{0}.tableoid, {0}.ctid",
    "row_order": 'CAST(ROW({0}.*) AS text) COLLATE "C"',
}
_REDSHIFT = _STANDARD | {
    "text": "CAST({0} AS VARCHAR(65535))",
    "exact": "({0} || '.')",  # trailing spaces would not count
    "matches": "REGEXP_INSTR({0}, {1}, 1, 1, 0, 'p') > 0",
    "whole": "CAST(TRIM({0}) AS DECIMAL(38, 0))",
    "number": "CAST(TRIM({0}) AS DOUBLE PRECISION)",
    "decimal": "CAST({0} AS DECIMAL(38, {1}))",
    "parse_naive": "CAST({0} AS TIMESTAMP)",
    "double": "CAST({0} AS DOUBLE PRECISION)",
    "from_naive": "DATEDIFF(microsecond, CAST('1970-01-01' AS TIMESTAMP), CAST({0} AS TIMESTAMP))",
    "from_zoned": "DATEDIFF(microsecond, CAST('1970-01-01' AS TIMESTAMP), {0} AT TIME ZONE 'UTC')",
    "in_zone": "DATEDIFF(microsecond, CAST('1970-01-01' AS TIMESTAMP), CONVERT_TIMEZONE({1}, 'UTC', {0}))",
    "extract": "REGEXP_SUBSTR({0}, {1})",
}
_MYSQL = _STANDARD | {
    "text": "CAST({0} AS CHAR CHARACTER SET utf8mb4) COLLATE utf8mb4_bin",
    "exact": "SHA2({0}, 256)",  # trailing spaces would not count, and a sort looks at the start of long text only
    "bytes_key": "SHA2({0}, 256)",  # as text, every byte that is no UTF-8 would be a question mark
    "matches": "{0} REGEXP {1}",
    "characters": "CHAR_LENGTH({0})",
    "whole": "CAST(TRIM({0}) AS DECIMAL(65, 0))",
    "number": "CAST(TRIM({0}) AS DOUBLE)",
    "decimal": "CAST({0} AS DECIMAL(65, {1}))",
    "parse_naive": "CAST({0} AS DATETIME(6))",
    "from_naive": "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {0})",
    "from_zoned": "(UNIX_TIMESTAMP({0}) * 1000000)",
    "extract": "REGEXP_SUBSTR({0}, {1})",
}
_SNOWFLAKE = _STANDARD | {
    "exact": "COLLATE({0}, '')",
    "matches": "REGEXP_LIKE(COLLATE({0}, ''), {1}, 's')",
    "parse_naive": "TRY_TO_TIMESTAMP_NTZ({0})",
    "parse_zoned": "TRY_TO_TIMESTAMP_TZ({0})",
    "from_naive": "DATE_PART(epoch_microsecond, {0})",
    "from_zoned": "DATE_PART(epoch_microsecond, {0})",
    "in_zone": "DATE_PART(epoch_microsecond, CONVERT_TIMEZONE({1}, 'UTC', CAST({0} AS TIMESTAMP_NTZ)))",
    "extract": "REGEXP_SUBSTR({0}, {1})",
    "json": "TO_VARIANT({0})",
    "json_type": "DECODE(TYPEOF({0}), NULL, NULL, 'NULL_VALUE', 'null', 'OBJECT', 'object', 'ARRAY', 'array', "
    "'BOOLEAN', 'boolean', 'INTEGER', 'number', 'DECIMAL', 'number', 'DOUBLE', 'number', 'string')",
    "json_text": "CAST({0} AS VARCHAR)",
    "json_key": "TO_JSON({0})",
    "member": "GET({0}, {1})",
    "items": "ARRAY_SIZE({0})",
    "keys": "ARRAY_SIZE(OBJECT_KEYS({0}))",
    "any_item": "ARRAY_SIZE(FILTER(AS_ARRAY({0}), {1} -> {2})) > 0",
    "any_key": "ARRAY_SIZE(FILTER(OBJECT_KEYS({0}), {1} -> {2})) > 0",
    "repeats": "ARRAY_SIZE(ARRAY_DISTINCT(AS_ARRAY({0}))) < ARRAY_SIZE({0})",
    "reasons": "ARRAY_TO_STRING(ARRAY_CONSTRUCT_COMPACT({0}), '; ')",
    "row_order": "HASH({1})",
    "without": "* EXCLUDE ({0})",
}
_BIGQUERY = _STANDARD | {
    "text": "SAFE_CAST({0} AS STRING)",
    "exact": "COLLATE({0}, '')",
    "bytes_key": "{0}",  # as text, what is no UTF-8 would be a null
    "matches": "REGEXP_CONTAINS(COLLATE({0}, ''), {1})",
    "bytes": "BYTE_LENGTH({0})",
    "whole": "SAFE_CAST(TRIM({0}) AS BIGNUMERIC)",
    "number": "SAFE_CAST(TRIM({0}) AS FLOAT64)",
    "double": "CAST({0} AS FLOAT64)",
    "decimal": "SAFE_CAST(CAST({0} AS STRING) AS BIGNUMERIC)",
    "long_constant": "CAST('{0}' AS BIGNUMERIC)",
    "parse_naive": "SAFE_CAST({0} AS TIMESTAMP)",
    "parse_zoned": "SAFE_CAST({0} AS TIMESTAMP)",
    "from_naive": "UNIX_MICROS(CAST({0} AS TIMESTAMP))",
    "from_zoned": "UNIX_MICROS(CAST({0} AS TIMESTAMP))",
    "in_zone": "UNIX_MICROS(TIMESTAMP(CAST({0} AS DATETIME), {1}))",
    "extract": "REGEXP_EXTRACT({0}, {1})",
    "json": "TO_JSON({0})",
    "json_type": "JSON_TYPE({0})",
    "json_text": "JSON_VALUE({0})",
    "json_key": "TO_JSON_STRING({0})",
    "member": "({0})[{1}]",
    "items": "ARRAY_LENGTH(JSON_QUERY_ARRAY({0}))",
    "keys": "ARRAY_LENGTH(JSON_KEYS({0}, 1))",
    "any_item": "EXISTS (SELECT 1 FROM UNNEST(JSON_QUERY_ARRAY({0})) AS {1} WHERE {2})",
    "repeats": "(SELECT COUNT(*) > COUNT(DISTINCT TO_JSON_STRING(item)) FROM UNNEST(JSON_QUERY_ARRAY({0})) AS item)",
    "reasons": "ARRAY_TO_STRING([{0}], '; ')",
    "row_order": "TO_JSON_STRING({0})",
    "without": "* EXCEPT ({0})",
}
# Its lists, maps and structs are read as they are, and not as JSON.
_DATABRICKS = _STANDARD | {
    "text": "CAST({0} AS STRING)",
    "matches": "{0} RLIKE {1}",
    "decimal": "TRY_CAST({0} AS DECIMAL(38, {1}))",
    "parse_naive": "TRY_CAST({0} AS TIMESTAMP_NTZ)",
    "parse_zoned": "TRY_CAST({0} AS TIMESTAMP)",
    "from_naive": "UNIX_MICROS(CAST(CONCAT(CAST(CAST({0} AS TIMESTAMP_NTZ) AS STRING), 'Z') AS TIMESTAMP))",
    "from_zoned": "UNIX_MICROS(CAST({0} AS TIMESTAMP))",
    "in_zone": "UNIX_MICROS(CAST(CONCAT(CAST(CAST({0} AS TIMESTAMP_NTZ) AS STRING), ' ', {1}) AS TIMESTAMP))",
    "extract": "REGEXP_EXTRACT({0}, {1}, 0)",
    "struct_member": "{0}.{1}",
    "json_key": "TO_JSON({0})",
    "items": "CASE WHEN {0} IS NOT NULL THEN SIZE({0}) END",
    "keys": "CASE WHEN {0} IS NOT NULL THEN SIZE({0}) END",
    "any_item": "EXISTS({0}, {1} -> {2})",
    "any_key": "EXISTS(MAP_KEYS({0}), {1} -> {2})",
    "any_value": "EXISTS(MAP_VALUES({0}), {1} -> {2})",
    "repeats": "SIZE(ARRAY_DISTINCT({0})) < SIZE({0})",
    "row_order": "TO_JSON(STRUCT({1}))",
    "without": "* EXCEPT ({0})",
}

POSTGRES = Dialect("postgres", "PostgreSQL", _POSTGRES)
DUCKDB = Dialect("duckdb", "DuckDB", _STANDARD)  # it runs the plan's own SQL
DATABRICKS = Dialect("databricks", "Databricks", _DATABRICKS)
DIALECTS = {
    each.name: each
    for each in (
        POSTGRES,
        Dialect("snowflake", "Snowflake", _SNOWFLAKE),
        Dialect("bigquery", "BigQuery", _BIGQUERY),
        DATABRICKS,
        DUCKDB,
        Dialect("mysql", "MySQL", _MYSQL),
        Dialect("redshift", "Redshift", _REDSHIFT),
    )
}
