"""Two plans for one field, and plans that could never be carried out."""

import pytest

from governance.engine import editing
from governance.models import Deprecation, Notice, Proposal
from governance.notices import overtaken
from governance.services import documents
from governance.services.deprecations import lifecycle
from governance.services.errors import Invalid, Refused
from governance.services.publishing import proposals, reviews, rivals
from tests.publishing.test_editor import edited
from tests.publishing.test_later_changes import approved, check
from tests.publishing.test_proposals import NOTE, TOTAL, USER_ID, blocked, plus, propose, renamed
from tests.publishing.test_publishing import publish
from tests.support.api import api_client
from tests.support.forms import resubmit, words
from tests.support.orders import ORDERS, register, with_policy

pytestmark = pytest.mark.usefixtures("clock")

TO_CUSTOMER_ID = editing.rename_field(ORDERS, USER_ID, "customer_id")


def retyped(path, kind, text=ORDERS):
    return editing.retype_field(text, path, logical_type=kind)


@pytest.mark.parametrize("managed_in", ["browser", "git"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (renamed(), TO_CUSTOMER_ID),
        (renamed(), editing.remove_field(ORDERS, USER_ID)),
        (renamed(), retyped(USER_ID, "integer")),
        (renamed(), editing.rename_field(ORDERS, NOTE, "account_id")),
        (editing.remove_field(ORDERS, NOTE), plus("tip", editing.remove_field(ORDERS, NOTE))),
        (retyped(TOTAL, "string"), retyped(TOTAL, "number")),
    ],
    ids=["another name", "removal", "retype", "same new name", "same removal", "another type"],
)
def test_a_second_plan_for_a_field_conflicts_with_the_approved_one(owner, managed_in, first, second):
    orders, api = register(owner, managed_in=managed_in), api_client(owner)
    winner, loser = propose(orders, first), propose(orders, second)
    reviews.approve(winner, actor=owner)
    assert api.get(f"/api/v1/proposals/{loser.pk}/").json()["conflicts"]
    assert api.post(f"/api/v1/proposals/{loser.pk}/approve/").status_code == 409
    assert not api.get(f"/api/v1/proposals/{winner.pk}/").json()["conflicts"]
    assert Notice.objects.get(kind="conflict").message["link"] == loser.get_absolute_url()


def test_word_of_a_conflict_is_sent_for_as_long_as_it_lasts(orders, owner):
    first, _ = propose(orders, renamed()), propose(orders, TO_CUSTOMER_ID)
    reviews.approve(first, actor=owner)
    assert overtaken.reason(Notice.objects.get(kind="conflict")) == ""
    proposals.withdraw(first, actor=owner)
    assert overtaken.reason(Notice.objects.get(kind="conflict")) == "The conflict was resolved."


def test_plans_for_different_fields_go_ahead_together(orders, owner):
    first, second = propose(orders, renamed()), propose(orders, editing.rename_field(ORDERS, NOTE, "remark"))
    reviews.approve(first, actor=owner)
    reviews.approve(second, actor=owner)
    assert {each.proposal for each in Deprecation.objects.all()} == {first, second}


def test_the_conflict_ends_when_the_approved_proposal_is_withdrawn(orders, owner, clock):
    first, second = propose(orders, renamed()), propose(orders, TO_CUSTOMER_ID)
    reviews.approve(first, actor=owner)
    clock.advance(days=40)
    proposals.withdraw(first, actor=owner)
    reviews.approve(second, actor=owner)
    notice = Deprecation.objects.get(state="open")
    assert (notice.replacements, (notice.sunset - clock.today).days) == (["orders.customer_id"], 60)


def test_a_notice_holds_its_field_while_its_proposal_is_back_in_review(orders, owner):
    first, second = propose(orders, renamed()), propose(orders, TO_CUSTOMER_ID)
    reviews.approve(first, actor=owner)
    proposals.update(first, actor=owner, notice_days=90)
    second.refresh_from_db()
    assert [clash.rival for clash in rivals.clashes(second)] == [first]


def test_a_rival_that_an_earlier_release_approved_cannot_be_published(orders, owner, clock):
    first, second = propose(orders, renamed()), propose(orders, TO_CUSTOMER_ID)
    reviews.approve(first, actor=owner)
    clock.advance(days=61)
    Proposal.objects.filter(pk=second.pk).update(state="approved", approved_by=owner, approved_at=clock.now)
    assert "approved first" in blocked(second)


