"""The registry gateway, in front of a stand-in registry."""

import gzip
import json
from base64 import b64encode
from unittest.mock import Mock
from urllib.parse import unquote

import pytest
import requests
from django.test import Client
from django.utils import timezone

from governance.api.gateway import calls
from governance.connectors.streams import registry as client_module
from governance.engine.formats import descriptors
from governance.models import BlockedCheck
from governance.services.accounts import tokens
from governance.services.reports import scorecard
from tests.streams.clicks import CONTRACT, SUBJECT, avro, json_schema, proto
from tests.support.orders import add_consumer, register

VERSIONS = f"subjects/{SUBJECT}/versions"


class Caller:
    def __init__(self, user, scopes=("write",)):
        self.secret = tokens.create(name="producer", scopes=scopes, actor=user)[1]

    def send(self, method, address, body=b"", **headers):
        """With the address as it was sent, which a real server also passes on."""
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {self.secret}"} | headers
        kind = headers.pop("kind", client_module.MEDIA_TYPE)
        sent = f"/registry/{address}"
        return Client(enforce_csrf_checks=True).generic(method, sent, body, kind, headers=headers, REQUEST_URI=sent)

    def register(self, schema, kind=None, address=VERSIONS, **more):
        return self.send("POST", address, {"schema": schema, **({"schemaType": kind} if kind else {}), **more})


@pytest.fixture(autouse=True)
def gateway_on(settings, registry):
    settings.FOREWARN_REGISTRY_URL = registry.url


@pytest.fixture
def clicks(owner):
    return register(owner, CONTRACT)


@pytest.fixture
def producer(owner, clicks):
    return Caller(owner)


def reference(name, subject="part", version=1):
    return {"name": name, "subject": subject, "version": version}


def serialized(text, references=()):
    return b64encode(descriptors.compiled(text, references).file[-1].SerializeToString()).decode()


@pytest.mark.parametrize(
    ("kind", "write"),
    [(None, avro), ("avro", avro), ("JSON", json_schema), ("PROTOBUF", proto), ("Protobuf", proto)],
)
def test_a_schema_that_keeps_the_contract_is_registered_and_one_that_breaks_it_is_not(producer, registry, kind, write):
    assert producer.register(write(without="page"), kind).status_code == 409
    assert registry.subjects == {}
    assert producer.register(write(), kind).json() == {"id": 1}


def test_sql_types_in_a_contract_do_not_keep_a_json_schema_out(owner):
    register(owner, CONTRACT.replace("logicalType: integer", "logicalType: integer, physicalType: bigint"))
    for kind, status in (("integer", 200), ("number", 409), (["integer", "string"], 409)):
        assert Caller(owner).register(json_schema(count={"type": kind}), "JSON").status_code == status


def test_a_value_of_a_protobuf_enum_keeps_its_number(owner):
    numbers = "customProperties: [{property: enumNumbers, value: {HOME: 0, CART: 1}}]"
    register(owner, CONTRACT.replace("page, logicalType: string", f"page, logicalType: string, {numbers}"))
    for number, status in ((1, 200), (2, 409)):
        text = proto(head=f"enum Page {{ HOME = 0; CART = {number}; }}", page="Page")
        assert Caller(owner).register(text, "PROTOBUF").status_code == status


SUCCESSOR = "message Tap { string id = 1; string count = 2; }"


@pytest.mark.parametrize("more", [SUCCESSOR, SUCCESSOR + " message Batch { repeated Tap taps = 1; }"])
def test_a_break_cannot_hide_behind_another_message_that_keeps_the_contract(producer, more):
    answer = producer.register(proto() + more, "PROTOBUF")
    assert answer.status_code == 409
    assert "clicks.count is string" in answer.json()["message"]
    assert "typeName" in answer.json()["message"]


def test_parts_of_the_message_and_unrelated_ones_are_no_break(producer):
    text = proto(head="message Tag { string id = 1; }", tag="Tag") + "message ClickKey { string id = 1; }"
    assert producer.register(text, "PROTOBUF").status_code == 200


