"""`forewarn validate kafka://...`, on librdkafka's mock cluster."""

import json
from contextlib import closing
from dataclasses import replace
from threading import Event

import pytest
from click.testing import CliRunner
from confluent_kafka import Consumer, KafkaError, KafkaException

from governance.cli import Undecided, topics, validate
from governance.connectors.base import ConnectorError
from governance.connectors.streams.brokers import Brokers
from governance.connectors.streams.decoding import Decoder
from governance.connectors.streams.relay import Relay, Route
from governance.engine import formats
from governance.engine.quality.streams import StreamValidator, Totals
from tests.streams.clicks import CONTRACT, avro
from tests.streams.jobs import click
from tests.support.programs import wait_until

pytestmark = pytest.mark.slow


def test_messages_go_on_unchanged_and_rejects_carry_their_reasons(job, cluster):
    headers = [("trace", b"\xff"), ("trace", None)]
    values = [click(1), None, click(2, count=-1), b"\xff\0"]
    cluster.send(job.topic, values, key=b"\0key", headers=headers, timestamp=1_800_000_000_000)
    code, report = job.run(*job.outputs, "--group", "checker")
    assert (code, report["rows"], report["valid"], report["quarantined"]) == (1, 4, 2, 2)
    passed_on = job.passed_on()
    assert [(each.key(), each.value(), each.headers()[:2]) for each in passed_on] == [
        (b"\0key", value, headers) for value in values
    ]
    assert (passed_on[0].headers(), passed_on[0].timestamp()[1]) == (headers, 1_800_000_000_000)
    added = dict(passed_on[2].headers())
    assert json.loads(added["forewarn-reasons"]) == [
        {"field": "clicks.count", "rule": "minimum", "message": "count is below 0"}
    ]
    assert added["forewarn-origin"].decode().startswith(f"{job.topic}/")
    with closing(cluster.consumer("checker")) as consumer:
        assert max(each.offset for each in consumer.committed(cluster.partitions(job.topic), 30)) == 4


def test_with_no_output_it_only_looks_and_old_messages_stay_old(job, cluster, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    cluster.send(job.topic, [click(1)], timestamp=1_600_000_000_000)
    cluster.send(job.topic, [click(2)], timestamp=9_000_000_000_000)
    cluster.send(job.topic, [click(3, count=-1)])
    arguments = [f"kafka://{cluster.host}/{job.topic}", "--contract", str(job.folder / job.contract)]
    for _ in range(2):
        report = json.loads(CliRunner().invoke(validate.command, [*arguments, "--json"]).stdout)
        assert (report["valid"], report["newest"]) == (2, "2020-09-13T12:26:40Z")
    refused = CliRunner().invoke(validate.command, [*arguments, "--valid", job.topic])
    assert (refused.exit_code, "three different topics" in refused.output) == (2, True)


def test_a_run_that_could_not_be_reported_is_sent_again_as_it_was():
    contract, tried = formats.load(CONTRACT), []

    def report(result):
        tried.append(result.rows)
        if len(tried) < 3:
            raise Undecided("The server is away.")

    route = Route(source=Brokers.parse("kafka://127.0.0.1/web.clicks"), valid=None, quarantine=None)
    job = topics._Job(contract, route, {"tolerate": 0, "strict": False, "allow_undeclared": False})
    server = topics._Server(lambda: contract, report, seconds=0)
    for count in (1, 2, 3):
        job.count(Totals(tombstones=count))
        topics._kept_up(job, server, has_caught_up=True)
        if server.call:
            server.call.result()
            topics._kept_up(job, server, has_caught_up=True)
    server.finish(job.end_run())
    assert tried == [1, 1, 1, 5]


def test_a_commit_waits_for_a_broker_that_restarts(job, cluster, monkeypatch):
    failures = [KafkaException(KafkaError(KafkaError.NOT_COORDINATOR))]

    class Restarting(Consumer):
        def subscribe(self, topics):  # the mock takes seconds to let a member in
            self.assign(cluster.partitions(job.topic))

        def commit(self, **options):
            if failures:
                raise failures.pop()
            return super().commit(**options)

    monkeypatch.setattr("confluent_kafka.Consumer", Restarting)
    cluster.send(job.topic, [click(1)], partition=0)
    source, valid = (Brokers.parse(f"kafka://{cluster.host}/{each}") for each in (job.topic, job.valid))
    route, warnings = Route(source=source, valid=valid, quarantine=None, to_end=True), []
    list(Relay(route, StreamValidator(formats.load(CONTRACT)), Decoder(None), Event(), warnings.append).batches())
    assert "Waiting for it" in warnings[0]
    with closing(cluster.consumer(route.group_id)) as consumer:
        assert consumer.committed(cluster.partitions(job.topic)[:1], 30)[0].offset == 1


def test_kills_lose_no_message(job, cluster):
    sent = []
    for _ in range(2):
        with job.running(*job.outputs):
            before = len(cluster.messages(job.valid))

            def is_under_way(before=before):
                more = [click(number, count=number % 7 - 1) for number in range(len(sent), len(sent) + 300)]
                cluster.send(job.topic, more)
                sent.extend(more)
                return len(cluster.messages(job.valid)) > before

            wait_until(is_under_way, "messages to go on", seconds=120)
    assert job.run(*job.outputs)[0] in (0, 1)
    assert {each.value() for each in cluster.messages(job.valid)} == {each for each in sent if b"-1" not in each}
    assert {each.value() for each in cluster.messages(job.dead)} == {each for each in sent if b"-1" in each}


def test_while_the_registry_is_down_it_waits_and_quarantines_nothing(job, cluster, registry):
    registry.add("any", avro())
    registry.failure = (503, {}, b"")
    cluster.send(job.topic, [b"\0\0\0\0\x01\x02a\x02\0"])
    with job.running("--json", *job.outputs, FOREWARN_REGISTRY_URL=registry.url) as process:
        wait_until(lambda: len(registry.received) > 1, "a second try", seconds=120)
        assert job.passed_on() == []
        registry.failure = None
        assert json.loads(process.communicate(timeout=120)[0])["valid"] == 1
    assert "Waiting for it" in job.errors


def test_a_message_that_is_not_delivered_is_not_committed(cluster):
    source, valid = (Brokers.parse(f"kafka://{cluster.host}/{cluster.new_topic()}") for _ in range(2))
    too_small = replace(valid, settings={"message.max.bytes": 1000})
    cluster.send(source.topic, [click("long" * 500)])
    route = Route(source=source, valid=too_small, quarantine=None, to_end=True)
    with pytest.raises(ConnectorError, match="could not be written"):
        list(Relay(route, StreamValidator(formats.load(CONTRACT)), Decoder(None), Event(), print).batches())
    with closing(cluster.consumer(route.group_id)) as consumer:
        assert all(each.offset <= 0 for each in consumer.committed(cluster.partitions(source.topic), 30))
