"""Tables and their fields."""

from dataclasses import replace
from typing import Any

from governance.engine import limits
from governance.engine.contract import Field, ForeignKey, Table
from governance.engine.errors import Severity
from governance.engine.formats.odcs import values
from governance.engine.formats.odcs.entry import CUSTOM, Entry
from governance.engine.formats.odcs.options import read_limits
from governance.engine.formats.odcs.quality import read_allowed_values, read_quality
from governance.engine.paths import ITEMS, FieldPath, format_path

LOGICAL_TYPES = (
    "string",
    "date",
    "timestamp",
    "time",
    "number",
    "integer",
    "object",
    "array",
    "boolean",
    "map",
    "vector",
)
FIELD_LISTS = ("properties", "columns", "fields")
_LABELS = (
    "tags",
    "examples",
    "synonyms",
    "context",
    "authoritativeDefinitions",
    "criticalDataElement",
    "transformDescription",
    "transformSourceObjects",
)
_MISSPELT = frozenset(("isNullable", "nullable", "isUnique", "isPrimaryKey", "isPrimary", "primary", "type"))


def read_table(entry: Entry) -> Table:
    if entry.reading.by_table:
        entry.reading.fields = 0
    entry.respell("name", "table")
    path = _path(entry, (), _name(entry, "table"))
    if entry.take("logicalType", values.word, "object") != "object":
        entry.unread["logicalType"] = entry.source["logicalType"]
    fields, foreign_keys = _link(entry, path, _with_plain_key(_properties(entry, path)))
    unique_keys = entry.custom("uniqueKeys", lambda keys: tuple(map(values.texts, values.listed(keys))), ())
    quality = read_quality(entry)
    return Table(
        fields=fields, foreign_keys=foreign_keys, unique_keys=unique_keys, quality=quality, **_common(entry, path)
    )


def _name(entry: Entry, what: str) -> str:
    name = entry.text("name") or values.text(entry.left.get("physicalName", ""))
    if not name.strip():
        raise entry.error(f"This {what} has no name. Give it one, with `name:`.")
    if len(name) > limits.MAX_NAME_LENGTH:
        raise entry.error(f"This name is too long: the limit is {limits.MAX_NAME_LENGTH} characters.", "name")
    return name


def _path(entry: Entry, parent: FieldPath, name: str) -> FieldPath:
    path = (*parent, name)
    at_most = 2 * sum(map(len, path)) + 3 * len(path)  # spares nearly every field the cost of being written out
    if at_most > limits.MAX_PATH_LENGTH and len(format_path(path)) > limits.MAX_PATH_LENGTH:
        raise entry.error(f"This field's path is too long: the limit is {limits.MAX_PATH_LENGTH} characters.")
    return path


def _common(entry: Entry, path: FieldPath) -> dict[str, Any]:
    """What tables and fields share. It is read last, since what remains afterwards is `extra`."""
    found: dict[str, Any] = {
        "id": entry.text("id"),
        "physical_name": entry.text("physicalName"),
        "physical_type": entry.text("physicalType").strip(),
        "description": entry.text("description").strip(),
        "business_name": entry.text("businessName").strip(),
    }
    if entry.left:
        found |= _lifecycle(entry)
        entry.label(_LABELS)
    return {"name": path[-1], "path": path, "labels": entry.labels, "extra": entry.extra(), "line": entry.line, **found}


def _lifecycle(entry: Entry) -> dict[str, Any]:
    found = {
        "deprecated": entry.custom("deprecated", values.flag, False),
        "sunset": entry.custom("sunset", values.day),
        "replaced_by": entry.custom("replacedBy", values.texts, ()),
        "renamed_from": entry.custom("renamedFrom", values.texts, ()),
        "closed": entry.custom("closed", values.flag, False),
        "reserved": entry.custom("reserved", values.texts, ()),
    }
    if CUSTOM + "sunset" in entry.unread or "sunset" in entry.unread:
        entry.warn("bad-sunset", "This sunset is not a date, so no notice could name it.", "sunset", Severity.ERROR)
    return found


def _properties(parent: Entry, path: FieldPath) -> tuple[Field, ...]:
    parent.respell(*FIELD_LISTS)
    fields = []
    for source in parent.children("properties", "name"):
        entry = parent.inner(source, "A field")
        entry.respell("name", "column")
        fields.append(_field(entry, path, _name(entry, "field")))
    return tuple(fields)


