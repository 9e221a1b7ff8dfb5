"""What a source's catalog does to a deprecation."""

import json
import os
from datetime import timedelta

import pytest
from click.testing import CliRunner
from django.core.files.uploadedfile import SimpleUploadedFile

from governance.cli import usage
from governance.models import Deprecation, Source, SourceCatalog
from governance.services import sweep
from governance.services.accounts import tokens
from governance.services.consumers import replies
from governance.services.deprecations import assessments, lifecycle
from governance.services.usage import catalog_doubts, sources
from tests.engine.usage.schema.helpers import csvlog
from tests.support.api import api_client
from tests.support.orders import ORDERS, accept_doubts, add_consumer, ago, arrive, cover, register, told, with_policy
from tests.usage.logs import log, reads, upload

TABLES = "CREATE TABLE public.orders (id text, user_id text);"
VIEW = "CREATE VIEW bi.buyers AS SELECT user_id FROM public.orders;"
QUIET = "SELECT id FROM orders"


def dump(text):
    return SimpleUploadedFile("schema.sql", text.encode())


def send(owner, *queries, views=None, days=40, user="finance_ro", **options):
    """Complete logs until now, which end with these queries."""
    text = log([ago(days=back) for back in range(days, 0, -1)], query=QUIET)
    for number, query in enumerate(queries):
        text += log([ago(seconds=60 - number)], user, query).partition(b"\n")[2]
    sent = upload(owner, text, views=views and dump(views), end=ago(days=0), **options)
    assert not sent.error
    return sent


def assessed(deprecation):
    return assessments.assess(assessments.deprecations().get(pk=deprecation.pk))


def doubts(deprecation):
    return [doubt.message for doubt in assessed(deprecation).open_doubts]


@pytest.fixture
def overdue(orders, owner, clock):
    deprecation = lifecycle.deprecate(orders, field="user_id", actor=owner)
    clock.move_to(clock.now + timedelta(days=62))
    return deprecation


def test_a_dump_of_only_tables_lets_an_unused_field_go_with_no_acceptance(overdue, owner):
    send(owner, views=TABLES)
    assert (doubts(overdue), assessed(overdue).ready) == ([], True)


def test_a_scanned_source_with_no_catalog_is_a_doubt_until_a_dump_comes(overdue, owner):
    send(owner)
    assert ["has no catalog" in each for each in doubts(overdue)] == [True]
    upload(owner, views=dump(TABLES))
    assert assessed(overdue).ready


def test_a_source_that_posts_its_own_batches_needs_no_catalog(overdue, orders):
    cover(orders)
    assert assessed(overdue).ready


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (VIEW, "The view bi.buyers"),
        ("CREATE VIEW bi.everything AS SELECT * FROM orders;", "by SELECT *"),
        ("CREATE FUNCTION f() RETURNS text AS 'SELECT user_id FROM orders' LANGUAGE sql;", "The function f"),
        (
            "CREATE FUNCTION f() RETURNS trigger AS $$ BEGIN PERFORM NEW.user_id; END $$ LANGUAGE plpgsql;"
            "CREATE TRIGGER audit AFTER INSERT ON public.orders FOR EACH ROW EXECUTE FUNCTION f();",
            "The trigger audit on public.orders",
        ),
        ("CREATE POLICY own ON public.orders USING (user_id = current_user);", "The row policy own"),
        ("CREATE PUBLICATION feed FOR TABLE public.orders (id, user_id);", "The publication feed"),
    ],
)
def test_a_dependent_that_nobody_has_run_blocks_even_a_removal_by_date(owner, clock, script, words):
    deprecation = lifecycle.deprecate(register(owner, with_policy(removeWhen="date")), field="user_id", actor=owner)
    clock.move_to(clock.now + timedelta(days=62))
    upload(owner, views=dump(TABLES + script))
    answer = api_client(owner).get(f"/api/v1/deprecations/{deprecation.pk}/").json()
    assert (answer["ready"], words in json.dumps(answer["blockers"])) == (False, True)
    accept_doubts()
    assert assessed(deprecation).ready


