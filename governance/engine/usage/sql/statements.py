"""From the text of a log record to its reads, whatever kind of statements it holds."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice

from sqlglot import exp

from governance.engine.usage.catalog import WORD, Catalog, Place
from governance.engine.usage.sql import definitions, scripts, sessions
from governance.engine.usage.sql.findings import Findings
from governance.engine.usage.sql.parsing import keywords
from governance.engine.usage.sql.resolver import Resolver
from governance.engine.usage.sql.scopes import UNKNOWN, Relation
from governance.engine.usage.sql.sqltext import DOTTED_NAME, NAME, QUERY_START, Sql
from governance.engine.usage.sql.suspects import Suspects
from governance.engine.usage.sql.trees import Trees
from governance.engine.usage.sql.views import View, Views

_FLAGS = re.IGNORECASE | re.DOTALL
_MAX_DEPTH = 8  # of SQL inside strings inside SQL
_QUERY_VERBS = {"select", "with", "table", "values", "from", "insert", "update", "delete", "merge", "replace"}
_READ_NOTHING = re.compile(
    r"abort|analy[sz]e|checkpoint|close|cluster|comment|commit|deallocate|desc|describe|discard|drop|end|fetch|flush"
    r"|get|grant|import|kill|list|listen|load|lock|ls|move|msck|notify|optimize|put|reassign|reindex|release|remove"
    r"|reset|revoke|rollback|savepoint|security|show|start|truncate|uncache|undrop|unlisten|unlock|unset|use|vacuum"
)
_SCRIPT_VERBS = {"begin", "if", "else", "elseif", "for", "while", "loop", "repeat", "let", "return", "assert", "set"}
_RUNS_STRINGS = re.compile(
    r"\w+_to_xml\w*|dblink\w*|crosstab\d?|ts_stat|ts_rewrite|connectby|external_query|to_query|table_changes|procedure"
    r"|query_reference"
)
_INNER_QUERY = re.compile(r"(?:DESC|DESCRIBE|SHOW|ANALYZE)\b.*?(?=\bSELECT\b)", _FLAGS)
_NAME_IN_STRING = re.compile(r"\b(?:IDENTIFIER|TABLE)\s*\(\s*(' *')\s*\)", _FLAGS)
_MAY_READ = {"select", "table", "returning", "conflict", "duplicate", "from", "where"}
_INSERTS_VALUES = re.compile(rf"\s*INSERT\s+INTO\s+{DOTTED_NAME}\s*(?:\([^()]*\)\s*)?VALUES\b", _FLAGS)
_SHARDED = re.compile(r"\w\*|\*`|_\d{8}\b")


class RecordAnalysis:
    """Works through one record. Afterwards it holds what was read, and what was changed for later records."""

    def __init__(self, catalog: Catalog, views: Views, place: Place, trees: Trees) -> None:
        self._catalog, self.views, self.place, self._trees = catalog, views, place, trees
        self._depth = 0
        self.findings = Findings()
        self.effects: list[sessions.Effect] = []
        self.definitions: list[tuple[tuple[str, ...], View]] = []
        self.uses_strings = False  # so the same text with other literals may read other fields

    def read(self, text: str) -> None:
        for statement in scripts.statements(Sql.read(text, self.place.dialect)):
            self.statement(statement)

    def read_cut(self, text: str) -> None:
        """The rest of the text is lost, and it may have held the FROM clause."""
        sql = Sql.read(text, self.place.dialect)
        self._give_up(sql)
        self.suspect.columns(sql)
        self.suspect.unfinished_table(sql)
        self.findings.tables_unknown = not _INSERTS_VALUES.match(sql.mask)

    def statement(self, sql: Sql) -> Relation:
        sql = sql.strip()
        self._session(sql)
        word = WORD.search(sql.mask)
        verb = word[0].lower() if word else ""
        if verb in _QUERY_VERBS:
            return self._query(sql)
        if verb in _HANDLERS:
            _HANDLERS[verb](self, sql)
        elif verb in _SCRIPT_VERBS:
            self.script(sql)
        elif wrapper := _INNER_QUERY.match(sql.mask):
            self.statement(sql[wrapper.end() :])
        elif sql.mask and not _READ_NOTHING.fullmatch(verb):
            self._give_up(sql)
        return UNKNOWN

    def _session(self, sql: Sql) -> None:
        if effect := sessions.effect_of(sql, self.place.dialect):
            self.effects.append(effect)
            if isinstance(effect, sessions.SetPath):
                self.uses_strings |= "'" in sql.mask
                self.place = self.place._replace(search_path=effect.path_within_record)
        self.uses_strings |= "set_config" in sql.mask.lower()

    def _query(self, sql: Sql) -> Relation:
        sql = self._with_names_unquoted(sql).with_escapes_decoded()
        words = sql.words()
        if any(map(_RUNS_STRINGS.fullmatch, words)):
            self.strings(sql)
        if "\0" in sql.code and not self._is_relevant(sql, words):  # A crash may have zeroed the table's name.
            self.findings.understood = False
            self.suspect.columns(sql)
        if not self._is_relevant(sql, words) or (sql.mask[:6].lower() == "insert" and not words & _MAY_READ):
            self.findings.understood &= sql.mask.count("(") == sql.mask.count(")")
            return UNKNOWN
        tree = self._trees.parse(sql, self.place.dialect)
        try:
            return self._resolve(tree, sql, words) if tree else self._give_up(sql)
        except Exception:  # A tree of a shape that nobody foresaw must not stop the scan, nor hide a read.
            return self._give_up(sql)

    def _is_relevant(self, sql: Sql, words: set[str]) -> bool:
        if not (words.isdisjoint(self._catalog.key_words) and words.isdisjoint(self.views.key_words)):
            return True
        return self.place.dialect != "postgres" and bool("identifier" in words or _SHARDED.search(sql.code))

    def _resolve(self, tree: exp.Expr, sql: Sql, words: set[str]) -> Relation:
        resolver = Resolver(self._catalog, self.views, self.place, self.findings)
        relation = resolver.resolve(tree)
        if resolver.sources.has_dynamic_table:
            self.strings(sql)
            self.suspect.columns(sql)
            self.findings.understood = False
        # A name that is in the text, but that nothing accounts for, may have been read.
        called = set(re.findall(r"\b(\w++)\s*+\(", sql.code.lower()))
        if lost := words - resolver.names_accounted_for(tree) - keywords(self.place.dialect) - called:
            columns = (column for table in resolver.sources.tables for column in table.children)
            self.findings.suspect(column for column in columns if column.stored_name in lost)
            for name in lost & self._catalog.key_words:
                self.suspect.table((name,))
        if "table" in called:
            self.suspect.arguments(sql)
        if "::" in sql.mask:
            self.suspect.row_types(sql, words)
        for name in called & self.views.key_words:
            self.suspect.view((name,))
        return relation

    def _with_names_unquoted(self, sql: Sql) -> Sql:
        """`IDENTIFIER('orders')` and `TABLE('orders')` become `orders`, and `shop..orders` is in `public`."""
        if self.place.dialect == "snowflake":
            for dots in reversed(list(islice(re.finditer(r'(?<=[\w"]\.)(?=\.[\w"])', sql.mask), 500))):
                sql = sql.replace(dots.end(), dots.end(), "public")
        text = sql.text
        for match in reversed(list(_NAME_IN_STRING.finditer(sql.mask))):
            self.uses_strings = True
            name = sql[match.start(1) : match.end(1)].strings(self.place.dialect)[0]
            text = f"{text[: match.start()]} {name} {text[match.end() :]}"
        return sql if text is sql.text else Sql.read(text, self.place.dialect)

    def _give_up(self, sql: Sql) -> Relation:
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
        for query in scripts.queries(sql):
            verb = query.mask.split(maxsplit=1)[0].lower()
            if verb in _QUERY_VERBS or (verb in _HANDLERS and verb != "declare"):
                self.statement(query)
            else:
                self._session(query)
                self.suspect.mentioned_in("" if _READ_NOTHING.fullmatch(verb) or verb == "set" else query.code)
            # A variable may be given SQL, or a table's name, to run later.
            if verb == "select" and "from" not in query.words() and not sessions.is_setting(sql, self.place.dialect):
                self.strings(query)

    def code_in_strings(self, sql: Sql) -> None:
        """DO, UNLOAD, EXECUTE IMMEDIATE and function bodies."""
        self.uses_strings = True
        strings = sql.strings(self.place.dialect)
        if self._depth >= _MAX_DEPTH or not strings or re.search(r"(?i)\|\||\b(?:format|concat)\s*\(", sql.mask):
            self._give_up(sql)
            return
        self._depth += 1
        for string in strings:
            for piece in Sql.read(string, self.place.dialect).statements():
                self.script(piece)
        self._depth -= 1

    def _inner_query(self, sql: Sql) -> None:
        """EXPLAIN, EXPORT DATA and CACHE TABLE wrap a query."""
        options = re.match(rf"\w+\s*\((?!{QUERY_START})[^()]*\)", sql.mask, _FLAGS)
        sql = sql[options.end() if options else 1 :]
        if start := sql.outside_brackets(QUERY_START if options else rf"\bAS\b(?={QUERY_START})|{QUERY_START}"):
            self.statement(sql[start.end() if start[0].lower() == "as" else start.start() :])
        else:
            self._give_up(sql)

    def _declare(self, sql: Sql) -> None:
        if cursor := re.match(rf"DECLARE\s+{NAME}[\w\s]*?\bCURSOR\b[\w\s]*?\bFOR\b", sql.mask, _FLAGS):
            self.statement(sql[cursor.end() :])
        else:
            self.script(sql)

    def _prepare(self, sql: Sql) -> None:
        name = re.match(rf"PREPARE\s+({NAME})", sql.code, _FLAGS)
        if name and (start := sql.outside_brackets(r"\b(?:AS|FROM)\b")):
            with self.apart() as findings:
                (self.statement if start[0].lower() == "as" else self.code_in_strings)(sql[start.end() :])
            self.effects.append(sessions.Prepare(name[1].lower(), findings.reads()))

    def _execute(self, sql: Sql) -> None:
        name = re.fullmatch(rf"EXECUTE\s+(?!IMMEDIATE|format)({NAME})\s*(?:\(.*|USING\b.*|WITH\b.*)?", sql.code, _FLAGS)
        if name and not self._depth:
            self.effects.append(sessions.Execute(name[1].lower()))
        else:
            self.code_in_strings(sql)

    def _call(self, sql: Sql) -> None:
        self._query(sql[4:].after("SELECT"))
        self.strings(sql)

    def _copy(self, sql: Sql) -> None:
        into = re.match(r"COPY\s+INTO\b", sql.mask, _FLAGS) and sql.outside_brackets(r"\bFROM\b")
        if not into and (direction := sql.outside_brackets(r"\b(?:TO|FROM)\b")) and direction[0].lower() == "from":
            return
        source = sql[into.end() if into else 4 :].strip()
        if source.mask.startswith("("):
            self.statement(source[1 : source.closing(0)])
        elif table := re.match(rf"(?:BINARY\s+)?({DOTTED_NAME})\s*(?:\(([^()]*)\))?", source.mask, _FLAGS):
            columns = source.text[slice(*table.span(2))] if table[2] else "*"
            self.read(f"SELECT {columns} FROM {source.text[slice(*table.span(1))]}")

    def define(self, parts: tuple[str, ...], view: View) -> None:
        self.definitions.append((parts, view))
        self.effects.append(sessions.Define(parts))
        self.views.define(parts, view, keep_earlier=True)


_HANDLERS: dict[str, Callable[[RecordAnalysis, Sql], None]] = {
    "alter": definitions.alter,
    "cache": RecordAnalysis._inner_query,
    "call": RecordAnalysis._call,
    "copy": RecordAnalysis._copy,
    "create": definitions.create,
    "declare": RecordAnalysis._declare,
    "do": RecordAnalysis.code_in_strings,
    "execute": RecordAnalysis._execute,
    "explain": RecordAnalysis._inner_query,
    "export": RecordAnalysis._inner_query,
    "prepare": RecordAnalysis._prepare,
    "refresh": definitions.refresh,
    "unload": RecordAnalysis.code_in_strings,
}
