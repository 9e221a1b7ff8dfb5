"""Sqitch deploys the changes of `sqitch.plan`, in the plan's order."""

import re
from collections.abc import Iterator
from posixpath import dirname, join, normpath
from typing import NamedTuple

from governance.engine.errors import InputError
from governance.engine.formats.migrations.folder import Folder
from governance.engine.formats.sql import dialects
from governance.engine.formats.sql.catalog import Catalog
from governance.engine.formats.sql.script import Script

_ENTRY = re.compile(r"\s*(?:\+\s*)?([^\s#%\[][^\s\[]*)")


class _Entry(NamedTuple):
    name: str  # a change, or a tag with its @
    line: int


def claims(folder: Folder) -> list[str]:
    plans = [name for name in folder.names if name.endswith(".plan")]
    return [name for name in plans if name.endswith("sqitch.plan") or "%project" in folder.text(name)]


def dialect(folder: Folder) -> str:
    engine = _setting(folder, "engine")
    return "postgres" if engine == "pg" else dialects.known(engine)


def plan(folder: Folder, catalog: Catalog) -> Iterator[Script]:
    plans = claims(folder)
    if len(plans) != 1:
        raise folder.error(
            f"One Sqitch plan was expected here, and there are {len(plans)}. Name the folder that holds it."
        )
    lines = enumerate(folder.text(plans[0]).split("\n"), 1)
    entries = [_Entry(found[1], number) for number, line in lines if (found := _ENTRY.match(line))]
    catalog.spend(len(entries) ** 2 // 10)
    for at, entry in enumerate(entries):
        if entry.name.startswith("@"):
            continue
        candidates = _scripts(entry.name, _tags_until_reworked(entries, at), dirname(plans[0]), folder)
        name = next((each for each in candidates if each in folder), None)
        if name is None:
            message = f"The plan lists {entry.name}, but its script {candidates[0]} is missing."
            raise InputError(message, file=folder.path(plans[0]), line=entry.line)
        yield folder.script(name)


def _tags_until_reworked(entries: list[_Entry], at: int) -> list[str]:
    """A change that is listed again later keeps its earlier script under the name of a tag between the two."""
    later = [entry.name for entry in entries[at + 1 :]]
    if entries[at].name not in later:
        return []
    return [name for name in reversed(later[: later.index(entries[at].name)]) if name.startswith("@")]


def _scripts(change: str, tags: list[str], home: str, folder: Folder) -> list[str]:
    extension = _setting(folder, "extension") or "sql"
    places = [join(home, "deploy")]
    for key, inside in (
        ("deploy_dir", ""),
        ("top_dir", "deploy"),
        ("reworked_dir", "deploy"),
        ("reworked_deploy_dir", ""),
    ):
        if value := _setting(folder, key):
            places.append(join(dirname(folder.called("sqitch.conf")[0]), value, inside))
    return [normpath(join(place, f"{change}{tag}.{extension}")) for tag in tags or [""] for place in places]


def _setting(folder: Folder, key: str) -> str:
    files = folder.called("sqitch.conf")
    found = re.search(rf"^[ \t]*{key}[ \t]*=[ \t]*(\S+)", folder.text(files[0]), re.MULTILINE) if files else None
    return found[1] if found else ""
