import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from governance.models import Delivery
from governance.notices.kinds import Kind
from governance.services import sweep
from governance.services.messaging.deliveries import deliver
from tests.support.api import api_client
from tests.support.browser import assert_accessible, assert_fits_a_phone

NEW = "/teams/finance/channels/new/"


@pytest.fixture
def visitor(client, analyst):
    client.force_login(analyst)
    return client


def test_a_webhooks_secret_is_shown_once_and_its_url_never(slack, visitor):
    added = visitor.post(NEW, {"kind": "webhook", "target": slack.url("s3cr3t")}).text
    assert re.search(r"whsec_\S+", added)
    refused = visitor.post(NEW, {"kind": "webhook", "target": slack.url("s3cr3t")}).text
    assert "already has" in refused
    later = refused + visitor.get("/teams/finance/").text + visitor.get("/api/v1/channels/").text
    assert "s3cr3t" not in added + later
    assert "whsec_" not in later


def test_a_mistyped_address_is_kept_in_the_form(visitor):
    assert 'value="data.example.com"' in visitor.post(NEW, {"kind": "email", "target": "data.example.com"}).text


def test_the_api_adds_tests_and_removes_a_channel(slack, analyst):
    api = api_client(analyst)
    added = api.post("/api/v1/channels/", {"team": "finance", "kind": "webhook", "target": slack.url()})
    assert (added.status_code, added.json()["signing_secret"][:6]) == (201, "whsec_")
    route = f"/api/v1/channels/{added.json()['id']}/"
    slack.answer("team", 500)
    assert [api.post(f"{route}test/").json()["state"] for _ in range(2)] == ["failed", "sent"]
    assert [api.delete(route).status_code, api.get(route).status_code] == [204, 404]


def test_the_api_lists_failures_and_retries_them(smtp, tell, analyst):
    smtp.refuse[analyst.email] = "550 No"
    tell()
    deliver()
    api = api_client(analyst)
    [failed] = api.get("/api/v1/deliveries/?in_trouble=true").json()["results"]
    assert api.post(f"/api/v1/deliveries/{failed['id']}/retry/").json()["state"] == "pending"


def test_banners_say_that_mail_and_the_sweep_are_missing_until_they_are_not(visitor, settings, mail_server):
    warnings = ("No mail server is set up", "The sweep has not run")
    assert all(warning in visitor.get("/inbox/").text for warning in warnings)
    settings.EMAIL_URL = mail_server.url
    sweep.run()
    assert not any(warning in visitor.get("/inbox/").text for warning in warnings)


def test_personal_mail_is_not_in_other_peoples_log(visitor, tell, outsider):
    notice = tell(Kind.DIGEST, team=None, people=[outsider.email])
    deliver()
    assert visitor.get(notice.deliveries.get().get_absolute_url()).status_code == 404


@pytest.mark.parametrize("url", ["/inbox/", "/deliveries/", "/api/v1/inbox/", "/api/v1/deliveries/"])
def test_a_list_makes_no_more_queries_for_more_rows(visitor, tell, url):
    counts = []
    for rows in (range(2), range(2, 20)):
        for number in rows:
            tell(people=[f"contact{number}@example.com"])
        deliver()
        with CaptureQueriesContext(connection) as queries:
            assert visitor.get(url).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_member_tests_a_channel_then_finds_and_retries_a_failure(sign_in, slack, smtp, analyst, tell):
    page = sign_in(analyst)
    page.goto("/teams/finance/")
    page.locator("#channels").get_by_label("Kind").select_option("slack")
    page.get_by_label("Address, URL or key").fill(slack.url())
    page.get_by_role("button", name="Add channel").click()
    slack.answer("team", 404, "no_service", times=2)
    page.get_by_role("button", name="Send test").click()
    expect(page.get_by_text("The test was not delivered")).to_contain_text("404 (no_service)")

    notice = tell()
    deliver()
    page.reload()
    page.get_by_role("link", name="See why, and retry").click()
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_text("It will be tried again")).to_be_visible()
    deliver()
    assert notice.deliveries.get().state == Delivery.State.SENT
    page.get_by_role("link", name="Email", exact=True).click()
    expect(page.frame_locator("iframe").get_by_text(notice.message["lead"])).to_be_visible()

    for url in ("/inbox/", notice.get_absolute_url(), "/deliveries/", f"{notice.deliveries.get().get_absolute_url()}"):
        page.goto(url)
        assert_accessible(page)
        assert_fits_a_phone(page)
