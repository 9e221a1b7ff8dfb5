"""A claim never hides another's reads by itself, and editing a consumer never shortens the wait for its own."""

from importlib import import_module

import pytest
from django.apps import apps

from governance.engine.files.uploads import consumer_list
from governance.models import Event, Handover, Notice, Reader
from governance.services.consumers import handovers, replies
from governance.services.consumers import registry as consumers
from governance.services.deprecations import assessments, lifecycle
from governance.services.deprecations.escalation import sweep
from governance.services.errors import Forbidden
from governance.services.importing import pending
from governance.services.ingest import batches
from governance.services.usage import unregistered
from governance.services.usage.readers import Names
from tests.support.api import api_client
from tests.support.assessment_cache import assert_cache_is_true
from tests.support.orders import ORDERS, add_consumer, ago, arrive, cover, read, register, told, with_policy

pytestmark = pytest.mark.usefixtures("clock")
CLAIMS = [{"applications": ["psql"]}, {"tags": ["dbt:*"]}]
DASHBOARD = "finance-dashboard"


@pytest.fixture
def orders(owner):
    return register(owner, with_policy(removeWhen="unused"))


@pytest.fixture
def notice(orders, owner):
    cover(orders)
    return lifecycle.deprecate(orders, actor=owner, field="user_id")


def statuses(deprecation):
    return {party.name: party.status for party in assessments.assess(deprecation).parties}


def reads_by_psql(orders, login, tag="dbt:model.finance.close"):
    seen = batches.Read("orders", "user_id", Names(login, "psql", (tag,)), ago(hours=1))
    batches.record(actor=orders.owner, source="warehouse", batch=f"{login} {tag}", reads=[seen])


def import_daily(consumer, actor):
    sheet = consumer_list.read(f"consumer,team,cadence\n{consumer},finance,daily\n".encode(), file="a.csv")
    pending.confirm(pending.start(sheet, actor=actor), actor=actor)


def hand_to_a_daily_consumer(consumer, actor):
    consumers.update(consumer, actor=actor, logins=[])
    add_consumer(actor, "daily-job", logins=["tax_ro"])


EDITS = {
    "a new cadence": lambda it, actor: consumers.update(it, actor=actor, cadence="daily"),
    "a new cadence, imported": import_daily,
    "archiving": lambda it, actor: consumers.archive(it, actor=actor),
    "giving up the login": lambda it, actor: consumers.update(it, actor=actor, logins=[]),
    "both at once": lambda it, actor: consumers.update(it, actor=actor, logins=[], cadence="daily"),
    "handing the login on": hand_to_a_daily_consumer,
}


@pytest.mark.parametrize("edit", EDITS)
def test_editing_a_quarterly_reader_keeps_the_whole_wait_and_no_more(notice, orders, analyst, clock, edit):
    tax = add_consumer(analyst, "tax", logins=["tax_ro"], cadence="quarterly")
    read(orders, "tax_ro", at=ago(days=50))
    EDITS[edit](tax, analyst)
    assert_cache_is_true()
    for days, status in [(0, "active"), (49, "active"), (2, "quiet")]:
        clock.advance(days=days)
        cover(orders)
        assert list(statuses(notice).values()) == [status]
    assert assessments.assess(notice).ready


def test_a_daily_read_after_the_edit_does_not_end_the_wait_for_one_before_it(notice, orders, analyst, clock):
    tax = add_consumer(analyst, "tax", logins=["tax_ro"], cadence="quarterly")
    read(orders, "tax_ro")
    consumers.update(tax, actor=analyst, cadence="daily")
    clock.advance(days=1)
    read(orders, "tax_ro")
    clock.advance(days=60)
    cover(orders)
    assert statuses(notice) == {"tax": "active"}


def test_a_field_first_read_after_the_edit_has_the_new_window(notice, orders, analyst, clock):
    tax = add_consumer(analyst, "tax", logins=["tax_ro"], cadence="quarterly")
    read(orders, "tax_ro", "total")
    consumers.update(tax, actor=analyst, cadence="daily")
    clock.advance(days=1)
    read(orders, "tax_ro")
    clock.advance(days=9)
    cover(orders)
    assert statuses(notice) == {"tax": "quiet"}


def test_archiving_does_not_slip_reads_under_an_earlier_decision_to_ignore(notice, orders, owner, analyst, clock):
    consumers.ignore_login(orders, actor=owner, login="bi", reason="Only ad hoc queries are left.")
    board = add_consumer(analyst, "board", tags=["dbt:*"])
    reads_by_psql(orders, "bi")
    clock.advance(hours=1)
    consumers.archive(board, actor=analyst)
    assert statuses(notice) == {"bi": "active"}
    consumers.ignore_login(orders, actor=owner, login="bi", reason="The board is gone too.")
    assert statuses(notice) == {}


