"""Forewarn measures a contract's tables through its connection, and the existing objectives judge the figures."""

from datetime import timedelta
from uuid import uuid4

import pytest

from governance.cli.validate_tables import check_tables
from governance.engine.formats import load
from governance.engine.quality.exports import export
from governance.engine.quality.service_levels import drift
from governance.models import Connection, Event, Incident, MeasuredTable, Notice, Run
from governance.services import documents
from governance.services.connections import measurements, registry, syncs, troubles
from governance.services.deprecations import lifecycle
from governance.services.errors import Refused
from governance.services.publishing import from_ci
from governance.services.quality import measuring, objectives, runs, service_levels
from tests.connections.support import statuses
from tests.support.api import api_client
from tests.support.orders import register

pytestmark = pytest.mark.slow
EVENTS = """\
apiVersion: v3.2.0
kind: DataContract
id: events
version: 1.0.0
status: active
servers: [{server: production, type: postgres, schema: sales}]
customProperties: [{property: changePolicy, value: {dualWrite: true}}]
slaProperties:
  - {property: latency, value: 2, unit: h, element: events.at}
  - {property: volume, value: 2, unit: rows}
schema:
  - name: events
    quality: [{type: sql, query: "SELECT 1 / 0", mustBe: 0}]
    properties:
      - {name: at, physicalType: timestamptz}
      - {name: old, physicalType: text}
      - {name: new, physicalType: text}
      - {name: 'a"; DROP TABLE x; --', physicalType: text, quality: [{metric: nullValues, mustBe: 0}]}
"""


class Events:
    def __init__(self, shop, document=EVENTS):
        self.shop, self.run = shop, shop.database.run
        self.run('CREATE TABLE sales.events (at timestamptz, old text, new text, "a""; DROP TABLE x; --" text)')
        self.contract = register(shop.owner, document, managed_in="git")
        self.add(rows=2)
        shop.connect()

    def add(self, rows=1, values="'a', 'a', 'a'", **ago):
        at = self.shop.clock.now - timedelta(**ago)
        self.run(f"INSERT INTO sales.events SELECT '{at}', {values} FROM generate_series(1, {rows})")

    def start(self):
        self.run("GRANT USAGE ON SCHEMA sales TO watcher; GRANT SELECT ON sales.events TO watcher")
        return self.measure(self.shop.admin)

    def measure(self, actor=None):
        measuring.turn_on(self.contract, actor=actor or self.shop.owner)
        syncs.run_due()
        return self

    @property
    def health(self):
        return service_levels.healths([self.contract.pk])[self.contract.pk]


def incidents():
    return [(each.kind, each.state) for each in Incident.objects.order_by("id")]


def test_turning_it_on_measures_at_the_sync_that_it_asks_for(shop):
    events = Events(shop).start()

    [run] = Run.objects.all()
    assert (run.is_measured, run.rows, run.loaded, run.data_time) == (True, 2, 2, shop.clock.now)
    assert run.measurements["events.old"] == {"null_rate": 0}
    assert (events.health, incidents()) == ("healthy", [])
    assert Event.objects.filter(action="measuring.started", actor=shop.admin).exists()

    shop.sync()
    assert Run.objects.count() == 1  # not before an hour is over


def test_looking_again_makes_nothing_fresh_and_a_new_row_does(shop):
    events = Events(shop).start()
    events.add(days=-3)  # in the future
    shop.sync(hours=3)
    assert incidents() == [("freshness", "open")]

    events.add(rows=2)
    shop.sync(minutes=1)
    assert incidents() == [("freshness", "recovered")]


def test_a_load_just_before_the_deadline_opens_no_incident(shop):
    events = Events(shop).start()
    shop.sync(minutes=110)
    shop.clock.advance(minutes=5)
    events.add()
    for _ in range(7):
        shop.clock.advance(minutes=1)
        syncs.run_due()
        objectives.sweep()
    assert incidents() == []


