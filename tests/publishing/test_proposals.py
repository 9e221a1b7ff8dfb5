import pytest

from governance.engine import editing
from governance.models import Deprecation, Event
from governance.services import documents
from governance.services.consumers import replies
from governance.services.contracts import registry as contracts
from governance.services.deprecations import lifecycle
from governance.services.errors import Forbidden, Invalid, Refused
from governance.services.publishing import drafting, from_ci, proposals, reviews, rollout
from tests.support.orders import ORDERS, accept_doubts, add_consumer, read, register, told, with_policy

pytestmark = pytest.mark.usefixtures("clock")

USER_ID, TOTAL, NOTE = ("orders", "user_id"), ("orders", "total"), ("orders", "note")


def renamed(text=ORDERS):
    return editing.rename_field(text, USER_ID, "account_id")


def plus(name, text=ORDERS):
    return editing.add_field(text, ("orders",), name=name, logical_type="string")


def propose(contract, text, actor=None, **details):
    return proposals.create(
        contract, actor=actor or contract.owner, document=documents.read(text), submit=True, **details
    )


def names(version):
    return [field.name for field in version.parsed.walk()]


def blocked(proposal):
    with pytest.raises(Refused) as refusal:
        rollout.publish(proposal, actor=proposal.author)
    return " ".join(refusal.value.reasons)


def publish_from_ci(contract, text):
    return from_ci.publish(contract, actor=contract.owner, document=documents.read(text))[0]


def test_a_safe_change_publishes_without_review_under_the_next_minor(orders, owner, teammate):
    assert rollout.publish(propose(orders, plus("tip")), actor=owner).number == "1.1.0"


def test_a_proposal_that_changes_nothing_is_refused(orders):
    with pytest.raises(Invalid, match="changes nothing"):
        propose(orders, ORDERS + "# a remark\n")


def test_a_rename_goes_from_proposal_to_removal(orders, dashboard, owner, teammate, analyst, clock):
    proposal = propose(orders, renamed())
    assert (proposal.grade, proposal.parsed.version, told("vote_requested")) == ("breaking", "2.0.0", [dashboard.slug])
    assert "must approve" in blocked(proposal)

    reviews.approve(proposal, actor=teammate)
    orders.refresh_from_db()
    assert (orders.latest.number, names(orders.latest)) == ("1.1.0", ["id", "user_id", "total", "note", "account_id"])
    assert not orders.latest.parsed.find(("orders", "account_id")).required
    [notice] = Deprecation.objects.all()
    assert (proposal.state, notice.field, notice.replacements) == ("approved", "orders.user_id", ["orders.account_id"])
    assert "sunset" in blocked(proposal)

    clock.advance(days=61)
    accept_doubts()
    read(orders, "finance_ro")
    assert "still reads it" in blocked(proposal)
    replies.reply(notice, actor=analyst, consumer=dashboard, kind="migrated")
    assert proposals.propose_removal(notice, actor=owner) == proposal
    version = rollout.publish(proposal, actor=owner)
    assert (version.number, names(version)) == ("2.0.0", ["id", "total", "note", "account_id"])
    assert version.parsed.find(("orders", "account_id")).required
    assert "# The buyer." in version.document
    assert dashboard.subscriptions.get().fields == ["orders.account_id"]


def test_a_split_ships_every_replacement_first(orders, owner):
    text = plus("first", plus("last", editing.remove_field(ORDERS, NOTE)))
    reviews.approve(propose(orders, text, replacements={"note": ["first", "last"]}), actor=owner)
    orders.refresh_from_db()
    assert {"note", "first", "last"} <= set(names(orders.latest))
    assert Deprecation.objects.get().replacements == ["orders.first", "orders.last"]


def test_an_author_cannot_approve_unless_the_team_is_one_person(orders, owner, teammate):
    proposal = propose(orders, renamed())
    with pytest.raises(Forbidden):
        reviews.approve(proposal, actor=owner)
    teammate.memberships.all().delete()
    reviews.approve(proposal, actor=owner)
    assert Event.objects.get(action="proposal.approved").data["self_approved"]


