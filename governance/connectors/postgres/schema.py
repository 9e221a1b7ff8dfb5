"""The tables and views of a running PostgreSQL database, as a contract.

The catalog is printed as DDL and read as any script is, so a database and the migrations that built it agree.
"""

from collections.abc import Mapping
from typing import Any

from governance.connectors.ddl import contract_of, with_exact_paths
from governance.connectors.postgres.catalog import KINDS
from governance.connectors.postgres.session import Session
from governance.engine.contract import Contract
from governance.engine.formats.selection import Selection

_RELATIONS = """
    WITH every AS (
        SELECT c.oid, c.relkind, n.nspname, c.relname, format('%%I.%%I', n.nspname, c.relname) AS name
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT c.relispartition
          AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
          AND NOT EXISTS (
              SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'
          )
    ), named AS (
        SELECT oid FROM every WHERE %(names)s::text[] IS NULL OR lower(relname) = ANY (%(names)s::text[])
    ), chosen AS (
        SELECT * FROM every WHERE oid IN (
            TABLE named UNION SELECT confrelid FROM pg_constraint JOIN named ON conrelid = named.oid
        )
    )
"""
_TYPES = """
    SELECT CASE t.typtype
        WHEN 'e' THEN format('CREATE TYPE %%s AS ENUM (%%s)', t.oid::regtype, (
            SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
            FROM pg_enum WHERE enumtypid = t.oid))
        WHEN 'c' THEN format('CREATE TYPE %%s AS (%%s)', t.oid::regtype, (
            SELECT string_agg(format('%%I %%s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped))
        ELSE concat_ws(' ', 'CREATE DOMAIN', t.oid::regtype, 'AS', format_type(t.typbasetype, t.typtypmod),
            'DEFAULT ' || pg_get_expr(t.typdefaultbin, 0), CASE WHEN t.typnotnull THEN 'NOT NULL' END, (
            SELECT string_agg(pg_get_constraintdef(oid), ' ')
            FROM pg_constraint WHERE contypid = t.oid AND contype = 'c'))
        END
    FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace LEFT JOIN pg_class c ON c.oid = t.typrelid
    WHERE (t.typtype IN ('e', 'd') OR c.relkind = 'c') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
    ORDER BY t.oid
"""
_TABLES = """
    SELECT format('CREATE TABLE %%s (%%s) COMMENT %%L', name, (
        SELECT string_agg(concat_ws(' ',
            quote_ident(attname), format_type(atttypid, atttypmod), CASE WHEN attnotnull THEN 'NOT NULL' END,
            CASE WHEN attidentity <> '' THEN 'GENERATED ALWAYS AS IDENTITY'
                 WHEN attgenerated <> '' THEN 'GENERATED ALWAYS AS (' || pg_get_expr(adbin, adrelid) || ')'
                 ELSE 'DEFAULT (' || pg_get_expr(adbin, adrelid) || ')' END,
            'COMMENT ' || quote_literal(col_description(attrelid, attnum))), ', ' ORDER BY attnum)
        FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
        WHERE attrelid = chosen.oid AND attnum > 0 AND NOT attisdropped
    ), coalesce(obj_description(oid, 'pg_class'), '')) FROM chosen ORDER BY nspname, relname
"""
_CONSTRAINTS = """
    SELECT format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s', name, conname, pg_get_constraintdef(k.oid))
    FROM chosen JOIN pg_constraint k ON conrelid = chosen.oid
    WHERE contype IN ('p', 'u', 'f', 'c', 'x') AND conparentid = 0 AND conrelid IN (TABLE named)
    ORDER BY name, conname
"""
_INDEXES = """
    SELECT pg_get_indexdef(indexrelid) FROM chosen JOIN pg_index ON indrelid = chosen.oid
    WHERE indisunique AND indisvalid
      AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype IN ('p', 'u', 'x'))
    ORDER BY 1
"""
_KINDS_BY_NAME = "SELECT nspname, relname, relkind FROM every ORDER BY 1, 2"
_OTHER_KINDS = {**KINDS, "f": "foreign table"}


def read_schema(session: Session, only: Selection | None, place: str) -> Contract:
    """The tables and views in all schemas but the system's. No row is read."""
    names = sorted(only.names) if only and only.names is not None else None

    def rows(query: str) -> list[tuple[Any, ...]]:
        return session.rows(_RELATIONS + query, {"names": names})

    with session.transaction():
        relations = rows(_KINDS_BY_NAME)
        statements = [text for query in (_TYPES, _TABLES, _CONSTRAINTS, _INDEXES) for (text,) in rows(query)]
    kinds = {}
    for schema, name, kind in relations:
        kinds[name if schema == "public" else f"{schema}.{name}"] = _OTHER_KINDS.get(kind, "table")
    schemas = {schema for schema, name, _ in relations if only is None or only.has(name)}
    contract = contract_of(statements, kinds, _server(session, schemas), only, place)
    return with_exact_paths(contract, [(schema, name) for schema, name, _ in relations])


def _server(session: Session, schemas: set[str]) -> Mapping[str, Any]:
    """A table outside `public` also has its schema in its physical name."""
    schema = min(schemas) if len(schemas) == 1 else "public"
    place = {"host": session.host, "port": session.port, "database": session.database, "schema": schema}
    return {"server": "production", "type": "postgres", **place}
