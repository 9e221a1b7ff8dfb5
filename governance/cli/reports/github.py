"""GitHub Actions workflow commands, which show as annotations on the file."""

from collections.abc import Iterator, Sequence

from governance.cli.reports.result import Result, one_line
from governance.engine.changes.result import Grade


def render(results: Sequence[Result]) -> str:
    return "\n".join(line for result in results for line in _lines(result))


def _lines(result: Result) -> Iterator[str]:
    for reason in result.reasons:
        yield _command("error", result, reason.change.line if reason.change else None, "Blocked", reason.message)
    for change in result.diff.changes:
        level = "error" if result.fails_on(change) else "notice" if change.grade is Grade.SAFE else "warning"
        message = f"{result.explain(change)} {result.rule_link(change.rule)}"
        yield _command(level, result, change.line, f"{change.grade}: {change.rule}", message)
    yield _command("notice", result, None, "Forewarn", f"{result.summary} {result.link}".strip())


def _command(level: str, result: Result, line: int | None, title: str, message: str) -> str:
    properties = {"file": result.file, "line": str(line or ""), "title": title}
    written = ",".join(f"{name}={_property(value)}" for name, value in properties.items() if value)
    return f"::{level} {written}::{_data(message)}"


def _data(text: str) -> str:
    return one_line(text).replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
