"""Logs that a real PostgreSQL writes, under the prefixes that people use."""

import subprocess
import time
from contextlib import suppress

import psycopg
import pytest

from tests.engine.usage.helpers import CASES, ORDERS, counted, scan_one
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
VERBOSE = {"log_connections": "on", "log_disconnections": "on", "log_error_verbosity": "verbose"}
PREFIX = {"log_line_prefix": "%m [%p] %q%u@%d "}
HIDING = """
    CREATE VIEW hiding AS SELECT amount FROM sales.orders;
    CREATE FUNCTION total(n int) RETURNS bigint LANGUAGE plpgsql AS $$
    DECLARE x bigint; BEGIN x := (SELECT count(email) / n FROM sales.customers); RETURN x; END $$;
"""


@pytest.fixture(scope="module")
def server():
    with Postgres(**ALWAYS, **VERBOSE, wal_level="logical") as postgres:
        with postgres.connect() as admin:
            admin.execute((CASES / "schema.sql").read_text() + HIDING + "CREATE ROLE finance LOGIN SUPERUSER")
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


def results(server):
    return [scan_one(finished(server.data / "log" / name)) for name in ("pg.log", "pg.csv", "pg.json")]


def require_library(server, name):
    if not list(server.bin.parent.glob(f"lib/**/{name}.*")):
        pytest.skip(f"{name} is not installed.")


@pytest.mark.slow
@pytest.mark.parametrize("more", [{}, {"log_statement": "all"}, {"log_min_duration_statement": 0}])
def test_pgaudit_shows_reads_in_functions_and_counts_no_query_twice(server, more):
    require_library(server, "pgaudit")
    configure(server, PREFIX | more | {"shared_preload_libraries": "pgaudit"})
    with server.connect(user="finance") as connection:
        connection.execute("SET pgaudit.log = 'read, write'; SET pgaudit.log_relation = on")
        connection.execute("DELETE FROM sales.orders WHERE false")
        for _ in range(2):
            connection.execute('SELECT "ShipRegion", \'a,"b\n\' FROM sales.orders JOIN sales.customers ON true')
            connection.execute("SELECT status FROM sales.orders WHERE %s", [True])
        connection.execute("PREPARE p AS SELECT legacy_status FROM sales.orders")
        connection.execute("EXECUTE p")
        connection.execute("SELECT total(1)")
        connection.execute("SELECT 'finished'")
    expected = {"orders.ShipRegion": 2, "orders.status": 2, "customers.email": 1}
    for result in results(server):
        named = {field.removeprefix("sales."): count for (_, field, _), count in counted(result).items()}
        assert named.pop("orders.legacy_status") >= 1
        assert (named, result.doubts, result.unclear) == (expected, (), ())


@pytest.mark.slow
def test_auto_explain_shows_reads_in_functions_and_tables_behind_views(server):
    configure(server, PREFIX | {"log_statement": "all"})
    with server.connect(user="finance") as connection:
        connection.execute("LOAD 'auto_explain'")
        connection.execute("SET auto_explain.log_min_duration = 0; SET auto_explain.log_nested_statements = on")
        for name in ("text", "json", "yaml", "xml"):
            connection.execute(f"SET auto_explain.log_format = {name}")
            connection.execute("SELECT total(1)\nWHERE 1 < 2")
            connection.execute("SELECT * FROM hiding")
        connection.execute("SELECT 'finished'")
    expected = {("finance", f"sales.orders.{field}", "possible"): 4 for field in ORDERS}
    for result in results(server):
        found = {key: count for key, count in counted(result).items() if key[1].startswith("sales.")}
        assert (found, result.doubts) == (expected | {("finance", "sales.customers.email", "named"): 4}, ())


@pytest.mark.slow
def test_a_replication_client_and_a_query_that_failed_inside_a_function_are_seen(server):
    configure(server, PREFIX | {"log_statement": "all"})
    client = [server.bin / "pg_recvlogical", "-d", server.url(user="finance"), "--slot", "s", "--file", "-"]
    subprocess.run([*client, "--create-slot", "--start", "--endpos", "0/1"], check=True, capture_output=True)
    with server.connect(user="finance") as connection:
        with suppress(psycopg.Error):
            connection.execute("SELECT total(0)")
        connection.execute("SELECT 'finished'")
    for result in results(server):
        assert {(each.login, each.database) for each in result.replication_clients} == {("finance", "postgres")}
        assert (counted(result), result.unclear) == ({("finance", "sales.customers.email", "possible"): 1}, ())
