"""The reads of a query, remembered by its shape: logs repeat a few thousand queries with different literals."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from governance.engine.usage.catalog import WORD, Catalog, Location, Place
from governance.engine.usage.results import FieldRead
from governance.engine.usage.schema.objects import Change, Kind, location_of
from governance.engine.usage.schema.remembered import RememberedCatalog
from governance.engine.usage.schema.reports import Access, Dump
from governance.engine.usage.sql import notes
from governance.engine.usage.sql.accesses import Accesses, notes_for
from governance.engine.usage.sql.ddl import dumps
from governance.engine.usage.sql.flows.derived import Derived
from governance.engine.usage.sql.noting import through_views
from governance.engine.usage.sql.noting.kept_queries import Keeper
from governance.engine.usage.sql.sessions import Effect, Prepare
from governance.engine.usage.sql.shortcuts.flat import FlatQueries, needs_lexer
from governance.engine.usage.sql.shortcuts.shapes import is_faithful
from governance.engine.usage.sql.shortcuts.trees import Trees
from governance.engine.usage.sql.sqltext import Sql, lexer
from governance.engine.usage.sql.statements import RecordAnalysis
from governance.engine.usage.sql.views import Views
from governance.engine.usage.tags import Tags, tags_in_comments

_CACHE_BYTES = 40_000_000
_ENTRY_BYTES = 1_200  # about what an entry costs beside its key
_PART_BYTES = 25
_SHAPE_BYTES = 200
_READ_BYTES = 100


@dataclass(frozen=True, slots=True)
class Analysis:
    reads: frozenset[FieldRead]
    understood: bool = True
    effects: tuple[Effect, ...] = ()
    definitions: tuple[Change, ...] = ()
    uses_strings: bool = False
    uses_json_keys: bool = False
    is_plain: bool = True  # understood, the same for any literals, and without effect on later statements
    tables_unknown: bool = False  # it may have read any table, since its own cannot be told


Plain = tuple[frozenset[FieldRead], Tags]
"""All there is to know of a query that is understood, and that has no effect on later statements."""


class Analyser:
    def __init__(
        self, catalog: Catalog, known: RememberedCatalog | None = None, keep_queries: Iterable[tuple[str, str]] = ()
    ) -> None:
        """`known` is the source's catalog, where the scan is for a source."""
        self.catalog, self._known = catalog, known
        self._keeper = Keeper(keep_queries)
        self._views, self._trees = Views(catalog), Trees(catalog)
        self.derived = Derived(catalog, self._trees.parse)
        if known:
            for key, definition in known.objects().items():
                self._views.learn(key, definition, known.changed_at(key))
                self.derived.learn(key, definition)
        homes = (home for state in catalog.states.values() for home in state.homes)
        self._databases = {home.database for home in homes if home.platform in ("postgres", "")}
        self._flat = FlatQueries(catalog, self._views, self._is_plain_table, self.access_notes if known else None)
        self._cache: dict[Hashable, Analysis] = {}
        self._reads: dict[FieldRead, FieldRead] = {}
        self._read_sets: dict[frozenset[FieldRead], frozenset[FieldRead]] = {}
        self._size = self._shapes_size = 0
        self.by_shape: dict[Place, dict[str, Plain | None]] = {}  # None where the shape does not tell enough

    def database_of(self, written: str, dialect: str) -> str:
        """A session's database, where that matters. Otherwise it is left out, so that all share one cache."""
        database = written.lower()
        return database if self._known or self.catalog.spans_databases else ""

    def _is_elsewhere(self, place: Place) -> bool:
        """A PostgreSQL log holds all of a server's databases. What is read in those with no contract is not noted."""
        names_all = bool(self._databases) and "" not in self._databases
        return names_all and place.dialect == "postgres" and place.database not in ("", *self._databases)

    def _noting_in(self, place: Place) -> bool:
        return self._known is not None and not self._is_elsewhere(place)

    def access_notes(self, access: Access, name: Sequence[str], place: Place) -> frozenset[FieldRead]:
        """For Discovery, where the scan is for a source."""
        if self._known is None:
            return frozenset()
        return notes_for(access, location_of(list(name)), place, self._knows)

    def _knows(self, name: Location) -> bool:
        return notes.is_known(name, self.catalog, self._views.knows)

    def read_dump(self, scripts: Sequence[str], place: Place) -> Dump:
        return dumps.read_dump(scripts, place, self._changes_in)

    def learn(self, dump: Dump) -> None:
        """A dump that the source has had before is in its catalog already, with whatever has changed since."""
        if self._known and dump.digest in self._known.digests:
            return
        for key, definition in dump.objects.items():
            self._views.learn(key, definition)
            self.derived.learn(key, definition)
        self._forget()

    def learn_missing(self, script: str, place: Place) -> None:
        """Take in views that are known only from a contract."""
        for change in self._changes_in(script, place):
            if change.definition and not self._views.knows(change.key.location):
                self._views.learn(change.key, change.definition)
        self._forget()

    def _changes_in(self, script: str, place: Place) -> list[Change]:
        reading = RecordAnalysis(self.catalog, self._views, place, self._trees)
        reading.read_definitions(with_conditional_code(script, place))
        return reading.definitions

    def analyse(self, query: str, place: Place) -> tuple[Analysis, Tags]:
        query = with_conditional_code(query, place)
        parts = lexer(place.dialect).split(query)  # code, then the lexer's four groups, and so on
        comments = parts[2::5]
        tags: Tags = ()
        if any(comments):
            tags = tags_in_comments(comments)
            parts[2::5] = map(bool, comments)
        # The groups tell a number, a string and a comment apart: `SELECT 1 amount` reads nothing.
        key, size = (place, *parts), len(query) + _PART_BYTES * len(parts)
        analysis = self._cache.get(key) or self._remember(key, size, self._read(query, place))
        if not analysis.is_plain and (analysis.uses_strings or analysis.uses_json_keys):
            exact = (key, query if analysis.uses_strings else self._json_keys(query, place))
            analysis = self._cache.get(exact) or self._remember(exact, 2 * size, self._read(query, place))
        return analysis, tags

    def learn_shape(self, shape: str, query: str, place: Place) -> tuple[Analysis, Tags]:
        """As `analyse`, and `by_shape` answers from now on."""
        known = self.by_shape.setdefault(place, {})
        if shape in known or place.dialect != "postgres":
            return self.analyse(query, place)
        self._shapes_size += len(shape) + _SHAPE_BYTES
        if self._shapes_size > _CACHE_BYTES // 2:
            self._forget()
        if not needs_lexer(shape) and (reads := self._flat.reads(shape, place)) is not None:
            reads = self._with_columns(self._with_text(reads, query, place), query, place)
            self._shapes_size += _READ_BYTES * len(reads)
            known[shape] = (reads := self._shared(reads), ())
            return Analysis(reads), ()
        analysis, tags = self.analyse(query, place)
        known[shape] = (analysis.reads, tags) if analysis.is_plain and is_faithful(shape) else None
        return analysis, tags

    def analyse_cut(self, query: str, place: Place) -> Analysis:
        reading = RecordAnalysis(self.catalog, self._views, place, self._trees)
        reading.read_cut(query)
        found = reading.findings
        return Analysis(found.reads(), understood=False, is_plain=False, tables_unknown=found.tables_unknown)

    def mentioned(self, text: str, place: Place) -> frozenset[FieldRead]:
        """For text that need not be SQL: every field of each table or view that it names, as possible."""
        reading = RecordAnalysis(self.catalog, self._views, place, self._trees)
        reading.suspect.mentioned_in(text)
        return reading.findings.reads()

    def knows_view(self, name: tuple[str, ...], place: Place) -> bool:
        return bool(self._views.find(name, place))

    def confirm(self, analysis: Analysis, at: datetime) -> None:
        """The statement ran, so its views replace any earlier ones."""
        revision = self._views.revision
        for change in analysis.definitions:
            self._views.apply(change, is_sure=True, at=at)
            if change.definition and change.definition.kind is Kind.FUNCTION:
                self.derived.learn(change.key, change.definition)
        if revision != self._views.revision or any(map(_fills_tables, analysis.definitions)):
            self._forget()

    def doubt(self, changes: Iterable[Change]) -> None:
        """These were undone."""
        revision = self._views.revision
        for change in changes:
            self._views.undo(change)
        if revision != self._views.revision:
            self._forget()

    def _json_keys(self, query: str, place: Place) -> tuple[str, ...]:
        strings = Sql.read(query, place.dialect).strings(place.dialect)
        nested = self.catalog.nested_words
        return tuple("" if nested.isdisjoint(WORD.findall(string.lower())) else string for string in strings)

    def _is_plain_table(self, parts: list[str], place: Place) -> bool:
        name = location_of(parts)
        is_noted = self._noting_in(place) and not self._views.knows(name)
        return not is_noted and not self._views.find(parts, place)

    def _read(self, query: str, place: Place) -> Analysis:
        if place.dialect == "postgres" and (flat := self._flat.reads(query, place)) is not None:
            return Analysis(self._shared(self._with_columns(self._with_text(flat, query, place), query, place)))
        revision = self._views.revision
        reading = RecordAnalysis(self.catalog, self._views, place, self._trees, self._noting_in(place))
        reading.accesses = Accesses(self._knows) if self._known else None
        reading.may_write = self.derived.may_write if self._noting_in(place) else None
        try:
            reading.read(query)
        except RecursionError:
            reading.read_cut(query)
        if revision != self._views.revision:
            self._forget()
        if self._known is not None:
            self._note_views(reading, query, place)
        found, reads = reading.findings, reading.findings.reads().union(reading.notes)
        if found.understood:
            reads = self._with_text(reads, query, place)
        if reading.accesses:
            reads = reads.union(reading.accesses.notes)
            reads = self._with_columns(reads, query, place, reading.queries)
        special = (tuple(reading.effects), tuple(reading.definitions), reading.uses_strings, found.uses_json_keys)
        reads = self._shared(reads)
        is_plain = found.understood and not found.tables_unknown and not any(special)
        return Analysis(reads, found.understood, *special, is_plain=is_plain, tables_unknown=found.tables_unknown)

    def _note_views(self, reading: RecordAnalysis, query: str, place: Place) -> None:
        """What the query reads only once its views are known, it reads through them."""
        prepared = [(number, each) for number, each in enumerate(reading.effects) if isinstance(each, Prepare)]
        named = through_views.named_in(query, place, self._views) if reading.findings.fields or prepared else {}
        if not named:
            return
        alone = RecordAnalysis(self.catalog, Views(self.catalog), place, self._trees)
        try:
            alone.read(query)
        except RecursionError:
            return
        direct = alone.findings.reads().union(*(each.reads for each in alone.effects if isinstance(each, Prepare)))
        reading.notes.update(through_views.notes(reading.findings.reads(), direct, named))
        for number, each in prepared:
            noted = each.reads.union(through_views.notes(each.reads, direct, named))
            reading.effects[number] = each._replace(reads=noted)

    def _with_text(self, reads: frozenset[FieldRead], query: str, place: Place) -> frozenset[FieldRead]:
        texts = self._keeper.notes(query, place.dialect, reads)
        return reads.union(texts) if texts else reads

    def _with_columns(
        self, reads: frozenset[FieldRead], text: str, place: Place, queries: Sequence[tuple[Sql, Place]] | None = None
    ) -> frozenset[FieldRead]:
        """With notes of the columns that it reads of tables that may be derived. `queries` are those in the text."""
        tables = notes.tables_read(reads) if self._noting_in(place) else []
        if not self.derived.matter(tables):
            return reads
        if queries is None:
            queries = [(sql, place) for sql in Sql.read(text, place.dialect).statements()]
        return reads.union(*(self.derived.notes(sql, there, tables) for sql, there in queries))

    @property
    def is_for_a_source(self) -> bool:
        return self._known is not None

    def _shared(self, reads: frozenset[FieldRead]) -> frozenset[FieldRead]:
        """One object for equal reads, and one for equal sets, makes them quick to compare."""
        reads = frozenset(map(self._reads.setdefault, reads, reads))
        return self._read_sets.setdefault(reads, reads)

    def _remember(self, key: Hashable, size: int, analysis: Analysis) -> Analysis:
        self._size += size + _ENTRY_BYTES + _READ_BYTES * len(analysis.reads)
        if self._size > _CACHE_BYTES:
            self._forget()
        self._cache[key] = analysis
        return analysis

    def _forget(self) -> None:
        self._cache.clear()
        self._read_sets.clear()
        self._flat.forget()
        self._size = 0
        for known in self.by_shape.values():  # Callers hold on to these.
            known.clear()
        self._shapes_size = 0


def _fills_tables(change: Change) -> bool:
    return bool(change.definition and change.definition.fills)


def with_conditional_code(query: str, place: Place) -> str:
    """MySQL runs what is inside `/*!50001 ... */`, which is how its dumps define views."""
    return re.sub(r"(?s)/\*!\d*(.*?)\*/", r" \1 ", query) if place.dialect == "mysql" and "/*!" in query else query
