"""The columns that a query returns, as far as its select list names them."""

from collections.abc import Iterator

from governance.engine.formats.draft import Node
from governance.engine.formats.sql.catalog import COLUMN_STEPS, Catalog
from governance.engine.formats.sql.cursor import Cursor, folded
from governance.engine.formats.sql.dialects import FOLDS_DOWN
from governance.engine.formats.sql.lexer import NAMES, Kind, Token

Sources = dict[str, list[Node]]  # the columns of each table, view or subquery, by the name that the query gives it

_AFTER_FROM = ("WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "WINDOW", "QUALIFY", "UNION", "EXCEPT", "INTERSECT")
_NO_ALIASES = (*_AFTER_FROM, "JOIN", "LEFT", "RIGHT", "FULL", "INNER", "CROSS", "NATURAL", "ON", "USING", "WITH")
_ENDS_OF_EXPRESSIONS = ("END", "NULL", "TRUE", "FALSE", "ZONE", "PRECISION", "VARYING")


def selected(query: Cursor, catalog: Catalog, known: Sources | None = None) -> list[Node]:
    with catalog.draft.deeper():
        if query.at("("):
            return selected(query.group(), catalog, known)
        known = _common_tables(query, catalog, dict(known or {}))
        if query.accept("TABLE"):
            return _all_of(_columns_of(query.qualified(), catalog, known), catalog)
        if query.at("("):
            return selected(query.group(), catalog, known)
        items = _select_list(query)
        sources = _sources(query, catalog, known)
        return list({column.name: column for item in items for column in _columns(item, sources, catalog)}.values())


def renamed(columns: list[Node], names: list[str]) -> list[Node]:
    """A query's columns under the list of names that stands before it, if there is one."""
    if not names:
        return columns
    if len(columns) != len(names):
        return [Node(name) for name in names]
    return [_typed_like(column, name) for column, name in zip(columns, names, strict=True)]


def copied(query: Cursor, catalog: Catalog) -> list[Node | None]:
    """Where a query reads every row of one table: for each column that it returns, the one that it plainly copies."""
    if query.at("("):
        query = query.group()
    if query.accept("TABLE"):
        table = catalog.find(query.qualified())
        return list(table.node.fields) if table and not query else []
    if not query.at("SELECT") or query.at("SELECT DISTINCT", "SELECT TOP"):
        return []
    items = _select_list(query)
    table = catalog.find(query.qualified()) if query.accept("FROM") and query.peek().kind in NAMES else None
    _alias(query)
    if not table or (query and not query.at("ORDER BY")) or any(token.key == "LIMIT" for token in query.rest()):
        return []
    found: list[Node | None] = []
    for item in items:
        value, _ = _without_alias(item.tokens)
        if _is_plain(value) and value[-1].key == "*":
            found += table.node.fields
        else:
            found.append(plain_column(value, table.node, catalog))
    return found


def plain_column(value: list[Token], table: Node, catalog: Catalog) -> Node | None:
    """The column that an expression is, where it is no more than a column."""
    if _is_plain(value) and value[-1].kind in NAMES:
        return catalog.find_column(table, folded(value[-1], catalog.dialect))
    return None


def _common_tables(query: Cursor, catalog: Catalog, known: Sources) -> Sources:
    while query.accept("WITH RECURSIVE", "WITH", ","):
        name = query.name()
        names = [item.name() for item in query.group().items()] if query.at("(") else []
        query.expect("AS NOT MATERIALIZED", "AS MATERIALIZED", "AS")
        known[name.lower()] = renamed(selected(query.group(), catalog, known), names)
    return known


def _select_list(query: Cursor) -> list[Cursor]:
    while query and not query.accept("SELECT"):
        query.skip()
    if query.accept("DISTINCT ON", "TOP"):
        query.skip()
    query.accept("DISTINCT", "ALL", "PERCENT")
    start = query.position
    while query and not query.at("FROM", *_AFTER_FROM):
        if not query.accept("DISTINCT FROM", "WITHIN GROUP"):
            query.skip()
    return Cursor(query.since(start), query.dialect).items()


def _sources(query: Cursor, catalog: Catalog, known: Sources) -> Sources:
    sources: Sources = {}
    while query and not query.at(*_AFTER_FROM):
        if not query.accept("FROM", "JOIN", ","):
            query.skip()
            continue
        query.accept("LATERAL", "ONLY")
        if query.at("( SELECT", "( WITH"):
            columns = selected(query.group(), catalog, known)
            sources[_alias(query)] = columns
        elif query.at("("):  # a dump puts brackets round each join
            joined = [query.tokens[0]._replace(key="FROM"), *query.group().tokens]
            with catalog.draft.deeper():
                sources |= _sources(Cursor(joined, query.dialect), catalog, known)
        elif query.peek().kind in NAMES:
            parts = query.qualified()
            sources[_alias(query) or parts[-1].lower()] = _columns_of(parts, catalog, known)
    return sources


def _alias(query: Cursor) -> str:
    query.accept("AS")
    if query.peek().kind in NAMES and not query.at(*_NO_ALIASES):
        return query.name().lower()
    return ""


def _columns_of(parts: list[str], catalog: Catalog, known: Sources) -> list[Node]:
    if len(parts) == 1 and parts[0].lower() in known:
        return known[parts[0].lower()]
    if view := catalog.find_view(parts):
        return view.table.node.fields
    table = catalog.find(parts)
    return table.node.fields if table else []


def _all_of(columns: list[Node], catalog: Catalog) -> list[Node]:
    catalog.spend(COLUMN_STEPS * len(columns))
    return [_typed_like(column, column.name) for column in columns]


def _typed_like(column: Node | None, name: str) -> Node:
    if column is None:
        return Node(name)
    return Node(name, column.logical, column.physical, values=column.values, fields=column.fields, origin=column.origin)


def _columns(item: Cursor, sources: Sources, catalog: Catalog) -> Iterator[Node]:
    """A plain column keeps its type. An expression with a name has no known type, and one without is left out."""
    value, alias = _without_alias(item.tokens)
    name = folded(alias, item.dialect) if alias else ""
    if not _is_plain(value):
        if name := name or _implied_name(value, item.dialect):
            yield Node(name)
        return
    if len(value) > 1:
        among = sources.get(folded(value[-3], item.dialect).lower(), [])
    else:
        among = [column for columns in sources.values() for column in columns]
    if value[-1].key == "*":
        yield from _all_of(among, catalog)
    else:
        own_name = folded(value[-1], item.dialect)
        yield _typed_like(catalog.find_column(Node(fields=among), own_name), name or own_name)


def _without_alias(tokens: list[Token]) -> tuple[list[Token], Token | None]:
    if len(tokens) < 2 or tokens[-1].kind not in NAMES:
        return tokens, None
    if tokens[-2].key == "AS":
        return tokens[:-2], tokens[-1]
    follows_a_value = tokens[-2].kind is not Kind.SYMBOL or tokens[-2].key in (")", "]")
    if follows_a_value and tokens[-1].key not in _ENDS_OF_EXPRESSIONS and tokens[-2].key not in ("NOT", "AND", "OR"):
        return tokens[:-1], tokens[-1]
    return tokens, None


def _is_plain(value: list[Token]) -> bool:
    """Whether it is a name or a star, perhaps after the names of its table and schema."""
    if len(value) % 2 == 0 or any(token.key != "." for token in value[1::2]):
        return False
    return all(token.kind in NAMES for token in value[:-1:2]) and (value[-1].kind in NAMES or value[-1].key == "*")


def _implied_name(value: list[Token], dialect: str) -> str:
    """PostgreSQL names a cast after what it casts, and a call after its function."""
    keys = [token.key for token in value]
    if dialect not in FOLDS_DOWN or not value:
        return ""
    if "::" in keys and _is_plain(value[: keys.index("::")]):
        return folded(value[keys.index("::") - 1], dialect)
    if keys[1:2] == ["("] and keys[-1] == ")" and value[0].kind in NAMES and keys[0] != "CAST":
        return folded(value[0], dialect)
    return ""
