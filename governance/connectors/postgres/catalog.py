"""What a database holds and what depends on what, printed as the DDL that pg_dump would give."""

from collections.abc import Iterator

from governance.connectors.base import Relation
from governance.connectors.postgres.session import Session

_OURS = """
    WITH schemas AS (
        SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
    ), relations AS (
        SELECT c.oid, c.relkind, c.relispartition, nspname, c.relname, format('%I.%I', nspname, c.relname) AS name
        FROM pg_class c JOIN schemas ON schemas.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm')
          AND c.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e')
    ), routines AS (
        SELECT p.oid, p.xmin, p.prokind, format('%I.%I', nspname, proname) AS name
        FROM pg_proc p JOIN schemas ON schemas.oid = p.pronamespace
        WHERE p.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_proc'::regclass AND deptype IN ('e', 'i'))
    )
"""
# A row of the catalog gets a new xmin whenever it is changed. pg_class also does at a TRUNCATE or a REFRESH.
_VERSIONS = [
    "SELECT concat_ws(' ', oid, name, relkind) FROM relations",
    "SELECT concat_ws(' ', oid, xmin, name) FROM routines",
    """SELECT concat_ws(' ', count(*), sum(hashint8extended(xmin::text::bigint, attrelid::bigint + attnum)))
       FROM pg_attribute WHERE attnum > 0 AND attrelid IN (SELECT oid FROM relations)""",
    *(
        f"SELECT concat_ws(' ', {key}, xmin) FROM {table} WHERE {owner} IN (SELECT oid FROM relations)"
        for table, key, owner in [
            ("pg_rewrite", "oid", "ev_class"),
            ("pg_trigger", "oid", "tgrelid"),
            ("pg_policy", "oid", "polrelid"),
            ("pg_constraint", "oid", "conrelid"),
            ("pg_index", "indexrelid", "indrelid"),
            ("pg_inherits", "inhrelid, inhparent", "inhrelid"),
            ("pg_publication_rel", "oid", "prrelid"),
        ]
    ),
    "SELECT concat_ws(' ', oid, xmin) FROM pg_publication",
    "SELECT concat_ws(' ', oid, xmin) FROM pg_enum",
    "SELECT concat_ws(' ', oid, xmin) FROM pg_constraint WHERE contypid <> 0",
    "SELECT concat_ws(' ', oid, xmin) FROM pg_type WHERE typtype IN ('d', 'e')",
]
_VERSIONS_SINCE_15 = ["SELECT concat_ws(' ', oid, xmin) FROM pg_publication_namespace"]

