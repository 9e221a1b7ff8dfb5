"""What one sync finds on each platform, through its maker's driver."""

import logging
from datetime import timedelta
from logging.handlers import BufferingHandler
from typing import NamedTuple

import pytest

from governance.connectors.base import Fetched
from governance.engine.usage.results import Evidence
from governance.engine.usage.sql.own import has_own_comment, with_own_comment
from tests.connectors.helpers import assert_covered, evidence, reads
from tests.connectors.warehouses.helpers import AMOUNT, USER_ID, ago, syncs_of
from tests.connectors.warehouses.stand_ins import shop

# Redshift's first piece ends with the space before FROM, and its second inside the table's name.
LONG = "SELECT 1 AS a".ljust(3_999, "a") + " FROM (SELECT 1 AS b".ljust(3_985, "b") + ") x, sales.orders"
DELAYS = {"snowflake": 60, "bigquery": 15, "databricks": 120, "redshift": 15}  # minutes


class First(NamedTuple):
    fetched: Fetched
    began: object
    logged: str


@pytest.fixture(scope="module")
def first(shared_warehouse):
    ran, began = shared_warehouse.ran, ago(days=6)
    ran("finance", USER_ID, began)
    ran("finance", f"{USER_ID} WHERE user_id = 'ann@example.com'", ago(days=1))
    ran("bi", "SELECT buyer\nFROM sales.buyers -- a view", ago(days=1))
    ran("ml", "SELECT sales.turnover()", ago(days=1))
    ran("long", f"{LONG} WHERE user_id = '1'", ago(days=1))
    ran("forewarn", with_own_comment(AMOUNT), ago(days=1))
    ran("forewarn", AMOUNT, ago(hours=20))  # someone else, with the same login
    ran("recent", AMOUNT, ago(minutes=5))
    root, handler = logging.getLogger(), BufferingHandler(10**6)
    level = root.level
    root.addHandler(handler)
    root.setLevel(logging.DEBUG)
    try:
        fetched = syncs_of(shared_warehouse)()
    finally:
        root.removeHandler(handler)
        root.setLevel(level)
    return First(fetched, began, "\n".join(record.getMessage() for record in handler.buffer))


def test_it_names_the_readers_of_past_days(first):
    assert reads(first.fetched) == {
        ("finance", "orders.user_id"): 2,
        ("bi", "orders.user_id"): 1,
        ("ml", "orders.id"): 1,
        ("ml", "orders.amount"): 1,
        ("long", "orders.user_id"): 1,
        ("forewarn", "orders.amount"): 1,
    }
    assert all(row.times for row in first.fetched.result.rows)
    assert first.fetched.result.unclear == ()


def test_it_covers_the_time_from_the_first_query_and_stops_short_of_the_delay(first, shared_warehouse):
    result = first.fetched.result
    assert_covered(first.fetched)  # the five quiet days too
    assert (result.span.start, result.platform, first.fetched.has_more) == (
        first.began,
        shared_warehouse.dialect,
        False,
    )
    lag = first.began + timedelta(days=6) - result.span.end
    assert round(lag / timedelta(minutes=5)) * 5 == DELAYS[shared_warehouse.dialect]


def test_a_long_query_is_read_whole(first):
    assert evidence(first.fetched)["long", "orders.user_id"] is Evidence.NAMED


def test_the_catalog_holds_tables_views_and_routines_with_what_they_read(first):
    listed = {(each.database.lower(), each.name.lower()): each.kind for each in first.fetched.relations}
    tables = {("shop", name.lower()): "table" for name in shop.TABLES}
    assert listed == {**tables, ("shop", "buyers"): "view"}
    objects = {key.location.name: definition for key, definition in first.fetched.result.dump.objects.items()}
    assert ("user_id",) in {use.column for use in objects["buyers"].uses}
    assert ("amount",) in {use.column for use in objects["turnover"].uses}
    assert shop.ODD_TABLE.lower() in objects


def test_no_secret_and_no_query_text_is_logged_or_kept(first):
    for shown in (first.logged, repr(first.fetched)):
        assert not [text for text in ("ann@example.com", "s3cret", "PRIVATE KEY", "granted") if text in shown]


def test_it_sends_only_queries_and_marks_them_as_its_own(first, shared_warehouse):
    sent = getattr(shared_warehouse, "sent", ())  # Redshift's stand-in is a real server, and keeps no list.
    assert {sql.split()[0] for sql in sent} <= {"SELECT"}
    assert all(map(has_own_comment, sent))
