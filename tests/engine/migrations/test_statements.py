"""Each statement is replayed, harmless, a loss of values or a doubt."""

import pytest

from governance.engine.changes import compare
from tests.engine.migrations.helpers import doubts, script, tables, threatens

BASE = "CREATE TABLE t (id int NOT NULL, a varchar(10), b int); CREATE TABLE other (id int);\n"


def rules(change, dialect="postgres", base=BASE):
    return {each.rule for each in compare(script(base, dialect), script(base + change, dialect)).changes}


@pytest.mark.parametrize(
    ("dialect", "change"),
    [
        ("postgres", "CALL drop_legacy_columns()"),
        ("postgres", "SELECT tidy_up()"),
        ("postgres", "DO $$ BEGIN PERFORM tidy_up(); END $$"),
        ("postgres", "CREATE PROCEDURE p() AS $$ BEGIN CALL q(); END $$ LANGUAGE plpgsql; CALL p()"),
        ("postgres", "CREATE FUNCTION f() RETURNS void AS 'plpy.execute(x)' LANGUAGE plpython3u; SELECT f()"),
        ("postgres", "DO $$ DECLARE r record; BEGIN FOR r IN SELECT * FROM jobs LOOP EXECUTE r.sql; END LOOP; END $$"),
        ("postgres", "DO $$ BEGIN EXECUTE 'ALTER TABLE t ' || action; END $$"),
        ("postgres", "DO $$ BEGIN EXECUTE 'ALTER TABLE t DROP CONSTRAINT ' || name; END $$"),
        ("postgres", "DO $$ BEGIN EXECUTE format('DROP TYPE %I CASCADE', name); END $$"),
        ("postgres", "DO $$ BEGIN UPDATE pg_catalog.pg_attribute SET attnotnull = false; END $$"),
        ("postgres", "\\ir more.sql"),
        ("postgres", "DROP OWNED BY app"),
        ("postgres", "ALTER TABLE t ADD c citext; DROP EXTENSION citext CASCADE"),
        ("postgres", "ALTER TABLE t DROP CONSTRAINT made_elsewhere"),
        ("postgres", "ALTER TABLE t DROP a; ROLLBACK"),
        ("mysql", "CALL drop_legacy_columns"),
        ("mysql", "SELECT sql_text INTO @s FROM jobs; PREPARE s FROM @s; EXECUTE s"),
        ("mysql", "source more.sql"),
        ("mysql", "ALTER TABLE t ENGINE=BLACKHOLE"),
        ("tsql", "ALTER TABLE t ALTER COLUMN id int NULL IF @x = 1 ALTER TABLE t ALTER COLUMN id int NOT NULL"),
        ("tsql", "EXEC dbo.drop_legacy_columns"),
        ("tsql", "DECLARE @rc int EXEC @rc = dbo.tidy"),
        ("tsql", "EXEC sp_rename @old, 'c', 'COLUMN'"),
        ("tsql", "EXEC sp_executesql @made_elsewhere"),
        ("oracle", "BEGIN tidy_up; END;"),
    ],
)
def test_what_may_do_anything_is_a_doubt_that_reaches_the_table(dialect, change):
    assert threatens(script(BASE + change, dialect), "t")
    assert "not-understood" in rules(change, dialect)


@pytest.mark.parametrize(
    ("dialect", "change"),
    [
        ("postgres", "ALTER TABLE legacy DROP a"),
        ("postgres", "DROP VIEW legacy"),
        ("postgres", "DROP TYPE legacy"),
        ("postgres", "DROP INDEX legacy"),
        ("postgres", "DO $$ BEGIN EXECUTE format('ALTER TABLE %I.other DROP id', tenant); END $$"),
        ("postgres", "CREATE PROCEDURE p() AS $$ ALTER TABLE other DROP id $$ LANGUAGE sql; CALL p()"),
        ("postgres", "ALTER TABLE other ADD c citext; DROP EXTENSION citext CASCADE"),
        ("mysql", "SET @s = IF(1, 'ALTER TABLE t ADD c int', 'SELECT 1'); PREPARE s FROM @s; EXECUTE s"),
    ],
)
def test_a_doubt_is_as_narrow_as_the_facts_allow(dialect, change):
    contract = script(BASE + change, dialect)
    assert (len(doubts(contract)), threatens(contract, "t")) == (1, False)


def test_altering_a_table_before_any_was_created_is_a_doubt():
    assert threatens(script("ALTER TABLE legacy DROP a;" + BASE), "legacy")


