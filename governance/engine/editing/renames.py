"""Renaming in the editor, where the published version is known and so is what each field was called in it."""

from governance.engine.changes.pairing import Comparison
from governance.engine.contract import Contract, Element
from governance.engine.editing.draft import Draft, name_key, one_or_many, put_custom
from governance.engine.editing.edits import rename_field, unmark
from governance.engine.errors import InputError
from governance.engine.paths import FieldPath, format_path

_KEPT_FROM_THE_OLD = ("customProperties", "id")


def rename_published(text: str, path: FieldPath, new_name: str, *, published: Contract, takes_over: bool) -> str:
    """Rename a field or a table, and make `renamedFrom` end in the name that it was published under.

    `takes_over` says that a field which has the new name already was shipped as this one's replacement. The two then
    become one, as they would have at the end of the rename that shipped it.
    """
    draft, new_name = Draft(text), new_name.strip()
    element, target = draft.element(path), (*path[:-1], new_name)
    if new_name == element.name:
        return text
    was = next((pair.old for pair in Comparison(published, draft.contract).pairs if pair.new.path == path), None)
    if not draft.contract.find(target):
        text = rename_field(text, path, new_name)
    elif takes_over or new_name in element.replaced_by:
        text = _onto_replacement(draft, path, target)
    else:
        raise InputError(
            f"{format_path(target)} already exists. Choose another name, or rename that one first. "
            f"To send consumers to it, remove {element.name} and name what replaces it."
        )
    draft = Draft(text)
    node = draft.node(target)
    put_custom(node, "renamedFrom", one_or_many(_earlier_names(was, new_name)))
    if was and was.deprecated and was.name != new_name:
        unmark(node)  # it is the old name that goes
    return draft.text()


def _earlier_names(was: Element | None, new_name: str) -> list[str]:
    if was is None:
        return []  # nobody has seen its earlier names
    if was.name == new_name:
        return list(was.renamed_from)
    return [*was.renamed_from, was.name]


def _onto_replacement(draft: Draft, path: FieldPath, target: FieldPath) -> str:
    """The replacement keeps its place and all that it says, and gains the constraints that the old field had."""
    shipped, siblings = draft.node(target), draft.children(path[:-1])
    place = next(position for position, each in enumerate(siblings) if each is shipped)
    old = draft.node(path)
    del siblings[place]
    is_before = any(each is old for each in siblings[:place])
    merged = Draft(rename_field(draft.text(), path, target[-1]))
    node, siblings = merged.node(target), merged.children(path[:-1])
    for key, value in shipped.items():
        if key != name_key(shipped) and not (key in _KEPT_FROM_THE_OLD and key in node):
            node[key] = value
    siblings[:] = [each for each in siblings if each is not node]
    siblings.insert(place - is_before, node)
    return merged.text()
