"""A form that is sent twice takes effect once."""

import re
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest
import requests
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from governance.models import BulkImport, Invitation, OneTimeLink, Reply, Submission, Team, Token, User
from governance.services import submissions
from governance.services.accounts import invitations, links
from governance.services.deprecations import lifecycle
from tests.support.cast import PASSWORD

NEW_TOKEN = {"name": "CI", "scopes": "read", "days": 30}


def token_in(html):
    return {"csrfmiddlewaretoken": re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', html)[1]}


def browser_of(user=None):
    client = Client(enforce_csrf_checks=True)
    if user:
        client.force_login(user)
    return client


def filled(client, address, **values):
    """Open a page, and return a function that sends its form."""
    token = token_in(client.get(address).text)
    return lambda to=address, **changes: client.post(to, deepcopy(values) | changes | token)


def secret_in(response):
    return re.search(r"fwl?_[0-9a-f]{40,}", response.text)[0]


def test_reloading_a_new_token_shows_it_again_and_makes_no_other(owner):
    send = filled(browser_of(owner), "/account/tokens/", **NEW_TOKEN)
    first, second = send(), send()
    assert (secret_in(first), Token.objects.count()) == (secret_in(second), 1)
    assert "no-store" in second["Cache-Control"]
    assert secret_in(first) not in str(list(Submission.objects.values()))


def test_the_same_values_in_a_fresh_form_are_meant(owner):
    client = browser_of(owner)
    for _ in range(2):
        filled(client, "/account/tokens/", **NEW_TOKEN)()
    assert Token.objects.count() == 2


def test_a_much_later_reload_neither_shows_the_secret_nor_repeats(owner, clock):
    send = filled(browser_of(owner), "/account/tokens/", **NEW_TOKEN)
    send()
    clock.advance(hours=2)
    submissions.prune(clock.now)
    assert (send().status_code, Token.objects.count(), Submission.objects.get().answer) == (409, 1, "")


def test_the_secret_is_not_shown_again_after_signing_out(owner):
    client = browser_of(owner)
    send = filled(client, "/account/tokens/", **NEW_TOKEN)
    secret = secret_in(send())
    filled(client, "/account/")("/sign-out/")
    assert secret not in send().text


def test_inviting_twice_keeps_the_link_that_was_sent(smtp, owner):
    send = filled(browser_of(owner), "/teams/checkout/members/", email="new@example.com")
    first, second = send(), send()
    assert invitations.find(secret_in(first)) and secret_in(second) == secret_in(first)
    assert (Invitation.objects.count(), len(smtp.messages)) == (1, 1)


def test_a_password_link_is_made_once(admin, owner):
    send = filled(browser_of(admin), f"/admin/people/{owner.pk}/")
    first, _ = (send(f"/admin/people/{owner.pk}/password-link/") for _ in range(2))
    assert links.find(links.Purpose.PASSWORD, secret_in(first)) == OneTimeLink.objects.get()


def test_more_time_is_asked_for_once(orders, dashboard, owner, analyst):
    deprecation = lifecycle.deprecate(orders, field="user_id", actor=owner)
    send = filled(browser_of(analyst), f"/deprecations/{deprecation.pk}/consumers/{dashboard}/", kind="more_time")
    assert (send().status_code, send().status_code, Reply.objects.count()) == (302, 302, 1)


@pytest.mark.parametrize("first_answer_arrives", [True, False])
def test_creating_an_account_twice_signs_in(owner, checkout, first_answer_arrives):
    client, link = browser_of(), invitations.invite(email="new@example.com", team=checkout, actor=owner).link
    send = filled(client, link[link.index("/invitation/") :], name="New", password=PASSWORD)
    before = deepcopy(client.cookies)
    send()
    if not first_answer_arrives:
        client.cookies = before
    assert "Welcome to Checkout" in client.get(send()["Location"]).text


def test_another_browser_is_not_given_the_session(owner):
    client = browser_of()
    sent = {"email": owner.email, "password": PASSWORD, **token_in(client.get("/sign-in/").text)}
    assert client.post("/sign-in/", sent).status_code == 302
    other = browser_of()
    other.get("/sign-in/")
    assert not other.post("/sign-in/", sent).cookies


def test_a_refused_form_is_judged_again(owner, finance):
    send = filled(browser_of(owner), "/teams/new/", name="Money", slug="finance")
    assert send().status_code == 400
    Team.objects.filter(slug="finance").update(slug="other")
    assert send().status_code == 302


def test_going_back_to_redo_what_was_undone_is_meant(admin, owner):
    send = filled(browser_of(admin), f"/admin/people/{owner.pk}/")
    for action in ("promote", "demote", "promote"):
        send(f"/admin/people/{owner.pk}/{action}/")
    assert User.objects.get(pk=owner.pk).is_admin


def test_an_upload_is_a_repeat_only_if_its_bytes_are_the_same(analyst):
    send = filled(browser_of(analyst), "/consumers/import/")
    for name in ("a", "a", "b"):
        send(file=SimpleUploadedFile("list.csv", f"consumer,team\n{name},finance\n".encode()))
    assert [each.report["rows"][0]["slug"] for each in BulkImport.objects.order_by("pk")] == ["a", "b"]


@pytest.mark.slow
@pytest.mark.postgres_only
def test_two_clicks_at_the_same_moment_make_one_token(live_server, owner):
    address, cookies = f"{live_server.url}/account/tokens/", {k: v.value for k, v in browser_of(owner).cookies.items()}
    opened = requests.get(address, cookies=cookies, timeout=30)
    sent, cookies = NEW_TOKEN | token_in(opened.text), cookies | opened.cookies.get_dict()
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: requests.post(address, sent, cookies=cookies, timeout=30), range(4)))
    assert (len(set(map(secret_in, answers))), Token.objects.count()) == (1, 1)


def test_a_revoked_token_is_not_shown_again_as_a_new_one(owner):
    client = browser_of(owner)
    send = filled(client, "/account/tokens/", **NEW_TOKEN)
    secret = secret_in(send())
    assert filled(client, "/account/tokens/")(f"/account/tokens/{Token.objects.get().pk}/revoke/").status_code == 302
    again = send()
    assert (again.status_code, secret in again.text, "open its page afresh" in again.text) == (409, False, True)
