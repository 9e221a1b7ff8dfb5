"""`forewarn validate kafka://...` as a process, on librdkafka's mock cluster."""

import json
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import replace
from threading import Event

import pytest

from governance.connectors.base import ConnectorError
from governance.connectors.streams.brokers import Brokers
from governance.connectors.streams.decoding import Decoder
from governance.connectors.streams.relay import Relay, Route
from governance.engine import formats
from governance.engine.quality.streams import StreamValidator
from tests.streams.clicks import CONTRACT, avro
from tests.support.programs import wait_until
from tests.support.server import environment

pytestmark = pytest.mark.slow


class Job:
    def __init__(self, cluster, folder):
        self.cluster, self.folder, self.contract = cluster, folder, "clicks.yaml"
        self.topic, self.valid, self.dead = (cluster.new_topic() for _ in range(3))
        self.outputs = ("--valid", self.valid, "--quarantine", f"kafka://{cluster.host}/{self.dead}")
        (folder / self.contract).write_text(CONTRACT)

    @contextmanager
    def running(self, *options, **settings):
        address = f"kafka://{self.cluster.host}/{self.topic}?session.timeout.ms=4000"
        command = [sys.executable, "-m", "governance", "validate", address, "--contract", self.contract, *options]
        env = environment(self.folder, **settings)
        with (self.folder / "errors").open("w") as errors:
            process = subprocess.Popen(command, cwd=self.folder, env=env, stdout=subprocess.PIPE, stderr=errors)
        with process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, *options, **settings):
        with self.running("--json", *options, **settings) as process:
            output = process.communicate(timeout=180)[0]
        return process.returncode, json.loads(output) if process.returncode < 2 else self.errors

    @property
    def errors(self):
        return (self.folder / "errors").read_text()

    def passed_on(self):
        return [*self.cluster.messages(self.valid), *self.cluster.messages(self.dead)]


@pytest.fixture
def job(cluster, tmp_path):
    return Job(cluster, tmp_path)


def click(number, count=1):
    return json.dumps({"id": str(number), "count": count, "page": "/"}).encode()


def test_messages_go_on_unchanged_and_rejects_carry_their_reasons(job, cluster):
    headers = [("trace", b"\xff"), ("trace", None)]
    values = [click(1), None, click(2, count=-1), b"\xff\0"]
    cluster.send(job.topic, values, key=b"\0key", headers=headers, timestamp=1_800_000_000_000)
    code, report = job.run(*job.outputs)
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
    assert job.run(*job.outputs)[1]["rows"] == 0


def test_with_no_output_it_only_looks_and_ends(job, cluster):
    cluster.send(job.topic, [click(1)])
    assert [job.run()[1]["valid"] for _ in range(2)] == [1, 1]


def test_a_topic_cannot_be_its_own_output(job):
    code, errors = job.run("--valid", job.topic)
    assert (code, "three different topics" in errors) == (2, True)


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


def test_it_reports_runs_as_it_goes_and_takes_up_a_new_version(job, cluster, start_server):
    server = start_server()
    server.post("teams/", slug="web", name="Web")
    server.post("contracts/", team="web", document=CONTRACT)
    job.contract, access = "clicks", {"FOREWARN_URL": server.url, "FOREWARN_TOKEN": server.token}

    def rows():
        return sum(run["rows"] for run in server.get("runs/")["results"])

    cluster.send(job.topic, [click(1), click(2)], partition=0)
    with job.running(*job.outputs, "--report", "--report-every", "1", **access) as process:
        wait_until(lambda: rows() == 2, "the first run", seconds=120)
        later = CONTRACT.replace("1.0.0", "1.1.0") + "      - {name: seen, logicalType: boolean}\n"
        server.post("contracts/clicks/versions/", document=later)
        wait_until(lambda: "held against 1.1.0" in job.errors, "the new version", seconds=60)
        cluster.send(job.topic, [b'{"id": "3", "count": 1, "seen": 5}'])
        wait_until(lambda: rows() == 3, "the second run", seconds=60)
        process.terminate()
        assert b"0 valid and 1 quarantined" in process.communicate(timeout=60)[0]


def test_a_message_that_is_not_delivered_is_not_committed(cluster):
    source, valid = (Brokers.parse(f"kafka://{cluster.host}/{cluster.new_topic()}") for _ in range(2))
    too_small = replace(valid, settings={"message.max.bytes": 1000})
    cluster.send(source.topic, [click("long" * 500)])
    route = Route(source=source, valid=too_small, quarantine=None, to_end=True)
    with pytest.raises(ConnectorError, match="could not be written"):
        list(Relay(route, StreamValidator(formats.load(CONTRACT)), Decoder(None), Event(), print).batches())
    with closing(cluster.consumer(route.group_id)) as consumer:
        assert all(each.offset <= 0 for each in consumer.committed(cluster.partitions(source.topic), 30))
