"""Replays a script, statement by statement. Each is applied, listed here as harmless, or a doubt."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from governance.engine.errors import InputError
from governance.engine.formats.sql import (
    actions,
    alter,
    create,
    declared_types,
    doubts,
    drops,
    indirect,
    losses,
    objects,
    running,
    splitting,
    views,
)
from governance.engine.formats.sql.catalog import Catalog, Relation
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood
from governance.engine.formats.sql.dialects import FOLDS_DOWN, MYSQL, SPARK, TSQL
from governance.engine.formats.sql.lexer import Kind, Token, canonical, is_routine, spelled, statements, unquoted

_RUNS_NOTHING = (
    "GRANT",
    "REVOKE",
    "DENY",
    "SECURITY LABEL",
    "SHOW",
    "DESCRIBE",
    "EXECUTE AS",
    "REVERT",
    "DROP PREPARE",
)
# Harmless unless they run code that is not.
_HARMLESS = (
    "INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE", "TRUNCATE", "COPY", "LOAD", "SET", "RESET", "USE", "BEGIN",
    "START", "COMMIT", "END", "SAVEPOINT", "SAVE", "RELEASE", "LOCK", "UNLOCK", "ANALYZE", "VACUUM", "REINDEX",
    "CLUSTER", "REFRESH", "OPTIMIZE", "PRAGMA", "PRINT", "PROMPT", "EXPLAIN", "DECLARE", "SELECT", "WITH", "RAISE",
    "RAISERROR", "THROW", "RETURN", "NOTIFY", "MSCK", "REASSIGN", "FLUSH", "IF", "ELSE", "ELSIF", "EXCEPTION", "WHEN",
    "NULL", "PERFORM", "PREPARE", "DEALLOCATE", "CHECKPOINT", "EXEC", "EXECUTE", "CALL",
    "WHILE", "OPEN", "FETCH", "CLOSE", "ENABLE TRIGGER", "DISABLE TRIGGER", "DBCC CHECKIDENT", "WAITFOR", "SIGNAL",
    "LISTEN", "DISCARD", "VALUES", "CHECK TABLE", "CHECKSUM TABLE", "REPAIR TABLE",
)  # fmt: skip
_OTHER_OBJECTS = (
    "SEQUENCE", "EXTENSION", "ROLE", "USER", "GROUP", "LOGIN", "DATABASE", "SCHEMA", "FUNCTION", "PROCEDURE", "PROC",
    "TRIGGER", "CONSTRAINT TRIGGER", "EVENT", "POLICY", "RULE", "AGGREGATE", "OPERATOR", "CAST", "COLLATION", "SERVER",
    "PUBLICATION", "SUBSCRIPTION", "STATISTICS", "TABLESPACE", "TEXT SEARCH", "DEFAULT PRIVILEGES", "SESSION", "SYSTEM",
    "WAREHOUSE", "STAGE", "STREAM", "TASK", "PIPE", "FILE FORMAT", "TAG", "MASKING POLICY", "SYNONYM", "PACKAGE",
    "CATALOG", "LANGUAGE", "AUTHORIZATION", "DATA WRAPPER", "ROUTINE", "OWNED",
)  # fmt: skip
_KINDS = ("TABLE", "VIEW", "INDEX", "TYPE", "DOMAIN")
_TEMPORARY = {"TEMP", "TEMPORARY", "VOLATILE"}
_RUNS_TEXT = re.compile(r"(?:^|\s)EXEC(?:UTE)? (?:(?:IMMEDIATE |SP_EXECUTESQL )?'|\( ' \))$")
_UNDONE = re.compile(r"(?>.*?\b(?:DROP|RENAME)\b)(?>.*?\bELS(?:E|IF)\b).*?\b(?:ADD|CREATE|RENAME)\b", re.I | re.S)
_INCLUDES = re.compile(r"\\(?:ir?|include\w*|gexec|if)\b|.*\\\\|\{%")

_HANDLERS: dict[str, Callable[[Cursor, Catalog], None]] = {
    "CREATE TYPE": create.create_type,
    "CREATE DOMAIN": create.create_domain,
    "CREATE VIEW": views.create,
    "CREATE SEQUENCE": objects.create_sequence,
    "CREATE EXTENSION": objects.create_extension,
    "CREATE AGGREGATE": objects.create_aggregate,
    "ALTER TYPE": declared_types.alter_type,
    "ALTER DOMAIN": declared_types.alter_domain,
    "ALTER VIEW": views.alter,
    "ALTER INDEX": objects.alter_index,
    "ALTER SCHEMA": objects.alter_schema,
    "ALTER SEQUENCE": objects.alter_sequence,
    "DROP TABLE": drops.drop_table,
    "DROP VIEW": drops.drop_view,
    "DROP INDEX": drops.drop_index,
    "DROP TYPE": drops.drop_type,
    "DROP DOMAIN": drops.drop_type,
    "DROP SCHEMA": drops.drop_schema,
    "DROP TRIGGER": indirect.drop_trigger,
    "DROP SEQUENCE": drops.drop_sequence,
    **dict.fromkeys(("DROP FUNCTION", "DROP PROCEDURE", "DROP ROUTINE", "DROP AGGREGATE"), drops.drop_routine),
    **dict.fromkeys(("DROP DATABASE", "DROP CATALOG", "DROP OWNED"), drops.drop_everything),
    **dict.fromkeys(
        (f"DROP {kind}" for kind in ("EXTENSION", "COLLATION", "OPERATOR", "CAST", "TEXT SEARCH", "LANGUAGE")),
        drops.drop_add_on,
    ),
    **dict.fromkeys(("DROP SERVER", "DROP DATA WRAPPER"), partial(drops.drop_everything, only_with_cascade=True)),
}


@dataclass(frozen=True)
class Script:
    """SQL that a tool sends to the database, and where it stands."""

    file: str
    text: str
    line: int = 1  # on which the text starts
    changeset: str = ""
    is_verbatim: bool = True  # false where the file spells it otherwise, so that all of it counts as on `line`
    is_conditional: bool = False  # whether it runs only under a condition that could not be weighed
    routine_end: str = ""  # what ends a statement besides a semicolon, and alone ends the body of a MySQL routine


def replay(script: Script, catalog: Catalog) -> None:
    catalog.start(script.file, script.changeset)
    cut = statements(script.text, catalog.dialect, script.file, line=script.line, routine_end=script.routine_end)
    parts = [tokens for whole in cut for tokens in splitting.separated(whole, catalog.dialect)]
    catalog.made_later = {name for tokens in parts if (name := _name_created(tokens, catalog.dialect))}
    guarded = False
    for tokens in splitting.committed(parts, catalog.dialect):
        if not script.is_verbatim:
            tokens = [token._replace(line=script.line) for token in tokens]
        catalog.line = tokens[0].line
        _run_or_doubt(tokens, catalog, guarded=guarded or script.is_conditional)
        guarded = tokens[0].key in ("IF", "ELSE") or (guarded and tokens[0].key == "BEGIN")
    catalog.end_session()


def _name_created(tokens: list[Token], dialect: str) -> str:
    cursor = Cursor(tokens[:24], dialect)
    if not cursor.accept("CREATE"):
        return ""
    try:
        while not cursor.accept(*_KINDS):
            cursor.take()
        cursor.accept("IF NOT EXISTS")
        return cursor.qualified()[-1].lower()
    except NotUnderstood:
        return ""


def _run_or_doubt(tokens: list[Token], catalog: Catalog, *, guarded: bool) -> None:
    catalog.guarded = guarded
    try:
        _run(Cursor(tokens, catalog.dialect), catalog)
        if not is_routine(tokens):
            indirect.weigh(tokens, catalog)
    except NotUnderstood as error:
        _put_on_record(tokens, str(error), catalog, error.reach or doubts.of_statement(spelled(tokens)))


def _run(cursor: Cursor, catalog: Catalog) -> None:
    if cursor.peek().kind is Kind.DIRECTIVE:
        if _INCLUDES.match(cursor.peek().text):
            raise NotUnderstood("templates and included files are not expanded", doubts.ANYWHERE)
    elif cursor.at(*_RUNS_NOTHING) or _only_sets_up_sqlcmd(cursor):
        pass
    elif cursor.at("ALTER FUNCTION", "ALTER PROCEDURE", "ALTER ROUTINE") and catalog.dialect not in TSQL:
        objects.alter_routine(cursor, catalog)
    elif is_routine(cursor.tokens):
        indirect.define(cursor, catalog)
    elif verb := cursor.accept("CREATE", "ALTER", "DROP"):
        _define(verb, cursor, catalog)
    elif cursor.accept("COMMENT ON", "COMMENT IF EXISTS ON"):
        objects.comment(cursor, catalog)
    elif cursor.accept("RENAME TABLE", "RENAME"):
        objects.rename_tables(cursor, catalog)
    elif _accept_schema_choice(cursor):
        objects.use_schema(cursor, catalog)
    elif cursor.accept("RESET SEARCH_PATH", "RESET ALL"):
        catalog.schema = catalog.session_schema = ""
    elif catalog.dialect not in MYSQL and cursor.accept("DO"):
        _block(cursor, catalog)
    elif cursor.at("ROLLBACK", "ABORT"):
        _stray_rollback(catalog)
    elif (text := _literal(cursor.tokens)) is not None:
        _run_text(text, catalog)
    elif any(token.key == "SP_RENAME" for token in cursor.tokens[:8]):
        objects.sp_rename(cursor, catalog)
    elif not create.select_into(cursor, catalog):
        _weigh(cursor, catalog)


def _only_sets_up_sqlcmd(cursor: Cursor) -> bool:
    """sqlcmd's commands end with their lines, so several come as one statement."""
    if not cursor.at(":"):
        return False
    lines = [Cursor(list(tokens), cursor.dialect) for _, tokens in groupby(cursor.tokens, lambda token: token.line)]
    return all(line.at(": SETVAR", ": ON ERROR") for line in lines)


