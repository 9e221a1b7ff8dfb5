"""PostgreSQL's own word on what a query reads, and a generator of queries to ask it about."""

import random

import psycopg

from tests.engine.usage.helpers import CASES

# A column is read if a view of the query depends on it, or if the query is refused to a role that lacks only it.
_SETUP = """
CREATE TABLE scratch.roles AS
SELECT format('%s_%s', current_database(), row_number() OVER ()) AS role, table_schema AS s, table_name AS t,
       column_name AS c
FROM information_schema.columns WHERE table_schema IN ('sales', 'archive');
DO $$ DECLARE r record; k record; BEGIN FOR r IN SELECT * FROM scratch.roles LOOP
  EXECUTE format('CREATE ROLE %I', r.role);
  EXECUTE format('GRANT ALL ON SCHEMA sales, archive, scratch TO %I', r.role);
  EXECUTE format('GRANT ALL ON ALL TABLES IN SCHEMA scratch TO %I', r.role);
  EXECUTE format('GRANT INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA sales, archive TO %I', r.role);
  FOR k IN SELECT DISTINCT s, t FROM scratch.roles LOOP
    EXECUTE format('GRANT SELECT (tableoid, ctid, xmin, xmax, cmin, cmax) ON %I.%I TO %I', k.s, k.t, r.role);
  END LOOP;
  FOR k IN SELECT * FROM scratch.roles WHERE role <> r.role LOOP
    EXECUTE format('GRANT SELECT (%I) ON %I.%I TO %I', k.c, k.s, k.t, r.role);
  END LOOP;
END LOOP; END $$;
CREATE FUNCTION scratch.refused(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$ DECLARE r record; BEGIN
  EXECUTE 'EXPLAIN ' || query;
  FOR r IN SELECT * FROM scratch.roles WHERE query ILIKE '%' || t || '%' LOOP BEGIN
    EXECUTE format('SET LOCAL ROLE %I', r.role);
    EXECUTE 'EXPLAIN ' || query;
    RESET ROLE;
  EXCEPTION WHEN insufficient_privilege THEN RETURN NEXT concat_ws('.', r.s, r.t, r.c); END; END LOOP;
END $$;
SET search_path = sales;
SET jit = off;
"""
_DEPENDS = """
SELECT concat_ws('.', relnamespace::regnamespace, relname, attname) FROM pg_rewrite w
JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid JOIN pg_class c ON c.oid = refobjid
JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid AND attnum > 0
WHERE ev_class = 'probe'::regclass AND relnamespace::regnamespace::text IN ('sales', 'archive')
"""


class Oracle:
    def __init__(self, connection):
        self.connection = connection
        connection.execute((CASES / "schema.sql").read_text())
        connection.execute(_SETUP)

    def reads(self, sql):
        """Raises where PostgreSQL does not accept the query."""
        refused = self.connection.execute("SELECT scratch.refused(%s)", [sql]).fetchall()
        return {name for (name,) in refused + self._depends(sql)}

    def _depends(self, sql):
        try:
            with self.connection.transaction(force_rollback=True):
                self.connection.execute(f"CREATE TEMP VIEW probe AS SELECT 1 FROM ({sql}\n) q")
                return self.connection.execute(_DEPENDS).fetchall()
        except psycopg.Error:
            return []


_TABLES = {
    "sales.orders": 'order_id customer_id status legacy_status amount discount_code created_at tags meta "ShipRegion"',
    "sales.customers": "customer_id name email country status created_at",
    "sales.order_items": "order_id product_id quantity unit_price",
    "sales.products": 'product_id name category "user"',
    "archive.orders": "order_id customer_id legacy_status amount archived_at",
    "scratch.refunds": "refund_id order_ref reason refunded",
    "scratch.flags": "order_id legacy_status flag",
}
_NAMES = ["a", "b", "c", "o", "t", "x", "status", "amount", "orders", "name", "legacy_status", "customers"]
_VALUES = [
    *["{}"] * 8,
    *["coalesce({}, {})", "{} || {}", "CASE WHEN {} > 'a' THEN {} ELSE 'it''s' END", "nullif({}, {})", "upper({})"],
    *["substring({} FROM 2 FOR length({}))", "trim(BOTH {} FROM {})", "(ARRAY[{}, {}])[1]", "format('%s', {})"],
    *["to_char(now(), {})", "date_trunc({}, now())::text", "(to_jsonb({}) ->> {})", '({} COLLATE "C")'],
    *["overlay({} PLACING {} FROM 1)", "(now() AT TIME ZONE {})::text", "ROW({}, {})::text", "greatest({}, {})"],
]
_TESTS = ["{} = {}", "{} IS DISTINCT FROM {}", "{} ILIKE {}", "{} BETWEEN {} AND 'z'", "{} IN ({}, 'x')", "{} ~* {}"]


