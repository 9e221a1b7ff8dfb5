"""What each kind of object is found to depend on."""

import pytest

from governance.engine.errors import InputError
from governance.engine.usage.catalog import Catalog
from tests.engine.usage.helpers import orders, reads, shop
from tests.engine.usage.schema.helpers import needs_in

FUNCTION = "CREATE FUNCTION bi.f() RETURNS int LANGUAGE plpgsql AS $$ {} $$;"
ON_ROWS = "CREATE FUNCTION bi.t() RETURNS trigger LANGUAGE plpgsql AS $$ {} $$;"
TRIGGER = "CREATE TRIGGER t {} ON sales.orders {} EXECUTE FUNCTION bi.t();"
AFTER = TRIGGER.format("AFTER INSERT", "FOR EACH ROW")

DEPENDS = [
    "CREATE VIEW bi.v AS SELECT status FROM sales.orders",
    "CREATE VIEW bi.v AS SELECT 1 FROM sales.orders o JOIN x.y USING (status)",
    "CREATE VIEW bi.v AS SELECT (SELECT 1 FROM x.y WHERE k = status) FROM sales.orders",
    "CREATE VIEW bi.v (a) WITH (security_barrier) AS SELECT o.status FROM sales.orders o WITH CHECK OPTION",
    "CREATE MATERIALIZED VIEW bi.v AS SELECT count(*) FROM sales.orders GROUP BY status WITH NO DATA",
    "CREATE VIEW bi.v AS SELECT ((( status FROM sales.orders",
    "CREATE TABLE sales.p PARTITION OF sales.orders DEFAULT; CREATE VIEW bi.v AS SELECT status FROM sales.p",
    "CREATE FUNCTION bi.f() RETURNS text AS 'SELECT status FROM orders' LANGUAGE sql SET search_path TO 'sales'",
    "CREATE FUNCTION bi.f() RETURNS text BEGIN ATOMIC SELECT 1; SELECT status FROM sales.orders; END",
    "CREATE FUNCTION bi.f(o sales.orders) RETURNS text LANGUAGE sql AS $$ SELECT o.status $$",
    "CREATE FUNCTION bi.f() RETURNS int LANGUAGE plpython3u AS $$ plpy.execute('SELECT status FROM sales.orders') $$",
    "CREATE FUNCTION bi.f() RETURNS text LANGUAGE sql AS 'SELECT o.status FROM sales.orders o, language c'",
    "CREATE OR REPLACE VIEW v AS SELECT status FROM sales.orders; CREATE OR REPLACE VIEW v AS SELECT 1",
    "CREATE SCHEMA bi CREATE TABLE t (a int) CREATE VIEW v AS SELECT status FROM sales.orders GRANT ALL ON v TO bi",
    "DO $$ BEGIN EXECUTE format('CREATE VIEW %I.v AS SELECT status FROM sales.orders', 'bi'); END $$",
    "CREATE FUNCTION bi.f(sales.orders) RETURNS text LANGUAGE sql AS 'SELECT $1.status'",
    'CREATE FUNCTION bi.f() RETURNS int LANGUAGE plpython3u AS $$ plpy.execute("SELECT status FROM sales.orders") $$',
    "CREATE PROCEDURE bi.p() LANGUAGE sql AS $$ INSERT INTO sales.orders (status) VALUES ('new') $$",
    FUNCTION.format("BEGIN UPDATE sales.orders SET status = 'x'; END"),
    FUNCTION.format("DECLARE s sales.orders.status%TYPE; BEGIN RETURN 1; END"),
    FUNCTION.format("DECLARE r record; BEGIN FOR r IN SELECT * FROM sales.orders LOOP PERFORM r.status; END LOOP; END"),
    FUNCTION.format("BEGIN EXECUTE 'SELECT status FROM sales.orders WHERE order_id = ' || 1; END"),
    ON_ROWS.format("BEGIN NEW.status := 'x'; RETURN NEW; END") + AFTER,
    ON_ROWS.format("BEGIN INSERT INTO log VALUES (to_jsonb(OLD) ->> 'status'); END") + AFTER,
    ON_ROWS.format("DECLARE r record; BEGIN r := NEW; PERFORM r.status; END") + AFTER,
    ON_ROWS.format("BEGIN PERFORM status FROM fresh; END")
    + TRIGGER.format("AFTER INSERT", "REFERENCING NEW TABLE AS fresh"),
    TRIGGER.format("AFTER UPDATE OF order_id, status", "FOR EACH ROW"),
    TRIGGER.format("AFTER UPDATE", "FOR EACH ROW WHEN ((old.status IS DISTINCT FROM new.status))"),
    "CREATE TRIGGER t BEFORE UPDATE ON sales.orders FOR EACH ROW EXECUTE FUNCTION moddatetime('status')",
    "CREATE POLICY p ON sales.orders FOR SELECT TO bi USING ((status <> 'secret'::text))",
    "CREATE POLICY p ON sales.orders USING (true) WITH CHECK (status IS NOT NULL)",
    "CREATE POLICY p ON x.y USING (EXISTS (SELECT FROM sales.orders o WHERE o.status = y.k))",
    "CREATE RULE r AS ON UPDATE TO sales.orders DO ALSO (NOTIFY a; INSERT INTO log VALUES (new.status))",
    "CREATE RULE r AS ON INSERT TO x.y DO INSTEAD UPDATE sales.orders SET status = new.k",
    "CREATE PUBLICATION p FOR TABLE x.y, sales.orders (order_id, status) WITH (publish = 'insert')",
    "CREATE PUBLICATION p; ALTER PUBLICATION p ADD TABLE ONLY sales.orders (order_id) WHERE ((status = 'x'))",
    "CREATE TABLE sales.orders (status text, loud text GENERATED ALWAYS AS (upper(status)) STORED)",
]


