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

_LONGEST_POSTGRES_NAME = 63  # bytes. It cuts a longer one short, wherever it is written
_ABOUT = (
    "The views depend on every column of their table, and whoever queries one reads every checked column.",
    "To remove or retype a column: drop both views, alter the table, and run a new export, in one migration.",
)


def write(contract: Contract, dialect: str | None) -> Exported:
    sql = _dialect(contract, dialect)
    tables = list(common.translations(contract, sql))
    missing = tuple(rule for table in tables for rule in common.left_out(table.plan))
    _refuse_clashes(contract, sql)
    views = [view for table in tables for view in _views(table)]
    about = [f"It is SQL for {sql.title}.", *common.about(contract), "", *_ABOUT]
    heading = common.heading(contract, about, missing, mark="--")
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
    return spelling.qualified([*schema, f"{own}_{suffix}"])


def _refuse_clashes(contract: Contract, sql: Dialect) -> None:
    """One view would replace another, or a view that the contract describes."""
    spelling = Spelling(sql.name, contract)
    taken = {_as_kept(spelling.location(table), sql) for table in contract.tables}
    for table in common.tables_of(contract):
        *schema, own = spelling.location(table)
        for name in (f"{own}_valid", f"{own}_quarantine"):
            kept = _as_kept([*schema, name], sql)
            if kept in taken and len(kept[-1]) < len(name.encode()):
                limit = f"which allows {_LONGEST_POSTGRES_NAME} bytes"
                raise InputError(f"The name {name[:100]} is too long for PostgreSQL, {limit}.")
            if kept in taken:
                raise InputError(f"The view {name[:100]} would replace another of that name.")
            taken.add(kept)


def _as_kept(parts: list[str], sql: Dialect) -> tuple[bytes, ...]:
    if sql.name != "postgres":
        return tuple(part.lower().encode() for part in parts)
    return tuple(part.encode()[:_LONGEST_POSTGRES_NAME].decode(errors="ignore").encode() for part in parts)
