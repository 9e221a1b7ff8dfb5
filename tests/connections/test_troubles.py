"""Whatever goes wrong with a connection is named, told, and never counts as silence."""

import pytest

from governance.models import Notice
from governance.notices import overtaken
from governance.services.connections import registry, troubles
from governance.services.deprecations import assessments, lifecycle
from tests.connections.support import Shop, open_doubts, statuses
from tests.support.orders import add_consumer
from tests.support.postgres import COUNTING, Postgres, Watched

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def own_cluster():
    with Postgres(**COUNTING) as server:
        yield server


@pytest.fixture
def shop(own_cluster, admin, owner, analyst, clock):
    """With a consumer that has been quiet for 40 days."""
    shop = Shop(Watched(own_cluster), admin, owner, clock)
    shop.database.run("ALTER ROLE watcher LOGIN")
    add_consumer(analyst, "dashboard", shop.contract, logins=["finance_ro"])
    shop.read("note")
    shop.connect()
    shop.deprecation = lifecycle.deprecate(shop.contract, field="user_id", actor=owner)
    shop.sync(days=40)
    assert (statuses(shop.deprecation), open_doubts(shop.deprecation)) == ({"dashboard": "quiet"}, [])
    yield shop
    shop.database.drop()


def notices():
    return list(Notice.objects.filter(kind="connection_trouble").order_by("id"))


def page(shop, client):
    client.force_login(shop.admin)
    return client.get(shop.connection.get_absolute_url()).text


def test_a_failure_is_told_once_and_the_next_good_sync_makes_it_up(shop, client):
    shop.database.run("ALTER ROLE watcher NOLOGIN")
    shop.sync(days=1)
    shop.read()
    failing = shop.sync(days=2)

    [notice] = notices()
    assert [each.address for each in notice.addressees.all()] == [shop.admin.email]
    assert "may not log in" in failing.failure and "It is failing" in page(shop, client)
    assert "Connections that are failing" in client.get("/").text
    assert statuses(shop.deprecation) == {"dashboard": "unknown"}
    assert "may not log in" in open_doubts(shop.deprecation)[0]

    shop.database.run("ALTER ROLE watcher LOGIN")
    assert shop.sync().failure == ""
    assert (statuses(shop.deprecation), open_doubts(shop.deprecation)) == ({"dashboard": "active"}, [])
    assert overtaken.reason(notice) == "The connection works again."


def test_a_missing_grant_is_given_as_a_statement_and_covers_nothing(shop, client):
    shop.database.run("REVOKE pg_read_all_stats FROM watcher")
    shop.sync()
    lacking = shop.sync(days=3)

    [notice] = notices()
    for text in (troubles.error(lacking), page(shop, client), str(notice.message)):
        assert "GRANT pg_read_all_stats TO" in text
    assert statuses(shop.deprecation) == {"dashboard": "unknown"}

    shop.database.run("GRANT pg_read_all_stats TO watcher")
    shop.sync()
    assert "It is working" in page(shop, client)
    assert (notices(), statuses(shop.deprecation)) == ([notice], {"dashboard": "unknown"})


def test_resets_however_brief_are_one_doubt_and_one_notice(shop, client):
    for _ in range(3):
        shop.database.run("SELECT pg_stat_statements_reset()")
        shop.sync(minutes=1)
        shop.sync(minutes=1)

    [doubt], [notice] = open_doubts(shop.deprecation), notices()
    for text in (doubt, notice.message["lead"], page(shop, client)):
        assert "reset" in text
    assert statuses(shop.deprecation) == {"dashboard": "unknown"}
    assert troubles.error(shop.connection) == ""


def test_a_lost_key_is_named_and_a_new_address_mends_it(shop, settings):
    settings.SECRET_KEY = "another key"
    assert "secret key" in shop.sync().failure
    registry.update(shop.connection, url=shop.database.url, actor=shop.admin)
    assert shop.sync().failure == ""
    assert assessments.assess(shop.deprecation).open_doubts == []
