"""A deprecation as the last sentence of a description, for formats that hold nothing else."""

import re

from governance.engine.contract import Element
from governance.engine.formats.draft import Node

_NOTE = re.compile(r"(?:^|\s)Deprecated(?:, sunset (\d{4}-\d\d-\d\d))?(?:, use ([^\n]{1,500}) instead)?\.\Z")


def described(element: Element) -> str:
    if not element.deprecated:
        return element.description
    sunset = f", sunset {element.sunset}" if element.sunset else ""
    replacement = f", use {' and '.join(element.replaced_by)} instead" if element.replaced_by else ""
    return f"{element.description} Deprecated{sunset}{replacement}.".lstrip()


def read_note(node: Node) -> None:
    if note := _NOTE.search(node.description.strip()):
        node.description, node.deprecated = node.description.strip()[: note.start()], True
        if note[1]:
            node.custom["sunset"] = note[1]
        if note[2]:
            node.custom["replacedBy"] = note[2].split(" and ")


def lifecycle(element: Element) -> dict[str, object]:
    """The same as keys, for formats that allow their own."""
    keys = {"sunset": element.sunset and element.sunset.isoformat(), "replacedBy": list(element.replaced_by)}
    return {"deprecated": True} | {key: value for key, value in keys.items() if value} if element.deprecated else {}


def read_lifecycle(node: Node, source: dict[str, object]) -> None:
    node.deprecated = node.deprecated or bool(source.get("deprecated"))
    node.custom |= {key: source[key] for key in LIFECYCLE_KEYS[1:] if source.get(key)}


LIFECYCLE_KEYS = ("deprecated", "sunset", "replacedBy")
