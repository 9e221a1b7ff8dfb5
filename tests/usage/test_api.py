import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st
from rest_framework.serializers import Serializer, ValidationError

from governance.api.ingest.reads import ReadSerializer
from governance.engine.usage.catalog import Catalog
from governance.models import CatalogEntry, Event, Reader, Source
from tests.support.api import api_client
from tests.support.orders import ORDERS, ago, cover, read, register
from tests.usage.logs import log, reads, spans, upload

READ = {"contract": "orders", "field": "user_id", "reader": "bi", "at": "2026-01-05T09:30:00Z"}
ODD = [
    None,
    True,
    "",
    " a ",
    "star",
    "0 5 1",
    -1,
    2,
    1.5,
    2**70,
    [],
    ["a", " "],
    [1],
    {"a": 1},
    "2026-01-05",
    "x" * 600,
]


def outcome(validate, data):
    try:
        return validate(ReadSerializer(), data)
    except ValidationError:
        return None


@given(st.dictionaries(st.sampled_from(list(ReadSerializer().fields)), st.sampled_from(ODD), max_size=2))
def test_the_short_cut_reads_a_row_as_the_fields_do(changes):
    assert outcome(ReadSerializer.run_validation, READ | changes) == outcome(Serializer.run_validation, READ | changes)


def test_over_long_names_are_cut_and_cost_no_read(orders, owner):
    odd = READ | {"reader": "r" * 999, "application": "a" * 999, "tags": [f"{n}{'t' * 999}" for n in range(99)]}
    answer = api_client(owner).post("/api/v1/usage/", {"source": "warehouse", "batch": "1", "reads": [odd]})
    assert (answer.status_code, reads(), len(Reader.objects.get().login)) == (201, 1, 255)


@pytest.mark.parametrize("stored", [True, False])
def test_the_catalog_holds_every_served_major(orders, owner, stored):
    both = [orders, register(owner, ORDERS.replace("orders", "refunds"))]
    if not stored:
        CatalogEntry.objects.all().delete()
    expected = Catalog.build((each.slug, 1, each.latest.parsed) for each in both).to_json()
    assert api_client(owner).get("/api/v1/usage/catalog/").json()["tables"] == expected["tables"]


def test_only_the_owner_unbinds_a_dead_source_and_only_with_a_reason(clock, orders, owner, outsider):
    cover(orders)
    dead = cover(orders, until=ago(days=9), source="replica").source
    api, route, why = api_client(owner), f"/api/v1/sources/{dead.pk}/", {"contract": "orders", "reason": "Shut down"}
    assert [each["silent"] for each in api.get("/api/v1/sources/").json()["results"]] == [True, False]
    assert api_client(outsider).post(f"{route}unbind/", why).status_code == 403
    assert api.post(f"{route}unbind/", why | {"reason": " "}).status_code == 400
    assert api.post(f"{route}unbind/", why).status_code == 200
    assert (spans(orders)[0].end, Event.objects.get(action="source.unbound").reason) == (clock.now, "Shut down")
    api.post(f"{route}bind/", {"contract": "orders"})
    assert spans(orders)[0].end == ago(days=9)


def test_a_team_reports_on_others_contracts_once_an_administrator_trusts_its_source(orders, analyst, admin):
    one = log([ago(hours=1)])
    assert "trusted" in upload(analyst, one, contracts=["orders"]).error
    made = api_client(admin).post("/api/v1/sources/", {"name": "warehouse", "team": "finance"}).json()
    assert api_client(analyst).patch(f"/api/v1/sources/{made['id']}/", {"trusted": True}).status_code == 403
    assert api_client(admin).patch(f"/api/v1/sources/{made['id']}/", {"trusted": True}).json()["team"] == "finance"
    assert upload(analyst, one).state == "done"


def test_a_shared_login_is_listed_until_each_part_is_claimed_or_ignored(orders, dashboard, owner, analyst):
    tagged = '/* {"app": "dbt", "node_id": "model.shop.revenue"} */ SELECT total FROM orders'
    upload(owner, log([ago(hours=2)], "BI", tagged), log([ago(hours=1)], "bi"), log([ago(hours=1)], "finance_ro"))
    api = api_client(owner)

    def listed():
        return [(each["contracts"], each["tags"]) for each in api.get("/api/v1/readers/").json()["results"]]

    assert listed() == [(["orders"], ["dbt:model.shop.revenue"])]
    api_client(analyst).post(f"/api/v1/consumers/{dashboard}/claim/", {"kind": "tag", "value": "dbt:model.shop.*"})
    assert listed() == [(["orders"], [])]
    api.post("/api/v1/ignored-logins/", {"contract": "orders", "login": "bi", "reason": "Ad hoc"})
    assert listed() == []


def test_no_list_takes_more_queries_as_it_grows(orders, owner, client):
    def grow(number):
        contract = register(owner, ORDERS.replace("orders", f"orders{number}"))
        read(contract, f"login{number}", source=f"source{number}")
        cover(contract)
        upload(owner, b"")

    def queries(url):
        with CaptureQueriesContext(connection) as made:
            assert client.get(url).status_code == 200
        return len(made)

    grow(0)
    client.force_login(owner)
    source = Source.objects.get(name="warehouse").get_absolute_url()
    routes = ["/sources/", "/readers/", "/uploads/", "/usage/catalog/", f"{source}contracts/", f"{source}batches/"]
    urls = ["/sources/", "/readers/", source, *(f"/api/v1{route}" for route in routes)]
    before = [queries(url) for url in urls]
    for number in (1, 2):
        grow(number)
    assert all(queries(url) <= count for url, count in zip(urls, before, strict=True))
