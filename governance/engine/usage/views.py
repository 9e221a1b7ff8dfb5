"""The views and functions whose definitions are known. Only what each reads is kept, never its text."""

from collections.abc import Sequence
from dataclasses import dataclass

from governance.engine.usage.catalog import Place, key_word
from governance.engine.usage.findings import Findings
from governance.engine.usage.scopes import UNKNOWN, Relation


@dataclass(frozen=True, slots=True)
class View:
    findings: Findings
    relation: Relation = UNKNOWN


class Views:
    def __init__(self) -> None:
        self._by_name: dict[str, dict[str, View]] = {}
        self.key_words: set[str] = set()
        self.revision = 0  # goes up whenever an earlier analysis may have become wrong

    def define(self, parts: Sequence[str], view: View, *, keep_earlier: bool = False) -> None:
        """The earlier definition's reads stay possible until the new one is known to have replaced it."""
        schema, name = ("", *parts)[-2:]
        known = self._by_name.get(name, {}).get(schema)
        if known and (keep_earlier or not schema):
            both = Findings()
            both.include(view.findings)
            both.include(known.findings, certain=False)
            view = View(both, view.relation)
        if view.findings.fields != (known.findings.fields if known else {}):
            self._by_name.setdefault(name, {})[schema] = view
            self.key_words.add(key_word(name))
            self.revision += 1

    def find(self, parts: Sequence[str], place: Place) -> list[View]:
        schema, name = ("", *(part.lower() for part in parts))[-2:]
        schemas = (schema,) if schema else place.search_path
        found = self._by_name.get(name, {})
        return [view for home, view in found.items() if schemas is None or not home or home in schemas]
