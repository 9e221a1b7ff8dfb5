"""`validate DATABASE` and measuring, on a real server."""

from datetime import UTC, datetime

import pytest

from governance.cli.validate_tables import check_tables
from governance.connectors import connector_for
from governance.connectors.base import NotPermitted
from governance.engine.quality.tables import access
from governance.engine.quality.tables.dialects import DIALECTS
from governance.engine.quality.tables.finding import Finder
from governance.engine.quality.tables.measuring import Gauge
from tests.engine.quality.support import contract, field
from tests.engine.quality.tables.cases import NOT_IN_RE2, PATTERNS, SEEDS, TYPES, case

pytestmark = pytest.mark.slow
MYSQL = DIALECTS["mysql"]


def without_zone(value):
    return value.removesuffix("Z") if isinstance(value, str) else value


def test_columns_are_judged_as_validate_judges_a_file(mysql):
    types = TYPES | {"timestamp": "datetime(6)", "string": "varchar(50) CHARACTER SET utf8mb4"}
    with mysql.connect(name := mysql.create_database()) as session:
        for seed in SEEDS:
            made = case(seed, depth=0, patterns=PATTERNS + NOT_IN_RE2, nan=False, is_typed=True)
            made.fields[1]["unique"] = True
            made.rows = [{key: without_zone(value) for key, value in row.items()} for row in made.rows]
            made.create(session.cursor().execute, types=types)
            [result] = check_tables(mysql.url(name), made.contract, {"tolerate": "0"})
            assert not result.not_run
            assert set(result.violations) == set(made.verdicts()[1].violations), seed


def test_binary_keys_are_told_apart(mysql):
    name = mysql.create_database()
    rows = "INSERT INTO orders VALUES (x'ff01'), (x'fe01'), (x'fe01')"
    mysql.run("CREATE TABLE orders (x binary(16))", rows, database=name)
    [result] = check_tables(mysql.url(name), contract([field("string", unique=True)]), {"tolerate": "0"})
    assert (result.valid, result.quarantined) == (2, 1)


def test_a_table_is_measured_once_the_grant_that_is_given_has_been_run(mysql):
    name = mysql.create_database()
    mysql.run(
        "CREATE TABLE orders (at timestamp NULL, x text)",
        "SET time_zone = '+09:00'",
        "INSERT INTO orders VALUES ('2020-01-02 09:00', 'a'), ('2019-01-01', NULL)",
        "CREATE USER gauge@'%'",
        f"GRANT REFERENCES ON {name}.* TO gauge@'%'",
        database=name,
    )
    fresh = {"property": "latency", "value": 1, "unit": "h", "element": "orders.at"}
    promise = contract([field("timestamp", "at"), field("string", required=True)], slaProperties=[fresh])
    with connector_for(mysql.url(name, "gauge")) as database:

        def ask(query):
            return list(database.rows(query))

        stored = Finder(promise, database.read_schema(), MYSQL).stored(promise.tables[0])
        gauge, now = Gauge(promise, stored, MYSQL), datetime.now(UTC)
        with pytest.raises(NotPermitted):
            gauge.measure(ask, now)
        mysql.run(access.grant_for(stored, database.database, MYSQL, ask))
        found = gauge.measure(ask, now)

    assert (found.rows, found.loaded, found.newest) == (2, 1, datetime(2020, 1, 2, tzinfo=UTC))
    assert [(each.rule, each.rows) for each in found.violations] == [("required", 1)]
