"""PostgreSQL is the oracle for what a script leaves behind."""

import random
from contextlib import suppress

import psycopg
import pytest

from governance.engine.formats import load_schema
from tests.engine.migrations.helpers import doubts, write

BASE = """
CREATE SCHEMA k;
CREATE TYPE k.tide AS ENUM ('low', 'high');
CREATE DOMAIN deck AS k.tide;
CREATE TYPE spot AS (x int, tide k.tide);
CREATE SEQUENCE k.numbers;
CREATE FUNCTION k.twice(n int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 * 2';
CREATE FUNCTION level(tide k.tide) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 1';
CREATE TABLE ships (id serial PRIMARY KEY, name text NOT NULL, twice int);
CREATE TABLE calls (
    id int NOT NULL DEFAULT nextval('k.numbers'), ship int REFERENCES ships, tide k.tide, tides k.tide[], deck deck,
    spot spot, fee int, gross int GENERATED ALWAYS AS (k.twice(fee)) STORED, copy ships, n int DEFAULT k.twice(1),
    depth int GENERATED ALWAYS AS (level('low')) STORED
);
CREATE VIEW named AS SELECT c.id, s.name ship_name, count(*) OVER () AS calls FROM calls c, ships s;
CREATE VIEW doubled AS WITH d AS (SELECT k.twice(id) AS x, name FROM ships) SELECT * FROM d;
CREATE VIEW on_top AS SELECT n.*, lower(ship_name) FROM named n;
"""
PARTITIONED = """CREATE TABLE p (id int NOT NULL, a int) PARTITION BY LIST (id);
    CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1); CREATE TABLE p2 PARTITION OF p DEFAULT;"""
LONG = "a_table_with_a_name_that_is_rather_long_indeed"
COLUMNS = """
    SELECT relname, attname, attnotnull, atthasdef FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
    WHERE relkind IN ('r', 'p', 'v', 'm') AND NOT relispartition AND attnum > 0 AND NOT attisdropped
      AND relnamespace::regnamespace::text !~ '^pg_|^information' ORDER BY relname COLLATE "C", attnum
"""


def columns(contract):
    tables = sorted(contract.tables, key=lambda table: table.name)
    return [(table.name, each.name, each.required, each.has_default) for table in tables for each in table.fields]


@pytest.fixture(scope="module")
def database(postgres):
    with postgres.connect(postgres.create_database()) as connection:
        yield connection


@pytest.mark.parametrize(
    "change",
    [
        "",
        "DROP SCHEMA k CASCADE",
        "DROP TYPE k.tide CASCADE",
        "DROP DOMAIN deck CASCADE",
        "DROP FUNCTION k.twice CASCADE",
        "ALTER FUNCTION k.twice(int) RENAME TO again; DROP FUNCTION k.again(int) CASCADE",
        "ALTER TYPE k.tide SET SCHEMA public; DROP SCHEMA k CASCADE",
        "ALTER SCHEMA k RENAME TO j; DROP SCHEMA j CASCADE",
        "DROP SEQUENCE k.numbers, ships_id_seq CASCADE",
        "DROP TABLE ships CASCADE",
        "DROP VIEW named CASCADE",
        "ALTER TABLE calls DROP fee CASCADE",
        "ALTER TABLE ships DROP name CASCADE",
        "ALTER TABLE ships DROP twice CASCADE",
        "ALTER TABLE named RENAME TO listed; ALTER VIEW listed RENAME COLUMN calls TO total",
        "CREATE TABLE x (p, q) AS SELECT id, name FROM ships; SELECT * INTO y FROM on_top",
        "CREATE TABLE x AS SELECT s.*, c.fee::text FROM ships s JOIN (SELECT fee FROM calls) c ON true",
        "CREATE TEMP TABLE calls (z int); ALTER TABLE calls DROP z; ALTER TABLE public.calls DROP n",
        PARTITIONED + "ALTER TABLE p ADD b int; ALTER TABLE p DETACH PARTITION p1; DROP TABLE p",
        f"CREATE TABLE {LONG} ({LONG} int UNIQUE); ALTER TABLE {LONG} DROP CONSTRAINT {LONG[:29]}_{LONG[:29]}_key",
    ],
)
def test_a_replay_leaves_the_columns_that_postgresql_does(database, tmp_path, change):
    with database.transaction(force_rollback=True):
        database.execute(BASE + change)
        real = database.execute(COLUMNS).fetchall()
    contract = load_schema(write(tmp_path, {"1.sql": BASE, "2.sql": change}), dialect="postgres")
    assert (columns(contract), doubts(contract)) == (real, [])


STEPS = (
    "CREATE TABLE {t} (a int NOT NULL, b int DEFAULT 1, c int)",
    "CREATE TABLE {t} AS SELECT * FROM {u}",
    "CREATE VIEW {t} AS SELECT {x}, {y} AS d FROM {u}",
    "CREATE VIEW {t} AS SELECT * FROM {u}",
    "ALTER TABLE {t} ADD {x} int",
    "ALTER TABLE {t} ADD {x} int GENERATED ALWAYS AS ({y} + 1) STORED",
    "ALTER TABLE {t} ADD {x} int NOT NULL, DROP {y} CASCADE",
    "ALTER TABLE {t} DROP {x} CASCADE",
    "ALTER TABLE {t} RENAME {x} TO {y}",
    "ALTER TABLE {t} RENAME TO {u}",
    "ALTER TABLE {t} ALTER {x} DROP NOT NULL",
    "ALTER TABLE {t} ADD PRIMARY KEY ({x})",
    "DROP TABLE {t} CASCADE",
    "DROP VIEW {t} CASCADE",
)


@pytest.mark.parametrize("seed", range(10))
def test_any_history_that_postgresql_accepts_replays_to_its_columns(database, tmp_path, seed):
    chance, accepted = random.Random(seed), ["CREATE TABLE stays (id int)"]
    with database.transaction(force_rollback=True):
        database.execute(accepted[0])
        for _ in range(150):
            (t, u), (x, y) = chance.sample("pqrs", 2), chance.sample("abcd", 2)
            step = chance.choice(STEPS).format(t=t, u=u, x=x, y=y)
            with suppress(psycopg.Error), database.transaction():
                database.execute(step)
                accepted.append(step)
        real = database.execute(COLUMNS).fetchall()
    contract = load_schema(write(tmp_path, {"1.sql": ";\n".join(accepted)}), dialect="postgres")
    assert columns(contract) == real, accepted
