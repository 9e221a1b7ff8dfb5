"""Replays a script, statement by statement. One that could alter a table is either applied or put on record."""

import re
from collections.abc import Callable, Iterator

from governance.engine.errors import InputError
from governance.engine.formats.sql import alter, create, doubts, objects
from governance.engine.formats.sql.catalog import Catalog, Relation
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood
from governance.engine.formats.sql.dialects import MYSQL, SPARK, TSQL
from governance.engine.formats.sql.lexer import Kind, Token, canonical, is_routine, spelled, statements, unquoted

_HARMLESS = (
    "INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE INTO", "TRUNCATE", "COPY", "LOAD", "GRANT", "REVOKE", "DENY", "SET",
    "RESET", "USE", "BEGIN", "START", "COMMIT", "END", "SAVEPOINT", "RELEASE", "LOCK", "UNLOCK", "ANALYZE", "VACUUM",
    "REINDEX", "CLUSTER", "REFRESH", "OPTIMIZE", "PRAGMA", "PRINT", "PROMPT", "SHOW", "DESCRIBE", "EXPLAIN", "DECLARE",
    "SELECT", "WITH", "RAISE", "RAISERROR", "THROW", "RETURN", "NOTIFY", "MSCK", "SECURITY LABEL", "REASSIGN", "FLUSH",
    "IF", "ELSE", "ELSIF", "EXCEPTION", "WHEN", "NULL", "PERFORM", "DEALLOCATE", "CHECKPOINT",
)  # fmt: skip
_OTHER_OBJECTS = (
    "SEQUENCE", "EXTENSION", "ROLE", "USER", "GROUP", "LOGIN", "DATABASE", "SCHEMA", "FUNCTION", "PROCEDURE", "PROC",
    "TRIGGER", "CONSTRAINT TRIGGER", "EVENT", "POLICY", "RULE", "AGGREGATE", "OPERATOR", "CAST", "COLLATION", "SERVER",
    "PUBLICATION", "SUBSCRIPTION", "STATISTICS", "TABLESPACE", "TEXT SEARCH", "DEFAULT PRIVILEGES", "SESSION", "SYSTEM",
    "WAREHOUSE", "STAGE", "STREAM", "TASK", "PIPE", "FILE FORMAT", "TAG", "MASKING POLICY", "SYNONYM", "PACKAGE",
    "CATALOG", "LANGUAGE", "AUTHORIZATION", "DATA WRAPPER",
)  # fmt: skip
_KINDS = ("TABLE", "VIEW", "INDEX", "TYPE", "DOMAIN")
_TSQL_STARTS: tuple[str, ...] = (
    "EXEC",
    "EXECUTE",
    "INSERT",
    "PRINT",
    "IF",
    "ELSE",
    "BEGIN",
    "END",
    "GRANT",
    "DECLARE",
    "USE",
)
_TSQL_STARTS += ("UPDATE", "DELETE", "SELECT", "COMMIT", "TRUNCATE")
_DDL = re.compile(r"\b(?:ALTER|DROP|RENAME|CREATE)\s+(?:TABLE|TYPE|DOMAIN|SCHEMA)\b|\bEXEC(?:UTE)?\b", re.IGNORECASE)
_ALTERING_CALL = re.compile(
    r"ADDGEOMETRYCOLUMN|DBLINK_EXEC|EXEC(?:UTE)?(?:_SQL|_DDL)?|\w{0,60}(?:DROP|RENAME|ALTER|REMOVE)\w{0,60}(?:COL|TABLE)\w*"
)
_RUNS_TEXT = re.compile(r"(?:^|\s)EXEC(?:UTE)? (?:(?:IMMEDIATE |SP_EXECUTESQL )?'|\( ' \))$")
_RUNNERS = ("EXEC", "EXECUTE", "CALL", "PREPARE")
_UNDONE = re.compile(r"(?>.*?\b(?:DROP|RENAME)\b)(?>.*?\bELS(?:E|IF)\b).*?\b(?:ADD|CREATE|RENAME)\b", re.I | re.S)
_HARMLESS_PROCEDURE = re.compile(r"sp_(?:\w+extendedproperty|addrolemember|refreshview|fulltext_\w+|db_\w+)", re.I)
_INCLUDES = re.compile(r"\\(?:ir?|include\w*|gexec|if)\b|\{%")

