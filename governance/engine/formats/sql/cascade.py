"""Drops an object, and with CASCADE all that depends on it, as PostgreSQL does."""

from governance.engine.formats.draft import Node
from governance.engine.formats.sql import doubts, views
from governance.engine.formats.sql.catalog import Catalog, Relation, Rule, View
from governance.engine.formats.sql.dialects import FOLDS_DOWN, MYSQL
from governance.engine.formats.sql.lexer import names_in


def drop_table(table: Relation, catalog: Catalog, *, cascades: bool) -> None:
    if catalog.tables.get(catalog.key_of(table)) is not table:
        return
    catalog.vacate(table, "dropped and made again")
    catalog.dropped.append(table)
    for child in (*table.children, *table.partitions):
        drop_table(child, catalog, cascades=cascades)
    for other in catalog.tables.values():
        catalog.spend(1 + len(other.constraints))
        for key in [each for each in other.constraints if each.target is table]:
            catalog.drop_constraint(other, key)
    if cascades or (catalog.dialect in FOLDS_DOWN and _bears_a_view(table, catalog)):
        _drop_what_rests_on(table, catalog)


def _bears_a_view(table: Relation, catalog: Catalog) -> bool:
    """PostgreSQL would refuse the drop. It is not taken to leave the view standing."""
    catalog.spend(len(catalog.views))
    return any(view.relations == [table] for view in catalog.views.values())


def drop_view(view: View, catalog: Catalog, *, cascades: bool) -> None:
    if catalog.views.get(catalog.key_of(view.table)) is view:
        views.forget(view, catalog)
        if cascades:
            _drop_what_rests_on(view.table, catalog)


def _drop_what_rests_on(relation: Relation, catalog: Catalog) -> None:
    catalog.spend(len(catalog.views))
    for view in [each for each in catalog.views.values() if relation in each.relations]:
        drop_view(view, catalog, cascades=True)
    name = relation.node.name.lower()
    if catalog.dialect in FOLDS_DOWN and name not in catalog.types and not catalog.is_a_relation(name):
        _drop_columns_of_type(name, None, catalog)  # a table is also the type of its rows
        _drop_routines_that_name(name, catalog)


