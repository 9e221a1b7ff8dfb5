import re

import pytest
from playwright.sync_api import expect

from governance.models import Team, User
from governance.services.accounts import invitations, people, teams, tokens
from tests.support.browser import assert_accessible, assert_fits_a_phone
from tests.support.cast import PASSWORD
from tests.support.programs import wait_until


def test_a_newcomer_sets_up_makes_a_team_and_brings_a_colleague_in(page, settings, live_server):
    settings.FOREWARN_URL = live_server.url
    page.goto(people.setup_link() + "?next=/teams/")
    page.get_by_label("Your name").fill("First Admin")
    page.get_by_label("Email").fill("first@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Create my account").click()

    page.get_by_role("link", name="Create the first team").click()
    page.get_by_label("Name", exact=True).fill("Données Clients")
    page.get_by_role("button", name="Create the team").click()
    page.get_by_text("Add someone", exact=True).click()
    page.locator("#members").get_by_label("Email address").fill("colleague@example.com")
    page.get_by_role("button", name="Add or invite").click()
    expect(page.get_by_text("Nothing was emailed")).to_be_visible()
    link = page.get_by_label("Invitation link").input_value()

    page.get_by_label("Account menu").click()
    page.get_by_role("button", name="Sign out").click()
    page.goto(link + "?next=/teams/")
    page.get_by_label("Your name").fill("Colleague")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Create my account").click()
    expect(page.get_by_text("Welcome to Données Clients.")).to_be_visible()
    assert Team.objects.get(slug="donnees-clients").members.count() == 2
    assert [user.email for user in User.objects.filter(is_admin=True)] == ["first@example.com"]


def test_the_api_can_be_tried_under_the_security_policy(sign_in, owner):
    page = sign_in(owner)
    page.goto("/api/v1/docs/")
    page.locator(".opblock").first.wait_for()
    assert_accessible(page)
    assert_fits_a_phone(page)
    operation = page.locator("#operations-me-me_retrieve .opblock-summary-control")
    wait_until(lambda: page.mouse.wheel(0, 400) or operation.count(), "the operation, drawn only once it is in view")
    operation.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text(re.compile("owner@example.com"))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_account_page_is_accessible_and_fits_a_phone(page, sign_in, admin, owner, checkout, scheme):
    tokens.create(name="CI", actor=admin)
    teams.create(name="A team whose name goes on for much longer than any phone is wide", actor=owner)
    invitations.invite(email="somebody.with.a.long.address@subsidiary.example.com", team=checkout, actor=owner)
    page.emulate_media(color_scheme=scheme)
    signed_in = ["/teams/", "/teams/checkout/", "/account/tokens/", "/activity/", "/admin/people/"]
    for path in ["/sign-in/", *signed_in, f"/admin/people/{admin.pk}/"]:
        page.goto(path)
        assert_accessible(page)
        assert_fits_a_phone(page)
        sign_in(admin)
