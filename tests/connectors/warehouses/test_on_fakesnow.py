"""Snowflake's connector against an emulator that others wrote. `make test-fakesnow` installs it."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest

from governance.connectors import connector_for
from tests.connectors.helpers import Syncs, kinds, reads, unmet
from tests.connectors.warehouses.helpers import USER_ID, ago, orders
from tests.support.programs import free_port, wait_until

PROGRAM = Path(sys.prefix, "fakesnow", "bin", "fakesnow")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not PROGRAM.exists(), reason="run `make test-fakesnow`")]

SHOP = [
    "CREATE TABLE orders (id INT PRIMARY KEY, user_id VARCHAR(40) NOT NULL, amount NUMBER(10, 2)) COMMENT = 'Sold.'",
    "INSERT INTO orders VALUES (1, 'ann', 9.5)",
    "CREATE VIEW buyers AS SELECT user_id AS buyer FROM sales.orders",
]
HISTORY = [
    "CREATE DATABASE snowflake",
    "CREATE SCHEMA snowflake.account_usage",
    """CREATE TABLE snowflake.account_usage.query_history (query_id VARCHAR, query_text VARCHAR, user_name VARCHAR,
        database_name VARCHAR, schema_name VARCHAR, start_time TIMESTAMP_TZ, end_time TIMESTAMP_TZ)""",
]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def port():
    port = free_port()
    with subprocess.Popen([PROGRAM, "--server", "--port", str(port)]) as server:
        try:
            wait_until(lambda: server.poll() or is_listening(port), "fakesnow")
            yield port
        finally:
            server.kill()


def test_it_reads_the_history_the_catalog_and_the_schema(port):
    from snowflake.connector import connect

    place = {"host": "127.0.0.1", "port": port, "protocol": "http", "database": "shop", "schema": "sales"}
    url = f"snowflake://fake:snow@fakesnow/shop/sales?host=127.0.0.1&port={port}&protocol=http"
    quiet = {"CLIENT_TELEMETRY_ENABLED": False}
    with connect(user="fake", password="snow", account="fakesnow", session_parameters=quiet, **place) as admin:
        for statement in SHOP:
            admin.cursor().execute(statement)
        assert [each.what for each in unmet(url)] == ["Read the query history"]
        for statement in HISTORY:
            admin.cursor().execute(statement)
        ran = [("FINANCE", USER_ID, ago(days=3)), ("BI", "SELECT * FROM buyers", ago(days=1)), ("LATE", USER_ID, ago())]
        for user, text, at in ran:
            row = f"'{user}', '{text}', '{user}', 'SHOP', 'SALES', '{at}', '{at}'"
            admin.cursor().execute(f"INSERT INTO snowflake.account_usage.query_history VALUES ({row})")
    sync = Syncs(url, orders("snowflake"))

    fetched = sync()

    assert reads(fetched) == {("FINANCE", "orders.user_id"): 1, ("BI", "orders.user_id"): 1}
    assert (fetched.result.covered, kinds(fetched)) == ((fetched.result.span,), ["partial-catalog"])
    assert {each.name: each.kind for each in fetched.relations} == {"ORDERS": "table", "BUYERS": "view"}
    assert reads(sync()) == {}
    with connector_for(url) as connector:
        view, table = connector.read_schema().tables
        assert list(connector.rows("SELECT COUNT(*) FROM sales.orders")) == [(1,)]
    assert (view.physical_type, table.description) == ("view", "Sold.")
    assert [(each.name, each.physical_type, each.primary_key) for each in table.fields] == [
        ("id", "NUMBER(38,0)", True),
        ("user_id", "VARCHAR(40)", False),
        ("amount", "NUMBER(10,2)", False),
    ]
