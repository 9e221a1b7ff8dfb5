"""How `consumer check` prints its result, in each of the gate's outputs."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any
from xml.etree.ElementTree import Element

import click

from governance.cli.reports import junit
from governance.cli.reports.github import workflow_command
from governance.cli.reports.markdown import MAX_ROWS, escaped
from governance.cli.reports.result import one_line
from governance.engine.consumers.check import Finding
from governance.engine.errors import InputError
from governance.engine.timeline import written

_HOW = {"named": "Uses {}", "star": "Takes {} without naming it", "possible": "May use {}"}
_COLOURS = {"error": "red", "warning": "yellow", "fixed": "green"}


@dataclass(frozen=True, slots=True)
class Row:
    file: str
    finding: Finding
    today: date
    is_due: bool
    fixed: bool

    @property
    def fails(self) -> bool:
        return self.is_due and not self.fixed

    @property
    def level(self) -> str:
        if self.fixed:
            return "fixed"
        return "error" if self.is_due else "warning"

    @property
    def subject(self) -> str:
        ending = self.finding.ending
        return ending.field or f"{ending.contract} v{ending.major}"

    @property
    def message(self) -> str:
        ending = self.finding.ending
        replacement = " and ".join(ending.replacement)
        if self.fixed and self.finding.evidence == "star":
            return f"No longer takes {self.subject}: the columns in use are listed in place of `*`."
        if self.fixed:
            return f"Now uses {replacement} in place of {self.subject}."
        use = _HOW[self.finding.evidence].format(self.subject)
        if ending.is_assumed:
            return f"{use}. {ending.obstacle}"
        advice = f" Use {replacement}." if replacement else ""
        remedy = f"Change it by hand. {self.finding.obstacle}" if self.finding.obstacle else "--fix changes it."
        return f"{use}, which {self._when}.{advice} {remedy}"

    @property
    def _when(self) -> str:
        ending = self.finding.ending
        if ending.gone:
            return "is gone"
        if ending.sunset is None:
            return "is deprecated, with no sunset yet"
        days = (ending.sunset - self.today).days
        if days < 0:
            return f"may go at any time, as its sunset was {written(ending.sunset)}"
        distance = {0: "today", 1: "tomorrow"}.get(days, f"in {days} days")
        return f"goes on {written(ending.sunset)}, {distance}"

    def as_json(self) -> dict[str, Any]:
        ending = self.finding.ending
        return {
            "file": self.file,
            "line": self.finding.line,
            "contract": ending.contract,
            "field": ending.field,
            "evidence": self.finding.evidence,
            "sunset": ending.sunset and ending.sunset.isoformat(),
            "replacement": list(ending.replacement),
            "fixed": self.fixed,
        }


@dataclass(slots=True)
class Report:
    files: int = 0
    uses_contracts: bool = True  # if not, the code may look for the tables in another schema than the contracts do
    rows: list[Row] = field(default_factory=list)
    problems: list[InputError] = field(default_factory=list)  # one for each file that was not understood or written
    diff: str | None = None

    @property
    def exit_code(self) -> int:
        if self.problems:
            return 2
        return 1 if any(row.fails for row in self.rows) else 0

    @property
    def summary(self) -> str:
        levels = [row.level for row in self.rows]
        counts = {
            "to change now": levels.count("error"),
            "to change later": levels.count("warning"),
            "fixed": levels.count("fixed"),
        }
        found = [f"{_counted(count, 'use')} {words}" for words, count in counts.items() if count]
        if self.problems:
            found.append(f"{_counted(len(self.problems), 'file')} left undecided")
        clear = "nothing in use is deprecated" if self.uses_contracts else "no contracted table is used"
        return f"Checked {_counted(self.files, 'file')}: {', '.join(found) or clear}."


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _text(report: Report) -> Iterator[str]:
    for row in report.rows:
        level = click.style(f"{row.level}:", fg=_COLOURS[row.level])
        yield f"{one_line(row.file)}:{row.finding.line}: {level} {one_line(row.message)}"
    yield click.style(report.summary, bold=True)


def _json(report: Report) -> Iterator[str]:
    found = {"unparsed": len(report.problems), "findings": [row.as_json() for row in report.rows]}
    left = [row for row in report.rows if row.finding.obstacle]
    found["left_alone"] = [
        {"file": row.file, "line": row.finding.line, "field": row.finding.ending.field, "reason": row.finding.obstacle}
        for row in left
    ]
    found["undecided"] = [{"file": each.file, "line": each.line, "reason": each.message} for each in report.problems]
    if report.diff is not None:
        found["diff"] = report.diff
    yield json.dumps(found, indent=2)


def _markdown(report: Report) -> Iterator[str]:
    yield f"### {escaped(report.summary)}\n"
    for problem in report.problems[:MAX_ROWS]:
        yield f"- **Undecided:** {escaped(str(problem))}"
    if report.rows:
        yield "\n| | Where | What |\n|---|---|---|"
    for row in sorted(report.rows, key=lambda row: not row.fails)[:MAX_ROWS]:
        yield f"| {row.level} | {escaped(row.file)}:{row.finding.line} | {escaped(row.message)} |"
    if max(len(report.rows), len(report.problems)) > MAX_ROWS:
        yield f"\nOnly the first {MAX_ROWS} are shown. `--output text` lists them all."


def _github(report: Report) -> Iterator[str]:
    for problem in report.problems:
        yield workflow_command("error", (problem.file, problem.line), "Undecided", problem.message)
    for row in report.rows:
        level = "notice" if row.fixed else row.level
        yield workflow_command(level, (row.file, row.finding.line), row.subject, row.message)
    yield workflow_command("notice", ("", None), "Forewarn", report.summary)


def _junit(report: Report) -> Iterator[str]:
    suite = Element("testsuite", name="consumer check")
    for problem in report.problems:
        junit.add_case(suite, f"{problem.file} undecided", problem.message, (problem.file, problem.line), failed=True)
    for row in report.rows:
        name = f"{row.file}:{row.finding.line} {row.subject} {row.finding.evidence}"
        junit.add_case(suite, name, row.message, (row.file, row.finding.line), failed=row.fails)
    if len(suite) == 0:
        junit.add_case(suite, "nothing deprecated", report.summary, ("", None), failed=False)
    yield junit.document([suite])


_OUTPUTS: dict[str, Callable[[Report], Iterator[str]]] = {
    "text": _text,
    "json": _json,
    "markdown": _markdown,
    "github": _github,
    "junit": _junit,
}


def render(report: Report, output: str) -> str:
    return "\n".join(_OUTPUTS[output](report))
