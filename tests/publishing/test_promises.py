"""The two promises, under any order of events.

The machine keeps its own plain record of what happened, and judges the product by that alone.
"""

from datetime import timedelta
from itertools import pairwise

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from governance.engine import editing
from governance.models import Event, Notice
from governance.services import documents
from governance.services.consumers import replies, subscriptions
from governance.services.deprecations import lifecycle
from governance.services.deprecations.escalation import sweep
from governance.services.errors import Invalid, Refused
from governance.services.publishing import from_ci
from tests.support.assessment_cache import assert_cache_is_true
from tests.support.cast import START
from tests.support.orders import ORDERS, add_consumer, ago, arrive, cover, read, register, seen_once, with_policy

pytestmark = pytest.mark.usefixtures("clock")

QUIET_DAYS = {"daily": 7, "weekly": 14, "monthly": 35}
names = st.sampled_from(sorted(QUIET_DAYS))  # each consumer is named after its cadence


class Promises(RuleBasedStateMachine):
    def __init__(self, clock, owner, analyst, remove_when, removals):
        super().__init__()
        self.clock, self.owner, self.analyst, self.removals = clock, owner, analyst, removals
        self.remove_when = remove_when
        self.savepoint = transaction.savepoint()
        self.subscribed, self.reads, self.claims, self.logged = set(), {}, {}, []
        self.mail_is_up = self.logs_are_up = True
        self.removed = False

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    @initialize(early=st.sets(names))
    def announce(self, early):
        self.clock.move_to(START)
        self.text = with_policy(ORDERS, removeWhen=self.remove_when, noticeDays=30)
        self.orders = register(self.owner, self.text, managed_in="git")
        self.consumers = {name: add_consumer(self.analyst, name, cadence=name) for name in QUIET_DAYS}
        for name in sorted(self.consumers):
            seen_once(self.orders, name)
        for name in sorted(early):
            self.subscribe(name)
        self.notice = lifecycle.deprecate(self.orders, actor=self.owner, field="user_id")

    def running(self):
        return not self.removed

    @precondition(running)
    @rule(name=names)
    def subscribe(self, name):
        subscriptions.subscribe(self.consumers[name], self.orders, actor=self.analyst, fields=["user_id"])
        self.subscribed.add(name)

    @rule(name=names, evidence=st.sampled_from(["named", "star", "possible"]))
    def read(self, name, evidence):
        self.clock.advance(minutes=1)
        read(self.orders, name, "orders.user_id", evidence=evidence)
        self.reads.setdefault(name, []).append(self.clock.now)

    @precondition(running)
    @rule(name=names)
    def claim(self, name):
        if name in self.affected():
            replies.reply(self.notice, actor=self.analyst, consumer=self.consumers[name], kind="migrated")
            self.claims[name] = self.clock.now

    @precondition(running)
    @rule(days=st.integers(1, 40))
    def extend(self, days):
        lifecycle.extend(
            self.notice, actor=self.owner, sunset=max(self.notice.sunset, self.clock.today) + timedelta(days)
        )

    @rule(mail=st.booleans(), logs=st.booleans())
    def outage(self, mail, logs):
        self.mail_is_up, self.logs_are_up = mail, logs

    @rule(days=st.sampled_from([1, 3, 8, 16, 40]), swept=st.booleans(), impatient=st.booleans())
    def wait(self, days, swept, impatient):
        self.clock.advance(days=days)
        if self.logs_are_up:
            cover(self.orders, days=days)
            self.logged.append((ago(days=days), self.clock.now))
        if swept:
            self.sweep()
        if impatient and not self.removed:
            self.remove()

    @rule()
    def sweep(self):
        sweep()
        if self.mail_is_up:
            arrive()
        if not self.removed and self.clock.now >= self.notice.escalate_at:
            for name in filter(self.is_active, self.affected()):
                assert Notice.objects.filter(consumer__slug=name, kind__in=["escalation", "final"]).exists()

    @precondition(running)
    @rule()
    def override(self):
        try:
            lifecycle.override(self.notice, actor=self.owner, reason="We cannot wait.")
        except (Refused, Invalid):
            return
        assert self.clock.now > self.notice.sunset_at

    @precondition(running)
    @rule()
    def remove(self):
        text = editing.set_version(editing.remove_field(self.text, ("orders", "user_id")), "2.0.0")
        try:
            from_ci.publish(self.orders, actor=self.owner, document=documents.read(text))
        except Refused:
            assert not (self.policy_is_met() or self.override_stands())
            return
        self.removed = True
        self.removals.append(self.remove_when)
        assert self.policy_is_met() or self.override_stands()

    @invariant()
    def only_a_publish_removes(self):
        self.orders.refresh_from_db()
        assert (self.orders.latest.parsed.find(("orders", "user_id")) is None) == self.removed

    @invariant()
    def a_cached_assessment_is_never_stale(self):
        assert_cache_is_true()

    def affected(self):
        return self.subscribed | self.reads.keys()

    def has_migrated(self, name):
        return name in self.claims and all(at <= self.claims[name] for at in self.reads.get(name, ()))

    def window(self, name):
        days = sorted({at.date() for at in self.reads.get(name, ())})
        return timedelta(max(QUIET_DAYS[name], *((b - a).days + 7 for a, b in pairwise(days)), 7))

    def is_active(self, name):
        recent = any(at >= self.clock.now - self.window(name) for at in self.reads.get(name, ()))
        return recent and not self.has_migrated(name)

    def logs_cover(self, length):
        """The end of the logs, if they are fresh and unbroken for that long."""
        if not self.logged or self.clock.now - self.logged[-1][1] > timedelta(days=2):
            return None
        start, end = self.logged[-1]
        for earlier_start, earlier_end in reversed(self.logged[:-1]):
            if start - earlier_end < timedelta(minutes=15):
                start = earlier_start
        return end if end - start >= length else None

    def is_clear(self, name):
        end = self.logs_cover(self.window(name))
        quiet = end and all(at < end - self.window(name) for at in self.reads.get(name, ()))
        return quiet or self.has_migrated(name)

    def was_told(self, name):
        stages = Notice.objects.filter(consumer__slug=name, kind__in=["announcement", "escalation", "final"])
        return name in self.claims or stages.exclude(sent_at=None).exists()

    def policy_is_met(self):
        past = timezone.now() > self.notice.sunset_at
        unused = all(map(self.is_clear, self.affected())) and bool(self.logs_cover(timedelta(days=35)))
        met = {"date": past, "unused": unused, "either": past or unused, "both": past and unused}[self.remove_when]
        return met and all(self.is_clear(name) or self.was_told(name) for name in self.affected())

    def override_stands(self):
        latest = Event.objects.filter(action__in=["deprecation.overridden", "deprecation.extended"]).first()
        return bool(latest and latest.action == "deprecation.overridden" and latest.reason)


@pytest.mark.parametrize("remove_when", ["date", "unused", "either", "both"])
def test_no_field_goes_against_its_policy_and_no_active_consumer_is_left_untold(clock, owner, analyst, remove_when):
    removals = []
    budget = settings(max_examples=15, stateful_step_count=25)
    run_state_machine_as_test(lambda: Promises(clock, owner, analyst, remove_when, removals), settings=budget)
    assert removals, "the runs must reach a removal, or they prove nothing"
