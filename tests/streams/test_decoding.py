"""Messages from confluent-kafka's real serializers, and broken ones, as the validator sees them."""

import json
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from hypothesis import given, settings
from hypothesis import strategies as st

from governance.connectors.streams.brokers import Brokers
from governance.connectors.streams.decoding import ID_HEADER, Decoder
from governance.connectors.streams.registry import Registry, RegistryDown
from governance.engine import formats
from governance.engine.errors import InputError
from governance.engine.quality import streams
from governance.engine.quality.streams import StreamValidator, Totals
from governance.validation import Validator
from tests.streams.clicks import CONTRACT, TOPIC, avro, json_schema, message_class, proto

CONTEXT = SerializationContext(TOPIC, MessageField.VALUE)
CLICK = {"id": "a", "count": 2**60, "page": None}
VALIDATOR = StreamValidator(formats.load(CONTRACT))


@pytest.fixture
def client(registry):
    return SchemaRegistryClient({"url": registry.url})


@pytest.fixture
def decoder(registry):
    return Decoder(Registry(registry.url))


def line(decoder, value):
    return decoder.lines([value], [None])[0]


def reasons(decoder, value, validator=VALIDATOR):
    rejects, _ = validator.judge([line(decoder, value)], [None], None)
    return [reason.message for reason in rejects.get(0, ())]


def test_each_format_gives_the_record_that_was_sent(client, decoder):
    for serializer in (AvroSerializer(client, avro()), JSONSerializer(json_schema(), client)):
        assert json.loads(line(decoder, serializer(CLICK, CONTEXT))) == CLICK


def test_avro_is_decoded_with_its_references_and_logical_types(client, registry, decoder):
    price = {"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2}
    registry.add("part", avro(price=price))
    for text in ('["Hit"]', '{"type": "record", "name": "Outer", "fields": [{"name": "hit", "type": "Hit"}]}'):
        serializer = AvroSerializer(client, Schema(text, "AVRO", [SchemaReference("Hit", "part", 1)]))
        hit = CLICK | {"price": Decimal("1.25")}
        assert "1.25" in line(decoder, serializer({"hit": hit} if "Outer" in text else hit, CONTEXT))


def test_protobuf_has_numbers_names_and_zero_values_whichever_message_it_is(client, decoder):
    head = 'import "google/protobuf/timestamp.proto"; enum Kind { NONE = 0; } message Tag { int32 n = 1; }'
    more = {"kind": "Kind", "at": "google.protobuf.Timestamp", "tags": "repeated Tag", "by": "map<string, Tag>"}
    kind = message_class(proto(head=head, **more))
    message = kind(count=2**60, at={"seconds": 60}, tags=[{}], by={"a": {"n": 1}})
    assert json.loads(line(decoder, ProtobufSerializer(kind, client)(message, CONTEXT))) == {
        "id": "",
        "count": 2**60,
        "kind": "NONE",
        "at": "1970-01-01T00:01:00Z",
        "tags": [{"n": 0}],
        "by": {"a": {"n": 1}},
    }


def test_the_messages_of_a_mixed_batch_each_keep_their_own_values(client, decoder):
    head = "message Tag { optional int32 n = 1; repeated Tag under = 2; }"
    kind = message_class(proto(head=head, tag="Tag", by="map<int32, Tag>", notes="repeated string"))
    empty = {"id": "", "count": 0, "by": {}, "notes": []}
    records = [
        empty | {"page": 'a\n"b"\u2028', "notes": ["", ","]},
        empty,
        empty | {"tag": {"under": [{"n": 0, "under": []}, {"under": []}]}, "notes": ["c"]},
        empty | {"page": "", "tag": {"n": 1, "under": []}},
    ]
    values = [ProtobufSerializer(kind, client)(kind(**each), CONTEXT) for each in records]
    with_map = ProtobufSerializer(kind, client)(kind(by={7: {}}), CONTEXT)
    tag, cut = values[0][:5] + b"\0\x08\x05", values[0][:-1]
    *lines, broken = decoder.lines([*values, b'{"id": 1}', with_map, tag, cut], [None] * 8)
    others = [{"id": 1}, empty | {"by": {"7": {"under": []}}}, {"n": 5, "under": []}]
    assert list(map(json.loads, lines)) == records + others
    assert "does not fit schema 1" in broken


def test_protobuf_passes_the_contract_that_was_made_from_it(client, decoder):
    head = "".join(f'import "google/protobuf/{name}.proto";' for name in ("struct", "field_mask", "duration"))
    kinds = {name.lower(): f"google.protobuf.{name}" for name in ("Value", "Struct", "FieldMask", "Duration")}
    text = proto(head=f"package web; {head} enum Kind {{ NONE = 0; }}", kind="Kind", **kinds)
    kind = message_class(text)
    message = kind(value={"number_value": 1}, struct={"a": 1}, fieldmask={"paths": ["a"]}, duration={"seconds": 1})
    validator = StreamValidator(formats.load(text, format="protobuf"))
    totals = validator.judge([line(decoder, ProtobufSerializer(kind, client)(message, CONTEXT))], [], None)[1]
    assert validator.result(totals).verdict == "passed"


def test_a_union_of_plain_types_is_no_reason_to_reject(client, decoder):
    schema = avro(either=["string", "long"])
    value = AvroSerializer(client, schema)(CLICK | {"either": 5}, CONTEXT)
    assert reasons(decoder, value, StreamValidator(formats.load(schema, format="avro"))) == []


def test_the_frame_may_be_in_a_header(client, decoder):
    value = AvroSerializer(client, avro())(CLICK, CONTEXT)
    assert json.loads(decoder.lines([value[5:]], [[(ID_HEADER, value[:5])]])[0]) == CLICK


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b"", "not valid JSON"),
        (b"\xff{}", "not JSON in UTF-8"),
        (b'{"id": "a\nb", "count": 1}', "not valid JSON"),
        (b'{"id": "a", "count": 1}\n{}', "not valid JSON"),
        (b"\x02forged\x02", "not valid JSON"),
        (b"[]", "not an object"),
        (b'{"id": "a", "id": "b", "count": 1}', "same key twice"),
        (b'{%s, "0": 1}' % b",".join(b'"%d": 1' % key for key in range(50)), "same key twice"),
        (b"\0\0", "nor framed"),
        (b"\0\0\0\0\x09", "schema 9 cannot be used: the registry does not have it"),
        (b"\0\xff\0\0\0", "negative id"),
        (b"\0\0\0\0\x01\x20", "does not fit schema 1"),
        (b"\0\0\0\0\x01\x02a\x02\0more", "left over"),
    ],
)
def test_what_cannot_be_decoded_is_rejected_with_its_cause(registry, decoder, value, reason):
    registry.add("any", avro())
    [found] = reasons(decoder, value)
    assert reason in found


