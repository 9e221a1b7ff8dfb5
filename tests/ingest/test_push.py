import json
import re
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner

from governance.cli import Undecided, usage
from governance.cli.client import Client
from governance.engine.usage import batch
from governance.models import Deprecation
from governance.services import sweep
from governance.services.accounts import tokens
from governance.services.deprecations import lifecycle
from governance.services.messaging import deliveries
from tests.support.api import api_client
from tests.support.orders import ORDERS, add_consumer, ago, register, told
from tests.support.postgres import Postgres
from tests.support.server import Server
from tests.usage.logs import log, reads, spans


@pytest.fixture
def access(live_server, owner):
    return ["--url", live_server.url, "--token", tokens.create(name="ci", scopes=["usage"], actor=owner)[1]]


@pytest.fixture
def run(access, tmp_path):
    """Pushes a log of five days, in this process."""
    (tmp_path / "log.csv").write_bytes(log(ago(days=back) for back in range(5, 0, -1)))
    arguments = [str(tmp_path / "log.csv"), "--source", "warehouse", *access]
    return lambda *more: CliRunner().invoke(usage.push_command, [*arguments, *more])


def test_a_push_says_what_it_covers(orders, run):
    sent = json.loads(run("--json", "--to", "now").stdout)
    assert (sent["records"], sent["covers"]["contracts"], reads()) == (5, ["orders"], 5)
    assert spans(orders)[0].end > ago(minutes=5)


def test_a_push_to_a_server_with_no_contract_fills_discovery(run, owner):
    for _ in range(2):
        assert "Discovery" in run().stdout
    [row] = api_client(owner).get("/api/v1/discovered/").json()["results"]
    assert (row["readers"], row["reads"], row["contract"]) == (["finance_ro"], 5, None)


def test_a_split_push_that_dies_covers_nothing_and_can_be_run_again(orders, run, monkeypatch):
    post, calls = Client.post, []

    def dying(client, path, body):
        calls.append(body)
        if len(calls) == 9:
            raise Undecided("The connection was lost.")
        return post(client, path, body)

    monkeypatch.setattr(batch, "PART_SIZE", 1)
    monkeypatch.setattr(Client, "post", dying)
    died = run()
    assert (died.exit_code, "Run it again" in died.stderr, orders.bindings.count()) == (2, True, 0)
    assert run().exit_code == 0
    assert (reads(), len(spans(orders))) == (5, 1)
    assert "private words" not in json.dumps(calls)


def test_a_contract_that_changes_during_the_scan_loses_no_read(owner, run, monkeypatch):
    draft, scan = ORDERS.replace("active", "draft"), usage.scan_logs
    orders, api = register(owner, draft, managed_in="git"), api_client(owner)
    changed = re.sub(r".*name: note.*\n", "", draft).replace("1.0.0", "2.0.0")

    def publish_and_scan(*arguments):
        assert api.post("/api/v1/contracts/orders/versions/", {"document": changed}).status_code == 201
        register(owner, ORDERS.replace("orders", "refunds"))
        return scan(*arguments)

    monkeypatch.setattr(usage, "scan_logs", publish_and_scan)
    assert json.loads(run("--json").stdout)["covers"]["contracts"] == ["orders"]
    assert (reads(), reads("orders.note"), len(spans(orders))) == (5, 5, 1)
    assert '"note"' not in json.dumps(api.get("/api/v1/usage/catalog/").json()["tables"][0])


def test_the_escalation_reaches_only_the_role_that_still_reads(orders, owner, analyst, access, tmp_path, clock, smtp):
    roles = {"finance": "user_id, total", "fraud": "id, total", "growth": "count(*), max(id)"}
    logging = {"logging_collector": "on", "log_destination": "csvlog", "log_statement": "all", "log_timezone": "UTC"}
    with Postgres(**logging) as database:
        with database.connect() as connection:
            connection.execute("CREATE TABLE orders (id text, user_id text, total int, note text)")
            for role in roles:
                connection.execute(f"CREATE ROLE {role} LOGIN; GRANT SELECT ON orders TO {role}")
        for role, columns in roles.items():
            with database.connect(user=role) as connection:
                connection.execute(f"SELECT {columns} FROM orders")
        database.stop()
        [written] = Path(database.data, "log").glob("*.csv")
        (tmp_path / "postgresql.csv").write_bytes(written.read_bytes())
    logged_at = datetime.fromisoformat(f"{(tmp_path / 'postgresql.csv').read_text()[:19]}Z")

    clock.move_to(logged_at - timedelta(days=29, hours=12))
    for role in roles:
        add_consumer(analyst, f"{role}-job", orders, ["user_id"], logins=[role], contact=f"{role}@example.com")
    lifecycle.deprecate(orders, field="user_id", actor=owner)
    deliveries.deliver()

    clock.move_to(logged_at + timedelta(hours=1))
    span = ["--from", ago(days=29).isoformat(), "--to", clock.now.isoformat()]
    pushed = Server(tmp_path).run("usage", "push", "postgresql.csv", "--source", "shop", *span, *access)
    assert pushed.returncode == 0, pushed.stderr
    sweep.run()
    assert told("escalation") == []

    smtp.messages.clear()
    clock.move_to(Deprecation.objects.get().escalate_at)
    sweep.run()
    deliveries.deliver()
    assert told("escalation") == ["finance-job"]
    assert [role for role in roles if smtp.to(f"{role}@example.com")] == ["finance"]
