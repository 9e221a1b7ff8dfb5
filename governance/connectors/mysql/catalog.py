"""What a server holds. A view or a routine in any database that we can see may read ours."""

from collections import defaultdict

from governance.connectors.base import Relation
from governance.connectors.ddl import contract_of
from governance.connectors.mysql.address import Address
from governance.connectors.mysql.session import Session, quoted
from governance.engine.contract import Contract
from governance.engine.formats.selection import Selection

_NOT_SYSTEM = "NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')"
_TABLES = f"""
    SELECT table_schema, table_name FROM information_schema.tables
    WHERE table_schema {_NOT_SYSTEM} AND table_type NOT IN ('VIEW', 'TEMPORARY')
"""
_COLUMNS = f"""
    SELECT table_schema, table_name, column_name,
        IF(extra REGEXP '(VIRTUAL|STORED) GENERATED', generation_expression, '')
    FROM information_schema.columns WHERE table_schema {_NOT_SYSTEM} ORDER BY ordinal_position
"""
_VIEWS = f"""
    SELECT table_schema, table_name, view_definition FROM information_schema.views
    WHERE table_schema {_NOT_SYSTEM} AND view_definition <> ''
"""
_ROUTINES = f"""
    SELECT routine_schema, routine_name, routine_type, routine_definition FROM information_schema.routines
    WHERE routine_schema {_NOT_SYSTEM} AND routine_definition <> ''
"""
_TRIGGERS = f"""
    SELECT trigger_schema, trigger_name, action_timing, event_manipulation, event_object_table, action_statement
    FROM information_schema.triggers WHERE trigger_schema {_NOT_SYSTEM} AND action_statement <> ''
"""
# A table's name is compared as bytes, since two may differ only in case.
_KINDS = """
    SELECT table_name, IF(table_type = 'VIEW', 'view', 'table') FROM information_schema.tables
    WHERE table_schema = DATABASE() AND table_type NOT IN ('SEQUENCE', 'TEMPORARY')
"""
_PARTS = """
    SELECT MIN(table_name), SUM(CRC32(CONCAT_WS(' ', {parts}))) FROM information_schema.{table}
    WHERE table_schema = DATABASE() GROUP BY CAST(table_name AS BINARY)
"""
_SHAPES = [
    _PARTS.format(table="columns", parts="ordinal_position, column_name, column_type, is_nullable, column_default"),
    _PARTS.format(table="key_column_usage", parts="constraint_name, column_name, referenced_table_name"),
    _PARTS.format(table="table_constraints", parts="constraint_name, constraint_type"),
]
_REFERENCES = """
    SELECT table_name, referenced_table_name FROM information_schema.key_column_usage
    WHERE table_schema = DATABASE() AND referenced_table_schema = DATABASE()
"""
_VIEW_COLUMNS = """
    SELECT column_name, column_type, is_nullable FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = %s ORDER BY ordinal_position
"""


def definitions(session: Session) -> list[str]:
    columns = defaultdict(list)  # Lineage needs them in order, and not their types.
    for schema, table, column, expression in session.rows(_COLUMNS):
        generated = f" GENERATED ALWAYS AS ({expression})" if expression else ""
        columns[schema, table].append(f"{quoted(column)} int{generated}")
    found = [f"CREATE TABLE {_name(*table)} ({', '.join(columns[table])})" for table in session.rows(_TABLES)]
    found += [f"CREATE VIEW {_name(schema, name)} AS {query}" for schema, name, query in session.rows(_VIEWS)]
    for schema, name, kind, body in session.rows(_ROUTINES):
        # A function and a procedure may share a name, so they are given different arguments.
        head = "(of_function int) RETURNS int" if kind == "FUNCTION" else "()"
        found.append(f"CREATE {'FUNCTION' if kind == 'FUNCTION' else 'PROCEDURE'} {_name(schema, name)}{head} {body}")
    for schema, name, when, event, table, body in session.rows(_TRIGGERS):
        found.append(
            f"CREATE TRIGGER {_name(schema, name)} {when} {event} ON {_name(schema, table)} FOR EACH ROW {body}"
        )
    return sorted(found)


def _name(schema: str, name: str) -> str:
    return f"{quoted(schema)}.{quoted(name)}"


def relations(session: Session) -> list[Relation]:
    """A MySQL database is what a query, and so Forewarn, calls a schema."""
    shapes: defaultdict[str, int] = defaultdict(int)
    for query in _SHAPES:
        for table, shape in session.rows(query):
            shapes[table] += int(shape)
    return [
        Relation("", session.database, name, kind, f"{shapes[name]:x}") for name, kind in sorted(session.rows(_KINDS))
    ]


def read_schema(session: Session, only: Selection | None, address: Address) -> Contract:
    """With the tables that the chosen ones refer to. No row is read."""
    kinds = dict(sorted(session.rows(_KINDS)))
    chosen = {name for name in kinds if only is None or only.has(name)}
    chosen |= {target for table, target in session.rows(_REFERENCES) if table in chosen}
    statements = [_created(session, name, kind) for name, kind in kinds.items() if name in chosen]
    place = {"host": address.host, "port": address.port, "database": session.database}
    return contract_of(statements, kinds, {"server": "production", "type": "mysql", **place}, only, address.place)


def _created(session: Session, name: str, kind: str) -> str:
    if kind == "table":
        return str(session.run(f"SHOW CREATE TABLE {quoted(name)}")[0][1])
    columns = [
        f"{quoted(column)} {written}{' NOT NULL' if is_nullable == 'NO' else ''}"
        for column, written, is_nullable in session.rows(_VIEW_COLUMNS, [name])
    ]
    return f"CREATE TABLE {quoted(name)} ({', '.join(columns)})"
