"""Replays CREATE TABLE, and the indexes and types that tables use."""

from copy import deepcopy
from dataclasses import replace

from governance.engine.formats.draft import Node
from governance.engine.formats.sql import column_types, columns, constraints
from governance.engine.formats.sql.catalog import Catalog, Constraint, Relation, Rule
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood
from governance.engine.formats.sql.lexer import Kind, canonical, unquoted
from governance.engine.formats.sql.selection import selected


def create_table(cursor: Cursor, catalog: Catalog, *, temporary: bool = False, guarded: bool = False) -> None:
    guarded = bool(cursor.accept("IF NOT EXISTS")) or guarded
    parts = cursor.qualified()
    if (guarded or temporary) and catalog.key(parts) in catalog.tables:
        return
    table = Relation(catalog.schema_of(parts), Node(parts[-1], physical="table", line=catalog.line))
    table.database = ".".join(parts[:-1]) if len(parts) > 2 else ""
    if (other := catalog.tables.get(catalog.key(parts))) and other.database.lower() != table.database.lower():
        raise NotUnderstood(f"{other.full_name} has the same schema and name. Keep one database in each script")
    table.hidden = temporary or parts[-1].startswith("#")
    while cursor and not cursor.at("(", "AS", "LIKE", "CLONE", "PARTITION OF", "OF", "SELECT"):
        _table_option(cursor, table, catalog)
    if cursor.at("(") and not cursor.at("( SELECT"):
        _elements(cursor.group().items(), table, catalog)
    while cursor:
        _table_option(cursor, table, catalog)
    catalog.add(table)


def _elements(items: list[Cursor], table: Relation, catalog: Catalog) -> None:
    # Constraints wait, since one may name a column that is declared after it.
    later = [item for item in items if constraints.starts_constraint(item)]
    for item in items:
        if item.accept("LIKE"):
            source = catalog.table(item.qualified())
            _copy(source, table, catalog, with_keys=any(token.key in ("ALL", "INDEXES") for token in item.rest()))
        elif not constraints.starts_constraint(item):
            columns.add_column(item, table, catalog)
    for item in later:
        constraints.read_constraint(item, table, catalog)


