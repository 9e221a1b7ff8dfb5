"""What happens to a notice, and to the gate, when the contract moves on under it."""

from datetime import date, timedelta

import pytest

from governance.engine import editing
from governance.models import Deprecation, Notice
from governance.services import documents
from governance.services.contracts import registry as contracts
from governance.services.deprecations import assessments, lifecycle
from governance.services.errors import Refused
from governance.services.publishing import from_ci, proposals, reviews, rollout
from tests.publishing.test_proposals import plus, propose, renamed
from tests.publishing.test_publishing import NOTE, USER_ID, publish, reasons
from tests.support.orders import (
    ORDERS,
    accept_doubts,
    add_consumer,
    cover,
    read,
    register,
    seen_once,
    told,
    with_policy,
)

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def orders(owner):
    return register(owner, managed_in="git")


def check(text, version):
    return from_ci.check(documents.read(editing.set_version(text, version)))[1]


def at(table, text=ORDERS):
    return editing.relocate_table(text, "orders", table)


def approved(contract, text, **details):
    proposal = propose(contract, text, **details)
    reviews.approve(proposal, actor=contract.owner)
    return proposal


def retire(contract, major, clock):
    if not Deprecation.objects.filter(track__major=major, kind="version").exists():
        lifecycle.deprecate(contract, actor=contract.owner, major=major)
    clock.advance(days=61)
    accept_doubts()
    contracts.retire(contract, actor=contract.owner, major=major)


def test_a_third_major_cannot_take_the_table_that_the_first_still_serves(orders, dashboard):
    publish(orders, at("orders_v2"), "2.0.0", side_by_side=True)
    assert "version 1.0.0 keeps it" in reasons(
        orders, editing.remove_field(ORDERS, USER_ID), "3.0.0", side_by_side=True
    )


def test_a_major_cannot_move_in_place_onto_the_table_of_another(orders, dashboard):
    publish(orders, at("orders_v2").replace("status: active", "status: draft"), "2.0.0", side_by_side=True)
    assert "version 1.0.0 keeps it" in reasons(orders, editing.remove_field(ORDERS, USER_ID), "2.1.0")


def test_the_number_of_any_retired_major_stays_taken(orders, clock):
    publish(orders, at("orders_v2"), "2.0.0", side_by_side=True)
    publish(orders, at("orders_v3"), "3.0.0", side_by_side=True)
    retire(orders, 2, clock)
    retire(orders, 3, clock)
    assert "Use 4.0.0" in reasons(orders, plus("tip"), "3.1.0")
    assert publish(orders, plus("tip"), "4.0.0")[1]


def test_a_notice_never_sends_consumers_to_a_retired_major(orders, dashboard, clock):
    publish(orders, at("orders_v2"), "2.0.0", side_by_side=True)
    publish(orders, at("orders_v3"), "3.0.0", side_by_side=True)
    retire(orders, 2, clock)
    assert Deprecation.objects.get(state="open").successor.major == 3
    assert "orders v3" in Notice.objects.filter(consumer=dashboard).latest("id").message["action"]


def test_the_file_of_a_retired_contract_passes_its_check_until_it_changes(orders, clock):
    retire(orders, 1, clock)
    assert check(ORDERS, "1.0.0").passed
    assert "Use 2.0.0" in check(plus("tip"), "1.1.0").reasons[0].message
    assert "Use 2.0.0" in reasons(orders, plus("tip"), "1.1.0")


def test_a_retired_contract_comes_back_as_a_new_major(orders, clock):
    retire(orders, 1, clock)
    assert check(plus("tip"), "2.0.0").passed
    version, _ = publish(orders, plus("tip"), "2.0.0")
    orders.refresh_from_db()
    assert (orders.latest, orders.archived_at) == (version, None)


def test_a_replacement_cannot_go_while_consumers_are_being_sent_to_it(orders, dashboard, owner, clock):
    moving = lifecycle.deprecate(orders, actor=owner, field="user_id", replacement=["note"])
    lifecycle.deprecate(orders, actor=owner, field="note")
    clock.advance(days=61)
    accept_doubts()
    assert "replacement for orders.user_id" in reasons(orders, editing.remove_field(ORDERS, NOTE), "2.0.0")
    lifecycle.amend(moving, actor=owner, replacement=["id"])
    assert publish(orders, editing.remove_field(ORDERS, NOTE), "2.0.0")[1]


