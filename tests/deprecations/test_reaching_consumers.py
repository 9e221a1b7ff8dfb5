"""A notice follows a consumer to whoever answers for it now."""

import pytest

from governance.models import Notice
from governance.services.accounts import teams
from governance.services.consumers import registry as consumers
from governance.services.deprecations import lifecycle
from governance.services.deprecations.escalation import sweep
from governance.services.errors import Invalid, Refused
from tests.support.orders import ORDERS, add_consumer, ago, cover, register, told

pytestmark = pytest.mark.usefixtures("clock")


def test_the_team_that_takes_over_a_consumer_is_told_of_its_deadlines(orders, dashboard, owner, admin, finance):
    lifecycle.deprecate(orders, actor=owner, field="user_id")
    risk = teams.create(slug="risk", actor=admin)
    for team in (risk, finance, finance):
        consumers.update(dashboard, actor=admin, team=team)
    written = Notice.objects.filter(kind="announcement").order_by("id")
    assert [notice.team.slug for notice in written] == ["finance", "risk", "finance"]


def test_a_consumer_is_not_restored_into_an_archived_team(dashboard, analyst, finance):
    consumers.archive(dashboard, actor=analyst)
    teams.archive(finance, actor=analyst)
    dashboard.refresh_from_db()
    with pytest.raises(Refused, match="archived"):
        consumers.restore(dashboard, actor=analyst)


def test_logs_that_keep_arriving_late_do_not_hold_an_escalation_back_for_ever(orders, dashboard, owner, clock):
    lifecycle.deprecate(orders, actor=owner, field="user_id")
    clock.advance(days=31)
    cover(orders)
    sweep()
    clock.advance(days=4)
    for _ in range(6):
        cover(orders, until=ago(days=3))
        sweep()
        clock.advance(hours=6)
    assert (told("escalation"), told("source_silent")) == ([dashboard.slug], [None])


def test_a_source_that_recovers_and_dies_again_is_reported_again(orders, dashboard, owner, clock):
    lifecycle.deprecate(orders, actor=owner, field="user_id")
    for _ in range(2):
        cover(orders)
        clock.advance(days=3)
        sweep()
    assert told("source_silent") == [None, None]


@pytest.mark.parametrize(
    ("contact", "addresses"),
    [("Head of Finance", []), ("@finance", []), ("Finance Desk <desk@example.com>", ["desk@example.com"])],
)
def test_a_contact_may_be_a_name_and_only_an_address_is_mailed(orders, owner, analyst, contact, addresses):
    add_consumer(analyst, "ledger", orders, contact=contact)
    lifecycle.deprecate(orders, actor=owner, field="user_id")
    assert [each.address for each in Notice.objects.get().addressees.all()] == addresses


@pytest.mark.parametrize("contact", ["desk@example", "desk@@example.com", "a@example.com, b@example.com"])
def test_a_mistyped_address_is_not_taken_for_a_name(analyst, contact):
    with pytest.raises(Invalid, match="address"):
        add_consumer(analyst, "ledger", contact=contact)


def test_news_for_an_unclaimed_consumer_goes_to_the_team_whose_contract_it_is_about(owner, outsider):
    named = ORDERS + "customProperties:\n  - {property: consumers, value: [ledger]}\n"
    register(outsider, named.replace("id: orders", "id: returns"))
    lifecycle.deprecate(register(owner, named), actor=owner, field="user_id")
    assert Notice.objects.get(kind="announcement").team.slug == "checkout"
