"""`forewarn consumer check` with no server: its verdict, its outputs, and how it writes files."""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from tests.fixes.conftest import CONTRACT, SOURCE, forewarn
from tests.support.server import ROOT

QUERY = "select total,\n  user_id\nfrom sales.orders\n"
FIXED = QUERY.replace("user_id", "account_id as user_id")


def test_a_finding_gives_file_line_sunset_and_replacement(code):
    code.write({"models/revenue.sql": QUERY, "notes.txt": QUERY})
    code.check(".")
    assert (code.exit_code, code.answer["unparsed"]) == (1, 0)
    assert code.answer["findings"] == [
        {
            "file": "models/revenue.sql",
            "line": 2,
            "contract": "orders",
            "field": "orders.user_id",
            "evidence": "named",
            "sunset": "2027-01-20",
            "replacement": ["orders.account_id"],
            "fixed": False,
        }
    ]


@pytest.mark.parametrize(("within", "exit_code"), [(15, 0), (16, 1)])
def test_only_a_near_sunset_fails(code, within, exit_code):
    code.write({"a.sql": QUERY})
    assert len(code.check(".", "--within", within)) == 1
    assert code.exit_code == exit_code


def test_a_fix_does_not_wait_for_the_sunset(code):
    code.write({"a.sql": QUERY})
    code.check(".", "--within", 0, "--fix")
    assert [each["fixed"] for each in code.answer["findings"]] == [True]
    assert Path("a.sql").read_text() == FIXED


def test_a_column_that_the_contract_lacks_may_be_gone(code):
    code.write({"a.sql": "select coupon, total as t from orders order by t", "b.sql": "select size from orders, other"})
    assert code.check(".") == [("a.sql", 1, "named")]
    assert (code.exit_code, code.answer["findings"][0]["field"]) == (1, "orders.coupon")


def test_a_column_that_was_renamed_is_fixed_after_it_has_gone(code):
    renamed = "{name: note, customProperties: [{property: renamedFrom, value: remark}],"
    code.contract.write_text(CONTRACT.replace("{name: note,", renamed))
    assert code.fix("select remark from orders") == "select note as remark from orders"


def test_any_use_of_a_deprecated_table_is_found(code):
    marked = "  - name: orders\n    deprecated: true\n    customProperties: [{property: sunset, value: 2027-01-09}]\n"
    code.contract.write_text(CONTRACT.replace("  - name: orders\n", marked))
    code.write({"a.sql": "select count(*)\nfrom orders"})
    assert (code.check("."), code.exit_code) == ([("a.sql", 2, "named")], 1)


def test_a_file_with_one_statement_that_is_not_understood_is_left_and_the_others_are_fixed(code):
    broken = f"{QUERY};\nselect user_id frum sales.orders where ("
    code.write({"a.sql": broken, "b.sql": QUERY})
    done = code.run(".", "--fix")
    assert (done.exit_code, Path("a.sql").read_text(), Path("b.sql").read_text()) == (2, broken, FIXED)
    assert "a.sql:5" in done.stderr


@pytest.mark.parametrize(("schema", "words"), [("sales", "nothing in use is"), ("sale", "no contracted table")])
def test_a_pass_says_whether_any_contract_was_met(code, schema, words):
    code.write({"a.sql": f"select total from {schema}.orders"})
    assert words in code.run(".").stdout


def test_a_program_that_is_given_by_name_is_not_passed_over(code):
    code.write({"job.py": 'read_sql("select user_id from sales.orders")'})
    assert code.run("job.py").exit_code == 2


@pytest.mark.parametrize("path", ["missing.sql", "."])
def test_a_path_with_no_sql_is_no_pass(code, path):
    assert code.run(path).exit_code == 2


@pytest.mark.parametrize(
    ("encoding", "mark", "newline"),
    [
        ("utf-8", "", "\r\n"),
        ("utf-8", "\ufeff", "\n"),
        ("utf-8", "", "\r"),
        ("utf-16-le", "\ufeff", "\r\n"),
        ("utf-16-be", "\ufeff", "\n"),
        ("cp1252", "", "\r\n"),
    ],
)
def test_a_fix_keeps_the_encoding_and_the_line_ends(code, encoding, mark, newline):
    before, after = (f"{mark}-- café\n\n{text}".replace("\n", newline).encode(encoding) for text in (QUERY, FIXED))
    assert code.fix(before, *(["--encoding", encoding] if encoding == "cp1252" else [])) == after


def test_a_file_in_another_encoding_is_undecided(code):
    before = f"-- café\n{QUERY}".encode("cp1252")
    assert code.fix(before) == before
    assert (code.exit_code, "--encoding" in code.reasons) == (2, True)


def test_a_fix_keeps_permissions_and_links(code):
    code.write({"../shared/a.sql": QUERY})
    Path("../shared/a.sql").chmod(0o750)
    Path("a.sql").symlink_to("../shared/a.sql")
    assert code.run(".", "--fix").exit_code == 0
    assert (Path("a.sql").is_symlink(), Path("a.sql").stat().st_mode & 0o777) == (True, 0o750)
    assert (Path("a.sql").read_text(), os.listdir("../shared")) == (FIXED, ["a.sql"])


def test_a_write_that_fails_leaves_the_file_as_it_was(code, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    code.write({"a.sql": QUERY})
    monkeypatch.setattr(os, "fsync", full)
    code.check(".", "--fix")
    assert (code.exit_code, code.answer["findings"][0]["fixed"]) == (2, False)
    assert (Path("a.sql").read_text(), os.listdir()) == (QUERY, ["a.sql"])


def test_a_diff_writes_nothing_and_git_can_apply_it(code):
    code.write({"a.sql": QUERY, "b.sql": QUERY.replace("\n", "\r\n").strip()})
    done = code.run(".", "--diff")
    assert (done.exit_code, Path("a.sql").read_text()) == (1, QUERY)
    subprocess.run(["git", "apply", "-"], input=done.stdout_bytes, check=True, capture_output=True)
    assert (Path("a.sql").read_text(), Path("b.sql").read_text()) == (FIXED, FIXED.strip())


def test_each_output_points_at_the_line(code):
    code.write({"a.sql": QUERY})
    text, markdown, github, junit = (
        code.run(".", "--output", each).stdout for each in ("text", "markdown", "github", "junit")
    )
    assert "a.sql:2: error: Uses orders.user_id, which goes on 20 Jan 2027, in 16 days. Use orders.account_id." in text
    assert "| error | a.sql:2 |" in markdown
    assert github.startswith("::error file=a.sql,line=2,title=orders.user_id::Uses")
    assert ElementTree.fromstring(junit.encode()).find(".//testcase[@line='2']/failure") is not None


@pytest.mark.slow
def test_it_loads_no_django(code):
    code.write({"a.sql": QUERY})
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "governance",
        "consumer",
        "check",
        ".",
        "--contracts",
        code.contract,
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert ("orders.user_id" in done.stdout, "django" in done.stderr) == (True, False)


def test_the_pre_commit_hook_checks_the_files_that_it_is_passed(project):
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    hook = next(each for each in hooks if each["id"] == "forewarn-consumer-check")
    project.write(dict.fromkeys(("models/changed.sql", "models/other.sql"), f"select user_id from {SOURCE}"))
    passed = [name for name in ("README.md", "models/changed.sql") if re.search(hook["files"], name)]
    done = forewarn(*hook["entry"].split()[1:], "--contracts", project.contract, *passed)
    assert (done.exit_code, "changed.sql:1" in done.stdout, "other.sql" in done.stdout) == (1, True, False)
    assert hook["id"] in (ROOT / "docs" / "fixes.md").read_text()
