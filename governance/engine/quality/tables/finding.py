"""Finds a contract's tables among those that a database has."""

from collections.abc import Iterator
from dataclasses import dataclass

from governance.engine.contract import Contract, Table
from governance.engine.errors import InputError
from governance.engine.formats.sql.dialects import DEFAULT_SCHEMAS
from governance.engine.quality.references import links, other_table
from governance.engine.quality.tables.columns import Stored, as_found
from governance.engine.quality.tables.dialects import Dialect


class NoSuchTable(InputError):
    pass


@dataclass(frozen=True, slots=True)
class Finder:
    contract: Contract
    schema: Contract  # as read from the database
    dialect: Dialect
    database: str = ""

    def stored(self, table: Table, schema: str = "") -> Stored:
        """It never settles for a namesake in another schema, or picks one of two."""
        *parts, name = table.stored_parts(self.contract.servers)
        schemas = _known([schema, *parts[-1:]])[:1] or self._schemas()
        namesakes = [each for each in self.schema.tables if self._path(each)[-1].lower() == name.lower()]
        found = [each for each in namesakes if self._is_in(each, schemas)]
        found = [each for each in found if self._path(each)[-1] == name] or found
        if not schemas:
            found = [each for each in found if self._is_in(each, list(DEFAULT_SCHEMAS))] or found
        if len(found) == 1:
            return as_found(table, found[0], self.schema, self._path(found[0]), self.dialect)
        wanted = " or ".join(f"{each}.{name}" for each in schemas) or name
        listed = ", ".join(".".join(self._path(each)) for each in (found or namesakes)[:10])
        if found:
            raise NoSuchTable(f"{wanted} could be any of {listed}. Give the contract's server a schema.")
        raise NoSuchTable(f"This login sees no table {wanted}." + (f" It sees {listed}." if listed else ""))

    def referred_to(self, table: Table) -> Iterator[Stored]:
        """The tables to which its foreign keys refer, where they are found with every column that is needed."""
        every = list(links(self.contract, table))
        for name in dict.fromkeys(link.table.lower() for link in every):
            own = [link for link in every if link.table.lower() == name]
            try:
                other = self.stored(other_table(self.contract, table, name), own[0].schema)
            except InputError:
                continue
            held = [field for field in other.table.fields if other.source.column_of(field)]
            names = {name.lower() for field in held for name in (field.name, field.stored_name)}
            has_columns = all(column.lower() in names for link in own for column in link.columns)
            if has_columns and len({link.schema for link in own}) == 1:
                yield other

    def _schemas(self) -> list[str]:
        """Those of the contract's servers that may be this database."""
        servers = self.contract.servers
        here = [each for each in servers if each.database.lower() == self.database.lower()] or servers
        return _known([name for each in here for name in (each.schema, each.schema.rpartition(".")[2])])

    def _is_in(self, live: Table, schemas: list[str]) -> bool:
        own = self._path(live)[:-1]
        return not schemas or not own or own[-1].lower() in schemas

    def _path(self, live: Table) -> list[str]:
        return list(live.exact_path) or (live.stored_name.split(".") if live.physical_name else [live.name])


def names_needed(contract: Contract) -> set[str]:
    """The tables to read from the database: the contract's own, and those to which they refer."""
    own = {table.stored_name for table in contract.tables}
    return own | {link.table for table in contract.tables for link in links(contract, table)}


def _known(names: list[str]) -> list[str]:
    """A name with a variable in it could be any."""
    return list(dict.fromkeys(name.strip('"` ').lower() for name in names if name and "{" not in name))
