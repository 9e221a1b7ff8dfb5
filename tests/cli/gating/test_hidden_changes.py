"""What `check --schema` must see though the tables keep their shape, each beside the ordinary case."""

import json
from pathlib import Path

import pytest

from tests.cli.gating.conftest import check
from tests.cli.gating.test_schemas import CREATE, ID, held, migrated, rules

FUNCTION = "CREATE OR REPLACE FUNCTION f() RETURNS int AS $$ BEGIN {}; RETURN 1; END $$ LANGUAGE plpgsql;"
DROP = "ALTER TABLE orders DROP ref"
TRIGGER = "CREATE TRIGGER t AFTER UPDATE OR TRUNCATE ON users EXECUTE FUNCTION f();"
CALL = "CALL tidy();\n"


def is_quiet(report):
    return (report["verdict"], rules(report)) == ("pass", [])


def checked(*flags, schema="migrations"):
    return check("contracts", "--schema", schema, *flags)


def built(sql, catalog_at=None):
    about = {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json", "adapter_type": "postgres"}
    model = {"resource_type": "model", "name": "orders", "raw_code": sql, "columns": {"id": {"data_type": "int"}}}
    files = {"manifest.json": {"metadata": about | {"generated_at": "2", "invocation_id": "2"}, "nodes": {"m": model}}}
    if catalog_at:
        stored = {"m": {"columns": {"id": {"name": "id", "type": "integer"}}}}
        files["catalog.json"] = {"metadata": {"generated_at": catalog_at, "invocation_id": catalog_at}, "nodes": stored}
    return held({name: json.dumps(each) for name, each in files.items()}, fields=[ID.removesuffix(", required: true")])


@pytest.mark.parametrize(
    ("sql", "catalog_at"), [("select * from raw", None), ("select * from raw", "1"), ("select id from raw", "1")]
)
def test_a_model_whose_promised_columns_cannot_be_told_blocks_until_a_fresh_catalog(sql, catalog_at):
    assert "Run dbt docs generate" in built(sql, catalog_at)["reasons"][0]
    report = built(sql, "2")
    assert is_quiet(report)
    assert "dbt" not in " ".join(report["warnings"])


def test_a_model_that_spells_out_its_promised_columns_needs_no_fresh_catalog():
    assert is_quiet(built("select 1 as id, * from raw"))
    assert is_quiet(built("select id::int, note from raw", "1"))


@pytest.mark.parametrize(
    "use",
    [
        "SELECT 1 + f();",
        "UPDATE users SET id = id || f();",
        "ALTER TABLE users ADD n int DEFAULT f();",
        "CREATE TABLE copy AS SELECT f() AS n;",
        "SELECT f() AS n INTO copy;",
        TRIGGER,
    ],
)
def test_a_function_that_holds_ddl_is_a_doubt_wherever_it_is_called(use):
    assert "cannot be told" in migrated(FUNCTION.format(DROP) + use)["reasons"][0]
    assert is_quiet(migrated(FUNCTION.format("PERFORM 1") + use))


def test_ddl_that_is_put_into_a_function_in_use_is_a_doubt():
    first, second = FUNCTION.format("PERFORM 1"), FUNCTION.format(DROP)
    assert migrated(first + TRIGGER + second)["verdict"] == "blocked"
    assert is_quiet(migrated(f"{first}{TRIGGER} DROP TRIGGER t ON users; {second}"))


def test_a_new_write_that_sets_off_a_merged_trigger_is_a_doubt(repo):
    repo.write("migrations/V2__trigger.sql", FUNCTION.format(DROP) + TRIGGER.replace("users", "jobs"))
    repo.commit()
    assert is_quiet(checked())
    repo.write("migrations/V3__write.sql", "UPDATE jobs SET id = 2 WHERE id = 1;")
    assert "V3__write.sql" in checked()["reasons"][0]


@pytest.mark.parametrize(("body", "verdict"), [(DROP, "blocked"), ("DELETE FROM users WHERE id = ''", "pass")])
def test_an_event_is_weighed_by_its_body(body, verdict):
    files = {"V1__create.sql": "CREATE TABLE orders (id int NOT NULL, ref text);"}
    files["V2__event.sql"] = f"CREATE EVENT e ON SCHEDULE EVERY 1 DAY DO {body};"
    assert held(files, "--dialect", "mysql", "--strict", fields=[ID])["verdict"] == verdict


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE orders SET user_id = 'nobody';",
        "UPDATE orders SET ref = DEFAULT WHERE true;",
        "ALTER TABLE orders ALTER ref TYPE varchar(2); ALTER TABLE orders ALTER ref TYPE varchar(20);",
        "CREATE TABLE archive.orders (id int); TRUNCATE orders;",
    ],
)
def test_values_that_are_lost_block(script):
    report = migrated(script)
    assert (report["verdict"], rules(report)) == ("blocked", ["values-lost"])


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE orders SET user_id = 'nobody' WHERE user_id IS NULL; UPDATE orders SET ref = trim(ref);",
        "ALTER TABLE orders ALTER ref TYPE text; ALTER TABLE orders ALTER ref TYPE varchar(20);",
        "ALTER TABLE orders ALTER status TYPE varchar(9); ALTER TABLE orders ALTER status TYPE state;",
        "CREATE TABLE archive.orders (LIKE orders); TRUNCATE archive.orders;",
        "CREATE SCHEMA archive CREATE TABLE orders (n int) CREATE INDEX i ON orders (n); ALTER TABLE orders ADD n int;",
        "ALTER TABLE orders ADD note text NOT NULL DEFAULT ''; ALTER TABLE users ADD n int NOT NULL;",
    ],
)
def test_a_migration_that_takes_nothing_away_passes_in_strict_mode(script):
    assert is_quiet(migrated(script, "--strict"))


