"""The edits that the field table offers. Each takes a document's text and returns the new text."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from governance.engine.contract import Field
from governance.engine.editing.draft import Draft, Node, name_key, one_or_many, put, put_custom
from governance.engine.editing.references import References
from governance.engine.errors import InputError
from governance.engine.formats.odcs import is_owner, values
from governance.engine.formats.odcs.identity import parse_version
from governance.engine.formats.odcs.schema import FIELD_LISTS, LOGICAL_TYPES
from governance.engine.paths import ITEMS, FieldPath, format_path

_FAMILIES = {"integer": "number", "timestamp": "date"}  # types that take the same options


def add_field(
    text: str,
    parent: FieldPath,
    *,
    name: str,
    logical_type: str,
    physical_type: str = "",
    required: bool = False,
    description: str = "",
) -> str:
    """Append a field. With no parent it joins the only table, which is made if the contract has none."""
    draft = Draft(text)
    field = {"name": name.strip(), "logicalType": _logical_type(logical_type), "physicalType": physical_type.strip()}
    node = {key: value for key, value in {**field, "required": required, "description": description}.items() if value}
    if not parent and not draft.contract.tables:
        draft.children(()).append({"name": draft.contract.slug, "properties": [node]})
        return draft.text()
    parent = _container(draft, parent)
    _require_free(draft, parent, name.strip())
    draft.children(parent).append(node)
    return draft.text()


def _container(draft: Draft, path: FieldPath) -> FieldPath:
    if not path and len(draft.contract.tables) > 1:
        raise InputError("This contract has several tables. Say which one the field belongs to.")
    element = draft.element(path or draft.contract.tables[0].path)
    if items := draft.contract.find((*element.path, ITEMS)):
        return _container(draft, items.path)
    if isinstance(element, Field) and element.logical_type not in ("object", ""):
        raise InputError(f"{format_path(element.path)} is not an object, so it cannot hold fields.")
    return element.path


def _logical_type(written: str) -> str:
    if written.strip().lower() not in LOGICAL_TYPES:
        raise InputError(f"{written[:60]!r} is not a logical type. Choose from {', '.join(LOGICAL_TYPES)}.")
    return written.strip().lower()


def _require_free(draft: Draft, parent: FieldPath, name: str) -> None:
    if not name or name == ITEMS or not name.isprintable():
        raise InputError("A name must be one line of text, and cannot be empty or [].")
    if draft.contract.find((*parent, name)):
        raise InputError(f"{format_path((*parent, name))} already exists. Choose another name.")


def _named(draft: Draft, path: FieldPath) -> Node:
    node = draft.node(path)
    parent = draft.node(path[:-1]) if len(path) > 1 else {}
    if path[-1] == ITEMS or (isinstance(parent.get("map"), dict) and parent["map"].get(path[-1]) is node):
        raise InputError(f"{format_path(path)} is part of a type. Change {format_path(path[:-1])} instead.")
    return node


def rename_field(text: str, path: FieldPath, new_name: str) -> str:
    """Rename a field or a table. `renamedFrom` lists its earlier names, the first one first."""
    draft, new_name = Draft(text), new_name.strip()
    node, element = _named(draft, path), draft.element(path)
    if new_name == element.name:
        return text
    _require_free(draft, path[:-1], new_name)
    References(draft, path, new_name).follow()
    node[name_key(node)] = new_name
    if element.physical_name and (len(path) > 1 or element.physical_name.lower() == element.name.lower()):
        shouted = element.physical_name.isupper() and not element.name.isupper()
        node["physicalName"] = new_name.upper() if shouted else new_name
    # Every earlier name stays, since the text does not say which of them the published version has.
    earlier = [*element.renamed_from, element.name]
    put_custom(node, "renamedFrom", one_or_many(earlier[: earlier.index(new_name)] if new_name in earlier else earlier))
    return draft.text()


def declare_rename(text: str, path: FieldPath, old_name: str) -> str:
    """Record the author's word that this field is the one that was called `old_name`."""
    draft = Draft(text)
    if draft.contract.find((*path[:-1], old_name)):
        raise InputError(f"{format_path((*path[:-1], old_name))} is still in the contract, so it was not renamed.")
    names = dict.fromkeys((*draft.element(path).renamed_from, old_name))
    put_custom(_named(draft, path), "renamedFrom", one_or_many(list(names)))
    return draft.text()