def test_whoever_rewrote_a_proposal_cannot_approve_it_while_another_could(orders, owner, teammate, checkout, admin):
    checkout.memberships.create(user=admin)
    proposal = propose(orders, renamed())
    proposals.update(proposal, actor=teammate, document=documents.read(editing.remove_field(ORDERS, NOTE)))
    with pytest.raises(Forbidden):
        reviews.approve(proposal, actor=teammate)


def test_editing_the_changes_resets_approval_and_rewording_does_not(orders, owner, teammate):
    proposal = propose(orders, editing.remove_field(ORDERS, NOTE))
    reviews.approve(proposal, actor=teammate)
    proposals.update(proposal, actor=owner, title="Drop the note", rationale="Unused.")
    assert proposal.state == "approved"
    proposals.update(proposal, actor=owner, document=documents.read(editing.remove_field(ORDERS, TOTAL)))
    assert (proposal.state, proposal.approved_by) == ("in_review", None)
    with pytest.raises(Refused, match="edited after you opened it"):
        reviews.approve(proposal, actor=teammate, revision=1)
    reviews.approve(proposal, actor=teammate)
    assert dict(Deprecation.objects.values_list("field", "state")) == {
        "orders.note": "cancelled",
        "orders.total": "open",
    }


def test_an_objection_needs_an_answer_but_is_no_veto(orders, dashboard, owner, analyst):
    text = editing.add_field(ORDERS, ("orders",), name="tip", logical_type="integer", required=True)
    proposal = propose(orders, text)
    objection = reviews.vote(proposal, actor=analyst, consumer=dashboard, kind="object", text="Not this quarter.")
    reviews.approve(proposal, actor=owner)
    assert "Answer the objection from finance-dashboard" in blocked(proposal)
    reviews.answer(objection, actor=owner, text="You do not read it.")
    assert rollout.publish(proposal, actor=owner).number == "2.0.0"
    assert (told("objection"), told("answered")) == ([None], [dashboard.slug])


def test_the_loser_of_two_proposals_keeps_the_winners_changes_and_its_approval(orders, owner, teammate):
    loser, winner = propose(orders, editing.remove_field(ORDERS, NOTE)), propose(orders, plus("tip"))
    reviews.approve(loser, actor=teammate)
    rollout.publish(winner, actor=owner)
    loser.refresh_from_db()
    assert (loser.state, loser.base.number, names(loser)) == ("approved", "1.1.0", ["id", "user_id", "total", "tip"])


def test_a_clash_is_shown_and_blocks_until_the_author_redoes_it(orders, owner):
    def described(words, text=ORDERS):
        return text.replace("physicalType: int}", f"physicalType: int, description: {words}}}")

    loser, winner = propose(orders, described("Net")), propose(orders, described("Gross"))
    head = rollout.publish(winner, actor=owner)
    assert "clashes" in blocked(loser)
    assert told("conflict") == [None]
    proposals.update(loser, actor=owner, document=documents.read(head.document.replace("Gross", "Net")), base=head)
    assert (loser.conflicts, loser.grade) == ([], "risky")


def test_an_editor_left_open_does_not_undo_what_was_published_meanwhile(orders, owner):
    opened_on = orders.latest
    rollout.publish(propose(orders, plus("tip")), actor=owner)
    assert names(propose(orders, plus("fee"), base=opened_on))[-2:] in (["tip", "fee"], ["fee", "tip"])


def test_a_retype_is_clear_once_the_consumer_is_ready_though_it_reads_on(orders, owner, analyst, clock):
    totals = add_consumer(analyst, "totals", orders, ["total"])
    proposal = propose(orders, ORDERS.replace("physicalType: int", "physicalType: bigint"))
    reviews.approve(proposal, actor=owner)
    replies.reply(Deprecation.objects.get(kind="change"), actor=analyst, consumer=totals, kind="migrated")
    clock.advance(days=61)
    accept_doubts()
    read(orders, "totals", "total")
    other = propose(orders, editing.retype_field(ORDERS, TOTAL, logical_type="string"))
    assert any(reason.code == "unannounced" for reason in rollout.verdict_on(other).reasons)
    assert rollout.publish(proposal, actor=owner).number == "2.0.0"
    assert Deprecation.objects.get().state == "completed"


