"""The documented routes take the least that a script would send, in the spellings that it might use."""

from datetime import timedelta

import pytest

from governance.engine import editing
from tests.support.api import api_client
from tests.support.orders import ORDERS, with_policy


@pytest.fixture
def call(clock, admin):
    client = api_client(admin)

    def call(route, status=201, **body):
        answer = client.post(f"/api/v1/{route}", body, format="json") if body else client.get(f"/api/v1/{route}")
        assert answer.status_code == (status if body else 200), answer.content
        return answer.json()

    call("teams/", slug="checkout", name="Checkout")
    return call


def test_a_consumer_takes_nulls_a_name_and_a_lone_login(call):
    bare = call("consumers/", slug="bare", team="checkout", contact=None, cadence=None, logins=None)
    loose = call("consumers/", slug="loose", team="checkout", contact="Head of Risk", cadence="Weekly", logins="risk")
    assert (bare["contact"], bare["cadence"], bare["logins"]) == ("", "daily", [])
    assert (loose["contact"], loose["cadence"], loose["logins"]) == ("Head of Risk", "weekly", ["risk"])


def test_every_way_to_name_no_fields_subscribes_to_all(call):
    call("contracts/", team="checkout", document=ORDERS)
    for number, fields in enumerate((None, [], ["*"])):
        call("consumers/", slug=f"job-{number}", team="checkout")
        assert call("subscriptions/", consumer=f"job-{number}", contract="orders", fields=fields)["fields"] == []


def test_a_sunset_may_be_a_timestamp_and_never_an_impossible_date(call):
    call("contracts/", team="checkout", document=ORDERS)
    call("deprecations/", 400, contract="orders", field="note", sunset="2027-06-31")
    call("deprecations/", 400, contract="orders", field=None)
    notice = call("deprecations/", contract="orders", field="note", sunset="2027-06-30T00:00:00Z", replacement=None)
    assert notice["sunset_at"] == "2027-06-30T23:59:59Z"


def test_a_check_of_a_browser_contract_warns_of_its_review(call):
    call("contracts/", team="checkout", document=ORDERS.replace("note,", "note, description: A,"), managed_in="browser")
    reworded = editing.set_version(ORDERS.replace("note,", "note, description: B,"), "1.0.1")
    answer = call("checks/", 200, document=reworded)
    assert (answer["verdict"], "needs an approved proposal" in " ".join(answer["warnings"])) == ("pass", True)


@pytest.mark.parametrize("identifier", ["urn:datacontract:checkout:orders", "53581432-6c55-4ba2-a65f-72344a91553a"])
def test_old_logs_alone_open_the_gate_under_a_short_policy(call, clock, identifier):
    text = with_policy(ORDERS.replace("id: orders", f"id: {identifier}"), noticeDays=0, removeWhen="unused")
    slug = call("contracts/", team="checkout", document=text)["slug"]
    call("consumers/", slug="ledger", team="checkout", logins=["ledger_ro"])
    call("subscriptions/", consumer="ledger", contract=slug, fields=["orders.note"])
    notice = call("deprecations/", contract=slug, field="note", replacement=["total", "orders.id"])
    without = editing.set_version(editing.remove_field(text, ("orders", "note")), "2.0.0")
    assert call(f"contracts/{slug}/versions/", 409, document=without)["reasons"]

    times = ("2026-12-20T10:00:00Z", "2026-12-20T12:00:00+02:00", "2026-12-20 10:00:00", "2026-12-20")
    reads = [{"contract": slug, "field": "note", "reader": "ledger", "at": at, "count": 2} for at in times]
    covers = {"contracts": [slug], "from": "2026-11-01", "to": (clock.now + timedelta(minutes=1)).isoformat()}
    call("usage/", source="warehouse", batch=1, covers=covers, reads=reads)
    [row] = call(f"deprecations/{notice['id']}/usage/")["results"]
    assert (row["consumer"], row["status"], row["reads"]) == ("ledger", "quiet", 8)
    assert call("checks/", 200, document=without)["verdict"] == "pass"
    call(f"contracts/{slug}/versions/", document=without)
    call(f"contracts/{slug}/versions/", 200, document=without)
