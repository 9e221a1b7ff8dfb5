"""Reads a schema as a registry holds it: Avro, Protobuf or JSON Schema, together with the schemas that it refers to."""

import json
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from urllib.parse import urldefrag, urljoin

from governance.engine import formats
from governance.engine.contract import Contract
from governance.engine.errors import InputError, NoTable
from governance.engine.files.text import check_size
from governance.engine.formats import Imported
from governance.engine.formats.yaml_io import load_yaml

FORMATS = {"AVRO": "avro", "PROTOBUF": "protobuf", "JSON": "jsonschema"}  # by the registry's word


class Reference(NamedTuple):
    name: str  # an Avro type's name, a Protobuf import or a JSON Schema's address
    text: str


@dataclass(frozen=True, slots=True)
class Registered:
    format: str
    text: str
    references: tuple[Reference, ...] = ()  # direct or not, each after those that it refers to


def format_of(schema_type: object) -> str:
    """A registry takes a schema with no type for Avro."""
    word = str(schema_type or "AVRO").strip().upper()
    if word not in FORMATS:
        raise InputError(f"There is no schema type {word[:40]!r}. Use {', '.join(FORMATS)}.")
    return FORMATS[word]


def load(schema: Registered) -> Contract:
    """One table for each kind of message. A schema of plain values, such as text or lists, has none."""
    check_size(len(schema.text) + sum(len(each.text) for each in schema.references), file="")
    readers = {"avro": _avro, "protobuf": _protobuf, "jsonschema": _json_schema}
    try:
        with formats.only_input_errors("", "read"):
            contract = formats.from_import(readers[schema.format](schema), schema.format, "")
    except NoTable:
        return Contract(slug="", format=schema.format, dialect=schema.format)
    lists = [each for each in contract.tables if "listOf" in each.extra.get("customProperties.unmodelled", ())]
    return replace(contract, tables=()) if lists else contract


def _avro(schema: Registered) -> Imported:
    from governance.engine.formats.avro import reader

    known = [_json(each.text) for each in schema.references]
    if isinstance(_json(schema.text), str) and known:  # it only names a type that it refers to
        return reader.read(f"[{schema.text}]", known=known)
    return reader.read(schema.text, known=known)


def _protobuf(schema: Registered) -> Imported:
    from governance.engine.formats import descriptors, protobuf

    return protobuf.read_compiled(descriptors.compiled(schema.text, schema.references))


def _json_schema(schema: Registered) -> Imported:
    """The schemas become definitions of one document. Its `$defs` is empty, so only the first can be the table."""
    from governance.engine.formats import jsonschema

    documents = [_json(schema.text), *(_json(each.text) for each in schema.references)]
    places: dict[str, str] = {}
    for number, name in enumerate(["", *(each.name for each in schema.references)]):
        for address in (name, urljoin(_own_address(documents[0]), name), _own_address(documents[number])):
            places.setdefault(address, f"#/definitions/schema-{number}")
    definitions = {}
    for number, document in enumerate(documents):
        own_place = f"#/definitions/schema-{number}" if number else "#"
        definitions[f"schema-{number}"] = _redirected(document, places | {"": own_place}, _own_address(document))
    title = documents[0].get("title") if isinstance(documents[0], dict) else None
    whole = {"title": title, "$ref": "#/definitions/schema-0", "$defs": {}, "definitions": definitions}
    return jsonschema.read(json.dumps(whole))


def _own_address(document: Any) -> str:
    address = isinstance(document, dict) and (document.get("$id") or document.get("id"))
    return urldefrag(address).url if isinstance(address, str) else ""


def _redirected(value: Any, places: dict[str, str], base: str) -> Any:
    if isinstance(value, list):
        return [_redirected(each, places, base) for each in value]
    if not isinstance(value, dict):
        return value
    changed = {key: _redirected(each, places, base) for key, each in value.items()}
    if isinstance(value.get("$ref"), str):
        address, _, fragment = value["$ref"].partition("#")
        if place := places.get(address) or places.get(urljoin(base, address)):
            is_anchor = fragment and not fragment.startswith("/")
            changed["$ref"] = f"#{fragment}" if is_anchor else place + fragment
    return changed


def _json(text: str) -> Any:
    """A registry reads JSON, and nothing else that YAML allows. A repeated key is refused, as in a file."""
    try:
        json.loads(text)
    except ValueError as error:
        raise InputError(f"The schema is not valid JSON: {error}.") from None
    return load_yaml(text)
