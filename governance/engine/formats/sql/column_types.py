"""Reads a column's type, with whatever is nested in it."""

from collections.abc import Callable

from governance.engine.formats.draft import Node, scalar
from governance.engine.formats.sql.catalog import COLUMN_STEPS, Catalog
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood
from governance.engine.formats.sql.dialects import MYSQL, TSQL
from governance.engine.formats.sql.lexer import Kind, spelled, unquoted
from governance.engine.paths import ITEMS

GENERATED = {"sql": "generated"}  # the default of a serial, identity or computed column

_SERIALS = {
    **dict.fromkeys(("SERIAL", "SERIAL4"), "integer"),
    **dict.fromkeys(("BIGSERIAL", "SERIAL8"), "bigint"),
    **dict.fromkeys(("SMALLSERIAL", "SERIAL2"), "smallint"),
}
# The size that a column gets where its type states none.
_TSQL_SIZES = {
    **dict.fromkeys(("CHAR", "NCHAR", "VARCHAR", "NVARCHAR", "BINARY", "VARBINARY"), "(1)"),
    **dict.fromkeys(("DECIMAL", "DEC", "NUMERIC"), "(18,0)"),
}
_MYSQL_SIZES = {
    **dict.fromkeys(("CHAR", "NCHAR", "BINARY"), "(1)"),
    **dict.fromkeys(("DECIMAL", "DEC", "NUMERIC"), "(10,0)"),
}
_MORE_OF_A_TYPE = (
    "PRECISION", "VARYING", "UNSIGNED", "SIGNED", "ZEROFILL", "RAW", "LARGE OBJECT", "WITH TIME ZONE",
    "WITHOUT TIME ZONE", "WITH LOCAL TIME ZONE", "YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "TO", "BIG INT",
)  # fmt: skip


def read_type(cursor: Cursor, catalog: Catalog) -> Node:
    catalog.spend(COLUMN_STEPS)
    with catalog.draft.deeper():
        has_arguments = cursor.peek(1).key in ("(", "<")
        if has_arguments and (nested := _NESTED.get(cursor.peek().key)):
            cursor.take()
            node = nested(cursor.group(), catalog)
        else:
            node = _plain(cursor, catalog)
    while cursor.at("ARRAY") or (cursor.at("[") and catalog.dialect != "tsql"):
        cursor.accept("ARRAY")
        size = spelled(cursor.group().rest()) if cursor.at("[") else ""
        node = _array_of(node)
        if size.isdecimal() and catalog.dialect == "duckdb":  # PostgreSQL ignores the size
            node.options.update(minItems=int(size[:9]), maxItems=int(size[:9]))
    return node


def _plain(cursor: Cursor, catalog: Catalog) -> Node:
    first = cursor.peek()
    parts = cursor.qualified()
    if declared := catalog.types.get(parts[-1].lower()):
        return _instance(declared.node, catalog)
    if first.key in _SERIALS:
        return Node(physical=_SERIALS[first.key], required=True, custom={"default": GENERATED})
    start = cursor.position
    if first.key in ("NATIONAL", "LONG"):
        cursor.accept("CHARACTER", "CHAR", "VARCHAR", "VARBINARY")
    while cursor.accept(*_MORE_OF_A_TYPE) or (cursor.at("(") and cursor.group() is not None):
        pass
    more = cursor.since(start)
    name = unquoted(first) if len(parts) == 1 else parts[-1]
    node = Node(physical=name + " " * bool(more and more[0].key != "(") + spelled(more))
    node.required = catalog.dialect == "clickhouse"
    if not more:
        node.physical += _implied_size(name.upper(), catalog.dialect)
    if catalog.dialect in TSQL and name.upper() in ("ROWVERSION", "TIMESTAMP"):
        node.custom["default"] = GENERATED
    if len(parts) > 1:
        catalog.place_in_schema("TYPE", parts)
    return node


def _implied_size(type_name: str, dialect: str) -> str:
    if dialect in TSQL:
        return _TSQL_SIZES.get(type_name, "")
    return _MYSQL_SIZES.get(type_name, "") if dialect in MYSQL else ""


def _instance(declared: Node, catalog: Catalog) -> Node:
    """A column of a declared type. It shares the type's values and fields, so that ALTER TYPE reaches it."""
    node = declared.fields[0].copy()
    node.values, node.fields, node.origin = declared.fields[0].values, declared.fields[0].fields, declared
    return node


def _array_of(item: Node) -> Node:
    item.name = ITEMS
    return Node(logical="array", physical="array", fields=[item])


def _inner(cursor: Cursor, catalog: Catalog) -> Node:
    node = read_type(cursor, catalog)
    while cursor:
        if cursor.accept("NOT NULL"):
            node.required = True
        elif cursor.accept("COMMENT"):
            node.description = cursor.text()
        elif cursor.accept("OPTIONS"):
            node.description = options(cursor.group()).get("description", "")
        else:
            catalog.keep(node, spelled(cursor.rest()), "A nested field")
    return node


def options(cursor: Cursor) -> dict[str, str]:
    """BigQuery's `OPTIONS (name = value, ...)`."""
    found = {}
    for item in cursor.items():
        name = item.take().text.lower()
        item.accept("=")
        found[name] = unquoted(item.peek(), item.dialect)
    return found


def _array(cursor: Cursor, catalog: Catalog) -> Node:
    return _array_of(_inner(cursor, catalog))


def _map(cursor: Cursor, catalog: Catalog) -> Node:
    parts = [_inner(item, catalog) for item in cursor.items()]
    if len(parts) != 2:
        raise NotUnderstood("a map needs a key type and a value type")
    parts[0].name, parts[1].name = "key", "value"
    return Node(logical="map", physical="map", fields=parts)


def struct(cursor: Cursor, catalog: Catalog) -> Node:
    node = Node(logical="object", physical="struct")
    for position, item in enumerate(cursor.items(), 1):
        is_named = item.peek(1).kind in (Kind.WORD, Kind.NAME) or item.peek(1).key == ":"
        name = item.name() if is_named else f"_{position}"
        item.accept(":")
        node.fields.append(_inner(item, catalog))
        node.fields[-1].name = name
    return node


def enum(cursor: Cursor, catalog: Catalog) -> Node:
    items = cursor.items()
    node = Node(logical="string", physical="enum", values=[item.text() for item in items])
    numbers = [scalar(spelled(item.rest())) for item in items if item.accept("=")]
    if numbers != list(range(1, len(numbers) + 1)):
        catalog.draft.keep(node, "enumNumbers", numbers)
    node.required = catalog.dialect == "clickhouse"
    return node


def _nullable(cursor: Cursor, catalog: Catalog) -> Node:
    node = _inner(cursor, catalog)
    node.required = False
    return node


_NESTED: dict[str, Callable[[Cursor, Catalog], Node]] = {
    "ARRAY": _array,
    "LIST": _array,
    "MAP": _map,
    **dict.fromkeys(("STRUCT", "ROW", "OBJECT", "TUPLE"), struct),
    **dict.fromkeys(("ENUM", "ENUM8", "ENUM16"), enum),
    "NESTED": lambda cursor, catalog: _array_of(struct(cursor, catalog)),
    "NULLABLE": _nullable,
    "LOWCARDINALITY": _inner,
}
