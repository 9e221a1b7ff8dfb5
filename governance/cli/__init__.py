"""The `forewarn` command. A subcommand's module is imported only when it runs, so that each starts fast."""

import re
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
_PASSWORD = re.compile(r"(?>(?:[^@/]*:/+)?)[^:/@]*:(.+)@(?!\{)", re.DOTALL)  # but not git's main@{1}
_SETTING = re.compile(r"(?:pass\w*|pwd|secret|token|key|credentials\w*)=([^&;]+)", re.IGNORECASE)


class Undecided(click.ClickException):
    """The command could not reach a verdict. It must never look like a pass or like a finding."""

    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"governance.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        arguments = list(ctx.args)
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise Undecided(_without_secrets(str(error), arguments)) from error
        except click.ClickException as error:
            error.message = _without_secrets(error.message, arguments)  # type: ignore[misc]
            raise


def _without_secrets(message: str, arguments: list[str]) -> str:
    """An address that is mistyped, or stands where a file belongs, would be repeated with its password."""
    for argument in arguments:
        if found := _PASSWORD.match(argument):
            as_in_a_path = "/+".join(map(re.escape, re.split("/+", found[1])))  # which has no doubled slash
            message = re.sub(f":{as_in_a_path}@", ":***@", message)
        for value in _SETTING.findall(argument):
            message = message.replace(f"={value}", "=***")
    return message


@click.group(cls=Commands)
@click.version_option(package_name="forewarn")
def main() -> None:
    """Change a shared dataset without surprising the teams that read it."""
