"""A warehouse, from its address to a usage table and an incident."""

import csv
import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import Sum

from governance.models import DailyRead, Incident
from governance.services import sweep
from governance.services.connections import syncs
from governance.services.deprecations import lifecycle
from governance.services.ingest import uploads
from tests.connections.support import open_doubts, statuses
from tests.connectors.warehouses.helpers import AMOUNT, USER_ID, ago
from tests.support.api import api_client
from tests.support.orders import add_consumer, register


def contract_on(platform):
    fields = [{"name": name} for name in ("id", "user_id", "amount")]
    server = {"server": "production", "type": platform, "database": "shop", "schema": "sales"}
    document = {"apiVersion": "v3.2.0", "kind": "DataContract", "id": "orders", "version": "1.0.0", "status": "active"}
    return json.dumps({**document, "servers": [server], "schema": [{"name": "orders", "properties": fields}]})


def sync(api, connection):
    assert api.post(f"/api/v1/connections/{connection['id']}/sync/").status_code == 202
    for _ in range(2):  # One that has more to read asks for the next.
        syncs.run_due()
    return api.get(f"/api/v1/connections/{connection['id']}/").json()


def user_id_reads():
    return DailyRead.objects.filter(use__field="orders.user_id").aggregate(all=Sum("count"))["all"]


def export_of(at, user, query):
    text = io.StringIO()
    csv.writer(text).writerows([("time", "user", "query"), (at.isoformat(), user, query)])
    return SimpleUploadedFile("history.csv", text.getvalue().encode())


@pytest.mark.parametrize("warehouse", ["snowflake", "redshift"], indirect=True)
def test_a_contract_made_after_connecting_gets_its_readers_dependents_and_incidents(warehouse, admin, owner, analyst):
    at = ago(days=1)
    warehouse.ran("bi", AMOUNT, ago(days=5))
    warehouse.ran("finance_ro", USER_ID, at)
    warehouse.ran("bi", AMOUNT, ago(minutes=1))
    api = api_client(admin)

    made = api.post("/api/v1/connections/", {"name": "shop", "url": warehouse.url})
    assert made.status_code == 201
    assert not sync(api, made.json())["error"]
    contract = register(owner, contract_on(warehouse.dialect))
    add_consumer(analyst, "dashboard", logins=["finance_ro"])
    connection = sync(api, made.json())
    uploads.submit(actor=admin, source="shop", files=[export_of(at, "finance_ro", USER_ID)])
    assert sweep.read_uploads() == []

    assert (connection["troubles"], "s3cret" in str(connection)) == ([], False)
    assert user_id_reads() == 1
    first = api.get("/api/v1/discovered/").json()["results"][0]
    assert (first["table"].lower(), first["readers"]) == ("sales.orders", ["bi", "finance_ro"])
    deprecation = lifecycle.deprecate(contract, field="user_id", actor=owner)
    assert statuses(deprecation) == {"dashboard": "active"}
    doubts = " ".join(open_doubts(deprecation))
    assert "sales.buyers" in doubts
    assert ("does not show" in doubts) == (warehouse.dialect != "redshift")
    assert not Incident.objects.exists()

    warehouse.drop_column("amount")
    warehouse.ran("late", f"{USER_ID}, marts.finance.totals", ago(days=1, hours=2))
    sync(api, connection)
    assert user_id_reads() == 2  # The hours since are read again, and count once.
    is_doubted = "does not list, which may be views: marts" in " ".join(open_doubts(deprecation))
    assert is_doubted == (warehouse.dialect == "redshift")
    assert Incident.objects.get().fields == ["orders.amount"]
