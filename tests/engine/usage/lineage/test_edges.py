import pytest

from tests.engine.usage.lineage.helpers import edges

O = "sales.orders"  # noqa: E741
CASES = {
    "a filter decides rows": (
        f"SELECT user_id AS b FROM {O} WHERE amount > 1",
        "orders.user_id > b, orders.amount > rows",
    ),
    "a window's keys decide rows": (
        f"SELECT sum(amount) OVER (PARTITION BY user_id ORDER BY id) AS s FROM {O}",
        "orders.amount > s, orders.user_id > rows, orders.id > rows",
    ),
    "an unused column and an unused WITH go nowhere": (
        f"WITH a AS (SELECT * FROM {O}), b AS (SELECT 1 FROM {O} WHERE amount > 1) SELECT id FROM a",
        "orders.id > id",
    ),
    "a number groups by that column": (
        f"SELECT user_id, count(*) FROM {O} GROUP BY 1",
        "orders.user_id > user_id, orders.user_id > rows",
    ),
    "DISTINCT decides a count": (f"SELECT count(*) FROM (SELECT DISTINCT user_id FROM {O}) u", "orders.user_id > rows"),
    "EXISTS uses nothing that it selects": (
        f"SELECT EXISTS (SELECT * FROM {O} o WHERE o.id = s.k) AS e FROM stg s",
        "orders.id > rows, stg.k > rows",
    ),
    "EXCEPT only takes rows away": (f"SELECT id FROM {O} EXCEPT SELECT k FROM stg", "orders.id > id, stg.k > rows"),
    "a recursive query moves values between columns": (
        f"WITH RECURSIVE r(a, b) AS (SELECT id, user_id FROM {O} UNION ALL SELECT b, 1 FROM r) SELECT a FROM r",
        "orders.id > a, orders.user_id > a",
    ),
    "a star passes on an unknown table's columns": ("SELECT * FROM stg", "stg.* > *"),
    "a name is found through a star": ("WITH s AS (SELECT * FROM stg) SELECT x AS y FROM s", "stg.x > y"),
    "a name that two unknown tables may hold is possible": ("SELECT x FROM a, b", "a.x ? x, b.x ? x"),
    "a joined name comes from the side that has a value": (
        f"SELECT id FROM stg RIGHT JOIN {O} USING (id)",
        "orders.id > id, orders.id > rows, stg.id > rows",
    ),
    "a function's columns come from its arguments": (
        "SELECT e.value AS v FROM stg s, jsonb_each(s.doc) e",
        "stg.doc > v",
    ),
    "a query in a string is possible": (
        f"SELECT * FROM crosstab('SELECT id, user_id FROM {O}') AS t (a int)",
        "orders.* ? rows",
    ),
    "an insert goes by its list": (
        f"INSERT INTO m (a, b) SELECT id, user_id FROM {O}",
        "orders.id > a, orders.user_id > b",
    ),
    "an insert into unknown columns is possible": (f"INSERT INTO m SELECT user_id FROM {O}", "orders.user_id ? rows"),
    "an insert into known columns goes by position": (
        f"INSERT INTO {O} SELECT a, b FROM stg",
        "stg.a > id, stg.b > user_id",
    ),
    "a conflict takes the new row": (
        f"INSERT INTO m (a) SELECT user_id FROM {O} ON CONFLICT (k) DO UPDATE SET b = excluded.a",
        "orders.user_id > a, orders.user_id > b, m.k > rows",
    ),
    "an update fills what it sets": (
        f"UPDATE m SET (a, b) = (o.user_id, o.amount) FROM {O} o WHERE o.id = m.k",
        "orders.user_id > a, orders.amount > b, orders.id > rows, m.k > rows",
    ),
    "a merge fills from both of its actions": (
        f"MERGE INTO m USING {O} o ON o.id = m.k WHEN MATCHED THEN UPDATE SET a = o.amount "
        "WHEN NOT MATCHED THEN INSERT (k, b) VALUES (o.id, o.user_id)",
        "orders.amount > a, orders.id > k, orders.user_id > b, orders.id > rows, m.k > rows",
    ),
}
DIALECTS = [
    ("snowflake", f"SELECT * EXCLUDE (id, amount, account_id) RENAME (user_id AS b) FROM {O}", "orders.user_id > b"),
    ("snowflake", f"SELECT user_id + 1 AS a, a * 2 AS b FROM {O}", "orders.user_id > a, orders.user_id > b"),
    (
        "snowflake",
        f"SELECT id, row_number() OVER (ORDER BY amount) n FROM {O} QUALIFY n = 1",
        "orders.id > id, orders.amount > rows",
    ),
    ("snowflake", "SELECT f.value:sku AS sku FROM stg s, LATERAL FLATTEN(input => s.lines) f", "stg.lines > sku"),
    ("snowflake", f"INSERT ALL INTO m (a) VALUES (u) SELECT user_id u FROM {O}", "orders.user_id > a"),
    ("snowflake", f"SELECT v FROM {O} UNPIVOT (v FOR k IN (id, user_id))", "orders.id > v, orders.user_id > v"),
    ("bigquery", "SELECT l.sku FROM `p-1.d.stg` s, UNNEST(s.lines) l", "stg.lines > sku"),
    (
        "bigquery",
        f"SELECT user_id, SUM(amount) t FROM {O} GROUP BY ALL",
        "orders.user_id > user_id, orders.user_id > rows, orders.amount > t",
    ),
    ("databricks", "SELECT c FROM stg s LATERAL VIEW explode(s.lines) t AS c", "stg.lines > c"),
    (
        "databricks",
        f"MERGE INTO m USING (SELECT user_id b FROM {O}) s ON true WHEN NOT MATCHED THEN INSERT *",
        "orders.user_id > b",
    ),
    ("redshift", f"SELECT listagg(user_id, ',') AS l FROM {O}", "orders.user_id > l"),
    ("mysql", f"UPDATE {O} o JOIN m ON true SET m.b = o.user_id", "orders.user_id > b"),
    (
        "mysql",
        f"INSERT INTO m (a) SELECT user_id FROM {O} ON DUPLICATE KEY UPDATE b = VALUES(a)",
        "orders.user_id > a, orders.user_id > b",
    ),
]


@pytest.mark.parametrize("name", CASES)
def test_a_statement_gives_its_edges(name):
    sql, expected = CASES[name]
    assert edges(sql) == set(expected.split(", "))


@pytest.mark.parametrize(("dialect", "sql", "expected"), DIALECTS)
def test_each_dialects_own_forms_are_followed(dialect, sql, expected):
    assert edges(sql, dialect) == set(expected.split(", "))
