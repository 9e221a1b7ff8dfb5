import click

from governance.cli.environment import public_address
from governance.cli.options import dialect_option, encoding_option, format_option, json_option, migration_tool_options
from governance.cli.reports import Result, output_option, print_report
from governance.engine.changes import compare
from governance.engine.formats import load_path


@click.command("diff")
@click.argument("old")
@click.argument("new")
@format_option
@dialect_option
@migration_tool_options
@encoding_option
@click.option(
    "--breaking", "raised", multiple=True, metavar="PATH", help="Raise the changes to this field to breaking."
)
@output_option
@json_option
def command(
    old: str,
    new: str,
    format: str | None,
    dialect: str | None,
    raised: tuple[str, ...],
    output: str | None,
    as_json: bool,
) -> None:
    """List and grade the changes from OLD to NEW.

    Each is a contract, a schema file or a folder of migrations. Exits 1 if a change is breaking, and 2 if either
    cannot be read.
    """
    before, after = (load_path(path, format=format, dialect=dialect) for path in (old, new))
    result = Result(new, after.slug, compare(before, after, raised=raised), server=public_address())
    print_report([result], output, as_json=as_json)
    if result.failed:
        raise SystemExit(1)
