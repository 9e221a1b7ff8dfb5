"""goose runs the `-- +goose Up` part of each numbered file in one folder, by number."""

import re
from posixpath import basename, dirname

from governance.engine.formats.migrations import numbered
from governance.engine.formats.migrations.folder import Folder
from governance.engine.formats.sql.catalog import Catalog
from governance.engine.formats.sql.script import Script
from governance.engine.formats.sql.sections import forward_part

_PART = re.compile(r"^[ \t]*--[ \t]*\+goose[ \t]+(up|down)\b", re.IGNORECASE | re.MULTILINE)


def claims(folder: Folder) -> list[str]:
    return [name for name in numbered.with_leading_number(folder) if _PART.search(folder.text(name))]


def plan(folder: Folder, catalog: Catalog) -> list[Script]:
    home = folder.home(map(dirname, claims(folder)))
    names = folder.by_version((name for name in claims(folder) if dirname(name) == home), _version)
    return [folder.script(name, lambda text: forward_part(text, _PART)) for name in names]


def _version(name: str) -> int:
    return int(re.split(r"\D", basename(name))[0])