_HANDLERS: dict[str, Callable[[Cursor, Catalog], None]] = {
    "CREATE TYPE": create.create_type,
    "CREATE DOMAIN": create.create_domain,
    "CREATE VIEW": objects.create_view,
    "ALTER TYPE": objects.alter_type,
    "ALTER DOMAIN": objects.alter_domain,
    "ALTER VIEW": objects.alter_view,
    "ALTER INDEX": objects.alter_index,
    "ALTER SCHEMA": objects.alter_schema,
    "DROP TABLE": objects.drop_table,
    "DROP VIEW": objects.drop_view,
    "DROP INDEX": objects.drop_index,
    "DROP TYPE": objects.drop_type,
    "DROP DOMAIN": objects.drop_type,
    "DROP SCHEMA": objects.drop_schema,
}


def replay(text: str, catalog: Catalog) -> None:
    guarded = False
    for whole in statements(text, catalog.dialect, catalog.draft.file):
        for tokens in _separated(whole, catalog.dialect):
            catalog.line = tokens[0].line
            try:
                _run(Cursor(tokens, catalog.dialect), catalog, guarded)
            except NotUnderstood as error:
                _put_on_record(tokens, str(error), catalog, _reach(tokens, catalog))
            guarded = tokens[0].key == "IF" or (guarded and tokens[0].key == "BEGIN")


def _separated(tokens: list[Token], dialect: str) -> Iterator[list[Token]]:
    """Statements that no semicolon parts: SQL Server needs none, and IF ... THEN puts none before its first."""
    start = depth = 0
    for at, token in enumerate(tokens if not is_routine(tokens) else ()):
        depth += (token.key == "(") - (token.key == ")")
        if at > start and not depth and _starts_statement(tokens, start, at, dialect):
            yield tokens[start:at]
            start = at
    yield tokens[start:]


def _starts_statement(tokens: list[Token], start: int, at: int, dialect: str) -> bool:
    key, before = tokens[at].key, tokens[at - 1].key
    after = tokens[at + 1].key if at + 1 < len(tokens) else ""
    if before in ("GRANT", "REVOKE", "DENY", "SHOW", "OR", ".") or (before == "," and key != "DROP"):
        return False
    if key == "CREATE" or (key in ("ALTER", "DROP") and after in ("TABLE", "VIEW", "SCHEMA")):
        return True
    if key in ("ALTER", "DROP") and after in ("TYPE", "DOMAIN", "INDEX"):
        return before in ("THEN", "ELSE", "BEGIN") or dialect in TSQL
    if dialect not in TSQL or key not in _TSQL_STARTS or any(each.key == "VIEW" for each in tokens[start : start + 4]):
        return False
    return before not in (*_KINDS, "COLUMN", "CONSTRAINT", "WITH", "ON", "AS")


def _run(cursor: Cursor, catalog: Catalog, guarded: bool) -> None:
    if cursor.peek().kind is Kind.DIRECTIVE:
        if _INCLUDES.match(cursor.peek().text):
            raise NotUnderstood("templates and included files are not expanded")
    elif is_routine(cursor.tokens):
        _remember_routine(cursor, catalog)
    elif verb := cursor.accept("CREATE", "ALTER", "DROP"):
        _define(verb, cursor, catalog, guarded)
    elif cursor.accept("COMMENT ON", "COMMENT IF EXISTS ON"):
        objects.comment(cursor, catalog)
    elif cursor.accept("RENAME TABLE", "RENAME"):
        objects.rename_tables(cursor, catalog)
    elif cursor.accept(
        "SET SEARCH_PATH", "SET LOCAL SEARCH_PATH", "SET SESSION SEARCH_PATH", "USE SCHEMA"
    ) or _uses_database(cursor):
        objects.use_schema(cursor, catalog)
    elif cursor.accept("RESET SEARCH_PATH", "RESET ALL"):
        catalog.schema = ""
    elif cursor.accept("DO"):
        _block(cursor, catalog)
    elif (text := _literal(cursor.tokens)) is not None:
        _run_text(text, catalog)
    elif cursor.accept("EXEC", "EXECUTE", "CALL") or cursor.at("SP_RENAME"):
        _call(cursor, catalog)
    elif not cursor.at(*_HARMLESS) or _hides_ddl(cursor.tokens, catalog):
        raise NotUnderstood
    elif cursor.at("SET", "DECLARE", "SELECT") and _DDL.search(spelled(cursor.tokens)):
        catalog.quoted_ddl.append(spelled(cursor.tokens))


