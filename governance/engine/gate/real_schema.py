"""A schema as it really is, ready to be held against any number of contracts."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from governance.engine.changes.origins import Origins
from governance.engine.contract import Contract, Table
from governance.engine.errors import Doubt
from governance.engine.formats.selection import bare_name


@dataclass(frozen=True)
class RealSchema:
    contract: Contract
    is_live: bool = False  # read from a database, which shows what every migration did
    merged: frozenset[Doubt] = frozenset()  # the doubts of migrations that the base already had

    @property
    def is_only_code(self) -> bool:
        """Migrations in code give doubts, and no tables."""
        return self.contract.format == "sql" and not (self.is_live or self.contract.tables)

    def about(self, names: Collection[str]) -> "RealSchema":
        """What counts for tables that it does not hold: the doubts that name one, or all those of code."""
        if self.is_only_code:
            return self
        doubts = [
            each for each in self.contract.warnings if isinstance(each, Doubt) and not each.names.isdisjoint(names)
        ]
        return replace(self, contract=replace(self.contract, warnings=tuple(doubts)))

    def has_any(self, names: Iterable[str]) -> bool:
        return any(name in self._tables for name in names)

    def part(self, names: Iterable[str]) -> Contract:
        """Its tables that have, or once had, one of these names. A message type may answer to any name."""
        if self.contract.format not in ("sql", "dbt"):
            return self.contract
        tables = {table.name: table for name in sorted(names) for table in self._ever_called.get(name, ())}
        return replace(self.contract, tables=tuple(tables.values()))

    @cached_property
    def origins(self) -> Origins:
        return Origins(self.contract.alterations)

    @cached_property
    def _tables(self) -> set[str]:
        return table_names(self.contract)

    @cached_property
    def _ever_called(self) -> dict[str, list[Table]]:
        found: dict[str, list[Table]] = {}
        for table in self.contract.tables:
            for name in set(map(bare_name, (table.name, table.stored_name, *table.renamed_from))):
                found.setdefault(name, []).append(table)
        return found


def table_names(contract: Contract) -> set[str]:
    """In lower case, and without their schemas."""
    return {bare_name(name) for table in contract.tables for name in (table.name, table.stored_name)}


def related_names(contract: Contract) -> set[str]:
    """The names of its tables, and of those that its foreign keys refer to."""
    targets = [target for field in contract.walk() for target in field.references]
    targets += [key.targets[0] for table in contract.tables for key in table.foreign_keys]
    return table_names(contract) | {bare_name(target.rpartition(".")[0]) for target in targets}
