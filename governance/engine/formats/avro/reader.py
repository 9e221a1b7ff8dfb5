"""Reads Avro. Each top-level record is a table."""

from collections.abc import Iterator, Sequence
from typing import Any

from governance.engine.formats import Imported
from governance.engine.formats.deprecation_note import LIFECYCLE_KEYS, read_lifecycle
from governance.engine.formats.draft import Draft, Node, text_of, texts_of
from governance.engine.formats.yaml_io import load_yaml
from governance.engine.formats.yaml_values import line_of
from governance.engine.paths import ITEMS

PRIMITIVES = {
    "null": "object",
    "boolean": "boolean",
    **dict.fromkeys(("int", "long"), "integer"),
    **dict.fromkeys(("float", "double"), "number"),
    **dict.fromkeys(("bytes", "string"), "string"),
}
# Each logical type, with ODCS's word for it and the type that Avro stores it in.
LOGICAL_TYPES = {
    "decimal": ("number", "bytes"),
    "big-decimal": ("number", "bytes"),
    "uuid": ("string", "string"),
    "date": ("date", "int"),
    "time-millis": ("time", "int"),
    "time-micros": ("time", "long"),
    **{
        f"{zone}timestamp-{unit}": ("timestamp", "long")
        for zone in ("", "local-")
        for unit in ("millis", "micros", "nanos")
    },
}
_RECORDS = ("record", "error")
_NAMED = (*_RECORDS, "enum", "fixed")
_READ = {"type", "name", "namespace", "doc", "aliases", "fields", "symbols", "items", "values", "size", "logicalType"}
_READ |= {"precision", "scale", "default", "order", "avro.java.string", *LIFECYCLE_KEYS}


