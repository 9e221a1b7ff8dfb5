"""From the text of a log record to its reads, whatever kind of statements it holds."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlglot import exp

from governance.engine.usage.catalog import Catalog, Location, Place
from governance.engine.usage.results import Evidence, FieldRead
from governance.engine.usage.schema.objects import Change
from governance.engine.usage.sql import notes, scripts, sessions, unclear
from governance.engine.usage.sql.accesses import Accesses
from governance.engine.usage.sql.commands import HANDLERS
from governance.engine.usage.sql.ddl import running
from governance.engine.usage.sql.ddl.definitions import Definer
from governance.engine.usage.sql.findings import Findings, Trace
from governance.engine.usage.sql.own import is_own
from governance.engine.usage.sql.parsing import keywords
from governance.engine.usage.sql.resolver import Resolver
from governance.engine.usage.sql.scopes import UNKNOWN, Relation
from governance.engine.usage.sql.shortcuts.trees import Trees
from governance.engine.usage.sql.sqltext import Sql, name_parts
from governance.engine.usage.sql.suspects import Suspects
from governance.engine.usage.sql.verbs import QUERY_VERBS, READ_NOTHING, RUNS_STRINGS, SCRIPT_VERBS, verb_of
from governance.engine.usage.sql.views import Views

_FLAGS = re.IGNORECASE | re.DOTALL
_MAX_DEPTH = 8  # of SQL inside strings inside SQL
_INNER_QUERY = re.compile(r"(?:DESC|DESCRIBE|SHOW|ANALYZE)\b.*?(?=\bSELECT\b)|SET\s+STATEMENT\b.*?\bFOR\b", _FLAGS)
_MAKES_VIEW = re.compile(r"\s*CREATE\s[\w\s]{0,40}\bVIEW\s.*\bFROM\b", _FLAGS)
_PLACEHOLDER = re.compile(r"%(?:\d+\$)?[IsL]")
_MAY_READ = {"select", "table", "returning", "conflict", "duplicate", "from", "where"}
_QUOTED_CALL = re.compile(r'(["`])(_+\1)\s*\(')  # in a mask
_SHARDED = re.compile(r"\w\*|\*`|_\d{8}\b")


class RecordAnalysis:
    """Works through one record. Afterwards it holds what was read, and what was changed for later records."""

    def __init__(
        self,
        catalog: Catalog,
        views: Views,
        place: Place,
        trees: Trees,
        noting: bool = False,  # what the source's catalog is told, beside the reads
        trace: Trace | None = None,
    ) -> None:
        self._catalog, self.views, self.place, self._trees = catalog, views, place, trees
        self._noting, self._trace = noting, trace
        self.depth = 0  # of SQL inside strings
        self.in_script = False  # where a bare name may be a variable, and a statement may never run
        self.findings = Findings()
        self.notes: set[FieldRead] = set()
        self.accesses: Accesses | None = None  # where Discovery is to be told of them
        self.queries: list[tuple[Sql, Place]] = []  # kept with the accesses
        self.may_write: Callable[[str, Sql], bool] | None = None  # where lineage is to be told of such statements
        self.effects: list[sessions.Effect] = []
        self.definitions: list[Change] = []
        self.uses_strings = False  # so the same text with other literals may read other fields

    def read(self, text: str) -> None:
        for statement in scripts.statements(Sql.read(text, self.place.dialect)):
            if self.may_write and self.may_write(verb_of(statement), statement):
                self.effects.append(sessions.Write(statement, self.place))
            self.statement(statement)

    def read_cut(self, text: str) -> None:
        """The rest of the text is lost, and it may have held the FROM clause."""
        sql = Sql.read(text, self.place.dialect)
        self._cut(sql)
        *whole, last = list(sql.statements()) or [sql]
        is_harmless = unclear.only_inserts_values(last) or READ_NOTHING.fullmatch(verb_of(last))
        self.findings.tables_unknown = bool(whole) or not is_harmless

    def _cut(self, sql: Sql) -> Relation:
        self.give_up(sql)
        self.suspect.columns(sql)
        self.suspect.unfinished_table(sql)
        self.findings.tables_unknown |= not unclear.only_inserts_values(sql)
        return UNKNOWN

    def read_definitions(self, text: str) -> None:
        """For a dump, whose other statements are of no interest."""
        for statement in scripts.statements(Sql.read(text, self.place.dialect)):
            self._session(statement)
            verb = verb_of(statement)
            self.definitions += running.changes_in(self, verb, statement)
            if verb == "do":
                self.code_in_strings(statement)

    def statement(self, sql: Sql) -> Relation:
        sql = sql.strip()
        self._session(sql)
        verb = verb_of(sql)
        if verb in QUERY_VERBS:
            return UNKNOWN if is_own(sql.code) else self.query(sql)
        if self.accesses:
            self.accesses.in_command(sql, self.place)
        if verb in HANDLERS:
            HANDLERS[verb](self, sql)
        elif wrapper := _INNER_QUERY.match(sql.mask):
            self.statement(sql[wrapper.end() :])
        elif verb in SCRIPT_VERBS:
            self.script(sql)
        elif sql.mask and not READ_NOTHING.fullmatch(verb):
            self.give_up(sql)
            self.findings.tables_unknown |= not self.findings.fields and not unclear.names_a_table(sql)
        return UNKNOWN

    def _session(self, sql: Sql) -> None:
        if effect := sessions.effect_of(sql, self.place.dialect):
            self.effects.append(effect)
            if isinstance(effect, sessions.SetPath):
                self.uses_strings |= "'" in sql.mask
                self.place = self.place._replace(search_path=effect.path_within_record)
        self.uses_strings |= "set_config" in sql.mask.lower()

    def query(self, sql: Sql) -> Relation:
        self.uses_strings |= sql.has_names_in_strings
        sql = sql.with_names_unquoted(self.place.dialect).with_escapes_decoded()
        words = sql.words()
        if any(map(RUNS_STRINGS.fullmatch, words)):
            self.strings(sql)
        if self._noting and not unclear.only_inserts_values(sql):
            self.notes.update(notes.unknown_objects(sql, self.place.dialect, self._is_known))
        if "into" in words and not self.in_script and verb_of(sql) in ("select", "with"):
            running.select_into(self, sql)
        if self.accesses:
            self.accesses.in_query(sql, self.place)
            self.queries.append((sql, self.place))
        is_insert = sql.mask[:6].lower() == "insert" and not words & _MAY_READ
        if not self._is_relevant(sql, words, is_insert=is_insert):
            return self._pass_over(sql, words)
        tree = self._trees.parse(sql, self.place.dialect)
        if not tree:
            return self._cut(sql) if self._ends_early(sql) else self.give_up(sql)
        try:
            relation = self._resolve(tree, sql, words)
        except Exception:  # A tree of a shape that nobody foresaw must not stop the scan, nor hide a read.
            return self.give_up(sql)
        return self._cut(sql) if self._lacks_its_table(sql, words) else relation

    def _pass_over(self, sql: Sql, words: set[str]) -> Relation:
        """It names no contracted table, unless the name is lost: a crash may zero it, and an export cut it off."""
        if "\0" in sql.code or self._ends_early(sql) or self._lacks_its_table(sql, words):
            if not unclear.only_inserts_values(sql):
                return self._cut(sql)
            self.findings.understood = False
        return UNKNOWN

    def _ends_early(self, sql: Sql) -> bool:
        return not self.in_script and unclear.ends_early(sql)

    def _lacks_its_table(self, sql: Sql, words: set[str]) -> bool:
        if "from" in words or self.in_script or sql.mask[:6].lower() != "select":
            return False
        if len(sql.text) < unclear.SHORTEST_CUT and not any(map(self._catalog.fields_named, words)):
            return False  # Its names may be a script's variables.
        return unclear.names_columns(sql, self._trees.parse(sql, self.place.dialect))

    def _is_relevant(self, sql: Sql, words: set[str], *, is_insert: bool) -> bool:
        """An INSERT of plain values reads only what the functions in it read."""
        if (self._trace and self._trace.takes_every_table) or self.views.lead_to_contracts(words):
            return True
        if is_insert:
            return False
        if not words.isdisjoint(self._catalog.key_words):
            return True
        return self.place.dialect != "postgres" and bool("identifier" in words or _SHARDED.search(sql.code))

    def _resolve(self, tree: exp.Expr, sql: Sql, words: set[str]) -> Relation:
        trace = self._trace or (Trace() if self._noting else None)
        resolver = Resolver(self._catalog, self.views, self.place, self.findings, trace)
        relation = resolver.resolve(tree)
        if resolver.sources.has_dynamic_table:
            self.strings(sql)
            self.suspect.columns(sql)
            self.findings.understood = False
            self.findings.tables_unknown = True
        # A name that is in the text, but that nothing accounts for, may have been read.
        called = set(re.findall(r"\b(\w++)\s*+\(", sql.code.lower()))
        if lost := words - resolver.names_accounted_for(tree) - keywords(self.place.dialect) - called:
            columns = (column for table in resolver.sources.tables for column in table.children)
            self.findings.suspect(column for column in columns if column.stored_name in lost)
            for name in lost & self._catalog.key_words:
                self.suspect.table((name,))
            if self._trace:
                pairs = ((table, name) for table in resolver.sources.tables for name in lost if name.isidentifier())
                self._trace.unlisted |= {pair: Evidence.POSSIBLE for pair in pairs if pair not in self._trace.unlisted}
        if "table" in called:
            self.suspect.arguments(sql)
        if "::" in sql.mask:
            self.suspect.row_types(sql, words)
        for quoted in _QUOTED_CALL.finditer(sql.mask):
            name = name_parts(sql.code[quoted.start() : quoted.end(2)])[-1]
            for each in {name, name.rpartition(".")[2]}:  # BigQuery quotes a whole path as one name.
                self.suspect.view((each,))
        for name in self.views.lead_to_contracts(called):
            self.suspect.view((name,))
        if trace and self._noting:
            self.notes.update(notes.about_contracts(trace, self.findings, sql, self.place.dialect))
        return relation

    def give_up(self, sql: Sql) -> Relation:
        """Every field of every contracted table that the text names, even inside a string, is possible."""
        self.findings.understood = False
        self.suspect.mentioned_in(sql.code)
        self.strings(sql)
        return UNKNOWN

    def strings(self, sql: Sql) -> None:
        for string in sql.strings(self.place.dialect):
            self.uses_strings = True
            self.suspect.mentioned_in(string)

    @property
    def suspect(self) -> Suspects:
        return Suspects(self._catalog, self.views, self.place, self.findings)

    @contextmanager
    def apart(self) -> Iterator[Findings]:
        """Gather reads that belong to a definition."""
        outer, self.findings = self.findings, Findings()
        try:
            yield self.findings
        finally:
            outer.uses_json_keys |= self.findings.uses_json_keys
            self.findings = outer

    def script(self, sql: Sql) -> None:
        was_in_script, self.in_script = self.in_script, True
        try:
            self._script(sql)
        finally:
            self.in_script = was_in_script

    def _script(self, sql: Sql) -> None:
        for query in scripts.queries(sql):
            verb = query.mask.split(maxsplit=1)[0].lower()
            if verb in QUERY_VERBS or (verb in HANDLERS and verb != "declare"):
                self.statement(query)
            else:
                self._session(query)
                self._other_in_script(verb, query)
            # A variable may be given SQL, or a table's name, to run later.
            if verb == "select" and "from" not in query.words() and not sessions.is_setting(sql, self.place.dialect):
                self.strings(query)

    def _other_in_script(self, verb: str, sql: Sql) -> None:
        if verb == "set" and "select" in sql.words():
            self.statement(sql[sql.mask.index("=") + 1 :].after("SELECT ") if "=" in sql.mask else sql[3:])
        elif verb != "set" and not READ_NOTHING.fullmatch(verb):
            self.suspect.mentioned_in(sql.code)

    def code_in_strings(self, sql: Sql) -> None:
        """DO, UNLOAD, EXECUTE IMMEDIATE and function bodies."""
        self.uses_strings = True
        strings = sql.strings(self.place.dialect)
        if self.depth >= _MAX_DEPTH or not strings or re.search(r"(?i)\|\||\b(?:format|concat)\s*\(", sql.mask):
            self.give_up(sql)
            self.findings.tables_unknown |= unclear.builds_table_names(strings)
            self._views_in_templates(strings)
            return
        self.depth += 1
        for string in strings:
            for piece in Sql.read(string, self.place.dialect).statements():
                self.script(piece)
        self.depth -= 1

    def _views_in_templates(self, strings: list[str]) -> None:
        """`EXECUTE format('CREATE VIEW %I AS ...')` makes a view, though its name cannot be told."""
        for string in filter(_MAKES_VIEW.match, strings):
            self.script(Sql.read(_PLACEHOLDER.sub("unnamed", string), self.place.dialect))

    def new_definer(self) -> Definer:
        return Definer(self._catalog, self.place, self._is_known, self._tracing, self._trees.parse)

    def _tracing(self, catalog: Catalog, place: Place, trace: Trace) -> RecordAnalysis:
        return RecordAnalysis(catalog, Views(catalog), place, self._trees, trace=trace)

    def _is_known(self, name: Location) -> bool:
        return notes.is_known(name, self._catalog, self.views.knows)
