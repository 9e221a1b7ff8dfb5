"""Logs cover only what their scan looked for, where and when it could see it. Each case has its control."""

from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from governance.engine import editing
from governance.engine.deprecations.coverage import Span
from governance.engine.usage.logs import LogFile
from governance.engine.usage.options import Options
from governance.engine.usage.packing import SenderClaim, pack
from governance.engine.usage.scanner import scan
from governance.models import Event, Source
from governance.services.deprecations import assessments, lifecycle
from governance.services.ingest import batches, scans
from governance.services.usage import scan_catalog
from governance.services.usage.coverage import coverage_of, of_field
from governance.services.usage.sightings import sightings_of
from tests.support.api import api_client
from tests.support.orders import ORDERS, ago, cover, register, with_policy
from tests.usage.logs import reads, spans, upload

pytestmark = pytest.mark.usefixtures("clock")

SERVER = "servers:\n  - {server: main, type: postgres, database: shop, schema: sales}\n"
SHOP = ORDERS + SERVER
DRAFT = SHOP.replace("active", "draft")  # which the gate lets change at once
TOTAL = "SELECT total FROM sales.orders"
DUMP = b"CREATE TABLE sales.orders (id text, user_id text, total int, note text, coupon text);"


def line(at, text, database="shop", login="etl"):
    return f"{at:%F %T.%f} UTC [7] {login}@{database} LOG:  {text}\n"


def postgres(first=40, last=0, query=TOTAL, *, minutes=0, more=(), **who):
    """A query every 12 hours, between two times that are given as days ago."""
    times = [ago(hours=hours, minutes=minutes) for hours in range(first * 24, last * 24 - 1, -12)]
    return "".join(sorted([*(line(at, f"statement: {query}", **who) for at in times), *more])).encode()


def covered(contract, field="user_id"):
    track = contract.tracks.last()
    coverage = of_field(coverage_of([contract.pk])[contract.pk], track, ("orders", field))
    return coverage.reaches_back(timedelta(days=35), ago(days=0))


def publish(contract, text, version):
    route, body = f"/api/v1/contracts/{contract.slug}/versions/", {"document": editing.set_version(text, version)}
    answer = api_client(contract.owner).post(route, body)
    assert answer.status_code == 201, answer.text


def with_coupon(text):
    return editing.add_field(text, ("orders",), name="coupon", logical_type="string")


def scanned(content):
    catalog = scan_catalog.current()
    return pack(scan([LogFile.of("log", content)], catalog, Options(keep_times=True)), catalog, SenderClaim())


@pytest.fixture
def shop(owner):
    return register(owner, SHOP, managed_in="git")


@pytest.fixture
def draft(owner):
    return register(owner, DRAFT, managed_in="git")


def test_a_field_added_after_the_scan_is_not_ready_until_the_old_logs_are_sent_again(owner):
    text = with_policy(SHOP, removeWhen="unused")
    shop = register(owner, text, managed_in="git")
    upload(owner, postgres(), views=SimpleUploadedFile("dump.sql", DUMP))
    publish(shop, with_coupon(text), "1.1.0")
    old, new = (lifecycle.deprecate(shop, field=name, actor=owner) for name in ("note", "coupon"))
    assert [each.ready for each in assessments.assess_all([old, new])] == [True, False]
    upload(owner, postgres())
    assert (assessments.assess(new).ready, reads("orders.total")) == (True, 81)


def test_a_batch_posted_directly_covers_the_fields_that_there_were_when_it_arrived(shop):
    cover(shop)
    publish(shop, with_coupon(SHOP), "1.1.0")
    assert (covered(shop), covered(shop, "coupon")) == (True, False)
    cover(shop)
    assert covered(shop, "coupon")


def test_a_field_added_while_a_scan_runs_is_not_covered_by_it(shop, owner):
    [batch] = scanned(postgres())
    publish(shop, with_coupon(SHOP), "1.1.0")
    scans.record(batch, actor=owner, source="warehouse")
    assert (covered(shop), covered(shop, "coupon")) == (True, False)


def test_a_rename_carries_the_coverage_and_the_reads_of_a_scan_that_it_overtook(draft, owner):
    [batch] = scanned(postgres())
    publish(draft, editing.rename_field(DRAFT, ("orders", "total"), "amount"), "2.0.0")
    scans.record(batch, actor=owner, source="warehouse")
    assert (covered(draft, "amount"), reads("orders.amount"), reads("orders.total")) == (True, 81, 0)


def test_a_field_that_is_removed_and_comes_back_starts_again(draft, owner):
    upload(owner, postgres())
    publish(draft, editing.remove_field(DRAFT, ("orders", "note")), "2.0.0")
    publish(draft, DRAFT, "2.1.0")
    assert (covered(draft), covered(draft, "note")) == (True, False)


