import errno
import os
import resource
import shutil
import subprocess
import sys

import pytest
from django.db import connection

from governance.services import disk, sweep
from governance.services.messaging import channels
from tests.support.api import api_client


@pytest.fixture(autouse=True)
def _no_write_was_refused(monkeypatch):
    monkeypatch.setattr(disk, "_refused_until", 0.0)


def problems(client):
    return " ".join(client.get("/readyz").json()["problems"])


def test_readiness_fails_while_the_data_folder_has_no_room(client, db, monkeypatch):
    sweep.run()
    assert client.get("/readyz").status_code == 200
    usage = shutil.disk_usage(".")
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=4096))
        assert "disk is full" in problems(client)
    assert client.get("/readyz").status_code == 200


@pytest.mark.parametrize(("number", "status"), [(errno.ENOSPC, 507), (errno.EACCES, 500)])
def test_only_a_lack_of_space_is_blamed_on_the_disk(admin, monkeypatch, number, status):
    def fail(*_, **__):
        raise OSError(number, os.strerror(number))

    api = api_client(admin)
    api.raise_request_exception = False
    monkeypatch.setattr(connection.ops, "adapt_datetimefield_value", fail)
    assert api.post("/api/v1/teams/", {"slug": "a", "name": "A"}, format="json").status_code == status


@pytest.mark.slow
def test_a_write_that_the_disk_refuses_is_named_and_fails_readiness(start_server):
    server = start_server()
    server.post("teams/", slug="finance", name="Finance")
    size = (server.folder / "data" / "forewarn.sqlite3").stat().st_size
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, size))
    columns = ", ".join(f"column_{number} int" for number in range(2_000))
    answer = server.call("POST", "contracts/", {"team": "finance", "document": f"CREATE TABLE wide ({columns});"})
    assert (answer.status_code, answer.json()["detail"]) == (507, disk.FULL)
    large = server.call("POST", "contracts/", {"team": "finance", "document": "x" * (size + 2**20)})
    assert (large.status_code, large.json()["detail"]) == (507, disk.FULL)
    assert disk.FULL in server.page("/readyz").json()["problems"]


def test_a_changed_key_fails_readiness_until_its_channels_are_gone_or_it_is_back(client, admin, finance, settings):
    added = channels.add(finance, kind="slack", target="https://hooks.slack.com/services/T/B/x", actor=admin)
    sweep.run()
    first, settings.SECRET_KEY = settings.SECRET_KEY, "another key"
    assert "secret key was lost or changed" in problems(client)
    settings.SECRET_KEY_FALLBACKS = [first]
    assert problems(client) == ""
    settings.SECRET_KEY_FALLBACKS = []
    channels.remove(added.channel, actor=admin)
    assert problems(client) == ""


@pytest.mark.slow
def test_a_data_folder_serves_one_process_and_a_lost_key_is_named_at_the_next_start(server, slack_server):
    server.post("teams/", slug="finance", name="Finance")
    server.post("channels/", team="finance", kind="slack", target=f"http://{slack_server.host}/services/T/B/x")
    second = server.run("up", "--port", "0")
    assert (second.returncode, "already running" in second.stderr) == (2, True)
    assert "secret key" not in server.output

    server.process.kill()
    server.process.wait()
    (server.folder / "data" / "secret-key").unlink()
    server.start()
    assert "secret key was missing" in server.output
    assert "secret key was lost" in server.page("/readyz").text


@pytest.mark.slow
def test_an_emptied_key_file_is_named(tmp_path):
    (tmp_path / "secret-key").touch()
    environment = {**os.environ, "FOREWARN_DATA_DIR": str(tmp_path), "FOREWARN_SECRET_KEY": ""}
    command = [sys.executable, "-m", "governance", "up", "--port", "0"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert (done.returncode, "secret-key is empty" in done.stderr) == (2, True)
