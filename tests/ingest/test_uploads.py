import os
from datetime import UTC, datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from governance.models import Batch, Reader, Source, Upload
from governance.services import sweep
from governance.services.deprecations import escalation
from governance.services.errors import Forbidden
from governance.services.ingest import spool, uploads
from tests.support.api import api_client
from tests.support.orders import ORDERS, ago
from tests.support.programs import wait_until
from tests.usage.logs import files, log, reads, upload

SUBMIT = """
from django.core.files import File
from governance.services.ingest import uploads
uploads.submit(actor=User.objects.get(), source="warehouse", files=[File(open("monday.csv", "rb"))])
"""


def waiting(owner):
    return uploads.submit(actor=owner, source="warehouse", files=files(log([ago(hours=2), ago(hours=1)])))


def nothing_is_left():
    return not (spool.names() or Source.objects.exists() or Batch.objects.exists())


def test_an_upload_waits_in_a_private_spool_until_its_job_reads_it(orders, owner):
    api = api_client(owner, ["usage"])
    body = {"source": "warehouse", "files": files(log([ago(hours=1)])), "from": ago(days=1).isoformat()}
    answer = api.post("/api/v1/uploads/", body, format="multipart")
    assert (answer.status_code, answer.json()["state"]) == (202, "waiting")
    assert sorted(each.stat().st_mode & 0o777 for each in spool.root().rglob("*")) == [0o600, 0o700]
    assert sweep.read_uploads() == []
    done = api.get(f"/api/v1/uploads/{answer.json()['id']}/")
    assert (done.json()["summary"]["contracts"], reads(), spool.names()) == (["orders"], 1, set())
    assert "private words" not in done.text


def test_an_upload_is_read_in_the_encoding_that_it_states(orders, owner):
    api, content = api_client(owner, ["usage"]), log([ago(hours=1)], user="jörg").decode().encode("cp1252")
    for encoding, status in (("klingon", 400), ("cp1252", 202)):
        body = {"source": "warehouse", "files": files(content), "encoding": encoding}
        assert api.post("/api/v1/uploads/", body, format="multipart").status_code == status
    sweep.read_uploads()
    assert Reader.objects.get().login == "jörg"


def test_one_unreadable_file_fails_the_whole_upload(orders, owner):
    failed = upload(owner, log([ago(hours=1)]), b"Dear diary\n")
    assert "log-1.csv" in failed.error and "known format" in failed.error
    assert nothing_is_left()


def test_a_fault_while_storing_leaves_nothing_and_logs_no_query(orders, owner, monkeypatch, caplog):
    words = "private words"
    monkeypatch.setattr(escalation, "tell_newly_due", lambda assessments: int(words))
    assert upload(owner, log([ago(hours=1)])).error == uploads.UNEXPECTED
    assert nothing_is_left() and "ValueError" in caplog.text and words not in caplog.text


def test_the_upload_of_a_killed_worker_fails_and_its_spool_is_deleted(orders, owner):
    waiting(owner)
    Upload.objects.update(state=Upload.State.READING)
    sweep.read_uploads()
    assert Upload.objects.get().error == uploads.INTERRUPTED and nothing_is_left()


def test_a_spool_that_no_upload_owns_is_deleted_after_an_hour(db, clock):
    name = spool.write([SimpleUploadedFile("log", b"x")])
    os.utime(spool.root() / name, (clock.now.timestamp(),) * 2)
    uploads.tidy(clock.now)
    assert spool.names() == {name}
    clock.advance(minutes=61)
    uploads.tidy(clock.now)
    assert spool.names() == set()


def test_a_worker_with_another_data_folder_says_so(orders, owner, settings, tmp_path, client):
    sent = waiting(owner)
    settings.DATA_DIR = tmp_path / "elsewhere"
    sweep.read_uploads()
    settings.DATA_DIR = tmp_path
    client.force_login(owner)
    assert "must share FOREWARN_DATA_DIR" in client.get(sent.get_absolute_url()).text
    assert nothing_is_left()


def test_an_upload_to_anothers_source_is_refused_before_it_is_spooled(orders, owner, outsider):
    upload(owner, log([ago(hours=1)]))
    with pytest.raises(Forbidden):
        waiting(outsider)
    assert not spool.names()


def test_a_worker_reads_what_another_process_spooled(start_server):
    server = start_server()
    server.post("teams/", slug="checkout", name="Checkout")
    server.post("contracts/", team="checkout", document=ORDERS)
    (server.folder / "monday.csv").write_bytes(log([datetime(2020, 1, 6, tzinfo=UTC)]))
    server.manage("shell", "-c", SUBMIT)
    wait_until(lambda: server.get("uploads/1/")["finished_at"], "the worker to read the upload")
    assert [each["login"] for each in server.get("readers/")["results"]] == ["finance_ro"]
    assert not list((server.folder / "data" / "spool").iterdir())


def test_the_form_says_what_is_wrong_and_spools_nothing_until_it_is_right(orders, owner, client):
    def send(**more):
        return client.post("/sources/upload/", {"source": "warehouse", "logs": files(log([ago(hours=1)])), **more})

    client.force_login(owner)
    assert "no contract &#x27;ordres&#x27;" in send(contracts="ordres").text and nothing_is_left()
    assert send(contracts="orders").url == Upload.objects.get().get_absolute_url()
