import pytest

from governance.engine.errors import InputError
from tests.engine.importers.helpers import at, diff, names, read, verdict
from tests.engine.importers.samples import SQL

BASE = "CREATE TABLE t (id int NOT NULL, a varchar(10), b int);\n"

# A dialect, a script that follows BASE, and the one statement that makes the same table.
REPLAYS = [
    ("postgres", "ALTER TABLE ONLY public.t DROP a, ADD COLUMN IF NOT EXISTS c text", "id int NOT NULL, b int, c text"),
    (
        "postgres",
        "ALTER TABLE t ALTER a TYPE text USING a::text, ALTER b SET NOT NULL",
        "id int NOT NULL, a text, b int NOT NULL",
    ),
    (
        "postgres",
        "ALTER TABLE t ADD UNIQUE (a); ALTER TABLE t DROP CONSTRAINT t_a_key",
        "id int NOT NULL, a varchar(10), b int",
    ),
    (
        "postgres",
        "CREATE UNIQUE INDEX i ON t (id); ALTER TABLE t ADD PRIMARY KEY USING INDEX i",
        "id int PRIMARY KEY, a varchar(10), b int",
    ),
    ("postgres", "CREATE UNIQUE INDEX i ON t (a); DROP INDEX IF EXISTS i", "id int NOT NULL, a varchar(10), b int"),
    (
        "postgres",
        "ALTER TABLE t ADD UNIQUE (a, b); ALTER TABLE t DROP COLUMN b CASCADE",
        "id int NOT NULL, a varchar(10)",
    ),
    (
        "postgres",
        "ALTER TABLE t ADD CHECK (b > 1) NOT VALID; ALTER TABLE t RENAME b TO c",
        "id int NOT NULL, a varchar(10), c int CHECK (1 < c)",
    ),
    ("postgres", "DROP TABLE t; CREATE TABLE t (z int); CREATE TEMP TABLE u (y int)", "z int"),
    (
        "postgres",
        "CREATE TYPE e AS ENUM ('x'); ALTER TABLE t ADD c e; DROP TYPE e CASCADE",
        "id int NOT NULL, a varchar(10), b int",
    ),
    (
        "mysql",
        "ALTER TABLE `t` MODIFY id bigint, CHANGE a c text NOT NULL AFTER b, ALGORITHM=COPY",
        "id bigint, b int, c text NOT NULL",
    ),
    (
        "mysql",
        "ALTER TABLE t ADD UNIQUE KEY k (a), ADD INDEX j (b); ALTER TABLE t DROP INDEX k, DROP KEY j",
        "id int NOT NULL, a varchar(10), b int",
    ),
    (
        "tsql",
        "ALTER TABLE dbo.t DROP COLUMN a, b ALTER TABLE t ADD c bit NOT NULL, d int",
        "id int NOT NULL, c bit NOT NULL, d int",
    ),
    (
        "tsql",
        "GO\nEXEC sp_rename 'dbo.t.a', 'c', 'COLUMN'\nALTER TABLE t ALTER COLUMN id bigint",
        "id bigint, c varchar(10), b int",
    ),
    ("tsql", "IF COL_LENGTH('t', 'a') IS NOT NULL BEGIN ALTER TABLE t DROP COLUMN a END", "id int NOT NULL, b int"),
    ("tsql", "ALTER TABLE t ADD CONSTRAINT d DEFAULT ((1)) FOR b", "id int NOT NULL, a varchar(10), b int DEFAULT 1"),
    (
        "oracle",
        "ALTER TABLE T MODIFY (a VARCHAR2(5) NOT NULL, id NULL); ALTER TABLE t DROP (b)",
        "id int, a varchar2(5) NOT NULL",
    ),
    (
        "snowflake",
        'ALTER TABLE t DROP COLUMN "A"; ALTER TABLE t ALTER b SET DATA TYPE float',
        "id int NOT NULL, b float",
    ),
    (
        "bigquery",
        "ALTER TABLE t ADD COLUMN s STRUCT<x INT64, y ARRAY<STRING>>, DROP COLUMN a",
        "id int NOT NULL, b int, s STRUCT<x INT64, y ARRAY<STRING>>",
    ),
    (
        "databricks",
        "ALTER TABLE t ADD COLUMNS (s struct<x:int>, s.y int); ALTER TABLE t DROP COLUMNS (a, s.x)",
        "id int NOT NULL, b int, s struct<y:int>",
    ),
    (
        "clickhouse",
        "ALTER TABLE t ON CLUSTER c MODIFY COLUMN b Nullable(Int64), DROP COLUMN a",
        "id int, b Nullable(Int64)",
    ),
    (
        "postgres",
        "ALTER TABLE t ADD partition int, ADD key int; ALTER TABLE t DROP key",
        "id int NOT NULL, a varchar(10), b int, partition int",
    ),
    (
        "tsql",
        "ALTER TABLE t ADD c int, engine int UPDATE t SET c = 1",
        "id int NOT NULL, a varchar(10), b int, c int, engine int",
    ),
    ("snowflake", "CREATE OR REPLACE TRANSIENT TABLE t CLUSTER BY (z) (z int)", "z int"),
    (
        "sqlite",
        "CREATE TABLE n (id int); INSERT INTO n SELECT id FROM t; DROP TABLE t; ALTER TABLE n RENAME TO t",
        "id int",
    ),
]