def test_a_replacement_in_another_dataset_is_named_as_written_and_not_demanded(orders, owner, clock):
    notice = lifecycle.deprecate(orders, actor=owner, field="user_id", replacement=["customers.id"])
    assert notice.replacements == ["customers.id"]
    clock.advance(days=61)
    accept_doubts()
    assert publish(orders, editing.remove_field(ORDERS, USER_ID), "2.0.0")[1]


def test_consumers_hear_when_the_document_names_another_replacement(orders, dashboard):
    publish(orders, editing.deprecate_field(ORDERS, USER_ID, sunset=None, replaced_by=["id"]), "1.1.0")
    publish(orders, editing.deprecate_field(ORDERS, USER_ID, sunset=None, replaced_by=["note"]), "1.2.0")
    assert (Deprecation.objects.get().replacements, len(told("announcement"))) == (["orders.note"], 2)


def test_a_replacement_written_as_prose_is_passed_on_as_prose(orders):
    text = ORDERS.replace(
        "name: note,", "name: note, deprecated: true, customProperties: [{property: replacedBy, value: See the wiki.}],"
    )
    publish(orders, text, "1.1.0")
    assert "See the wiki." in Deprecation.objects.get().reason


def test_a_check_refuses_the_sunset_that_publishing_would(orders):
    text = editing.deprecate_field(ORDERS, USER_ID, sunset=date(2099, 12, 31), replaced_by=[])
    assert "ten years" in " ".join(reason.message for reason in check(text, "1.1.0").reasons)


def test_a_check_refuses_a_marked_table_with_no_replacement_under_dual_writing(owner):
    text = with_policy(dualWrite="true")
    register(owner, text, managed_in="git")
    assert not check(text.replace("  - name: orders\n", "  - name: orders\n    deprecated: true\n"), "1.1.0").passed


def test_the_policy_of_the_base_judges_a_mark_that_comes_with_dual_writing(orders):
    text = editing.deprecate_field(with_policy(dualWrite="true"), NOTE, sunset=None, replaced_by=[])
    assert check(text, "1.1.0").passed
    assert publish(orders, text, "1.1.0")[1]


def test_withdrawing_keeps_a_notice_that_the_document_gives_too(orders, dashboard, owner):
    proposal = approved(orders, editing.remove_field(ORDERS, USER_ID))
    publish(orders, editing.deprecate_field(ORDERS, USER_ID, sunset=None, replaced_by=[]), "1.1.0")
    proposals.withdraw(proposal, actor=owner)
    assert (Deprecation.objects.get().state, told("cancelled")) == ("open", [])


def test_consumers_hear_when_an_approved_rename_takes_another_name(orders, dashboard, owner):
    proposal = approved(orders, renamed())
    proposals.update(proposal, actor=owner, document=documents.read(editing.rename_field(ORDERS, USER_ID, "buyer_id")))
    reviews.approve(proposal, actor=owner)
    assert (Deprecation.objects.get().replacements, len(told("announcement"))) == (["orders.buyer_id"], 2)


def test_a_rename_of_a_field_already_deprecated_needs_no_second_notice(owner):
    orders = register(owner)
    lifecycle.deprecate(orders, actor=owner, field="user_id")
    approved(orders, renamed())
    assert Deprecation.objects.get().replacements == ["orders.account_id"]


def test_a_longer_notice_that_is_approved_later_extends_the_sunset(orders, dashboard, owner, clock):
    proposal = approved(orders, editing.remove_field(ORDERS, USER_ID))
    clock.advance(days=5)
    proposals.update(proposal, actor=owner, notice_days=90)
    reviews.approve(proposal, actor=owner)
    assert (Deprecation.objects.get().sunset, told("extended")) == (clock.today + timedelta(85), [dashboard.slug])


def test_publishing_a_proposal_that_dropped_its_break_calls_off_the_notice(owner):
    orders = register(owner)
    proposal = approved(orders, editing.remove_field(ORDERS, NOTE))
    proposals.update(proposal, actor=owner, document=documents.read(plus("tip")))
    rollout.publish(proposal, actor=owner)
    assert Deprecation.objects.get().state == "cancelled"


def test_raising_one_more_change_needs_a_new_approval(orders, owner):
    text = editing.remove_field(ORDERS, NOTE).replace("physicalType: int}", "physicalType: int, description: Net}")
    proposal = approved(orders, text)
    proposals.update(proposal, actor=owner, raised=["orders.total"])
    assert proposal.state == "in_review"


