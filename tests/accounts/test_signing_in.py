import io
import re

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from governance.models import OneTimeLink, Strike, Token, User
from governance.services.accounts import invitations, passwords, people, teams, throttle
from governance.services.errors import Forbidden
from tests.support.cast import PASSWORD, person
from tests.support.mail import text_of

pytestmark = pytest.mark.django_db
NEW_PASSWORD = "a different long phrase"
FIRST = {"name": "First", "email": "First@Example.com", "password": PASSWORD}


def sign_in(client, email="owner@example.com", password=PASSWORD, **more):
    return client.post("/sign-in/", {"email": email, "password": password, **more})


def signed_in(client):
    return client.get("/account/").status_code == 200


def path_in(text):
    return re.search(r"/(password|invitation)/\w+/", text)[0]


def bootstrap(*arguments):
    out, err = io.StringIO(), io.StringIO()
    call_command("bootstrap", *arguments, stdout=out, stderr=err)
    return out.getvalue(), err.getvalue()


def test_the_setup_link_survives_being_opened_and_then_works_once(client):
    link = people.setup_link()
    assert [client.get(link).status_code for _ in range(2)] == [200, 200]
    client.post(link, FIRST)
    assert signed_in(client)
    assert Client().post(link, {**FIRST, "email": "second@example.com"}).status_code == 410
    assert list(User.objects.values_list("email", "is_admin")) == [("first@example.com", True)]
    assert people.setup_link() is None


def test_a_newer_setup_link_replaces_the_older(client):
    older, newer = people.setup_link(), people.setup_link()
    assert (client.get(older).status_code, client.get(newer).status_code) == (410, 200)


def test_a_weak_password_saves_nothing_and_keeps_the_link_and_the_input(client):
    link = people.setup_link()
    answer = client.post(link, {**FIRST, "password": "password"})
    assert answer.status_code == 400
    assert "too short" in answer.text and 'value="First@Example.com"' in answer.text
    assert not User.objects.exists()
    assert client.post(link, FIRST).status_code == 302


def test_bootstrap_prints_only_a_token_that_does_not_expire(client):
    out, err = bootstrap("--email", "Root@example.com")
    assert client.get("/api/v1/me/", headers={"Authorization": f"Bearer {out.strip()}"}).json()["is_admin"]
    assert Token.objects.get().expires_at is None
    client.post(path_in(err), {"password": PASSWORD})
    assert signed_in(client)


def test_bootstrap_again_keeps_the_account_and_its_password(client, owner):
    first, second = (bootstrap("--email", "OWNER@example.com")[0] for _ in range(2))
    assert first != second
    assert User.objects.get().is_admin
    assert sign_in(client).status_code == 302


def test_bootstrap_names_a_bad_address():
    with pytest.raises(CommandError, match="'nobody' is not an email address"):
        bootstrap("--email", "nobody")


def test_signing_in_ignores_case_and_returns_to_the_page_asked_for(client, owner):
    assert client.get("/teams/?q=a").url == "/sign-in/?next=/teams/%3Fq%3Da"
    assert sign_in(client, "Owner@EXAMPLE.com", next="/teams/?q=a").url == "/teams/?q=a"


@pytest.mark.parametrize(
    "target", ["https://example.org/", "//example.org/", "/\\example.org", "/\n/x", "javascript:1"]
)
def test_signing_in_never_leads_off_the_site(client, owner, target):
    assert sign_in(client, next=target).url == "/"


def test_signing_out_needs_a_post(client, owner):
    client.force_login(owner)
    assert client.get("/sign-out/").status_code == 405
    client.post("/sign-out/")
    assert not signed_in(client)


def test_ten_wrong_passwords_lock_the_address_for_a_quarter_of_an_hour(client, owner, clock):
    for _ in range(10):
        assert "do not match" in sign_in(client, password="wrong").text
    assert "Try again in 15 minutes" in sign_in(Client(REMOTE_ADDR="192.0.2.7"), "OWNER@example.com").text
    clock.advance(minutes=15)
    assert sign_in(client).status_code == 302


def test_a_good_password_counts_against_nobody(client, owner):
    sign_in(client)
    assert not Strike.objects.exists()


def test_one_client_cannot_work_through_many_addresses(client, owner):
    for _ in range(throttle.SIGN_IN_BY_CLIENT.attempts):
        throttle.count(throttle.SIGN_IN_BY_CLIENT, "127.0.0.1")
    assert "Too many attempts" in sign_in(Client(headers={"X-Forwarded-For": "192.0.2.7"})).text
    assert sign_in(Client(REMOTE_ADDR="192.0.2.7")).status_code == 302


