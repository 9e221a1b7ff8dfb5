"""The rules that look at several fields or several rows: keys, and dual-writing."""

from collections.abc import Iterator, Sequence

from governance.engine.contract import Contract, Element, Table
from governance.engine.errors import InputError
from governance.engine.paths import FieldPath, format_path
from governance.engine.quality.checks import Check, Context, Finding, RepeatedKey, Unreplaced, check, not_run, sentence
from governance.engine.quality.nodes import BoundField
from governance.engine.quality.result import NotRun
from governance.engine.quality.sql import all_of


class Index:
    """One table's nodes, by path and by the names that a contract's author writes."""

    def __init__(self, contract: Contract, table: Table, nodes: Sequence[BoundField]) -> None:
        self.contract, self.table, self.nodes = contract, table, nodes
        self._by_path = {node.field.path: node for node in nodes}

    def at(self, path: FieldPath) -> BoundField | None:
        return self._by_path.get(path)

    def named(self, text: str, beside: FieldPath = ()) -> BoundField | None:
        parent = beside[:-1] or self.table.path
        if node := self.at((*parent, text)):
            return node
        for reading in (f"{format_path(parent)}.{text}", f"{format_path(self.table.path)}.{text}", text):
            try:
                return self.at(self.contract.resolve(reading))
            except InputError:
                continue
        return None


def keys(index: Index, context: Context) -> Iterator[Finding]:
    table = index.table
    primary = [node for node in index.nodes if node.field.primary_key]
    for node in primary:
        if node.scope.loops:
            yield repeated(node.field, "primaryKey", [node], context)
    primary = sorted((node for node in primary if not node.scope.loops), key=lambda node: node.field.key_position or 0)
    if primary:
        yield repeated(primary[0].field if len(primary) == 1 else table, "primaryKey", primary, context)
    for node in index.nodes:
        if node.field.unique and primary != [node]:
            yield repeated(node.field, "unique", [node], context)
    for names in table.unique_keys:
        yield repeated(table, "unique", [index.named(name) for name in names], context)


def repeated(element: Element, rule: str, nodes: Sequence[BoundField | None], context: Context) -> Check | NotRun:
    """The first row with a key keeps it. As in SQL, a key with a null in it repeats nothing."""
    known = [node for node in nodes if node is not None]
    if len(known) < len(nodes):
        return not_run(element, rule, "It needs the names of fields that the table has.")
    if any(node.scope.loops for node in known):
        return not_run(element, rule, "Keys inside a list are not checked.")
    subject = known[0].label if len(known) == 1 else f"the key ({', '.join(node.label for node in known)})"
    message = sentence(subject, "repeats an earlier row")
    return Check(format_path(element.path), rule, message, context.repeats(known), fault=RepeatedKey(tuple(known)))


def dual_writes(index: Index) -> Iterator[Finding]:
    """A field split into several is written anew once any of them is filled."""
    if not index.contract.policy.dual_write:
        return
    for node in index.nodes:
        if not (names := node.field.replaced_by):
            continue
        found = [index.named(name, node.field.path) for name in names]
        new = [each for each in found if each and each.scope.loops == node.scope.loops[: len(each.scope.loops)]]
        if len(new) < len(found):
            yield not_run(node.field, "dualWrite", f"Its replacement, {', '.join(names)}, is not in the same row.")
        else:
            predicate = f"is filled, but its replacement {' or '.join(each.label for each in new)} is not"
            gap = all_of([f"NOT ({node.value.null})", *(each.value.null for each in new)])
            yield check(node, "dualWrite", predicate, gap, Unreplaced(node, tuple(new)))
