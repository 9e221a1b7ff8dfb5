"""Reads JSON Schema. The top-level object is the table."""

from typing import Any

from governance.engine.formats import Imported
from governance.engine.formats.deprecation_note import read_lifecycle
from governance.engine.formats.draft import Draft, Node, in_order, text_of
from governance.engine.formats.jsonschema.normal import Normaliser, bare, descend
from governance.engine.formats.yaml_io import load_yaml
from governance.engine.formats.yaml_values import line_of
from governance.engine.paths import ITEMS
from governance.engine.types.json_keywords import LOWER_BOUNDS, NOTHING, UPPER_BOUNDS, Schema

_OPTIONS = (*LOWER_BOUNDS, *UPPER_BOUNDS, "pattern", "format", "multipleOf", "uniqueItems")
_MOMENTS = {"date-time": "timestamp", "date": "date", "time": "time"}
_KINDS = {bool: "boolean", int: "integer", str: "string", list: "array", dict: "object", type(None): "null"}
_MISSING = "This JSON Schema describes no object with properties, so it has no table."


def read(text: str, *, file: str = "", dialect: str | None = None) -> Imported:
    draft = Draft(file)
    source = draft.mapping(load_yaml(text, file=file), "A JSON Schema")
    normaliser = Normaliser(source, draft)
    tables = [_table(_title(source), normaliser.normal(source), draft)]
    _locate(tables[0], source, source)
    if not tables[0].fields:  # a file of definitions alone
        definitions = draft.mapping(source.get("$defs", source.get("definitions")), "$defs")
        tables = [_table(name, normaliser.normal(each), draft) for name, each in definitions.items()]
        for table in tables:
            _locate(table, definitions[table.name], source)
    draft.root.custom["dialect"] = "jsonschema"
    return draft.finish([table for table in tables if table.fields], missing=_MISSING)


def _locate(node: Node, source: Any, root: Schema, hops: int = 3) -> None:
    """Normalising loses the lines, so each field is looked up in the source afterwards."""
    if not isinstance(source, dict):
        return
    node.line = node.line or line_of(source)
    properties = source["properties"] if isinstance(source.get("properties"), dict) else {}
    for field in node.fields:
        if field.name in properties:
            field.line = line_of(properties, field.name)
        _locate(field, source.get("items") if field.name == ITEMS else properties.get(field.name), root)
    reference = str(source.get("$ref"))
    parts = [descend(root, reference)] if reference.startswith("#/") else []
    for part in [*parts, *(source.get("allOf") or ())] if hops and node.fields else ():
        _locate(node, part, root, hops - 1)


def _title(source: Schema) -> str:
    address = text_of(source.get("$id") or source.get("id")).rstrip("#/").rpartition("/")[2].partition(".")[0]
    return text_of(source.get("title")).strip() or address or "record"


def _table(name: str, schema: Schema, draft: Draft) -> Node:
    is_list = "properties" not in schema and "items" in schema and "prefixItems" not in schema
    table = _node(name, schema["items"] if is_list else schema, draft)
    if is_list:
        draft.keep(table, "listOf", {key: value for key, value in bare(schema).items() if key != "items"})
    if table.logical != "object":
        table.fields = []
    table.physical, table.keys = "", {}
    table.custom.pop("acceptsNull", None)
    return table


def _node(name: str, schema: Schema, draft: Draft) -> Node:
    left = bare(schema)
    node = Node(name, description=text_of(schema.get("description")))
    _type(node, left)
    _annotations(node, schema)
    node.options = {key: left.pop(key) for key in _OPTIONS if key in left}
    if node.logical == "array":
        _items(node, schema, left, draft)
    elif node.logical == "object":
        _properties(node, schema, left, draft)
    if left:
        node.custom["jsonSchema"] = in_order(left)
        draft.warn(f"{name}: {', '.join(sorted(left))[:120]} has no place in a contract, and is kept as JSON Schema.")
    return node


def _type(node: Node, left: Schema) -> None:
    values, types = left.get("enum"), left.pop("type", None)
    if types is None and left == NOTHING:
        types = []
        left.clear()
    types = _implied_types(left) if types is None else types
    kinds = [kind for kind in types or () if kind != "null"]
    node.physical = "any" if types is None else "".join(types or ["union<>"]) if not kinds else kinds[0]
    if len(kinds) > 1:
        node.physical = f"union<{','.join(kinds)}>"
    moment = _MOMENTS.get(str(left.get("format"))) if kinds == ["string"] else None
    node.logical = moment or (kinds[0] if len(kinds) == 1 else "object")
    node.required = types is not None and ("null" not in types or (values is not None and None not in values))
    if types is not None and not node.required:
        node.custom["acceptsNull"] = True
    if values is not None and not any(isinstance(each, dict | list) for each in values):
        node.values = [each for each in left.pop("enum") if each is not None]


def _implied_types(schema: Schema) -> list[str] | None:
    """People leave the type out where other keywords make it plain."""
    if schema.get("enum"):
        kinds = {_KINDS.get(type(value), "number") for value in schema["enum"]}
        return sorted(kinds - {"integer"} if "number" in kinds else kinds)
    return ["object"] if "properties" in schema else ["array"] if {"items", "prefixItems"} & schema.keys() else None


def _annotations(node: Node, schema: Schema) -> None:
    examples = schema.get("examples")
    node.keys |= {"businessName": text_of(schema.get("title")), "examples": isinstance(examples, list) and examples}
    if "default" in schema:
        node.custom["default"] = schema["default"]
    read_lifecycle(node, schema)


def _items(node: Node, schema: Schema, left: Schema, draft: Draft) -> None:
    is_tuple = "prefixItems" in left
    node.fields = [_node(ITEMS, {} if is_tuple else schema.get("items", {}), draft)]
    if not is_tuple:
        left.pop("items", None)


def _properties(node: Node, schema: Schema, left: Schema, draft: Draft) -> None:
    left.pop("properties", None)
    required = left.pop("required", [])
    properties = _of_branches(schema) | {name: {} for name in required} | schema.get("properties", {})
    order = list(dict.fromkeys([*schema.get("properties", ()), *properties]))
    node.fields = [_property(name, properties[name], name in required, draft) for name in order]
    if left.get("additionalProperties") == NOTHING:
        node.custom["closed"] = bool(left.pop("additionalProperties"))
    elif not node.fields and node.physical == "object" and left.keys() == {"additionalProperties"}:
        node.logical = "map"
        node.fields = [_node("key", {"type": ["string"]}, draft), _node("value", schema["additionalProperties"], draft)]
        left.clear()


def _of_branches(schema: Schema) -> dict[str, Schema]:
    """The properties of each alternative are fields too, so that removing one is seen for what it is."""
    found: dict[str, Any] = {}
    for branch in (*schema.get("oneOf", ()), *schema.get("anyOf", ())):
        for name, each in branch.get("properties", {}).items():
            found[name] = each if bare(found.get(name, each)) == bare(each) else {}
    return found


def _property(name: str, schema: Schema, must_be_present: bool, draft: Draft) -> Node:
    node = _node(name, schema, draft)
    node.required = node.required and must_be_present  # in a table, a property that is left out is null
    if must_be_present:
        node.custom["mustBePresent"] = True
    return node
