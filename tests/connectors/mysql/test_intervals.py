"""Each fault leaves its interval uncovered and says why. The next interval, with the fault mended, is covered."""

import pytest

from tests.connectors.helpers import assert_covered, assert_not_covered, kinds, reads, unmet
from tests.connectors.mysql.conftest import HISTORY, RECORDING, Shop
from tests.support.mysql import MySql

pytestmark = pytest.mark.slow

AMOUNT = "SELECT amount FROM orders"


def assert_recovers(shop):
    shop.run(AMOUNT, user="bi")
    fetched = shop.sync()
    assert_covered(fetched)
    assert reads(fetched) == {("bi", "orders.amount"): 1}


@pytest.mark.parametrize(
    "hide",
    [
        "UPDATE performance_schema.setup_consumers SET ENABLED = 'NO' WHERE NAME LIKE '%statements_history_long'",
        "UPDATE performance_schema.setup_instruments SET ENABLED = 'NO' WHERE NAME = 'statement/sql/update'",
        "INSERT INTO performance_schema.setup_actors VALUES ('%', 'bi', '%', 'NO', 'NO')",
        "REVOKE SELECT ON performance_schema.* FROM watcher@'%'",
        "REVOKE SHOW VIEW ON {}.* FROM watcher@'%'",
    ],
)
def test_what_hides_queries_is_named_with_the_statement_that_mends_it(shop, hide):
    shop.run(AMOUNT, user="bi")
    shop.sync()
    shop.run(hide.format(shop.name))
    assert_not_covered(shop.sync(), "requirement")
    shop.meet_requirements()
    fetched = shop.sync()
    assert_not_covered(fetched, "hidden")
    assert reads(fetched) == {}
    assert_recovers(shop)


def test_recording_that_was_turned_off_and_on_between_two_syncs_is_a_gap(shop):
    switch = "UPDATE performance_schema.setup_consumers SET ENABLED = '{}' WHERE NAME = 'global_instrumentation'"
    shop.run(switch.format("NO"), AMOUNT, switch.format("YES"))
    assert_not_covered(shop.sync(), "hidden")
    assert_recovers(shop)


@pytest.mark.parametrize("table", ["summary_by_digest", "summary_by_user_by_event_name"])
def test_an_emptied_table_is_a_gap(shop, table):
    shop.run(f"TRUNCATE performance_schema.events_statements_{table}")
    assert_not_covered(shop.sync(), "reset")
    assert_recovers(shop)


def test_triggers_that_cannot_be_seen_are_a_doubt(shop):
    shop.run(f"REVOKE TRIGGER ON {shop.name}.* FROM watcher@'%'")
    fetched = shop.sync()
    assert fetched.result.covered
    assert [(each.kind, each.is_doubt) for each in fetched.troubles] == [("triggers", True)]


def test_a_new_server_that_follows_the_advice_is_covered_but_for_restarts_and_a_full_table():
    with MySql(performance_schema="OFF") as server:
        server.run(*(f"CREATE USER {name}@'%'" for name in ("bi", "finance", "watcher")))
        server.run("GRANT SELECT ON mysql.db TO watcher@'%'")
        server.more_options = unmet(server.url("mysql", "watcher"))[0].statement
        restart(server)
        shop = Shop(server)
        shop.sync()
        shop.run(f"SELECT {'id, ' * 400} amount FROM orders", user="bi")
        assert_covered(shop.sync())
        server.settings, server.more_options = {**RECORDING, "performance_schema_digests_size": 60}, ""
        restart(server)
        assert_not_covered(shop.sync(), "restart")
        shop.run(*(f"SELECT 1 AS name_{number}" for number in range(60)))
        assert_recovers(shop)  # from the history alone
        shop.run(AMOUNT, *["DO 1"] * HISTORY, user="bi")
        assert "digests" in kinds(fetched := shop.sync())
        assert fetched.result.covered == ()


def restart(server):
    server.stop()
    server.start()
