"""librdkafka's mock cluster: a real port that speaks Kafka's protocol. It cannot list groups, nor do SASL or TLS."""

import itertools

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

_numbers = itertools.count(1)


class Cluster:
    """It lives for as long as this object does."""

    def __init__(self):
        self._producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        [broker] = self._producer.list_topics(timeout=30).brokers.values()
        self.host = f"{broker.host}:{broker.port}"

    def new_topic(self, name=None):
        name = name or f"topic-{next(_numbers)}"
        self._producer.list_topics(name, timeout=30)
        return name

    def send(self, topic, values, **more):
        for value in values:
            self._producer.produce(topic, value, **more)
        assert not self._producer.flush(30)

    def consumer(self, group="test", **settings):
        return Consumer({"bootstrap.servers": self.host, "group.id": group, "enable.auto.commit": False, **settings})

    def partitions(self, topic, offset=OFFSET_BEGINNING):
        numbers = self._producer.list_topics(topic, timeout=30).topics[topic].partitions
        return [TopicPartition(topic, number, offset) for number in numbers]

    def messages(self, topic):
        consumer = self.consumer(**{"enable.partition.eof": True, "fetch.wait.max.ms": 10})
        partitions, found, ended = self.partitions(topic), [], set()
        consumer.assign(partitions)
        while len(ended) < len(partitions):
            for each in consumer.consume(10_000, 0.05):
                ended.add(each.partition()) if each.error() else found.append(each)
        consumer.close()
        return found

    def commit(self, group, topic, offset, note=None):
        """As a group that has read partition 0 up to there."""
        consumer = self.consumer(group)
        partition = TopicPartition(topic, 0, offset, note) if note else TopicPartition(topic, 0, offset)
        consumer.commit(offsets=[partition], asynchronous=False)
        consumer.close()


@pytest.fixture(scope="module")
def cluster():
    return Cluster()
