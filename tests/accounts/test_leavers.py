"""What is left when an owner or a contact goes, and how it is taken over."""

import pytest

from governance.models import Contract, Team
from governance.services.accounts import people, teams
from governance.services.contracts import registry as contracts
from governance.services.errors import Invalid, Refused
from tests.support.api import api_client
from tests.support.orders import ORDERS, register


@pytest.fixture(params=["deactivated", "left the team"])
def leaver(request, orders, owner, teammate, checkout, admin):
    register(owner, ORDERS.replace("orders", "refunds"))
    if request.param == "deactivated":
        people.deactivate(owner, actor=admin)
    else:
        teams.remove_member(checkout, owner, actor=admin)
    return owner


def owners():
    return {contract.owner.name for contract in Contract.objects.all()}


def test_every_page_agrees_that_the_owner_has_left(leaver, teammate, client):
    client.force_login(teammate)
    assert "Contracts whose owner has left" in client.get("/").text
    assert "needs a new owner" in client.get("/contracts/orders/").text
    assert client.get("/contracts/?show=ownerless").text.count("Has left") == 2
    assert api_client(teammate).get("/api/v1/contracts/orders/").json()["owner_has_left"]


def test_saving_another_setting_keeps_the_owner(leaver, teammate, client):
    client.force_login(teammate)
    assert f'<option value="{leaver.pk}" selected>' in client.get("/contracts/orders/settings/").text
    client.post("/contracts/orders/settings/", {"team": "checkout", "owner": leaver.pk, "managed_in": "git"})
    assert (owners(), Contract.objects.get(slug="orders").managed_in) == ({"Owner"}, "git")


def test_a_teammate_takes_over_everything_at_once(leaver, teammate, client):
    client.force_login(teammate)
    client.post(f"/people/{leaver.pk}/take-over/", {"owner": teammate.pk})
    assert owners() == {"Teammate"}
    assert "Has left" not in client.get("/contracts/").text


def test_contracts_of_a_team_that_the_new_owner_is_not_in_are_left(leaver, teammate, finance, admin):
    Contract.objects.filter(slug="refunds").update(team=finance)
    answer = api_client(admin).post(f"/api/v1/people/{leaver.pk}/take-over/", {"owner": teammate.email})
    assert answer.json() == {"taken": ["orders"], "left": ["refunds"]}


def test_another_team_takes_nothing(leaver, outsider):
    with pytest.raises(Refused):
        contracts.take_over(leaver, actor=outsider)


def test_nothing_is_taken_from_someone_who_is_still_there(orders, owner, teammate):
    with pytest.raises(Refused):
        contracts.take_over(owner, actor=teammate)


@pytest.mark.parametrize("name", ["Finance", " FINANCE "])
def test_two_teams_cannot_have_one_name(finance, checkout, owner, client, name):
    with pytest.raises(Invalid, match="called Finance already"):
        teams.create(name=name, slug="money", actor=owner)
    client.force_login(owner)
    assert "called Finance already" in client.post("/teams/checkout/settings/", {"name": name}).text
    teams.update(checkout, name="CHECKOUT", actor=owner)
    assert [team.name for team in Team.objects.all()] == ["CHECKOUT", "Finance"]


def test_see_all_lists_exactly_what_home_counted(leaver, teammate, analyst, client):
    register(analyst, ORDERS.replace("orders", "ledger"))
    client.force_login(teammate)
    assert [each.slug for each in client.get("/waiting/no-owner/").context["items"]] == ["orders", "refunds"]
