"""dbt projects, with no dbt and no target folder."""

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
        "{{ dbt_utils.generate_surrogate_key(['id', 'user_id']) }}",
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
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %} select user_id from SOURCE",
        "select user_id, {{ 'x' * 10 ** 10 }} from SOURCE",
        "select user_id, {{ ''.__class__.__mro__[1].__subclasses__() }} from SOURCE",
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
