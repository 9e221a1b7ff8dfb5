"""Readers whose reads logs do not show: unclear statements, replication clients, and what a platform hides."""

import pytest

from governance.models import Batch, Notice, Sighting, Source
from governance.services.consumers import dependencies, replies
from governance.services.consumers import registry as consumers
from governance.services.deprecations import accepting, assessments, lifecycle
from governance.services.deprecations.escalation import sweep
from governance.services.errors import Forbidden
from governance.services.locks import lock_contracts
from governance.services.usage import readers
from governance.services.usage.readers import Names
from tests.support.assessment_cache import assert_cache_is_true, outline
from tests.support.orders import (
    ORDERS,
    accept_doubts,
    add_consumer,
    ago,
    arrive,
    cover,
    register,
    seen_once,
    told,
    with_policy,
)
from tests.usage.logs import log, upload

pytestmark = pytest.mark.usefixtures("clock")
DASHBOARD = "finance-dashboard"


@pytest.fixture
def orders(owner):
    return register(owner, with_policy(removeWhen="unused"))


@pytest.fixture
def notice(orders, owner, dashboard):
    """It is ready: its one consumer is quiet."""
    cover(orders)
    seen_once(orders, "finance_ro")
    deprecation = lifecycle.deprecate(orders, actor=owner, field="user_id")
    arrive()
    assert assessments.assess(deprecation).ready
    return deprecation


def sight(contract, kind, login, *, at=None, source="warehouse"):
    at = at or ago(hours=1)
    lock_contracts([contract.pk])
    [reader_id] = readers.reader_ids([Names(login)]).values()
    batch = Batch.objects.filter(source__name=source).first()
    seen = {"count": 1, "first_at": at, "last_at": at}
    Sighting.objects.update_or_create(batch=batch, reader_id=reader_id, kind=kind, defaults=seen)


def standing(deprecation):
    assessment = assessments.assess(deprecation)
    return {party.name: party.status for party in assessment.parties}, len(assessment.open_doubts), assessment.ready


def wait(clock, contract, days):
    clock.advance(days=days)
    cover(contract)