@pytest.mark.parametrize("claim", CLAIMS)
@pytest.mark.parametrize("claimed_first", [False, True])
def test_another_teams_claim_counts_for_both_until_it_is_accepted(
    notice, orders, dashboard, analyst, outsider, claim, claimed_first
):
    if not claimed_first:
        reads_by_psql(orders, "finance_ro")
    taker = add_consumer(outsider, "taker", **claim)
    reads_by_psql(orders, "finance_ro")
    replies.reply(notice, actor=outsider, consumer=taker, kind="migrated")
    consumers.update(taker, actor=outsider, cadence="weekly", **claim)
    assert statuses(notice) == {DASHBOARD: "active", "taker": "migrated"}
    [asked] = Notice.objects.filter(kind="lost_reads")
    assert (asked.team, asked.subject) == (dashboard.team, f"taker claims reads of {DASHBOARD}")

    with pytest.raises(Forbidden):
        handovers.answer(Handover.objects.get(), actor=outsider, accept=True)
    read(orders, "finance_ro", "total")
    sweep()
    handovers.answer(Handover.objects.get(), actor=analyst, accept=True)
    assert_cache_is_true()
    consumers.update(taker, actor=outsider, **claim)
    assert statuses(notice) == {DASHBOARD: "quiet", "taker": "migrated"}
    assert Event.objects.filter(action="consumer.handover_accepted", actor=analyst).count() == 1


def test_an_acceptance_covers_one_login_and_can_be_taken_back(notice, orders, dashboard, analyst, outsider):
    consumers.claim(dashboard, actor=analyst, value="close_ro")
    add_consumer(outsider, "taker", applications=["psql"])
    reads_by_psql(orders, "finance_ro")
    first = Handover.objects.get()
    handovers.answer(first, actor=analyst, accept=True)
    reads_by_psql(orders, "finance_ro", "another tag")
    assert statuses(notice)[DASHBOARD] == "unknown"
    reads_by_psql(orders, "close_ro")
    assert (statuses(notice)[DASHBOARD], len(told("lost_reads"))) == ("active", 2)
    handovers.answer(first, actor=analyst, accept=False)
    assert {reader.login for reader in dashboard.readers.all()} == {"close_ro", "finance_ro"}
    assert len(told("lost_reads")) == 2


def test_a_question_goes_with_the_claim_that_raised_it(orders, dashboard, analyst, outsider):
    reads_by_psql(orders, "finance_ro")
    consumers.archive(add_consumer(outsider, "taker", applications=["psql"]), actor=outsider)
    assert not handovers.waiting_for(analyst)


def test_a_team_splits_its_own_consumers_reads_at_once(notice, orders, dashboard, analyst, outsider):
    reads_by_psql(orders, "finance_ro")
    add_consumer(analyst, "month-end", tags=["dbt:*"])
    assert (statuses(notice), told("lost_reads")) == ({"month-end": "active", DASHBOARD: "unknown"}, [])


def test_sharing_a_login_asks_nobody(notice, orders, dashboard, outsider):
    reads_by_psql(orders, "finance_ro")
    add_consumer(outsider, "sharer", logins=["finance_ro"])
    assert (statuses(notice), told("lost_reads")) == ({DASHBOARD: "active", "sharer": "active"}, [])


def test_a_producer_cannot_take_the_reads_of_a_consumer_that_it_only_keeps(owner):
    orders = register(owner, f"{ORDERS}customProperties:\n  - {{property: consumers, value: [ledger]}}\n")
    reads_by_psql(orders, "ledger")
    add_consumer(owner, "own-job", applications=["psql"])
    assert statuses(lifecycle.deprecate(orders, actor=owner, field="user_id"))["ledger"] == "active"


def test_a_claim_holds_under_its_login_until_it_is_widened(notice, orders, analyst):
    for login in ("alice", "bob"):
        reads_by_psql(orders, login)
    script = add_consumer(analyst, "script")
    consumers.claim(script, actor=analyst, kind="application", value="psql", login="Alice")
    consumers.update(script, actor=analyst, applications=["psql"], cadence="weekly")
    assert statuses(notice) == {"bob": "active", "script": "active"}
    assert [reader.login for reader in script.readers.all()] == ["alice"]
    consumers.claim(script, actor=analyst, kind="application", value="psql", login="*")
    assert statuses(notice) == {"script": "active"}


@pytest.mark.parametrize("claim", CLAIMS)
@pytest.mark.parametrize("claimed_first", [False, True])
def test_a_consumer_with_its_own_login_does_not_hide_a_strangers_reads(notice, orders, analyst, claim, claimed_first):
    if not claimed_first:
        reads_by_psql(orders, "stranger")
    script = add_consumer(analyst, "script", logins=["script_ro"], **claim)
    reads_by_psql(orders, "stranger")
    reads_by_psql(orders, "script_ro")
    replies.reply(notice, actor=analyst, consumer=script, kind="migrated")
    assert statuses(notice) == {"stranger": "active", "script": "migrated"}
    assert [each.login for each in unregistered.strangers()] == ["stranger"]