@pytest.mark.parametrize(
    ("edit", "goes_on"),
    [
        (("schema: sales", "schema: billing"), False),
        (("database: shop", "database: store"), False),
        (("  - name: orders\n", "  - name: orders\n    physicalName: orders_v2\n"), False),
        (("{name: user_id,", "{name: user_id, physicalName: uid,"), False),
        (("name: Orders", "name: Shop orders"), True),
    ],
)
def test_coverage_starts_again_when_an_edit_names_another_place(draft, owner, edit, goes_on):
    upload(owner, postgres())
    publish(draft, DRAFT.replace(*edit), "1.1.0")
    assert covered(draft) is goes_on


def test_naming_a_server_does_not_stop_reads_elsewhere_from_matching(owner):
    orders = register(owner, managed_in="git")
    publish(orders, ORDERS + SERVER.replace("sales", "analytics"), "1.1.0")
    upload(owner, postgres())
    assert reads("orders.total") == 81


@pytest.mark.parametrize(
    ("database", "named"), [("shop_staging", []), ("shop_staging", ["orders"]), ("hr", ["orders"])]
)
def test_a_log_of_another_database_covers_nothing_and_says_why(shop, owner, database, named):
    sent = upload(owner, postgres(database=database), contracts=named, start=ago(days=50), end=ago(days=0))
    assert not spans(shop) and f"only {database}" in sent.summary["not_covered"]["orders"]


def test_a_staging_source_does_not_hold_up_the_real_one(shop, owner):
    upload(owner, postgres(database="shop_staging"), source="staging")
    upload(owner, postgres())
    assert covered(shop)


def test_a_staging_server_in_the_contract_does_not_make_its_logs_count(owner):
    shop = register(owner, f"{SHOP}  - {{server: two, environment: staging, type: postgres, database: shop_staging}}\n")
    upload(owner, postgres(database="shop_staging"))
    assert not covered(shop)


@pytest.mark.parametrize(("platform", "covers"), [("snowflake", False), ("kafka", False), ("postgresql", True)])
def test_a_log_covers_only_contracts_on_its_own_platform(owner, platform, covers):
    shop = register(owner, SHOP.replace("type: postgres", f"type: {platform}"))
    upload(owner, postgres())
    assert covered(shop) is covers


def test_the_owner_can_say_that_a_database_has_another_name_and_take_that_back(shop, owner):
    api = api_client(owner)
    named = api.post("/api/v1/database-names/", {"contract": "orders", "name": "Shop_Replica"}).json()
    upload(owner, postgres(database="shop_replica"))
    assert covered(shop)
    assert api.delete(f"/api/v1/database-names/{named['id']}/").status_code == 204
    assert not covered(shop)


@pytest.mark.parametrize(("claimed", "covers"), [(False, False), (True, True)])
def test_weeks_with_no_record_are_covered_only_on_the_senders_word(shop, owner, claimed, covers):
    claim = {"start": ago(days=40), "end": ago(days=0)} if claimed else {}
    upload(owner, postgres(40, 30) + postgres(5, 0), **claim)
    assert covered(shop) is covers


def test_a_hole_of_five_minutes_never_closes(shop, owner):
    off, on = ago(days=9, minutes=20), ago(days=9, minutes=15)
    changes = [line(at, f'parameter "log_statement" changed to "{to}"') for at, to in [(off, "none"), (on, "all")]]
    upload(owner, postgres(more=changes))
    upload(owner, postgres(1, 0), start=ago(days=40), end=ago(days=0))
    cover(shop)
    assert spans(shop)[-1].start == on and not covered(shop)


def test_five_minutes_between_two_logs_are_a_rotation_unless_the_sender_calls_them_a_gap(shop, owner):
    gap = Span(ago(days=9, minutes=5), ago(days=9))
    batches.record(
        actor=owner, source="a", batch="1", reads=[], covers=batches.Covers(ago(days=40), gap[0], ["orders"])
    )
    batches.record(actor=owner, source="a", batch="2", reads=[], covers=batches.Covers(gap[1], ago(days=0), ["orders"]))
    assert covered(shop)
    covers = batches.Covers(ago(days=40), ago(days=0), ["orders"], gaps=[gap])
    batches.record(actor=owner, source="b", batch="1", reads=[], covers=covers)
    assert not covered(shop)


