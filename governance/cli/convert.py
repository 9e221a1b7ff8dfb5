"""`forewarn convert`: a contract in another format."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from governance.cli.gating.schemas import is_address, read_address
from governance.cli.options import (
    dialect_option,
    encoding_option,
    format_option,
    json_option,
    migration_tool_options,
    print_json,
    print_warnings,
)
from governance.engine.contract import Contract
from governance.engine.errors import NOT_RUN, InputError, Problem
from governance.engine.formats import load_each, load_path, subsets, table_contracts
from governance.engine.formats.odcs import read_contract
from governance.engine.formats.selection import Selection
from governance.engine.quality.exports import CHECK_EXPORTS, EVERY_EXPORT, SUFFIXES, described, export


@click.command("convert")
@click.argument("place", metavar="FILE|DATABASE")
@click.option("--to", type=click.Choice(EVERY_EXPORT), default="odcs", show_default=True, help="The format to write.")
@click.option("--table", "tables", metavar="NAME", multiple=True, help="Only this table or model. May be repeated.")
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
@click.option(
    "--split",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write one contract for each table or model into this folder.",
)
@format_option
@dialect_option
@migration_tool_options
@encoding_option
@json_option
def command(
    place: str,
    to: str,
    tables: tuple[str, ...],
    output: Path | None,
    folder: Path | None,
    format: str | None,
    dialect: str | None,
    as_json: bool,
) -> None:
    """Print a contract, a schema, a folder of migrations or a live database in another format.

    quarantine-sql, dlt and great-expectations give its checks, and warn of each rule that they leave out.
    """
    if folder and output:
        raise click.UsageError("Choose one of --output and --split.")
    if folder:
        contracts, warnings = _read_each(place, tables, format, dialect)
        print_warnings(dict.fromkeys(warnings))
        files, left_out = _save_each(contracts, folder, to, dialect)
        warnings = [*warnings, *left_out]
        if as_json:
            print_json({"format": to, "files": files, "warnings": list(dict.fromkeys(map(str, warnings)))})
        else:
            click.echo(f"Wrote {len(files):,} {'file' if len(files) == 1 else 'files'} to {folder}.")
        return
    contract, warnings = _read_whole(place, tables, format, dialect)
    print_warnings(warnings)
    text, left_out = _exported(contract, to, dialect)
    warnings = [*warnings, *left_out]
    if output:
        _save(text, output)
    if as_json:
        print_json({"format": to, "document": text, "warnings": list(map(str, warnings))})
    elif not output:
        click.echo(text.encode(), nl=False)  # UTF-8 whatever the console's code page, since it is piped to files


def _read_whole(
    place: str, tables: Sequence[str], format: str | None, dialect: str | None
) -> tuple[Contract, Sequence[Problem]]:
    only = Selection.of(tables) if tables else None
    if is_address(place):
        whole = read_address(place, only)
        if whole.format == "sql":
            return table_contracts.one_for_all(subsets.chosen(whole, tables), whole), whole.warnings
    else:
        whole = load_path(Path(place), format=format, dialect=dialect, only=only)
    if not tables:
        return whole, whole.warnings
    return subsets.with_tables(whole, [subsets.chosen(whole, tables)])[0], whole.warnings


def _read_each(
    place: str, tables: Sequence[str], format: str | None, dialect: str | None
) -> tuple[list[Contract], Sequence[Problem]]:
    if not is_address(place):
        return load_each(Path(place), tables, format=format, dialect=dialect)
    whole = read_address(place, Selection.of(tables) if tables else Selection())
    chosen = subsets.chosen(whole, tables)
    if whole.format == "sql":
        return table_contracts.one_for_each(chosen, whole), whole.warnings
    return subsets.with_tables(whole, [[table] for table in chosen]), whole.warnings


def _exported(contract: Contract, to: str, dialect: str | None) -> tuple[str, list[Problem]]:
    """The text, and the rules that it leaves out, which this warns of."""
    if dialect and to in CHECK_EXPORTS and contract.format == "odcs":  # its types mean what they do for `validate`
        contract = replace(contract, dialect=read_contract(contract.document, file=contract.file).dialect)
    exported = export(contract, to, dialect=dialect)
    left_out = [Problem(NOT_RUN, f"Not checked: {described(rule)}") for rule in exported.left_out]
    print_warnings(left_out)
    return exported.text.removesuffix("\n") + "\n", left_out


def _save_each(
    contracts: Sequence[Contract], folder: Path, to: str, dialect: str | None
) -> tuple[list[str], list[Problem]]:
    """Nothing is written unless all can be: a contract that is already there may hold somebody's edits."""
    for slug, count in Counter(contract.slug for contract in contracts).items():
        if count > 1:
            raise InputError(f"{count} tables would have the id {slug}. Convert those one by one, with --table.")
    exported = {folder / f"{each.slug}{SUFFIXES[to]}": _exported(each, to, dialect) for each in contracts}
    texts = {file: text for file, (text, _) in exported.items()}
    for file, text in texts.items():
        if file.exists() and not (file.is_file() and file.read_bytes() == text.encode()):
            message = "This is already there, with other content. Move it, or name the new tables with --table."
            raise InputError(message, file=str(file))
    for file, text in texts.items():
        _save(text, file, make_folder=True)
    return list(map(str, texts)), [rule for _, left_out in exported.values() for rule in left_out]


def _save(text: str, output: Path, *, make_folder: bool = False) -> None:
    try:
        if make_folder:
            output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"Cannot write this file: {error.strerror}.", file=str(output)) from error
