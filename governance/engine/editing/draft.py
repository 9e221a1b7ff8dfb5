"""An ODCS document that is being edited, and ways around its tables, fields and custom properties."""

from collections.abc import Iterator
from typing import Any

from governance.engine.contract import Element
from governance.engine.editing.data import copied
from governance.engine.editing.layout import rewrite
from governance.engine.errors import InputError
from governance.engine.files.text import clean
from governance.engine.formats.odcs import read_contract, values
from governance.engine.formats.odcs.entry import as_entries
from governance.engine.formats.odcs.schema import FIELD_LISTS
from governance.engine.formats.yaml_io import load_yaml
from governance.engine.paths import ITEMS, FieldPath, format_path

Node = dict[str, Any]


class Draft:
    def __init__(self, text: str) -> None:
        self.original = text
        self.contract = read_contract(load_yaml(text))  # as it was before the edit
        self.data: Node = copied(self.contract.document)

    def text(self) -> str:
        """The edited text. An edit that would leave it unreadable is refused."""
        result = clean(rewrite(self.original, self.data))
        read_contract(load_yaml(result))
        return result

    def element(self, path: FieldPath) -> Element:
        if found := self.contract.find(path):
            return found
        raise InputError(f"{self.contract.slug} has no table or field {format_path(path)[:200]!r}.")

    def node(self, path: FieldPath) -> Node:
        self.element(path)
        node = self.data
        for part in path:
            node = self._child(node, part)
        return node

    def _child(self, parent: Node, name: str) -> Node:
        if parent is self.data or any(parent.get(key) for key in FIELD_LISTS):
            for each in self._entries(parent):
                if name_of(each) == name:
                    return each
        holder, key = (parent, "items") if name == ITEMS else (parent["map"], name)
        if isinstance(holder[key], str):
            holder[key] = {"type": holder[key]}
        return holder[key]

    def children(self, path: FieldPath) -> list[Node]:
        """The list of an element's fields, or of the contract's tables, to change in place."""
        return self._entries(self.node(path) if path else self.data)

    def _entries(self, parent: Node) -> list[Node]:
        if parent is self.data:
            return entries(parent, "schema", "name")
        return entries(parent, next((key for key in FIELD_LISTS if parent.get(key) is not None), "properties"), "name")


def entries(node: Node, key: str, named_by: str) -> list[Any]:
    """One of ODCS's lists, made if absent. One that was written as a mapping becomes the standard's list."""
    if not isinstance(node.get(key), list):
        node[key] = as_entries(node.get(key), named_by)
    return node[key]


def name_key(node: Node) -> str:
    return next((key for key in ("name", "column", "table", "physicalName") if node.get(key) not in (None, "")), "name")


def name_of(node: Node) -> str:
    return values.text(node.get(name_key(node), ""))


def mappings_in(value: Any) -> Iterator[Node]:
    if isinstance(value, dict):
        yield value
    for each in list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from mappings_in(each)


def put(node: Node, key: str, value: Any) -> None:
    """Set a key, or remove it for an empty value."""
    if value:
        node[key] = value
    else:
        node.pop(key, None)


def _holder(node: Node, name: str) -> tuple[Node, str] | None:
    properties = node.get("customProperties")
    if isinstance(properties, dict) and name in properties:
        return properties, name
    for each in values.listed(properties):
        if isinstance(each, dict) and each.get("property") == name:
            return each, "value"
    return (node, name) if name in node else None


def custom(node: Node, name: str) -> Any:
    found = _holder(node, name)
    return found[0].get(found[1]) if found else None


def put_custom(node: Node, name: str, value: Any) -> None:
    """Set a custom property, or remove it for an empty value."""
    found = _holder(node, name)
    if found and (value or found[0] is node):
        put(*found, value)
    elif value:
        _custom_list(node).append({"property": name, "value": value})
    elif found:
        kept = [each for each in _custom_list(node) if not (isinstance(each, dict) and each.get("property") == name)]
        put(node, "customProperties", kept)


def _custom_list(node: Node) -> list[Any]:
    written = node.get("customProperties")
    if isinstance(written, dict) and "property" not in written:
        written = [{"property": name, "value": value} for name, value in written.items()]
    node["customProperties"] = values.listed(written)
    return node["customProperties"]


def one_or_many(names: list[str]) -> str | list[str]:
    return names[0] if len(names) == 1 else names
