"""Contracts for the tables of a live schema, each with its place and an id of its own."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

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


def contracts_for(relations: Sequence[Relation], schema: Contract, taken: Collection[str]) -> list[Contract]:
    """In the order of the relations. `taken` holds the ids that are in use, and no two of these get the same one."""
    by_name = defaultdict(list)
    for table in schema.tables:
        by_name[_name_of(table, schema).lower()].append(table)
    tables = [_table_for(relation, by_name, schema) for relation in relations]
    return _contracts(relations, tables, schema, taken)


def one_for_each(tables: Sequence[Table], schema: Contract) -> list[Contract]:
    """For tables of a live database: the contracts that Discovery would make."""
    return _contracts([_relation_of(table, schema) for table in tables], tables, schema, taken=())


def one_for_all(tables: Sequence[Table], schema: Contract) -> Contract:
    """For tables of a live database. A contract with several is named after the database."""
    if len(tables) == 1:
        return one_for_each(tables, schema)[0]
    [part] = subsets.with_tables(schema, [tables])
    document = _with_plain_names(_with_outer_links(dict(part.document), _places(schema)))
    document["id"] = slugify(schema.servers[0].database) or document["schema"][0]["name"]
    return replace(read_contract(document, file=part.file), format=part.format)


def _name_of(table: Table, schema: Contract) -> str:
    if schema.format == registries.FORMAT:
        return str(table.extra.get("customProperties.subject"))
    return table.stored_name


def _table_for(relation: Relation, by_name: Mapping[str, list[Table]], schema: Contract) -> Table:
    """The table that is spelled most nearly as the relation is."""
    parts = [part for part in relation[:3] if part]
    spellings = [".".join(parts[start:]) for start in range(len(parts))]
    homes = {(server.schema or server.database).lower() for server in schema.servers}
    if relation.schema and relation.schema.lower() not in {*homes, "public"}:
        spellings.pop()  # A table with the bare name would be a namesake in another schema.
    for spelling in spellings:
        found = by_name.get(spelling.lower(), [])
        found = [table for table in found if _name_of(table, schema) == spelling] or found
        if found:
            # Of sales.orders and a table that is called "sales.orders", only the first has a physical name.
            return min(found, key=lambda table: bool(table.physical_name) == (spelling == relation.name))
    name = ".".join(filter(None, relation[1:3]))
    raise InputError(f"There is no {relation.kind} {name} any longer, or this login may not see it.")


def _relation_of(table: Table, schema: Contract) -> Relation:
    """Only a table outside the default schema has a physical name. Its own name may hold a dot."""
    if not table.physical_name:
        return Relation("", schema.servers[0].schema, table.name, "table")
    if table.physical_name.endswith(f".{table.name}"):
        return Relation("", table.physical_name.removesuffix(f".{table.name}"), table.name, "table")
    home, _, name = table.physical_name.rpartition(".")
    if table.exact_path and ".".join(table.exact_path) == table.physical_name:
        home, name = table.exact_path
    return Relation("", home, name, "table")


def _contracts(
    relations: Sequence[Relation], tables: Sequence[Table], schema: Contract, taken: Collection[str]
) -> list[Contract]:
    namesakes = Counter(slugify(_stem(relation)) for relation in relations)
    places = _places(schema)
    used, made = {*_RESERVED, *map(str.lower, taken)}, []
    for relation, alone in zip(relations, subsets.with_tables(schema, [[table] for table in tables]), strict=True):
        slug = _free_slug(relation, used, has_namesake=namesakes[slugify(_stem(relation))] > 1)
        used.add(slug)
        if relation.kind == "subject":
            document = registries.as_contract(dict(alone.document), alone.tables[0])
        else:
            document = _placed(_with_outer_links(dict(alone.document), places), relation)
        made.append(replace(read_contract(_headed(document, relation, slug), file=alone.file), format=alone.format))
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


def _headed(document: dict[str, Any], relation: Relation, slug: str) -> dict[str, Any]:
    label = ".".join(filter(None, [relation.schema, _stem(relation)]))
    head: dict[str, Any] = {key: document[key] for key in ("apiVersion", "kind") if key in document}
    head |= {"id": slug, "name": label, "version": FIRST_VERSION, "status": "active"}
    if (comment := document["schema"][0].get("description")) and "description" not in document:
        head["description"] = {"purpose": comment}
    return head | {key: value for key, value in document.items() if key not in head}


def _placed(document: dict[str, Any], relation: Relation) -> dict[str, Any]:
    if not relation.schema:
        return document
    document = _on_schema(document, relation.schema)
    if "." not in relation.schema + relation.name:
        return _with_plain_names(document)
    [table] = document["schema"]  # Only with both of its names can it be told which dot parts them.
    physical = {"name": relation.name, "physicalName": f"{relation.schema}.{relation.name}"}
    return document | {"schema": [physical | _renamed(table, {table["name"]: relation.name})]}


def _places(schema: Contract) -> dict[str, Relation]:
    return {table.name: _relation_of(table, schema) for table in schema.tables} if schema.format == "sql" else {}


def _with_outer_links(document: dict[str, Any], places: Mapping[str, Relation]) -> dict[str, Any]:
    """A foreign key names a table outside the contract as the database does, with its schema if that is another."""
    own = {table["name"] for table in document["schema"]}
    homes = {places[name].schema for name in own if name in places}
    names = {}
    for name in {name for table in document["schema"] for name in _referred_to(table)} & places.keys() - own:
        place = places[name]
        names[name] = place.name if homes == {place.schema} else f"{place.schema}.{place.name}"
    return document | {"schema": [_relinked(table, names) for table in document["schema"]]}


def _referred_to(table: dict[str, Any]) -> Iterator[str]:
    for element in (table, *table.get("properties", ())):
        for link in element.get("relationships", ()):
            yield (link["to"][0] if isinstance(link["to"], list) else link["to"]).rpartition(".")[0]


def _with_plain_names(document: dict[str, Any]) -> dict[str, Any]:
    """Where the tables share a schema, only the server names it, as other readers of ODCS expect."""
    places = [table.get("physicalName", "").split(".") for table in document["schema"]]
    if any(len(place) != 2 or place[0] != places[0][0] for place in places):
        return document
    names = {table["name"]: name for table, (_, name) in zip(document["schema"], places, strict=True)}
    tables = [_renamed(table, names) for table in document["schema"]]
    return _on_schema(document, places[0][0]) | {"schema": tables}


def _renamed(table: dict[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """A table that had a namesake was called sales_orders, and so are its columns wherever a foreign key has them."""
    renamed = {key: value for key, value in _relinked(table, names).items() if key != "physicalName"}
    return renamed | {"name": names[table["name"]]}


def _relinked(table: dict[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    if "properties" in table:
        table = table | {"properties": [_with_links(column, names) for column in table["properties"]]}
    return _with_links(table, names)


def _with_links(element: dict[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    if "relationships" not in element:
        return element
    links = [{end: _moved(columns, names) for end, columns in link.items()} for link in element["relationships"]]
    return element | {"relationships": links}


def _moved(columns: str | list[str], names: Mapping[str, str]) -> Any:
    if isinstance(columns, list):
        return [_moved(column, names) for column in columns]
    table, dot, column = columns.rpartition(".")
    return names.get(table, table) + dot + column


def _on_schema(document: dict[str, Any], schema: str) -> dict[str, Any]:
    """Its server was written for several schemas. On MySQL, the database is the schema."""
    servers = []
    for server in document["servers"]:
        key = "dataset" if server.get("type") == "bigquery" else "schema"
        servers.append(server if server.get("type") in ("mysql", "mariadb") else server | {key: schema})
    return document | {"servers": servers}
