"""PostgreSQL is the oracle: a column is ready exactly when it can be dropped and everything still runs."""

import csv
import subprocess
from datetime import timedelta

import pytest
from click.testing import CliRunner

from governance.cli import usage
from governance.services.accounts import tokens
from governance.services.deprecations import assessments, lifecycle
from tests.support.orders import register
from tests.support.postgres import Postgres
from tests.usage.database_life import COLUMNS, OBJECTS, Life, dbt_run

DAYS = 40
MIDNIGHT = "SELECT 'midnight'"
LOGGING = {"logging_collector": "on", "log_destination": "csvlog", "log_statement": "all", "log_timezone": "UTC"}
CONTRACT = f"""\
apiVersion: v3.2.0
kind: DataContract
id: orders
version: 1.0.0
status: active
servers: [{{server: prod, type: postgres, database: postgres, schema: sales}}]
schema: [{{name: orders, properties: [{", ".join(f"{{name: {name}}}" for name in ["id", *COLUMNS])}]}}]
"""


def dump(server, file):
    subprocess.run([server.bin / "pg_dump", "--schema-only", "--file", file, server.url()], check=True)
    return file


def live(life, folder):
    """One of each kind of object is older than the logs. The logs then show more, and some that go."""
    for kind in OBJECTS:
        life.create(kind)
    old_name, new_name = life.free.pop(), life.free.pop()
    life.run(*dbt_run("model", old_name))
    first = dump(life.server, folder / "first.sql")
    later = life.chance.sample(OBJECTS, len(OBJECTS))
    for day in range(DAYS):
        life.run(MIDNIGHT)
        life.read()
        life.run(*dbt_run("model", old_name if day < 2 else new_name))
        if 1 <= day <= 3:
            for kind in later[day - 1 :: 3]:
                life.create(kind)
        elif day > 3:
            life.change_something()
    last = dump(life.server, folder / "last.sql")
    life.run(MIDNIGHT)
    return first, last, old_name


def daily_logs(server, folder, start):
    """The server's own log, cut at each midnight, with its records moved to those days."""
    server.stop()
    days = [[]]
    for file in sorted((server.data / "log").glob("*.csv")):
        with file.open(newline="") as records:
            for record in csv.reader(records):
                days.append([]) if MIDNIGHT in record[13] else days[-1].append(record)
    server.start()
    for number, records in enumerate(days[1:-1]):
        with (file := folder / f"{number}.csv").open("w", newline="") as log:
            for place, record in enumerate(records):
                at = start + timedelta(days=number + place / len(records))
                csv.writer(log).writerow([f"{at:%Y-%m-%d %H:%M:%S}.000 UTC", *record[1:]])
        yield file, start + timedelta(days=number + 1)


def ready():
    assessed = assessments.assess_all(assessments.deprecations())
    return {each.deprecation.path[-1] for each in assessed if each.ready}


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1])
def test_what_is_called_ready_can_be_dropped_and_what_nothing_uses_is_ready(seed, owner, live_server, clock, tmp_path):
    orders = register(owner, CONTRACT)
    for column in COLUMNS:
        lifecycle.deprecate(orders, field=column, actor=owner)
    start = (clock.now + timedelta(days=25)).replace(microsecond=0)

    def push(*arguments):
        token = tokens.create(name=f"ci {clock.now}{arguments[0]}"[:60], scopes=["usage"], actor=owner)[1]
        access = ["--source", "shop", "--url", live_server.url, "--token", token]
        result = CliRunner().invoke(usage.push_command, [*map(str, arguments), *access], catch_exceptions=False)
        assert result.exit_code == 0, result.output

    with Postgres(**LOGGING) as server:
        life = Life(server, seed)
        first, last, renamed_in_dbt = live(life, tmp_path)
        for number, (log, end) in enumerate(daily_logs(server, tmp_path, start)):
            clock.move_to(end)
            push(log, "--to", "now", "--search-path", "public", *(["--views", first] if number == 0 else []))
        unused = {column for column in COLUMNS if life.survives_without([column])}
        assert life.survives_without(ready())
        assert ready() == unused
        assert renamed_in_dbt in unused and 20 < len(unused) < 35

        push("--views", last)
        assert ready() == unused
