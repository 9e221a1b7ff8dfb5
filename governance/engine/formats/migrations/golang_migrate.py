"""golang-migrate runs the `<number>_<title>.up.sql` files of one folder, by number."""

import re
from posixpath import basename, dirname

from governance.engine.formats.migrations.folder import Folder
from governance.engine.formats.sql.catalog import Catalog
from governance.engine.formats.sql.script import Script

_UP = re.compile(r"\d{1,30}_.*\.up\.\w+")


def claims(folder: Folder) -> list[str]:
    return [name for name in folder.scripts() if _UP.fullmatch(basename(name))]


def plan(folder: Folder, catalog: Catalog) -> list[Script]:
    home = folder.home(map(dirname, claims(folder)))
    names = [name for name in claims(folder) if dirname(name) == home]
    return [folder.script(name) for name in folder.by_version(names, lambda name: int(basename(name).split("_")[0]))]
