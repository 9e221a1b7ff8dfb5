"""Flyway runs every `V<version>__` file in any subfolder, by version, and then the `R__` files, by description."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from governance.engine.formats.migrations.folder import Folder
from governance.engine.formats.sql.catalog import Catalog
from governance.engine.formats.sql.doubts import of_running
from governance.engine.formats.sql.script import Script

_VERSIONED = re.compile(r"([VBU])(\d{1,30}(?:[._]\d{1,30})*)(?:__.*)?")
_BEFORE = ("beforeMigrate", "beforeEachMigrate")
_BETWEEN = ("afterVersioned", "beforeRepeatables")
_AFTER = ("afterEachMigrate", "afterMigrateApplied", "afterMigrate")
_OTHER_CALLBACK = re.compile(r"(?:before|after)[A-Z]\w*|createSchema")
_SHOULD_EXECUTE = re.compile(r"^\s*shouldExecute\s*=\s*(.*?)\s*$", re.MULTILINE)


def claims(folder: Folder) -> list[str]:
    return [name for name in folder.scripts() if _prefix(name) in ("V", "B", "R") and "__" in _stem(name)]


def plan(folder: Folder, catalog: Catalog) -> Iterator[Script]:
    scripts = folder.scripts()
    versioned = folder.by_version((name for name in scripts if _prefix(name) == "V"), _version)
    repeatable = sorted((name for name in scripts if _prefix(name) == "R"), key=_description)
    folder.accounted.update(name for name in scripts if _prefix(name) or _OTHER_CALLBACK.fullmatch(_event(name)))
    for name in (
        *_callbacks(scripts, _BEFORE),
        *_baseline(scripts, versioned),
        *versioned,
        *_callbacks(scripts, _BETWEEN),
        *repeatable,
        *_callbacks(scripts, _AFTER),
    ):
        if _executes(name, folder, catalog):
            yield folder.script(name)


def _stem(name: str) -> str:
    return PurePosixPath(name).stem


def _prefix(name: str) -> str:
    if versioned := _VERSIONED.fullmatch(_stem(name)):
        return versioned[1]
    return "R" if _stem(name).startswith("R__") else ""


def _version(name: str) -> list[int]:
    parts = [int(part) for part in re.split(r"[._]", _stem(name)[1:].partition("__")[0])]
    while len(parts) > 1 and parts[-1] == 0:
        parts.pop()
    return parts


def _event(name: str) -> str:
    return _stem(name).partition("__")[0]


def _description(name: str) -> str:
    return _stem(name).partition("__")[2].replace("_", " ")


def _callbacks(scripts: list[str], events: tuple[str, ...]) -> list[str]:
    """Those that Flyway runs round each migration are replayed once."""
    named = [name for name in scripts if _event(name) in events]
    return sorted(named, key=lambda name: (events.index(_event(name)), _description(name)))


def _baseline(scripts: list[str], versioned: list[str]) -> list[str]:
    """A baseline only repeats what the versions up to it did, so it is needed only where those are gone."""
    baselines = sorted((name for name in scripts if _prefix(name) == "B"), key=_version)
    return [name for name in baselines if not versioned or _version(name) < _version(versioned[0])][-1:]


def _executes(name: str, folder: Folder, catalog: Catalog) -> bool:
    settings = f"{name}.conf"
    condition = _SHOULD_EXECUTE.search(folder.text(settings)) if settings in folder else None
    if condition and condition[1].lower() not in ("true", "false"):
        catalog.start(folder.path(name))
        catalog.doubt(
            f"It was taken to run, but {settings} makes that depend on a condition.", of_running(folder.text(name))
        )
    return not condition or condition[1].lower() != "false"
