import pytest

from governance.engine.usage.catalog import Place
from governance.engine.usage.lineage.files import read_steps
from governance.engine.usage.lineage.scripts import steps_of_file
from tests.engine.usage.lineage.helpers import ends, orders_catalog

TRIGGER = "CREATE TRIGGER t AFTER UPDATE ON sales.orders {} EXECUTE FUNCTION f();"
COPY = "INSERT INTO h (who) VALUES (NEW.user_id)"


def builds(*files, dialect="postgres"):
    steps = [step for name, text in enumerate(files) for step in steps_of_file(f"{name}.sql", text, Place(dialect))]
    reading = read_steps(steps, orders_catalog())
    assert not reading.unparsed
    return reading.builds


def function(body):
    return (
        f"CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ DECLARE v int; BEGIN {body}; RETURN NEW; END $$;"
    )


@pytest.mark.parametrize(
    ("body", "found"),
    [
        (COPY, {"h.who value"}),
        ("IF TG_OP = 'DELETE' THEN INSERT INTO h (who) SELECT old.\"user_id\" + 1; END IF", {"h.who value"}),
        ("UPDATE h SET n = n + 1 WHERE who = NEW.user_id", {"h rows"}),
        ("v := NEW.user_id; INSERT INTO h (who) VALUES (v)", {"h possible"}),
        ("IF NEW.user_id <> OLD.user_id THEN INSERT INTO h (k) VALUES (NEW.id); END IF", {"h possible"}),
        ("CREATE TEMP TABLE s AS SELECT NEW.user_id u; INSERT INTO h (who) SELECT u FROM s", {"h.who value"}),
        ("INSERT INTO h (k) VALUES (NEW.id)", set()),
        ("NEW.account_id := NEW.user_id", set()),
    ],
)
def test_a_trigger_feeds_what_its_function_writes(body, found):
    made = builds(TRIGGER.format("FOR EACH ROW"), function(body))
    assert (ends(made), ends(made, "amount")) == (found, set())


@pytest.mark.parametrize(
    ("body", "end"),
    [
        ("INSERT INTO h (doc) VALUES (to_jsonb(NEW))", "h.doc value"),
        ("INSERT INTO h SELECT now(), OLD.*", "h possible"),
    ],
)
def test_a_whole_row_takes_every_column(body, end):
    assert ends(builds(function(body), TRIGGER.format("FOR EACH ROW"))) == {end}


def test_a_transition_table_is_the_triggers_table():
    trigger = TRIGGER.format("REFERENCING NEW TABLE AS fresh FOR EACH STATEMENT")
    assert ends(builds(function("INSERT INTO h (who) SELECT user_id FROM fresh"), trigger)) == {"h.who value"}


def test_a_function_that_no_trigger_runs_feeds_nothing():
    assert ends(builds(function(COPY))) == set()
    assert ends(builds(function(COPY), TRIGGER.format("FOR EACH ROW") + "DROP TRIGGER t ON sales.orders;")) == set()


def test_a_rule_and_a_mysql_trigger_hold_their_own_statements():
    assert ends(builds(f"CREATE RULE r AS ON INSERT TO sales.orders DO ALSO {COPY};")) == {"h.who value"}
    for body in (COPY, f"BEGIN {COPY}; END"):
        trigger = f"CREATE TRIGGER t AFTER INSERT ON sales.orders FOR EACH ROW {body};"
        assert ends(builds(trigger, dialect="mysql")) == {"h.who value"}


def test_a_column_that_is_generated_or_set_by_a_trigger_is_followed_in_a_derived_table():
    files = [
        "CREATE TABLE m (a int, b int GENERATED ALWAYS AS (a + 1) STORED, c int, d int);",
        "INSERT INTO m (a, d) SELECT user_id, amount FROM sales.orders;",
        function("NEW.c := NEW.a * 2") + "CREATE TRIGGER t BEFORE INSERT ON m FOR EACH ROW EXECUTE FUNCTION f();",
    ]
    assert (ends(builds(*files)), ends(builds(*files), "amount")) == ({f"m.{c} value" for c in "abc"}, {"m.d value"})
