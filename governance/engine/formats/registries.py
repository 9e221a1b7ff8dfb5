"""A registry's subjects as one schema, with a table for each kind of message, and back to the schema of one subject."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

from governance.engine.changes.counterparts import custom
from governance.engine.contract import Contract, Table
from governance.engine.errors import InputError
from governance.engine.formats.odcs import read_contract
from governance.engine.limits import MAX_NAME_LENGTH

FORMAT = "registry"
_SERVER_FORMATS = {"avro": "avro", "protobuf": "protobuf", "jsonschema": "json"}
_NOTES = ("schemaFormat", "schemaVersion", "unreadable")  # custom properties that are no part of a contract


class SubjectVersion(NamedTuple):
    subject: str
    number: int
    topic: str  # as far as its name shows one
    schema: Contract | InputError


def combined(versions: Iterable[SubjectVersion]) -> Contract:
    """Each version has a table that is stored under its topic's name, even if it holds no record."""
    tables: dict[str, dict[str, Any]] = {}
    formats = set()
    for version in versions:
        stem = re.sub(r"\W+", "_", version.topic).strip("_")[: MAX_NAME_LENGTH - 10] or "messages"
        for table in _tables(version):
            name = stem if stem not in tables else next(f"{stem}_{n}" for n in count(2) if f"{stem}_{n}" not in tables)
            tables[name] = table | {"name": name}
        if isinstance(version.schema, Contract):
            formats.add(version.schema.format)
    slug = next(iter(tables)) if len(tables) == 1 else FORMAT
    start = {"apiVersion": "v3.2.0", "kind": "DataContract", "id": slug, "version": "1.0.0", "status": "active"}
    document = {**start, **_head(formats.pop() if len(formats) == 1 else ""), "schema": list(tables.values())}
    return replace(read_contract(document, by_table=True), format=FORMAT)


def _head(format: str) -> dict[str, Any]:
    """A registry does not know its brokers."""
    server = {"server": "production", "type": "kafka", "host": "${KAFKA_BROKERS}"}
    if not format:
        return {"servers": [server]}
    return {"servers": [server | {"format": _SERVER_FORMATS[format]}], "customProperties": _listed(dialect=format)}


def _tables(version: SubjectVersion) -> Iterator[dict[str, Any]]:
    schema, own = version.schema, {"physicalName": version.topic[:MAX_NAME_LENGTH]}
    notes = _listed(subject=version.subject, schemaVersion=str(version.number))
    if isinstance(schema, InputError):
        yield own | {"customProperties": notes + _listed(unreadable=schema.message)}
        return
    notes += _listed(schemaFormat=schema.format)
    main = main_message(schema)
    if main is None:
        yield own | {"customProperties": notes}
    entries = zip(schema.tables, schema.document.get("schema", ()), strict=False)
    for table, entry in sorted(entries, key=lambda each: each[0] is not main):
        properties = [*entry.get("customProperties", ()), *notes, *_listed(typeName=table.name)]
        place = own if table is main else {"physicalName": f"{table.name} message"}
        yield entry | place | {"customProperties": properties}


def _listed(**properties: str) -> list[dict[str, str]]:
    return [{"property": name, "value": value} for name, value in properties.items()]


def main_message(schema: Contract) -> Table | None:
    """A Protobuf file does not say which message a topic holds. It is taken for the first that is part of no other."""
    if schema.format != "protobuf":
        return schema.tables[0] if len(schema.tables) == 1 else None
    parts = {custom(field, "typeName") for field in schema.walk() if not custom(field, "recursive")}
    return next((each for each in schema.tables if each.name not in parts), None)


def schema_of(tables: list[Table]) -> Contract:
    """From the tables of one version of a subject."""
    format = custom(tables[0], "schemaFormat")
    named = [replace(each, name=custom(each, "typeName"), physical_name="") for each in tables if each.fields]
    return Contract(slug=FORMAT, tables=tuple(each for each in named if each.name), format=format, dialect=format)


def as_contract(document: dict[str, Any], table: Table) -> dict[str, Any]:
    """`document` has been cut down to this one table of a combined schema."""
    if not table.fields:
        cause = custom(table, "unreadable") or "Its messages are not one kind of record."
        raise InputError(f"The subject {custom(table, 'subject')} cannot become a contract. {cause}")
    [entry] = document["schema"]
    kept = [each for each in entry["customProperties"] if each["property"] not in _NOTES]
    return document | _head(custom(table, "schemaFormat")) | {"schema": [entry | {"customProperties": kept}]}
