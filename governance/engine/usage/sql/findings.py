"""The reads of one query, gathered while it is resolved."""

from collections.abc import Iterable
from typing import NamedTuple

from governance.engine.usage.catalog import Contracted
from governance.engine.usage.results import Evidence, Read


class Ref(NamedTuple):
    """A contracted field that a name in a query stands for."""

    node: Contracted
    certain: bool = True


class Findings:
    def __init__(self) -> None:
        self.fields: dict[Contracted, Evidence] = {}
        self.understood = True
        self.tables_unknown = False  # it may have read any table, since its own cannot be told
        self.uses_json_keys = False  # so the same query with other literals may read other fields

    def add(self, node: Contracted, evidence: Evidence) -> None:
        known = self.fields.get(node)
        if known is None or evidence.outweighs(known):
            self.fields[node] = evidence

    def read(self, refs: Iterable[Ref], evidence: Evidence) -> None:
        for node, certain in refs:
            self.add(node, evidence if certain else Evidence.POSSIBLE)

    def suspect(self, nodes: Iterable[Contracted]) -> None:
        for node in nodes:
            self.fields.setdefault(node, Evidence.POSSIBLE)

    def include(self, other: "Findings", *, certain: bool = True) -> None:
        for node, evidence in other.fields.items():
            self.add(node, evidence if certain else Evidence.POSSIBLE)
        self.understood &= other.understood
        self.tables_unknown |= other.tables_unknown
        self.uses_json_keys |= other.uses_json_keys

    def reads(self) -> frozenset[Read]:
        """One read for each field, less those that the read of a parent already stands for."""
        implied = {
            child
            for parent, evidence in self.fields.items()
            if parent.children
            for child in parent.walk()
            if child in self.fields and not self.fields[child].outweighs(evidence)
        }
        best: dict[tuple[str, int, str], Evidence] = {}
        for node, evidence in self.fields.items():
            key = (node.contract, node.major, node.text)
            if node not in implied and (key not in best or evidence.outweighs(best[key])):
                best[key] = evidence
        return frozenset(Read(*key, evidence) for key, evidence in best.items())


def only_possible(reads: Iterable[Read]) -> frozenset[Read]:
    return frozenset(read._replace(evidence=Evidence.POSSIBLE) for read in reads)
