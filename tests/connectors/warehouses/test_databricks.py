from datetime import timedelta
from urllib.parse import quote

import pytest

from governance.connectors import connector_for
from governance.engine.errors import InputError
from tests.connectors.helpers import assert_covered, kinds, reads, unmet
from tests.connectors.warehouses.helpers import AMOUNT, USER_ID, ago, syncs_of
from tests.connectors.warehouses.stand_ins import shop


def test_redacted_text_covers_nothing_until_the_group_is_joined(databricks):
    databricks.ran("forewarn", "SELECT 1", ago(days=2))
    databricks.ran("bi", "<REDACTED>", ago(days=1))
    sync = syncs_of(databricks)

    assert (sync().result.covered, "databricks_pii_access" in unmet(databricks.url)[0].remedy) == ((), True)

    databricks.db.execute("UPDATE sys_history SET statement_text = ? WHERE executed_by = 'bi'", [USER_ID])
    assert reads(sync()) == {("bi", "orders.user_id"): 1}


def test_one_hidden_text_among_others_leaves_its_time_uncovered(databricks):
    databricks.ran("bi", USER_ID, ago(days=2), query_tags={"team": "finance"})
    databricks.ran("ml", "", ago(days=1))

    fetched = syncs_of(databricks)()

    assert [row.tags for row in fetched.result.rows] == [("label:team=finance",)]
    assert (fetched.result.covered, kinds(fetched)) == ((), ["hidden-text"])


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

    fetched = syncs_of(databricks)()

    objects = {key.location.name: definition for key, definition in fetched.result.dump.objects.items()}
    assert ("amount",) in {use.column for use in objects["to`tals"].uses}
    assert [(each.names, each.is_doubt) for each in fetched.troubles] == [(("shop.sales.private",), True)]


def test_a_catalog_that_queries_use_and_it_cannot_see_is_a_doubt_until_it_can(databricks):
    databricks.ran("bi", "SELECT * FROM marts.finance.totals, system.billing.usage, shop.sales.gone", ago(days=1))
    sync = syncs_of(databricks)
    sync()

    assert [(each.names, each.is_doubt) for each in sync().troubles] == [(("marts",), True)]

    databricks.insert("sys_tables", table_catalog="marts", table_name="totals", table_type="MANAGED")
    databricks.ran("bi", "SELECT 1", ago(hours=5))
    assert_covered(sync())


def test_a_schema_that_no_catalog_lists_is_a_doubt(databricks):
    databricks.ran("bi", "SELECT * FROM legacy.totals, sales.gone", ago(days=1))
    assert [(each.names, each.is_doubt) for each in syncs_of(databricks)().troubles] == [(("legacy",), True)]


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
