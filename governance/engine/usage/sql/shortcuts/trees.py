"""Parse trees, shared by queries that differ only in their names. Parsing is most of the cost of a new query."""

import re
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp

from governance.engine.usage.catalog import Catalog
from governance.engine.usage.sql.parsing import keywords, parse
from governance.engine.usage.sql.sqltext import Sql

_MAX_TEXT = 2_000
_MAX_TOTAL = 150_000  # characters of the queries whose trees are kept
# Here a literal picks a nested field, or the text around a name or literal may be part of it.
_UNSUITED = re.compile(r"""[^\x20-\x7e\s]|[\[`&]|->|#>|\$[a-zA-Z_]|[\w"]\$|""|__n\d|\w'""")
_TOKEN = re.compile(r"""("[^"]*"|\b[a-zA-Z_]\w*+(?!\s*\()|' *'|\b\d+\b)""")
_STAND_IN = re.compile(r"__n(\d+)")


class _Template(NamedTuple):
    tree: exp.Expr
    slots: list[tuple[exp.Identifier, int]]  # each identifier, and which of the query's names it takes


class Trees:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._templates: dict[str, _Template | None] = {}
        self._size = 0
        self._parse = lru_cache(maxsize=1)(parse)  # for a query's lineage, which is asked for just after its reads

    def parse(self, sql: Sql, dialect: str) -> exp.Expr | None:
        """As `parsing.parse`. The tree is good only until the next call."""
        if dialect != "postgres" or len(sql.code) > _MAX_TEXT or _UNSUITED.search(sql.code):
            return self._parse(sql, dialect)
        outline, names = self._outline(sql.code)
        if not (template := self._template(outline, len(names))):
            return self._parse(sql, dialect)
        for identifier, index in template.slots:
            identifier.set("this", names[index])
        return template.tree

    def _outline(self, code: str) -> tuple[str, list[str]]:
        """The text with numbered stand-ins for its names, and those names."""
        parts, names = _TOKEN.split(code), list[str]()
        for index in range(1, len(parts), 2):
            token = parts[index]
            if token[0] == "'" or token[0].isdigit():
                parts[index] = "'1'" if token[0] == "'" else "1"
            elif token[0] == '"' or self._is_name(token.lower()):
                parts[index] = f'"__n{len(names)}"' if token[0] == '"' else f"__n{len(names)}"
                names.append(token.strip('"'))
        return "".join(parts), names

    def _is_name(self, word: str) -> bool:
        """Many keywords are on no list, so any other word stays as it is."""
        if word in keywords("postgres"):
            return False
        return word[-1].isdigit() or word in self._catalog.key_words or bool(self._catalog.fields_named(word))

    def _template(self, outline: str, names: int) -> _Template | None:
        if outline not in self._templates:
            if self._size > _MAX_TOTAL:
                self._templates, self._size = {}, 0
            self._size += len(outline)
            self._templates[outline] = _new_template(outline, names)
        return self._templates[outline]


def _new_template(outline: str, names: int) -> _Template | None:
    tree = parse(Sql.read(outline, "postgres"), "postgres")
    if not tree:
        return None
    slots = [(each, int(found[1])) for each in tree.find_all(exp.Identifier) if (found := _STAND_IN.match(each.name))]
    return _Template(tree, slots) if len({index for _, index in slots}) == names else None
