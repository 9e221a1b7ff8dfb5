"""Inputs that could make a field look unused while it is read."""

import csv
import io
import json

import pytest

from governance.engine.usage.catalog import Catalog
from tests.engine.usage.helpers import CASES, contract, counted, generic, orders, reads, scan_one

SQL = "SELECT amount FROM sales.orders"
AT = "2027-01-05 09:30:00"
NAMED = ("finance", "sales.orders.amount", "named")
POSSIBLE = ("finance", "sales.orders.amount", "possible")


def table(header, *rows):
    text = io.StringIO()
    csv.writer(text).writerows([header.split(), *rows])
    return text.getvalue()


def stderr(*messages):
    return "".join(f"{AT} UTC [7] finance@shop LOG:  {message}\n" for message in messages)


@pytest.mark.parametrize(
    "write",
    ["BEGIN; UPDATE t SET a = 1; COMMIT", "SET x = 1; DROP TABLE t", "COPY t FROM '/data'", "/* a */ EXECUTE p"],
)
def test_a_log_of_only_writes_proves_no_silence(write):
    assert not scan_one(stderr(f"statement: {write}")).proves_silence


@pytest.mark.parametrize("read", ["SELECT 'update' FROM t FOR UPDATE", "COPY t TO STDOUT", "BEGIN"])
def test_one_statement_that_is_no_write_shows_that_all_are_logged(read):
    assert scan_one(stderr(f"statement: {read}")).proves_silence


def test_the_time_while_logging_was_off_is_not_covered():
    steps = [f"statement: {SQL}", *(f'parameter "log_statement" changed to "{to}"' for to in ("none", "all"))]
    log = "".join(stderr(step).replace("09:", f"1{hour}:") for hour, step in enumerate([*steps, steps[0]]))
    assert [(start.hour, end.hour) for start, end in scan_one(log).covered] == [(10, 11), (12, 13)]


def test_a_continuation_that_lost_its_tab_is_still_a_possible_read():
    assert POSSIBLE in counted(scan_one(stderr("statement: SELECT amount\nFROM sales.orders", "statement: SELECT 1")))


def test_a_query_with_a_garbled_time_is_still_a_possible_read():
    assert counted(scan_one(generic("SELECT 1") + generic(SQL, time="####")))[POSSIBLE] == 1


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("redshift-query-history", table("userid query querytxt starttime", ["finance", 81, SQL + "   ", AT])),
        ("bigquery-jobs", table("creation_time start_time user_email query", [f"{AT}.1 UTC", "", "finance", SQL])),
        ("snowflake-query-history", table("QUERY_TEXT USER_NAME START_TIME", [SQL, "finance", "1799141400.388"])),
        (
            "mysql-general-log",
            table(
                "event_time user_host thread_id command_type argument",
                [AT, "finance[finance] @ h []", 1, "Query", "USE archive"],
                [AT, "finance[finance] @ h []", 1, "Init DB", "sales"],
                [AT, "finance[finance] @ h []", 1, "Prepare", "SELECT amount FROM orders"],
                [AT, "finance[finance] @ h []", 1, "Execute", "SELECT amount FROM orders"],
            ),
        ),
    ],
)
def test_an_export_of_every_column_is_read(kind, text):
    result = scan_one(text)
    assert (result.format, counted(result), result.proves_silence) == (kind, {NAMED: 1}, True)


def test_a_numeric_user_is_a_login():
    text = json.dumps([{"user_id": 104, "start_time": AT, "query_text": SQL}])
    assert counted(scan_one(text)) == {("104", *NAMED[1:]): 1}


@pytest.mark.parametrize("header", ["START_TIME USER_NAME QUERY_TEXT", "start_time executed_by statement_text"])
def test_an_export_that_lacks_the_text_of_its_queries_proves_no_silence(header):
    result = scan_one(table(header, [AT, "finance", SQL], [AT, "risk", ""]))
    assert (counted(result), result.covered) == ({NAMED: 1}, ())


def test_a_query_column_that_holds_no_sql_proves_no_silence():
    assert scan_one(generic(*(f"query {number}" for number in range(20)))).covered == ()


def test_text_that_the_warehouse_cut_is_possible_and_warned_of():
    result = scan_one(table("start_time usename query_text", [AT, "finance", ("SELECT amount" + ", 1" * 2000)[:4000]]))
    assert POSSIBLE in counted(result)
    assert "cut short" in result.warnings[0]


def test_labels_are_read_as_the_console_saves_them():
    labels = json.dumps({"labels": [{"key": "team", "value": "risk"}]})
    result = scan_one(table("creation_time user_email query labels", [AT, "finance", SQL, labels]))
    assert [row.tags for row in result.rows] == [("label:team=risk",)]


