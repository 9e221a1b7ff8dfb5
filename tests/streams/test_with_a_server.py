"""A real server, with the real serializers of confluent-kafka and a validator that follows a topic."""

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from tests.streams.clicks import CONTRACT, SUBJECT, TOPIC, avro, json_schema, message_class, proto
from tests.streams.jobs import click
from tests.support.programs import wait_until
from tests.support.registry import StandInRegistry
from tests.support.server import Server

pytestmark = pytest.mark.slow

CONTEXT = SerializationContext(TOPIC, MessageField.VALUE)
CLICK = {"id": "a", "count": 1, "page": "/"}


@pytest.fixture(scope="module")
def registry():
    with StandInRegistry() as stand_in:
        yield stand_in


@pytest.fixture(scope="module")
def server(registry, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), FOREWARN_REGISTRY_URL=registry.url) as server:
        server.post("teams/", slug="web", name="Web")
        server.post("contracts/", team="web", document=CONTRACT)
        yield server


def as_avro(client, without=""):
    return AvroSerializer(client, avro(without))(CLICK, CONTEXT)


def as_json(client, without=""):
    return JSONSerializer(json_schema(without), client)(CLICK, CONTEXT)


def as_protobuf(client, without=""):
    head = 'import "web/tag.proto"; import "google/protobuf/timestamp.proto";'
    text = proto(without, head, tag="Tag", at="google.protobuf.Timestamp")
    kind = message_class(text, [("web/tag.proto", 'syntax = "proto3"; message Tag { string name = 1; }')])
    return ProtobufSerializer(kind, client)(kind(id="a", count=1), CONTEXT)


def test_each_serializer_works_through_the_gateway_and_is_refused_a_break(server, registry):
    client = SchemaRegistryClient({"url": f"{server.url}/registry", "basic.auth.user.info": f"app:{server.token}"})
    for serialize in (as_avro, as_json, as_protobuf):
        assert serialize(client)[0] == 0
        with pytest.raises(SchemaRegistryError, match=r"no column for clicks\.page") as refusal:
            serialize(client, without="page")
        assert refusal.value.http_status_code == 409
    assert [each["schemaType"] for each in registry.subjects[SUBJECT]] == ["AVRO", "JSON", "PROTOBUF"]
    assert "web/tag.proto" in registry.subjects
    assert not any(server.token in str(each) or "authorization" in each.headers for each in registry.received)


def test_it_reports_runs_as_it_goes_and_takes_up_a_new_version(job, cluster, server):
    taps = CONTRACT.replace("clicks", "taps")
    server.post("contracts/", team="web", document=taps)
    job.contract, access = "taps", {"FOREWARN_URL": server.url, "FOREWARN_TOKEN": server.token}

    def rows():
        return sum(run["rows"] for run in server.get("runs/")["results"])

    cluster.send(job.topic, [click(1), click(2)], partition=0)
    with job.running(*job.outputs, "--report", "--report-every", "1", **access) as process:
        wait_until(lambda: rows() == 2, "the first run", seconds=120)
        later = taps.replace("1.0.0", "1.1.0") + "      - {name: seen, logicalType: boolean}\n"
        server.post("contracts/taps/versions/", document=later)
        wait_until(lambda: "held against 1.1.0" in job.errors, "the new version", seconds=60)
        cluster.send(job.topic, [b'{"id": "3", "count": 1, "seen": 5}'])
        wait_until(lambda: rows() == 3, "the second run", seconds=60)
        process.terminate()
        assert b"0 valid and 1 quarantined" in process.communicate(timeout=60)[0]
    assert all(run["partial"] for run in server.get("runs/")["results"])