def test_volume_is_the_latest_load_and_not_the_whole_table(shop):
    events = Events(shop).start()
    shop.clock.advance(days=2)
    events.add(rows=1)
    events.measure()
    assert ("volume", "open") in incidents()
    assert (Run.objects.first().rows, Run.objects.first().loaded) == (3, 1)


def test_nulls_and_missed_dual_writes_open_an_incident_that_a_reported_run_does_not_end(shop):
    events = Events(shop).start()
    lifecycle.deprecate(events.contract, field="old", replacement=["new"], actor=shop.owner)
    events.add(values="'a', NULL, NULL")
    events.measure()
    assert {each["rule"] for each in Run.objects.first().violations} == {"dualWrite", "nullValues"}

    runs.record(events.contract, runs.Report(rows=5, passed=True), actor=shop.owner)
    assert incidents() == [("validation", "open")]

    events.run("DELETE FROM sales.events WHERE new IS NULL")
    events.measure()
    assert incidents() == [("validation", "recovered")]


def test_a_load_of_nulls_is_noticed_however_many_older_rows_there_are(shop):
    events = Events(shop)
    events.add(rows=5000, days=30)
    events.add(rows=50)
    events.start()
    for _ in range(drift.LEAST_HISTORY):
        copy = Run.objects.first()
        copy.pk, copy.key = None, uuid4().hex
        copy.save()
    events.measure()
    assert incidents() == []

    shop.clock.advance(hours=1)
    events.add(rows=50, values="NULL, 'a', 'a'")
    events.measure()
    assert Incident.objects.get().summary.startswith("events.old is null in 49.0% of the latest load's rows")


def test_neither_measuring_nor_validating_is_a_read(shop):
    events = Events(shop).start()
    deprecation = lifecycle.deprecate(events.contract, field="old", replacement=["new"], actor=shop.owner)
    check_tables(shop.database.url, load(EVENTS.replace("1 / 0", "count(old) FROM {object}")), {"tolerate": "0"})
    events.measure()
    shop.sync()
    assert statuses(deprecation) == {}

    shop.database.run("SELECT old FROM sales.events", user="watcher")
    shop.sync()
    assert statuses(deprecation) == {"watcher": "active"}


STOPS = {
    "no_grant": lambda shop: (shop.database.run("REVOKE SELECT ON sales.events FROM watcher"), shop.sync(minutes=61)),
    "failed": lambda shop: troubles.fail(shop.connection, "The password is wrong."),
    "not_held": lambda shop: registry.remove(Connection.objects.get(), actor=shop.admin),
}


@pytest.mark.parametrize("problem", STOPS)
def test_a_table_that_can_be_measured_no_more_is_not_shown_as_healthy(shop, client, problem):
    events = Events(shop).start()
    STOPS[problem](shop)
    client.force_login(shop.owner)

    assert (events.health, measuring.state(events.contract).tables[0].problem) == ("partly_measured", problem)
    assert "Next at the first sync" not in client.get("/contracts/events/health/").text
    assert Notice.objects.filter(key__startswith="measuring:").exists() == (problem != "failed")
    shop.clock.advance(hours=3)
    objectives.sweep()
    assert "it may hold newer data" in Incident.objects.get().summary


def test_a_table_that_goes_is_measured_again_when_it_is_back(shop):
    events = Events(shop).start()
    events.run("ALTER TABLE sales.events RENAME TO away")
    shop.sync()
    assert MeasuredTable.objects.get().problem == "not_held"

    events.run("ALTER TABLE sales.away RENAME TO events")
    shop.sync()
    assert (events.health, Run.objects.count()) == ("healthy", 2)


def test_a_table_that_no_field_dates_starts_no_deadline(shop):
    events = Events(shop, EVENTS.replace(", element: events.at", "")).start()
    shop.sync(hours=5)
    objectives.sweep()
    assert (events.health, incidents()) == ("partly_measured", [])
    assert "Freshness and delivery are not measured" in MeasuredTable.objects.get().notes[0]