def _field(entry: Entry, parent: FieldPath, name: str) -> Field:
    entry.reading.fields += 1
    if entry.reading.fields > limits.MAX_FIELDS:
        raise entry.error(f"This contract has too many fields: the limit is {limits.MAX_FIELDS:,}.")
    path = _path(entry, parent, name)
    if not _MISSPELT.isdisjoint(entry.left):
        _respell(entry)
    logical_type = entry.take("logicalType", values.word, "")
    if entry.custom("untyped", values.flag) and logical_type == "string":  # an importer had to name some type
        logical_type = ""
    bounds, present = read_limits(entry)
    allowed, quality = read_allowed_values(entry, logical_type, read_quality(entry))
    return Field(
        logical_type=logical_type,
        limits=bounds,
        allowed_values=allowed,
        quality=quality,
        required=entry.flag("required"),
        fields=_children(entry, path, present),
        **_constraints(entry),
        **_common(entry, path),
    )


def _respell(entry: Entry) -> None:
    entry.respell("unique", "isUnique")
    entry.respell("primaryKey", "isPrimaryKey", "isPrimary", "primary")
    entry.respell("logicalType" if str(entry.left.get("type")).lower() in LOGICAL_TYPES else "physicalType", "type")
    for key in ("isNullable", "nullable"):
        if "required" not in entry.left and (nullable := entry.take(key, values.flag)) is not None:
            entry.left["required"] = not nullable
            entry.warn("nonstandard", f"{key} was read as the opposite of required, which is ODCS's word.", key)


def _constraints(entry: Entry) -> dict[str, Any]:
    if not entry.left:
        return {}
    if entry.flag("partitioned"):
        entry.unread["partitioned"] = True
    if entry.left.get("partitionKeyPosition") == -1:
        del entry.left["partitionKeyPosition"]
    position = entry.take("primaryKeyPosition", values.whole, -1)
    default = next((key for key in (CUSTOM + "default", "default") if key in entry.left), "")
    return {
        "unique": entry.flag("unique"),
        "primary_key": entry.flag("primaryKey"),
        "key_position": position if position >= 0 else None,
        "classification": entry.text("classification").strip(),
        "references": tuple(target for _, targets in _relationships(entry) for target in targets),
        "must_be_present": entry.custom("mustBePresent", values.flag, False),
        "wire_number": entry.custom("wireNumber", values.whole),
        "has_default": bool(default),
        "default": entry.left.pop(default, None),
    }


def _children(entry: Entry, path: FieldPath, present: tuple[str, ...]) -> tuple[Field, ...]:
    fields = _properties(entry, path) if not entry.left.keys().isdisjoint(FIELD_LISTS) else ()
    if "items" in entry.left:
        fields += (_part(entry, entry.left.pop("items"), path, ITEMS),)
    if isinstance(sides := entry.left.get("map"), dict) and sides.keys() <= {"key", "value"}:
        fields += tuple(_part(entry, sides[side], path, side) for side in ("key", "value") if sides.get(side))
        del entry.left["map"]
    if not present:
        return fields
    if unknown := sorted(set(present) - {field.name for field in fields}):
        entry.unread["logicalTypeOptions.required"] = unknown
    return tuple(replace(field, must_be_present=True) if field.name in present else field for field in fields)


def _part(parent: Entry, source: Any, path: FieldPath, name: str) -> Field:
    """An array's items, or one side of a map. No path uses its own name."""
    entry = parent.inner({"type": source} if isinstance(source, str) else source, "The items of an array or a map")
    entry.label(["name"])
    return _field(entry, path, name)


def _with_plain_key(fields: tuple[Field, ...]) -> tuple[Field, ...]:
    """A key of one column is the same key with or without a position."""
    if sum(field.primary_key for field in fields) != 1:
        return fields
    return tuple(replace(field, key_position=None) if field.primary_key else field for field in fields)


def _relationships(owner: Entry) -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
    found = []
    for source in values.listed(owner.left.pop("relationships", None)):
        entry = owner.inner({"to": source} if isinstance(source, str) else source, "A relationship")
        sources, targets = entry.take("from", values.texts, ()), entry.take("to", values.texts, ())
        if targets and values.squashed(entry.text("type") or "foreignKey") == "foreignkey":
            found.append((sources, targets))
            owner.note("relationships", entry.labels | entry.extra())
        else:
            owner.unread.setdefault("relationships", []).append(source)
    return found


def _link(table: Entry, path: FieldPath, fields: tuple[Field, ...]) -> tuple[tuple[Field, ...], tuple[ForeignKey, ...]]:
    """A foreign key over one column belongs to that column, wherever it was written."""
    linked, keys = list(fields), []
    places = {field.name: index for index, field in enumerate(fields)}
    for sources, targets in _relationships(table):
        columns = tuple(source.removeprefix(f"{path[0]}.") for source in sources)
        if len(columns) == 1 and columns[0] in places:
            field = linked[places[columns[0]]]
            linked[places[field.name]] = replace(field, references=tuple(dict.fromkeys(field.references + targets)))
        else:
            keys.append(ForeignKey(columns, targets))
    return tuple(linked), tuple(keys)
