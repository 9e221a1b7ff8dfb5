"""Pointing a change at the migration, or the dbt model, that made it."""

from collections.abc import Iterable
from dataclasses import replace

from governance.engine.changes.result import Change
from governance.engine.contract import Alteration, Contract


class Origins:
    """The last statement that altered each table and column of a schema."""

    def __init__(self, alterations: Iterable[Alteration]) -> None:
        self._last: dict[tuple[str, str | None], Alteration] = {}  # None stands for any part of the table
        for each in alterations:
            self._last[each.table, each.column] = self._last[each.table, None] = each

    def located(self, change: Change, *contracts: Contract) -> Change:
        """The first of the contracts that has the change's path gives its names as they are stored."""
        found = self._origin(change, contracts) if self._last else None
        if found is None or not found.file:
            return change
        return replace(change, file=found.file, line=found.line)

    def _origin(self, change: Change, contracts: Iterable[Contract]) -> Alteration | None:
        if change.rule == "view-removed":
            return self._last.get((change.detail.rpartition(".")[2].lower(), None))
        for contract in contracts:
            table, column = contract.find(change.path[:1]), contract.find(change.path[:2])
            if table and column:
                name = table.stored_name.rpartition(".")[2].lower()
                if column is table:
                    return self._last.get((name, None))
                return self._last.get((name, column.stored_name.lower())) or self._last.get((name, ""))
        return None
