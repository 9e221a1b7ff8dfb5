"""Prisma runs each folder's `migration.sql`, with the folders' names sorted as text."""

import re
from posixpath import basename, dirname

from governance.engine.formats.migrations.folder import Folder
from governance.engine.formats.sql import dialects
from governance.engine.formats.sql.catalog import Catalog
from governance.engine.formats.sql.script import Script


def claims(folder: Folder) -> list[str]:
    return [name for name in folder.called("migration.sql") if dirname(name)]


def dialect(folder: Folder) -> str:
    locks = folder.called("migration_lock.toml")
    provider = re.search(r'^provider\s*=\s*"(\w+)"', folder.text(locks[0]), re.MULTILINE) if locks else None
    return dialects.known(provider[1]) if provider else ""


def plan(folder: Folder, catalog: Catalog) -> list[Script]:
    home = folder.home(dirname(dirname(name)) for name in claims(folder))
    names = [name for name in claims(folder) if dirname(dirname(name)) == home]
    return [folder.script(name) for name in sorted(names, key=lambda name: basename(dirname(name)))]
