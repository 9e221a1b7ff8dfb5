"""What a login is no longer shown need not have been dropped."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from governance.engine.usage.schema.dependencies import dependencies
from governance.models import Incident
from tests.connectors.helpers import kinds
from tests.connectors.warehouses.helpers import AMOUNT, ago, syncs_of
from tests.connectors.warehouses.test_on_the_server import contract_on, sync
from tests.support.api import api_client
from tests.support.orders import register

DROP = "DROP VIEW shop.sales.buyers"


def dependents(syncs):
    return {each.label for each in dependencies(syncs.known.objects()) if each.column == ("user_id",)}


@pytest.mark.parametrize(
    ("statements", "is_gone"),
    [
        ([], False),
        ([DROP, "CREATE VIEW shop.sales.buyers AS SELECT user_id FROM shop.sales.orders"], False),
        (["DROP VIEW shop.other.buyers"], False),
        ([DROP], True),
        (["DROP SCHEMA shop.sales CASCADE"], True),
    ],
)
def test_a_view_that_is_no_longer_listed_is_a_dependent_until_the_history_shows_its_drop(
    databricks, statements, is_gone
):
    databricks.ran("etl", DROP, ago(days=1))  # an earlier one of that name
    syncs = syncs_of(databricks)
    syncs()
    for seconds, sql in enumerate(statements, start=2):
        databricks.ran("etl", sql, ago(seconds=-seconds))
    databricks.db.execute("DELETE FROM sys_tables WHERE table_name = 'buyers'")
    assert (kinds(syncs()), len(dependents(syncs))) == ([], 1)

    with time_machine.travel(datetime.now(UTC) + timedelta(hours=3)):
        databricks.ran("bi", AMOUNT, ago(minutes=1))
        assert ("unseen" in kinds(syncs()), not dependents(syncs)) == (not is_gone, is_gone)


def test_a_view_whose_definition_is_hidden_later_stays_a_dependent(databricks):
    syncs = syncs_of(databricks)
    syncs()
    databricks.db.execute("DELETE FROM sys_views")
    assert (kinds(syncs()), len(dependents(syncs))) == (["hidden-views"], 1)


def test_only_the_list_of_the_whole_account_shows_that_a_view_is_gone(snowflake):
    snowflake.add_view("MART", "SELECT user_id FROM shop.sales.orders", table_catalog="OTHER")
    syncs = syncs_of(snowflake)
    syncs()
    snowflake.refused = {"usage_tables"}
    syncs()
    assert len(dependents(syncs)) == 2

    snowflake.refused = set()
    for table in ("usage_tables", "usage_views"):
        snowflake.db.execute(f"DELETE FROM {table} WHERE table_name = 'MART'")
    assert (kinds(syncs()), len(dependents(syncs))) == ([], 1)


def test_the_incident_for_a_table_that_is_no_longer_listed_gives_both_causes(databricks, admin, owner):
    api = api_client(admin)
    register(owner, contract_on("databricks"))
    connection = api.post("/api/v1/connections/", {"name": "shop", "url": databricks.url}).json()
    sync(api, connection)
    databricks.db.execute("DELETE FROM sys_tables WHERE table_name = 'orders'")
    sync(api, connection)
    assert Incident.objects.get().summary == (
        '"shop" no longer shows a contracted table. orders was dropped, or the connection has lost its grant on it.'
    )
