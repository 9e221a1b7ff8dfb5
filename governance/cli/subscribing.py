"""`consumer check --consumer`: telling the server which fields the code uses, and where."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import click

from governance.cli import Undecided, client
from governance.cli.reports.result import one_line
from governance.engine.consumers.check import SQL, Checked
from governance.engine.consumers.templates.project import files_under, project_of
from governance.engine.usage.catalog import Catalog, Place
from governance.engine.usage.sql.sqltext import name_parts

_PROGRAMS = ".py .ipynb .r .rmd .scala .java .kt .go .rb .php .cs .js .ts .sh .lkml"
# After FROM or JOIN, though not in Python's `from orders import`; or as LookML and Spark name one.
_TABLE = re.compile(r"""(?i)(?:\b(?:from|join|sql_table_name:)\s++|\btable\(\s*['"])([\w."`\\-]++)(?!\s+import\b)""")
_ORIGIN = re.compile(r'\[remote "origin"\][^\[]*?\burl\s*=\s*\S*?([^/:\s]+)/?$', re.MULTILINE)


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
    catalog: Catalog | None,
) -> None:
    """`catalog` has all of the server's tables. It is None where the check was against other contracts."""
    root = _root(paths)
    understood = {_relative(each.file, root): each for each in checked if not each.problem}
    uses = [{"file": file, **use._asdict()} for file, each in understood.items() for use in each.uses]
    body = {"repository": repository or _name_of(root), "uses": uses}
    if doubt := _why_more_may_be_used(root, paths, checked, catalog):
        body["files"] = list(understood)
        click.echo(one_line(f"No field is taken off a subscription, since {doubt}."), err=True)
    answer = server.post(f"consumers/{quote(consumer, safe='')}/code/", body)
    for line in answer["changes"] or [f"The subscriptions of {consumer} already cover this code."]:
        click.echo(one_line(line), err=True)


def _root(paths: Sequence[Path]) -> Path:
    """The git repository, or else the dbt project, or else the folder that holds all the paths."""
    common = Path(os.path.commonpath([os.path.abspath(path) for path in paths]))
    repository = next((folder for folder in (common, *common.parents) if (folder / ".git").exists()), None)
    return repository or project_of(common) or (common if common.is_dir() else common.parent)


def _relative(file: Path, root: Path) -> str:
    return Path(os.path.relpath(file, root)).as_posix()


def _name_of(root: Path) -> str:
    """That of its git remote, since CI may check every repository out into a folder of one name."""
    with suppress(OSError):
        if remote := _ORIGIN.search((root / ".git" / "config").read_text(errors="replace")):
            return remote[1].removesuffix(".git")
    return root.name


def _why_more_may_be_used(
    root: Path, paths: Sequence[Path], checked: Sequence[Checked], catalog: Catalog | None
) -> str:
    """Only a check of all the code can show that a field is no longer used. Empty after such a check."""
    if catalog is None:
        return "--contracts may leave some out"
    if not any(path.is_dir() for path in paths):
        return "only single files were checked"
    for each in checked:
        if each.problem or not each.is_complete:
            return f"{_relative(each.file, root)} may use more than could be read"
    seen = {os.path.realpath(each.file) for each in checked}
    for file in files_under(root, (*SQL, *_PROGRAMS.split())):
        if os.path.realpath(file) in seen:
            continue
        if file.name.lower().endswith(SQL):
            return f"{_relative(file, root)} was not checked"
        if _has_a_query(file, catalog):
            return f"{_relative(file, root)} queries a contracted table, and is not SQL"
    return ""


def _has_a_query(file: Path, catalog: Catalog) -> bool:
    try:
        text = file.read_text(errors="replace")
    except OSError:
        return False
    names = (name_parts(re.sub(r'\\n|[\\"]', " ", name)) for name in _TABLE.findall(text))
    return any(catalog.find(parts, Place()).tables for parts in names if parts)
