from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, connections

from governance.models import Consumer, Contract, Event, InboxItem, Notice, User, leavers
from governance.services.accounts import people, teams, tokens
from governance.services.errors import Forbidden, Invalid, Refused
from tests.support.cast import person

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def contract(owner, checkout):
    return Contract.objects.create(slug="orders", name="Orders", team=checkout, owner=owner)


def heard_of_departure():
    return sorted(InboxItem.objects.filter(notice__kind="owner_left").values_list("user__name", flat=True))


def test_whoever_creates_a_team_can_act_for_it_at_once(analyst):
    assert len(analyst.team_ids) == 1
    team = teams.create(name="Risk & Fraud", actor=analyst)
    assert team.slug == "risk-fraud" and team.pk in analyst.team_ids


def test_an_administrator_joins_a_new_team_only_on_request(admin):
    teams.create(slug="theirs", actor=admin)
    teams.create(slug="mine", join=True, actor=admin)
    assert [team.slug for team in admin.teams.all()] == ["mine"]
    assert Event.objects.get(team__slug="theirs").as_admin


@pytest.mark.parametrize("name", ["CHECKOUT", "new", "数据"])
def test_a_name_that_gives_no_free_slug_is_refused(owner, name):
    with pytest.raises(Invalid) as refusal:
        teams.create(name=name, actor=owner)
    assert refusal.value.field == "slug"


def test_only_an_administrator_maps_a_sign_on_group(owner, checkout):
    with pytest.raises(Forbidden):
        teams.update(checkout, sso_group="everyone", actor=owner)


def test_a_team_that_owns_something_cannot_be_archived(owner, checkout, contract):
    with pytest.raises(Refused) as refusal:
        teams.archive(checkout, actor=owner)
    assert refusal.value.reasons == ["It owns the contract orders."]


def test_an_archived_team_takes_no_members_until_restored(owner, analyst, checkout):
    teams.archive(checkout, actor=owner)
    with pytest.raises(Refused):
        teams.add_member(checkout, analyst, actor=owner)
    teams.restore(checkout, actor=owner)
    teams.add_member(checkout, analyst, actor=owner)
    assert checkout.pk in analyst.team_ids


def test_the_last_member_cannot_walk_away_from_a_contract(owner, checkout, contract):
    with pytest.raises(Refused, match="nobody left"):
        teams.remove_member(checkout, owner, actor=owner)


def test_an_owner_who_leaves_flags_the_contract_and_the_team_is_told(owner, teammate, checkout, contract):
    assert not leavers.has_no_owner(contract)
    teams.remove_member(checkout, owner, actor=owner)
    assert leavers.has_no_owner(contract)
    assert heard_of_departure() == ["Teammate"]


def test_a_deactivated_owner_flags_the_contract_and_the_team_is_told_once(owner, teammate, admin, contract):
    people.deactivate(owner, actor=admin)
    people.deactivate(owner, actor=admin)
    assert leavers.has_no_owner(contract)
    assert heard_of_departure() == ["Teammate"]


def test_administrators_are_told_when_nobody_is_left_in_the_team(owner, admin, contract):
    people.deactivate(owner, actor=admin)
    assert heard_of_departure() == ["Admin"]


def test_an_administrator_may_own_a_contract_from_outside_the_team_until_demoted(admin, teammate, checkout):
    contract = Contract.objects.create(slug="orders", name="Orders", team=checkout, owner=admin)
    assert not leavers.has_no_owner(contract)
    people.set_admin(admin, is_admin=False, actor=person("second", is_admin=True))
    assert leavers.has_no_owner(contract) and heard_of_departure() == ["Teammate"]


def test_a_team_hears_that_its_consumers_contact_was_deactivated(analyst, finance, admin):
    Consumer.objects.create(slug="dashboard", team=finance, contact=analyst.email.upper())
    people.deactivate(analyst, actor=admin)
    assert Notice.objects.get().subject == "dashboard needs a new contact"


def test_reactivation_brings_back_no_session_token_or_team(client, owner, admin):
    client.force_login(owner)
    _, secret = tokens.create(name="CI", actor=owner)
    people.deactivate(owner, actor=admin)
    people.reactivate(owner, actor=admin)
    assert client.get("/account/").status_code == 302
    assert tokens.find(secret) is None and not owner.teams.exists()


@pytest.mark.parametrize("change", [{"is_admin": False}, {"is_active": False}])
def test_the_last_administrator_stays(admin, change):
    with pytest.raises(Refused, match="only administrator"):
        people.update(admin, name="Renamed", **change, actor=admin)
    assert User.objects.filter(name="Admin", is_admin=True, is_active=True).exists()


@pytest.mark.django_db(transaction=True)
def test_two_administrators_who_demote_each_other_leave_one(admin):
    pairs = [(admin.pk, person("second", is_admin=True).pk)]
    pairs = [[User.objects.get(pk=pk) for pk in pair] for pair in (pairs[0], pairs[0][::-1])]

    def demote(pair):
        try:
            people.set_admin(pair[0], is_admin=False, actor=pair[1])
        except Refused:
            pass
        finally:
            connections.close_all()

    with ThreadPoolExecutor(2 if connection.vendor == "postgresql" else 1) as pool:
        list(pool.map(demote, pairs))
    assert people.administrators().count() == 1