def test_an_unrelated_version_does_not_announce_again_what_was_cancelled(orders, dashboard, owner):
    approved(orders, renamed())
    lifecycle.cancel(Deprecation.objects.get(), actor=owner)
    publish(orders, plus("tip"), "1.1.0")
    assert not Deprecation.objects.filter(state="open").exists()


def test_a_proposal_that_cannot_announce_does_not_block_another_version(orders, owner):
    approved(orders, editing.remove_field(renamed(), NOTE))
    for notice in Deprecation.objects.all():
        lifecycle.cancel(notice, actor=owner)
    assert publish(orders, plus("account_id", with_policy(dualWrite="true")), "1.1.0")[1]


def test_a_proposal_that_fails_to_rebase_shows_a_conflict_and_blocks_nobody(orders, monkeypatch):
    proposal = propose(orders, plus("tip"))
    monkeypatch.setattr(editing, "rebase", lambda *texts: [][0])
    publish(orders, plus("tax"), "1.1.0")
    proposal.refresh_from_db()
    assert proposal.conflicts


@pytest.mark.parametrize(
    ("old", "new", "path"),
    [
        ("name: user_id,", "name: buyer, physicalName: user_id,", "orders.buyer"),
        ("name: user_id,", "name: USER_ID,", "orders.USER_ID"),
        ("  - name: orders\n", "  - name: sales\n    physicalName: orders\n", "sales.user_id"),
    ],
)
def test_reads_by_the_stored_name_still_count_after_the_contract_renames_it(owner, old, new, path):
    draft = ORDERS.replace("status: active", "status: draft")
    orders = register(owner, draft, managed_in="git")
    publish(orders, ORDERS.replace(old, new), "2.0.0")
    notice = lifecycle.deprecate(orders, actor=owner, field=path)
    cover(orders)
    read(orders, "one", "user_id")
    read(orders, "two", "orders.user_id")
    assert [party.name for party in assessments.assess(notice).remaining] == ["one", "two"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("name: user_id,", "name: buyer, physicalName: user_id,"),
        ("name: user_id,", "name: USER_ID,"),
        ("  - name: orders\n", "  - name: sales\n    physicalName: orders\n"),
    ],
)
def test_a_new_name_for_the_same_column_is_blocked_or_keeps_its_subscribers(orders, dashboard, old, new):
    try:
        version, _ = publish(orders, ORDERS.replace(old, new), "2.0.0")
    except Refused as refusal:
        assert dashboard.slug in " ".join(refusal.reasons)
    else:
        assert all(map(version.parsed.find, dashboard.subscriptions.get(ended_at=None).paths))


def test_a_subscriber_to_a_parent_follows_a_child_that_moves_out(owner, analyst, clock):
    nested = ORDERS + "      - {name: address, logicalType: object, properties: [{name: zip}, {name: city}]}\n"
    orders = register(owner, plus("zip", nested), managed_in="git")
    labels = add_consumer(analyst, "labels", orders, ["address"])
    seen_once(orders, "labels")
    lifecycle.deprecate(orders, actor=owner, field="address.zip", replacement=["orders.zip"])
    clock.advance(days=61)
    cover(orders)
    publish(orders, editing.remove_field(plus("zip", nested), ("orders", "address", "zip")), "2.0.0")
    assert labels.subscriptions.get().fields == ["orders.address", "orders.zip"]


def test_a_check_warns_that_a_browser_contract_still_needs_its_review(owner):
    described = ORDERS.replace("physicalType: int}", "physicalType: int, description: Gross}")
    register(owner, described)
    verdict = check(described.replace("Gross", "Net"), "1.0.1")
    assert verdict.passed
    assert "needs an approved proposal" in " ".join(verdict.diff.warnings)
    assert "proposal" not in " ".join(check(plus("tip", described), "1.1.0").diff.warnings)


def test_a_check_warns_that_a_draft_needs_a_new_number(owner):
    draft = ORDERS.replace("status: active", "status: draft")
    register(owner, draft, managed_in="git")
    assert "already published" in " ".join(check(plus("tip", draft), "1.0.0").diff.warnings)
    assert "already published" not in " ".join(check(draft, "1.0.0").diff.warnings)