def columns(found):
    return {column: need for each in found.values() for column, need in each.items()}


@pytest.mark.parametrize("contracts", [Catalog([]), shop()], ids=["contract comes later", "contract is there"])
@pytest.mark.parametrize("script", DEPENDS)
def test_an_object_depends_on_the_column_that_it_names_and_on_no_other(script, contracts):
    found = columns(needs_in(script, contracts=contracts))
    assert found["status"] == "named"
    assert not {"amount", "*"} & found.keys()


@pytest.mark.parametrize(
    ("dialect", "script"),
    [
        ("snowflake", "create or replace secure view SHOP.BI.V(S) as select STATUS from SHOP.SALES.ORDERS;"),
        ("snowflake", "CREATE DYNAMIC TABLE bi.v TARGET_LAG = '1 hour' AS SELECT status FROM sales.orders"),
        ("snowflake", "CREATE FUNCTION bi.f() RETURNS TEXT AS 'SELECT max(status) FROM sales.orders'"),
        ("snowflake", "CREATE TASK bi.t SCHEDULE = '5 MINUTE' AS INSERT INTO x.y SELECT status FROM sales.orders"),
        (
            "bigquery",
            "CREATE VIEW `my-shop.bi.v` OPTIONS(description='x') AS SELECT status FROM `my-shop.sales.orders`",
        ),
        ("bigquery", "CREATE TABLE FUNCTION bi.f(n INT64) AS (SELECT status FROM sales.orders)"),
        ("bigquery", "CREATE ROW ACCESS POLICY p ON sales.orders GRANT TO ('user:a') FILTER USING (status = 'x')"),
        ("bigquery", "CREATE VIEW bi.a AS SELECT * FROM sales.orders; CREATE VIEW bi.b AS SELECT status FROM bi.a"),
        ("databricks", "CREATE VIEW bi.v (s COMMENT 'x') TBLPROPERTIES ('a' = 'b') AS SELECT status FROM sales.orders"),
        ("redshift", "CREATE VIEW bi.v AS SELECT status FROM sales.orders WITH NO SCHEMA BINDING"),
        (
            "mysql",
            "DELIMITER ;;\n/*!50003 CREATE*/ /*!50017 DEFINER=`a`@`b`*/ /*!50003 TRIGGER `t` BEFORE INSERT ON `orders` "
            "FOR EACH ROW BEGIN SET @a = 1; SET NEW.status = 'x'; END */;;\nDELIMITER ;\n",
        ),
        ("mysql", "DELIMITER $$\nCREATE PROCEDURE p() BEGIN SELECT 1; SELECT status FROM orders; END$$\n"),
    ],
)
def test_other_platforms_ddl_is_read(dialect, script):
    found = columns(needs_in(script, dialect))
    assert (found["status"], "amount" in found, "*" in found) == ("named", False, False)


