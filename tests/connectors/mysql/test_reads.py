import json
import struct
from datetime import timedelta

import pytest
import time_machine

from tests.connectors.helpers import Syncs, assert_covered, assert_not_covered, evidence, kinds, reads
from tests.connectors.mysql.conftest import HISTORY, ORDERS

pytestmark = pytest.mark.slow

AMOUNT = "SELECT amount FROM orders"
NOISE = ["SELECT 1"] * HISTORY


def test_an_open_session_is_named_and_each_run_counts_once(shop):
    with shop.connect("bi") as connection:
        for runs in (2, 1):
            for _ in range(runs):
                connection.query(AMOUNT)
            fetched = shop.sync(still_open=1)
            assert reads(fetched) == {("bi", "orders.amount"): runs}
            assert_covered(fetched)


def test_sessions_that_have_ended_are_named_by_their_logins_totals(shop):
    for _ in range(4):
        shop.run(AMOUNT, user="bi")
        shop.run("SELECT user_id FROM orders", user="finance")
    shop.run("SELECT id FROM orders")
    fetched = shop.sync()
    assert reads(fetched) == {("bi", "orders.amount"): 4, ("finance", "orders.user_id"): 4, ("root", "orders.id"): 1}
    assert set(evidence(fetched).values()) == {"named"}
    assert_covered(fetched)


def test_an_idle_interval_is_covered(shop):
    fetched = shop.sync()
    assert_covered(fetched)
    assert fetched.result.rows == ()


def test_the_first_snapshot_shows_reads_and_covers_nothing(shop):
    with shop.connect("bi") as connection:
        connection.query(AMOUNT)
        first = Syncs(shop.url, shop.syncs.catalog)()
    assert reads(first) == {("bi", "orders.amount"): 1}
    assert (first.result.covered, kinds(first)) == ((), [])


def test_a_read_that_left_the_history_is_the_only_active_logins(shop):
    shop.run("SELECT user, day FROM orders WHERE id IN (1, 2) AND amount > @least LIMIT 1, 2", *NOISE, user="bi")
    fetched = shop.sync()
    assert evidence(fetched) == {("bi", f"orders.{name}"): "named" for name in ("user", "day", "id", "amount")}
    assert_covered(fetched)


@pytest.mark.parametrize("noise", [(), NOISE])
def test_a_table_with_a_dot_or_a_backtick_in_its_name_has_its_own_readers(shop, noise):
    shop.run("CREATE TABLE `a.orders` (x int)", "CREATE TABLE `b``orders` (x int)")
    shop.syncs.catalog = shop.catalog({"orders": ["x"], "b`orders": ["x"]})
    shop.sync()
    shop.run("SELECT x FROM `a.orders`", "SELECT x FROM `b``orders`", *noise, user="bi")
    fetched = shop.sync()
    assert {use.table.name for use in fetched.result.table_uses} == {"a.orders", "b`orders"}
    assert (reads(fetched), fetched.result.unclear) == ({("bi", "b`orders.x"): 1}, ())


def test_a_read_that_left_the_history_is_possible_for_each_active_login(shop):
    shop.run(AMOUNT, user="finance")
    shop.run(*NOISE, "SELECT 2", user="bi")
    fetched = shop.sync()
    assert evidence(fetched) == {("finance", "orders.amount"): "possible", ("bi", "orders.amount"): "possible"}
    assert (fetched.result.covered, kinds(fetched)) == ((fetched.result.span,), ["history"])


@pytest.mark.parametrize(
    ("made", "query"),
    [
        (f"CREATE VIEW v AS {AMOUNT}", "SELECT * FROM v"),
        (f"CREATE PROCEDURE p() BEGIN DECLARE n int; SET n = 1; {AMOUNT}; END", "CALL p()"),
        (f"CREATE PROCEDURE `the p`(n int) {AMOUNT}", "CALL `the p`(1)"),
        ("CREATE FUNCTION f() RETURNS int READS SQL DATA RETURN (SELECT max(amount) FROM orders)", "SELECT f()"),
    ],
)
def test_views_and_routines_are_followed_and_counted_once(shop, made, query):
    shop.run(made)
    shop.sync()
    for noise in ([], NOISE):  # from the history, and from its digest alone
        shop.run(query, *noise, user="bi")
        fetched = shop.sync()
        assert reads(fetched) == {("bi", "orders.amount"): 1}
        assert_covered(fetched)


def test_what_a_procedure_prepares_is_not_lost_with_the_history(shop):
    shop.run(
        f"CREATE PROCEDURE fixed() BEGIN PREPARE s FROM '{AMOUNT}'; EXECUTE s; END",
        "CREATE PROCEDURE built(q text) BEGIN SET @q = q; PREPARE s FROM @q; EXECUTE s; END",
    )
    shop.sync()
    shop.run("CALL fixed()", *NOISE, user="bi")
    fetched = shop.sync()
    assert (reads(fetched), fetched.result.unclear) == ({("bi", "orders.amount"): 1}, ())
    shop.run(f"CALL built('{AMOUNT}')", *NOISE, user="bi")
    assert [each.login for each in shop.sync().result.unclear] == ["bi"]


