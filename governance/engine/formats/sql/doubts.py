"""What a migration that could not be replayed might take away, and whether a person has reviewed it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from governance.engine.errors import REVIEWED, Doubt, Problem

_KEEPS_COLUMNS = "TRIGGER|POLICY|FUNCTION|PROCEDURE|RULE|ROLE|USER|SEQUENCE"
_ADDS_OR_TUNES = "ADD|CREATE|COMMENT|SELECT|CONVERT TO|CHARACTER SET|CHARSET|COLLATE|DISABLE|NOCHECK|INHERIT|NO INHERIT"
_DESTROYS = re.compile(
    rf"(?<!COMMIT )\bDROP\s++(?!(?:{_KEEPS_COLUMNS})\b)|\b(?:SP_)?RENAME\b|\b(?:MODIFY|CHANGE|TRUNCATE)\s"
    r"|\bSET\s+(?:SCHEMA|UNUSED|NOT\s+NULL)\b|\bALTER\s+(?:COLUMN\b|\S{1,200}\s+(?:TYPE|SET\s+DATA)\b)"
    r"|\bREPLACE\s+(?:TABLE|COLUMNS|VIEW)\b|\bSWAP\s+WITH\b|\bALTER\s+VIEW\b",
    re.IGNORECASE,
)
_ALTERS_TABLE = re.compile(r"\bALTER\s+TABLE\b", re.IGNORECASE)
_MILD_ACTION = re.compile(
    r"\b(?:ADD|ENABLE|DISABLE|OWNER|FORCE|ATTACH|DETACH|CLUSTER|REPLICA|VALIDATE|(?:NO)?CHECK|REBUILD|CONVERT|ENGINE"
    r"|AUTO_INCREMENT|SET\s*\(|SET\s+(?:TABLESPACE|(?:UN)?LOGGED))",
    re.IGNORECASE,
)
_MADE_UP_NAME = re.compile(
    r"\b(?:(?:ALTER|DROP|RENAME|REPLACE)\s+(?:TABLE|SCHEMA|(?:MATERIALIZED\s+)?VIEW|INDEX)|TRUNCATE(?:\s+TABLE)?+)"
    r"\s*+(?:IF\s+EXISTS\s*+)?(?:ONLY\s++)?+(?!(?:%[Is]|\$\{\w+\})\.\w++(?![%$']))"  # only its schema is made up
    r"(?:[\w.\"`\[\]]{0,200}(?:[%'${&:#]|(?<=IDENTIFIER)\()|\"\s*\+)",
    re.IGNORECASE,
)
# These reach tables that they do not name.
_SPREADS = re.compile(
    r"\bDROP\s+(?:OWNED|DATABASE|SCHEMA)\b|\bALTER\s+(?:TYPE|DOMAIN|SCHEMA)\b[^;]{0,500}?\b(?:RENAME|DROP|TRANSFER)\b"
    r"|'\s*DROP\s+[%']|\bDROP\s+(?!TRIGGER|POLICY|RULE)[^;]{0,500}?(?<!DELETE )(?<!UPDATE )\bCASCADE\b",
    re.IGNORECASE,
)
_LEAVES_COLUMNS = re.compile(
    rf"(?:ALTER TABLE (?:IF EXISTS )?(?:ONLY )?\S+ )?"
    rf"(?:{_ADDS_OR_TUNES}|(?:DROP|RENAME) (?:{_KEEPS_COLUMNS}|INDEX|KEY))\b",
    re.IGNORECASE,
)
_MARK = re.compile(
    r"""(?:--|#|//|/\*|comment["']?\s*[:>]\s*["']?)[ \t]*forewarn:[ \t]*reviewed\b(?:[ \t]+([^\s"<]+\.\w+))?""",
    re.IGNORECASE,
)


class Reach(NamedTuple):
    names: frozenset[str] = frozenset()  # those that it may harm, in lower case
    anywhere: bool = False  # whether it may harm any table at all
    indexes: frozenset[str] = frozenset()  # those that it drops without naming their tables

    def plus(self, other: "Reach") -> "Reach":
        return Reach(self.names | other.names, self.anywhere or other.anywhere, self.indexes | other.indexes)


NO_REACH = Reach()
ANYWHERE = Reach(anywhere=True)


def of_tables(names: Iterable[str]) -> Reach:
    return Reach(frozenset(name.rpartition(".")[2].lower() for name in names))


def of_words(text: str) -> Reach:
    """Any table that the text names, or any at all if it makes up a name as it runs."""
    return Reach(frozenset(re.findall(r"\w+", text.lower())), bool(_MADE_UP_NAME.search(text)))


def of_statement(text: str, table: str = "") -> Reach:
    """A statement, or one action of ALTER TABLE, that is there to be read but was not understood."""
    if head := _LEAVES_COLUMNS.match(text):
        return of_running(text) if _DESTROYS.search(text, head.end()) else NO_REACH
    return of_tables([table]) if table else of_words(text)


def of_running(text: str) -> Reach:
    """Text that holds SQL, or builds it."""
    if _SPREADS.search(text):
        return ANYWHERE
    hides_its_action = _ALTERS_TABLE.search(text) and not _MILD_ACTION.search(text)
    return of_words(text) if hides_its_action or _DESTROYS.search(text) else NO_REACH


def is_marked(text: str) -> bool:
    """Whether the text holds a review mark that names no file."""
    return any(not mark[1] for mark in _MARK.finditer(text))


def with_reviews(problems: list[Problem], texts: Mapping[str, str], reviewed: set[tuple[str, str]]) -> list[Problem]:
    """A mark covers the statement below it, or the file that it names: a migration that has run cannot be edited.

    `reviewed` holds the files and changesets whose readers found a mark on them.
    """
    if not any(isinstance(each, Doubt) for each in problems):
        return problems
    endings = _endings(texts)
    files: set[str] = set()
    lines: set[tuple[str, int | None]] = set()
    for file, text in texts.items():
        for number, line in enumerate(text.split("\n"), 1):
            if (mark := _MARK.search(line)) and mark[1]:
                # A name that fits several files covers none but its own, or one mark for up.sql would cover them all.
                named = endings.get(PurePath(mark[1]).parts, [])
                files.update(each for each in named if len(named) == 1 or each == file)
            elif mark:
                lines.add((file, number + 1))
    weighed: list[Problem] = []
    for each in problems:
        if not isinstance(each, Doubt):
            weighed.append(each)
        elif each.file in files or (each.file, each.line) in lines or (each.file, each.changeset) in reviewed:
            weighed.append(Problem(REVIEWED, f"Marked as reviewed. {each.message}", file=each.file, line=each.line))
        else:
            own = [ending for ending in _endings([each.file]) if len(endings.get(ending, ())) == 1]
            weighed.append(replace(each, short_name="/".join(own[0]) if own else ""))
    return weighed


def _endings(files: Iterable[str]) -> dict[tuple[str, ...], list[str]]:
    """The files by each ending of their paths, the shortest first."""
    endings: dict[tuple[str, ...], list[str]] = {}
    for file in files:
        parts = PurePath(file).parts
        for length in range(1, len(parts) + 1):
            endings.setdefault(parts[-length:], []).append(file)
    return endings
