"""A cluster as a connection. The client is real, and the broker is a stand-in."""

import ssl
from datetime import timedelta
from urllib.parse import quote

import pytest
from confluent_kafka import KafkaError

from governance.connectors import connector_for
from governance.connectors.base import ConnectorError
from governance.connectors.streams import clients
from governance.connectors.streams.positions import Position
from governance.models import Connection, FieldUse, Notice
from governance.services import sweep
from governance.services.connections import registry, syncs
from governance.services.deprecations import lifecycle
from governance.services.usage.coverage import coverage_of
from tests.connections.support import open_doubts, statuses
from tests.streams.broker import StandInBroker
from tests.streams.clicks import CONTRACT, TOPIC
from tests.support.api import api_client
from tests.support.orders import add_consumer, arrive, register, told, with_policy
from tests.support.tls import self_signed

SECRET = "Endpoint=sb://shop.example.com/;SharedAccessKeyName=read;SharedAccessKey=a+b/c="


class Stream:
    def __init__(self, broker, admin, owner, clock):
        self.broker, self.admin, self.owner, self.clock = broker, admin, owner, clock
        self.contract = register(owner, with_policy(CONTRACT, noticeDays=2))
        broker.ends[TOPIC] = 2

    def commit(self, group, offset, topic=TOPIC, note=""):
        self.broker.offsets[group][topic] = (offset, note and f"{note}\0")  # as confluent-kafka ends a note

    def connect(self, url=None):
        registry.add(actor=self.admin, name="events", url=url or f"kafka://{self.broker.host}")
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
def stream(admin, owner, clock):
    with StandInBroker() as broker:
        yield Stream(broker, admin, owner, clock)


def troubles():
    return set(Connection.objects.get().troubles.filter(is_current=True).values_list("kind", flat=True))


def test_a_group_reads_while_it_moves_has_members_or_has_a_backlog(stream):
    for group, offset in (("moving", 1), ("lagging", 1), ("finished", 2), ("waiting", 2)):
        stream.commit(group, offset)
    stream.broker.members["waiting"] = TOPIC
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
    stream.broker.errors = {"list_groups": KafkaError.COORDINATOR_LOAD_IN_PROGRESS}
    assert stream.sync() == {"lagging"}
    for request in ("describe_groups", "fetch_offsets", "list_offsets", "metadata"):
        assert (stream.covered, troubles()) == (timedelta(), {"partial-listing"})
        stream.broker.errors = {request: KafkaError.TOPIC_AUTHORIZATION_FAILED}
        stream.sync()
    stream.broker.errors = {}
    stream.sync()
    assert (stream.covered, troubles()) == (timedelta(minutes=5), set())


def test_a_login_that_may_see_only_some_groups_covers_nothing(stream):
    stream.broker.rights = 0
    stream.connect()
    stream.sync()
    assert (stream.covered, troubles()) == (timedelta(), {"unmet"})


def test_a_note_that_another_client_wrote_does_no_harm(stream):
    stream.commit("streams-app", 1, note="\udcff")
    stream.connect()
    assert stream.sync() == {"streams-app"}


def test_a_sync_covers_no_longer_than_offsets_are_kept(stream):
    stream.connect()
    stream.sync(days=9)
    assert stream.covered == timedelta(days=1)


def test_a_topic_that_goes_out_of_sight_is_a_doubt(stream):
    stream.connect()
    del stream.broker.ends[TOPIC]
    stream.sync()
    stream.sync()
    deprecation = lifecycle.deprecate(stream.contract, actor=stream.owner, field="page")
    assert any("no longer shows the topic" in doubt for doubt in open_doubts(deprecation))


def test_a_topic_that_was_never_in_sight_is_a_doubt_though_the_contracts_other_topic_is(stream):
    other = "  - {name: views, physicalName: web.Views, properties: [{name: seen, logicalType: boolean}]}\n"
    both = register(stream.owner, CONTRACT.replace("id: clicks", "id: both") + other)
    stream.connect()
    deprecation = lifecycle.deprecate(both, actor=stream.owner, field="views.seen")
    stream.sync()
    hidden = open_doubts(deprecation)
    stream.broker.ends["web.Views"] = 0
    stream.sync()
    assert len(open_doubts(deprecation)) < len(hidden), hidden


def test_a_validator_is_no_reader_but_those_behind_it_are(stream):
    valid = f"{TOPIC}.valid"
    stream.broker.ends[valid] = 0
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
    table = CONTRACT.replace("id: clicks", "id: stored").replace("kafka", "custom")
    stored = register(owner, table)
    stream.commit("lagging", 1)
    stream.connect()
    stream.sync()
    [row] = api_client(owner).get("/api/v1/discovered/", {"q": TOPIC}).json()["results"]
    assert (row["table"], row["kind"], row["readers"], row["contract"]) == (
        TOPIC,
        "topic",
        ["lagging"],
        "clicks",
    )
    assert not stored.bindings.exists()


def test_on_the_mock_cluster_which_lists_no_groups_named_ones_show_use_and_never_silence(stream, cluster):
    valid = cluster.new_topic()
    cluster.send(cluster.new_topic(TOPIC), [b"1", b"2"], partition=0)
    cluster.send(valid, [b"1"], partition=0)
    cluster.commit("named", TOPIC, 1)
    cluster.commit("checker", TOPIC, 1, f"forewarn-validate:{valid}")
    cluster.commit("behind", valid, 0)
    stream.connect(f"kafka://{cluster.host}?groups=named,checker,behind,absent")
    assert stream.sync() == {"named", "behind"}
    assert (stream.covered, troubles()) == (timedelta(), {"partial-listing"})


@pytest.fixture
def guarded(tmp_path):
    """The end of the address of a broker that takes one login, over TLS."""
    certificate, key = self_signed(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with StandInBroker(("$ConnectionString", SECRET), tls) as broker:
        broker.ends[TOPIC], broker.members["app"] = 0, TOPIC
        yield f"{broker.host}?ssl.ca.pem={quote(certificate.read_text())}"


def test_it_logs_in_over_tls_with_a_connection_string(guarded):
    with connector_for(f"kafka://$ConnectionString:{SECRET}@{guarded}") as connector:
        assert list(connector.listing().positions) == [("app", TOPIC)]


@pytest.mark.parametrize("cause", ["Wrong login", "certificate verify failed"])
def test_a_wrong_password_or_an_unknown_certificate_is_named_and_the_password_is_not(guarded, monkeypatch, cause):
    monkeypatch.setattr(clients, "CONNECT_SECONDS", 3)
    place = guarded if cause == "Wrong login" else guarded.partition("?")[0]
    with pytest.raises(ConnectorError, match="could not be reached") as failure:
        connector_for(f"kafka://me:hunter2@{place}").connect()
    assert ("hunter2" in str(failure.value), cause in str(failure.value)) == (False, True), failure.value
