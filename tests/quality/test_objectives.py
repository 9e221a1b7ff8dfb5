from datetime import UTC, datetime, timedelta

import pytest
from django.db import IntegrityError

from governance.models import Incident, Notice
from governance.models.contracts import parse
from governance.notices.kinds import Kind
from governance.services import sweep
from governance.services.contracts import registry as contracts
from governance.services.deprecations import lifecycle
from governance.services.messaging import channels
from governance.services.messaging.deliveries import deliver
from governance.services.quality import objectives
from governance.services.quality.service_levels import health_of
from tests.quality.support import DAILY, FRESH, bad_rows, outcomes, promise, publish, report, standing, states
from tests.support.orders import ORDERS, add_consumer, ago, told, with_policy

TWO_TABLES = ORDERS + "  - name: refunds\n    properties:\n      - {name: id, logicalType: string}\n"


def test_a_dataset_that_goes_silent_opens_one_incident_spends_its_budget_and_recovers(owner, analyst, clock):
    orders = promise(owner, DAILY)
    add_consumer(analyst, "dashboard", orders, ["total"])
    for _ in range(8):
        clock.advance(days=1)
        report(orders)
    assert (health_of(orders), standing(orders).attainment.budget_left) == ("healthy", 3)
    for _ in range(16):
        clock.advance(hours=6)
        assert sweep.run() == []
    assert (states(), health_of(orders)) == ([("freshness", "open")], "breached")
    report(orders)
    record = standing(orders).attainment
    assert (record.missed, record.measured, record.budget_left) == (4, 12, -1)
    assert (states(), health_of(orders)) == ([("freshness", "recovered")], "healthy")
    assert told(Kind.INCIDENT_OPENED) == told(Kind.INCIDENT_RECOVERED) == [None, "dashboard"]
    for _ in range(30):
        clock.advance(days=1)
        report(orders)
    assert (standing(orders).attainment.percent, standing(orders).attainment.budget_left) == (100, 3)


def test_a_contract_that_never_reported_is_not_measured_and_alerts_nobody(owner, clock):
    orders = promise(owner, FRESH, "{property: timeOfAvailability, value: by 02:00}")
    clock.advance(days=9)
    objectives.sweep()
    assert (health_of(orders), states(), Notice.objects.count()) == ("not_measured", [], 0)


def test_an_old_run_or_an_unmeasured_promise_is_not_called_healthy(owner, clock):
    orders = promise(owner, "{property: completeness, value: 99%}")
    report(orders)
    assert health_of(orders) == "partly_measured"
    report(orders, expected_rows=1000)
    assert health_of(orders) == "healthy"
    clock.advance(days=31)
    assert health_of(orders) == "not_measured"
    assert report(orders).passed is None
    assert health_of(orders) == "partly_measured"


def test_a_lapse_that_no_sweep_saw_spends_the_budget_and_is_told_as_over(owner, analyst, clock):
    orders = promise(owner, DAILY)
    add_consumer(analyst, "dashboard", orders)
    began = report(orders).at + timedelta(hours=25)
    clock.advance(days=3)
    assert health_of(orders) == "breached"
    report(orders)
    assert (Incident.objects.get().opened_at, outcomes(orders, 4)) == (began, ["met", "missed", "missed", "missed"])
    assert (told(Kind.INCIDENT_OPENED), told(Kind.INCIDENT_RECOVERED)) == ([], [None, "dashboard"])


def test_a_backfill_neither_ages_the_data_nor_ends_a_silence(owner, clock):
    orders = promise(owner, FRESH)
    report(orders)
    assert report(orders, data_time=ago(days=40)).backfill
    assert (states(), standing(orders).due_at) == ([], clock.now + timedelta(minutes=30))
    clock.advance(hours=1)
    objectives.sweep()
    report(orders, data_time=ago(days=39))
    assert states() == [("freshness", "open")]


@pytest.mark.parametrize(
    "useless", [{"rows": 0}, {"quarantined": 1000, "passed": True}, {"fields": {"note": {"null_rate": 1}}}]
)
def test_a_load_with_no_usable_data_makes_nothing_fresh(owner, clock, useless):
    orders = promise(owner, "{property: latency, value: 30 minutes, element: orders.note}")
    report(orders)
    clock.advance(hours=1)
    report(orders, **useless)
    assert (states(), told(Kind.INCIDENT_OPENED)) == ([("freshness", "open")], [None])


def test_a_live_table_does_not_hide_a_silent_one(owner, analyst, clock):
    orders = promise(owner, FRESH, text=TWO_TABLES)
    add_consumer(analyst, "sales", orders, ["orders.total"])
    add_consumer(analyst, "returns", orders, ["refunds.id"])
    report(orders, table="refunds")
    clock.advance(hours=1)
    report(orders, table="orders")
    objectives.sweep()
    assert (Incident.objects.get().table, told(Kind.INCIDENT_OPENED)) == ("refunds", [None, "returns"])


def test_days_follow_the_installations_time_zone(owner, settings):
    settings.TIME_ZONE = "Pacific/Honolulu"  # 09:00 UTC is 23:00 on the day before
    orders = promise(owner, "{property: volume, value: 10 rows}")
    report(orders, rows=9)
    last = standing(orders).attainment.days[-1]
    assert (str(last.day), last.outcome) == ("2027-01-03", "missed")


