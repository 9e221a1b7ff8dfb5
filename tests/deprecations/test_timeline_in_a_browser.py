import re
from urllib.parse import urlsplit

import pytest

from governance.models import Reply
from governance.services.deprecations import escalation, lifecycle
from governance.services.messaging import deliveries
from tests.support.browser import assert_accessible, assert_fits_a_phone
from tests.support.cast import PASSWORD
from tests.support.mail import text_of
from tests.support.orders import cover, read
from tests.web import company


@pytest.mark.parametrize(
    ("button", "kind", "answer"),
    [
        ("Mark as migrated", "migrated", "has said that it is done"),
        ("Ask for more time", "more_time", "goes to Checkout"),
    ],
)
def test_an_analyst_answers_an_escalation_email_in_three_clicks(
    page, smtp, clock, owner, analyst, orders, dashboard, button, kind, answer
):
    lifecycle.deprecate(orders, field="user_id", actor=owner)
    deliveries.deliver()
    clock.advance(days=31)
    cover(orders)
    read(orders, "finance_ro", count=1204)
    escalation.sweep()
    deliveries.deliver()
    _, escalated = smtp.to(analyst.email)
    link = re.search(r"http\S+/consumers/\S+", text_of(escalated)).group()

    page.goto(urlsplit(link).path)  # one
    page.get_by_label("Email").fill(analyst.email)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()  # two
    page.get_by_text("finance-dashboard still reads this field").wait_for()
    assert "1,204" in page.locator(".figures").inner_text()
    assert not Reply.objects.exists()
    assert_accessible(page)
    page.get_by_role("button", name=button).click()  # three

    page.get_by_text(answer).wait_for()
    assert Reply.objects.get().kind == kind


def test_choosing_a_field_shows_who_will_be_told(sign_in, owner, dashboard):
    page = sign_in(owner)
    page.goto("/deprecations/new/?contract=orders")
    page.get_by_label("What goes away").select_option("orders.user_id")
    page.locator("#audience").get_by_text("finance-dashboard").wait_for()
    page.get_by_label("90 days").check()
    page.get_by_role("button", name="Announce the deprecation").click()
    assert "in 90 days" in page.locator(".headline").inner_text()


def test_every_page_is_accessible_and_fits_a_phone(sign_in, smtp, clock, owner, teammate, analyst):
    scene = company.build(clock, owner, teammate, analyst)
    page, one = sign_in(owner), scene.rename.get_absolute_url()
    lists = ["/", "/deprecations/", "/usage/", "/consumers/", "/contracts/orders/usage/"]
    forms = ["/consumers/new/", "/deprecations/new/?contract=orders&field=total"]
    singles = [one, f"{one}remove/", f"{one}consumers/finance-dashboard/", "/consumers/finance-dashboard/"]
    for number, address in enumerate([*lists, *forms, *singles]):
        page.emulate_media(color_scheme="dark" if number % 2 else "light")
        assert page.goto(address).status == 200
        assert_accessible(page)
        assert_fits_a_phone(page)
