"""Weighs statements that run code which is not replayed: calls, SQL that is built as text, and edits of the catalog."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from governance.engine.errors import InputError
from governance.engine.formats.sql import doubts
from governance.engine.formats.sql.catalog import Catalog, Routine
from governance.engine.formats.sql.cursor import Cursor
from governance.engine.formats.sql.dialects import DOUBLE_QUOTED_TEXT, FOLDS_DOWN, TSQL
from governance.engine.formats.sql.doubts import ANYWHERE, Reach
from governance.engine.formats.sql.lexer import NAMES, Kind, Token, names_in, spelled, statements, tokens_of, unquoted

_DDL = re.compile(
    r"\b(?:ALTER|DROP|RENAME|CREATE)\s+(?:TABLE|TYPE|DOMAIN|SCHEMA|(?:MATERIALIZED\s+)?VIEW)\b|\bSP_RENAME\b"
    r"|\bTRUNCATE\b|\bDROP\s+(?:INDEX|FUNCTION|SEQUENCE|EXTENSION|OWNED)\b",
    re.IGNORECASE,
)
_STARTS_SQL = re.compile(
    r"\W*(?:ALTER|CREATE|DROP|RENAME|GRANT|REVOKE|SELECT|INSERT|UPDATE|DELETE|WITH|COMMENT|SET|ANALYZE|REFRESH"
    r"|TRUNCATE|REINDEX|LOCK|DO|PRINT)\s",
    re.IGNORECASE,
)
_NAMED_FOR_DDL = re.compile(
    r"dblink_exec|exec(?:ute)?(?:_sql|_ddl)?|\w{0,60}(?:drop|rename|alter|remove)\w{0,60}(?:col|table)\w*"
)
# What PostgreSQL, SQL Server and their common extensions offer, and leaves every table's columns alone.
_BUILT_IN = re.compile(
    r"(?:pg|lo|postgis|txid|current)_\w+|(?:set|next|curr)val|set_config|now|version|exists|format|concat|coalesce|cast"
    r"|create_(?:hypertable|parent|(?:distributed|reference)_table)|(?:add|remove)_\w+_policy|set_chunk_time_interval"
    r"|(?:un)?schedule|sp_(?:\w+extendedproperty|addrolemember|refreshview|fulltext_\w+|db_\w+|executesql|rename)"
    r"|sp_(?:updatestats|recompile|refreshsqlmodule|(?:get|release)applock|cdc_enable_\w+|settriggerorder)"
    r"|count|min|max|sum|avg|lower|upper|length|(?:array|string|jsonb?)_agg|gen_random_uuid|uuid_generate_\w+"
    r"|addgeometrycolumn"
)
_PAUSES_AN_INDEX = ("SET INDISREADY = FALSE WHERE", "SET INDISREADY = TRUE WHERE")  # round a bulk update
_CATALOG_TABLE = re.compile(r"pg_(?!settings|temp)\w+|sqlite_(?:master|schema)")


def remember(cursor: Cursor, catalog: Catalog) -> tuple[str, str]:
    """Keep a routine's code, to be weighed if it is called. This returns its kind and its name."""
    while not (kind := cursor.accept("PROCEDURE", "PROC", "FUNCTION", "TRIGGER", "PACKAGE", "EVENT")):
        cursor.take()
    if kind in ("TRIGGER", "EVENT"):
        return kind, ""
    cursor.accept("IF NOT EXISTS")
    parts, code = cursor.qualified(), cursor.rest()
    name = parts[-1].lower()
    unquoted_part = [token for token in code if token.kind is not Kind.TEXT]
    earlier = catalog.routines.get(name)
    overloads = {**(earlier.overloads if earlier else {}), " ".join(_signature(code)): argument_count(code)}
    if earlier and _signature(earlier.code) != _signature(code):  # an overload: a call may mean either
        code = code + earlier.code
    catalog.spend(len(code))
    catalog.routines[name] = Routine(code, _types_and_calls(unquoted_part), overloads)
    catalog.place_in_schema("ROUTINE", parts)
    return kind, name


