"""A large batch is refused before it costs anything, or is stored without shutting others out."""

import gc
import os
import sqlite3
import tempfile
from contextlib import closing

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from governance.engine.usage import batch as engine_batch
from governance.engine.usage.names import Names
from governance.models import Batch, DailyRead, Source
from governance.services.errors import Invalid, Refused
from governance.services.ingest import batches, daily_reads, slots, spool
from tests.support.api import api_client
from tests.support.orders import ago
from tests.usage.logs import log, reads, spans, upload

on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL lets writers work side by side")


def send(owner, logins, **options):
    stars = [batches.Read("orders", "*", Names(login), ago(hours=1)) for login in logins]
    covers = batches.Covers(ago(days=1), ago(days=0), ["orders"])
    return batches.record(actor=owner, source="warehouse", batch="1", reads=stars, covers=covers, **options)


def test_the_limit_counts_a_star_once_for_each_field_and_repeats_not_at_all(clock, orders, owner, monkeypatch):
    monkeypatch.setattr(slots, "MAX_ROWS", 8)
    with pytest.raises(Invalid, match=r"\* counts once for each field"):
        send(owner, "abc")
    assert not Source.objects.exists()
    assert (send(owner, "ab" * 50).rows, reads()) == (8, 100)


@pytest.fixture
def steps(transactional_db, clock, monkeypatch):
    """Notes, for each step that writes reads, whether a transaction was open around the steps."""
    monkeypatch.setattr(batches, "STEP_ROWS", 4)
    seen, write = [], batches._Arrival.write

    def noting(*arguments):
        seen.append((connection.in_atomic_block, gc.isenabled()))
        write(*arguments)

    monkeypatch.setattr(batches._Arrival, "write", noting)
    return seen


@on_sqlite
def test_a_large_batch_is_stored_and_replaced_in_steps_between_which_others_can_write(steps, orders, owner):
    assert send(owner, "abc").rows == 12
    assert steps == [(False, True)] * 3 and spans(orders)
    with pytest.raises(Refused):
        send(owner, "ad")
    assert reads() == 3
    assert (send(owner, "ad", replace=True).rows, reads()) == (8, 2)


@on_sqlite
def test_a_large_batch_that_dies_between_steps_covers_nothing_and_can_be_sent_again(steps, orders, owner, monkeypatch):
    replace_rows = daily_reads.replace_rows
    monkeypatch.setattr(daily_reads, "replace_rows", lambda *given: 1 / 0 if len(steps) == 2 else replace_rows(*given))
    with pytest.raises(ZeroDivisionError):
        send(owner, "abc")
    assert (DailyRead.objects.count(), spans(orders)) == (4, ())
    assert send(owner, "abc").rows == 12 and spans(orders)


@on_sqlite
def test_a_write_that_is_not_committed_shuts_no_reader_out(settings, tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as writer, closing(sqlite3.connect(tmp_path / "db", 0)) as reader:
        writer.executescript(f"{settings.DATABASES['default']['OPTIONS']['init_command']}; CREATE TABLE t (text)")
        writer.executemany("INSERT INTO t VALUES (?)", [["x" * 4_000]] * 2_000)
        assert reader.execute("SELECT count(*) FROM t").fetchone() == (0,)


def test_a_large_upload_is_stored_in_parts_as_one_batch(clock, orders, owner, monkeypatch):
    monkeypatch.setattr(engine_batch, "PART_SIZE", 1_000)
    upload(owner, log(ago(days=back) for back in range(5, -1, -1)))
    assert (Batch.objects.get().rows, reads(), len(spans(orders))) == (12, 6, 1)


def test_a_large_file_of_a_request_has_no_name_that_a_killed_server_could_leave(orders, owner, monkeypatch, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    seen, write, content = [], spool.write, b"private words\n" * 300_000
    monkeypatch.setattr(spool, "write", lambda files: seen.append(os.listdir(temporary)) or write(files))
    body = {"source": "warehouse", "files": [SimpleUploadedFile("large.csv", content)]}
    assert api_client(owner).post("/api/v1/uploads/", body, format="multipart").status_code == 202
    assert seen == [[]] and next(spool.root().glob("*/0")).read_bytes() == content
