"""From a deprecation to a dropped column, with real dbt, a real PostgreSQL and its own log."""

import csv
import os
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest

from governance import tasks
from governance.services import sweep
from governance.services.accounts import tokens
from governance.services.deprecations import assessments, lifecycle
from tests.fixes.conftest import CONTRACT, forewarn, write
from tests.support.mail import text_of
from tests.support.orders import add_consumer, register
from tests.support.postgres import Postgres
from tests.support.programs import require_tool, wait_until

pytestmark = pytest.mark.slow

LOGGING = {"logging_collector": "on", "log_destination": "csvlog", "log_statement": "all", "log_timezone": "UTC"}
SHOP = """
CREATE SCHEMA sales; CREATE ROLE dbt LOGIN SUPERUSER; CREATE ROLE bi LOGIN SUPERUSER;
CREATE TABLE sales.orders AS
    SELECT n AS id, n % 3 AS user_id, n % 3 AS account_id, n * 10 AS total, '' AS note FROM generate_series(1, 9) n;
"""
STAGING = """\
with source as (
    select * from {{ source('shop', 'orders') }}
),

renamed as (
    select
        id as order_id,
        user_id,  -- the buyer
        total
    from source
)

select * from renamed
"""
PROJECT = {
    "dbt_project.yml": "name: jaffle\nprofile: jaffle\nflags: {send_anonymous_usage_stats: false}\n",
    "models/sources.yml": "version: 2\nsources: [{name: shop, schema: sales, tables: [{name: orders}]}]\n",
    "models/stg_orders.sql": STAGING,
    "models/revenue.sql": "{{ config(materialized='table') }}\n"
    "select user_id, sum(total) as spent from {{ ref('stg_orders') }} group by user_id\n",
}
DASHBOARD = "SELECT user_id, spent FROM analytics.revenue ORDER BY user_id"


class Warehouse:
    """One real night of dbt and the dashboard is logged, and then stands for each day until the next."""

    def __init__(self, server, clock, push):
        self.server, self.clock, self.push, self.logged = server, clock, push, 0
        target = f"type: postgres, host: 127.0.0.1, port: {server.port}, user: dbt, pass: '', dbname: postgres"
        write(".", {"profiles.yml": f"jaffle: {{target: prod, outputs: {{prod: {{{target}, schema: analytics}}}}}}"})

    def night(self):
        done = subprocess.run(
            [require_tool("dbt"), "run"], capture_output=True, text=True, env=os.environ | {"DO_NOT_TRACK": "1"}
        )
        assert done.returncode == 0, done.stdout + done.stderr
        with self.server.connect(user="bi") as dashboard:
            return dashboard.execute(DASHBOARD).fetchall()

    def records(self):
        files = sorted((self.server.data / "log").glob("*.csv"))
        return [each for file in files for each in csv.reader(file.read_text().splitlines(keepends=True))][
            self.logged :
        ]

    def pass_days(self, days, *options):
        wait_until(lambda: any(DASHBOARD in "".join(each) for each in self.records()), "the log to be written")
        records, start = self.records(), self.clock.now
        self.logged += len(records)
        with Path(f"../{start:%j}.csv").open("w", newline="") as log:
            for day in range(days):
                for place, record in enumerate(each for each in records if each[1] in ("dbt", "bi")):
                    at = f"{start + timedelta(days=day, seconds=place):%Y-%m-%d %H:%M:%S}.000 UTC"
                    csv.writer(log).writerow([at, *record[1:5], f"{record[5]}{day:02x}", *record[6:]])
        self.clock.advance(days=days)
        self.push(log.name, "--from", start.isoformat(), "--to", "now", *options)


def test_a_dbt_project_is_told_fixed_and_survives_the_drop(code, owner, analyst, outsider, live_server, clock, smtp):
    unmarked = "\n".join(line for line in CONTRACT.splitlines() if "deprecated" not in line and "sunset" not in line)
    orders = register(owner, unmarked.replace("database: shop", "database: postgres"))
    add_consumer(analyst, "dbt-jaffle", logins=["dbt"], contact=analyst.email)
    add_consumer(outsider, "revenue-dashboard", logins=["bi"], contact=outsider.email)

    def run(user, *arguments):
        token = tokens.create(name=f"ci {user.tokens.count()}", scopes=["usage"], actor=user)[1]
        return forewarn(*arguments, "--url", live_server.url, "--token", token)

    def push(*arguments):
        done = run(owner, "usage", "push", *arguments, "--source", "shop")
        assert done.exit_code == 0, done.output

    def assessed():
        return assessments.assess_all(assessments.deprecations())[0]

    with Postgres(**LOGGING) as server, server.connect() as admin:
        admin.execute(SHOP)
        subprocess.run([server.bin / "pg_dump", "--schema-only", "--file", "../dump.sql", server.url()], check=True)
        os.utime("../dump.sql", (clock.now.timestamp(),) * 2)
        code.write(PROJECT)
        warehouse = Warehouse(server, clock, push)
        revenue = warehouse.night()
        warehouse.pass_days(2, "--views", "../dump.sql")

        lifecycle.deprecate(orders, field="user_id", replacement=["account_id"], actor=owner)
        clock.advance(minutes=5)
        tasks.deliver()
        assert "stg_orders" in text_of(smtp.to(analyst.email)[-1])
        assert not assessed().ready

        assert run(analyst, "consumer", "check", ".", "--within", 90).exit_code == 1
        assert (
            run(analyst, "consumer", "check", ".", "--within", 90, "--fix", "--consumer", "dbt-jaffle").exit_code == 0
        )
        fixed = STAGING.replace("  user_id,", "  account_id as user_id,")
        assert Path("models/stg_orders.sql").read_text() == fixed.replace("*", "id, account_id, total", 1)
        assert warehouse.night() == revenue
        warehouse.pass_days(62)
        sweep.run()
        assert assessed().ready, assessed().blockers

        admin.execute("ALTER TABLE sales.orders DROP COLUMN user_id")
        assert warehouse.night() == revenue