def _signature(code: list[Token]) -> list[str]:
    keys = [token.key for token in code]
    return keys[: keys.index(")")] if ")" in keys else []


def argument_count(code: list[Token]) -> int | None:
    """How many arguments tell a routine from its namesakes. None where no list of them comes first."""
    cursor = Cursor(code, "")
    if not cursor.at("("):
        return None
    return sum("OUT" not in (item.peek().key, item.peek(1).key) for item in cursor.group().items())


def _types_and_calls(header: list[Token]) -> set[str]:
    """The names in a routine's header, less those of its arguments."""
    pairs = zip(header, header[1:], header[2:] + header[:1], strict=False)
    return {
        unquoted(token).lower()
        for before, token, after in pairs
        if token.kind in NAMES and not (before.key in ("(", ",") and after.kind in NAMES)
    }


def has_ddl(tokens: list[Token]) -> bool:
    return bool(_DDL.search(spelled([token for token in tokens if token.kind is not Kind.TEXT])))


def holds_ddl(tokens: list[Token], dialect: str) -> bool:
    """Written out, or in text that it may execute."""
    return has_ddl(tokens) or (runs_text(tokens, dialect) and any(map(_DDL.search, texts(tokens, dialect))))


def texts(tokens: list[Token], dialect: str) -> list[str]:
    """What stands in quotes. MySQL takes double quotes for text too."""
    double = dialect in DOUBLE_QUOTED_TEXT
    return [unquoted(token) for token in tokens if token.kind is Kind.TEXT or (double and token.text[0] == '"')]


def statements_called(tokens: list[Token], catalog: Catalog) -> Iterator[list[Token]]:
    """The statements of the routines that these call, where a body is one piece of quoted SQL."""
    for name in _called(tokens, catalog):
        for before, token in pairwise(catalog.routines[name].code):
            if token.kind is Kind.TEXT and before.key == "AS":
                with suppress(InputError):
                    yield from statements(unquoted(token), catalog.dialect)


def _passes_ddl(tokens: list[Token], dialect: str) -> bool:
    """Whether a query hands DDL to a function, such as dblink or cron.schedule."""
    is_query = dialect in FOLDS_DOWN and bool(tokens) and tokens[0].key == "SELECT"
    return is_query and any(map(_DDL.match, texts(tokens, dialect)))


def reach(tokens: list[Token], catalog: Catalog) -> Reach | None:
    """What the code that these statements run may harm. None where it plainly alters no table."""
    bodies = list(bodies_called(tokens, catalog, set()))
    code = [tokens, *bodies]
    if not all(bodies) or any(_calls_unknown(each, catalog) or _edits_catalog(each) for each in code):
        return ANYWHERE
    if any(runs_text(each, catalog.dialect) for each in code):
        code += catalog.quoted_sql
        if not any(_STARTS_SQL.match(text) for each in code for text in texts(each, catalog.dialect)):
            return ANYWHERE
    elif not any(map(has_ddl, bodies)) and not _passes_ddl(tokens, catalog.dialect):
        return None
    return doubts.of_running("\n".join(map(spelled, code)))


def _called(tokens: list[Token], catalog: Catalog) -> list[str]:
    """The routines of these scripts that the statements name."""
    if not catalog.routines:
        return []
    called = {name.removesuffix("(") for name in names_in(tokens) if name.endswith("(")}
    return sorted(called.union(_procedures(tokens, catalog.dialect)) & catalog.routines.keys())


def bodies_called(tokens: list[Token], catalog: Catalog, seen: set[str]) -> Iterator[list[Token]]:
    for name in _called(tokens, catalog):
        if name not in seen:
            seen.add(name)
            body = _body(catalog.routines[name].code, catalog)
            yield body
            yield from bodies_called(body, catalog, seen)


