"""Reads the Data Contract Specification: who offers it, and its models and their fields."""

from collections.abc import Iterator
from typing import Any

from governance.engine.formats import Imported
from governance.engine.formats.dcs.promises import quality_rules, servers, service_levels, terms
from governance.engine.formats.deprecation_note import read_lifecycle
from governance.engine.formats.draft import Draft, Node, text_of, texts_of
from governance.engine.formats.sql.logical import classify
from governance.engine.formats.yaml_io import load_yaml
from governance.engine.formats.yaml_values import line_of
from governance.engine.paths import ITEMS

_SYNONYMS = {
    "text": "string", "varchar": "string", "integer": "int", "long": "bigint", "number": "decimal",
    "numeric": "decimal", "timestamp": "timestamp_tz", "object": "struct", "record": "struct",
}  # fmt: skip
_OPTIONS = (
    "format", "minLength", "maxLength", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
    "precision", "scale",
)  # fmt: skip


def read(text: str, *, file: str = "", dialect: str | None = None) -> Imported:
    draft = Draft(file)
    source = draft.mapping(load_yaml(text, file=file), "A data contract")
    left, root = _stated(source), draft.root
    left.pop("dataContractSpecification", None)
    reader = _Reader(source, draft)
    models = draft.mapping(left.pop("models", None), "models")
    tables = [reader.model(name, body, line_of(models, name)) for name, body in models.items()]
    _info(_stated(draft.mapping(left.pop("info", None), "info")), draft)
    terms(_stated(draft.mapping(left.pop("terms", None), "terms")), draft)
    root.keys |= {
        "tags": texts_of(left.pop("tags", None)),
        "servers": servers(left.pop("servers", None), draft),
        "slaProperties": service_levels(left.pop("servicelevels", None), draft),
        "authoritativeDefinitions": [*root.keys.get("authoritativeDefinitions", ()), *_links(left, draft)],
    }
    _shared_quality(left.pop("quality", None), tables, draft)
    root.custom |= {"dialect": dialect} if dialect else {}
    id = text_of(left.pop("id", None)) or root.keys.get("name", "")
    _keep_rest(root, {key: value for key, value in left.items() if key not in ("definitions", "examples")}, draft)
    return draft.finish(tables, id=id, missing="This contract has no models, so it describes no table.")


def _stated(source: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in source.items() if value is not None}


def _keep_rest(node: Node, left: dict[str, Any], draft: Draft, prefix: str = "") -> None:
    for key, value in left.items():
        draft.keep(node, prefix + key, value)


def _links(left: dict[str, Any], draft: Draft) -> list[dict[str, str]]:
    return [
        {"type": name, "url": text_of(url)}
        for name, url in sorted(draft.mapping(left.pop("links", None), "links").items())
    ]


def _info(info: dict[str, Any], draft: Draft) -> None:
    keys = draft.root.keys
    keys |= {ours: text_of(info.pop(theirs, "")) for theirs, ours in (("title", "name"), ("version", "version"))}
    status = text_of(info.pop("status", ""))
    keys["status"] = "draft" if status == "in development" else status
    if purpose := text_of(info.pop("description", "")):
        keys["description"] = {"purpose": purpose}
    if owner := text_of(info.pop("owner", "")):
        keys["team"] = {"name": owner, "members": [{"username": owner, "role": "owner"}]}
    if contact := _stated(draft.mapping(info.pop("contact", None), "contact")):
        addresses = [text_of(contact.get("url")), f"mailto:{contact['email']}" if "email" in contact else ""]
        channel = {"channel": text_of(contact.get("name")) or "contact"}
        keys["support"] = [channel | {"url": url} for url in addresses if url] or [channel]
    keys["authoritativeDefinitions"] = _links(info, draft)
    _keep_rest(draft.root, info, draft, "info.")


def _shared_quality(source: Any, tables: list[Node], draft: Draft) -> None:
    """Before 1.1 one block of checks stood for the whole contract. ODCS has rules only on tables and fields."""
    if source and tables:
        first = min(tables, key=lambda table: table.name)
        first.keys["quality"] = [*first.keys.get("quality", ()), *quality_rules(source, first, draft)]


def _is_true(value: Any) -> bool:
    return value is True or str(value).lower() in ("true", "yes", "on")


