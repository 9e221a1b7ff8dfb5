"""`forewarn lint`: what is wrong with each contract."""

from dataclasses import asdict
from pathlib import Path

import click

from governance.cli.options import (
    dialect_option,
    encoding_option,
    format_option,
    json_option,
    migration_tool_options,
    print_json,
)
from governance.engine.errors import InputError, Problem, Severity
from governance.engine.formats import find_contracts, load_path
from governance.engine.lint import lint

UNREADABLE = "unreadable"


@click.command("lint")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@format_option
@dialect_option
@migration_tool_options
@encoding_option
@json_option
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
def command(paths: tuple[Path, ...], format: str | None, dialect: str | None, as_json: bool, strict: bool) -> None:
    """Find errors and warnings in contracts, given as files or folders.

    Exits 0 if there is no error, 1 if there is one, and 2 if a file cannot be read.
    """
    if not (files := find_contracts(paths)):
        raise InputError(f"No contract was found in {', '.join(map(str, paths))}.")
    problems = [problem for file in files for problem in _problems(file, format, dialect)]
    errors = sum(problem.severity is Severity.ERROR for problem in problems)
    _report(problems, len(files), errors, as_json)
    if any(problem.code == UNREADABLE for problem in problems):
        raise SystemExit(2)
    raise SystemExit(1 if errors or (strict and problems) else 0)


def _problems(file: Path, format: str | None, dialect: str | None) -> list[Problem]:
    try:
        found = lint(load_path(file, format=format, dialect=dialect))
    except InputError as error:
        found = [Problem(UNREADABLE, error.message, Severity.ERROR, error.file or str(file), error.line)]
    return [Problem(each.code, each.message, each.severity, each.file, each.line or 1) for each in found]


def _report(problems: list[Problem], files: int, errors: int, as_json: bool) -> None:
    for each in problems:
        if not as_json or each.code == UNREADABLE:
            aside = each.severity is Severity.WARNING or each.code == UNREADABLE
            click.echo(f"{each.file}:{each.line}: {each.severity}: {each.message} [{each.code}]", err=aside)
    if as_json:
        listed = {f"{kind}s": [asdict(each) for each in problems if each.severity is kind] for kind in Severity}
        print_json({"files": files, **listed})
    else:
        click.echo(f"{_count(files, 'file')}: {_count(errors, 'error')}, {_count(len(problems) - errors, 'warning')}.")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