def drop_column(column: Node, parent: Node, catalog: Catalog, *, cascades: bool) -> None:
    if column not in parent.fields:
        return
    catalog.vacate_column(parent, column, "dropped and added again")
    parent.fields.remove(column)
    for table in catalog.tables.values() if column in catalog.constrained else ():
        catalog.spend(1 + len(table.constraints))
        for each in [each for each in table.constraints if column in each.columns or column in each.target_columns]:
            if catalog.dialect in MYSQL and each.rule in (Rule.PRIMARY, Rule.UNIQUE) and len(each.columns) > 1:
                each.columns.remove(column)  # MySQL keeps the key, over the columns that are left
            else:
                catalog.drop_constraint(table, each)
    for other in list(parent.fields):
        if other in catalog.expressions and column in catalog.expressions[other].computed_from:
            drop_column(other, parent, catalog, cascades=cascades)
    for view in list(catalog.views.values()):
        catalog.spend(1 + len(view.rests_on) // 10)
        is_sure = catalog.dialect in FOLDS_DOWN and len(view.relations) == 1
        if (cascades or is_sure) and any(used is column for _, used, _ in view.rests_on):
            drop_view(view, catalog, cascades=True)


def drop_type(name: str, catalog: Catalog, *, cascades: bool) -> None:
    declared = catalog.types.pop(name, None)
    if not cascades:
        return
    _drop_columns_of_type(name, declared.node if declared else None, catalog)
    _drop_routines_that_name(name, catalog)
    drop_users(f"::{name}", catalog)


def _drop_columns_of_type(name: str, declared: Node | None, catalog: Catalog) -> None:
    holders = [table.node for table in catalog.tables.values()]
    for other_name, other in list(catalog.types.items()):
        if _is_of_type(other.node.fields[0], name, declared):
            drop_type(other_name, catalog, cascades=True)
        elif other.node.fields[0].physical == "struct":
            holders.append(other.node.fields[0])
    for holder in holders:
        catalog.spend(len(holder.fields))
        for column in [each for each in holder.fields if _is_of_type(each, name, declared)]:
            drop_column(column, holder, catalog, cascades=True)


def _is_of_type(column: Node, name: str, declared: Node | None) -> bool:
    while column.origin is None and column.logical == "array" and column.fields:
        column = column.fields[0]
    if column.origin is not None:
        return column.origin is declared
    return column.physical.partition("(")[0].lower() == name


def _drop_routines_that_name(name: str, catalog: Catalog) -> None:
    catalog.spend(len(catalog.routines))
    for routine in [each for each, held in catalog.routines.items() if name in held.depends_on]:
        drop_routine(routine, catalog, cascades=True)


def drop_routine(name: str, catalog: Catalog, *, cascades: bool) -> None:
    catalog.routines.pop(name, None)
    if cascades:
        drop_users(f"{name}(", catalog)
        _drop_routines_that_name(name, catalog)


def reach_of_routine(name: str, catalog: Catalog) -> doubts.Reach:
    """The tables and views that would lose something if a routine of this name were dropped with CASCADE."""
    use = f"{name}("
    if any(name in each.depends_on for other, each in catalog.routines.items() if other != name):
        return doubts.ANYWHERE
    if any(_makes_use(each, use, catalog) for each in catalog.types.values()):
        return doubts.ANYWHERE
    users = [each for each in catalog.tables.values() if _makes_use(each, use, catalog)]
    users += [each.table for each in catalog.views.values() if use in each.names]
    for user in users:  # the list grows
        catalog.spend(len(catalog.views))
        users += [each.table for each in catalog.views.values() if user in each.relations and each.table not in users]
    return doubts.of_tables(each.node.name for each in users)


def _makes_use(table: Relation, use: str, catalog: Catalog) -> bool:
    catalog.spend(len(table.node.fields) + len(table.constraints))
    expressions = filter(None, map(catalog.expressions.get, table.node.fields))
    in_columns = any(use in each.names for each in expressions)
    return in_columns or any(use in names_in(each.body) for each in table.constraints)


def drop_users(use: str, catalog: Catalog) -> None:
    """Drop the views, computed columns, defaults and checks that make this use of a name. See `names_in`."""
    for view in [each for each in catalog.views.values() if use in each.names]:
        drop_view(view, catalog, cascades=True)
    for table in (*catalog.tables.values(), *catalog.types.values()):
        catalog.spend(len(table.node.fields) + len(table.constraints))
        for constraint in [each for each in table.constraints if each.body and use in names_in(each.body)]:
            catalog.drop_constraint(table, constraint)
        for column in list(table.node.fields):
            expression = catalog.expressions.get(column)
            if expression and use in expression.names and expression.is_formula:
                drop_column(column, table.node, catalog, cascades=True)
            elif expression and use in expression.names:
                catalog.drop_default(column)
                catalog.altered(table.node, column)


def drop_schema(name: str, catalog: Catalog) -> None:
    schema = catalog.key([name, ""])[0]
    for table in [each for key, each in catalog.tables.items() if key[0] == schema]:
        drop_table(table, catalog, cascades=True)
    for view in [each for key, each in catalog.views.items() if key[0] == schema]:
        drop_view(view, catalog, cascades=True)
    for kind, member in [each for each, home in catalog.homes.items() if home == schema]:
        del catalog.homes[kind, member]
        if kind == "TYPE":
            drop_type(member, catalog, cascades=True)
        elif kind == "ROUTINE":
            drop_routine(member, catalog, cascades=True)
        elif kind == "SEQUENCE":
            drop_users(f"'{member}", catalog)
    drop_users(f"{name.lower()}.", catalog)
