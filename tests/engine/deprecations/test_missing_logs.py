from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from governance.engine.deprecations import missing_logs
from governance.engine.deprecations.coverage import Coverage, SourceCoverage, Span, union

NOW = datetime(2027, 1, 4, 9, tzinfo=UTC)


def days_ago(pair):
    return Span(NOW - timedelta(days=max(pair) + 1), NOW - timedelta(days=min(pair)))


days = st.sampled_from([0, 0, 1, 2, 3, 10, 20, 33, 34, 35, 36, 37, 60])
spans = st.lists(st.tuples(days, days).map(days_ago), max_size=3).map(union)
coverages = st.lists(spans, max_size=3).map(
    lambda sources: Coverage(tuple(SourceCoverage(f"logs-{n}", own) for n, own in enumerate(sources)))
)


@given(coverages)
def test_with_no_doubt_logs_cover_the_whole_window(coverage):
    assert missing_logs.doubts(coverage, NOW, UTC) or coverage.reaches_back(missing_logs.WINDOW, NOW)


@given(coverages)
def test_accepting_the_gaps_that_are_shown_leaves_none(coverage):
    shown = {doubt.source: doubt.gaps for doubt in missing_logs.doubts(coverage, NOW, UTC) if doubt.gaps}
    left = missing_logs.doubts(missing_logs.with_accepted(coverage, shown), NOW, UTC)
    assert not any(doubt.gaps for doubt in left)


def test_accepting_one_gap_closes_no_other_however_short():
    hole = NOW - timedelta(days=3)
    own = (Span(NOW - timedelta(days=10), hole), Span(hole + timedelta(minutes=1), NOW))
    filled = missing_logs.with_accepted(Coverage((SourceCoverage("logs", own),)), {"logs": [days_ago((10, 60))]})
    [doubt] = missing_logs.doubts(filled, NOW, UTC)
    assert doubt.gaps == (Span(hole, hole + timedelta(minutes=1)),)
