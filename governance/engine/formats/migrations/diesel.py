"""Diesel runs each folder's `up.sql`. The version is the folder's name up to `_`, without dashes, sorted as text."""

from posixpath import basename, dirname

from governance.engine.formats.migrations.folder import Folder
from governance.engine.formats.sql.catalog import Catalog
from governance.engine.formats.sql.script import Script


def claims(folder: Folder) -> list[str]:
    """Diesel writes times. Folders that count 1, 2, 10 are some other tool's, which compares them as numbers."""
    return [name for name in _ups(folder) if len(_version(name)) >= 8 and _version(name).isdecimal()]


def plan(folder: Folder, catalog: Catalog) -> list[Script]:
    home = folder.home(dirname(dirname(name)) for name in _ups(folder))
    names = [name for name in _ups(folder) if dirname(dirname(name)) == home]
    return [folder.script(name) for name in folder.by_version(names, _version)]


def _ups(folder: Folder) -> list[str]:
    return [name for name in folder.called("up.sql") if dirname(name)]


def _version(name: str) -> str:
    return basename(dirname(name)).partition("_")[0].replace("-", "")