def _body(code: list[Token], catalog: Catalog) -> list[Token]:
    """A routine's statements, or none where they cannot be read."""
    catalog.spend(sum(len(token.text) for token in code) // 10)
    if not is_sql(code):
        return []
    body: list[Token] = []
    for before, token in pairwise(code):
        if token.kind is not Kind.TEXT or before.key != "AS":
            body.append(token)
            continue
        try:
            body += tokens_of(unquoted(token), catalog.dialect)
        except InputError:
            return []
    return body


def is_sql(code: list[Token]) -> bool:
    """Whether a routine or a block names no language other than SQL's own."""
    languages = [after for token, after in pairwise(code) if token.key == "LANGUAGE"]
    return all(unquoted(each).lower() in ("sql", "plpgsql") for each in languages)


def runs_text(tokens: list[Token], dialect: str) -> bool:
    for at, token in enumerate(tokens[:-1]):
        after = tokens[at + 1]
        if dialect in TSQL:
            names_variable = after.key.startswith("@") and [each.key for each in tokens[at + 2 : at + 3]] != ["="]
            if token.key == "SP_EXECUTESQL" or (
                token.key in ("EXEC", "EXECUTE") and (after.key == "(" or names_variable)
            ):
                return True
        elif token.key == "EXECUTE" and after.key not in ("ON", "FUNCTION", "PROCEDURE", "AS", ","):
            return True
    return False


def _procedures(tokens: list[Token], dialect: str) -> Iterator[str]:
    """The names that follow CALL, SQL Server's EXEC, and PERFORM."""
    verbs = ("EXEC", "EXECUTE") if dialect in TSQL else ("CALL", "PERFORM")
    for at, token in enumerate(tokens):
        if token.key not in verbs and not (token.key == "EXEC" and not at):
            continue
        cursor = Cursor(tokens[at + 1 : at + 12], dialect)
        if cursor.peek(1).key == "=":
            cursor.position += 2
        name = _name_at(cursor)
        is_call = dialect in TSQL or cursor.at("(") or (token.key != "PERFORM" and _starts_one(tokens, at))
        if is_call and name and name != "as" and not name.startswith("@"):
            yield name


def _starts_one(tokens: list[Token], at: int) -> bool:
    return not at or tokens[at - 1].key in ("BEGIN", "THEN", "ELSE", "LOOP")


def _name_at(cursor: Cursor) -> str:
    name = ""
    while cursor.peek().kind in NAMES:
        name = unquoted(cursor.take()).lower()
        if not cursor.accept(". .", "."):
            break
    return name


def _calls_unknown(tokens: list[Token], catalog: Catalog) -> bool:
    """Whether it runs a routine that these scripts did not create, for the sake of what that routine does."""
    called = set(_procedures(tokens, catalog.dialect))
    for before, word, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if after.key == "(" and before.key not in ("INTO", "COPY") and _NAMED_FOR_DDL.fullmatch(word.key.lower()):
            called.add(word.key.lower())
    if catalog.dialect in TSQL:
        called -= {"exec", "execute"}
    elif any(token.key == "EXECUTE" for token in tokens):
        called.discard("execute")
    cursor = Cursor(tokens, catalog.dialect)
    if catalog.dialect in FOLDS_DOWN and cursor.accept("SELECT * FROM", "SELECT"):
        name = _name_at(cursor)
        if name and cursor.at("("):
            cursor.skip()
            if all(token.key != "INTO" for token in cursor.rest()):  # nothing takes its result
                called.add(name)
    return any(name not in catalog.routines and not _BUILT_IN.fullmatch(name) for name in called)


def _edits_catalog(tokens: list[Token]) -> bool:
    for at, token in enumerate(tokens):
        if token.key in ("UPDATE", "DELETE", "INSERT", "MERGE"):
            cursor = Cursor(tokens[at + 1 : at + 12], "")
            cursor.accept("FROM", "INTO")
            cursor.accept("ONLY")
            is_catalog = _CATALOG_TABLE.fullmatch(_name_at(cursor))
            if is_catalog and not cursor.at(*_PAUSES_AN_INDEX):
                return True
    return False