def _accept_schema_choice(cursor: Cursor) -> bool:
    """What MySQL and Spark call a database is a schema elsewhere."""
    if cursor.accept("SET SEARCH_PATH", "SET LOCAL SEARCH_PATH", "SET SESSION SEARCH_PATH", "SET SCHEMA", "USE SCHEMA"):
        return True
    if cursor.dialect not in (*MYSQL, *SPARK) or cursor.at("USE CATALOG"):
        return False
    return bool(cursor.accept("USE DATABASE", "USE"))


def _stray_rollback(catalog: Catalog) -> None:
    """In SQL Server it handles an error, and in MySQL it undoes no DDL. Elsewhere it ends the tool's transaction."""
    if catalog.dialect not in (*TSQL, *MYSQL):
        altered = doubts.of_tables(each.table for each in catalog.alterations if each.file == catalog.draft.file)
        raise NotUnderstood("how much it undoes is not known", altered)


def _weigh(cursor: Cursor, catalog: Catalog) -> None:
    """A statement that is no DDL may still run some."""
    tokens = cursor.tokens
    if not cursor.at(*_HARMLESS, "DO"):
        raise NotUnderstood("", doubts.ANYWHERE if _may_be_a_call(cursor) else None)
    if cursor.at("EXECUTE") and catalog.dialect in FOLDS_DOWN and not catalog.guarded:
        return  # a prepared statement, which cannot be DDL
    if any(token.kind is Kind.DIRECTIVE and token.text.startswith("\\gexec") for token in tokens):
        raise NotUnderstood("it runs the text that it selects", doubts.of_running(spelled(tokens)))
    if catalog.dialect == "oracle" and cursor.accept("BEGIN") and cursor and not cursor.at(*_HARMLESS, "FOR"):
        raise NotUnderstood("what it runs is not known", doubts.ANYWHERE)
    reach = running.reach(tokens, catalog)
    if running.runs_text(tokens, catalog.dialect):
        catalog.quoted_sql = []
    elif cursor.at("SET", "DECLARE", "SELECT", "PREPARE") and running.texts(tokens, catalog.dialect):
        catalog.quoted_sql.append(tokens)
    if reach is not None:
        raise NotUnderstood("what it runs is not replayed", reach)
    if cursor.at("COMMIT"):
        catalog.end_transaction()
    losses.follow_data(cursor, catalog)
    _follow_calls(tokens, catalog)


