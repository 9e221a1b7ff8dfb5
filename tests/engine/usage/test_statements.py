"""A statement is passed over only if its kind is known to be harmless."""

import pytest

from governance.engine.usage.catalog import Place
from governance.engine.usage.sql.analyser import Analyser
from tests.engine.usage.helpers import counted, generic, orders, reads, scan_one, shop


def is_unclear(sql, dialect="postgres"):
    return bool(scan_one(generic("SELECT 1", sql, "SELECT 2"), dialect=dialect).unclear)


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("mysql", "HANDLER sales.orders READ FIRST"),
        ("mysql", "CHECKSUM TABLE sales.orders"),
        ("mysql", "ALTER TABLE x.y EXCHANGE PARTITION p WITH TABLE sales.orders"),
        ("snowflake", "ALTER TABLE x.y SWAP WITH sales.orders"),
        ("snowflake", "ALTER SHARE s ADD TABLE sales.orders"),
        ("redshift", "ALTER DATASHARE s ADD TABLE sales.orders"),
        ("bigquery", "CREATE SEARCH ENGINE e ON sales.orders"),
        ("postgres", "FROBNICATE sales.orders"),
    ],
)
def test_a_statement_of_no_listed_kind_makes_the_table_that_it_names_possible(dialect, sql):
    assert reads(sql, dialect) == orders(evidence="possible")


@pytest.mark.parametrize(
    "sql",
    [
        "ALTER TABLE sales.orders ADD COLUMN gift boolean",
        "ALTER TABLE sales.orders OWNER TO etl",
        "CREATE INDEX ON sales.orders (status)",
        "CREATE TABLE x.y (LIKE sales.orders)",
        "COMMENT ON TABLE sales.orders IS 'orders'",
        "ANALYZE sales.orders",
        "DROP TABLE sales.orders",
        "SET enable_seqscan = on",
        "SELECT current_user, version(), 1 AS amount",
        "SELECT ((1) FROM hr.people))",
        "DO $$ BEGIN EXECUTE format('GRANT SELECT ON %I TO bi', 't'); END $$",
        "DO $$ BEGIN EXECUTE 'SELECT 1 FROM hr.people WHERE id = ' || 1; END $$",
        "INSERT INTO hr.people VALUES (1, 'cut off in the midd",
    ],
)
def test_a_harmless_statement_reads_nothing_and_raises_no_doubt(sql):
    assert (reads(sql), is_unclear(sql)) == ({}, False)


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "SELECT o.order_id, o.amount, o.stat"),
        ("postgres", "SELECT " + ", ".join(f"column_{number}" for number in range(90))),
        ("postgres", "SELECT a, coalesce(b, "),
        ("postgres", "SELECT a FROM hr.people p JOIN"),
        ("postgres", "SELECT a FROM sales.customers WHERE name = 'cut o"),
        ("postgres", "<insufficient privilege>"),
        ("postgres", "DO $$ BEGIN EXECUTE format('SELECT amount FROM %I', name); END $$"),
        ("snowflake", "EXECUTE IMMEDIATE $script"),
        ("databricks", "SELECT a FROM IDENTIFIER(:name)"),
    ],
)
def test_a_statement_whose_tables_cannot_be_told_is_a_doubt_about_its_reader(dialect, sql):
    assert is_unclear(sql, dialect)


@pytest.mark.parametrize(("given", "evidence"), [("public", "possible"), ("archive", "possible"), ("sales", "named")])
def test_a_search_path_given_for_a_whole_log_loses_no_read_of_a_role_that_has_its_own(given, evidence):
    result = scan_one(generic("SELECT amount FROM orders"), search_path=(given,))
    assert counted(result)["finance", "sales.orders.amount", evidence] == 1


def test_a_chain_of_self_joins_does_not_double_the_columns_at_each_step():
    steps = ", ".join(f"t{n + 1} AS (SELECT * FROM t{n} a, t{n} b)" for n in range(200))
    sql = f"WITH t0 AS (SELECT * FROM sales.orders), {steps} SELECT amount FROM t200"
    analysis, _ = Analyser(shop()).analyse(sql, Place())
    assert analysis.understood
    assert reads(sql) == orders(evidence="star") | orders("amount")


def test_ddl_with_an_empty_name_stops_no_scan():
    assert orders("status").keys() <= reads("CREATE VIEW v AS SELECT status FROM sales.orders, `.`", "mysql").keys()
