"""The base of a change: how it is found, and which doubts it leaves blocking."""

import shutil

import pytest

from tests.cli.gating.conftest import DROP, FILE, Repo, check, contract, forewarn, reasons, undecided

ALL = ("contracts", "--schema", "migrations")
DOUBT = "CALL drop_legacy_columns();\n"
REMADE = "ALTER TABLE orders DROP user_id; ALTER TABLE orders ADD user_id text;\n"


@pytest.fixture
def deleted(repo):
    """The branch tidy deletes the contract orders, and drops its table."""
    head = "apiVersion: v3.2.0\nkind: DataContract\nid: jobs\nversion: 1.0.0\n"
    repo.write("contracts/jobs.yaml", head + "schema: [{name: jobs, properties: [{name: id}]}]")
    repo.commit()
    repo.git("switch", "-c", "tidy")
    repo.git("rm", FILE)
    repo.write("migrations/V2__drop.sql", "DROP TABLE orders;")
    repo.commit()
    return repo


def clone(repo, monkeypatch, *options):
    copy = Repo(repo.root.parent / "clone")
    repo.git("clone", *options, repo.root.as_uri(), copy.root)
    monkeypatch.chdir(copy.root)
    return copy


@pytest.mark.parametrize("path", ["contracts", "contracts/jobs.yaml"])
def test_deleting_a_contract_and_dropping_its_table_is_blocked(deleted, path):
    assert "orders was deleted" in reasons(path, "--schema", "migrations")


def test_a_clone_finds_the_default_branch_whatever_its_origin_had_checked_out(deleted, monkeypatch):
    clone(deleted, monkeypatch)
    assert "orders was deleted" in reasons(*ALL)


@pytest.mark.parametrize("variable", ["GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CHANGE_TARGET"])
def test_the_target_that_ci_names_is_the_base(deleted, monkeypatch, variable):
    deleted.git("branch", "release")
    clone(deleted, monkeypatch)
    monkeypatch.setenv(variable, "release")
    assert reasons(*ALL) == ""
    monkeypatch.setenv(variable, "unfetched")
    assert f"lacks unfetched, which {variable} names" in undecided("check", *ALL)


@pytest.mark.parametrize("options", [("--depth=1",), ("--depth=1", "--no-single-branch")])
def test_a_clone_that_is_too_shallow_to_tell_is_undecided(deleted, monkeypatch, options):
    clone(deleted, monkeypatch, *options)
    assert "too shallow" in undecided("check", *ALL)


def test_a_shallow_clone_of_the_default_branch_is_its_own_base(repo, monkeypatch):
    repo.commit()
    clone(repo, monkeypatch, "--depth=1")
    assert reasons(*ALL) == ""


@pytest.mark.parametrize("commits", [0, 1])
@pytest.mark.parametrize("branch", ["main", "work"])
def test_a_plain_repository_needs_no_setting_up(repo, monkeypatch, commits, branch):
    shutil.rmtree(".git")
    repo.git("init", "-b", branch)
    if commits:
        repo.commit()
    monkeypatch.setenv("GITHUB_BASE_REF", "some-other-projects")
    assert reasons(*ALL) == ""


def test_what_the_base_gained_since_the_branch_left_it_is_not_deleted(repo):
    repo.git("branch", "work")
    repo.write("contracts/later.yaml", contract(id="later"))
    repo.commit()
    repo.git("switch", "work")
    assert reasons(*ALL) == ""


@pytest.mark.parametrize("script", [DOUBT, REMADE])
def test_a_doubt_or_a_loss_of_values_blocks_until_it_is_merged(repo, script):
    repo.git("switch", "-c", "tidy")
    repo.write("migrations/V2__tidy.sql", script)
    repo.commit()
    assert "migrations/V2__tidy.sql:1" in reasons(*ALL)
    repo.git("branch", "-f", "main")
    report = check(*ALL, "--strict")
    assert (report["verdict"], "already merged" in " ".join(report["warnings"])) == ("pass", True)
    shutil.rmtree(".git")
    assert "V2__tidy.sql" in reasons(*ALL)


