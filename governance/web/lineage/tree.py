"""What is derived from a field, as a tree: each table once, under its nearest parent, and its readers under it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest

from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import EdgeKind
from governance.engine.usage.lineage.graph import Hop
from governance.engine.usage.schema.objects import EVERY
from governance.notices.texts.stakes import in_a_line
from governance.services.usage.downstream import Reach, Route

DEEPEST = 40  # levels that are drawn


@dataclass(eq=False)
class Node:
    kind: str  # field, table, view, contract, reader or more
    name: str
    notes: list[str] = field(default_factory=list)
    is_possible: bool = False
    parent: "Node | None" = None
    children: list["Node"] = field(default_factory=list)

    def add(self, child: "Node") -> "Node":
        child.parent = self
        self.children.append(child)
        return child

    def walk(self) -> Iterator["Node"]:
        """Itself and all below it, in the order in which they are drawn."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += reversed(node.children)

    @property
    def path(self) -> list["Node"]:
        """From the field to itself."""
        nodes = [self]
        while nodes[-1].parent:
            nodes.append(nodes[-1].parent)
        return nodes[::-1]


def of(name: str, reach: Reach) -> Node:
    root = Node("field", name)
    by_table: defaultdict[str, list[Hop]] = defaultdict(list)
    for hop in reach.hops:  # nearest first, so a table's parent comes before it
        by_table[reach.labels[hop.table]].append(hop)
    makers = defaultdict(set)  # of the steps where the change belongs
    for step in reach.steps:
        if step.is_first and step.maker:
            makers[step.table].add(step.maker)
    nodes: dict[str, Node] = {}
    for label, hops in by_table.items():
        before = hops[0].before
        parent = nodes.get(reach.labels[before.table], root) if before else root
        nodes[label] = parent.add(_table(label, hops, reach, name, sorted(makers[label])))
    readers: defaultdict[tuple[str, object], list[Route]] = defaultdict(list)
    for route in reach.listed:
        readers[route.table, route.use.who].append(route)
    for (label, _), routes in readers.items():
        nodes[label].add(_reader(routes))
    for node in root.walk():
        node.children.sort(key=lambda child: (child.kind != "reader", child.name))
    return root


def _table(label: str, hops: Sequence[Hop], reach: Reach, origin: str, makers: list[str]) -> Node:
    def source_of(table: Location | None) -> str:
        return reach.labels[table] if table else origin

    contracts = [contract.slug for contract in reach.contracts[hops[0].table]]
    kind = "view" if hops[0].build.is_view else "table"
    notes = [f"{kind.capitalize()}: {_what_is_fed(hops)}"]
    if makers:
        notes.append(f"Built by {in_a_line(makers)}")
    if contracts:
        notes.append(f"Contract {in_a_line(contracts)}")
    sources = list(dict.fromkeys(source_of(hop.before.table if hop.before else None) for hop in hops))
    if others := [each for each in sources[1:] if each != label]:
        notes.append(f"Also from {in_a_line(others)}")
    is_possible = all(hop.kind is EdgeKind.POSSIBLE for hop in hops)
    return Node("contract" if contracts else kind, label, notes, is_possible)


def _what_is_fed(hops: Sequence[Hop]) -> str:
    if columns := sorted({hop.column for hop in hops if hop.column}):
        return "every column" if EVERY in columns else in_a_line(columns)
    return "its rows" if any(hop.kind is EdgeKind.ROWS for hop in hops) else "any column"


def _reader(routes: Sequence[Route]) -> Node:
    first = routes[0]
    team = first.consumer.team.name if first.consumer and not first.consumer.unclaimed else "No team"
    return Node("reader", first.label, [f"{team}: {first.how}"])


def pruned(root: Node, most: int) -> Node:
    """A copy with about `most` nodes. Paths to readers come first, and each node counts what is left out of it."""
    every = list(root.walk())
    kept = {root}
    for node in _in_turns(root):
        path = node.path
        if len(path) <= DEEPEST and len(kept.union(path)) <= most:
            kept.update(path)
    copies = {root: _alone(root)}
    for node in every:
        if node in kept and node.parent:
            copies[node] = copies[node.parent].add(_alone(node))
    for node, copy in copies.items():
        if left := [below for child in node.children if child not in kept for below in child.walk()]:
            copy.add(_more(left) if len(left) > 1 else _alone(left[0]))
    return copies[root]


def _alone(node: Node) -> Node:
    return Node(node.kind, node.name, node.notes, node.is_possible)


def _in_turns(root: Node) -> Iterator[Node]:
    """One from each step that reads the field, and round again, so that no step crowds out the others."""
    branches = [sorted(step.walk(), key=lambda each: (each.kind != "reader", len(each.path))) for step in root.children]
    branches.sort(key=lambda nodes: nodes[0].kind != "reader")
    return filter(None, chain.from_iterable(zip_longest(*branches)))


def _more(left: Sequence[Node]) -> Node:
    readers = sum(node.kind == "reader" for node in left)
    counts = {"table": len(left) - readers, "reader": readers}
    words = [f"{count:,} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count]
    return Node("more", f"and {len(left):,} more", [", ".join(words)])
