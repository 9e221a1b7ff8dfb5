"""From logs, dumps, events and manifests to those who are downstream."""

import itertools
import json
from datetime import timedelta

import pytest
from click.testing import CliRunner

from governance.cli import usage
from governance.engine.usage.sql.flows import derived
from governance.models import DerivedRead
from governance.services.accounts import tokens
from governance.services.consumers import replies
from governance.services.deprecations import escalation
from tests.lineage.conftest import WITH_ACCOUNT
from tests.lineage.helpers import assessed, dbt, fed, logged, reach, said_to, statuses
from tests.support.api import api_client
from tests.support.orders import add_consumer, ago, register, told
from tests.usage.logs import log, upload


def dbt_run(model, kind, query):
    """As dbt builds a model on PostgreSQL."""
    steps = [
        f'create {kind} "shop"."marts"."{model}__dbt_tmp" as ({query})',
        f'alter table "shop"."marts"."{model}__dbt_tmp" rename to "{model}"',
    ]
    return [("dbt", dbt(model, step)) for step in steps]


def listed(orders):
    return [(route.label, route.table, route.column, route.through) for route in reach(orders).listed]


@pytest.fixture
def bi(orders, analyst, teammate):
    add_consumer(teammate, "models", logins=["dbt"])
    return add_consumer(analyst, "bi")


def test_a_dashboard_on_a_dbt_mart_hears_of_the_field_until_the_model_moves(bi, orders, deprecate, owner, clock):
    mart = dbt_run("revenue", "table", "select buyer, sum(total) as spent from marts.stg group by 1")
    logged(owner, *dbt_run("stg", "view", "select user_id as buyer, total from public.orders"), *mart, views=" ")
    clock.advance(hours=1)
    logged(owner, ("bi", "select buyer from marts.revenue"))
    deprecation = deprecate()
    assert listed(orders) == [("bi", "marts.revenue", "buyer", ("marts.stg",))]
    assert "The change belongs in the view marts.stg (models)" in said_to("bi", "announcement")
    assert "dbt model stg" in said_to("models", "announcement")
    clock.advance(hours=1)
    logged(owner, *dbt_run("stg", "view", "select account_id as buyer, total from public.orders"), *mart)
    assert (listed(orders), fed(orders)) == ([], [])
    clock.move_to(deprecation.final_at + timedelta(minutes=1))
    escalation.sweep()
    assert "bi" not in told("final")


def test_a_dashboard_that_names_a_copied_column_undoes_the_answer_for_the_copy(bi, deprecate, owner, teammate, clock):
    logged(owner, *dbt_run("copy", "table", "select * from public.orders"), views=" ")
    deprecation = deprecate()
    replies.reply(deprecation, actor=teammate, consumer=assessed(deprecation).parties[0].consumer, kind="not_needed")
    clock.advance(hours=1)
    logged(owner, ("bi", "select total from marts.copy"))
    assert statuses(deprecation) == {"models": "migrated"}
    clock.advance(hours=1)
    logged(owner, ("bi", "select user_id from marts.copy"))
    assert statuses(deprecation) == {"models": "active"}


STORY = [
    ("etl", "create table staging.copy as select * from public.orders"),
    ("etl", "insert into marts.sales (buyer, spent) select user_id, total from staging.copy"),
    ("bi", "select buyer, name from marts.sales join marts.shops using (shop) -- Metabase:: userID: 1 dashboardID: 9"),
    ("other", "select spent from marts.sales"),
]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_logs_may_be_pushed_in_any_order(orders, owner, order):
    for number in order:
        logged(owner, *[STORY[:1], STORY[1:2], STORY[2:]][number])
    [route] = reach(orders).listed
    assert (route.label, route.end, route.through, route.names_it) == (
        "bi",
        "marts.sales.buyer",
        ("staging.copy",),
        True,
    )


