from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from governance.engine.quality.service_levels.attainment import Outcome, attain
from governance.engine.quality.service_levels.objectives import Kind, Load, Terms

START = datetime(2027, 3, 24, tzinfo=UTC)  # the clocks go forward in Paris four days later
HOUR = timedelta(hours=1)


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(0, 30)), min_size=1, max_size=8), st.integers(1, 30))
def test_missed_days_are_those_that_an_hourly_look_at_the_data_would_find(steps, limit):
    zone, at, newest, loads = ZoneInfo("Europe/Paris"), START, START - 99 * HOUR, []
    for wait, lag in steps:
        at += wait * HOUR
        loads.append(Load(at=at, data_time=at - lag * HOUR, backfill=at - lag * HOUR < newest))
        newest = max(newest, at - lag * HOUR)
    now = at + 20 * HOUR
    looks = [loads[0].at + (n + 0.5) * HOUR for n in range((now - loads[0].at) // HOUR)]
    stale = [t for t in looks if t - max(each.data_time for each in loads if each.at <= t) > limit * HOUR]
    record = attain(Terms(kind=Kind.FRESHNESS, target=limit * 3600), loads, since=START, now=now, zone=zone)
    missed = {each.day for each in record.days if each.outcome is Outcome.MISSED}
    assert missed == {t.astimezone(zone).date() for t in stale}
