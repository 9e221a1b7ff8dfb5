from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from icalendar import Calendar

from governance.logs import redact
from governance.models import Event, Preferences
from governance.services.accounts import people
from governance.services.deprecations import lifecycle
from governance.services.reports import calendars
from tests.support.api import api_client


@pytest.fixture
def sunset(owner, orders, dashboard):
    return lifecycle.deprecate(orders, actor=owner, field="user_id")


def address(user):
    return urlsplit(calendars.create(actor=user)).path


def events(client, path):
    answer = client.get(path)
    assert answer["Content-Type"] == "text/calendar; charset=utf-8"
    return Calendar.from_ical(answer.content).walk("VEVENT")


def test_a_feed_has_what_my_teams_own_and_what_affects_my_consumers(client, sunset, owner, analyst, outsider):
    lifecycle.deprecate(sunset.contract, actor=owner, field="note")
    assert [len(events(client, address(each))) for each in (owner, analyst, outsider)] == [2, 1, 0]
    [event] = events(client, address(analyst))
    assert (event["summary"], event.start) == ("Sunset of orders.user_id", sunset.sunset)
    assert "finance-dashboard (unknown)" in event["description"]


def test_an_extension_moves_the_event_and_a_cancellation_removes_it(client, sunset, owner, analyst):
    path, later = address(analyst), sunset.sunset + timedelta(days=10)
    [before] = events(client, path)
    lifecycle.extend(sunset, actor=owner, sunset=later)
    [after] = events(client, path)
    assert (after["uid"], after["sequence"], after.start) == (before["uid"], before["sequence"] + 1, later)
    lifecycle.cancel(sunset, actor=owner)
    assert events(client, path) == []


def test_a_name_cannot_add_to_the_calendar(client, sunset, owner, checkout):
    checkout.name = "Café;\r\nEND:VEVENT\r\nBEGIN:VEVENT"
    checkout.save()
    [event] = events(client, address(owner))
    assert "Café;" in event["description"]


def test_the_secret_is_neither_stored_nor_logged(owner):
    path = address(owner)
    secret = path.split("/")[2]
    assert secret not in str([*Preferences.objects.values(), *Event.objects.values(), redact(f"GET {path}")])


def test_a_replaced_or_revoked_address_stops_working(client, owner):
    api, first = api_client(owner), address(owner)
    second = urlsplit(api.post("/api/v1/me/calendar/").json()["url"]).path
    assert [client.get(each).status_code for each in (first, second)] == [404, 200]
    assert api.delete("/api/v1/me/calendar/").status_code == 204
    assert client.get(second).status_code == 404


def test_deactivation_ends_the_feed_for_good(client, owner, admin):
    path = address(owner)
    people.deactivate(owner, actor=admin)
    people.reactivate(owner, actor=admin)
    assert client.get(path).status_code == 404
