"""Statements that read nothing, and still fail without a column: keys, indexes, policies, triggers, grants."""

import re
from collections.abc import Callable, Iterator

from governance.engine.consumers.endings import Endings
from governance.engine.consumers.queries.mentions import mentions
from governance.engine.consumers.queries.uses import Use
from governance.engine.usage.evidence import Evidence
from governance.engine.usage.sql.findings import Ref
from governance.engine.usage.sql.sqltext import DOTTED_NAME, NAME, Sql

Find = Callable[[str], list[Ref]]
"""The contracted tables that a name may mean, at this point of the script."""

_FLAGS = re.IGNORECASE | re.DOTALL
_CREATE = r"CREATE\s+(?:\w+\s+){0,4}?"
_TABLE = rf"\s+(?:TABLE\s+)?(?:IF\s+EXISTS\s+)?(?:ONLY\s+)?({DOTTED_NAME})"
_SUBJECTS = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        rf"(?:{_CREATE}(?:INDEX|POLICY|TRIGGER)|ALTER\s+POLICY|GRANT|REVOKE)\b.*?\bON{_TABLE}",
        rf"CREATE\s+STATISTICS\b.*?\bFROM{_TABLE}",
        rf"(?:CREATE|ALTER)\s+PUBLICATION\b.*?\bTABLE{_TABLE}",
        rf"(?:ALTER\s+TABLE|(?:VACUUM\s+)?ANALY[SZ]E){_TABLE}",
        rf"COPY\s+(?:INTO\s+)?({DOTTED_NAME})\s*\([^()]*\)\s*FROM\b",
        rf"COMMENT\s+ON\s+COLUMN\s+({DOTTED_NAME})\s*\.\s*{NAME}\s+IS\b",
    )
]
_KEY = re.compile(rf"\bREFERENCES\s+({DOTTED_NAME})\s*\(([^()]*)\)", _FLAGS)
# A migration that adds, drops or renames the column is its owner's, and no consumer's use of it.
_OF_THE_OWNER = re.compile(
    rf"\b(?:ADD|DROP|RENAME)\s+(?:COLUMN\s+)?(?:IF\s+(?:NOT\s+)?EXISTS\s+)?{NAME}(?:\s+TO\s+{NAME})?", _FLAGS
)
_COPIES = re.compile(rf"(?:[(,]\s*LIKE|\bINHERITS\s*\(|^{_CREATE}TABLE\s[^(]*?\bLIKE)\s*({DOTTED_NAME})", _FLAGS)
_ROUTINE = re.compile(rf"{_CREATE}(?:FUNCTION|PROCEDURE)\s+({DOTTED_NAME})\s*\(", _FLAGS)
_LAST_NAME = re.compile(rf"({DOTTED_NAME})\s*(?:[,)=\[]|DEFAULT\b)", _FLAGS)
_HOLDS_QUERIES = re.compile(rf"(?:{_CREATE}|ALTER\s+)(?:POLICY|RULE|TRIGGER)\b", _FLAGS)
_READS = re.compile(rf"\b(?:FROM|JOIN|TO){_TABLE}", _FLAGS)
_RUNS = re.compile(rf"\bEXECUTE\s+(?:FUNCTION|PROCEDURE)\s+(?:{NAME}\.)*({NAME})", _FLAGS)
_OF_THE_ROW = re.compile(rf"\b(?:NEW|OLD)\s*\.\s*{NAME}", _FLAGS)
_NEEDS_IT = "A key, an index, a policy or another definition names it."


class Definitions:
    """For the statements of one script that are not queries, in order."""

    def __init__(self, endings: Endings, find: Find) -> None:
        self._endings, self._find = endings, find
        self._routines: dict[str, tuple[str, int]] = {}  # the text of each, and its offset, by its bare name

    def uses_in(self, sql: Sql, offset: int) -> Iterator[Use]:
        for key in _KEY.finditer(sql.code):
            yield from self._mentions(key[2], offset + key.start(2), self._find(key[1]))
        for copy in _COPIES.finditer(sql.code):
            for table, certain in self._find(copy[1]):
                evidence, place = Evidence.STAR if certain else Evidence.POSSIBLE, offset + copy.start(1)
                yield from (Use(each, evidence, place, "The new table takes every column.") for each in table.children)
        if subject := next(filter(None, (pattern.match(sql.code) for pattern in _SUBJECTS)), None):
            yield from self._of_subject(sql, offset, self._find(subject[1]))
        if routine := _ROUTINE.match(sql.code):
            self._routines[routine[1].rpartition(".")[2].lower()] = (sql.text, offset)
            types = _LAST_NAME.findall(sql.code[routine.end() : sql.closing(routine.end() - 1) + 1])
            yield from self._mentions(sql.text, offset, self._perhaps(types))
        if _HOLDS_QUERIES.match(sql.code):
            yield from self._mentions(sql.code, offset, self._perhaps(_READS.findall(sql.code)))

    def _of_subject(self, sql: Sql, offset: int, tables: list[Ref]) -> Iterator[Use]:
        code = _OF_THE_OWNER.sub(_blank, _KEY.sub(_blank, sql.code))
        yield from self._mentions(code, offset, tables)
        if (runs := _RUNS.search(sql.code)) and runs[1].lower() in self._routines:
            body, start = self._routines[runs[1].lower()]
            for column in _OF_THE_ROW.finditer(body):
                yield from self._mentions(column[0], start + column.start(), tables)

    def _perhaps(self, names: list[str]) -> list[Ref]:
        return [Ref(ref.node, certain=False) for name in dict.fromkeys(names) for ref in self._find(name)]

    def _mentions(self, text: str, offset: int, tables: list[Ref]) -> Iterator[Use]:
        return mentions(text, offset, tables, self._endings, _NEEDS_IT)


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])
