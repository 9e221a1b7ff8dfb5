import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from math import sqrt

import pytest

from governance.engine.quality.service_levels import drift
from governance.notices.kinds import Kind
from tests.quality.support import report, states
from tests.support.orders import add_consumer, told

START = datetime(2027, 1, 4, 9, tzinfo=UTC)
RATES = (0, 0.001, 0.02, 0.3, 0.9)


def rows_at(rng, at, usual):
    rhythm = (0.3 if at.weekday() >= 5 else 1) * (0.4 if at.hour < 7 else 1)
    return round(usual * rhythm * rng.lognormvariate(0, 0.1))


def figures(rng, rows, rate):
    nulls = min(max(round(rng.gauss(rows * rate, sqrt(rows * rate * (1 - rate)))), 0), rows - 1)
    mean = rng.gauss(50, 20 / sqrt(rows - nulls)) * rng.gauss(1, 0.02)
    return {"null_rate": nulls / rows, "mean": mean, "stddev": rng.gauss(20, 1)}


def steady(seed, count=100):
    rng, usual = random.Random(seed), (150, 5_000, 2_000_000)[seed % 3]
    for day in range(count):
        rows = rows_at(rng, at := START + timedelta(day), usual)
        yield drift.Sample(at=at, rows=rows, fields={f"f{n}": figures(rng, rows, RATES[n % 5]) for n in range(10)})


def alarms(run, earlier):
    recent = earlier[-drift.HISTORY :]
    found = [*drift.compare_fields(run, recent), drift.compare_volume(run, recent, earlier[-7:-6])]
    return [(each.kind, each.field) for each in found if each and each.drifted]


def test_steady_data_raises_no_alarm_in_a_hundred_runs_for_any_seed():
    for seed in range(30):
        history = list(steady(seed))
        assert [found for n, run in enumerate(history) if (found := alarms(run, history[:n]))] == [], seed


@pytest.mark.parametrize("seed", [1, 2, 4, 5])
def test_planted_changes_are_found(seed):
    *earlier, run = steady(seed, 31)
    spiked = replace(run, fields={**run.fields, "f2": {**run.fields["f2"], "null_rate": 0.15}})
    in_cents = replace(run, fields={**run.fields, "f0": {"mean": 5000, "stddev": 2000}})
    assert alarms(spiked, earlier) == [("null_spike", "f2")]
    assert alarms(in_cents, earlier) == [("numeric_shift", "f0")]
    assert alarms(drift.Sample(at=run.at, rows=run.rows * 3 // 10), earlier) == [("unusual_volume", "")]
    assert alarms(spiked, earlier[:9]) == []


def test_one_huge_value_in_a_skewed_field_is_not_a_shift():
    *earlier, run = steady(1, 31)
    outlier = {"mean": 50 + 1e7 / run.rows, "stddev": 1e7 / sqrt(run.rows)}
    assert alarms(replace(run, fields={"f0": outlier}), earlier) == []


@pytest.mark.parametrize(("hours", "count"), [(24, 100), (3, 130)])
def test_steady_runs_open_nothing_and_a_null_spike_alerts_the_fields_readers(orders, analyst, clock, hours, count):
    rng = random.Random(hours)
    add_consumer(analyst, "reads-note", orders, ["note"])
    add_consumer(analyst, "reads-total", orders, ["total"])

    def load(rate=0.02):
        clock.advance(hours=hours, minutes=rng.randint(-5, 5))
        rows = rows_at(rng, clock.now, 20_000)
        report(orders, rows=rows, fields={"note": figures(rng, rows, rate), "total": figures(rng, rows, 0)})

    for _ in range(count):
        load()
    assert states() == []
    for _ in range(5):
        load(0.4)
    report(orders, rows=None)
    assert states() == [("null_spike", "open")]
    load()
    assert told(Kind.INCIDENT_OPENED) == told(Kind.INCIDENT_RECOVERED) == [None, "reads-note"]


def test_an_unusual_volume_opens_an_incident_after_a_week_of_history(orders, clock):
    for rows in [1000] * 12 + [50]:
        clock.advance(days=1)
        report(orders, rows=rows)
    assert states() == [("unusual_volume", "open")]
