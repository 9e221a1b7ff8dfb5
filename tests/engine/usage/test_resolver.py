import json

import pytest

from governance.engine.usage.catalog import Catalog
from governance.engine.usage.openlineage import read_event
from tests.engine.usage.helpers import cases, contract, orders, reads, shop

LINES = {"name": "lines", "logicalType": "array", "items": {"properties": [{"name": "sku"}, {"name": "qty"}]}}
ADDRESS = {"name": "address", "logicalType": "object", "properties": [{"name": "city"}, {"name": "zip"}]}
CARTS = [{"name": "carts", "properties": [LINES, ADDRESS]}]


@pytest.mark.parametrize("case", cases("queries.jsonl"), ids=lambda case: case["id"])
def test_every_read_is_found_and_any_other_is_only_possible(case):
    found = reads(case["sql"])
    assert set(case["reads"]) <= found.keys()
    assert {found[field] for field in found.keys() - set(case["reads"])} <= {"possible"}


@pytest.mark.parametrize("case", cases("warehouse-queries.jsonl"), ids=lambda case: case["sql"])
def test_a_warehouse_read_is_found(case):
    assert "sales.orders.legacy_status" in reads(case["sql"], case["dialect"], path=None)


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("mysql", "SELECT `amount` FROM sales.orders # don't\nWHERE status = 'it\\'s'", orders("amount", "status")),
        ("mysql", "USE archive; SELECT amount FROM orders", {"archive.orders.amount": "named"}),
        ("bigquery", "IF (SELECT max(amount) FROM sales.orders) > 1 THEN SELECT 1; END IF", orders("amount")),
        ("snowflake", "EXECUTE IMMEDIATE 'SELECT amount FROM sales.orders'", orders("amount")),
        ("postgres", "DO $$ DECLARE n int; BEGIN SELECT amount INTO n FROM orders; END $$", orders("amount")),
        ("postgres", "CREATE TABLE scratch.t AS SELECT amount FROM orders WITH NO DATA", orders("amount")),
        ("postgres", "EXPLAIN ANALYZE SELECT amount AS a FROM orders", orders("amount")),
        ("postgres", "COPY (SELECT amount FROM orders) TO STDOUT", orders("amount")),
        ("postgres", "COPY orders FROM STDIN; VACUUM orders; GRANT SELECT ON orders TO x", {}),
        ("postgres", "SELECT amount FROM (SELECT * FROM orders) s", orders(evidence="star") | orders("amount")),
        ("postgres", "SELECT amount FROM sales.orders\0", orders(evidence="possible")),
        ("postgres", "SELECT ((( FROM sales.orders", orders(evidence="possible")),
        ("postgres", "SELECT table_to_xml('sales.orders', true, true, '')", orders(evidence="possible")),
    ],
)
def test_each_kind_of_statement_gives_its_evidence(dialect, sql, expected):
    assert reads(sql, dialect) == expected


@pytest.mark.parametrize(
    ("dialect", "sql", "field"),
    [
        ("bigquery", "SELECT l.sku FROM carts, UNNEST(lines) l", "lines[].sku"),
        ("bigquery", "SELECT 1 FROM carts, UNNEST(lines) l", "lines"),
        ("snowflake", "SELECT f.value:sku FROM carts, LATERAL FLATTEN(input => lines) f", "lines[].sku"),
        ("databricks", "SELECT lines.sku FROM carts", "lines[].sku"),
        ("postgres", "SELECT address ->> 'city' FROM carts", "address.city"),
        ("postgres", "SELECT address, (address).city FROM carts", "address"),
    ],
)
def test_a_nested_read_is_the_deepest_contracted_path(dialect, sql, field):
    catalog = Catalog.build([("shop", 1, contract("shop", CARTS))])
    assert reads(sql, dialect, catalog=catalog) == {f"shop.carts.{field}": "named"}


def test_views_are_followed_in_whatever_order_they_are_given():
    views = ["CREATE VIEW s.b AS SELECT a FROM s.a; CREATE VIEW s.a AS SELECT amount AS a FROM sales.orders"]
    assert reads("SELECT a FROM s.b", views=views) == orders("amount")


def test_a_catalog_survives_json():
    catalog = Catalog.from_json(json.loads(json.dumps(shop().to_json())))
    assert reads("SELECT * FROM orders", catalog=catalog) == orders(evidence="star")


def test_a_lineage_input_is_possible_unless_its_columns_are_given():
    source = {"namespace": "postgres://db", "name": "shop.sales.orders"}
    event = {"eventTime": "2027-01-05T09:30:00Z", "run": {"runId": "1"}, "job": {"name": "etl"}, "inputs": [source]}
    assert {read.evidence for read in read_event(event, shop()).reads} == {"possible"}
    event["outputs"] = [{"facets": {"columnLineage": {"dataset": [source | {"field": "amount"}]}}}]
    assert read_event(event, shop()).reads == (("sales", 1, "orders.amount", "named"),)