class _Reader:
    def __init__(self, source: dict[str, Any], draft: Draft) -> None:
        self.source, self.draft = source, draft
        kinds = {
            each.get("type")
            for each in draft.mapping(source.get("servers"), "servers").values()
            if isinstance(each, dict)
        }
        self.type_keys = {"physicalType", *(f"{kind}Type" for kind in kinds)}

    def model(self, name: str, body: Any, line: int | None) -> Node:
        left = _stated(self.draft.mapping(body, f"The model {name}"))
        table = Node(name, physical=text_of(left.pop("type", "table")), line=line)
        table.fields = list(self._fields(left, ()))
        by_name = {field.name: field for field in table.fields}
        key = texts_of(left.pop("primaryKey", None)) or [each.name for each in table.fields if each.key_position]
        if missing := [each for each in key if each not in by_name]:
            raise self.draft.error(
                f"The primary key of {name} names {missing[0]}, which is not one of its fields.", body
            )
        table.set_primary_key([by_name[each] for each in key])
        if left.pop("additionalFields", None) is False:
            table.custom["closed"] = True
        if left.pop("examples", None):
            self.draft.warn(f"{name}: its example rows were left out, since ODCS has no place for them.")
        self._common(table, left)
        return table

    def _fields(self, left: dict[str, Any], following: tuple[str, ...]) -> Iterator[Node]:
        fields = self.draft.mapping(left.pop("fields", None), "fields")
        for name, body in fields.items():
            node = self._field(name, body, following)
            node.line = line_of(fields, name)
            yield node

    def _field(self, name: str, body: Any, following: tuple[str, ...]) -> Node:
        self.draft.count()
        left = _stated({"type": body} if isinstance(body, str) else self.draft.mapping(body, f"The field {name}"))
        while (found := self._definition(left, following)) is not None:
            following += (left.pop("$ref"),)
            left = {key: value for key, value in _stated(found).items() if key not in ("name", "domain")} | left
        node = Node(name)
        self._type(node, left)
        self._constraints(node, left)
        with self.draft.deeper():
            self._inside(node, left, following)
        self._common(node, left)
        return node

    def _definition(self, left: dict[str, Any], following: tuple[str, ...]) -> dict[str, Any] | None:
        """What a local reference points at. One to another file, or back to itself, stays as it is written."""
        reference = left.get("$ref")
        if not isinstance(reference, str) or not reference.startswith("#/") or reference in following:
            return None
        found: Any = self.source
        for part in reference[2:].split("/"):
            found = found.get(part) if isinstance(found, dict) else None
        if not isinstance(found, dict):
            raise self.draft.error(f"The reference {reference[:120]} points at nothing in this file.")
        return found

    def _type(self, node: Node, left: dict[str, Any]) -> None:
        written = text_of(left.pop("type", "struct" if "fields" in left else "")).lower()
        node.physical = _SYNONYMS.get(written, written)
        classify(node, "")
        node.logical = "map" if written == "map" else node.logical
        config = dict(self.draft.mapping(left.pop("config", None), "config"))
        if own := sorted(key for key in config if key in self.type_keys):
            node.physical = text_of(config.pop(own[0]))
        _keep_rest(node, config, self.draft, "config.")

    def _constraints(self, node: Node, left: dict[str, Any]) -> None:
        node.required, node.unique = _is_true(left.pop("required", False)), _is_true(left.pop("unique", False))
        if any([_is_true(left.pop(key, False)) for key in ("primaryKey", "primary")]):  # noqa: C419 - both are taken
            node.key_position = 1
        node.values = self.draft.listed(left.pop("enum", None), "enum") or None
        node.references = texts_of(left.pop("references", None))
        node.options = {key: left.pop(key) for key in _OPTIONS if key in left}
        examples = left.pop("examples", [])
        examples = (examples if isinstance(examples, list) else [examples]) + (
            [left.pop("example")] if "example" in left else []
        )
        node.keys |= {"classification": text_of(left.pop("classification", "")), "examples": examples}
        if _is_true(left.pop("pii", False)):
            node.custom["pii"] = True

    def _inside(self, node: Node, left: dict[str, Any], following: tuple[str, ...]) -> None:
        if node.logical == "array" and "items" in left:
            node.fields = [self._field(ITEMS, left.pop("items"), following)]
        elif node.logical == "map":
            node.fields = [self._field(side, left.pop(f"{side}s", None), following) for side in ("key", "value")]
        elif node.logical == "object":
            node.fields = list(self._fields(left, following))

    def _common(self, node: Node, left: dict[str, Any]) -> None:
        node.description = text_of(left.pop("description", ""))
        node.keys |= {
            "businessName": text_of(left.pop("title", "")),
            "tags": texts_of(left.pop("tags", None)),
            "authoritativeDefinitions": _links(left, self.draft),
            "quality": quality_rules(left.pop("quality", None), node, self.draft),
        }
        read_lifecycle(node, {key: left.pop(key, None) for key in ("deprecated", "sunset", "replacedBy")})
        _keep_rest(node, left, self.draft)
