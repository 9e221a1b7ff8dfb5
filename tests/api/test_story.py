"""A field's whole deprecation, with nothing but HTTP calls and the sweep."""

from datetime import timedelta

import pytest

from governance.engine import editing
from governance.models import Batch
from governance.services.deprecations.escalation import sweep
from tests.support.api import api_client
from tests.support.orders import ORDERS, ago, told

RENAMED = editing.rename_field(ORDERS, ("orders", "user_id"), "account_id")


def call(client, method, route, status, **body):
    response = getattr(client, method)(f"/api/v1/{route}", body)
    assert response.status_code == status, response.content
    return response.json() if response.content else None


def report(client, batch, *logins, status=201):
    reads = [
        {"contract": "orders", "field": "user_id", "reader": each, "at": ago(hours=1), "count": 4} for each in logins
    ]
    covers = {"contracts": ["orders"], "from": ago(days=90), "to": ago(hours=0)}
    return call(client, "post", "usage/", status, source="warehouse", batch=batch, covers=covers, reads=reads)


def test_a_rename_goes_from_registration_to_removal(clock, owner, teammate, analyst):
    producer, reviewer, consumer = map(api_client, (owner, teammate, analyst))
    registered = call(producer, "post", "contracts/", 201, team="checkout", document=ORDERS, managed_in="browser")
    assert (registered["slug"], registered["version"], registered["owner"]) == ("orders", "1.0.0", owner.email)
    for slug, fields in [("dashboard", ["user_id"]), ("export", [])]:
        call(consumer, "post", "consumers/", 201, slug=slug, team="finance", logins=[f"{slug}_ro"])
        call(consumer, "post", "subscriptions/", 201, consumer=slug, contract="orders", fields=fields)

    checked = call(producer, "post", "checks/", 200, document=RENAMED)
    assert (checked["verdict"], checked["bump"]) == ("blocked", "major")
    assert checked["changes"][0]["consumers"] == ["dashboard", "export"]
    proposal = f"proposals/{call(producer, 'post', 'proposals/', 201, contract='orders', document=RENAMED)['id']}/"
    voted = call(consumer, "post", f"{proposal}votes/", 200, consumer="dashboard", kind="object", text="Why?")
    call(producer, "post", f"{proposal}comments/{voted['comments'][0]['id']}/answer/", 200, text="Accounts buy.")
    call(producer, "post", f"{proposal}approve/", 403)
    [number] = call(reviewer, "post", f"{proposal}approve/", 200)["deprecations"]
    assert call(consumer, "get", "contracts/orders/", 200)["version"] == "1.1.0"

    clock.advance(days=31)
    other = [{"contract": "orders", "field": "total", "reader": "export_ro", "at": ago(days=1)}]
    call(producer, "post", "usage/", 201, source="warehouse", batch="totals", reads=other)
    report(producer, "day-31", "dashboard_ro", "etl_legacy")
    sweep()
    rows = call(consumer, "get", f"deprecations/{number}/usage/", 200)["results"]
    assert [(row["consumer"], row["reader"], row["status"], row["reads"]) for row in rows] == [
        ("dashboard", "dashboard_ro", "active", 4),
        (None, "etl_legacy", "active", 4),
        ("export", None, "quiet", 0),
    ]
    assert told("escalation") == ["dashboard"]
    assert call(consumer, "get", "usage/?status=quiet", 200)["count"] == 1

    clock.advance(days=30)
    report(producer, "day-61", "dashboard_ro")
    assert "dashboard and etl_legacy still read it" in str(
        call(producer, "post", f"{proposal}publish/", 409)["reasons"]
    )
    call(consumer, "post", f"deprecations/{number}/replies/", 201, consumer="dashboard", kind="migrated")
    call(producer, "post", "ignored-logins/", 201, contract="orders", login="etl_legacy", reason="It was switched off.")
    assert call(producer, "get", f"deprecations/{number}/", 200)["ready"]
    assert call(producer, "post", f"{proposal}publish/", 200)["state"] == "published"
    versions = call(consumer, "get", "contracts/orders/versions/", 200)["results"]
    assert [each["version"] for each in versions] == ["2.0.0", "1.1.0", "1.0.0"]
    assert call(consumer, "get", "contracts/orders/versions/2.0.0/since/1.0.0/", 200)["grade"] == "breaking"


def test_publishing_answers_201_then_200_then_409(orders, owner):
    client, route = api_client(owner), "contracts/orders/versions/"
    added = editing.set_version(ORDERS + "      - {name: tip}\n", "1.1.0")
    call(client, "post", route, 201, document=added)
    call(client, "post", route, 200, document=added)
    assert call(client, "post", route, 409, document=added.replace("tip", "fee"))["reasons"]


def test_a_token_for_checking_cannot_publish(orders, owner):
    client = api_client(owner, ["check"])
    assert call(client, "post", "checks/", 200, document=ORDERS)["verdict"] == "pass"
    call(client, "post", "contracts/orders/versions/", 403, document=ORDERS)


def test_a_deprecation_can_be_started_extended_and_cancelled(clock, orders, owner):
    client = api_client(owner)
    started = call(client, "post", "deprecations/", 201, contract="orders", field="note", replacement="total")
    assert (started["sunset_at"], started["replacement"]) == ("2027-03-05T23:59:59Z", ["orders.total"])
    route = f"deprecations/{started['id']}/"
    later = call(client, "post", f"{route}extend/", 200, sunset=clock.today + timedelta(days=90))
    assert later["escalate_at"] > started["escalate_at"]
    assert call(client, "post", f"{route}cancel/", 200)["state"] == "cancelled"
    call(client, "post", f"{route}cancel/", 409)


def test_a_deprecation_with_no_field_is_not_taken_for_the_whole_contract(orders, owner):
    assert "field" in call(api_client(owner), "post", "deprecations/", 400, contract="orders")


@pytest.mark.parametrize(
    "document",
    [
        "schema: [",
        "a: " + "[" * 5000,
        "a: &a [1, 1, 1, 1, 1, 1, 1, 1]\n"
        + "".join(f"{b}: &{b} [{f'*{a}, ' * 9}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)),
        ORDERS + "#" * 6_000_000,
    ],
    ids=["malformed", "deep", "alias bomb", "oversized"],
)
def test_a_bad_document_is_a_400_that_names_the_cause(owner, document):
    assert call(api_client(owner), "post", "contracts/", 400, team="checkout", document=document)["document"]


def test_a_bad_read_names_its_place_and_stores_nothing(orders, owner):
    reads = [{"contract": "orders", "field": "note", "reader": "a", "at": at} for at in (ago(days=1), "last week")]
    refusal = call(api_client(owner), "post", "usage/", 400, source="warehouse", batch="1", reads=reads)
    assert refusal["detail"].startswith("reads[1].at")
    assert not Batch.objects.exists()
