"""The gate on a project that real dbt builds on PostgreSQL."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from governance.engine.formats import load_path
from governance.engine.gate import NOT_CHECKED
from tests.cli.gating.conftest import Repo, check, forewarn
from tests.cli.gating.test_snippets import PAGE, shell
from tests.support.programs import require_program, require_tool

pytestmark = pytest.mark.slow

BROKEN = ("dropped", "renamed", "retyped", "moved", "aliased", "inlined", "deleted", "starred", "untested")
SELECT = "select id, user_id, amount * 2 as total, note from {{ source('shop', 'orders') }}"
PROPERTIES = """version: 2
sources: [{name: shop, schema: public, tables: [{name: orders}]}]
exposures: [{name: revenue, type: dashboard, owner: {email: finance@example.com}, depends_on: ["ref('orders')"]}]
models:
  - {name: orders, columns: [{name: id, description: The key, data_tests: [not_null, unique]}]}
  - {name: untested, columns: [{name: id, data_tests: [not_null]}]}
  - {name: dropped, columns: [{name: note}]}
"""
FILES = {
    ".gitignore": "target\nlogs\n.user.yml\n",
    "dbt_project.yml": "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n",
    "models/properties.yml": PROPERTIES,
    **{f"models/{name}.sql": SELECT for name in (*BROKEN, "orders", "grown", "staging")},
    "models/starred.sql": "{{ config(materialized='table') }} select * from {{ ref('staging') }}",
    "models/looped.sql": "select {% for name in ['id', 'note'] %}{{ name }} as {{ name }}_copy, {% endfor %} 1 as one "
    "from {{ ref('orders') }}",
}
EDITS = {
    "models/dropped.sql": SELECT.replace(", note", ""),
    "models/renamed.sql": SELECT.replace("user_id", "user_id as account_id"),
    "models/retyped.sql": SELECT.replace("amount * 2", "amount / 100.0"),
    "models/moved.sql": "{{ config(schema='private') }}" + SELECT,
    "models/aliased.sql": "{{ config(alias='other') }}" + SELECT,
    "models/inlined.sql": "{{ config(materialized='ephemeral') }}" + SELECT,
    "models/staging.sql": SELECT.replace(", note", ""),
    "models/looped.sql": FILES["models/looped.sql"].replace(", 'note'", ""),
    "models/grown.sql": SELECT.replace(", note", ", note, 1 as undocumented"),
    "models/properties.yml": PROPERTIES.replace("data_tests: [not_null]}", "}")
    + "  - {name: grown, columns: [{name: id, data_tests: [not_null]}]}\n",
}
FOUND = {
    ("dropped", "field-removed"),
    ("renamed", "field-removed"),
    ("moved", "location-changed"),
    ("aliased", "table-removed"),
    ("inlined", "table-removed"),
    ("deleted", "table-removed"),
    ("starred", "field-removed"),
    ("looped", "field-removed"),
    ("untested", "field-now-optional"),
}


@pytest.fixture
def project(tmp_path, postgres, monkeypatch):
    require_program("git")
    monkeypatch.setenv("PATH", f"{require_tool('dbt').parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    database, repo = postgres.create_database(), Repo(tmp_path)
    with postgres.connect(database) as connection:
        connection.execute("CREATE TABLE orders (id bigint, user_id varchar(20), amount int, note text)")
    target = f"type: postgres, host: 127.0.0.1, port: {postgres.port}, user: postgres, pass: '', dbname: {database}"
    targets = f"prod: {{{target}, schema: analytics}}, ci: {{{target}, schema: dbt_ci}}"
    for name, text in (FILES | {"profiles.yml": f"shop: {{target: prod, outputs: {{{targets}}}}}"}).items():
        repo.write(name, text)
    repo.git("init", "-b", "main")
    return repo


def dbt(*arguments):
    done = subprocess.run(["dbt", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def found(*flags):
    report = check("contracts", "--schema", "target/manifest.json", *flags)
    return {(each["contract"], each["rule"]) for each in report["changes"] if each["grade"] == "breaking"}


def test_an_unchanged_project_passes_and_each_kind_of_break_is_blocked(project):
    dbt("run")
    dbt("docs", "generate")
    converted = forewarn("convert", "target/manifest.json", "--split", "contracts")
    assert (converted.exit_code, converted.stderr) == (0, "")
    Path("contracts/staging.odcs.yaml").unlink()
    orders = load_path("contracts/orders.odcs.yaml")
    assert (orders.tables[0].stored_name, orders.consumer_contacts) == (
        "analytics.orders",
        {"revenue": "finance@example.com"},
    )
    types = [(each.name, each.physical_type) for each in orders.walk()]
    assert types == [("id", "bigint"), ("user_id", "character varying(20)"), ("total", "integer"), ("note", "text")]
    project.commit()
    report = check("contracts", "--schema", "target/manifest.json", "--strict")
    assert (report["changes"], report["warnings"]) == ([], [NOT_CHECKED])

    for name, text in EDITS.items():
        project.write(name, text)
    Path("models/deleted.sql").unlink()
    assert "edited after the manifest was written" in " ".join(check("contracts", "--schema", "target")["reasons"])

    # With only the SQL compiled, and the catalog of the last build, a type that no cast states is a doubt.
    dbt("compile")
    assert found() == FOUND
    assert "retyped may have changed since" in " ".join(check("contracts", "--schema", "target")["reasons"])

    shutil.rmtree("target")
    done = shell(re.search(r"## dbt.*?```sh\n(.*?)```", PAGE, re.S)[1])
    assert (done.returncode, "::error file=models/dropped.sql" in done.stdout) == (1, True), done.stdout + done.stderr
    assert found("--map-schema", "dbt_ci=analytics") == FOUND | {("retyped", "type-changed")}
