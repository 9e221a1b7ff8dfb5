"""Which runs are one job's, and runs that are split between two pushes."""

import csv
import io

import pytest

from tests.lineage.helpers import fed
from tests.support.orders import ago
from tests.usage.logs import upload

BUYER, FIXED, OTHER = (
    f"INSERT INTO marts.r (k, who) SELECT {columns} FROM public.orders"
    for columns in ("id, user_id", "id, account_id", "total, note")
)
WHO = ["marts.r.who"]


@pytest.fixture
def push(orders, owner):
    """Each statement with how many hours ago it ran, in a log with no sessions."""

    def send(*statements, login="etl"):
        text = io.StringIO()
        rows = [(ago(hours=hours).isoformat(), login, query) for hours, query in statements]
        csv.writer(text).writerows([("time", "user", "query"), *rows])
        assert not upload(owner, text.getvalue().encode()).error

    return send


def test_a_fixed_statement_replaces_the_old_one_at_once(push, orders):
    push((9, BUYER), (8, BUYER))
    push((7, FIXED))
    assert (fed(orders), fed(orders, "account_id")) == ([], WHO)


def test_statements_that_fill_different_columns_are_two_jobs(push, orders):
    push((9, BUYER), (8, "INSERT INTO marts.r (k, spent) SELECT id, total FROM public.orders"))
    assert (fed(orders), fed(orders, "total")) == (WHO, ["marts.r.spent"])


def test_a_statement_that_loses_a_column_is_still_one_job(push, orders):
    push((9, BUYER), (8, "INSERT INTO marts.r (k) SELECT id FROM public.orders"))
    assert (fed(orders), fed(orders, "id")) == ([], ["marts.r.k"])


def test_a_statement_that_gains_a_column_is_still_one_job(push, orders):
    wider = "INSERT INTO marts.r (k, who, spent) SELECT id, {}, total FROM public.orders"
    push((9, BUYER), (8, wider.format("user_id")), (7, wider.format("account_id")))
    assert fed(orders) == []


@pytest.mark.parametrize("step", [1, -1])
def test_statements_that_take_turns_are_two_jobs_and_a_fix_replaces_only_its_own(push, orders, step):
    for run in [(9, BUYER), (8, OTHER), (7, BUYER), (6, OTHER)][::step]:
        push(run)
    assert (fed(orders), fed(orders, "note")) == (WHO, WHO)
    push((5, FIXED))
    assert (fed(orders), fed(orders, "note")) == ([], WHO)


def test_a_fix_that_may_be_of_either_job_replaces_neither_until_one_runs_again(push, orders):
    note = BUYER.replace("user_id", "note")
    push((9, BUYER), (8, note), (7, BUYER), (6, note), (5, FIXED))
    assert (fed(orders), fed(orders, "note")) == (WHO, WHO)
    push((4, note))
    assert (fed(orders), fed(orders, "note")) == ([], WHO)


def test_two_jobs_stay_two_though_the_table_is_emptied_before_each_round(push, orders):
    push(*((start - hours, sql) for start in (9, 5) for hours, sql in enumerate(["TRUNCATE marts.r", BUYER, OTHER])))
    assert fed(orders) == WHO


STAGE = "CREATE TEMP TABLE t AS SELECT id, user_id AS u FROM public.orders"
FILL = "INSERT INTO marts.r (k, who) SELECT id, u FROM t"


@pytest.mark.parametrize("step", [1, -1])
def test_a_temporary_table_is_followed_from_one_push_into_another_until_the_job_is_fixed(push, orders, step):
    for run in [(9, STAGE), (8.9, FILL)][::step]:
        push(run)
    assert fed(orders) == WHO
    push((5, STAGE.replace("user_id", "account_id")), (4.9, FILL))
    assert (fed(orders), fed(orders, "account_id")) == ([], WHO)


def test_another_logins_temporary_table_feeds_nothing(push, orders):
    push((9, STAGE), login="someone")
    push((8.9, FILL))
    assert fed(orders) == []


@pytest.mark.parametrize("end", ["DROP TABLE t", "TRUNCATE t"])
@pytest.mark.parametrize("cut", [0, 1])
def test_a_staging_table_that_is_emptied_after_use_is_passed_by(push, orders, end, cut):
    run = [(9, STAGE.replace("TEMP ", "")), (8.9, FILL), (8.8, end)]
    for part in filter(None, (run[:cut], run[cut:])):
        push(*part)
    assert fed(orders) == WHO


def test_a_dbt_build_is_found_when_its_rename_was_pushed_first(push, orders):
    push((8.9, "ALTER TABLE marts.r__dbt_tmp RENAME TO r"))
    push((9, "CREATE TABLE marts.r__dbt_tmp AS SELECT user_id AS who FROM public.orders"))
    assert "marts.r.who" in fed(orders)
