"""A connection speaks only for the server that it reads."""

import pytest

from governance.models import Connection, ConnectionTrouble, Incident
from governance.services.deprecations import lifecycle
from governance.services.usage import connection_doubts, connection_hosts
from tests.connections.support import CONTRACT, Shop, open_doubts

WITH_HOSTS = CONTRACT.replace(
    "schema: sales}}]",
    "schema: sales, host: db.example}}, {{server: staging, type: postgres, host: staging.example}}]",
)


@pytest.fixture
def shop(watched, admin, owner, clock):
    return Shop(watched, admin, owner, clock, WITH_HOSTS)


def connect_as(shop, host):
    """`hostaddr` keeps it on loopback, whatever the host is called."""
    shop.connect(f"{shop.database.url.replace('127.0.0.1', host)}?hostaddr=127.0.0.1")


@pytest.mark.parametrize(("host", "is_doubted"), [("copy.example", True), ("DB.example", False), ("127.0.0.1", False)])
def test_another_host_than_the_contracts_is_a_doubt(shop, host, is_doubted):
    connect_as(shop, host)
    deprecation = lifecycle.deprecate(shop.contract, field="user_id", actor=shop.owner)
    shop.sync(days=62)
    assert ["is on db.example" in each for each in open_doubts(deprecation)] == [True] * is_doubted


def test_a_contracts_staging_server_is_not_watched(shop):
    shop.database.run("ALTER TABLE sales.orders DROP COLUMN note")
    connect_as(shop, "staging.example")
    assert (shop.connection.failure, Incident.objects.count()) == ("", 0)


@pytest.mark.parametrize(
    ("place", "hosts"),
    [
        ("postgresql://me@a.example,b.example:5432,5433/shop", {"a.example", "b.example"}),
        ("postgresql://me@server@[2001:db8::1]:5432/shop", {"2001:db8::1"}),
        ("postgresql://me@/var/run/postgresql/shop", set()),
        ("postgresql:///shop", set()),
    ],
)
def test_the_hosts_of_an_address(place, hosts):
    assert connection_hosts.reached_by(Connection(place=place, platform="postgres")) == hosts


def server(place, **about):
    database = place.rpartition("/")[2]
    return Connection(place=f"postgresql://{place}", platform="postgres", database=database, cluster="7", **about)


@pytest.mark.parametrize(
    ("places", "sealed", "is_answered"),
    [
        (["me@a/shop", "me@b/shop"], "address", True),
        (["me@a/shop", "me@b/other"], "address", False),
        (["me@a/shop", "you@a/shop"], "address", False),
        (["me@localhost/shop", "me@localhost/shop"], "", True),
    ],
)
def test_each_standby_needs_a_connection_to_the_same_database(places, sealed, is_answered):
    trouble = ConnectionTrouble(connection=server("me@localhost/shop", pk=9, sealed=sealed), kind="standby")
    trouble.names = ["one", "two"]
    others = [server(place, pk=pk, sealed=sealed, is_standby=True) for pk, place in enumerate(places)]
    assert connection_doubts.is_answered(trouble, others) == is_answered
