"""What all four platforms must tell of their tables, and how they run a query."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import jsonschema
import open_data_contract_standard
import pytest

from governance.connectors import connector_for
from governance.connectors.base import ConnectorError, TimedOut
from governance.engine.formats.selection import Selection
from governance.engine.usage.catalog import Catalog, Location
from governance.engine.usage.sql.own import has_own_comment
from tests.connectors.helpers import unmet
from tests.connectors.warehouses.helpers import ago, syncs_of
from tests.connectors.warehouses.stand_ins import shop


def test_the_catalog_holds_tables_views_and_routines_with_what_they_read(warehouse):
    fetched = syncs_of(warehouse)()

    listed = {(each.database.lower(), each.name.lower()): each.kind for each in fetched.relations}
    tables = {("shop", name.lower()): "table" for name in shop.TABLES}
    assert listed == {**tables, ("shop", "buyers"): "view"}
    objects = {key.location.name: definition for key, definition in fetched.result.dump.objects.items()}
    assert ("user_id",) in {use.column for use in objects["buyers"].uses}
    assert ("amount",) in {use.column for use in objects["turnover"].uses}
    assert shop.ODD_TABLE.lower() in objects


def test_only_a_table_that_changed_has_a_new_shape(warehouse):
    sync = syncs_of(warehouse)
    before = sync().relations
    assert sync().relations is None

    warehouse.drop_column("amount")

    assert [each.name.lower() for each in sync().relations if each not in before] == ["orders"]


def test_the_schema_has_the_real_place_types_keys_and_comments(warehouse):
    with connector_for(warehouse.url) as connector:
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
    assert (contract.servers[0].type, contract.warnings) == (warehouse.dialect, ())
    standard = json.loads((Path(open_data_contract_standard.__file__).parent / "schema.json").read_text())
    jsonschema.validate(contract.document["servers"][0], {**standard["$defs"]["Server"], "$defs": standard["$defs"]})


def test_the_schema_can_be_of_some_tables(warehouse):
    with connector_for(warehouse.url) as connector:
        [lines] = connector.read_schema(Selection.of(["sales.lines"])).tables
        assert connector.read_schema(Selection.of(["gone"])).tables == ()

    assert (lines.physical_name.lower(), len(lines.fields[0].references)) == ("sales.lines", 1)


def test_a_query_runs_as_it_is_written_and_nothing_else_runs(warehouse):
    writes = [
        "DELETE FROM sales.orders",
        "SELECT 1; DROP TABLE sales.orders",
        "WITH x AS (SELECT 1) INSERT INTO sales.orders (id) SELECT * FROM x",
        "SELECT * INTO sales.copy FROM sales.orders",
        "CALL sales.wipe()",
    ]
    with connector_for(warehouse.url) as connector:
        for sql in writes:
            with pytest.raises(ConnectorError, match="never writes"):
                connector.rows(sql)
        sql = "SELECT id, user_id FROM sales.orders WHERE user_id = '50%?' AND 'delete;' <> '' ORDER BY id DESC; -- end"
        assert list(connector.rows(sql)) == [(2, "50%?"), (1, "50%?"), (0, "50%?")]

    assert all(map(has_own_comment, getattr(warehouse, "sent", ())))


def test_a_query_stops_at_its_time_limit_and_the_next_one_runs(warehouse):
    slow = "SELECT pg_sleep(30)" if warehouse.dialect == "redshift" else "SELECT 1"
    with connector_for(warehouse.url) as connector:
        warehouse.hangs = True
        with pytest.raises(TimedOut):
            list(connector.rows(slow, seconds=0.1))
        warehouse.hangs = False
        assert list(connector.rows("SELECT 1")) == [(1,)]


def test_a_warehouse_that_hangs_holds_up_no_other(snowflake, bigquery, monkeypatch):
    asked, released, run = Event(), Event(), snowflake.run
    monkeypatch.setattr(snowflake, "run", lambda sql: (asked.set(), released.wait(60), run(sql))[-1])
    with ThreadPoolExecutor() as threads:
        hanging = threads.submit(unmet, snowflake.url)
        assert asked.wait(60)
        assert (unmet(bigquery.url), hanging.done()) == ([], False)
        released.set()


def test_no_secret_and_no_query_text_is_logged_or_kept(warehouse, caplog):
    caplog.set_level(logging.DEBUG)
    warehouse.ran("finance", "SELECT id FROM sales.orders WHERE user_id = 'ann@example.com'", ago(days=1))

    fetched = syncs_of(warehouse)()

    assert fetched.result.rows
    for shown in (caplog.text, repr(fetched)):
        assert not [text for text in ("ann@example.com", "s3cret", "PRIVATE KEY", "granted") if text in shown]
