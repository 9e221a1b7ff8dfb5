"""Edges through a table that does not last, joined into edges that pass it by."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import Edge, EdgeKind, composed
from governance.engine.usage.schema.objects import EVERY, EVERY_COLUMN, TEMPORARY, Fill


def passing_by(table: Location, into_it: frozenset[Edge], edges: frozenset[Edge]) -> frozenset[Edge]:
    """`edges`, with those that come from the table replaced by ones from its own sources."""
    from_it = [edge for edge in edges if edge.table == table]
    if not from_it:
        return edges
    by_target = defaultdict(list)
    for edge in into_it:
        by_target[edge.target].append(edge)
    joined = {*edges.difference(from_it), *by_target[""]}
    for edge in from_it:
        if edge.column == EVERY_COLUMN:
            joined.update(_with_star(into_it, edge))
        elif edge.column:
            joined.update(_with_column([*by_target[edge.column[0]], *by_target[EVERY]], edge))
    unused = {edge.table for edge in into_it} - {edge.table for edge in joined}
    return frozenset(joined | {Edge(source, (), "", EdgeKind.ROWS) for source in unused})


def without_temporary(fills: Iterable[Fill]) -> dict[Location, frozenset[Edge]]:
    """All that a routine's statements write to each table that lasts."""
    found: defaultdict[Location, frozenset[Edge]] = defaultdict(frozenset)
    for table, edges in fills:
        for source in {edge.table for edge in edges if edge.table.schema == TEMPORARY}:
            edges = passing_by(source, found[source], edges)
        found[table] |= edges
    return {table: edges for table, edges in found.items() if table.schema != TEMPORARY}


def _with_column(inner: list[Edge], outer: Edge) -> Iterator[Edge]:
    for edge in inner:
        kind = composed(edge.kind, outer.kind)
        if edge.target != EVERY:
            yield edge._replace(target=outer.target, kind=kind)
        elif outer.column[0] not in edge.left_out:
            yield Edge(edge.table, outer.column, outer.target, kind)


def _with_star(inner: frozenset[Edge], outer: Edge) -> Iterator[Edge]:
    for edge in inner:
        kind = composed(edge.kind, outer.kind)
        if edge.target == EVERY:
            left_out = tuple(sorted({*edge.left_out, *outer.left_out}))
            yield Edge(edge.table, EVERY_COLUMN, outer.target, kind, left_out)
        elif edge.target and edge.target not in outer.left_out:
            yield edge._replace(target=edge.target if outer.target == EVERY else outer.target, kind=kind)
