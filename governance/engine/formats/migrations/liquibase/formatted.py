"""Reads Liquibase's formatted SQL, in which comments start the changesets, into the shape of any other changelog."""

import re
from collections.abc import Iterator

from governance.engine.formats.migrations.liquibase.elements import ROOT, Element

_CHANGESET = re.compile(r'\s*--\s*changeset\s+("[^"]+"|[^:]+):\s*("[^"]+"|\S+)(.*)', re.IGNORECASE)
_DIRECTIVE = re.compile(
    r"\s*--\s*(property|includeAll|include|preconditions|precondition-[a-z-]+)\s+(.*)", re.IGNORECASE
)
_IGNORE = re.compile(r"\s*--\s*ignoreLines:\s*(start|end|\d{1,6})", re.IGNORECASE)
_ATTRIBUTE = re.compile(r'(\w+):[ \t]*("[^"]*"|\S+)')
_SPELLINGS = {
    **{name.lower(): name for name in ("contextFilter", "runOrder", "endDelimiter", "splitStatements", "onFail")},
    **{name.lower(): name for name in ("relativeToChangelogFile", "errorIfMissing", "errorIfMissingOrEmpty")},
    "table": "tableName",
    "view": "viewName",
    "schema": "schemaName",
}
_PRECONDITIONS = {"precondition-table-exists": "tableExists", "precondition-view-exists": "viewExists"}


def read(text: str) -> Element:
    """Rollbacks are comments, so they stay in the text. What stands before the first changeset is never run."""
    root = Element(ROOT, 1)
    bodies: list[tuple[Element, list[str]]] = []
    for number, line in enumerate(_heeded(text), 1):
        if start := _CHANGESET.match(line):
            changeset = Element("changeSet", number, _attributes(start[3]))
            changeset.attributes |= {"author": start[1].strip('"'), "id": start[2].strip('"')}
            changeset.children.append(Element("sql", number + 1, _splitting(changeset), text_line=number + 1))
            root.children.append(changeset)
            bodies.append((changeset, []))
            continue
        if directive := _DIRECTIVE.match(line):
            _direct(directive[1].lower(), Element("", number, _attributes(directive[2])), root, bodies)
        if bodies:
            bodies[-1][1].append(line)
    for changeset, lines in bodies:
        changeset.children[0].text = "\n".join(lines)
    return root


def _heeded(text: str) -> Iterator[str]:
    """The lines, with those that `--ignoreLines` covers left blank."""
    left = 0.0
    for line in text.split("\n"):
        if mark := _IGNORE.match(line):
            extent = mark[1].lower()
            left = int(extent) if extent.isdecimal() else {"start": float("inf"), "end": 0}[extent]
            yield ""
        elif left:
            left -= 1
            yield ""
        else:
            yield line


def _attributes(text: str) -> dict[str, str]:
    return {_SPELLINGS.get(name.lower(), name.lower()): value.strip('"') for name, value in _ATTRIBUTE.findall(text)}


def _splitting(changeset: Element) -> dict[str, str]:
    return {name: changeset.get(name) for name in ("endDelimiter", "splitStatements")}


def _direct(kind: str, element: Element, root: Element, bodies: list[tuple[Element, list[str]]]) -> None:
    if not kind.startswith("precondition"):
        element.name = "includeAll" if kind == "includeall" else kind
        if element.get("name", "file", "path"):  # or else it is a remark that starts with such a word
            root.children.append(element)
        return
    if not bodies:
        return
    changeset = bodies[-1][0]
    if not changeset.all("preConditions"):
        changeset.children.append(Element("preConditions", element.line))
    conditions = changeset.all("preConditions")[0]
    if kind == "preconditions":
        conditions.attributes = element.attributes
    else:
        element.name = _PRECONDITIONS.get(kind, "sqlCheck")
        conditions.children.append(element)
