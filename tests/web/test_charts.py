from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from governance.engine.deprecations.coverage import Coverage, SourceCoverage, Span, join
from governance.web import charts
from tests.support.cast import START

HOURS = st.integers(0, 24 * 35)


def logs(*hours_ago):
    spans = (Span(START - timedelta(hours=max(pair)), START - timedelta(hours=min(pair))) for pair in hours_ago)
    return Coverage((SourceCoverage("warehouse", join(spans)),))


def test_without_logs_all_is_gap_and_nothing_is_zero():
    assert charts.series([0] * 30, Coverage(), START).paths() == {"gap": "M0 24v-24h120V24z", "zero": "", "bar": ""}


def test_an_hour_of_missing_logs_makes_its_day_a_gap():
    series = charts.series([0] * 3, logs((100, 21), (20, 0)), START)
    assert [day.covered for day in series.days] == [True, False, True]
    assert series.description == "0 reads seen in 3 days; logs are incomplete on 1 of them"


@given(st.lists(st.integers(0, 10**9), min_size=30, max_size=30), st.lists(st.tuples(HOURS, HOURS), max_size=4))
def test_every_read_is_drawn_and_zero_only_where_logs_are_complete(counts, spans):
    series = charts.series(counts, logs(*spans), START)
    paths = series.paths()
    assert paths["bar"].count("M") == sum(count > 0 for count in counts)
    assert paths["zero"].count("M") == sum(day.covered and not day.reads for day in series.days)
    assert bool(paths["gap"]) != all(day.covered for day in series.days)
