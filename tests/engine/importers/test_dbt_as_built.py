"""What dbt builds, as opposed to what its properties document. tests/cli/gating/test_real_dbt.py runs dbt itself."""

import json
from pathlib import Path

import pytest
import yaml

from governance.engine.changes import compare
from governance.engine.errors import Doubt, InputError
from governance.engine.formats import load, load_each, load_path, load_schema
from governance.engine.formats.dbt.columns import UNKNOWN, Column, Columns
from governance.engine.formats.dbt.selects import selected
from governance.engine.formats.selection import Selection
from governance.engine.gate import held_against
from tests.engine.changes.builders import custom, orders

CASES = yaml.safe_load((Path(__file__).parents[2] / "cases/faults.yaml").read_text())
RAW = Columns((Column("id"), Column("note")))


@pytest.mark.parametrize("case", [each for each in CASES if each.get("format") == "dbt"], ids=lambda case: case["id"])
def test_a_fault_case_is_graded_as_dbt_would_build_it(case):
    old, new = (load(case[side], format="dbt", dialect=case["dialect"]) for side in ("old", "new"))
    assert compare(old, new).grade in case["grade"]


QUERIES = [
    "select id, note as remark, (id)::text as label, cast(note as varchar(5)) from raw",
    "with raw as (select id from raw) select * from raw",
    "with a (x) as (select * from raw), b as (select a.*, 1 as n from a) select b.* from b, raw",
    'select "ID", Lower_Case from (select id as "ID", note as LOWER_CASE from raw) inner_query',
    "select id as first from raw union all select 2 as second",
    "(with a as (select id from raw) select * from a) union select 1",
    "select * from raw a join (select id, 1 as n from raw) b using (id)",
    "select * from (values (1, 2)) as v (a, b)",
    "select count(*), max(id), coalesce(1, 2), lower('A') from raw",
    "select * from raw, lateral (select 1 as n) l",
    "select * from raw, generate_series(1, 2) as g",
    "select 1 + 1, max(id) as most from raw",
]


@pytest.mark.slow
@pytest.mark.parametrize("query", QUERIES)
def test_a_querys_columns_are_postgresqls_or_said_to_be_incomplete(query, postgres):
    with postgres.connect() as connection:
        connection.execute("CREATE TEMP TABLE raw (id int, note text)")
        real = [column.name for column in connection.execute(query).description]
    found = selected(query, "postgres", lambda name: RAW if name == ("raw",) else UNKNOWN)
    names = [column.name for column in found.listed]
    assert found.complete == (query in QUERIES[:-3])
    assert names == real if found.complete else set(names) < set(real)


def model(name="orders", sql="select 1 as id", schema="mart", parents=(), columns=None, **config):
    return {
        "resource_type": "model",
        "name": name,
        "relation_name": f'"shop"."{schema}"."{config.get("alias", name)}"',
        "raw_code": sql,
        "columns": columns or {},
        "config": config,
        "depends_on": {"nodes": [f"model.shop.{parent}" for parent in parents]},
    }


