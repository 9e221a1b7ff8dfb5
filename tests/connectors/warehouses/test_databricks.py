from datetime import timedelta
from threading import Event
from urllib.parse import quote

import pytest

from governance.connectors import connector_for
from governance.connectors.base import TimedOut
from governance.connectors.warehouses import unlisted
from governance.engine.errors import InputError
from tests.connectors.helpers import assert_covered, reads
from tests.connectors.warehouses.helpers import AMOUNT, USER_ID, ago, syncs_of
from tests.connectors.warehouses.stand_ins import shop


@pytest.mark.parametrize("text", ["<REDACTED>", ""])
def test_nothing_is_covered_until_texts_can_be_seen(databricks, text):
    databricks.ran("forewarn", "SELECT 1", ago(days=2))
    databricks.ran("bi", text, ago(days=1))
    sync = syncs_of(databricks)

    blind = sync()
    assert (blind.result.covered, "databricks_pii_access" in blind.troubles[0].remedy) == ((), True)

    databricks.db.execute("UPDATE sys_history SET statement_text = ? WHERE executed_by = 'bi'", [USER_ID])
    assert reads(sync()) == {("bi", "orders.user_id"): 1}


def test_one_missing_text_among_others_is_a_doubt_about_whoever_ran_it(databricks):
    databricks.ran("bi", USER_ID, ago(days=2), query_tags={"team": "finance"})
    databricks.ran("ml", "", ago(days=1))

    fetched = syncs_of(databricks)()

    assert [row.tags for row in fetched.result.rows] == [("label:team=finance",)]
    assert [each.login for each in fetched.result.unclear] == ["ml"]
    assert_covered(fetched)


def test_a_history_that_has_stalled_is_not_taken_for_silence(databricks):
    last = ago(days=2)
    databricks.ran("bi", USER_ID, last)
    sync = syncs_of(databricks)
    assert sync().result.span.end == last + timedelta(milliseconds=1)

    databricks.ran("ml", AMOUNT, ago(days=1))
    assert reads(sync()) == {("ml", "orders.amount"): 1}


def test_a_view_of_another_owner_is_asked_for_by_its_quoted_name(databricks):
    databricks.add_view("to`tals", None)
    databricks.shown["`shop`.`sales`.`to``tals`"] = f"CREATE VIEW sales.totals (amount) AS {AMOUNT}"
    databricks.add_view("private", None)
    for name, language in (("in_sql", None), ("in_python", "Python")):
        function = {"routine_catalog": "shop", "routine_schema": "sales", "routine_name": name}
        databricks.insert("sys_routines", external_language=language, **function)

    fetched = syncs_of(databricks)()

    objects = {key.location.name: definition for key, definition in fetched.result.dump.objects.items()}
    assert ("amount",) in {use.column for use in objects["to`tals"].uses}
    assert [(each.names, each.is_doubt) for each in fetched.troubles] == [
        (("shop.sales.in_sql", "shop.sales.private"), True)
    ]


def doubted(fetched):
    return [name for trouble in fetched.troubles if trouble.is_doubt for name in trouble.names]


def test_what_queries_or_views_read_and_it_cannot_see_is_a_doubt_until_it_can(databricks):
    databricks.insert("sys_tables", table_catalog="half", table_schema="seen", table_name="a", table_type="MANAGED")
    databricks.add_view("gold", "SELECT * FROM silver.clean.orders_view")
    names = ("marts.finance.totals", "half.seen.b", "legacy.totals", "sales.in_hive", "bare")
    databricks.ran("bi", f"SELECT * FROM {', '.join(names)}", ago(days=1))
    databricks.ran("dbt", "CREATE VIEW made.here.v AS SELECT amount FROM shop.sales.orders", ago(days=1))
    sync = syncs_of(databricks)
    assert doubted(sync()) == ["bare", "half.seen.b", "legacy", "made", "marts", "sales.in_hive", "silver"]

    databricks.insert(
        "sys_tables", table_catalog="marts", table_schema="finance", table_name="totals", table_type="MANAGED"
    )
    assert doubted(sync()) == ["bare", "half.seen.b", "legacy", "made", "sales.in_hive", "silver"]


def test_what_is_temporary_a_table_or_dropped_raises_no_doubt(databricks):
    statements = [
        "CREATE TEMPORARY VIEW scratch AS SELECT 1",
        "CREATE TABLE other.etl.draft AS SELECT 1",
        "ALTER TABLE other.etl.draft RENAME TO other.etl.copy",
        "SELECT place FROM sales.lines LATERAL VIEW posexplode(items) t AS place, item",
        "SELECT * FROM system.billing.usage, samples.tpch.orders_2, sales.old, range(3)",
        "DROP VIEW shop.sales.old",
        "SELECT * FROM sales.typo",
    ]
    for minutes, sql in enumerate(statements):
        status = "FAILED" if "typo" in sql else "FINISHED"
        databricks.ran("etl", sql, ago(hours=30, minutes=-minutes), execution_status=status)
    sync = syncs_of(databricks)
    assert_covered(sync())

    databricks.ran("etl", "WITH w AS (SELECT 1) SELECT * FROM w, scratch, other.etl.copy, sales.lines", ago(hours=5))
    databricks.db.execute("DELETE FROM sys_tables WHERE table_name = 'lines'")
    assert_covered(sync())


def test_names_for_which_the_cursor_has_no_room_stay_a_doubt(databricks, monkeypatch):
    monkeypatch.setattr(unlisted, "_MOST", 1)
    databricks.ran("bi", "SELECT * FROM marts.finance.totals", ago(days=2))
    databricks.ran("bi", "SELECT * FROM other.finance.costs", ago(days=1))

    assert doubted(syncs_of(databricks)()) == ["marts", "other"]


def test_a_host_that_says_nothing_is_not_waited_for_as_a_starting_warehouse_is(databricks, monkeypatch):
    monkeypatch.setattr("governance.connectors.warehouses.databricks.CONNECT_SECONDS", 0.05)
    databricks.answers.clear()
    with pytest.raises(TimedOut, match="said nothing in time"):
        connector_for(databricks.url).connect()


def test_nor_is_a_silent_warehouse_behind_a_host_that_answers(databricks, monkeypatch):
    monkeypatch.setattr("governance.connectors.warehouses.databricks._SILENT_SECONDS", 0.1)
    released, answer = Event(), databricks.OpenSession
    monkeypatch.setattr(databricks, "OpenSession", lambda request: released.wait(60) and answer(request))
    with pytest.raises(TimedOut, match="its SQL warehouse said nothing"):
        connector_for(databricks.url).connect()
    released.set()


def test_a_warehouse_that_says_it_is_starting_is_waited_for(databricks, monkeypatch):
    answer, refusals = databricks.answer, [(503, "text/plain", b"Starting")] * 2
    monkeypatch.setattr(databricks, "answer", lambda *sent: refusals.pop() if sent[2] and refusals else answer(*sent))
    monkeypatch.setattr("time.sleep", lambda _: None)
    with connector_for(databricks.url) as connector:
        assert (list(connector.rows("SELECT 1")), refusals) == ([(1,)], [])


def test_an_oauth_client_logs_in(databricks):
    secret = quote(shop.SECRET, safe="")
    for url in (
        databricks.url_with(f"client:{secret}@"),
        databricks.url_with("", f"&client_id=client&client_secret={secret}"),
    ):
        with connector_for(url) as connector:
            assert list(connector.rows("SELECT 1")) == [(1,)]
    with pytest.raises(InputError, match="refused the OAuth client"):
        connector_for(databricks.url_with("client:wrong@")).connect()
