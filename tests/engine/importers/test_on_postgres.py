import subprocess
from dataclasses import replace

import pytest

from governance.engine import compatibility_view
from governance.engine.changes import compare
from governance.engine.errors import InputError
from governance.engine.formats import export, load, load_path
from governance.engine.formats.selection import Selection
from tests.engine.importers.helpers import PUBLIC, at, needs_public, read
from tests.engine.importers.samples import SAMPLES, SQL
from tests.engine.importers.test_sql import BASE, REPLAYS
from tests.support.postgres import read_database

ORDERS = 'CREATE TABLE orders (id int, user_id text, "order" int);'
ROW = "INSERT INTO orders VALUES (1, 'u1', 7);"


@pytest.fixture
def database(postgres):
    return postgres.create_database()


@pytest.fixture
def run(postgres, database):
    with postgres.connect(database) as connection:
        yield connection.execute


def test_a_live_database_and_its_dump_agree_with_the_script_that_built_them(postgres, database, run):
    run(SQL + "INSERT INTO customers (email) VALUES ('it''s@example.com')")
    dump = subprocess.run(
        [postgres.bin / "pg_dump", "--clean", postgres.url(database)], capture_output=True, check=True
    ).stdout
    for found in (read_database(postgres.url(database)), load(dump.decode())):
        assert [change.message for change in compare(read(SQL), found).changes if change.path] == []
        assert found.warnings == ()


@pytest.mark.parametrize("script", [script for dialect, script, _ in REPLAYS if dialect == "postgres"])
def test_replaying_a_script_gives_what_postgresql_makes_of_it(postgres, database, run, script):
    run(BASE + script)
    changes = compare(read(BASE + script), replace(read_database(postgres.url(database)), servers=())).changes
    assert [change.message for change in changes if "renamedFrom" not in change.detail] == []


def test_a_chosen_view_is_read_with_the_place_where_it_lives(postgres, database, run):
    run(SQL + "CREATE VIEW archive.recent AS SELECT id FROM orders")
    contract = read_database(postgres.url(database), Selection.of(["recent"]))
    assert [(each.stored_name, each.physical_type) for each in contract.tables] == [("archive.recent", "view")]
    [server] = contract.servers
    assert (server.type, server.database, server.schema) == ("postgres", database, "archive")
    assert (server.settings["host"], server.settings["port"]) == ("127.0.0.1", postgres.port)
    assert at(contract, "recent.id").physical_type == "bigint"


def test_an_empty_database_is_an_error(postgres, database):
    with pytest.raises(InputError, match="no table or view"):
        read_database(postgres.url(database))


@pytest.mark.parametrize("password", ["hunter2", "hunter2%zz", "hun@hunter2", "hunter2/hunter2"])
def test_no_message_holds_the_password(postgres, password):
    with pytest.raises(InputError) as raised:
        read_database(postgres.url("missing", f"postgres:{password}"))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("format", SAMPLES)
def test_exported_sql_runs(postgres, database, run, format):
    contract = load(SAMPLES[format])
    run(export(contract, "sql", dialect="postgres"))
    assert len(read_database(postgres.url(database)).tables) == len(contract.tables)


def test_names_and_text_stay_text_in_exported_sql(postgres, database, run):
    odd = "x'\"); DROP TABLE t; --\\"
    run(export(read({"title": "t", "properties": {odd: {"enum": [odd], "description": odd}}}, "jsonschema"), "sql"))
    [field] = read_database(postgres.url(database)).tables[0].fields
    assert (field.name, field.description, field.allowed_values) == (odd, odd, (odd,))


@needs_public
def test_sql_exported_from_every_public_file_runs(run):
    ran = 0
    for path in sorted(path for folder in ("dcs", "dbt", "odcs") for path in (PUBLIC / folder).iterdir()):
        try:
            script = export(load_path(path), "sql", dialect="postgres")
        except InputError:
            continue  # not a contract, or one with no fields
        run(f"BEGIN; {script} ROLLBACK;")
        ran += 1
    assert ran > 100


def view(old, new, **options):
    old, new = read(old), read(new)
    return compatibility_view.sql(old, new, compare(old, new), **options)


def test_after_a_rename_the_view_answers_to_the_old_name(run):
    rename = "ALTER TABLE orders RENAME user_id TO account_id;"
    run(ORDERS + ROW + rename + view(ORDERS, ORDERS + rename))
    assert run('SELECT id, user_id, "order" FROM orders_v1').fetchall() == [(1, "u1", 7)]


def test_a_renamed_table_leaves_a_view_that_can_be_written_to(run):
    rename = "ALTER TABLE orders RENAME TO purchases;"
    run(ORDERS + rename + view(ORDERS, ORDERS + rename) + ROW)
    assert run("SELECT user_id FROM purchases").fetchall() == [("u1",)]


def test_beside_a_new_major_the_view_has_the_old_names_and_types(run):
    new = "CREATE TABLE orders_v2 (id text, account_id text);"
    script = view(ORDERS, new, side_by_side=True, renames={("orders", "user_id"): ("orders_v2", "account_id")})
    run(new + "INSERT INTO orders_v2 VALUES ('1', 'u1');" + script)
    assert run('SELECT id, user_id, "order" FROM orders').fetchall() == [(1, "u1", None)]
    assert "order has no source" in script


def test_a_change_that_renames_nothing_needs_no_view():
    assert view(ORDERS, ORDERS + "ALTER TABLE orders DROP user_id") is None