def _follow_calls(tokens: list[Token], catalog: Catalog) -> None:
    """A routine that holds no DDL may still empty a table or a column."""
    for whole in running.statements_called(tokens, catalog):
        for statement in splitting.separated(whole, catalog.dialect):
            losses.follow_data(Cursor(statement, catalog.dialect), catalog)


def _may_be_a_call(cursor: Cursor) -> bool:
    """Of a routine, as SQL Server allows without EXEC, or of a file or a program, as a client's commands are."""
    is_a_name = len(cursor.tokens) == 1 or cursor.peek(1).key == "." or cursor.peek().key.startswith("@")
    has_arguments = any(token.key == "(" for token in cursor.tokens[1:4])
    return is_a_name or has_arguments or bool(cursor.at("SOURCE", "SYSTEM", ":", "!", "\\"))


def _define(verb: str, cursor: Cursor, catalog: Catalog) -> None:
    start = cursor.position
    while not cursor.at(*_KINDS, *_OTHER_OBJECTS) and cursor.position < start + 16:
        cursor.take()
    words = {token.key for token in cursor.since(start)}
    kind = cursor.accept(*_KINDS, *_OTHER_OBJECTS)
    if (verb, kind) == ("CREATE", "TABLE"):
        _create_table(cursor, catalog, words)
    elif (verb, kind) == ("CREATE", "SCHEMA"):
        _create_schema(cursor, catalog)
    elif (verb, kind) == ("ALTER", "TABLE"):
        _alter_table(cursor, catalog)
    elif (verb, kind) == ("DROP", "TABLE") and words & _TEMPORARY:
        drops.drop_temporary_table(cursor, catalog)
    elif (verb, kind) == ("CREATE", "INDEX"):
        create.create_index(cursor, catalog, unique="UNIQUE" in words)
    elif handler := _HANDLERS.get(f"{verb} {kind}"):
        handler(cursor, catalog)
    elif not kind:
        raise NotUnderstood


