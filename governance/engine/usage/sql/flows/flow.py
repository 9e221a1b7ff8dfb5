"""Where the reads of one statement go: into a column that it computes, or into the choice of its rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple

from governance.engine.usage.catalog import Contracted, Location
from governance.engine.usage.edges import Edge, EdgeKind
from governance.engine.usage.results import Evidence
from governance.engine.usage.schema.objects import EVERY, EVERY_COLUMN, Column
from governance.engine.usage.sql.findings import Findings, Ref
from governance.engine.usage.sql.scopes import Refs, Relation


class Role(IntEnum):
    """Along a path, the greatest holds."""

    VALUE = 0
    ROWS = 1
    MINOR = 2  # it decides rows as DISTINCT's columns do, which is worth an edge only where it has no other


class Input(NamedTuple):
    node: Contracted
    role: Role
    certain: bool


@dataclass(frozen=True, slots=True, eq=False)
class Stored(Contracted):
    """A column of any table. The column `*` stands for all that are not known, and no column for the rows."""

    table: Location
    column: Column
    left_out: tuple[str, ...] = ()

    def named(self, name: str) -> Stored:
        return stored(self.table, (name.lower(),))


@dataclass(frozen=True, slots=True, eq=False)
class Computed(Contracted):
    """A column that a query computes, or all that decides a query's rows."""

    inputs: list[Input] = field(default_factory=list)


def stored(table: Location, column: Column, children: tuple[Contracted, ...] = ()) -> Stored:
    return Stored("", 0, (table.name, *column), "", column[-1] if column else "", children, table, column)


def computed() -> Computed:
    return Computed("", 0, ("",), "", "", ())


def is_every(node: Contracted) -> bool:
    return isinstance(node, Stored) and node.column == EVERY_COLUMN


def uncertain(refs: Iterable[Ref]) -> Refs:
    return tuple(Ref(ref.node, certain=False) for ref in refs)


def without(refs: Refs, names: Iterable[str]) -> Refs:
    """The refs of a `*` that leaves these columns out."""
    found = []
    for node, certain in refs:
        if isinstance(node, Stored) and is_every(node):
            node = replace(node, left_out=tuple(sorted({*node.left_out, *names})))
        found.append(Ref(node, certain))
    return tuple(found)


def unknown_columns(relation: Relation) -> list[Refs]:
    """What each `*` among its columns stands for."""
    return [refs for name, refs in relation.columns if name == EVERY] if relation.open else []


def among(stars: Iterable[Refs], name: str) -> list[Refs]:
    """What the name would be, for each `*` that may hold it."""
    options = []
    for refs in stars:
        found = []
        for node, certain in refs:
            if not (isinstance(node, Stored) and is_every(node)):
                found.append(Ref(node, certain))
            elif name.lower() not in node.left_out:
                found.append(Ref(node.named(name), certain))
        if found:
            options.append(tuple(found))
    return options


def one_of(options: list[Refs]) -> Refs:
    if len(options) == 1:
        return options[0]
    return uncertain(ref for refs in options for ref in refs)


class Flow(Findings):
    def __init__(self) -> None:
        super().__init__()
        self.rows = computed()  # of the whole statement
        self._into, self._role = self.rows, Role.ROWS

    def add(self, node: Contracted, evidence: Evidence) -> None:
        self._into.inputs.append(Input(node, self._role, evidence is not Evidence.POSSIBLE))
        if isinstance(node, Stored):
            super().add(node, evidence)

    def suspect(self, nodes: Iterable[Contracted]) -> None:
        for node in nodes:
            self.add(node, Evidence.POSSIBLE)

    def use(self, refs: Iterable[Ref], role: Role) -> None:
        """For what is used without being named, so that it is no new read."""
        self._into.inputs.extend(Input(node, role, certain) for node, certain in refs)

    @contextmanager
    def gathering(self, role: Role = Role.VALUE) -> Iterator[Computed]:
        """What is read in this block goes into a new node."""
        outer = self._into, self._role
        self._into, self._role = computed(), role
        yield self._into
        self._into, self._role = outer

    @contextmanager
    def deciding_rows(self) -> Iterator[None]:
        outer, self._role = self._role, Role.ROWS
        yield
        self._role = outer


def edges_into(columns: Iterable[tuple[str, Refs]], rows: Refs) -> frozenset[Edge]:
    """A column with no name is one whose name cannot be told."""
    edges, minor = set[Edge](), set[Edge]()
    met_as_rows: set[Input] = set()
    for name, refs in (*columns, ("", rows)):
        direct = {ref.node for ref in refs}
        for node, role, certain in _origins(refs, met_as_rows):
            target = name.lower() if role is Role.VALUE else ""
            if target == EVERY and not (node in direct and is_every(node)):
                target = ""
            kind = EdgeKind.VALUE if target else EdgeKind.ROWS
            if not certain or (role is Role.VALUE and not target):
                kind = EdgeKind.POSSIBLE
            (minor if role is Role.MINOR else edges).add(Edge(node.table, node.column, target, kind, node.left_out))
    return _without_repeats(edges, minor)


def _origins(refs: Refs, met_as_rows: set[Input]) -> Iterator[tuple[Stored, Role, bool]]:
    """The stored columns behind the refs. What decides rows is the same for every column, so it is given once."""
    waiting = [Input(node, Role.VALUE, certain) for node, certain in refs]
    met_as_value: set[Input] = set()
    while waiting:
        step = waiting.pop()
        node, role, certain = step
        met = met_as_value if role is Role.VALUE else met_as_rows
        if step in met:
            continue
        met.add(step)
        if isinstance(node, Stored):
            yield node, role, certain
        elif isinstance(node, Computed):
            waiting += [Input(each.node, max(role, each.role), certain and each.certain) for each in node.inputs]


def _without_repeats(edges: set[Edge], minor: set[Edge]) -> frozenset[Edge]:
    """Less the edges that say nothing beside a surer or a more exact one."""
    used = {edge[:2] for edge in edges if edge.kind is not EdgeKind.POSSIBLE}
    edges |= {edge for edge in minor if edge[:2] not in used}
    tables = {edge.table for edge in edges if edge.column}
    kept = set()
    for edge in edges:
        if not edge.column:
            if edge.table not in tables:
                kept.add(edge._replace(kind=EdgeKind.ROWS))
        elif edge.kind is not EdgeKind.POSSIBLE or edge._replace(kind=EdgeKind.VALUE) not in edges:
            kept.add(edge)
    return frozenset(kept)
