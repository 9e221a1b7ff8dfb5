"""An import keeps names apart, and sends nothing to the wrong team unnoticed."""

import pytest

from governance.engine.files.uploads import consumer_list
from governance.engine.formats import uploaded
from governance.engine.formats.odcs.identity import slugify
from governance.models import Consumer, Contract, Team
from governance.services.deprecations import assessments, lifecycle
from governance.services.importing import consumers, contracts, pending
from tests.support.api import api_client
from tests.support.forms import words
from tests.support.orders import ORDERS, add_consumer, register, with_policy


def load(actor, *rows, **choices):
    sheet = consumer_list.read("\n".join(["consumer,team", *rows]).encode())
    return consumers.run(sheet, actor=actor, **choices)


def owned_by(team):
    return uploaded.gather([("orders.yaml", f"{ORDERS}team: {{name: {team}}}\n".encode())])


def test_names_that_a_slug_cannot_hold_are_kept_and_kept_apart(analyst, client):
    names = ["Продажи", "売上 Dashboard", "ガス", "カス", "C++ job", "C# job", "Margin %"]
    rows = [f"{name},finance" for name in [*names, "C job", "Margin"]]
    assert load(analyst, *rows).counts["new"] == 9
    assert {str(each) for each in Consumer.objects.all()} == {*names, "c-job", "margin"}
    assert load(analyst, *rows).counts["unchanged"] == 9
    client.force_login(analyst)
    assert "Продажи" in client.get("/consumers/", {"q": "продажи"}).text


@pytest.mark.parametrize(("one", "other"), [("Продажи", "ПРОДАЖИ"), ("Café #1", "cafe 1"), ("C++ job", "c++  Job")])
def test_two_spellings_of_a_name_are_one_consumer(analyst, one, other):
    assert not load(analyst, f"{one},finance", f"{other},").counts["error"]
    assert Consumer.objects.count() == 1


def test_a_consumer_that_lost_its_name_gets_it_back(analyst):
    add_consumer(analyst, slugify("Продажи"))
    load(analyst, "Продажи,finance")
    assert str(Consumer.objects.get()) == "Продажи"


def test_new_teams_are_kept_apart_too(admin):
    load(admin, "a,C++ guild", "b,C# guild", create_teams=True)
    assert {team.name for team in Team.objects.all()} == {"C++ guild", "C# guild"}


def test_the_consumers_that_a_contract_names_keep_their_names(owner):
    register(owner, f"{ORDERS}customProperties:\n  - {{property: consumers, value: [Продажи, C++ job, C# job]}}\n")
    assert {str(each) for each in Consumer.objects.all()} == {"Продажи", "C++ job", "C# job"}


def test_a_misspelt_team_is_an_error(admin, finance, checkout):
    [row] = contracts.run(owned_by("Finanse"), actor=admin, team=checkout).rows
    assert (row.result, "means Finance" in row.message, Contract.objects.exists()) == ("error", True, False)


def test_an_unknown_team_is_in_the_summary(admin, checkout, client):
    client.force_login(admin)
    address = pending.start(owned_by("Logistics"), actor=admin, team=checkout).get_absolute_url()
    assert "1 has a warning" in client.get(address).text
    assert "no team &#x27;Logistics&#x27;" in client.get(address, {"show": "warning"}).text


def test_an_unknown_team_is_in_the_summary_of_the_api(owner):
    body = {"team": "checkout", "files": [{"name": "orders.yaml", "text": f"{ORDERS}team: {{name: Logistics}}\n"}]}
    report = api_client(owner).post("/api/v1/contracts/import/", body, format="json").json()
    assert report["warned"] == 1 and "default team, Checkout: 'Logistics'" in report["notes"][0]


def test_blockers_and_home_call_a_consumer_by_its_name(owner, analyst, client):
    orders = register(owner, with_policy(noticeDays=14))
    add_consumer(analyst, "c-1234", orders, name="Продажи")
    blockers = assessments.assess(lifecycle.deprecate(orders, field="user_id", actor=owner)).blockers
    assert any(each.startswith("Продажи may still read it") for each in blockers)
    client.force_login(analyst)
    home = words(client.get("/"))
    assert "Продажи" in home and "c-1234" not in home
