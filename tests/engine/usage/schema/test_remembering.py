"""A catalog from one push to the next."""

from datetime import timedelta
from itertools import permutations

import pytest

from governance.engine.usage.schema.remembered import OLDER_DUMP
from governance.engine.usage.schema.reports import Seen
from tests.engine.usage.helpers import scan_one
from tests.engine.usage.schema.helpers import TABLES, Fails, Source

VIEW = "CREATE OR REPLACE VIEW bi.v AS SELECT {} AS x FROM sales.orders;"
OLD, NEW = VIEW.format("status"), VIEW.format("amount")
AUDITED_DROP = "LOG:  AUDIT: SESSION,1,1,DDL,DROP VIEW,VIEW,bi.v,DROP VIEW bi.v,<not logged>"


def dbt(column, model="v"):
    """How dbt builds a view on PostgreSQL."""
    return [
        f'drop view if exists "shop"."bi"."{model}__dbt_tmp" cascade',
        "BEGIN",
        f'create view "shop"."bi"."{model}__dbt_tmp" as (select {column} as x from "shop"."sales"."orders");',
        f'alter table "shop"."bi"."{model}" rename to "{model}__dbt_backup"',
        f'alter table "shop"."bi"."{model}__dbt_tmp" rename to "{model}"',
        "COMMIT",
        f'drop view if exists "shop"."bi"."{model}__dbt_backup" cascade',
    ]


@pytest.fixture
def source():
    return Source().push(0, dump=TABLES + OLD)


def test_a_view_from_an_earlier_dump_is_followed(source):
    assert source.push(1, "SELECT x FROM bi.v").reads == {"orders.status": "named"}


def test_a_function_from_an_earlier_log_is_followed():
    source = Source().push(0, "CREATE FUNCTION f() RETURNS int AS 'SELECT amount FROM sales.orders' LANGUAGE sql")
    assert source.push(1, "SELECT f()").reads == {"orders.amount": "possible"}


def test_a_partition_from_an_earlier_dump_is_read_as_its_parent():
    source = Source().push(0, dump=TABLES + "ALTER TABLE ONLY sales.orders ATTACH PARTITION sales.p DEFAULT")
    assert source.push(1, "SELECT amount FROM sales.p").reads == {"orders.amount": "named"}


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ([NEW], {"bi.v": {"amount"}}),
        (["DROP VIEW bi.v"], {}),
        (["DROP VIEW v"], {}),
        (["DROP VIEW IF EXISTS x.y, bi.v"], {}),
        (["DROP SCHEMA bi CASCADE"], {}),
        (["DROP TABLE sales.orders CASCADE"], {}),
        (["ALTER TABLE sales.orders DROP COLUMN status CASCADE"], {}),
        (["ALTER TABLE sales.orders RENAME status TO state"], {"bi.v": {"state"}}),
        (["ALTER VIEW bi.v RENAME TO w"], {"bi.w": {"status"}}),
        (["ALTER VIEW bi.v SET SCHEMA mart"], {"mart.v": {"status"}}),
        (["ALTER SCHEMA bi RENAME TO mart"], {"mart.v": {"status"}}),
        (["BEGIN", "DROP VIEW bi.v", "COMMIT"], {}),
        (["DROP VIEW bi.v", "BEGIN", "ROLLBACK"], {}),
        (["DROP VIEW bi.v", Fails("SELECT 1 / 0")], {}),
        (dbt("amount"), {"bi.v": {"amount"}}),
    ],
)
def test_ddl_in_a_log_changes_the_catalog_once_however_often_it_is_pushed(source, statements, expected):
    assert source.push(1, *statements).needs == expected
    assert source.push(1, *statements).needs == expected