def test_a_late_delivery_spoils_only_its_own_day(owner, clock):
    orders = promise(owner, "{property: timeOfAvailability, value: '03:00 Europe/Paris'}")
    for day, hour in [(5, 1), (6, 4), (6, 23), (9, 1)]:  # on time, late, early for the 7th, none on the 8th
        clock.move_to(datetime(2027, 1, day, hour, tzinfo=UTC))
        objectives.sweep()
        report(orders)
    assert outcomes(orders, 5) == ["met", "missed", "met", "missed", "met"]
    assert states() == [("delivery", "recovered")] * 2


def test_a_weekly_dataset_is_not_due_every_morning(owner):
    orders = promise(owner, "{property: frequency, value: weekly}", "{property: ta, value: '10:00-02:00'}")
    report(orders)
    assert standing(orders).due_at == datetime(2027, 1, 11, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("level", "bad", "good"),
    [
        ("completeness, value: 99.5%", {"rows": 994, "expected_rows": 1000}, {"rows": 995, "expected_rows": 1000}),
        ("volume, value: 1000 rows", {"quarantined": 1, "passed": True}, {}),
        ("latencyP99, value: 45 seconds", {"latency": {"p99": 45.5}}, {"latency": {"p99": 45}}),
    ],
)
def test_runs_breach_and_restore_a_promise_and_one_that_does_not_say_changes_nothing(owner, level, bad, good):
    orders = promise(owner, f"{{property: {level}}}")
    for said in (bad, bad, {"rows": None}, {**good, "data_time": ago(days=9)}):
        report(orders, **said)
    assert [state for _, state in states()] == ["open"]
    report(orders, **good)
    assert [state for _, state in states()] == ["recovered"]
    assert (outcomes(orders, 2), told(Kind.INCIDENT_OPENED)) == (["not_measured", "missed"], [None])


def test_a_failed_validation_alerts_the_readers_of_each_field_once(orders, analyst):
    for field in ("total", "note", "id"):
        add_consumer(analyst, field, orders, [field])
    for said in (bad_rows("total"), bad_rows("total"), bad_rows("note"), {}):
        report(orders, **said)
    assert states() == [("validation", "open")]
    report(orders, quarantined=0)
    assert told(Kind.INCIDENT_OPENED) == told(Kind.INCIDENT_RECOVERED) == [None, "total", "note"]


def test_stretches_of_a_stream_have_no_volume_and_do_not_alert_for_each_stray_message(owner, clock):
    orders = promise(owner, "{property: volume, value: 5000, unit: rows}")
    for said in (bad_rows("total"), {"quarantined": 0}, bad_rows("total"), {"quarantined": 0}):
        clock.advance(minutes=40)
        report(orders, partial=True, **said)
    assert states() == [("validation", "open")]
    clock.advance(minutes=20)
    report(orders, partial=True, quarantined=0)
    report(orders)
    assert states() == [("validation", "recovered"), ("volume", "open")]


def test_pagerduty_is_resolved_for_the_team_that_was_paged(owner, admin, checkout, finance, clock, slack):
    channels.add(checkout, kind="pagerduty", target="a" * 32, actor=owner)
    orders = promise(owner, FRESH)
    report(orders)
    clock.advance(hours=1)
    objectives.sweep()
    deliver()
    contracts.update(orders, actor=admin, team=finance, owner=admin)
    report(orders)
    deliver()
    key = Incident.objects.get().dedup_key
    assert [(post.json["event_action"], post.json["dedup_key"]) for post in slack.posts] == [
        ("trigger", key),
        ("resolve", key),
    ]


def test_the_database_refuses_a_second_open_incident_for_a_promise(orders):
    report(orders, **bad_rows("total"))
    twin = Incident.objects.get()
    twin.pk = None
    with pytest.raises(IntegrityError):
        twin.save()


@pytest.mark.parametrize("levels", [(), (DAILY,)])
def test_an_incident_is_closed_and_not_recovered_when_its_promise_goes(owner, clock, levels):
    text = with_policy(rules="{service-level-weakened: safe}")
    orders = promise(owner, FRESH, text=text)
    report(orders, data_time=ago(hours=1))
    publish(orders, *levels, text=text, version="2.0.0")
    assert (states(), told(Kind.INCIDENT_RECOVERED)) == ([("freshness", "closed")], [None])


def test_an_incident_and_its_budget_outlast_an_unrelated_version(owner, clock):
    orders = promise(owner, FRESH)
    report(orders, data_time=ago(hours=1))
    clock.advance(days=1)
    publish(orders, FRESH, text=ORDERS + "      - {name: tip, logicalType: integer}\n", version="1.1.0")
    assert (states(), standing(orders).attainment.missed) == ([("freshness", "open")], 2)


def test_retiring_a_major_closes_its_incidents(owner, clock):
    orders = promise(owner, FRESH, text=with_policy(removeWhen="date"))
    report(orders, data_time=ago(hours=1))
    lifecycle.start(orders.tracks.get(), (), actor=owner)
    clock.advance(days=70)
    contracts.retire(orders, actor=owner)
    objectives.sweep()
    assert states() == [("freshness", "closed")]


def test_a_draft_keeps_its_runs_and_opens_nothing(owner):
    orders = promise(owner, FRESH, text=ORDERS.replace("active", "draft"))
    report(orders, data_time=ago(days=1), **bad_rows("total"))
    assert (states(), health_of(orders)) == ([], "not_measured")


def test_a_sweep_with_nothing_due_is_one_query_and_parses_nothing(owner, django_assert_num_queries):
    report(promise(owner, FRESH))
    parse.cache_clear()
    with django_assert_num_queries(1):
        objectives.sweep()
    assert parse.cache_info().misses == 0
