"""A folder of migrations, replayed as its own tool would run it.

Each tool is a module with `claims(folder)`, the files that bear its signs, and `plan(folder, catalog)`, the scripts
that it runs, in order. One whose files name the database also has `dialect(folder)`.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from governance.engine.errors import ASSUMED, NOT_RUN, InputError, Problem
from governance.engine.files.text import read_text
from governance.engine.formats import NEEDS_A_DATABASE, Imported, migration_options
from governance.engine.formats.draft import Draft
from governance.engine.formats.migration_options import TOOLS
from governance.engine.formats.migrations import (
    code,
    dbmate,
    diesel,
    flyway,
    golang_migrate,
    goose,
    liquibase,
    numbered,
    prisma,
    sqitch,
)
from governance.engine.formats.migrations.folder import Folder, some
from governance.engine.formats.migrations.liquibase.locating import STRUCTURED
from governance.engine.formats.selection import Selection
from governance.engine.formats.sql import dialects
from governance.engine.formats.sql.catalog import Catalog
from governance.engine.formats.sql.doubts import with_reviews
from governance.engine.formats.sql.finish import finish
from governance.engine.formats.sql.script import replay

# The surest signs come first: a plan or a changelog, then marks in the text, then names.
_MODULES: dict[str, ModuleType] = {
    "sqitch": sqitch,
    "liquibase": liquibase,
    "goose": goose,
    "dbmate": dbmate,
    "prisma": prisma,
    "diesel": diesel,
    "flyway": flyway,
    "golang-migrate": golang_migrate,
    "numbered": numbered,
}
_LIST_THEIR_FILES = ("sqitch", "liquibase")  # so a number in a name means nothing to them


def read_folder(
    path: Path | str, *, dialect: str | None = None, with_past: bool = False, only: Selection | None = None
) -> Imported:
    return _replay(Folder.on_disk(Path(path)), dialect, Draft(str(path), with_past=with_past, only=only))


def read_files(files: Mapping[str, str], *, dialect: str | None = None) -> Imported:
    """The same for uploads, given as file names and their texts."""
    return _replay(Folder.of_texts(files), dialect, Draft())


def read_changelog(
    path: Path | str, *, dialect: str | None = None, with_past: bool = False, only: Selection | None = None
) -> Imported:
    """One Liquibase changelog, and the files beside it that it includes."""
    folder = Folder.around(str(path), read_text(path), on_disk=True)
    return _replay(folder, dialect, Draft(str(path), with_past=with_past, only=only))


def read(text: str, *, file: str = "", dialect: str | None = None) -> Imported:
    """One Liquibase changelog that was pasted or uploaded, and so can include nothing."""
    return _replay(Folder.around(file, text, on_disk=False), dialect, Draft(file))


def has_a_tool(path: Path) -> bool:
    folder = Folder.on_disk(path)
    try:
        return bool(folder.scripts() and migration_options.current().tool) or _detect(folder) != "numbered"
    except InputError:
        return False  # such as a whole repository, which has too many files


def _replay(folder: Folder, dialect: str | None, draft: Draft) -> Imported:
    whole = draft.file
    stated = "liquibase" if folder.entry is not None else migration_options.current().tool
    tool = stated or _detect(folder)
    module = _MODULES[tool]
    dialect = dialect or (module.dialect(folder) if hasattr(module, "dialect") else "")
    folder.is_dialect_guessed = not dialect
    catalog = Catalog(dialects.named(dialect) if dialect else _guess_dialect(folder), draft)
    ran = set()
    for script in module.plan(folder, catalog):
        ran.add(script.file)
        replay(script, catalog)
    if not ran and draft.with_past and code.migrations(folder) and not folder.scripts():
        return _only_doubts(folder, catalog)
    if not ran:
        raise _nothing_ran(folder, tool)
    if folder.entry is None:
        _account_for_the_rest(folder, tool, catalog, is_assumed=not stated)
    draft.file, draft.has_lines = whole, ran == {whole}
    draft.warnings.insert(0, Problem(ASSUMED, _assumption(folder, tool, catalog, is_assumed=not stated), file=whole))
    return finish(catalog, folder.texts_read())


def _only_doubts(folder: Folder, catalog: Catalog) -> Imported:
    """Code shows no tables, but what it may harm counts against those of another schema."""
    draft = catalog.draft
    code.weigh(folder, catalog)
    draft.warnings = with_reviews(draft.warnings, folder.texts_read(), catalog.reviewed)
    return replace(draft.finish([], id="migrations"), may_lack_tables=True)


def _detect(folder: Folder) -> str:
    for tool, module in _MODULES.items():
        if module.claims(folder):
            return tool
    return "numbered"


def _guess_dialect(folder: Folder) -> str:
    names = numbered.forward(folder) if folder.entry is None else [folder.entry]
    return dialects.guess("\n".join(folder.text(name) for name in names if not name.lower().endswith(STRUCTURED)))


def _nothing_ran(folder: Folder, tool: str) -> InputError:
    if in_code := code.migrations(folder):
        return folder.error(f"These migrations are written in code ({some(in_code)}). {NEEDS_A_DATABASE}")
    if tool == "numbered" and not folder.scripts():
        return folder.error("There is no SQL migration here. Files ending in .sql, or a changelog, were expected.")
    return folder.error(
        f"Read as {TOOLS[tool]} migrations, nothing here would run. Give another folder, or {folder.how_to_choose}."
    )


def _account_for_the_rest(folder: Folder, tool: str, catalog: Catalog, *, is_assumed: bool) -> None:
    """What the tool neither runs nor knows as harmless is an error if it is another tool's, and else is reported."""
    unknown = {*folder.scripts(), *liquibase.claims(folder)} - folder.accounted
    left = sorted(name for name in unknown if not numbered.undoes(name, folder))
    if left and is_assumed:
        _refuse_mixture(folder, tool, set(left))
    if left:
        message = f"{TOOLS[tool]} does not run {some(left)}, so {'they were' if left[1:] else 'it was'} not replayed."
        catalog.draft.report(Problem(NOT_RUN, message, file=folder.place))
    code.weigh(folder, catalog)


def _refuse_mixture(folder: Folder, tool: str, left: set[str]) -> None:
    left -= set(_MODULES[tool].claims(folder))
    for other, module in _MODULES.items():
        if other == "numbered" and tool in _LIST_THEIR_FILES:
            continue
        if theirs := sorted(left.intersection(module.claims(folder))):
            raise folder.error(
                f"It cannot be told which tool runs these migrations. Some are for {TOOLS[tool]}, which would not run "
                f"{some(theirs)}; that looks like {TOOLS[other]}. Keep them apart, or {folder.how_to_choose}."
            )


def _assumption(folder: Folder, tool: str, catalog: Catalog, *, is_assumed: bool) -> str:
    sentences = [f"Read as {TOOLS[tool]} migrations, in {catalog.dialect} SQL.", *folder.assumptions]
    if is_assumed:
        sentences.append(f"If another tool runs them, {folder.how_to_choose}.")
    return " ".join(sentences)
