"""What the server tells a check, and what a check does to a consumer's subscriptions."""

from datetime import timedelta
from pathlib import Path

import pytest

from governance.engine import editing
from governance.engine.consumers.endings import Endings
from governance.models import Subscription
from governance.services import documents
from governance.services.accounts import tokens
from governance.services.consumers import subscriptions
from governance.services.deprecations import lifecycle
from governance.services.publishing import from_ci
from tests.fixes.conftest import Code, forewarn
from tests.support.api import api_client
from tests.support.orders import ORDERS, add_consumer, register, with_policy

BOTH = with_policy(f"{ORDERS}      - {{name: account_id, logicalType: string}}\n", removeWhen="date")
SECOND_TABLE = "  - {name: refunds, physicalName: sales.refunded, properties: [{name: id, logicalType: string}]}\n"


class Served(Code):
    def run(self, *arguments):
        return forewarn("consumer", "check", *arguments, *self.contract)


@pytest.fixture
def orders(owner, clock):
    return register(owner, BOTH.replace("customProperties:", f"{SECOND_TABLE}customProperties:"), managed_in="git")


@pytest.fixture
def served(code, live_server, transactional_db, orders, analyst):
    token = tokens.create(name="ci", scopes=["usage"], actor=analyst)[1]
    return Served(["--url", live_server.url, "--token", token])


def deprecate(orders, field, replacements=("account_id",)):
    return lifecycle.deprecate(orders, field=field, actor=orders.owner, replacement=replacements)


def remove(orders, clock, *paths):
    clock.advance(days=62)
    text = orders.latest.document
    for path in paths:
        text = editing.remove_field(text, path)
    from_ci.publish(orders, document=documents.read(text.replace("1.0.0", "2.0.0")), actor=orders.owner)


def sunsets(user):
    return {each["field"]: each for each in api_client(user).get("/api/v1/sunsets/").json()["sunsets"]}


def subscribed():
    return {each.track.contract.slug: each.fields for each in Subscription.objects.filter(ended_at=None)}


def test_a_deprecation_that_only_the_server_knows_is_found_and_fixed(served, orders, clock):
    deprecation = deprecate(orders, "orders.user_id")
    served.write({"a.sql": "select user_id, coupon from orders"})
    assert (served.check("."), served.exit_code) == ([("a.sql", 1, "named")], 0)
    assert served.answer["findings"][0]["sunset"] == deprecation.sunset.isoformat()
    assert "orders.coupon, which its contract does not list" in served.run(".").stderr
    lifecycle.shorten(deprecation, actor=orders.owner, sunset=clock.today + timedelta(days=30), reason="Sooner.")
    assert served.run(".").exit_code == 1
    assert served.run(".", "--fix").exit_code == 0
    assert Path("a.sql").read_text() == "select account_id as user_id, coupon from orders"


def test_a_removed_field_and_a_removed_table_are_still_found(served, orders, clock, analyst):
    deprecate(orders, "orders.user_id")
    deprecate(orders, "refunds", ())
    remove(orders, clock, ("orders", "user_id"), ("refunds",))
    served = Served([*served.contract[:3], tokens.create(name="later", scopes=["read"], actor=analyst)[1]])
    served.write(
        {"a.sql": "select user_id from orders where user_id > 1", "b.sql": "select count(*) from sales.refunded"}
    )
    assert (served.check(".", "--fix"), served.exit_code) == ([("a.sql", 1, "named"), ("b.sql", 1, "named")], 1)
    assert Path("a.sql").read_text() == "select account_id as user_id from orders where account_id > 1"


@pytest.mark.parametrize(("null_rate", "new_column"), [(0, "account_id"), (0.4, "")])
def test_a_replacement_that_the_latest_run_shows_unfilled_is_not_written(orders, owner, clock, null_rate, new_column):
    deprecate(orders, "orders.user_id")
    for number, rate in enumerate((1, null_rate)):
        run = {"contract": "orders", "table": "orders", "rows": 9, "run_id": str(number)}
        sent = api_client(owner).post("/api/v1/runs/", run | {"fields": {"account_id": {"null_rate": rate}}})
        assert sent.status_code == 201
    assert sunsets(owner)["orders.user_id"]["new_column"] == new_column


def test_a_major_that_is_going_ends_its_own_tables_and_not_the_next_majors(orders, owner):
    moved = orders.latest.document.replace("1.0.0", "2.0.0").replace("sales.refunded", "sales.refunded_v2")
    moved = moved.replace("  - name: orders\n", "  - name: orders\n    physicalName: orders_v2\n")
    from_ci.publish(orders, document=documents.read(moved), actor=owner, side_by_side=True)
    client = api_client(owner)
    endings = Endings.from_json(*(client.get(f"/api/v1/{each}/").json() for each in ("usage/catalog", "sunsets")))
    assert [table.stored_name for table in endings.catalog.tables if endings.of_table(table)] == [
        "orders",
        "sales.refunded",
    ]


