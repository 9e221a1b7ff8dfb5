import json
import re
import shutil
from pathlib import Path

import pytest

from tests.cli.gating.conftest import CREATE, DROP, FILE, REMOVED, check, contract, forewarn, reasons, undecided

MAIN = ("--against", "git:main")
ALL = ("contracts", *MAIN, "--schema", "migrations")
SUNSET = "2027-03-05"  # 60 days after the first commit
NOTE = "      - {name: note, logicalType: string}\n"


def test_a_repository_with_migrations_goes_from_blocked_through_its_sunset_to_passing(repo, clock):
    repo.write("migrations/V2__drop.sql", DROP)
    assert "deprecate it first" in reasons(*ALL)
    Path("migrations/V2__drop.sql").unlink()
    repo.write(FILE, contract("1.1.0", sunset=SUNSET))
    assert reasons(*ALL) == ""
    repo.commit()
    repo.write("migrations/V2__drop.sql", DROP)
    clock.advance(days=60)
    assert "opens on 6 Mar 2027" in reasons(*ALL)
    clock.advance(days=1)
    assert "remove it from the contract too" in reasons(*ALL)
    repo.write(FILE, contract("1.2.0", user_id=False))
    assert "use 2.0.0" in reasons(*ALL)
    repo.write(FILE, REMOVED)
    report = check(*ALL)
    assert (report["verdict"], report["grade"], report["bump"]) == ("pass", "breaking", "major")
    assert "Consumers were not checked" in " ".join(report["warnings"])


def test_a_backdated_sunset_in_the_baseline_excuses_nothing_until_it_is_corrected(repo, clock):
    repo.commit(contract("1.1.0", sunset="2027-01-10"))
    clock.advance(days=100)
    assert reasons("contracts", *MAIN) == ""
    repo.write(FILE, REMOVED)
    assert "merge a sunset of 5 Mar 2027 or later" in reasons("contracts", *MAIN)
    repo.write(FILE, contract("1.2.0", sunset=SUNSET))
    assert reasons("contracts", *MAIN) == ""
    repo.commit()
    repo.write(FILE, REMOVED)
    assert reasons("contracts", *MAIN) == ""


@pytest.mark.parametrize("first", [contract("1.1.0", sunset="2030-01-01"), contract("1.1.0", sunset="null")])
def test_a_sunset_brought_forward_starts_its_notice_again(repo, clock, first):
    repo.commit(first)
    clock.advance(days=100)
    repo.commit(contract("1.2.0", sunset=SUNSET))
    repo.write(FILE, REMOVED)
    assert "backdated" in reasons("contracts", *MAIN)


def test_a_commit_cannot_shorten_the_notice_and_use_that_at_once(repo, clock):
    policy = "customProperties: [{property: changePolicy, value: {noticeDays: 1}}]\n"
    repo.commit(contract("1.1.0", sunset="2027-01-06", more=policy))
    clock.advance(days=5)
    repo.write(FILE, REMOVED + policy)
    assert "less than 60 days' notice" in reasons("contracts", *MAIN)


def test_notice_survives_later_edits_a_move_and_a_merge(repo, clock):
    repo.git("switch", "-c", "announce")
    repo.commit(contract("1.1.0", sunset=SUNSET))
    clock.advance(days=30)
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "announce", "-m", "Merge")
    repo.git("mv", "contracts", "specs")
    repo.commit()
    repo.write("specs/orders.yaml", contract("1.2.0", sunset=SUNSET, more=NOTE))
    repo.commit()
    clock.advance(days=31)
    repo.write("specs/orders.yaml", REMOVED + NOTE)
    assert reasons("specs", *MAIN) == ""


@pytest.mark.parametrize(
    ("committed", "sunset", "passes"), [(True, SUNSET, True), (True, "2027-03-04", False), (False, SUNSET, False)]
)
def test_a_branchs_sunset_is_judged_from_its_commit_or_else_from_today(repo, clock, committed, sunset, passes):
    repo.git("switch", "-c", "announce")
    (repo.commit if committed else lambda text: repo.write(FILE, text))(contract("1.1.0", sunset=sunset))
    clock.advance(days=3)
    assert ("less than 60 days" in reasons("contracts", *MAIN)) is not passes


