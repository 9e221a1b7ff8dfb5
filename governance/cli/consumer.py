"""`forewarn consumer check`: what a consumer's own code uses that is going, and the fix."""

import difflib
import os
import re
from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from governance.cli import Undecided, client
from governance.cli.environment import setting
from governance.cli.options import contract_encoding_option, json_option, print_warnings
from governance.cli.reports import chosen_output, output_option
from governance.cli.reports.result import one_line
from governance.engine.errors import InputError
from governance.engine.files import text
from governance.engine.files.moments import find_zone
from governance.engine.usage.catalog import DIALECTS, Place

if TYPE_CHECKING:
    from governance.cli.reports.consumer import Report
    from governance.engine.consumers.check import Checked
    from governance.engine.consumers.endings import Endings


@click.group("consumer")
def command() -> None:
    """For the teams that read a contract's data."""


@command.command("check")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--contracts",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="A contract, or a folder of them, in place of the server's. May be repeated.",
)
@click.option("--fix", is_flag=True, help="Move to the replacement wherever that is certain, whatever the sunset.")
@click.option("--diff", is_flag=True, help="Print what --fix would change, and write nothing.")
@click.option(
    "--within",
    metavar="DAYS",
    type=click.IntRange(min=0),
    default=30,
    show_default=True,
    help="Fail on a field that goes within this many days.",
)
@click.option("--consumer", metavar="SLUG", help="Keep this consumer's subscriptions in step with the code.")
@click.option(
    "--repository", metavar="NAME", help="For --consumer. By default the name of its git remote, or its folder."
)
@click.option("--exclude", metavar="PATTERN", multiple=True, help="Leave out these files or folders. May be repeated.")
@click.option(
    "--dialect",
    type=click.Choice(DIALECTS, case_sensitive=False),
    help="The files' SQL dialect. The contracts' by default.",
)
@click.option("--search-path", metavar="SCHEMA,...", help="Where unqualified tables are, unless a file says.")
@click.option("--encoding", metavar="NAME", help="The SQL files' encoding, if it is not UTF-8.")
@contract_encoding_option
@client.server_options
@output_option
@json_option
def check_command(paths: Sequence[Path], fix: bool, diff: bool, consumer: str | None, **given: Any) -> None:
    """Find the uses of deprecated fields. Each PATH is a SQL file, a folder, or a dbt project.

    Exits 1 if a use is left of a field that is gone or about to go, and 2 if a file that may use a contract was not
    understood.
    """
    from governance.cli import subscribing
    from governance.cli.reports.consumer import render
    from governance.engine.consumers.check import Check

    output = chosen_output(given["output"], given["as_json"])
    if diff and consumer:
        raise click.UsageError("--diff changes nothing, and --consumer changes subscriptions. Use one of them.")
    server = subscribing.server_for(consumer, given["url"], given["token"]) if consumer else None
    endings, today = _endings(given["contracts"], given["url"], given["token"])
    with text.stated(given["encoding"], how="state its encoding, as in --encoding cp1252"):
        checked = Check(endings, _place(given, endings), given["exclude"]).run(paths)
        if not checked and not given["exclude"] and any(path.is_dir() for path in paths):
            raise InputError("No SQL file was found here.", file=", ".join(map(str, paths)))
        report = _report(checked, today, given["within"], writes=fix and not diff)
    if diff:
        report.diff = "".join(map(_diff, checked))
    print_warnings(one_line(warning) for each in checked for warning in _warnings(each))
    for problem in report.problems:
        click.echo(f"undecided: {one_line(str(problem))}", err=True)
    if diff and output == "text":
        click.echo(report.diff, nl=False, color=True)
    click.echo(render(report, output), err=diff and output == "text")
    if server and consumer:
        # Contracts that were given as files may be only some of the server's.
        catalog = None if given["contracts"] else endings.catalog
        subscribing.report(server, consumer, given["repository"], paths, checked, catalog)
    raise SystemExit(report.exit_code)


def _endings(contracts: Sequence[Path], url: str | None, token: str | None) -> tuple["Endings", date]:
    """With today's date, which is the server's where there is one."""
    from governance.engine.consumers.endings import Endings

    if contracts:
        from governance.engine.formats import find_contracts, load_path

        endings = Endings.written_in([load_path(file) for file in find_contracts(contracts)])
        if not endings.catalog.tables:
            raise InputError("No contract with a table was found.", file=", ".join(map(str, contracts)))
        return endings, datetime.now(find_zone(setting("FOREWARN_TIME_ZONE") or "UTC")).date()
    if not client.is_configured(url, token):
        raise Undecided("Give the contracts with --contracts, or set FOREWARN_URL and FOREWARN_TOKEN to ask a server.")
    server = client.connect(url, token)
    catalog, answer = server.get("usage/catalog/"), server.get("sunsets/")
    return Endings.from_json(catalog, answer), date.fromisoformat(answer["today"])


def _place(given: dict[str, Any], endings: "Endings") -> Place:
    from governance.engine.usage.sql.sessions import split_path

    path = split_path(given["search_path"]) if given["search_path"] else None
    return Place(given["dialect"] or endings.catalog.dialect or "postgres", search_path=path)


def _report(checked: Sequence["Checked"], today: date, within: int, *, writes: bool) -> "Report":
    from governance.cli.reports.consumer import Report, Row

    report = Report(len(checked), any(each.uses for each in checked))
    for each in checked:
        is_fixed = writes and _write(each)
        if each.problem:
            report.problems.append(InputError(each.problem.message, file=_shown(each.file), line=each.problem.line))
        for finding in each.findings:
            is_due = finding.ending.is_due(today, within)
            report.rows.append(Row(_shown(each.file), finding, today, is_due, is_fixed and not finding.obstacle))
    return report


def _write(checked: "Checked") -> bool:
    if not (checked.before and checked.after):
        return False
    try:
        checked.after.write(checked.file, over=checked.before)
    except InputError as error:
        checked.problem = error
        return False
    checked.uses = checked.uses_after
    return True


def _shown(file: Path) -> str:
    """From the working directory, where it lies inside that."""
    return (file.relative_to(os.getcwd()) if file.is_relative_to(os.getcwd()) else file).as_posix()


def _warnings(checked: "Checked") -> list[str]:
    return [
        f"{_shown(checked.file)} names {each}, which its contract does not list." for each in sorted(checked.unlisted)
    ]


def _diff(checked: "Checked") -> str:
    """As `git apply` takes it."""
    if not (checked.before and checked.after):
        return ""
    name = _shown(checked.file).lstrip("/")
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", each.raw) for each in (checked.before, checked.after))
    lines = difflib.unified_diff(before, after, f"a/{name}", f"b/{name}")
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