def test_nobody_can_claim_the_time_after_a_log_that_ends_with_logging_off(shop, owner):
    off = line(ago(days=5), 'parameter "log_statement" changed to "none"')
    upload(owner, postgres(40, 6, more=[off]), end=ago(days=0))
    assert spans(shop)[-1].end == ago(days=5)


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(("stopped", "covers"), [(20, False), (0, True)])
def test_a_replica_that_stops_is_not_hidden_by_the_primary(shop, owner, together, stopped, covers):
    logs = [postgres(), postgres(40, stopped, minutes=3, login="bi")]
    if together:
        upload(owner, *logs, end=ago(days=0))
    else:
        for each in logs:
            upload(owner, each)
    [source] = coverage_of([shop.pk])[shop.pk].sources
    assert (covered(shop), len(source.stopped_servers)) == (covers, int(not covers))


@pytest.mark.parametrize(("stopped", "covers"), [(20, False), (0, True)])
def test_two_servers_that_send_their_logs_in_any_order_are_each_followed(shop, owner, stopped, covers):
    for first in range(40, 0, -10):
        logs = [postgres(first, first - 10)]
        if first > stopped:
            logs.append(postgres(first, first - 10, minutes=3, login="bi"))
        for each in sorted(logs, reverse=first % 20 == 0):
            sent = upload(owner, each)
    assert (covered(shop), sent.summary["servers"]) == (covers, 2)


def test_overlapping_exports_of_one_server_are_one_server(shop, owner):
    for first in (40, 30, 20):
        sent = upload(owner, postgres(first, first - 20))
    assert (covered(shop), sent.summary["servers"], reads("orders.total")) == (True, 1, 81)


def test_a_server_that_is_gone_is_no_longer_waited_for(shop, owner):
    upload(owner, postgres(), postgres(40, 20, minutes=3, login="bi"))
    api, route = api_client(owner), f"/api/v1/sources/{Source.objects.get().pk}/"
    stopped = min(api.get(f"{route}servers/").json()["results"], key=lambda server: server["span"]["to"])["server"]
    assert api.post(f"{route}server-gone/", {"server": stopped, "reason": "Shut down"}).status_code == 200
    assert covered(shop) and Event.objects.get(action="source.server_gone").reason == "Shut down"
    assert api.post(f"{route}server-gone/", {"server": 3 - stopped, "reason": "Too"}).status_code == 409


@pytest.mark.parametrize("together", [True, False])
def test_two_servers_reads_in_the_same_seconds_all_count_and_the_same_log_twice_does_not(shop, owner, together):
    def server(offset):
        times = (ago(hours=3, seconds=-second, milliseconds=offset) for second in range(1_000))
        return "".join(line(at, f"statement: {TOTAL}") for at in times).encode()

    for logs in [[server(0), server(7)]] * 2 if together else [[server(0)], [server(7)]] * 2:
        upload(owner, *logs)
    assert reads("orders.total") == 2_000


def test_a_replication_client_is_stored_with_its_batch_and_goes_with_it(shop, owner):
    command = "received replication command: START_REPLICATION SLOT cdc LOGICAL 0/0"
    sent = upload(owner, postgres(more=[line(ago(days=2), command, login="debezium")]))
    [seen] = sightings_of([shop.pk])[shop.pk]
    assert (seen.kind, seen.login, seen.database, seen.last_at) == ("replication", "debezium", "shop", ago(days=2))
    upload(owner, postgres())
    api_client(owner).delete(f"/api/v1/uploads/{sent.pk}/")
    assert covered(shop) and not sightings_of([shop.pk])[shop.pk]


def test_the_pages_offer_each_remedy(shop, owner, client):
    upload(owner, postgres(), postgres(40, 20, minutes=3, login="bi"))
    source = Source.objects.get()
    cover(shop, source="other")
    client.force_login(owner)
    shown = client.get(source.get_absolute_url()).text
    assert "Stop waiting for it" in shown and "Take this import back" in shown
    assert "Merge into another source" in client.get(f"{source.get_absolute_url()}settings/").text
    assert "Add another name" in client.get("/contracts/orders/usage/").text


@pytest.mark.parametrize(("dump", "ready"), [(b"", False), (DUMP, True)])
def test_naming_a_contract_whose_table_the_logs_never_show_needs_a_catalog_that_has_it(owner, dump, ready):
    shop = register(owner, with_policy(SHOP, removeWhen="unused"))
    views = SimpleUploadedFile("dump.sql", dump + b"CREATE TABLE hr.people (id int);")
    upload(owner, postgres(query="SELECT id FROM hr.people"), views=views, contracts=["orders"])
    assessed = assessments.assess(lifecycle.deprecate(shop, field="note", actor=owner))
    assert (assessed.ready, "in neither the catalog nor the logs" in " ".join(assessed.blockers)) == (ready, not ready)