@pytest.mark.parametrize(
    "statements",
    [
        [Fails("DROP VIEW bi.v")],
        [Fails(NEW)],
        [Fails("DROP VIEW bi.v; SELECT 1 / 0")],
        ["BEGIN", "DROP VIEW bi.v", "ROLLBACK"],
        ["BEGIN", "DROP VIEW bi.v", Fails("SELECT 1 / 0"), "COMMIT"],
        ["BEGIN", "DROP VIEW bi.v", Fails("COMMIT")],
        ["BEGIN", "SAVEPOINT a", "DROP VIEW bi.v", "ROLLBACK TO a", "COMMIT"],
        ["BEGIN", "DROP VIEW bi.v"],
        ["DROP VIEW bi.v", "ROLLBACK"],  # The transaction began in the log before.
        ["BEGIN", "COMMIT AND CHAIN", "DROP VIEW bi.v", "ROLLBACK"],
        ["DO $$ BEGIN IF false THEN DROP VIEW bi.v; END IF; END $$"],
        ["CREATE FUNCTION f() RETURNS void AS $$ DROP VIEW bi.v $$ LANGUAGE sql"],
        ["DROP VIEW IF EXISTS v"],
        ["DROP VIEW other.v"],
        ["CREATE TEMP TABLE v (a int)", "DROP TABLE v"],
    ],
)
def test_ddl_that_did_not_or_may_not_take_effect_removes_nothing(source, statements):
    assert source.push(1, *statements).needs == {"bi.v": {"status"}}


@pytest.mark.parametrize(
    ("records", "is_dropped"),
    [
        (["LOG:  statement: DROP VIEW bi.v", "ERROR:  must be owner of view v"], False),
        ([AUDITED_DROP, "ERROR:  division by zero", "STATEMENT:  SELECT 1 / 0"], False),
        ([AUDITED_DROP], True),
    ],
)
def test_an_error_that_may_have_undone_a_drop_keeps_the_view(records, is_dropped):
    log = "".join(f"2027-01-05 09:00:00.000 UTC [7] etl@shop {record}\n" for record in records)
    assert bool(scan_one(log).changes) is is_dropped


@pytest.mark.parametrize(
    ("schema", "expected"),
    [("sales", {"public.v": {"status"}, "v": {"amount"}}), ("public", {"public.v": {"amount"}})],
)
def test_a_view_with_no_schema_replaces_one_in_public_only_if_there_is_no_other_schema(schema, expected):
    view = "CREATE OR REPLACE VIEW {} AS SELECT {} AS x FROM orders;"
    source = Source().push(0, dump=f"CREATE TABLE {schema}.orders (a int);" + view.format("public.v", "status"))
    assert source.push(1, view.format("v", "amount")).needs == expected


def test_ddl_in_another_database_of_the_cluster_removes_nothing(source):
    assert source.push(1, "DROP VIEW bi.v", database="shop_staging").needs == {"bi.v": {"status"}}


def test_a_cascade_takes_the_views_on_top_but_not_a_function_that_only_names_it():
    above = "CREATE VIEW bi.w AS SELECT amount FROM bi.v, sales.orders;"
    function = "CREATE FUNCTION bi.f() RETURNS int AS 'SELECT tags FROM bi.v, sales.orders' LANGUAGE sql;"
    source = Source().push(0, dump=TABLES + OLD + above + function)
    assert source.push(1, *dbt("status")).needs == {"bi.v": {"status"}, "bi.f": {"tags"}}


def test_dropping_one_function_leaves_another_of_its_name():
    function = "CREATE FUNCTION bi.f({}) RETURNS int AS 'SELECT {} FROM sales.orders' LANGUAGE sql;"
    source = Source().push(0, dump=function.format("n integer", "amount") + function.format("n text", "status"))
    assert source.push(1, "DROP FUNCTION bi.f(int)").needs == {"bi.f": {"status"}}


