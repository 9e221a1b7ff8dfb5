from datetime import timedelta

import pytest

from governance.engine import editing
from governance.models import Contract, Deprecation, Version
from governance.services import documents
from governance.services.consumers import replies
from governance.services.contracts import registry as contracts
from governance.services.deprecations import lifecycle
from governance.services.errors import Forbidden, Invalid, Refused
from governance.services.publishing import from_ci
from tests.support.orders import ORDERS, accept_doubts, add_consumer, read, register, told, with_policy

pytestmark = pytest.mark.usefixtures("clock")

USER_ID, NOTE = ("orders", "user_id"), ("orders", "note")


@pytest.fixture
def orders(owner):
    return register(owner, managed_in="git")


def publish(contract, text, version, **options):
    document = documents.read(editing.set_version(text, version))
    return from_ci.publish(contract, actor=contract.owner, document=document, **options)


def reasons(contract, text, version, **options):
    with pytest.raises(Refused) as refusal:
        publish(contract, text, version, **options)
    return " ".join(refusal.value.reasons)


def test_a_contract_with_a_lint_error_is_refused_with_its_line_and_nothing_is_saved(owner):
    with pytest.raises(Invalid) as refusal:
        register(owner, ORDERS + "      - {name: note, logicalType: string}\n")
    assert refusal.value.line == 15
    assert not Contract.objects.exists()


def test_a_slug_is_registered_once(orders, outsider):
    with pytest.raises(Refused, match="already registered"):
        register(outsider)


def test_only_the_owning_team_publishes(orders, outsider):
    with pytest.raises(Forbidden):
        from_ci.publish(orders, actor=outsider, document=documents.read(ORDERS))


def test_the_same_content_again_is_a_no_op_and_other_content_is_a_conflict(orders):
    assert publish(orders, "# reformatted\n" + ORDERS.replace("\n", "\r\n"), "1.0.0") == (orders.latest, False)
    assert "already published" in reasons(orders, ORDERS + "      - {name: tip}\n", "1.0.0")


def test_a_major_bump_alone_is_never_permission(orders, dashboard):
    assert "finance-dashboard" in reasons(orders, editing.remove_field(ORDERS, USER_ID), "2.0.0")
    assert Version.objects.count() == 1


def test_a_served_notice_opens_the_gate_for_that_field_alone(orders, dashboard, owner, analyst, clock):
    notice = lifecycle.deprecate(orders, actor=owner, field="user_id")
    without = editing.remove_field(ORDERS, USER_ID)
    clock.advance(days=61)
    accept_doubts()
    read(orders, "finance_ro")
    assert "finance-dashboard still reads it" in reasons(orders, without, "2.0.0")
    replies.reply(notice, actor=analyst, consumer=dashboard, kind="migrated")
    assert "orders.note" in reasons(orders, editing.remove_field(without, NOTE), "2.0.0")
    version, created = publish(orders, without, "2.0.0")
    notice.refresh_from_db()
    assert (created, notice.state, notice.completed_in) == (True, "completed", version)


def test_a_subscription_left_with_no_field_ends_and_does_not_become_everything(orders, dashboard, owner, clock):
    notice = lifecycle.deprecate(orders, actor=owner, field="user_id")
    clock.advance(days=61)
    lifecycle.override(notice, actor=owner, reason="Nobody answers.")
    publish(orders, editing.remove_field(ORDERS, USER_ID), "2.0.0")
    assert dashboard.subscriptions.get().ended_at


def test_an_in_place_major_carries_everything_forward(orders, owner, analyst, clock):
    totals = add_consumer(analyst, "totals", orders, ["total"])
    read(orders, "totals", "total")
    table = lifecycle.deprecate(orders, actor=owner, field="user_id")
    later = lifecycle.deprecate(orders, actor=owner, field="total", sunset=clock.today + timedelta(days=200))
    clock.advance(days=61)
    accept_doubts()
    publish(orders, editing.remove_field(ORDERS, table.path), "2.0.0")
    later.refresh_from_db()
    track = totals.subscriptions.get().track
    assert (track.major, later.track, later.is_open, track.uses.count()) == (2, track, True, 1)


def test_a_rename_moves_subscriptions_and_usage_to_the_new_name(owner, analyst):
    draft = ORDERS.replace("status: active", "status: draft")
    orders = register(owner, draft, managed_in="git")
    dashboard = add_consumer(analyst, "dashboard", orders, ["user_id"])
    read(orders, "dashboard")
    publish(orders, editing.rename_field(draft, USER_ID, "account_id"), "2.0.0")
    assert dashboard.subscriptions.get().fields == ["orders.account_id"]
    assert orders.tracks.get().uses.get().field == "orders.account_id"


def test_a_mark_in_the_document_starts_extends_and_cancels_a_deprecation(orders, dashboard, clock):
    def marked(days):
        return editing.deprecate_field(ORDERS, USER_ID, sunset=clock.today + timedelta(days=days), replaced_by=["id"])

    assert reasons(orders, marked(10), "1.1.0")
    publish(orders, marked(70), "1.1.0")
    assert Deprecation.objects.get().replacements == ["orders.id"]
    publish(orders, marked(100), "1.2.0")
    assert Deprecation.objects.get().sunset == clock.today + timedelta(days=100)
    publish(orders, ORDERS, "1.3.0")
    assert [len(told(kind)) for kind in ("announcement", "extended", "cancelled")] == [1, 1, 1]


def test_the_policy_of_the_base_judges_a_change_that_also_weakens_it(orders):
    assert reasons(orders, with_policy(editing.remove_field(ORDERS, NOTE), noticeDays=0, removeWhen="date"), "2.0.0")


def test_subscribers_hear_of_a_risky_change_to_what_they_use(owner, analyst):
    described = ORDERS.replace("physicalType: int}", "physicalType: int, description: Gross}")
    orders = register(owner, described, managed_in="git")
    add_consumer(analyst, "totals", orders, ["total"])
    add_consumer(analyst, "notes", orders, ["note"])
    publish(orders, described.replace("Gross", "Net"), "1.0.1")
    assert told("published") == ["totals"]


def test_direct_publishing_is_no_way_round_the_browsers_review(owner):
    described = ORDERS.replace("physicalType: int}", "physicalType: int, description: Gross}")
    orders = register(owner, described)
    assert "approved proposal" in reasons(orders, described.replace("Gross", "Net"), "1.0.1")
    assert publish(orders, described + "      - {name: tip}\n", "1.1.0")[1]


def test_a_check_changes_nothing_and_names_who_is_hurt(orders, dashboard):
    _, verdict = from_ci.check(documents.read(editing.set_version(editing.remove_field(ORDERS, USER_ID), "2.0.0")))
    assert (verdict.passed, list(verdict.affected.values())) == (False, [("finance-dashboard",)])
    assert Version.objects.count() == 1


def test_a_contract_is_retired_only_after_its_notice(orders, owner, clock):
    with pytest.raises(Refused):
        contracts.retire(orders, actor=owner)
    lifecycle.deprecate(orders, actor=owner)
    clock.advance(days=61)
    accept_doubts()
    contracts.retire(orders, actor=owner)
    assert Contract.objects.get().archived_at
