"""`consumer check --consumer`: telling the server which fields the code uses, and where."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import click

from governance.cli import Undecided, client
from governance.cli.reports.result import one_line
from governance.engine.consumers.check import SQL, Checked
from governance.engine.consumers.templates.project import files_under, project_of


def server_for(consumer: str, url: str | None, token: str | None) -> client.Client:
    """Asked first, so that a wrong slug stops the command before it has changed a file."""
    server = client.connect(url, token)
    if server.find(f"consumers/{quote(consumer, safe='')}/") is None:
        raise Undecided(f"{server.url} has no consumer {consumer}.")
    return server


def report(
    server: client.Client,
    consumer: str,
    repository: str | None,
    paths: Sequence[Path],
    checked: Sequence[Checked],
    *,
    may_shrink: bool,
) -> None:
    root = _root(paths)
    understood = {each.file.relative_to(root).as_posix(): each for each in checked if not each.problem}
    uses = [{"file": file, **use._asdict()} for file, each in understood.items() for use in each.uses]
    body = {"repository": repository or root.name, "uses": uses}
    if not (may_shrink and _is_whole(root, paths, checked)):
        body["files"] = list(understood)
    answer = server.post(f"consumers/{quote(consumer, safe='')}/code/", body)
    for line in answer["changes"] or [f"The subscriptions of {consumer} already cover this code."]:
        click.echo(one_line(line), err=True)


def _root(paths: Sequence[Path]) -> Path:
    """The git repository, or else the dbt project, or else the folder that holds all the paths."""
    common = Path(os.path.commonpath([os.path.abspath(path) for path in paths]))
    repository = next((folder for folder in (common, *common.parents) if (folder / ".git").exists()), None)
    return repository or project_of(common) or (common if common.is_dir() else common.parent)


def _is_whole(root: Path, paths: Sequence[Path], checked: Sequence[Checked]) -> bool:
    """Only a check of all the code can show that a field is no longer used."""
    seen = {os.path.realpath(each.file) for each in checked}
    has_folder = any(path.is_dir() for path in paths)
    return has_folder and all(os.path.realpath(file) in seen for file in files_under(root, SQL))
