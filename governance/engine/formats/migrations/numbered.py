"""Plain SQL files, run in the order of their paths, with numbers compared as numbers."""

import re
from pathlib import PurePosixPath

from governance.engine.formats import migration_options
from governance.engine.formats.migrations.folder import Folder
from governance.engine.formats.sql.catalog import Catalog
from governance.engine.formats.sql.dialects import DEFAULT_SCHEMAS
from governance.engine.formats.sql.script import Script
from governance.engine.formats.sql.sections import forward_part

_UNDO = re.compile(r"U\d+(?:[._]\d+)*__.*|(?i:(?:.*\.)?(?:down|undo|rollback)|\d+\.undo\..*)")
_UNDO_FOLDERS = {"down", "undo", "rollback", "rollbacks", "revert", "verify"}
_TOUCHES = re.compile(
    r"--[^\n]*|\b(?:CREATE(?:\s+OR\s+REPLACE)?|ALTER|DROP|RENAME)\s+(?:MATERIALIZED\s+)?(?:TABLE|VIEW|TYPE)\s+"
    r"""(?:IF\s+(?:NOT\s+)?EXISTS\s+)?(?:ONLY\s+)?([\w."`\[\]]+)""",
    re.IGNORECASE,
)
_SHORTEST_TIME = 8  # digits, as in 20260131


def claims(folder: Folder) -> list[str]:
    return [name for name in forward(folder) if any(part[0].isdecimal() for part in name.split("/") if part)]


def with_leading_number(folder: Folder) -> list[str]:
    return [name for name in folder.scripts() if re.match(r"[0-9]", PurePosixPath(name).name)]


def plan(folder: Folder, catalog: Catalog) -> list[Script]:
    return [folder.script(name, forward_part) for name in in_order(folder)]


def forward(folder: Folder) -> list[str]:
    return [name for name in folder.scripts() if not undoes(name, folder)]


def undoes(name: str, folder: Folder) -> bool:
    path = PurePosixPath(name)
    twin = re.sub(r"(?<=[_-])down(?=\.\w+$)", "up", name)  # 3_ramp_down.sql undoes nothing on its own
    if twin != name and twin in folder:
        return True
    return bool(_UNDO.fullmatch(path.stem)) or not _UNDO_FOLDERS.isdisjoint(path.parts[:-1])


def in_order(folder: Folder) -> list[str]:
    """Naming the tool says that the names give the order. Otherwise, files that touch one table must be numbered."""
    names = sorted(forward(folder), key=_natural)
    if not migration_options.current().tool:
        _refuse_unknown_order(names, folder)
    return names


def _parts(name: str) -> list[str]:
    """Text and digits in turn, starting with text."""
    return re.split(r"([0-9]{1,30})", name.lower())


def _natural(name: str) -> list[str | int]:
    return [int(part) if at % 2 else part for at, part in enumerate(_parts(name))]


def _refuse_unknown_order(names: list[str], folder: Folder) -> None:
    last: dict[str, str] = {}
    for name in names:
        for table in _tables_touched(forward_part(folder.text(name))):
            if table in last and not _are_ordered(last[table], name):
                raise folder.error(
                    f"The order of {last[table]} and {name} cannot be told, and both touch {table}. Give each a number "
                    f"of its own, or {folder.how_to_choose} (numbered runs them by name)."
                )
            last[table] = name


def _tables_touched(text: str) -> list[str]:
    names = set()
    for written in filter(None, _TOUCHES.findall(text)):
        parts = re.sub(r'["`\[\]]', "", written.lower()).split(".")
        names.add(".".join([each for each in parts[:-1] if each not in DEFAULT_SCHEMAS] + parts[-1:]))
    return sorted(names)


def _are_ordered(one: str, other: str) -> bool:
    """Whether the first difference between two names lies in a number. Times of two lengths must agree as text too."""
    for at, (first, second) in enumerate(zip(_parts(one), _parts(other), strict=False)):
        if at % 2 and int(first) != int(second):
            return first < second or len(first) < _SHORTEST_TIME
        if not at % 2 and first != second:
            return False
    return False