@pytest.mark.parametrize("claim", CLAIMS)
def test_a_consumer_with_no_login_has_the_one_that_its_claim_is_seen_under_and_no_second(
    notice, orders, analyst, claim
):
    add_consumer(analyst, "script", **claim)
    reads_by_psql(orders, "alice")
    assert statuses(notice) == {"script": "active"}
    reads_by_psql(orders, "bob")
    assert statuses(notice) == {"alice": "active", "bob": "active", "script": "active"}
    assert_cache_is_true()


def test_a_claim_that_names_no_login_is_made_under_the_one_seen(notice, orders, dashboard, analyst):
    reads_by_psql(orders, "alice")
    consumers.claim(dashboard, actor=analyst, kind="application", value="PSQL")
    reads_by_psql(orders, "bob")
    assert statuses(notice) == {"bob": "active", DASHBOARD: "active"}


def test_an_upgrade_gives_back_the_reads_that_a_claim_took(notice, orders, dashboard, outsider):
    add_consumer(outsider, "taker", logins=["taker_ro"], applications=["psql"])
    for login in ("finance_ro", "stranger"):
        reads_by_psql(orders, login)
    dashboard.readers.clear()  # as the release before stored them
    Handover.objects.all().delete()
    Reader.objects.update(stray=False)
    import_module("governance.migrations.0012_share_claimed_reads").share_claimed_reads(apps, None)
    assert statuses(notice) == {DASHBOARD: "active", "stranger": "active", "taker": "active"}
    assert Handover.objects.get().holder == dashboard


@pytest.mark.parametrize("logins", [[], ["mistyped_ro"]])
def test_a_subscriber_that_logs_never_showed_is_unknown_and_escalated(notice, orders, owner, analyst, clock, logins):
    add_consumer(analyst, "unseen", orders, logins=logins)
    add_consumer(analyst, "seen", orders, logins=["seen_ro"])
    read(register(owner, ORDERS.replace("orders", "carts")), "seen_ro", "total")
    arrive()
    clock.advance(days=31)
    cover(orders)
    sweep()
    assert (statuses(notice), told("escalation")) == ({"unseen": "unknown", "seen": "quiet"}, ["unseen"])
    assert "no read in any log has been matched to it" in assessments.assess(notice).blockers[0]


def test_a_first_read_of_another_contract_shows_before_the_next_sweep(notice, owner, dashboard):
    carts = register(owner, ORDERS.replace("orders", "carts"))
    sweep()
    read(carts, "finance_ro", "total")
    assert_cache_is_true()
    assert statuses(notice) == {DASHBOARD: "quiet"}


def test_the_holders_team_answers_from_home_or_by_the_api(client, orders, dashboard, analyst, outsider):
    reads_by_psql(orders, "finance_ro")
    add_consumer(outsider, "taker", applications=["psql"])
    client.force_login(analyst)
    assert "claims reads of" in client.get("/").text
    [asked] = api_client(analyst).get(f"/api/v1/handovers/?holder={DASHBOARD}&state=waiting").json()["results"]
    assert (asked["claimant"], asked["value"], asked["login"]) == ("taker", "psql", "finance_ro")
    assert "Finance accepted" in client.post(f"/handovers/{asked['id']}/accept/", follow=True).text
    assert not dashboard.readers.exists()
    assert api_client(analyst).post(f"/api/v1/handovers/{asked['id']}/decline/").json()["state"] == "declined"
    assert dashboard.readers.exists()


@pytest.mark.parametrize("is_new", [False, True])
def test_a_claim_made_from_a_logins_row_holds_under_that_login(client, orders, dashboard, analyst, is_new):
    for login in ("alice", "bob"):
        reads_by_psql(orders, login)
    client.force_login(analyst)
    address = "/readers/claim/?kind=application&value=psql&login=alice"
    assert address.replace("&", "&amp;") in client.get("/readers/").text
    if is_new:
        assert "under=alice" in client.get(address).text
        details = {"slug": "script", "team": "finance", "kind": "job", "cadence": "daily", "applications": "psql"}
        client.post("/consumers/new/?application=psql&under=alice", details)
    else:
        client.post(address, {**client.get(address).context["form"].initial, "consumer": DASHBOARD})
    assert [each.login for each in unregistered.strangers()] == ["bob"]


@pytest.mark.parametrize(("claim", "status"), [*((each, "active") for each in CLAIMS), ({"logins": ["ann"]}, "quiet")])
def test_claiming_only_the_application_of_a_stranger_does_not_shorten_its_wait(notice, orders, analyst, claim, status):
    seen = batches.Read("orders", "user_id", Names("ann", "psql", ("dbt:model.finance.close",)), ago(days=10))
    batches.record(actor=orders.owner, source="warehouse", batch="ann", reads=[seen])
    add_consumer(analyst, "nightly", **claim)
    assert statuses(notice) == {"nightly": status}
