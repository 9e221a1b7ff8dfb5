"""The reads of one query, gathered while it is resolved."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

from governance.engine.usage.catalog import Contracted
from governance.engine.usage.results import Evidence, FieldRead

if TYPE_CHECKING:
    from sqlglot import exp

    from governance.engine.usage.sql.scopes import Refs, Relation, Scope


class Ref(NamedTuple):
    """A contracted field that a name in a query stands for."""

    node: Contracted
    certain: bool = True


class Watcher(Protocol):
    """Is shown each name and each `*` as it is resolved, for a caller that needs to know where in the text they are."""

    def named(self, node: "exp.Expr", refs: "Refs", scope: "Scope") -> None:
        """A column, or a name in USING, with the fields that it reads."""

    def starred(self, node: "exp.Expr", relation: "Relation", scope: "Scope") -> "Relation":
        """A `*` that has read the relation's fields. What is returned stands for its columns from then on."""


@dataclass(slots=True)
class Trace:
    """What a query does with tables beside reading their contracted fields. It is kept only on request."""

    watcher: Watcher | None = None
    takes_every_table: bool = False  # so no statement may be passed over for naming no contract
    tables: dict[Contracted, list[str]] = field(default_factory=dict)  # each with its name as written
    sure_tables: set[Contracted] = field(default_factory=set)  # those whose name can mean nothing else
    targets: set[Contracted] = field(default_factory=set)  # those that are written to
    written: set[tuple[Contracted, str]] = field(default_factory=set)  # `*` where columns are filled by position
    unlisted: dict[tuple[Contracted, str], Evidence] = field(default_factory=dict)  # a table, and a column it may have
    surely_unlisted: set[tuple[Contracted, str]] = field(default_factory=set)  # where no other table can have it

    def add_unlisted(self, tables: Iterable[Ref], name: str, evidence: Evidence) -> None:
        for table, _ in tables:
            if self.unlisted.get((table, name)) is not Evidence.NAMED:
                self.unlisted[table, name] = evidence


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

    def reads(self) -> frozenset[FieldRead]:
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
        return frozenset(FieldRead(*key, evidence) for key, evidence in best.items())


def only_possible(reads: Iterable[FieldRead]) -> frozenset[FieldRead]:
    return frozenset(read._replace(evidence=Evidence.POSSIBLE) for read in reads)