@pytest.mark.parametrize(("dialect", "script", "columns"), REPLAYS)
def test_a_script_leaves_the_table_that_one_statement_would_make(dialect, script, columns):
    found = diff(BASE + script, f"CREATE TABLE t ({columns})", dialect=dialect)
    assert [change.message for change in found.changes if "renamedFrom" not in change.detail] == []


@pytest.mark.parametrize(
    "script",
    [
        "ALTER TABLE t FROBNICATE a",
        "ALTER TABLE t DROP COLUMN missing",
        "ALTER TABLE t DROP CONSTRAINT unheard_of",
        "ALTER TABLE elsewhere DROP COLUMN a",
        "ALTR TABLE t DROP COLUMN a",
        "CALL reshape()",
        "DO $$ BEGIN EXECUTE 'ALTER ' || 'TABLE t DROP a'; END $$",
        "CREATE FUNCTION f() RETURNS void AS $$ ALTER TABLE t DROP a $$ LANGUAGE sql; SELECT f()",
        "\\i more.sql",
        "{% include 'more.sql' %}",
        "DROP OWNED BY app",
    ],
)
def test_a_statement_that_is_not_understood_is_warned_of_and_never_safe(script):
    found = diff(BASE, BASE + script)
    assert found.grade == "risky"
    assert any("Line 2" in warning and "Not understood" in warning for warning in found.warnings)


@pytest.mark.parametrize(
    "script",
    [
        "GRANT SELECT, ALTER ON t TO x; INSERT INTO t VALUES (1, 'DROP TABLE t;', 2); -- don't; DROP TABLE t",
        "CREATE FUNCTION f() RETURNS void AS $x$ BEGIN DROP TABLE t; END $x$ LANGUAGE plpgsql",
        "COPY t FROM stdin;\n1\tit's\t2\n\\.\nALTER TABLE t OWNER TO x",
        "CREATE VIEW v AS SELECT id FROM t; CREATE SEQUENCE s; ALTER TABLE s OWNER TO x",
        "/* outer /* inner */ DROP TABLE t; */ CREATE TABLE t_2026 PARTITION OF t FOR VALUES IN (1)",
    ],
)
def test_statements_that_leave_tables_alone_are_no_change(script):
    assert diff(BASE, BASE + script).changes == ()


def test_a_drop_inside_a_conditional_block_is_taken_to_run():
    block = "DO $$ BEGIN IF EXISTS (SELECT 1) THEN ALTER TABLE t DROP COLUMN a; END IF; END $$"
    assert "field-removed" in {change.rule for change in diff(BASE, BASE + block).changes}


def test_a_table_made_by_a_query_has_the_columns_that_it_selects():
    made = read(BASE + "CREATE TABLE u AS SELECT t.a AS c, b, sum(id) AS total FROM t").tables[1]
    assert [(each.name, each.physical_type) for each in made.fields] == [
        ("c", "varchar(10)"),
        ("b", "int"),
        ("total", ""),
    ]


def test_a_changed_view_is_risky():
    assert (
        diff(BASE + "CREATE VIEW v AS SELECT a, b FROM t", BASE + "CREATE VIEW v AS SELECT b, a FROM t").grade
        == "risky"
    )


def test_keys_checks_domains_and_comments_reach_their_columns():
    contract = read(SQL)
    assert at(contract, "orders.state").allowed_values == ("open", "paid")
    assert at(contract, "orders.channel").allowed_values == ("web", "shop")
    assert at(contract, "orders.total").limits.minimum.value == 0
    assert at(contract, "orders.code").limits.max_length == 8
    assert at(contract, "orders.customer_id").references == ("customers.id",)
    assert at(contract, "orders.placed_at").unique
    assert at(contract, "orders.note").description == "Café notes; free text"
    assert at(contract, "orders").unique_keys == (("channel", "code"),)
    assert contract.warnings == ()


