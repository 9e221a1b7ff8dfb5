"""Liquibase runs the changesets of one changelog, in the order of its includes."""

import re
from collections.abc import Iterator

from governance.engine.errors import InputError
from governance.engine.formats import migration_options
from governance.engine.formats.changelogs import is_changelog, is_formatted_sql
from governance.engine.formats.migrations import numbered
from governance.engine.formats.migrations.folder import Folder, some
from governance.engine.formats.migrations.liquibase import changelog
from governance.engine.formats.migrations.liquibase.changelog import Reader, Scope
from governance.engine.formats.migrations.liquibase.changesets import Runner
from governance.engine.formats.migrations.liquibase.elements import Element
from governance.engine.formats.migrations.liquibase.filters import Run
from governance.engine.formats.migrations.liquibase.locating import STRUCTURED, Locator
from governance.engine.formats.migrations.liquibase.preconditions import Preconditions
from governance.engine.formats.sql import dialects
from governance.engine.formats.sql.catalog import Catalog
from governance.engine.formats.sql.script import Script

_RUN_ORDER = {"first": -1, "last": 1}


def claims(folder: Folder) -> list[str]:
    in_sql = [name for name in folder.scripts() if is_formatted_sql(folder.text(name))]
    return _structured(folder) + in_sql


def dialect(folder: Folder) -> str:
    address = re.match(r"jdbc:(\w+)", _setting(folder, "url"))
    return dialects.known(address[1]) if address else ""


def plan(folder: Folder, catalog: Catalog) -> Iterator[Script]:
    stated = migration_options.current()
    contexts = stated.contexts or _setting(folder, "contextfilter", "contexts")
    run = Run(contexts, stated.labels or _setting(folder, "labelfilter", "labels"), catalog.dialect)
    reader = Reader(folder, run, catalog, Locator(folder))
    for key, value in _settings(folder).items():
        if key.startswith("parameter."):
            reader.properties[key.removeprefix("parameter.")] = value
    changesets = [each for root in _roots(folder) for each in reader.changesets(root, Scope())]
    if reader.has_filters:
        folder.assumptions.append(_filters_taken(run))
    runner = Runner(reader, Preconditions(catalog, run, reader.properties))
    for changeset in sorted(changesets, key=lambda each: _RUN_ORDER.get(each.element.get("runOrder").lower(), 0)):
        yield from runner.scripts(changeset)


def _structured(folder: Folder) -> list[str]:
    return [name for name in folder.names if name.lower().endswith(STRUCTURED) and _is_changelog(name, folder)]


def _is_changelog(name: str, folder: Folder) -> bool:
    try:
        return is_changelog(folder.read(name))
    except InputError:
        if "changelog" in name.lower():
            raise
        return False  # if a changelog includes it, it is read again and the error is given then


def _settings(folder: Folder) -> dict[str, str]:
    files = folder.called("liquibase.properties") if folder.entry is None else []
    return changelog.settings(folder.text(files[0])) if len(files) == 1 else {}


def _setting(folder: Folder, *names: str) -> str:
    """Liquibase takes `changeLogFile`, `changelog-file` and `liquibase.command.changelogFile` alike."""
    given = {
        key.lower().replace("-", "").removeprefix("liquibase.command."): value
        for key, value in _settings(folder).items()
    }
    return next((given[name] for name in names if given.get(name)), "")


def _roots(folder: Folder) -> list[str]:
    """The changelog that no other includes. Formatted SQL with none above it runs in the order of its names."""
    if folder.entry is not None:
        return [folder.entry]
    if named := _setting(folder, "changelogfile"):
        setting = Element("changeLogFile", 1, {"file": named})
        return changelog.included(setting, folder.called("liquibase.properties")[0], Locator(folder))
    structured = _structured(folder)
    if not structured:
        return numbered.in_order(folder)
    includes = {name: _includes(name, folder) for name in structured}
    included = {each for name, found in includes.items() for each in found or () if each != name}
    roots = [name for name in structured if name not in included] or structured[:1]  # a cycle shows as it is read
    masters = [name for name in roots if includes[name] is not None] or roots
    if len(masters) > 1:
        raise folder.error(
            f"The order of these changelogs cannot be told, since none includes the others: {some(masters)}. "
            "Give the path of the one that Liquibase is started with."
        )
    return masters


def _includes(name: str, folder: Folder) -> list[str] | None:
    """The files that a changelog includes, as far as they can be found. None where it has no include."""
    members = changelog.parse(name, folder).children
    members = members + [inner for each in members if each.name == "modifyChangeSets" for inner in each.children]
    includes = [each for each in members if each.name in ("include", "includeAll")]
    found = []
    for each in includes:
        each.attributes |= {"errorIfMissing": "false", "errorIfMissingOrEmpty": "false"}
        found += changelog.included(each, name, Locator(folder))
    return found if includes else None


def _filters_taken(run: Run) -> str:
    contexts = f"the contexts {run.contexts}" if run.contexts else "every context"
    labels = f"the labels {run.labels}" if run.labels else "every label"
    return f"It was run with {contexts} and {labels}."