def test_a_check_of_all_the_code_sets_the_subscription_to_what_it_uses(served, orders, analyst):
    consumer = add_consumer(analyst, "reports", orders, ["orders.note"])
    deprecate(orders, "orders.user_id")
    served.write({"a.sql": "select user_id\nfrom orders where total > 0", "deep/b.sql": "select * from sales.refunded"})
    served.run(".", "--consumer", "reports")
    assert subscribed() == {"orders": ["orders.total", "orders.user_id", "refunds.id"]}
    assert consumer.code_uses.filter(field="orders.user_id").values_list("file", "line").get() == ("a.sql", 1)

    served.run(".", "--consumer", "reports", "--fix")
    assert subscribed() == {"orders": ["orders.account_id", "orders.total", "refunds.id"]}

    served.write({"a.sql": "select 1", "deep/b.sql": "select 2"})
    assert "no longer subscribes" in served.run(".", "--consumer", "reports").stderr
    assert subscribed() == {}


def test_a_partial_or_undecided_check_only_adds(served, orders, analyst):
    add_consumer(analyst, "reports", orders, ["orders.note"])
    served.write({".git/HEAD": "", "a.sql": "select total from orders", "deep/b.sql": "select id from orders"})
    offline = [".", "--contracts", "../orders.odcs.yaml"]
    for arguments in (["a.sql", "deep/b.sql"], ["deep"], [".", "--exclude", "a.sql"], offline):
        served.run(*arguments, "--consumer", "reports")
    served.write({"a.sql": "select frum orders ("})
    assert served.run(".", "--consumer", "reports").exit_code == 2
    assert set(subscribed()["orders"]) == {"orders.note", "orders.total", "orders.id"}


def test_an_unknown_consumer_stops_the_check_before_it_writes(served, orders):
    deprecate(orders, "orders.user_id")
    served.write({"a.sql": "select user_id from orders"})
    assert served.run(".", "--fix", "--consumer", "nobody").exit_code == 2
    assert Path("a.sql").read_text() == "select user_id from orders"


def test_one_repository_leaves_what_another_uses_and_what_no_code_ever_used(orders, owner, analyst):
    consumer = add_consumer(analyst, "reports")
    subscriptions.subscribe(consumer, register(owner, ORDERS.replace("id: orders", "id: events")), actor=analyst)
    for repository, field in (("one", "total"), ("two", "note"), ("one", "id")):
        use = {"contract": "orders", "field": f"orders.{field}", "file": "a.sql", "line": 1}
        api_client(analyst).post("/api/v1/consumers/reports/code/", {"repository": repository, "uses": [use]})
    assert subscribed() == {"events": [], "orders": ["orders.id", "orders.note"]}


@pytest.mark.parametrize(
    ("files", "kept"),
    [
        ({"b.sql": "select note from {{ var('table') }}"}, True),
        ({"job.py": 'read_sql("select note from sales.orders\\n")'}, True),
        ({"job.py": "from orders import note"}, False),
    ],
)
def test_code_that_may_use_more_than_was_read_takes_no_field_off(served, orders, analyst, files, kept):
    add_consumer(analyst, "reports", orders, ["orders.note"])
    served.write({"a.sql": "select total from orders", **files})
    done = served.run(".", "--consumer", "reports")
    assert (done.exit_code, "orders.note" in subscribed()["orders"], min(files) in done.stderr) == (0, kept, kept)


def test_repositories_that_ci_checks_out_into_one_folder_are_told_apart_by_their_remotes(served, orders, analyst):
    add_consumer(analyst, "reports")
    for remote, column in (("git@example.com:bi/one.git", "total"), ("https://example.com/bi/two", "note")):
        served.write({".git/config": f'[remote "origin"]\n\turl = {remote}\n', "a.sql": f"select {column} from orders"})
        served.run(".", "--consumer", "reports")
    assert subscribed() == {"orders": ["orders.note", "orders.total"]}


@pytest.mark.parametrize(("own", "new_column"), [({}, ""), ({"note": {"null_rate": 0.6}}, "account_id")])
def test_nulls_in_a_replacement_are_right_only_if_the_field_has_as_many(orders, owner, own, new_column):
    deprecate(orders, "orders.note")
    run = {"contract": "orders", "table": "orders", "rows": 9, "fields": {"account_id": {"null_rate": 0.6}, **own}}
    assert api_client(owner).post("/api/v1/runs/", run).status_code == 201
    assert sunsets(owner)["orders.note"]["new_column"] == new_column
