"""Compares stream validation with a plain loop that consumes, decodes and produces, on librdkafka's mock cluster.

python benchmarks/stream.py [--messages 100000] [--rounds 3]

Each is timed from its first batch to its last delivery, so joining the group is left out.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterator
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
from governance.engine.quality.streams import StreamValidator
from tests.streams.clicks import CONTRACT, avro, message_class, proto
from tests.support.kafka import Cluster
from tests.support.registry import StandInRegistry

Decode = Callable[[bytes], Any]


def records(count: int) -> Iterator[dict[str, Any]]:
    """One in a hundred breaks the contract."""
    return ({"id": f"click-{each}", "count": each % 100 - 1, "page": f"/page/{each % 50}"} for each in range(count))


def codecs(registry: StandInRegistry) -> dict[str, tuple[Callable[[Any], bytes], Decode]]:
    """How each format is written, and how the plain loop reads it."""
    schema, kind = parse_schema(json.loads(avro())), message_class(proto())
    registry.add("avro", avro())
    registry.add("protobuf", proto(), "PROTOBUF")
    context = SerializationContext("clicks", MessageField.VALUE)
    from_avro, from_protobuf = AvroDeserializer(SchemaRegistryClient({"url": registry.url})), ProtobufDeserializer(kind)

    def as_avro(record: Any) -> bytes:
        schemaless_writer(stream := BytesIO(), schema, record)
        return b"\0\0\0\0\1" + stream.getvalue()

    return {
        "JSON": (lambda record: json.dumps(record).encode(), json.loads),
        "Avro": (as_avro, lambda data: from_avro(data, context)),
        "Protobuf": (
            lambda record: b"\0\0\0\0\2\0" + kind(**record).SerializeToString(),
            lambda data: from_protobuf(data, context),
        ),
    }


def plain(cluster: Cluster, topic: str, decode: Decode, count: int) -> float:
    consumer = cluster.consumer(**{"fetch.queue.backoff.ms": 20})
    producer, output = Producer({"bootstrap.servers": cluster.host}), cluster.new_topic()
    consumer.assign(cluster.partitions(topic))
    messages, done = consumer.consume(1, 30), 0
    started = time.perf_counter()
    while True:
        for message in messages:
            decode(message.value())
            producer.produce(output, message.value(), message.key())
        producer.poll(0)
        if (done := done + len(messages)) >= count:
            break
        messages = consumer.consume(min(1000, count - done), 1)
    producer.flush()
    seconds = time.perf_counter() - started
    consumer.close()
    return count / seconds


def validated(cluster: Cluster, topic: str, registry: StandInRegistry, count: int) -> float:
    topics = (topic, cluster.new_topic(), cluster.new_topic())
    source, valid, dead = (Brokers.parse(f"kafka://{cluster.host}/{each}") for each in topics)
    route = Route(source=source, valid=valid, quarantine=dead, to_end=True)
    relay = Relay(route, StreamValidator(formats.load(CONTRACT)), Decoder(Registry(registry.url)), Event(), print)
    started, ended, done = 0.0, 0.0, 0
    for totals in relay.batches():
        done += totals.messages
        if not done:
            started = time.perf_counter()
        elif totals.messages:
            ended = time.perf_counter()
    if done != count:
        sys.exit(f"{done:,} of {count:,} messages were validated.")
    return count / (ended - started)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--messages", type=int, default=100_000)  # the mock keeps only 5 MB of each partition
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with StandInRegistry() as registry:
        for name, (encode, decode) in codecs(registry).items():
            cluster, values = Cluster(), list(map(encode, records(options.messages)))
            topic = cluster.new_topic()
            for partition in range(4):
                cluster.send(topic, values[partition::4], partition=partition)
            loop = max(plain(cluster, topic, decode, len(values)) for _ in range(options.rounds))
            ours = max(validated(cluster, topic, registry, len(values)) for _ in range(options.rounds))
            print(f"{name}: {ours:,.0f} messages a second, and the plain loop {loop:,.0f}. That is {ours / loop:.2f}.")


if __name__ == "__main__":
    main()
