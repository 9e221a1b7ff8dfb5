import pytest

from governance.services import documents
from governance.services.accounts import teams
from governance.services.consumers import replies
from governance.services.deprecations import lifecycle
from governance.services.messaging import channels, deliveries
from governance.services.publishing import proposals, reviews
from tests.support.orders import ORDERS, add_consumer, arrive, cover, read, register, with_policy


@pytest.fixture
def home(client, clock):
    def open_as(user):
        client.force_login(user)
        return client.get("/")

    return open_as


@pytest.fixture
def waiting(home):
    return lambda user: {section.title: count for section, _, count in home(user).context["sections"]}


@pytest.fixture
def proposal(clock, owner, teammate, orders, dashboard):
    text = ORDERS.replace("user_id, logicalType: string", "user_id, logicalType: integer")
    return proposals.create(orders, actor=owner, document=documents.read(text), submit=True)


def test_a_review_waits_for_the_teammate_and_not_its_author(waiting, owner, teammate, proposal):
    assert (waiting(owner), waiting(teammate)) == ({}, {"Waiting for your review": 1})


def test_a_vote_is_asked_until_it_is_cast(waiting, analyst, dashboard, proposal):
    assert waiting(analyst) == {"Your consumers are asked": 1}
    reviews.vote(proposal, actor=analyst, consumer=dashboard, kind="acknowledge")
    assert waiting(analyst) == {}


def test_an_objection_waits_until_it_is_answered(waiting, owner, analyst, dashboard, proposal):
    objection = reviews.vote(proposal, actor=analyst, consumer=dashboard, kind="object", text="Not now.")
    assert waiting(owner) == {"Objections to answer": 1}
    reviews.answer(objection, actor=owner, text="It can wait.")
    assert waiting(owner) == {}


def test_a_migration_is_listed_until_it_is_done(waiting, owner, analyst, orders, dashboard):
    running = lifecycle.deprecate(orders, field="user_id", actor=owner)
    lifecycle.deprecate(orders, field="note", actor=owner)
    assert waiting(analyst) == {"Your migrations": 1}
    replies.reply(running, actor=analyst, consumer=dashboard, kind="migrated")
    assert waiting(analyst) == {}


def test_a_request_for_time_waits_for_the_owner_until_it_is_granted(waiting, clock, owner, analyst, orders, dashboard):
    running = lifecycle.deprecate(orders, field="user_id", actor=owner)
    until = running.sunset.replace(month=6)
    replies.reply(running, actor=analyst, consumer=dashboard, kind="more_time", until=until)
    assert waiting(owner) == {"Requests for more time": 1}
    lifecycle.extend(running, actor=owner, sunset=until)
    assert waiting(owner) == {}


def test_the_owner_sees_what_is_ready_and_what_is_overdue(waiting, clock, owner, orders, dashboard):
    for field in ("user_id", "note"):
        lifecycle.deprecate(orders, field=field, actor=owner)
    assert waiting(owner) == {}
    clock.advance(days=61)
    assert waiting(owner) == {"Ready or overdue": 2}


def test_a_failed_notice_is_shown_to_the_owner(home, smtp, owner, analyst, orders, dashboard):
    smtp.refuse[analyst.email] = "550 No such user"
    lifecycle.deprecate(orders, field="user_id", actor=owner)
    deliveries.deliver()
    assert "Notices that did not arrive" in home(owner).text


def test_a_contract_whose_owner_has_left_is_shown_to_its_team(waiting, checkout, owner, teammate, orders):
    teams.remove_member(checkout, owner, actor=teammate)
    assert waiting(teammate) == {"Contracts whose owner has left": 1}


def test_anyone_sees_what_is_at_risk_and_who_must_act(home, clock, owner, outsider, finance, orders, dashboard):
    lifecycle.deprecate(orders, field="user_id", actor=owner)
    assert home(outsider).context["at_risk_count"] == 0
    assert "The first sunset is that of" in home(outsider).text
    clock.advance(days=30)
    assert "The first sunset is that of" not in home(outsider).text
    read(orders, "etl_legacy")
    debtors = home(outsider).context["debtors"]
    assert {each.team: each.names for each in debtors} == {finance: ["finance-dashboard"], None: ["etl_legacy"]}


def test_a_line_at_risk_says_what_the_list_of_deprecations_says(home, client, clock, owner, analyst):
    orders = register(owner, with_policy(ORDERS, removeWhen="date"))
    add_consumer(analyst, "job", orders)
    lifecycle.deprecate(orders, field="user_id", actor=owner)

    def standing():
        [line], [(row, _)] = home(owner).context["at_risk"], client.get("/deprecations/").context["rows"]
        assert (line.standing, line.sentence) == (row.standing, row.sentence)
        return line.standing

    clock.advance(days=40)
    assert standing() == "at_risk"
    clock.advance(days=21)
    assert standing() == "overdue"
    arrive()
    assert standing() == "ready"


def test_a_new_installation_starts_with_a_connection_and_then_discovery(home, admin):
    assert [step.url for step in home(admin).context["steps"][:2]] == ["/connections/new/", "/discovery/"]


def test_the_checklist_goes_away_when_it_is_done(home, smtp, admin, finance, orders, dashboard):
    channels.add(finance, kind="email", target="finance@example.com", actor=admin)
    assert "6 of 7 done" in home(admin).text
    cover(orders)
    assert "Get started" not in home(admin).text