@pytest.mark.parametrize(
    ("create", "change"),
    [
        ("CREATE POLICY p ON sales.orders USING (status = '')", "ALTER POLICY p ON sales.orders USING (true)"),
        ("CREATE POLICY p ON sales.orders USING (status = '') WITH CHECK (true)", "DROP POLICY p ON sales.orders"),
        ("CREATE TRIGGER t AFTER UPDATE OF status ON sales.orders EXECUTE FUNCTION f()", "DROP TRIGGER t ON orders"),
        ("CREATE PUBLICATION p FOR TABLE sales.orders (status)", "DROP PUBLICATION p"),
        ("CREATE PUBLICATION p FOR TABLE sales.orders (status)", "ALTER PUBLICATION p SET TABLE sales.customers"),
        ("CREATE PUBLICATION p FOR TABLE sales.orders (status)", "ALTER PUBLICATION p DROP TABLE sales.orders"),
        ("ALTER TABLE sales.orders ADD g text GENERATED ALWAYS AS (status) STORED", "ALTER TABLE sales.orders DROP g"),
    ],
)
def test_what_belongs_to_a_table_comes_and_goes_with_its_ddl(create, change):
    source = Source().push(0, dump=TABLES)
    assert list(source.push(1, create).needs.values()) == [{"status"}]
    assert source.push(2, change).needs == {}


@pytest.mark.parametrize("step", [timedelta(seconds=1), timedelta()], ids=["spread out", "in one second"])
@pytest.mark.parametrize("order", list(permutations([1, 2, 3])))
def test_dbt_runs_may_be_pushed_in_any_order_and_again(source, order, step):
    runs = {1: dbt("status"), 2: dbt("tags"), 3: dbt("amount")}
    for day in (*order, *order):
        source.push(day, *runs[day], step=step)
    assert source.needs == {"bi.v": {"amount"}}


def test_a_view_whose_rename_was_pushed_before_its_creation_is_not_lost():
    assert Source().push(2, "ALTER VIEW bi.v RENAME TO w").push(1, OLD).needs == {"bi.w": {"status"}}


def test_a_later_dump_replaces_the_catalog_and_older_logs_do_not_undo_it():
    source = Source().push(1, OLD).push(2, dump=TABLES)
    assert source.needs == source.push(1, OLD).needs == source.push(0, NEW).needs == {}


def test_an_older_dump_does_not_undo_a_newer_one():
    source = Source().push(0, dump=TABLES).push(1, dump=TABLES + OLD).push(2, dump=TABLES, saved_on=0)
    assert (source.needs, source.warnings) == ({"bi.v": {"status"}}, [OLDER_DUMP])


@pytest.mark.parametrize("saved_on", [0, None], ids=["the same file", "a fresh checkout"])
def test_a_dump_that_is_sent_with_every_log_does_not_undo_their_ddl(saved_on):
    source = Source().push(0, dump=TABLES).push(1, OLD, dump=TABLES, saved_on=saved_on)
    assert source.push(2, dump=TABLES, saved_on=saved_on).needs == {"bi.v": {"status"}}


def test_a_dump_and_the_logs_that_come_with_it_both_count_as_either_may_be_later():
    assert Source().push(0, *dbt("tags"), *dbt("amount"), dump=TABLES + OLD).needs == {"bi.v": {"status", "amount"}}
    assert Source().push(0, "DROP VIEW bi.v", dump=TABLES + OLD).needs == {"bi.v": {"status"}}


def test_a_file_of_only_views_leaves_triggers_as_they_were():
    trigger = "CREATE TRIGGER t AFTER UPDATE OF tags ON sales.orders EXECUTE FUNCTION f();"
    source = Source().push(0, dump=TABLES + trigger + OLD).push(1, dump=NEW)
    assert source.needs == {"bi.v": {"amount"}, "t on sales.orders": {"tags"}}


def test_a_catalog_is_current_only_while_complete_logs_follow_it(source):
    assert source.push(1).catalog.gap is None
    assert source.push(3).catalog.gap.start.day == 3
    assert source.push(2).catalog.gap is None
    assert source.push(9).push(10, dump=TABLES).catalog.gap is None


def test_taking_an_import_back_brings_back_what_it_dropped_and_asks_for_a_dump(source):
    source.push(1, "DROP VIEW bi.v", batch="wrong").catalog.take_back("wrong", None)
    assert (source.needs, source.catalog.dump) == ({"bi.v": {"status"}}, None)


