"""Who reads and who writes every table, with or without a contract."""

import json
import random
from datetime import timedelta

import pytest

from governance.engine.usage import catalog_reports
from governance.engine.usage.catalog import Catalog, Location, Place
from governance.engine.usage.discovery.spells import MAX_SPELLS, Spell, folded, whole
from governance.engine.usage.discovery.tables import discover
from governance.engine.usage.schema import wire
from governance.engine.usage.schema.objects import written
from governance.engine.usage.schema.remembered import RememberedCatalog
from governance.engine.usage.schema.reports import Access, Relation, Report, TableUse
from governance.engine.usage.sql.analyser import Analyser
from tests.engine.usage.helpers import cases, generic, scan_one, shop
from tests.engine.usage.schema.helpers import NOW, START, Fails, csvlog

DUMP = """
    CREATE TABLE sales.orders (id int, amount int) PARTITION BY RANGE (id);
    CREATE TABLE sales.orders_1 PARTITION OF sales.orders FOR VALUES FROM (0) TO (10);
    CREATE TABLE sales.customers (id int);
    CREATE VIEW bi.big AS SELECT id FROM sales.orders WHERE amount > 9;
    CREATE VIEW bi.bigger AS SELECT count(*) FROM bi.big;
    CREATE FUNCTION bi.total() RETURNS int AS 'SELECT sum(amount) FROM sales.orders' LANGUAGE sql;
"""


def accesses(sql, dialect="postgres"):
    result = scan_one(generic(sql), Catalog([]), known=RememberedCatalog(), dialect=dialect)
    return " ".join(sorted(f"{use.access[0]}:{written(use.table)}" for use in result.table_uses))


def found(dump=None, listed=None, **statements):
    """`{"sales.orders": (["bi"], ["shop"])}`, for statements by login."""
    return {table.label: (sorted(table.readers), sorted(table.writers)) for table in tables(dump, listed, **statements)}


def tables(dump=None, listed=None, **statements):
    logs = [
        csvlog(queries, START + timedelta(hours=hour), login=login, session=f"{hour}.1")
        for hour, (login, queries) in enumerate(statements.items())
    ]
    catalog = RememberedCatalog()
    result = scan_one("".join(logs), Catalog([]), known=catalog, views=(dump,) if dump else ())
    report = catalog_reports.report_of([result], [], Catalog([]))
    report = wire.read_report(json.loads(json.dumps(wire.write_report(report))))
    catalog.add(report, batch="", homes=(), now=NOW)
    return discover(catalog, listed, report.table_uses, result.platform)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT a FROM s.t JOIN u ON t.a = u.a", "r:s.t r:u"),
        ("SELECT count(*) FROM t FOR UPDATE", "r:t"),
        ('SELECT 1 FROM "My Table", (SELECT 1 FROM u) x', "r:My Table r:u"),
        ("WITH t AS (SELECT 1 FROM u) SELECT * FROM t", "r:u"),
        ("WITH t AS (SELECT 1 FROM t) SELECT * FROM t", "r:t"),
        ("WITH RECURSIVE t AS (SELECT 1 UNION SELECT 1 FROM t) SELECT * FROM t", ""),
        ("SELECT extract(day FROM a), 'FROM x' FROM t -- JOIN y", "r:t"),
        ("SELECT * FROM pg_class, information_schema.tables, generate_series(1, 2)", ""),
        ("SELECT ml.predict(a) FROM ml.features", "r:ml.features"),
        ("INSERT INTO s.t (a) VALUES (1)", "w:s.t"),
        ("INSERT INTO t VALUES (1) ON CONFLICT (a) DO UPDATE SET a = 2", "w:t"),
        ("INSERT INTO t SELECT * FROM t JOIN u USING (a)", "r:t r:u w:t"),
        ("UPDATE t SET a = 1 WHERE b = 2", "w:t"),
        ("UPDATE ONLY t SET a = u.a FROM u WHERE u.b = t.b", "r:u w:t"),
        ("DELETE FROM t WHERE a = 1", "w:t"),
        ("DELETE FROM t AS x USING u, v WHERE x.a = u.a", "r:u r:v w:t"),
        ("MERGE INTO t USING u ON t.a = u.a WHEN MATCHED THEN UPDATE SET a = 1", "r:u w:t"),
        ("WITH old AS (DELETE FROM t RETURNING *) INSERT INTO u SELECT * FROM old", "w:t w:u"),
        ("COPY t (a) FROM STDIN", "w:t"),
        ("COPY t TO STDOUT", "r:t"),
        ("COPY (SELECT a FROM t) TO STDOUT", "r:t"),
        ("TRUNCATE TABLE t, s.u CASCADE", "w:s.u w:t"),
        ("CREATE TABLE t AS SELECT * FROM u", "r:u w:t"),
        ("SELECT * INTO t FROM u", "r:u w:t"),
        ("CREATE TEMP TABLE t AS SELECT * FROM u", "r:u s:t"),
        ("CREATE TABLE t (a int)", ""),
        ("CREATE VIEW v AS SELECT * FROM t", ""),
        ("REFRESH MATERIALIZED VIEW m", "w:m"),
        ("DECLARE c CURSOR FOR SELECT * FROM t", "r:t"),
        ("SET search_path = s; SELECT 1 FROM t", "r:s.t"),
    ],
)
def test_a_statement_shows_what_it_reads_and_writes(sql, expected):
    assert accesses(sql) == expected


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("mysql", "REPLACE INTO `s` . `t` ( `a` ) VALUES (...)", "w:s.t"),
        ("mysql", "INSERT IGNORE t VALUES (1) ON DUPLICATE KEY UPDATE a = 1", "w:t"),
        ("mysql", "DELETE x FROM t x JOIN u ON x.a = u.a", "r:u w:t"),
        ("mysql", "LOAD DATA INFILE 'f' INTO TABLE t", "w:t"),
        ("snowflake", "COPY INTO d.s.t FROM @stage", "w:d.s.t"),
        ("databricks", "INSERT OVERWRITE TABLE s.t SELECT * FROM s.u", "r:s.u w:s.t"),
        ("bigquery", "DELETE my-project.s.t WHERE a IN (SELECT a FROM `p.s.u`)", "r:p.s.u w:my-project.s.t"),
    ],
)
def test_each_platforms_writes_are_known(dialect, sql, expected):
    assert accesses(sql, dialect) == expected


