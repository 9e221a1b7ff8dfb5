"""A consumer is told where it reads a field, and only what it can change."""

import json
from datetime import timedelta

import pytest

from governance.engine.usage.catalog import DIALECTS
from governance.engine.usage.names import Names
from governance.engine.usage.sql.noting.kept_queries import without_literals
from governance.engine.usage.tag_words import describe
from governance.models import KeptQuery, Notice, Source
from governance.notices import slack_blocks
from governance.notices.letter import Entry
from governance.services.consumers import code_uses
from governance.services.deprecations import escalation, lifecycle
from governance.services.usage import sources
from tests.lineage.helpers import dbt, logged, said_to
from tests.support.api import api_client
from tests.support.orders import add_consumer
from tests.usage.logs import reads

VIEW = "CREATE VIEW bi.buyers AS SELECT user_id AS buyer, total FROM public.orders;"
FIX = "forewarn consumer check . --fix"


@pytest.fixture
def bi(analyst):
    return add_consumer(analyst, "bi", cadence="quarterly")


def escalated(deprecation, clock):
    clock.move_to(deprecation.escalate_at + timedelta(minutes=1))
    escalation.sweep()
    return said_to("bi", "escalation")


def places(deprecation, user):
    [row] = api_client(user).get(f"/api/v1/deprecations/{deprecation.pk}/usage/").json()["results"]
    return sorted((place["kind"], place["name"], place["through"]) for place in row["places"])


def test_a_consumer_claimed_by_login_is_told_its_models_and_dashboards(bi, deprecate, owner, clock, client):
    looker = """-- Looker Query Context '{"user_id":7,"dashboard_id":42,"instance_slug":"abc"}'\n"""
    logged(
        owner,
        ("bi", dbt("revenue", "CREATE TABLE marts.revenue__dbt_tmp AS SELECT user_id FROM orders")),
        ("bi", dbt("revenue", "ALTER TABLE marts.revenue__dbt_tmp RENAME TO revenue")),
        ("bi", dbt("totals", "CREATE TABLE marts.totals AS SELECT total FROM orders")),
        ("bi", looker + "SELECT user_id FROM orders"),
    )
    deprecation = deprecate()
    assert places(deprecation, owner) == [("dashboard", "42", ""), ("dbt", "revenue", "")]
    client.force_login(owner)
    pages = [deprecation.get_absolute_url() + "consumers/bi/", bi.get_absolute_url()]
    shown = [client.get(address).text for address in pages] + [said_to("bi", "announcement")]
    shown += [
        escalated(deprecation, clock),
        "\n".join(slack_blocks.lines(Entry.of(Notice.objects.get(kind="escalation")))),
    ]
    for text in shown:
        assert "dbt model revenue" in text and "Looker dashboard 42" in text
        assert "__dbt_tmp" not in text
        assert ("shop.totals" in text) == (text is shown[1])  # the consumer's page has its other fields too
    assert FIX in shown[-1]


def test_the_consumers_page_gives_the_places_of_fields_that_are_not_deprecated(bi, orders, owner, client):
    logged(owner, ("bi", dbt("totals", "SELECT total FROM orders")), ("bi", "SELECT total, note FROM orders"))
    [found] = api_client(owner).get("/api/v1/consumers/bi/dependencies/").json()["results"]
    model = "dbt model totals (model.shop.totals)"
    assert {line["field"]: line["places"] for line in found["comparison"]} == {
        "orders.total": [model],
        "orders.note": [],
    }
    client.force_login(owner)
    assert model in client.get(bi.get_absolute_url()).text


@pytest.mark.parametrize(
    "queries",
    [
        ["SELECT buyer FROM bi.buyers"],
        ["SELECT o.note, b.total FROM orders o JOIN bi.buyers b ON true"],
        ["PREPARE p AS SELECT buyer FROM bi.buyers; EXECUTE p", "EXECUTE p"],
    ],
)
def test_a_reader_through_a_view_is_told_the_view_and_not_to_change_its_queries(bi, deprecate, owner, clock, queries):
    logged(owner, *[("bi", query) for query in queries], views=VIEW)
    deprecation = deprecate()
    for said in (said_to("bi", "announcement"), escalated(deprecation, clock)):
        assert "The change belongs in the view bi.buyers" in said
        assert "Move to" not in said and FIX not in said
    assert Notice.objects.filter(consumer=bi, kind="announcement").count() == 1


