import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from governance.engine.files.uploads import consumer_list
from governance.models import Consumer, Event, Reader, Subscription, Team
from governance.services.deprecations import lifecycle
from governance.services.importing import consumers
from tests.importing.files import contract
from tests.support.api import api_client
from tests.support.orders import read, register, told

HEADER = "consumer,team,contact,cadence,logins,contract,fields\n"
LIST = """\
Revenue Board,,Pat <pat@example.com>,Nightly,bi_ro; bi_rw,orders,id
revenue-board,FINANCE,,,,Orders,"total, USER_ID"
close,finance,,monthly,,orders,
"""


def run(rows, actor, **choices):
    return consumers.run(consumer_list.read((HEADER + rows).encode(), file="list.csv"), actor=actor, **choices)


def results(report):
    return [row.result for row in report.rows]


def test_several_rows_make_one_consumer(analyst, orders):
    assert results(run(LIST, analyst)) == ["new"] * 3
    board = Consumer.objects.get(slug="revenue-board")
    assert (board.team.slug, board.contact, board.cadence) == ("finance", "pat@example.com", "daily")
    assert board.known_as("login") == ["bi_ro", "bi_rw"]
    assert [each.fields for each in Subscription.objects.order_by("consumer__slug")] == [
        [],
        ["orders.id", "orders.total", "orders.user_id"],
    ]
    assert board.events.filter(actor=analyst).count() == 2


def test_a_dry_run_changes_nothing_and_foretells_the_import(analyst, orders):
    rows, events = LIST + "x,New team,,,,orders,\ny,finance,,,,gone,\n", Event.objects.count()
    preview = run(rows, analyst, create_teams=True, dry_run=True)
    assert (Event.objects.count(), Consumer.objects.count()) == (events, 0)
    assert preview == run(rows, analyst, create_teams=True)


def test_importing_again_changes_nothing(analyst, orders):
    run(LIST, analyst)
    events = Event.objects.count()
    assert results(run(LIST, analyst)) == ["unchanged"] * 3
    assert Event.objects.count() == events


def test_an_import_adds_to_a_consumer_and_takes_nothing_away(analyst, dashboard):
    assert results(run("finance-dashboard,,,weekly,other_ro,orders,total", analyst)) == ["updated"]
    dashboard.refresh_from_db()
    assert (dashboard.contact, dashboard.cadence) == (analyst.email, "weekly")
    assert dashboard.known_as("login") == ["finance_ro", "other_ro"]
    assert dashboard.subscriptions.get().fields == ["orders.user_id", "orders.total"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",finance,,,,orders,", "names no consumer"),
        ("x,,,,,orders,", "names no team"),
        ("x,checkout,,,,orders,", "Only members of Checkout"),
        ("x,Risk,,,,orders,", "no team 'Risk'"),
        ("x,finance,Pat,,,,", "not one email address"),
        ("x,finance,,yearly,,,", "Choose from daily"),
        ("x,finance,,,*,,", "match every reader"),
        ("x,finance,,,,order,", "no contract 'order'"),
        ("x,finance,,,,orders,totl", "no field 'totl'"),
        ("x,finance,,,,,total", "exactly one contract"),
        ("Total,,,,,,", "row of totals"),
        ("x,finance,,,\x1b[32mbi,,", "hidden character"),
        ("import,finance,,,,,", "cannot be called"),
        ("good,finance,,weekly,,orders,", "Line 2 gives good the cadence daily"),
        ("good,checkout,,,,orders,", "does not move"),
    ],
)
def test_a_bad_row_is_left_out_whole_and_says_why(analyst, orders, row, cause):
    report = run(f"good,finance,,daily,,,\n{row}\n", analyst)
    assert results(report) == ["new", "error"]
    assert (report.rows[1].line, cause in report.rows[1].message) == (3, True), report.rows[1]
    assert (Consumer.objects.get().slug, Subscription.objects.count()) == ("good", 0)


def test_another_teams_consumer_cannot_be_changed(outsider, dashboard):
    rows = "finance-dashboard,,me@example.com,,,,\n"
    assert results(run(rows, outsider, team=outsider.teams.get())) == ["error"]
    assert results(run(rows.replace(",,", ",elsewhere,", 1), outsider)) == ["error"]


def test_missing_teams_are_listed_and_created_once_when_asked(analyst, orders):
    rows = "a,Société Data,,,,orders,\nb,societe data,,,,orders,\n"
    assert run(rows, analyst).missing_teams == ["Société Data"]
    assert results(run(rows, analyst, create_teams=True)) == ["new", "new"]
    team = Team.objects.get(slug="societe-data")
    assert (team.consumers.count(), team.members.get()) == (2, analyst)


def test_a_consumer_that_a_contract_only_named_is_claimed(owner, analyst):
    register(owner, contract("a", "customProperties: [{property: consumers, value: [board]}]\n"))
    assert results(run("board,finance,,,,,", analyst)) == ["updated"]
    assert list(Consumer.objects.values_list("team__slug", "unclaimed")) == [("finance", False)]


def test_imported_consumers_hear_of_an_open_deprecation_that_they_subscribe_to_or_read(owner, analyst, orders):
    read(orders, "old_ro")
    lifecycle.deprecate(orders, actor=owner, field="user_id")
    run("reader,finance,,,old_ro,,\nsubscriber,finance,,,,orders,user_id\nother,finance,,,,orders,id\n", analyst)
    assert Reader.objects.get().consumers.get().slug == "reader"
    assert sorted(told("announcement")) == ["reader", "subscriber"]


def test_new_rows_cost_no_query_each(analyst, orders):
    with CaptureQueriesContext(connection) as queries:
        run("".join(f"c{n},finance,,,login{n},orders,id\n" for n in range(300)), analyst)
    assert Subscription.objects.count() == 300
    assert len(queries) < 60


def test_the_template_imports_through_the_api(client, owner, analyst, orders):
    register(owner, contract("customers"))
    client.force_login(analyst)
    file = {"name": "consumers.csv", "text": client.get("/consumers/import/template.csv").text}
    api, url = api_client(analyst), "/api/v1/consumers/import/"
    assert api.post(url, {"file": file, "dry_run": True}).json()["counts"]["new"] == 2
    assert not Consumer.objects.exists()
    api.post(url, {"file": file})
    assert Consumer.objects.get().subscriptions.count() == 2
    assert "No header" in api.post(url, {"file": {"name": "a.csv", "text": "a,b"}}).json()["file"][0]