def retype_field(text: str, path: FieldPath, *, logical_type: str, physical_type: str = "") -> str:
    """Change a type. Options and children that only the old type could have go with it."""
    draft = Draft(text)
    node, old, new = draft.node(path), _field(draft, path).logical_type, _logical_type(logical_type)
    if old and _FAMILIES.get(old, old) != _FAMILIES.get(new, new):
        for child in draft.element(path).fields:
            References(draft, child.path, None).follow()
        for key in ("logicalTypeOptions", "items", "map", *FIELD_LISTS):
            node.pop(key, None)
    if (old, draft.element(path).physical_type) != (new, physical_type.strip()):
        put_custom(node, "precision", None)
        put_custom(node, "scale", None)
    node.pop("type", None)
    node["logicalType"] = new
    put(node, "physicalType", physical_type.strip())
    return draft.text()


def _field(draft: Draft, path: FieldPath) -> Field:
    if not isinstance(element := draft.element(path), Field):
        raise InputError(f"{format_path(path)} is a table. Choose one of its fields.")
    return element


def describe_field(text: str, path: FieldPath, *, description: str, required: bool, classification: str) -> str:
    draft = Draft(text)
    node, field = draft.node(path), _field(draft, path)
    description = description.replace("\r\n", "\n").strip()
    if description != field.description:
        put(node, "description", description)
    if classification.strip() != field.classification:
        put(node, "classification", classification.strip())
    if required != field.required:
        make_nullable(node)
        put(node, "required", required)
    return draft.text()


def make_nullable(node: Node) -> None:
    for key in ("required", "nullable", "isNullable"):
        node.pop(key, None)


def remove_field(text: str, path: FieldPath) -> str:
    """Remove a field or a table, with the service levels, keys and relationships that name it."""
    draft = Draft(text)
    node = _named(draft, path)
    References(draft, path, None).follow()
    siblings = draft.children(path[:-1])
    siblings[:] = [each for each in siblings if each is not node]
    return draft.text()


class Mark(NamedTuple):
    """What a deprecated field or table says of its end."""

    sunset: date | None
    replaced_by: tuple[str, ...]


def deprecate_field(
    text: str, path: FieldPath, *, sunset: date | None, replaced_by: Sequence[str | FieldPath] = ()
) -> str:
    names = tuple(each if isinstance(each, str) else format_path(each) for each in replaced_by)
    return set_marks(text, {path: Mark(sunset, names)})


def undeprecate_field(text: str, path: FieldPath) -> str:
    return set_marks(text, {path: None})


def set_marks(text: str, marks: Mapping[FieldPath, Mark | None]) -> str:
    """Mark each path as deprecated or, for None, as not."""
    draft = Draft(text)
    for path, mark in marks.items():
        node = draft.node(path)
        if mark is None:
            unmark(node)
            continue
        put_custom(node, "deprecated", None)
        node["deprecated"] = True
        put_custom(node, "sunset", mark.sunset and str(mark.sunset))
        put_custom(node, "replacedBy", one_or_many(list(mark.replaced_by)))
    return draft.text()


def unmark(node: Node) -> None:
    node.pop("deprecated", None)
    for name in ("deprecated", "sunset", "replacedBy"):
        put_custom(node, name, None)


def set_version(text: str, version: object) -> str:
    if not parse_version(str(version)):
        raise InputError(f"The version {str(version)[:60]!r} is not a semantic version. Write one like 1.0.0.")
    draft = Draft(text)
    draft.data["version"] = str(version)
    return draft.text()


def set_owner(text: str, owner: str) -> str:
    """Make this the only owner. Other members of the team stay."""
    draft = Draft(text)
    if not (owner := owner.strip()):
        raise InputError("An owner needs a name or an email address.")
    if draft.contract.owners == (owner,):
        return text
    members = _members(draft.data)
    members[:] = [each for each in members if not is_owner(each)]
    members.insert(0, {"username": owner, "role": "owner"})
    put_custom(draft.data, "owner", None)
    return draft.text()


def _members(document: Node) -> list[Node]:
    team = document.get("team")
    if team is None:
        team = [] if "3.0." in str(document.get("apiVersion")) else {}
    document["team"] = team = team if isinstance(team, list | dict) else {"name": team}
    if isinstance(team, list):
        return team
    team["members"] = values.listed(team.get("members"))
    return team["members"]


def relocate_table(text: str, table: str | FieldPath, physical_name: str) -> str:
    """Give a table its own place, as a new major version needs in order to run beside the old one."""
    draft = Draft(text)
    path = (table,) if isinstance(table, str) else table
    node = draft.node(path)
    if name_key(node) == "physicalName":
        node["name"] = path[-1]
    put(node, "physicalName", physical_name.strip())
    return draft.text()