@pytest.mark.parametrize(
    "queries",
    [["SELECT buyer FROM bi.buyers", "SELECT user_id FROM orders"], ["SELECT o.user_id FROM orders o, bi.buyers"]],
)
def test_one_that_also_names_the_field_is_told_to_move(bi, deprecate, owner, queries):
    logged(owner, *[("bi", query) for query in queries], views=VIEW)
    assert ("login", "bi", "") in places(deprecate(), owner)
    assert "Move to orders.account_id" in said_to("bi", "announcement")
    assert reads() == len(queries)


@pytest.mark.parametrize("column", ["buyer", "total"])
def test_behind_a_view_on_a_view_the_change_belongs_in_the_one_that_names_the_field(bi, deprecate, owner, column):
    outer = f"CREATE VIEW bi.top AS SELECT {column} FROM bi.buyers"
    logged(owner, ("dba", VIEW), ("other", outer), ("bi", f"SELECT {column} FROM bi.top"))
    deprecate()
    said = said_to("bi", "announcement")
    assert "Through the view bi.top, bi depends" in said and "The change belongs in the view bi.buyers (dba)," in said


def test_a_view_that_dbt_made_under_another_name_goes_by_its_last(bi, deprecate, owner):
    made = "CREATE VIEW bi.stg__dbt_tmp AS SELECT user_id FROM public.orders"
    steps = [("bi", dbt("stg", sql)) for sql in (made, "ALTER TABLE bi.stg__dbt_tmp RENAME TO stg")]
    logged(owner, *steps, ("bi", dbt("mart", "CREATE TABLE bi.mart AS SELECT user_id FROM bi.stg")))
    assert places(deprecate(), owner) == [("dbt", "mart", "bi.stg"), ("dbt", "stg", "")]


def test_a_read_of_a_partition_is_direct(bi, deprecate, owner):
    partition = "CREATE TABLE public.orders_1 PARTITION OF public.orders DEFAULT;"
    logged(owner, ("bi", "SELECT user_id FROM public.orders_1"), views=partition)
    assert places(deprecate(), owner) == [("login", "bi", "")]


def test_a_posted_read_can_say_which_view_it_came_through(bi, deprecate, owner, clock):
    read = {"contract": "orders", "field": "user_id", "reader": "bi", "at": clock.now.isoformat(), "via": ["bi.v"]}
    api_client(owner).post("/api/v1/usage/", {"source": "s", "batch": "1", "reads": [read]}, format="json")
    assert places(deprecate(), owner) == [("login", "bi", "bi.v")]


def test_the_files_of_the_latest_check_are_listed(bi, deprecate, owner, analyst):
    logged(owner, ("bi", "SELECT user_id FROM orders"))
    for file in ("models/old.sql", "models/new.sql"):
        uses = [code_uses.FileUse("orders", None, f"orders.{field}", file, 4) for field in ("user_id", "total")]
        code_uses.record(bi, uses, actor=analyst)
    deprecate()
    assert "Where you read it: file models/new.sql:4" in said_to("bi", "announcement")


@pytest.mark.parametrize("replacement", [[], ["total"], ["account_id", "note"]])
def test_where_no_fix_can_apply_the_command_only_finds_the_lines(bi, orders, owner, clock, replacement):
    logged(owner, ("bi", "SELECT user_id FROM orders"))
    deprecation = lifecycle.deprecate(orders, field="user_id", replacement=replacement, actor=owner)
    said = escalated(deprecation, clock)
    assert "To find each line, run in your repository: forewarn consumer check ." in said and "--fix" not in said