def test_filling_a_column_loses_values_only_once_the_column_is_merged(repo):
    repo.write("migrations/V1__create.sql", "CREATE TABLE orders (id text PRIMARY KEY, user_id text);")
    repo.commit()
    repo.write("migrations/V2__add.sql", "ALTER TABLE orders ADD total int;")
    repo.write("migrations/V3__fill.sql", "UPDATE orders SET total = 0;")
    assert is_quiet(checked("--strict"))
    repo.git("add", "migrations/V2__add.sql")
    repo.git("commit", "-m", "Add")
    assert rules(checked()) == ["values-lost"]


@pytest.mark.parametrize(("kind", "verdict"), [("UNIQUE INDEX", "blocked"), ("INDEX", "pass")])
@pytest.mark.parametrize("made_in_code", [False, True])
def test_code_that_drops_an_index_reaches_the_table_that_it_kept_unique(kind, verdict, made_in_code):
    django = "class Migration(migrations.Migration):\n    operations = [migrations.RunSQL({!r})]\n"
    index = f"CREATE {kind} by_user ON orders (user_id);"
    files = {"0001_create.sql": CREATE + index, "0003_drop.py": django.format("DROP INDEX IF EXISTS by_user")}
    if made_in_code:
        files |= {"0001_create.sql": CREATE, "0002_index.py": "# forewarn: reviewed\n" + django.format(index)}
    assert held(files)["verdict"] == verdict


@pytest.mark.parametrize(
    ("up", "verdict"),
    [("t.string('note')", "pass"), ("t.string('ref').alter()", "blocked"), ("t.setNullable('id')", "blocked")],
)
@pytest.mark.parametrize("down", ["knex => BODY;", "function (knex) { return BODY; };"])
def test_knex_may_add_to_a_table(up, down, verdict):
    undo = down.replace("BODY", "knex.schema.alterTable('orders', t => t.dropColumn('note'))")
    code = f"exports.down = {undo}\nexports.up = knex => knex.schema.alterTable('orders', t => {{ {up}; }});\n"
    assert migrated(code, name="V2__note.js")["verdict"] == verdict


def test_a_changeset_that_is_no_longer_ignored_is_new(repo):
    changeset = "- changeSet:\n    id: {0}\n    author: a\n    ignore: {1}\n    changes: [{{sqlFile: {{path: {2}}}}}]\n"
    start = "databaseChangeLog:\n" + changeset.format(1, "false", "V1__create.sql")
    repo.write("migrations/tidy.sql", CALL)
    repo.write("migrations/log.yaml", start + changeset.format(2, "true", "tidy.sql"))
    repo.commit()
    running = start + changeset.format(2, "false", "tidy.sql")
    repo.write("migrations/log.yaml", running)
    assert "tidy.sql" in checked()["reasons"][0]
    repo.commit()
    repo.write("migrations/more.sql", "ALTER TABLE orders ADD note text;")
    repo.write("migrations/log.yaml", running + changeset.format(3, "false", "more.sql"))
    assert is_quiet(checked())


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("migrations/V2__tidy.sql", "migrations/2026/V2__tidy.sql", "pass"),
        ("migrations", "db", "pass"),
        ("migrations/V2__tidy.sql", "migrations/V3__tidy.sql", "blocked"),
        ("drafts/V4__tidy.sql", "migrations/V4__tidy.sql", "blocked"),
    ],
)
def test_a_merged_migration_that_is_only_moved_stays_merged(repo, old, new, verdict):
    repo.write("migrations/V2__tidy.sql", CALL)
    repo.write("drafts/V4__tidy.sql", CALL)
    repo.commit()
    Path(new).parent.mkdir(exist_ok=True)
    Path(old).rename(new)
    assert checked(schema=Path(new).parts[0])["verdict"] == verdict


@pytest.mark.parametrize(
    ("script", "rule"),
    [
        ("ALTER TABLE orders ALTER user_id SET NOT NULL;", "field-now-required"),
        ("ALTER TABLE orders ADD note text NOT NULL;", "required-field-added"),
    ],
)
def test_a_new_demand_on_writers_is_risky_until_it_is_merged(repo, script, rule):
    repo.write("migrations/V2__tighten.sql", script)
    report = checked()
    assert (report["verdict"], report["grade"], rules(report)) == ("pass", "risky", [rule])
    assert checked("--strict")["verdict"] == "blocked"
    repo.commit()
    assert is_quiet(checked("--strict"))


def test_a_schema_that_was_always_stricter_than_its_contract_passes():
    create = CREATE.replace("ref varchar(20)", "more int NOT NULL, ref varchar(20) NOT NULL")
    assert is_quiet(held({"V1__create.sql": create + "ALTER TABLE orders ALTER user_id SET NOT NULL;"}, "--strict"))
