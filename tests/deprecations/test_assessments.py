import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from governance.services.consumers import registry as consumers
from governance.services.consumers import replies
from governance.services.deprecations import assessments, lifecycle
from governance.services.errors import Forbidden
from governance.services.usage.read_counts import ReadCounts
from tests.support.orders import ORDERS, add_consumer, ago, arrive, cover, read, register, seen_once, with_policy

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def notice(orders, dashboard, owner):
    return lifecycle.deprecate(orders, actor=owner, field="user_id")


def statuses(deprecation):
    return {party.name: party.status for party in assessments.assess(deprecation).parties}


def status(deprecation):
    return statuses(deprecation)["finance-dashboard"]


def test_no_data_is_unknown_not_quiet(notice):
    assert status(notice) == "unknown"


def test_a_recent_read_is_active_even_without_coverage(notice, orders):
    read(orders, "FINANCE_RO", at=ago(days=2))
    assert status(notice) == "active"


def test_silence_in_complete_logs_is_quiet(notice, orders):
    read(orders, "finance_ro", at=ago(days=9))
    cover(orders, days=8)
    assert status(notice) == "quiet"


def test_a_gap_in_the_window_leaves_it_unknown(notice, orders):
    cover(orders, days=30, until=ago(days=3, hours=1))
    seen_once(orders, "finance_ro")
    cover(orders, days=3)
    assert status(notice) == "unknown"


def test_logs_may_lag_two_days_and_no_more(notice, orders, clock):
    cover(orders)
    seen_once(orders, "finance_ro")
    clock.advance(days=2)
    assert status(notice) == "quiet"
    clock.advance(seconds=1)
    assert status(notice) == "unknown"


def test_the_window_ends_where_the_logs_do(notice, orders):
    read(orders, "finance_ro", at=ago(days=8))
    cover(orders, until=ago(days=2))
    assert status(notice) == "active"


def test_a_live_source_never_hides_a_dead_one(notice, orders):
    cover(orders, source="warehouse")
    seen_once(orders, "finance_ro")
    cover(orders, source="replica", until=ago(days=5))
    assert status(notice) == "unknown"


def test_a_monthly_job_is_not_quiet_after_three_weeks(notice, orders, analyst):
    add_consumer(analyst, "month-end", cadence="monthly")
    read(orders, "month-end", at=ago(days=21))
    cover(orders)
    assert statuses(notice)["month-end"] == "active"


def test_the_window_outlasts_the_longest_gap_seen(notice, orders):
    read(orders, "finance_ro", at=ago(days=50))
    read(orders, "finance_ro", at=ago(days=28))
    cover(orders)
    assert status(notice) == "active"


def test_a_claim_holds_until_the_next_read(notice, orders, dashboard, analyst, clock):
    read(orders, "finance_ro")
    replies.reply(notice, actor=analyst, consumer=dashboard, kind="migrated")
    assert status(notice) == "migrated"
    clock.advance(hours=1)
    read(orders, "finance_ro", evidence="possible")
    assert status(notice) == "active"


def test_only_a_named_read_undoes_a_confirmed_star(notice, orders, dashboard, analyst, clock):
    replies.reply(notice, actor=analyst, consumer=dashboard, kind="not_needed")
    clock.advance(hours=1)
    read(orders, "finance_ro", "*")
    assert status(notice) == "migrated"
    read(orders, "finance_ro")
    assert status(notice) == "active"


def test_another_team_cannot_claim_that_a_consumer_migrated(notice, dashboard, owner):
    with pytest.raises(Forbidden):
        replies.reply(notice, actor=owner, consumer=dashboard, kind="migrated")


def test_readers_of_other_fields_are_not_listed(notice, orders, analyst):
    add_consumer(analyst, "totals", orders, ["total"])
    read(orders, "etl_legacy", "total")
    assert list(statuses(notice)) == ["finance-dashboard"]


