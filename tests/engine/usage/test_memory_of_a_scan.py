"""What a scan remembers from earlier records must never hide a read in a later one."""

import random
from collections import Counter

import pytest

from governance.engine.usage.catalog import Catalog, Place
from governance.engine.usage.sql.analyser import Analyser
from tests.engine.usage.helpers import contract, counted, generic, orders, reads, scan_one, shop
from tests.engine.usage.test_shortcuts import record

VIEW = "CREATE OR REPLACE VIEW bi.v AS SELECT {} AS x FROM sales.orders"
ODD_NAMES = ["7d_active", "30d_active", "a 1", "a 2", "it's", "a$1", "a$2", "n1", "n2", "x--y", "list"]
ADDRESS = {"name": "address", "logicalType": "object", "properties": [{"name": "city"}, {"name": "zip"}]}


def odd_catalog():
    columns = [*({"name": name} for name in ODD_NAMES), ADDRESS]
    return Catalog.build([("s", 1, contract("s", [{"name": "t", "properties": columns}]))])


def last_reads(*messages, **options):
    """Of the last statement alone. A pair is a statement that fails."""
    log = ""
    for each in messages[:-1]:
        log += record(f"statement: {each if isinstance(each, str) else each[0]}")
        log += "" if isinstance(each, str) else record(each[1], severity="ERROR", failed=each[0])
    rows = scan_one(log + record(f"statement: {messages[-1]}", second=86_400), **options).rows
    return {f"{row.contract}.{row.field}": row.evidence for row in rows if row.day.day == 6}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("SELECT 1 amount FROM sales.orders", "SELECT /* hint */ amount FROM sales.orders"),
        ("SELECT 'a' amount FROM sales.orders", "SELECT -- a\n amount FROM sales.orders"),
        ("CALL export(1)", "CALL export('sales.orders')"),
        ("DO $$ BEGIN PERFORM 1; END $$", "DO $$ BEGIN PERFORM amount FROM sales.orders; END $$"),
        ("SELECT * FROM sales.customers", 'SELECT amount FROM sales.U&"\\006Frders"'),
    ],
)
def test_a_query_is_not_taken_for_one_that_looks_alike(first, second):
    assert "sales.orders.amount" in last_reads(first, first, second)


@pytest.mark.parametrize("dialect", ["mysql", "databricks"])
def test_digits_that_begin_a_name_are_no_number(dialect):
    log = generic(*(f"SELECT 1, {days}d_active FROM t" for days in (7, 7, 30)))
    assert {row.field: row.count for row in scan_one(log, odd_catalog(), dialect=dialect).rows} == {
        "t.7d_active": 2,
        "t.30d_active": 1,
    }


@pytest.mark.parametrize(("dialect", "quote"), [("postgres", '"'), ("snowflake", '"'), ("mysql", "`")])
def test_a_query_reads_the_same_after_any_others_as_alone(dialect, quote):
    pieces = [*(quote + name + quote for name in ODD_NAMES), "n1", "n2", "a$1", "a$2", "1", "2", "1, 2", "'a'", "'n1'"]
    pieces += [
        "$$n1$$",
        "$a$'$a$",
        "E'\\''",
        "/* 1 */",
        "/* ' */",
        "-- '\n",
        "address",
        "address->'city'",
        "address->0",
    ]
    pieces += ["address->'zip'", "address->'x'", ",", ",", "||"]
    chance, catalog, log, alone = random.Random(1), odd_catalog(), "", Counter()
    for _ in range(250):
        query = f"SELECT {' '.join(chance.choices(pieces, k=chance.randint(1, 3)))} FROM t"
        log += generic(query)
        for read in Analyser(catalog).analyse(query, Place(dialect))[0].reads:
            alone["finance", f"s.{read.field}", read.evidence] += 1
    assert counted(scan_one(log, catalog, dialect=dialect)) == alone


def test_a_view_that_is_replaced_reads_only_what_it_now_names():
    steps = ["BEGIN", VIEW.format("amount"), "SELECT x FROM bi.v", VIEW.format("status"), "COMMIT", "BEGIN", "ROLLBACK"]
    assert last_reads(*steps, "SELECT x FROM bi.v") == orders("status")


