"""dbmate runs the `-- migrate:up` parts of each numbered file in one folder, with the names sorted as text."""

import re
from posixpath import basename, dirname

from governance.engine.formats.migrations import numbered
from governance.engine.formats.migrations.folder import Folder
from governance.engine.formats.sql.catalog import Catalog
from governance.engine.formats.sql.script import Script
from governance.engine.formats.sql.sections import forward_part

_PART = re.compile(r"^--[ \t]*migrate:(up|down)\b", re.MULTILINE)


def claims(folder: Folder) -> list[str]:
    return [name for name in numbered.with_leading_number(folder) if _PART.search(folder.text(name))]


def plan(folder: Folder, catalog: Catalog) -> list[Script]:
    home = folder.home(map(dirname, claims(folder)))
    names = folder.by_version((name for name in claims(folder) if dirname(name) == home), _version)
    folder.accounted.update(folder.called("schema.sql"))  # the dump that dbmate writes
    return [folder.script(name, lambda text: forward_part(text, _PART)) for name in sorted(names)]


def _version(name: str) -> str:
    return re.split(r"\D", basename(name))[0]
