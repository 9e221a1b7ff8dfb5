"""The commands, on each way of giving them migrations."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from governance.cli import main
from governance.engine.formats import load, to_odcs
from tests.cli.gating.conftest import check, undecided
from tests.engine.migrations.helpers import write
from tests.engine.migrations.test_code import alembic, django

CREATE = "CREATE TABLE orders (id int, note text); CREATE VIEW notes AS SELECT note FROM orders;"
START = f'<changeSet id="1" author="a"><sql>{CREATE}</sql></changeSet>'
DROP = '<changeSet id="2" author="a" context="test"><dropColumn tableName="orders" columnName="id"/></changeSet>'


def changelog(*changesets):
    return "\n".join(["<databaseChangeLog>", *changesets, "</databaseChangeLog>"])


def held(files, *flags, schema="db"):
    Path("orders.yaml").write_text(to_odcs(load(CREATE, format="sql")))
    write(Path("db"), files)
    return check("orders.yaml", "--schema", schema, *flags)


@pytest.mark.parametrize("schema", ["db", "db/log.xml"])
def test_a_drop_in_a_changelog_is_blocked_at_its_line_unless_its_context_is_left_out(schema):
    files = {"log.xml": changelog(START, DROP)}
    assert held(files, schema=schema)["reasons"][0].startswith("db/log.xml:3: The schema has no column")
    assert held(files, "--liquibase-contexts", "prod", "--strict", schema=schema)["verdict"] == "pass"


def test_the_check_names_the_tool_and_takes_another():
    files = {"1_t/up.sql": CREATE, "2_x/up.sql": "ALTER TABLE orders ADD tip int"}
    assert "Read as numbered SQL migrations" in " ".join(held(files)["warnings"])
    assert "Read as Diesel migrations" in " ".join(held(files, "--migration-tool", "diesel")["warnings"])


def test_dropping_a_view_that_the_contract_holds_is_blocked():
    report = held({"V1__t.sql": CREATE, "V2__x.sql": "DROP VIEW notes"})
    assert report["reasons"][0].startswith("db/V2__x.sql:1: The schema has no view notes.")


def test_the_review_mark_that_the_check_suggests_works_where_files_share_a_name():
    files = {"1_t/migration.sql": CREATE, "2_x/migration.sql": "CALL tidy()"}
    mark = "-- forewarn: reviewed 2_x/migration.sql"
    assert mark in held(files)["reasons"][0]
    assert held(files | {"3_note/migration.sql": mark})["verdict"] == "pass"


def test_a_folder_of_changelogs_stands_as_a_contract():
    write(Path(), {"old/log.xml": changelog(START), "new/log.xml": changelog(START, DROP)})
    assert CliRunner().invoke(main, ["diff", "old", "new/log.xml"]).exit_code == 1
    assert check("new", "--against", "old")["verdict"] == "blocked"


@pytest.mark.parametrize(
    ("migration", "verdict"),
    [
        (django("migrations.RemoveField('order', 'note')"), "blocked"),
        (alembic("op.add_column('orders', sa.Column('tip', sa.Integer()))"), "pass"),
        (("2_x.sql", "CREATE TABLE tips (id int); ALTER TABLE orders DROP note"), "blocked"),
        (("2_x.sql", "CREATE TABLE tips (id int); CALL tidy_tips()"), "pass"),
    ],
)
def test_migrations_count_against_the_tables_of_another_schema(migration, verdict):
    Path("schema.sql").write_text(CREATE)
    assert held(dict([migration]), "--schema", "schema.sql")["verdict"] == verdict


def test_code_alone_shows_no_table():
    Path("orders.yaml").write_text(to_odcs(load(CREATE, format="sql")))
    write(Path("db"), dict([alembic("pass")]))
    assert "scratch database" in undecided("check", "orders.yaml", "--schema", "db")


@pytest.mark.parametrize(
    ("change", "verdict", "rule"),
    [
        ("s SET('a','b','c')", "pass", "allowed-value-added"),
        ("s SET('c','a','b')", "blocked", "type-changed"),
        ("note tinytext", "blocked", "type-changed"),
    ],
)
def test_a_mysql_type_is_held_to_its_members_and_its_size(change, verdict, rule):
    create = "CREATE TABLE t (s SET('a','b'), note text);"
    Path("t.yaml").write_text(to_odcs(load(create, format="sql", dialect="mysql")))
    Path("t.sql").write_text(f"{create} ALTER TABLE t MODIFY {change}")
    report = check("t.yaml", "--schema", "t.sql", "--dialect", "mysql")
    assert (report["verdict"], [each["rule"] for each in report["changes"]]) == (verdict, [rule])


def test_dropping_a_column_from_a_view_that_the_contract_holds_is_blocked():
    report = held({"V1__t.sql": CREATE, "V2__x.sql": "DROP VIEW notes; CREATE VIEW notes AS SELECT id FROM orders"})
    assert "view has no column notes.note" in report["reasons"][0]


@pytest.mark.parametrize(
    ("include", "cause"),
    [
        ('<includeAll path="more/"/>', "more/2.groovy, which is code"),
        ('<include file="../up.xml" relativeToChangelogFile="true" errorIfMissing="false"/>', "outside the folder"),
    ],
)
def test_a_changelog_that_includes_what_cannot_be_seen_is_undecided(include, cause):
    Path("orders.yaml").write_text(to_odcs(load(CREATE, format="sql")))
    write(Path("db"), {"log.xml": changelog(START, include), "more/1.sql": "SELECT 1", "more/2.groovy": "dropTable"})
    assert cause in undecided("check", "orders.yaml", "--schema", "db/log.xml")
