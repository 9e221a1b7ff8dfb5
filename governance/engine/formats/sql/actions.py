"""Cuts ALTER TABLE into the actions that matter, in the order in which the database takes them."""

from collections.abc import Iterator

from governance.engine.formats.draft import Node
from governance.engine.formats.sql import constraints
from governance.engine.formats.sql.alter import give_name
from governance.engine.formats.sql.catalog import Catalog, Relation
from governance.engine.formats.sql.cursor import Cursor
from governance.engine.formats.sql.dialects import FOLDS_DOWN, MYSQL, TSQL
from governance.engine.formats.sql.lexer import Token, unquoted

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


def of_statement(cursor: Cursor) -> list[Cursor]:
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
        give_name(column, name, table, catalog)
    return left


def _stage(action: Cursor) -> int:
    if action.at("DROP"):
        return 0
    adds_constraint = action.at("ADD") and constraints.starts_constraint(Cursor(action.tokens[1:], action.dialect))
    return 2 if adds_constraint else 1
