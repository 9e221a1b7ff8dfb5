"""Tables that could be taken for each other, from Discovery to an incident, on a real PostgreSQL."""

import json

import pytest
import yaml

from governance.models import Connection, Contract, Incident
from governance.services.connections import registry, syncs
from governance.services.deprecations import lifecycle
from tests.connections.support import open_doubts, statuses
from tests.discovery.test_command import run
from tests.discovery.test_contracting import discovered, make

pytestmark = pytest.mark.slow

TABLES = {
    "a.b.t": '"a.b".t',
    "b.t": "b.t",
    "sales.orders": "sales.orders",
    "public.sales.orders": '"sales.orders"',
    "public.orders": "public.orders",
    "main.orders": "main.orders",
}
SCHEMAS = 'CREATE SCHEMA "a.b"; CREATE SCHEMA b; CREATE SCHEMA sales; CREATE SCHEMA main'
COLUMN = '"Net ""due"". x"'  # which is also how a path writes it


def sync():
    registry.sync_soon(Connection.objects.all())
    syncs.run_due()


def test_each_has_its_own_contract_readers_dependents_and_incidents(watched, admin, owner):
    watched.run(SCHEMAS)
    for number, table in enumerate(TABLES.values()):
        watched.run(f"CREATE TABLE {table} (id{number} int, {COLUMN} int)")
        watched.run(f"CREATE VIEW v{number} AS SELECT {COLUMN} FROM {table}", f'CREATE VIEW "V{number}" AS SELECT 1')
        watched.run(f'CREATE VIEW "w{number}" AS SELECT 1', f'CREATE VIEW "W{number}" AS SELECT {COLUMN} FROM {table}')
    watched.add_logins(*(f"r{number}" for number in range(len(TABLES))), can_use_tables=True)
    for number, table in enumerate(TABLES.values()):
        watched.run(f"SELECT {COLUMN} FROM {table}", user=f"r{number}")
    registry.add(actor=admin, url=watched.url, name="db")
    sync()
    assert make(owner, *TABLES, team="checkout").status_code == 201
    sync()
    assert not Incident.objects.exists()

    slugs = [discovered(owner)[label]["contract"] for label in TABLES]
    for number, slug in enumerate(slugs):
        deprecation = lifecycle.deprecate(Contract.objects.get(slug=slug), field=COLUMN, actor=owner)
        assert statuses(deprecation) == {f"r{number}": "active"}
        views = [doubt.split()[2] for doubt in open_doubts(deprecation) if doubt.startswith("The view")]
        assert views == [f"public.v{number}", f"public.w{number}"]

    watched.run(*(f"ALTER TABLE {table} DROP id{number}" for number, table in enumerate(TABLES.values())))
    sync()
    broken = {each.track.contract.slug: each.fields[0].rpartition(".")[2] for each in Incident.objects.all()}
    assert broken == {slug: f"id{number}" for number, slug in enumerate(slugs)}


def test_a_foreign_key_names_the_schema_of_a_table_that_is_in_another(watched, tmp_path):
    watched.run(
        SCHEMAS,
        *(f"CREATE TABLE {table} (id int PRIMARY KEY)" for table in ("orders", "sales.lines", "b.lines", "b.t")),
        "CREATE TABLE sales.orders (id int PRIMARY KEY, parent int REFERENCES sales.orders, old int REFERENCES orders,"
        " line int REFERENCES sales.lines, other int REFERENCES b.t)",
        "INSERT INTO orders VALUES (7); INSERT INTO sales.orders (id, old) VALUES (1, 7)",
    )
    run("convert", watched.url, "--split", tmp_path / "all")
    alone = tmp_path / "alone.yaml"
    alone.write_text(run("convert", watched.url, "--table", "sales.orders").stdout)
    for file in (alone, tmp_path / "all" / "sales-orders.odcs.yaml"):
        columns = yaml.safe_load(file.read_text())["schema"][0]["properties"][1:]
        targets = [column["relationships"][0]["to"] for column in columns]
        assert targets == ["orders.id", "public.orders.id", "lines.id", "b.t.id"]
    report = json.loads(run("validate", watched.server.url(watched.name), "--contract", alone, "--json").stdout)
    assert (report["passed"], report["not_run"]) == (True, [])
    run("check", tmp_path / "all", "--against", tmp_path / "all", "--schema", watched.url)
