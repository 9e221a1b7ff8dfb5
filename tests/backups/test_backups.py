"""`backup` and `restore` as real commands."""

import gzip
import io
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

import pytest
from hypothesis import given
from hypothesis import strategies as st

from governance.backups import archive
from tests.support.programs import wait_until
from tests.support.server import ROOT

BOTH = pytest.mark.parametrize("kind", ["sqlite", "postgres"])
LATER_MIGRATION = """
from django.db import migrations, models

class Migration(migrations.Migration):
    dependencies = [("governance", "{latest}")]
    operations = [
        migrations.AddField("team", "motto", models.TextField(default="")),
        migrations.RunSQL("UPDATE governance_team SET motto = upper(slug)", migrations.RunSQL.noop),
    ]
"""


def edited(backup, folder, old, new):
    text = gzip.decompress(backup.read_bytes())
    assert old in text
    (folder / "edited.backup").write_bytes(gzip.compress(text.replace(old, new, 1)))
    return folder / "edited.backup"


def test_the_move_to_postgresql_and_back_keeps_every_row(new_site, fresh_sample, tmp_path):
    embedded, production, back = new_site(), new_site("postgres", FOREWARN_TIME_ZONE="Asia/Kolkata"), new_site()
    embedded.manage("restore", fresh_sample)
    embedded.manage("backup", tmp_path / "move.backup")
    production.manage("restore", tmp_path / "move.backup")
    piped = production.python("-m", "governance", "manage", "backup", "-")
    back.python("-m", "governance", "manage", "restore", "-", input=piped)
    rows = embedded.rows()
    assert rows == production.rows() == back.rows()
    assert rows["governance_fielduse"] and ", 123456, tzinfo" in str(rows["governance_event"])
    for (table,) in production.sql("SELECT table_name FROM information_schema.columns WHERE is_identity = 'YES'"):
        held = rows.get(table)
        [(following,)] = production.sql(f"SELECT nextval(pg_get_serial_sequence('{table}', 'id'))")
        assert following > (held[-1][0] if held else 0), table


def test_tokens_and_channels_work_after_the_move_once_the_key_has_come_too(new_site, slack_server, tmp_path):
    hosts = {"FOREWARN_WEBHOOK_HOSTS": slack_server.host}
    with new_site(FOREWARN_SECRET_KEY="", **hosts) as embedded:
        embedded.post("teams/", slug="risk", name="Risk")
        channel = embedded.post("channels/", team="risk", kind="slack", target=slack_server.url())
        assert "data/secret-key" in embedded.run("manage", "backup", tmp_path / "move.backup").stderr
    production = new_site("postgres", **hosts)
    assert "cannot decrypt 1 of the channels" in production.run("manage", "restore", tmp_path / "move.backup").stderr
    production.env["FOREWARN_OLD_SECRET_KEYS"] = (embedded.folder / "data/secret-key").read_text()
    production.token = embedded.token
    with production:
        production.post(f"channels/{channel['id']}/test/")
        production.post("teams/", slug="sales", name="Sales")
    assert "sent this test" in slack_server.posts[0].text


@BOTH
def test_a_backup_is_of_one_moment_while_others_write(new_site, fresh_sample, tmp_path, kind):
    site, done = new_site(kind), Event()
    site.manage("restore", fresh_sample)

    def keep_writing():
        """The first table and the last, always together."""
        with site.connect() as database:
            while not done.wait(0.002):
                database.execute("BEGIN")
                database.execute("UPDATE governance_batch SET rows = rows + 1")
                database.execute("UPDATE governance_version SET patch = patch + 1000")
                database.execute("COMMIT")

    site.sql("UPDATE governance_batch SET rows = 0")
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(keep_writing)
        try:
            wait_until(lambda: site.sql("SELECT max(rows) FROM governance_batch")[0][0], "the first write")
            site.manage("backup", tmp_path / "live.backup")
        finally:
            done.set()
        writing.result()
    with (tmp_path / "live.backup").open("rb") as file:
        rows = {
            table.name: [dict(zip(table.columns, row, strict=True)) for row in table.rows]
            for table in archive.tables(file)
        }
    assert rows["governance_batch"][0]["rows"] == rows["governance_version"][0]["patch"] // 1000 > 0


