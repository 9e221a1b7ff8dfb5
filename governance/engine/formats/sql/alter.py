"""Replays one action of ALTER TABLE."""

from collections.abc import Callable

from governance.engine.formats.draft import Node
from governance.engine.formats.sql import cascade, columns, constraints, create, doubts, losses
from governance.engine.formats.sql.catalog import Catalog, Constraint, Demand, Relation, Rule
from governance.engine.formats.sql.column_types import GENERATED, options, read_type
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood, is_template
from governance.engine.formats.sql.dialects import MYSQL, SPARK, TSQL
from governance.engine.formats.sql.lexer import NAMES

Action = Callable[[Cursor, Relation, Catalog], None]

_SILENT_ON_COLUMN = ("SET STATISTICS", "SET STORAGE", "SET COMPRESSION", "SET (", "RESET (", "RESTART", "ENCODE")
_RESHAPING = ("ALTER", "MODIFY", "CHANGE", "RENAME")
_RESTATES_NULLABILITY = (*MYSQL, *TSQL)


def apply(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    verb = cursor.accept(*_ACTIONS)
    if not verb:
        raise NotUnderstood
    start = cursor.position
    before = _shapes(table) if verb in _RESHAPING else set()
    _ACTIONS[verb](cursor, table, catalog)
    if before:
        _doubt_conditional_repair(before, table, catalog)
        for column in [each for each, _, _, was_required in before if each.required and not was_required]:
            _note_required(column, table, catalog, is_added=False)
    about_columns = verb in ("ADD", "DROP", "ALTER", "RENAME") and cursor.tokens[start].key not in ("TO", "CONSTRAINT")
    for child in table.children if about_columns else ():
        catalog.spend(200)  # a table may inherit the same column along many paths
        with catalog.draft.deeper():
            apply(Cursor(cursor.tokens, cursor.dialect), child, catalog)


def _note_required(column: Node, table: Relation, catalog: Catalog, *, is_added: bool) -> None:
    """A table has no writers yet in the script that creates it."""
    if table.node.name.lower() not in catalog.made_later:
        catalog.made_required[column] = Demand(catalog.place, is_added)


def _shapes(table: Relation) -> set[tuple[Node, str, str, bool]]:
    return {(column, column.name, column.physical.lower(), column.required) for column in table.node.fields}


def _doubt_conditional_repair(before: set[tuple[Node, str, str, bool]], table: Relation, catalog: Catalog) -> None:
    """A statement under a condition is taken to run. Where it undoes an earlier change, that could hide a break."""
    catalog.spend(4 * len(before))
    after = _shapes(table)
    for column, *_ in (after - before) & catalog.former_shapes if catalog.guarded else ():
        message = f"{table.node.name}.{column.name} is put back as it was only under a condition, which is not weighed."
        table.node.unmodelled.setdefault("statements", []).append(f"conditionally restore {column.name}")
        catalog.doubt(message, doubts.of_tables([table.node.name]))
    catalog.former_shapes |= before - after


def _add(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    cursor.accept("COLUMNS", "COLUMN")
    optional = bool(cursor.accept("IF NOT EXISTS"))
    for item in cursor.listed():
        if item.at("DEFAULT") or (item.at("CONSTRAINT") and item.peek(2).key == "DEFAULT"):
            _add_default(item, table, catalog)
        elif constraints.starts_constraint(item):
            constraints.read_constraint(item, table, catalog)
        else:
            path = item.qualified()
            parent = catalog.parent_of(table, path)
            item.position -= 1
            if not catalog.find_column(parent, path[-1]):
                column = columns.add_column(item, table, catalog, parent)
                catalog.altered(table.node, column)
                catalog.unfilled[column] = catalog.place
                _note_required(column, table, catalog, is_added=True)
            elif not optional:
                raise NotUnderstood(f"{parent.name} has a column {path[-1]} already")


def _add_default(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    name = cursor.name() if cursor.accept("CONSTRAINT") else ""
    cursor.expect("DEFAULT")
    start = cursor.position
    while not cursor.at("FOR"):
        cursor.skip()
    value = cursor.since(start)
    cursor.expect("FOR")
    column = catalog.column(table.node, cursor.name())
    columns.set_default(column, value, catalog)
    table.constraints.append(Constraint(Rule.DEFAULT, name, [column]))
    catalog.constrained.add(column)


def _drop(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    cursor.accept("COLUMNS", "COLUMN")
    optional = bool(cursor.accept("IF EXISTS"))
    for item in cursor.listed():
        path = item.qualified()
        parent = catalog.parent_of(table, path)
        if not optional or is_template(path[-1]) or catalog.find_column(parent, path[-1]):
            cascade.drop_column(catalog.column(parent, path[-1]), parent, catalog, cascades=item.ends_with("CASCADE"))
        item.accept("CASCADE CONSTRAINTS", "CASCADE", "RESTRICT")
        item.finish()


def _drop_constraint(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    optional = bool(cursor.accept("IF EXISTS"))
    name = cursor.name()
    if optional and not constraints.find(table, name) and all(each.name for each in table.constraints):
        return
    if optional and not constraints.find(table, name) and catalog.dialect == "postgres":
        return  # its implied names are known, so this one is not there
    constraint = constraints.named(table, name)
    drop_constraint(constraint, table, catalog, cascades=cursor.ends_with("CASCADE"))


def drop_constraint(constraint: Constraint, table: Relation, catalog: Catalog, *, cascades: bool) -> None:
    catalog.drop_constraint(table, constraint)
    if constraint.rule is Rule.DEFAULT:
        catalog.drop_default(constraint.columns[0])
    if constraint.rule is Rule.NOT_NULL:
        constraint.columns[0].required = False
    if constraint.rule is Rule.FOREIGN and constraint.name and catalog.dialect in MYSQL:
        table.constraints.append(Constraint(Rule.INDEX, constraint.name))  # the index that it made stays
    if cascades and constraint.rule in (Rule.PRIMARY, Rule.UNIQUE):
        for other in catalog.tables.values():
            catalog.spend(1 + len(other.constraints))
            for link in [each for each in other.constraints if _rests_on(each, constraint, table)]:
                catalog.drop_constraint(other, link)


def _rests_on(link: Constraint, key: Constraint, table: Relation) -> bool:
    if link.target is not table:
        return False
    return set(link.target_columns) == set(key.columns) or (not link.target_columns and key.rule is Rule.PRIMARY)


def _drop_primary_key(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    for key in [each for each in table.constraints if each.rule is Rule.PRIMARY]:
        drop_constraint(key, table, catalog, cascades=cursor.ends_with("CASCADE"))


def _drop_index(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    """`DROP INDEX name` in MySQL, but a column called index or key elsewhere."""
    if not cursor or cursor.at("CASCADE", "RESTRICT"):
        cursor.position -= 1
        _drop(cursor, table, catalog)
    else:
        _drop_constraint(cursor, table, catalog)


def _rename(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    is_column = bool(cursor.accept("COLUMN"))
    if not is_column and cursor.peek(1).key != "TO" and cursor.accept("CONSTRAINT", "INDEX", "KEY"):
        constraint = constraints.named(table, cursor.name())
        cursor.expect("TO")
        constraint.name, constraint.implied_names = cursor.name(), ()
    elif not is_column and (cursor.accept("TO", "AS") or all(token.key != "TO" for token in cursor.tokens)):
        catalog.move(table, cursor.qualified())
    else:
        cursor.accept("IF EXISTS")
        path = cursor.qualified()
        cursor.expect("TO")
        rename_column(catalog.parent_of(table, path), path[-1], cursor.qualified()[-1], catalog)
    cursor.finish()


def rename_column(parent: Node, old: str, new: str, catalog: Catalog) -> None:
    column = catalog.column(parent, old)
    if catalog.find_column(parent, new) not in (None, column):
        raise NotUnderstood(f"{parent.name} has a column {new} already")
    give_name(column, new, parent, catalog)


def give_name(column: Node, name: str, parent: Node, catalog: Catalog) -> None:
    if name != column.name:
        catalog.vacate_column(parent, column, f"renamed to {name}, and its name is used again")
    column.rename(name)
    column.line = catalog.line


def _alter(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    for item in cursor.listed():
        item.accept("COLUMN")
        item.accept("IF EXISTS")
        path = item.qualified()
        parent = catalog.parent_of(table, path)
        alter_column(item, catalog.column(parent, path[-1]), table, catalog, parent)


def alter_column(cursor: Cursor, column: Node, table: Relation, catalog: Catalog, parent: Node) -> None:
    column.line = catalog.line
    catalog.altered(table.node, column)
    if change := cursor.accept("SET NOT NULL", "DROP NOT NULL"):
        column.required = change == "SET NOT NULL"
    elif cursor.accept("SET DEFAULT"):
        columns.set_default(column, cursor.rest(), catalog)
    elif cursor.accept("DROP DEFAULT", "DROP IDENTITY IF EXISTS", "DROP IDENTITY"):
        catalog.drop_default(column)
    elif cursor.at("ADD GENERATED", "SET GENERATED"):
        column.custom["default"] = GENERATED
        cursor.rest()
    elif cursor.accept("SET OPTIONS"):
        column.description = options(cursor.group()).get("description", column.description)
    elif cursor.at(*_SILENT_ON_COLUMN) and catalog.dialect not in MYSQL:  # there SET (...) is a type
        cursor.rest()
    elif cursor.at("SET", "DROP", "UNSET", "ADD", "REMOVE") and not cursor.at("SET DATA TYPE", "SET TYPE", "SET ("):
        raise NotUnderstood
    else:
        _redefine(cursor, column, table, catalog, parent)
    cursor.finish()


def _redefine(cursor: Cursor, column: Node, table: Relation, catalog: Catalog, parent: Node) -> None:
    is_explicit = cursor.accept("SET DATA TYPE", "SET TYPE", "TYPE")
    if is_explicit or (columns.has_type(cursor) and not cursor.at("FIRST", "AFTER")):
        start = cursor.position
        typed = read_type(cursor, catalog)
        keys = [token.key for token in cursor.tokens]
        if "USING" in keys:
            value = cursor.tokens[keys.index("USING") + 1 :]
            losses.note_using(value, column, parent, cursor.since(start), catalog)
        losses.note_retype(column, typed, catalog)
        columns.retype(column, typed)
        if catalog.dialect in (*_RESTATES_NULLABILITY, "clickhouse"):
            column.required = typed.required or _is_key(column, table)
        if catalog.dialect in MYSQL:
            column.description, column.unmodelled = "", {}
            catalog.drop_default(column)
    clauses = cursor.rest()
    end = next((at for at, token in enumerate(clauses) if token.key == "USING"), len(clauses))
    columns.read_clauses(Cursor(clauses[:end], cursor.dialect), column, table, catalog, parent)


def _is_key(column: Node, table: Relation) -> bool:
    return any(each.rule is Rule.PRIMARY and column in each.columns for each in table.constraints)


def _change(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    """MySQL and Hive give the old name, the new name and the type. Spark also uses the word for ALTER."""
    cursor.accept("COLUMN")
    if catalog.dialect in SPARK and (cursor.peek(1).key in ("TYPE", "COMMENT", "SET", "DROP", "FIRST", "AFTER", ".")):
        _alter(cursor, table, catalog)
        return
    old, new = cursor.name(), cursor.name()
    rename_column(table.node, old, new, catalog)
    column = catalog.column(table.node, new)
    catalog.altered(table.node, column)
    _redefine(cursor, column, table, catalog, table.node)


def _replace_columns(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    items = cursor.group().items()
    catalog.altered(table.node)
    table.node.fields, table.constraints = [], []
    for item in items:
        columns.add_column(item, table, catalog)


def _swap(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    other = catalog.table(cursor.qualified())
    for side in (table.node, other.node):
        for column in side.fields:
            catalog.vacate_column(side, column, "swapped for another table's")
    table.node.fields, other.node.fields = other.node.fields, table.node.fields
    table.constraints, other.constraints = other.constraints, table.constraints
    table.past_keys, other.past_keys = other.past_keys, table.past_keys


def _comment(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    holder = catalog.column(table.node, cursor.name()) if cursor.accept("COLUMN") else table.node
    cursor.accept("=")
    holder.description = cursor.text()
    cursor.finish()


def _set_options(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    table.node.description = options(cursor.group()).get("description", table.node.description)


def _attach(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    if cursor.peek().kind in NAMES and (partition := catalog.find(cursor.qualified())):
        partition.hidden = True
        table.partitions.append(partition)
        catalog.altered(partition.node)
        for column in table.node.fields:
            if source := catalog.find_column(partition.node, column.name):
                catalog.copies.setdefault(column, source)


def _detach(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    if cursor.peek().kind in NAMES and (partition := catalog.find(cursor.qualified())):
        create.detach(partition, table, catalog)


_ACTIONS: dict[str, Action] = {
    "ADD": _add,
    "DROP PRIMARY KEY": _drop_primary_key,
    **dict.fromkeys(("DROP CONSTRAINT", "DROP FOREIGN KEY", "DROP CHECK"), _drop_constraint),
    **dict.fromkeys(("DROP INDEX", "DROP KEY"), _drop_index),
    **dict.fromkeys(("DROP", "SET UNUSED"), _drop),
    "RENAME": _rename,
    **dict.fromkeys(("ALTER", "MODIFY"), _alter),
    "CHANGE": _change,
    "REPLACE COLUMNS": _replace_columns,
    "SET SCHEMA": lambda cursor, table, catalog: catalog.move(table, [cursor.name(), table.node.name]),
    "SWAP WITH": _swap,
    **dict.fromkeys(("COMMENT", "SET COMMENT"), _comment),
    "SET OPTIONS": _set_options,
    "ATTACH PARTITION": _attach,
    "DETACH PARTITION": _detach,
}
