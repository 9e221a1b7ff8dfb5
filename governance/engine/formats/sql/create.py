"""Replays CREATE TABLE, and the indexes and types that tables use."""

from copy import deepcopy
from dataclasses import replace

from governance.engine.formats.draft import Node
from governance.engine.formats.sql import cascade, column_types, columns, constraints, losses
from governance.engine.formats.sql.catalog import COLUMN_STEPS, TEMPORARY, Catalog, Constraint, Relation, Rule
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood
from governance.engine.formats.sql.dialects import FOLDS_DOWN, MYSQL, TSQL
from governance.engine.formats.sql.lexer import NAMES, Kind, canonical, unquoted
from governance.engine.formats.sql.selection import renamed, selected


def create_table(cursor: Cursor, catalog: Catalog, *, temporary: bool = False, lasting: bool = False) -> None:
    """A `lasting` temporary table is Oracle's kind, whose definition stays."""
    guarded = bool(cursor.accept("IF NOT EXISTS")) or catalog.guarded
    table = _new_table(cursor.qualified(), catalog, temporary=temporary and not lasting)
    other = catalog.tables.get(catalog.key_of(table))
    if other and (guarded or (temporary and lasting)):
        return
    if other and other.database.lower() != table.database.lower():
        raise NotUnderstood(f"{other.full_name} has the same schema and name. Keep one database in each script")
    table.hidden = table.hidden or temporary
    while cursor and not cursor.at("(", "AS", "LIKE", "CLONE", "PARTITION OF", "OF", "SELECT"):
        _table_option(cursor, table, catalog)
    if cursor.at("(") and not cursor.at("( SELECT"):
        _elements(cursor.group().items(), table, catalog)
    while cursor:
        _table_option(cursor, table, catalog)
    _add(table, catalog)


def _new_table(parts: list[str], catalog: Catalog, *, temporary: bool) -> Relation:
    table = Relation(catalog.schema_of(parts), Node(parts[-1], physical="table", line=catalog.line))
    table.database = ".".join(parts[:-1]) if len(parts) > 2 else ""
    if temporary or parts[-1].startswith("#") or table.schema == TEMPORARY:
        table.schema, table.hidden = TEMPORARY, True
    return table


def _add(table: Relation, catalog: Catalog) -> None:
    if replaced := catalog.tables.get(catalog.key_of(table)):
        cascade.drop_table(replaced, catalog, cascades=False)
    catalog.add(table)
    if table.schema != TEMPORARY:
        catalog.altered(table.node)


def select_into(cursor: Cursor, catalog: Catalog) -> bool:
    """Replay a SELECT ... INTO that makes a table, and say whether the statement was one."""
    if not cursor.at("SELECT", "WITH") or catalog.dialect not in (*FOLDS_DOWN, *TSQL, "redshift"):
        return False
    query = Cursor(cursor.tokens, cursor.dialect)
    while query and not query.at("INTO", "INSERT", "MERGE", "UPDATE", "DELETE"):
        query.skip()
    head = query.since(0)
    if not query.accept("INTO"):
        return False
    temporary = query.accept("TEMPORARY", "TEMP", "UNLOGGED") in ("TEMPORARY", "TEMP")
    query.accept("TABLE")
    table = _new_table(query.qualified(), catalog, temporary=temporary)
    _from_query(Cursor(head + query.rest(), cursor.dialect), table, catalog)
    if catalog.dialect in TSQL:  # SQL Server keeps NOT NULL
        for column in table.node.fields:
            column.required = column in catalog.copies and catalog.copies[column].required
    _add(table, catalog)
    return True


def _elements(items: list[Cursor], table: Relation, catalog: Catalog) -> None:
    # Constraints wait, since one may name a column that is declared after it.
    later = [item for item in items if constraints.starts_constraint(item)]
    for item in items:
        if item.accept("LIKE"):
            source = _source(item.qualified(), catalog)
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
        source = catalog.table(cursor.qualified())
        _copy(source, table, catalog, with_keys=True)
        if kind == "CLONE":
            catalog.copies.update(zip(table.node.fields, source.node.fields, strict=False))
        if kind == "PARTITION OF":
            table.hidden = True
            source.partitions.append(table)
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
    elif cursor.accept("ON COMMIT DROP"):
        table.ends_at_commit = True
    elif cursor and not cursor.accept("STORED AS"):
        cursor.skip()


