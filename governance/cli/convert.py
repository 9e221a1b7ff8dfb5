"""`forewarn convert`: a contract in another format."""

from pathlib import Path

import click

from governance.cli.options import (
    dialect_option,
    encoding_option,
    format_option,
    json_option,
    print_json,
    print_warnings,
)
from governance.engine.errors import InputError
from governance.engine.formats import EXPORTS, export, load_path


@click.command("convert")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--to", type=click.Choice(EXPORTS), default="odcs", show_default=True, help="The format to write.")
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
@format_option
@dialect_option
@encoding_option
@json_option
def command(file: Path, to: str, output: Path | None, format: str | None, dialect: str | None, as_json: bool) -> None:
    """Print a contract, a schema or a folder of migrations in another format."""
    contract = load_path(file, format=format, dialect=dialect)
    text = export(contract, to, dialect=dialect).removesuffix("\n") + "\n"
    print_warnings(contract.warnings)
    if output:
        _save(text, output)
    if as_json:
        print_json({"format": to, "document": text, "warnings": list(map(str, contract.warnings))})
    elif not output:
        click.echo(text.encode(), nl=False)  # UTF-8 whatever the console's code page, since it is piped to files


def _save(text: str, output: Path) -> None:
    try:
        output.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write this file: {error.strerror}.", file=str(output)) from error