def test_a_shallow_clone_cannot_vouch_for_a_sunset(repo, clock, monkeypatch, tmp_path):
    repo.commit(contract("1.1.0", sunset=SUNSET))
    clock.advance(days=70)
    repo.commit()
    repo.git("clone", "--depth=1", repo.root.as_uri(), tmp_path / "shallow")
    monkeypatch.chdir(tmp_path / "shallow")
    assert reasons("contracts", *MAIN) == ""
    assert "fetch-depth: 0" in undecided("check", "contracts", "--against", "git:HEAD~1")
    Path(FILE).write_text(REMOVED)
    assert "too shallow" in undecided("check", "contracts", *MAIN)


@pytest.mark.parametrize(
    ("folder", "path"), [(".", "contracts"), (".", FILE), (".", "."), ("migrations", "../contracts")]
)
def test_a_deleted_contract_is_blocked_even_when_its_folder_is_gone(repo, monkeypatch, folder, path):
    repo.git("rm", "-r", "contracts")
    monkeypatch.chdir(folder)
    assert "Contract orders was deleted" in reasons(path, *MAIN)


@pytest.mark.parametrize("path", ["contracts", FILE, "specs", "specs/o r.yml", "."])
def test_a_moved_contract_is_followed_by_its_id(repo, path):
    repo.git("rm", "-r", "contracts")
    repo.write("specs/o r.yml", contract())
    assert reasons(path, *MAIN) == ""
    repo.write("specs/o r.yml", REMOVED)
    assert [change["rule"] for change in check(path, *MAIN)["changes"]] == ["field-removed"]


def test_a_changed_id_is_a_removal(repo):
    repo.write(FILE, contract(id="sales"))
    assert "Contract orders was deleted" in reasons("contracts", *MAIN)


def test_a_new_file_is_new_and_several_files_make_one_object(repo):
    repo.write("contracts/refunds.yaml", contract(id="refunds"))
    assert "checked as a new contract" in " ".join(check("contracts/refunds.yaml", *MAIN)["warnings"])
    repo.write(FILE, REMOVED)
    report = check("contracts", *MAIN)
    assert (report["verdict"], report["grade"], report["bump"], len(report["files"])) == (
        "blocked",
        "breaking",
        "major",
        2,
    )


@pytest.mark.parametrize("path", ["contracts", "contracts/v2.yaml"])
def test_a_second_major_in_its_own_file_passes_only_side_by_side(repo, path):
    repo.write("contracts/v2.yaml", contract("2.0.0", user_id=False, table="orders_v2"))
    assert "deprecate it first" in reasons(path, *MAIN)
    assert reasons(path, *MAIN, "--side-by-side") == ""


def test_a_folder_of_migrations_as_the_path_is_replayed_and_needs_no_version(repo):
    repo.write("migrations/V2__add.sql", "ALTER TABLE orders ADD note text;")
    assert reasons("migrations", *MAIN) == ""
    repo.write("migrations/V3__drop.sql", DROP)
    assert "user_id" in reasons("migrations", *MAIN)


def test_strict_blocks_a_risky_change_and_raise_makes_it_breaking(repo):
    repo.write("old.yaml", contract().replace("name: total", "description: Gross, name: total"))
    repo.write(FILE, contract("1.0.1").replace("name: total", "description: Net, name: total"))
    arguments = (FILE, "--against", "old.yaml")
    assert reasons(*arguments) == ""
    assert "strict mode" in reasons(*arguments, "--strict")
    assert "use 2.0.0" in reasons(*arguments, "--raise", "total")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_a_baseline_saved_on_windows_is_the_same_contract(repo, encoding):
    Path(FILE).write_bytes(contract().replace("\n", "\r\n").encode(encoding))
    repo.commit()
    repo.write(FILE, contract())
    assert check("contracts", *MAIN)["changes"] == []


