from threading import Event, Thread

import pytest
from django.db import connection
from prometheus_client.parser import text_string_to_metric_families

from governance.services import heartbeat, sweep
from governance.services.messaging.deliveries import deliver
from governance.services.reports import system_health

ran, started, may_finish = [], Event(), Event()


def works(now):
    ran.append(now)


def breaks(now):
    raise RuntimeError


def lingers(now):
    started.set()
    may_finish.wait(60)


@pytest.fixture
def steps(monkeypatch, db):
    ran.clear()

    def use(*names, long=()):
        monkeypatch.setattr(sweep, "STEPS", {name: globals()[name] for name in names})
        monkeypatch.setattr(sweep, "LONG_STEPS", {name: globals()[name] for name in long})

    return use


def metrics(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {family.name.removeprefix("forewarn_"): family.samples[0].value for family in families}


def test_every_real_step_runs_on_an_empty_installation(db):
    assert sweep.run() == []


def test_a_failing_step_stops_no_other_and_is_no_healthy_sweep(steps, client, clock):
    steps("breaks", "works")
    sweep.run()
    assert ran == [clock.now]
    assert system_health.last_sweep() is None
    assert "breaks" in client.get("/readyz").json()["problems"][0]


def test_readiness_fails_when_the_sweep_stops(steps, client, clock):
    steps("works")
    assert client.get("/readyz").status_code == 503
    sweep.run()
    assert client.get("/readyz").status_code == 200
    clock.advance(minutes=6)
    assert (client.get("/readyz").status_code, client.get("/healthz").status_code) == (503, 200)


def test_readiness_fails_when_nothing_sends(steps, client, clock, tell, analyst):
    steps()
    tell()
    clock.advance(minutes=6)
    sweep.run()
    assert client.get("/readyz").status_code == 503
    deliver()
    assert client.get("/readyz").status_code == 200


def test_a_long_step_is_not_started_twice_and_holds_up_no_sweep(transactional_db, steps):
    steps("works", long=["lingers"])
    slow = Thread(target=lambda: (sweep.run(), connection.close()))
    slow.start()
    try:
        assert started.wait(60)
        sweep.run()
        assert len(ran) == 2
        assert slow.is_alive()
    finally:
        may_finish.set()
        slow.join()


def test_a_sweep_can_be_asked_for_once(steps, django_capture_on_commit_callbacks):
    steps()
    sweep.run()
    with django_capture_on_commit_callbacks(execute=True):
        heartbeat.soon()
    assert [heartbeat.take_request(), heartbeat.take_request()] == [True, False]


def test_metrics_give_the_backlog_its_age_and_the_sweeps(steps, client, clock, tell, analyst):
    steps()
    tell()
    deliver()
    clock.advance(seconds=30)
    sweep.run()
    tell()
    clock.advance(seconds=60)
    found = metrics(client)
    assert found["notice_backlog"] == 2
    assert found["oldest_undelivered_notice_age_seconds"] == 90
    assert found["sweep_age_seconds"] == 60
