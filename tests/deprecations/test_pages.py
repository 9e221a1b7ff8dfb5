import csv
import io
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from governance.models import Deprecation, Proposal, Reply
from governance.services import documents
from governance.services.deprecations import escalation, lifecycle
from governance.services.messaging import channels, deliveries
from governance.services.publishing import proposals, reviews
from tests.support.cast import person
from tests.support.orders import ORDERS, add_consumer, arrive, cover, read, seen_once, told

NEW = "/deprecations/new/?contract=orders"


@pytest.fixture
def running(clock, client, owner, orders, dashboard):
    client.force_login(owner)
    return lifecycle.deprecate(orders, field="user_id", replacement=["account_id"], actor=owner)


@pytest.fixture
def url(running):
    return running.get_absolute_url()


@pytest.fixture
def later(clock, client, owner):
    """Move the clock, and sign in again since the session has run out."""

    def move(days):
        clock.advance(days=days)
        client.force_login(owner)

    return move


def rows_of(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_the_form_announces_a_split_with_one_of_the_offered_periods(client, clock, owner, dashboard):
    client.force_login(owner)
    split = {"replacement": "buyer_id\r\nseller_id\r\n", "replacement_to_come": "on"}
    client.post(NEW, {"field": "orders.user_id", "days": 90, **split})
    started = Deprecation.objects.get()
    assert (started.sunset - clock.today).days == 90
    assert started.replacements == ["orders.buyer_id", "orders.seller_id"]
    assert told("announcement") == ["finance-dashboard"]


def test_too_short_a_notice_is_refused_and_the_guide_is_kept(client, clock, owner, orders):
    client.force_login(owner)
    response = client.post(NEW, {"field": "orders.user_id", "days": 30, "guide": "Join on accounts."})
    assert response.status_code == 400
    assert "promises 60 days" in response.text and "Join on accounts." in response.text


def test_choosing_nothing_does_not_deprecate_the_whole_contract(client, owner, orders):
    client.force_login(owner)
    assert client.post(NEW, {"field": "", "days": 60}).status_code == 400
    assert not Deprecation.objects.exists()


def test_the_page_says_who_still_reads_and_how(client, orders, url):
    cover(orders)
    read(orders, "finance_ro", count=1204)
    read(orders, "etl_legacy", evidence="star")
    text = client.get(url).text
    for words in ("2 of 2 consumers still read this field", "1,204", "SELECT *", "Nobody to tell", "Not told"):
        assert words in text


def test_without_logs_the_count_is_unknown_and_not_zero(client, url):
    assert "no logs</span>" in client.get(url).text
    [row] = rows_of(client.get(f"{url}usage.csv"))
    assert (row["status"], row["reads_30_days"]) == ("unknown", "")


def test_an_empty_table_without_logs_is_no_all_clear(client, owner, orders, running):
    unread = lifecycle.deprecate(orders, field="note", actor=owner)
    assert "there may be readers that nobody sees" in client.get(unread.get_absolute_url()).text


def test_the_table_names_the_channels_that_a_notice_took(client, smtp, slack, analyst, finance, url):
    channels.add(finance, kind="slack", target=slack.url(), actor=analyst)
    deliveries.deliver()
    assert rows_of(client.get(f"{url}usage.csv"))[0]["notices"] == "Announced (email + Slack)"


def test_a_login_stays_text_in_the_page_and_the_export(client, orders, url):
    read(orders, "=1+<b>1")
    assert "<b>1" not in client.get(url).text
    assert rows_of(client.get("/usage/export.csv?status=active"))[0]["reader"] == "'=1+<b>1"


@pytest.mark.parametrize(("action", "days", "kind"), [("extend", 30, "extended"), ("shorten", -30, "shortened")])
def test_moving_the_sunset_tells_the_consumer(client, running, url, action, days, kind):
    sunset = running.sunset + timedelta(days=days)
    client.post(f"{url}{action}/", {"sunset": sunset, "reason": "Quarter end."})
    assert Deprecation.objects.get().sunset == sunset
    assert told(kind) == ["finance-dashboard"]


def test_a_cancelled_deprecation_says_so_to_its_consumer(client, url):
    client.post(f"{url}cancel/")
    assert "was cancelled" in client.get(f"{url}consumers/finance-dashboard/").text
    assert "Nobody needs to move" in client.get(url).text


def test_amending_starts_from_what_is_there(client, url):
    assert "orders.account_id</textarea>" in client.get(f"{url}amend/").text
    client.post(f"{url}amend/", {"replacement": "orders.account_id", "guide": "Use **accounts**."})
    assert "<strong>accounts</strong>" in client.get(url).text


def test_removal_is_refused_with_the_reasons_until_an_override(client, later, url):
    later(61)
    refused = client.post(f"{url}remove/")
    assert refused.status_code == 409 and "finance-dashboard may still read it" in refused.text
    assert not Proposal.objects.exists()
    client.post(f"{url}override/", {"reason": "Agreed by phone."})
    assert "Allowed, but these may break" in client.get(f"{url}remove/").text
    assert client.post(f"{url}remove/").url == Proposal.objects.get().get_absolute_url()


def test_a_whole_major_is_deprecated_and_then_retired(client, later, owner, orders, dashboard):
    client.force_login(owner)
    url = client.post(NEW, {"field": "*"}).url
    arrive()
    later(61)
    cover(orders)
    seen_once(orders, "finance_ro")
    assert "This took effect" in client.post(f"{url}remove/", follow=True).text
    assert orders.tracks.get().retired_at


def test_an_ignored_login_is_still_shown_and_can_be_heeded_again(client, orders, url):
    read(orders, "backup")
    text = client.post(f"{url}ignore/", {"login": "backup", "reason": "Copies everything."}, follow=True).text
    assert "backup still reads it" not in text and "Copies everything." in text
    assert "backup still reads it" in client.post(f"{url}heed/", {"login": "backup"}, follow=True).text


def test_a_wide_reader_can_say_that_it_does_not_need_the_field(client, clock, analyst, orders, url):
    read(orders, "finance_ro", evidence="star")
    client.force_login(analyst)
    own = f"{url}consumers/finance-dashboard/"
    assert "My SELECT * does not need it" in client.get(own).text
    client.post(own, {"kind": "not_needed"})
    clock.advance(days=1)
    read(orders, "finance_ro", evidence="star")
    assert "Nothing more to do" in client.get(own).text


def test_where_the_field_stays_a_consumer_says_that_it_is_ready(client, clock, owner, analyst, orders, dashboard):
    retyped = documents.read(ORDERS.replace("user_id, logicalType: string", "user_id, logicalType: integer"))
    reviews.approve(proposals.create(orders, actor=owner, document=retyped, submit=True), actor=owner)
    url = Deprecation.objects.get().get_absolute_url()
    client.force_login(analyst)
    assert "is not yet ready for this change" in client.get(url).text
    assert "We are ready" in client.get(f"{url}consumers/finance-dashboard/").text
    client.post(f"{url}consumers/finance-dashboard/", {"kind": "migrated"})
    assert "Its one consumer is ready" in client.get(url).text


@pytest.mark.parametrize(
    ("address", "status"),
    [
        (f"{NEW}&major=two", 400),
        (f"{NEW}&major=9", 400),
        (f'{NEW}&field="', 200),
        ("/deprecations/new/", 200),
        ("/deprecations/new/?contract=missing", 404),
        (f"/deprecations/{10**30}/", 404),
        ("/contracts/orders/usage/?field=missing", 400),
        ("/contracts/orders/usage/?days=x&reader=nobody", 200),
    ],
)
def test_a_mistyped_address_gets_an_answer(client, running, address, status):
    assert client.get(address).status_code == status


def test_a_request_for_time_offers_the_owner_that_date(client, owner, analyst, url):
    client.force_login(analyst)
    client.post(f"{url}consumers/finance-dashboard/", {"kind": "more_time", "until": "2027-06-01"})
    client.force_login(owner)
    assert f"{url}extend/?until=2027-06-01" in client.get(url).text
    assert 'value="2027-06-01"' in client.get(f"{url}extend/?until=2027-06-01").text


def test_a_named_contact_outside_the_team_can_answer(client, analyst, orders, url):
    contact = person("contact")
    add_consumer(analyst, "forecast", orders, contact=contact.email)
    client.force_login(contact)
    client.post(f"{url}consumers/forecast/", {"kind": "acknowledge"})
    assert Reply.objects.get().author == contact


ACTIONS = ["extend", "shorten", "cancel", "override", "amend", "ignore", "remove", "consumers/finance-dashboard"]


def test_an_outsider_can_do_nothing_to_it(client, outsider, url):
    client.force_login(outsider)
    addresses = [NEW, *(f"{url}{action}/" for action in [*ACTIONS, "heed"])]
    assert {client.post(address, {"kind": "migrated"}).status_code for address in addresses} == {403}


def test_opening_a_page_writes_nothing(client, admin, url):
    client.force_login(admin)
    with CaptureQueriesContext(connection) as queries:
        statuses = {client.get(f"{url}{action}/?kind=migrated&reason=x&login=x").status_code for action in ACTIONS}
    assert statuses == {200}
    assert [each["sql"] for each in queries if each["sql"].startswith(("INSERT", "UPDATE", "DELETE"))] == []


@pytest.mark.parametrize(
    ("query", "subjects"),
    [
        ("", ["orders.user_id", "orders.note"]),
        ("mine=1", ["orders.user_id"]),
        ("at_risk=1", ["orders.user_id"]),
        ("team=finance", []),
        ("q=NOTE&team=checkout", ["orders.note"]),
        ("state=cancelled", ["orders.total"]),
        ("state=nonsense&page=x", ["orders.user_id", "orders.note"]),
    ],
)
def test_the_list_is_filtered_by_its_address(client, clock, owner, analyst, orders, running, query, subjects):
    lifecycle.deprecate(orders, field="note", actor=owner)
    lifecycle.cancel(lifecycle.deprecate(orders, field="total", actor=owner), actor=owner)
    clock.advance(days=35)
    escalation.sweep()
    client.force_login(analyst)
    assert [row.deprecation.subject for row, _ in client.get(f"/deprecations/?{query}").context["rows"]] == subjects


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("status=remaining", ["etl_legacy", "finance-dashboard"]),
        ("status=unknown", ["finance-dashboard"]),
        ("team=finance", ["finance-dashboard"]),
        ("q=ETL", ["etl_legacy"]),
        ("contract=payments", []),
    ],
)
def test_the_usage_export_follows_the_filters(client, orders, running, query, names):
    read(orders, "etl_legacy")
    assert [row["consumer"] or row["reader"] for row in rows_of(client.get(f"/usage/export.csv?{query}"))] == names