_DEFINITIONS = [
    # Lineage needs the columns in order, and not their types.
    """SELECT format('CREATE TABLE %s (%s)', name, listed) FROM relations LEFT JOIN (
           SELECT attrelid, string_agg(concat(quote_ident(attname), ' int',
               ' GENERATED ALWAYS AS (' || pg_get_expr(adbin, adrelid) || ') STORED'), ', ' ORDER BY attnum) listed
           FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum AND attgenerated <> ''
           WHERE attnum > 0 AND NOT attisdropped GROUP BY attrelid
       ) columns ON attrelid = oid WHERE relkind IN ('r', 'p', 'f')""",
    """SELECT format('ALTER TABLE %s ATTACH PARTITION %s', inhparent::regclass, name)
       FROM relations JOIN pg_inherits ON inhrelid = oid""",
    """SELECT CASE prokind WHEN 'a' THEN (
               SELECT format('CREATE AGGREGATE %s(%s) (SFUNC = %s)', name, pg_get_function_arguments(oid), aggtransfn)
               FROM pg_aggregate WHERE aggfnoid = oid)
           ELSE pg_get_functiondef(oid) END
       FROM routines""",
    """SELECT pg_get_triggerdef(t.oid) FROM pg_trigger t JOIN relations r ON r.oid = tgrelid
       WHERE NOT tgisinternal AND tgparentid = 0""",
    "SELECT pg_get_ruledef(w.oid) FROM pg_rewrite w JOIN relations r ON r.oid = ev_class WHERE rulename <> '_RETURN'",
    """SELECT concat_ws(' ', format('CREATE POLICY %I ON %s', polname, name),
           'USING (' || pg_get_expr(polqual, polrelid) || ')',
           'WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
       FROM pg_policy JOIN relations r ON r.oid = polrelid""",
    "SELECT format('CREATE PUBLICATION %I FOR ALL TABLES', pubname) FROM pg_publication WHERE puballtables",
]
_VIEWS = "SELECT oid::bigint FROM relations WHERE relkind IN ('v', 'm')"
_VIEW_DEFINITIONS = """
    SELECT concat('CREATE ', CASE relkind WHEN 'm' THEN 'MATERIALIZED ' END, 'VIEW ', oid::regclass, ' AS')
        || pg_get_viewdef(oid)
    FROM pg_class WHERE oid = ANY (%(views)s::oid[])
"""
_VIEWS_AT_ONCE = 50
_PUBLISHED = """
    SELECT concat_ws(' ', format('ALTER PUBLICATION %I ADD TABLE ONLY %s', pubname, prrelid::regclass), {more})
    FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
"""
_PUBLISHED_SINCE_15 = [
    _PUBLISHED.format(
        more="""(SELECT '(' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')' FROM pg_attribute
                 WHERE attrelid = prrelid AND attnum = ANY (prattrs::int2[])),
                'WHERE (' || pg_get_expr(prqual, prrelid) || ')'"""
    ),
    """SELECT format('ALTER PUBLICATION %I ADD TABLES IN SCHEMA %s', pubname, pnnspid::regnamespace)
       FROM pg_publication_namespace JOIN pg_publication p ON p.oid = pnpubid""",
]
_RELATIONS = """
    , parts (owner, part) AS (
        SELECT attrelid, concat_ws(' ', attnum, attname, atttypid, atttypmod, attnotnull, atthasdef, attidentity)
        FROM pg_attribute WHERE attnum > 0 AND NOT attisdropped
        UNION ALL SELECT conrelid, concat_ws(' ', oid, convalidated) FROM pg_constraint
        UNION ALL SELECT indrelid, concat_ws(' ', indexrelid, indisvalid) FROM pg_index WHERE indisunique
        UNION ALL SELECT attrelid, concat_ws(' ', attnum, version) FROM pg_attribute JOIN (
            SELECT enumtypid, enumlabel::text FROM pg_enum
            UNION ALL SELECT oid, xmin::text FROM pg_type WHERE typtype = 'd'
            UNION ALL SELECT contypid, oid::text FROM pg_constraint WHERE contypid <> 0
        ) types (type, version) ON type = atttypid
    )
    SELECT nspname, relname, relkind, coalesce(left(md5(shape::text), 12), 'empty') FROM relations LEFT JOIN (
        SELECT owner, sum(hashtextextended(part COLLATE "C", 0)) AS shape FROM parts GROUP BY owner
    ) shapes ON owner = oid
    WHERE NOT relispartition ORDER BY nspname, relname
"""
KINDS = {"v": "view", "m": "materialized view"}


def fingerprint(session: Session) -> str:
    """It changes whenever the definitions or the relations may have, and costs a fraction of reading them."""
    queries = _VERSIONS + (_VERSIONS_SINCE_15 if session.version >= 15 else [])
    every = " UNION ALL ".join(queries)
    total = 'sum(hashtextextended(version COLLATE "C", 0))::text'
    [(found,)] = session.rows(f"{_OURS} SELECT {total} FROM ({every}) versions (version)")
    return str(found)


def definitions(session: Session) -> list[str]:
    published = _PUBLISHED_SINCE_15 if session.version >= 15 else [_PUBLISHED.format(more="NULL")]
    found: list[str] = []
    for query in _DEFINITIONS + published:
        found += sorted(text for (text,) in session.rows(_OURS + query) if text)  # none for what was just dropped
    return found + sorted(_views(session))


def _views(session: Session) -> Iterator[str]:
    """Printing one locks its tables until the transaction ends, and the server's room for locks is everyone's."""
    views = [oid for (oid,) in session.rows(_OURS + _VIEWS)]
    for start in range(0, len(views), _VIEWS_AT_ONCE):
        rows = session.rows(_VIEW_DEFINITIONS, {"views": views[start : start + _VIEWS_AT_ONCE]})
        yield from (text for (text,) in rows if text)


def relations(session: Session) -> list[Relation]:
    return [
        Relation(session.database, schema, name, KINDS.get(kind, "table"), shape)
        for schema, name, kind, shape in session.rows(_OURS + _RELATIONS)
    ]
