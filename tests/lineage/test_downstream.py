"""Who hears of a deprecation through other tables, and what they hold up."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from governance.engine import editing
from governance.models import Deprecation, Notice
from governance.notices import overtaken
from governance.services import documents
from governance.services.consumers import registry, replies, subscriptions
from governance.services.deprecations import assessments, escalation, lifecycle
from governance.services.publishing import proposals
from tests.lineage.conftest import WITH_ACCOUNT
from tests.lineage.helpers import assessed, build, edge, reading, said_to, send, statuses
from tests.support.api import api_client
from tests.support.assessment_cache import assert_cache_is_true
from tests.support.orders import add_consumer, ago, arrive, cover, read, register, told

COPY = edge("orders.*", "*")
SALES = """\
apiVersion: v3.2.0
kind: DataContract
id: sales
version: 1.0.0
status: active
schema:
  - name: sales
    properties: [{name: buyer, logicalType: string}, {name: amount, logicalType: integer}]
"""


@pytest.fixture
def etl(orders, owner, teammate):
    """It copies orders to staging.orders with SELECT *, and builds marts.sales from that."""
    consumer = add_consumer(teammate, "etl")
    read(orders, "etl", "*")
    second = build("marts.sales", edge("staging.orders.user_id", "buyer"), edge("staging.orders.total", "amount"))
    send(owner, build("staging.orders", COPY), second)
    cover(orders)
    return consumer


@pytest.fixture
def bi(etl, owner, analyst):
    consumer = add_consumer(analyst, "bi")
    send(owner, reading("bi", "marts.sales.buyer"))
    return consumer


def listed(deprecation, user):
    rows = api_client(user).get(f"/api/v1/deprecations/{deprecation.pk}/downstream/").json()["results"]
    return [{key: row[key] for key in ("consumer", "reader", "table", "column", "through")} for row in rows]


def pass_to(moment, clock, orders, *logins):
    clock.move_to(moment + timedelta(minutes=1))
    for login in logins:
        read(orders, login, "*")
    cover(orders)


def test_a_reader_of_a_derived_column_is_listed_and_told_the_path(bi, deprecate, owner):
    deprecation = deprecate()
    row = {"consumer": "bi", "reader": "bi", "table": "marts.sales", "column": "buyer", "through": ["staging.orders"]}
    assert listed(deprecation, owner) == [row]
    said = said_to("bi", "announcement")
    assert "orders.user_id → staging.orders → marts.sales.buyer" in said
    assert "the job that builds staging.orders (etl)" in said
    assert "Move to" not in said and "--fix" not in said


def test_it_counts_as_told_only_once_its_notice_has_arrived(bi, deprecate, owner, client):
    def shown():
        [row] = api_client(owner).get(f"/api/v1/deprecations/{deprecation.pk}/downstream/").json()["results"]
        return row["told"], "Not told yet" in client.get("/contracts/orders/downstream/?field=user_id").text

    deprecation = deprecate()
    client.force_login(owner)
    assert shown() == (False, True)
    arrive()
    assert shown() == (True, False)


def test_a_reader_of_another_column_is_not_downstream_and_nor_is_the_step_itself(etl, deprecate, owner, analyst):
    add_consumer(analyst, "bi")
    send(owner, reading("bi", "marts.sales.amount"), reading("etl", "staging.orders.user_id"))
    assert (listed(deprecate(), owner), told("announcement")) == ([], ["etl"])


def test_any_reader_of_a_table_whose_rows_the_field_decides_is_downstream(deprecate, owner):
    send(owner, build("marts.vip", edge("orders.user_id", "", "rows")), reading("who", "marts.vip.amount"))
    row = {"consumer": None, "reader": "who", "table": "marts.vip", "column": None, "through": []}
    assert listed(deprecate(), owner) == [row]


def test_subscribers_and_readers_of_a_derived_contract_are_downstream(etl, deprecate, owner, analyst):
    sales = register(analyst, SALES)
    add_consumer(analyst, "by-name", sales, ["buyer"])
    add_consumer(analyst, "whole", sales)
    add_consumer(analyst, "other-field", sales, ["amount"])
    read(sales, "seen", "buyer", source="finance")
    rows = [(row["consumer"], row["reader"]) for row in listed(deprecate(), owner)]
    assert rows == [("by-name", None), ("whole", None), (None, "seen")]


def test_it_is_never_escalated_and_hears_again_at_the_final_notice(bi, deprecate, orders, owner, clock):
    deprecation = deprecate()
    for mark in (deprecation.escalate_at, deprecation.final_at, deprecation.final_at + timedelta(days=1)):
        pass_to(mark, clock, orders, "etl")
        send(owner, reading("bi", "marts.sales.buyer"))
        escalation.sweep()
    assert (told("escalation"), sorted(told("final"))) == (["etl"], ["bi", "etl"])
    assert "has not moved" in said_to("bi", "final")


@pytest.mark.parametrize("how", ["rebuilt", "stopped"])
def test_it_gets_no_final_notice_once_the_step_has_moved(bi, deprecate, orders, owner, clock, how):
    deprecation = deprecate()
    pass_to(deprecation.final_at, clock, orders)
    if how == "rebuilt":
        send(owner, build("staging.orders", edge("orders.account_id", "user_id")))
    send(owner, reading("bi", "marts.sales.buyer"))
    escalation.sweep()
    assert (told("final"), assessed(deprecation).ready) == ([], True)  # and that bi was not reached blocks nothing


def test_a_step_that_runs_on_has_not_moved_whatever_it_answered(
    etl, deprecate, orders, owner, teammate, analyst, clock
):
    add_consumer(analyst, "bi")
    deprecation = deprecate()
    replies.reply(deprecation, actor=teammate, consumer=etl, kind="not_needed")
    pass_to(deprecation.final_at, clock, orders, "etl")
    send(owner, reading("bi", "marts.sales.*", "star"))
    escalation.sweep()
    assert (statuses(deprecation), told("final")) == ({"etl": "migrated"}, ["bi"])


def test_one_that_read_it_two_months_ago_is_told_once(etl, deprecate, orders, owner, analyst, clock):
    add_consumer(analyst, "bi")
    send(owner, reading("bi", "marts.sales.buyer", days_ago=60))
    deprecation = deprecate()
    pass_to(deprecation.final_at, clock, orders, "etl")
    escalation.sweep()
    assert (told("announcement"), told("final")) == (["etl", "bi"], ["etl"])


def test_it_hears_when_the_owner_goes_ahead_without_the_step(bi, deprecate, orders, owner, clock):
    deprecation = deprecate()
    pass_to(deprecation.sunset_at, clock, orders, "etl")
    send(owner, reading("bi", "marts.sales.buyer"))
    lifecycle.override(deprecation, actor=owner, reason="We cannot wait.")
    assert "The step in between has not moved" in said_to("bi", "overridden")


def test_every_step_that_feeds_it_is_named(bi, deprecate, owner):
    send(owner, build("marts.sales", edge("orders.user_id", "buyer"), by="backfill", replaces=False, job="b"))
    deprecate()
    steps = "the job that builds marts.sales (backfill) and the job that builds staging.orders (etl)"
    assert f"The change belongs in {steps}." in said_to("bi", "announcement")


def test_one_that_appears_later_is_told_once(etl, deprecate, owner, analyst):
    deprecate()
    add_consumer(analyst, "bi")
    for _ in range(2):
        send(owner, reading("bi", "marts.sales.buyer"))
        escalation.sweep()
    assert told("announcement") == ["etl", "bi"]


def test_being_told_of_a_path_does_not_count_as_being_told_of_its_own_reads(bi, deprecate, orders):
    deprecation = deprecate()
    read(orders, "bi")
    notices = Notice.objects.filter(consumer=bi, kind="announcement")
    assert [overtaken.reason(notice) for notice in notices] == ["", ""]
    notices.filter(key__endswith=":downstream").update(sent_at=ago(days=0))
    assert any("bi" in blocker and "not told" in blocker for blocker in assessed(deprecation).blockers)


def test_it_hears_of_an_extension_in_its_own_terms(bi, deprecate, owner):
    deprecation = deprecate()
    lifecycle.extend(deprecation, actor=owner, sunset=deprecation.sunset + timedelta(days=9))
    assert "bi uses marts.sales.buyer, derived from orders.user_id" in said_to("bi", "extended")
    assert "Move to" not in said_to("bi", "extended")


def test_a_proposal_shows_who_is_downstream_of_what_it_breaks(bi, orders, owner, client):
    text = editing.remove_field(orders.tracks.get().current.document, ("orders", "user_id"))
    proposal = proposals.create(orders, actor=owner, document=documents.read(text))
    [row] = api_client(owner).get(f"/api/v1/proposals/{proposal.pk}/impact/").json()["downstream"]
    assert (row["consumer"], row["field"], row["table"]) == ("bi", "orders.user_id", "marts.sales")
    client.force_login(owner)
    assert "marts.sales.buyer" in client.get(proposal.get_absolute_url()).text


@pytest.mark.parametrize("answer", ["not_needed", "migrated"])
def test_a_named_read_downstream_undoes_the_answer_of_the_step(etl, deprecate, owner, teammate, answer):
    deprecation = deprecate()
    replies.reply(deprecation, actor=teammate, consumer=etl, kind=answer)
    send(owner, reading("bi", "marts.sales.*", "star"), reading("bi", "marts.sales.amount"))
    escalation.sweep()
    assert assessed(deprecation).ready
    send(owner, reading("bi", "marts.sales.buyer"))
    assert_cache_is_true()
    assert (statuses(deprecation), assessed(deprecation).ready) == ({"etl": "active"}, False)
    escalation.sweep()
    assert "still feeds marts.sales.buyer, which bi names" in said_to("etl", "relapse")


def test_a_subscription_by_name_downstream_undoes_it_too(etl, deprecate, teammate, analyst):
    deprecation, sales = deprecate(), register(analyst, SALES)
    replies.reply(deprecation, actor=teammate, consumer=etl, kind="not_needed")
    add_consumer(analyst, "whole", sales)
    escalation.sweep()
    assert assessed(deprecation).ready
    subscriptions.subscribe(add_consumer(analyst, "by-name"), sales, actor=analyst, fields=["buyer"])
    assert_cache_is_true()
    assert statuses(deprecation) == {"etl": "active"}


def test_an_ignored_login_counts_while_what_it_feeds_is_named(orders, deprecate, owner):
    read(orders, "loader", "*")
    cover(orders)
    send(owner, build("staging.orders", COPY, by="loader"))
    deprecation = deprecate()
    registry.ignore_login(orders, login="loader", reason="It only copies.", actor=owner)
    assert assessed(deprecation).ready
    send(owner, reading("bi", "staging.orders.user_id"))
    assert assessed(deprecation).blockers == ("loader still reads it.",)
    registry.ignore_login(orders, login="bi", reason="A one-off.", actor=owner)
    assert assessed(deprecation).ready


@pytest.mark.parametrize(("is_view", "status"), [(True, "active"), (False, "quiet")])
def test_a_step_that_has_stopped_counts_only_if_it_is_a_view(orders, deprecate, owner, teammate, is_view, status):
    add_consumer(teammate, "etl")
    read(orders, "etl", "*", at=ago(days=30))
    cover(orders)
    made = build("staging.orders", COPY, days_ago=30, is_view=is_view)
    send(owner, made, reading("bi", "staging.orders.user_id"))
    assert statuses(deprecate()) == {"etl": status}


def test_the_answer_holds_again_once_nobody_has_named_it_for_a_quiet_window(
    bi, etl, deprecate, orders, teammate, clock
):
    deprecation = deprecate()
    replies.reply(deprecation, actor=teammate, consumer=etl, kind="not_needed")
    pass_to(clock.now + timedelta(days=6), clock, orders, "etl")
    assert statuses(deprecation) == {"etl": "active"}
    pass_to(clock.now + timedelta(days=2), clock, orders, "etl")
    assert statuses(deprecation) == {"etl": "migrated"}


def test_where_the_field_stays_the_word_of_the_step_is_enough(bi, etl, deprecate, teammate):
    deprecation = deprecate()
    Deprecation.objects.update(kind=Deprecation.Kind.CHANGE)
    replies.reply(deprecation, actor=teammate, consumer=etl, kind="migrated")
    arrive()
    assert assessed(deprecation).ready


def test_lineage_follows_the_stored_name_when_the_contract_renames_the_field(owner, analyst):
    text = WITH_ACCOUNT.replace("name: user_id,", "name: customer, physicalName: user_id,")
    renamed = register(owner, text)
    send(owner, build("marts.sales", edge("orders.user_id", "buyer")), reading("bi", "marts.sales.buyer"))
    assert len(listed(lifecycle.deprecate(renamed, field="customer", actor=owner), owner)) == 1


def test_more_deprecations_take_no_more_queries(bi, deprecate, orders, owner):
    def queries():
        with CaptureQueriesContext(connection) as made:
            assessments.assess_all(assessments.deprecations())
        return len(made)

    deprecate()
    few = queries()
    for field in ("total", "note"):
        lifecycle.deprecate(orders, field=field, actor=owner)
    assert queries() == few


def test_pages_the_gate_and_uploads_take_no_more_queries_with_more_lineage(bi, deprecate, orders, owner, client):
    def queries():
        found = []
        for act in acts:
            act()
            with CaptureQueriesContext(connection) as made:
                act()
            found.append(len(made))
        return found

    client.force_login(owner)
    page, api = deprecate().get_absolute_url(), api_client(owner)
    acts = [
        lambda: client.get(page),
        lambda: client.get(bi.get_absolute_url()),
        lambda: api.post("/api/v1/checks/", {"document": orders.latest.document}, format="json"),
        lambda: read(orders, "etl", "*"),
    ]
    few = queries()
    marts = [build(f"marts.m{number}", edge("staging.orders.user_id", "buyer")) for number in range(5)]
    send(owner, *marts, *(reading(login, f"marts.m{number}.buyer") for number in range(5) for login in ("bi", "x")))
    assert queries() == few


def test_a_reader_through_a_view_that_has_migrated_no_longer_holds_the_view(orders, deprecate, owner, analyst):
    dashboard = add_consumer(analyst, "bi")
    read(orders, "maker", at=ago(days=60))
    read(orders, "bi", via="bi.buyers")
    cover(orders)
    view = build("bi.buyers", edge("orders.user_id", "buyer"), by="maker", days_ago=60, is_view=True)
    send(owner, view, reading("bi", "bi.buyers.buyer"))
    deprecation = deprecate()
    assert statuses(deprecation) == {"bi": "active", "maker": "active"}
    replies.reply(deprecation, actor=analyst, consumer=dashboard, kind="migrated")
    assert statuses(deprecation) == {"bi": "migrated", "maker": "quiet"}


def test_a_shorter_cadence_does_not_shorten_the_wait_for_a_read_downstream(etl, deprecate, owner, teammate, analyst):
    monthly = add_consumer(analyst, "bi", cadence="monthly")
    send(owner, reading("bi", "marts.sales.buyer", days_ago=20))
    deprecation = deprecate()
    replies.reply(deprecation, actor=teammate, consumer=etl, kind="not_needed")
    registry.update(monthly, actor=analyst, cadence="daily")
    assert statuses(deprecation) == {"etl": "active"}
