import json
import subprocess
import sys
from datetime import date
from pathlib import Path
from xml.etree import ElementTree

import pytest

from governance.cli.reports import Result, render
from governance.engine.changes import compare
from governance.engine.changes.verdict import Announcement
from governance.engine.gate import judge
from tests.engine.changes.builders import orders

AWKWARD = orders(r'name: "a|<b>@all\n::error::x\e[2J"')


def diff(folder, new, *flags):
    (folder / "old.sql").write_text("CREATE TABLE orders (id int, note text);")
    (folder / "new.sql").write_text(new)
    command = [sys.executable, "-m", "governance", "diff", folder / "old.sql", folder / "new.sql", *flags]
    return subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])


def test_a_break_exits_1_with_one_json_object(tmp_path):
    done = diff(tmp_path, "CREATE TABLE orders (id int);", "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, list(found)) == (1, ["grade", "bump", "changes", "warnings"])
    assert found["changes"][0]["path"] == "orders.note"


def test_a_safe_change_exits_0(tmp_path):
    done = diff(tmp_path, "CREATE TABLE orders (id int, note text, n int);")
    assert done.returncode == 0 and "orders.n was added" in done.stdout


def test_an_import_with_no_table_exits_2(tmp_path):
    done = diff(tmp_path, "SELECT 1;")
    assert (done.returncode, done.stdout) == (2, "")
    assert "new.sql" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize("output", ["text", "markdown", "github", "junit"])
def test_a_field_name_cannot_start_a_line_or_move_the_cursor(output):
    printed = render([Result("o.yaml", "orders", compare(AWKWARD, orders()))], output)
    assert "::error::x" in printed and "\n::error::x" not in printed and "\x1b[2J" not in printed


def test_a_field_name_is_not_markdown():
    assert r"a\|\<b\>@&#8203;all" in render([Result("o.yaml", "orders", compare(AWKWARD, orders()))], "markdown")


def test_only_what_the_gate_blocks_fails_a_report():
    old, new, today = orders("name: n"), orders(version="2.0.0"), date(2027, 1, 1)
    served = [Announcement(path=("orders", "n"), sunset=today)]
    results = [Result("o.yaml", "orders", judge(old, new, today=today, announcements=each)) for each in (served, [])]
    assert [suite.get("failures") for suite in ElementTree.fromstring(render(results, "junit"))] == ["0", "1"]
    assert "::error" not in render(results[:1], "github")
    assert json.loads(render(results, "json"))["verdict"] == "blocked"