@pytest.mark.parametrize(
    ("files", "arguments", "cause"),
    [
        ({}, ("contracts", "--against", "git:nowhere"), "no commit nowhere"),
        ({}, ("contracts", "--against", "git:"), "Name a branch"),
        ({}, ("contracts", "--against", ""), "cannot be empty"),
        ({}, ("contracts", "--against", "missing.yaml"), "missing.yaml: Cannot read"),
        ({}, ("contracts", "typo", *MAIN), "typo: There is no such file"),
        ({}, ("..", *MAIN), "Cannot read a git repository"),
        ({}, ("contracts",), "nothing to check against"),
        ({}, ("contracts", *MAIN, "--propose"), "need the server"),
        ({}, ("contracts", "--schema", "oracle://user:secret@localhost/db"), "no address that Forewarn"),
        ({"docs/a.yaml": "a: 1"}, ("docs", *MAIN), "No contract was found"),
        ({"docs/a.sql": "SELECT 1;"}, ("contracts", "--schema", "docs"), "table"),
        ({FILE: contract() + "x: ["}, ("contracts", *MAIN), FILE),
        ({"contracts/copy.yaml": contract()}, ("contracts", *MAIN), "both orders v1"),
        ({".gitignore": "out", "out/a.yaml": contract(id="a")}, ("out", *MAIN), "Git ignores"),
    ],
)
def test_bad_input_never_passes(repo, files, arguments, cause):
    for name, text in files.items():
        repo.write(name, text)
    assert cause in undecided("check", *arguments)


def test_an_unreadable_baseline_is_named_by_its_ref(repo):
    repo.commit(contract() + "x: [")
    repo.write(FILE, contract())
    assert f"main:{FILE}" in undecided("check", "contracts", *MAIN)


@pytest.mark.parametrize(
    ("migration", "said"),
    [
        ("ALTER TABLE orders RENAME COLUMN user_id TO account_id;", "renamed to account_id"),
        ("ALTER TABLE orders RENAME TO sales;", "renamed to sales"),
        ("DROP TABLE orders;", "no table orders"),
        ("ALTER TABLE orders ALTER COLUMN total TYPE text;", "Undo that in the schema"),
    ],
)
def test_a_migration_that_breaks_the_contract_is_blocked_with_no_baseline(repo, migration, said):
    repo.write("migrations/V2__change.sql", migration)
    assert said in reasons("contracts", "--schema", "migrations")


def test_the_schema_alone_says_what_was_not_checked(repo):
    shutil.rmtree(".git")
    repo.write("migrations/V2__other.sql", "DROP TABLE jobs; ALTER TABLE orders ADD internal int;")
    report = check("contracts", "--schema", "migrations")
    assert (report["verdict"], report["changes"]) == ("pass", [])
    assert "Only the schema was checked" in report["warnings"][0]


def test_each_contract_finds_its_tables_among_several_schemas(repo):
    repo.write("contracts/refunds.yaml", contract(id="refunds").replace(": orders", ": refunds"))
    repo.write("refunds.sql", CREATE.replace("orders", "refunds"))
    assert "its own --schema" in reasons(*ALL)
    assert reasons(*ALL, "--schema", "refunds.sql") == ""


def test_a_migration_that_was_not_understood_is_risky(repo):
    repo.write("migrations/V2__tidy.java", "class V2__tidy {}")
    assert check(*ALL)["grade"] == "risky"
    assert "V2__tidy.java" in reasons(*ALL, "--strict")


def test_a_live_database_is_held_against_the_contract(repo, postgres):
    database = postgres.create_database()
    with postgres.connect(database) as connection:
        connection.execute(CREATE)
        assert reasons("contracts", "--schema", postgres.url(database)) == ""
        connection.execute(DROP)
    assert "no column for orders.user_id" in reasons("contracts", "--schema", postgres.url(database))