def test_the_shortcut_for_flat_queries_notes_what_the_long_way_does(monkeypatch):
    queries = [case["sql"] for case in cases("queries.jsonl")]
    place = Place("postgres", "shop", ("sales",))
    quick = Analyser(shop(), RememberedCatalog())
    slow = Analyser(shop(), RememberedCatalog())
    monkeypatch.setattr(slow._flat, "reads", lambda *_: None)
    flat = [query for query in queries if quick._flat.reads(query, place) is not None]
    assert len(flat) > 10
    for query in flat:
        assert quick.analyse(query, place)[0].reads == slow.analyse(query, place)[0].reads, query


def test_a_scan_for_no_source_notes_nothing():
    assert scan_one(generic("SELECT 1 FROM t")).table_uses == ()


def test_a_database_with_no_contract_is_noted_beside_one_that_has():
    result = scan_one(csvlog(["SELECT 1 FROM t"], START, database="crm"), known=RememberedCatalog())
    assert [use.table for use in result.table_uses] == [Location("crm", "", "t")]


def test_a_query_that_failed_names_no_table():
    assert found(bi=["SELECT 1 FROM s.t", Fails("SELECT 1 FROM s.typo")]) == {"s.t": (["bi"], [])}


def test_the_most_shared_comes_first_and_what_nobody_reads_is_listed():
    read = ["SELECT id FROM sales.orders"]
    listed = found(DUMP, shop=["INSERT INTO sales.orders VALUES (1)"], bi=read, finance=read)
    assert next(iter(listed.items())) == ("sales.orders", (["bi", "finance"], ["shop"]))
    assert set(listed) == {"sales.orders", "sales.customers", "bi.big", "bi.bigger"}


@pytest.mark.parametrize("query", ["SELECT * FROM bi.bigger", "SELECT bi.total()"])
def test_a_read_through_a_view_or_function_counts_for_the_table_under_it(query):
    orders = next(table for table in tables(DUMP, bi=[query, query]) if table.label == "sales.orders")
    reader = orders.readers["bi"]
    assert (reader.statements, reader.through) == (2, (query.split()[-1].removesuffix("()"),))


def test_a_teams_own_function_in_a_schema_that_bigquery_has_too_is_followed():
    dump = DUMP.replace("bi.total", "ml.total") + "CREATE VIEW bi.scored AS SELECT ml.total();"
    assert found(dump, bi=["SELECT * FROM bi.scored"])["sales.orders"] == (["bi"], [])


def test_a_read_of_a_view_counts_for_that_view():
    assert found(DUMP, bi=["SELECT * FROM bi.big"])["bi.big"] == (["bi"], [])
    assert found(DUMP, bi=["SELECT * FROM bi.big"])["bi.bigger"] == ([], [])


def test_a_partition_counts_for_its_parent():
    listed = found(DUMP, bi=["SELECT 1 FROM sales.orders_1"], shop=["DELETE FROM sales.orders_1"])
    assert listed["sales.orders"] == (["bi"], ["shop"])


@pytest.mark.parametrize(
    ("schemas", "expected"),
    [("a", {"a.t"}), ("a public", {"public.t"}), ("bi public", {"bi.t"}), ("a b", {"a.t", "b.t"})],
)
def test_a_name_with_no_schema_is_settled_through_the_catalog(schemas, expected):
    dump = "".join(f"CREATE TABLE {schema}.t (a int);" for schema in schemas.split())
    assert {name for name, (readers, _) in found(dump, bi=["SELECT a FROM t"]).items() if readers} == expected


