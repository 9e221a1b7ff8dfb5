"""Schema registries as connections, against loopback stand-ins for Confluent's API and for Glue."""

import json

import pytest

from governance.models import Connection, Contract, Incident
from governance.services.connections import registry as connections
from governance.services.connections import syncs
from tests.streams.clicks import CONTRACT, SUBJECT, TOPIC, avro, json_schema, proto
from tests.streams.test_gateway import Caller, reference
from tests.support.api import api_client
from tests.support.orders import register


def connect(admin, url):
    assert api_client(admin).post("/api/v1/connections/", {"name": "schemas", "url": url}).status_code == 201
    return sync()


def sync():
    connections.sync_soon(Connection.objects.all())
    syncs.run_due()
    return Connection.objects.get().failure


def incidents():
    return [(each.fields, each.state) for each in Incident.objects.order_by("id")]


def discovered(user):
    return {row["table"]: row for row in api_client(user).get("/api/v1/discovered/").json()["results"]}


def make_contracts(user, *subjects):
    rows = discovered(user)
    body = {"tables": [rows[each]["id"] for each in subjects], "team": "checkout"}
    return api_client(user).post("/api/v1/discovered/contracts/", body)


def test_subjects_become_contracts_that_the_gateway_then_enforces(registry, admin, owner, settings):
    registry.add("part", {"type": "record", "name": "Page", "fields": [{"name": "path", "type": "string"}]})
    registry.add(SUBJECT, avro(page="Page"), references=[reference("Page")])
    registry.add("com.example.View", json_schema(), "JSON")
    registry.add("taps-value", proto(head="message Tag { int32 n = 1; }", tag="Tag"), "PROTOBUF")
    assert connect(admin, registry.url) == ""
    assert make_contracts(owner, SUBJECT, "com.example.View", "taps-value").status_code == 201

    made = {name: row["contract"] for name, row in discovered(owner).items()}
    assert made == {"part": None, SUBJECT: "web-clicks", "com.example.View": "com-example-view", "taps-value": "taps"}
    clicks = Contract.objects.get(slug="web-clicks").latest.parsed
    assert (clicks.dialect, clicks.tables[0].stored_name) == ("avro", TOPIC)
    assert [field.name for field in clicks.walk()] == ["id", "count", "page", "path"]
    assert (sync(), incidents()) == ("", [])
    settings.FOREWARN_REGISTRY_URL = registry.url
    assert Caller(owner).register(avro(page="Page"), references=[reference("Page")]).status_code == 200
    assert Caller(owner).register(avro(page="Page", count="string"), references=[reference("Page")]).status_code == 409


def test_a_registrys_page_promises_no_readers(registry, admin, client):
    connect(admin, registry.url)
    client.force_login(admin)
    page = client.get(Connection.objects.get().get_absolute_url()).text
    assert ("See its subjects" in page, "Reads are complete" in page) == (True, False)


def test_a_subject_of_plain_values_says_why_it_makes_no_contract(registry, admin, owner):
    registry.add("web.clicks-key", '"string"')
    connect(admin, registry.url)
    assert "not one kind of record" in make_contracts(owner, "web.clicks-key").json()["detail"]


def test_a_break_that_went_round_the_gateway_is_an_incident_until_it_is_undone(registry, admin, owner):
    clicks = register(owner, CONTRACT)
    registry.add(SUBJECT, avro())
    registry.add("other.clicks-value", avro(without="id"))
    connect(admin, registry.url)
    assert incidents() == []
    registry.add(SUBJECT, json_schema(without="page"), "JSON")
    sync()
    assert incidents() == [(["clicks.page"], "open")]
    assert SUBJECT in Incident.objects.get().summary
    registry.add(SUBJECT, avro(more="int"))
    sync()
    assert incidents() == [(["clicks.page"], "recovered")]
    assert not clicks.bindings.exists()


