"""A cached assessment says what a fresh one would, or it is not used."""

from threading import Event, Thread
from types import SimpleNamespace

import pytest
from django.db import connection, transaction

from governance.models import CachedAssessment, Consumer, Deprecation, Source
from governance.services.consumers import registry as consumers
from governance.services.consumers import replies, subscriptions
from governance.services.deprecations import assessment_cache, lifecycle
from governance.services.deprecations.escalation import sweep
from governance.services.ingest import batches
from governance.services.locks import lock_contracts
from governance.services.usage import sources
from tests.support.assessment_cache import assert_cache_is_true, outline
from tests.support.orders import ORDERS, add_consumer, ago, arrive, cover, read, register, with_policy


def is_served_from_store():
    return all(each.assessment is None for each in assessment_cache.of(Deprecation.objects.all()))


@pytest.fixture
def story(clock, owner, admin, analyst, orders, dashboard):
    """The dashboard and a script are quiet, one stranger is active and another is ignored."""
    script = add_consumer(analyst, "script", logins=["script_*"])
    cover(orders)
    read(orders, "finance_ro", at=ago(days=10))
    read(orders, "script_ro", at=ago(days=10))
    read(orders, "stranger", at=ago(days=30))
    read(orders, "backup")
    consumers.ignore_login(orders, actor=owner, login="backup", reason="It copies everything.")
    deprecation = lifecycle.deprecate(orders, field="user_id", actor=owner)
    sweep()
    assert is_served_from_store()
    return SimpleNamespace(**locals())


CHANGES = {
    "a read": lambda it: read(it.orders, "finance_ro"),
    "a new reader": lambda it: read(it.orders, "newcomer"),
    "a dead source": lambda it: cover(it.orders, until=ago(days=5), source="replica"),
    "an unbinding": lambda it: sources.unbind(Source.objects.get(), it.orders, actor=it.owner, reason="Gone."),
    "a replaced batch": lambda it: batches.record(
        actor=it.owner, source="warehouse", batch=Source.objects.get().batches.last().key, reads=[], replace=True
    ),
    "a subscriber": lambda it: add_consumer(it.analyst, "model", it.orders),
    "a reply": lambda it: replies.reply(it.deprecation, actor=it.analyst, consumer=it.dashboard, kind="migrated"),
    "a cadence": lambda it: consumers.update(it.dashboard, actor=it.analyst, cadence="monthly"),
    "a new team": lambda it: consumers.update(it.dashboard, actor=it.admin, team=it.orders.team),
    "a claim": lambda it: consumers.claim(it.dashboard, actor=it.analyst, value="stranger"),
    "a login given up": lambda it: consumers.update(it.script, actor=it.analyst, logins=[]),
    "an archived reader": lambda it: consumers.archive(it.script, actor=it.analyst),
    "a login heeded": lambda it: consumers.unignore_login(it.orders, actor=it.owner, login="backup"),
    "a login ignored": lambda it: consumers.ignore_login(it.orders, actor=it.owner, login="stranger", reason="Ours."),
    "logs that fall behind": lambda it: it.clock.advance(days=2, seconds=1),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_shows_before_the_next_sweep(story, change):
    before = outline()
    CHANGES[change](story)
    assert outline() != before
    assert_cache_is_true()
    sweep()
    assert is_served_from_store()
    assert_cache_is_true()


@pytest.mark.parametrize("change", ["a read", "a new reader", "a dead source", "a replaced batch"])
def test_an_upload_leaves_a_true_cache_behind(story, change):
    CHANGES[change](story)
    assert is_served_from_store()
    assert_cache_is_true()


def test_without_logs_the_cache_lapses_with_a_quiet_window_and_with_the_sunset(story, clock):
    clock.advance(days=3)
    arrive()
    for days in (3, 55):
        sweep()
        before = outline()
        clock.advance(days=days)
        assert outline() != before
        assert_cache_is_true()


def test_a_notice_that_arrives_after_the_sunset_shows_at_once(clock, owner, analyst):
    orders = register(owner, with_policy(ORDERS, removeWhen="date"))
    subscriptions.subscribe(add_consumer(analyst, "job"), orders, actor=analyst)
    lifecycle.deprecate(orders, field="user_id", actor=owner)
    clock.advance(days=61)
    sweep()
    assert outline()[0].overdue
    arrive()
    assert not outline()[0].overdue


def test_the_sweep_mends_an_edit_that_took_no_lock(story):
    Consumer.objects.update(cadence="quarterly")
    sweep()
    assert is_served_from_store()
    assert_cache_is_true()


def test_the_list_takes_no_all_clear_from_the_cache(story, client):
    CachedAssessment.objects.update(places=[])
    client.force_login(story.owner)
    [(row, _)] = client.get("/deprecations/").context["rows"]
    assert [place.name for place in row.outline.remaining] == ["stranger"]


@pytest.mark.parametrize("query", ["", "status=quiet", "status=remaining", "q=script_ro", "team=finance", "mine=1"])
def test_the_usage_table_is_the_same_with_and_without_the_cache(story, client, query):
    client.force_login(story.analyst)
    stored = client.get(f"/usage/export.csv?{query}").text
    CachedAssessment.objects.all().delete()
    assert len(stored.splitlines()) > 1
    assert client.get(f"/usage/export.csv?{query}").text == stored


@pytest.mark.postgres_only
def test_nothing_is_cached_while_a_change_is_under_way(transactional_db, story):
    CachedAssessment.objects.all().delete()
    held, swept = Event(), Event()

    def change():
        with transaction.atomic():
            lock_contracts([story.orders.pk])
            story.orders.ignored_logins.all().delete()
            held.set()
            swept.wait(30)
        connection.close()

    other = Thread(target=change)
    other.start()
    assert held.wait(30)
    sweep()
    swept.set()
    other.join()
    assert not CachedAssessment.objects.exists()
    assert_cache_is_true()
