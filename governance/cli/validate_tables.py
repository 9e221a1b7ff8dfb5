"""`forewarn validate DATABASE`: each of a contract's tables, checked where it is."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import click

from governance.cli import Undecided
from governance.connectors import connector_for
from governance.connectors.base import Database, NotPermitted
from governance.engine.contract import Contract, Table
from governance.engine.errors import InputError
from governance.engine.formats.selection import Selection
from governance.engine.paths import format_path
from governance.engine.quality.plan import choose_table
from governance.engine.quality.result import Result, Unfinished
from governance.engine.quality.run import parse_share
from governance.engine.quality.tables.dialects import DIALECTS
from governance.engine.quality.tables.finding import Finder, NoSuchTable, names_needed
from governance.engine.quality.tables.validating import validate_table

_UNREAD = ("missingTable", "unreadableTable")
_FOR_FILES = {
    "encoding": "--encoding",
    "date_format": "--date-format",
    "decimal_comma": "--decimal-comma",
    "references": "--reference",
}
_NO_OUTPUTS = (
    "A table is checked where it is, and no row leaves it, so --valid and --quarantine do not apply. "
    "`forewarn convert CONTRACT --to quarantine-sql` gives two views that split its rows."
)


def check_tables(address: str, contract: Contract, options: dict[str, Any]) -> list[Result]:
    """One result for each table. One that cannot be read is undecided, and the others are still checked."""
    if options.pop("valid", None) or options.pop("quarantine", None):
        raise click.UsageError(_NO_OUTPUTS)
    for name, option in _FOR_FILES.items():
        if options.pop(name, None):
            raise click.UsageError(f"{option} is for files, and does not apply to a table in a database.")
    options["tolerance"] = parse_share(options.pop("tolerate"))
    tables = _chosen(contract, options.pop("table", None))
    database = connector_for(address, use_own_settings=True)
    if not isinstance(database, Database):
        raise InputError("This is not a database that answers SQL, so it has no table to check.", file=database.place)
    with database:
        return list(_check_each(database, contract, tables, options))


def _chosen(contract: Contract, name: str | None) -> list[Table]:
    tables = [table for table in contract.tables if table.fields]
    return tables if name is None and tables else [choose_table(contract, name)]


def _check_each(
    database: Database, contract: Contract, tables: Sequence[Table], options: dict[str, Any]
) -> Iterator[Result]:
    def run(query: str, seconds: float) -> list[tuple[Any, ...]]:
        return list(islice(database.rows(query, seconds=seconds), 2))

    schema = database.read_schema(Selection.of(names_needed(contract)))
    finder = Finder(contract, schema, DIALECTS[database.dialect], database.database)
    for table in tables:
        try:
            yield validate_table(table, finder, run, now=datetime.now(UTC), **options)
        except (NoSuchTable, NotPermitted) as error:
            if len(tables) == 1:
                raise InputError(error.message, file=database.place) from None
            yield _unread(contract, table, error)


def _unread(contract: Contract, table: Table, error: InputError) -> Result:
    rule = "missingTable" if isinstance(error, NoSuchTable) else "unreadableTable"
    violation = Unfinished(format_path(table.path), rule, 0, error.message, quarantined=False)
    return Result(
        contract=contract.slug,
        version=contract.version,
        table=table.name,
        rows=0,
        valid=0,
        quarantined=0,
        violations=(violation,),
        not_run=(),
        warnings=(),
        measurements=(),
        newest=None,
        fingerprint="",
    )


def reportable(results: Sequence[Result], details: dict[str, Any]) -> Iterator[Result]:
    """Those to record as runs. A run with no data time would count as fresh, and one of no table as empty."""
    if len(results) > 1 and (details["expected_rows"] is not None or details["data_time"]):
        raise Undecided("No run was recorded: --expected-rows and --data-time are about one table. Add --table.")
    undated = []
    for result in results:
        if not details["data_time"] and any(rule.rule == "freshness" for rule in result.not_run):
            undated.append(result.table)
        elif not any(isinstance(each, Unfinished) and each.rule in _UNREAD for each in result.violations):
            yield result
    if undated:
        raise Undecided(
            f"No run was recorded for {undated[0]}, as its newest row's time is not known. Give --data-time."
        )