def test_json_over_several_lines_is_one_record(decoder):
    assert reasons(decoder, json.dumps(CLICK, indent=2).encode("utf-8-sig")) == []


NO_ROUTE = (404, {}, b'{"error_code": 404, "message": "HTTP 404 Not Found"}')


@pytest.mark.parametrize(
    "failure", [(503, {}, b""), (401, {}, b"{}"), (404, {}, b"<html>"), (200, {}, b"<html>"), NO_ROUTE]
)
def test_only_the_registrys_own_word_makes_a_schema_unknown(registry, decoder, failure):
    registry.failure = failure
    with pytest.raises(RegistryDown):
        decoder.lines([b"\0\0\0\0\x01"], [None])


@pytest.mark.parametrize("known", ["/subjects?limit=1", "/schemas/ids/1"])
def test_a_plain_404_counts_from_what_shows_itself_to_be_a_registry(registry, decoder, known):
    registry.add("any", avro())
    answer = registry.answer
    registry.answer = lambda *call: answer(*call) if call[1] == known else (404, {"error_code": 404})
    assert "does not have it" in decoder.lines([b"\0\0\0\0\x09", b"\0\0\0\0\x01"], [None, None])[0]


def test_a_topic_of_avro_with_no_registry_stops_the_command():
    assert "no registry was given" in reasons(Decoder(None), b"\0\0\0\0\x01\x02a")[0]
    with pytest.raises(InputError, match="FOREWARN_REGISTRY_URL"):
        line(Decoder(None, needs_registry=True), b"\0\0\0\0\x01\x02a")


def keyed():
    return StreamValidator(formats.load(CONTRACT.replace("required: true}", "primaryKey: true}", 1)))


def rejected(validator, *messages):
    """Each message is a record's name and what differs from CLICK."""
    lines = [json.dumps(CLICK | change) for _, change in messages]
    return list(validator.judge(lines, [record for record, _ in messages], None)[0])