def test_an_author_may_raise_a_change_to_breaking(orders, owner):
    proposal = propose(orders, ORDERS.replace("physicalType: int}", "physicalType: int, description: Net}"))
    proposals.update(proposal, actor=owner, raised=proposal.change_keys)
    reviews.approve(proposal, actor=owner)
    assert (proposal.parsed.version, Deprecation.objects.get().field) == ("2.0.0", "orders.total")


def test_side_by_side_serves_both_majors_until_the_old_one_is_retired(orders, dashboard, owner, analyst, clock):
    with pytest.raises(Invalid):
        propose(orders, renamed(), rollout="side_by_side")
    proposal = propose(orders, editing.relocate_table(renamed(), "orders", "orders_v2"), rollout="side_by_side")
    reviews.approve(proposal, actor=owner)
    rollout.publish(proposal, actor=owner)
    notice = Deprecation.objects.get()
    assert (notice.subject, notice.successor.major, told("announcement")) == ("orders v1", 2, [dashboard.slug])
    clock.advance(days=61)
    accept_doubts()
    read(orders, "finance_ro", major=1)
    with pytest.raises(Refused):
        contracts.retire(orders, actor=owner, major=1)
    replies.reply(notice, actor=analyst, consumer=dashboard, kind="migrated")
    clock.advance(days=1)
    read(orders, "finance_ro", "total", major=2)
    contracts.retire(orders, actor=owner, major=1)
    assert [each.track.major for each in dashboard.subscriptions.filter(ended_at=None)] == [2]


def test_withdrawing_cancels_what_the_proposal_announced(orders, dashboard, owner):
    proposal = propose(orders, renamed())
    reviews.approve(proposal, actor=owner)
    proposals.withdraw(proposal, actor=owner, reason="Plans changed.")
    assert (Deprecation.objects.get().state, told("cancelled")) == ("cancelled", [dashboard.slug])


def test_in_git_the_proposal_yields_files_and_ci_publishes_them(owner, clock):
    text = with_policy(dualWrite="true")
    orders = register(owner, text, managed_in="git")
    proposal = propose(orders, renamed(text))
    reviews.approve(proposal, actor=owner)
    assert "managed in git" in blocked(proposal)
    assert not Deprecation.objects.exists()
    publish_from_ci(orders, drafting.first_step(proposal))
    proposal.refresh_from_db()
    assert (proposal.state, Deprecation.objects.get().proposal) == ("approved", proposal)
    clock.advance(days=61)
    accept_doubts()
    version = publish_from_ci(orders, proposal.document)
    proposal.refresh_from_db()
    assert (proposal.state, proposal.published_as) == ("published", version)


def test_a_pull_request_keeps_one_proposal(orders, owner):
    first, second = (
        proposals.propose_for(orders, actor=owner, reference="shop#7", document=documents.read(text))
        for text in (renamed(), editing.remove_field(ORDERS, NOTE))
    )
    assert (first, "note" in names(second)) == (second, False)


def test_remove_field_proposes_the_removal_of_a_field_deprecated_by_hand(orders, owner, clock):
    notice = lifecycle.deprecate(orders, actor=owner, field="note")
    with pytest.raises(Refused):
        proposals.propose_removal(notice, actor=owner)
    clock.advance(days=61)
    accept_doubts()
    proposal = proposals.propose_removal(notice, actor=owner)
    reviews.approve(proposal, actor=owner)
    assert names(rollout.publish(proposal, actor=owner)) == ["id", "user_id", "total"]


def test_adding_a_field_of_the_same_name_and_another_type_is_another_change(orders, owner):
    proposal = propose(orders, editing.add_field(ORDERS, ("orders",), name="tip", logical_type="integer"))
    publish_from_ci(orders, editing.set_version(plus("tip"), "1.1.0"))
    proposal.refresh_from_db()
    assert proposal.is_open
    assert proposal.conflicts
