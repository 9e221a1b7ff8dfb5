"""The `forewarn` command. A subcommand's module is imported only when it runs, so that each starts fast."""

from importlib import import_module
from typing import Any

import click

from governance.engine.errors import InputError

COMMANDS = (
    "up",
    "manage",
    "lint",
    "convert",
    "diff",
    "check",
    "publish",
    "usage",
    "discover",
    "validate",
    "lineage",
    "consumer",
)


class Undecided(click.ClickException):
    """The command could not reach a verdict. It must never look like a pass or like a finding."""

    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"governance.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise Undecided(str(error)) from error


@click.group(cls=Commands)
@click.version_option(package_name="forewarn")
def main() -> None:
    """Change a shared dataset without surprising the teams that read it."""
