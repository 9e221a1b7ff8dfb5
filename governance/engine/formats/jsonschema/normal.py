"""Puts a schema of any draft into one spelling, with its local references written out."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from governance.engine.formats.draft import Draft, fingerprint, is_number
from governance.engine.types.json_keywords import LOWER_BOUNDS, NOTHING, TYPES, UPPER_BOUNDS, Schema, allows

ANNOTATIONS = ("title", "description", "examples", "default", "deprecated", "sunset", "replacedBy")
HOLDS_ONE = (
    "items", "additionalItems", "additionalProperties", "contains", "propertyNames", "not", "if", "then", "else",
    "unevaluatedItems", "unevaluatedProperties",
)  # fmt: skip
HOLDS_LIST = ("allOf", "anyOf", "oneOf", "prefixItems")
HOLDS_MAP = ("properties", "patternProperties", "dependentSchemas")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_PLUMBING = (
    "$schema",
    "$id",
    "id",
    "$anchor",
    "$dynamicAnchor",
    "$recursiveAnchor",
    "$comment",
    "$defs",
    "definitions",
)
_SAYS_NOTHING = {"minLength": 0, "minItems": 0, "minProperties": 0, "uniqueItems": False, "required": []}


class Normaliser:
    def __init__(self, root: Schema, draft: Draft) -> None:
        self.root, self.draft = root, draft
        self.open: list[Schema] = []
        self.anchors = dict(_anchors(root))

    def normal(self, source: Any) -> Schema:
        if isinstance(source, bool):
            return {} if source else dict(NOTHING)
        if not isinstance(source, dict):
            raise self.draft.error(f"A schema must be an object, true or false, not {str(source)[:60]!r}.")
        self.draft.count()
        self.open.append(source)
        schema = {key: self._inside(key, value) for key, value in _modern(source, self.draft).items()}
        parts = [self._follow(str(schema.pop(key))) for key in _REFERENCES if key in schema] + schema.pop("allOf", [])
        self.open.pop()
        for part in parts:
            schema = merged(schema, part)
        return _simplified(schema)

    def _inside(self, key: str, value: Any) -> Any:
        if key not in (*HOLDS_ONE, *HOLDS_LIST, *HOLDS_MAP):
            return value
        with self.draft.deeper():
            if key in HOLDS_ONE:
                return self.normal(value)
            if key in HOLDS_LIST:
                return [self.normal(each) for each in self.draft.listed(value, key)]
            return {name: self.normal(each) for name, each in self.draft.mapping(value, key).items()}

    def _follow(self, reference: str) -> Schema:
        own_id = str(self.root.get("$id") or self.root.get("id") or "").rstrip("#")
        local = reference.removeprefix(own_id) if reference.startswith(f"{own_id}#") else reference
        target = self.anchors.get(local) or (self._pointed_at(local) if local.startswith("#") else None)
        if target is None:
            self.draft.warn(f"The reference {reference[:120]} is to another file, and was not followed.")
        elif any(target is each for each in self.open):
            self.draft.warn(f"{reference[:120]} contains itself. Its fields are listed once, at the outermost level.")
        else:
            return self.normal(target)
        return {"$ref": reference}

    def _pointed_at(self, pointer: str) -> Any:
        """A pointer starts at the nearest schema with an $id. One pasted inside another is forgiven for having none."""
        around = self.open[::-1]
        identified = [each for each in around if not str(each.get("$id", "#")).startswith("#")]
        for start in (*identified, self.root, *around):
            if (found := descend(start, pointer)) is not None:
                return found
        raise self.draft.error(f"The reference {pointer[:120]} points at nothing in this file.")


def descend(found: Any, pointer: str) -> Any:
    for part in unquote(pointer[1:]).removeprefix("/").split("/") if pointer.strip("#/") else ():
        among = {str(at): each for at, each in enumerate(found)} if isinstance(found, list) else found
        found = among.get(part.replace("~1", "/").replace("~0", "~")) if isinstance(among, dict) else None
    return found


def _anchors(value: Any) -> Iterator[tuple[str, Schema]]:
    if isinstance(value, dict):
        for key, prefix in (("$id", ""), ("id", ""), ("$anchor", "#"), ("$dynamicAnchor", "#")):
            if isinstance(value.get(key), str):
                yield prefix + value[key], value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _anchors(inner)


def _modern(source: Schema, draft: Draft) -> Schema:
    """The keywords of earlier drafts, and of OpenAPI, as 2020-12 has them."""
    schema = {key: value for key, value in source.items() if key not in _PLUMBING}
    _modern_type(schema, draft, source)
    _modern_required(schema, draft)
    if "const" in schema:
        value = schema.pop("const")
        schema["enum"] = [each for each in draft.listed(schema.get("enum", [value]), "enum") if each == value]
    draft.listed(schema.get("enum"), "enum")
    for strict, plain in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(strict), bool) and schema.pop(strict) and plain in schema:
            schema[strict] = schema.pop(plain)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"], schema["items"] = schema["items"], schema.get("additionalItems", True)
    schema.pop("additionalItems", None)
    for name, needs in draft.mapping(schema.pop("dependencies", None), "dependencies").items():
        key = "dependentRequired" if isinstance(needs, list | str) else "dependentSchemas"
        schema[key] = {**draft.mapping(schema.get(key), key), name: needs}
    return schema


def _modern_type(schema: Schema, draft: Draft, source: Schema) -> None:
    nullable = schema.pop("nullable", False) is True
    if "type" not in schema or schema["type"] == "any":
        schema.pop("type", None)
        return
    listed = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    types = {"null" if each is None else str(each) for each in listed} | ({"null"} if nullable else set())
    if unknown := types - set(TYPES):
        raise draft.error(f"{min(unknown)[:60]!r} is not a JSON Schema type. Use {', '.join(TYPES)}.", source)
    schema["type"] = sorted(types - {"integer"} if "number" in types else types)


def _modern_required(schema: Schema, draft: Draft) -> None:
    listed = [] if isinstance(schema.get("required"), bool) else draft.listed(schema.get("required"), "required")
    properties = draft.mapping(schema.get("properties"), "properties")
    flagged = [name for name, each in properties.items() if isinstance(each, dict) and each.get("required") is True]
    schema["required"] = sorted({*map(str, listed), *flagged})


def merged(one: Schema, other: Schema) -> Schema:
    """A schema that accepts what both accept. What cannot be folded together stays under allOf."""
    result = dict(one)
    for key, value in other.items():
        if key not in result:
            result[key] = value
        elif key not in ANNOTATIONS and result[key] != value:
            both = _both(key, result[key], value)
            result |= {"allOf": [*result.get("allOf", ()), {key: value}]} if both is None else {key: both}
    return result


def _both(key: str, one: Any, other: Any) -> Any:
    if key == "properties":
        return one | {name: merged(one[name], each) if name in one else each for name, each in other.items()}
    if key == "items":
        return merged(one, other)
    if key == "required":
        return sorted({*one, *other})
    if key == "allOf":
        return one + other
    if key == "type":
        return [kind for kind in TYPES if allows(one, kind) and allows(other, kind) and kind in (*one, *other)]
    if key == "enum":
        return [each for each in one if each in other]
    if key in (*LOWER_BOUNDS, *UPPER_BOUNDS) and is_number(one) and is_number(other):
        return (max if key in LOWER_BOUNDS else min)(one, other)
    return None


def _simplified(schema: Schema) -> Schema:
    for key in ("anyOf", "oneOf"):
        if key in schema:
            schema = _choice(schema, key)
    empty = {"items", "additionalProperties", "propertyNames", "properties", "patternProperties"}
    return {
        key: value
        for key, value in schema.items()
        if not (key in empty and value == {}) and not (key in _SAYS_NOTHING and value == _SAYS_NOTHING[key])
    }


def _choice(schema: Schema, key: str) -> Schema:
    """A choice that only says "or null", lists constants or lists types is written without the choice."""
    branches = sorted(schema[key], key=lambda each: fingerprint(bare(each)))
    rest = {name: value for name, value in schema.items() if name != key}
    others = [each for each in branches if bare(each) != {"type": ["null"]}]
    if len(others) == 1:
        return merged(rest, others[0] if len(branches) == 1 else _or_null(others[0]))
    if others and all(bare(each).keys() - {"type"} == {"enum"} for each in others):
        values = [value for each in others for value in each["enum"]] + [None] * (len(others) < len(branches))
        return merged(rest, {"enum": values})
    if branches and all("type" in each for each in branches):
        types = {kind for each in branches for kind in each["type"]}
        rest = merged(rest, {"type": sorted(types - {"integer"} if "number" in types else types)})
        if all(bare(each).keys() == {"type"} for each in branches):
            return rest
    return rest | {key: branches}


def _or_null(schema: Schema) -> Schema:
    types = {"type": sorted({*schema["type"], "null"})} if "type" in schema else {}
    return schema | types | ({"enum": [*schema["enum"], None]} if "enum" in schema else {})


def bare(schema: Schema) -> Schema:
    """Without the annotations, at any depth."""
    return {key: _bare_inside(key, value) for key, value in schema.items() if key not in ANNOTATIONS}


def _bare_inside(key: str, value: Any) -> Any:
    if key in HOLDS_LIST:
        return [bare(each) for each in value]
    if key in HOLDS_MAP:
        return {name: bare(each) for name, each in value.items()}
    return bare(value) if key in HOLDS_ONE else value
