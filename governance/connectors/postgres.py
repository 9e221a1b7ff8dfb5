"""The tables and views of a running PostgreSQL database, as a contract.

The catalog is printed as DDL and read as any script is, so a database and the migrations that built it agree.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from governance.engine.contract import Contract
from governance.engine.errors import InputError, MissingExtra
from governance.engine.formats import sql
from governance.engine.formats.odcs import read_contract
from governance.engine.formats.selection import Selection

TIMEOUT_SECONDS = 10

_RELATIONS = """
    WITH every AS (
        SELECT c.oid, c.relkind, n.nspname, c.relname, format('%%I.%%I', n.nspname, c.relname) AS name
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT c.relispartition
          AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
          AND (cardinality(%(schemas)s::text[]) = 0 OR n.nspname = ANY (%(schemas)s::text[]))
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
_KINDS_BY_NAME = "SELECT nspname || '.' || relname, relkind FROM every"
_KINDS = {"v": "view", "m": "materialized view"}
_KEYED = ("r", "p")  # views and foreign tables can have no key


def read_database(url: str, *, schemas: Sequence[str] = (), only: Selection | None = None) -> Contract:
    """The tables and views in these schemas, or in all but the system's. No row is read."""
    try:
        import psycopg
    except ImportError:
        raise MissingExtra("postgres", "Reading a PostgreSQL database") from None
    settings = _settings(url)
    place = f"postgresql://{settings.get('host', '')}/{settings.get('dbname', '')}"
    try:
        with psycopg.connect(**settings) as connection:
            script, kinds = _catalog(connection, list(schemas), only, place)
    except psycopg.Error as error:
        cause = " ".join(str(error).split())
        cause = cause.replace(settings["password"], "***") if settings.get("password") else cause
        raise InputError(f"Cannot read this database: {cause}", file=place) from None
    return _contract(script, kinds, only, place)


def _settings(url: str) -> dict[str, Any]:
    from psycopg import Error
    from psycopg.conninfo import conninfo_to_dict

    # A password with a bare @ or / is read as part of the host or the path, which messages would then repeat.
    after_scheme = url.partition("://")[2]
    is_ambiguous = after_scheme.count("@") > 1 or "/" in after_scheme.rpartition("@")[0]
    try:
        if not is_ambiguous:
            return {"connect_timeout": TIMEOUT_SECONDS, **conninfo_to_dict(url)}
    except (Error, ValueError):
        pass  # libpq's message quotes the address, password and all
    raise InputError(
        "This is not a PostgreSQL address. Write it like postgresql://user:password@host:5432/database, "
        "with any @, / or % in the password percent-encoded."
    )


def _catalog(connection: Any, schemas: list[str], only: Selection | None, place: str) -> tuple[str, dict[str, str]]:
    names = sorted(only.names) if only and only.names is not None else None

    def rows(query: str) -> Iterator[Any]:
        return iter(connection.execute(_RELATIONS + query, {"schemas": schemas, "names": names}))

    connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
    connection.execute("SET LOCAL search_path = pg_catalog; SET LOCAL standard_conforming_strings = on")
    connection.execute(f"SET LOCAL statement_timeout = '{6 * TIMEOUT_SECONDS}s'")
    found = {schema for (schema,) in rows("SELECT DISTINCT nspname FROM every")}
    if empty := [schema for schema in schemas if schema not in found]:
        raise InputError(f"There is no table or view in the schema {empty[0]}.", file=place)
    if not found:
        raise InputError("There is no table or view in this database.", file=place)
    statements = [statement for query in (_TYPES, _TABLES, _CONSTRAINTS, _INDEXES) for (statement,) in rows(query)]
    return ";\n".join(statements), dict(rows(_KINDS_BY_NAME))


def _contract(script: str, kinds: dict[str, str], only: Selection | None, place: str) -> Contract:
    if not any(only is None or only.has(name) for name in kinds):
        return Contract(slug="database", dialect="postgres", format="sql", file=place)
    imported = sql.read(script, file=place, dialect="postgres", only=only)
    contract = read_contract(imported.document, file=place, by_table=only is not None)
    tables = []
    for written, table in zip(imported.document["schema"], contract.tables, strict=True):
        kind = kinds.get(table.physical_name or f"public.{table.name}", "")
        if kind in _KINDS:
            written["physicalType"] = _KINDS[kind]
            table = replace(table, physical_type=_KINDS[kind])
        tables.append(replace(table, shows_keys=kind in _KEYED))
    warnings = tuple(replace(each, line=None) for each in imported.warnings)
    return replace(contract, tables=tuple(tables), format="sql", warnings=warnings)
