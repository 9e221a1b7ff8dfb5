"""Logs that a real PostgreSQL writes, under the prefixes that people use."""

import time
from contextlib import suppress

import psycopg
import pytest

from tests.engine.usage.helpers import CASES, counted, scan_one
from tests.support.postgres import Postgres

EXPECTED = {
    ("finance", "sales.orders.amount", "named"): 3,
    ("finance", "sales.orders.order_id", "named"): 3,
    ("finance", "sales.orders.ShipRegion", "named"): 1,
    ("finance", "sales.orders.status", "named"): 2,
    ("finance", "sales.orders.legacy_status", "possible"): 1,
    ("finance", "sales.orders.tags", "possible"): 1,
}
MODES = {
    "pgbadger": {"log_line_prefix": "%t [%p]: [%l-1] user=%u,db=%d,app=%a,client=%h ", "log_statement": "all"},
    "rds": {"log_line_prefix": "%t:%r:%u@%d:[%p]:", "log_min_duration_statement": 0, "log_timezone": "Asia/Tokyo"},
    "both": {"log_line_prefix": "%n %c %q%u@%d ", "log_statement": "all", "log_min_duration_statement": 0},
}
ALWAYS = {"logging_collector": "on", "log_destination": "stderr,csvlog,jsonlog", "log_filename": "pg.log"}


@pytest.fixture(scope="module")
def server():
    with Postgres(**ALWAYS, log_connections="on", log_disconnections="on", log_error_verbosity="verbose") as postgres:
        with postgres.connect() as admin:
            admin.execute((CASES / "schema.sql").read_text() + "CREATE ROLE finance LOGIN SUPERUSER")
        yield postgres


def work(connection):
    connection.execute("SET search_path = sales")
    for number in range(3):
        connection.execute("SELECT amount FROM orders WHERE order_id = %s", [number], prepare=True)
    connection.execute("SELECT \"ShipRegion\", 'é\nLOG:  x' -- don't\n\n\tFROM orders")
    connection.execute("PREPARE p AS SELECT status FROM orders")
    connection.execute("EXECUTE p")
    connection.execute("EXECUTE p")
    with suppress(psycopg.Error):
        connection.execute("SELECT legacy_status, 1 / 0 FROM orders")
    with suppress(psycopg.Error):
        connection.execute("SELECT tags, missing, %s FROM orders", [1])
    connection.execute("SELECT 'finished'")


def configure(server, settings):
    with server.connect() as admin:
        admin.execute("ALTER SYSTEM RESET ALL")
        for name, value in settings.items():
            admin.execute(f"ALTER SYSTEM SET {name} = '{value}'")
    server.stop()
    for file in (server.data / "log").iterdir():
        file.unlink()
    server.start()


def finished(file):
    for _ in range(200):
        if b"finished" in (content := file.read_bytes()) and content.endswith(b"\n"):
            return content
        time.sleep(0.05)
    pytest.fail(f"{file.name} was not written.")


@pytest.mark.parametrize("mode", MODES)
def test_each_format_counts_prepared_and_failed_queries_once(server, mode):
    configure(server, MODES[mode])
    with server.connect(user="finance", application_name="my, app") as connection:
        work(connection)
    for name in ("pg.log", "pg.csv", "pg.json"):
        result = scan_one(finished(server.data / "log" / name))
        assert (name, counted(result), result.counts.damaged, result.doubts) == (name, EXPECTED, 0, ())