@pytest.mark.parametrize(("name", "status"), [("Hit", 200), ("Tap", 409)])
def test_a_contract_that_names_its_message_is_held_against_that_alone(owner, name, status):
    named = f"customProperties: [{{property: typeName, value: {name}}}]\n    properties:"
    register(owner, CONTRACT.replace("properties:", named))
    assert Caller(owner).register(proto() + SUCCESSOR, "PROTOBUF").status_code == status


def test_a_refusal_has_the_registrys_shape_with_reasons_and_a_link(producer, clicks, analyst, settings):
    add_consumer(analyst, "funnel", clicks, ["page"])
    answer = producer.register(avro(without="page", count="string")).json()
    assert answer.keys() == {"error_code", "message"}
    assert answer["error_code"] == 409
    for part in (
        "clicks.page",
        "This hurts funnel",
        "clicks.count is string",
        f"{settings.FOREWARN_URL}/contracts/clicks/",
    ):
        assert part in answer["message"]


def test_a_producer_that_restarts_counts_once_on_the_scorecard(producer):
    for _ in range(3):
        producer.register(avro(without="id"))
    producer.register(avro(without="page"))
    assert [score.blocked_checks for score in scorecard.scores()] == [2]


@pytest.mark.parametrize(
    ("kind", "schema"),
    [
        ("AVRO", '"string"'),
        ("AVRO", json.dumps({"type": "array", "items": json.loads(avro())})),
        ("JSON", "{}"),
        ("JSON", json.dumps({"type": "array", "items": json.loads(json_schema())})),
        ("JSON", json.dumps({"$defs": {"clicks": json.loads(json_schema())}})),
    ],
)
def test_a_schema_whose_messages_are_no_records_is_a_break(producer, kind, schema):
    assert producer.register(schema, kind).status_code == 409


@pytest.mark.parametrize(
    "address",
    [
        "subjects/web%2Eclicks%2dvalue/versions",
        "subjects/web.clicks%252Dvalue/versions",
        "%73ubjects/web.clicks-value/version%73",
        "/subjects//web.clicks-value///versions/",
        "subjects/other/../web.clicks-value/./versions",
        "subjects/other/%2e%2e/web.clicks-value/versions",
        "subjects;a=1/web.clicks-value;b/versions;c=2?normalize=true",
        "subjects/web.clicks-value%2Fversions",
        "subjects/:.:web.clicks-value/versions",
        "subjects/:.::.:web.clicks-value/versions",
        "subjects/%3A.eu%3Aweb.clicks-value/versions",
        "contexts/.eu/subjects/web.clicks-value/versions",
        "contexts/:.eu:/subjects/web.clicks-value/versions",
        "Subjects/web.clicks-value/VERSIONS",
    ],
)
def test_every_spelling_of_the_address_is_refused_alike(producer, registry, address):
    assert producer.register(avro(without="id"), address=address).status_code == 409
    assert registry.subjects == {}


def test_an_odd_spelling_is_forwarded_as_the_plain_one(producer, registry):
    assert producer.register(avro(), address="/subjects;a/x/../web%2Eclicks-value/versions/?normalize=False").json()
    assert registry.received[-1].address == f"/{VERSIONS}?normalize=False"


@pytest.mark.parametrize("address", ["../api/v1/", "subjects/..%2F..%2Fadmin", "subjects?_method=DELETE"])
def test_a_read_cannot_leave_the_registry_or_become_a_write(producer, registry, address):
    assert producer.send("GET", address).status_code == 400
    assert registry.received == []


def test_a_subject_with_a_slash_stays_one_subject(producer, registry):
    assert producer.register(proto(), "PROTOBUF", "subjects/shop%2Fmoney.proto/versions").status_code == 200
    assert list(registry.subjects) == ["shop/money.proto"]


def test_of_two_schema_keys_only_the_one_that_was_judged_goes_on(producer, registry):
    good, bad = json.dumps(avro()), json.dumps(avro(without="id"))
    assert producer.send("POST", VERSIONS, f'{{"schema": {good}, "schema": {bad}}}'.encode()).status_code == 409
    assert producer.send("POST", VERSIONS, f'{{"schema": {good}, "Schema": {bad}}}'.encode()).status_code == 422
    assert producer.send("POST", VERSIONS, f'{{"schema": {bad}, "schema": {good}}}'.encode()).status_code == 200
    assert registry.received[-1].body.count(b'"schema"') == 1


