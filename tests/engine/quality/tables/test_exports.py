import json
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
import sqlglot
from click.testing import CliRunner

from governance.cli.convert import command as convert
from governance.cli.validate_tables import check_tables
from governance.engine.errors import InputError
from governance.engine.quality import rules
from governance.engine.quality.checks import check
from governance.engine.quality.exports import CHECK_EXPORTS, VIEW_DIALECTS, export
from tests.engine.quality.support import ORDERS, contract, custom, document, field
from tests.engine.quality.tables.cases import case

HOSTILE = 'x\'"`\\; DROP TABLE orders; -- */ """ %s {0} $$ :a\n import os \\'
CUSTOMERS = {"name": "customers", "properties": [field("integer", "id", primaryKey=True)]}


def left_out(promise, to, dialect=None):
    return {(each.field, each.rule) for each in export(promise, to, dialect=dialect).left_out}


def with_customers(fields):
    written = json.loads(document(fields))
    return contract(fields, schema=[*written["schema"], CUSTOMERS])


@pytest.fixture(params=["postgres", "duckdb"])
def database(request):
    """A session, and its dialect."""
    return request.getfixturevalue("pg" if request.param == "postgres" else "duck"), request.param


def test_the_views_keep_every_column_and_check_foreign_keys(database):
    session, dialect = database
    buyer = field("integer", "buyer", relationships=[{"to": "customers.id"}])
    session.execute("CREATE TABLE customers (id int); INSERT INTO customers VALUES (1), (1), (NULL)")
    session.execute("CREATE TABLE orders (buyer bigint, other text)")
    session.execute("INSERT INTO orders VALUES (1, 'known'), (2, 'unknown'), (NULL, 'nobody')")
    for _ in range(2):  # it can be run again
        session.execute(export(with_customers([buyer]), "quarantine-sql", dialect=dialect).text)

    assert session.execute("SELECT * FROM orders_valid ORDER BY other").fetchall() == [(1, "known"), (None, "nobody")]
    assert session.execute("SELECT * FROM orders_quarantine").fetchall() == [
        (2, "unknown", "buyer is not in customers.id")
    ]


def test_the_databases_own_lists_are_looked_into(database):
    session, dialect = database
    tags = field("array", "tags", {"uniqueItems": True}, items=field("integer", "item", {"minimum": 0}))
    session.execute("CREATE TABLE orders (tags int[])")
    session.execute("INSERT INTO orders VALUES (ARRAY[1, 2]), (ARRAY[1, 1]), (ARRAY[2, -1]), (NULL)")
    session.execute(export(contract([tags]), "quarantine-sql", dialect=dialect).text)

    reasons = session.execute("SELECT violation_reason FROM orders_quarantine ORDER BY 1").fetchall()
    assert reasons == [("tags holds an item twice",), ("tags[] is below 0",)]


def hostile_contract():
    about = {"enum": [HOSTILE, "${x}"], "quality": [{"type": "text", "name": HOSTILE, "description": "For people."}]}
    options = {"pattern": re.escape(HOSTILE)}
    return contract([field("string", HOSTILE, options, unique=True, **about)], {"physicalName": "o'\"`; --"})


def test_hostile_names_and_values_stay_data_in_a_database(database):
    session, dialect = database
    column, marker = '"' + HOSTILE.replace('"', '""') + '"', "%s" if dialect == "postgres" else "?"
    session.execute(f"""CREATE TABLE "o'""`; --" ({column} text)""")
    session.execute(f"""INSERT INTO "o'""`; --" VALUES ({marker}), ('other')""", [HOSTILE])
    session.execute(export(hostile_contract(), "quarantine-sql", dialect=dialect).text)

    assert session.execute("""SELECT * FROM "o'""`; --_valid" """).fetchall() == [(HOSTILE,)]
    if dialect == "postgres":
        [result] = check_tables(session.address, hostile_contract(), {"tolerate": "0"})
        assert (result.valid, result.quarantined) == (1, 1)


