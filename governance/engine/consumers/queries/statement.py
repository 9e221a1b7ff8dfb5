"""One query, parsed and resolved on a path that keeps the place of each name in the text."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

from sqlglot import exp

from governance.engine.consumers.queries.references import Recorder, Reference, Star, stars_of
from governance.engine.consumers.templates.rendering import OMITTED, UNKNOWN_PREFIX, VALUE, Rendering, Span
from governance.engine.usage.catalog import WORD, Catalog, Place
from governance.engine.usage.sql.expressions import Expressions, is_star
from governance.engine.usage.sql.findings import Findings, Ref, Trace
from governance.engine.usage.sql.parsing import keywords, parse_rewritten
from governance.engine.usage.sql.resolver import Resolver
from governance.engine.usage.sql.scopes import UNKNOWN, Relation
from governance.engine.usage.sql.sqltext import NAME, Sql
from governance.engine.usage.sql.views import View, Views

Lookup = Callable[[tuple[str, ...]], Relation | None]
"""A table that the consumer's own code makes or names indirectly, by the parts of its name."""

_PARAMETER = re.compile(r"(?<![\w\])\"`:])[:@$]\w+")
_TOKEN = re.compile(rf"{NAME}|\*")


class NotUnderstood(Exception):
    pass


class _OwnTables(Views):
    """Gives the resolver the tables that a `Lookup` found, under names that no contract can have."""

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(catalog)
        self.relations: dict[str, Relation] = {}

    def find(self, parts: Sequence[str], place: Place) -> list[View]:
        relation = self.relations.get(parts[-1])
        return [View(Findings(), relation)] if relation else []


class Statement:
    def __init__(
        self, sql: Sql, offset: int, rendering: Rendering, catalog: Catalog, place: Place, lookup: Lookup
    ) -> None:
        """`sql` starts at `offset` in the rendering."""
        self.sql, self.offset, self.rendering, self.dialect = sql, offset, rendering, place.dialect
        tree, self._parsed = parse_rewritten(sql, place.dialect)
        if tree is None:
            raise NotUnderstood
        self.tree = tree
        self.name = Expressions(place.dialect, Findings(), lambda node, scope: UNKNOWN, None).name
        self.tables: list[tuple[list[Ref], int]] = []  # the contracted ones that each name may mean, and its place
        self.other_databases: dict[str, str] = {}  # by contract: a database that is named, and is not the contract's
        has_unknown_name = any(UNKNOWN_PREFIX in each.name.lower() for each in tree.find_all(exp.Table))
        own, recorder = self._own_tables(catalog, lookup), Recorder(self.name, place.dialect)
        self.trace = Trace(watcher=recorder)
        resolver = Resolver(catalog, own, place, recorder, self.trace)
        try:
            self.output = resolver.resolve(tree)
        except Exception as error:  # A tree of a shape that nobody foresaw must not pass for one with no uses.
            raise NotUnderstood from error
        self._note_tables(catalog, place)
        self.references: list[Reference] = list(recorder.references.values())
        self.stars: list[Star] = recorder.stars
        self.unnamed_reads = recorder.unnamed_reads
        self.has_dynamic_table = has_unknown_name or resolver.sources.has_dynamic_table
        called = set(re.findall(r"\b(\w++)\s*+\(", sql.code.lower()))
        words = set(WORD.findall(_PARAMETER.sub(" ", sql.code).lower()))
        self.lost_words = words - resolver.names_accounted_for(tree) - keywords(place.dialect) - called

    @cached_property
    def shows_every_name(self) -> bool:
        """Whether each column that the text may name is among `references`."""
        seen = {id(each.node) for each in self.references}
        for column in self.tree.find_all(exp.Column):
            if id(column) not in seen and not is_star(column) and not column.name.startswith(OMITTED):
                return False
        parsed = self._parsed.words()
        return not any(word.isidentifier() and word not in parsed for word in self.lost_words)

    def _own_tables(self, catalog: Catalog, lookup: Lookup) -> _OwnTables:
        own = _OwnTables(catalog)
        ctes = {self.name(each.args["alias"].this) for each in self.tree.find_all(exp.CTE)}
        for table in self._named_tables():
            parts = tuple(self.name(each) if isinstance(each, exp.Identifier) else VALUE for each in table.parts)
            relation = None if len(parts) == 1 and parts[0] in ctes else lookup(parts)
            if relation is None:
                continue
            if direct := [ref for ref in relation.rest if not stars_of(ref.node)]:
                self.tables.append((direct, self.offset_of(table.parts[-1])))
            key = f"{' '.join(parts)} #{len(own.relations)}"
            own.relations[key] = relation
            if not table.alias:
                table.set("alias", exp.TableAlias(this=table.parts[-1]))
            for part, value in (("this", exp.Identifier(this=key)), ("db", None), ("catalog", None)):
                table.set(part, value)
        return own

    def _note_tables(self, catalog: Catalog, place: Place) -> None:
        for table in self._named_tables():
            parts = [self.name(each) for each in table.parts]
            match = catalog.find(parts, place)
            if refs := [Ref(each, match.certain) for each in match.tables if each in self.trace.tables]:
                is_cte = len(parts) == 1 and self.trace.tables[refs[0].node] != parts
                if not is_cte:
                    self.tables.append((refs, self.offset_of(table.parts[-1])))
                if len(parts) > 2 and _is_another(parts[-3], catalog.databases_of(parts[-1])):
                    self.other_databases |= {ref.node.contract: parts[-3] for ref in refs}

    def _named_tables(self) -> list[exp.Table]:
        return [each for each in self.tree.find_all(exp.Table) if isinstance(each.this, exp.Identifier | exp.Dot)]

    def span(self, node: exp.Expr) -> Span | None:
        """Where an identifier or a `*` is in `sql`."""
        start, end = node.meta.get("start"), node.meta.get("end")
        if start is None or end is None:
            return None
        if self._parsed.text == self.sql.text:
            return Span(start, end + 1)
        return self._before_rewriting.get(start)

    @cached_property
    def _before_rewriting(self) -> dict[int, Span]:
        """Rewrites keep the order of names, so a name that is there as often as before is paired in that order."""
        before = _tokens(self.sql)
        places: dict[int, Span] = {}
        for word, spans in _tokens(self._parsed).items():
            if len(spans) == len(before[word]):
                places.update(zip((span.start for span in spans), before[word], strict=True))
        return places

    def in_file(self, span: Span) -> Span | None:
        return self.rendering.in_file(Span(self.offset + span.start, self.offset + span.end))

    def offset_of(self, node: exp.Expr) -> int:
        """In the rendering. Where the node's own place is lost, that of the first word like it."""
        span = self.span(node)
        return self.offset + span.start if span else self.offset + word_offset(self.sql, node.name)


def _is_another(database: str, contracted: set[str]) -> bool:
    return UNKNOWN_PREFIX not in database.lower() and contracted.isdisjoint({"", database.lower()})


def word_offset(sql: Sql, word: str) -> int:
    found = re.search(rf"(?i)(?<!\w){re.escape(word)}(?!\w)", sql.text)
    return found.start() if found else 0


def _tokens(sql: Sql) -> dict[str, list[Span]]:
    found = defaultdict(list)
    for token in _TOKEN.finditer(sql.code):
        found[token[0].strip('"`').lower()].append(Span(*token.span()))
    return found