def test_a_publication_of_every_column_is_a_doubt(overdue, owner):
    send(owner, views=f"{TABLES} CREATE PUBLICATION feed FOR ALL TABLES;")
    assert ["sends orders.user_id to its subscribers" in each for each in doubts(overdue)] == [True]


def test_a_star_view_blocks_although_its_consumer_does_not_need_the_field(overdue, owner, dashboard, analyst):
    send(owner, "SELECT id FROM bi.v", views=f"{TABLES} CREATE VIEW bi.v AS SELECT * FROM orders;")
    replies.reply(overdue, actor=analyst, consumer=dashboard, kind="not_needed")
    arrive()
    assert (assessed(overdue).ready, len(doubts(overdue))) == (False, 1)


def test_a_view_from_an_earlier_upload_is_followed_and_blocks_until_a_log_drops_it(overdue, owner, clock):
    send(owner, VIEW, views=TABLES, user="etl")
    before = reads()
    clock.move_to(clock.now + timedelta(days=1))
    send(owner, "SELECT 1 FROM bi.buyers", days=1, start=ago(days=2))
    assert (reads() - before, len(doubts(overdue))) == (1, 1)
    clock.move_to(clock.now + timedelta(days=1))
    send(owner, "DROP VIEW bi.buyers", days=1, start=ago(days=2))
    assert doubts(overdue) == []


def test_a_contract_that_is_registered_after_the_dump_finds_its_dependents(orders, owner):
    upload(owner, views=dump(TABLES + VIEW.replace("orders", "refunds")))
    refunds = register(owner, ORDERS.replace("orders", "refunds"))
    assert "bi.buyers" in " ".join(doubts(lifecycle.deprecate(refunds, field="user_id", actor=owner)))
    assert "bi.buyers" not in " ".join(doubts(lifecycle.deprecate(refunds, field="note", actor=owner)))


def test_a_source_that_the_owner_has_unbound_has_no_say(overdue, orders, owner):
    send(owner, views=TABLES + VIEW)
    sources.unbind(Source.objects.get(), orders, actor=owner, reason="It is a copy for testing.")
    assert "bi.buyers" not in " ".join(doubts(overdue))


def test_a_view_that_the_contract_holds_is_followed_and_is_a_dependent(owner):
    held = "customProperties:\n  - {property: views, value: {buyers: as select user_id from orders}}\n"
    deprecation = lifecycle.deprecate(register(owner, ORDERS + held), field="user_id", actor=owner)
    send(owner, "SELECT 1 FROM buyers")
    assert (reads(), "The view buyers, which the contract holds" in " ".join(doubts(deprecation))) == (1, True)


def test_a_gap_in_the_logs_since_the_dump_is_a_doubt_after_it_has_left_the_window(overdue, owner, clock):
    send(owner, views=TABLES)
    clock.move_to(clock.now + timedelta(days=50))
    send(owner)
    assert ["may be out of date" in each for each in doubts(overdue)] == [True]
    send(owner, views=TABLES)
    assert assessed(overdue).ready


def test_unknown_things_are_one_doubt_that_a_later_dump_clears(overdue, owner):
    send(owner, "SELECT 1 FROM bi.hidden", "SELECT bi.secret()", views=TABLES)
    assert ["bi.hidden, bi.secret" in each for each in doubts(overdue)] == [True]
    upload(owner, views=dump(f"{TABLES} CREATE TABLE other (a int);"))
    assert assessed(overdue).ready


def test_a_thing_that_has_been_given_a_contract_is_no_longer_unknown_after_the_next_logs(overdue, owner):
    send(owner, "SELECT 1 FROM refunds", views=TABLES)
    register(owner, ORDERS.replace("orders", "refunds"))
    send(owner)
    assert doubts(overdue) == []


def test_the_doubt_about_unknown_things_lapses_with_the_window(overdue, owner, clock):
    send(owner, "SELECT 1 FROM bi.hidden", views=TABLES)
    clock.move_to(clock.now + timedelta(days=36))
    send(owner)
    assert assessed(overdue).ready


