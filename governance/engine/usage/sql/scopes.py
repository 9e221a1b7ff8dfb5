"""What the names in a query can refer to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from governance.engine.paths import ITEMS
from governance.engine.usage.sql.findings import Ref

Refs = tuple[Ref, ...]
_MAX_COLUMNS = 2_000  # more than PostgreSQL allows


@dataclass(frozen=True, slots=True)
class Relation:
    """A table, view, subquery or function in a FROM clause."""

    columns: Sequence[tuple[str, Refs]] = ()  # in order, each with the contracted fields that naming it reads
    open: bool = False  # it may have other columns
    name: str = ""
    schema: str = ""
    item: Refs = ()  # where each row is an item of a contracted array
    rest: Refs = ()  # the contracted tables whose other columns it has, if their contracts leave any out
    rows: Refs = ()  # for lineage: what decides the rows of a WITH query
    hidden: frozenset[str] = frozenset()  # for lineage: columns that a join has merged, which only `t.name` reaches

    def find(self, name: str) -> Refs | None:
        """None where no such column is known. Contracts are matched without regard to case."""
        for wanted in (name, name.lower()):
            if found := [refs for column, refs in self.columns if column == wanted]:
                return found[0] if len(found) == 1 else tuple(dict.fromkeys(ref for refs in found for ref in refs))
        return None

    @property
    def visible(self) -> Sequence[tuple[str, Refs]]:
        if self.hidden:
            return [column for column in self.columns if column[0].lower() not in self.hidden]
        return self.columns

    def row(self) -> Refs:
        return (*self.item, *(ref for _, refs in self.columns for ref in refs))

    def renamed(self, names: Sequence[str]) -> Relation:
        """With a list of column aliases, which go by position."""
        known = [refs for _, refs in self.columns]
        if self.open or len(names) > len(known):
            anything = tuple(Ref(ref.node, certain=False) for ref in dict.fromkeys(self.row()))
            return replace(self, columns=[*((name, anything) for name in names), *self.columns])
        return replace(self, columns=[*zip(names, known, strict=False), *self.columns[len(names) :]])


UNKNOWN = Relation(open=True)


def joined(relations: Sequence[Relation]) -> Relation:
    if len(relations) == 1:
        only = relations[0]
        return Relation(only.visible, open=only.open, item=only.item, rest=only.rest)
    columns = [column for relation in relations for column in relation.visible]
    item = tuple(dict.fromkeys(ref for relation in relations for ref in relation.item))
    rest = tuple(dict.fromkeys(ref for relation in relations for ref in relation.rest))
    is_open = any(relation.open for relation in relations)
    if len(columns) > _MAX_COLUMNS and len(merged := _by_name(columns)) < len(columns):
        return Relation(merged, open=True, item=item, rest=rest)
    return Relation(columns, open=is_open, item=item, rest=rest)


def _by_name(columns: Iterable[tuple[str, Refs]]) -> list[tuple[str, Refs]]:
    """One column for each name. Each self-join of `SELECT *` would otherwise double their number."""
    merged: dict[str, dict[Ref, None]] = {}
    for name, refs in columns:
        merged.setdefault(name, {}).update(dict.fromkeys(refs))
    return [(name, tuple(refs)) for name, refs in merged.items()]


@dataclass(slots=True)
class Scope:
    parent: Scope | None = None
    relations: list[Relation] = field(default_factory=list)
    ctes: dict[str, Relation] = field(default_factory=dict)
    aliases: dict[str, Refs] | None = None  # for lineage: the output columns that the query's other parts may name

    def outwards(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def cte(self, name: str) -> Relation | None:
        return next((scope.ctes[name] for scope in self.outwards() if name in scope.ctes), None)

    def relation(self, name: str, schema: str = "") -> Relation | None:
        for scope in self.outwards():
            named = [each for each in scope.relations if each.name == name]
            if found := [each for each in named if not schema or each.schema in (schema, "")]:
                return found[0] if len(found) == 1 else joined(found)
        return None

    def column(self, name: str) -> Refs | None:
        """The innermost column of that name. Past a table whose columns are unknown, it is only a possibility."""
        certain = True
        for scope in self.outwards():
            found = [refs for relation in scope.relations if (refs := relation.find(name)) is not None]
            if found:
                return tuple(Ref(ref.node, ref.certain and certain) for refs in found for ref in refs)
            certain = certain and not any(relation.open for relation in scope.relations)
        return None


def children(refs: Iterable[Ref]) -> list[tuple[str, Refs]]:
    return [(child.stored_name, (Ref(child, certain),)) for node, certain in refs for child in node.children]


def items(refs: Iterable[Ref]) -> Refs:
    return tuple(Ref(child, certain) for node, certain in refs for child in node.children if child.path[-1] == ITEMS)


def deepest(refs: Iterable[Ref], steps: Sequence[str]) -> Refs:
    """Follow field names and subscripts for as long as the contract describes them."""
    return tuple(found for ref in refs for found in _deepest(ref, steps))


def _deepest(ref: Ref, steps: Sequence[str]) -> Refs:
    if not steps:
        return (ref,)
    if inside := items([ref]):  # Spark reads `lines.sku` through the array.
        return deepest(inside, steps[1:] if steps[0] == ITEMS else steps)
    named = [Ref(child, ref.certain) for child in ref.node.children if child.stored_name == steps[0].lower()]
    is_map = [child.stored_name for child in ref.node.children] == ["key", "value"]
    return deepest(named, steps[1:]) if named and not is_map else (ref,)
