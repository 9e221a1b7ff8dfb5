"""The short cuts that an upload takes give what the engine's own types give."""

from datetime import UTC, datetime, timedelta
from functools import reduce
from operator import or_

import pytest
from hypothesis import given
from hypothesis import strategies as st

from governance.engine.deprecations.read_history import Days, ReadHistory
from governance.engine.usage.times import Tally, Times, total_of
from governance.services.ingest.summaries import NO_READS, with_reads

moments = st.integers(0, 80).map(lambda n: datetime(2027, 1, 1, tzinfo=UTC) + timedelta(hours=12 * n))
reads = st.tuples(moments, st.sampled_from(["named", "star", "possible"]))
batches = st.lists(reads, min_size=1).map(lambda each: {(at.date(), how): Tally(1, at, at) for at, how in each})


@given(st.lists(batches, min_size=1, max_size=4))
def test_a_summary_is_the_join_of_its_readings(uploads):
    readings = [
        ReadHistory(tally.last_at, tally.last_at if how == "named" else None, how, Days(day))
        for daily in uploads
        for (day, how), tally in daily.items()
    ]
    *latest, first, days = reduce(with_reads, uploads, NO_READS)
    assert ReadHistory(*latest, Days.from_bytes(first, days)) == reduce(or_, readings)


@given(st.lists(st.integers(0, 86_399_999), min_size=1, max_size=300))
def test_written_times_add_up_to_their_reads(milliseconds):
    assert total_of(str(Times.of(milliseconds))) == len(milliseconds)


@pytest.mark.parametrize("text", ["0", "0 1", "0 1 1 1", "28 0 1", "0 -1 1", "0 1 1 0 1", "0 one 1"])
def test_times_that_no_scan_writes_are_refused(text):
    with pytest.raises(ValueError):
        total_of(text)
