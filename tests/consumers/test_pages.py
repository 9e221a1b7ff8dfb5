import pytest

from governance.models import Consumer
from tests.support.api import api_client
from tests.support.orders import ORDERS, cover, read, register, seen_once

PAGE = "/consumers/finance-dashboard/"
DETAILS = {"team": "finance", "kind": "job", "cadence": "weekly"}


@pytest.fixture(autouse=True)
def _signed_in(clock, client, analyst):
    client.force_login(analyst)


def compared(user):
    [entry] = api_client(user).get(f"/api/v1{PAGE}dependencies/").json()["results"]
    return {line["field"]: line["match"] for line in entry["comparison"]}


def test_registering_keeps_the_login_and_returns_to_where_it_began(client):
    address = "/consumers/new/?login=etl_legacy&next=/usage/"
    assert "etl_legacy</textarea>" in client.get(address).text
    assert client.post(address, {"slug": "etl", "logins": "etl_legacy\r\netl_2", **DETAILS}).url == "/usage/"
    assert Consumer.objects.get().known_as("login") == ["etl_2", "etl_legacy"]


def test_a_taken_name_is_refused_on_its_field(client, dashboard):
    response = client.post("/consumers/new/", {"slug": "finance-dashboard", **DETAILS})
    assert "taken" in response.context["form"].errors["slug"][0]


def test_a_consumer_that_a_contract_only_named_can_be_claimed(client, owner, finance):
    register(owner, ORDERS + "customProperties:\n  - {property: consumers, value: [forecast]}\n")
    assert "Claim for my team" in client.get("/consumers/forecast/").text
    assert "Claim forecast" in client.get("/consumers/new/?slug=forecast").text
    client.post("/consumers/new/?slug=forecast", {"slug": "forecast", **DETAILS})
    claimed = Consumer.objects.get()
    assert (claimed.team, claimed.unclaimed, claimed.subscriptions.count()) == (finance, False, 1)


def test_a_login_can_be_claimed_for_an_existing_consumer(client, analyst, orders, dashboard):
    read(orders, "etl_legacy", "total")
    client.post("/consumers/new/login/", {"consumer": dashboard.slug, "login": "etl_legacy"})
    assert compared(analyst)["orders.total"] == "undeclared"


def test_editing_starts_from_what_is_there(client, dashboard):
    assert "finance_ro</textarea>" in client.get(f"{PAGE}edit/").text
    client.post(f"{PAGE}edit/", {"logins": "finance_ro", **DETAILS})
    assert Consumer.objects.get().cadence == "weekly"


def test_a_declared_field_counts_as_unread_only_with_logs(analyst, orders, dashboard):
    assert compared(analyst) == {"orders.user_id": "unknown"}
    cover(orders)
    assert compared(analyst) == {"orders.user_id": "unknown"}
    seen_once(orders, "finance_ro")
    assert compared(analyst)["orders.user_id"] == "unseen"


@pytest.mark.parametrize("field", ["total", "*"])
def test_one_click_subscribes_to_what_it_was_seen_reading(client, analyst, orders, dashboard, field):
    read(orders, "finance_ro", field)
    assert "Read, not declared" in client.get(PAGE).text
    client.post(f"{PAGE}subscribe-to-reads/", {"contract": "orders", "major": 1})
    assert "undeclared" not in compared(analyst).values()


def test_with_nothing_undeclared_that_click_does_not_subscribe_to_everything(client, dashboard):
    client.post(f"{PAGE}subscribe-to-reads/", {"contract": "orders"})
    assert dashboard.subscriptions.get().fields == ["orders.user_id"]


def test_after_unsubscribing_its_reads_still_show(client, orders, dashboard):
    read(orders, "finance_ro")
    response = client.post(f"{PAGE}subscriptions/{dashboard.subscriptions.get().pk}/end/", follow=True)
    assert "Not subscribed, but seen reading it" in response.text


def test_an_archived_consumer_leaves_the_list_until_it_is_restored(client, dashboard):
    client.post(f"{PAGE}archive/")
    assert [len(client.get(f"/consumers/{query}").context["rows"]) for query in ("", "?show=archived")] == [0, 1]
    client.post(f"{PAGE}restore/")
    assert len(client.get("/consumers/?q=FINANCE_RO&show=mine").context["rows"]) == 1


def test_an_outsider_can_change_nothing(client, outsider, dashboard):
    client.force_login(outsider)
    ends = f"subscriptions/{dashboard.subscriptions.get().pk}/end"
    addresses = [f"{PAGE}{action}/" for action in ("edit", "archive", "restore", "subscribe-to-reads", ends)]
    body = {"consumer": dashboard.slug, "login": "x", "contract": "orders"}
    assert {client.post(address, body).status_code for address in [*addresses, "/consumers/new/login/"]} == {403}


def test_the_usage_tab_narrows_to_a_field_or_a_reader(client, orders, dashboard):
    read(orders, "finance_ro", count=7)
    read(orders, "etl_legacy", "total", count=2)
    queries = ("", "field=total", "reader=finance-dashboard&days=90")
    totals = [client.get(f"/contracts/orders/usage/?{query}").context["total"].series.total for query in queries]
    assert totals == [9, 2, 7]
