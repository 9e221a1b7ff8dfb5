"""What all four platforms must do with their histories, each through its maker's driver."""

from datetime import UTC, datetime, timedelta

from governance.connectors.warehouses import paging
from governance.engine.deprecations.coverage import Span, union
from governance.engine.usage.results import Evidence
from governance.engine.usage.sql.own import with_own_comment
from tests.connectors.helpers import assert_covered, evidence, kinds, reads, unmet
from tests.connectors.warehouses.helpers import AMOUNT, USER_ID, ago, orders, syncs_of, total, until_done


def test_a_first_sync_names_the_readers_of_past_days_and_stops_short_of_the_delay(warehouse):
    first = ago(days=6)
    warehouse.ran("finance", USER_ID, first)
    warehouse.ran("finance", USER_ID, ago(days=1))
    warehouse.ran("bi", "SELECT buyer\nFROM sales.buyers -- a view", ago(days=1))
    warehouse.ran("ml", "SELECT sales.turnover()", ago(days=1))
    warehouse.ran("forewarn", with_own_comment(AMOUNT), ago(days=1))
    warehouse.ran("forewarn", AMOUNT, ago(hours=20))  # someone else, with the same login
    warehouse.ran("late", AMOUNT, ago(minutes=5))

    fetched = syncs_of(warehouse)()

    assert reads(fetched) == {
        ("finance", "orders.user_id"): 2,
        ("bi", "orders.user_id"): 1,
        ("ml", "orders.id"): 1,
        ("ml", "orders.amount"): 1,
        ("forewarn", "orders.amount"): 1,
    }
    assert all(row.times for row in fetched.result.rows)
    assert_covered(fetched)  # the five quiet days too
    assert fetched.result.span.start == first
    assert ago(hours=2, minutes=5) < fetched.result.span.end < ago(minutes=14)
    assert (fetched.result.platform, fetched.result.unclear, fetched.has_more) == (warehouse.dialect, (), False)


def test_syncs_join_and_an_interval_is_covered_whether_it_is_idle_or_holds_only_writes(warehouse):
    warehouse.ran("finance", USER_ID, ago(days=6))
    warehouse.ran("etl", "INSERT INTO sales.orders (id) VALUES (1)", ago(hours=12))
    warehouse.ran("finance", "SELECT 1", ago(minutes=1))
    sync, pages = syncs_of(warehouse), []
    for days in (5, 1, 0):
        warehouse.behind = timedelta(days=days)
        pages.append(sync())
        assert_covered(pages[-1])

    assert len(union(page.result.span for page in pages)) == 1
    assert total(pages) == {("finance", "orders.user_id"): 1}
    assert [page.result.dump is None for page in pages] == [False, True, True]


def test_a_query_that_outlasts_a_sync_is_read_by_a_later_one(warehouse):
    began = ago(hours=30)
    warehouse.ran("finance", USER_ID, ago(days=3))
    warehouse.ran("slow", AMOUNT, began, end=ago(hours=10))
    sync = syncs_of(warehouse)
    warehouse.behind = timedelta(hours=12)
    assert ("slow", "orders.amount") not in reads(sync())

    warehouse.behind = timedelta()
    assert [(row.login, row.last_at) for row in sync().result.rows] == [("slow", began)]


def test_pages_go_back_from_the_newest_then_forwards_and_count_ties_once(warehouse, monkeypatch):
    monkeypatch.setattr(paging, "PAGE", 3)
    for hours in (100, 90, 80, 20, 10):
        at = ago(hours=hours)
        for _ in range(5 if hours in (90, 20) else 1):
            warehouse.ran("finance", USER_ID, at)
    sync = syncs_of(warehouse)
    warehouse.behind = timedelta(days=2)
    past = until_done(sync)
    warehouse.behind = timedelta()
    later = until_done(sync)

    assert [total([page])["finance", "orders.user_id"] for page in past + later] == [6, 1, 5, 1]
    assert len(union(span for page in past + later for span in page.result.covered)) == 1


def test_the_history_is_read_again_when_a_contract_has_something_new(warehouse):
    warehouse.ran("finance", USER_ID, ago(days=3))
    sync = syncs_of(warehouse)
    sync()
    assert reads(sync()) == {}

    sync.catalog = orders(warehouse.dialect, revision=2)
    assert total(until_done(sync)) == {("finance", "orders.user_id"): 1}


def test_without_the_grant_nothing_is_covered_and_the_time_is_made_up_afterwards(warehouse):
    warehouse.ran("finance", USER_ID, ago(days=4))
    warehouse.ran("bi", AMOUNT, ago(days=1))
    sync = syncs_of(warehouse)
    warehouse.behind = timedelta(days=2)
    before = sync()
    warehouse.behind = timedelta()
    warehouse.hide_history()

    blind = sync()
    assert (blind.result.covered, blind.has_more) == ((), False)
    assert "covers no time" in blind.troubles[0].message
    grants = {
        "snowflake": 'GRANT DATABASE ROLE SNOWFLAKE.GOVERNANCE_VIEWER TO ROLE "WATCHER";',
        "bigquery": f"shop --member=serviceAccount:{warehouse.login} --role=roles/bigquery.resourceViewer",
        "databricks": "GRANT SELECT ON TABLE system.query.history TO `forewarn`;",
        "redshift": 'ALTER USER "forewarn" SYSLOG ACCESS UNRESTRICTED;',
    }
    assert grants[warehouse.dialect] in unmet(warehouse.url)[0].statement

    warehouse.hide_history(False)
    after = sync()
    assert (reads(after), after.result.span.start) == ({("bi", "orders.amount"): 1}, before.result.span.end)
    assert unmet(warehouse.url) == []


def test_time_that_the_platform_no_longer_keeps_is_a_hole(warehouse):
    warehouse.ran("finance", USER_ID, ago(days=3))
    sync = syncs_of(warehouse)
    sync()
    stopped = ago(days=400)
    sync.cursor["history"][:3] = [stopped.isoformat()] * 3

    fetched = sync()

    [hole], [covered] = fetched.result.holes, fetched.result.covered
    assert hole == Span(stopped, covered.start)
    kept = {"snowflake": 365, "bigquery": 180, "databricks": 365, "redshift": 7}[warehouse.dialect]
    assert covered.start > datetime.now(UTC) - timedelta(days=kept)
    assert kinds(fetched) == ["history-lost"]


def test_a_long_query_is_read_whole(warehouse):
    # Redshift's first piece ends with the space before FROM, and its second inside the table's name.
    text = "SELECT 1 AS a".ljust(3_999, "a") + " FROM (SELECT 1 AS b".ljust(3_985, "b") + ") x, sales.orders"
    warehouse.ran("finance", f"{text} WHERE user_id = '1'", ago(days=1))

    assert evidence(syncs_of(warehouse)()) == {("finance", "orders.user_id"): Evidence.NAMED}