@pytest.mark.parametrize(
    ("dialect", "script", "need"),
    [
        ("postgres", "CREATE VIEW bi.v AS SELECT * FROM sales.orders", "star"),
        ("snowflake", "CREATE VIEW bi.v AS SELECT * FROM sales.orders", "star"),
        ("bigquery", "CREATE VIEW bi.v AS SELECT * FROM sales.orders", None),
        ("redshift", "CREATE VIEW bi.v AS SELECT * FROM sales.orders WITH NO SCHEMA BINDING", None),
        ("postgres", "CREATE VIEW bi.v AS SELECT count(*) FROM sales.orders", None),
        ("postgres", "CREATE FUNCTION f() RETURNS SETOF sales.orders AS 'SELECT * FROM sales.orders'", None),
        ("postgres", "CREATE FUNCTION f() RETURNS TABLE (a int) AS 'SELECT * FROM sales.orders'", "maybe"),
        ("postgres", FUNCTION.format("BEGIN INSERT INTO sales.orders VALUES (1, 2); END"), "maybe"),
        ("postgres", ON_ROWS.format("BEGIN INSERT INTO log SELECT NEW.*; END") + AFTER, "maybe"),
        ("postgres", ON_ROWS.format("BEGIN INSERT INTO log VALUES (to_jsonb(NEW.*)); END") + AFTER, None),
        ("postgres", "CREATE PUBLICATION p FOR ALL TABLES", "maybe"),
        ("postgres", "CREATE PUBLICATION p FOR TABLES IN SCHEMA x, sales", "maybe"),
        ("postgres", "CREATE PUBLICATION p FOR TABLES IN SCHEMA x", None),
        ("postgres", "CREATE PUBLICATION p FOR TABLE sales.orders", "maybe"),
    ],
)
def test_a_star_is_a_dependency_only_where_the_removal_can_break_it(dialect, script, need):
    assert columns(needs_in(script, dialect)).get("*") == need


@pytest.mark.parametrize(
    "script",
    [
        "CREATE VIEW bi.v AS SELECT c.status FROM sales.customers c JOIN sales.orders o ON o.order_id = 1",
        "CREATE VIEW bi.v AS SELECT status FROM archive.orders",
        "CREATE TEMP VIEW v AS SELECT status FROM sales.orders",
        FUNCTION.format("BEGIN RETURN (SELECT c.status FROM sales.customers c, sales.orders o); END"),
        FUNCTION.format("BEGIN -- status\n RETURN (SELECT count(*) FROM sales.orders WHERE tags = 'status'); END"),
        ON_ROWS.format("BEGIN UPDATE sales.orders SET tags = NEW.status; END") + AFTER.replace("orders", "customers"),
    ],
)
def test_a_namesake_is_no_dependency(script):
    assert "status" not in columns(needs_in(script, contracts=shop()))


def test_a_column_that_a_view_passes_on_is_named_by_whoever_names_it():
    views = ["CREATE VIEW bi.a AS SELECT * FROM sales.orders; CREATE VIEW bi.b AS SELECT * FROM bi.a"]
    assert reads("SELECT amount FROM bi.b", views=views) == orders(evidence="star") | orders("amount")


def test_functions_that_call_each_other_are_followed_from_either_end():
    views = [
        "CREATE FUNCTION a() RETURNS int AS 'SELECT b() + amount FROM sales.orders';"
        "CREATE FUNCTION b() RETURNS int AS 'SELECT a() + order_id FROM sales.orders'"
    ]
    expected = orders("amount", "order_id", evidence="possible")
    assert reads("SELECT a()", views=views) == reads("INSERT INTO t VALUES (b())", views=views) == expected


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("SELECT 1", "No CREATE TABLE"),
        ("--\n-- PostgreSQL database dump\n--\nCREATE TABLE a (b int);", "cut short"),
        ("CREATE TABLE a (b int);\nCOMMENT ON TABLE a IS 'it;\nCREATE VIEW v AS SELECT 1;", "near line 2"),
    ],
)
def test_a_file_that_is_no_whole_dump_is_refused(script, cause):
    with pytest.raises(InputError, match=cause):
        needs_in(script)


def test_the_rows_and_client_commands_in_a_dump_hide_nothing():
    script = "\\restrict abc\nCOPY a (b) FROM stdin; \nit's\n\\. \n" + DEPENDS[0] + ";\n\\unrestrict abc\n"
    assert needs_in(script) == {"bi.v": {"status": "named"}}