def test_namesakes_in_two_schemas_are_two_tables():
    assert at(read(SQL), "archive_orders").stored_name == "archive.orders"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("ALTER TYPE state ADD VALUE 'void'", "risky readers"),
        ("ALTER TYPE state RENAME VALUE 'paid' TO 'settled'", "breaking readers writers"),
        ("ALTER TYPE point2 DROP ATTRIBUTE y", "breaking readers"),
        ("ALTER DOMAIN cents ADD CHECK (VALUE < 9)", "breaking writers"),
        ("ALTER TABLE customers SET SCHEMA archive", "breaking readers writers"),
        ("ALTER TABLE orders ADD CHECK (rate < line)", "risky readers writers"),
        ("ALTER TABLE orders DROP CONSTRAINT orders_channel_check", "risky readers"),
        ("DROP SCHEMA archive CASCADE", "breaking readers"),
    ],
)
def test_a_change_made_from_outside_the_table_is_graded(script, expected):
    assert verdict(diff(SQL, SQL + script)) == expected


def test_a_table_in_another_database_is_another_table():
    assert diff("CREATE TABLE a.s.t (x int)", "CREATE TABLE b.s.t (x int)", dialect="snowflake").grade == "breaking"


def test_a_column_renamed_twice_is_still_a_rename():
    found = diff(BASE, BASE + "ALTER TABLE t RENAME a TO x; ALTER TABLE t RENAME x TO y")
    assert [(change.rule, change.new_path) for change in found.changes] == [("field-renamed", ("t", "y"))]


@pytest.mark.parametrize(
    ("dialect", "old", "new", "grade"),
    [
        ("postgres", "UserId", "userid", "none"),
        ("snowflake", "user_id", '"USER_ID"', "none"),
        ("snowflake", "user_id", '"user_id"', "breaking"),
        ("mysql", "UserId", "`userid`", "none"),
        ("tsql", "UserId", "[USERID]", "none"),
        ("clickhouse", "UserId", "userid", "breaking"),
    ],
)
def test_names_are_the_same_where_the_database_takes_them_to_be(dialect, old, new, grade):
    assert diff(f"CREATE TABLE t ({old} int)", f"CREATE TABLE t ({new} int)", dialect=dialect).grade == grade


def test_a_mysql_dump_is_recognised_and_read():
    contract = read("""/*!40101 SET NAMES utf8 */;
DROP TABLE IF EXISTS `t`;
CREATE TABLE `t` (
  `id` int(11) unsigned NOT NULL AUTO_INCREMENT, # the key
  `key` enum('a','b') DEFAULT 'a' COMMENT 'it\\'s', `n` int DEFAULT '0',
  PRIMARY KEY (`id`) USING BTREE, KEY `by_n` (`n`), FULLTEXT KEY `f` (`key`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COMMENT='Things';
/*!40000 ALTER TABLE `t` DISABLE KEYS */;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER=`root`@`%`*/ /*!50003 TRIGGER x BEFORE INSERT ON t
FOR EACH ROW BEGIN SET @a=1; END */;;
DELIMITER ;
""")
    assert (contract.dialect, names(contract.tables[0]), contract.warnings) == ("mysql", ["id", "key", "n"], ())
    assert (at(contract, "t.key").description, at(contract, "t.n").default) == ("it's", 0)


@pytest.mark.parametrize("schema", ["${schema}", "{{ env }}_raw", "$(Schema)", "&owner"])
def test_a_template_variable_stays_in_the_name(schema):
    assert read(f"CREATE TABLE {schema}.t (a int)").tables[0].stored_name == f"{schema}.t"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("SELECT 1", "No table"),
        ("\nCREATE TABLE t (a int", "Line 2: .*never closed"),
        ("CREATE TABLE t (a text DEFAULT 'x)", "never closed"),
        ("CREATE TABLE t (a int, a int)", "a is declared twice"),
        ("CREATE TABLE t (a int b int)", "comma"),
        ("CREATE TABLE t (a " + "array<" * 200 + "int" + ">" * 200 + ")", "nested too deeply"),
    ],
)
def test_bad_sql_is_refused_with_its_cause(script, cause):
    with pytest.raises(InputError, match=cause):
        read(script)