@pytest.mark.parametrize(
    ("dialect", "change"),
    [
        ("postgres", "SELECT setval('s', 1); SELECT pg_catalog.set_config('a', 'b', false); SELECT count(*) FROM t"),
        ("postgres", "CREATE PROCEDURE p() AS $$ UPDATE t SET b = 1 WHERE b IS NULL $$ LANGUAGE sql; CALL p()"),
        (
            "postgres",
            "CREATE FUNCTION f() RETURNS void AS 'DROP TABLE t' LANGUAGE sql; GRANT EXECUTE ON FUNCTION f() TO x",
        ),
        ("postgres", "UPDATE pg_index SET indisready = FALSE WHERE indrelid = 't'::regclass"),
        ("postgres", "DELETE FROM t WHERE b < 0; UPDATE t SET b = coalesce(b, 0); UPDATE t SET a = NULL WHERE a = ''"),
        ("postgres", "ALTER TABLE t ALTER a TYPE varchar(10) USING (a::text)::character varying"),
        ("postgres", "ALTER TABLE t ALTER b TYPE int USING CAST(b AS integer)"),
        ("postgres", "ALTER TABLE t RENAME a TO x; ALTER TABLE t RENAME x TO a; DROP TABLE IF EXISTS legacy"),
        ("postgres", "BEGIN; SAVEPOINT s; DROP TABLE t; ROLLBACK TO SAVEPOINT s; COMMIT"),
        ("postgres", "CREATE INDEX ON t (a, b); DROP INDEX t_a_b_idx"),
        ("postgres", "PREPARE p AS SELECT 1; EXECUTE p"),
        ("mysql", "CREATE TEMPORARY TABLE t (z int); DROP TEMPORARY TABLE t; DROP TEMPORARY TABLE IF EXISTS t"),
        ("tsql", "IF OBJECT_ID('legacy') IS NOT NULL DROP TABLE legacy\nEXEC sp_addextendedproperty 'a', 'b'"),
        ("tsql", "BEGIN TRAN\nALTER TABLE t DROP COLUMN a\nROLLBACK TRAN"),
        ("tsql", "ALTER TABLE t ALTER COLUMN b int WITH (ONLINE = ON) SET NOCOUNT ON; DBCC CHECKIDENT('t')"),
    ],
)
def test_a_harmless_statement_passes_with_no_fuss(dialect, change):
    assert (rules(change, dialect) - {"documentation-changed"}, doubts(script(BASE + change, dialect))) == (set(), [])


@pytest.mark.parametrize(
    ("dialect", "change"),
    [
        ("tsql", "BEGIN TRAN\nALTER TABLE t DROP COLUMN a\nIF @@ERROR <> 0 ROLLBACK\nCOMMIT"),
        ("tsql", "BEGIN TRY BEGIN TRAN ALTER TABLE t DROP COLUMN a END TRY BEGIN CATCH ROLLBACK END CATCH"),
        ("mysql", "START TRANSACTION; ALTER TABLE t DROP a; ROLLBACK"),
        ("postgres", "BEGIN; ALTER TABLE t DROP a; SAVEPOINT s; ALTER TABLE t ADD a text; ROLLBACK TO s; COMMIT"),
    ],
)
def test_a_rollback_that_is_not_sure_to_undo_a_drop_does_not_hide_it(dialect, change):
    assert "field-removed" in rules(change, dialect)


REBUILT = "CREATE TABLE n (id int NOT NULL, a varchar(10), b int); {}; DROP TABLE t; ALTER TABLE n RENAME TO t"


@pytest.mark.parametrize(
    ("dialect", "change", "columns"),
    [
        ("postgres", "ALTER TABLE t ADD b int, DROP b", ["b"]),
        ("postgres", "ALTER TABLE t ADD c int; ALTER TABLE t DROP b; ALTER TABLE t RENAME c TO b", ["b"]),
        ("postgres", "ALTER TABLE t ALTER a TYPE varchar(10) USING a::char(1)", ["a"]),
        ("postgres", "UPDATE t SET a = NULL, b = b * 100", ["a", "b"]),
        ("postgres", "TRUNCATE other, t", [""]),
        ("postgres", "DO $$ BEGIN DELETE FROM t; END $$", [""]),
        ("postgres", REBUILT.format("INSERT INTO n SELECT * FROM t WHERE b > 0"), [""]),
        ("postgres", REBUILT.format("INSERT INTO n (id, b) SELECT id, b FROM t"), ["a"]),
        ("postgres", "UPDATE t SET a = NULL;" + REBUILT.format("INSERT INTO n SELECT * FROM t"), ["a"]),
        ("snowflake", "CREATE OR REPLACE TABLE t (id int NOT NULL, a varchar(10), b int)", [""]),
        ("mysql", "CREATE TABLE n LIKE t; RENAME TABLE t TO old, n TO t; DROP TABLE old", [""]),
        ("tsql", "ALTER TABLE t DROP COLUMN b\nALTER TABLE t ADD b int", ["b"]),
    ],
)
def test_values_that_are_lost_under_the_same_shape_are_a_change_and_a_doubt(dialect, change, columns):
    found = doubts(script(BASE + change, dialect))
    assert [(each.column, each.line) for each in found if each.may_reach("t")] == [(name, 2) for name in columns]
    assert "values-lost" in rules(change, dialect)