def test_a_gzipped_body_is_judged(producer, registry):
    for schema, status in ((avro(without="id"), 409), (avro(), 200)):
        body = gzip.compress(json.dumps({"schema": schema}).encode())
        assert producer.send("POST", VERSIONS, body, **{"Content-Encoding": "gzip"}).status_code == status
    assert len(registry.subjects[SUBJECT]) == 1


@pytest.mark.parametrize(
    "body",
    [b"{", b"[]", b"\xff", {}, {"schema": 1}, {"schema": "type: record"}, {"schema": "{}", "schemaType": "XML"}],
)
def test_what_cannot_be_judged_is_not_forwarded(producer, registry, body):
    assert producer.send("POST", VERSIONS, body).status_code in (400, 422)
    assert [each.method for each in registry.received if each.method != "GET"] == []


def test_bodies_are_limited_both_ways(producer, registry, monkeypatch):
    monkeypatch.setattr(calls, "MAX_BODY_BYTES", 1000)
    monkeypatch.setattr(client_module, "MAX_ANSWER_BYTES", 1000)
    assert producer.send("POST", VERSIONS, b" " * 1001).status_code == 413
    assert (
        producer.send("POST", VERSIONS, gzip.compress(b" " * 9999), **{"Content-Encoding": "gzip"}).status_code == 413
    )
    registry.failure = (200, {}, b" " * 1001)
    assert producer.send("GET", "subjects").status_code == 502


def test_avro_references_are_judged_with_the_schema(producer, registry):
    registry.add("part", {"type": "fixed", "name": "Count", "size": 8})
    registry.add("whole", avro(without="id"))
    registry.add("whole", avro())
    assert producer.register(avro(count="Count"), references=[reference("Count")]).status_code == 409
    assert producer.register('["Hit"]', references=[reference("Hit", "whole")]).status_code == 409
    assert producer.register('["Hit"]', references=[reference("Hit", "whole", 2)]).status_code == 200


def test_json_references_are_judged_with_the_schema_even_in_a_cycle(producer, registry):
    schema = json_schema(count={"$ref": "part.json#/$defs/count"}, more={"$ref": "part.json"})
    for version, (kind, status) in enumerate([("string", 409), ("integer", 200)], 1):
        part = {"$defs": {"count": {"$ref": "#/$defs/it"}, "it": {"type": kind}}, "items": {"$ref": "part.json"}}
        references = [reference("part.json", version=version)]
        registry.add("part", part, "JSON", references)
        assert producer.register(schema, "JSON", references=references).status_code == status


@pytest.mark.slow
def test_protobuf_references_are_judged_as_text_or_in_base64(owner, registry):
    nested = "{name: page, logicalType: object, properties: [{name: path, logicalType: string}]}"
    register(owner, CONTRACT.replace("{name: page, logicalType: string}", nested))
    good, bad = (f'syntax = "proto3"; message Page {{ string {name} = 1; }}' for name in ("path", "url"))
    head = 'import "web/page.proto"; import "google/type/date.proto"; message Wrapped { int32 n = 1; }'
    text = proto(head=head, page="Page", day="google.type.Date", wrapped="Wrapped")
    for part in (bad, serialized(bad), good, serialized(good)):
        registry.add("part", part, "PROTOBUF")
    for schema in (text, serialized(text, [("web/page.proto", good)])):
        lists = [[reference("web/page.proto", version=version)] for version in (1, 2, 3, 4)]
        statuses = [Caller(owner).register(schema, "PROTOBUF", references=each).status_code for each in lists]
        assert statuses == [409, 409, 200, 200]


def test_a_missing_reference_and_too_many_are_refused(producer, registry):
    registry.add("part", '"string"')
    assert "does not have" in producer.register(avro(), references=[reference("a", "none")]).json()["message"]
    assert producer.register(avro(), references=[reference("a", "\ud800")]).status_code == 422
    many = [reference(f"a{number}") for number in range(client_module.MAX_REFERENCES + 1)]
    assert "more than 100 references" in producer.register(avro(), references=many).json()["message"]


