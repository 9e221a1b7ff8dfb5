import os
import signal
from unittest import mock

import pytest

from governance.connectors import connector_for, deadlines
from governance.connectors.base import ConnectorError, NotPermitted, TimedOut
from governance.connectors.postgres.address import Address
from tests.connectors.test_sessions import refusal


@pytest.fixture
def guarded(watched):
    """A login that needs its password. Gives its address without one."""
    server = watched.server
    watched.add_logins("guarded")
    watched.run("ALTER ROLE guarded PASSWORD 'hunter2'")
    rules = server.data / "pg_hba.conf"
    if "guarded" not in rules.read_text():
        rules.write_text(f"host all guarded 127.0.0.1/32 scram-sha-256\n{rules.read_text()}")
        watched.run("SELECT pg_reload_conf()", "SELECT pg_sleep(0.2)")
    return server.url(watched.name, "guarded")


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO sales.orders VALUES (1) RETURNING id",
        "WITH gone AS (DELETE FROM sales.orders RETURNING id) SELECT * FROM gone",
        "SELECT 1; COMMIT; INSERT INTO sales.orders VALUES (1)",
        "SELECT set_config('transaction_read_only', 'off', true)",
        "SELECT 1 INTO made",
    ],
)
def test_not_even_a_superuser_can_write(watched, sync, statement):
    with connector_for(watched.server.url(watched.name)) as connector:
        with pytest.raises(ConnectorError, match="refused a query"):
            connector.rows(statement)
        assert list(connector.rows("SELECT count(*), '100%' FROM sales.orders")) == [(0, "100%")]


def test_an_error_names_its_kind_and_quotes_no_value(watched, sync):
    with connector_for(watched.url) as connector:
        with pytest.raises(NotPermitted):
            connector.rows("SELECT amount FROM sales.orders")
        with pytest.raises(TimedOut):
            connector.rows("SELECT pg_sleep(60)", seconds=0.1)
        with pytest.raises(ConnectorError, match="a value that it cannot use") as raised:
            connector.rows("SELECT 'ada@example.com'::int")
    assert "ada" not in str(raised.value)


def test_a_server_that_freezes_during_a_query_is_given_up_on(watched, monkeypatch):
    with connector_for(watched.url) as connector:
        [(pid,)] = connector.rows("SELECT pg_backend_pid()")
        monkeypatch.setattr(deadlines, "GRACE_SECONDS", 0)
        os.kill(pid, signal.SIGSTOP)
        try:
            with pytest.raises(TimedOut):
                connector.rows("SELECT 1", seconds=0.2)
        finally:
            os.kill(pid, signal.SIGCONT)


def test_each_refusal_is_said_plainly(watched, guarded):
    assert "password is wrong" in refusal(guarded.replace("guarded@", "guarded:hunter2x@"))
    assert "no database of this name" in refusal(watched.server.url("missing", "guarded:hunter2"))
    assert "does not offer TLS" in refusal(f"{watched.url}?sslmode=require")


@pytest.mark.parametrize("source", ["PGPASSWORD", "PGPASSFILE", "HOME", "PGSERVICE"])
def test_only_a_command_takes_credentials_from_its_surroundings(guarded, source, monkeypatch, tmp_path):
    (tmp_path / ".pgpass").write_text("*:*:*:*:hunter2\n")
    (tmp_path / ".pgpass").chmod(0o600)
    (tmp_path / "services").write_text("[own]\npassword=hunter2\n")
    monkeypatch.setenv("PGSERVICEFILE", str(tmp_path / "services"))
    values = {"PGPASSWORD": "hunter2", "PGPASSFILE": tmp_path / ".pgpass", "HOME": tmp_path, "PGSERVICE": "own"}
    monkeypatch.setenv(source, str(values[source]))
    assert "asks for a password" in refusal(guarded)
    with connector_for(guarded, use_own_settings=True) as connector:
        assert list(connector.rows("SELECT current_user")) == [("guarded",)]


def test_the_servers_own_settings_do_not_change_where_or_how_it_connects(watched):
    settings = {"PGOPTIONS": "-c work_mem=77MB", "PGSSLMODE": "require", "PGHOSTADDR": "no address"}
    with mock.patch.dict(os.environ, settings), connector_for(watched.url) as connector:
        assert list(connector.rows("SELECT current_setting('work_mem')")) == [("4MB",)]


@pytest.mark.parametrize(
    "rest",
    ["/shop", "user@/shop", "db/shop", "user@/shop?host=db,", "user@db/shop?service=own", "user@db/shop?passfile=x"],
)
def test_an_address_that_leans_on_the_servers_own_defaults_is_refused(rest):
    with pytest.raises(ConnectorError, match=r"must name|cannot set"):
        Address(f"postgresql://{rest}").settings(use_own=False)
