from collections import Counter
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from hypothesis import given, settings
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

    def ends_by_hour(self, span):
        return Counter(end.replace(minute=0, second=0, microsecond=0) for end in self.within(span))


@settings(max_examples=50)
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


@settings(max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 1_200)), max_size=20))
def test_a_query_that_is_listed_late_is_read_and_paging_still_ends(queries):
    """Each ends so many minutes after the start, and is listed so many later."""
    position, read = None, set()
    with patch.object(paging, "PAGE", 2):
        for now in range(60, 1_800, 190):
            ends = [end for end, late in [(0, 0), *queries] if end + late <= now]
            history = Listed(START + timedelta(minutes=end) for end in ends)
            kept, pages = Span(START, START + timedelta(minutes=now)), []
            while not pages or pages[-1].has_more:
                assert len(pages) < 30
                pages.append(paging.next_page(history, position, kept, timedelta(days=40), "same"))
                position = paging.Position.of(pages[-1].after.as_cursor())
            read |= {(end, history.ends.count(end)) for page in pages if page.span for end in history.within(page.span)}

    assert read >= set(Counter(history.ends).items())
    assert [page.span for page in pages] == [Span(kept.end - timedelta(minutes=190), kept.end)]
