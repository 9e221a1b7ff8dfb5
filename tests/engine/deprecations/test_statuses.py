from datetime import UTC, date, datetime, timedelta
from functools import reduce
from itertools import pairwise
from operator import or_
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from governance.engine import timeline
from governance.engine.deprecations.coverage import Coverage, SourceCoverage, Span, join
from governance.engine.deprecations.read_history import Days

NOW = datetime(2027, 1, 4, 9, tzinfo=UTC)


def minutes(start, end):
    return Span(NOW + timedelta(minutes=start), NOW + timedelta(minutes=end))


def test_rotation_leaves_no_gap_but_fifteen_minutes_does():
    assert join([minutes(24, 40), minutes(0, 10), minutes(55, 60)]) == (minutes(0, 40), minutes(55, 60))


spans = st.lists(st.tuples(st.integers(0, 500), st.integers(0, 100)).map(lambda p: minutes(p[0], p[0] + p[1])))


@given(st.lists(spans, min_size=1, max_size=3), st.integers(0, 600))
def test_a_moment_is_covered_only_if_every_source_covers_it(sources, minute):
    each = [SourceCoverage("logs", join(own)) for own in sources]
    moment = minutes(minute, minute)
    assert Coverage(tuple(each)).covers(*moment) == all(Coverage((one,)).covers(*moment) for one in each)


@given(st.lists(st.integers(0, 400), min_size=1))
def test_the_longest_gap_is_the_same_in_any_order_of_arrival(offsets):
    days = reduce(or_, (Days(NOW.date() + timedelta(days=offset)) for offset in offsets))
    assert days.longest_gap == max((b - a for a, b in pairwise(sorted(set(offsets)))), default=0)
    assert Days.from_bytes(days.first, days.to_bytes()) == days


def test_a_sunset_ends_at_the_close_of_its_day_in_the_installations_zone():
    closing = timeline.close_of(date(2027, 3, 14), ZoneInfo("America/New_York"))  # the clocks change that day
    assert closing == datetime(2027, 3, 15, 3, 59, 59, tzinfo=UTC)


def test_the_final_notice_is_a_week_before_or_at_ninety_percent_if_later():
    long, short = (timeline.plan(NOW, NOW.date() + timedelta(days=days), 50, UTC) for days in (90, 30))
    assert long.sunset_at - long.final_at == timedelta(days=7)
    assert round(short.share(short.final_at), 3) == 0.9


@given(st.integers(0, 400), st.integers(1, 99))
def test_stages_come_in_order(days, percent):
    plan = timeline.plan(NOW, NOW.date() + timedelta(days=days), percent, UTC)
    assert plan.announced_at <= plan.escalate_at <= plan.final_at <= plan.sunset_at
