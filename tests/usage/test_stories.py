"""From a log's text to what the server believes."""

import pytest

from governance.engine import editing
from governance.models import DailyRead
from governance.services import documents
from governance.services.publishing import proposals, reviews, rollout
from tests.support.orders import ORDERS, ago
from tests.usage.logs import QUERY, log, spans, upload

pytestmark = pytest.mark.usefixtures("clock")
READ = f"statement: {QUERY}"


def stderr(messages):
    """By how many hours ago each was logged."""
    lines = (f"{ago(hours=back):%F %T.%f} UTC [7] finance@shop LOG:  {text}\n" for back, text in messages.items())
    return "".join(lines).encode()


def hours(contract):
    return [tuple(round((ago(hours=0) - at).total_seconds() / 3600) for at in span) for span in spans(contract)]


def test_nobody_can_vouch_for_the_time_while_logging_was_off(orders, owner):
    off, on = (f'parameter "log_statement" changed to "{to}"' for to in ("none", "all"))
    upload(owner, stderr({9: READ, 8: off, 4: on, 3: READ}), start=ago(hours=20), end=ago(hours=1))
    assert hours(orders) == [(20, 8), (4, 1)]


def test_logging_that_stays_off_ends_the_coverage(orders, owner):
    upload(owner, stderr({9: READ, 8: 'parameter "log_statement" changed to "ddl"', 2: "checkpoint starting: time"}))
    assert hours(orders) == [(9, 8)]


def test_a_garbled_stretch_is_a_gap_until_a_whole_copy_arrives(orders, owner):
    before, lost, after = stderr({9: READ, 8: READ}), stderr({6: READ}), stderr({3: READ, 2: READ})
    upload(owner, before + b"\0" * 90 + b"\n" + after)
    assert hours(orders) == [(9, 8), (3, 2)]
    upload(owner, before + lost + after)
    assert hours(orders) == [(9, 2)]


def test_each_of_two_served_majors_gets_the_reads_of_its_own_table(orders, owner):
    moved = editing.relocate_table(editing.rename_field(ORDERS, ("orders", "user_id"), "buyer"), "orders", "orders_v2")
    proposal = proposals.create(
        orders, actor=owner, document=documents.read(moved), submit=True, rollout="side_by_side"
    )
    reviews.approve(proposal, actor=owner)
    rollout.publish(proposal, actor=owner)
    old, new = "SELECT total FROM orders", "SELECT total, buyer FROM orders_v2"
    upload(owner, log([ago(hours=2)], "old", old), log([ago(hours=1)], "new", new))
    assert set(DailyRead.objects.values_list("use__track__major", "use__field", "use__reader__login")) == {
        (1, "orders.total", "old"),
        (2, "orders.total", "new"),
        (2, "orders.buyer", "new"),
    }
