"""Discovery from logs, on a server that has no contract and no connection."""

import random
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from governance.engine.usage.catalog import Catalog, Location
from governance.engine.usage.live.scanning import dump_of
from governance.engine.usage.schema.reports import Access, Relation, Report, TableUse
from governance.models import Connection, DiscoveredTable, Notice, Source
from governance.services import sweep
from governance.services.ingest import merging, taking_back, uploads
from governance.services.usage import discovered, source_catalogs
from tests.support.api import api_client
from tests.support.orders import ORDERS, register

READ, WRITE = "SELECT id FROM sales.orders", "DELETE FROM sales.orders"


@pytest.fixture
def send(admin, clock):
    start = clock.now - timedelta(days=200)

    def upload(*rows, source="warehouse", dump=""):
        """Each row is an hour, a login and a query."""
        lines = [f"{(start + timedelta(hours=hour)).isoformat()},{login},{query}" for hour, login, query in rows]
        log = SimpleUploadedFile("log.csv", "\n".join(["time,user,query", *lines, ""]).encode())
        views = SimpleUploadedFile("dump.sql", dump.encode()) if dump else None
        sent = uploads.submit(actor=admin, source=source, files=[log] if rows else [], views=views)
        assert sweep.read_uploads() == []
        sent.refresh_from_db()
        assert sent.error == ""
        return sent

    return upload


@pytest.fixture
def listed(admin):
    api = api_client(admin)

    def rows(**filters):
        found = api.get("/api/v1/discovered/", filters).json()["results"]
        return {row["table"]: (row["readers"], row["writers"], row["reads"]) for row in found}

    return rows


def test_a_log_that_is_sent_again_or_longer_counts_each_read_once(send, listed):
    rows = [(1, "bi", READ), (2, "bi", READ), (3, "shop", WRITE)]
    send(*rows)
    send(*rows)
    assert listed() == {"sales.orders": (["bi"], ["shop"], 2)}
    send(*rows, (4, "bi", READ))
    send((5, "bi", READ))
    assert listed() == {"sales.orders": (["bi"], ["shop"], 4)}


def test_an_import_that_is_taken_back_takes_only_its_own_reads(send, listed, admin):
    mistaken = send((1, "bi", READ), (2, "tester", READ), (3, "tester", "SELECT 1 FROM scratch"))
    send((5, "bi", READ))
    taking_back.take_back_upload(mistaken, actor=admin)
    assert listed() == {"sales.orders": (["bi"], [], 1)}


def test_merged_sources_share_one_row_for_a_table(send, listed, admin):
    send((1, "bi", READ), source="one")
    send((1, "bi", READ), (2, "etl", READ), source="two")
    merging.merge(Source.objects.get(name="two"), into=Source.objects.get(name="one"), actor=admin)
    assert DiscoveredTable.objects.count() == 1 and listed() == {"sales.orders": (["bi", "etl"], [], 2)}


def test_a_table_leaves_when_it_is_dropped_or_a_new_dump_lacks_it(send, listed):
    send((1, "bi", READ), dump="CREATE TABLE sales.orders (id int); CREATE TABLE a (); CREATE TABLE b ();")
    send((2, "etl", "DROP TABLE a"))
    assert listed().keys() == {"sales.orders", "b"}
    send(dump="CREATE TABLE b ();")
    assert listed().keys() == {"b"}


def test_a_reader_that_stopped_long_ago_is_forgotten(send, listed):
    send((1, "old", READ))
    send((24 * 130, "bi", READ))
    assert listed() == {"sales.orders": (["bi"], [], 1)}


def test_the_administrators_hear_once_of_the_tables_that_became_shared(send, admin):
    send(*((hour, "bi", f"SELECT 1 FROM t{hour}") for hour in range(30)))
    assert not Notice.objects.exists()
    for start in (40, 80):
        send(*((start + hour, "etl", f"SELECT 1 FROM t{hour}") for hour in range(30)))
    [notice] = Notice.objects.all()
    assert "30 tables are shared" in notice.subject and notice.message["items"][-1] == "and 20 more"
    assert [each.address for each in notice.addressees.all()] == [admin.email]


def test_a_shared_table_that_has_a_contract_is_no_news(send, listed, owner):
    register(owner, ORDERS)
    send((1, "bi", "SELECT id FROM orders"), (2, "etl", "SELECT id FROM orders"))
    assert not Notice.objects.filter(kind="shared_tables").exists()
    assert listed(show="contract").keys() == {"orders"} and listed(show="shared") == {}


def test_a_topic_does_not_have_the_contract_of_a_table_with_its_name(listed, admin, owner):
    register(owner, ORDERS)
    source_catalogs.update(actor=admin, source="broker", report=Report(relations=[Relation("", "", "orders", "topic")]))
    assert listed(show="no-contract", kind="topic", source="broker").keys() == {"orders"}


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_syncs_add_to_are_those_that_a_fresh_count_gives(admin, clock, seed):
    chance, names = random.Random(seed), ["t", "u", "v", "gone"]
    script = ["CREATE TABLE s.t (a int)", "CREATE TABLE s.u (a int)", "CREATE VIEW s.v AS SELECT a FROM s.t"]
    relations = [Relation("shop", "s", name, "table") for name in names[:3]]
    source = Source.objects.create(name="shop", created_by=admin)
    Connection.objects.create(source=source, added_by=admin, platform="postgres")
    first = Report(dump=dump_of(script, "postgres", Catalog([]), clock.now), relations=relations)
    source_catalogs.update(actor=admin, source="shop", report=first)
    for _ in range(30):
        table, at = Location("", chance.choice(["", "s"]), chance.choice(names)), clock.now
        use = TableUse(table, chance.choice("ab"), chance.choice([Access.READ, Access.WRITE]), 2, at, at)
        source_catalogs.update(actor=admin, source="shop", report=Report(table_uses=[use]))
        clock.advance(minutes=chance.choice([0, 15]))
    added = list(DiscoveredTable.objects.values())
    discovered.refresh(source, source_catalogs.remembered(source))
    assert added == list(DiscoveredTable.objects.values()) and added[0]["reads"]


def test_the_page_filters_by_its_address_and_shows_names_as_text(send, client, owner):
    send((1, "<b>bi</b>", READ), (2, "shop", WRITE), (3, "etl", "SELECT 1 FROM jobs"))
    client.force_login(owner)
    shown = client.get("/discovery/", {"q": "BI", "show": "shared", "source": "warehouse"})
    assert [row.table.label for row in shown.context["rows"]] == ["sales.orders"]
    assert "&lt;b&gt;bi" in shown.text and "<b>bi" not in shown.text
    assert "Nothing matches" in client.get("/discovery/", {"q": "nothing"}).text


def test_with_no_connection_the_command_to_run_is_given(send, client, owner):
    send((1, "bi", READ))
    pk, command = DiscoveredTable.objects.get().pk, "forewarn convert DATABASE --split contracts --table sales.orders"
    client.force_login(owner)
    assert command in client.get("/discovery/contracts/", {"table": pk}).text
    answer = api_client(owner).post("/api/v1/discovered/contracts/", {"tables": [pk], "team": "checkout"})
    assert answer.status_code == 409 and command in answer.json()["reasons"][1]
