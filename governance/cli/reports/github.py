"""GitHub Actions workflow commands, which show as annotations on the file."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from governance.cli.reports.result import Result, one_line
from governance.engine.changes.result import Grade


def render(results: Sequence[Result]) -> str:
    return "\n".join(line for result in results for line in _lines(result))


def _lines(result: Result) -> Iterator[str]:
    for reason in result.reasons:
        yield workflow_command("error", result.place(reason.change), "Blocked", reason.message)
    for change in result.diff.changes:
        level = "error" if result.fails_on(change) else "notice" if change.grade is Grade.SAFE else "warning"
        message = f"{result.explain(change)} {result.rule_link(change.rule)}"
        yield workflow_command(level, result.place(change), f"{change.grade}: {change.rule}", message)
    yield workflow_command("notice", result.place(None), "Forewarn", f"{result.summary} {result.link}".strip())


def workflow_command(level: str, place: tuple[str, int | None], title: str, message: str) -> str:
    file, line = place
    properties = {"file": _in_workspace(file), "line": str(line or ""), "title": title}
    written = ",".join(f"{name}={_property(value)}" for name, value in properties.items() if value)
    return f"::{level} {written}::{_data(message)}"


def _in_workspace(file: str) -> str:
    """GitHub finds a file from the root of the checkout, wherever the command was run."""
    path, workspace = Path(os.path.abspath(file)), os.environ.get("GITHUB_WORKSPACE") or os.getcwd()
    return path.relative_to(workspace).as_posix() if path.exists() and path.is_relative_to(workspace) else file


def _data(text: str) -> str:
    return one_line(text).replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
