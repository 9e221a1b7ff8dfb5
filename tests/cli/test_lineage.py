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
            (tmp_path / "sql" / name).parent.mkdir(parents=True, exist_ok=True)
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


VIEW = "CREATE VIEW v AS SELECT user_id AS b FROM sales.orders;"
EVERYTHING = "CREATE VIEW v AS SELECT * FROM sales.orders"
NAMESAKES = {
    "a file": ({"orders.sql": "SELECT 1 AS id FROM x", "v.sql": EVERYTHING}, {("v", "user_id", "value")}),
    "a narrower copy": (
        {"a.sql": "CREATE TABLE orders AS SELECT id FROM sales.orders", "v.sql": EVERYTHING},
        {("v", "user_id", "value")},
    ),
    "older DDL": ({"a.sql": "CREATE TABLE sales.orders (id int)", "v.sql": EVERYTHING}, {("v", "user_id", "value")}),
    "what is made from the bare name": (
        {"a.sql": "CREATE VIEW stg.orders AS SELECT user_id AS id FROM orders; CREATE VIEW v AS SELECT id FROM orders"},
        {("stg.orders", "id", "value")},
    ),
    "a bare name that may mean either": (
        {"a.sql": STAGING, "v.sql": "CREATE VIEW v AS SELECT user_id FROM orders"},
        {("staging.orders", "user_id", "value"), ("v", "user_id", "possible")},
    ),
    "a dropped scratch table": (
        {
            "a.sql": "CREATE TABLE tmp.orders AS SELECT 1 AS user_id FROM x;"
            "CREATE TABLE v AS SELECT user_id FROM orders; DROP TABLE tmp.orders"
        },
        {("v", "user_id", "value")},
    ),
}


@pytest.mark.parametrize("name", NAMESAKES)
def test_a_contracted_table_is_told_from_its_namesakes(lineage, name):
    files, expected = NAMESAKES[name]
    assert ends(lineage(files, "--json")) == expected


@pytest.mark.parametrize(
    "script",
    [
        f"\\set ON_ERROR_STOP on\n{VIEW}",
        f"-- migrate:up\n{VIEW}\n-- migrate:down\nDROP VIEW v;",
        "CREATE VIEW ${target}.v AS SELECT user_id AS b FROM ${source}.orders",
        "CREATE VIEW v AS SELECT user_id AS b FROM :source.orders WHERE id > :'least'",
        "INSERT INTO v SELECT user_id FROM sales.orders; CREATE TABLE v (b int)",
        f"GRANT SELECT,\nUPDATE ON t TO x; WITH a AS (SELECT 1)\nINSERT INTO t SELECT * FROM a;\n{VIEW}",
    ],
)
def test_a_script_is_read_as_people_write_it(lineage, script):
    result = lineage({"a.sql": script}, "--json")
    assert (result.exit_code, ends(result)) == (0, {("v", "b", "value")})


@pytest.mark.parametrize("first", ["DROP VIEW IF EXISTS v", "CREATE TABLE t (a int)", "SET search_path TO x"])
def test_a_missing_semicolon_hides_no_statement(lineage, first):
    result = lineage({"a.sql": f"{first}\n{VIEW}"})
    assert (result.exit_code, "End it with a semicolon" in result.stderr) == (2, True)


def test_a_temporary_table_that_another_file_reads_is_followed(lineage):
    files = {"a.sql": "CREATE TABLE v AS TABLE t", "b.sql": "CREATE TEMP TABLE t AS SELECT user_id FROM sales.orders"}
    assert ends(lineage(files, "--json")) == {("t", "user_id", "value"), ("v", "user_id", "value", "t")}


@pytest.mark.parametrize(("column", "expected"), [("user_id", {("v", None, "possible")}), ("id", set())])
def test_what_a_function_reads_may_feed_its_callers(lineage, column, expected):
    inner = f"CREATE FUNCTION f() RETURNS SETOF int AS $$ BEGIN RETURN QUERY SELECT {column} FROM sales.orders; END $$"
    files = {
        "a.sql": "CREATE VIEW v AS SELECT g()",
        "b.sql": "CREATE FUNCTION g() RETURNS int RETURN f()",
        "c.sql": inner,
    }
    assert ends(lineage(files, "--json")) == expected


@pytest.mark.parametrize(("column", "expected"), [("user_id", {("t", None, "possible")}), ("id", set())])
def test_what_passes_through_a_variable_is_possible(lineage, column, expected):
    loop = f"FOR r IN SELECT {column} AS x FROM sales.orders LOOP INSERT INTO t (a) VALUES (r.x); END LOOP"
    assert ends(lineage({"a.sql": f"DO $$ DECLARE r record; BEGIN {loop}; END $$"}, "--json")) == expected


def test_a_procedure_in_another_language_is_named_if_it_writes(lineage):
    body = "run(`INSERT INTO t SELECT user_id FROM sales.orders`)"
    files = {"a.sql": f"CREATE PROCEDURE p() RETURNS FLOAT LANGUAGE JAVASCRIPT AS $$ {body} $$"}
    result = lineage(files, "--json", "--dialect", "snowflake")
    assert (result.exit_code, ends(result)) == (2, {("t", None, "possible")})


def test_redshifts_temporary_tables_are_passed_by(lineage):
    script = "CREATE TABLE #t AS SELECT user_id AS b FROM sales.orders; CREATE TABLE v AS SELECT * FROM #t"
    assert ends(lineage({"a.sql": script}, "--json", "--dialect", "redshift")) == {("v", "b", "value")}


def test_a_dbt_project_in_a_folder_is_read_with_the_scripts_beside_it(lineage):
    files = {
        "dbt/dbt_project.yml": "name: shop",
        "dbt/models/m.sql": "SELECT user_id FROM {{ source('sales', 'orders') }}",
        "dbt/target/manifest.json": manifest(m=model("m", "SELECT user_id FROM sales.orders"))["manifest.json"],
        "report.psql": "CREATE VIEW v AS SELECT user_id AS b FROM marts.m JOIN other ON true",
    }
    result = lineage(files, "--json")
    assert (result.exit_code, ends(result)) == (0, {("marts.m", "user_id", "value"), ("v", "b", "value", "marts.m")})
    assert lineage({"bad.sql": "CREATE VIEW w AS SELECT (x FROM marts.m"}).exit_code == 2


def test_a_python_model_is_possible_and_is_mentioned_only_where_a_contract_reaches_it(lineage):
    python = {"language": "python"}
    files = manifest(a=model("a", "x", parents=["source.orders"]) | python, b=model("b", "x") | python)
    result = lineage(files, "--json")
    assert (result.exit_code, ends(result)) == (0, {("marts.a", None, "possible")})
    assert ("models/a.sql" in result.stderr, "models/b.sql" in result.stderr) == (True, False)