def test_with_no_dump_two_spellings_of_a_name_are_one_table():
    assert found(bi=["SELECT 1 FROM t"], etl=["SELECT 1 FROM s.t"]) == {"s.t": (["bi", "etl"], [])}


def test_temporary_and_dropped_tables_are_not_listed():
    work = ["CREATE TEMP TABLE scratch (a int)", "SELECT a FROM scratch", "SELECT a FROM s.old", "DROP TABLE s.old"]
    assert found(etl=work) == {}


def test_a_temporary_table_is_not_put_in_the_sessions_schema_and_hides_no_shared_namesake():
    work = ["SET search_path = s", "CREATE TEMP TABLE t AS SELECT 1 AS a", "SELECT a FROM t"]
    assert found(etl=work) == {}
    assert "bi" in found(etl=work, bi=["SELECT a FROM s.t"])["s.t"][0]


@pytest.mark.parametrize("path", ["", "SET search_path = s"])
def test_a_temporary_table_hides_no_real_one_that_only_one_login_uses(path):
    work = [*filter(None, [path]), "CREATE TEMP TABLE t AS SELECT 1 AS a", "SELECT a FROM t"]
    assert "etl" in found(etl=[*work, "INSERT INTO real.t SELECT 1"])["real.t"][1]
    assert "bi" in found(etl=work, bi=["SELECT a FROM other.t"])["other.t"][0]
    assert ["bi" in readers for readers, _ in found(etl=work, bi=["SELECT a FROM t"]).values()] == [True]
    assert found(etl=[*work, "DROP TABLE t"]) == {}


def test_on_postgresql_tables_that_differ_in_letter_case_have_their_own_logins():
    listed = [Relation("shop", "s", name, "table") for name in ("Orders", "orders")]
    statements = {
        "orm": ['SELECT a FROM s."Orders"', 'TRUNCATE s."Orders"'],
        "bi": ['SELECT "Total" FROM s.ORDERS'],
        "both": ['SELECT 1 FROM s."Orders" JOIN s.orders USING (id)'],
    }
    assert found(None, listed, **statements) == {
        "s.Orders": (["both", "orm"], ["orm"]),
        "s.orders": (["bi", "both"], []),
    }


def test_in_mysql_a_name_in_backticks_is_one_name():
    assert accesses("SELECT 1 FROM s.`a.b`, s.`c``d`", "mysql") == "r:s.a.b r:s.c`d"


def test_a_table_that_is_built_under_another_name_keeps_its_writer():
    build = ["CREATE TABLE m.t__tmp AS SELECT 1", "ALTER TABLE m.t__tmp RENAME TO t"]
    assert found(dbt=build, bi=["SELECT * FROM m.t"]) == {"m.t": (["bi"], ["dbt"])}


def test_a_connections_list_says_what_there_is_and_how_it_is_spelled():
    listed = [Relation("shop", "Sales", "Orders", "table"), Relation("shop", "fw", "governance_deprecation", "table")]
    assert found(DUMP, listed, bi=['SELECT 1 FROM "Sales"."Orders", gone']) == {"Sales.Orders": (["bi"], [])}


@pytest.mark.parametrize(
    ("statements", "is_shared"),
    [
        ({"a": ["SELECT 1 FROM t", "DELETE FROM t"]}, False),
        ({"a": ["DELETE FROM t"], "b": ["DELETE FROM t"]}, False),
        ({"a": ["SELECT 1 FROM t"], "b": ["DELETE FROM t"]}, True),
        ({"a": ["SELECT 1 FROM t"], "b": ["SELECT 1 FROM t"]}, True),
    ],
)
def test_a_table_is_shared_once_it_has_a_reader_and_a_second_login(statements, is_shared):
    assert [table.is_shared for table in tables(**statements)] == [is_shared]


def test_a_large_report_goes_in_parts_that_hold_all_of_it(monkeypatch):
    monkeypatch.setattr(catalog_reports, "MAX_TABLE_USES", 2)
    uses = [TableUse(Location("", "", f"t{number}"), "bi", Access.READ, 1, START, START) for number in range(5)]
    parts = list(catalog_reports.parts(Report(table_uses=uses, relations=[])))
    assert [use for part in parts for use in part.table_uses] == uses
    assert [part.relations for part in parts] == [[], None, None]


@pytest.mark.parametrize("seed", range(20))
def test_counts_stay_exact_however_often_each_import_is_sent(seed):
    chance = random.Random(seed)
    imports = [
        Spell(hour, hour + chance.choice([0, 0.5, 1]), chance.randint(1, 9), str(hour)) for hour in range(0, 160, 2)
    ]
    stored = []
    for sent, spell in enumerate(imports):
        stored = folded([*stored, spell, chance.choice(imports[: sent + 1])._replace(batch="again")])
    assert len(stored) <= MAX_SPELLS
    assert whole(stored).statements == sum(spell.statements for spell in imports)
