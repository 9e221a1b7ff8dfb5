"""Which subjects of a schema registry a contract governs, and how a subject's schema is held against it."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple, Self

from governance.engine.changes import Change
from governance.engine.changes.counterparts import custom, real_table
from governance.engine.changes.pairing import Comparison
from governance.engine.contract import Contract, Field, Table
from governance.engine.gate.real_schema import RealSchema
from governance.engine.gate.schemas import SchemaCheck

VALUE = "-value"
_QUALIFIED = re.compile(r":(?:\.([^:]*)|\*):(.*)", re.S)


class Subject(NamedTuple):
    context: str  # without its dot, and empty for the default one
    name: str

    @classmethod
    def parse(cls, text: str, context: str = "") -> Self:
        """From `orders-value` or `:.eu:orders-value`. `context` is that of a name which states none."""
        if qualified := _QUALIFIED.fullmatch(text):
            return cls(qualified[1] or "", qualified[2])
        return cls(context, text)

    def __str__(self) -> str:
        return f":.{self.context}:{self.name}" if self.context else self.name

    @property
    def topic(self) -> str:
        """Empty if its name is not made from a topic's."""
        return self.name.removesuffix(VALUE) if self.name.endswith(VALUE) else ""

    @property
    def governing_names(self) -> set[str]:
        """What a contract may call it. One that names no context governs the subject in every context."""
        return {str(self).strip(), self.name.strip()}


def subjects_of(contract: Contract, table: Table) -> set[str]:
    if named := custom(table, "subject") or table.extra.get("subject"):
        return {str(Subject.parse(str(named).strip()))}
    return {topic + VALUE for topic in topics_of(contract, table)}


def topics_of(contract: Contract, table: Table) -> set[str]:
    """The table's own name. The server of a contract with one table may name a topic too."""
    servers = [each for each in contract.servers if each.type.lower() == "kafka"]
    topics = {table.stored_name} if servers else set()
    if len(contract.tables) == 1:
        topics |= {str(each.settings["topic"]) for each in servers if each.settings.get("topic")}
    return topics


def governed(contract: Contract, subjects: Iterable[Subject]) -> Contract:
    """The contract, with only the tables whose messages have one of these subjects."""
    names = {name for subject in subjects for name in subject.governing_names}
    tables = [each for each in contract.tables if subjects_of(contract, each) & names]
    return replace(contract, tables=tuple(tables))


def check(promised: Contract, schema: Contract) -> SchemaCheck:
    """`promised` is what `governed` gives."""
    if len(promised.tables) == 1 and (message := _message_for(promised, schema)):
        schema = replace(schema, tables=(message,))
    return SchemaCheck.of(promised, [RealSchema(schema)])


def _message_for(promised: Contract, schema: Contract) -> Table | None:
    [table] = promised.tables
    named = schema.find((str(custom(table, "typeName")),))
    if isinstance(named, Table):
        return named
    return real_table(table, Comparison(promised, schema)) or main_message(schema)


def main_message(schema: Contract) -> Table | None:
    """A Protobuf file does not say which message a topic holds. It is taken for the first that is part of no other."""
    if schema.format != "protobuf":
        return schema.tables[0] if len(schema.tables) == 1 else None
    parts = {custom(field, "typeName") for field in schema.walk() if not custom(field, "recursive")}
    return next((each for each in schema.tables if each.name not in parts), None)


def lacks_what_is_required(promised: Contract, shortfall: Change) -> bool:
    """Readers fill in a field that has a default, so its absence harms none."""
    if not shortfall.removes:
        return False
    element = promised.find(shortfall.path)
    if not isinstance(element, Field):
        return True
    return (element.required or element.primary_key or element.must_be_present) and not element.has_default