@pytest.mark.parametrize(
    "steps",
    [
        [(VIEW.format("status"), "permission denied")],
        ["BEGIN", VIEW.format("status"), "ROLLBACK"],
        ["BEGIN", VIEW.format("status"), ("SELECT 1 / 0", "division by zero"), "COMMIT"],
    ],
)
def test_a_replacement_that_is_undone_leaves_the_old_reads_possible(steps):
    assert "sales.orders.amount" in last_reads(VIEW.format("amount"), *steps, "SELECT x FROM bi.v")


@pytest.mark.parametrize("first", [VIEW.format("status"), "CREATE VIEW bi.v AS SELECT 1 AS x"])
def test_a_view_follows_a_change_in_the_one_that_it_is_built_on(first):
    above = ["CREATE VIEW bi.w AS SELECT x FROM bi.v", "CREATE VIEW bi.z AS SELECT x FROM bi.w", "TABLE bi.z"]
    assert "sales.orders.amount" in last_reads(first, *above, VIEW.format("amount"), "TABLE bi.z")


def test_a_view_is_followed_to_another_schema():
    assert last_reads(VIEW.format("amount"), "ALTER VIEW bi.v SET SCHEMA mart", "TABLE mart.v") == orders("amount")


@pytest.mark.parametrize(
    "script",
    [
        "SELECT set_config('search_path', '', false); CREATE FUNCTION bi.f() AS $$ SELECT email FROM customers $$",
        "CREATE FUNCTION bi.f() RETURNS text BEGIN ATOMIC SELECT 1; SELECT email FROM sales.customers; END; SELECT 1",
        "CREATE FUNCTION bi.f() AS 'SELECT email FROM sales.customers'; CREATE FUNCTION bi.f(int) AS 'SELECT 1'",
    ],
)
def test_a_call_may_read_all_that_a_function_of_that_name_does(script):
    assert last_reads(script, "SELECT bi.f()") == {"sales.customers.email": "possible"}


def test_defining_a_function_that_sets_the_search_path_does_not_set_it():
    function = "CREATE FUNCTION f() AS $$ BEGIN SET search_path = archive; END $$"
    assert last_reads("SET search_path = sales", function, "SELECT amount FROM orders") == orders("amount")


def test_views_are_found_in_a_mysql_dump():
    dump = "/*!50001 CREATE ALGORITHM=UNDEFINED */\n/*!50001 VIEW `v` AS select `amount` from `sales`.`orders` */;"
    assert reads("SELECT * FROM v", "mysql", views=[dump]) == orders("amount")


@pytest.mark.parametrize(
    "steps",
    [
        ["BEGIN", "SET search_path = archive", ("SELECT 1 / 0", "division by zero"), "COMMIT"],
        ["BEGIN", "SET search_path = archive", "ROLLBACK"],
        ["SET search_path = $$sales$$"],
    ],
)
def test_a_search_path_that_is_in_doubt_hides_no_table(steps):
    assert "sales.orders.amount" in last_reads(*steps, "SELECT amount FROM orders")


def test_a_search_path_set_in_a_log_without_sessions_may_be_any_querys():
    log = generic("SET search_path = archive", "SELECT amount FROM orders")
    assert {row.contract for row in scan_one(log, search_path=("sales",)).rows} == {"sales", "archive"}


def test_a_schema_may_be_written_with_its_database():
    rows = scan_one(generic("SELECT amount FROM orders", schema="SHOP.SALES"), shop()).rows
    assert [(row.contract, row.evidence) for row in rows] == [("sales", "named")]


@pytest.mark.parametrize(
    "definition",
    [
        "CREATE TABLE sales.y2027 PARTITION OF sales.orders FOR VALUES FROM (1) TO (9)",
        "CREATE TABLE sales.y2027 (extra int) INHERITS (sales.orders)",
        "ALTER TABLE ONLY sales.orders ATTACH PARTITION sales.y2027 FOR VALUES IN (1)",
    ],
)
def test_a_query_on_a_partition_reads_its_parents_fields(definition):
    assert reads(definition) == {}
    assert reads("SELECT amount FROM y2027", views=[definition]) == orders("amount")
