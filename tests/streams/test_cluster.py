"""A cluster as a connection. Offsets are the mock cluster's own, and the listing of groups is stood in for."""

from concurrent.futures import Future
from datetime import timedelta
from types import SimpleNamespace

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, KafkaError, TopicPartition
from confluent_kafka.admin import AdminClient

from governance.connectors import connector_for
from governance.connectors.base import ConnectorError
from governance.connectors.streams import clients
from governance.connectors.streams.cluster import Kafka
from governance.connectors.streams.positions import Position
from governance.models import Connection, FieldUse, Notice
from governance.services import sweep
from governance.services.connections import registry, syncs
from governance.services.deprecations import lifecycle
from governance.services.usage.coverage import coverage_of
from tests.connections.support import open_doubts, statuses
from tests.streams.clicks import CONTRACT, TOPIC
from tests.support.api import api_client
from tests.support.orders import add_consumer, arrive, register, told, with_policy


def done(**result):
    future = Future()
    future.set_result(SimpleNamespace(**result))
    return future


class Stream:
    def __init__(self, cluster, admin, owner, clock, request):
        self.cluster, self.admin, self.owner, self.clock = cluster, admin, owner, clock
        self.topic = cluster.new_topic(f"web.{request.node.originalname}")
        self.contract = register(owner, with_policy(CONTRACT.replace(TOPIC, self.topic), noticeDays=2))
        self.groups, self.members, self.errors, self.rights = set(), set(), [], ["DESCRIBE"]
        cluster.send(self.topic, [b"1", b"2"], partition=0)

    def stand_in(self, monkeypatch):
        real = AdminClient.list_consumer_group_offsets

        def offsets(admin, asked, **options):
            topics = admin.list_topics(timeout=30).topics
            every = [TopicPartition(name, 0) for name in topics if name.startswith(self.topic)]
            return real(admin, [ConsumerGroupTopicPartitions(asked[0].group_id, every)], **options)

        def described(group):
            assignment = SimpleNamespace(topic_partitions=[TopicPartition(self.topic, 0)])
            return done(members=[SimpleNamespace(assignment=assignment)] * (group in self.members))

        def listed(*_, **options):
            return done(valid=[SimpleNamespace(group_id=each) for each in self.groups], errors=self.errors)

        def cluster(*_, **options):
            return done(authorized_operations=[SimpleNamespace(name=each) for each in self.rights])

        monkeypatch.setattr(AdminClient, "list_consumer_groups", listed)
        monkeypatch.setattr(AdminClient, "describe_cluster", cluster)
        monkeypatch.setattr(AdminClient, "list_consumer_group_offsets", offsets)
        monkeypatch.setattr(
            AdminClient, "describe_consumer_groups", lambda _, ids, **__: {i: described(i) for i in ids}
        )

    def commit(self, group, offset, topic=None, note=None):
        self.groups.add(group)
        self.cluster.commit(group, topic or self.topic, offset, note)

    def connect(self, query=""):
        registry.add(actor=self.admin, name="events", url=f"kafka://{self.cluster.host}{query}")
        self.sync(seconds=0)

    def sync(self, **later):
        """The groups that this sync found reading."""
        self.clock.advance(**later or {"minutes": 5})
        registry.sync_soon(Connection.objects.all())
        syncs.run_due()
        assert Connection.objects.get().failure == ""
        return set(FieldUse.objects.filter(last_read_at=self.clock.now).values_list("reader__login", flat=True))

    @property
    def covered(self):
        spans = coverage_of([self.contract.pk])[self.contract.pk].spans
        return sum((span.end - span.start for span in spans), timedelta())


@pytest.fixture
def unlisted(cluster, admin, owner, clock, request):
    return Stream(cluster, admin, owner, clock, request)


@pytest.fixture
def stream(unlisted, monkeypatch):
    unlisted.stand_in(monkeypatch)
    return unlisted


def troubles():
    return set(Connection.objects.get().troubles.filter(is_current=True).values_list("kind", flat=True))


def test_a_group_reads_while_it_moves_has_members_or_has_a_backlog(stream):
    for group, offset in (("moving", 1), ("lagging", 1), ("finished", 2), ("waiting", 2)):
        stream.commit(group, offset)
    stream.members.add("waiting")
    stream.connect()
    stream.commit("moving", 2)
    assert stream.sync() == {"moving", "lagging", "waiting"}
    assert stream.sync() == {"lagging", "waiting"}
    assert stream.covered == timedelta(minutes=10)


