"""What a log counts and vouches for. An upload and a push share these rules."""

import gzip
from datetime import timedelta

import pytest

from governance.models import Event
from tests.support.orders import ORDERS, ago, register
from tests.usage.logs import log, reads, spans, upload

pytestmark = pytest.mark.usefixtures("clock")


def hours(first, last):
    return [ago(hours=back) for back in range(first, last - 1, -1)]


def test_copies_of_a_log_count_each_read_once(orders, owner):
    whole = log(hours(60, 1))
    for copy in (log(hours(60, 31)), whole, whole, gzip.compress(whole), log(hours(60, 50))):
        assert upload(owner, copy).state == "done"
    assert (reads(), spans(orders)) == (60, ((ago(hours=60), ago(hours=1)),))


@pytest.mark.parametrize("together", [False, True])
def test_exports_whose_windows_overlap_count_each_read_once(orders, owner, together):
    exports = [log(hours(40, 11)), log(hours(60, 21)), log(hours(30, 1)), log(hours(25, 22))]
    for group in [exports] if together else [[each] for each in exports * 2]:
        upload(owner, *group)
    assert reads() == 60


def test_different_reads_in_the_same_hours_all_count(orders, owner):
    upload(owner, log(hours(9, 1)))
    upload(owner, log(at + timedelta(seconds=1) for at in hours(9, 1)))
    upload(owner, log(hours(9, 1)), source="replica")
    assert reads() == 27


def test_a_log_that_starts_like_another_does_not_erase_it(orders, owner):
    upload(owner, log([ago(hours=9), ago(hours=8)]))
    upload(owner, log([ago(hours=9), ago(hours=7)]))
    assert reads() == 3


def test_a_missing_file_leaves_a_gap_unless_the_sender_vouches_for_it(orders, owner):
    rotated = log(hours(9, 7)), log(hours(3, 1))
    upload(owner, *rotated)
    assert spans(orders) == ((ago(hours=9), ago(hours=7)), (ago(hours=3), ago(hours=1)))
    upload(owner, *rotated, start=ago(days=2))
    assert spans(orders) == ((ago(days=2), ago(hours=7)), (ago(hours=3), ago(hours=1)))
    upload(owner, *rotated, start=ago(days=2), end=ago(days=-5))
    assert spans(orders) == ((ago(days=2), ago(days=0)),)


def test_sampled_and_empty_logs_bind_nothing_whatever_the_sender_says(orders, owner):
    claims = {"start": ago(days=40), "end": ago(days=0), "contracts": ["orders"]}
    assert upload(owner, log(hours(9, 1)), sampled=True, **claims).state == "done"
    assert upload(owner, b"", **claims).state == "done"
    assert (reads(), orders.bindings.count()) == (9, 0)


def test_a_log_binds_a_contract_that_it_never_read_only_by_naming_it(orders, owner):
    silent = log(hours(9, 1), query="SELECT 1")
    upload(owner, silent)
    assert not orders.bindings.exists()
    upload(owner, silent, contracts=["orders"])
    assert spans(orders) == ((ago(hours=9), ago(hours=1)),)


def test_a_merely_possible_read_counts_but_binds_nothing(orders, owner):
    upload(owner, log(hours(9, 1), query="SELECT user_id FROM orders WHERE ((("))
    assert (reads(), orders.bindings.count()) == (9, 0)


def test_a_longer_copy_vouches_only_for_the_contracts_that_it_was_searched_for(orders, owner):
    refunds = register(owner, ORDERS.replace("orders", "refunds"))
    both = "SELECT o.user_id, r.total FROM orders o, refunds r"
    upload(owner, log(hours(9, 5), query=both))
    upload(owner, log(hours(9, 1), query=both), contracts=["orders"])
    assert (spans(orders)[0].end, spans(refunds)[0].end) == (ago(hours=1), ago(hours=5))


def test_routine_batches_add_no_event(orders, owner):
    upload(owner, log(hours(9, 5)))
    upload(owner, log(hours(5, 1)))
    actions = Event.objects.filter(action__in=["usage.recorded", "source.bound"]).values_list("action", flat=True)
    assert sorted(actions) == ["source.bound", "usage.recorded"]