def test_a_missing_grant_is_shown_told_once_and_mended_by_the_statement_given(shop, client):
    events = Events(shop).measure(shop.admin)
    shop.sync()
    grant = MeasuredTable.objects.get().statement
    told = Notice.objects.filter(key__startswith="measuring:")
    assert {each.address for notice in told for each in notice.addressees.all()} >= {shop.admin.email, shop.owner.email}
    assert [notice.message["items"] for notice in told] == [[grant], [grant]]
    client.force_login(shop.owner)
    assert "GRANT" in client.get("/contracts/events/health/").text
    assert (events.health, shop.connection.failure) == ("not_measured", "")

    events.run(grant)
    shop.sync()
    assert events.health == "healthy"


def test_a_table_is_not_read_until_an_administrator_allows_it(shop):
    events = Events(shop)
    events.run("GRANT USAGE ON SCHEMA sales TO watcher; GRANT SELECT ON ALL TABLES IN SCHEMA sales TO watcher")
    events.measure(shop.owner)
    assert (Run.objects.count(), MeasuredTable.objects.get().problem) == (0, "not_allowed")
    assert Notice.objects.filter(key__endswith=":admins").count() == 1

    shown = measuring.state(events.contract).versions
    events.measure(shop.admin)
    more = EVENTS.replace("1.0.0", "1.1.0") + "  - {name: orders, properties: [{name: id, physicalType: int}]}\n"
    from_ci.publish(events.contract, actor=shop.owner, document=documents.read(more))
    with pytest.raises(Refused, match="changed after you saw them"):
        measuring.turn_on(events.contract, actor=shop.admin, versions=shown)
    events.measure(shop.owner)
    assert set(Run.objects.values_list("table", flat=True)) == {"events"}


def test_rows_that_a_policy_hides_are_not_taken_for_an_empty_table(shop):
    events = Events(shop)
    events.run("ALTER TABLE sales.events ENABLE ROW LEVEL SECURITY")
    events.start()
    assert (Run.objects.count(), "BYPASSRLS" in MeasuredTable.objects.get().message) == (0, True)


def test_a_table_that_takes_too_long_is_left_for_a_day(shop, monkeypatch):
    events = Events(shop)
    monkeypatch.setattr(measurements, "QUERY_SECONDS", 1)
    events.run("ALTER TABLE sales.events RENAME TO fast")
    events.run("CREATE VIEW sales.events AS SELECT fast.* FROM sales.fast, pg_sleep(30)")
    events.start()
    row = MeasuredTable.objects.get()
    assert (row.problem, row.due_at, shop.connection.failure) == ("too_slow", shop.clock.now + timedelta(days=1), "")


def test_turning_it_off_through_the_api_leaves_no_deadline_and_no_incident(shop):
    events = Events(shop).start()
    events.add(values="'a', 'a', NULL")
    shop.sync(hours=3)
    api = api_client(shop.owner)
    [table] = api.get("/api/v1/contracts/events/measuring/").json()["tables"]
    assert (table["place"], table["allowed"], table["problem"]) == ("sales.events", True, "")

    assert api.post("/api/v1/contracts/events/measuring/", {"on": False}, format="json").json()["on"] is False
    shop.sync(hours=5)
    objectives.sweep()
    assert sorted(incidents()) == [("freshness", "closed"), ("validation", "closed")]


def test_exported_views_are_named_as_dependents_of_a_deprecated_field(shop):
    shop.database.run(export(shop.contract.latest.parsed, "quarantine-sql").text)
    shop.connect()
    deprecation = lifecycle.deprecate(shop.contract, field="note", actor=shop.owner)
    shop.sync()
    blockers = api_client(shop.owner).get(f"/api/v1/deprecations/{deprecation.pk}/").text
    assert ("sales.orders_valid" in blockers, "sales.orders_quarantine" in blockers) == (True, True)