def read(text: str, *, file: str = "", dialect: str | None = None, known: Sequence[Any] = ()) -> Imported:
    """`known` are schemas that define types which this one only names."""
    source, draft = load_yaml(text, file=file), Draft(file)
    is_protocol = isinstance(source, dict) and "protocol" in source
    schemas = (
        draft.listed(source.get("types"), "types") if is_protocol else source if isinstance(source, list) else [source]
    )
    reader = _Reader(draft)
    for schema in known:
        reader.type(schema, "")
    namespace = text_of(source.get("namespace")) if is_protocol else ""
    tables = list(reader.tables(schemas, namespace))
    draft.root.custom["dialect"] = "avro"
    return draft.finish(tables, missing="There is no record in this Avro schema, so it describes no table.")


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.named: dict[str, tuple[dict[str, Any], str]] = {}
        self.open: list[str] = []

    def tables(self, schemas: list[Any], namespace: str) -> Iterator[Node]:
        for schema in schemas:
            node = self.type(schema, namespace)
            if node.physical == "record":
                node.name, node.line = node.custom.pop("typeName"), line_of(schema)
                if isinstance(schema, dict):
                    self._head(node, schema, namespace)
                yield node

    def _head(self, table: Node, schema: dict[str, Any], namespace: str) -> None:
        if own := _full_name(schema, namespace).rpartition(".")[0]:
            table.custom["namespace"] = own
        if aliases := [alias.rpartition(".")[2] for alias in texts_of(schema.get("aliases"))]:
            table.custom["renamedFrom"] = aliases
        read_lifecycle(table, schema)

    def type(self, schema: Any, namespace: str) -> Node:
        self.draft.count()
        if isinstance(schema, str):
            return self._by_name(schema, namespace)
        if isinstance(schema, list):
            with self.draft.deeper():
                return self._union([self.type(branch, namespace) for branch in schema])
        if not isinstance(schema, dict) or schema.get("type") is None:
            raise self.draft.error(
                f'An Avro type was expected, not {str(schema)[:60]!r}. Null is written "null".', schema
            )
        with self.draft.deeper():
            node = self._complex(schema, namespace)
        self._logical(node, schema)
        self._others(node, schema)
        return node

    def _by_name(self, name: str, namespace: str) -> Node:
        if name in PRIMITIVES:
            return Node(logical=PRIMITIVES[name], physical=name, required=name != "null")
        full_name = next((each for each in (f"{namespace}.{name}", name) if each in self.named), None)
        if full_name is None:
            raise self.draft.error(f"The type {name[:80]} is not defined before it is used. Define it in this file.")
        if full_name in self.open:
            self.draft.warn(f"{name} contains itself. Its fields are listed once, at the outermost level.")
            return Node(logical="object", physical="record", required=True, custom=_recursion(full_name))
        return self.type(*self.named[full_name])

    def _complex(self, schema: dict[str, Any], namespace: str) -> Node:
        kind = schema["type"]
        if kind in _NAMED:
            return self._named(schema, namespace)
        if kind == "array":
            item = self.type(schema.get("items"), namespace)
            item.name = ITEMS
            return Node(logical="array", physical="array", required=True, fields=[item])
        if kind == "map":
            sides = [self.type("string", namespace), self.type(schema.get("values"), namespace)]
            return Node(logical="map", physical="map", required=True, fields=sides)
        return self.type(kind, namespace)

    def _named(self, schema: dict[str, Any], namespace: str) -> Node:
        if not schema.get("name"):
            raise self.draft.error(f"This {schema['type']} has no name.", schema)
        full_name = _full_name(schema, namespace)
        if self.named.setdefault(full_name, (schema, namespace))[0] != schema:
            raise self.draft.error(f"The type {full_name[:80]} is defined twice, in different ways.", schema)
        node = Node(logical="string", required=True, description=text_of(schema.get("doc")))
        node.custom["typeName"] = full_name.rpartition(".")[2]
        if schema["type"] == "enum":
            self._enum(node, schema)
        elif schema["type"] == "fixed":
            node.physical = f"fixed({schema.get('size')})"
        else:
            node.logical, node.physical, node.fields = "object", "record", self._fields(schema, full_name)
        return node

    def _enum(self, node: Node, schema: dict[str, Any]) -> None:
        node.physical, node.values = "enum", texts_of(self.draft.listed(schema.get("symbols"), "symbols"))
        if "default" in schema:
            node.custom["unknownValue"] = schema["default"]

    def _fields(self, record: dict[str, Any], full_name: str) -> list[Node]:
        if not isinstance(record.get("fields"), list):
            raise self.draft.error(f"The record {full_name[:80]} has no list of fields.", record)
        self.open.append(full_name)
        fields = [self._field(each, full_name.rpartition(".")[0]) for each in record["fields"]]
        self.open.pop()
        return fields

    def _field(self, source: Any, namespace: str) -> Node:
        if not isinstance(source, dict) or not source.get("name") or "type" not in source:
            raise self.draft.error(f"A field needs a name and a type: {str(source)[:60]}", source)
        node = self.type(source["type"], namespace)
        node.name, node.description = str(source["name"]), text_of(source.get("doc")) or node.description
        node.line = line_of(source)
        node.custom |= {"default": source["default"]} if "default" in source else {"mustBePresent": True}
        if aliases := texts_of(source.get("aliases")):
            node.custom["renamedFrom"] = aliases
        if "logicalType" in source:  # Avro ignores it here, but its author meant something by it
            self.draft.keep(node, "logicalType", [source.get(key) for key in ("logicalType", "precision", "scale")])
        read_lifecycle(node, source)
        self._others(node, source)
        return node

    def _union(self, branches: list[Node]) -> Node:
        kept = sorted((each for each in branches if each.physical != "null"), key=_branch_name)
        if len(kept) == 1 or (branches and not kept):
            node = (kept or branches)[0]
        else:
            for branch in kept:
                branch.name = _branch_name(branch)
            node = Node(logical="object", physical=f"union<{','.join(each.name for each in kept)}>")
            node.fields = [_optional(each) for each in kept if each.fields or "typeName" in each.custom]
        node.required = len(kept) == len(branches)
        return node

    def _logical(self, node: Node, schema: dict[str, Any]) -> None:
        name = schema.get("logicalType")
        if name is None:
            return
        if not isinstance(name, str) or name not in LOGICAL_TYPES:
            self.draft.keep(node, "logicalType", name, near=schema)
            return
        stored, (node.logical, usual) = node.physical, LOGICAL_TYPES[name]
        node.physical = f"decimal({schema.get('precision')},{schema.get('scale', 0)})" if name == "decimal" else name
        if stored != usual:
            node.custom["storedAs"] = stored

    def _others(self, node: Node, source: dict[str, Any]) -> None:
        for key in sorted(source.keys() - _READ):
            self.draft.keep(node, key, source[key], near=source)


def _full_name(schema: dict[str, Any], namespace: str) -> str:
    name, namespace = text_of(schema.get("name")), text_of(schema.get("namespace", namespace))
    return name if "." in name or not namespace else f"{namespace}.{name}"


def _recursion(full_name: str) -> dict[str, Any]:
    return {"typeName": full_name.rpartition(".")[2], "recursive": True}


def _branch_name(branch: Node) -> str:
    return str(branch.custom.get("typeName", branch.physical))


def _optional(branch: Node) -> Node:
    branch.required, branch.custom["default"] = False, None
    return branch