def test_the_digests_of_describing_a_table_and_of_typed_constants_hide_nothing(shop):
    query = f"{AMOUNT} WHERE now() > DATE '2027-01-05' - INTERVAL 1 DAY AND 'a' LIKE _utf8mb4'a%'"
    shop.run("DESCRIBE orders", f"DESC {shop.name}.orders id", query, *NOISE, user="bi")
    assert evidence(shop.sync()) == {("bi", "orders.amount"): "named"}


def test_another_database_reads_ours_only_by_naming_it(shop):
    other = shop.server.create_database()
    shop.server.run("CREATE TABLE orders (id int)", "SELECT id FROM orders", database=other)
    shop.server.run(f"SELECT amount FROM {shop.name}.orders", database=other)
    assert reads(shop.sync()) == {("root", "orders.amount"): 1}


def test_our_own_query_is_no_read_but_the_same_one_from_the_same_login_is(shop):
    with shop.connector() as connector:
        assert list(connector.rows("SELECT max(amount), max(amount) FROM orders")) == [(None, None)]
    assert reads(shop.sync()) == {}
    shop.run("SELECT max(amount), max(amount) FROM orders", user="watcher")
    assert reads(shop.sync()) == {("watcher", "orders.amount"): 1}


def test_a_statement_prepared_by_name_is_read_when_it_is_executed(shop):
    shop.run(f"PREPARE s FROM '{AMOUNT} WHERE 1 = ?'", "SET @x = 1", *["EXECUTE s USING @x"] * 2, user="bi")
    fetched = shop.sync()
    assert reads(fetched) == {("bi", "orders.amount"): 2}
    assert_covered(fetched)


def execute_as_a_driver(connection, query):
    """PyMySQL has no call for the binary protocol. The query gives one column and no row."""
    connection._execute_command(0x16, query)
    number = connection._read_packet().get_all_data()[1:5]
    connection._read_packet(), connection._read_packet()
    connection._execute_command(0x17, number + struct.pack("<BI", 0, 1))
    connection._read_query_result()


def test_a_drivers_prepared_statement_is_read_while_it_is_open(shop):
    with shop.connect("bi") as connection:
        execute_as_a_driver(connection, AMOUNT)
        fetched = shop.sync(still_open=1)
    assert reads(fetched) == {("bi", "orders.amount"): 1}
    assert_covered(fetched)


@pytest.mark.parametrize("by_driver", [True, False])
def test_a_prepared_statement_whose_text_is_gone_is_never_silence(shop, by_driver):
    if by_driver:
        with shop.connect("bi") as connection:
            execute_as_a_driver(connection, AMOUNT)
    else:
        shop.run(f"SET @q = '{AMOUNT}'", "PREPARE s FROM @q", "EXECUTE s", user="bi")
    fetched = shop.sync()
    if shop.server.is_mariadb:
        assert_not_covered(fetched, "prepared")
        assert [each.login for each in fetched.result.unclear] == ["bi"]
    else:
        assert reads(fetched) == {("bi", "orders.amount"): 1}  # MySQL keeps the text of each run.


@pytest.mark.parametrize("noise", [[], NOISE], ids=["in the history", "only a digest"])
def test_a_statement_that_was_cut_makes_its_login_unclear(shop, noise):
    shop.run(f"SELECT {'id, ' * 400} amount FROM orders", *noise, user="bi")
    fetched = shop.sync()
    assert (bool(fetched.result.covered), kinds(fetched)) == (True, ["cut"])
    assert [each.login for each in fetched.result.unclear] == ["bi"]


def test_a_long_list_of_values_hides_nothing(shop):
    numbers = range(1_000)
    shop.run(f"INSERT INTO orders (id) VALUES {', '.join(f'({each})' for each in numbers)}", user="finance")
    shop.run(f"{AMOUNT} WHERE id IN {tuple(numbers)} AND user_id = 1", user="bi")
    fetched = shop.sync()
    assert reads(fetched).keys() == {("bi", f"orders.{name}") for name in ("amount", "id", "user_id")}
    assert_covered(fetched)


def test_a_query_that_failed_is_possible(shop):
    with pytest.raises(Exception, match="nope"):
        shop.run("SELECT amount, nope FROM orders", user="bi")
    assert evidence(shop.sync()) == {("bi", "orders.amount"): "possible"}


def test_a_field_added_later_shows_its_earlier_readers_once_and_dated_then(shop):
    shop.syncs.catalog = shop.catalog({"orders": ["id"]})
    shop.run("SELECT id, amount FROM orders", user="bi")
    then = shop.sync().result.span.end
    shop.syncs.catalog = shop.catalog(ORDERS)
    with time_machine.travel(then + timedelta(days=3)):
        [row] = shop.sync().result.rows
        assert (row.login, row.field, row.count, row.last_at) == ("bi", "orders.amount", 1, then)
        assert shop.sync().result.rows == ()


def test_the_cursor_holds_no_query_text(shop):
    shop.run("SELECT amount AS secret_column FROM orders WHERE user = 'ada@example.com'", user="bi")
    shop.sync()
    assert not any(word in json.dumps(shop.syncs.cursor) for word in ("example.com", "secret_column", "amount"))
