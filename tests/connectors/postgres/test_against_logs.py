"""PostgreSQL's own statement log and pg_dump are the oracles."""

import subprocess
from contextlib import suppress
from dataclasses import replace

import psycopg
import pytest

from governance.engine.paths import ROWS
from governance.engine.usage.catalog import Place
from governance.engine.usage.logs import LogFile
from governance.engine.usage.options import Options
from governance.engine.usage.scanner import scan
from governance.engine.usage.sql.analyser import Analyser
from tests.connectors.helpers import Syncs, assert_covered
from tests.engine.usage.helpers import CASES, shop
from tests.engine.usage.oracle import Generator
from tests.support.postgres import COUNTING, Postgres, Watched

pytestmark = pytest.mark.slow

LOGINS = 40  # so that few statements share one, and none hides what another misses
OBJECTS = """
CREATE TABLE sales.events (id int, at date, kind text, loud text GENERATED ALWAYS AS (upper(kind)) STORED)
    PARTITION BY RANGE (at);
CREATE TABLE sales.events_2027 PARTITION OF sales.events FOR VALUES FROM ('2027-01-01') TO ('2028-01-01');
CREATE TABLE archive.old_orders () INHERITS (sales.orders);
CREATE MATERIALIZED VIEW scratch.totals AS SELECT state, count(*) FROM scratch.open_orders GROUP BY 1;
CREATE VIEW scratch.keys AS SELECT *, meta ->> 'channel' AS channel FROM sales.orders;
CREATE FUNCTION scratch.total(int) RETURNS numeric LANGUAGE sql AS 'SELECT sum(amount) FROM sales.orders';
CREATE FUNCTION scratch.total(text) RETURNS bigint BEGIN ATOMIC SELECT count(status) FROM sales.orders; END;
CREATE PROCEDURE scratch.tidy() LANGUAGE plpgsql AS $$ BEGIN DELETE FROM sales.orders WHERE tags IS NULL; END $$;
CREATE AGGREGATE scratch.added(int) (SFUNC = int4pl, STYPE = int);
CREATE FUNCTION scratch.stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.kind = 'x'; RETURN NEW; END $$;
CREATE TRIGGER stamp BEFORE UPDATE OF id ON sales.events FOR EACH ROW WHEN (NEW.at > OLD.at)
    EXECUTE FUNCTION scratch.stamp();
CREATE POLICY own ON sales.customers USING (email = current_user) WITH CHECK (country <> '');
CREATE RULE noted AS ON INSERT TO sales.products DO ALSO INSERT INTO scratch.flags (flag) VALUES (NEW.category);
CREATE PUBLICATION some_columns FOR TABLE sales.customers (customer_id, name) WHERE (status = 'open'), archive.orders;
CREATE PUBLICATION one_schema FOR TABLES IN SCHEMA scratch;
CREATE PUBLICATION everything FOR ALL TABLES;
CREATE TABLE scratch."x""; DROP TABLE sales.orders; --" ("100% 'odd'" int, "a,b)" int GENERATED ALWAYS AS (1) STORED);
CREATE VIEW scratch."$$ /* é" AS SELECT "100% 'odd'", amount
    FROM scratch."x""; DROP TABLE sales.orders; --", sales.orders
"""


@pytest.fixture(scope="module")
def logging_cluster():
    logging = {"log_statement": "all", "log_line_prefix": "%m [%p] %q%u@%d ", "wal_level": "logical"}
    with Postgres(**{**COUNTING, **logging}) as server:
        yield server


@pytest.fixture
def watched(logging_cluster):
    found = Watched(logging_cluster)
    found.run((CASES / "schema.sql").read_text())
    yield found
    found.drop()


def dumped(watched):
    command = [watched.server.bin / "pg_dump", "--schema-only", watched.server.url(watched.name)]
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def workload():
    generator = Generator(seed=2)
    for name in ("syntax.sql", "corners.sql", "scopes.sql", "workloads.sql"):
        yield from (CASES / name).read_text().splitlines()
    yield from (generator.statement() for _ in range(150))


