"""For a person at a terminal."""

from collections.abc import Iterator, Sequence

import click

from governance.cli.reports.result import Result, one_line
from governance.engine.changes.result import Change, Grade

_COLOURS = {Grade.BREAKING: "red", Grade.RISKY: "yellow", Grade.SAFE: "green"}
_INDENT = " " * 12


def render(results: Sequence[Result]) -> str:
    return "\n\n".join("\n".join(_lines(result)) for result in results)


def _lines(result: Result) -> Iterator[str]:
    yield click.style(one_line(result.summary), bold=True)
    for change in result.diff.changes:
        yield from _change(change, result)
    for reason in result.reasons:
        yield f"  {click.style('blocked  ', fg='red', bold=True)} {one_line(reason.message)}"
    if result.link:
        yield f"  {one_line(result.link)}"


def _change(change: Change, result: Result) -> Iterator[str]:
    yield f"  {click.style(f'{change.grade:<9}', fg=_COLOURS.get(change.grade))} {one_line(change.message)}"
    if advice := result.advice(change):
        yield _INDENT + one_line(advice)
    file, line = result.place(change)
    place = f"{file}:{line}  " if line else ""
    yield _INDENT + click.style(one_line(place + result.rule_link(change.rule)), dim=True)
