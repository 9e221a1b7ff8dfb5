"""How `diff` and `check` print their results: one module for each output, imported when it is asked for."""

from collections.abc import Sequence
from importlib import import_module

import click

from governance.cli.options import print_warnings
from governance.cli.reports.result import Result, one_line

__all__ = ["OUTPUTS", "Result", "chosen_output", "output_option", "print_report", "render"]

OUTPUTS = ("text", "json", "markdown", "github", "junit")

output_option = click.option(
    "--output",
    type=click.Choice(OUTPUTS),
    help="For people (text), a pull request comment, annotations or a CI report.",
)


def render(results: Sequence[Result], output: str = "text") -> str:
    return import_module(f"{__name__}.{output}").render(results)


def chosen_output(output: str | None, as_json: bool) -> str:
    if as_json and output not in (None, "json"):
        raise click.UsageError(f"--json and --output {output} ask for different things. Use one of them.")
    return "json" if as_json else output or "text"


def print_report(results: Sequence[Result], output: str | None = None, *, as_json: bool = False) -> None:
    output = chosen_output(output, as_json)
    print_warnings(dict.fromkeys(one_line(warning) for result in results for warning in result.diff.warnings))
    click.echo(render(results, output))
