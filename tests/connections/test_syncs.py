"""What a connection's syncs store, and what that does to a deprecation."""

from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import Sum

from governance.models import Batch, Connection, DailyRead, User
from governance.services import sweep
from governance.services.connections import registry, storing, syncs, troubles
from governance.services.deprecations import assessments, lifecycle
from governance.services.ingest import taking_back, uploads
from governance.services.usage import sources
from tests.connections.support import CONTRACT, open_doubts, statuses
from tests.support.api import api_client
from tests.support.orders import add_consumer, arrive, register, told


class Killed(BaseException):
    pass


def reads(field="orders.user_id"):
    return DailyRead.objects.filter(use__field=field).aggregate(all=Sum("count"))["all"] or 0


def deprecate(shop):
    return lifecycle.deprecate(shop.contract, field="user_id", actor=shop.owner)


def push_log(shop, *moments, query="SELECT user_id FROM sales.orders", user="finance_ro"):
    rows = "".join(f"{at.isoformat()},{user},{query},psql\n" for at in moments)
    log = SimpleUploadedFile("queries.csv", f"time,user,query,application_name\n{rows}".encode())
    upload = uploads.submit(actor=shop.admin, source="shop", files=[log])
    assert sweep.read_uploads() == []
    return upload


def test_the_escalation_reaches_exactly_those_who_still_read(shop, analyst):
    add_consumer(analyst, "dashboard", logins=["finance_ro"])
    add_consumer(analyst, "report", logins=["bi"])
    shop.read()
    shop.read(user="bi")
    shop.connect()
    deprecation = deprecate(shop)
    assert statuses(deprecation) == {"dashboard": "active", "report": "active"}

    shop.read("account_id", user="bi")
    shop.sync(days=25)
    shop.read()
    shop.sync(days=6)
    sweep.run()

    assert statuses(deprecation) == {"dashboard": "active", "report": "quiet"}
    assert told("escalation") == ["dashboard"]


def test_a_field_that_nobody_reads_becomes_ready_with_no_fuss(shop, analyst):
    add_consumer(analyst, "dashboard", logins=["finance_ro"])
    shop.read()
    shop.connect()
    deprecation = deprecate(shop)
    arrive()
    shop.read("account_id")
    shop.sync(days=62)

    assert assessments.assess(deprecation).blockers == ()
    assert (troubles.error(shop.connection), told("connection_trouble")) == ("", [])


def test_a_view_blocks_the_removal_until_a_sync_finds_it_gone(shop):
    shop.connect()
    deprecation = deprecate(shop)
    shop.database.run("CREATE VIEW sales.buyers AS SELECT user_id FROM sales.orders")
    shop.sync(days=62)
    assert any("sales.buyers" in doubt for doubt in open_doubts(deprecation))

    shop.database.run("DROP VIEW sales.buyers")
    shop.sync()
    assert open_doubts(deprecation) == []


def test_each_sync_adds_only_its_own_reads_to_one_batch_a_day(shop):
    shop.connect()
    for times in (2, 0, 3):
        shop.read(times=times)
        shop.sync()
    assert reads() == 5
    assert len(Batch.objects.get().vouches) == 1


def test_it_syncs_on_its_schedule_and_not_before(shop, clock):
    first = shop.connect().last_synced_at
    clock.advance(minutes=14)
    syncs.run_due()
    assert shop.connection.last_synced_at == first
    clock.advance(minutes=1)
    syncs.run_due()
    assert shop.connection.last_synced_at == clock.now


def test_a_sync_that_is_killed_while_it_is_stored_loses_nothing_and_counts_nothing_twice(shop, monkeypatch):
    def die(*_):
        raise Killed

    shop.connect()
    shop.read(times=3)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(troubles, "note", die)
        shop.sync()
    assert reads() == 0

    syncs.run_due()
    assert (reads(), shop.connection.failure) == (3, "")


def test_a_sync_that_kills_its_worker_every_time_is_reported(shop, monkeypatch):
    def die(*_):
        raise Killed

    shop.connect()
    registry.sync_soon(Connection.objects.all())
    monkeypatch.setattr(troubles, "note", die)
    for _ in range(syncs.MOST_INTERRUPTIONS + 1):
        with pytest.raises(Killed):
            syncs.run_due()
    syncs.run_due()
    assert (shop.connection.failure, told("connection_trouble")) == (syncs.INTERRUPTED, [None])


def test_of_two_syncs_from_one_cursor_only_the_first_is_stored(shop, clock):
    began = shop.connect()
    shop.read(times=2)
    shop.sync()
    clock.advance(seconds=5)
    syncs.run(began)
    assert (reads(), shop.connection.failure) == (2, "")


