"""Finds the table or the column of a real schema that a contract means."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from governance.engine.changes.pairing import Comparison
from governance.engine.changes.places import Place
from governance.engine.contract import Contract, Element, Table

E = TypeVar("E", bound=Element)
MESSAGE_FORMATS = ("avro", "protobuf", "jsonschema")


def real_table(promised: Table, whole: Comparison) -> Table | None:
    """The table of the schema, `whole.new`, that stands for a promised one."""
    tables, dialect = [each for each in whole.new.tables if each.physical_type != "ephemeral"], whole.new_dialect
    if dialect in MESSAGE_FORMATS:
        return _message(promised, whole)
    if whole.new.format == "dbt":
        return _model(promised, tables, whole)
    *qualifiers, name = promised.stored_parts(whole.old.servers)
    schemas = promised_schemas(promised, whole.old)
    readings = [promised.stored_name] * bool(qualifiers) + [f"{schema}.{name}" for schema in schemas]
    # In DDL, sales.orders has a physical name, and a table that is called "sales.orders" has none.
    in_schemas = [each for each in tables if each.physical_name or whole.new.format != "sql"]
    bare = [each for each in tables if not each.physical_name] if "." in name else tables
    tries = [(reading, in_schemas) for reading in readings] + [(name, bare)]
    if not promised.physical_name and qualifiers:  # Its own name may hold the dot.
        tries += [(f"{server.schema}.{promised.name}", tables) for server in whole.old.servers]
        tries.append((promised.name, tables))
    if (found := next(filter(None, (named(*each, dialect) for each in tries)), None)) or schemas:
        return found
    alike = named(name, [replace(each, physical_name=each.stored_name.split(".")[-1]) for each in tables], dialect)
    return next((each for each in tables if alike and each.name == alike.name), None)


def _model(promised: Table, models: list[Table], whole: Comparison) -> Table | None:
    """The model that builds a table of this name. Of several, the one in the promised place."""
    name = promised.stored_name.rpartition(".")[2].lower()
    namesakes = [each for each in models if each.stored_name.rpartition(".")[2].lower() == name]
    namesakes.sort(key=lambda each: (bool(built_elsewhere(promised, each, whole.old)), each.name != promised.name))
    return namesakes[0] if namesakes else None


def _message(promised: Table, whole: Comparison) -> Table | None:
    """A message is named after its type and not after its topic, as OrderLine is for order_lines."""
    tables, stems = whole.new.tables, {_stem(promised.name), _stem(promised.stored_name)}
    alike = tables if len(tables) == len(whole.old.tables) == 1 else [t for t in tables if _stem(t.name) in stems]
    exact = named(promised.stored_name, tables, "") or named(promised.name, tables, "")
    return exact or (alike[0] if len(alike) == 1 else None)


def _stem(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower())).removesuffix("s")


def named(name: str, among: Sequence[E], dialect: str) -> E | None:
    if exact := next((each for each in among if each.stored_name == name), None):
        return exact
    if dialect in MESSAGE_FORMATS:
        return None
    # PostgreSQL folds an unquoted name to lower case, and one that kept its capitals answers only to them.
    keeps_case = dialect == "postgres"
    return next((e for e in among if (e.stored_name if keeps_case else e.stored_name.lower()) == name.lower()), None)


def built_elsewhere(promised: Table, model: Table, contract: Contract) -> str:
    """Where a model is, if that is not where it is promised. A contract with no schema means the target's own."""
    said, built = Place.of(promised, contract), Place.of(model, Contract(slug=""))
    schema, database = custom(model, "customSchema"), custom(model, "customDatabase")
    # Targets differ in their databases, so only one that the project chooses is compared.
    is_chosen = database or custom(promised, "customDatabase")
    if is_chosen and said.databases and built.databases and not built.databases <= said.databases:
        return f"the database {min(built.databases)}"
    if said.schemas and built.schemas:
        return "" if built.schemas <= said.schemas else f"the schema {min(built.schemas)}"
    if not schema or "{" in str(schema) or schema == custom(promised, "customSchema"):
        return ""
    if any(f"_{each}".endswith(f"_{schema}".lower()) for each in said.schemas):
        return ""
    return f"the schema {min(built.schemas, default=schema)}"


def custom(real: Element, name: str) -> Any:
    return real.extra.get(f"customProperties.{name}")


def promised_schemas(promised: Table, contract: Contract) -> list[str]:
    in_its_name = promised.stored_parts(contract.servers)[-2:-1]
    return in_its_name or [server.schema for server in contract.servers if server.schema]