def test_a_lagging_group_is_escalated_and_one_that_has_stopped_is_not(stream, analyst):
    for name, offset in (("lagging", 1), ("finished", 2)):
        stream.commit(name, offset)
        add_consumer(analyst, name, logins=[name])
    stream.connect()
    for _ in range(8):
        stream.sync(days=1)
    deprecation = lifecycle.deprecate(stream.contract, actor=stream.owner, field="page")
    arrive()
    for _ in range(2):
        stream.sync(days=1)
    sweep.run()
    assert statuses(deprecation)["lagging"] == "active"
    assert [each for each in told("escalation") if each] == ["lagging"]
    assert "in whole messages" in str(Notice.objects.filter(kind="escalation").values())
    assert any("readers that commit no offsets" in doubt for doubt in open_doubts(deprecation))
    assert not any("catalog" in doubt for doubt in open_doubts(deprecation)), open_doubts(deprecation)


def test_a_running_group_can_say_that_it_does_not_need_a_field(stream, analyst, client):
    stream.commit("running", 1)
    add_consumer(analyst, "running", logins=["running"])
    stream.connect()
    deprecation = lifecycle.deprecate(stream.contract, actor=stream.owner, field="page")
    client.force_login(analyst)
    page = f"{deprecation.get_absolute_url()}consumers/running/"
    assert "My consumer group does not need it" in client.get(page).text
    client.post(page, {"kind": "not_needed"})
    assert stream.sync() == {"running"}
    assert statuses(deprecation) == {"running": "migrated"}


def test_a_partial_listing_covers_nothing_and_still_shows_use(stream):
    stream.commit("lagging", 1)
    stream.connect()
    stream.errors = [KafkaError(KafkaError._TIMED_OUT)]
    assert stream.sync() == {"lagging"}
    assert (stream.covered, troubles()) == (timedelta(), {"partial-listing"})
    stream.errors = []
    stream.sync()
    assert (stream.covered, troubles()) == (timedelta(minutes=5), set())


def test_a_login_that_may_see_only_some_groups_covers_nothing(stream):
    stream.rights = []
    stream.connect()
    stream.sync()
    assert (stream.covered, troubles()) == (timedelta(), {"unmet"})


def test_a_sync_covers_no_longer_than_offsets_are_kept(stream):
    stream.connect()
    stream.sync(days=9)
    assert stream.covered == timedelta(days=1)


def test_a_topic_that_goes_out_of_sight_is_a_doubt(stream, monkeypatch):
    stream.connect()
    connect = Kafka.connect
    monkeypatch.setattr(Kafka, "connect", lambda self: (connect(self), self._partitions.pop(stream.topic)))
    stream.sync()
    stream.sync()
    deprecation = lifecycle.deprecate(stream.contract, actor=stream.owner, field="page")
    assert any("no longer shows the topic" in doubt for doubt in open_doubts(deprecation))


def test_a_validator_is_no_reader_but_those_behind_it_are(stream, cluster):
    valid = cluster.new_topic(f"{stream.topic}.valid")
    stream.commit("checker", 1, note=f"forewarn-validate:{valid}")
    stream.commit("exporter", 1, note="forewarn-copy")
    stream.connect()
    stream.commit("behind", 0, valid)
    assert stream.sync() == {"behind", "exporter"}


def test_a_validators_topic_that_is_out_of_sight_is_a_doubt(stream):
    stream.commit("checker", 1, note="forewarn-validate:hidden")
    stream.connect()
    assert troubles() == {"hidden-topic"}


def test_a_group_that_a_reader_took_over_from_a_validator_is_a_reader():
    assert Position(notes={"forewarn-validate:valid"}).is_validator("checker")
    assert not Position(notes={"forewarn-validate:valid", ""}).is_validator("checker")


def test_topics_are_discovered_and_a_namesake_table_is_left_alone(stream, owner):
    table = CONTRACT.replace("id: clicks", "id: stored").replace(TOPIC, stream.topic).replace("kafka", "custom")
    stored = register(owner, table)
    stream.commit("lagging", 1)
    stream.connect()
    stream.sync()
    [row] = api_client(owner).get("/api/v1/discovered/", {"q": stream.topic}).json()["results"]
    assert (row["table"], row["kind"], row["readers"], row["contract"]) == (
        stream.topic,
        "topic",
        ["lagging"],
        "clicks",
    )
    assert not stored.bindings.exists()


@pytest.mark.slow
def test_where_groups_cannot_be_listed_named_ones_show_use_and_never_silence(unlisted):
    unlisted.commit("named", 1)
    unlisted.connect("?groups=named,absent")
    assert unlisted.sync() == {"named"}
    assert (unlisted.covered, troubles()) == (timedelta(), {"partial-listing"})


def test_a_login_goes_over_tls_and_a_failure_does_not_show_it(cluster, monkeypatch):
    monkeypatch.setattr(clients, "CONNECT_SECONDS", 1)
    with pytest.raises(ConnectorError, match="could not be reached") as failure:
        connector_for(f"kafka://me:hunter2@{cluster.host}?sasl.mechanism=scram-sha-512").connect()
    assert "hunter2" not in str(failure.value)