def test_a_reset_link_arrives_by_email_works_once_and_ends_other_sessions(client, owner, smtp):
    elsewhere = Client()
    elsewhere.force_login(owner)
    client.post("/password/", {"email": "OWNER@example.com"})
    link = path_in(text_of(smtp.to(owner.email)[0]))
    assert link.split("/")[2] not in str(OneTimeLink.objects.values())
    client.post(link, {"password": NEW_PASSWORD})
    assert signed_in(client) and not signed_in(elsewhere)
    assert Client().get(link).status_code == 410


def test_a_reset_answers_alike_for_an_unknown_address(client, owner, smtp):
    known, unknown = (client.post("/password/", {"email": e}, follow=True) for e in (owner.email, "no@example.com"))
    assert "If that address has an account" in known.text and "If that address has an account" in unknown.text
    assert smtp.recipients == [owner.email]


def test_resets_cannot_flood_a_mailbox(client, owner, smtp):
    answers = [client.post("/password/", {"email": owner.email}) for _ in range(6)]
    assert len(smtp.messages) == 5 and "Too many attempts" in answers[-1].text


def test_without_a_mail_server_the_reset_page_says_so(client, owner):
    assert "No mail server is set up" in client.post("/password/", {"email": owner.email}).text
    assert not OneTimeLink.objects.exists()


def test_a_reset_that_the_mail_server_refuses_is_not_called_sent(client, owner, smtp):
    smtp.refuse[owner.email] = "451 Try later"
    assert "could not be sent" in client.post("/password/", {"email": owner.email}).text


def test_a_handed_over_link_expires(client, owner, admin, clock):
    link = path_in(passwords.hand_over_link(owner, actor=admin))
    assert client.get(link).status_code == 200
    clock.advance(days=3)
    assert client.get(link).status_code == 410


def test_only_an_administrator_hands_over_a_link(owner, teammate):
    with pytest.raises(Forbidden):
        passwords.hand_over_link(owner, actor=teammate)


def test_changing_a_password_needs_the_present_one_and_keeps_this_session(client, owner):
    client.force_login(owner)
    assert client.post("/account/password/", {"current": "wrong", "password": NEW_PASSWORD}).status_code == 400
    client.post("/account/password/", {"current": PASSWORD, "password": NEW_PASSWORD})
    assert signed_in(client)
    assert sign_in(Client(), password=NEW_PASSWORD).status_code == 302


def test_an_emailed_invitation_makes_a_member_once(client, owner, checkout, smtp):
    teams.update(checkout, name="Check\r\nout <b>", actor=owner)
    assert invitations.invite(email="New@example.com", team=checkout, actor=owner).emailed
    link = path_in(text_of(smtp.to("new@example.com")[0]))
    client.post(link, {"name": "New", "password": PASSWORD})
    assert checkout.members.filter(email="new@example.com", is_admin=False).exists()
    assert Client().get(link).status_code == 410


def test_an_invitation_never_opens_an_account_that_exists_by_now(client, owner, checkout):
    link = path_in(invitations.invite(email="late@example.com", team=checkout, actor=owner).link)
    late = person("late")
    client.post(link, {"name": "Someone else", "password": NEW_PASSWORD})
    assert not signed_in(client) and not late.teams.exists()
    client.force_login(owner)
    assert client.post(link).status_code == 409
    client.force_login(late)
    client.post(link)
    assert list(late.teams.all()) == [checkout]


@pytest.mark.parametrize("ending", ["withdrawn", "replaced", "expired", "inviter deactivated", "team archived"])
def test_an_invitation_that_has_ended_lets_nobody_in(client, owner, admin, checkout, clock, ending):
    invited = invitations.invite(email="new@example.com", team=checkout, actor=owner)
    {
        "withdrawn": lambda: invitations.withdraw(invited.invitation, actor=owner),
        "replaced": lambda: invitations.invite(email="new@example.com", team=checkout, actor=owner),
        "expired": lambda: clock.advance(days=14),
        "inviter deactivated": lambda: people.deactivate(owner, actor=admin),
        "team archived": lambda: teams.archive(checkout, actor=owner),
    }[ending]()
    assert client.post(path_in(invited.link), {"name": "New", "password": PASSWORD}).status_code == 410