class Generator:
    """Random queries with clashing names. Many are invalid, and PostgreSQL weeds those out."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def chance(self, share):
        return self.random.random() < share

    def statement(self):
        if self.chance(0.85):
            return self.query([], {}, 2)[0]
        table = self.pick(list(_TABLES))
        target = ("tgt", _TABLES[table].split())
        source, other = self.source([], {}, 1)
        scope, column = [target, other], self.pick(["status", "legacy_status", "name", "flag"])
        value, test = self.value(scope, {}, 1), self.test(scope, {}, 1)
        return self.pick(
            [
                f"UPDATE {table} tgt SET {column} = {value} FROM {source} WHERE {test} RETURNING {self.column(scope)}",
                f"DELETE FROM {table} tgt USING {source} WHERE {test}",
                f"INSERT INTO {table} ({column}) SELECT {self.value([other], {}, 1)} FROM {source}",
                f"MERGE INTO {table} tgt USING {source} ON {test} WHEN MATCHED THEN UPDATE SET {column} = {value}",
            ]
        )

    def query(self, outer, ctes, depth, width=None):
        if depth and self.chance(0.15):
            name, (body, columns) = self.pick(_NAMES), self.query(outer, ctes, depth - 1)
            rest, output = self.select(outer, {**ctes, name: columns}, depth - 1, width)
            return f"WITH {name} AS ({body}) {rest}", output
        if depth and self.chance(0.1):
            (one, output), (other, _) = (self.select(outer, ctes, depth - 1, width or 2) for _ in range(2))
            return f"({one}) {self.pick(['UNION', 'UNION ALL', 'EXCEPT', 'INTERSECT'])} ({other})", output
        return self.select(outer, ctes, depth, width)

    def select(self, outer, ctes, depth, width):
        sources, scope = self.joins(outer, ctes, depth)
        visible = scope * 2 + outer
        output = self.random.sample(_NAMES, width or self.random.randint(1, 3))
        selected = ", ".join(f"{self.value(visible, ctes, depth)} AS {name}" for name in output)
        if not width and self.chance(0.1):
            alias, output = self.pick(scope)
            selected = f"{alias}.*"
        sql = f"SELECT {selected} FROM {sources}"
        if self.chance(0.6):
            sql += f" WHERE {self.test(visible, ctes, depth)}"
        if self.chance(0.3):
            window = f"rank() OVER (PARTITION BY {self.column(visible)})"
            sql += f" ORDER BY {self.pick([self.pick(output), self.column(visible), window])}"
        return sql, output

    def joins(self, outer, ctes, depth):
        sql, first = self.source(outer, ctes, depth)
        scope = [first]
        for _ in range(self.pick([0, 0, 1, 1, 2])):
            lateral = depth and self.chance(0.2)
            source, added = self.source(outer + scope * bool(lateral), ctes, depth)
            source = f"LATERAL {source}" if lateral and source[0] == "(" else source
            shared = sorted(set(scope[-1][1]) & set(added[1]))
            scope.append(added)
            if shared and self.chance(0.4):
                sql += self.pick([f" JOIN {source} USING ({self.pick(shared)})"] * 5 + [f" NATURAL JOIN {source}"])
            else:
                sql += self.pick([f", {source}", f" LEFT JOIN {source} ON {self.test(scope + outer, ctes, 0)}"])
        return sql, scope

    def source(self, outer, ctes, depth):
        alias = self.pick(_NAMES)
        if depth and self.chance(0.25):
            body, columns = self.query(outer, ctes, depth - 1)
            return f"({body}) {alias}", (alias, columns)
        table = self.pick([*_TABLES, *list(ctes) * 5])
        columns = ctes.get(table) or _TABLES[table].split()
        table = table.removeprefix("sales.") if self.chance(0.3) else table
        return (f"{table} {alias}", (alias, columns)) if self.chance(0.7) else (table, (table.split(".")[-1], columns))

    def column(self, scope):
        alias, columns = self.pick(scope)
        if self.chance(0.02):
            return self.pick([alias, f"to_json({alias}.*)::text"])
        return f"{alias}.{self.pick(columns)}" if self.chance(0.5) else self.pick(columns)

    def value(self, scope, ctes, depth):
        if depth and self.chance(0.1):
            return f"({self.query(scope, ctes, depth - 1, 1)[0]})"
        return self.pick(_VALUES).format(*(f"{self.column(scope)}::text" for _ in range(2)))

    def test(self, scope, ctes, depth):
        if depth and self.chance(0.3):
            return f"EXISTS ({self.query(scope, ctes, depth - 1)[0]})"
        return self.pick(_TESTS).format(*(f"({self.value(scope, ctes, depth)})" for _ in range(2)))