@pytest.mark.parametrize(
    ("output", "sign"),
    [("text", "blocked"), ("markdown", "**Blocked:**"), ("github", f"::error file={FILE}"), ("junit", "<failure")],
)
def test_every_output_says_how_to_get_through(repo, output, sign):
    repo.write(FILE, REMOVED)
    result = forewarn("check", "contracts", *MAIN, "--output", output)
    assert (result.exit_code, sign in result.stdout, "deprecate it first" in result.stdout) == (1, True, True)


def test_a_repositorys_first_contract_does_not_delete_its_migrations(repo):
    repo.git("rm", "-r", "contracts")
    repo.commit()
    repo.write(FILE, contract(id="sales"))
    report = check(".", *MAIN)
    assert (report["verdict"], "V1__create.sql" in " ".join(report["warnings"])) == ("pass", True)


def test_a_folder_of_dbt_models_is_held_against_the_contract(repo):
    columns = "{name: id, data_type: text, constraints: [{type: not_null}]}, {name: total, data_type: int}"
    repo.write("models/jobs.yml", "version: 2\nmodels: [{name: jobs, columns: [{name: id}]}]")
    repo.write("models/orders.yml", f"version: 2\nmodels: [{{name: orders, columns: [{columns}]}}]")
    assert [each["path"] for each in check("contracts", "--schema", "models")["changes"]] == ["orders.user_id"]


def retyped(version, more=""):
    return contract(version, more=more).replace("physicalType: int", "physicalType: bigint")


def planning(entry):
    return f"customProperties: [{{property: plannedChanges, value: [{entry}]}}]\n"


def test_a_retype_is_announced_with_the_entry_that_the_gate_offers(repo, clock):
    repo.write(FILE, retyped("2.0.0"))
    entry = re.search(r"\{.*\}", reasons("contracts", *MAIN))[0]
    assert json.loads(entry)["sunset"] == SUNSET
    repo.write(FILE, retyped("2.0.0", planning(entry)))
    assert "No notice was given" in reasons("contracts", *MAIN)
    repo.write(FILE, contract("1.1.0", more=planning(entry)))
    assert check(*ALL)["grade"] == "safe"
    repo.commit()
    repo.write(FILE, retyped("2.0.0"))
    repo.write("migrations/V2__widen.sql", "ALTER TABLE orders ALTER total TYPE bigint;")
    assert "opens on 6 Mar 2027" in reasons(*ALL)
    clock.advance(days=61)
    assert reasons(*ALL) == ""
    for other in (retyped("2.0.0").replace("bigint", "smallint"), REMOVED):
        repo.write(FILE, other)
        assert "No notice was given" in reasons("contracts", *MAIN)


def test_a_planned_change_cannot_be_backdated(repo, clock):
    repo.write(FILE, retyped("2.0.0"))
    entry = re.search(r"\{.*\}", reasons("contracts", *MAIN))[0].replace(SUNSET, "2027-01-05")
    repo.write(FILE, contract("1.1.0", more=planning(entry)))
    assert "less than 60 days" in reasons("contracts", *MAIN)
    repo.commit()
    clock.advance(days=100)
    repo.write(FILE, retyped("2.0.0"))
    assert "is backdated" in reasons("contracts", *MAIN)


def test_a_changed_id_is_a_removal_against_a_folder_too(repo):
    repo.write("old/orders.yaml", contract())
    repo.write(FILE, contract(id="sales"))
    assert "Contract orders was deleted" in reasons(FILE, "--against", "old")


def test_a_finding_links_to_the_server_that_the_settings_name(repo, monkeypatch):
    monkeypatch.delenv("FOREWARN_URL", raising=False)
    repo.write(FILE, REMOVED)
    repo.write(".env", "FOREWARN_URL=https://user:secret@forewarn.example/")
    assert check(*ALL)["changes"][0]["link"] == "https://forewarn.example/rules/#field-removed"
    assert check(*ALL, "--url", "https://other.example")["changes"][0]["link"].startswith("https://other.example/")
