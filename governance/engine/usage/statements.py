"""From the text of a log record to its reads, whatever kind of statements it holds."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlglot import exp

from governance.engine.usage import scripts, sessions
from governance.engine.usage.catalog import WORD, Catalog, Place
from governance.engine.usage.findings import Findings
from governance.engine.usage.parsing import keywords
from governance.engine.usage.resolver import Resolver
from governance.engine.usage.scopes import UNKNOWN, Relation
from governance.engine.usage.sqltext import DOTTED_NAME, NAME, Sql, name_parts
from governance.engine.usage.suspects import Suspects
from governance.engine.usage.trees import Trees
from governance.engine.usage.views import View, Views

_FLAGS = re.IGNORECASE | re.DOTALL
_MAX_DEPTH = 8  # of SQL inside strings inside SQL
_QUERY_START = r"[\s(]*\b(?:SELECT|WITH|TABLE|VALUES|FROM|INSERT|UPDATE|DELETE|MERGE|EXECUTE|CREATE|DECLARE)\b"
_QUERY_VERBS = {"select", "with", "table", "values", "from", "insert", "update", "delete", "merge", "replace"}
_READ_NOTHING = re.compile(
    r"abort|analy[sz]e|checkpoint|close|cluster|comment|commit|deallocate|desc|describe|discard|drop|end|fetch|flush"
    r"|get|grant|import|kill|list|listen|load|lock|ls|move|msck|notify|optimize|put|reassign|reindex|release|remove"
    r"|reset|revoke|rollback|savepoint|security|show|start|truncate|uncache|undrop|unlisten|unlock|unset|use|vacuum"
)
_SCRIPT_VERBS = {"begin", "if", "else", "elseif", "for", "while", "loop", "repeat", "let", "return", "assert", "set"}
_RUNS_STRINGS = re.compile(r"\w+_to_xml\w*|dblink\w*|crosstab\d?|ts_stat|ts_rewrite|connectby|external_query")
_NAME_IN_STRING = re.compile(r"\b(?:IDENTIFIER|TABLE)\s*\(\s*(' *')\s*\)", _FLAGS)
_MAY_READ = {"select", "table", "returning", "conflict", "duplicate", "from"}
_SHARDED = re.compile(r"\w\*|\*`|_\d{8}\b")


class Reading:
    """Works through one record. Afterwards it holds what was read, and what was changed for later records."""

    def __init__(self, catalog: Catalog, views: Views, place: Place, trees: Trees) -> None:
        self._catalog, self._views, self._place, self._trees = catalog, views, place, trees
        self._depth = 0
        self.findings = Findings()
        self.effects: list[sessions.Effect] = []
        self.definitions: list[tuple[tuple[str, ...], View]] = []
        self.uses_strings = False  # so the same text with other literals may read other fields

    def read(self, text: str) -> None:
        for statement in Sql.read(text, self._place.dialect).statements():
            self._statement(statement)

    def read_cut(self, text: str) -> None:
        """The rest of the text is lost, and it may have held the FROM clause."""
        sql = Sql.read(text, self._place.dialect)
        self._give_up(sql)
        self._suspect.columns(sql)
        self._suspect.unfinished_table(sql)

    def _statement(self, sql: Sql) -> Relation:
        sql = sql.strip()
        self._session(sql)
        word = WORD.search(sql.mask)
        verb = word[0].lower() if word else ""
        if verb in _QUERY_VERBS:
            return self._query(sql)
        if verb in _HANDLERS:
            _HANDLERS[verb](self, sql)
        elif verb in _SCRIPT_VERBS:
            self._script(sql)
        elif sql.mask and not _READ_NOTHING.fullmatch(verb):
            self._give_up(sql)
        return UNKNOWN

    def _session(self, sql: Sql) -> None:
        if effect := sessions.effect_of(sql, self._place.dialect):
            self.effects.append(effect)
            if isinstance(effect, sessions.SetPath):
                self.uses_strings |= "'" in sql.mask
                self._place = self._place._replace(search_path=effect.path_within_record)
        self.uses_strings |= "set_config" in sql.mask.lower()

    def _query(self, sql: Sql) -> Relation:
        sql = self._with_names_unquoted(sql)
        words = sql.words()
        if any(map(_RUNS_STRINGS.fullmatch, words)):
            self._strings(sql)
        if not self._is_relevant(sql, words) or (sql.mask[:6].lower() == "insert" and not words & _MAY_READ):
            self.findings.understood &= sql.mask.count("(") == sql.mask.count(")")
            return UNKNOWN
        tree = self._trees.parse(sql, self._place.dialect)
        try:
            return self._resolve(tree, sql, words) if tree else self._give_up(sql)
        except Exception:  # A tree of a shape that nobody foresaw must not stop the scan, nor hide a read.
            return self._give_up(sql)

    def _is_relevant(self, sql: Sql, words: set[str]) -> bool:
        if not (words.isdisjoint(self._catalog.key_words) and words.isdisjoint(self._views.key_words)):
            return True
        return self._place.dialect != "postgres" and bool("identifier" in words or _SHARDED.search(sql.code))

    def _resolve(self, tree: exp.Expr, sql: Sql, words: set[str]) -> Relation:
        resolver = Resolver(self._catalog, self._views, self._place, self.findings)
        relation = resolver.resolve(tree)
        if resolver.sources.has_dynamic_table:
            self._strings(sql)
            self._suspect.columns(sql)
            self.findings.understood = False
        # A name that is in the text, but that nothing accounts for, may have been read.
        called = set(re.findall(r"\b(\w++)\s*+\(", sql.code.lower()))
        if lost := words - resolver.names_accounted_for(tree) - keywords(self._place.dialect) - called:
            columns = (column for table in resolver.sources.tables for column in table.children)
            self.findings.suspect(column for column in columns if column.stored_name in lost)
            for name in lost & self._catalog.key_words:
                self._suspect.table((name,))
        if "::" in sql.mask:
            self._suspect.row_types(sql, words)
        for name in called & self._views.key_words:
            self._suspect.view((name,))
        return relation

    def _with_names_unquoted(self, sql: Sql) -> Sql:
        """`IDENTIFIER('orders')` and `TABLE('orders')` become `orders`."""
        text = sql.text
        for match in reversed(list(_NAME_IN_STRING.finditer(sql.mask))):
            self.uses_strings = True
            name = sql[match.start(1) : match.end(1)].strings(self._place.dialect)[0]
            text = f"{text[: match.start()]} {name} {text[match.end() :]}"
        return sql if text is sql.text else Sql.read(text, self._place.dialect)

    def _give_up(self, sql: Sql) -> Relation:
        """Every field of every contracted table that the text names, even inside a string, is possible."""
        self.findings.understood = False
        self._suspect.mentioned_in(sql.code)
        self._strings(sql)
        return UNKNOWN

    def _strings(self, sql: Sql) -> None:
        for string in sql.strings(self._place.dialect):
            self.uses_strings = True
            self._suspect.mentioned_in(string)

    @property
    def _suspect(self) -> Suspects:
        return Suspects(self._catalog, self._views, self._place, self.findings)

    @contextmanager
    def _apart(self) -> Iterator[Findings]:
        """Gather reads that belong to a definition."""
        outer, self.findings = self.findings, Findings()
        try:
            yield self.findings
        finally:
            outer.uses_json_keys |= self.findings.uses_json_keys
            self.findings = outer

    def _script(self, sql: Sql) -> None:
        for query in scripts.queries(sql):
            verb = query.mask.split(maxsplit=1)[0].lower()
            if verb in _QUERY_VERBS or (verb in _HANDLERS and verb != "declare"):
                self._statement(query)
            else:
                self._session(query)
                self._suspect.mentioned_in("" if _READ_NOTHING.fullmatch(verb) or verb == "set" else query.code)
            # A variable may be given SQL, or a table's name, to run later.
            if verb == "select" and "from" not in query.words() and not sessions.is_setting(sql, self._place.dialect):
                self._strings(query)

    def _code_in_strings(self, sql: Sql) -> None:
        """DO, UNLOAD, EXECUTE IMMEDIATE and function bodies."""
        self.uses_strings = True
        strings = sql.strings(self._place.dialect)
        if self._depth >= _MAX_DEPTH or not strings or re.search(r"(?i)\|\||\b(?:format|concat)\s*\(", sql.mask):
            self._give_up(sql)
            return
        self._depth += 1
        for string in strings:
            for piece in Sql.read(string, self._place.dialect).statements():
                self._script(piece)
        self._depth -= 1

    def _inner_query(self, sql: Sql) -> None:
        """EXPLAIN, EXPORT DATA and CACHE TABLE wrap a query."""
        options = re.match(rf"\w+\s*\((?!{_QUERY_START})[^()]*\)", sql.mask, _FLAGS)
        sql = sql[options.end() if options else 1 :]
        if start := sql.outside_brackets(_QUERY_START if options else rf"\bAS\b(?={_QUERY_START})|{_QUERY_START}"):
            self._statement(sql[start.end() if start[0].lower() == "as" else start.start() :])
        else:
            self._give_up(sql)

    def _declare(self, sql: Sql) -> None:
        if cursor := re.match(rf"DECLARE\s+{NAME}[\w\s]*?\bCURSOR\b[\w\s]*?\bFOR\b", sql.mask, _FLAGS):
            self._statement(sql[cursor.end() :])
        else:
            self._script(sql)

    def _prepare(self, sql: Sql) -> None:
        name = re.match(rf"PREPARE\s+({NAME})", sql.code, _FLAGS)
        if name and (start := sql.outside_brackets(r"\b(?:AS|FROM)\b")):
            with self._apart() as findings:
                (self._statement if start[0].lower() == "as" else self._code_in_strings)(sql[start.end() :])
            self.effects.append(sessions.Prepare(name[1].lower(), findings.reads()))

    def _execute(self, sql: Sql) -> None:
        name = re.fullmatch(rf"EXECUTE\s+(?!IMMEDIATE|format)({NAME})\s*(?:\(.*|USING\b.*|WITH\b.*)?", sql.code, _FLAGS)
        if name and not self._depth:
            self.effects.append(sessions.Execute(name[1].lower()))
        else:
            self._code_in_strings(sql)

    def _call(self, sql: Sql) -> None:
        self._query(sql[4:].after("SELECT"))
        self._strings(sql)

    def _copy(self, sql: Sql) -> None:
        into = re.match(r"COPY\s+INTO\b", sql.mask, _FLAGS) and sql.outside_brackets(r"\bFROM\b")
        if not into and (direction := sql.outside_brackets(r"\b(?:TO|FROM)\b")) and direction[0].lower() == "from":
            return
        source = sql[into.end() if into else 4 :].strip()
        if source.mask.startswith("("):
            self._statement(source[1 : source.closing(0)])
        elif table := re.match(rf"(?:BINARY\s+)?({DOTTED_NAME})\s*(?:\(([^()]*)\))?", source.mask, _FLAGS):
            columns = source.text[slice(*table.span(2))] if table[2] else "*"
            self.read(f"SELECT {columns} FROM {source.text[slice(*table.span(1))]}")

    def _create(self, sql: Sql) -> None:
        head = _CREATE.match(sql.code)
        kind = head["kind"].lower() if head else ""
        body = sql.outside_brackets(rf"\bAS\b(?={_QUERY_START})")
        if head and kind in ("function", "procedure"):
            self._define(head["name"], lambda: self._routine(sql[head.end() :]), certain=False)
        elif head and body and kind == "view":
            self._define(head["name"], lambda: self._view(sql[head.end() : body.start()], sql[body.end() :]))
        elif body:
            self._statement(_without_options(sql[body.end() :]))
        elif kind == "table" and (clone := re.search(rf"\b(?:CLONE|COPY)\s+({DOTTED_NAME})", sql.code, _FLAGS)):
            self.read(f"SELECT * FROM {clone[1]}")
        elif kind == "table" and (select := sql.outside_brackets(r"\bSELECT\b")):
            self._statement(sql[select.start() :])
        elif kind not in ("table", "index", "schema", "sequence", "role", "user", "statistics", "trigger"):
            self._suspect.mentioned_in(sql.code)

    def _view(self, header: Sql, body: Sql) -> Relation:
        relation = self._statement(_without_options(body))
        if names := re.match(r"\s*\(([^()]*)\)", header.code):
            return relation.renamed([parts[0] for parts in map(name_parts, names[1].split(",")) if parts])
        return relation

    def _routine(self, sql: Sql) -> Relation:
        language = re.search(r"\bLANGUAGE\s+(\w+)", sql.mask, _FLAGS)
        if start := sql.outside_brackets(r"\b(?:BEGIN|RETURN)\b|\bAS\b(?=\s*\()"):
            self._script(sql[start.end() :].after("RETURN " * (start[0].lower() != "begin")))
        elif language and language[1].lower() not in ("sql", "plpgsql"):
            self._strings(sql)
        else:
            self._code_in_strings(sql)
        return UNKNOWN

    def _define(self, name: str, body: Callable[[], Relation], *, certain: bool = True) -> None:
        """A view depends on what it names, so defining one is a read too."""
        with self._apart() as findings:
            relation = body()
        self.findings.include(findings, certain=certain)
        self._remember(name_parts(name), View(findings, relation))

    def _remember(self, parts: tuple[str, ...], view: View) -> None:
        self.definitions.append((parts, view))
        self._views.define(parts, view, keep_earlier=True)

    def _alter(self, sql: Sql) -> None:
        """dbt builds a view under another name, and then renames it."""
        if rename := _RENAME.match(sql.code):
            old, new = name_parts(rename[1]), name_parts(rename[2])
            for view in self._views.find(old, self._place):
                self._remember(new if len(new) > 1 else (*old[:-1], *new), view)
        elif body := sql.outside_brackets(rf"\bAS\b(?={_QUERY_START})"):
            is_view = re.match(r"ALTER\s+VIEW\b", sql.mask, _FLAGS)
            self._statement(sql[5:].after("CREATE") if is_view else sql[body.end() :])

    def _refresh(self, sql: Sql) -> None:
        for name in re.findall(DOTTED_NAME, sql.code):
            for view in self._views.find(name_parts(name), self._place):
                self.findings.include(view.findings)


def _without_options(query: Sql) -> Sql:
    options = r"\bWITH\s+(?:(?:NO\s+)?DATA|NO\s+SCHEMA\s+BINDING|(?:\w+\s+)?CHECK\s+OPTION)\s*$"
    found = re.search(options, query.mask, _FLAGS)
    return query[: found.start()] if found else query


_CREATE = re.compile(
    r"CREATE\b[^(]*?\b(?P<kind>VIEW|TABLE(?!\s+FUNCTION)|FUNCTION|PROCEDURE|INDEX|SCHEMA|SEQUENCE|ROLE|USER|STATISTICS"
    rf"|TRIGGER|STREAM|PUBLICATION|POLICY|RULE|TASK)\s+(?:IF\s+NOT\s+EXISTS\s+)?(?P<name>(?:[\w-]+\.)?{DOTTED_NAME})",
    _FLAGS,
)
_RENAME = re.compile(
    rf"ALTER\s+(?:TABLE|(?:MATERIALIZED\s+)?VIEW)\s+(?:IF\s+EXISTS\s+)?({DOTTED_NAME})\s+RENAME\s+TO\s+({DOTTED_NAME})",
    _FLAGS,
)
_HANDLERS: dict[str, Callable[[Reading, Sql], None]] = {
    "alter": Reading._alter,
    "cache": Reading._inner_query,
    "call": Reading._call,
    "copy": Reading._copy,
    "create": Reading._create,
    "declare": Reading._declare,
    "do": Reading._code_in_strings,
    "execute": Reading._execute,
    "explain": Reading._inner_query,
    "export": Reading._inner_query,
    "prepare": Reading._prepare,
    "refresh": Reading._refresh,
    "unload": Reading._code_in_strings,
}