def test_a_reference_is_looked_for_in_the_subjects_context(producer, registry):
    registry.add("whole", avro())
    registry.add(":.eu:whole", avro(without="id"))
    answer = producer.register('["Hit"]', address=f"contexts/.eu/{VERSIONS}", references=[reference("Hit", "whole")])
    assert answer.status_code == 409


def test_an_alias_gets_its_subjects_verdict(producer, registry):
    registry.configs["short"] = {"alias": SUBJECT}
    assert producer.register(avro(without="id"), address="subjects/short/versions").status_code == 409
    assert producer.send("DELETE", "subjects/short").status_code == 409
    assert producer.register(avro(), address="subjects/short/versions").status_code == 200


def test_a_schema_that_the_subject_holds_passes_unless_it_lacks_a_required_field(producer, registry):
    for without, status in (("page", 200), ("id", 409)):
        registry.add(SUBJECT, avro(without=without))
        assert producer.register(avro(without=without)).status_code == status


@pytest.mark.parametrize("end", ["versions", "versions/latest"])
def test_a_dry_run_says_what_registering_would_meet(producer, end):
    address = f"compatibility/subjects/{SUBJECT}/{end}?verbose=true"
    answer = producer.register(avro(without="page"), address=address).json()
    assert answer["is_compatible"] is False
    assert "clicks.page" in answer["messages"][0]
    assert producer.register(avro(), address=address).json() == {"is_compatible": True}
    assert not BlockedCheck.objects.exists()


def test_other_subjects_and_lookups_pass_unchanged(producer, registry):
    body = b'{ "schema": "\\"string\\"",  "metadata": {"a": 1.50} }'
    assert producer.send("POST", "subjects/web.clicks-key/versions", body).json() == {"id": 1}
    assert registry.received[-1].body == body
    assert producer.register(avro(without="id"), address=f"subjects/{SUBJECT}").json()["error_code"] == 40401
    assert producer.send("DELETE", "subjects/web.clicks-key").json() == [1]


def test_the_custom_property_names_another_subject_and_only_that_table_is_held(owner):
    other = "  - name: views\n    customProperties: [{property: subject, value: web.View}]\n"
    register(owner, f"{CONTRACT}{other}    properties: [{{name: seen, logicalType: boolean}}]\n")
    caller = Caller(owner)
    assert caller.register(avro()).status_code == 200
    assert caller.register(avro(), address="subjects/web.View/versions").status_code == 409
    assert caller.register(avro(seen="boolean"), address="subjects/web.View/versions").status_code == 200


def test_a_draft_and_a_table_in_a_database_govern_nothing(owner):
    register(owner, CONTRACT.replace("status: active", "status: draft"))
    register(owner, CONTRACT.replace("id: clicks", "id: stored").replace("type: kafka", "type: postgres"))
    assert Caller(owner).register(avro(without="id")).status_code == 200


def test_deleting_waits_for_the_contracts_retirement(producer, clicks, registry, admin):
    registry.add(SUBJECT, avro())
    for address in (f"subjects/{SUBJECT}?permanent=true", f"{VERSIONS}/1", f"{VERSIONS}/latest/"):
        assert Caller(admin).send("DELETE", address).status_code == 409
    clicks.tracks.update(retired_at=timezone.now())
    assert producer.send("DELETE", f"subjects/{SUBJECT}").status_code == 200


@pytest.mark.parametrize("address", ["config", f"config/{SUBJECT}", "mode", "contexts/.eu/mode/x", "/config/;a"])
def test_modes_and_settings_need_an_administrator(producer, admin, address):
    assert producer.send("PUT", address, {"mode": "IMPORT"}).status_code == 403
    assert Caller(admin, ["schemas"]).send("PUT", address, {"mode": "IMPORT"}).status_code == 403
    assert Caller(admin).send("PUT", address, {"mode": "IMPORT"}).status_code == 200