def _uses_database(cursor: Cursor) -> bool:
    """What MySQL and Spark call a database is a schema elsewhere."""
    return (
        cursor.dialect in (*MYSQL, *SPARK)
        and not cursor.at("USE CATALOG")
        and bool(cursor.accept("USE DATABASE", "USE"))
    )


def _define(verb: str, cursor: Cursor, catalog: Catalog, guarded: bool) -> None:
    start = cursor.position
    while not cursor.at(*_KINDS, *_OTHER_OBJECTS) and cursor.position < start + 16:
        cursor.take()
    words = {token.key for token in cursor.since(start)}
    kind = cursor.accept(*_KINDS, *_OTHER_OBJECTS)
    if (verb, kind) == ("CREATE", "TABLE"):
        _create_table(cursor, catalog, bool(words & {"TEMP", "TEMPORARY", "VOLATILE"}), guarded)
    elif (verb, kind) == ("ALTER", "TABLE"):
        _alter_table(cursor, catalog)
    elif (verb, kind) == ("CREATE", "INDEX"):
        create.create_index(cursor, catalog, unique="UNIQUE" in words)
    elif handler := _HANDLERS.get(f"{verb} {kind}"):
        handler(cursor, catalog)
    elif not kind or (verb == "DROP" and catalog.tables and _may_take_columns(kind, cursor)):
        raise NotUnderstood


def _may_take_columns(kind: str, cursor: Cursor) -> bool:
    return kind in ("DATABASE", "CATALOG") or (
        kind in ("EXTENSION", "COLLATION") and cursor.tokens[-1].key == "CASCADE"
    )


def _create_table(cursor: Cursor, catalog: Catalog, temporary: bool, guarded: bool) -> None:
    try:
        if any(token.kind is Kind.DIRECTIVE for token in cursor.tokens):
            raise NotUnderstood("it holds a template's control tag, so render it first")
        create.create_table(cursor, catalog, temporary=temporary, guarded=guarded)
    except NotUnderstood as error:
        message = f"Cannot read {spelled(cursor.tokens)[:60]} as {catalog.dialect}: {error}."
        raise InputError(message, file=catalog.draft.file, line=catalog.line) from None


