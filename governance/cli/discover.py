"""`forewarn discover`: a database's tables and views, the most shared first."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from governance.cli.gating.schemas import is_address
from governance.cli.options import json_option, print_json, print_warnings
from governance.cli.usage import scan_logs, scan_options
from governance.connectors import connector_for
from governance.connectors.base import Connector, Request
from governance.engine.contract import Contract
from governance.engine.errors import InputError
from governance.engine.formats import find_contracts, load_path, table_contracts, to_odcs
from governance.engine.usage.catalog import Catalog
from governance.engine.usage.catalog_reports import report_of
from governance.engine.usage.discovery.covering import catalog_of, contract_of
from governance.engine.usage.discovery.surveys import Survey
from governance.engine.usage.discovery.tables import Login, Table
from governance.engine.usage.options import Options
from governance.engine.usage.rollup import storable

_SUFFIX = ".odcs.yaml"
_LOGINS_SHOWN = 4


@click.command("discover")
@click.argument("database")
@click.option(
    "--contracts",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="A contract, or a folder of them, to say which tables have one. May be repeated.",
)
@click.option(
    "--write",
    "folder",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Save a contract here for each shared table that has none.",
)
@scan_options
@json_option
def command(
    database: str, logs: Sequence[Path], contracts: Sequence[Path], folder: Path | None, options: Options, as_json: bool
) -> None:
    """List tables and views, the most shared first, with the logins that read and write them. Needs no server.

    DATABASE is an address such as postgresql://user@host/name. Query logs add their readers to those that the database
    knows of, and will do alone.
    """
    address, logs = _address_and_logs(database, logs)
    if folder and not address:
        raise click.UsageError("--write reads each table's columns from the database. Give its address first.")
    known = [*(load_path(file) for file in find_contracts(contracts)), *_already_in(folder)]
    catalog, survey = catalog_of(known), Survey()
    options = replace(options, known=survey.catalog)
    with ExitStack() as stack:
        connector, warnings = None, []
        if address:
            connector = stack.enter_context(connector_for(address, use_own_settings=True))
            warnings += _ask(connector, survey, catalog, options)
        if logs:
            warnings += _scan(logs, survey, catalog, options)
        print_warnings(warnings)
        slugs = {table: contract_of(table.relation, survey.platform, catalog) for table in survey.tables()}
        files = []
        if connector and folder:
            wanted = [table for table, slug in slugs.items() if table.is_shared and not slug]
            files = _write(wanted, connector, folder, taken=[each.slug for each in known])
    if as_json:
        rows = [_as_json(table, slug) for table, slug in slugs.items()]
        print_json({"tables": rows, "written": files, "warnings": warnings})
        return
    click.echo("\n".join(_lines(slugs)))
    if warnings:
        click.echo("Readers may be missing. See the warnings above.")
    if folder:
        click.echo(f"Wrote {len(files):,} {'contract' if len(files) == 1 else 'contracts'} to {folder}.")


def _address_and_logs(first: str, logs: Sequence[Path]) -> tuple[str, list[Path]]:
    """No message repeats an address, which may hold a password."""
    if any(re.match(r"\w[\w+.:-]+:[/\\]", str(log)) or is_address(str(log)) for log in logs):
        raise click.UsageError("Give one database, and give it before the logs.")
    if is_address(first):
        return first, list(logs)
    return "", [Path(first), *logs]


def _already_in(folder: Path | None) -> list[Contract]:
    """What an earlier run wrote, so that running it again adds only what is new."""
    if folder is None or not folder.is_dir():
        return []
    contracts = []
    for file in find_contracts([folder]):
        try:
            contracts.append(load_path(file))
        except InputError as error:
            print_warnings([f"{error} It is left as it is."])
    return contracts


def _ask(connector: Connector, survey: Survey, catalog: Catalog, options: Options) -> list[str]:
    """Gives warnings."""
    survey.platform, cursor, has_more = connector.platform, None, True
    troubles = {}
    while has_more:
        fetched = connector.fetch(Request(catalog=catalog, options=replace(options, views=()), cursor=cursor))
        report = report_of([fetched.result], [], catalog)
        survey.add(replace(report, changes=(), relations=fetched.relations), datetime.now(UTC))
        troubles.update({trouble.kind: f"{trouble.message} {trouble.remedy}" for trouble in fetched.troubles})
        cursor, has_more = fetched.cursor, fetched.has_more
    unmet = [need for need in connector.requirements() if not need.is_met]
    if unmet:
        troubles.pop("requirement", None)  # which names only the first
    return [*(f"Missing: {need.what}. {need.remedy} {need.statement}".strip() for need in unmet), *troubles.values()]


def _scan(logs: Sequence[Path], survey: Survey, catalog: Catalog, options: Options) -> list[str]:
    """Gives warnings."""
    results, warnings = scan_logs(logs, catalog, options), []
    for result in results:
        warnings += [f"{result.name}: {each}" for each in (*result.doubts, *result.warnings)]
        survey.platform = survey.platform or result.platform
    survey.add(report_of(results, [], catalog), datetime.now(UTC))
    return warnings


def _write(tables: Sequence[Table], connector: Connector, folder: Path, taken: Sequence[str]) -> list[str]:
    """A file is named by its contract's id, which has only letters, digits, hyphens and underscores."""
    if not tables:
        return []
    relations = [table.relation for table in tables]
    schema = connector.read_schema(table_contracts.selection_of(relations))
    files = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        there = [file.name.partition(".")[0] for file in folder.iterdir()]
        for contract in table_contracts.contracts_for(relations, schema, [*taken, *there]):
            file = folder / f"{contract.slug}{_SUFFIX}"
            with file.open("xb") as new:
                new.write(to_odcs(contract).encode())
            files.append(str(file))
    except OSError as error:
        raise InputError(f"Cannot write here: {error.strerror}.", file=str(error.filename or folder)) from error
    return files


def _as_json(table: Table, slug: str | None) -> dict[str, Any]:
    return {
        "table": table.label,
        "kind": table.relation.kind,
        "readers": sorted(table.readers),
        "writers": sorted(table.writers),
        "contract": slug,
        "shared": table.is_shared,
        "reads": table.reads,
    }


def _lines(slugs: dict[Table, str | None]) -> Iterator[str]:
    rows: list[tuple[str, ...]] = [("Table", "Kind", "Readers", "Writers", "Contract")]
    for table, slug in slugs.items():
        row = (table.label, table.relation.kind, _listed(table.readers), _listed(table.writers), slug or "-")
        rows.append(tuple(map(storable, row)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for cells in rows:
        yield "  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)).rstrip()
    unprotected = sum(table.is_shared and not slug for table, slug in slugs.items())
    yield f"\nFound {len(slugs):,}. Shared, with no contract: {unprotected:,}."


def _listed(logins: dict[str, Login]) -> str:
    names = sorted(logins)
    if len(names) > _LOGINS_SHOWN:
        return f"{', '.join(names[:_LOGINS_SHOWN])} and {len(names) - _LOGINS_SHOWN:,} more"
    return ", ".join(names) or "-"
