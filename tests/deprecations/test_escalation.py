from datetime import timedelta

import pytest

from governance.models import Consumer, Event, Notice
from governance.services.consumers import registry as consumers
from governance.services.consumers import replies
from governance.services.deprecations import assessments, lifecycle
from governance.services.deprecations.escalation import sweep
from governance.services.errors import Forbidden, Invalid, Refused
from tests.support.orders import (
    ORDERS,
    accept_doubts,
    add_consumer,
    ago,
    arrive,
    cover,
    read,
    register,
    seen_once,
    told,
    with_policy,
)

pytestmark = pytest.mark.usefixtures("clock")

DASHBOARD = "finance-dashboard"


@pytest.fixture
def notice(orders, dashboard, owner):
    return lifecycle.deprecate(orders, actor=owner, field="user_id", replacement=["account_id"])


def pass_days(clock, days):
    clock.advance(days=days)
    sweep()
    sweep()


def test_the_announcement_goes_to_subscribers_and_to_readers_seen(orders, dashboard, analyst, owner):
    add_consumer(analyst, "everything", orders)
    add_consumer(analyst, "totals", orders, ["total"])
    add_consumer(analyst, "undeclared")
    read(orders, "undeclared")
    lifecycle.deprecate(orders, actor=owner, field="user_id")
    assert sorted(told("announcement")) == ["everything", DASHBOARD, "undeclared"]


def test_a_sunset_inside_the_notice_period_is_refused(orders, owner, clock):
    with pytest.raises(Invalid, match="earliest sunset is 5 Mar 2027"):
        lifecycle.deprecate(orders, actor=owner, field="user_id", sunset=clock.today + timedelta(days=59))


def test_a_field_is_deprecated_once(notice, orders, owner):
    with pytest.raises(Refused, match="already deprecated"):
        lifecycle.deprecate(orders, actor=owner, field="orders.user_id")


def test_dual_writing_needs_a_published_replacement(owner):
    orders = register(owner, with_policy(dualWrite="true"))
    for replacement in ([], ["account_id"]):
        with pytest.raises(Invalid, match="dual-writing"):
            lifecycle.deprecate(orders, actor=owner, field="user_id", replacement=replacement)
    assert lifecycle.deprecate(orders, actor=owner, field="user_id", replacement=["id"]).replacements == ["orders.id"]


def test_the_escalation_reaches_exactly_the_active_and_the_unknown_once(notice, orders, analyst, clock):
    add_consumer(analyst, "stopped", orders)
    seen_once(orders, "stopped")
    add_consumer(analyst, "quarter-end", orders, cadence="quarterly")
    replies.reply(notice, actor=analyst, consumer=add_consumer(analyst, "moved", orders), kind="migrated")
    clock.move_to(notice.escalate_at - timedelta(seconds=1))
    cover(orders, days=40)
    read(orders, "finance_ro", count=1204)
    read(orders, "etl_legacy")
    pass_days(clock, 0)
    assert told("escalation") == []
    pass_days(clock, 1)
    assert told("escalation") == [DASHBOARD, "quarter-end"]
    message = Notice.objects.get(kind="escalation", consumer__slug=DASHBOARD).message
    assert "in 29 days" in message["lead"]
    assert "orders.account_id" in message["action"]
    assert ["Your reads, 30 days", "1,204"] in message["facts"]
    assert len(Notice.objects.get(kind="remaining").message["items"]) == 3


def test_each_stage_follows_in_turn_and_nothing_is_removed(notice, clock):
    for _ in range(70):
        pass_days(clock, 1)
    kinds = list(Notice.objects.order_by("id").values_list("kind", flat=True))
    assert kinds == ["announcement", "escalation", "remaining", "final", "remaining", "sunset"]
    notice.refresh_from_db()
    assert notice.is_open


def test_after_downtime_only_the_latest_stage_goes_with_the_true_days_left(notice, clock):
    pass_days(clock, 58)
    assert (told("escalation"), told("final")) == ([], [DASHBOARD])
    assert "in 2 days" in Notice.objects.get(kind="final").message["lead"]


def test_whoever_subscribes_after_the_mark_gets_one_notice_at_once(notice, orders, analyst, clock):
    pass_days(clock, 35)
    late = add_consumer(analyst, "late", orders)
    assert [each.kind for each in late.notices.all()] == ["escalation"]
    sweep()
    assert late.notices.count() == 1


def test_a_quiet_consumer_that_reads_again_after_the_mark_is_escalated(notice, orders, clock):
    clock.advance(days=35)
    cover(orders)
    seen_once(orders, "finance_ro")
    sweep()
    assert told("escalation") == []
    read(orders, "finance_ro")
    assert told("escalation") == [DASHBOARD]


