"""What the statements of a routine, a trigger or a rule write, and from which columns."""

import re
from collections.abc import Iterable, Iterator

from governance.engine.usage.catalog import Location, Place
from governance.engine.usage.edges import Edge, EdgeKind
from governance.engine.usage.schema.objects import EVERY_COLUMN, TEMPORARY, TRIGGER_ROW, Fill, location_of
from governance.engine.usage.sql import accesses, scripts
from governance.engine.usage.sql.flows.results import Parse, flows_of
from governance.engine.usage.sql.flows.tables import Tables
from governance.engine.usage.sql.sqltext import DOTTED_NAME, NAME, Sql, name_parts
from governance.engine.usage.sql.verbs import QUERY_VERBS, verb_of

_FLAGS = re.IGNORECASE | re.DOTALL
_ROW = "_changed_row"  # the table that stands for NEW and OLD while a statement is resolved
_MAY_WRITE = re.compile(rf"\b(?:INSERT|UPDATE|MERGE|CREATE|REPLACE)\s|\bNEW\s*\.\s*{NAME}\s*:?=", _FLAGS)
_ROW_PART = re.compile(rf"(?<![\w$.])(?:NEW|OLD)\b(?:\s*\.\s*({NAME}|\*)|(?=\s*(?:[,)]|::)))", _FLAGS)
_SETS_ROW = re.compile(rf"(?:^|\b(?:BEGIN|THEN|ELSE|LOOP|SET)\b)\s*NEW\s*\.\s*({NAME})\s*:?=", _FLAGS)
_SETS_MORE = re.compile(rf",\s*NEW\s*\.\s*({NAME})\s*=", _FLAGS)  # in MySQL's SET
_MAKES_TABLE = re.compile(
    rf"CREATE\s+(?:OR\s+REPLACE\s+)?(?:(TEMP\w*)\s+|\w+\s+)?TABLE\s+(?:IF\s+NOT\s+EXISTS\s+)?({DOTTED_NAME})", _FLAGS
)


def of_routine(rest: Sql, dialect: str) -> list[Sql]:
    """Its code, which may be in a string. `rest` is all that follows its name."""
    if start := rest.outside_brackets(r"\b(?=BEGIN\b|RETURN\b)|\bAS\s*(?=\(|SELECT\b|WITH\b)"):
        return [rest[start.end() :]]
    strings = [Sql.read(string, dialect) for string in rest.strings(dialect)]
    start = rest.outside_brackets(r"\b(?:INSERT|UPDATE|MERGE|REPLACE)\b")
    return [rest[start.start() :]] if start else strings


def fills_in(bodies: Iterable[Sql], place: Place, tables: Tables, parse: Parse, *, has_rows: bool) -> tuple[Fill, ...]:
    """In their order. With `has_rows`, NEW and OLD are the changed row."""
    fills = []
    for piece in (piece for body in bodies if _MAY_WRITE.search(body.code) for piece in body.statements()):
        queries = list(scripts.queries(piece))
        if has_rows and (found := _SETS_ROW.search(piece.code)):
            values = _SETS_MORE.sub(r", \1 =", piece.text[found.end() :])
            queries.append(Sql.read(f"UPDATE {_ROW} SET {found[1]} = {values}", place.dialect))
        for query in queries:
            query, anywhere = _with_row_as_table(query, place.dialect) if has_rows else (query, frozenset[Edge]())
            for table, edges in _filled(query, place, tables, parse):
                edges = frozenset(edge._replace(table=_plain(edge.table)) for edge in edges | anywhere)
                fills.append(Fill(_plain(table), edges))
    return tuple(fills)


def _with_row_as_table(query: Sql, dialect: str) -> tuple[Sql, frozenset[Edge]]:
    """Also gives the edge for `NEW.*`, whose columns cannot be placed."""
    anywhere = set()
    for found in reversed(list(_ROW_PART.finditer(query.code))):
        if found[1] == "*":
            anywhere.add(Edge(TRIGGER_ROW, EVERY_COLUMN, "", EdgeKind.POSSIBLE))
        text = f"{query.text[: found.start()]}(SELECT {found[1] or '*'} FROM {_ROW}){query.text[found.end() :]}"
        query = Sql.read(text, dialect)
    return query, frozenset(anywhere)


def _filled(query: Sql, place: Place, tables: Tables, parse: Parse) -> Iterator[tuple[Location, frozenset[Edge]]]:
    if made := _MAKES_TABLE.match(query.code):
        table, start = location_of(name_parts(made[2])), query.outside_brackets(r"\bAS\b|\b(?=SELECT\b)")
        flows = flows_of(query[start.end() :].strip(), place, tables, parser=parse) if start else None
        if made[1]:
            table = Location("", TEMPORARY, table.name)
            tables.learn(table, flows.columns if flows else ())
        if flows:
            yield table, flows.edges
    elif verb_of(query) in QUERY_VERBS and accesses.tables_written(query):
        yield from ((each.table, each.edges) for each in flows_of(query, place, tables, parser=parse).written)


def _plain(table: Location) -> Location:
    return TRIGGER_ROW if table.name == _ROW else table
