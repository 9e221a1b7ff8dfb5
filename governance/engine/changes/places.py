"""Where a contract says that a table is: in its physical name or, failing that, in the contract's servers."""

from typing import NamedTuple

from governance.engine.changes.pairing import Pair
from governance.engine.contract import Contract, Table

DEFAULT_SCHEMAS = frozenset({"public", "dbo", "main", "default"})


class Place(NamedTuple):
    """In lower case. A set is empty where the contract does not say, and has several where its servers differ."""

    databases: frozenset[str]
    schemas: frozenset[str]
    name: str

    @classmethod
    def of(cls, table: Table, contract: Contract) -> "Place":
        database, schema, name = ("", "", *table.stored_parts(contract.servers))[-3:]
        databases = [database] if database else [server.database for server in contract.servers]
        schemas = [schema] if schema else [server.schema for server in contract.servers]
        return cls(_stated(databases), _stated(schemas), name)

    def fills_in(self, earlier: "Place") -> bool:
        """Whether this says all that the earlier place said, and perhaps more."""
        same_database = earlier.databases in (frozenset(), self.databases)
        same_schema = earlier.schemas in (frozenset(), self.schemas)
        return self.name == earlier.name and same_database and same_schema


def places(pair: Pair[Table]) -> tuple[Place, Place]:
    return Place.of(pair.old, pair.whole.old), Place.of(pair.new, pair.whole.new)


def stays_in_place(pair: Pair[Table]) -> bool:
    """Whether a new physical name only says more exactly where the table always was."""
    old, new = places(pair)
    if "sql" in (pair.whole.old.format, pair.whole.new.format) and not old.schemas:
        # In DDL, a name with no schema is not vague: it is in the default one.
        return new.fills_in(old) and new.schemas <= DEFAULT_SCHEMAS and not new.databases
    return new.fills_in(old)


def _stated(names: list[str]) -> frozenset[str]:
    return frozenset(name.lower() for name in names if name)
