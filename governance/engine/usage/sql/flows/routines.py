"""What functions read. Any of it may go anywhere in a table that is built by calling one."""

import re
from collections import defaultdict
from collections.abc import Iterable

from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import Edge, EdgeKind
from governance.engine.usage.schema.objects import TRIGGER_ROW, Column, Definition
from governance.engine.usage.sql.sqltext import Sql

_CALL = re.compile(r"(?<![\w$])([\w$]++)[\"`]?\s*+\(")


def called_in(sql: Sql) -> set[str]:
    return set(_CALL.findall(sql.code.lower()))


class Routines:
    """By name alone, so all the functions of one name count."""

    def __init__(self) -> None:
        self._edges: defaultdict[str, set[Edge]] = defaultdict(set)
        self._calls: defaultdict[str, set[str]] = defaultdict(set)

    def __bool__(self) -> bool:
        return bool(self._edges)

    def learn(self, name: str, reads: Iterable[tuple[Location, Column]], calls: Iterable[str]) -> None:
        self._edges[name].update(Edge(table, column, "", EdgeKind.POSSIBLE) for table, column in reads if column)
        self._calls[name].update(calls)

    def learn_definition(self, name: str, function: Definition) -> None:
        reads = [(use.table, use.column) for use in function.uses if use.read and use.table != TRIGGER_ROW]
        self.learn(name, reads, (call.name for call in function.calls))

    def edges_of(self, names: Iterable[str]) -> frozenset[Edge]:
        """With those of the functions that they call in turn."""
        met = self._edges.keys() & set(names)
        waiting = list(met)
        while waiting:
            new = (self._calls[waiting.pop()] & self._edges.keys()) - met
            met |= new
            waiting += new
        return frozenset[Edge]().union(*(self._edges[name] for name in met))