def test_an_unregistered_login_is_listed_until_claimed_or_ignored(notice, orders, dashboard, analyst, owner):
    read(orders, "etl_legacy")
    read(orders, "backup")
    assert statuses(notice) == {"backup": "active", "etl_legacy": "active", "finance-dashboard": "unknown"}
    consumers.claim(dashboard, actor=analyst, value="etl_legacy")
    consumers.ignore_login(orders, actor=owner, login="Backup", reason="It copies every column.")
    assert statuses(notice) == {"finance-dashboard": "active"}


def test_archiving_a_consumer_does_not_hide_its_reads(notice, orders, dashboard, analyst):
    read(orders, "finance_ro")
    consumers.archive(dashboard, actor=analyst)
    assert statuses(notice) == {"finance_ro": "active"}


def test_a_read_of_a_parent_or_a_child_counts_and_a_lookalike_does_not(owner):
    nested = "      - {name: ship, logicalType: object, properties: [{name: zip}, {name: city}]}\n"
    orders = register(owner, ORDERS + nested + "      - {name: ship_to}\n")
    for login, field in [("whole", "ship"), ("zip", "ship.zip"), ("city", "ship.city"), ("other", "ship_to")]:
        read(orders, login, field)
    assert set(statuses(lifecycle.deprecate(orders, actor=owner, field="ship.zip"))) == {"whole", "zip"}
    assert set(statuses(lifecycle.deprecate(orders, actor=owner, field="ship"))) == {"whole", "zip", "city"}


def test_one_query_over_many_fields_counts_once_for_a_whole_major(orders, dashboard, owner, clock):
    read(orders, "finance_ro", "*", count=5)
    [party] = assessments.assess(lifecycle.deprecate(orders, actor=owner)).parties
    assert ReadCounts(party.uses, clock.now).total(party.uses) == 5


@pytest.mark.parametrize(
    ("rule", "ready"),
    [
        ("date", {"late, read", "late, quiet"}),
        ("unused", {"early, quiet", "late, quiet"}),
        ("either", {"early, quiet", "late, read", "late, quiet"}),
        ("both", {"late, quiet"}),
    ],
)
def test_removal_follows_the_policy(owner, analyst, clock, rule, ready):
    orders = register(owner, with_policy(removeWhen=rule))
    add_consumer(analyst, "dashboard", orders)
    notice = lifecycle.deprecate(orders, actor=owner, field="user_id")
    arrive()
    found = set()
    for moment, days in [("early, read", 0), ("early, quiet", 20), ("late, read", 45), ("late, quiet", 80)]:
        clock.advance(days=days)
        cover(orders)
        if moment.endswith("read"):
            read(orders, "dashboard")
        if assessments.assess(notice).ready:
            found.add(moment)
    assert found == ready


def test_an_empty_list_of_consumers_proves_nothing_before_the_date(owner):
    orders = register(owner, with_policy(removeWhen="unused"))
    notice = lifecycle.deprecate(orders, actor=owner, field="user_id")
    cover(orders, days=34)
    assert not assessments.assess(notice).ready
    cover(orders, days=35)
    assert assessments.assess(notice).ready


def test_a_consumer_that_no_notice_reached_blocks_even_removal_by_date(owner, analyst, clock):
    orders = register(owner, with_policy(removeWhen="date"))
    dashboard = add_consumer(analyst, "dashboard", orders)
    notice = lifecycle.deprecate(orders, actor=owner, field="user_id")
    clock.advance(days=61)
    assert "dashboard was not told" in assessments.assess(notice).blockers[0]
    replies.reply(notice, actor=analyst, consumer=dashboard, kind="acknowledge")
    assert assessments.assess(notice).ready


def test_many_deprecations_take_as_many_queries_as_one(notice, orders, owner):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            assessments.assess_all(assessments.deprecations())
        return len(captured)

    read(orders, "first-stranger")
    few = queries()
    for field in ("id", "total", "note"):
        lifecycle.deprecate(orders, actor=owner, field=field)
        read(orders, f"reader-of-{field}", field)
    assert queries() == few