@pytest.mark.parametrize("log_comes_first", [True, False])
def test_a_read_that_a_log_shows_too_counts_once(shop, clock, log_comes_first):
    shop.connect()
    shop.read(times=3)
    moments = [clock.now + timedelta(minutes=minute) for minute in (1, 2)]
    clock.advance(minutes=5)
    if log_comes_first:
        upload = push_log(shop, *moments)
    shop.sync()
    if not log_comes_first:
        upload = push_log(shop, *moments)
    assert reads() == 3

    taking_back.take_back_upload(upload, actor=shop.admin)
    assert reads() == 3


def test_a_consumer_known_only_by_its_application_is_not_called_quiet(shop, analyst, clock):
    add_consumer(analyst, "by-login", shop.contract, logins=["bi"])
    add_consumer(analyst, "by-name", shop.contract, applications=["psql"])
    shop.connect()
    shop.read("note", user="bi")
    clock.advance(minutes=5)
    push_log(shop, clock.now, query="SELECT note FROM sales.orders")
    deprecation = deprecate(shop)
    shop.sync(days=40)

    assert statuses(deprecation) == {"by-login": "quiet", "by-name": "unknown"}
    assert "no tags or applications" in " ".join(assessments.assess(deprecation).blockers)


def test_it_covers_no_contract_of_another_database_or_table(shop, owner):
    register(owner, CONTRACT.format(database="elsewhere").replace("id: orders", "id: others"))
    register(owner, CONTRACT.format(database=shop.database.name).replace("orders", "carts"))
    shop.connect()
    shop.read()
    bound = shop.sync().source.bindings.values_list("contract__slug", flat=True)
    assert list(bound) == ["orders"]


def test_a_connection_outlives_the_administrator_who_added_it(shop, outsider):
    shop.connect()
    User.objects.filter(pk=outsider.pk).update(is_admin=True)
    User.objects.filter(pk=shop.admin.pk).update(is_active=False)
    shop.read()
    assert (shop.sync().failure, reads()) == ("", 1)


def test_contracts_go_on_waiting_for_a_connection_that_was_removed(shop, clock):
    shop.connect()
    deprecation = deprecate(shop)
    shop.sync(days=62)
    registry.remove(shop.connection, actor=shop.admin)
    assert "was removed" in open_doubts(deprecation)[0]
    clock.advance(days=3)
    assert not assessments.assess(deprecation).ready
    assert sources.find("shop").bindings.exists()


def test_the_api_adds_and_syncs_a_connection(shop):
    api = api_client(shop.admin)
    added = api.post("/api/v1/connections/", {"name": "shop", "url": shop.database.url}, format="json")
    assert added.status_code == 201
    assert {"name": "shop", "last_synced_at": None, "error": ""}.items() <= added.json().items()
    address = f"/api/v1/connections/{added.json()['id']}/"
    syncs.run_due()
    first = api.get(address).json()["last_synced_at"]

    shop.clock.advance(seconds=1)
    assert api_client(shop.owner).post(f"{address}sync/").status_code == 202
    syncs.run_due()
    assert api.get(address).json()["last_synced_at"] > first


@pytest.mark.parametrize("url", ["ftp://me:hunter22@127.0.0.1/shop", "postgresql://me:hunter22@x@127.0.0.1/shop"])
def test_a_bad_address_is_refused_without_being_repeated(admin, url):
    answer = api_client(admin).post("/api/v1/connections/", {"name": "shop", "url": url}, format="json")
    assert (answer.status_code, "hunter22" in answer.text) == (400, False)
    assert not Connection.objects.exists()


def test_whoever_asks_for_a_sync_during_another_waits_for_its_own_but_not_for_ever(shop, monkeypatch):
    def store(*args, **options):
        registry.ask_for_sync(shop.connection, actor=shop.admin)
        return really_store(*args, **options)

    first, really_store = shop.connect().last_synced_at, storing.store
    monkeypatch.setattr(storing, "store", store)
    assert shop.sync().last_synced_at == first
    assert shop.sync().last_synced_at == shop.clock.now


def test_an_address_may_name_sqlalchemys_driver(shop):
    assert shop.connect(shop.database.url.replace("postgresql:", "postgresql+psycopg2:")).last_synced_at


def test_a_source_keeps_to_its_own_database(shop):
    shop.connect()
    other = {"url": shop.database.server.url("postgres", "watcher")}
    answer = api_client(shop.admin).patch(f"/api/v1/connections/{shop.connection.pk}/", other, format="json")
    assert (answer.status_code, "names another" in answer.text) == (400, True)
