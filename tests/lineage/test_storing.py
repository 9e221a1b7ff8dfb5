"""Which builds hold, however they arrive."""

import itertools
from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction

from governance.engine.usage import batch as wire
from governance.engine.usage.batch import Scan, UsageBatch
from governance.engine.usage.edges import NOBODY, Lineage, write_lineage
from governance.models import Batch, DerivedRead, EdgeSet, Source, TableBuild
from governance.services.ingest import merging, retention, taking_back
from governance.services.usage import scan_catalog, sources
from tests.lineage.helpers import TABLES, build, edge, fed, reach, reading, send
from tests.support.api import api_client
from tests.support.orders import add_consumer
from tests.usage.logs import upload

USER, ACCOUNT = edge("orders.user_id", "buyer"), edge("orders.account_id", "buyer")


def test_a_rebuild_replaces_every_job_and_a_run_its_own_job_in_any_order_of_pushes(orders, owner):
    runs = [
        build("marts.sales", edge("orders.user_id", "old"), days_ago=4, replaces=False, job="gone"),
        build("marts.sales", edge("orders.user_id", "base"), days_ago=3),
        build("marts.sales", edge("orders.user_id", "first"), days_ago=2, replaces=False, job="nightly"),
        build("marts.sales", edge("orders.user_id", "second"), days_ago=1, replaces=False, job="nightly"),
    ]
    for order in list(itertools.permutations(runs))[::3]:
        with transaction.atomic():
            for run in order:
                send(owner, run)
            assert fed(orders) == ["marts.sales.base", "marts.sales.second"]
            transaction.set_rollback(True)


def test_sending_a_batch_again_adds_no_row(orders, owner):
    for _ in range(2):
        send(owner, build("marts.sales", USER), reading("bi", "marts.sales.buyer"), key="same")
    assert (TableBuild.objects.count(), DerivedRead.objects.count(), fed(orders)) == (1, 1, ["marts.sales.buyer"])


def test_taking_a_batch_back_restores_what_it_replaced_and_drops_its_reads(orders, owner):
    send(owner, build("marts.sales", USER, days_ago=1))
    mistaken = send(owner, build("marts.sales", ACCOUNT), reading("bi", "marts.sales.buyer"))
    assert fed(orders) == []
    taking_back.take_back_batch(mistaken, actor=owner)
    assert (fed(orders), reach(orders).listed) == (["marts.sales.buyer"], [])


def test_one_source_replaces_nothing_of_another_until_they_are_merged(orders, owner):
    send(owner, build("marts.sales", USER, days_ago=1), source="one")
    send(owner, build("marts.sales", ACCOUNT), source="other")
    assert fed(orders) == ["marts.sales.buyer"]
    merging.merge(sources.find("one"), into=sources.find("other"), actor=owner)
    assert (fed(orders), fed(orders, "account_id")) == ([], ["marts.sales.buyer"])


def test_a_build_dated_in_the_future_can_still_be_replaced(orders, owner, clock):
    send(owner, build("marts.sales", USER, days_ago=-400))
    clock.advance(minutes=1)
    send(owner, build("marts.sales", ACCOUNT))
    assert fed(orders) == []


def test_retention_keeps_the_build_that_holds_and_no_other(orders, owner, clock, settings):
    settings.FOREWARN_USAGE_RETENTION_DAYS = 100
    send(owner, build("marts.sales", ACCOUNT, days_ago=1))
    send(owner, build("marts.sales", USER))
    clock.advance(days=120)
    retention.prune(clock.now)
    assert (Batch.objects.count(), TableBuild.objects.count(), EdgeSet.objects.count()) == (0, 1, 1)
    send(owner, build("marts.other", USER))
    assert fed(orders) == ["marts.other.buyer", "marts.sales.buyer"]


def test_reads_shrink_to_the_last_few_and_keep_their_longest_gap(orders, owner, analyst):
    add_consumer(analyst, "bi")
    send(owner, build("marts.sales", USER))
    for days in (60, 40, 39, 38, 37, 36, 20):
        send(owner, reading("bi", "marts.sales.buyer", days_ago=days))
    [route] = reach(orders).listed
    assert (DerivedRead.objects.count(), route.use.window.days, route.names_it) == (4, 27, True)