def test_taking_an_import_back_forgets_the_unknown_things_that_only_it_showed(source):
    source.push(1, "TABLE bi.a", batch="right").push(2, "TABLE bi.a", "TABLE bi.b", batch="wrong")
    source.catalog.take_back("wrong", None)
    assert source.unknown == {"bi.a"}


def test_merged_sources_keep_the_objects_of_both(source):
    source.catalog.merge(Source().push(1, NEW.replace("bi.v", "bi.w")).catalog)
    assert source.needs == {"bi.v": {"status"}, "bi.w": {"amount"}}


def test_no_text_of_a_definition_is_kept():
    function = """CREATE FUNCTION f() RETURNS int LANGUAGE plpgsql AS $$ BEGIN -- canary
        RAISE NOTICE 'from canary';
        EXECUTE 'SELECT amount FROM sales.orders WHERE status = ''canary'' AND order_id = ' || 1; END $$;"""
    view = "CREATE VIEW bi.v AS SELECT 'canary' FROM sales.orders /* canary */ WHERE status = 'canary';"
    source = Source().push(0, view, "SELECT 1 FROM x.y WHERE a = 'canary", dump=TABLES + function)
    assert (set(source.needs), "canary" in source.stored) == ({"f", "bi.v"}, False)


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("SELECT a FROM bi.hidden", "bi.hidden"),
        ("SELECT 1 FROM sales.orders o, hidden h", "hidden"),
        ("WITH a AS (SELECT 1) SELECT 1 FROM a JOIN (bi.v JOIN bi.hidden ON true) ON true", "bi.hidden"),
        ("SELECT order_total(1)", "order_total"),
        ("CALL bi.rebuild()", "bi.rebuild"),
        ("COPY bi.hidden TO STDOUT", "bi.hidden"),
        ("REFRESH MATERIALIZED VIEW bi.hidden", "bi.hidden"),
    ],
)
def test_a_read_of_something_unknown_is_noted_until_a_later_dump(source, query, name):
    assert source.push(1, query).unknown == {name}
    assert source.push(2, dump=TABLES).push(1, query).unknown == set()


def test_system_temporary_built_in_and_newly_made_things_are_not_unknown(source):
    source.push(
        1,
        "SELECT c.relname, pg_get_viewdef(c.oid) FROM pg_class c, information_schema.tables, pg_catalog.pg_type",
        "SELECT extract(day FROM created_at), trim(BOTH FROM status), amount::numeric(9, 2) FROM sales.orders",
        "SELECT coalesce(a, 1) IS DISTINCT FROM b, count(*) FILTER (WHERE true) OVER (), gen_random_uuid()",
        "WITH RECURSIVE t(n) AS (VALUES (1)) SELECT n FROM t, generate_series(1, 2) g(i), LATERAL (SELECT 1) x(a)",
        "INSERT INTO sales.orders (status) VALUES (lower('A')) ON CONFLICT (order_id) DO UPDATE SET tags = NULL",
        "CREATE TEMP TABLE work AS SELECT 1",
        "SELECT 1 INTO bi.copied",
        "CREATE TABLE bi.made (a int, copy text)",
        "SELECT * FROM work, bi.copied, bi.made FOR UPDATE OF work",
        "DROP TABLE bi.made",
        Fails("SELECT 1 FROM sales.ordrs"),
    )
    assert source.unknown == set()


def test_a_column_that_the_contract_lacks_is_noted_where_it_can_belong_to_nothing_else(source):
    queries = [
        "SELECT o.channel, ctid, amount AS total, to_json(o) FROM sales.orders o WHERE gift ORDER BY total",
        "SELECT elsewhere FROM sales.orders, x.y",
        Fails("SELECT typo FROM sales.orders"),
    ]
    seen = source.push(1, *queries).catalog.seen
    assert {subject.column for subject in seen if subject.seen is Seen.UNLISTED_COLUMN} == {"channel", "gift"}
