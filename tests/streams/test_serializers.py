"""The real serializers of confluent-kafka, through a real server."""

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from tests.streams.clicks import CONTRACT, SUBJECT, TOPIC, avro, json_schema, message_class, proto

CONTEXT = SerializationContext(TOPIC, MessageField.VALUE)
CLICK = {"id": "a", "count": 1, "page": "/"}


def as_avro(client, without=""):
    return AvroSerializer(client, avro(without))(CLICK, CONTEXT)


def as_json(client, without=""):
    return JSONSerializer(json_schema(without), client)(CLICK, CONTEXT)


def as_protobuf(client, without=""):
    head = 'import "web/tag.proto"; import "google/protobuf/timestamp.proto";'
    text = proto(without, head, tag="Tag", at="google.protobuf.Timestamp")
    kind = message_class(text, [("web/tag.proto", 'syntax = "proto3"; message Tag { string name = 1; }')])
    return ProtobufSerializer(kind, client)(kind(id="a", count=1), CONTEXT)


def test_each_serializer_works_through_the_gateway_and_is_refused_a_break(start_server, registry):
    server = start_server(FOREWARN_REGISTRY_URL=registry.url)
    server.post("teams/", slug="web", name="Web")
    server.post("contracts/", team="web", document=CONTRACT)
    client = SchemaRegistryClient({"url": f"{server.url}/registry", "basic.auth.user.info": f"app:{server.token}"})
    for serialize in (as_avro, as_json, as_protobuf):
        assert serialize(client)[0] == 0
        with pytest.raises(SchemaRegistryError, match=r"no column for clicks\.page") as refusal:
            serialize(client, without="page")
        assert refusal.value.http_status_code == 409
    assert [each["schemaType"] for each in registry.subjects[SUBJECT]] == ["AVRO", "JSON", "PROTOBUF"]
    assert "web/tag.proto" in registry.subjects
    assert not any(server.token in str(each) or "authorization" in each.headers for each in registry.received)
