from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from governance.engine.usage.marks import MAX_TEXT, Likeness, Marks

START = datetime(2027, 1, 4, tzinfo=UTC)


def statements(seed, count, seconds=86_400):
    luck = Random(seed)
    times = sorted(START + timedelta(seconds=luck.uniform(0, seconds)) for _ in range(count))
    return [(at, "bi", "SELECT 1") for at in times]


def marks(rows):
    taken = Marks()
    for row in rows:
        taken.add(*row)
    assert len(str(taken)) <= MAX_TEXT
    return Marks.parse(str(taken))


@pytest.mark.parametrize("count", [30, 3_000])
def test_overlapping_exports_of_one_server_are_alike_in_any_order_and_with_late_rows(count):
    rows = statements(1, count)
    earlier = [row for number, row in enumerate(rows[: count * 2 // 3]) if number % 10]
    assert marks(earlier).compare(marks(reversed(rows[count // 3 :]))) is Likeness.SAME


@pytest.mark.parametrize(("ours", "theirs"), [(30, 30), (3_000, 3_000), (10_000, 20)])
def test_two_servers_differ_however_busy_each_is(ours, theirs):
    assert marks(statements(1, ours)).compare(marks(statements(2, theirs))) is Likeness.DIFFERENT


def test_rotated_files_and_a_log_that_fills_a_gap_say_nothing_of_each_other():
    rows = statements(1, 3_000)
    assert marks(rows[:1_000]).compare(marks(rows[1_000:])) is Likeness.UNKNOWN
    assert marks(rows[:1_000] + rows[2_000:]).compare(marks(rows[1_000:2_000])) is Likeness.UNKNOWN


def test_a_log_read_in_two_parts_has_the_same_marks():
    rows = statements(1, 3_000)
    assert marks(rows[:1_000]) | marks(rows[1_000:]) == marks(rows)