@pytest.mark.parametrize(("database", "unknown"), [("shop", ["people"]), ("hr", [])])
def test_what_is_read_in_another_database_of_the_server_is_not_unknown(owner, database, unknown):
    register(owner, ORDERS + "servers: [{server: prod, type: postgres, database: shop}]\n")
    upload(owner, csvlog(["SELECT name FROM people"], ago(days=1), database=database).encode(), views=dump(TABLES))
    assert list(SourceCatalog.objects.get().unknown) == unknown


def test_a_retype_is_blocked_by_a_view_but_not_by_a_function(overdue, owner):
    send(owner, views=TABLES + VIEW + "CREATE FUNCTION f() RETURNS text AS 'SELECT user_id FROM orders' LANGUAGE sql;")
    Deprecation.objects.update(kind="change", change_key="type-changed|orders.user_id|")
    assert ["bi.buyers" in each and "its type" in each for each in doubts(overdue)] == [True]


def test_a_table_that_is_in_neither_the_catalog_nor_the_logs_is_a_doubt(orders, owner):
    refunds = register(owner, ORDERS.replace("orders", "refunds"))
    send(owner, views="CREATE TABLE other (a int);", contracts=["orders", "refunds"])
    assert doubts(lifecycle.deprecate(orders, field="note", actor=owner)) == []
    [message] = doubts(lifecycle.deprecate(refunds, field="note", actor=owner))
    assert "The table refunds is in neither" in message


def test_counting_rows_counts_against_removing_the_table_but_not_a_field(overdue, orders, owner):
    policy = "CREATE POLICY own ON public.orders USING (note = '');"
    send(owner, "SELECT count(*) FROM orders", views=TABLES + policy, user="monitor")
    assert assessments.assess(overdue).ready
    whole = assessments.assess(lifecycle.deprecate(orders, field="orders", actor=owner))
    assert ([row.name for row in whole.remaining], whole.doubts) == (["finance_ro", "monitor"], [])


def test_a_consumer_that_only_counts_rows_is_told_that_the_table_is_to_go(orders, owner, analyst):
    add_consumer(analyst, "uptime", logins=["monitor"])
    send(owner, "SELECT 1 FROM orders LIMIT 1", views=TABLES, user="monitor")
    lifecycle.deprecate(orders, field="note", actor=owner)
    assert "uptime" not in told("announcement")
    lifecycle.deprecate(orders, field="orders", actor=owner)
    assert "uptime" in told("announcement")


@pytest.mark.parametrize(
    ("made", "query", "reads_it"),
    [
        ("CREATE TABLE old PARTITION OF public.orders DEFAULT;", "SELECT user_id FROM old", True),
        ("CREATE FUNCTION f() RETURNS SETOF record LANGUAGE sql AS 'SELECT * FROM orders';", "SELECT f()", True),
        ("CREATE VIEW ids AS SELECT id FROM public.orders;", "SELECT * FROM ids", False),
    ],
)
def test_a_later_dump_does_not_clear_the_reads_that_a_scan_missed_without_it(overdue, owner, made, query, reads_it):
    send(owner, query, user="bi")
    upload(owner, views=dump(TABLES + made))
    assert any("its catalog lacked then" in each for each in doubts(overdue)) is reads_it
    send(owner, query, user="bi")
    assert not any("its catalog lacked then" in each for each in doubts(overdue))
    assert [row.name for row in assessed(overdue).remaining] == ["bi"] * reads_it


def test_the_number_of_queries_does_not_grow_with_the_deprecations(orders, owner, django_assert_num_queries):
    for number in range(4):
        contract = register(owner, ORDERS.replace("id: orders", f"id: orders-{number}"))
        lifecycle.deprecate(contract, field="user_id", actor=owner)
    send(owner, views=TABLES + VIEW)
    chosen = list(assessments.deprecations())
    for some in (chosen[:1], chosen):
        with django_assert_num_queries(6):
            assert all(catalog_doubts.doubts_of(some, ago(days=0)).values())


