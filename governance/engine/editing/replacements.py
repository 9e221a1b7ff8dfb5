"""The minor version that ships a proposal's new fields ahead of its breaking changes."""

from collections.abc import Sequence

from governance.engine.editing.data import copied
from governance.engine.editing.draft import Draft, Node, custom, mappings_in, name_of, put_custom
from governance.engine.editing.edits import make_nullable
from governance.engine.errors import InputError
from governance.engine.paths import ITEMS, FieldPath, format_path

_KEY_WORDS = ("primaryKey", "primaryKeyPosition", "isPrimaryKey", "isPrimary", "primary", "unique", "isUnique")
_PARTITION_WORDS = ("partitioned", "partitionKeyPosition")


def with_replacements(base_text: str, proposed_text: str, paths: Sequence[FieldPath]) -> str:
    """The base, plus those of the proposal's fields or tables that it lacks, optional and last."""
    base, proposed = Draft(base_text), Draft(proposed_text)
    for path in dict.fromkeys(filter(None, (_first_missing(base, proposed, path) for path in paths))):
        if path[-1] == ITEMS:
            raise InputError(f"{format_path(path[:-1])} changes its type, so its new form cannot ship beside the old.")
        node = copied(proposed.node(path))
        _make_optional(node)
        _make_distinct(node, base, path)
        base.children(path[:-1]).append(node)
    return base.text()


def placed_as_shipped(proposed_text: str, shipped_text: str, paths: Sequence[FieldPath]) -> str:
    """The proposal with its replacements where they shipped. A database does not move a column that it has added."""
    proposed, shipped = Draft(proposed_text), Draft(shipped_text)
    for path in paths:
        order = [name_of(each) for each in shipped.children(path[:-1])]
        earlier = order[: order.index(path[-1])]
        siblings, node = proposed.children(path[:-1]), proposed.node(path)
        siblings.remove(node)
        siblings.insert(max((n for n, each in enumerate(siblings, 1) if name_of(each) in earlier), default=0), node)
    return proposed.text()


def _first_missing(base: Draft, proposed: Draft, path: FieldPath) -> FieldPath:
    """A field inside a new object arrives with that object."""
    proposed.element(path)
    return next((path[:end] for end in range(1, len(path) + 1) if not base.contract.find(path[:end])), ())


def _make_optional(node: Node) -> None:
    make_nullable(node)
    for key in (*_KEY_WORDS, *_PARTITION_WORDS):
        node.pop(key, None)
    put_custom(node, "mustBePresent", None)


def _make_distinct(node: Node, base: Draft, path: FieldPath) -> None:
    """Nothing may suggest that the copy is the old field under a new name, since both are there."""
    ids = {each.id for table in base.contract.tables for each in (table, *table.walk())}
    for each in mappings_in(node):
        if "id" in each and str(each["id"]) in ids:
            del each["id"]
        put_custom(each, "renamedFrom", None)
    siblings = base.element(path[:-1]).fields if len(path) > 1 else ()
    if custom(node, "wireNumber") in {each.wire_number for each in siblings}:
        put_custom(node, "wireNumber", None)
    if node.get("physicalName") in [each.stored_name for each in siblings]:
        del node["physicalName"]
