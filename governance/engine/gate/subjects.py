"""Holding the schema of a registry's subject against the contract that governs it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

from governance.engine.changes import Change
from governance.engine.changes.counterparts import custom, real_table
from governance.engine.changes.pairing import Comparison
from governance.engine.contract import Contract, Field, Table
from governance.engine.formats import registries
from governance.engine.gate.real_schema import RealSchema
from governance.engine.gate.schemas import SchemaCheck
from governance.engine.usage.topics import Subject, subjects_of, topics_of

_UNNAMED = (
    "The file has several messages that the topic may hold, so each must keep the contract. "
    "If it holds only one, name that in the table's custom property typeName."
)


def governed(contract: Contract, subjects: Iterable[Subject]) -> Contract:
    """The contract, with only the tables whose messages have one of these subjects."""
    names = {name for subject in subjects for name in subject.governing_names}
    tables = [each for each in contract.tables if subjects_of(contract, each) & names]
    return replace(contract, tables=tuple(tables))


def check(promised: Contract, schema: Contract) -> SchemaCheck:
    """`promised` is what `governed` gives."""
    choices = [_messages_for(table, promised, schema) for table in promised.tables]
    readings = []
    for messages in product(*choices):
        paired = zip(messages, promised.tables, strict=True)
        renamed = [replace(message, physical_name=table.stored_name, name=table.name) for message, table in paired]
        readings.append(RealSchema(replace(schema, tables=tuple(renamed))))
    return SchemaCheck.of(promised, readings)


def remarks(checked: SchemaCheck) -> list[str]:
    """What to say beside the shortfalls that `check` found."""
    return [_UNNAMED] if len(checked.schemas) > 1 else []


def _messages_for(table: Table, promised: Contract, schema: Contract) -> list[Table]:
    """The one that the contract names. Otherwise the likeliest, and any other that has most of the table's fields."""
    named = next((each for each in schema.tables if each.name == custom(table, "typeName")), None)
    if found := named or real_table(table, Comparison(promised, schema)):
        return [found]
    main = registries.main_message(schema)
    if main is None or len(promised.tables) > 1:
        return [Table(name=table.name, path=table.path)]
    within = {main.name, *(custom(field, "typeName") for field in main.walk())}
    names = {field.stored_name for field in table.fields}
    others = [each for each in schema.tables if each.name not in within]
    return [main, *(each for each in others if _has_most_of(names, each))]


def _has_most_of(names: set[str], message: Table) -> bool:
    """A key, a request or another record may well have an `id` too."""
    return 2 * sum(field.stored_name in names for field in message.fields) > len(names)


def shortfalls_in(registry: Contract, contract: Contract, tables: Iterable[Table]) -> Iterator[Change]:
    """How the versions that were read from a registry fall short of these tables of a contract."""
    wanted = {table.name for table in tables}
    by_version = defaultdict(list)
    for table in registry.tables:
        by_version[Subject.parse(str(custom(table, "subject"))), custom(table, "schemaVersion")].append(table)
    parts = {subject: governed(contract, [subject]) for subject, _ in by_version}
    if not any(part.tables for part in parts.values()):
        parts = {subject: _on_topic(contract, subject.name) for subject in parts}  # as Glue names its schemas
    for (subject, number), messages in by_version.items():
        if parts[subject].tables:
            found = _of_version(f"Version {number} of {subject}", parts[subject], messages)
            yield from (each for each in found if each.path[0] in wanted)


def _on_topic(contract: Contract, topic: str) -> Contract:
    return replace(contract, tables=tuple(each for each in contract.tables if topic in topics_of(contract, each)))


def _of_version(name: str, promised: Contract, tables: list[Table]) -> Iterator[Change]:
    cause = custom(tables[0], "unreadable")
    schema = Contract(slug="") if cause else registries.schema_of(tables)
    checked = check(promised, schema)
    for change in checked.shortfalls:
        said = f"It cannot be read. {cause}" if cause else " ".join([change.message, *remarks(checked)])
        if change.path:
            yield replace(change, message=f"{name} falls short. {said}")


def lacks_what_is_required(promised: Contract, shortfall: Change) -> bool:
    """Readers fill in a field that has a default, so its absence harms none."""
    if not shortfall.removes:
        return False
    element = promised.find(shortfall.path)
    if not isinstance(element, Field):
        return True
    return (element.required or element.primary_key or element.must_be_present) and not element.has_default
