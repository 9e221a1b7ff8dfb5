"""What a migration that could not be replayed might take away, and whether a person has vouched for it."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from governance.engine.errors import NOT_UNDERSTOOD, REVIEWED, Doubt, Problem

_KEEPS_COLUMNS = "TRIGGER|POLICY|FUNCTION|PROCEDURE|RULE|ROLE|USER|SEQUENCE|INDEX|KEY|CONSTRAINT|FOREIGN|CHECK|DEFAULT"
_ADDS_OR_TUNES = "ADD|CREATE|COMMENT|SELECT|CONVERT TO|CHARACTER SET|CHARSET|COLLATE|DISABLE|NOCHECK|INHERIT|NO INHERIT"
_DESTROYS = re.compile(
    rf"\bDROP\s++(?!(?:{_KEEPS_COLUMNS})\b)|\b(?:SP_)?RENAME\b|\b(?:MODIFY|CHANGE)\s|\bSET\s+(?:SCHEMA|UNUSED)\b"
    r"|\bALTER\s+(?:COLUMN\b|\S{1,200}\s+(?:TYPE|SET\s+DATA)\b)|\bREPLACE\s+(?:TABLE|COLUMNS)\b|\bSWAP\s+WITH\b",
    re.IGNORECASE,
)
_MADE_UP_NAME = re.compile(
    r"\b(?:ALTER|DROP|RENAME|REPLACE)\s+(?:TABLE|SCHEMA)\s*+(?:IF\s+EXISTS\s*+)?(?:ONLY\s++)?[\w.\"`\[\]]{0,200}(?:[%'${&:]|(?<=IDENTIFIER)\()",
    re.IGNORECASE,
)
_LEAVES_COLUMNS = re.compile(
    r"(?:ALTER TABLE (?:IF EXISTS )?(?:ONLY )?\S+ )?"
    rf"(?:{_ADDS_OR_TUNES}|(?:DROP|RENAME) (?:{_KEEPS_COLUMNS}))\b",
    re.IGNORECASE,
)
_DESTROYS_IN_CODE = re.compile(r"drop|rename|alter|remove|modify|change_?(?:col|table)", re.IGNORECASE)
_MARK = re.compile(r"(?:--|#|//|/\*)[ \t]*forewarn:[ \t]*reviewed\b(?:[ \t]+(\S+\.\w+))?", re.IGNORECASE)

Reach = tuple[frozenset[str], bool]  # the names that it may harm, and whether it may harm any table at all
NO_REACH: Reach = (frozenset(), False)


def of_statement(text: str, table: str = "") -> Reach:
    """A statement, or one action of ALTER TABLE, that is there to be read but was not understood."""
    if head := _LEAVES_COLUMNS.match(text):
        return _of_destructive(text) if _DESTROYS.search(text, head.end()) else NO_REACH
    return (frozenset([table.lower()]), False) if table else (_words(text), _of_destructive(text)[1])


def of_running(text: str, *, calls: bool) -> Reach:
    """Text that builds and runs SQL. Where it `calls` code that shows no DDL, any table that it names may be harmed."""
    opaque = calls and not re.search(r"\b(?:ALTER|CREATE)\s", text, re.IGNORECASE)
    return (_words(text), _of_destructive(text)[1]) if opaque else _of_destructive(text)


def of_code(text: str) -> Reach:
    return (_words(text), False) if _DESTROYS_IN_CODE.search(text) else NO_REACH


def _of_destructive(text: str) -> Reach:
    return (_words(text), bool(_MADE_UP_NAME.search(text))) if _DESTROYS.search(text) else NO_REACH


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.lower()))


def doubt(message: str, reach: Reach, file: str, line: int | None = None) -> Doubt:
    return Doubt(NOT_UNDERSTOOD, message, file=file, line=line, names=reach[0], anywhere=reach[1])


def with_reviews(problems: list[Problem], scripts: Iterable[tuple[str, str]]) -> list[Problem]:
    """A mark covers the statement below it, or the file that it names: a migration that has run cannot be edited."""
    files: set[str] = set()
    lines: set[tuple[str, int | None]] = set()
    for file, text in scripts if any(isinstance(each, Doubt) for each in problems) else ():
        for number, line in enumerate(text.split("\n"), 1):
            if (mark := _MARK.search(line)) and mark[1]:
                files.add(PurePath(mark[1]).as_posix())
            elif mark:
                lines.add((file, number + 1))
    return [_reviewed(each) if _is_marked(each, files, lines) else each for each in problems]


def _is_marked(problem: Problem, files: set[str], lines: set[tuple[str, int | None]]) -> bool:
    place = f"/{PurePath(problem.file).as_posix()}"
    is_named = any(place.endswith(f"/{name}") for name in files)
    return isinstance(problem, Doubt) and (is_named or (problem.file, problem.line) in lines)


def _reviewed(problem: Problem) -> Problem:
    return Problem(REVIEWED, f"Marked as reviewed. {problem.message}", file=problem.file, line=problem.line)
