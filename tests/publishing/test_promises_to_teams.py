"""What teams are told stays true, under any order of rival proposals, cancellations, failed deliveries and retries.

The machine keeps its own record of what the owner has promised, and holds against it what arrives at each team's
webhook and what is published.
"""

import sys
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

import pytest
from django.db import transaction
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from governance.engine import editing
from governance.engine.errors import InputError
from governance.engine.timeline import written
from governance.models import Delivery, Deprecation
from governance.services import documents
from governance.services.deprecations import in_document, lifecycle
from governance.services.deprecations.escalation import sweep
from governance.services.errors import Refused
from governance.services.messaging import channels, deliveries
from governance.services.publishing import previews, proposals, reviews, rollout
from tests.support.cast import START
from tests.support.orders import ORDERS, accept_doubts, add_consumer, register, with_policy

pytestmark = [pytest.mark.usefixtures("clock"), pytest.mark.slow]

NOTICE = timedelta(days=30)
FIELDS = ("user_id", "note")
TEAMS = ("finance", "elsewhere")
picks = st.integers(0, 5)


@dataclass
class Plan:
    proposal: object
    field: str
    new_name: str | None
    guide: str = ""
    approved: bool = False
    sunset: date | None = None  # while its notice runs
    notice: int | None = None


class PromisesToTeams(RuleBasedStateMachine):
    def __init__(self, clock, owner, members, receiver, reached):
        super().__init__()
        self.clock, self.owner, self.members, self.receiver, self.reached = clock, owner, members, receiver, reached
        self.savepoint = transaction.savepoint()
        self.plans, self.gone, self.subjects = [], set(), {}
        self.last = {}  # (team, field) -> the last notice about it that arrived
        self.asked = set()  # (team, link) for each proposal on which the last word was a request for a vote
        receiver.refusals.clear()

    def teardown(self):
        try:
            if self.plans and sys.exception() is None:
                self.see_it_through(0)
        finally:
            transaction.savepoint_rollback(self.savepoint)

    @initialize(new_name=st.sampled_from(["account_id", None]), refusal=st.sampled_from([404, 503]))
    def start(self, new_name, refusal):
        """With a rival that was refused, and an announcement that one team has yet to get."""
        self.clock.move_to(START)
        self.orders = register(self.owner, with_policy(ORDERS, removeWhen="date", noticeDays=NOTICE.days))
        for team, member in zip(TEAMS, self.members, strict=True):
            channels.add(member.teams.get(), kind="webhook", target=self.receiver.url(team), actor=member)
            add_consumer(member, f"{team}-report", self.orders, FIELDS)
        self.outage(TEAMS[0], refusal)
        self.propose("user_id", new_name)
        self.propose("user_id", "customer_id")
        self.approve(0)
        self.approve(0)
        self.deliver()
        self.retry()

    def head(self):
        self.orders.refresh_from_db()
        return self.orders.latest

    def choose(self, pick, wanted=lambda plan: True):
        plans = list(filter(wanted, self.plans))
        return plans[pick % len(plans)] if plans else None

    def announced(self, field):
        return next((plan for plan in self.plans if plan.field == field and plan.sunset), None)

    # The owner.

    @rule(field=st.sampled_from(FIELDS), new_name=st.sampled_from(["account_id", "customer_id", None]))
    def propose(self, field, new_name):
        head, path = self.head(), ("orders", field)
        try:
            if new_name:
                text = previews.renamed(head, head.document, path, new_name)
            else:
                text = editing.remove_field(head.document, path)
        except InputError:
            return
        proposal = proposals.create(self.orders, actor=self.owner, document=documents.of(text), base=head, submit=True)
        self.plans.append(Plan(proposal, field, new_name))

    @rule(pick=picks)
    def approve(self, pick):
        if not (plan := self.choose(pick, lambda plan: not plan.approved)):
            return
        names = {plan.field, plan.new_name} - {None}
        has_rival = any(other.approved and names & {other.field, other.new_name} for other in self.plans)
        try:
            reviews.approve(plan.proposal, actor=self.owner)
        except Refused:
            assert has_rival or plan.proposal.conflicts
            self.reached["conflict"] += 1
            return
        assert not has_rival
        plan.approved = True
        self.note_announcement(plan)

    def note_announcement(self, plan):
        notice = plan.proposal.deprecations.get(state="open", field=f"orders.{plan.field}")
        plan.sunset, plan.notice = self.clock.today + NOTICE, notice.pk
        self.subjects[notice.pk] = plan.field

    @rule(pick=picks)
    def withdraw(self, pick):
        if plan := self.choose(pick):
            proposals.withdraw(plan.proposal, actor=self.owner)
            self.plans.remove(plan)

    @rule(pick=picks)
    def cancel_or_announce_again(self, pick):
        if not (plan := self.choose(pick, lambda plan: plan.approved)):
            return
        if plan.sunset:
            lifecycle.cancel(Deprecation.objects.get(pk=plan.notice), actor=self.owner)
            plan.sunset = None
        else:
            reviews.announce(plan.proposal, actor=self.owner)
            self.note_announcement(plan)

    @rule(pick=picks, days=st.sampled_from([1, 20]))
    def extend(self, pick, days):
        if plan := self.choose(pick, lambda plan: plan.sunset):
            plan.sunset = max(plan.sunset, self.clock.today) + timedelta(days)
            lifecycle.extend(Deprecation.objects.get(pk=plan.notice), actor=self.owner, sunset=plan.sunset)

    @rule(pick=picks)
    def correct_the_guide(self, pick):
        if plan := self.choose(pick, lambda plan: plan.approved):
            plan.guide += "Step."
            proposals.update(plan.proposal, actor=self.owner, guide=plan.guide)

    @precondition(lambda self: "user_id" not in self.gone)
    @rule()
    def describe_the_old_field(self):
        head = self.head()
        if not head.parsed.find(("orders", "user_id")).description:
            words = {"description": "The buyer.", "required": True, "classification": ""}
            text = editing.describe_field(head.document, ("orders", "user_id"), **words)
            rollout.publish(
                proposals.create(self.orders, actor=self.owner, document=documents.of(text)), actor=self.owner
            )

    @rule(pick=picks)
    def publish(self, pick):
        if plan := self.choose(pick):
            self.try_to_publish(plan)

    @rule(pick=picks)
    def see_it_through(self, pick):
        """Whatever has happened, a notice that runs its course with every team told ends in its version."""
        if plan := self.choose(pick, lambda plan: plan.sunset):
            self.clock.advance(days=max((plan.sunset - self.clock.today).days + 1, 0))
            self.everything_is_mended()
            self.try_to_publish(plan)
            assert plan.field in self.gone

    def try_to_publish(self, plan):
        accept_doubts()
        before = self.head().parsed
        try:
            after = rollout.publish(plan.proposal, actor=self.owner).parsed
        except Refused:
            return
        assert plan.approved and plan.sunset and plan.sunset < self.clock.today
        assert {each.name for each in before.walk()} - {each.name for each in after.walk()} == {plan.field}
        heirs = [f"orders.{each.name}" for each in after.walk() if plan.field in each.renamed_from]
        for team in TEAMS:
            assert self.last[team, plan.field]["deprecation"] == plan.notice
            assert facts(self.last[team, plan.field]).get("Replacement", "") == "".join(heirs)
        self.gone.add(plan.field)
        self.plans = [other for other in self.plans if other.field != plan.field]
        self.reached["publish"] += 1

    # The world.

    @rule(team=st.sampled_from(TEAMS), refusal=st.sampled_from([None, 404, 503]))
    def outage(self, team, refusal):
        self.receiver.refusals[f"/{team}"] = refusal

    @rule(days=st.sampled_from([0, 1, 16, 31]), impatient=st.booleans())
    def wait(self, days, impatient):
        self.clock.advance(days=days, minutes=1)
        sweep()
        self.deliver()
        if impatient:
            self.publish(0)

    @rule()
    def retry(self):
        for delivery in Delivery.objects.filter(kind="webhook", state__in=["pending", "failed"]).order_by("-id"):
            with suppress(Refused):
                deliveries.retry(delivery, actor=self.members[TEAMS.index(delivery.team.slug)])
                self.reached["retry"] += 1
            self.deliver()  # the newest first, which is the worst order

    def deliver(self):
        self.receiver.posts.clear()
        deliveries.deliver()
        for post in self.receiver.posts:
            for notice in post.json["data"]["notices"]:
                self.receive(post.path.lstrip("/"), notice)

    def receive(self, team, notice):
        if notice["kind"] == "vote_requested":
            self.asked.add((team, notice["url"]))
        elif notice["kind"] == "proposal_news":
            self.asked.discard((team, notice["url"]))
        elif field := self.subjects.get(notice["deprecation"]):
            self.assert_true(notice, field)
            self.last[team, field] = notice

    def assert_true(self, notice, field):
        plan = self.announced(field)
        if notice["kind"] == "cancelled":
            assert plan is None and field not in self.gone
            return
        assert plan and notice["deprecation"] == plan.notice
        assert facts(notice)["Sunset"].startswith(written(plan.sunset))
        assert facts(notice).get("Replacement") == (plan.new_name and f"orders.{plan.new_name}")
        assert notice["detail"] in (plan.guide, "")

    @rule()
    def everything_is_mended(self):
        """Once all has arrived, each team's last word on a field is today's truth, and so is the served contract."""
        self.receiver.refusals.clear()
        self.clock.advance(hours=7)
        sweep()
        self.deliver()
        self.retry()
        served = in_document.served(self.head())
        for field in set(FIELDS) - self.gone:
            plan = self.announced(field)
            assert served.find(("orders", field)).sunset == (plan and plan.sunset)
            for team in TEAMS:
                if plan or (team, field) in self.last:
                    self.assert_true(self.last[team, field], field)
        ended = self.orders.proposals.filter(state="withdrawn")
        assert not [url for _, url in self.asked for each in ended if url.endswith(each.get_absolute_url())]
        self.reached["mended"] += 1


def facts(notice):
    return {fact["label"]: fact["value"] for fact in notice["facts"]}


@pytest.fixture
def receiver(slack, monkeypatch):
    """The webhook stand-in, which answers with `refusals[path]` for as long as that is set."""
    slack.refusals, accept = {}, slack.receive

    def receive(post):
        status = slack.refusals.get(post.path)
        return (status, "", {}) if status else accept(post)

    monkeypatch.setattr(slack, "receive", receive)
    return slack


def test_what_was_announced_is_published_and_each_teams_last_message_is_true(clock, owner, analyst, outsider, receiver):
    reached = Counter()
    budget = settings(max_examples=7, stateful_step_count=20, phases=[Phase.generate])
    run_state_machine_as_test(
        lambda: PromisesToTeams(clock, owner, (analyst, outsider), receiver, reached), settings=budget
    )
    assert set(reached) == {"conflict", "publish", "retry", "mended"}, "the runs must get this far to prove anything"
