from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from governance.connectors.warehouses import paging
from governance.engine.deprecations.coverage import Span, union

START = datetime(2027, 1, 1, tzinfo=UTC)


class Listed:
    def __init__(self, ends):
        self.ends = sorted(ends)

    def within(self, span):
        return [end for end in self.ends if span.start <= end < span.end]

    def first_end(self, span):
        return min(self.within(span), default=None)

    def nth_end(self, span, skipped, *, newest_first):
        return next(iter(sorted(self.within(span), reverse=newest_first)[skipped:]), None)


@given(
    ends=st.lists(st.tuples(st.integers(0, 60), st.sampled_from([0, 400, 1_000])), max_size=30),
    steps=st.lists(st.integers(0, 20), min_size=1, max_size=12),
)
def test_however_syncs_fall_each_query_is_read_once_and_no_time_is_skipped(ends, steps):
    history = Listed(START + timedelta(minutes=10 * step, microseconds=more) for step, more in ends)
    now, position, spans, has_more = START + timedelta(hours=5), None, [], True
    with patch.object(paging, "PAGE", 2):
        while steps or has_more:
            now += timedelta(minutes=10 * steps.pop()) if steps else timedelta()
            page = paging.next_page(history, position, Span(START, now), timedelta(days=40), "same")
            position, has_more = paging.Position.of(page.after.as_cursor()), page.has_more
            spans += [page.span] if page.span else []

    assert sorted(end for span in spans for end in history.within(span)) == history.within(Span(START, now))
    assert [span.end for span in union(spans)] in ([], [now])
