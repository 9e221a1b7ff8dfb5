"""What all four platforms must tell of their tables, and how they run a query."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import open_data_contract_standard
import pytest
from jsonschema import Draft201909Validator

from governance.connectors import connector_for
from governance.connectors.base import ConnectorError, NotPermitted, TimedOut
from governance.connectors.warehouses import client
from governance.engine.formats.selection import Selection
from governance.engine.usage.catalog import Catalog, Location
from tests.connectors.helpers import unmet
from tests.connectors.warehouses.helpers import syncs_of
from tests.connectors.warehouses.stand_ins import shop

ALSO_WRITES = {
    "snowflake": [
        "SELECT 1 ->> DROP TABLE sales.orders",
        "WITH p AS PROCEDURE () RETURNS INT LANGUAGE SQL AS $$ DROP TABLE sales.orders $$ CALL p()",
        "SELECT SYSTEM$ABORT_SESSION(1)",
    ],
    "bigquery": ["SELECT 1 AS id |> CREATE TABLE sales.copy"],
}


def test_only_a_table_that_changed_has_a_new_shape(redshift):
    sync = syncs_of(redshift)
    before = sync().relations
    assert sync().relations is None

    redshift.drop_column("amount")

    assert [each.name.lower() for each in sync().relations if each not in before] == ["orders"]


def test_the_schema_has_the_real_place_types_keys_and_comments(shared_warehouse):
    with connector_for(shared_warehouse.url) as connector:
        contract = connector.read_schema()

    tables = {table.name.lower(): table for table in contract.tables}
    key, buyer, _ = tables["orders"].fields
    assert (key.name.lower(), key.required, key.primary_key) == ("id", True, True)
    assert (buyer.logical_type, buyer.required, buyer.description) == ("string", False, shop.ODD_COMMENT)
    assert tables["orders"].description == "One row for each order."
    assert [each.lower() for each in tables["lines"].fields[0].references] == ["orders.id"]
    assert tables["buyers"].physical_type == "view"
    assert [each.name.lower() for each in tables[shop.ODD_TABLE.lower()].fields] == [shop.ODD_COLUMN]
    places = Catalog.build([("shop", 1, contract)]).places
    assert places["shop", tables["orders"].name] == [Location("shop", "sales", "orders")]
    assert (contract.servers[0].type, contract.warnings) == (shared_warehouse.dialect, ())
    standard = json.loads((Path(open_data_contract_standard.__file__).parent / "schema.json").read_text())
    server = Draft201909Validator({**standard["$defs"]["Server"], "$defs": standard["$defs"]})
    server.validate(contract.document["servers"][0])


def test_the_schema_can_be_of_some_tables(shared_warehouse):
    with connector_for(shared_warehouse.url) as connector:
        [lines] = connector.read_schema(Selection.of(["sales.lines"])).tables
        assert connector.read_schema(Selection.of(["gone"])).tables == ()

    assert (lines.physical_name.lower(), len(lines.fields[0].references)) == ("sales.lines", 1)


def test_tables_that_it_may_not_list_are_a_doubt_and_are_not_taken_for_dropped(databricks):
    databricks.db.execute("DELETE FROM sys_tables")

    fetched = syncs_of(databricks)()

    assert [(each.kind, each.is_doubt) for each in fetched.troubles] == [("requirement", False), ("no-catalog", True)]
    assert (fetched.relations, fetched.result.covered) == (None, ())
    with connector_for(databricks.url) as connector, pytest.raises(NotPermitted, match="BROWSE ON CATALOG `shop`"):
        connector.read_schema()


def test_a_query_runs_as_it_is_written_and_nothing_else_runs(shared_warehouse):
    writes = [
        "DELETE FROM sales.orders",
        "SELECT 1; DROP TABLE sales.orders",
        "WITH x AS (SELECT 1) INSERT INTO sales.orders (id) SELECT * FROM x",
        "SELECT * INTO sales.copy FROM sales.orders",
        "CALL sales.wipe()",
        *ALSO_WRITES.get(shared_warehouse.dialect, ()),
    ]
    with connector_for(shared_warehouse.url) as connector:
        for sql in writes:
            with pytest.raises(ConnectorError, match="never writes"):
                connector.rows(sql)
        sql = "SELECT id, user_id FROM sales.orders WHERE user_id = '50%?' AND 'delete;->>' <> '' ORDER BY id DESC; --"
        assert list(connector.rows(sql)) == [(2, "50%?"), (1, "50%?"), (0, "50%?")]


def test_a_query_stops_at_its_time_limit_and_the_next_one_runs(shared_warehouse, monkeypatch):
    slow = "SELECT pg_sleep(30)" if shared_warehouse.dialect == "redshift" else "SELECT 1"
    with connector_for(shared_warehouse.url) as connector:
        with monkeypatch.context() as patch, pytest.raises(TimedOut):
            patch.setattr(shared_warehouse, "hangs", True, raising=False)
            list(connector.rows(slow, seconds=0.1))
        assert list(connector.rows("SELECT 1")) == [(1,)]


@pytest.mark.parametrize("name", ["snowflake", "bigquery", "databricks"])
def test_a_server_that_says_nothing_is_given_up_on_in_a_query_and_in_the_login(name, request, monkeypatch):
    stand_in = request.getfixturevalue(name)
    with connector_for(stand_in.url) as connector:
        monkeypatch.setattr(client, "GRACE_SECONDS", 0)
        monkeypatch.setattr(type(connector._client), "login_seconds", 0.05)
        stand_in.answers.clear()
        for _ in range(2):
            with pytest.raises(TimedOut, match=r"did not answer within 0\.05 seconds"):
                list(connector.rows("SELECT 1", seconds=0.05))
        with pytest.raises(TimedOut, match=r"did not answer within 0\.05 seconds"):
            connector_for(stand_in.url).connect()
        stand_in.answers.set()
        wait_for_drivers()
    wait_for_drivers()


def wait_for_drivers():
    """So that none is still trying when its stand-in has gone."""
    while threads := [each for each in threading.enumerate() if each.name == client.THREAD_NAME and each.is_alive()]:
        threads[0].join()


def test_a_warehouse_that_hangs_holds_up_no_other(snowflake, bigquery, monkeypatch):
    asked, released, run = Event(), Event(), snowflake.run
    monkeypatch.setattr(snowflake, "run", lambda sql: (asked.set(), released.wait(60), run(sql))[-1])
    with ThreadPoolExecutor() as threads:
        hanging = threads.submit(unmet, snowflake.url)
        assert asked.wait(60)
        assert (unmet(bigquery.url), hanging.done()) == ([], False)
        released.set()
