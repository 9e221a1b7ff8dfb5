"""dbt projects, with no dbt and no target folder."""

import json
from pathlib import Path

import pytest

from tests.fixes.conftest import SOURCE
from tests.fixes.test_sql import sides

MODEL = "models/stg_orders.sql"
STAGING = f"""\
{{{{ config(tags=['user_id']) }}}}
with source as (

    {{#- user_id is the buyer #}}
    select [*|id, account_id, total, note] from {SOURCE}

),

renamed as (
    select
        id as order_id,
        [user_id|account_id as user_id],  -- the buyer
        {{{{ dollars('total') }}}} as total,
        {{{{ dbt.hash('note') }}}} as note_hash
    from source
)

select * from renamed
"""
MACROS = {
    "macros/dollars.sql": "{% macro dollars(name) %}{{ return(adapter.dispatch('dollars')(name)) }}{% endmacro %}\n"
    "{% macro default__dollars(name) %}({{ name }} / 100){% endmacro %}",
    "macros/buyer.sql": "{% macro buyer() %}user_id{% endmacro %}",
}


@pytest.mark.parametrize(
    "example",
    [
        STAGING,
        "select {% for n in (1, 2) %}sum([user_id|account_id]) * {{ n }} as by_{{ n }}, {% endfor %} 1 from SOURCE",
        "select [user_id|account_id as user_id] from SOURCE {% if is_incremental() %} "
        "where [user_id|account_id] > (select max(user_id) from {{ this }}) {% endif %}",
        "select {% if var('a', false) %} [user_id|account_id as user_id] "
        "{% elif target.name == 'x' %} 1 as user_id {% else %} [user_id|account_id] as buyer {% endif %} from SOURCE",
        "with s as (select [*|id, total] from SOURCE) select id from s "
        "{% if var('a', 0) %} where total > 0 {% endif %}",
        "{% set rows %} select [user_id|account_id as user_id] from SOURCE {% endset %} {{ rows }}",
        "select {{ dbt_utils.star(source('shop', 'raw'), except=['user_id']) }} from SOURCE",
        "{{ config(materialized='table') }} with s as (select * from SOURCE) select id from s",
        "select [user_id|orders.account_id as user_id] from SOURCE join {{ ref('people') }} p on p.id = orders.id",
        "select {{ dbt_utils.generate_surrogate_key(('id', 'note')) }} as a, "
        "{{ dbt.safe_cast('[user_id|account_id]', 'text') }} as user_id from SOURCE",
        "select {{ dbt_utils.generate_surrogate_key([\n'id', 'coalesce([user_id|orders.account_id], 0)',\n]) }} as a "
        "from SOURCE, people",
        "{{ dbt_utils.union_relations([source('shop', 'raw')], exclude=['user_id']) }}",
        "select {{ dateadd('day', 1, 'id') }} as day, [user_id|account_id as user_id] from SOURCE",
        "select {% for n in dbt_utils.get_column_values(source('shop', 'raw'), 'note') %} "
        "count([user_id|account_id]) filter (where note = '{{ n }}') as by_{{ n }}, {% endfor %} 1 from SOURCE",
        "with s as (select id from SOURCE) select {{ some_package.tidy('id') }} as user_id from s",
    ],
)  # fmt: skip
def test_a_models_source_is_fixed_and_keeps_its_jinja(project, example):
    project.write(MACROS)
    before, after = sides(example.replace("SOURCE", SOURCE))
    assert project.fix(before, file=MODEL) == after
    assert (project.exit_code, project.answer["findings"]) == (0, [])


def test_findings_give_the_lines_of_the_models_source(project):
    project.write({MODEL: sides(STAGING)[0], **MACROS})
    assert project.check(".") == [(MODEL, 5, "star"), (MODEL, 12, "named")]


@pytest.mark.parametrize(
    "select",
    [
        "{{ buyer() }}",
        "{{ dollars('user_id') }}",
        "{{ dbt.hash('user_id') }} as a, {{ dollars('user_id') }} as b",
        "{% for name in ['id', 'user_id'] %}{{ name }}, {% endfor %} 1",
        "{{ var('buyer', 'user') }}_id",
        "{{ buyer() }}, user_id as again",
    ],
)
def test_a_name_that_jinja_writes_is_reported_and_left(project, select):
    project.write(MACROS)
    model = f"select\n{select} from {SOURCE}"
    assert project.fix(model, file=MODEL) == model
    assert project.check(MODEL) == [(MODEL, 2, "named")]
    assert "Jinja writes it" in project.reasons


def test_a_macro_with_no_alias_may_name_its_column_after_the_field(project):
    model = f"select {{{{ dbt.cast('user_id', 'text') }}}} from {SOURCE}"
    assert (project.fix(model, file=MODEL), "alias" in project.reasons) == (model, True)


