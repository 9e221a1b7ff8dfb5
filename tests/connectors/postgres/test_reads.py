import json
from datetime import timedelta

import pytest
import time_machine

from governance.connectors import connector_for
from governance.engine.usage.catalog import Catalog
from governance.engine.usage.sql.own import as_own
from governance.engine.usage.times import Tally, combined
from tests.connectors.helpers import Syncs, assert_covered, catalog_of, evidence, kinds, reads
from tests.connectors.postgres.conftest import ORDERS
from tests.engine.usage.helpers import generic, scan_one

AMOUNT = "SELECT amount FROM sales.orders"


def test_the_first_snapshot_names_readers_and_covers_nothing(watched, sync):
    watched.run(AMOUNT, AMOUNT, "CREATE VIEW made_long_ago AS SELECT id FROM sales.orders", user="postgres")
    first = Syncs(watched.url, sync.catalog)()
    assert reads(first) == {("postgres", "orders.amount"): 2}
    assert (first.result.covered, first.result.holes, kinds(first)) == ((), (), [])
    assert [each[1:4] for each in first.relations] == [
        ("public", "made_long_ago", "view"),
        ("sales", "orders", "table"),
    ]


def test_each_sync_counts_only_the_calls_since_the_last(watched, sync):
    watched.run(AMOUNT, AMOUNT, user="bi")
    second = sync()
    watched.run(AMOUNT, user="bi")
    watched.run("SELECT id FROM sales.orders WHERE user_id = 7", user="finance")
    third = sync()
    assert reads(second) == {("bi", "orders.amount"): 2}
    assert reads(third) == {("bi", "orders.amount"): 1, ("finance", "orders.id"): 1, ("finance", "orders.user_id"): 1}
    assert_covered(third)
    assert third.result.span.start == second.result.span.end


def test_the_rows_of_two_syncs_add_up_even_if_the_clock_stands_still(watched, sync):
    tallies = []
    with time_machine.travel(sync().result.span.end, tick=False):
        for _ in range(2):
            watched.run(AMOUNT, user="bi")
            [row] = sync().result.rows
            tallies.append(Tally(row.count, row.first_at, row.last_at, row.times))
    assert combined(tallies).reads == 2


def test_an_idle_interval_is_covered_by_our_own_clock(sync):
    start = sync().result.span.end
    with time_machine.travel(start + timedelta(days=40), tick=False):
        idle = sync()
    assert_covered(idle)
    assert (idle.result.span, idle.result.rows) == ((start, start + timedelta(days=40)), ())
    assert sync().result.covered == ()  # The clock was set back.


def test_fetching_again_with_the_same_cursor_gives_the_same_reads(watched, sync):
    cursor = sync.cursor
    watched.run(AMOUNT, user="bi")
    lost = sync()
    sync.cursor = cursor
    assert reads(sync()) == reads(lost) == {("bi", "orders.amount"): 1}


def test_a_comment_names_nobody_since_it_is_the_first_callers(watched, sync):
    watched.run(f"{AMOUNT} /* consumer='finance-dashboard' */", AMOUNT, user="bi")
    [row] = sync().result.rows
    assert (row.count, row.tags, row.application) == (2, (), "")


def test_our_own_query_is_no_read_but_the_same_one_from_the_same_login_is(watched, sync):
    with connector_for(watched.server.url(watched.name, "bi")) as connector:
        assert list(connector.rows("SELECT max(amount) FROM sales.orders;")) == [(None,)]
    assert reads(sync()) == {}
    watched.run("/* forewarn */ SELECT max(amount) FROM sales.orders", user="bi")
    assert reads(sync()) == {("bi", "orders.amount"): 1}


def test_a_namesake_in_another_database_is_not_read(watched, sync):
    other = type(watched)(watched.server)
    other.run("CREATE SCHEMA sales", "CREATE TABLE sales.orders (amount int)", AMOUNT)
    assert reads(sync()) == {}


@pytest.mark.parametrize(
    ("statements", "calls"),
    [
        (["SET search_path = sales", "SELECT amount FROM orders"], 1),
        ([f"PREPARE p (int) AS {AMOUNT} LIMIT $1", "EXECUTE p (1)", "EXECUTE p (2)"], 2),
        (["BEGIN", f"DECLARE c CURSOR FOR {AMOUNT}", "FETCH ALL FROM c", "COMMIT"], 1),
        ([f"CREATE TEMP TABLE copied AS {AMOUNT}", "SELECT * FROM copied"], 1),
        (["DO $$ BEGIN PERFORM sum(amount) FROM sales.orders; END $$"], 1),
    ],
)
def test_a_read_is_counted_however_it_is_sent(watched, sync, statements, calls):
    watched.run(*statements, user="bi")
    fetched = sync()
    assert reads(fetched) == {("bi", "orders.amount"): calls}
    assert (fetched.result.unclear, sync.known.unknown_reads()) == ((), {})


