"""One contract for each table that was discovered, from the live schema that a connection reads."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from governance.engine.changes.places import DEFAULT_SCHEMAS
from governance.engine.contract import Contract, Table
from governance.engine.errors import InputError
from governance.engine.formats import registries, subsets
from governance.engine.formats.odcs import read_contract
from governance.engine.formats.odcs.identity import slugify
from governance.engine.formats.selection import Selection
from governance.engine.limits import MAX_SLUG_LENGTH
from governance.engine.usage.schema.reports import Relation

FIRST_VERSION = "1.0.0"
# Pages have the first two. Windows lets no file be called any of the others.
_RESERVED = {"new", "import", "con", "prn", "aux", "nul", *(f"{port}{n}" for port in ("com", "lpt") for n in range(10))}


def selection_of(relations: Iterable[Relation]) -> Selection:
    return Selection.of(relation.name for relation in relations)


def table_for(relation: Relation, schema: Contract) -> Table | None:
    """The table that is spelled most nearly as the relation is."""
    parts = [part for part in relation[:3] if part]
    spellings = [".".join(parts[start:]) for start in range(len(parts))]
    homes = {(server.schema or server.database).lower() for server in schema.servers}
    if relation.schema and relation.schema.lower() not in {*homes, *DEFAULT_SCHEMAS}:
        spellings.pop()  # A table with the bare name would be a namesake in another schema.
    for spelling in spellings:
        for fold in (str, str.lower):
            if found := [table for table in schema.tables if fold(spelling) in map(fold, _names(table, relation))]:
                return found[0]
    return None


def _names(table: Table, relation: Relation) -> list[str]:
    if relation.kind == "subject":
        return [str(table.extra.get("customProperties.subject"))]
    return [table.stored_name]


def contracts_for(relations: Sequence[Relation], schema: Contract, taken: Collection[str]) -> list[Contract]:
    """In the order of the relations. `taken` holds the ids that are in use, and no two of these get the same one."""
    tables = []
    for relation in relations:
        table = table_for(relation, schema)
        if table is None:
            name = ".".join(filter(None, relation[1:3]))
            raise InputError(f"There is no {relation.kind} {name} any longer, or this login may not see it.")
        tables.append(table)
    namesakes = Counter(slugify(_stem(relation)) for relation in relations)
    used, made = {*_RESERVED, *map(str.lower, taken)}, []
    for relation, alone in zip(relations, subsets.with_tables(schema, [[table] for table in tables]), strict=True):
        slug = _free_slug(relation, used, has_namesake=namesakes[slugify(_stem(relation))] > 1)
        used.add(slug)
        document = dict(alone.document)
        if relation.kind == "subject":
            document = registries.as_contract(document, alone.tables[0])
        document = _document(document, relation, slug)
        made.append(replace(read_contract(document), format=alone.format))
    return made


def _stem(relation: Relation) -> str:
    if relation.kind == "subject":
        return relation.name.removesuffix("-value")
    return relation.name


def _free_slug(relation: Relation, used: set[str], *, has_namesake: bool) -> str:
    plain, qualified = slugify(_stem(relation)), slugify(f"{relation.schema} {_stem(relation)}".strip())
    if not has_namesake and plain not in used:
        return plain
    if qualified not in used:
        return qualified
    numbered = (f"{qualified[: MAX_SLUG_LENGTH - 8]}-{number}" for number in count(2))
    return next(slug for slug in numbered if slug not in used)


def _document(document: dict[str, Any], relation: Relation, slug: str) -> dict[str, Any]:
    table = dict(document["schema"][0])
    if relation.schema and table["name"].lower() == f"{relation.schema}_{relation.name}".lower():
        table["name"] = relation.name  # It no longer has a namesake beside it.
    label = ".".join(filter(None, [relation.schema, _stem(relation)]))
    head = {key: document[key] for key in ("apiVersion", "kind") if key in document}
    head |= {"id": slug, "name": label, "version": FIRST_VERSION, "status": "active"}
    if table.get("description") and "description" not in document:
        head["description"] = {"purpose": table["description"]}
    if servers := document.get("servers"):
        head["servers"] = [_placed(server, relation) for server in servers]
    return head | {key: value for key, value in document.items() if key not in head} | {"schema": [table]}


def _placed(server: dict[str, Any], relation: Relation) -> dict[str, Any]:
    """A server that was written for several schemas now names this table's."""
    if not relation.schema or server.get("type") in ("mysql", "mariadb"):
        return server
    key = "dataset" if server.get("type") == "bigquery" else "schema"
    return server | {key: relation.schema}
