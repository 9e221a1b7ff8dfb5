"""No import erases another's evidence, and each can be taken back. Sources can be renamed and merged."""

import pytest

from governance.models import Batch, Event, FieldUse, Source, Upload
from governance.services import sweep
from governance.services.ingest import spool, taking_back, uploads
from tests.support.api import api_client
from tests.support.orders import ORDERS, ago, cover, register
from tests.usage.logs import files, log, reads, spans, upload

pytestmark = pytest.mark.usefixtures("clock")


def daily(first, last=0, **more):
    return log((ago(days=back) for back in range(first, last - 1, -1)), **more)


def post(api, *counts, source="warehouse", **more):
    fields = zip(["user_id", "total"], counts, strict=False)
    read = {"contract": "orders", "reader": "bi", "at": ago(hours=1).isoformat()}
    sent = [read | {"field": field, "count": count} for field, count in fields]
    return api.post("/api/v1/usage/", {"source": source, "batch": "2027/01", "reads": sent, **more})


@pytest.fixture
def api(owner, orders):
    return api_client(owner)


@pytest.mark.parametrize("fewer", [(5,), (4, 5), ()])
def test_a_batch_that_would_withdraw_reads_is_refused_unless_it_says_so(api, fewer):
    post(api, 5, 5)
    refused = post(api, *fewer)
    assert (refused.status_code, "replace" in refused.text, reads() + reads("orders.total")) == (409, True, 10)
    assert post(api, *fewer, replace=True).status_code == 201
    assert reads() + reads("orders.total") == sum(fewer) and Event.objects.filter(action="usage.replaced").exists()


def test_a_batch_can_be_sent_again_with_the_same_reads_or_more(api):
    assert [post(api, *counts).status_code for counts in [(5,), (5,), (6, 1)]] == [201] * 3
    assert reads() == 6


def test_an_upload_is_taken_back_with_its_reads_and_coverage_on_the_record(api, orders, owner):
    sent = upload(owner, daily(5))
    assert api.delete(f"/api/v1/uploads/{sent.pk}/?reason=Wrong+file").status_code == 204
    assert not (FieldUse.objects.exists() or Batch.objects.exists() or orders.bindings.exists())
    assert Event.objects.get(action="usage.taken_back").reason == "Wrong file"
    assert (Upload.objects.get().state, Source.objects.get().scanned) == ("taken_back", False)


@pytest.mark.parametrize(("mistaken", "left"), [(0, (9, 0)), (1, (9, 4))])
def test_taking_one_copy_of_a_log_back_leaves_all_that_the_other_shows(api, orders, owner, monkeypatch, mistaken, left):
    monkeypatch.setattr(taking_back, "ROWS_AT_ONCE", 7)
    sent = [upload(owner, daily(9, 4)), upload(owner, daily(9))]
    api.delete(f"/api/v1/uploads/{sent[mistaken].pk}/")
    assert (reads(), spans(orders)) == (left[0] - left[1] + 1, (tuple(ago(days=back) for back in left),))


def test_a_take_back_that_dies_leaves_reads_and_no_coverage(orders, owner, monkeypatch):
    sent = upload(owner, daily(5))
    monkeypatch.setattr(taking_back.daily_reads, "delete_rows", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        taking_back.take_back_upload(sent, actor=owner)
    assert (reads(), spans(orders)) == (6, ())


def test_an_upload_that_still_waits_is_stopped(api, owner):
    sent = uploads.submit(actor=owner, source="warehouse", files=files(daily(5)))
    assert api.delete(f"/api/v1/uploads/{sent.pk}/").status_code == 204
    sweep.read_uploads()
    assert not (spool.names() or Batch.objects.exists())


def test_a_batch_is_deleted_by_its_name_and_only_by_its_sources_team(api, outsider):
    post(api, 5)
    route = f"/api/v1/sources/{Source.objects.get().pk}/batches/2027/01/"
    assert (api_client(outsider).delete(route).status_code, reads()) == (403, 5)
    assert (api.delete(route).status_code, reads()) == (204, 0)


def test_a_name_in_another_letter_case_is_the_same_source(api, owner, admin):
    upload(owner, daily(5), source="shop-primary")
    assert upload(owner, daily(5), source="Shop-Primary").source == "shop-primary"
    assert post(api, source="SHOP-PRIMARY").json()["source"] == "shop-primary"
    assert api_client(admin).post("/api/v1/sources/", {"name": "Shop-Primary"}).status_code == 400
    assert (Source.objects.count(), reads()) == (1, 6)


def test_a_renamed_source_still_takes_what_is_sent_under_its_old_name(api, orders):
    source, _ = cover(orders).source, cover(orders, source="taken")
    route = f"/api/v1/sources/{source.pk}/"
    assert api.patch(route, {"name": "Taken"}).status_code == 400
    assert api.patch(route, {"name": "shop"}).json()["former_names"] == ["warehouse"]
    assert post(api, 5).json()["source"] == "shop"


def merge(api, name, into):
    return api.post(f"/api/v1/sources/{Source.objects.get(name=name).pk}/merge/", {"into": into})


def test_merging_two_names_of_one_database_joins_their_coverage_and_counts_each_read_once(api, orders, owner):
    upload(owner, daily(20, 8), source="shop")
    upload(owner, daily(12), source="shop-primary")
    assert merge(api, "shop", "shop-primary").json()["former_names"] == ["shop"]
    assert (spans(orders), reads()) == (((ago(days=20), ago(days=0)),), 21)
    assert upload(owner, daily(20, 8), source="shop").source == "shop-primary" and reads() == 21


def test_merging_a_stopped_replica_into_its_primary_hides_nothing(api, orders, owner):
    upload(owner, daily(20, 8, user="bi"), source="replica")
    upload(owner, daily(20), source="primary")
    merge(api, "replica", "primary")
    assert spans(orders)[-1].end == ago(days=8)


def test_an_upload_that_also_reads_another_teams_contract_stores_what_it_may(orders, owner, analyst, client):
    ledger = register(analyst, ORDERS.replace("orders", "ledger"))
    sent = upload(owner, daily(5, query="SELECT orders.user_id, ledger.total FROM orders, ledger"))
    assert (sent.summary["contracts"], sent.summary["left_out"]) == (["orders"], {"ledger": 6})
    assert (reads(), reads("ledger.total"), ledger.bindings.count()) == (6, 0, 0)
    client.force_login(owner)
    assert "ledger (6)" in client.get(sent.get_absolute_url()).text