@pytest.mark.parametrize(
    "change",
    [
        REBUILT.format("INSERT INTO n (id, b, a) SELECT id, b, t.a FROM t"),
        "ALTER TABLE t ADD c int; UPDATE t SET c = b; ALTER TABLE t DROP b; ALTER TABLE t RENAME c TO b",
    ],
)
def test_values_that_are_plainly_copied_are_not_lost(change):
    assert (doubts(script(BASE + change)), "values-lost" in rules(change)) == ([], False)


def test_a_loss_counts_once_and_a_second_one_counts_again():
    again = "ALTER TABLE t DROP b; ALTER TABLE t ADD b int;"
    assert rules("ALTER TABLE t ADD c int", base=BASE + again) == {"field-added"}
    assert rules(again, base=BASE + again) == {"values-lost"}


VIEWS = BASE + "CREATE VIEW v AS SELECT t.a, o.id FROM t JOIN other o ON true; CREATE VIEW w AS SELECT a FROM v;"


@pytest.mark.parametrize(
    ("dialect", "change", "gone"),
    [
        ("postgres", "DROP VIEW w", ["w"]),
        ("postgres", "ALTER VIEW w RENAME TO x", ["w"]),
        ("postgres", "DROP VIEW v CASCADE", ["v", "w"]),
        ("postgres", "DROP TABLE other CASCADE", ["v", "w"]),
        ("postgres", "ALTER TABLE t DROP id CASCADE; ALTER TABLE t RENAME a TO x", []),
        ("postgres", "DROP VIEW w; CREATE VIEW w AS SELECT a FROM v", []),
        ("mysql", "ALTER TABLE t RENAME COLUMN a TO x", ["v", "w"]),
        ("tsql", "EXEC sp_rename 'w', 'x'", ["w"]),
    ],
)
def test_a_view_that_goes_or_breaks_is_a_breaking_change(dialect, change, gone):
    changes = compare(script(VIEWS, dialect), script(VIEWS + change, dialect)).changes
    assert [(each.detail, each.grade) for each in changes if each.rule == "view-removed"] == [
        (n, "breaking") for n in gone
    ]


@pytest.mark.parametrize(
    ("change", "columns"),
    [
        ("CHANGE a b varchar(10), CHANGE b a int", "id b a"),
        ("RENAME COLUMN a TO b, RENAME COLUMN b TO a", "id b a"),
        ("ADD a text FIRST, CHANGE a c text", "a id c b"),
    ],
)
def test_mysql_gives_all_of_a_statements_new_names_at_once(change, columns):
    assert tables(script(f"{BASE}ALTER TABLE t {change}", "mysql"))["t"] == columns


def test_mysql_keeps_a_key_over_the_columns_that_are_left():
    assert "unique-added" in rules("ALTER TABLE t DROP b", "mysql", BASE + "ALTER TABLE t ADD UNIQUE (a, b);")


@pytest.mark.parametrize(
    ("dialect", "was", "now"), [("tsql", "decimal(18,2)", "decimal"), ("mysql", "char(3)", "char")]
)
def test_a_type_with_no_size_has_the_databases_own(dialect, was, now):
    old, new = (script(f"CREATE TABLE t (a {each})", dialect) for each in (was, now))
    assert compare(old, new).grade == "breaking"


def test_an_enum_label_that_is_used_again_loses_its_values_unless_it_is_given_back():
    base = BASE + "CREATE TYPE e AS ENUM ('x'); ALTER TABLE t ADD c e;"
    renamed = "ALTER TYPE e RENAME VALUE 'x' TO 'y';"
    assert "values-lost" in rules(renamed + "ALTER TYPE e ADD VALUE 'x'", base=base)
    assert rules(renamed + "ALTER TYPE e RENAME VALUE 'y' TO 'x'", base=base) == set()


def test_a_key_that_now_refuses_other_rows_is_a_change():
    base = BASE + "CREATE UNIQUE INDEX i ON t (a);"
    assert rules("DROP INDEX i; CREATE UNIQUE INDEX i ON t (a) NULLS NOT DISTINCT", base=base) == {"not-understood"}


