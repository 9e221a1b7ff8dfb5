"""Races between real transactions. SQLite runs its transactions one at a time, so these need PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, connections, transaction

from governance.engine import editing
from governance.models import Contract, Deprecation, Proposal, Version
from governance.services import documents
from governance.services.consumers import registry as consumers
from governance.services.deprecations import lifecycle
from governance.services.deprecations.escalation import sweep
from governance.services.errors import Refused
from governance.services.publishing import from_ci, proposals, rollout
from tests.support.orders import ORDERS, accept_doubts, add_consumer, cover, read, register, told
from tests.support.programs import wait_until

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres_only, pytest.mark.usefixtures("clock")]


def on_own_connection(work):
    try:
        return work()
    except Refused as refusal:
        return refusal
    finally:
        connections.close_all()


def someone_is_waiting():
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()[0]


def overtake(first, second):
    """Start `second` while `first` has done its work and not yet committed. Returns what `second` returns."""
    worked, finish = threading.Event(), threading.Event()

    def held_open():
        with transaction.atomic():
            try:
                first()
            finally:
                worked.set()
            finish.wait(60)

    with ThreadPoolExecutor(2) as pool:
        leader = pool.submit(on_own_connection, held_open)
        worked.wait(60)
        follower = pool.submit(on_own_connection, second)
        try:
            wait_until(lambda: follower.done() or someone_is_waiting(), "the second transaction to meet the first")
        finally:
            finish.set()
        assert leader.result() is None
        return follower.result()


def publish_from_ci(text, version):
    contract = Contract.objects.get()
    return from_ci.publish(contract, actor=contract.owner, document=documents.read(editing.set_version(text, version)))


def test_of_two_proposals_from_one_base_the_second_keeps_the_firsts_changes(orders, owner):
    first, second = (
        proposals.create(orders, actor=owner, document=documents.read(f"{ORDERS}      - {{name: {name}}}\n")).pk
        for name in ("tip", "fee")
    )
    version = overtake(
        lambda: rollout.publish(Proposal.objects.get(pk=first), actor=owner),
        lambda: rollout.publish(Proposal.objects.get(pk=second), actor=owner),
    )
    assert version.number == "1.2.0"
    assert {"tip", "fee"} <= {field.name for field in version.parsed.walk()}


def test_of_two_pipelines_from_one_base_the_second_cannot_undo_the_first(owner):
    register(owner, managed_in="git")
    outcome = overtake(
        lambda: publish_from_ci(ORDERS + "      - {name: tip}\n", "1.1.0"),
        lambda: publish_from_ci(ORDERS + "      - {name: fee}\n", "1.2.0"),
    )
    assert isinstance(outcome, Refused)
    assert Version.objects.count() == 2


def test_a_sweep_that_meets_an_extension_does_not_escalate_on_the_old_dates(orders, dashboard, owner, clock):
    notice = lifecycle.deprecate(orders, actor=owner, field="user_id")
    clock.advance(days=35)
    overtake(lambda: lifecycle.extend(notice, actor=owner, sunset=clock.today + timedelta(days=100)), sweep)
    assert (told("extended"), told("escalation")) == ([dashboard.slug], [])
    assert Deprecation.objects.get().sunset == clock.today + timedelta(days=100)


def test_two_sweeps_escalate_once(orders, dashboard, owner, clock):
    lifecycle.deprecate(orders, actor=owner, field="user_id")
    clock.advance(days=35)
    overtake(sweep, sweep)
    assert (told("escalation"), told("remaining")) == ([dashboard.slug], [None])


def test_a_removal_that_meets_an_upload_sees_its_reads(owner, analyst, clock):
    orders = register(owner, managed_in="git")
    add_consumer(analyst, "dashboard", orders)
    lifecycle.deprecate(orders, actor=owner, field="user_id")
    clock.advance(days=61)
    cover(orders)
    outcome = overtake(
        lambda: read(orders, "dashboard"),
        lambda: publish_from_ci(editing.remove_field(ORDERS, ("orders", "user_id")), "2.0.0"),
    )
    assert "dashboard still reads it" in outcome.reasons[0]


def test_an_upload_that_meets_a_removal_is_kept(owner, clock):
    orders = register(owner, managed_in="git")
    lifecycle.deprecate(orders, actor=owner, field="user_id")
    clock.advance(days=61)
    accept_doubts()
    overtake(
        lambda: publish_from_ci(editing.remove_field(ORDERS, ("orders", "user_id")), "2.0.0"),
        lambda: read(orders, "late"),
    )
    assert orders.tracks.get().uses.get().field == "orders.user_id"


@pytest.mark.parametrize("announcement_first", [True, False])
def test_a_consumer_handed_over_during_an_announcement_has_its_new_team_told(
    orders, dashboard, owner, outsider, admin, announcement_first
):
    team = outsider.teams.get()
    steps = [
        lambda: lifecycle.deprecate(orders, actor=owner, field="user_id"),
        lambda: consumers.update(dashboard, actor=admin, team=team),
    ]
    overtake(*(steps if announcement_first else reversed(steps)))
    sweep()
    assert [notice.team for notice in dashboard.notices.all()] == [team]
