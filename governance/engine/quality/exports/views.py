"""Two views for each table: its valid rows, and the others with their reasons."""

from collections.abc import Iterator

from governance.engine.contract import Contract
from governance.engine.errors import InputError
from governance.engine.formats.sql import dialects
from governance.engine.formats.sql.writing.spelling import Spelling
from governance.engine.quality.exports import VIEW_DIALECTS, Exported, common
from governance.engine.quality.tables.columns import ROW
from governance.engine.quality.tables.dialects import DIALECTS, Dialect
from governance.engine.quality.tables.translation import Translation

_LONGEST_POSTGRES_NAME = 63  # bytes. It cuts a longer one short, and then one view would replace the other
_ABOUT = (
    "TABLE_valid has the rows that keep the contract. TABLE_quarantine has the others, with violation_reason.",
    "Of rows that share a key, one is valid and the rest are quarantined.",
    "",
    "The views depend on every column of their table, and whoever queries one reads every checked column.",
    "To remove or retype a column: drop both views, alter the table, and run a new export, in one migration.",
)


def write(contract: Contract, dialect: str | None) -> Exported:
    sql = _dialect(contract, dialect)
    tables = list(common.translations(contract, sql))
    missing = tuple(rule for table in tables for rule in common.left_out(table.plan))
    views = [view for table in tables for view in _views(table)]
    heading = common.heading(contract, [f"It is SQL for {sql.title}.", *_ABOUT], missing, mark="--")
    return Exported("\n\n".join([heading, *views]) + "\n", missing)


def _dialect(contract: Contract, asked: str | None) -> Dialect:
    """The one asked for, or the contract's own, or PostgreSQL's."""
    name = dialects.named(asked) if asked else dialects.known(contract.dialect)
    if name == "spark":
        name = "databricks"
    if asked and name not in VIEW_DIALECTS:
        raise InputError(f"There are no quarantine views for {name}. Choose a dialect: {', '.join(VIEW_DIALECTS)}.")
    return DIALECTS[name if name in VIEW_DIALECTS else "postgres"]


def _views(table: Translation) -> Iterator[str]:
    sql, reason, reasons = table.dialect, common.reason_column(table.plan.table), table.reasons()
    # PostgreSQL cannot leave a column out of a *, so there and in DuckDB the whole row travels as one value.
    row, valid = (f"{ROW}.*", sql("without", reason)) if sql.has("without") else (ROW, f"({ROW}).*")
    if sql.name == "duckdb":
        valid = f"{ROW}.*"
    judged = f"FROM (\n  SELECT {row}, {reasons} AS {reason}\n  FROM {table.rows(reasons)}\n) AS judged"
    rejected = "*" if sql.has("without") else f"{valid}, {reason}"
    yield f"CREATE OR REPLACE VIEW {_name(table, 'valid')} AS\nSELECT {valid} {judged}\nWHERE {reason} = '';"
    yield f"CREATE OR REPLACE VIEW {_name(table, 'quarantine')} AS\nSELECT {rejected} {judged}\nWHERE {reason} <> '';"


def _name(table: Translation, suffix: str) -> str:
    spelling = Spelling(table.dialect.name, table.plan.contract)
    *schema, own = spelling.location(table.plan.table)
    name = f"{own}_{suffix}"
    if table.dialect.name == "postgres" and len(name.encode()) > _LONGEST_POSTGRES_NAME:
        raise InputError(
            f"The name {name[:100]} is too long for PostgreSQL, which allows {_LONGEST_POSTGRES_NAME} bytes."
        )
    return spelling.qualified([*schema, name])
