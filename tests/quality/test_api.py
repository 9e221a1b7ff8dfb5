import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from governance.models import BlockedCheck, Incident, Run
from governance.services.deprecations import lifecycle
from tests.quality.support import FRESH, bad_rows, promise, report
from tests.support.api import api_client
from tests.support.orders import ORDERS, add_consumer, ago

RUNS = "/api/v1/runs/"
BREAKING = ORDERS.replace("      - {name: note, logicalType: string}\n", "").replace("1.0.0", "2.0.0")


@pytest.fixture
def send(owner, orders):
    client = api_client(owner, ["runs"])
    return lambda **body: client.post(RUNS, {"contract": "orders", **body})


@pytest.mark.parametrize("name", [{"run_id": "a"}, {"data_time": "2027-01-04T08:00Z"}, {"fingerprint": "f"}])
def test_a_run_sent_twice_is_recorded_once(send, clock, name):
    first = send(rows=5, **name)
    clock.advance(days=1)
    again = send(rows=5, **name)
    assert (first.status_code, again.status_code, again.json()["id"]) == (201, 200, Run.objects.get().pk)


@pytest.mark.parametrize("body", [{}, {"rows": 0, "fingerprint": "of an empty file"}])
def test_a_nameless_report_is_the_same_run_only_for_a_minute(send, clock, body):
    codes = []
    for seconds in (50, 20, 60):
        clock.advance(seconds=seconds)
        codes.append(send(**body).status_code)
    assert codes == [201, 200, 201]


def test_a_retry_with_another_outcome_is_not_lost(send):
    assert not send(run_id="a", rows=5, valid=4).json()["passed"]
    assert send(run_id="a", rows=5, valid=5).json()["passed"]


def test_only_the_owning_team_reports_and_only_with_the_scope(orders, owner, outsider):
    for client in (api_client(outsider), api_client(owner, ["check"])):
        assert client.post(RUNS, {"contract": "orders"}).status_code == 403


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ('"rows": NaN', "NaN"),
        ('"rows": 1e30', "rows"),
        ('"rows": -1', "rows"),
        ('"fields": {"total": {"mean": "nan"}}', "fields.total.mean: This must be a finite"),
        ('"fields": {"total": {"mean": 1e999}}', "finite"),
        ('"fields": {"total": {"mean": 1' + "0" * 400 + "}}", "fields.total.mean"),
        ('"fields": {"total": {"null_rate": 12}}', "null_rate"),
        ('"data_time": "2027-01-04T10:00:00Z"', "in the future"),
        ('"data_time": "0001-01-01T00:00:00Z"', "before 1900"),
        ('"rows": 1, "quarantined": 2', "More rows"),
        ('"rows": 3, "valid": 1, "quarantined": 1', "add up"),
        ('"expected_rows": 3', "Send rows"),
        ('"expected": 3', "expected: Unknown key"),
        ('"latency": {"slow": 3}', "p99"),
        ('"table": "nope"', "no table 'nope'"),
        ('"version": "7.0.0"', "not v7"),
    ],
)
def test_a_bad_report_is_refused_with_its_cause(orders, owner, part, cause):
    answer = api_client(owner).post(RUNS, f'{{"contract": "orders", {part}}}', content_type="application/json")
    assert (answer.status_code, Run.objects.count()) == (400, 0)
    assert cause in answer.json()["detail"]


def test_measurements_are_kept_by_path_and_unknown_fields_are_named(send, owner):
    made = send(rows=9, latency={"P99.0": 2}, fields={"TOTAL": {"mean": 2, "stddev": None}, "tip[": {"mean": 1}}).json()
    kept = api_client(owner).get(f"{RUNS}{made['id']}/").json()
    assert (kept["fields"], kept["latency"]) == ({"orders.total": {"mean": 2}}, {"p99": 2})
    assert "tip[" in made["warnings"][0]


def test_health_gives_objectives_incidents_and_quarantine(owner, outsider):
    orders, client = promise(owner, FRESH, "{property: retention, value: 3 years}"), api_client(outsider, ["read"])
    for _ in range(2):
        report(orders, **bad_rows("total"))
    health = client.get("/api/v1/contracts/orders/health/").json()
    [fresh], [reason] = health["objectives"], health["quarantine"]
    assert (fresh["state"], fresh["attainment"], fresh["budget_days_left"], len(fresh["days"])) == ("met", 100, 1, 30)
    assert (reason["rows"], reason["runs"], health["not_monitored"]) == (10, 2, ["retention"])
    assert client.get("/api/v1/incidents/?state=open").json()["results"] == health["incidents"] != []
    assert client.get("/api/v1/contracts/orders/").json()["health"] == health["health"] == "breached"