def test_taking_a_batch_back_leaves_the_read_before_it(orders, owner, clock):
    send(owner, build("marts.sales", USER), reading("bi", "marts.sales.buyer"))
    earlier = clock.now
    clock.advance(minutes=1)
    taking_back.take_back_batch(send(owner, reading("bi", "marts.sales.buyer")), actor=owner)
    assert [route.use.last_read_at for route in reach(orders).listed] == [earlier]


def test_a_later_dump_replaces_a_view_and_keeps_who_made_it(orders, owner, clock):
    send(owner, build("bi.buyers", USER, by="dbt", days_ago=1, is_view=True))
    view = "CREATE VIEW bi.buyers AS SELECT user_id FROM public.orders;"
    upload(owner, source="lineage", views=SimpleUploadedFile("schema.sql", (TABLES + view).encode()))
    assert "bi.buyers.buyer" not in fed(orders)
    assert [(step.table, step.builder.login) for step in reach(orders).steps] == [("bi.buyers", "dbt")]


def test_a_view_that_a_later_dump_lacks_is_gone_and_a_table_is_not(orders, owner):
    send(owner, build("bi.buyers", USER, days_ago=1, is_view=True), build("marts.sales", USER, days_ago=1))
    upload(owner, source="lineage", views=SimpleUploadedFile("schema.sql", TABLES.encode()))
    assert fed(orders) == ["marts.sales.buyer"]


def manifest(actor, *models):
    lineage = write_lineage(Lineage([replace(model, reader=NOBODY) for model in models]))
    body = {"source": "lineage", "project": "shop", "lineage": lineage}
    return api_client(actor).post("/api/v1/usage/manifests/", body, format="json")


def test_a_manifest_replaces_the_last_one_whole_and_can_be_taken_back(orders, owner):
    manifest(owner, build("marts.sales", USER, days_ago=1), build("marts.old", USER, days_ago=1))
    latest = manifest(owner, build("marts.sales", USER)).json()
    manifest(owner, build("marts.older", USER, days_ago=2))
    assert fed(orders) == ["marts.sales.buyer"]
    taking_back.take_back_batch(Batch.objects.get(key=latest["batch"]), actor=owner)
    assert fed(orders) == ["marts.old.buyer", "marts.sales.buyer"]


def test_a_scan_is_told_which_tables_are_derived(orders, owner):
    send(owner, build("marts.sales", USER, columns=("buyer",)))
    served = api_client(owner).get("/api/v1/usage/catalog/").json()
    assert served["derived"] == [[["", "marts", "sales"], ["buyer"]]]
    assert list(scan_catalog.current().derived.values()) == [("buyer",)]


def test_large_lineage_goes_in_parts_through_the_api(orders, owner, monkeypatch):
    monkeypatch.setattr(wire, "PART_SIZE", 600)
    builds = [build(f"marts.t{number}", USER) for number in range(4)]
    lineage = Lineage(builds, [reading("bi", f"marts.t{number}.buyer") for number in range(4)])
    parts = list(UsageBatch("big", [], Scan(revisions={}), lineage=lineage).parts())
    for part in parts:
        assert (
            api_client(owner).post("/api/v1/usage/", {"source": "s", **part.as_json()}, format="json").status_code
            == 201
        )
    assert len(parts) > 2
    assert [route.table for route in reach(orders).listed] == [f"marts.t{number}" for number in range(4)]


@pytest.mark.parametrize("lineage", [[], {"builds": [{"table": "x"}], "reads": []}, {"builds": [], "reads": [[1]]}])
def test_lineage_that_cannot_be_read_is_refused_and_stores_nothing(orders, owner, lineage):
    body = {"source": "s", "batch": "1", "scan": {"revisions": {}}, "lineage": lineage}
    answer = api_client(owner).post("/api/v1/usage/", body, format="json")
    assert (answer.status_code, Source.objects.count()) == (400, 0)


def test_another_team_reports_only_its_own_consumers_for_a_contract_that_is_not_its_own(orders, analyst):
    add_consumer(analyst, "bi")
    send(analyst, build("marts.sales", USER), reading("bi", "marts.sales.buyer"), reading("eve", "marts.sales.buyer"))
    found = reach(orders)
    assert ([route.label for route in found.listed], [step.builder for step in found.steps]) == (["bi"], [None])