def _table_option(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    if cursor.accept("COMMENT"):
        cursor.accept("=")
        table.node.description = cursor.text()
    elif cursor.accept("OPTIONS") and cursor.at("("):
        table.node.description = column_types.options(cursor.group()).get("description", "")
    elif kind := cursor.accept("LIKE", "CLONE", "PARTITION OF"):
        _copy(catalog.table(cursor.qualified()), table, catalog, with_keys=True)
        table.hidden = table.hidden or kind == "PARTITION OF"
    elif cursor.accept("INHERITS"):
        _inherit([catalog.table(item.qualified()) for item in cursor.group().items()], table, catalog)
    elif cursor.accept("PARTITIONED BY") and cursor.at("("):
        _partition_columns(cursor.group().items(), table, catalog)
    elif cursor.accept("CLUSTER BY LINEAR", "CLUSTER BY"):  # Snowflake puts it before the columns
        cursor.skip()
    elif cursor.at("PRIMARY KEY ("):
        constraints.read_constraint(cursor, table, catalog)
    elif cursor.accept("LOCATION"):
        catalog.keep(table.node, f"location {cursor.take().text}", table.node.name)
    elif cursor.at("AS", "SELECT", "( SELECT", "OF"):
        _from_query(cursor, table, catalog)
    elif cursor.at(")", "ADD", "DROP", "RENAME"):
        raise NotUnderstood(f"{cursor.peek().text} was not expected after the columns")
    elif cursor and not cursor.accept("STORED AS", "ON COMMIT DROP"):
        cursor.skip()


def _copy(source: Relation, table: Relation, catalog: Catalog, *, with_keys: bool) -> None:
    catalog.draft.count(len(source.node.fields))
    twins = {column: _twin(column) for column in source.node.fields}
    table.node.fields += twins.values()
    for each in source.constraints if with_keys else ():
        if each.rule is not Rule.FOREIGN and all(column in twins for column in each.columns):
            written_as = {name: twins[column] for name, column in each.written_as.items()}
            twin = replace(each, name="", columns=[twins[column] for column in each.columns], written_as=written_as)
            constraints.add(twin, table, catalog)


def _twin(column: Node) -> Node:
    twin = column.copy()
    twin.custom.pop("renamedFrom", None)
    if column.origin is None:
        twin.fields = deepcopy(column.fields)
    return twin


def _inherit(parents: list[Relation], table: Relation, catalog: Catalog) -> None:
    own, table.node.fields = table.node.fields, []
    for parent in parents:
        _copy(parent, table, catalog, with_keys=False)
        parent.children.append(table)
    table.node.fields = list({column.name: column for column in table.node.fields + own}.values())


def _partition_columns(items: list[Cursor], table: Relation, catalog: Catalog) -> None:
    """Hive declares columns here that the table's own list leaves out."""
    for item in items:
        if item.peek(1).kind is Kind.WORD and not catalog.find_column(table.node, unquoted(item.peek())):
            columns.add_column(item, table, catalog)


def _from_query(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    """The query is kept as text as well, since only the database knows all that it returns."""
    cursor.accept("AS")
    query = cursor.rest()
    if not table.node.fields:
        table.node.fields = selected(Cursor(query, cursor.dialect), catalog)
    if not table.hidden:
        catalog.keep(table.node, f"as {canonical(query)}", table.node.name)


def create_index(cursor: Cursor, catalog: Catalog, *, unique: bool) -> None:
    cursor.accept("CONCURRENTLY")
    cursor.accept("IF NOT EXISTS")
    name = "" if cursor.at("ON") else cursor.qualified()[-1]
    while not cursor.accept("ON ONLY", "ON TABLE", "ON"):
        cursor.skip()
    parts = cursor.qualified()
    if not unique or parts[-1].lower() in catalog.views:
        if table := catalog.find(parts):
            table.constraints.append(Constraint(Rule.INDEX, name))
        return
    table = catalog.table(parts)
    while not cursor.at("("):
        cursor.skip()
    start = cursor.position
    index = constraints.index_on(cursor.group(), table, catalog, Rule.UNIQUE)
    if any(token.key == "WHERE" for token in cursor.rest()):  # unique among some rows only
        index = constraints.check(cursor.since(start), table, Rule.OTHER)
    index.name = name or "_".join([table.node.name, *(column.name for column in index.columns), "idx"])
    constraints.add(index, table, catalog)


def create_type(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF NOT EXISTS")
    name = cursor.qualified()[-1]
    if cursor.accept("AS ENUM"):
        value = column_types.enum(cursor.group(), catalog)
    elif cursor.at("AS (", "AS OBJECT ("):
        cursor.expect("AS OBJECT", "AS")
        value = column_types.struct(cursor.group(), catalog)
    elif cursor.at("AS RANGE", "AS TABLE", "AS VARRAY") or not cursor.at("AS", "FROM"):
        value = Node(physical=name, unmodelled={"sql": [canonical(cursor.rest())]})
    else:
        _declare_alias(name, cursor, catalog)
        return
    catalog.types[name.lower()] = Relation("", Node(name, fields=[value]))


def create_domain(cursor: Cursor, catalog: Catalog) -> None:
    _declare_alias(cursor.qualified()[-1], cursor, catalog)


def _declare_alias(name: str, cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("AS", "FROM")
    value = column_types.read_type(cursor, catalog)
    value.name = "value"  # as a domain's checks call it
    domain = Relation("", Node(name, fields=[value]))
    columns.read_clauses(cursor, value, domain, catalog, domain.node)
    catalog.types[name.lower()] = domain
