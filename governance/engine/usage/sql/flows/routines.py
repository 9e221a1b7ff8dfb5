"""What functions read and write. What one reads may go anywhere in a table that is built by calling it."""

import re
from collections import defaultdict
from collections.abc import Iterable

from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import Edge, EdgeKind
from governance.engine.usage.schema.objects import TRIGGER_ROW, Column, Definition, Fill, Key

_CALL = re.compile(r"(?<![\w$])([\w$]++)[\"`]?\s*+\(")


def called_in(code: str) -> set[str]:
    return set(_CALL.findall(code.lower()))


class Routines:
    """By name alone, so all the functions of one name count."""

    def __init__(self) -> None:
        self._edges: defaultdict[str, set[Edge]] = defaultdict(set)
        self._calls: defaultdict[str, set[str]] = defaultdict(set)
        self._fills: defaultdict[str, dict[Key, list[Fill]]] = defaultdict(dict)
        self._writers: set[str] | None = None

    def __bool__(self) -> bool:
        return bool(self._edges)

    def learn(self, name: str, reads: Iterable[tuple[Location, Column]], calls: Iterable[str]) -> None:
        self._edges[name].update(Edge(table, column, "", EdgeKind.POSSIBLE) for table, column in reads if column)
        self._calls[name].update(calls)
        self._writers = None

    def learn_definition(self, key: Key, function: Definition) -> None:
        """What it writes replaces what it wrote before."""
        name = key.location.name
        place = key._replace(location=key.location._replace(database=""))
        self._fills[name][place] = [fill for fill in function.all_fills() if fill.edges]
        reads = [(use.table, use.column) for use in function.uses if use.read and use.table != TRIGGER_ROW]
        self.learn(name, reads, (call.name for call in function.calls))

    def edges_of(self, names: Iterable[str]) -> frozenset[Edge]:
        return frozenset[Edge]().union(*(self._edges[name] for name in self._reached(names)))

    def fills_of(self, names: Iterable[str]) -> list[Fill]:
        return [fill for name in sorted(self._reached(names)) for each in self._fills[name].values() for fill in each]

    @property
    def writers(self) -> set[str]:
        """The names of those that fill a table from another."""
        if self._writers is None:
            self._writers = {name for name, overloads in self._fills.items() if any(overloads.values())}
            new = set(self._writers)
            while new:
                new = {name for name, calls in self._calls.items() if not new.isdisjoint(calls)} - self._writers
                self._writers |= new
        return self._writers

    def _reached(self, names: Iterable[str]) -> set[str]:
        """With the functions that they call in turn."""
        met = self._edges.keys() & set(names)
        waiting = list(met)
        while waiting:
            new = (self._calls[waiting.pop()] & self._edges.keys()) - met
            met |= new
            waiting += new
        return met