def test_where_the_columns_of_a_copy_are_not_known_its_readers_are_told_that_it_may_be_derived(
    bi, orders, deprecate, owner
):
    copy = ("etl", "insert into lake.copy select * from public.orders")
    logged(owner, copy, ("bi", "select total from lake.copy"), ("ml", "select user_id from lake.copy"))
    deprecate()
    assert listed(orders) == [("bi", "lake.copy", None, ()), ("ml", "lake.copy", "user_id", ())]
    assert "bi uses lake.copy, possibly derived from orders.user_id" in said_to("bi", "announcement")


def test_a_mart_may_share_its_name_with_the_contracted_table(owner):
    server = "servers: [{server: production, type: postgres, database: shop, schema: public}]\n"
    orders = register(owner, WITH_ACCOUNT + server)
    build = "create table marts.orders as select user_id as buyer from public.orders"
    logged(owner, ("bi", "select buyer from marts.orders"), ("etl", build))
    assert listed(orders) == [("bi", "marts.orders", "buyer", ())]


def test_past_the_limit_of_texts_a_reader_is_still_listed(orders, owner, monkeypatch):
    monkeypatch.setattr(derived, "MAX_TEXTS", 0)
    logged(owner, ("other", "select spent from marts.sales"), *STORY[:2])
    assert [(route.label, route.how) for route in reach(orders).listed] == [("other", "may read it")]


def test_no_read_of_a_temporary_a_system_or_a_contracted_table_is_stored(orders, owner):
    queries = ["create temp table t1 as select id from orders", "select id from t1", "select relname from pg_class"]
    logged(owner, *[("bi", query) for query in queries])
    assert not DerivedRead.objects.exists()


def test_the_longest_gap_in_one_log_lengthens_the_window(bi, orders, owner):
    logged(owner, *STORY[:2])
    times = [ago(days=days, seconds=second) for days in (40, 20) for second in range(30, 0, -1)]
    upload(owner, log(times, "bi", "select buyer from marts.sales"))
    assert [(route.use.window.days, route.names_it) for route in reach(orders).listed] == [(26, True)]


def test_a_downstream_consumer_is_told_which_of_its_dashboards(bi, deprecate, owner):
    looker = """-- Looker Query Context '{"user_id":7,"dashboard_id":42}'\nselect buyer from marts.sales"""
    logged(owner, *STORY[:2], ("bi", looker))
    deprecate()
    assert "staging.copy → marts.sales.buyer, read by Looker dashboard 42" in said_to("bi", "announcement")


def test_a_step_that_reads_and_writes_under_different_tags_is_one_step(bi, deprecate, owner, teammate):
    logged(
        owner,
        ("dbt", "create temp table t as select * from public.orders /*task='extract'*/"),
        ("dbt", "create table marts.copy as select * from t /*task='load'*/"),
        ("bi", "select user_id from marts.copy"),
    )
    deprecation = deprecate()
    replies.reply(deprecation, actor=teammate, consumer=assessed(deprecation).parties[0].consumer, kind="not_needed")
    assert statuses(deprecation) == {"models": "active"}


def test_a_reader_of_a_view_in_a_dump_is_downstream_and_is_told_once(bi, orders, deprecate, owner):
    logged(owner, ("bi", "select buyer from bi.v"), views="CREATE VIEW bi.v AS SELECT user_id AS buyer FROM orders;")
    deprecate()
    assert (listed(orders), told("announcement")) == ([("bi", "bi.v", "buyer", ())], ["bi"])


def test_a_view_that_goes_with_a_cascade_feeds_nothing(orders, owner, clock):
    views = ["create view bi.a as select user_id from public.orders", "create view bi.b as select user_id from bi.a"]
    logged(owner, *[("dbt", sql) for sql in views], views=" ")
    assert fed(orders) == ["bi.a.user_id", "bi.b.user_id"]
    clock.advance(hours=1)
    logged(owner, ("dbt", "drop view bi.a cascade"), ("dbt", "create view bi.a as select user_id from public.orders"))
    assert fed(orders) == ["bi.a.user_id"]


