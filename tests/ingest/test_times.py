from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from governance.engine.usage.times import MAX_SLICES, MAX_TEXT, Tally, Times, combined

MIDNIGHT = datetime(2027, 1, 4, tzinfo=UTC)
MOMENT = st.integers(0, 86_399_999)


def tally(moments):
    first, last = (MIDNIGHT + timedelta(milliseconds=each) for each in (min(moments), max(moments)))
    return Tally(len(moments), first, last, str(Times.of(moments)))


@given(st.lists(MOMENT, min_size=1, max_size=400))
def test_times_keep_their_total_and_survive_being_written(moments):
    times = Times.of(moments)
    assert Times.parse(str(times)) == times
    assert times.total == len(moments) and len(str(times)) <= MAX_TEXT


@given(st.lists(st.sets(st.sampled_from(range(0, MAX_SLICES * 1000, 1000)), min_size=1), min_size=1, max_size=5))
def test_any_logs_of_a_reader_with_few_reads_count_each_once(logs):
    assert combined(map(tally, logs)).reads == len(set().union(*logs))


@given(st.integers(1, 4_999))
def test_a_busy_readers_rotated_files_add_up_exactly(cut):
    day = range(0, 85_000_000, 17_000)
    assert combined([tally(day[cut:]), tally(day[:cut])]).reads == 5_000


@given(st.integers(1, 4_000), st.integers(130, 900))
def test_a_busy_readers_exports_that_overlap_by_half_an_hour_count_each_read_once(start, overlap):
    day = range(0, 85_000_000, 17_000)
    assert combined([tally(day[: start + overlap]), tally(day[start:])]).reads == 5_000


@given(st.text("0123456789 -x", max_size=30))
def test_any_text_is_times_or_a_value_error(text):
    try:
        times = Times.parse(text)
    except ValueError:
        return
    assert (times | times).total == times.total
