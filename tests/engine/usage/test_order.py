"""A log that gives its newest records first."""

from governance.engine.usage.schema.objects import Action
from tests.engine.usage.helpers import counted, generic, scan_one

VIEW = "CREATE VIEW bi.v AS SELECT status FROM sales.orders"


def newest_first(*queries):
    rows = [generic(query, time=f"2027-01-05T09:30:0{second}Z", session="7") for second, query in enumerate(queries)]
    return scan_one("".join(reversed(rows)), dialect="postgres")


def actions(result):
    return [logged.change.action for logged in result.changes]


def test_a_search_path_that_was_set_later_hides_no_read():
    result = newest_first("SET search_path = sales", "SELECT amount FROM orders", "SET search_path = hr")
    assert ("finance", "sales.orders.amount", "possible") in counted(result)


def test_a_drop_that_was_rolled_back_removes_nothing():
    assert actions(newest_first("BEGIN", "DROP VIEW bi.v", "ROLLBACK")) == []


def test_a_view_that_was_made_between_two_transactions_is_kept():
    assert actions(newest_first("BEGIN", "ROLLBACK", VIEW, "BEGIN", "COMMIT")) == [Action.EXTEND]


def test_ddl_that_nothing_undid_counts_in_the_order_in_which_it_ran():
    assert actions(newest_first("BEGIN", f"DROP VIEW bi.v; {VIEW}", "COMMIT")) == [Action.DROP, Action.CREATE]
