"""What the database fills by itself, and who is the step of a procedure."""

import pytest

from governance.services.consumers import replies
from tests.lineage.helpers import build, edge, fed, logged, reach, reading, said_to, send, statuses
from tests.support.orders import add_consumer, cover, read

AUDIT = """
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO hist.orders (who, spent) VALUES (NEW.user_id, OLD.total); RETURN NEW; END $$;
CREATE TRIGGER audited AFTER UPDATE ON public.orders FOR EACH ROW EXECUTE FUNCTION audit();
"""
LOAD = """CREATE OR REPLACE PROCEDURE load() LANGUAGE plpgsql AS $$
BEGIN INSERT INTO marts.r (who) SELECT {} FROM public.orders; END $$;"""


def test_a_reader_of_an_audit_table_is_told_until_the_trigger_is_dropped(orders, deprecate, owner, analyst, clock):
    add_consumer(analyst, "bi")
    logged(owner, ("bi", "SELECT who FROM hist.orders"), ("x", "SELECT spent FROM hist.orders"), views=AUDIT)
    deprecate()
    assert [route.label for route in reach(orders).listed] == ["bi"]
    assert "The change belongs in the trigger audited on public.orders." in said_to("bi", "announcement")
    clock.advance(hours=1)
    logged(owner, ("dba", "TRUNCATE hist.orders"))
    assert fed(orders) == ["hist.orders.who"]
    clock.advance(hours=1)
    logged(owner, ("dba", "DROP TRIGGER audited ON public.orders"))
    assert fed(orders) == []


def test_a_reader_of_a_generated_column_is_downstream_and_one_of_every_column_is_not(orders, owner, clock, client):
    logged(owner, ("dba", "ALTER TABLE public.orders ADD shard text GENERATED ALWAYS AS (left(user_id, 2)) STORED"))
    clock.advance(hours=1)
    queries = {"bi": "shard", "copier": "*", "other": "total"}
    logged(owner, *((login, f"SELECT {columns} FROM public.orders") for login, columns in queries.items()))
    assert [(route.label, route.end) for route in reach(orders).listed] == [("bi", "public.orders.shard")]
    client.force_login(owner)
    assert "shard" in client.get("/contracts/orders/downstream/?field=user_id").text


def test_whoever_calls_a_procedure_is_its_step_until_it_is_fixed(orders, deprecate, owner, teammate, clock):
    etl = add_consumer(teammate, "etl")
    logged(owner, ("bi", "SELECT 1"), views=LOAD.format("user_id"))
    assert [step.label for step in reach(orders).steps] == ["the procedure load"]
    clock.advance(hours=1)
    logged(owner, ("etl", "CALL load()"))
    assert [step.label for step in reach(orders).steps] == ["the job that builds marts.r (etl)"]
    deprecation = deprecate()
    replies.reply(deprecation, actor=teammate, consumer=etl, kind="migrated")
    assert statuses(deprecation) == {"etl": "migrated"}
    send(owner, reading("bi", "marts.r.who"))
    assert statuses(deprecation) == {"etl": "active"}
    clock.advance(hours=1)
    logged(owner, ("dba", LOAD.format("account_id")), ("etl", "CALL load()"))
    assert fed(orders) == []


def test_a_function_that_the_same_log_makes_is_called_by_a_select(orders, owner):
    function = LOAD.format("user_id").replace("PROCEDURE load()", "FUNCTION load() RETURNS void")
    logged(owner, ("etl", "SELECT load()"), ("dba", function), ("etl", "SELECT load()"), ("bi", "SELECT other()"))
    assert sorted(step.maker for step in reach(orders).steps) == ["dba", "etl"]


@pytest.mark.parametrize(
    ("source", "column", "status"),
    [("*", "buyer", "active"), ("*", "total", "migrated"), ("*", "", "migrated"), ("user_id", "total", "active")],
)
def test_where_the_fed_columns_are_unknown_any_that_may_be_one_keeps_the_step_active(
    orders, deprecate, owner, teammate, source, column, status
):
    etl = add_consumer(teammate, "etl")
    read(orders, "etl", "*")
    cover(orders)
    deprecation = deprecate()
    replies.reply(deprecation, actor=teammate, consumer=etl, kind="not_needed")
    send(owner, build("marts.r", edge(f"orders.{source}", "", "possible")), reading("bi", f"marts.r.{column}"))
    assert statuses(deprecation) == {"etl": status}
