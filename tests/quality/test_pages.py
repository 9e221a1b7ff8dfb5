from governance.models import Incident
from governance.services.quality import objectives
from tests.quality.support import DAILY, bad_rows, promise, report
from tests.support.api import api_client
from tests.support.browser import assert_accessible, assert_fits_a_phone
from tests.support.orders import ORDERS, add_consumer

LEVELS = (DAILY, "{property: completeness, value: 99% on 95% of days}", "{property: latencyP99, value: 45 seconds}")


def test_home_shows_an_incident_to_its_owner_and_its_consumers_only(
    orders, dashboard, owner, analyst, outsider, client
):
    report(orders, **bad_rows("user_id"))
    for user, shown in ((owner, True), (analyst, True), (outsider, False)):
        client.force_login(user)
        assert ("Open incidents" in client.get("/").text) == shown


def test_a_reports_words_stay_text(orders, owner, client):
    run = report(orders, run_id="<i>", quarantined=1, violations=[{"rule": "<i>", "rows": 1, "message": "<i>"}])
    client.force_login(owner)
    for url in ("/contracts/orders/health/", run.get_absolute_url(), Incident.objects.get().get_absolute_url()):
        text = client.get(url).text
        assert "&lt;i&gt;" in text
        assert "<i>" not in text


def test_the_pages_tell_the_story_and_fit_a_phone(sign_in, owner, analyst, clock):
    orders = promise(owner, *LEVELS, "{property: retention, value: 3 years}")
    promise(owner, DAILY, text=ORDERS.replace("id: orders\nname: Orders", "id: refunds\nname: Refunds"))
    add_consumer(analyst, "finance-dashboard", orders, ["total"])
    api_client(owner).post("/api/v1/checks/", {"document": ORDERS.replace("1.0.0", "2.0.0")})
    measured = {"total": {"null_rate": 0.01, "min": 1, "max": 90_000, "mean": 41.5}, "note": {"null_rate": 0.3}}
    for day in range(14):
        clock.advance(days=3 if day == 6 else 1)
        objectives.sweep()
        said = bad_rows("total", 40) if day == 13 else bad_rows("id") if day == 3 else {"passed": True}
        run = report(orders, expected_rows=1000, fields=measured, **said)
    page = sign_in(owner)
    for url, words in {
        "/contracts/orders/health/": "0 of 3 days left",
        "/contracts/refunds/health/": "No run has been reported",
        Incident.objects.first().get_absolute_url(): "finance-dashboard",
        run.get_absolute_url(): "90,000",
        "/incidents/": "Stale data in orders",
        "/scorecard/": "1 of 2",
        "/contracts/": "Not measured",
        "/": "Missing rows in orders",
    }.items():
        page.goto(url)
        assert words in page.inner_text("main")
        assert_accessible(page)
        assert_fits_a_phone(page)
