"""Options and output that several commands share."""

from collections.abc import Callable, Iterable
from typing import Any

import click

from governance.engine.errors import Problem
from governance.engine.files import text
from governance.engine.formats import FORMATS, migration_options

format_option = click.option(
    "--format", "format", type=click.Choice(FORMATS), help="The input's format. Detected when left out."
)
dialect_option = click.option("--dialect", metavar="NAME", help="The SQL dialect, such as postgres or snowflake.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def stated_encoding_option(name: str, help: str) -> Callable[[Any], Any]:
    """An option that holds for every contract, schema and migration that the command reads."""

    def state(context: click.Context, _: click.Parameter, encoding: str | None) -> None:
        context.with_resource(text.stated(encoding, how=f"state its encoding, as in {name} cp1252"))

    return click.option(name, metavar="NAME", callback=state, expose_value=False, help=help)


encoding_option = stated_encoding_option("--encoding", "The files' encoding, if it is not UTF-8.")
# For commands whose --encoding is that of a log or of data.
contract_encoding_option = stated_encoding_option("--contract-encoding", "The contracts' encoding, if it is not UTF-8.")


def migration_option(name: str, key: str, **settings: Any) -> Callable[[Any], Any]:
    """An option that holds for every folder of migrations that the command reads."""

    def state(context: click.Context, _: click.Parameter, value: str | None) -> None:
        context.with_resource(migration_options.stated(**{key: value or ""}))

    return click.option(name, callback=state, expose_value=False, **settings)


_MIGRATION_OPTIONS = (
    migration_option(
        "--migration-tool",
        "tool",
        type=click.Choice(list(migration_options.TOOLS), case_sensitive=False),
        help="The tool that runs a folder of migrations. Detected when left out.",
    ),
    migration_option(
        "--liquibase-contexts", "contexts", metavar="LIST", help="The contexts that Liquibase is run with."
    ),
    migration_option("--liquibase-labels", "labels", metavar="EXPRESSION", help="Liquibase's label filter."),
)


def migration_tool_options(command: Any) -> Any:
    for option in reversed(_MIGRATION_OPTIONS):
        command = option(command)
    return command


def print_json(result: dict[str, Any]) -> None:
    import json

    click.echo(json.dumps(result, indent=2, default=str))


def print_warnings(warnings: Iterable[Problem | str]) -> None:
    for warning in warnings:
        click.echo(f"warning: {warning}", err=True)