def test_a_branch_may_name_a_column_of_the_table_that_another_brings_in(project):
    table = f"{{% if var('b', 0) %}} {SOURCE} {{% else %}} people {{% endif %}}"
    project.write({MODEL: "select id {% if var('a', 0) %}, user_id {% endif %} from " + table})
    assert project.check(".") == [(MODEL, 1, "named")]


def test_text_that_a_loop_gives_to_two_tables_is_left(project):
    model = (
        "{% for t in [source('shop', 'raw'), ref('people')] %} select user_id from {{ t }} union {% endfor %} select 1"
    )
    assert project.fix(model, file=MODEL) == model
    assert project.exit_code == 1


@pytest.mark.parametrize(
    "model",
    [
        "select {{ some_package.columns() }} from SOURCE",
        "select id from SOURCE {{ some_package.only_recent() }}",
        "{{ some_package.copy(source('shop', 'raw')) }}",
        "select {{ var('column') }} from SOURCE",
        "select user_id from {{ var('table') }}",
        "select user_id from SOURCE {% if %}",
        "select user_id frum SOURCE where (",
        "select {% for c in adapter.get_columns_in_relation(source('shop', 'raw')) %} {{ c.name }}, {% endfor %} 1",
        "select id {% if var('more', false) %} , {{ some_package.columns() }} {% endif %} from SOURCE",
        "select user_id from {{ var('table') | upper }}",
    ],
)
def test_a_model_that_may_hide_a_use_is_named_and_left_untouched(project, model):
    model = model.replace("SOURCE", SOURCE)
    assert project.fix(model, file=MODEL) == model
    assert (project.exit_code, project.answer["unparsed"]) == (2, 1)
    assert MODEL in project.run(".").stderr


@pytest.mark.parametrize("model", ["select {{ some_package.columns() }} from {{ ref('people') }}", "{% if %} user_id"])
def test_a_model_that_cannot_reach_a_contract_makes_no_fuss(project, model):
    project.write({MODEL: model, "target/compiled/x.sql": "select user_id from orders"})
    assert (project.check("."), project.exit_code) == ([], 0)


def test_a_name_is_followed_through_the_star_of_a_model_that_was_not_given(project):
    project.write({"models/base.sql": f"{{{{ config(materialized='ephemeral') }}}} select * from {SOURCE}"})
    fixed = project.fix("select user_id from {{ ref('base') }}", file=MODEL)
    assert fixed == "select account_id as user_id from {{ ref('base') }}"


def test_an_incremental_model_may_not_have_the_replacement(project):
    project.write(
        {
            "dbt_project.yml": "name: shop\nmodels: {shop: {kept: {+materialized: incremental}}}",
            "models/kept/base.sql": f"select * from {SOURCE}",
        }
    )
    assert "account_id" not in project.fix("select user_id from {{ ref('base') }}", file=MODEL)
    assert "`*` in base" in project.reasons


def test_a_model_that_shares_the_tables_name_is_not_that_table(project):
    project.write({"models/orders.sql": f"select id, total, note, account_id as user_id from {SOURCE}"})
    project.write({"models/mart.sql": "select user_id from {{ ref('orders') }}"})
    assert project.check(".") == []


def test_a_ref_to_another_project_is_known_by_its_name(code):
    code.write(
        {"dbt_project.yml": "name: finance", "models/mart.sql": "select user_id from {{ ref('shop', 'orders') }}"}
    )
    assert code.check(".") == [("models/mart.sql", 1, "named")]


def test_a_source_whose_schema_is_not_known_is_only_possible(project):
    project.write(
        {"models/sources.yml": "sources: [{name: shop, schema: \"{{ env_var('S') }}\", tables: [{name: orders}]}]"}
    )
    model = "select user_id from {{ source('shop', 'orders') }}"
    assert project.fix(model, file=MODEL) == model
    assert project.check(MODEL) == [(MODEL, 1, "possible")]


@pytest.mark.parametrize(
    ("database", "is_fixed"),
    [("shop", True), ("{{ env_var('DB', 'dev') }}", True), ("{{ target.database }}", True), ("archive", False)],
)
def test_a_source_in_a_database_that_the_contract_does_not_name_is_left_alone(project, database, is_fixed):
    source = f'{{name: shop, database: "{database}", schema: sales, tables: [{{name: raw, identifier: orders}}]}}'
    project.write({"models/sources.yml": f"sources: [{source}]"})
    assert ("account_id" in project.fix(f"select user_id from {SOURCE}", file=MODEL)) == is_fixed