def test_a_rename_conflicts_with_a_deprecation_that_names_another_replacement(orders, owner):
    notice = lifecycle.deprecate(orders, actor=owner, field="user_id", replacement=["id"])
    proposal = propose(orders, renamed())
    assert "told to move to orders.id" in blocked(proposal)
    lifecycle.amend(notice, actor=owner, replacement=[])
    reviews.approve(proposal, actor=owner)
    assert Deprecation.objects.get().replacements == ["orders.account_id"]


@pytest.mark.parametrize("shipped", [["account_id"], ["account_id", "customer_id"]])
def test_ci_cannot_rename_a_field_to_a_name_that_was_not_announced(owner, shipped):
    orders, text = register(owner, managed_in="git"), ORDERS
    for name in shipped:
        text = plus(name, text)
    publish(orders, text, "1.1.0")
    lifecycle.deprecate(orders, actor=owner, field="user_id", replacement=["account_id"])
    assert "replacement" in [reason.code for reason in check(plus("account_id", TO_CUSTOMER_ID), "2.0.0").reasons]
    assert "replacement" not in [reason.code for reason in check(plus("customer_id", renamed()), "2.0.0").reasons]


def test_the_pages_show_a_conflict_before_anyone_approves(client, orders, owner):
    first, second = propose(orders, renamed()), propose(orders, TO_CUSTOMER_ID)
    reviews.approve(first, actor=owner)
    client.force_login(owner)
    page = words(client.get(second.get_absolute_url()))
    assert "was approved first" in page
    assert "It is announced" not in page
    editor = resubmit(
        edited(client.get("/contracts/orders/edit/"), "rename:orders.user_id", name="buyer"), do="propose"
    )
    assert ("was approved first" in words(editor), Proposal.objects.count()) == (True, 2)
    assert "approved first" not in words(client.get(f"/proposals/{first.pk}/edit/"))


def test_a_clash_is_never_shown_under_safe(client, orders, owner):
    loser = propose(orders, editing.add_field(ORDERS, ("orders",), name="tip", logical_type="integer"))
    client.force_login(owner)
    assert "It hurts nobody" in words(client.get(loser.get_absolute_url()))
    publish(orders, plus("tip"), "1.1.0")
    assert "It hurts nobody" not in words(client.get(loser.get_absolute_url()))


def test_a_dual_write_breach_is_refused_when_it_is_proposed(client, owner):
    text = with_policy(dualWrite="true")
    orders = register(owner, text)
    with pytest.raises(Invalid, match=r"name the replacement for orders\.note"):
        propose(orders, editing.remove_field(text, NOTE))
    client.force_login(owner)
    assert "requires dual-writing" in words(resubmit(client.get("/contracts/orders/edit/"), do="remove:orders.note"))
    assert propose(orders, editing.remove_field(text, NOTE), replacements={"note": ["id"]})


def test_a_replacement_inside_a_new_object_ships_first_with_that_object(owner):
    text = with_policy(dualWrite="true")
    orders = register(owner, text)
    moved = editing.add_field(editing.remove_field(text, NOTE), ("orders",), name="extra", logical_type="object")
    moved = editing.add_field(moved, ("orders", "extra"), name="note", logical_type="string")
    approved(orders, moved, replacements={"note": ["orders.extra.note"]})
    assert Deprecation.objects.get().track.current.parsed.find(("orders", "extra", "note"))


def test_a_change_that_the_gate_will_never_pass_is_not_announced(orders, owner):
    lifecycle.deprecate(orders, actor=owner, field="user_id", replacement=["note"])
    proposal = propose(orders, editing.remove_field(ORDERS, NOTE))
    with pytest.raises(Refused, match="cannot be approved"):
        reviews.approve(proposal, actor=owner)
    assert Deprecation.objects.count() == 1


def test_a_rename_that_becomes_a_removal_stops_sending_consumers_to_the_new_name(owner):
    orders = register(owner, managed_in="git")
    proposal = approved(orders, renamed())
    proposals.update(proposal, actor=owner, document=documents.read(editing.remove_field(ORDERS, USER_ID)))
    reviews.approve(proposal, actor=owner)
    assert Deprecation.objects.get().replacements == []


def test_an_approved_rename_is_not_amended_to_a_name_that_it_could_never_publish(orders, owner):
    proposal = propose(orders, renamed())
    reviews.approve(proposal, actor=owner)
    deprecation = proposal.deprecations.get()
    with pytest.raises(Invalid, match="renames it to account_id"):
        lifecycle.amend(deprecation, replacement=["note"], actor=owner)
    lifecycle.amend(deprecation, replacement=["account_id", "note"], actor=owner)
    assert deprecation.replacements == ["orders.account_id", "orders.note"]
