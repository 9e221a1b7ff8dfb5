"""The contracted tables, as the check of a script looks them up."""

from __future__ import annotations

import re
from functools import cached_property

from governance.engine.consumers.endings import Endings
from governance.engine.consumers.queries.statement import Lookup
from governance.engine.consumers.templates.rendering import MODELS, UNKNOWN_PREFIX
from governance.engine.paths import format_path
from governance.engine.usage.catalog import WORD, Contracted, Place
from governance.engine.usage.sql.analyser import Analyser
from governance.engine.usage.sql.findings import Ref
from governance.engine.usage.sql.scopes import UNKNOWN, Relation, children
from governance.engine.usage.sql.sqltext import DOTTED_NAME, name_parts

_MODEL = re.compile(rf"{MODELS}\w*\.({DOTTED_NAME})")
_UNKNOWN_SCHEMA = re.compile(
    rf"""(?<![\w-])(?:[\w-]++["`]?\.["`]?)?(?:\w*?{UNKNOWN_PREFIX}\w++|[:$&@]"?\w++)["`]?\.+"""
)
_MADE = re.compile(rf"(?im)^\s*CREATE\s+(?:\w+\s+){{0,3}}?(?:VIEW|TABLE)\s+(?:IF\s+NOT\s+EXISTS\s+)?({DOTTED_NAME})")
_QUOTES = re.compile('["`]')


class Contracts:
    """What every script is read against."""

    def __init__(self, endings: Endings, place: Place) -> None:
        self.endings, self.catalog, self.place = endings, endings.catalog, place
        self.analyser = Analyser(endings.catalog)
        self._namesakes: dict[str, set[str]] = {}  # the other schemas that have a table of a contracted one's name
        for table in endings.catalog.derived:
            self._note_table(table.schema, table.name)

    def note_tables_made_in(self, text: str) -> None:
        """Another file may read one by its bare name."""
        for name in _MADE.findall(text):
            self._note_table(*("", *name_parts(name))[-2:])

    def _note_table(self, schema: str, name: str) -> None:
        if (
            schema
            and self.catalog.find([name], Place()).tables
            and not self.catalog.find([schema, name], Place()).tables
        ):
            self._namesakes.setdefault(name, set()).add(schema)

    def namesake(self, name: str, search_path: tuple[str, ...] | None) -> Relation | None:
        """What a bare name means, where that may be an uncontracted table of the same name."""
        if name not in self._namesakes:
            return None
        for schema in search_path or ("public",):
            if self.catalog.find([schema, name], Place()).tables:
                return None
            if search_path and schema in self._namesakes[name]:
                return UNKNOWN
        return None if search_path else self.relation(name, certain=False)

    @cached_property
    def nodes(self) -> dict[tuple[str, int, str], Contracted]:
        every = [node for table in self.catalog.tables for node in (table, *table.walk())]
        return {(node.contract, node.major, node.text): node for node in reversed(every)}

    def table_of(self, node: Contracted) -> Contracted:
        return self.nodes[node.contract, node.major, format_path(node.path[:1])]

    def relation(self, name: str, *, certain: bool) -> Relation:
        """The contracted tables of that name, in whichever schema."""
        match = self.catalog.find([name], Place(self.place.dialect))
        refs = tuple(Ref(table, certain and match.certain) for table in match.tables)
        return Relation(children(refs), open=not (refs and certain), rest=refs)

    def named_in(self, text: str, lookup: Lookup) -> set[Contracted]:
        """For text that is not understood: the contracted tables that it names, itself or through a model."""
        found = set()
        for model in _MODEL.finditer(text):
            if relation := lookup(name_parts(model[0])[:2]):
                found |= {self.table_of(ref.node) for ref in (*relation.rest, *relation.row())}
        text = _UNKNOWN_SCHEMA.sub(" ", _MODEL.sub(" ", text))
        if not self.catalog.key_words.isdisjoint(WORD.findall(text.lower())):
            # Quotes may be unbalanced here, so names are also looked for with none.
            for name in set(re.findall(DOTTED_NAME, f"{text} ; {_QUOTES.sub('', text)}")):
                parts = name_parts(name)
                for size in range(min(len(parts), 2), min(len(parts), 3) + 1):
                    found.update(self.catalog.find(parts[:size], Place()).tables)
        return found
