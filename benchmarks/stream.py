"""Compares stream validation with a plain loop that consumes, decodes and produces, on librdkafka's mock cluster.

python benchmarks/stream.py [--messages 80000] [--rounds 2] [--cpu]

Each is timed from its first batch to its last delivery, so joining the group is left out.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from threading import Event
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from confluent_kafka import Producer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext
from fastavro import parse_schema, schemaless_writer

from governance.connectors.streams.brokers import Brokers
from governance.connectors.streams.decoding import Decoder
from governance.connectors.streams.registry import Registry
from governance.connectors.streams.relay import Relay, Route
from governance.engine import formats
from governance.engine.quality.streams import StreamValidator, Totals
from tests.streams.clicks import CONTRACT, avro, message_class, proto
from tests.support.kafka import Cluster
from tests.support.registry import StandInRegistry

Clock = Callable[[], float]
Decode = Callable[[bytes], Any]


@dataclass(frozen=True)
class Shape:
    """A contract, and the fields that its messages have beside a click's three."""

    contract: str
    more: dict[str, Any]

    def records(self, count: int) -> Iterator[dict[str, Any]]:
        """One in a hundred breaks the contract."""
        for each in range(count):
            yield {"id": f"click-{each}", "count": each % 100 - 1, "page": f"/page/{each % 50}", **self.more}


RULES = """\
      - {name: kind, logicalType: string, required: true, enum: [{value: tap}, {value: swipe}]}
      - {name: country, logicalType: string, required: true, logicalTypeOptions: {pattern: "^[A-Z]{2}$"}}
      - {name: agent, logicalType: string, logicalTypeOptions: {maxLength: 100}}
      - {name: at, logicalType: timestamp, required: true}
      - {name: x, logicalType: integer, logicalTypeOptions: {minimum: 0, maximum: 10000}}
      - {name: y, logicalType: integer, logicalTypeOptions: {minimum: 0, maximum: 10000}}
      - {name: user, logicalType: integer}
"""
MORE = {"kind": "tap", "country": "NL", "agent": "Firefox", "at": "2027-01-05T09:30:00Z", "x": 10, "y": 20, "user": 7}
SHAPES = {
    "3 fields": Shape(CONTRACT, {}),
    "10 fields and a key": Shape(CONTRACT.replace("required: true}", "primaryKey: true}", 1) + RULES, MORE),
}


def codecs(registry: StandInRegistry, shape: Shape) -> dict[str, tuple[Callable[[Any], bytes], Decode]]:
    """How each format is written, and how the plain loop reads it."""
    in_avro = avro(**{name: "string" if isinstance(value, str) else "long" for name, value in shape.more.items()})
    in_proto = proto(**{name: "string" if isinstance(value, str) else "int64" for name, value in shape.more.items()})
    schema, kind = parse_schema(json.loads(in_avro)), message_class(in_proto)
    avro_frame = registry.add("avro", in_avro).to_bytes(5)
    proto_frame = registry.add("protobuf", in_proto, "PROTOBUF").to_bytes(5) + b"\0"
    context = SerializationContext("clicks", MessageField.VALUE)
    from_avro, from_protobuf = AvroDeserializer(SchemaRegistryClient({"url": registry.url})), ProtobufDeserializer(kind)

    def as_avro(record: Any) -> bytes:
        schemaless_writer(stream := BytesIO(), schema, record)
        return avro_frame + stream.getvalue()

    return {
        "JSON": (lambda record: json.dumps(record).encode(), json.loads),
        "Avro": (as_avro, lambda data: from_avro(data, context)),
        "Protobuf": (
            lambda record: proto_frame + kind(**record).SerializeToString(),
            lambda data: from_protobuf(data, context),
        ),
    }


def plain(cluster: Cluster, topic: str, decode: Decode, count: int, clock: Clock) -> float:
    consumer = cluster.consumer(**{"fetch.queue.backoff.ms": 20})
    producer, output = Producer({"bootstrap.servers": cluster.host}), cluster.new_topic()
    consumer.assign(cluster.partitions(topic))
    messages, done = consumer.consume(1, 30), 0
    started = clock()
    while True:
        for message in messages:
            decode(message.value())
            producer.produce(output, message.value(), message.key())
        producer.poll(0)
        if (done := done + len(messages)) >= count:
            break
        messages = consumer.consume(min(1000, count - done), 1)
    producer.flush()
    seconds = clock() - started
    consumer.close()
    return count / seconds


class TimedDecoder(Decoder):
    """Notes when the first messages arrive."""

    def __init__(self, registry: Registry, clock: Clock) -> None:
        super().__init__(registry)
        self.clock, self.started = clock, 0.0

    def lines(self, values: Any, headers: Any) -> list[str]:
        if not self.started:
            super().lines(values[:1], headers[:1])  # fetches the schema
            self.started = self.clock()
        return super().lines(values, headers)


def validated(cluster: Cluster, topic: str, decoder: TimedDecoder, shape: Shape, count: int) -> float:
    topics = (topic, cluster.new_topic(), cluster.new_topic())
    source, valid, dead = (Brokers.parse(f"kafka://{cluster.host}/{each}") for each in topics)
    route = Route(source=source, valid=valid, quarantine=dead, to_end=True)
    validator = StreamValidator(formats.load(shape.contract))
    ended, whole = 0.0, Totals()
    for totals in Relay(route, validator, decoder, Event(), print).batches():
        if totals.messages:
            whole.add(totals)
            ended = decoder.clock()
    result = validator.result(whole)
    if (result.rows, result.quarantined) != (count, len(range(0, count, 100))):
        sys.exit(f"Of {count:,} messages, {result.rows:,} were validated and {result.quarantined:,} quarantined.")
    return count / (ended - decoder.started)


def race(registry: StandInRegistry, shape: Shape, count: int, rounds: int, clock: Clock) -> Iterator[str]:
    for name, (encode, decode) in codecs(registry, shape).items():
        cluster, values = Cluster(), list(map(encode, shape.records(count)))
        topic = cluster.new_topic()
        for partition in range(4):
            cluster.send(topic, values[partition::4], partition=partition)
        loop = ours = 0.0
        for _ in range(rounds):
            loop = max(loop, plain(cluster, topic, decode, count, clock))
            ours = max(ours, validated(cluster, topic, TimedDecoder(Registry(registry.url), clock), shape, count))
        yield f"{name}: {ours:,.0f} messages a second, and the plain loop {loop:,.0f}. That is {ours / loop:.2f}."


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--messages", type=int, default=80_000)  # the mock keeps only 5 MB of each partition
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--cpu", action="store_true", help="Use CPU time, the mock's included, and not the clock.")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    with StandInRegistry() as registry:
        for name, shape in SHAPES.items():
            for line in race(registry, shape, options.messages, options.rounds, clock):
                print(f"{name}, {line}", flush=True)


if __name__ == "__main__":
    main()
