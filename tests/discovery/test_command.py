"""`forewarn discover`, and `convert` on a live database."""

import json

import pytest
import yaml
from click.testing import CliRunner

from governance.cli import main
from tests.engine.usage.helpers import generic

HOSTILE = ["../../evil", "Orders", "my table ", "con", 'a"; DROP TABLE jobs; --', "名前", "/etc/passwd", "new"]


def run(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def found(*arguments):
    return {row["table"]: row for row in json.loads(run("discover", *arguments, "--json").stdout)["tables"]}


@pytest.fixture
def log(tmp_path):
    file = tmp_path / "queries.jsonl"
    file.write_text(generic("SELECT total FROM sales.orders") + generic("DELETE FROM sales.orders", user="shop"))
    return file


def test_logs_alone_list_the_tables_that_they_name(log):
    row = {"table": "sales.orders", "kind": "table", "readers": ["finance"], "writers": ["shop"], "contract": None}
    assert found(log) == {"sales.orders": row | {"shared": True, "reads": 1}}
    assert run("discover", log).stdout.splitlines()[1].split() == ["sales.orders", "table", "finance", "shop", "-"]


def test_writing_needs_the_database(log, tmp_path):
    assert "Give its address first" in run("discover", log, "--write", tmp_path / "out", code=2).stderr


def test_an_address_among_the_logs_is_not_repeated(log):
    assert "hunter2" not in run("discover", log, "postgresql://me:hunter2@127.0.0.1:1/shop", code=2).output


@pytest.mark.parametrize("command", ["discover", "convert"])
@pytest.mark.parametrize(
    "address",
    ["me:hunter2@127.0.0.1/shop", "host=127.0.0.1 password=hunter2", "jdbc:postgresql://me:hunter2@127.0.0.1"],
)
def test_a_mistyped_address_is_not_repeated_as_a_missing_file(command, address):
    output = run(command, address, code=2).output
    assert "hunter2" not in output and "postgresql://" in output


def test_logs_add_their_readers_to_the_databases(shop, log):
    rows = found(shop.url, log)
    assert list(rows) == ["sales.orders", "sales.customers", "public.jobs", "sales.buyers"]
    assert rows["sales.orders"]["readers"] == ["bi", "finance", "finance_ro"]


def test_a_missing_grant_is_named_once_beside_the_tables(shop):
    shop.add_logins("stranger")
    answer = json.loads(run("discover", shop.server.url(shop.name, "stranger"), "--json").stdout)
    assert len(answer["tables"]) == 4 and str(answer["warnings"]).count("GRANT pg_read_all_stats TO stranger") == 1


def test_each_shared_table_is_written_once_and_no_file_is_overwritten(shop, tmp_path):
    (tmp_path / "orders.odcs.yaml").write_text("somebody's notes")
    run("discover", shop.url, "--write", tmp_path)
    names = {file.name for file in tmp_path.iterdir()}
    assert names == {"orders.odcs.yaml", "sales-orders.odcs.yaml", "customers.odcs.yaml"}
    assert "Wrote 0 contracts" in run("discover", shop.url, "--write", tmp_path).stdout
    assert (tmp_path / "orders.odcs.yaml").read_text() == "somebody's notes"


def test_hostile_names_stay_in_the_folder_and_their_contracts_match_their_tables(shop, tmp_path):
    tables = ['"' + name.replace('"', '""') + '"' for name in HOSTILE]
    tables.append('sales."a.b"')
    reads = [f"SELECT secret FROM {table}" for table in tables]
    shop.run(*(f"CREATE TABLE {table} (secret text)" for table in tables))
    for login in ("bi", "finance_ro"):
        shop.run(*reads, user=login)
    folder, log = tmp_path / "a" / "b" / "contracts", tmp_path / "queries.jsonl"
    run("discover", shop.url, "--write", folder)
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert len(files) == len(tables) + 2 and {file.parent for file in files} == {folder}
    run("lint", *files)
    rows = found(shop.url, "--contracts", folder)
    slugs = {rows[f"public.{name}"]["contract"] for name in HOSTILE} | {rows["sales.a.b"]["contract"]}
    assert None not in slugs and len(slugs) == len(tables)
    log.write_text(generic(*reads))
    scanned = json.loads(run("usage", "scan", log, "--contracts", folder, "--json").stdout)["reads"]
    assert slugs <= {read["contract"] for read in scanned}
    run("check", folder, "--against", folder, "--schema", shop.url)


def test_the_command_that_discovery_gives_writes_a_contract_that_covers_its_table(shop, tmp_path):
    run("convert", shop.url, "--split", tmp_path, "--table", "sales.orders")
    assert found(shop.url, "--contracts", tmp_path)["sales.orders"]["contract"] == "orders"


def test_convert_takes_only_the_tables_that_are_named(shop):
    document = run("convert", shop.url, "--table", "sales.buyers").stdout
    assert run("convert", shop.url, "--table", f"{shop.name}.sales.buyers").stdout == document
    assert "physicalType: view" in document and "schema: sales" in document and "email" not in document


def test_a_table_with_namesakes_gets_its_own_columns_name_and_place(shop, tmp_path):
    shop.run(
        "CREATE SCHEMA archive; CREATE TABLE sales_orders (other int)",
        "CREATE TABLE archive.orders (id int PRIMARY KEY, parent int REFERENCES archive.orders)",
    )
    document = yaml.safe_load(run("convert", shop.url, "--table", "archive.orders").stdout)
    [server], [table] = document["servers"], document["schema"]
    assert (document["id"], server["schema"], table["name"]) == ("orders", "archive", "orders")
    assert "physicalName" not in table and table["properties"][1]["relationships"] == [{"to": "orders.id"}]

    run("convert", shop.url, "--split", tmp_path)
    slugs = {name: row["contract"] for name, row in found(shop.url, "--contracts", tmp_path).items() if "order" in name}
    assert slugs == {
        "sales.orders": "sales-orders",
        "archive.orders": "archive-orders",
        "public.sales_orders": "sales_orders",
    }
    run("check", tmp_path, "--against", tmp_path, "--schema", shop.url)


def test_a_contract_of_several_tables_is_named_after_their_database(shop):
    assert yaml.safe_load(run("convert", shop.url).stdout)["id"] == shop.name