def test_the_owner_is_shown_a_column_that_the_contract_lacks(orders, owner, client):
    send(owner, "SELECT channel FROM orders", views=TABLES + VIEW)
    [row] = api_client(owner).get("/api/v1/contracts/orders/unlisted-columns/").json()["results"]
    assert (row["path"], row["last_read_by"]) == ("orders.channel", "finance_ro")
    client.force_login(owner)
    assert "orders.channel" in client.get("/contracts/orders/usage/").text
    assert "<strong>1</strong> view" in client.get(Source.objects.get().get_absolute_url()).text


def test_the_form_and_the_route_take_a_dump_and_keep_none_of_its_text(orders, owner, client):
    script = f"{TABLES} CREATE VIEW v AS SELECT id FROM orders WHERE note = 'private words';"
    client.force_login(owner)
    page = client.post("/sources/upload/", {"source": "one", "views": dump(script)}).url
    api_client(owner).post("/api/v1/uploads/", {"source": "two", "views": dump(script)}, format="multipart")
    sweep.read_uploads()
    assert "The schema dump was read" in client.get(page).text
    assert [(each.counts, "private" in each.document) for each in SourceCatalog.objects.all()] == [
        ({"table": 1, "view": 1}, False)
    ] * 2


def test_taking_back_the_upload_that_dropped_a_view_brings_the_view_back(overdue, owner, clock):
    send(owner, views=TABLES + VIEW)
    clock.move_to(clock.now + timedelta(days=1))
    wrong = send(owner, "DROP VIEW bi.buyers", days=1, start=ago(days=2))
    assert api_client(owner).delete(f"/api/v1/uploads/{wrong.pk}/").status_code < 300
    assert "bi.buyers" in " ".join(doubts(overdue))


def test_taking_back_a_wrong_dump_brings_back_the_views_that_it_lacked(overdue, owner):
    send(owner, views=TABLES + VIEW)
    wrong = upload(owner, views=dump("CREATE TABLE people (id int);"))
    assert api_client(owner).delete(f"/api/v1/uploads/{wrong.pk}/").status_code < 300
    assert ["bi.buyers" in each for each in doubts(overdue)] == [True]


def test_taking_back_the_latest_import_leaves_the_catalog_as_it_was(overdue, owner):
    send(owner, views=TABLES)
    wrong = send(owner, VIEW, days=3, views=TABLES + "CREATE TABLE people (id int);")
    assert not assessed(overdue).ready
    api_client(owner).delete(f"/api/v1/uploads/{wrong.pk}/")
    assert assessed(overdue).ready


def test_taking_back_a_second_copy_of_a_log_leaves_what_the_first_showed(overdue, owner):
    upload(owner, log([ago(days=50), ago(days=49)], query=QUIET), views=dump(TABLES), end=ago(days=40))
    first, copy, _ = (send(owner, days=days) for days in (49, 49, 1))
    api_client(owner).delete(f"/api/v1/uploads/{copy.pk}/")
    assert doubts(overdue) == []
    api_client(owner).delete(f"/api/v1/uploads/{first.pk}/")
    assert any("may be out of date" in each for each in doubts(overdue))


@pytest.mark.parametrize("report", [[], {"version": 1}, {"version": 1, "definitions": [{"kind": "table"}]}])
def test_a_report_that_cannot_be_read_is_refused(owner, report):
    answer = api_client(owner).post("/api/v1/usage/objects/", {"source": "a", "report": report}, format="json")
    assert (answer.status_code, Source.objects.count()) == (400, 0)


def test_pushing_an_older_dump_again_leaves_the_catalog_and_says_so(orders, owner, live_server, tmp_path):
    def push(name):
        token = tokens.create(name=f"ci {os.urandom(4).hex()}", scopes=["usage"], actor=owner)[1]
        access = ["--source", "shop", "--url", live_server.url, "--token", token]
        return CliRunner().invoke(usage.push_command, ["--views", str(tmp_path / name), *access]).output

    (tmp_path / "old.sql").write_text(TABLES)
    os.utime(tmp_path / "old.sql", (1e9, 1e9))
    (tmp_path / "new.sql").write_text(TABLES + VIEW)
    assert "view" not in push("old.sql")
    assert "view: 1" in push("new.sql")
    again = push("old.sql")
    assert "older than the one that the source has" in again and "view: 1" in again