@pytest.mark.parametrize("dialect", VIEW_DIALECTS)
def test_each_dialect_parses_as_two_views_that_hold_the_contracts_own_words(dialect):
    views = sqlglot.parse(export(hostile_contract(), "quarantine-sql", dialect=dialect).text, read=dialect)
    assert [view.this.name for view in views] == ["o'\"`; --_valid", "o'\"`; --_quarantine"]
    assert HOSTILE in {column.name for column in views[0].find_all(sqlglot.exp.Column)}
    for seed in range(3):
        views = sqlglot.parse(export(case(seed).contract, "quarantine-sql", dialect=dialect).text, read=dialect)
        assert [(view.kind, type(view.expression)) for view in views] == [("VIEW", sqlglot.exp.Select)] * 2


def test_databricks_is_given_no_variable_to_fill_in():
    assert "${" not in export(hostile_contract(), "quarantine-sql", dialect="databricks").text
    with pytest.raises(InputError, match="cannot be written in Databricks"):
        export(contract([field("string", "${spark.secret}")]), "dlt")


def test_two_views_whose_names_postgres_would_cut_to_one_are_refused():
    with pytest.raises(InputError, match="too long for PostgreSQL"):
        export(contract(ORDERS, {"physicalName": "é" * 31}), "quarantine-sql")


def test_a_long_name_that_postgres_cuts_and_still_tells_apart_is_used(pg):
    name = "o" * 60
    pg.execute(f"CREATE TABLE {name} AS SELECT 1 AS id, 'a' AS name, -1 AS total_cents")
    pg.execute(export(contract(ORDERS, {"physicalName": name}), "quarantine-sql").text)
    assert pg.execute(f"SELECT id FROM {name}_quarantine EXCEPT SELECT id FROM {name}_valid").fetchall() == [(1,)]


def test_a_view_that_the_contract_describes_is_never_replaced():
    tables = [{"name": name, "properties": ORDERS} for name in ("orders", "orders_valid")]
    with pytest.raises(InputError, match="orders_valid would replace another"):
        export(contract(schema=tables), "quarantine-sql", dialect="duckdb")


def test_a_column_named_like_the_reasons_is_kept_and_the_heading_says_where_they_are(database):
    session, dialect = database
    session.execute("CREATE TABLE orders AS SELECT 'own' AS violation_reason")
    text = export(contract([field("string", "violation_reason", enum=["a"])]), "quarantine-sql", dialect=dialect).text
    session.execute(text)

    found = session.execute("SELECT violation_reason, violation_reason2 FROM orders_quarantine").fetchall()
    assert found == [("own", "violation_reason is not one of a")]
    assert "its reasons are in violation_reason2" in text


