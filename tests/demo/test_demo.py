"""`forewarn up --demo` as a real process, told of a mail server, a Slack and a database that it must not use."""

import re
from urllib.parse import urlsplit

import pytest
from django.utils.html import strip_tags
from playwright.sync_api import expect

from tests.support.browser import DESKTOP, assert_accessible, assert_fits_a_phone
from tests.support.demo import Demo
from tests.support.mail import MailServer
from tests.support.programs import wait_until
from tests.support.slack import Slack

SLUG = r"(?:(?<=/contracts/)|(?<=/consumers/)|(?<=/teams/))(?!new/|import/)[^/?]+"
NAMED = re.compile(rf"{SLUG}|(?<=/fields/).+|\d+|(?<==)[^&]*")


def kind_of_link(address):
    return NAMED.sub("_", address)


def kind_of_page(address):
    return kind_of_link(urlsplit(address).path)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    (folder / "data").mkdir()
    (folder / "data/forewarn.sqlite3").write_text("real data")
    with MailServer() as mail, Slack() as slack:
        (folder / ".env").write_text(f"EMAIL_URL={mail.url}\nDATABASE_URL=sqlite:///{folder}/named.sqlite3\n")
        real = {"FOREWARN_SLACK_BOT_TOKEN": "xoxb-test", "FOREWARN_SLACK_API_URL": slack.url("api")}
        with Demo(folder, "--demo", EMAIL_URL=mail.url, FOREWARN_WEBHOOK_HOSTS=slack.host, **real) as server:
            server.mail, server.slack = mail, slack
            yield server


def test_the_first_link_printed_signs_in_every_time(demo):
    for _ in range(2):
        demo.http.cookies.clear()
        assert "Five things to try" in demo.enter().text
    assert demo.page("/demo/enter/wrong/").status_code == 404


def test_the_rename_has_every_kind_of_reader(demo):
    demo.enter()
    rename = next(each for each in demo.results("deprecations/") if each["field"] == "orders.user_id")
    rows = demo.results(f"deprecations/{rename['id']}/usage/")
    assert {row["consumer"] or row["reader"]: row["status"] for row in rows} == {
        "revenue-dashboard": "active",
        "crm-export": "active",
        "growth-dbt": "active",
        "etl_legacy": "active",
        "vat-return": "unknown",
        "fraud-model": "migrated",
        "chargeback-alerts": "quiet",
    }
    incidents = {each["contract"]: each["state"] for each in demo.results("incidents/")}
    assert incidents == {"shipments": "open", "payments": "recovered", "inventory": "recovered"}


def test_the_rename_reaches_a_dbt_model_a_mart_a_view_and_their_readers(demo):
    demo.enter()
    rename = next(each for each in demo.results("deprecations/") if each["field"] == "orders.user_id")
    downstream = demo.results(f"deprecations/{rename['id']}/downstream/")
    assert {row["consumer"]: [*row["through"], row["table"]] for row in downstream} == {
        "loyalty-dashboard": ["staging.stg_orders", "marts.buyer_value"],
        "board-pack": ["staging.stg_orders", "marts.buyer_value", "bi.top_buyers"],
    }
    places = [place["kind"] for row in demo.results(f"deprecations/{rename['id']}/usage/") for place in row["places"]]
    assert {"dbt", "dashboard", "file"} <= set(places)


def test_one_gap_in_the_logs_is_accepted_and_a_later_one_is_open(demo):
    demo.enter()
    old_major = next(each for each in demo.results("deprecations/") if each["contract"] == "page-views")
    assert [doubt["accepted"] for doubt in old_major["doubts"]] == [False, True]


def test_a_view_blocks_one_removal_and_another_is_ready(demo):
    demo.enter()
    by_field = {each["field"]: each for each in demo.results("deprecations/")}
    assert ["marts.late_parcels" in doubt["message"] for doubt in by_field["shipments.carrier_name"]["doubts"]] == [
        True
    ]
    assert by_field["products.department"]["ready"]


def test_the_connection_has_synced_and_discovery_lists_its_tables(demo):
    demo.enter()
    [connection] = [each for each in demo.results("connections/") if each["name"] == "helpdesk"]
    assert connection["last_synced_at"] and not connection["error"]
    tickets = demo.results("discovered/?source=helpdesk&show=shared")[0]
    assert (tickets["table"], tickets["readers"]) == ("support.tickets", ["churn_training", "finance_ro", "wallboard"])


