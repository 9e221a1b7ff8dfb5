"""From an empty installation to a watched contract, in Chromium, on a real PostgreSQL that logs no statement."""

import os

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from governance.engine import editing
from governance.models import Contract, Incident, Run
from governance.services import sweep
from governance.services.connections import syncs
from governance.services.messaging import deliveries
from tests.support.api import api_client
from tests.support.browser import assert_accessible, assert_fits_a_phone
from tests.support.mail import text_of

BI, FINANCE = "bi@example.com", "finance@example.com"
PROMISES = "slaProperties: [{property: latency, value: 1, unit: d, element: orders.placed_at}]\n"


def _unless_polling(route):
    """The tests' SQLite is in memory, where a page that polls during a job fails instead of waiting."""
    if route.request.method == "GET" and "hx-request" in route.request.headers:
        route.fulfill(status=204)
    else:
        route.continue_()


class Story:
    """Runs the jobs that Celery would, and leaves a picture of each step in the folder that STORY_PICTURES names."""

    def __init__(self, page, sign_in, admin, clock, shop, smtp):
        self.page, self.admin, self.shop, self.smtp = page, admin, shop, smtp
        self._sign_in, self._clock = sign_in, clock
        page.route("**/connections/*/", _unless_polling)
        self.later()

    def later(self, **time):
        self._clock.advance(**time)
        self.smtp.messages.clear()
        syncs.run_due()
        assert sweep.run() == []
        deliveries.deliver()
        self._sign_in(self.admin)

    def press(self, name):
        self.page.get_by_role("button", name=name).click()

    def follow(self, name):
        self.page.get_by_role("link", name=name).first.click()

    def row(self, text):
        return self.page.get_by_role("row").filter(has_text=text).first

    def shows(self, *texts, picture=""):
        for text in texts:
            expect(self.page.locator("main")).to_contain_text(text, timeout=20_000)
        if picture and (folder := os.environ.get("STORY_PICTURES")):
            self.page.screenshot(path=f"{folder}/{picture}.png", full_page=True)


@pytest.fixture
def story(page, sign_in, admin, clock, shop, smtp):
    return Story(page, sign_in, admin, clock, shop, smtp)


def test_one_address_leads_to_contracts_readers_incidents_and_measurements(story):
    with story.shop.server.connect(story.shop.name) as session:
        assert session.execute("SHOW log_statement").fetchone() == ("none",)
    connect(story)
    discover(story)
    make_contracts(story)
    deprecate(story)
    drop_a_column_by_hand(story)
    measure(story)


def connect(story):
    page, shop = story.page, story.shop
    shop.add_logins("newcomer")
    page.goto("/")
    story.shows("Get started", picture="1-first-run")
    story.follow("Connect a database")
    mistyped = shop.server.url(shop.name, "newcommer:hunter2")
    page.get_by_label("Address").fill(mistyped)
    story.press("Test and connect")
    story.shows("Cannot connect", picture="1-refused")
    expect(page.get_by_label("Address")).to_have_value(mistyped)
    assert "hunter2" not in page.content()
    page.get_by_label("Address").fill(shop.server.url(shop.name, "newcomer"))
    story.press("Test and connect")
    story.shows("GRANT pg_read_all_stats TO newcomer", picture="1-missing-grant")
    assert_accessible(page)
    story.later()
    shop.run(page.locator("pre", has_text="GRANT pg_read_all_stats").first.inner_text())
    page.reload()
    story.press("Sync now")
    story.shows("Syncing")
    story.later(seconds=5)
    page.reload()
    story.shows("It is working", picture="1-connected")


def discover(story):
    story.follow("See who reads what")
    story.shows("2 shared tables have no contract", picture="2-discovery")
    expect(story.row("sales.orders")).to_contain_text("bi finance_ro shop")
    expect(story.row("sales.orders")).to_contain_text("No contract")
    assert_accessible(story.page)
    assert_fits_a_phone(story.page)


def make_contracts(story):
    page = story.page
    page.get_by_label("sales.orders").check()
    page.get_by_label("sales.customers").check()
    story.press("Make contracts")
    page.get_by_label("Team of bi").fill("Analytics")
    page.get_by_label("Contact for bi").fill(BI)
    page.get_by_label("Team of finance_ro").fill("Finance")
    page.get_by_label("Contact for finance_ro").fill(FINANCE)
    page.get_by_label("How often bi runs").select_option("daily")
    story.shows("Consumers", picture="3-owners-and-consumers")
    assert_accessible(page)
    assert_fits_a_phone(page)
    story.press("Make 2 contracts")
    story.shows("Made 2 contracts, with 2 consumers.", picture="3-made")
    story.later(seconds=5)
    page.get_by_role("link", name="orders", exact=True).click()
    story.shows("With tax.", "numeric(10,2)", picture="3-contract")


def deprecate(story):
    page, shop = story.page, story.shop
    shop.run("SELECT user_id FROM sales.orders", user="bi")
    story.later(minutes=15)
    page.goto("/deprecations/new/?contract=orders&field=orders.user_id")
    story.press("Announce the deprecation")
    story.shows("sales.buyers", picture="4-announced")
    for consumer in ("bi", "finance_ro"):
        expect(story.row(consumer)).to_contain_text("Active")
    story.later()
    assert {BI, FINANCE} <= set(story.smtp.recipients)

    for _ in range(4):
        shop.run("SELECT account_id FROM sales.orders", user="bi")
        shop.run("SELECT user_id FROM sales.orders", user="finance_ro")
        story.later(days=8)
    assert "user_id" in text_of(story.smtp.to(FINANCE)[0]) and not story.smtp.to(BI)
    page.reload()
    story.shows("escalated", picture="4-escalated")
    expect(story.row("bi")).to_contain_text("Quiet")


def drop_a_column_by_hand(story):
    story.shop.run("ALTER TABLE sales.orders DROP COLUMN note")
    story.later(minutes=15)
    for address in ("admin@example.com", BI, FINANCE):
        assert "orders.note" in text_of(story.smtp.to(address)[0])
    story.page.goto("/incidents/")
    story.row("orders").get_by_role("link").first.click()
    story.shows("orders.note", picture="5-incident")
    story.shop.run("ALTER TABLE sales.orders ADD COLUMN note text")
    story.later(minutes=15)


def measure(story):
    page = story.page
    promised = editing.set_version(Contract.objects.get(slug="orders").latest.document, "1.1.0") + PROMISES
    published = api_client(story.admin).post("/api/v1/contracts/orders/versions/", {"document": promised})
    assert published.status_code == 201, published.json()
    story.shop.run(f"UPDATE sales.orders SET placed_at = '{timezone.now().isoformat()}'", user="shop")
    page.goto("/contracts/orders/health/")
    story.press("Turn on measuring")
    story.shows("Waiting")
    story.later(seconds=5)
    page.reload()
    story.shows("GRANT SELECT", picture="6-missing-grant")
    story.shop.run(page.locator("#measuring pre").inner_text())
    story.press("Measure now")
    story.shows("Measuring")
    story.later(seconds=5)
    page.reload()
    story.shows("Measured just now", picture="6-measured")
    assert Run.objects.get().rows == 1
    assert not Incident.objects.filter(state="open").exists()
    story.later(days=2)
    page.reload()
    story.shows("Stale data", picture="6-stale")
