"""A consumer's named contact, who may have no account or may have left."""

import re

import pytest

from governance.models import Consumer, Invitation, Notice
from governance.services.accounts import people
from governance.services.deprecations import lifecycle
from governance.services.messaging.deliveries import deliver
from tests.support.api import api_client
from tests.support.cast import PASSWORD
from tests.support.mail import text_of
from tests.support.orders import add_consumer

CONTACT = "bi@example.com"


def link_in(mail, start):
    return re.search(rf"http://[^/]+({start}\S+)", text_of(mail))[1]


@pytest.fixture
def export(smtp, orders, analyst):
    return add_consumer(analyst, "export", orders, contact=CONTACT)


def test_a_contact_with_no_account_gets_from_the_notice_to_its_answer(export, smtp, orders, owner, analyst, client):
    lifecycle.deprecate(orders, field="user_id", actor=owner)
    deliver()
    notice = smtp.to(CONTACT)[0]
    assert "first-visit" not in text_of(smtp.to(analyst.email)[0])
    assert "/first-visit/?next=/deprecations/" in client.get(link_in(notice, "/deprecations/"), follow=True).text
    client.post(link_in(notice, "/first-visit/"), {"email": CONTACT})
    invitation = link_in(smtp.to(CONTACT)[1], "/invitation/")
    arrived = client.post(invitation, {"name": "Bi", "password": PASSWORD}, follow=True)
    assert "Mark as migrated" in arrived.text
    assert not people.find(CONTACT).teams.exists()


def test_nobody_else_can_invite_themselves(export, smtp, analyst, client):
    answers = [client.post("/first-visit/", {"email": each}) for each in ("stranger@example.com", analyst.email)]
    assert [each["Location"] for each in answers] == ["/first-visit/?asked=1"] * 2
    assert not Invitation.objects.exists() and not smtp.messages


def test_a_contact_that_only_a_contract_names_must_be_invited_by_its_team(export, client):
    Consumer.objects.update(unclaimed=True)
    client.post("/first-visit/", {"email": CONTACT})
    assert not Invitation.objects.exists()
    assert Notice.objects.get(kind="account_requested").team == export.team


def test_a_consumer_whose_contact_has_left_is_flagged(dashboard, analyst, admin, client):
    client.force_login(admin)
    flags = {
        "/": "Consumers whose contact has left",
        "/consumers/": "Contact has left",
        "/consumers/finance-dashboard/": "needs a new contact",
    }
    assert not any(words in client.get(address).text for address, words in flags.items())
    people.deactivate(analyst, actor=admin)
    assert all(words in client.get(address).text for address, words in flags.items())
    assert api_client(admin).get("/api/v1/consumers/finance-dashboard/").json()["contact_has_left"]


def test_a_name_that_is_no_slug_is_refused_in_plain_words(analyst, client):
    client.force_login(analyst)
    given = {"slug": "Revenue Board", "name": "Revenue", "team": "finance"}
    answers = [client.post(address, given) for address in ("/consumers/new/", "/teams/new/")]
    answers += [api_client(analyst).post(address, given) for address in ("/api/v1/consumers/", "/api/v1/teams/")]
    assert all("such as revenue-board" in each.text for each in answers)