def runs(connection, statement):
    with suppress(psycopg.Error), connection.transaction(force_rollback=True):
        if statement.upper().startswith("COPY"):
            with connection.cursor().copy(statement) as copy:
                list(copy)
        else:
            connection.execute(statement)
        return True
    return False


def test_the_connection_finds_every_login_and_column_that_the_log_does(watched):
    logins = [f"reader_{number}" for number in range(LOGINS)]
    watched.run(f"ALTER DATABASE {watched.name} SET search_path = sales")
    watched.run(*(f"CREATE ROLE {login} LOGIN SUPERUSER" for login in logins))
    with watched.server.connect(watched.name) as connection:  # A query that fails is not counted.
        connection.execute("SET statement_timeout = '1s'")  # Some recursive ones never end.
        statements = [each for each in workload() if runs(connection, each)]
    views, sync, log = (dumped(watched),), Syncs(watched.url, shop()), watched.server.folder / "server.log"
    sync()
    start = log.stat().st_size
    for number, login in enumerate(logins):
        with watched.server.connect(watched.name, login) as connection:
            assert all(runs(connection, each) for each in statements[number::LOGINS])
    [logged] = scan([LogFile.of("log", log.read_bytes()[start:])], shop(), Options(views=views, known=sync.known))
    fetched = sync()
    in_log, counted = (fields_in(each, logins) for each in (logged, fetched.result))
    assert len(statements) > 600
    assert len(in_log) > 500
    assert in_log - counted == set()
    assert len(counted) < 1.05 * len(in_log)
    assert_covered(fetched)


def fields_in(result, logins):
    """A read of a field is also one of all that lies inside it, and of its table's rows."""
    found = set()
    for row in result.rows:
        fields = (row.field, *shop().inside(*row[:3]), f"{row.field.partition('.')[0]}.{ROWS}")
        found.update((row.login, row.contract, each) for each in fields if row.login in logins)
    return found


def test_the_catalog_is_what_pg_dump_gives_before_and_after_a_change(watched):
    watched.run(OBJECTS)
    sync = Syncs(watched.url, shop())
    assert_is_as_dumped(sync().result.dump.objects, watched)
    watched.run(
        "ALTER TABLE sales.events DETACH PARTITION sales.events_2027",
        "ALTER TABLE sales.orders RENAME amount TO total",
        "DROP MATERIALIZED VIEW scratch.totals",
    )
    assert_is_as_dumped(sync().result.dump.objects, watched)


def assert_is_as_dumped(objects, watched):
    """A dump does not list the columns that a table inherits."""
    [heir] = [key for key in objects if key.location.name == "old_orders"]
    objects = {**objects, heir: replace(objects[heir], columns=())}
    assert objects == Analyser(shop()).read_dump([dumped(watched)], Place()).objects


@pytest.mark.parametrize(
    ("change", "has_dump", "has_relations"),
    [
        ("TRUNCATE sales.orders; CREATE TEMP TABLE passing (id int); GRANT SELECT ON sales.orders TO watcher", 0, 0),
        ("ALTER TABLE sales.products DROP COLUMN category", 1, 1),
        ("ALTER TABLE sales.products ALTER name SET NOT NULL", 0, 1),
        ("ALTER TABLE sales.products DROP CONSTRAINT products_pkey", 0, 1),
        ("ALTER TABLE sales.orders RENAME amount TO total", 1, 1),
        ("ALTER SCHEMA archive RENAME TO attic", 1, 1),
        ("CREATE OR REPLACE VIEW scratch.open_orders AS SELECT order_id, status AS state FROM sales.orders", 1, 0),
        ("CREATE OR REPLACE FUNCTION scratch.legacy_count() RETURNS bigint LANGUAGE sql AS 'SELECT 1::bigint'", 1, 0),
        ("CREATE POLICY own ON sales.customers USING (email = current_user)", 1, 0),
        ("CREATE PUBLICATION sent FOR TABLE sales.orders", 1, 0),
    ],
)
def test_only_the_part_of_the_catalog_that_changed_is_sent_again(watched, change, has_dump, has_relations):
    sync = Syncs(watched.url, shop())
    sync()
    watched.run(change)
    fetched = sync()
    assert (fetched.result.dump is not None, fetched.relations is not None) == (has_dump, has_relations)