def test_whoever_builds_a_table_without_tags_is_told_which(orders, deprecate, owner, teammate):
    add_consumer(teammate, "etl")
    logged(owner, ("etl", "insert into marts.sales (buyer) select user_id from public.orders"))
    deprecate()
    assert "Where you read it: the job that builds marts.sales" in said_to("etl", "announcement")


def event(job, state, source, target, days_ago=0):
    table, column = source.rsplit(".", 1)
    inputs = [{"namespace": "postgres://db:5432", "name": table}]
    facet = {"fields": {"buyer": {"inputFields": [{**inputs[0], "field": column}]}}}
    output = {"namespace": "postgres://db:5432", "name": target, "facets": {"columnLineage": facet}}
    about = {"eventType": state, "eventTime": ago(days=days_ago).isoformat(), "run": {"runId": f"{job}-{days_ago}"}}
    return about | {"job": {"namespace": "airflow", "name": job}, "inputs": inputs, "outputs": [output]}


def test_openlineage_gives_every_hop_and_a_later_run_replaces_its_job(orders, owner):
    def post(*parts, **more):
        assert api_client(owner).post("/api/v1/lineage", event(*parts, **more), format="json").status_code == 200

    for state in ("START", "COMPLETE", "COMPLETE"):
        post("copy", state, "shop.public.orders.user_id", "shop.stg.orders_copy", days_ago=2)
        post("mart", state, "shop.stg.orders_copy.buyer", "shop.marts.sales", days_ago=2)
    assert fed(orders) == ["marts.sales.buyer", "stg.orders_copy.buyer"]
    assert listed(orders) == [("mart", "stg.orders_copy", "buyer", ())]
    post("copy", "COMPLETE", "shop.public.orders.account_id", "shop.stg.orders_copy")
    post("copy", "COMPLETE", "shop.public.orders.user_id", "shop.stg.orders_copy", days_ago=1)
    assert fed(orders) == []


def test_events_may_come_in_any_order_and_a_start_feeds_no_other_column(orders, owner):
    def post(body):
        assert api_client(owner).post("/api/v1/lineage", body, format="json").status_code == 200

    post(event("mart", "COMPLETE", "shop.stg.copy.buyer", "shop.marts.sales", days_ago=1))
    post(event("copy", "COMPLETE", "shop.public.orders.user_id", "shop.stg.copy", days_ago=1))
    start = event("copy", "START", "shop.public.orders.user_id", "shop.stg.copy")
    del start["outputs"][0]["facets"]
    post(start)
    assert (listed(orders), fed(orders, "total")) == ([("mart", "stg.copy", "buyer", ())], [])


def test_a_manifest_that_is_pushed_with_a_log_finds_the_readers_of_its_models(orders, owner, live_server, tmp_path):
    model = {"resource_type": "model", "name": "sales", "unique_id": "model.shop.sales", "schema": "marts"}
    model |= {"relation_name": "marts.sales", "compiled_code": "select user_id as buyer from public.orders"}
    manifest = {"metadata": {"project_name": "shop"}, "nodes": {"model.shop.sales": model}}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    (tmp_path / "log.csv").write_bytes(log([ago(hours=1)], "bi", "select buyer from marts.sales"))
    token = tokens.create(name="ci", scopes=["usage"], actor=owner)[1]

    def push(*more):
        return CliRunner().invoke(
            usage.push_command, ["--source", "s", "--url", live_server.url, "--token", token, *more]
        )

    assert "whose lineage was sent: 1" in push("--manifest", str(tmp_path)).output
    assert push("--manifest", str(tmp_path / "manifest.json"), str(tmp_path / "log.csv")).exit_code == 0
    assert listed(orders) == [("bi", "marts.sales", "buyer", ())]
    assert "Give a dbt project" in str(push("--manifest", str(tmp_path / "log.csv")).exception)
