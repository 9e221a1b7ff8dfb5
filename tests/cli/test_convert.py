"""`forewarn convert` on a schema of several tables."""

import json
from pathlib import Path

import pytest
import yaml

from governance.engine.formats import load, load_path
from tests.cli.gating.conftest import forewarn, undecided

SQL = "CREATE SCHEMA mart; CREATE TABLE orders (id int); CREATE TABLE mart.orders (n int); CREATE TABLE jobs (id int);"


@pytest.fixture(autouse=True)
def _schema(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("schema.sql").write_text(SQL)


def written():
    return {path.name: [each.stored_name for each in load_path(path).tables] for path in Path("out").iterdir()}


def test_split_writes_one_contract_for_each_table():
    report = json.loads(forewarn("convert", "schema.sql", "--split", "out", "--json").stdout)
    assert sorted(written().values()) == [["jobs"], ["mart.orders"], ["orders"]]
    assert (len(report["files"]), load_path("out/jobs.odcs.yaml").slug) == (3, "jobs")


def test_split_never_overwrites_an_edited_contract():
    forewarn("convert", "schema.sql", "--split", "out", "--table", "jobs")
    assert forewarn("convert", "schema.sql", "--split", "out", "--table", "jobs").exit_code == 0
    Path("out/jobs.odcs.yaml").write_text("# Edited.")
    assert "jobs.odcs.yaml: This is already there" in undecided("convert", "schema.sql", "--split", "out")
    assert [path.read_text() for path in Path("out").iterdir()] == ["# Edited."]


def test_table_keeps_only_those_that_are_named():
    contract = load(forewarn("convert", "schema.sql", "--table", "mart.orders").stdout)
    assert [each.stored_name for each in contract.tables] == ["mart.orders"]
    assert "no table typo" in undecided("convert", "schema.sql", "--table", "typo")


@pytest.mark.slow
def test_a_live_database_is_converted(postgres):
    database = postgres.create_database()
    with postgres.connect(database) as connection:
        connection.execute(SQL + "CREATE VIEW recent AS TABLE jobs")
    forewarn("convert", postgres.url(database), "--split", "out", "--table", "recent", "--table", "jobs")
    assert written() == {"jobs.odcs.yaml": ["jobs"], "recent.odcs.yaml": ["recent"]}
    assert load_path("out/recent.odcs.yaml").tables[0].physical_type == "view"


def test_a_flag_is_written_as_a_boolean_and_other_text_as_it_was():
    field = "{name: a, required: yes, unique: 'No', description: yes, items: {required: on}}"
    Path("a.yaml").write_text(f"apiVersion: v3.2.0\nkind: DataContract\nschema: [{{name: t, properties: [{field}]}}]")
    (field,) = yaml.safe_load(forewarn("convert", "a.yaml").stdout)["schema"][0]["properties"]
    assert field == {"name": "a", "required": True, "unique": False, "description": "yes", "items": {"required": True}}