def _alter_table(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF EXISTS")
    cursor.accept("ONLY")
    parts = cursor.qualified()
    if cursor.accept("ON CLUSTER"):
        cursor.take()
    actions = alter.actions(cursor)
    only_drops = all(any(token.key == "DROP" for token in action.tokens) for action in actions)
    clears_the_way = only_drops and not catalog.tables  # as pg_dump --clean does
    if not actions or clears_the_way:
        return
    table = catalog.table(parts)
    for action in actions:
        try:
            alter.apply(action, table, catalog)
        except NotUnderstood as error:
            reach = doubts.of_statement(spelled(action.tokens), table.node.name)
            _put_on_record(action.tokens, str(error), catalog, reach, table)


def _remember_routine(cursor: Cursor, catalog: Catalog) -> None:
    while not cursor.accept("PROCEDURE", "PROC", "FUNCTION", "TRIGGER", "PACKAGE", "EVENT"):
        cursor.take()
    name = cursor.qualified()[-1]
    if _DDL.search(code := _with_callees(spelled(cursor.rest()), catalog)):
        catalog.altering_routines[name.upper()] = code


def _with_callees(code: str, catalog: Catalog) -> str:
    """Code, followed by that of each routine which it names and which may alter a table."""
    names = sorted(catalog.altering_routines.keys() & re.findall(r"\w+", code.upper()))
    catalog.spend(len(code) + sum(len(catalog.altering_routines[name]) for name in names))
    return "\n".join([code, *(catalog.altering_routines[name] for name in names)])


def _block(cursor: Cursor, catalog: Catalog) -> None:
    """Its conditions cannot be weighed, so its statements are taken to run, and it is put on record as well."""
    body = "".join(unquoted(token) for token in cursor.rest() if token.kind is Kind.TEXT)
    with catalog.draft.deeper():
        left = [token for tokens in _parts(body, catalog) if not _ran(tokens, catalog) for token in tokens]
    runs_more = any(token.key in _RUNNERS for token in left) or _calls_altering(left, catalog)
    reach = _reach_of_running(left, catalog) if runs_more else doubts.NO_REACH
    if _UNDONE.match(body):  # taking both branches to run lets one hide the other
        reach = doubts.of_running(body, calls=False)
    if runs_more or _DDL.search(body):
        _put_on_record(cursor.tokens, "the conditions in a block are not weighed", catalog, reach)


def _parts(text: str, catalog: Catalog) -> Iterator[list[Token]]:
    for whole in statements(text, catalog.dialect, catalog.draft.file):
        yield from _separated([token._replace(line=catalog.line or 1) for token in whole], catalog.dialect)


def _ran(tokens: list[Token], catalog: Catalog) -> bool:
    """Replay a block's statement if it is DDL, and say whether it was."""
    is_ddl = tokens[0].key in ("CREATE", "ALTER", "DROP") or _literal(tokens) is not None
    if is_ddl:
        _run_inner(tokens, catalog)
    return is_ddl


def _run_inner(tokens: list[Token], catalog: Catalog) -> None:
    try:
        _run(Cursor(tokens, catalog.dialect), catalog, guarded=True)
    except NotUnderstood as error:
        _put_on_record(tokens, str(error), catalog, _reach(tokens, catalog))


def _literal(tokens: list[Token]) -> str | None:
    """The SQL that a statement ends by executing, where that is one piece of quoted text."""
    ending = " ".join("'" if token.kind is Kind.TEXT else token.key or "?" for token in tokens[-4:])
    if not _RUNS_TEXT.search(ending) or sum(token.key in _RUNNERS for token in tokens) > 1:
        return None
    return next(unquoted(token) for token in reversed(tokens) if token.kind is Kind.TEXT)


def _run_text(text: str, catalog: Catalog) -> None:
    with catalog.draft.deeper():
        for tokens in _parts(text, catalog):
            _run_inner(tokens, catalog)


def _call(cursor: Cursor, catalog: Catalog) -> None:
    name = cursor.qualified()[-1]
    if name.lower() == "sp_rename":
        objects.sp_rename(cursor, catalog)
    elif not _HARMLESS_PROCEDURE.fullmatch(name):
        raise NotUnderstood("what it runs is not known")


def _hides_ddl(tokens: list[Token], catalog: Catalog) -> bool:
    keys = [token.key for token in tokens]
    if keys[0] == "SELECT" and "INTO" in keys[:-1] and keys[keys.index("INTO") + 1][:1] not in ("@", "#"):
        return True
    runs_text = keys[0] in ("BEGIN", "IF", "ELSE", "DECLARE") and ("EXECUTE" in keys or "CALL" in keys)
    generates = any(token.kind is Kind.DIRECTIVE and token.text.startswith("\\gexec") for token in tokens)
    return runs_text or generates or _calls_altering(tokens, catalog)


def _calls_altering(tokens: list[Token], catalog: Catalog) -> bool:
    return any(token.key in catalog.altering_routines for token in tokens) or _calls_by_name(tokens)


def _calls_by_name(tokens: list[Token]) -> bool:
    """Whether it calls a function that is named like drop_column."""
    return any(
        after.key == "(" and before.key not in ("INTO", "COPY") and _ALTERING_CALL.fullmatch(name.key)
        for before, name, after in zip(tokens, tokens[1:], tokens[2:], strict=False)
    )


def _reach(tokens: list[Token], catalog: Catalog) -> doubts.Reach:
    runs = tokens[0].key in (*_RUNNERS, *_HARMLESS)
    return _reach_of_running(tokens, catalog) if runs else doubts.of_statement(spelled(tokens))


def _reach_of_running(tokens: list[Token], catalog: Catalog) -> doubts.Reach:
    keys = {token.key for token in tokens}
    calls = "CALL" in keys or _calls_by_name(tokens) or (tokens[0].key in _RUNNERS and catalog.dialect in TSQL)
    prepared = catalog.quoted_ddl if tokens[0].key in _RUNNERS else []
    text = _with_callees("\n".join([spelled(tokens), *prepared]), catalog)
    catalog.quoted_ddl = [] if "EXECUTE" in keys or "EXEC" in keys else catalog.quoted_ddl
    return doubts.of_running(text, calls=calls)


def _put_on_record(
    tokens: list[Token], reason: str, catalog: Catalog, reach: doubts.Reach, table: Relation | None = None
) -> None:
    if table and table.hidden:
        return
    holder = table.node if table else catalog.draft.root
    holder.unmodelled.setdefault("statements", []).append(canonical(tokens))
    text = " ".join(((f"ALTER TABLE {table.node.name} " if table else "") + spelled(tokens)).split())
    message = f"Not understood, and it may change a table: {text[:120]}" + (f" ({reason})." if reason else ".")
    catalog.draft.report(doubts.doubt(message, reach, catalog.draft.file, catalog.line))