def test_a_break_is_told_even_if_a_good_version_followed_it_before_the_sync(registry, admin, owner):
    register(owner, CONTRACT)
    registry.add(SUBJECT, avro(without="id"))  # from before it was watched
    registry.add(SUBJECT, avro())
    connect(admin, registry.url)
    for schema in (avro(without="page"), avro(more="int")):
        registry.add(SUBJECT, schema)
    sync()
    assert incidents() == [(["clicks.page"], "open")]
    assert f"Version 3 of {SUBJECT}" in Incident.objects.get().summary
    sync()
    assert incidents() == [(["clicks.page"], "recovered")]


@pytest.mark.parametrize(
    "change",
    [
        lambda registry: registry.add(SUBJECT, '"string"'),
        lambda registry: registry.add(SUBJECT, "{"),
        lambda registry: registry.add(f":.eu:{SUBJECT}", avro(without="id")),
        lambda registry: registry.subjects.pop(SUBJECT),
    ],
    ids=["no record", "unreadable", "another context", "deleted"],
)
def test_each_kind_of_break_is_noticed(registry, admin, owner, change):
    register(owner, CONTRACT)
    registry.add(SUBJECT, avro())
    connect(admin, registry.url)
    change(registry)
    sync()
    assert {state for _, state in incidents()} == {"open"}


def test_a_contracted_alias_is_watched_though_it_is_not_listed(registry, admin, owner):
    register(owner, CONTRACT)
    registry.add("real", avro(without="page"))
    registry.configs[SUBJECT] = {"alias": "real"}
    connect(admin, registry.url)
    assert incidents() == [(["clicks.page"], "open")]


def test_a_registry_that_is_down_fails_the_sync_and_opens_no_incident(registry, admin, owner):
    register(owner, CONTRACT)
    registry.add(SUBJECT, avro())
    connect(admin, registry.url.replace("//", "//:s3cret@"))
    assert registry.received[0].headers["authorization"] == "Bearer s3cret"
    registry.failure = (404, {}, b"<html>")
    assert (sync(), incidents()) == (f"The schema registry at {registry.url} answered 404. Check its address.", [])


@pytest.fixture
def glue(registry, monkeypatch):
    """Versions by schema name, each a status and a definition. Real boto3 asks for them."""
    schemas = {}
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")

    def answer(method, address, body):
        asked = json.loads(body)
        if "RegistryId" in asked:
            at = int(asked.get("NextToken", 0))
            more = {"NextToken": str(at + 1)} if at + 1 < len(schemas) else {}
            return 200, {"Schemas": [{"SchemaName": name} for name in list(schemas)[at : at + 1]], **more}
        versions = schemas[asked["SchemaId"]["SchemaName"]]
        number = asked["SchemaVersionNumber"].get("VersionNumber", len(versions))
        status, text = versions[number - 1]
        version = {"SchemaVersionId": f"{number:036}", "VersionNumber": number, "Status": status}
        return 200, version | {"SchemaDefinition": text, "DataFormat": "AVRO"}

    registry.answer = answer
    return schemas


def test_glues_schemas_are_discovered_and_watched(registry, glue, admin, owner):
    register(owner, CONTRACT)
    glue |= {"taps": [("AVAILABLE", avro())], TOPIC: [("AVAILABLE", avro()), ("FAILURE", avro(without="id"))]}
    assert connect(admin, f"glue://dummy:dum/my+@eu-west-1/shop?endpoint={registry.url}") == ""
    assert make_contracts(owner, "taps").status_code == 201
    assert {name: row["contract"] for name, row in discovered(owner).items()} == {"taps": "taps", TOPIC: "clicks"}
    assert (sync(), incidents()) == ("", [])
    for versions in glue.values():
        versions.append(("AVAILABLE", avro(without="page")))
    sync()
    assert sorted(incidents()) == [(["clicks.page"], "open"), (["taps.page"], "open")]


def test_the_server_lends_glue_no_credentials_of_its_own(registry, glue, admin):
    assert "no access key" in connect(admin, f"glue://eu-west-1/shop?endpoint={registry.url}")
    assert registry.received == []
