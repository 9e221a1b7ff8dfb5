"""Reads what a Rails migration's `change` or `up` does, line by line. Its `down` never counts."""

import re
from collections.abc import Iterator

from governance.engine.formats.migrations.code.operations import Operation, reach_of_sql
from governance.engine.formats.sql import doubts
from governance.engine.formats.sql.doubts import Reach

_STRUCTURE = re.compile(
    r"class \w+ *<.*|def (?:self\.)?(?:up|change)(?:\(\))?|end|\}|else|private"
    r"|disable_ddl_transaction!|enable_extension\b.*"
    r"|(?:reversible|safety_assured|up_only|transaction|\w+\.up) *(?:do|\{)(?: *\|\w+\|)?|say ['\"][^#]*"
)
_WRAPPER = re.compile(r"(?:safety_assured|up_only|\w+\.up) *\{(.+)\}")
_DOWN = re.compile(r"def (?:self\.)?down\b|\w+\.down\b")
_CALL = re.compile(r"(\w+)[ (]+(?::(\w+)|['\"]([\w.]+)['\"])")
_IN_BLOCK = re.compile(r"\w{1,5}\.(\w+)")
_HEREDOC = re.compile(r"<<[~-]?['\"]?([A-Z_]+)\b")
_EXECUTE = re.compile(r"""execute[ (]*(?:"([^"]*)"|'([^']*)'|<<[^\n]*\n(.*))\)?""", re.DOTALL)
_ADDS = (
    "add_column",
    "add_index",
    "add_reference",
    "add_belongs_to",
    "add_timestamps",
    "create_enum",
    "create_join_table",
)
_ON_A_TABLE = re.compile(
    r"(?:remove|rename|change|drop|add|validate)_(?:table|columns?|index|reference|belongs_to|timestamps|foreign_key|\w*constraint|column_\w+|table_comment)"
)
_DESTROYS = re.compile(r"(?<![\w:'\"])(?:(?:remove|rename|change|drop)_(?:table|column)\w*|execute)[ (]")
_TIGHTENS = re.compile(r"\bunique(?::| *=>) *true|\bprimary_key\b")
_REQUIRED = re.compile(r"\bnull(?::| *=>) *false")
_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*')|#.*""")


def wrote(text: str) -> bool:
    return "ActiveRecord::Migration" in text


def operations(text: str) -> list[Operation]:
    found = []
    new_tables: set[str] = set()
    block = ""  # the table of the create_table or change_table that is open
    for number, statement in _forward(text):
        if wrapped := _WRAPPER.fullmatch(statement):
            statement = wrapped[1].strip()
        call = _CALL.match(statement)
        verb, table = (call[1], call[2] or call[3]) if call else ("", "")
        if verb in ("create_table", "change_table"):
            block = table
        if verb == "create_table" and not re.search(r"\bforce\b", statement):
            new_tables.add(table)
        elif verb != "change_table" and (reach := _reach(statement, verb, table or block, new_tables)) is not None:
            found.append(Operation(number, statement, reach))
        elif verb == "change_table" and "{" in statement:
            found.append(Operation(number, statement, doubts.of_tables([table])))
    return found


def _reach(statement: str, verb: str, table: str, new_tables: set[str]) -> Reach | None:
    if _STRUCTURE.fullmatch(statement):
        return None
    if sql := _EXECUTE.fullmatch(statement):
        return reach_of_sql(None if "#{" in statement else "".join(filter(None, sql.groups())))
    if _DESTROYS.search(statement, 1):  # behind a receiver, or after another call
        return doubts.ANYWHERE
    in_block = _IN_BLOCK.match(statement) if table and not verb else None
    if not (in_block or verb in (*_ADDS, "create_table") or _ON_A_TABLE.fullmatch(verb)):
        return doubts.ANYWHERE
    if "cascade" in statement and verb in ("drop_table", "create_table"):
        return doubts.ANYWHERE
    adds = not in_block[1].startswith(("remove", "rename", "change")) if in_block else verb in _ADDS
    if table in new_tables and (adds or verb.startswith("add_")):
        return None
    is_required = _REQUIRED.search(statement) and "default" not in statement
    return None if adds and not is_required and not _TIGHTENS.search(statement) else doubts.of_tables([table])


def _forward(text: str) -> Iterator[tuple[int, str]]:
    """Each statement with its line, less the `down` parts, which end where their indentation does."""
    down_at: int | None = None
    for number, indent, line in _logical_lines(text):
        if down_at is not None and indent > down_at:
            continue
        down_at = None
        if not _DOWN.match(line):
            parts = [line] if "execute" in line else line.split(";")
            yield from ((number, part.strip()) for part in parts if part.strip())
        elif not re.search(r"(?:\}|\bend)$", line):
            down_at = indent


def _logical_lines(text: str) -> Iterator[tuple[int, int, str]]:
    """Lines without comments, each joined to its continuations and to the heredoc that it opens."""
    lines = enumerate(text.split("\n"), 1)
    for number, written in lines:
        line = _without_comment(written)
        while line.endswith((",", "(", "\\")) and (more := next(lines, None)):
            line += f" {_without_comment(more[1])}"
        if heredoc := _HEREDOC.search(line):
            while (more := next(lines, None)) and more[1].strip() != heredoc[1]:
                line += f"\n{more[1]}"
        if line and line != ")":
            yield number, len(written) - len(written.lstrip()), line


def _without_comment(line: str) -> str:
    return _COMMENT.sub(lambda found: found[1] or "", line).strip()