def test_a_field_of_a_row_type_is_possible():
    sql = "SELECT amount FROM jsonb_populate_recordset(NULL::sales.orders, '[]')"
    assert reads(sql) == orders("amount", evidence="possible")


@pytest.mark.parametrize(("schema", "majors"), [("sales", {1, 2}), ("sales_v2", {1})])
def test_a_read_counts_for_each_major_that_lives_in_that_table(schema, majors):
    tables = [{"name": "orders", "properties": [{"name": "amount"}]}]
    entries = [("s", 1, contract("s", tables, schema="sales")), ("s", 2, contract("s", tables, schema=schema))]
    assert {row.major for row in scan_one(generic(SQL), Catalog.build(entries)).rows} == majors


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", 'SELECT "Unit Price", o."Größe" FROM "Sales"."Order Lines" o'),
        ("snowflake", 'SELECT "Unit Price", o."Größe" FROM shop."Sales"."Order Lines" o'),
        ("mysql", "SELECT `Unit Price`, o.`Größe` FROM `Sales`.`Order Lines` o"),
        ("databricks", "SELECT `Unit Price`, o.`Größe` FROM `Sales`.`Order Lines` o"),
    ],
)
def test_quoted_names_in_mixed_case_are_found(dialect, sql):
    tables = [{"name": "Order Lines", "properties": [{"name": "Unit Price"}, {"name": "Größe"}, {"name": "other"}]}]
    found = reads(sql, dialect, catalog=Catalog.build([("s", 1, contract("s", tables, schema="Sales"))]))
    assert list(found.values()) == ["named", "named"]


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("snowflake", "SELECT amount FROM shop..orders"),
        ("snowflake", "SHOW TABLES ->> SELECT amount FROM orders"),
        ("snowflake", "SELECT * FROM TABLE(TO_QUERY('SELECT amount FROM orders'))"),
        ("snowflake", "CALL p(TABLE(public.orders))"),
        ("snowflake", "WITH p AS PROCEDURE() RETURNS int LANGUAGE SQL AS $$ SELECT amount FROM orders $$ CALL p()"),
        ("bigquery", "MERGE x.t USING orders s ON false WHEN NOT MATCHED THEN INSERT ROW"),
        ("databricks", "SELECT amount FROM table_changes('public.orders', 2)"),
        ("databricks", "SELECT amount FROM IDENTIFIER(:name)"),
        ("databricks", "SELECT `(list)?+.+` FROM orders"),
        ("databricks", "INSERT INTO orders REPLACE WHERE amount = 1 VALUES (1)"),
        ("mysql", "DESCRIBE SELECT amount FROM orders"),
    ],
)
def test_a_roundabout_read_is_found(dialect, sql):
    assert "s.orders.amount" in reads(sql, dialect, path=None, catalog=public_orders("amount", "list"))


@pytest.mark.parametrize("name", ["list", "interval", "regexp", "map", "lock", "cube"])
def test_a_word_that_only_other_databases_reserve_is_a_column(name):
    for sql in ("SELECT {}[1] FROM orders", "SELECT {} x FROM orders", "SELECT 1 FROM orders GROUP BY {} - 1"):
        found = reads(sql.format(name), path=None, catalog=public_orders(name, "amount"))
        assert found == {f"s.orders.{name}": "named"}


def public_orders(*columns):
    tables = [{"name": "orders", "properties": [{"name": name} for name in columns]}]
    return Catalog.build([("s", 1, contract("s", tables, schema="public"))])


@pytest.mark.parametrize("stump", ["####", "27-01-05 09:30:00", "7-01-05 09:30:00", "01-05 09:30:00"])
def test_an_export_that_begins_inside_a_date_keeps_that_read_and_vouches_for_no_more(stump):
    result = scan_one(table("time user query", [stump, "finance", SQL], *[[AT, "risk", "SELECT 1"]] * 2))
    assert (counted(result)[POSSIBLE], result.counts.damaged, result.span.start.year) == (1, 1, 2027)


@pytest.mark.parametrize("cut", [2, 3, 5])
def test_a_csvlog_that_begins_inside_a_date_vouches_for_no_more(cut):
    whole = (CASES / "postgres-logs" / "statement.csv").read_text()
    result = scan_one(whole[cut:])
    assert (result.counts.damaged, result.span.start.date()) == (1, scan_one(whole).span.start.date())
    assert sum(counted(result).values()) >= sum(counted(scan_one(whole)).values())


def test_a_query_whose_table_was_overwritten_with_zeros_is_possible():
    result = scan_one(generic("SELECT amount FROM sales.or\0\0\0"))
    assert (counted(result)[POSSIBLE], result.counts.unparsed) == (1, 1)