@pytest.mark.parametrize("track", ["top", "all"])
def test_a_function_is_followed_and_counted_once(watched, sync, track):
    body = "BEGIN RETURN (SELECT sum(amount) FROM sales.orders); END"
    watched.run(f"CREATE FUNCTION total() RETURNS bigint LANGUAGE plpgsql AS '{body}'")
    watched.run(f"ALTER DATABASE {watched.name} SET pg_stat_statements.track = '{track}'")
    sync()
    watched.run("SELECT total()", user="bi")
    fetched = sync()
    assert reads(fetched) == {("bi", "orders.amount"): 1}
    assert_covered(fetched)


def test_with_track_all_a_query_that_a_function_builds_is_seen(watched, sync):
    watched.run("CREATE FUNCTION run(text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE $1; END'")
    watched.run(f"ALTER DATABASE {watched.name} SET pg_stat_statements.track = 'all'")
    watched.run(f"SELECT run('{AMOUNT}')", user="bi")
    assert reads(sync()) == {("bi", "orders.amount"): 1}


def test_a_view_made_and_dropped_between_two_syncs_is_followed(watched, sync):
    watched.run(f"CREATE VIEW brief AS {AMOUNT}")
    watched.run("SELECT * FROM brief", user="bi")
    watched.run("DROP VIEW brief")
    assert reads(sync())["bi", "orders.amount"] == 1


def test_a_temporary_view_is_followed_after_the_sync_that_saw_it_made(watched, sync):
    with watched.server.connect(watched.name, "bi") as connection:
        connection.execute(f"CREATE TEMP VIEW mine AS {AMOUNT}")
        sync()
        connection.execute("SELECT * FROM mine")
    assert reads(sync()) == {("bi", "orders.amount"): 1}


def test_a_view_that_changed_during_the_interval_may_have_read_either_column(watched, sync):
    watched.run("CREATE VIEW v (x) AS SELECT user_id FROM sales.orders")
    sync()
    watched.run("SELECT x FROM v", user="bi")
    watched.run(f"CREATE OR REPLACE VIEW v (x) AS {AMOUNT}")
    assert {("bi", "orders.user_id"), ("bi", "orders.amount")} <= reads(sync()).keys()


@pytest.mark.parametrize(
    ("away", "back", "query"),
    [
        ("TABLE sales.orders RENAME amount TO total", "TABLE sales.orders RENAME COLUMN total TO amount", "total"),
        ("TABLE sales.orders RENAME TO buys", "TABLE sales.buys RENAME TO orders", "amount FROM sales.buys --"),
        ("SCHEMA sales RENAME TO old", "SCHEMA old RENAME TO sales", "amount FROM old.orders --"),
        ("TABLE sales.orders SET SCHEMA public", "TABLE orders SET SCHEMA sales", "amount FROM public.orders --"),
    ],
)
def test_a_statement_first_run_under_an_old_name_still_counts(watched, sync, away, back, query):
    watched.run(f"ALTER {away}")
    watched.run(f"SELECT {query} FROM sales.orders", user="bi")
    watched.run(f"ALTER {back}")
    sync()
    watched.run(AMOUNT, user="bi")
    assert reads(sync()) == {("bi", "orders.amount"): 1}


def test_a_rename_in_a_do_block_is_followed(watched, sync):
    watched.run("ALTER TABLE sales.orders RENAME TO buys", "SELECT amount FROM sales.buys")
    watched.run("DO $$ BEGIN IF true THEN ALTER TABLE sales.buys RENAME TO orders; END IF; END $$")
    sync()
    watched.run(AMOUNT)
    assert reads(sync()) == {("postgres", "orders.amount"): 1}