@BOTH
def test_a_later_release_restores_it_through_the_migrations(new_site, fresh_sample, tmp_path, kind):
    later = tmp_path / "later"
    shutil.copytree(ROOT / "governance", later / "governance")
    latest = max(path.stem for path in (ROOT / "governance/migrations").glob("0*.py"))
    (later / "governance/migrations/9999_later.py").write_text(LATER_MIGRATION.format(latest=latest))
    site = new_site(kind, PYTHONPATH=str(later))
    if kind == "postgres":
        site.manage("migrate", "--skip-checks")  # as the compose file does before anyone can restore
    site.manage("restore", fresh_sample)
    assert ("finance", "FINANCE") in site.sql("SELECT slug, motto FROM governance_team")
    site.manage("backup", tmp_path / "later.backup")
    assert "later release" in new_site().refusal("restore", tmp_path / "later.backup")
    site.env["PYTHONPATH"] = str(ROOT)
    assert "later release" in site.refusal("backup", tmp_path / "partial.backup")


@BOTH
def test_a_restore_that_fails_leaves_nothing_and_can_be_run_again(new_site, fresh_sample, tmp_path, kind):
    site = new_site(kind)
    orphaned = edited(fresh_sample, tmp_path, b'[1,"checkout",', b'[999,"checkout",')
    assert "none was restored" in site.refusal("restore", orphaned)
    assert not any(site.rows().values())
    site.manage("restore", fresh_sample)
    before = site.rows()
    assert "not empty" in site.refusal("restore", fresh_sample)
    assert site.rows() == before


def test_a_value_that_only_sqlite_could_hold_is_named(new_site, fresh_sample, tmp_path):
    too_long = edited(fresh_sample, tmp_path, b'"checkout","Checkout"', b'"checkout","%s"' % (b"x" * 201))
    said = new_site("postgres").refusal("restore", too_long)
    assert "governance_team" in said and "column name" in said


def test_a_server_that_was_started_and_never_used_counts_as_empty(new_site, fresh_sample):
    with new_site() as site:
        wait_until(lambda: site.page("/readyz").ok, "the first sweep")
    assert "Restored" in site.manage("restore", fresh_sample)


def test_a_file_that_cannot_be_restored_is_refused_before_any_table_is_made(new_site, fresh_sample, tmp_path):
    site = new_site()
    (tmp_path / "short.backup").write_bytes(fresh_sample.read_bytes()[:-4])
    assert "damaged" in site.refusal("restore", tmp_path / "short.backup")
    assert "not a Forewarn backup" in site.refusal("restore", fresh_sample.with_suffix(".json"))
    assert "No such file" in site.refusal("restore", tmp_path / "absent")
    assert "later release" in site.refusal("restore", edited(fresh_sample, tmp_path, b'_backup":1', b'_backup":2'))
    assert site.sql("SELECT name FROM sqlite_master") == []


def test_a_backup_is_private_and_replaces_only_a_backup_and_only_when_whole(new_site, fresh_sample):
    site = new_site()
    earlier = shutil.copy(fresh_sample, site.folder / "nightly.backup")
    assert "holds nothing" in site.refusal("backup", earlier)
    assert earlier.read_bytes() == fresh_sample.read_bytes()
    site.manage("restore", earlier)
    assert "is not a backup" in site.refusal("backup", "data/forewarn.sqlite3")
    assert "cannot be written" in site.refusal("backup", "absent/nightly.backup")
    site.manage("backup", earlier)
    assert earlier.stat().st_mode & 0o777 == 0o600
    assert sorted(path.name for path in site.folder.rglob("*")) == ["data", "forewarn.sqlite3", "nightly.backup"]


def contents(data):
    file = io.BytesIO(data)
    return archive.verify(file), [(table.name, list(table.rows)) for table in archive.tables(file)]


@given(
    st.lists(st.lists(st.lists(st.text() | st.integers() | st.none(), max_size=3), max_size=3), max_size=3), st.data()
)
def test_damage_anywhere_is_refused_or_changes_nothing(tables, data):
    file, named = io.BytesIO(), [(f"table_{number}", rows) for number, rows in enumerate(tables)]
    archive.write(file, archive.Header("0001", "now"), [archive.Table(name, [], rows) for name, rows in named])
    whole = file.getvalue()
    assert contents(whole)[1] == named
    place, bits = data.draw(st.integers(0, len(whole) - 1)), data.draw(st.integers(1, 255))
    with pytest.raises(archive.BackupError):
        contents(whole[:place])
    with suppress(archive.BackupError):  # gzip's own header has bytes that mean nothing
        assert contents(whole[:place] + bytes([whole[place] ^ bits]) + whole[place + 1 :]) == contents(whole)
