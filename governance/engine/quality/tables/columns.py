"""A table as a source for the plan: where it is, and the SQL and type of each column."""

from collections.abc import Iterator
from dataclasses import dataclass

from governance.engine.contract import Contract, Field, Table
from governance.engine.formats.portable import custom, portable
from governance.engine.formats.sql.writing.spelling import Spelling
from governance.engine.quality.references import links
from governance.engine.quality.shapes import NESTED, TEMPORAL, Kind, shape_of
from governance.engine.quality.source import Column, Format, Source, match_columns
from governance.engine.quality.tables.dialects import Dialect

ROW = "forewarn_row"  # the table's name within a query

# Types have DuckDB's names, as the plan knows them. It reads any other through its text.
TEXT, WHOLE, NUMBER, JSON, ZONED, OTHER = "VARCHAR", "BIGINT", "DOUBLE", "JSON", "TIMESTAMPTZ", "OTHER"
BYTES = "BLOB"
MONEY = "MONEY"  # which prints with its currency
_TYPES = {
    **dict.fromkeys(("int16", "int32", "int64"), WHOLE),
    **dict.fromkeys(("float64", "decimal"), NUMBER),
    **dict.fromkeys(("json", "array", "map", "struct"), JSON),
    "float32": "FLOAT",
    "boolean": "BOOLEAN",
    "bytes": BYTES,
    "date": "DATE",
    "time": "TIME",
    "timestamp": "TIMESTAMP",
    "timestamptz": ZONED,
    "text": TEXT,
}
_ZONED_TIMESTAMP = ("bigquery", "databricks", "mysql")  # there, plain TIMESTAMP is an instant


@dataclass(frozen=True, slots=True)
class Stored:
    """A contract's table in a database."""

    table: Table
    name: str  # SQL
    columns: tuple[Column, ...]  # each one's `sql` is its name, as SQL
    is_view: bool = False
    schema: str = ""  # SQL, for one that was found in a database

    @property
    def source(self) -> Source:
        return Source(Format.PARQUET, self.name, 0, self.columns)  # the format whose columns have types


def type_of(field: Field, contract: Contract, dialect: Dialect) -> str:
    name = portable(field, contract.dialect).name
    physical = field.physical_type.lower()
    if name == "timestamp" and dialect.name in _ZONED_TIMESTAMP:
        is_naive = physical.startswith(("datetime", "timestamp_ntz")) or field.limits.has_timezone is False
        return "TIMESTAMP" if is_naive or "without" in physical else ZONED
    if name == "time" and (physical.startswith("timetz") or "with time zone" in physical):
        return "TIMETZ"
    if name == "boolean" and dialect.name == "mysql":
        return WHOLE
    if physical == "money":
        return MONEY
    if name == "decimal" and dialect.name == "snowflake" and physical.replace(" ", "").endswith(",0)"):
        return WHOLE
    return _TYPES.get(name, OTHER)


def as_found(table: Table, live: Table, schema: Contract, path: list[str], dialect: Dialect) -> Stored:
    """With the columns that it really has. `live` is that table in `schema`, which was read from the database."""
    names = [_real_name(field, dialect) for field in live.fields]
    matched = match_columns(names, [type_of(field, schema, dialect) for field in live.fields], table)
    columns = [
        Column(each.name, dialect.identifier(names[int(each.sql[1:])]), each.type, each.field) for each in matched
    ]
    parts = [dialect.identifier(part) for part in path]
    return Stored(table, ".".join(parts), tuple(columns), live.physical_type == "view", ".".join(parts[:-1]))


def _real_name(field: Field, dialect: Dialect) -> str:
    """A schema that is read from Snowflake has its upper-case names in lower case."""
    name = field.stored_name
    if dialect.name == "snowflake" and name == name.lower() and not custom(field, "caseSensitive"):
        return name.upper()
    return name


def as_promised(contract: Contract, table: Table, dialect: Dialect) -> Stored:
    """With the columns that the contract declares, spelled as `convert --to sql` would create them."""
    spelling = Spelling(dialect.name, contract)
    for name in (*spelling.location(table), *(field.stored_name for field in table.fields)):
        dialect.refuse_unwritable(name)
    columns = [
        Column(field.stored_name, spelling.column(field), assumed_type(field, contract, dialect), field.name)
        for field in table.fields
    ]
    is_view = table.physical_type.lower() == "view"
    return Stored(table, spelling.qualified(spelling.location(table)), tuple(columns), is_view)


def assumed_type(field: Field, contract: Contract, dialect: Dialect) -> str:
    """PostgreSQL and DuckDB read a column through its text, so it may have any type, as in a staging table."""
    shape, declared = shape_of(field, contract), type_of(field, contract, dialect)
    is_text = portable(Field(name="", path=(), physical_type=field.physical_type), contract.dialect).name == "text"
    if field.physical_type.lower().startswith(("varchar", "text", "string", "char", "nvarchar")) and is_text:
        return TEXT
    if shape.kind in NESTED or (shape.kind is Kind.ANY and declared == JSON):
        return JSON
    if declared == MONEY and dialect.name == "postgres":
        return MONEY
    if shape.kind in TEMPORAL and shape.layout:
        return TEXT if is_text else declared
    if dialect.name in ("postgres", "duckdb") or (shape.kind is Kind.STRING and declared != BYTES):
        return TEXT
    return NUMBER if (shape.kind, declared) == (Kind.NUMBER, WHOLE) else declared


def referred_to(contract: Contract, table: Table) -> Iterator[Table]:
    """The contract's own tables to which this one's foreign keys refer."""
    for other in contract.tables:
        names = {name.lower() for field in other.fields for name in (field.name, field.stored_name)}
        own = [link for link in links(contract, table) if link.table.lower() == other.name.lower()]
        if own and all(column.lower() in names for link in own for column in link.columns):
            yield other