def test_after_a_rename_that_was_not_seen_a_statement_may_read_any_column(watched, sync):
    watched.run("ALTER TABLE sales.orders ADD extra int", "ALTER TABLE sales.orders RENAME amount TO total")
    watched.run("SELECT total FROM sales.orders", user="bi")
    watched.run("DO $$ BEGIN EXECUTE 'ALTER TABLE sales.orders RENAME total TO ' || 'amount'; END $$")
    assert kinds(sync()) == []
    watched.run(AMOUNT, user="bi")
    watched.run("SELECT extra FROM sales.orders", user="finance")
    fetched = sync()
    assert reads(fetched) == {("bi", f"orders.{name}"): 1 for name in ORDERS["orders"]}
    assert (evidence(fetched)["bi", "orders.amount"], kinds(fetched)) == ("possible", ["old-names"])


def test_a_query_that_was_given_as_a_constant_makes_its_login_unclear(watched, sync):
    watched.run("CREATE EXTENSION tablefunc")
    watched.run("SELECT * FROM crosstab('SELECT id, user_id, amount FROM sales.orders') t (a int, b int)", user="bi")
    watched.run("SELECT 1 AS crosstab /* crosstab(1) */", user="finance")
    assert [each.login for each in sync().result.unclear] == ["bi"]


def test_a_quoted_table_before_a_list_of_columns_is_no_call(watched, sync):
    watched.run('INSERT INTO "sales"."orders" ("id", "user_id") VALUES (1, 2) RETURNING "amount"', user="bi")
    assert evidence(sync()) == {("bi", "orders.amount"): "named"}


def test_constants_with_a_type_hide_nothing(watched, sync):
    times = "DATE '2027-01-05' < timestamp(3) with time zone '2027-01-06' - interval '1' day"
    watched.run(f"{AMOUNT} WHERE {times} AND now() AT TIME ZONE 'UTC' > timestamp '2027-01-05'", user="bi")
    watched.run(f"{AMOUNT} WHERE point '(0,0)' <@ box '(1,1),(0,0)' AND N'a' > '' FETCH FIRST 3 ROWS ONLY", user="bi")
    assert [(row.field, row.evidence) for row in sync().result.rows] == [("orders.amount", "named")]


def test_queries_of_two_tables_under_one_alias_are_told_apart_or_are_a_doubt(watched, sync):
    watched.run("CREATE TABLE others (a int, b int, c int)")
    watched.run("SELECT t.c FROM others t", "SELECT t.amount FROM sales.orders t", user="bi")
    assert (reads(sync()), sync.has_lookalikes) in [({("bi", "orders.amount"): 1}, False), ({}, True)]


def test_the_reads_of_a_role_that_was_dropped_count_once(watched, sync):
    for _ in range(2):
        watched.run("CREATE ROLE passing LOGIN SUPERUSER")
        watched.run(AMOUNT, user="passing")
        watched.run("DROP ROLE passing")
        fetched = sync()
        assert_covered(fetched)
        assert reads(fetched) == {("(unknown)", "orders.amount"): 1}


def test_a_field_added_later_shows_its_earlier_readers_once_and_dated_then(watched, sync):
    query = "SELECT id, amount FROM sales.orders"
    sync.catalog = catalog_of({"orders": ["id"]}, database=watched.name, schema="sales")
    watched.run(query, query, user="bi")
    then = sync().result.span.end
    sync.catalog = catalog_of(ORDERS, database=watched.name, schema="sales")
    with time_machine.travel(then + timedelta(days=3)):
        [row] = sync().result.rows
        assert (row.login, row.field, row.count, row.last_at) == ("bi", "orders.amount", 2, then)
        assert sync().result.rows == ()


def test_a_contract_added_later_shows_the_view_that_an_earlier_read_came_through(watched, sync):
    catalog, sync.catalog = sync.catalog, Catalog([])
    watched.run(f"CREATE VIEW sales.amounts AS {AMOUNT}")
    watched.run("SELECT * FROM sales.amounts", user="bi")
    sync()
    sync.catalog = catalog
    [row] = sync().result.rows
    assert (row.login, row.field, row.count) == ("bi", "orders.amount", 1)
    assert "sales.amounts" in str(row.via)


def test_our_own_query_is_no_read_in_a_log_either():
    query = "WITH RECURSIVE few AS (SELECT amount FROM sales.orders) SELECT * FROM few"
    assert (len(scan_one(generic(query)).rows), scan_one(generic(as_own(query, "postgres"))).rows) == (1, ())


def test_the_cursor_holds_no_query_text(watched, sync):
    watched.run("CREATE TABLE notes AS SELECT 'ada@example.com' AS secret_column, amount FROM sales.orders")
    sync()
    written = json.dumps(sync.cursor).lower()
    assert not any(word in written for word in ("example.com", "secret_column", "select"))
