"""Replays ALTER TABLE."""

from collections.abc import Callable, Iterator

from governance.engine.formats.draft import Node
from governance.engine.formats.sql import cascade, columns, constraints, create, doubts, losses
from governance.engine.formats.sql.catalog import Catalog, Constraint, Relation, Rule
from governance.engine.formats.sql.column_types import GENERATED, options, read_type
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood, is_template
from governance.engine.formats.sql.dialects import FOLDS_DOWN, MYSQL, SPARK, TSQL
from governance.engine.formats.sql.lexer import NAMES, Token, unquoted

Action = Callable[[Cursor, Relation, Catalog], None]

# Ownership, storage and upkeep: none of them changes what a row holds.
_SILENT = (
    "OWNER TO", "SET OWNER", "ENABLE", "DISABLE KEYS", "DISABLE TRIGGER", "DISABLE RULE", "DISABLE ROW", "FORCE",
    "NO FORCE", "CLUSTER", "SET WITHOUT", "SET TABLESPACE", "SET LOGGED", "SET UNLOGGED", "SET (", "RESET (",
    "SET ACCESS METHOD", "REPLICA IDENTITY", "VALIDATE CONSTRAINT", "CHECK CONSTRAINT",
    "ADD PARTITION", "ADD IF NOT EXISTS PARTITION", "DROP PARTITION", "DROP IF EXISTS PARTITION", "PARTITION BY",
    "TRUNCATE PARTITION", "ENGINE", "AUTO_INCREMENT", "ALGORITHM", "LOCK", "ROW_FORMAT", "SET TBLPROPERTIES",
    "UNSET TBLPROPERTIES", "SET TAG", "UNSET TAG", "SET TAGS", "REBUILD", "ALTER CONSTRAINT", "ALTER INDEX",
    "ALTER DISTKEY", "ALTER SORTKEY", "ALTER DISTSTYLE", "SET DATA_RETENTION_TIME_IN_DAYS", "SET CHANGE_TRACKING",
    "DROP CLUSTERING KEY", "ADD SEARCH OPTIMIZATION", "DEFAULT CHARSET", "DEFAULT CHARACTER SET", "KEY_BLOCK_SIZE",
    "STATS_PERSISTENT", "STATS_AUTO_RECALC", "STATS_SAMPLE_PAGES", "COMPRESSION", "ENCRYPTION", "TABLESPACE",
    "REORGANIZE PARTITION", "COALESCE PARTITION", "ANALYZE PARTITION", "OPTIMIZE PARTITION", "REMOVE PARTITIONING",
)  # fmt: skip
_SILENT_ON_COLUMN = ("SET STATISTICS", "SET STORAGE", "SET COMPRESSION", "SET (", "RESET (", "RESTART", "ENCODE")
_RESHAPING = ("ALTER", "MODIFY", "CHANGE", "RENAME")
_RESTATES_NULLABILITY = (*MYSQL, *TSQL)


def actions(cursor: Cursor) -> list[Cursor]:
    """Each action with its verb: in `DROP COLUMN a, b` the second borrows the first one's."""
    found: list[Cursor] = []
    verb: list[Token] = []
    for item in cursor.items():
        item.accept("WITH CHECK", "WITH NOCHECK")
        if not verb or cursor.dialect in (*MYSQL, "postgres") or item.at("ADD", "DROP", "ALTER", "MODIFY", "RENAME"):
            names_kind = item.peek(1).key == "COLUMN" or item.at("DROP CONSTRAINT")
            verb = item.tokens[item.position : item.position + 1 + bool(names_kind)]
            found.append(Cursor(item.rest(), cursor.dialect))
        else:
            found.append(Cursor((verb[:1] if item.at("COLUMN", "CONSTRAINT") else verb) + item.rest(), cursor.dialect))
    return [action for action in found if not _is_silent(action)]


def _is_silent(action: Cursor) -> bool:
    if action.at("TRUNCATE PARTITION ALL") or (action.at("ENGINE") and not _is_innodb(action)):
        return False
    names_a_column = action.dialect in ("postgres", *TSQL) and action.at("ADD", "DROP")  # one called partition
    return bool(action.at(*_SILENT)) and not names_a_column


def _is_innodb(action: Cursor) -> bool:
    """MySQL's other engines drop foreign keys, and some keep no rows."""
    return any(unquoted(token).lower() == "innodb" for token in action.tokens)


def in_running_order(actions: list[Cursor], table: Relation, catalog: Catalog) -> Iterator[Cursor]:
    """PostgreSQL and MySQL take a statement as a whole: drops come first and new keys last, however it is written."""
    if catalog.dialect not in (*FOLDS_DOWN, *MYSQL) or len(actions) < 2:
        yield from actions
        return
    others = sorted((action for action in actions if _stage(action)), key=_stage)
    yield from [action for action in actions if not _stage(action)]
    yield from _rename_at_once(others, table.node, catalog) if catalog.dialect in MYSQL else others


def _rename_at_once(actions: list[Cursor], table: Node, catalog: Catalog) -> list[Cursor]:
    """MySQL gives all new names together, so columns can swap them. This returns what is then left to do."""
    renames: dict[Node, str] = {}
    left = []
    for action in actions:
        probe = Cursor(action.tokens, action.dialect)
        verb = probe.accept("CHANGE COLUMN", "CHANGE", "RENAME COLUMN")
        column = catalog.find_column(table, probe.name()) if verb else None
        if not column:
            left.append(action)
            continue
        probe.accept("TO")
        rest = probe.tokens[probe.position :]
        renames[column] = probe.name()
        if verb != "RENAME COLUMN":
            left.append(Cursor([action.tokens[0]._replace(key="MODIFY", text="MODIFY"), *rest], action.dialect))
    if len({renames.get(column, column.name).lower() for column in table.fields}) < len(table.fields):
        return actions
    for column, name in renames.items():
        _give_name(column, name, table, catalog)
    return left


def _stage(action: Cursor) -> int:
    if action.at("DROP"):
        return 0
    adds_constraint = action.at("ADD") and constraints.starts_constraint(Cursor(action.tokens[1:], action.dialect))
    return 2 if adds_constraint else 1


def apply(cursor: Cursor, table: Relation, catalog: Catalog) -> None:
    verb = cursor.accept(*_ACTIONS)
    if not verb:
        raise NotUnderstood
    start = cursor.position
    before = _shapes(table) if verb in _RESHAPING else set()
    _ACTIONS[verb](cursor, table, catalog)
    if before:
        _doubt_conditional_repair(before, table, catalog)
    about_columns = verb in ("ADD", "DROP", "ALTER", "RENAME") and cursor.tokens[start].key not in ("TO", "CONSTRAINT")
    for child in table.children if about_columns else ():
        catalog.spend(200)  # a table may inherit the same column along many paths
        with catalog.draft.deeper():
            apply(Cursor(cursor.tokens, cursor.dialect), child, catalog)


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
                catalog.altered(table.node, columns.add_column(item, table, catalog, parent))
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
    _give_name(column, new, parent, catalog)


def _give_name(column: Node, name: str, parent: Node, catalog: Catalog) -> None:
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
