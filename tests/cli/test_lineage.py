import json

import pytest
from click.testing import CliRunner

from governance.cli import main

CONTRACT = {
    "apiVersion": "v3.1.0",
    "kind": "DataContract",
    "id": "orders",
    "version": "1.0.0",
    "status": "active",
    "servers": [{"server": "prod", "type": "postgres", "schema": "sales"}],
    "schema": [{"name": "orders", "properties": [{"name": "id"}, {"name": "user_id"}]}],
}
STAGING = "CREATE VIEW staging.orders AS SELECT * FROM sales.orders;"
REVENUE = "CREATE TABLE marts.revenue AS SELECT user_id AS buyer FROM staging.orders JOIN other ON true;"


@pytest.fixture
def lineage(tmp_path):
    (tmp_path / "orders.yaml").write_text(json.dumps(CONTRACT))
    (tmp_path / "sql").mkdir()

    def run(files, *options, field="orders.user_id"):
        for name, text in files.items():
            (tmp_path / "sql" / name).write_text(text)
        paths = [str(tmp_path / "sql"), "--contracts", str(tmp_path / "orders.yaml")]
        return CliRunner().invoke(main, ["lineage", *paths, "--field", field, *options], catch_exceptions=False)

    return run


def ends(result):
    return {
        (edge["table"], edge["column"], edge["kind"], *edge["through"]) for edge in json.loads(result.stdout)["edges"]
    }


def model(name, code, materialized="table", parents=()):
    node = {"resource_type": "model", "name": name, "original_file_path": f"models/{name}.sql", "compiled_code": code}
    return node | {
        "relation_name": f'"shop"."marts"."{name}"',
        "config": {"materialized": materialized},
        "depends_on": {"nodes": parents},
    }


def manifest(**nodes):
    sources = {
        "source.orders": {"resource_type": "source", "name": "orders", "relation_name": '"shop"."sales"."orders"'}
    }
    return {"manifest.json": json.dumps({"metadata": {"adapter_type": "postgres"}, "nodes": nodes, "sources": sources})}


@pytest.mark.parametrize("files", [{"a.sql": REVENUE, "b.sql": STAGING}, {"a.sql": REVENUE + STAGING}])
def test_every_hops_end_is_given_whatever_the_order(lineage, files):
    result = lineage(files, "--json")
    about = {"contract": "orders", "field": "orders.user_id", "kind": "value"}
    edges = [
        about | {"table": "staging.orders", "column": "user_id", "through": []},
        about | {"table": "marts.revenue", "column": "buyer", "through": ["staging.orders"]},
    ]
    assert (result.exit_code, json.loads(result.stdout)) == (0, {"unparsed": 0, "edges": edges})


def test_the_text_is_a_tree(lineage):
    files = {"a.sql": STAGING, "buyers.sql": "SELECT count(*) AS n FROM staging.orders GROUP BY user_id"}
    assert lineage(files).stdout == "orders.user_id (orders)\n  -> staging.orders.user_id\n    -> buyers  (rows)\n"


def test_two_files_do_not_share_a_temporary_table(lineage):
    script = "CREATE TEMP TABLE t AS SELECT {} AS x FROM sales.orders; INSERT INTO {} SELECT x FROM t;"
    files = {"a.sql": script.format("user_id", "a"), "b.sql": script.format("id", "b")}
    files["z.sql"] = "DROP TABLE IF EXISTS a; CREATE TABLE a (p int); CREATE TABLE b (q int);"
    assert ends(lineage(files, "--json")) == {("a", "p", "value")}


def test_a_cycle_ends(lineage):
    script = "INSERT INTO a (x) SELECT user_id FROM sales.orders;"
    script += "INSERT INTO b (y) SELECT x FROM a; INSERT INTO a (x) SELECT y FROM b"
    assert ends(lineage({"a.sql": script}, "--json")) == {("a", "x", "value"), ("b", "y", "value", "a")}


def test_a_table_that_is_defined_twice_has_the_edges_of_both_and_a_warning(lineage):
    script = "CREATE TABLE t AS SELECT user_id AS {} FROM sales.orders"
    result = lineage({"a.sql": script.format("x"), "b.sql": script.format("y")}, "--json")
    assert (result.exit_code, ends(result)) == (0, {("t", "x", "value"), ("t", "y", "value")})
    assert "b.sql:1: t is defined twice" in result.stderr


def test_a_file_that_rebuilds_a_table_replaces_its_edges(lineage):
    script = "CREATE VIEW v AS SELECT user_id AS x FROM sales.orders;"
    script += "CREATE OR REPLACE VIEW v AS SELECT id AS x FROM sales.orders"
    result = lineage({"a.sql": script}, "--json")
    assert (ends(result), result.stderr) == (set(), "")


@pytest.mark.parametrize(
    "bad",
    [
        "CREATE TABLE t AS SELECT (user_id FROM sales.orders",
        "CREATE TABLE t AS SELEC user_id FORM sales.orders",
        "SELEC user_id FORM staging.orders",
        "COMMENT ON TABLE t IS 'open; CREATE TABLE t AS SELECT user_id FROM sales.orders",
        "SELECT * FROM {{ ref('x') }}",
    ],
)
def test_a_file_that_may_use_a_contract_and_is_not_understood_is_named(lineage, bad):
    result = lineage({"a.sql": STAGING, "bad.sql": f"-- first\n{bad}"}, "--json")
    assert (result.exit_code, json.loads(result.stdout)["unparsed"]) == (2, 1)
    assert "bad.sql:2: " in result.stderr


def test_a_broken_file_about_other_tables_is_no_obstacle(lineage):
    result = lineage({"a.sql": STAGING, "bad.sql": "CREATE TABLE t AS SELECT (x FROM other.things"})
    assert (result.exit_code, result.stderr) == (0, "")


def test_a_field_that_no_contract_has_is_refused(lineage):
    result = lineage({"a.sql": STAGING}, field="orders.nope")
    assert (result.exit_code, "No contract has the field orders.nope" in result.stderr) == (2, True)


def test_a_manifest_is_followed_through_its_compiled_sql(lineage):
    code = 'WITH __dbt__cte__e AS (SELECT user_id u FROM "shop"."sales"."orders") SELECT u AS buyer FROM __dbt__cte__e'
    files = manifest(e=model("e", "SELECT user_id u FROM sales.orders", "ephemeral"), m=model("m", code))
    assert ends(lineage(files, "--json")) == {("marts.m", "buyer", "value")}


def test_a_manifest_with_no_compiled_sql_does_not_look_like_no_lineage(lineage):
    result = lineage(manifest(m=model("m", None, parents=["source.orders"])), "--json")
    assert (result.exit_code, ends(result)) == (2, {("marts.m", None, "possible")})
    assert "models/m.sql: The manifest has no compiled SQL" in result.stderr


@pytest.mark.slow
def test_a_chain_deeper_than_the_recursion_limit_is_followed(lineage):
    views = [f"CREATE VIEW v{number + 1} AS SELECT x FROM v{number};" for number in reversed(range(1_200))]
    files = {"a.sql": "\n".join([*views, "CREATE VIEW v0 AS SELECT user_id AS x FROM sales.orders"])}
    assert lineage(files).stdout.endswith("-> v1200.x\n")