@pytest.mark.parametrize(
    ("dialect", "change"),
    [
        ("postgres", "SELECT tidy(name) FROM jobs"),
        ("postgres", "SELECT cron.schedule('0 0 * * *', 'ALTER TABLE t DROP a')"),
        ("postgres", "\\! psql -f more.sql"),
        ("postgres", "\\echo tidying \\\\ ALTER TABLE t DROP a"),
        ("postgres", "DELETE FROM t AS old WHERE true RETURNING id"),
        ("postgres", "UPDATE t SET a = NULL WHERE a IS NOT NULL"),
        ("postgres", "UPDATE t SET b = round(100 * b)"),
        ("mysql", """SET @s = "ALTER TABLE t DROP a"; SET @other = 'SELECT 1'; PREPARE s FROM @s; EXECUTE s"""),
        ("tsql", "dbo.tidy"),
        ("tsql", ":setvar a b\n:r more.sql"),
    ],
)
def test_harm_that_is_written_in_a_roundabout_way_is_a_doubt(dialect, change):
    assert threatens(script(BASE + change, dialect), "t")


@pytest.mark.parametrize(
    ("dialect", "change"),
    [
        ("postgres", "ALTER PUBLICATION changes DROP TABLE t"),
        ("postgres", "DELETE FROM t USING other WHERE other.id = t.id; UPDATE t SET a = NULL WHERE b IS NOT NULL"),
        ("postgres", "SELECT max(id) FROM t; SELECT cron.schedule('0 0 * * *', 'VACUUM t')"),
        ("mysql", "CHECK TABLE t; ALTER TABLE t KEY_BLOCK_SIZE=8; DELETE FROM t LIMIT 1"),
        ("tsql", ":setvar a b\n:on error exit\nGO\nEXEC sp_recompile 't'"),
    ],
)
def test_upkeep_changes_nothing(dialect, change):
    assert rules(change, dialect) == set()


def test_cascade_is_a_doubt_only_while_a_function_has_namesakes():
    function = "CREATE FUNCTION f({}) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 1';"
    base = BASE + function.format("int") + "ALTER TABLE t ADD c int GENERATED ALWAYS AS (f(b)) STORED;"
    assert rules("DROP FUNCTION IF EXISTS f(int, int) CASCADE", base=base) == set()
    base += function.format("text, text")
    unsure = script(base + "DROP FUNCTION f(text, text) CASCADE")
    assert (tables(unsure)["t"], threatens(unsure, "t"), threatens(unsure, "other")) == ("id a b c", True, False)
    assert "field-removed" in rules("DROP FUNCTION f(text, text); DROP FUNCTION f(int) CASCADE", base=base)


def test_a_member_at_the_end_of_a_set_is_an_allowed_value():
    base = "CREATE TABLE t (s SET('a'));"
    assert rules("ALTER TABLE t MODIFY s SET('a','b')", "mysql", base) == {"allowed-value-added"}


@pytest.mark.parametrize("call", ["SELECT tidy()", "DO $$ BEGIN PERFORM tidy(); END $$"])
def test_a_function_loses_the_values_that_it_deletes_once_it_is_called(call):
    function = "CREATE FUNCTION tidy() RETURNS void LANGUAGE plpgsql AS $$ BEGIN DELETE FROM t; END $$;"
    assert (rules(function), rules(function + call)) == (set(), {"values-lost"})


def test_a_view_that_loses_a_column_breaks_unless_the_table_loses_it_too():
    base, again = BASE + "CREATE VIEW v AS SELECT * FROM t;", "DROP VIEW v; {} CREATE VIEW v AS SELECT id, a FROM t"
    assert "view-removed" in rules(again.format(""), base=base)
    assert "view-removed" not in rules(again.format("ALTER TABLE t DROP b;"), base=base)
    assert rules("CREATE VIEW w AS SELECT id FROM t", base=base) == set()


def test_rows_that_a_common_table_deletes_are_lost():
    move = "WITH moved AS (DELETE FROM t {} RETURNING id) INSERT INTO other SELECT id FROM moved"
    assert (rules(move.format("")), rules(move.format("WHERE b = 1"))) == ({"values-lost"}, set())


def test_a_local_search_path_ends_with_its_transaction():
    change = "BEGIN; SET LOCAL search_path = old; CREATE TABLE t (a int); COMMIT; ALTER TABLE t DROP a"
    assert tables(script(BASE + change))["t"] == "id b"


def test_a_remark_does_not_start_the_part_that_undoes_a_script():
    assert rules("-- !down stream readers know\nALTER TABLE t DROP a") == {"field-removed"}