def _create_schema(cursor: Cursor, catalog: Catalog) -> None:
    """What the same statement goes on to create lies in the new schema."""
    _, *elements = splitting.separated(cursor.tokens[1:], catalog.dialect)
    if not elements:
        return
    cursor.accept("IF NOT EXISTS")
    cursor.accept("AUTHORIZATION")
    inner, outer = cursor.qualified()[-1], catalog.schema
    with catalog.draft.deeper():
        for tokens in elements:
            catalog.line, catalog.schema = tokens[0].line, inner if tokens[0].key == "CREATE" else outer
            _run_or_doubt(tokens, catalog, guarded=catalog.guarded)
    catalog.schema = outer


def _create_table(cursor: Cursor, catalog: Catalog, words: set[str]) -> None:
    try:
        if any(token.kind is Kind.DIRECTIVE for token in cursor.tokens):
            raise NotUnderstood("it holds a template's control tag, so render it first")
        create.create_table(cursor, catalog, temporary=bool(words & _TEMPORARY), lasting="GLOBAL" in words)
    except NotUnderstood as error:
        message = f"Cannot read {spelled(cursor.tokens)[:60]} as {catalog.dialect}: {error}."
        raise InputError(message, file=catalog.draft.file, line=catalog.line) from None


def _alter_table(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF EXISTS")
    cursor.accept("ONLY")
    parts = cursor.qualified()
    if cursor.accept("ON CLUSTER"):
        cursor.take()
    if not catalog.find(parts) and (view := catalog.find_view(parts)):
        views.change(cursor, view, catalog)
        return
    if not catalog.find(parts) and cursor.at("RENAME TO") and objects.rename_other(parts[-1], cursor, catalog):
        return
    steps = actions.of_statement(cursor)
    only_drops = all(any(token.key == "DROP" for token in action.tokens) for action in steps)
    if not steps or (only_drops and catalog.clears_the_way(parts[-1])):
        return
    table = catalog.table(parts)
    for action in actions.in_running_order(steps, table, catalog):
        try:
            alter.apply(action, table, catalog)
        except NotUnderstood as error:
            reach = doubts.of_statement(spelled(action.tokens), table.node.name)
            _put_on_record(action.tokens, str(error), catalog, reach, table)


def _block(cursor: Cursor, catalog: Catalog) -> None:
    """Its conditions cannot be weighed, so its statements are taken to run, and it is put on record as well."""
    if not running.is_sql(cursor.tokens):
        raise NotUnderstood("it is not written in SQL", doubts.ANYWHERE)
    texts = [token for token in cursor.rest() if token.kind is Kind.TEXT and unquoted(token).lower() != "plpgsql"]
    body = "".join(map(unquoted, texts))
    left: list[Token] = []
    has_ddl = False
    with catalog.draft.deeper():
        for tokens in _parts(body, catalog):
            literal = _literal(tokens)
            if tokens[0].key in ("CREATE", "ALTER", "DROP") or literal is not None:
                _run_or_doubt(tokens, catalog, guarded=True)
                has_ddl = has_ddl or literal is not None or running.has_ddl(tokens)
            else:
                _follow_write(tokens, catalog)
                left += tokens
    reach = running.reach(left, catalog)
    _follow_calls(left, catalog)
    if has_ddl and _UNDONE.match(body):  # taking both branches to run lets one hide the other
        reach = doubts.of_running(body).plus(reach or doubts.NO_REACH)
    if has_ddl or reach is not None:
        _put_on_record(cursor.tokens, "the conditions in a block are not weighed", catalog, reach or doubts.NO_REACH)


def _follow_write(tokens: list[Token], catalog: Catalog) -> None:
    """A doubt about one statement of a block must not keep the later ones from being replayed."""
    losses.follow_data(Cursor(tokens, catalog.dialect), catalog)
    try:
        indirect.weigh(tokens, catalog)
    except NotUnderstood as error:
        _put_on_record(tokens, str(error), catalog, error.reach or doubts.ANYWHERE)


def _parts(text: str, catalog: Catalog) -> Iterator[list[Token]]:
    for whole in statements(text, catalog.dialect, catalog.draft.file):
        yield from splitting.separated([token._replace(line=catalog.line or 1) for token in whole], catalog.dialect)


def _literal(tokens: list[Token]) -> str | None:
    """The SQL that a statement ends by executing, where that is one piece of quoted text."""
    ending = " ".join("'" if token.kind is Kind.TEXT else token.key or "?" for token in tokens[-4:])
    if not _RUNS_TEXT.search(ending) or sum(token.key in ("EXEC", "EXECUTE", "CALL") for token in tokens) > 1:
        return None
    return next(unquoted(token) for token in reversed(tokens) if token.kind is Kind.TEXT)


def _run_text(text: str, catalog: Catalog) -> None:
    with catalog.draft.deeper():
        for tokens in _parts(text, catalog):
            _run_or_doubt(tokens, catalog, guarded=True)


def _put_on_record(
    tokens: list[Token], reason: str, catalog: Catalog, reach: doubts.Reach, table: Relation | None = None
) -> None:
    if table and table.hidden:
        return
    holder = table.node if table else catalog.draft.root
    holder.unmodelled.setdefault("statements", []).append(canonical(tokens))
    text = " ".join(((f"ALTER TABLE {table.node.name} " if table else "") + spelled(tokens)).split())
    catalog.doubt(
        f"Not understood, and it may change a table: {text[:120]}" + (f" ({reason})." if reason else "."), reach
    )
