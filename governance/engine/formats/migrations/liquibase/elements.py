"""One shape for a changelog, whether it is written in XML, YAML or JSON."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat

from governance.engine import limits
from governance.engine.errors import InputError
from governance.engine.formats.yaml_io import line_of, load_yaml

ROOT = "databaseChangeLog"
_LISTS = ("changes", "columns", "nestedPreconditions")  # YAML's wrappers round what XML nests directly


@dataclass
class Element:
    name: str
    line: int
    attributes: dict[str, str] = field(default_factory=dict)
    children: list[Element] = field(default_factory=list)
    text: str = ""
    text_line: int | None = None  # where the file holds the text line for line

    def get(self, *names: str) -> str:
        """The first of these that has a value, as an attribute or as a child with text."""
        for name in names:
            if value := self.attributes.get(name) or "".join(child.text for child in self.all(name)):
                return value.strip()
        return ""

    def flag(self, name: str, default: bool = False) -> bool:
        return self.get(name).lower() in ("true", "1", "yes", "on") if self.get(name) else default

    def all(self, name: str) -> list[Element]:
        return [child for child in self.children if child.name == name]

    def has(self, name: str) -> bool:
        return bool(self.get(name) or self.all(name))


def read_xml(text: str, file: str) -> Element:
    parser = expat.ParserCreate()
    stack = [Element("", 1)]

    def start(name: str, attributes: dict[str, str]) -> None:
        if len(stack) > limits.MAX_NESTING:
            refuse(f"This is nested too deeply: the limit is {limits.MAX_NESTING} levels.")
        element = Element(name.rpartition(":")[2], parser.CurrentLineNumber, attributes)
        stack[-1].children.append(element)
        stack.append(element)
        pieces.append([])

    def characters(data: str) -> None:
        stack[-1].text_line = stack[-1].text_line or parser.CurrentLineNumber
        pieces[-1].append(data)

    def end(_: str) -> None:
        stack.pop().text = "".join(pieces.pop())

    def refuse(message: str) -> None:
        raise InputError(message, file=file, line=parser.CurrentLineNumber)

    pieces: list[list[str]] = [[]]
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, characters
    parser.CommentHandler = lambda comment: pieces[-1].append("\n" * comment.count("\n"))
    parser.EntityDeclHandler = lambda *_: refuse("XML entities are not expanded. Use a Liquibase property instead.")
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise InputError(
            f"This is not valid XML: {expat.ErrorString(error.code)}.", file=file, line=error.lineno
        ) from None
    return _checked(stack[0], file)


def read_yaml(text: str, file: str) -> Element:
    document = Element("", 1)
    _fill(document, load_yaml(text, file=file))
    return _checked(document, file)


def _checked(document: Element, file: str) -> Element:
    if not document.all(ROOT):
        raise InputError(f"This is not a Liquibase changelog: it has no {ROOT}.", file=file, line=1)
    return document.all(ROOT)[0]


def _fill(element: Element, value: Any, *, only_children: bool = False) -> None:
    """A list's mappings are merged. A plain value is an attribute, except in a list of changes."""
    if isinstance(value, list):
        for item in value:
            _fill(element, item, only_children=only_children)
    elif isinstance(value, dict):
        for key, inner in value.items():
            if key in _LISTS and isinstance(inner, dict | list):
                _fill(element, inner, only_children=True)
            elif only_children or inner is None or isinstance(inner, dict | list):
                element.children.append(Element(key, line_of(value, key) or element.line))
                _fill(element.children[-1], inner)
            else:
                element.attributes[key] = _text(inner)
    elif value is not None and only_children:
        element.children.append(Element(_text(value), element.line))
    elif value is not None:
        element.text = ",".join(filter(None, (element.text, _text(value))))


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
