import json

import pytest

from tests.engine.usage.helpers import generic, scan_one

SQL = "SELECT amount FROM sales.orders"
DBT = '/* {"app": "dbt", "dbt_version": "1.9.0", "node_id": "model.shop.%s"} */'


def tagged(log):
    return {row.tags: row.count for row in scan_one(log).rows}


@pytest.mark.parametrize("dialect", ["postgres", "snowflake"])
@pytest.mark.parametrize("layout", ["{tag}\n{sql}", "{sql}\n{tag};"])
def test_one_query_splits_by_its_tag_whether_that_comes_first_or_last(dialect, layout):
    queries = [layout.format(sql=SQL, tag=DBT % model) for model in ("sales_1", "sales_2", "sales_1")]
    assert tagged(generic(SQL, *queries, dialect=dialect)) == {
        (): 1,
        ("dbt:model.shop.sales_1",): 2,
        ("dbt:model.shop.sales_2",): 1,
    }


def test_comments_that_differ_only_inside_their_quotes_are_told_apart():
    pairs = [("orders", 1), ("orders", 2), ("refunds", 3)]
    log = generic(*(f"{SQL} /*controller='{name}',traceparent='00-{trace}'*/" for name, trace in pairs))
    assert tagged(log) == {("sqlcommenter:controller=orders",): 2, ("sqlcommenter:controller=refunds",): 1}


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("nightly", ("query_tag:nightly",)),
        ("nightly_2027-01-05T09:30:00Z", ("query_tag:nightly",)),
        (json.dumps({"job": "nightly", "user": "someone", "run_id": 7}), ("query_tag:job=nightly",)),
        (json.dumps({"app": "dbt", "node_id": "model.shop.revenue"}), ("dbt:model.shop.revenue",)),
        ("someone@example.com", ()),
        ("default", ()),
    ],
)
def test_a_warehouses_query_tag_keeps_only_what_names_a_job(tag, expected):
    assert tagged(generic(SQL, query_tag=tag)) == {expected: 1}


def test_a_comment_inside_a_string_is_no_tag():
    assert tagged(generic(f"{SQL} WHERE '{DBT % 'revenue'}' > ''")) == {(): 1}