@pytest.fixture
def manifest(tmp_path):
    def write(*models, adapter="postgres", catalog=None, catalog_at="2027-01-02"):
        about = {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json", "adapter_type": adapter}
        about |= {"generated_at": "2027-01-02", "invocation_id": "2027-01-02"}
        nodes = {f"model.shop.{each['name']}": each for each in models}
        (tmp_path / "manifest.json").write_text(json.dumps({"metadata": about, "nodes": nodes}))
        if catalog:
            columns = {name: {"name": name, "type": kind} for name, kind in catalog.items()}
            when = {"generated_at": catalog_at, "invocation_id": catalog_at}
            content = {"metadata": when, "nodes": {"model.shop.orders": {"columns": columns}}}
            (tmp_path / "catalog.json").write_text(json.dumps(content))
        return tmp_path / "manifest.json"

    return write


def rules(contract, path):
    return [change.rule for change in held_against(contract, load_schema(path)).changes]


def doubts(path):
    return [each.message for each in load_schema(path).warnings if isinstance(each, Doubt)]


ID, NOTE = "select 'a'::text as id", orders("name: note")


def test_a_column_that_only_the_sql_lost_is_missing_whatever_the_properties_and_an_old_catalog_say(manifest):
    documented, stored = {"id": {}, "note": {}}, {"id": "text", "note": "text"}
    assert rules(NOTE, manifest(model(sql=ID, columns=documented), catalog=stored)) == ["field-removed"]
    enforced = model(sql=ID, columns=documented, contract={"enforced": True})
    assert rules(NOTE, manifest(enforced)) == ["field-removed"]


def test_a_star_is_followed_upstream_and_loses_what_it_excepts(manifest):
    star = model(sql="select * from {{ ref('staging') }}", parents=["staging"])
    assert rules(NOTE, manifest(star, model("staging", f"{ID}, 1 as note"))) == []
    assert rules(NOTE, manifest(star, model("staging", "select 1::int as id"))) == ["type-changed", "field-removed"]
    excepting = model(sql="select * except (note) from unknown", columns={"id": {}, "note": {}})
    assert rules(NOTE, manifest(excepting, adapter="bigquery")) == ["field-removed"]


def test_a_star_is_followed_through_an_ephemeral_model(manifest):
    compiled = 'with __dbt__cte__inner as (select * from "shop"."mart"."staging") select * from __dbt__cte__inner'
    outer = model(parents=["inner"], columns={"note": {}}) | {"compiled_code": compiled}
    inner = model("inner", "select * from {{ ref('staging') }}", parents=["staging"], materialized="ephemeral")
    assert rules(NOTE, manifest(outer, inner, model("staging", ID))) == ["field-removed"]


def test_an_undocumented_column_may_be_required_and_a_documented_one_needs_its_test(manifest):
    required, sql = orders("name: note, required: true"), f"{ID}, 1 as note"
    assert rules(required, manifest(model(sql=sql))) == []
    assert rules(required, manifest(model(sql=sql, columns={"note": {}}))) == ["field-now-optional"]


@pytest.mark.parametrize("sql", ["select {{ columns() }} from raw", "select from from"])
def test_sql_that_cannot_be_read_is_a_doubt_until_a_fresh_catalog_or_an_enforced_contract_answers(manifest, sql):
    assert doubts(manifest(model(sql=sql, columns={"id": {}}, contract={"enforced": True}))) == []
    assert "Run dbt" in doubts(manifest(model(sql=sql, columns={"id": {}})))[0]
    assert doubts(manifest(model(sql=sql), catalog={"id": "text"}, catalog_at="2027-01-01"))
    assert doubts(manifest(model(sql=sql), catalog={"id": "text"})) == []


def test_a_catalog_that_gives_no_sizes_contradicts_none(manifest):
    path = manifest(model(sql="select * from raw"), adapter="snowflake", catalog={"ID": "TEXT", "TOTAL": "NUMBER"})
    assert rules(orders("name: total, logicalType: number, physicalType: 'number(9,2)'"), path) == []
    assert rules(orders("name: total, logicalType: date"), path) == ["type-changed"]
    assert [(each.name, each.logical_type) for each in load_path(path).walk()] == [
        ("id", "string"),
        ("total", "number"),
    ]


@pytest.mark.parametrize(
    ("promised", "built", "found"),
    [
        ({"top": "servers: [{server: p, schema: mart}]"}, {}, []),
        ({"table": "physicalName: mart.orders"}, {"schema": "mart_private"}, ["location-changed"]),
        ({}, {}, []),
        ({}, {"schema": "mart_private", "custom": "private"}, ["location-changed"]),
        ({"table": custom(customSchema="private")}, {"schema": "mart_private", "custom": "private"}, []),
        ({"table": "physicalName: prod.mart.orders"}, {}, []),
        ({"table": "physicalName: prod.mart.orders"}, {"database": "shop"}, ["location-changed"]),
    ],
)
def test_a_model_must_be_built_where_it_is_promised(manifest, promised, built, found):
    node = model(sql=ID, schema=built.get("schema", "mart"), database=built.get("database"))
    node["config"]["schema"] = built.get("custom")
    assert rules(orders(**promised), manifest(node, adapter="snowflake")) == found


def test_namesakes_in_two_schemas_stay_apart(manifest):
    path = manifest(model(sql=ID), model("legacy", "select 1 as other", "public", alias="orders"))
    assert [each.stored_name for each in load_path(path).tables] == ["public.orders", "mart.orders"]
    assert rules(orders(table="physicalName: mart.orders"), path) == []
    sources = "sources: [{name: public, tables: [{name: orders}]}, {name: a, schema: mart, tables: [{name: orders}]}]"
    assert [each.stored_name for each in load(sources).tables] == ["public.orders", "mart.orders"]


@pytest.mark.parametrize(
    ("old", "new", "grade"),
    [
        ({}, {"table": "physicalName: mart.orders"}, "risky"),
        ({"table": "physicalName: mart.orders"}, {"table": "physicalName: shop.mart.orders"}, "risky"),
        ({"table": "physicalName: mart.orders"}, {"table": "physicalName: other.orders"}, "breaking"),
        ({"table": "physicalName: mart.orders"}, {}, "breaking"),
    ],
)
def test_filling_in_a_missing_schema_is_no_break(old, new, grade):
    assert compare(orders(**old), orders(**new)).grade == grade


def test_a_schema_that_the_server_or_the_ddl_already_gave_is_not_missing():
    top = "servers: [{server: p, schema: mart}]"
    assert compare(orders(top=top), orders(top=top, table="physicalName: mart.orders")).grade == "none"
    assert compare(orders(top=top), orders(top=top, table="physicalName: other.orders")).grade == "breaking"
    old, new = (load(f"CREATE TABLE {name} (id int)", format="sql") for name in ("orders", "archive.orders"))
    assert compare(old, new).grade == "breaking"


def test_a_not_null_test_on_a_view_hurts_nobody():
    view = "models: [{name: v, config: {materialized: view}, columns: [{name: a%s}%s]}]"
    tested = view % (", tests: [not_null]", ", {name: b, tests: [not_null]}")
    assert compare(load(view % ("", "")), load(tested)).grade == "safe"


def test_properties_are_read_with_the_sql_beside_them(tmp_path):
    (tmp_path / "schema.yml").write_text("models: [{name: orders, columns: [{name: id}]}]")
    assert rules(NOTE, tmp_path / "schema.yml") == ["field-removed"]
    (tmp_path / "orders.sql").write_text("{{ config(tags=['a']) }} select id, note from {{ ref('raw') }}")
    assert rules(NOTE, tmp_path / "schema.yml") == []


def test_only_the_selected_models_count_against_the_limit(manifest, monkeypatch):
    monkeypatch.setattr("governance.engine.limits.MAX_FIELDS", 3)
    path = manifest(*(model(name, f"{ID}, 1 as note") for name in ("a", "b", "orders")))
    with pytest.raises(InputError, match="too many fields"):
        load_path(path)
    assert [len(each.fields) for each in load_schema(path, only=Selection.of(["orders"])).tables] == [0, 0, 2]
    assert [each.slug for each in load_each(path)[0]] == ["a", "b", "orders"]


def test_a_long_chain_of_models_is_followed(manifest):
    chain = [model(f"m{n}", f"select * from {{{{ ref('m{n - 1}') }}}}", parents=[f"m{n - 1}"]) for n in range(1, 600)]
    path = manifest(model("m0", ID), *chain)
    (table,) = [each for each in load_schema(path, only=Selection.of(["m599"])).tables if each.fields]
    assert [(each.name, each.physical_type) for each in table.fields] == [("id", "text")]


def test_a_broken_catalog_is_refused_by_name(manifest):
    path = manifest(model())
    path.with_name("catalog.json").write_text('{"nodes":\n')
    with pytest.raises(InputError, match=r"catalog\.json:2: This is not valid JSON"):
        load_path(path)


@pytest.mark.parametrize("item", ["note || '!'", "trim(note)"])
def test_an_expression_with_no_alias_does_not_keep_its_columns_name(manifest, item):
    built = model(sql=f"{ID}, {item} from raw", columns={"id": {}, "note": {}})
    assert rules(NOTE, manifest(built)) == ["field-removed"]


def test_only_a_fresh_catalog_shows_what_a_post_hook_leaves(manifest):
    def hooked(action):
        return model(sql=f"{ID}, 1 as note", **{"post-hook": [{"sql": "alter table {{ this }} " + action}]})

    assert doubts(manifest(hooked("drop constraint if exists pk"))) == []
    assert "post-hook" in doubts(manifest(hooked("drop column note")))[0]
    assert rules(NOTE, manifest(hooked("drop column note"), catalog={"id": "text"})) == ["field-removed"]
