"""For a pull request comment."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from governance.cli.reports.result import Result, one_line

MAX_ROWS = 100  # GitHub refuses a long comment, and the worst changes come first


def render(results: Sequence[Result]) -> str:
    return "\n\n".join(block for result in results for block in _blocks(result) if block)


def _blocks(result: Result) -> Iterator[str]:
    yield f"### {escaped(result.summary)}"
    yield "\n".join(f"- **Blocked:** {escaped(reason.message)}" for reason in result.reasons[:MAX_ROWS])
    yield "\n".join(_table(result)) if result.diff.changes else ""
    if max(len(result.diff.changes), len(result.reasons)) > MAX_ROWS:
        yield f"Only the first {MAX_ROWS} are shown. `--output text` lists them all."
    yield "\n".join(f"- Warning: {escaped(warning)}" for warning in result.diff.warnings[:MAX_ROWS])
    yield _link("Open in Forewarn", result.link) if result.link else ""


def _table(result: Result) -> Iterator[str]:
    yield "| Grade | Change | Hurts | Rule |\n|---|---|---|---|"
    for change in result.diff.changes[:MAX_ROWS]:
        what = escaped(" ".join(filter(None, (change.message, change.hint, change.remedy))))
        rule = _link(change.rule, result.rule_link(change.rule))
        yield f"| {change.grade} | {what} | {escaped(result.hurt_by(change))} | {rule} |"


def _link(words: str, address: str) -> str:
    return f"[{words}]({quote(address, safe=':/#?=&%')})"


def escaped(text: str) -> str:
    # A backslash does not stop GitHub from notifying an @name, but a zero-width space does.
    return re.sub(r"[\\`*_\[\]<>|#~&$]", r"\\\g<0>", one_line(text)).replace("@", "@&#8203;")
