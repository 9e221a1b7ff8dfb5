"""Cuts a script into the statements that take effect."""

from collections.abc import Iterable, Iterator

from governance.engine.formats.sql.cursor import Cursor
from governance.engine.formats.sql.dialects import FOLDS_DOWN, TSQL
from governance.engine.formats.sql.lexer import Kind, Token, is_routine, unquoted

_DATA = ("INSERT", "UPDATE", "DELETE", "TRUNCATE")
_TSQL_STARTS = (
    *_DATA, "EXEC", "EXECUTE", "PRINT", "IF", "ELSE", "BEGIN", "END", "GRANT", "DECLARE", "USE", "SELECT", "COMMIT",
    "ROLLBACK",
)  # fmt: skip
_TSQL_SETTINGS = ("@", "NOCOUNT", "ANSI_", "QUOTED_IDENTIFIER", "IDENTITY_INSERT", "XACT_ABORT")
_NEVER_BEFORE_A_START = ("TABLE", "VIEW", "INDEX", "TYPE", "DOMAIN", "COLUMN", "CONSTRAINT", "WITH", "ON", "AS")
# Their DROP TABLE only takes a table off a list.
_HAS_MEMBERS = (["ALTER", "PUBLICATION"], ["ALTER", "EXTENSION"], ["ALTER", "DATASHARE"])
_ROLLS_BACK_DDL = (*FOLDS_DOWN, *TSQL, "redshift", "sqlite", "duckdb")


def separated(tokens: list[Token], dialect: str) -> Iterator[list[Token]]:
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
    if [each.key for each in tokens[start : start + 2]] in (*_HAS_MEMBERS, ["CREATE", "SCHEMA"]):
        return False
    if key == "CREATE" or (key in ("ALTER", "DROP") and after in ("TABLE", "VIEW", "SCHEMA")):
        return True
    if key in ("ALTER", "DROP", *_DATA) and before in ("THEN", "ELSE", "BEGIN", "LOOP"):
        return tokens[start].key not in ("MERGE", "WITH")
    if dialect not in TSQL or any(each.key == "VIEW" for each in tokens[start : start + 4]):
        return False
    if key in ("ALTER", "DROP"):
        return after in ("TYPE", "INDEX")
    if key == "SET":
        return after.startswith(_TSQL_SETTINGS) and tokens[start].key != "UPDATE"
    if key == "SELECT" and tokens[start].key == "INSERT":
        return any(each.key in ("SELECT", "VALUES") for each in tokens[start:at])
    return key in _TSQL_STARTS and before not in _NEVER_BEFORE_A_START


def committed(statements: Iterable[list[Token]], dialect: str) -> list[list[Token]]:
    """The statements, less those that a ROLLBACK is sure to undo, and less that ROLLBACK."""
    kept: list[list[Token]] = []
    starts: dict[str, int] = {}  # of the transaction, under the name "", and of its savepoints
    for tokens in statements:
        cursor = Cursor(tokens, dialect)
        if dialect not in _ROLLS_BACK_DDL:
            pass
        elif _begins(cursor):
            starts.setdefault("", len(kept))
        elif cursor.at("SAVEPOINT", "SAVE"):
            starts[unquoted(tokens[-1]).lower()] = len(kept)
        elif cursor.at("COMMIT", "END", "IF", "ELSE", "BEGIN", "GOTO") or tokens[0].kind is Kind.DIRECTIVE:
            starts.clear()  # committed, or else a later ROLLBACK may depend on a condition
        elif cursor.at("ROLLBACK", "ABORT") and (name := _undone_to(cursor)) in starts:
            del kept[starts[name] :]
            starts = {each: at for each, at in starts.items() if name and at <= starts[name]}
            continue
        kept.append(tokens)
    return kept


def _begins(cursor: Cursor) -> bool:
    if cursor.dialect in TSQL:
        return bool(cursor.at("BEGIN TRAN", "BEGIN TRANSACTION"))
    return bool(cursor.at("BEGIN", "START TRANSACTION"))


def _undone_to(rollback: Cursor) -> str:
    rollback.take()
    rollback.accept("WORK", "TRANSACTION", "TRAN")
    return unquoted(rollback.tokens[-1]).lower() if rollback else ""