def test_a_statement_cut_before_its_table_is_a_doubt_about_its_reader_alone(notice, orders, owner, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    upload(owner, log([ago(hours=2)], "etl", "SELECT id, CASE WHEN total > 10 THEN 'larg"))
    assessment = assessments.assess(notice)
    assert {party.name: party.status for party in assessment.parties} == {"etl": "unknown", DASHBOARD: "quiet"}
    assert [doubt for doubt in assessment.open_doubts if doubt.message.startswith('etl ran a statement on "warehouse"')]


def test_it_does_not_reach_another_sources_contracts(notice, owner):
    carts = register(owner, ORDERS.replace("orders", "carts"))
    cover(carts, source="other")
    sight(carts, "unclear", "finance_ro", source="other")
    assert standing(notice) == ({DASHBOARD: "quiet"}, 0, True)


@pytest.mark.parametrize(("login", "days"), [("finance_ro", 7), ("stranger", 35)])
def test_it_clears_when_that_readers_quiet_window_has_passed(notice, orders, clock, login, days):
    sight(orders, "unclear", login)
    wait(clock, orders, days - 1)
    assert standing(notice)[1:] == (1, False)
    wait(clock, orders, 1)
    assert standing(notice) == ({DASHBOARD: "quiet"}, 0, True)


def test_a_new_cadence_does_not_shorten_that_window(notice, orders, analyst, clock):
    tax = add_consumer(analyst, "tax", cadence="quarterly")
    sight(orders, "unclear", "tax", at=ago(days=50))
    consumers.update(tax, actor=analyst, cadence="daily")
    assert standing(notice)[1:] == (1, False)


def test_its_reader_is_asked_and_its_answer_clears_it(client, notice, orders, analyst, clock):
    job = add_consumer(analyst, "job")
    sight(orders, "unclear", "job")
    sweep()
    assert "may read orders.user_id" in Notice.objects.get(consumer=job).message["lead"]
    assert [row.status for _, row in dependencies.migrations([job.pk])] == ["unknown"]
    client.force_login(analyst)
    address = f"/deprecations/{notice.pk}/consumers/job/"
    assert "My queries do not need it" in client.get(address).text
    client.post(address, {"kind": "not_needed"})
    wait(clock, orders, 1)
    sight(orders, "unclear", "job")
    assert standing(notice) == ({DASHBOARD: "quiet", "job": "migrated"}, 0, True)


def test_a_later_statement_outlasts_a_claim_to_have_migrated(notice, orders, dashboard, analyst, clock):
    sight(orders, "unclear", "finance_ro")
    replies.reply(notice, actor=analyst, consumer=dashboard, kind="migrated")
    assert standing(notice) == ({DASHBOARD: "migrated"}, 0, True)
    wait(clock, orders, 1)
    sight(orders, "unclear", "finance_ro")
    assert standing(notice) == ({DASHBOARD: "unknown"}, 1, False)


def test_accepting_it_covers_the_statements_so_far(notice, orders, clock):
    sight(orders, "unclear", "finance_ro")
    accept_doubts()
    assert standing(notice) == ({DASHBOARD: "quiet"}, 0, True)
    wait(clock, orders, 1)
    sight(orders, "unclear", "finance_ro")
    assert standing(notice) == ({DASHBOARD: "unknown"}, 1, False)


def test_without_current_logs_the_cache_lapses_with_that_window(notice, orders, clock):
    sight(orders, "unclear", "stranger")
    clock.advance(days=3)
    sweep()
    before = outline()
    clock.advance(days=33)
    assert outline() != before
    assert_cache_is_true()


@pytest.mark.parametrize("kind", ["unclear", "replication"])
def test_the_owner_can_ignore_such_a_login(notice, orders, owner, kind):
    sight(orders, kind, "debezium")
    assert not standing(notice)[2]
    consumers.ignore_login(orders, actor=owner, login="debezium", reason="It publishes other tables only.")
    assert standing(notice) == ({DASHBOARD: "quiet"}, 0, True)


@pytest.mark.parametrize(("database", "expected"), [("shop", {"debezium": "active"}), ("hr", {})])
def test_a_replication_client_in_a_log_reads_the_contracts_of_its_database(
    owner, settings, tmp_path, database, expected
):
    settings.DATA_DIR = tmp_path
    orders = register(owner, f"{ORDERS}servers: [{{server: main, type: postgres, database: shop}}]\n")
    prefix = f"{ago(hours=2):%Y-%m-%d %H:%M:%S}.000 UTC"
    lines = [
        f"{prefix} [71] app@shop LOG:  statement: SELECT total FROM orders",
        f'{prefix} [72] debezium@{database} LOG:  starting logical decoding for slot "changes"',
    ]
    upload(owner, "\n".join([*lines, ""]).encode())
    assert standing(lifecycle.deprecate(orders, actor=owner, field="user_id"))[0] == expected


def test_a_replication_client_stays_a_reader_until_it_is_answered_for(client, notice, orders, analyst, clock):
    sight(orders, "replication", "debezium")
    wait(clock, orders, 200)
    assert standing(notice) == ({"debezium": "active", DASHBOARD: "quiet"}, 0, False)
    client.force_login(analyst)
    assert "a replication client" in client.get(notice.get_absolute_url()).text
    stream = add_consumer(analyst, "stream", logins=["debezium"])
    assert told("final") == ["stream"]
    replies.reply(notice, actor=analyst, consumer=stream, kind="not_needed")
    wait(clock, orders, 1)
    sight(orders, "replication", "debezium")
    assert standing(notice) == ({DASHBOARD: "quiet", "stream": "migrated"}, 0, True)


@pytest.mark.parametrize(
    ("platform", "doubts"), [("snowflake", 1), ("bigquery", 1), ("databricks", 1), ("postgres", 0)]
)
def test_a_platform_that_hides_readers_is_a_doubt(notice, platform, doubts):
    Source.objects.update(platform=platform)
    assert standing(notice)[1:] == (doubts, not doubts)


def test_the_sources_team_accepts_that_once_and_an_owner_only_for_one_deprecation(
    notice, orders, owner, analyst, outsider
):
    Source.objects.update(platform="snowflake", team=analyst.teams.get())
    other = lifecycle.deprecate(orders, actor=owner, field="note")
    [doubt] = assessments.assess(notice).open_doubts
    with pytest.raises(Forbidden):
        accepting.accept(notice, actor=outsider, doubt_id=doubt.id, reason="Not mine.")
    accepting.accept(notice, actor=owner, doubt_id=doubt.id, reason="This table is in no share.")
    assert (standing(notice)[2], standing(other)[2]) == (True, False)
    accepting.accept(other, actor=analyst, doubt_id=doubt.id, reason="We have no shares.")
    Source.objects.update(name="renamed")
    assert standing(lifecycle.deprecate(orders, actor=owner, field="total"))[2]