def test_models_in_a_circle_end(project):
    project.write(
        {
            "models/a.sql": "select * from {{ ref('b') }}",
            "models/b.sql": f"select user_id from {{{{ ref('a') }}}} a, {SOURCE}",
        }
    )
    assert project.check(".") == [("models/b.sql", 1, "named")]


def test_a_changed_macro_brings_in_the_models_that_call_it(project):
    model = f"select {{{{ buyer() }}}} from {SOURCE}"
    project.write({MODEL: model, "models/other.sql": f"select user_id from {SOURCE}", **MACROS})
    assert project.check("macros/buyer.sql", "--fix") == [(MODEL, 1, "named")]
    assert Path(MODEL).read_text() == model


@pytest.mark.parametrize(
    ("file", "text", "evidence"),
    [
        ("snapshots/s.sql", "{% snapshot s %}\nselect user_id from SOURCE {% endsnapshot %}", "named"),
        ("tests/t.sql", "select id from SOURCE\nwhere user_id is null", "named"),
        ("macros/m.sql", "{% macro m() %}\nselect user_id from SOURCE{% endmacro %}", "possible"),
        (MODEL, "select 1\n{{ config(post_hook=\"select user_id from SOURCE\") }}", "named"),
        (MODEL, "select 1\n{% do run_query('select user_id from ' ~ source('shop', 'raw')) %}", "named"),
        ("models/sources.yml", "sources: [{name: sales, tables: [{name: orders,\n"
         " columns: [{name: user_id, tests: [not_null]}]}]}]", "named"),
        ("models/sources.yml", "sources: [{name: sales, tables: [{name: orders,\n"
         " data_tests: [unique_combination_of_columns: {columns: [id, user_id]}]}]}]", "named"),
        ("models/sources.yml", "sources: [{name: sales, tables: [{name: orders}],\n"
         " freshness: {filter: user_id > 0}}]", "named"),
        ("models/a.yml", "models: [{name: a, columns: [{name: buyer, tests: [relationships:\n"
         " {to: \"source('shop', 'raw')\", field: user_id}]}]}]", "named"),
        ("models/a.yml", "# ééééééééééééééééé😀\nunit_tests: [{given: [{input: \"source('shop', 'raw')\","
         " rows: [{user_id: 1}]}]}]", "named"),
        ("snapshots/s.yml", "snapshots:\n- {name: s, relation: \"source('shop', 'raw')\"}", "star"),
        ("dbt_project.yml", "name: shop\non-run-end: [select user_id from sales.orders]", "possible"),
        (MODEL, "select id from SOURCE {% if var('a', 0) %}\n"
         "{{ (1 / var('a', 0)) ~ 'user_id' }} {% endif %}", "possible"),
    ],
)  # fmt: skip
def test_uses_outside_a_models_own_query_are_found(project, file, text, evidence):
    project.write({file: text.replace("SOURCE", SOURCE)})
    assert project.check(".") == [(file, 2, evidence)]


def test_a_python_model_that_reads_a_contract_is_undecided_until_it_is_left_out(project):
    project.write({"models/score.py": "def model(dbt, session):\n    return dbt.source('shop', 'raw')\n"})
    assert project.run(".").exit_code == 2
    assert project.run(".", "--exclude", "*.py").exit_code == 0


def test_a_changed_source_brings_in_the_models_that_read_it_and_a_folder_does_not(project):
    project.write({"models/sources/a.yml": "sources: [{name: sales, tables: [{name: orders}]}]"})
    project.write({MODEL: "select user_id from {{ source('sales', 'orders') }}"})
    project.write({"models/other.sql": f"select user_id from {SOURCE}"})
    assert project.check("models/sources/a.yml") == [(MODEL, 1, "named")]
    assert project.check("models/sources") == []


def test_properties_that_only_describe_the_field_or_test_another_table_pass(project):
    project.write(
        {
            "models/a.yml": """
                sources:
                - name: sales
                  tables:
                  - name: orders
                    description: Once had user_id.
                    columns:
                    - {name: user_id, description: The buyer.}
                    - name: account_id
                      tests: [relationships: {to: ref('people'), field: user_id}, accepted_values: {values: [user_id]}]
                models: [{name: people, columns: [{name: user_id, tests: [unique]}]}]
            """
        }
    )
    assert (project.check("."), project.exit_code) == ([], 0)


@pytest.mark.parametrize(
    "table",
    [
        "{% if target.name == 'prod' %} SOURCE {% else %} {{ ref('sample') }} {% endif %}",
        "{% if var('sampled', false) %} {{ ref('sample') }} {% else %} SOURCE {% endif %}",
    ],
)
def test_a_name_that_another_branch_reads_from_another_table_is_left(project, table):
    model = f"select user_id from {table}".replace("SOURCE", SOURCE)
    assert (project.fix(model, file=MODEL), project.exit_code) == (model, 1)


