"""The objects in a schema dump, or in any files of DDL."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from hashlib import sha256

from governance.engine.errors import InputError
from governance.engine.usage.catalog import Place
from governance.engine.usage.schema.entries import LONG_AGO, Entries, Replay
from governance.engine.usage.schema.objects import Action, Change, Definition, Key, Logged
from governance.engine.usage.schema.reports import Dump
from governance.engine.usage.sql.sqltext import lexer

NAME = "The schema dump"  # in errors
_ROWS = re.compile(r"^COPY\s.*\sFROM\sstdin;[ \t\r]*\n(?s:.*?)^\\\.[ \t\r]*$", re.MULTILINE)
_CONNECT = re.compile(r"^\\c(?:onnect)? +(?:.*dbname=')?\"?([^\s'\"]+).*$", re.MULTILINE)
_PSQL_COMMAND = re.compile(r"^\\[a-z]+\b.*$", re.MULTILINE)
_DELIMITER = re.compile(r"^DELIMITER +(\S+)[ \t\r]*$", re.MULTILINE | re.IGNORECASE)
_MAKERS = {"postgres": r"-- PostgreSQL database (?:cluster )?dump", "mysql": r"-- (?:MySQL|MariaDB) dump"}


def dialect_of(scripts: Iterable[str]) -> str:
    """Empty unless a dump names the program that made it."""
    for script in scripts:
        for dialect, header in _MAKERS.items():
            if re.search(header, script[:500]):
                return dialect
    return ""


def read_dump(scripts: Sequence[str], place: Place, changes_in: Callable[[str, Place], Iterable[Change]]) -> Dump:
    def changes() -> Iterator[tuple[str, Change]]:
        for script in scripts:
            for database, text in by_database(script):
                _require_whole(script, text, place.dialect)
                for change in changes_in(text, place):
                    yield database, change

    objects = objects_after(changes())
    if not objects:
        raise InputError("No CREATE TABLE, CREATE VIEW or CREATE FUNCTION statement was found.", file=NAME)
    return Dump(objects, sha256("\0".join(scripts).encode(errors="replace")).hexdigest())


def objects_after(changes: Iterable[tuple[str, Change]]) -> dict[Key, Definition]:
    """What is left once these have run in turn, each in its database."""
    entries = Entries()
    replay, at = Replay(entries, "", set()), LONG_AGO
    for database, change in changes:
        at += timedelta(seconds=1)
        replay.apply(Logged(at, database, _keeping_namesakes(change)))
    return {key: definition for key in entries.all if (definition := entries.standing(key))}


def _keeping_namesakes(change: Change) -> Change:
    """Where a dump leaves schemas out, two objects of one name may be in different ones."""
    if change.action is Action.CREATE and not change.key.location.schema:
        return replace(change, action=Action.EXTEND)
    return change


def by_database(script: str) -> Iterator[tuple[str, str]]:
    """The SQL, without what only a client reads. pg_dumpall holds several databases."""
    parts = _CONNECT.split(_ROWS.sub(lambda rows: "\n" * rows[0].count("\n"), script))
    for database, text in zip(["", *parts[1::2]], parts[::2], strict=True):
        yield database.lower(), _with_semicolons(_PSQL_COMMAND.sub("", text))


def _with_semicolons(text: str) -> str:
    """MySQL's client lets a script choose what ends a statement."""
    first, *rest = _DELIMITER.split(text)
    return first + "".join(part.replace(end, ";") for end, part in zip(rest[::2], rest[1::2], strict=True))


def _require_whole(script: str, text: str, dialect: str) -> None:
    """A dump that ends early would look like a database that has lost its last views."""
    if "-- PostgreSQL database dump" in script[:500] and not re.search(r"dump\scomplete", script[-2_000:]):
        raise InputError("It is cut short: it lacks pg_dump's last lines. Make it again.", file=NAME)
    for match in lexer(dialect).finditer(text):
        is_open = match["kept"] is not None and match.end() == len(text) and not match[0].endswith(match[0][0])
        if is_open:
            line = text.count("\n", 0, match.start()) + 1
            message = f"A quote or comment near line {line} is never closed, in the dialect {dialect}."
            raise InputError(f"{message} Mend the file, or give the right dialect.", file=NAME)