def test_a_lagging_group_still_reads_a_topics_deprecated_field(demo):
    demo.enter()
    coupon = next(each for each in demo.results("deprecations/") if each["field"] == "baskets.coupon")
    rows = demo.results(f"deprecations/{coupon['id']}/usage/")
    assert {row["consumer"]: row["status"] for row in rows} == {"basket-reminders": "active", "stock-holds": "migrated"}


def test_a_contract_from_discovery_is_measured(demo):
    demo.enter()
    assert demo.results("runs/?contract=ratings")[0]["measured"]


def test_the_clock_reaches_the_escalation_and_reset_takes_it_back(demo):
    sent = demo.press("/demo/clock/", by="mark").text
    assert "As the email" in sent and "As the Slack message" in sent
    assert "revenue-dashboard" in sent.split("As the Slack message")[1].split("<h2>Notices")[0]
    assert demo.page("/readyz").ok
    assert "orders.user_id, in " not in strip_tags(sent)

    assert "orders.user_id, in " in strip_tags(demo.press("/demo/reset/").text)


def test_the_worker_captures_notices_after_a_reset_and_nothing_leaves(demo):
    demo.press("/demo/clock/", by="day")
    demo.press("/demo/reset/")
    rename = next(each for each in demo.results("deprecations/") if each["field"] == "orders.user_id")
    before = demo.results("deliveries/")[0]["id"]
    demo.press(f"/deprecations/{rename['id']}/cancel/", reason="Trying it out.")

    def captured():
        newest = demo.results("deliveries/")[0]
        return newest["id"] > before and newest["state"] == "captured"

    wait_until(captured, "the worker to capture the cancellation")
    demo.press("/demo/reset/")
    assert (demo.mail.messages, demo.slack.attempts) == ([], [])
    assert (demo.folder / "data/forewarn.sqlite3").read_text() == "real data"
    assert not (demo.folder / "named.sqlite3").exists()


@pytest.mark.parametrize("role", ["owner", "reviewer", "consumer", "lead"])
def test_every_kind_of_link_opens(demo, role):
    demo.press("/demo/role/", role=role)
    assert len(demo.crawl(kind_of_link)) > 40


def test_every_kind_of_page_is_accessible_and_fits_a_phone(demo, chromium):
    demo.press("/demo/role/", role="lead")  # who sees every team's forms, and the administrator's pages
    page, errors = chromium.new_page(base_url=demo.url, viewport=DESKTOP), []
    page.on("console", lambda line: line.type == "error" and errors.append((page.url, line.text)))
    page.on("pageerror", lambda error: errors.append((page.url, str(error))))
    page.context.add_cookies([{"name": each.name, "value": each.value, "url": demo.url} for each in demo.http.cookies])
    for address in [*demo.crawl(kind_of_page), "/search/?q=user"]:
        page.goto(address)
        assert_fits_a_phone(page)
        page.emulate_media(color_scheme="light")
        assert_accessible(page)
        page.emulate_media(color_scheme="dark")
        assert_accessible(page, "color-contrast", "link-in-text-block")  # only the colours differ
    assert errors == []


def test_the_escalation_emails_link_leads_to_an_answer(demo, chromium):
    demo.press("/demo/reset/")
    page = chromium.new_page(viewport=DESKTOP)
    page.goto(demo.link)
    page.get_by_role("button", name="Move the clock").click()
    page.frame_locator("iframe").get_by_role("link", name="See your reads").first.click()
    page.get_by_role("button", name="Be someone who can answer").click()
    page.get_by_role("button", name="Mark as migrated").click()
    expect(page.get_by_text("Nothing more to do")).to_be_visible(timeout=30_000)
    demo.press("/demo/reset/")


def test_a_restart_builds_it_anew_behind_the_same_link(demo):
    link = demo.link
    demo.press("/demo/clock/", by="mark")
    demo.stop()
    demo.start()
    assert demo.link == link
    assert "orders.user_id, in " in strip_tags(demo.enter().text)


@pytest.mark.parametrize("address", ["/demo/enter/x/", "/demo/role/", "/demo/clock/", "/demo/sent/", "/demo/reset/"])
def test_outside_the_demo_its_routes_do_not_exist(client, admin, address):
    client.force_login(admin)
    assert client.get(address).status_code == 404
