"""PostgreSQL counts a statement by the objects that it reads, and keeps its first text, even after a rename."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from governance.engine.usage.sql import scripts
from governance.engine.usage.sql.sqltext import DOTTED_NAME, NAME, Sql, name_parts

_FLAGS = re.IGNORECASE | re.DOTALL
_ALTER = r"ALTER\s+(?:(?:FOREIGN\s+)?TABLE|(?:MATERIALIZED\s+)?VIEW|FUNCTION|SCHEMA)\s+(?:IF\s+EXISTS\s+)?(?:ONLY\s+)?"
_CHANGE = re.compile(
    rf"{_ALTER}(?P<object>{DOTTED_NAME})\s*(?:\(.*\)|\*)?\s*(?:SET\s+SCHEMA\s+(?P<schema>{NAME})"
    rf"|RENAME\s+(?:(?:COLUMN\s+)?(?P<column>{NAME})\s+)??TO\s+(?P<new>{NAME}))",
    _FLAGS,
)
_NAME = re.compile(NAME)
_MAX_VARIANTS = 16  # of one statement


class Rename(NamedTuple):
    old: str
    new: str
    beside: str = ""  # a name that a statement must also hold: a column's table, or the table that changed schema


def renames_in(text: str) -> list[Rename]:
    """In an ALTER statement, or in those of a DO block."""
    sql = Sql.read(text, "postgres").strip()
    statements = [sql]
    if sql.mask[:2].lower() == "do":
        pieces = [piece for body in sql.strings("postgres") for piece in Sql.read(body, "postgres").statements()]
        statements = [query for piece in pieces for query in scripts.queries(piece)]
    return [rename for rename in map(_rename, statements) if rename]


def _rename(sql: Sql) -> Rename | None:
    found = _CHANGE.fullmatch(sql.code.strip(" \t\r\n;"))
    if not found:
        return None
    *schemas, name = name_parts(found["object"])
    if found["schema"]:
        return Rename(schemas[-1] if schemas else "public", name_parts(found["schema"])[0], name)
    if found["column"]:
        return Rename(name_parts(found["column"])[0], name_parts(found["new"])[0], name)
    return Rename(name, name_parts(found["new"])[0])


class Renames:
    def __init__(self, renames: Iterable[Rename], in_use: Collection[str]) -> None:
        """Only those are followed that lead to one of the names `in_use`, in one step or several."""
        by_new: defaultdict[str, list[Rename]] = defaultdict(list)
        for rename in renames:
            by_new[rename.new].append(rename)
        self._by_old: defaultdict[str, list[Rename]] = defaultdict(list)
        waiting = [name for name in by_new if name in in_use]
        while waiting:
            for rename in by_new.pop(waiting.pop(), ()):
                self._by_old[rename.old].append(rename)
                waiting.append(rename.old)

    def other_texts(self, text: str) -> list[str]:
        """What else the statement may say today."""
        lowered = text.lower()
        if not any(old.replace('"', '""') in lowered for old in self._by_old):
            return []
        texts = [Sql.read(text, "postgres").text]
        for known in texts:  # The list grows.
            for other in self._one_step(known):
                if other not in texts and len(texts) <= _MAX_VARIANTS:
                    texts.append(other)
        return texts[1:]

    def _one_step(self, text: str) -> Iterator[str]:
        """With all renames made at once, which is the likeliest, and then with each alone."""
        names = {_plain(each) for each in _NAME.findall(text)}
        fitting = [
            rename
            for name in sorted(names & self._by_old.keys())
            for rename in self._by_old[name]
            if not rename.beside or rename.beside in names
        ]
        if len(fitting) > 1:
            yield _renamed(text, fitting)
        for rename in fitting:
            yield _renamed(text, [rename])


def _renamed(text: str, renames: list[Rename]) -> str:
    quoted = {each.old: '"' + each.new.replace('"', '""') + '"' for each in renames}
    return _NAME.sub(lambda name: quoted.get(_plain(name[0]), name[0]), text)


def _plain(name: str) -> str:
    return "".join(name_parts(name))