def _source(parts: list[str], catalog: Catalog) -> Relation:
    view = catalog.find_view(parts)
    return view.table if view else catalog.table(parts)


def detach(partition: Relation, parent: Relation, catalog: Catalog) -> None:
    """A detached partition is an ordinary table, with the columns that its parent has by now."""
    if partition in parent.partitions:
        parent.partitions.remove(partition)
    partition.hidden, partition.node.fields, partition.constraints = False, [], []
    _copy(parent, partition, catalog, with_keys=True)
    catalog.copies.update(zip(partition.node.fields, parent.node.fields, strict=True))


def _copy(source: Relation, table: Relation, catalog: Catalog, *, with_keys: bool) -> None:
    catalog.spend(COLUMN_STEPS * len(source.node.fields))
    twins = {column: _twin(column) for column in source.node.fields}
    table.node.fields += twins.values()
    for column in twins.keys() & catalog.expressions.keys():
        expression = catalog.expressions[column]
        sources = tuple(twins[each] for each in expression.computed_from if each in twins)
        catalog.expressions[twins[column]] = replace(expression, computed_from=sources)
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
    if not any(column.physical for column in table.node.fields):
        names = [column.name for column in table.node.fields]
        table.node.fields = renamed(selected(Cursor(query, cursor.dialect), catalog), names)
        losses.note_copy(table.node.fields, Cursor(query, cursor.dialect), catalog)
    elif catalog.dialect in MYSQL:  # the query's columns join those that are declared
        extra = selected(Cursor(query, cursor.dialect), catalog)
        table.node.fields += [column for column in extra if not catalog.find_column(table.node, column.name)]
    if not table.hidden:
        catalog.keep(table.node, f"as {canonical(query)}", table.node.name)


def create_index(cursor: Cursor, catalog: Catalog, *, unique: bool) -> None:
    cursor.accept("CONCURRENTLY")
    optional = cursor.accept("IF NOT EXISTS")
    name = "" if cursor.at("ON") else cursor.qualified()[-1]
    while not cursor.accept("ON ONLY", "ON TABLE", "ON"):
        cursor.skip()
    parts = cursor.qualified()
    if catalog.find_view(parts) or not (unique or catalog.find(parts)):
        catalog.homes["INDEX", name.lower()] = ""
        return
    table = catalog.table(parts)
    earlier = constraints.find(table, name) if name else None
    if earlier and earlier.rule is not Rule.FOREIGN:
        if optional:
            return
        catalog.drop_constraint(table, earlier)  # as DROP_EXISTING and OR REPLACE do
    while cursor and not cursor.at("("):
        cursor.skip()
    items = Cursor(cursor.tokens[cursor.position :], cursor.dialect).listed()
    covered = [unquoted(item.peek()) if item.peek().kind in NAMES else "expr" for item in items]
    index = _unique_index(cursor, table, catalog) if unique else Constraint(Rule.INDEX)
    index.name = name or constraints.postgres_name(table.node.name, covered, "idx")
    constraints.add(index, table, catalog)


def _unique_index(cursor: Cursor, table: Relation, catalog: Catalog) -> Constraint:
    start = cursor.position
    index = constraints.index_on(cursor.group(), table, catalog, Rule.UNIQUE)
    if any(token.key == "WHERE" for token in cursor.rest()):  # unique among some rows only
        return constraints.check(cursor.since(start), table, Rule.OTHER)
    constraints.note_options(index, cursor.tokens)
    return index


def create_type(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF NOT EXISTS")
    name = _new_type(cursor, catalog)
    if catalog.guarded and name.lower() in catalog.types:
        return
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
    _declare_alias(_new_type(cursor, catalog), cursor, catalog)


def _new_type(cursor: Cursor, catalog: Catalog) -> str:
    parts = cursor.qualified()
    catalog.place_in_schema("TYPE", parts)
    return parts[-1]


def _declare_alias(name: str, cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("AS", "FROM")
    value = column_types.read_type(cursor, catalog)
    value.name = "value"  # as a domain's checks call it
    domain = Relation("", Node(name, fields=[value]))
    columns.read_clauses(cursor, value, domain, catalog, domain.node)
    catalog.types[name.lower()] = domain