def test_a_collation_that_ignores_case_changes_no_verdict(database):
    session, dialect = database
    if dialect == "postgres":
        session.execute("CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
    session.execute("CREATE TABLE orders (x text COLLATE nocase); INSERT INTO orders VALUES ('A'), ('a')")
    session.execute(
        export(contract([field("string", enum=["a"], unique=True)]), "quarantine-sql", dialect=dialect).text
    )

    assert session.execute("SELECT * FROM orders_quarantine").fetchall() == [("A", "x is not one of a")]


@pytest.mark.parametrize(
    ("to", "dialect"),
    [*(("quarantine-sql", each) for each in VIEW_DIALECTS), ("dlt", None), ("great-expectations", None)],
)
def test_a_rule_that_is_added_to_the_plan_is_named_until_it_is_written(monkeypatch, to, dialect):
    def new_rule(node, context):
        yield check(node, "newRule", "is new", f"{node.value.typed} IS NULL")

    monkeypatch.setattr("governance.engine.quality.plan.RULES", [*rules.RULES, new_rule])
    assert ("orders.name", "newRule") in left_out(contract(), to, dialect)


@pytest.mark.parametrize("to", CHECK_EXPORTS)
def test_what_is_left_out_is_named_in_the_file_and_on_standard_error(tmp_path, to):
    table = {"quality": [{"type": "sql", "name": "no orphans", "query": "SELECT 0", "mustBe": 0}]}
    (tmp_path / "orders.yaml").write_text(document(ORDERS, table))
    done = CliRunner().invoke(convert, [str(tmp_path / "orders.yaml"), "--to", to])

    assert (done.exit_code, "no orphans" in done.stdout) == (0, True)
    assert "warning: Not checked: orders, no orphans: It judges the data as a whole" in done.stderr


def test_only_what_a_dialect_lacks_is_left_out():
    fields = [field("string", "a", {"pattern": "^(?!x)"}), field("string", "b", {"pattern": r"^\p{L}+$"})]
    assert left_out(contract(fields), "quarantine-sql", "postgres") == {("orders.b", "pattern")}
    assert left_out(contract(fields), "quarantine-sql", "duckdb") == {("orders.a", "pattern")}
    assert left_out(contract(table={"customProperties": custom(closed=True)}), "dlt") == {("orders", "undeclared")}
    assert left_out(contract(), "quarantine-sql") == set()


def test_the_dialect_is_the_contracts_own_or_else_postgresql():
    on_bigquery = contract(servers=[{"server": "production", "type": "bigquery", "project": "p", "dataset": "sales"}])
    assert "SQL for BigQuery" in export(on_bigquery, "quarantine-sql").text
    assert "SQL for PostgreSQL" in export(contract(), "quarantine-sql").text
    with pytest.raises(InputError, match="no quarantine views for oracle"):
        export(contract(), "quarantine-sql", dialect="oracle")


def test_a_suite_is_for_one_table_and_names_the_others():
    assert ("customers", "table") in left_out(with_customers(ORDERS), "great-expectations")


@pytest.mark.slow
def test_the_server_can_export_and_measure_without_duckdb():
    script = "import sys; sys.modules['duckdb'] = None; import governance.engine.quality.tables.measuring; "
    script += "from governance.engine.quality.exports import dlt, great_expectations, views"
    subprocess.run([sys.executable, "-c", script], check=True)


class Frame:
    """Stands in for a Spark DataFrame: its SQL is translated, and run by DuckDB."""

    def __init__(self, relation):
        self.relation = relation

    def filter(self, condition):
        return Frame(self.relation.filter(in_duckdb(condition)))

    def drop(self, *names):
        return Frame(self.relation.select(f"* EXCLUDE ({', '.join(names)})")) if names else self


def in_duckdb(sql):
    return sqlglot.transpile(sql, "databricks", "duckdb")[0]


def run_pipeline(text, duck, monkeypatch):
    """The tables that it defines, and its expectations."""
    tables, expectations = {}, {}
    dlt = SimpleNamespace(
        table=lambda name, **_: lambda function: tables.setdefault(name, function),
        expect_all=lambda rules: lambda function: expectations.update(rules) or function,
        read=lambda name: tables[name](),
    )
    monkeypatch.setitem(sys.modules, "dlt", dlt)
    exec(
        compile(text, "pipeline.py", "exec"),
        {"spark": SimpleNamespace(sql=lambda sql: Frame(duck.sql(in_duckdb(sql))))},
    )
    return tables, expectations


def test_the_pipeline_splits_rows_and_its_expectations_count_them(duck, monkeypatch):
    duck.execute("CREATE TABLE orders (id int, name text, total_cents int)")
    duck.execute("INSERT INTO orders VALUES (1, 'a', 1), (1, 'a', 1), (2, NULL, -1), (3, 'c', NULL)")
    tables, expectations = run_pipeline(export(contract(), "dlt").text, duck, monkeypatch)

    assert tables["orders_valid"]().relation.fetchall() == [(1, "a", 1)]
    assert tables["orders_quarantine"]().relation.order("id").fetchall() == [
        (1, "a", 1, "id repeats an earlier row"),
        (2, None, -1, "total_cents is below 0"),
        (3, "c", None, "total_cents is required, but has no value"),
    ]
    kept = {name: len(tables["orders_checked"]().filter(rule).relation) for name, rule in expectations.items()}
    assert kept == {
        "orders.id required": 4,
        "orders.id primaryKey": 3,
        "orders.total_cents required": 3,
        "orders.total_cents minimum": 3,
    }


def test_hostile_names_and_values_stay_data_in_the_pipeline(duck, monkeypatch):
    tables, expectations = run_pipeline(export(hostile_contract(), "dlt").text, duck, monkeypatch)
    assert len(tables) == len(expectations) == 3
    assert all(re.fullmatch(r"\w+", name) for name in tables)
