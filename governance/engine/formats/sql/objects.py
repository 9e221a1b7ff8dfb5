"""Replays what reaches a table from outside it: drops, renames, comments, and changes to its types."""

from governance.engine.formats.sql import alter, constraints, past
from governance.engine.formats.sql.catalog import Catalog, Relation
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood, is_template
from governance.engine.formats.sql.lexer import Kind, canonical, tokens_of, unquoted


def drop_table(cursor: Cursor, catalog: Catalog) -> None:
    optional = cursor.accept("IF EXISTS")
    for item in cursor.items():
        parts = item.qualified()
        # A dump drops each table before creating it, and a namesake in another schema is not that table.
        table = catalog.tables.get(catalog.key(parts)) if optional and len(parts) > 1 else catalog.find(parts)
        if table:
            _forget(table, catalog)
        elif (not optional or is_template(parts[-1])) and catalog.tables:
            catalog.table(parts)


def _forget(table: Relation, catalog: Catalog) -> None:
    catalog.remove(table)
    catalog.dropped.append(table)
    children, table.children = table.children, []
    for child in children:
        _forget(child, catalog)
    for other in catalog.tables.values():
        catalog.spend(1 + len(other.constraints))
        other.constraints = [each for each in other.constraints if each.target is not table]


def drop_schema(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF EXISTS")
    for item in cursor.items():
        schema = catalog.key([item.qualified()[-1], ""])[0]
        catalog.shapes = {key: view for key, view in catalog.shapes.items() if key[0] != schema}
        for table in [each for key, each in catalog.tables.items() if key[0] == schema]:
            _forget(table, catalog)


def alter_schema(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF EXISTS")
    name = cursor.qualified()[-1]
    if cursor.accept("RENAME TO"):
        new, schema = cursor.qualified()[-1], catalog.key([name, ""])[0]
        catalog.shapes = {key: view for key, view in catalog.shapes.items() if key[0] != schema}
        for table in [each for key, each in catalog.tables.items() if key[0] == schema]:
            catalog.move(table, [new, table.node.name])
    elif cursor.accept("TRANSFER"):
        table = catalog.table(cursor.qualified())
        catalog.move(table, [name, table.node.name])
    elif not cursor.at("OWNER TO", "SET"):
        raise NotUnderstood


def drop_index(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("CONCURRENTLY")
    cursor.accept("IF EXISTS")
    for item in cursor.items():
        name = item.qualified()[-1]
        for table in [catalog.table(item.qualified())] if item.accept("ON") else catalog.tables.values():
            if index := constraints.find(table, name):
                table.constraints.remove(index)


def alter_index(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF EXISTS")
    old = cursor.qualified()[-1]
    if cursor.accept("RENAME TO"):
        new = cursor.name()
        for index in filter(None, (constraints.find(table, old) for table in catalog.tables.values())):
            index.name, index.implied_names = new, ()


def rename_tables(cursor: Cursor, catalog: Catalog) -> None:
    for item in cursor.items():
        table = catalog.table(item.qualified())
        item.expect("TO")
        catalog.move(table, item.qualified())


def sp_rename(cursor: Cursor, catalog: Catalog) -> None:
    texts = [unquoted(token) for token in cursor.rest() if token.kind in (Kind.TEXT, Kind.NAME)]
    if len(texts) < 2:
        raise NotUnderstood
    parts, kind = Cursor(tokens_of(texts[0], "tsql"), "tsql").qualified(), "".join(texts[2:]).upper()
    owners = [table for table in catalog.tables.values() if constraints.find(table, parts[-1])]
    if kind != "COLUMN" and (table := catalog.find(parts)):
        catalog.move(table, [texts[1]])
    elif kind != "COLUMN" and owners:
        constraints.named(owners[0], parts[-1]).name = texts[1]
    elif len(parts) > 1:
        alter.rename_column(catalog.table(parts[:-1]).node, parts[-1], texts[1], catalog)
    else:
        raise NotUnderstood(f"{parts[-1]} was not created before it")


def comment(cursor: Cursor, catalog: Catalog) -> None:
    kind = cursor.accept("TABLE", "COLUMN")
    if not kind:
        return
    parts = cursor.qualified()
    cursor.expect("IS")
    table = catalog.find(parts if kind == "TABLE" else parts[:-1] or parts)
    holder = table and (table.node if kind == "TABLE" else catalog.find_column(table.node, parts[-1]))
    if holder:
        holder.description = "" if cursor.accept("NULL") else cursor.text()


def alter_type(cursor: Cursor, catalog: Catalog) -> None:
    name = cursor.qualified()[-1]
    if cursor.at("OWNER TO", "SET SCHEMA"):
        return
    declared = _declared(name, catalog)
    if cursor.accept("RENAME TO"):
        catalog.types[cursor.name().lower()] = catalog.types.pop(name.lower())
    elif (values := declared.node.fields[0].values) is not None:
        _alter_enum(cursor, values)
    else:  # a composite's attributes are altered as a table's columns are
        tokens = [each._replace(key="COLUMN") if each.key == "ATTRIBUTE" else each for each in cursor.rest()]
        for action in alter.actions(Cursor(tokens, cursor.dialect)):
            alter.apply(action, Relation("", declared.node.fields[0]), catalog)


def _alter_enum(cursor: Cursor, values: list[str]) -> None:
    is_new = cursor.expect("ADD VALUE IF NOT EXISTS", "ADD VALUE", "RENAME VALUE") != "RENAME VALUE"
    value = cursor.text()
    if is_new:
        values += [value] * (value not in values)
    elif value in values and cursor.accept("TO"):
        values[values.index(value)] = cursor.text()
    else:
        raise NotUnderstood(f"the type has no value {value}")


def alter_domain(cursor: Cursor, catalog: Catalog) -> None:
    name = cursor.qualified()[-1]
    if cursor.at("OWNER TO", "SET SCHEMA", "VALIDATE"):
        return
    domain = _declared(name, catalog)
    if cursor.accept("RENAME TO"):
        catalog.types[cursor.name().lower()] = catalog.types.pop(name.lower())
    elif cursor.at("ADD", "DROP CONSTRAINT"):
        alter.apply(Cursor(cursor.rest(), cursor.dialect), domain, catalog)
    elif cursor.accept("SET NOT NULL"):
        for column in (each for table in catalog.tables.values() for each in table.node.fields):
            column.required = column.required or column.origin is domain.node
        domain.node.fields[0].required = True
    else:
        raise NotUnderstood


def _declared(name: str, catalog: Catalog) -> Relation:
    if name.lower() not in catalog.types:
        raise NotUnderstood(f"type {name} was not created before it")
    return catalog.types[name.lower()]


def drop_type(cursor: Cursor, catalog: Catalog) -> None:
    """With CASCADE, the columns of that type go too."""
    cursor.accept("IF EXISTS")
    cascades = cursor.tokens[-1].key == "CASCADE"
    for item in cursor.items():
        declared = catalog.types.pop(item.qualified()[-1].lower(), None)
        for table in catalog.tables.values() if declared and cascades else ():
            for column in list(table.node.fields):
                if declared and any(each.origin is declared.node for each in (column, *column.fields[:1])):
                    alter.drop_column(column, table.node, catalog)


def create_view(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF NOT EXISTS")
    parts, query = cursor.qualified(), cursor.rest()
    catalog.views[parts[-1].lower()] = canonical(query)
    catalog.shapes.pop(catalog.key(parts), None)
    if catalog.draft.with_past and (view := past.read_view(parts, query, catalog)):
        catalog.shapes[catalog.key(parts)] = view


def alter_view(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF EXISTS")
    name = cursor.qualified()[-1].lower()
    if not cursor.at("OWNER TO"):
        _forget_view(name, catalog)
        catalog.views[name] = f"{catalog.views.get(name, '')}; {canonical(cursor.rest())}"


def drop_view(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("IF EXISTS")
    for item in cursor.items():
        name = item.qualified()[-1].lower()
        catalog.views.pop(name, None)
        _forget_view(name, catalog)


def _forget_view(name: str, catalog: Catalog) -> None:
    catalog.shapes = {key: view for key, view in catalog.shapes.items() if key[1].lower() != name}


def use_schema(cursor: Cursor, catalog: Catalog) -> None:
    cursor.accept("TO", "=")
    names = [
        unquoted(item.peek()) if item.peek().kind is Kind.TEXT else item.qualified()[-1] for item in cursor.items()
    ]
    catalog.schema = next((name.split(",")[0].strip() for name in names if name != "$user"), "")