@pytest.mark.parametrize(
    ("names", "label"),
    [
        (Names("a", "psql"), "application psql"),
        (Names("a", "", ("metabase:card=3", "metabase:dashboard=9")), "Metabase dashboard 9"),
        (Names("a", "", ("dbt:test.shop.unique_id.1f",)), "dbt test unique_id (test.shop.unique_id.1f)"),
        (Names("a", "web", ("sqlcommenter:route=/x",)), "queries tagged route=/x in the application web"),
        (Names("a", "", ("dbt",)), "queries tagged dbt"),
    ],
)
def test_a_reader_is_described_by_the_most_telling_name(names, label):
    assert describe(names).label == label


PRIVATE = "SELECT user_id /* ann@example.com */ FROM orders WHERE note = 'secret' AND total > 4711.5 -- call 555"
BARE = "SELECT user_id FROM orders WHERE note = ? AND total > ?"


@pytest.fixture
def keeping(bi, deprecate, owner):
    deprecation = deprecate()
    logged(owner, ("bi", PRIVATE))
    assert not KeptQuery.objects.exists()
    sources.update(Source.objects.get(), actor=owner, keeps_queries=True)
    simple = "SELECT user_id FROM orders WHERE total = 99"
    logged(owner, ("bi", PRIVATE), ("bi", PRIVATE), ("bi", "SELECT total FROM orders"), ("other", simple))
    return deprecation


def test_kept_queries_are_seen_only_by_the_two_teams(keeping, owner, analyst, outsider, admin, client):
    def seen_by(user):
        rows = api_client(user).get(f"/api/v1/deprecations/{keeping.pk}/queries/").json()["results"]
        client.force_login(user)
        assert ("without their literals" in client.get(f"{keeping.get_absolute_url()}consumers/bi/").text) == bool(rows)
        return sorted(row["text"] for row in rows)

    assert seen_by(owner) == [BARE, "SELECT user_id FROM orders WHERE total = ?"]
    assert [seen_by(user) for user in (analyst, outsider, admin)] == [[BARE], [], []]
    assert "SELECT" not in json.dumps(list(Notice.objects.values_list("message")))


def test_claiming_another_teams_login_does_not_show_its_queries(keeping, outsider):
    add_consumer(outsider, "nosy", logins=["b*"])
    assert api_client(outsider).get(f"/api/v1/deprecations/{keeping.pk}/queries/").json()["results"] == []


@pytest.mark.parametrize("how", ["cancelled", "completed", "turned off"])
def test_kept_queries_go_when_they_are_no_longer_wanted(keeping, owner, how):
    if how == "turned off":
        sources.update(Source.objects.get(), actor=owner, keeps_queries=False)
    else:
        (lifecycle.cancel if how == "cancelled" else lifecycle.complete)(keeping, actor=owner)
    assert not KeptQuery.objects.exists()
    assert api_client(owner).get("/api/v1/usage/objects/?source=warehouse").json()["keep_queries"] == []


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    "literal",
    ["'sec''ret'", "$a$secret$a$", "0x5EC", "5e7", "DATE '1975-05-05'", "('secret', 'secret')", "'secret", "/* secret"],
)
def test_no_literal_is_kept(dialect, literal):
    kept = without_literals(f"SELECT user_id FROM orders WHERE x = {literal}", dialect)
    assert [word for word in ("sec", "ret", "5") if word in kept] == []


def test_a_string_in_double_quotes_is_not_kept_when_a_log_is_read_in_the_wrong_dialect():
    query = 'SELECT "user_id", "o"."x" AS "y" FROM "orders" o WHERE note IN ("secret", "ann@example.com")'
    kept = 'SELECT "user_id", "o"."x" AS "y" FROM "orders" o WHERE note IN (?, ?)'
    assert without_literals(query, "postgres", {"user_id"}) == kept


@pytest.mark.parametrize("dialect", ["mysql", "bigquery", "databricks"])
def test_double_quotes_are_a_literal_where_the_dialect_says_so(dialect):
    assert without_literals('SELECT `a` FROM t WHERE b = "secret"', dialect) == "SELECT `a` FROM t WHERE b = ?"
