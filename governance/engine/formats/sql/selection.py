"""The columns of CREATE TABLE ... AS SELECT, as far as the select list names them."""

from collections.abc import Iterator

from governance.engine.formats.draft import Node
from governance.engine.formats.sql.catalog import Catalog, Relation
from governance.engine.formats.sql.cursor import Cursor, folded
from governance.engine.formats.sql.lexer import Kind

_NAMES = (Kind.WORD, Kind.NAME)


def selected(query: Cursor, catalog: Catalog) -> list[Node]:
    if query.at("("):
        query = query.group()
    if query.accept("TABLE"):
        return _all_of(catalog.find(query.qualified()), catalog)
    while query and not query.accept("SELECT DISTINCT", "SELECT"):  # past any WITH
        query.skip()
    start = query.position
    while query and not query.at("FROM", "UNION"):
        query.skip()
    items = Cursor(query.since(start), query.dialect).items()
    source = _only_source(query, catalog)
    return list({column.name: column for item in items for column in _columns(item, source, catalog)}.values())


def _only_source(query: Cursor, catalog: Catalog) -> Relation | None:
    if not query.accept("FROM") or query.peek().kind not in _NAMES or query.tokens[0].key == "WITH":
        return None
    source = catalog.find(query.qualified())
    return None if any(token.key in ("JOIN", ",", "UNION") for token in query.rest()) else source


def _all_of(source: Relation | None, catalog: Catalog) -> list[Node]:
    columns = source.node.fields if source else []
    catalog.draft.count(len(columns))
    return [_typed_like(column, column.name) for column in columns]


def _typed_like(column: Node | None, name: str) -> Node:
    if column is None:
        return Node(name)
    return Node(name, column.logical, column.physical, values=column.values, fields=column.fields, origin=column.origin)


def _columns(item: Cursor, source: Relation | None, catalog: Catalog) -> Iterator[Node]:
    """A plain column keeps its type. An expression with a name has no known type, and one without is left out."""
    tokens = item.tokens
    has_alias = len(tokens) > 2 and tokens[-2].key == "AS"
    value = tokens[:-2] if has_alias else tokens
    is_plain = len(value) == 1 or (len(value) == 3 and value[1].key == ".")
    if is_plain and value[-1].key == "*":
        yield from _all_of(source, catalog)
    elif (is_plain or has_alias) and tokens[-1].kind in _NAMES:
        name = folded(value[-1], item.dialect) if is_plain and value[-1].kind in _NAMES else ""
        yield _typed_like(catalog.find_column(source.node, name) if source else None, folded(tokens[-1], item.dialect))
