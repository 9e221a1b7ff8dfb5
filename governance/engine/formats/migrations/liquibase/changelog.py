"""Follows a changelog's includes, and lists its changesets with their properties filled in."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from governance.engine.errors import InputError
from governance.engine.files.text import check_size
from governance.engine.formats.changelogs import is_formatted_sql
from governance.engine.formats.migrations.folder import Folder
from governance.engine.formats.migrations.liquibase import formatted
from governance.engine.formats.migrations.liquibase.elements import ROOT, Element, read_xml, read_yaml
from governance.engine.formats.migrations.liquibase.filters import Run, listed
from governance.engine.formats.migrations.liquibase.locating import STRUCTURED, Locator
from governance.engine.formats.sql.catalog import Catalog
from governance.engine.limits import MAX_MIGRATION_BYTES

_PROPERTY = re.compile(r"\$\{([^{}]{1,200})\}")
_SETTING = re.compile(r"^[ \t]*([\w.-]+)[ \t]*[=:][ \t]*(.*?)[ \t]*$", re.MULTILINE)
_HARMLESS = ("preConditions", "removeChangeSetProperty", "comment")


@dataclass(frozen=True)
class Scope:
    """What the changelogs that include a changeset pass down to it."""

    chain: tuple[str, ...] = ()  # their files, the outermost first
    is_taken: bool = True
    labels: frozenset[str] = frozenset()
    quoting: str = ""


@dataclass
class Changeset:
    file: str
    element: Element
    is_taken: bool  # by the run's contexts and labels, and not ignored
    quotes_all: bool

    @property
    def id(self) -> str:
        return f"{self.element.get('author')}:{self.element.get('id')}"


def parse(name: str, folder: Folder) -> Element:
    text, file = folder.text(name), folder.path(name)
    if is_formatted_sql(text):
        return formatted.read(text)
    if text.lstrip().startswith("<"):
        return read_xml(text, file)
    if name.lower().endswith(STRUCTURED) or name == folder.entry:
        return read_yaml(text, file)
    whole_file = Element("sql", 1, text=text, text_line=1)
    return Element(ROOT, 1, children=[Element("changeSet", 1, {"id": "raw", "author": "includeAll"}, [whole_file])])


def settings(text: str) -> dict[str, str]:
    """A Java properties file."""
    return dict(_SETTING.findall(text))


@dataclass
class Reader:
    folder: Folder
    run: Run
    catalog: Catalog
    locator: Locator
    properties: dict[str, str] = field(default_factory=dict)
    local_properties: dict[str, dict[str, str]] = field(default_factory=dict)
    has_filters: bool = False  # whether anything names a context or a label
    _seen: set[tuple[str, bool, frozenset[str]]] = field(default_factory=set)
    _size: int = 0

    def changesets(self, name: str, scope: Scope) -> Iterator[Changeset]:
        """A file that is included twice runs once."""
        if (name, scope.is_taken, scope.labels) in self._seen:
            return
        self._seen.add((name, scope.is_taken, scope.labels))
        self.folder.accounted.add(name)
        self.catalog.spend(1000)
        root = parse(name, self.folder)
        inner = self._within(replace(scope, chain=(*scope.chain, name)), replace(root, children=[]))
        yield from self._members(root, inner)

    def _members(self, parent: Element, scope: Scope) -> Iterator[Changeset]:
        name = scope.chain[-1]
        for written in parent.children:
            element = self.filled_in(written, name)
            if element.name == "changeSet":
                own = self._within(scope, element)
                is_taken = own.is_taken and self.run.takes_labels(own.labels)
                yield Changeset(name, element, is_taken, quotes_all=own.quoting == "QUOTE_ALL_OBJECTS")
            elif element.name == "property":
                self._define(element, name)
            elif element.name in ("include", "includeAll"):
                yield from self._include(element, scope)
            elif element.name == "modifyChangeSets":
                yield from self._members(written, scope)
            elif element.name not in _HARMLESS:
                raise self._error(f"{element.name[:60]} is not something that a changelog holds.", element, name)

    def _within(self, scope: Scope, element: Element) -> Scope:
        self.has_filters |= bool(element.get("contextFilter", "context", "contexts", "labels"))
        return replace(
            scope,
            is_taken=scope.is_taken and self.run.takes_context(element) and not element.flag("ignore"),
            labels=scope.labels | listed(element.get("labels")),
            quoting=element.get("objectQuotingStrategy") or scope.quoting,
        )

    def _include(self, element: Element, scope: Scope) -> Iterator[Changeset]:
        changelog = scope.chain[-1]
        for name in included(element, changelog, self.locator):
            if name in scope.chain:
                cycle = " includes ".join((*scope.chain[scope.chain.index(name) :], name))
                raise self._error(f"These changelogs include each other in a cycle: {cycle}.", element, changelog)
            yield from self.changesets(name, replace(self._within(scope, element), quoting=""))

    def _define(self, element: Element, changelog: str) -> None:
        """The first value that a property is given stays."""
        if not self.run.takes(element):
            return
        values = {element.get("name"): element.attributes.get("value", "")}
        if element.get("file"):
            file = self.locator.file(element, "file", changelog, required=element.flag("errorIfMissing", True))
            values = settings(self.folder.text(file)) if file else {}
        known = self.properties if element.flag("global", True) else self.local_properties.setdefault(changelog, {})
        for name, value in values.items():
            known.setdefault(name, value)

    def filled_in(self, element: Element, changelog: str) -> Element:
        self.catalog.spend(10)
        return replace(
            element,
            attributes={name: self.expanded(value, changelog) for name, value in element.attributes.items()},
            children=[self.filled_in(child, changelog) for child in element.children],
            text=self.expanded(element.text, changelog),
        )

    def expanded(self, text: str, changelog: str) -> str:
        """A property with no value stays as it is written."""

        def value_of(found: re.Match[str]) -> str:
            value = self.properties.get(found[1], self.local_properties.get(changelog, {}).get(found[1], found[0]))
            self._size += len(value)
            check_size(self._size, file=self.folder.path(changelog), limit=MAX_MIGRATION_BYTES)
            return value

        return _PROPERTY.sub(value_of, text)

    def _error(self, message: str, element: Element, changelog: str) -> InputError:
        return InputError(message, file=self.folder.path(changelog), line=element.line)


def included(element: Element, changelog: str, locator: Locator) -> list[str]:
    if element.name == "includeAll":
        return locator.files_under(element, changelog)
    found = locator.file(element, "file", changelog, required=element.flag("errorIfMissing", True))
    return [found] if found else []
