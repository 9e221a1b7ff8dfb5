"""Options and output that several commands share."""

from collections.abc import Iterable
from typing import Any

import click

from governance.engine.errors import Problem
from governance.engine.formats import FORMATS

format_option = click.option(
    "--format", "format", type=click.Choice(FORMATS), help="The input's format. Detected when left out."
)
dialect_option = click.option("--dialect", metavar="NAME", help="The SQL dialect, such as postgres or snowflake.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def print_json(result: dict[str, Any]) -> None:
    import json

    click.echo(json.dumps(result, indent=2, default=str))


def print_warnings(warnings: Iterable[Problem | str]) -> None:
    for warning in warnings:
        click.echo(f"warning: {warning}", err=True)
