"""The views and functions whose definitions are known. Only what each reads and names is kept, never its text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from governance.engine.usage.catalog import Contracted, Place, key_word
from governance.engine.usage.sql.findings import Findings
from governance.engine.usage.sql.scopes import UNKNOWN, Relation
from governance.engine.usage.sql.sqltext import DOTTED_NAME, name_parts

Name = tuple[str, str]  # the schema, which may be empty, and the name


@dataclass(frozen=True, slots=True)
class View:
    findings: Findings
    relation: Relation = UNKNOWN
    uses: frozenset[Name] = frozenset()  # any of these may be a view that is defined later, or again
    is_routine: bool = False  # so another of the same name may take other arguments, and replace nothing

    def suspecting(self, nodes: Iterable[Contracted]) -> "View":
        findings = Findings()
        findings.include(self.findings)
        findings.suspect(nodes)
        return replace(self, findings=findings)


class Views:
    def __init__(self) -> None:
        self._by_name: defaultdict[str, dict[str, View]] = defaultdict(dict)
        self._users: defaultdict[str, set[tuple[str, Name]]] = defaultdict(set)  # with the schema that each wrote
        self._ever_read: defaultdict[Name, set[Contracted]] = defaultdict(set)
        self.key_words: set[str] = set()
        self.revision = 0  # goes up whenever an earlier analysis may have become wrong

    def define(self, parts: Sequence[str], view: View, *, keep_earlier: bool = False) -> None:
        """The earlier definition's reads stay possible until the new one is known to have replaced it."""
        schema, name = key = _name(parts)
        for written, used in view.uses:
            self._users[used].add((written, key))
        if (known := self._known(key)) and (keep_earlier or view.is_routine or not schema):
            view = view.suspecting(known.findings.fields)
        if self._store(key, view):
            self._ever_read[schema, name].update(view.findings.fields)
            self._pass_on(key, view)

    def doubt(self, parts: Sequence[str]) -> None:
        """The latest definition failed or was rolled back, so an earlier one may hold."""
        if view := self._known(key := _name(parts)):
            self.define(parts, view.suspecting(self._ever_read[key]))

    def find(self, parts: Sequence[str], place: Place) -> list[View]:
        schema, name = _name([part.lower() for part in parts])
        schemas = (schema,) if schema else place.search_path
        found = self._by_name.get(name, {})
        return [view for home, view in found.items() if schemas is None or not home or home in schemas]

    def _known(self, key: Name) -> View | None:
        return self._by_name.get(key[1], {}).get(key[0])

    def _store(self, key: Name, view: View) -> bool:
        """Gives whether it reads anything else than before."""
        known = self._known(key)
        self._by_name[key[1]][key[0]] = view
        if view.findings.fields == (known.findings.fields if known else {}):
            return False
        self.key_words.add(key_word(key[1]))
        self.revision += 1
        return True

    def _pass_on(self, changed: Name, view: View) -> None:
        """What a view now reads, the views that are built on it may read."""
        waiting = [changed]
        while waiting:
            schema, name = waiting.pop()
            for written, key in self._users.get(name, ()):
                user = self._known(key)
                is_built_on_it = (
                    user and (written, name) in user.uses and (written == schema or "" in (written, schema))
                )
                if user and is_built_on_it and self._store(key, user.suspecting(view.findings.fields)):
                    waiting.append(key)


def names_in(text: str) -> frozenset[Name]:
    return frozenset(_name(parts) for name in set(re.findall(DOTTED_NAME, text)) if (parts := name_parts(name)))


def _name(parts: Sequence[str]) -> Name:
    schema, name = ("", "", *parts)[-2:]
    return schema, name
