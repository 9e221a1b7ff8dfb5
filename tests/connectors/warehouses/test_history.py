"""What all four platforms must do with their histories, each through its maker's driver."""

from datetime import timedelta

from governance.connectors.warehouses import paging
from governance.engine.deprecations.coverage import Span, union
from tests.connectors.helpers import assert_covered, kinds, reads, unmet
from tests.connectors.warehouses.helpers import AMOUNT, USER_ID, ago, orders, syncs_of, total, until_done


def test_pages_go_back_then_forwards_and_read_each_query_once_though_it_ties_outlasts_a_sync_or_comes_late(
    warehouse, monkeypatch
):
    monkeypatch.setattr(paging, "PAGE", 3)
    for hours, times in ((100, 1), (90, 4), (80, 1), (30, 1), (20, 4)):
        at = ago(hours=hours)
        for _ in range(times):
            warehouse.ran("finance", USER_ID, at)
    began = ago(hours=60)
    warehouse.ran("slow", AMOUNT, began, end=ago(hours=10))
    sync = syncs_of(warehouse)
    warehouse.behind = timedelta(hours=36)
    pages = until_done(sync)
    warehouse.behind = timedelta()
    pages += until_done(sync)

    assert [reads(page).get(("finance", "orders.user_id")) for page in pages] == [5, 1, 5, None]
    assert [(row.login, row.last_at) for row in pages[-1].result.rows] == [("slow", began)]
    assert len(union(span for page in pages for span in page.result.covered)) == 1

    warehouse.ran("late", AMOUNT, ago(hours=14))
    assert reads(sync()) == {("late", "orders.amount"): 1, ("slow", "orders.amount"): 1}


def test_syncs_join_and_an_interval_is_covered_whether_it_is_idle_or_holds_only_writes(redshift):
    redshift.ran("finance", USER_ID, ago(days=6))
    redshift.ran("etl", "INSERT INTO sales.orders (id) VALUES (1)", ago(hours=12))
    sync, pages = syncs_of(redshift), []
    for days in (5, 1, 0):
        redshift.behind = timedelta(days=days)
        pages.append(sync())
        assert_covered(pages[-1])

    assert len(union(page.result.span for page in pages)) == 1
    assert total(pages) == {("finance", "orders.user_id"): 1}
    assert [page.result.dump is None for page in pages] == [False, True, True]


def test_the_history_is_read_again_only_when_a_contract_has_something_new(redshift):
    redshift.ran("finance", USER_ID, ago(days=1))
    sync = syncs_of(redshift)
    sync()
    assert reads(sync()) == {}

    sync.catalog = orders("redshift", revision=2)
    assert total(until_done(sync)) == {("finance", "orders.user_id"): 1}


def test_a_missing_grant_is_given_exactly(warehouse):
    warehouse.hide_history()
    grants = {
        "snowflake": 'GRANT DATABASE ROLE SNOWFLAKE.GOVERNANCE_VIEWER TO ROLE "WATCHER";',
        "bigquery": f"shop --member=serviceAccount:{warehouse.login} --role=roles/bigquery.resourceViewer",
        "databricks": "GRANT SELECT ON TABLE system.query.history TO `forewarn`;",
        "redshift": 'ALTER USER "forewarn" SYSLOG ACCESS UNRESTRICTED;',
    }
    assert grants[warehouse.dialect] in unmet(warehouse.url)[0].statement


def test_without_the_grant_nothing_is_covered_and_the_time_is_made_up_afterwards(redshift):
    redshift.ran("finance", USER_ID, ago(days=4))
    redshift.ran("bi", AMOUNT, ago(days=1))
    sync = syncs_of(redshift)
    redshift.behind = timedelta(days=2)
    before = sync()
    redshift.behind = timedelta()
    redshift.hide_history()

    blind = sync()
    assert (blind.result.covered, blind.has_more, kinds(blind)[0]) == ((), False, "requirement")

    redshift.hide_history(False)
    after = sync()
    assert (reads(after), after.result.span.start) == ({("bi", "orders.amount"): 1}, before.result.span.end)
    assert unmet(redshift.url) == []


def test_time_that_the_platform_no_longer_keeps_is_a_hole(bigquery):
    sync = syncs_of(bigquery)
    sync()
    stopped = ago(days=400)
    sync.cursor["history"] |= dict.fromkeys(("back_to", "since", "until"), stopped.isoformat())

    fetched = sync()

    [hole], [covered] = fetched.result.holes, fetched.result.covered
    assert hole == Span(stopped, covered.start)
    assert covered.start > ago(days=180)
    assert kinds(fetched) == ["history-lost"]
