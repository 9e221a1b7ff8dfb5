"""What the pages show and do, a script can too."""

from governance.engine import editing
from governance.models import Event
from governance.services import documents
from governance.services.publishing import proposals, reviews
from tests.support.api import api_client
from tests.support.cast import PASSWORD
from tests.support.orders import ago, read


def listed(user, route):
    return api_client(user).get(f"/api/v1/{route}").json()["results"]


def test_who_depends_on_a_field_is_known_before_any_deprecation(clock, owner, orders, dashboard):
    read(orders, "finance_ro", count=3)
    read(orders, "etl", "note", at=ago(days=40))
    assert {each["path"]: each["consumers"] for each in listed(owner, "contracts/orders/fields/")} == {
        "orders.id": [],
        "orders.user_id": ["finance-dashboard"],
        "orders.total": [],
        "orders.note": ["etl"],
    }
    [finance] = listed(owner, "contracts/orders/consumers/?field=user_id")
    assert finance["team"] == "finance"
    assert (finance["subscribed"], finance["daily_reads"]) == (["orders.user_id"], {"2027-01-04": 3})
    [etl] = listed(owner, "contracts/orders/consumers/?field=note&days=90")
    assert (etl["name"], etl["team"], etl["subscribed"], etl["daily_reads"]) == ("etl", None, None, {"2026-11-25": 1})


def test_a_misspelt_field_is_an_error_and_never_an_empty_list(owner, orders):
    assert api_client(owner).get("/api/v1/contracts/orders/consumers/?field=userid").status_code == 400


def test_a_proposal_says_whom_it_reaches(owner, analyst, orders, dashboard):
    renamed = editing.rename_field(orders.latest.document, ("orders", "user_id"), "account_id")
    proposal = proposals.create(orders, actor=owner, document=documents.read(renamed), submit=True)
    reviews.vote(proposal, actor=analyst, consumer=dashboard, kind="acknowledge")
    found = api_client(owner).get(f"/api/v1/proposals/{proposal.pk}/impact/").json()
    [effect] = found["reached"]
    assert (effect["name"], effect["grade"], effect["vote"]) == ("finance-dashboard", "breaking", "acknowledge")
    assert "CREATE" in found["view_sql"]


def test_a_schema_can_be_named_as_it_is_registered(owner):
    body = {"team": "checkout", "document": "CREATE TABLE t (id int);", "id": "ledger", "version": "3.0.0"}
    made = api_client(owner).post("/api/v1/contracts/", body).json()
    assert (made["slug"], made["version"]) == ("ledger", "3.0.0")


def test_a_password_changes_only_with_the_present_one(owner):
    api, new = api_client(owner), "staple battery horse"
    assert api.post("/api/v1/me/password/", {"current": "a wrong one", "password": new}).status_code == 400
    assert api.post("/api/v1/me/password/", {"current": PASSWORD, "password": new}).status_code == 204
    owner.refresh_from_db()
    assert owner.check_password(new)


def test_archiving_a_consumer_keeps_the_reason(analyst, dashboard):
    api_client(analyst).post("/api/v1/consumers/finance-dashboard/archive/", {"reason": "Replaced."})
    assert Event.objects.get(action="consumer.archived").reason == "Replaced."


def test_the_rules_are_listed(owner):
    [rule] = [each for each in listed(owner, "rules/") if each["id"] == "field-removed"]
    assert (rule["grade"], rule["bump"], rule["hurts"]) == ("breaking", "major", ["readers"])