@pytest.mark.parametrize(
    ("place", "found"),
    [
        ("""schema: '"SALES"', tables: [{name: raw, identifier: '"ORDERS"'}]""", ["named"]),
        ("schema: shop.sales, tables: [{name: raw, identifier: orders}]", ["named"]),
        ("""schema: "{{ env_var('S', 'sales') }}", tables: [{name: raw, identifier: orders}]""", ["named"]),
        ("""schema: "{{ env_var('S', 'dev') }}", tables: [{name: raw, identifier: orders}]""", ["possible"]),
        ("schema: dev, tables: [{name: raw, identifier: orders}]", []),
    ],
)
def test_a_source_is_found_however_its_place_is_written(project, place, found):
    project.write({"models/sources.yml": f"sources: [{{name: shop, {place}}}]", MODEL: f"select user_id from {SOURCE}"})
    assert [evidence for _, _, evidence in project.check(".")] == found


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({"seeds/orders.csv": "id,user_id,account_id,total,note\n"}, ["named"]),
        ({"seeds/orders.csv": "id,user_id,total,note\n"}, ["possible"]),
        ({"seeds/orders.csv": "user_id,dish\n"}, []),
        ({"models/orders.sql": "select id, user_id, account_id, total, note from raw.bought"}, ["named"]),
        ({"models/orders.sql": "select id, user_id, total, note from raw.bought"}, ["possible"]),
        ({"models/orders.sql": "select * from {{ ref('a') }}", "models/a.sql": "select user_id, dish from meals"}, []),
        ({"dbt_packages/p/dbt_project.yml": "name: p", "dbt_packages/p/models/orders.sql": "select 1"}, ["possible"]),
    ],
)
def test_a_table_that_the_project_builds_is_the_contracted_one_only_with_all_its_columns(code, files, found):
    code.write({"dbt_project.yml": "name: shop", MODEL: "select user_id from {{ ref('orders') }}", **files})
    assert [evidence for _, _, evidence in code.check(".")] == found


def test_the_columns_of_other_models_are_not_taken_for_the_tables(project):
    project.write({"models/people.sql": "select * from {{ ref('a') }}", "models/a.sql": "select user_id, name from t"})
    before, after = sides(
        f"with s as (select [*|id, account_id] from {SOURCE}) select name from s, {{{{ ref('people') }}}} p "
        "where id > 0 and s.[user_id|account_id] in (select user_id from {{ ref('people') }})"
    )
    assert (project.fix(before, file=MODEL), project.exit_code) == (after, 0)


def test_a_ref_means_the_version_that_the_properties_call_latest(project):
    project.write({"models/base_v1.sql": "select 1 as user_id", "models/base_v2.sql": f"select * from {SOURCE}"})
    project.write({"models/base.yml": "models: [{name: base, latest_version: 1, versions: [{v: 1}, {v: 2}]}]"})
    project.write({MODEL: "select user_id from {{ ref('base') }};\nselect user_id from {{ ref('base', v=2) }}"})
    assert project.check(MODEL) == [(MODEL, 2, "named")]


def compiled(model, sql, macro):
    """As much of dbt's manifest as is read."""
    node = {"package_name": "shop", "original_file_path": MODEL, "raw_code": model, "compiled_code": sql}
    node["depends_on"] = {"macros": ["macro.shop.listed"], "nodes": ["source.shop.shop.raw"]}
    source = {"source_name": "shop", "name": "raw", "relation_name": '"dev"."copy"."orders"'}
    macro = {"package_name": "shop", "name": "listed", "macro_sql": macro, "depends_on": {"macros": []}}
    manifest = {
        "nodes": {"m": node},
        "sources": {"source.shop.shop.raw": source},
        "macros": {"macro.shop.listed": macro},
    }
    return {"target/manifest.json": json.dumps(manifest)}


@pytest.mark.parametrize(
    ("column", "edited", "exit_code"), [("id", "", 0), ("user_id", "", 1), ("id", MODEL, 2), ("id", "macros/m.sql", 2)]
)
def test_compiled_sql_decides_a_model_that_needs_dbt_until_the_code_changes(project, column, edited, exit_code):
    model = f"select {{{{ listed() }}}} from {SOURCE}"
    macro = "{% macro listed() %}{{ some_package.columns() }}{% endmacro %}"
    files = {MODEL: model, "macros/m.sql": macro}
    project.write(files | compiled(model, f'select {column} from "dev"."copy"."orders"', macro))
    if edited:
        project.write({edited: files[edited].replace("() }}", "()}}")})
    assert project.run(".", "--fix").exit_code == exit_code
    assert "account_id" not in Path(MODEL).read_text()