@pytest.mark.parametrize("url", ["/api/v1/contracts/", "/contracts/", "/scorecard/", "/incidents/", "/"])
def test_lists_take_no_more_queries_for_more_contracts(owner, client, url):
    client = api_client(owner) if "api" in url else client.force_login(owner) or client
    counts = []
    for number in range(3):
        report(promise(owner, FRESH, text=ORDERS.replace("id: orders", f"id: c{number}")), data_time=ago(days=1))
        with CaptureQueriesContext(connection) as queries:
            assert client.get(url).status_code == 200
        counts.append(len(queries))
    assert counts[1] == counts[2]


@pytest.mark.parametrize(
    ("levels", "minutes", "warning"),
    [([FRESH], 15, "promises only 30 minutes"), ([], 15, "promises no freshness"), ([FRESH], 30, None)],
)
def test_needing_fresher_data_than_is_promised_is_warned_of(owner, analyst, client, levels, minutes, warning):
    promise(owner, *levels)
    add_consumer(analyst, "dashboard")
    body = {"consumer": "dashboard", "contract": "orders", "freshness_minutes": minutes}
    warnings = api_client(analyst).post("/api/v1/subscriptions/", body).json()["warnings"]
    assert [warning in each for each in warnings] == ([True] if warning else [])
    if warning:
        client.force_login(analyst)
        assert warning in client.post("/contracts/orders/", {**body, "everything": "1"}, follow=True).text


@pytest.mark.parametrize(("field", "count"), [("note", 0), ("total", 1)])
def test_a_new_subscriber_hears_of_an_open_incident_in_its_fields(orders, analyst, field, count):
    report(orders, **bad_rows("total"))
    add_consumer(analyst, "dashboard")
    body = {"consumer": "dashboard", "contract": "orders", "fields": [field]}
    assert len(api_client(analyst).post("/api/v1/subscriptions/", body).json()["warnings"]) == count


def test_a_blocked_document_counts_once_and_only_from_its_own_team(orders, owner, outsider):
    api_client(outsider).post("/api/v1/checks/", {"document": BREAKING})
    api_client(outsider).post("/api/v1/contracts/orders/versions/", {"document": BREAKING})
    client = api_client(owner)
    client.post("/api/v1/checks/", {"document": ORDERS})
    assert not BlockedCheck.objects.exists()
    assert client.post("/api/v1/contracts/orders/versions/", {"document": BREAKING}).status_code == 409
    assert BlockedCheck.objects.count() == 1
    for document in (BREAKING, BREAKING.replace("\n", "\r\n"), BREAKING.replace("2.0.0", "3.0.0")):
        client.post("/api/v1/checks/", {"document": document})
    assert [each["version"] for each in client.get("/api/v1/blocked-checks/").json()["results"]] == ["3.0.0", "2.0.0"]


def test_the_scorecard_counts_breaches_blocked_checks_and_overrides_in_its_period(orders, owner, clock):
    client = api_client(owner)
    client.post("/api/v1/checks/", {"document": BREAKING})
    deprecation = lifecycle.start(orders.tracks.get(), ("orders", "note"), actor=owner)
    lifecycle.shorten(deprecation, actor=owner, sunset=ago(days=-9).date(), reason="Legal")
    report(orders, **bad_rows("total"))
    clock.advance(hours=1)
    report(orders, passed=True)
    clock.advance(days=2)
    names = ("breaches", "blocked_checks", "overrides", "recovery_seconds")
    for days, expected in ((90, [1, 1, 1, 3600]), (1, [0, 0, 0, None])):
        [score] = json.loads(client.get(f"/api/v1/scorecard/?days={days}").content)["results"]
        assert [score[name] for name in names] == expected


def test_a_failed_load_with_a_row_from_the_future_is_recorded_and_makes_nothing_fresh(send):
    answer = send(rows=10, newest="2062-01-01T00:00:00Z", **bad_rows("orders.total"))
    assert (answer.status_code, answer.json()["data_time"]) == (201, None)
    assert "dated in the future" in answer.json()["warnings"][0]
    assert Incident.objects.get().kind == "validation"


@pytest.mark.parametrize(
    ("said", "shown"),
    [({"rows": 5, "not_run": [{"rule": "sql"}]}, "Incomplete"), ({"rows": 0}, "No rows"), ({"rows": 5}, "Passed")],
)
def test_a_run_reads_as_passed_only_if_every_rule_ran_on_some_rows(client, owner, send, said, shown):
    run = send(passed=True, verdict="passed", **said).json()
    client.force_login(owner)
    page = client.get(f"/runs/{run['id']}/").text
    assert (shown in page, "Passed" in page) == (True, shown == "Passed")


def test_volume_is_held_against_the_latest_load_of_a_whole_table(owner):
    promise(owner, "{property: volume, value: 100, unit: rows}")
    api_client(owner).post(RUNS, {"contract": "orders", "rows": 5000, "loaded": 99})
    assert "99 rows in the table's latest load" in Incident.objects.get().summary
