"""`forewarn manage`: manage.py for an installed copy."""

import click

from governance.cli import startup


@click.command("manage", add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
    """Run a management command, such as bootstrap or migrate."""
    from django.core.management import ManagementUtility

    startup.read_env_file()
    startup.set_up_django()
    with startup.database_errors():
        ManagementUtility(["forewarn manage", *arguments]).execute()
