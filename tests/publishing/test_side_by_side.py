"""A new major in a table of its own, and what it means for all that was under way on the old one."""

import pytest

from governance.engine import editing
from governance.models import Deprecation, Notice, Proposal
from governance.services.deprecations import lifecycle
from governance.services.publishing import reviews, rollout
from tests.publishing.test_editor import edited
from tests.publishing.test_later_changes import approved, at, retire
from tests.publishing.test_proposals import NOTE, names, plus, propose, renamed
from tests.support.forms import inputs, resubmit, words
from tests.support.orders import ORDERS, add_consumer, cover, told

pytestmark = pytest.mark.usefixtures("clock")


def open_v2(orders, text=None):
    return approved(orders, at("orders_v2", text or renamed()), rollout="side_by_side")


def heard_by_author(proposal):
    notices = Notice.objects.filter(key__startswith=f"proposal:{proposal.pk}:", consumer=None, team=None)
    return " ".join(f"{each.message['lead']} {each.message['detail']}" for each in notices)


@pytest.fixture
def reopened(client, owner, orders):
    client.force_login(owner)
    page = edited(client.get("/contracts/orders/edit/"), "rename:orders.user_id", name="account_id")
    resubmit(page, do="draft", rollout="side_by_side", **{"table:orders": "orders_next"})
    return client.get(f"/proposals/{Proposal.objects.get().pk}/edit/")


def test_a_reopened_draft_shows_its_table_and_takes_another(reopened):
    assert inputs(reopened)["table:orders"] == ["orders_next"]
    resubmit(reopened, do="draft", **{"table:orders": "orders_v2"})
    assert Proposal.objects.get().parsed.tables[0].stored_name == "orders_v2"


def test_a_reopened_draft_that_is_switched_to_in_place_stays_in_its_table(reopened):
    resubmit(reopened, do="draft", rollout="in_place")
    proposal = Proposal.objects.get()
    assert (proposal.rollout, proposal.parsed.tables[0].stored_name) == ("in_place", "orders")


def test_the_title_names_the_change_and_not_the_move(reopened, orders):
    assert Proposal.objects.get().title == "Rename orders.user_id to account_id"
    assert propose(orders, at("orders_v2"), rollout="side_by_side").title == "Store orders as orders_v2"


def test_approval_publishes_the_new_major_and_deprecates_the_old(orders, dashboard, owner):
    proposal = open_v2(orders)
    assert (proposal.published_as.number, Deprecation.objects.get().subject) == ("2.0.0", "orders v1")
    assert rollout.publish(proposal, actor=owner) == proposal.published_as


def test_an_unanswered_objection_holds_the_new_major_back(orders, dashboard, owner, analyst):
    proposal = propose(orders, at("orders_v2", renamed()), rollout="side_by_side")
    objection = reviews.vote(proposal, actor=analyst, consumer=dashboard, kind="object", text="Not now.")
    reviews.approve(proposal, actor=owner)
    assert proposal.state == "approved"
    reviews.answer(objection, actor=owner, text="You have 60 days.")
    assert rollout.publish(proposal, actor=owner).number == "2.0.0"


def test_a_breaking_proposal_moves_to_the_new_major_and_its_notice_is_called_off(orders, analyst):
    add_consumer(analyst, "notes", orders, ["note"])
    other = approved(orders, editing.remove_field(ORDERS, NOTE))
    open_v2(orders)
    other.refresh_from_db()
    assert (other.state, other.base.number, other.parsed.version) == ("in_review", "2.0.0", "3.0.0")
    assert (names(other), other.deprecations.get().state) == (["id", "account_id", "total"], "cancelled")
    assert "now builds on 2.0.0" in heard_by_author(other)
    assert "orders v1 will be retired" in Notice.objects.get(kind="cancelled").message["lead"]


def test_a_breaking_proposal_that_clashes_with_the_new_major_is_redone_there(client, orders, owner):
    other = propose(orders, editing.rename_field(ORDERS, ("orders", "user_id"), "buyer"))
    open_v2(orders)
    client.force_login(owner)
    assert "redone on 2.0.0" in words(client.get(other.get_absolute_url()))
    resubmit(edited(client.get(f"/proposals/{other.pk}/edit/"), "rename:orders.account_id", name="buyer"), do="draft")
    other.refresh_from_db()
    assert (other.conflicts, other.base.number) == ([], "2.0.0")


def test_a_safe_proposal_stays_on_the_old_major_and_its_author_hears_of_each_step(orders, clock):
    other = propose(orders, plus("tip"))
    open_v2(orders)
    assert "still changes only v1" in heard_by_author(other)
    retire(orders, 1, clock)
    other.refresh_from_db()
    assert (other.state, "is retired" in heard_by_author(other)) == ("withdrawn", True)


def test_retiring_the_old_major_completes_only_what_the_new_one_has_done(orders, owner, clock):
    for field in ("user_id", "note"):
        lifecycle.deprecate(orders, actor=owner, field=field)
    open_v2(orders)
    retire(orders, 1, clock)
    assert dict(Deprecation.objects.values_list("field", "state")) == {
        "": "completed",
        "orders.user_id": "completed",
        "orders.note": "cancelled",
    }


def test_a_proposal_that_retires_its_major_is_not_reported_as_withdrawn(orders, owner, clock):
    proposal = approved(orders, ORDERS.replace("status: active", "status: retired"))
    clock.advance(days=61)
    cover(orders)
    rollout.publish(proposal, actor=owner)
    assert (proposal.state, told("proposal_news")) == ("published", [])