def test_no_other_route_changes_a_contracted_subject(clicks, admin, registry):
    caller, bad = Caller(admin), {"schema": avro(without="id")}
    registry.add(SUBJECT, bad["schema"])
    tied = {"resourceName": "web.clicks", "associations": [{"schema": bad}]}
    assert caller.send("POST", "associations", tied).status_code == 409
    assert caller.send("POST", f"{VERSIONS}/1/tags", {}).status_code == 409
    assert caller.send("PUT", VERSIONS, bad).status_code == 409
    assert caller.send("PUT", f"config/{SUBJECT}", {"alias": "free"}).status_code == 409
    for address in (f"apis/ccompat/v7/{VERSIONS}", "topics/web.clicks"):
        assert "not forwarded" in caller.send("POST", address, bad).json()["message"]
    assert caller.send("POST", "dek-registry/v1/keks", {"name": "a"}).json()["error_code"] == 40401


def test_a_token_is_needed_and_a_session_will_not_do(producer, owner, client, registry):
    client.force_login(owner)
    for answer in (client.get("/registry/subjects"), producer.send("GET", "subjects", Authorization="Basic !")):
        assert (answer.status_code, answer.json()["error_code"]) == (401, 40101)
    assert registry.received == []


@pytest.mark.parametrize(("scope", "status"), [("read", 403), ("usage", 403), ("schemas", 200), ("publish", 200)])
def test_registering_needs_its_scope(owner, scope, status):
    assert Caller(owner, [scope]).register(avro()).status_code == status


def test_the_registry_gets_its_own_credentials_and_nothing_of_the_callers(producer, registry, settings):
    settings.FOREWARN_REGISTRY_URL = registry.url.replace("//", "//key:s%2Fcret@")
    basic = "Basic " + b64encode(f"anyone:{producer.secret}".encode()).decode()
    extra = {"Cookie": "forewarn_session=1", "X-HTTP-Method-Override": "DELETE", "Authorization": basic}
    answers = [producer.send("GET", "subjects", **extra) for _ in range(2)]
    assert [(each.json(), "Set-Cookie" in each, bool(each.cookies)) for each in answers] == [([], False, False)] * 2
    sent = registry.received[-1].headers
    assert sent["authorization"] == "Basic " + b64encode(unquote("key:s%2Fcret").encode()).decode()
    assert sent.keys().isdisjoint({"cookie", "x-http-method-override"})


@pytest.mark.parametrize("failure", [(500, {}, b""), (307, {"Location": "/elsewhere"}, b""), (200, {}, b"<html>")])
def test_a_write_fails_closed_while_the_registry_cannot_be_asked(producer, registry, failure):
    registry.failure = failure
    assert producer.register(avro(), address="subjects/maybe-an-alias/versions").status_code == 502
    assert [(each.method, each.address) for each in registry.received] == [("GET", "/config/maybe-an-alias")]


def test_while_the_registry_hangs_only_one_call_waits_for_it(registry, monkeypatch):
    client, request = client_module.Registry(registry.url), requests.Session.request
    monkeypatch.setattr(requests.Session, "request", Mock(side_effect=requests.Timeout))
    with pytest.raises(client_module.RegistryDown):
        client.call("GET", ["subjects"])

    def slow(*arguments, **options):
        with pytest.raises(client_module.RegistryDown, match="in time"):
            client.call("GET", ["meanwhile"])
        monkeypatch.undo()
        return request(*arguments, **options)

    monkeypatch.setattr(requests.Session, "request", slow)
    assert [client.call("GET", ["subjects"]).status for _ in range(2)] == [200, 200]
    assert [each.address for each in registry.received] == ["/subjects"] * 2


def test_calls_count_against_the_tokens_rate(producer, settings, clock):
    settings.FOREWARN_API_RATE = 1
    assert [producer.send("GET", "subjects").status_code for _ in range(2)] == [200, 429]


def test_the_contracts_page_says_which_subject_is_guarded_and_whether_it_is(clicks, owner, client, settings):
    client.force_login(owner)
    page = client.get(clicks.get_absolute_url()).text
    assert all(each in page for each in (SUBJECT, f"{settings.FOREWARN_URL}/registry", "kafka://HOST/web.clicks "))
    settings.FOREWARN_REGISTRY_URL = ""
    assert "It is off" in client.get(clicks.get_absolute_url()).text


def test_without_the_setting_it_says_how_to_turn_it_on(producer, settings):
    settings.FOREWARN_REGISTRY_URL = ""
    answer = producer.send("GET", "subjects")
    assert (answer.status_code, "FOREWARN_REGISTRY_URL" in answer.json()["message"]) == (404, True)