def test_a_break_that_is_understood_blocks_even_once_it_is_merged(repo):
    repo.write("migrations/V2__drop.sql", DROP)
    repo.commit()
    assert "no column for orders.user_id" in reasons(*ALL)


def test_values_that_no_contract_promises_may_be_lost(repo):
    repo.write("migrations/V2__add.sql", "ALTER TABLE orders ADD scratch text;")
    repo.commit()
    repo.write(
        "migrations/V3__remake.sql",
        REMADE.replace("user_id", "scratch") + "DROP TABLE jobs; CREATE TABLE jobs (id int);",
    )
    assert check(*ALL, "--strict")["changes"] == []


def test_a_merged_doubt_is_new_again_when_its_statement_is_edited(repo):
    repo.write("migrations/V2__tidy.sql", DOUBT)
    repo.commit()
    repo.write("migrations/V2__tidy.sql", DOUBT + "ALTER TABLE orders ADD note text;\n")
    assert reasons(*ALL) == ""
    repo.write("migrations/V2__tidy.sql", DOUBT + DOUBT)
    assert [each.partition(": ")[0] for each in check(*ALL)["reasons"]] == ["migrations/V2__tidy.sql:2"]
    repo.write("migrations/V2__tidy.sql", DOUBT.replace("()", "(true)"))
    assert "V2__tidy.sql:1" in reasons(*ALL)


def changelog(*changes):
    sets = (f'<changeSet id="{n}" author="a">\n{change}\n</changeSet>\n' for n, change in enumerate(changes))
    return f"<databaseChangeLog>\n{''.join(sets)}</databaseChangeLog>\n"


def test_only_the_changesets_that_a_change_adds_or_edits_are_new(repo):
    create, call = '<sqlFile path="create.sql" relativeToChangelogFile="true"/>', f"<sql>{DOUBT}</sql>"
    repo.git("mv", "migrations/V1__create.sql", "migrations/create.sql")
    repo.write("migrations/changelog.xml", changelog(create, call))
    repo.write("migrations/later.sql", DOUBT)
    repo.commit()
    repo.write("migrations/changelog.xml", changelog(create, call, "<sql>ALTER TABLE orders ADD note text</sql>"))
    assert reasons(*ALL) == ""
    repo.write("migrations/changelog.xml", changelog(create, call.replace("()", "(true)")))
    assert "changelog.xml" in reasons(*ALL)
    repo.write("migrations/changelog.xml", changelog(create, call, create.replace("create", "later")))
    assert "later.sql" in reasons(*ALL)


def test_a_finding_points_at_the_statement_that_made_it(repo, monkeypatch):
    repo.write("migrations/V2__drop.sql", f"-- Tidy up.\nALTER TABLE jobs ADD note text;\n{DROP}")
    (change,) = check(*ALL)["changes"]
    assert (change["file"], change["line"]) == ("migrations/V2__drop.sql", 3)
    assert 'file="migrations/V2__drop.sql" line="3"' in forewarn("check", *ALL, "--output", "junit").stdout
    monkeypatch.setenv("GITHUB_WORKSPACE", str(repo.root))
    monkeypatch.chdir("contracts")
    annotations = forewarn("check", ".", "--schema", "../migrations", "--output", "github").stdout
    assert annotations.startswith("::error file=migrations/V2__drop.sql,line=3,title=Blocked::")


def test_migrations_that_stand_as_the_contract_are_held_to_the_same_rules(repo):
    arguments = ("migrations", "--against", "git:main")
    repo.write("migrations/V2__tidy.sql", DOUBT)
    assert "V2__tidy.sql:1" in reasons(*arguments)
    repo.commit()
    assert reasons(*arguments) == ""
    repo.write("migrations/V3__drop.sql", f"\n{DROP}")
    assert [(each["file"], each["line"]) for each in check(*arguments)["changes"]] == [("migrations/V3__drop.sql", 2)]


def test_a_call_that_is_added_to_the_last_line_of_a_merged_migration_is_new(repo):
    repo.write("migrations/R__tidy.sql", "SELECT 1;")
    repo.commit()
    repo.write("migrations/R__tidy.sql", f"SELECT 1; {DOUBT}")
    assert "drop_legacy_columns" in reasons(*ALL)
