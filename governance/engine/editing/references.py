"""The places in a document that name a table or a field, which must follow when it is renamed or removed."""

from contextlib import suppress
from typing import Any

from governance.engine.contract import Element
from governance.engine.editing.draft import Draft, Node, custom, entries, one_or_many, put, put_custom
from governance.engine.errors import InputError
from governance.engine.formats.odcs import values
from governance.engine.paths import FieldPath, contains, format_path, parse_path


class References:
    """Points every mention of `path` at `new_name`. Without a new name, drops what cannot stand without it."""

    def __init__(self, draft: Draft, path: FieldPath, new_name: str | None) -> None:
        self.draft, self.path, self.new_name = draft, path, new_name

    def follow(self) -> None:
        self._service_levels(self.draft.data)
        for table in self.draft.contract.tables:
            for element in (table, *table.walk()):
                self._element(element)

    def _target(self, written: str, scope: FieldPath) -> FieldPath:
        contract = self.draft.contract
        with suppress(InputError):
            nearby = contract.find((*scope, *parse_path(written))) if scope else None
            return nearby.path if nearby else contract.resolve(written)
        alike = [field.path for table in contract.tables for field in table.fields if field.name == written]
        return alike[0] if len(alike) == 1 else ()

    def _moved(self, written: Any, scope: FieldPath = ()) -> Any:
        """One mention as it should now read, or None where what it names is gone."""
        if not isinstance(written, str) or not contains(self.path, target := self._target(written.strip(), scope)):
            return written
        if self.new_name is None:
            return None
        parts = list(parse_path(written.strip()))
        if (place := len(self.path) - 1 - (len(target) - len(parts))) >= 0:
            parts[place] = self.new_name
        return format_path(tuple(parts))

    def _all_moved(self, written: Any, scope: FieldPath) -> Any:
        """A mention, or a list that only makes sense whole, such as the columns of a key."""
        if not isinstance(written, list):
            return self._moved(written, scope)
        moved = [self._moved(each, scope) for each in written]
        return None if None in moved else moved

    def _service_levels(self, document: Node) -> None:
        default_stands = self._elements(document, "slaDefaultElement")
        if document.get("slaProperties") and (not default_stands or "element" in str(document["slaProperties"])):
            levels = entries(document, "slaProperties", "property")
            kept = [each for each in levels if (self._elements(each, "element") if "element" in each else True)]
            put(document, "slaProperties", kept)

    def _elements(self, node: Node, key: str) -> bool:
        """Whether anything is left of a comma-separated list of fields."""
        written = node.get(key)
        names = [name.strip() for name in written.split(",")] if isinstance(written, str) else values.listed(written)
        moved = [name for name in map(self._moved, names) if name is not None]
        if moved != names:
            put(node, key, ", ".join(moved) if isinstance(written, str) else moved)
        return bool(moved) or not names

    def _element(self, element: Element) -> None:
        linked = getattr(element, "references", ()) or element.replaced_by
        if not (linked or element.fields):
            return
        node, scope = self.draft.node(element.path), element.path
        self._relationships(node, scope[:1])
        self._key_columns(node, scope)
        replacements = [name for each in element.replaced_by if (name := self._moved(each, scope[:-1]))]
        if tuple(replacements) != element.replaced_by:
            put_custom(node, "replacedBy", one_or_many(replacements))
        if isinstance(options := node.get("logicalTypeOptions"), dict) and isinstance(options.get("required"), list):
            put(options, "required", [name for each in options["required"] if (name := self._moved(each, scope))])

    def _relationships(self, node: Node, scope: FieldPath) -> None:
        links = [each if isinstance(each, dict) else {"to": each} for each in values.listed(node.get("relationships"))]
        moved = [
            each | {end: self._all_moved(each[end], scope) for end in ("from", "to") if end in each} for each in links
        ]
        if moved != links:
            put(node, "relationships", [each for each in moved if each.get("from", True) and each.get("to", True)])

    def _key_columns(self, node: Node, scope: FieldPath) -> None:
        if keys := values.listed(custom(node, "uniqueKeys")):
            put_custom(node, "uniqueKeys", [moved for key in keys if (moved := self._all_moved(key, scope))])
        rules = values.listed(node.get("quality"))
        kept = [rule for rule in rules if self._rule_stands(rule, scope)]
        if len(kept) != len(rules):
            put(node, "quality", kept)

    def _rule_stands(self, rule: Any, scope: FieldPath) -> bool:
        arguments = rule.get("arguments") if isinstance(rule, dict) else None
        if not isinstance(arguments, dict) or not arguments.get("properties"):
            return True
        arguments["properties"] = self._all_moved(arguments["properties"], scope)
        return arguments["properties"] is not None
