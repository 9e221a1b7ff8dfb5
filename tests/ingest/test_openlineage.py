from uuid import uuid4

import pytest
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, Run, RunEvent, RunState
from openlineage.client.facet_v2 import sql_job
from openlineage.client.serde import Serde
from openlineage.client.transport.http import HttpConfig, HttpTransport

from governance.models import Batch, DailyRead, Event
from governance.services.accounts import tokens
from tests.support.api import api_client
from tests.support.orders import ORDERS, ago, register
from tests.usage.logs import reads

RUN = str(uuid4())


def event(state, query="", *, run=RUN, days=0, table="orders"):
    job = Job("airflow", "nightly", facets={"sql": sql_job.SQLJobFacet(query)} if query else {})
    inputs = [InputDataset("postgres://db:5432", f"shop.public.{table}")] if table else []
    return RunEvent(eventType=state, eventTime=ago(days=days).isoformat(), run=Run(run), job=job, inputs=inputs)


def post(user, *events, route="/api/v1/lineage"):
    api = api_client(user, ["usage"])
    return [api.post(route, Serde.to_dict(each)).json() for each in events]


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_the_official_client_reports_each_run_once(orders, owner, live_server, compression):
    auth = {"type": "api_key", "apiKey": tokens.create(name="airflow", scopes=["usage"], actor=owner)[1]}
    config = HttpConfig.from_dict({"url": live_server.url, "auth": auth, "compression": compression})
    client, query = OpenLineageClient(transport=HttpTransport(config)), "SELECT user_id FROM orders"
    for run in (RUN, RUN, str(uuid4())):
        client.emit(event(RunState.START, query, run=run, days=1))
        client.emit(event(RunState.COMPLETE, query, run=run))
    assert (reads(), reads("orders.total"), orders.bindings.count()) == (2, 0, 0)


def test_a_later_event_never_erases_or_weakens_an_earlier_read(orders, owner):
    first, second = "SELECT user_id FROM orders", "SELECT total, user_id FROM orders"
    post(owner, event(RunState.START, first), event(RunState.FAIL, second), event(RunState.OTHER, table=""))
    found = set(DailyRead.objects.values_list("use__field", "evidence", "count"))
    assert found == {("orders.user_id", "named", 1), ("orders.total", "possible", 1)}


def test_many_runs_make_one_event_and_runs_that_read_no_table_make_nothing(orders, owner):
    before = Event.objects.filter(action__startswith="usage").count()
    post(owner, *(event(RunState.START, run=str(uuid4()), table=table) for table in ("orders", "") * 3))
    assert (Event.objects.filter(action__startswith="usage").count() - before, Batch.objects.count()) == (1, 3)


def test_a_contract_registered_since_the_last_event_is_looked_for(orders, owner):
    refund = event(RunState.START, table="refunds")
    assert post(owner, refund) == [{"reads": 0}]
    register(owner, ORDERS.replace("orders", "refunds"))
    assert post(owner, refund, route="/api/v1/lineage/") == [{"reads": 4}]


def test_what_is_no_event_is_refused_with_the_cause(owner):
    answer = api_client(owner).post("/api/v1/lineage", {"run": {"runId": RUN}})
    assert answer.status_code == 400 and "eventTime" in answer.json()["detail"]