def test_a_silent_source_is_told_to_the_owner_a_day_before_anyone_else(notice, orders, clock):
    clock.advance(days=31)
    cover(orders)
    seen_once(orders, "finance_ro")
    sweep()
    pass_days(clock, 3)
    assert (told("source_silent"), told("escalation")) == ([None], [])
    pass_days(clock, 1)
    assert (told("source_silent"), told("escalation")) == ([None], [DASHBOARD])


def test_a_read_after_a_claim_is_told_once(notice, orders, dashboard, analyst, clock):
    replies.reply(notice, actor=analyst, consumer=dashboard, kind="migrated")
    for _ in range(2):
        clock.advance(days=1)
        read(orders, "finance_ro")
        sweep()
    assert told("relapse") == [DASHBOARD]


def test_a_relapse_after_the_mark_is_one_notice_that_says_both(notice, orders, dashboard, analyst, clock):
    replies.reply(notice, actor=analyst, consumer=dashboard, kind="migrated")
    pass_days(clock, 35)
    read(orders, "finance_ro")
    sweep()
    assert told("relapse") == []
    assert "has read it since" in Notice.objects.get(kind="escalation").message["lead"]


@pytest.mark.parametrize(("more_days", "escalations"), [(5, 1), (60, 2)])
def test_an_extension_escalates_again_only_if_its_mark_is_still_ahead(notice, owner, clock, more_days, escalations):
    start = notice.announced_at
    pass_days(clock, 40)
    lifecycle.extend(notice, actor=owner, sunset=notice.sunset + timedelta(days=more_days))
    assert (notice.announced_at, told("extended")) == (start, [DASHBOARD])
    pass_days(clock, 0)
    assert len(told("escalation")) == 1
    clock.move_to(max(notice.escalate_at, clock.now))
    sweep()
    assert len(told("escalation")) == escalations


def test_shortening_is_an_override_with_a_reason(notice, owner, clock):
    sooner = clock.today + timedelta(days=10)
    with pytest.raises(Invalid):
        lifecycle.extend(notice, actor=owner, sunset=sooner)
    with pytest.raises(Invalid):
        lifecycle.shorten(notice, actor=owner, sunset=sooner, reason=" ")
    lifecycle.shorten(notice, actor=owner, sunset=sooner, reason="A legal order.")
    assert told("shortened") == [DASHBOARD]
    assert Event.objects.get(action="deprecation.shortened").data["override"]


def test_cancelling_tells_everyone_and_ends_the_timeline(notice, owner, clock):
    lifecycle.cancel(notice, actor=owner, reason="We keep it.")
    pass_days(clock, 70)
    assert (told("cancelled"), told("final")) == ([DASHBOARD], [])


def test_an_override_waits_for_the_date_and_tells_those_that_remain(notice, owner, clock):
    with pytest.raises(Refused, match="only after the sunset"):
        lifecycle.override(notice, actor=owner, reason="No more waiting.")
    clock.move_to(notice.sunset_at + timedelta(seconds=1))
    lifecycle.override(notice, actor=owner, reason="No more waiting.")
    assert told("overridden") == [DASHBOARD]
    assert assessments.assess(notice).ready


def test_the_owner_hears_once_when_it_becomes_ready(notice, dashboard, analyst, clock):
    pass_days(clock, 61)
    replies.reply(notice, actor=analyst, consumer=dashboard, kind="migrated")
    accept_doubts()
    pass_days(clock, 1)
    pass_days(clock, 1)
    assert (told("sunset"), told("ready")) == ([None], [None])


def test_asking_for_more_time_reaches_the_owner(notice, dashboard, analyst):
    replies.reply(notice, actor=analyst, consumer=dashboard, kind="more_time", text="We are mid-audit.")
    assert told("more_time") == [None]


def test_a_consumer_that_a_contract_only_names_is_untold_until_its_team_claims_it(owner, analyst):
    orders = register(owner, ORDERS + "customProperties: [{property: consumers, value: [eta-model]}]\n")
    notice = lifecycle.deprecate(orders, actor=owner, field="user_id")
    arrive()
    assert assessments.assess(notice).parties[0].untold
    with pytest.raises(Forbidden):
        replies.reply(notice, actor=owner, consumer=Consumer.objects.get(), kind="migrated")
    claimed = consumers.create(actor=analyst, slug="eta-model", team=analyst.teams.get())
    assert [(each.kind, each.team) for each in claimed.notices.all()] == [("announcement", claimed.team)]


def test_an_old_read_with_no_logs_since_is_escalated_as_unknown(notice, orders, clock):
    read(orders, "finance_ro", at=ago(days=1))
    pass_days(clock, 31)
    assert "may still read" in Notice.objects.get(kind="escalation").subject