def test_a_repeated_key_is_rejected_unless_the_message_updates_that_record():
    validator = keyed()
    rejects, totals = validator.judge([json.dumps(CLICK)] * 4, [b"a", b"a", b"b", (0, 3)], None)
    result = validator.result(totals)
    assert (list(rejects), result.valid, [each.rows for each in result.violations]) == ([2, 3], 2, [2])


def test_a_key_is_remembered_from_batch_to_batch_for_a_while(monkeypatch):
    monkeypatch.setattr(streams, "REMEMBERED", 1)
    validator = keyed()
    assert rejected(validator, (b"a", {})) == []
    assert rejected(validator, (b"b", {}), (b"c", {"id": "c"})) == [0]
    assert not any("key" in each for each in validator.result(Totals()).warnings)
    assert rejected(validator, (b"d", {"id": "d"})) == []
    assert rejected(validator, (b"b", {})) == []
    assert any("may have passed" in each for each in validator.result(Totals()).warnings)


def test_a_batch_that_threads_share_gets_the_verdicts_of_one(monkeypatch):
    lines = [json.dumps({"id": "abac"[at % 4], "count": at - 1}) for at in range(7)]

    def judged():
        validator = keyed()
        rejects, totals = validator.judge(lines, [(0, at) for at in range(7)], None)
        return rejects, validator.result(totals).violations

    alone = judged()
    monkeypatch.setattr(streams, "LEAST_SHARE", 2)
    monkeypatch.setattr(streams, "THREADS", 3)
    assert (judged(), list(alone[0])) == (alone, [0, 2, 4, 5, 6])


def test_a_rejected_message_can_be_mended_and_sent_again():
    validator = keyed()
    assert rejected(validator, ((0, 1), {"count": -1})) == [0]
    assert rejected(validator, ((0, 2), {})) == []


def test_a_stretch_of_a_topic_has_no_number_of_rows_to_reach():
    totals = OF_STREAMS.judge([json.dumps(CLICK)], [], None)[1]
    assert OF_STREAMS.result(totals).as_report()["verdict"] == "failed"
    report = OF_STREAMS.result(totals, is_partial=True).as_report()
    assert (report["verdict"], report["partial"], report["not_run"][0]["rule"]) == ("incomplete", True, "rowCount")


WITH_TOTALS = formats.load(f"{CONTRACT}    quality: [{{metric: rowCount, mustBeGreaterThan: 3}}]\n")
OF_STREAMS, OF_FILES = StreamValidator(WITH_TOTALS), Validator(WITH_TOTALS)
VALUES = st.sampled_from([None, -3, 0, 7, 1000, "x"])
RECORDS = st.dictionaries(st.sampled_from(["id", "count", "page", "other"]), VALUES)


@settings(max_examples=5)
@given(st.lists(st.lists(RECORDS, max_size=4), max_size=3))
def test_batches_add_up_to_the_result_of_all_their_rows_at_once(batches):
    totals = Totals()
    for batch in batches:
        totals.add(OF_STREAMS.judge(list(map(json.dumps, batch)), [None] * len(batch), None)[1])
    added = OF_STREAMS.result(totals).as_report()
    whole = OF_FILES.validate(record for batch in batches for record in batch).result.as_report()
    for name, figures in whole.pop("fields").items():
        assert added["fields"][name] == pytest.approx(figures)
    assert {key: added[key] for key in whole} | {"fingerprint": ""} == whole | {"fingerprint": ""}


def test_an_event_hubs_address_takes_the_connection_string_as_it_is():
    secret = "Endpoint=sb://shop.servicebus.windows.net/;SharedAccessKeyName=read;SharedAccessKey=a+b/c="
    brokers = Brokers.parse(f"kafka://$ConnectionString:{secret}@shop.servicebus.windows.net:9093/clicks")
    assert (brokers.place, brokers.topic) == ("kafka://shop.servicebus.windows.net:9093", "clicks")
    assert brokers.settings == {
        "security.protocol": "sasl_ssl",
        "sasl.mechanism": "PLAIN",
        "sasl.username": "$ConnectionString",
        "sasl.password": secret,
    }


@pytest.mark.parametrize("rest", ["", "host/a b", "host?plugin.library.paths=x", "host?sasl.mechanism=GSSAPI"])
def test_a_bad_address_is_refused_without_its_password(rest):
    with pytest.raises(InputError) as refusal:
        Brokers.parse(f"kafka://me:hunter2@{rest}")
    assert "hunter2" not in str(refusal.value)
