"""`forewarn validate DATABASE`."""

import json

import pytest
from click.testing import CliRunner

from governance.cli import main
from governance.cli.validate import command
from governance.cli.validate_tables import check_tables
from governance.engine.quality.exports import export
from tests.engine.quality.support import ORDERS, contract, document, field
from tests.support.postgres import read_database

TABLE = "CREATE TABLE orders (id int, name text, total_cents int); INSERT INTO orders VALUES (1, 'a', 1), (2, 'b', 5)"
FRESH = [{"property": "latency", "value": 1, "unit": "h", "element": "orders.at"}]


@pytest.fixture
def validate(pg, tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(text, *options):
        (tmp_path / "orders.yaml").write_text(text)
        arguments = [pg.address, "--contract", str(tmp_path / "orders.yaml"), "--json", *options]
        done = CliRunner().invoke(command, arguments)
        return done, json.loads(done.stdout or "{}")

    pg.execute(TABLE)
    return run


def sql_rule(query):
    return document(ORDERS, {"quality": [{"type": "sql", "name": "rule", "query": query, "mustBe": 0}]})


def broken(report):
    return [(each["field"], each["rule"], each["rows"]) for each in report["violations"]]


def test_a_clean_table_passes_and_a_bad_row_fails_it(validate, pg):
    done, report = validate(document(ORDERS))
    assert (done.exit_code, report["verdict"], report["rows"], done.stderr) == (0, "passed", 2, "")

    pg.execute("INSERT INTO orders VALUES (2, 'c', -1)")
    done, report = validate(document(ORDERS))
    assert (done.exit_code, report["valid"], report["quarantined"]) == (1, 2, 1)
    assert broken(report) == [("orders.total_cents", "minimum", 1), ("orders.id", "primaryKey", 1)]
    assert validate(document(ORDERS), "--tolerate", "50%")[0].exit_code == 0


def test_a_missing_or_undeclared_column_is_judged_as_in_a_file(validate, pg):
    pg.execute("ALTER TABLE orders RENAME total_cents TO total; ALTER TABLE orders DROP name")
    done, report = validate(document(ORDERS))
    assert broken(report) == [("orders.total_cents", "missingColumn", 2), ("orders.total", "undeclared", 2)]
    assert "name is in the contract, but not in the data" in done.stderr


def test_a_namesake_in_another_schema_is_not_the_table(validate):
    done, _ = validate(document(ORDERS, servers=[{"server": "production", "type": "postgres", "schema": "sales"}]))
    assert "sees no table sales.orders. It sees public.orders." in str(done.exception)


def test_a_table_is_found_in_a_schema_that_other_databases_take_for_their_default(validate, pg):
    pg.execute("CREATE SCHEMA main; ALTER TABLE orders SET SCHEMA main")
    report = validate(document(ORDERS, servers=[{"server": "production", "type": "postgres", "schema": "main"}]))[1]
    assert (report["verdict"], report["rows"]) == ("passed", 2)


def test_every_table_is_checked_with_its_foreign_keys_and_a_missing_one_is_undecided(validate, pg):
    pg.execute("CREATE TABLE lines AS SELECT 1 AS order_id UNION SELECT 2")
    link = field("integer", "order_id", relationships=[{"to": "orders.id"}])
    tables = [
        {"name": name, "properties": fields}
        for name, fields in (("orders", ORDERS), ("lines", [link]), ("gone", ORDERS))
    ]
    done, report = validate(document(ORDERS, schema=tables))
    assert (done.exit_code, report["rows"], broken(report)) == (2, 4, [("gone", "missingTable", 0)])
    assert [each["verdict"] for each in report["tables"]] == ["passed", "passed", "undecided"]

    pg.execute("INSERT INTO lines VALUES (3)")
    done, report = validate(document(ORDERS, schema=tables), "--table", "lines")
    assert (done.exit_code, broken(report)) == (1, [("lines.order_id", "foreignKey", 1)])


@pytest.mark.parametrize(
    ("query", "verdict"),
    [
        ("SELECT count(*) FROM {object} WHERE name LIKE 'z%';", "passed"),
        ("SELECT count(*) FROM orders WHERE orders.total_cents > 2", "failed"),
        ("WITH gone AS (DELETE FROM orders RETURNING 1) SELECT 0", "incomplete"),
        ("SELECT 0 UNION ALL SELECT generate_series(1, 1e12)", "incomplete"),
        ("SELECT 0; DELETE FROM orders", "incomplete"),
        ("SELECT nextval('numbers') - 1", "undecided"),
        ("SELECT 0 FROM pg_sleep(30)", "undecided"),
    ],
)
def test_a_sql_rule_only_reads_and_has_a_time_limit(validate, pg, query, verdict):
    pg.execute("CREATE SEQUENCE numbers")
    seconds = "0.2" if "sleep" in query else "30"
    assert validate(sql_rule(query), "--sql-seconds", seconds)[1]["verdict"] == verdict
    assert pg.execute("SELECT count(*), nextval('numbers') FROM orders").fetchall() == [(2, 1)]


def test_what_cannot_be_checked_there_makes_it_incomplete(validate):
    report = validate(document([*ORDERS[::2], field("string", "name", {"pattern": r"^\p{Lu}"})]))[1]
    assert (report["verdict"], [each["rule"] for each in report["not_run"]]) == ("incomplete", ["pattern"])


def test_rows_that_a_policy_hides_make_it_incomplete(pg, postgres):
    pg.execute(f"{TABLE}; ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY one ON orders USING (id = 1)")
    pg.execute("CREATE ROLE sees_one LOGIN; GRANT SELECT ON orders TO sees_one")
    [result] = check_tables(postgres.url(pg.info.dbname, "sees_one"), contract(), {"tolerate": "0"})
    assert (result.rows, result.verdict) == (1, "incomplete")


def test_the_newest_row_is_valid_and_not_in_the_future_and_the_fingerprint_follows_the_data(validate, pg):
    pg.execute("ALTER TABLE orders ADD at timestamptz DEFAULT '2020-01-01T12:00:00Z'")
    pg.execute("INSERT INTO orders VALUES (3, 'bad', -1, '2020-02-02'), (4, 'ahead', 1, '2999-01-01')")
    text = document([*ORDERS, field("timestamp", "at")], slaProperties=FRESH)
    first, again = validate(text)[1], validate(text)[1]
    pg.execute("INSERT INTO orders VALUES (5, 'e', 1)")
    assert first["newest"] == "2020-01-01T12:00:00Z"
    assert first["fingerprint"] == again["fingerprint"] != validate(text)[1]["fingerprint"]


def test_a_promise_of_volume_is_given_the_valid_rows_of_the_latest_load(validate, pg):
    pg.execute("ALTER TABLE orders ADD at timestamptz DEFAULT '2020-01-01T12:00:00Z'")
    pg.execute("INSERT INTO orders VALUES (3, 'bad', -1, '2020-01-02T12:00:00Z'), (4, 'd', 1, '2020-01-02T12:00:00Z')")
    fields, volume = [*ORDERS, field("timestamp", "at")], {"property": "volume", "value": 2, "unit": "rows"}

    assert validate(document(fields, slaProperties=[*FRESH, volume]))[1]["loaded"] == 1
    assert "loaded" not in validate(document(fields, slaProperties=FRESH))[1]


def test_a_table_keeps_the_contract_that_was_read_from_it(pg):
    pg.execute("CREATE TYPE mood AS ENUM ('ok'); CREATE TYPE pair AS (a int, b date); CREATE DOMAIN few AS int")
    pg.execute(
        """CREATE TABLE orders AS SELECT 1234.5::money AS m, 'ok'::mood AS e, ROW(1, '2020-01-01')::pair AS c, 1::few,
        0.1::real AS r, 1e300::float8 AS d, 'a'::char(4) AS ch, '\\xff'::bytea, 'infinity'::date, '10:00+02'::timetz,
        '1 day'::interval, gen_random_uuid(), '[1]'::jsonb, '{1,NULL}'::int[] AS list, '1.2.3.4'::inet, 1 AS "A b" """
    )
    promise = read_database(pg.address)
    [result] = check_tables(pg.address, promise, {"tolerate": "0"})
    pg.execute(export(promise, "quarantine-sql").text)

    assert (result.valid, result.violations) == (1, ())
    assert pg.execute("SELECT count(*) FROM orders_valid").fetchall() == [(1,)]


@pytest.mark.parametrize(
    "arguments",
    [
        ["postgresql://me:hunter//2@127.0.0.1:1/shop", "--contract", "orders.yaml"],
        ["jdbc:postgresql://me:hunter2@127.0.0.1:1/shop", "--contract", "orders.yaml"],
        ["postgresql:/me:hunter//2@127.0.0.1:1/shop", "--contract", "orders.yaml"],
        ["me:hunter 2@127.0.0.1:1/shop", "--contract", "orders.yaml"],
        ["host=127.0.0.1 port=1 password=hunter2", "--contract", "orders.yaml"],
        ["orders.yaml", "--contract", "mysql://me:hunter2@127.0.0.1:1/shop"],
        ["orders.yaml", "--contract=mysql://me:hunter2@127.0.0.1:1/shop"],
        ["orders", "mysql://127.0.0.1:1/shop?user=me&password=hunter2", "--contract", "orders.yaml"],
    ],
)
def test_an_address_that_is_mistyped_or_misplaced_is_not_repeated_with_its_password(arguments, tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "orders.yaml").write_text(document(ORDERS))
    done = CliRunner().invoke(main, ["validate", *arguments])
    assert (done.exit_code, "Error: " in done.stderr, "hunter" in done.output) == (2, True, False), done.output


def test_a_name_that_holds_no_password_is_repeated_whole():
    assert "git:main@{1}" in CliRunner().invoke(main, ["lint", "git:main@{1}"]).output


def test_output_files_are_refused_with_what_to_do_instead(validate, tmp_path):
    done, _ = validate(document(ORDERS), "--quarantine", str(tmp_path / "bad.csv"))
    assert (done.exit_code, "--to quarantine-sql" in done.stderr) == (2, True)


@pytest.mark.slow
def test_a_table_of_five_hundred_columns_is_checked(pg):
    names = [f"c{at}" for at in range(500)]
    pg.execute(f"CREATE TABLE orders AS SELECT {', '.join(f'-1 AS {name}' for name in names)}")
    promise = contract([field("integer", name, {"minimum": 0}, required=True) for name in names])
    [result] = check_tables(pg.address, promise, {"tolerate": "0"})
    assert (result.quarantined, len(result.violations)) == (1, 500)
