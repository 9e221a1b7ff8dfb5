import json
import re
import signal
import socket

import pytest

from tests.support.mail import text_of
from tests.support.programs import wait_until
from tests.support.server import Server

# A deprecation that began 35 days ago, with one consumer who still reads the field and one who has gone quiet.
PAST_THE_HALFWAY_MARK = """
import time_machine
from django.db import transaction
from governance.services import heartbeat
from governance.models import Team
from governance.services.deprecations import lifecycle
from tests.support import cast, orders

with transaction.atomic():
    with time_machine.travel(orders.ago(days=35)):
        owner = cast.person("owner", Team.objects.create(slug="checkout", name="Checkout"))
        analyst = cast.person("analyst", Team.objects.get(slug="finance"))
        modeller = cast.person("modeller", Team.objects.create(slug="risk", name="Risk"))
        contract = orders.register(owner)
        orders.add_consumer(analyst, "finance-dashboard", contract, ["user_id"], logins=["finance_ro"])
        orders.add_consumer(modeller, "fraud-model", contract, ["user_id"], logins=["risk_ro"])
        lifecycle.deprecate(contract, actor=owner, field="user_id")
    with time_machine.travel(orders.ago(days=6)):
        orders.read(contract, "finance_ro")
    orders.seen_once(contract, "risk_ro")
    orders.cover(contract)
    heartbeat.soon()
"""


@pytest.fixture(params=["sqlite", "postgres and redis"])
def stores(request):
    if request.param == "sqlite":
        return {}
    postgres, redis = request.getfixturevalue("postgres"), request.getfixturevalue("redis_server")
    return {"DATABASE_URL": postgres.url(postgres.create_database()), "REDIS_URL": redis.url}


def escalations(server):
    sent = server.get("deliveries/?state=sent")["results"]
    return sorted((row["team"], row["kind"]) for row in sent for it in row["notices"] if it["kind"] == "escalation")


def test_an_escalation_arrives_through_the_real_worker(stores, start_server, mail_server, slack_server):
    server = start_server(EMAIL_URL=mail_server.url, FOREWARN_WEBHOOK_HOSTS=slack_server.host, **stores)
    server.post("teams/", slug="finance", name="Finance")
    server.post("channels/", team="finance", kind="email", target="data@example.com")
    server.post("channels/", team="finance", kind="slack", target=slack_server.url())
    server.manage("shell", "-c", PAST_THE_HALFWAY_MARK)
    wait_until(lambda: len(escalations(server)) >= 2, "the escalation", seconds=90)
    assert escalations(server) == [("finance", "email"), ("finance", "slack")]
    assert f"{server.url}/deprecations/1/" in text_of(mail_server.to("data@example.com")[-1])
    assert "finance-dashboard" in slack_server.posts[-1].text
    assert server.page("/readyz").status_code == 200
    assert "Traceback" not in server.output


def test_the_setup_link_is_printed_until_there_is_an_administrator(start_server):
    server = start_server()
    link = re.search(r"http://\S+", server.output)[0]
    assert 'type="password"' in server.http.get(link).text
    assert server.token
    server.stop()
    server.start()
    assert "administrator" not in server.output


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_cleanly(start_server, stop):
    server = start_server()
    wait_until(lambda: server.page("/readyz").ok, "the first sweep")
    server.process.send_signal(stop)
    assert server.process.wait(30) == 0
    assert server.output.endswith("Forewarn has stopped.\n")
    assert "Traceback" not in server.output


def test_a_taken_port_is_named_and_nothing_is_touched(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = Server(tmp_path).run("up", "--port", str(port))
    assert (done.returncode, done.stderr) == (2, f"Error: Port {port} is in use. Choose another with --port.\n")
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("EMAIL_URL", "mail.example.com"),
        ("FOREWARN_TIME_ZONE", "Paris"),
        ("FOREWARN_URL", "forewarn.example.com"),
        ("FOREWARN_DATA_DIR", "{file}/data"),
        ("DATABASE_URL", "localhost/forewarn"),
        ("DATABASE_URL", "postgresql://me:hunter2@{closed}/forewarn"),
        ("REDIS_URL", "localhost:6379"),
        ("REDIS_URL", "redis://:hunter2@{closed}/0"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(tmp_path, name, value):
    (tmp_path / "file").touch()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and refusing: it is bound but not listening
        value = value.format(file=tmp_path / "file", closed=f"127.0.0.1:{closed.getsockname()[1]}")
        done = Server(tmp_path).run("up", "--port", "0", **{name: value})
    [line] = done.stderr.splitlines()
    assert (done.returncode, name in line, "hunter2" in line) == (2, True, False)


def test_settings_come_from_a_dot_env_file_and_logs_can_be_json(tmp_path, mail_server):
    lines = [f"EMAIL_URL={mail_server.url}", "FOREWARN_URL=http://forewarn.example.com", "FOREWARN_LOG_FORMAT=json"]
    (tmp_path / ".env").write_text("\n".join(lines))
    with Server(tmp_path) as server:
        server.post("teams/", slug="finance", name="Finance")
        channel = server.post("channels/", team="finance", kind="email", target="data@example.com")
        server.post(f"channels/{channel['id']}/test/")
    logged = [json.loads(line) for line in server.output.splitlines() if line.startswith("{")]
    assert [line["state"] for line in logged if "delivery" in line] == ["sent"]
    assert "http://forewarn.example.com/teams/finance/" in text_of(*mail_server.messages)
