"""Renames that meet other edits: a name used again, a swap, a description meanwhile, a second try."""

import pytest

from governance.engine import editing
from governance.models import Deprecation, Proposal
from governance.services.consumers import replies
from governance.services.publishing import drafting, proposals, reviews, rollout
from tests.publishing.test_editor import edited
from tests.publishing.test_later_changes import approved
from tests.publishing.test_proposals import TOTAL, USER_ID, blocked, names, plus, renamed
from tests.publishing.test_publishing import publish
from tests.support.forms import resubmit, words
from tests.support.orders import ORDERS, add_consumer, cover, register

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def open_editor(client, owner):
    def opened():
        client.force_login(owner)
        return client.get("/contracts/orders/edit/")

    return opened


def head(contract):
    contract.refresh_from_db()
    return contract.latest


def rename(page, *steps):
    for old, new in steps:
        page = edited(page, f"rename:orders.{old}", name=new)
    return page


def send(page):
    resubmit(page, do="propose")
    return Proposal.objects.get(state="in_review")


def carry_out(proposal, clock):
    clock.advance(days=61)
    cover(proposal.contract)
    return rollout.publish(proposal, actor=proposal.author)


def described(text, path=USER_ID):
    return editing.describe_field(text, path, description="The buyer.", required=True, classification="")


def test_a_name_that_is_used_again_changes_its_meaning_only_after_the_notice(open_editor, orders, owner, clock):
    page = edited(rename(open_editor(), ("total", "gross")), "add:orders", name="total", logical_type="integer")
    proposal = send(page)
    reviews.approve(proposal, actor=owner)
    assert (proposal.grade, Deprecation.objects.get().replacements) == ("breaking", ["orders.gross"])
    assert head(orders).parsed.find(TOTAL).physical_type == "int"
    publish(orders, described(plus("tip", head(orders).document)), "1.2.0")
    assert "sunset" in blocked(proposal)
    version = carry_out(proposal, clock)
    assert (version.number, version.parsed.find(TOTAL).physical_type) == ("2.0.0", "")
    assert Deprecation.objects.get().state == "completed"


def test_a_swap_is_announced_as_a_change_and_sends_nobody_to_the_other_field(
    open_editor, orders, owner, analyst, clock
):
    notes = add_consumer(analyst, "notes", orders, ["note"])
    proposal = send(rename(open_editor(), ("user_id", "tmp"), ("note", "user_id"), ("tmp", "note")))
    reviews.approve(proposal, actor=owner)
    assert {(each.field, each.kind, *each.replacements) for each in Deprecation.objects.all()} == {
        ("orders.user_id", "change"),
        ("orders.note", "change"),
    }
    replies.reply(Deprecation.objects.get(field="orders.note"), actor=analyst, consumer=notes, kind="migrated")
    assert carry_out(proposal, clock).number == "2.0.0"
    assert notes.subscriptions.get().fields == ["orders.user_id"]
    back = send(rename(open_editor(), ("user_id", "tmp"), ("note", "user_id"), ("tmp", "note")))
    assert [change.rule for change in drafting.diff_of(back).changes] == ["field-renamed"] * 2


def test_a_chain_of_renames_is_carried_out(open_editor, orders, owner, clock):
    proposal = send(rename(open_editor(), ("note", "old_note"), ("user_id", "note")))
    reviews.approve(proposal, actor=owner)
    assert dict(Deprecation.objects.values_list("field", "kind")) == {
        "orders.note": "field",
        "orders.user_id": "change",
    }
    assert set(names(carry_out(proposal, clock))) == {"id", "note", "total", "old_note"}


def test_a_new_field_that_is_renamed_claims_no_published_name(open_editor, orders):
    page = edited(resubmit(open_editor(), do="remove:orders.note"), "add:orders", name="note")
    page = rename(edited(page, "add:orders", name="tip"), ("tip", "gratuity"))
    assert send(page).parsed.find(("orders", "gratuity")).renamed_from == ()


@pytest.mark.parametrize("managed_in", ["browser", "git"])
def test_describing_or_marking_the_old_field_during_its_notice_leaves_the_rename_approved(owner, managed_in):
    orders = register(owner, managed_in=managed_in)
    proposal = approved(orders, renamed())
    text = editing.deprecate_field(described(head(orders).document), USER_ID, sunset=None, replaced_by=["account_id"])
    publish(orders, text, "1.2.0")
    proposal.refresh_from_db()
    assert (proposal.conflicts, proposal.base.number, "user_id" in names(proposal)) == ([], "1.2.0", False)
    assert proposal.state == "approved"
    assert not proposal.parsed.find(("orders", "account_id")).deprecated


def test_a_withdrawn_rename_can_be_tried_again_in_the_editor(open_editor, orders, owner, clock):
    proposals.withdraw(approved(orders, renamed()), actor=owner)
    again = send(rename(open_editor(), ("user_id", "account_id")))
    reviews.approve(again, actor=owner)
    assert Deprecation.objects.get(state="open").replacements == ["orders.account_id"]
    version = carry_out(again, clock)
    assert names(version) == ["id", "total", "note", "account_id"]
    assert version.parsed.find(("orders", "account_id")).required


@pytest.mark.parametrize("names_its_base", [True, False])
def test_a_withdrawn_rename_can_be_sent_again_as_the_same_document(orders, owner, names_its_base):
    first = orders.latest
    proposals.withdraw(approved(orders, renamed()), actor=owner)
    approved(orders, renamed(), base=first if names_its_base else None)
    assert Deprecation.objects.get(state="open").replacements == ["orders.account_id"]


def test_a_withdrawn_rename_of_a_table_can_be_tried_again(open_editor, orders, owner):
    proposals.withdraw(approved(orders, editing.rename_field(ORDERS, ("orders",), "sales")), actor=owner)
    reviews.approve(send(edited(open_editor(), "rename:orders", name="sales")), actor=owner)
    assert Deprecation.objects.get(state="open").replacements == ["sales"]


def test_a_rename_that_clashed_can_be_redone_and_keeps_its_notice(client, orders, owner):
    proposal = approved(orders, editing.add_field(renamed(), ("orders",), name="tip", logical_type="integer"))
    publish(orders, plus("tip", head(orders).document), "1.2.0")
    client.force_login(owner)
    resubmit(rename(client.get(f"/proposals/{proposal.pk}/edit/"), ("user_id", "account_id")), do="draft")
    reviews.approve(proposal, actor=owner)
    assert (Deprecation.objects.get().state, Deprecation.objects.get().replacements) == ("open", ["orders.account_id"])


def test_a_rename_onto_an_unrelated_field_says_what_to_do_instead(open_editor, orders):
    assert "remove user_id and name what replaces it" in words(rename(open_editor(), ("user_id", "note")))


def test_a_deprecated_field_that_is_renamed_leaves_its_mark_behind(open_editor, orders):
    publish(orders, editing.deprecate_field(ORDERS, USER_ID, sunset=None), "1.1.0")
    assert not send(rename(open_editor(), ("user_id", "buyer"))).parsed.find(("orders", "buyer")).deprecated
