"""Migrations that are written in code. They cannot be replayed, so each is a doubt unless it plainly only adds."""

import re
from pathlib import PurePosixPath

from governance.engine.errors import NOT_RUN, InputError, Problem
from governance.engine.formats.migrations import numbered
from governance.engine.formats.migrations.code import alembic, django, other, rails
from governance.engine.formats.migrations.code.indexes import Indexes
from governance.engine.formats.migrations.code.operations import Operation
from governance.engine.formats.migrations.folder import SQL_SUFFIXES, Folder, some
from governance.engine.formats.sql import doubts
from governance.engine.formats.sql.catalog import Catalog

_TEMPLATES = (".j2", ".jinja", ".jinja2", ".tmpl", ".tpl", ".erb", ".ftl")
_NEVER_RUN = (
    ".md", ".txt", ".rst", ".csv", ".tsv", ".png", ".svg", ".pdf", ".conf", ".toml", ".bak", ".orig", ".pyc", ".map",
)  # fmt: skip
_DATA = (".json", ".yaml", ".yml", ".xml")
_NUMBERED = re.compile(r"[Vv]?\d|R__|m\d{6}")
_BY_PRODUCT = re.compile(r".*(?:snapshot|_test|\.Designer|\.d)")
_SIGNS = re.compile(r"\bdef upgrade\(|\bmigrations\.Migration\b|\bActiveRecord::Migration\b")


def migrations(folder: Folder) -> list[str]:
    names = [name for name in folder.names if name not in folder.accounted and not numbered.undoes(name, folder)]
    return [name for name in names if _is_migration(name, folder)]


def _is_migration(name: str, folder: Folder) -> bool:
    path = PurePosixPath(name)
    suffix = path.suffix.lower()
    if suffix in (*SQL_SUFFIXES, *_NEVER_RUN) or _BY_PRODUCT.fullmatch(path.stem):
        return False
    is_numbered = bool(
        _NUMBERED.match(path.name) or (path.stem in ("up", "migration") and _NUMBERED.match(path.parent.name))
    )
    if suffix in _DATA:
        return is_numbered and other.names_a_change(_text(name, folder))
    return is_numbered or suffix in _TEMPLATES or (suffix in (".py", ".rb") and bool(_SIGNS.search(folder.text(name))))


def _text(name: str, folder: Folder) -> str:
    """What cannot be read as text, such as a compiled class, counts as code that says nothing of itself."""
    try:
        return folder.text(name)
    except InputError:
        return ""


def weigh(folder: Folder, catalog: Catalog) -> None:
    texts = {name: _text(name, folder) for name in migrations(folder)}
    models = django.Models([text for text in texts.values() if django.wrote(text)], catalog)
    indexes = Indexes(texts.values(), catalog)
    additive = []
    for name, text in texts.items():
        operations = _operations(name, text, models, catalog)
        operations = [each._replace(reach=indexes.resolved(each.reach)) for each in operations]
        if operations:
            _doubt(operations, name, text, folder, catalog)
        else:
            additive.append(name)
    if additive:
        message = f"What {some(additive)} adds is not in the schema, since code is not replayed. It takes nothing away."
        catalog.draft.report(Problem(NOT_RUN, message, file=folder.place))


def _operations(name: str, text: str, models: django.Models, catalog: Catalog) -> list[Operation]:
    """Those that may do more than add."""
    try:
        if django.wrote(text):
            return django.operations(text, models)
        if name.endswith(".py") and alembic.wrote(text):
            return alembic.operations(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return [Operation(None, "Python that cannot be read", doubts.ANYWHERE)]
    if name.endswith(".rb") and rails.wrote(text):
        return rails.operations(text)
    return [other.operation(text, {each.node.name.lower() for each in catalog.relations()})]


def _doubt(operations: list[Operation], name: str, text: str, folder: Folder, catalog: Catalog) -> None:
    """A review mark above an operation covers that one. Anywhere else in the file, it covers them all."""
    below_marks = {number + 1 for number, line in enumerate(text.split("\n"), 1) if doubts.is_marked(line)}
    if below_marks - {each.line for each in operations}:
        catalog.reviewed.add((folder.path(name), ""))
    catalog.draft.root.unmodelled.setdefault("migrations", []).append(PurePosixPath(name).name)
    for each in operations:
        catalog.start(folder.path(name), line=each.line)
        what = " ".join(each.text.split())[:120]
        catalog.doubt(f"This is not plain SQL, so it was not replayed, and it may change a table: {what}.", each.reach)
