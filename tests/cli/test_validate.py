import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.engine.quality.support import ORDERS, document

ROOT = Path(__file__).parents[2]
VALIDATE = ("-m", "governance", "validate", "orders.csv", "--contract", "orders.odcs.yaml")


@pytest.fixture
def python(tmp_path):
    rule = {"type": "sql", "name": "no orphans", "query": "SELECT count(*) FROM customers", "mustBe": 0}
    (tmp_path / "orders.odcs.yaml").write_text(document(ORDERS, {"quality": [rule]}))
    (tmp_path / "orders.csv").write_text("id,name,total_cents\n1,a,1\n2,b,-1\n3,c,1\n4,d,1\n")
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(ROOT)}, "capture_output": True, "text": True}
    return lambda *arguments: subprocess.run([sys.executable, *arguments], timeout=120, **options)


def test_json_gives_the_counts_the_violations_and_the_rules_not_run(python):
    done = python(*VALIDATE, "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["rows"], report["valid"], report["quarantined"]) == (1, 4, 3, 1)
    assert [(each["field"], each["rule"]) for each in report["violations"]] == [("orders.total_cents", "minimum")]
    assert [each["rule"] for each in report["not_run"]] == ["no orphans"]


def test_the_verdict_is_no_plain_pass_while_a_rule_was_not_run_or_with_no_rows(python, tmp_path):
    assert python(*VALIDATE, "--tolerate", "25%").stdout.startswith("Incomplete, as 1 rule was not run")
    (tmp_path / "orders.csv").write_text("id,name,total_cents\n")
    assert python(*VALIDATE).stdout.startswith("No rows to check")


@pytest.mark.parametrize(("share", "code"), [("25%", 0), ("0.24", 1)])
def test_a_tolerated_share_passes_and_is_still_reported(python, share, code):
    done = python(*VALIDATE, "--tolerate", share)
    assert done.returncode == code
    assert "total_cents is below 0" in done.stdout


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--tolerate", "5", "not a share"),
        ("--table", "x", "no table 'x'"),
        ("--valid", "orders.odcs.yaml", "overwrite"),
    ],
)
def test_a_bad_option_exits_2_with_its_cause(python, option, value, cause):
    done = python(*VALIDATE, option, value)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_without_duckdb_the_extra_is_named(python):
    script = "import sys; sys.modules['duckdb'] = None; from governance.cli import main; main()"
    done = python("-c", script, *VALIDATE[2:])
    assert done.returncode == 2
    assert 'needs the "validate" extra' in done.stderr


def test_the_dead_letter_example_in_the_manual_runs_without_django(python):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/validation.md").read_text(), re.DOTALL)
    done = python("-c", "import sys; sys.modules['django'] = None\n" + example)
    assert done.stdout == example.splitlines()[-1].removeprefix("# ") + "\n"


def test_the_options_for_untidy_files_reach_the_reader(python, tmp_path):
    (tmp_path / "orders.csv").write_text("id;name;total_cents;colour\n1;a;1.250;red\n")
    done = python(*VALIDATE, "--decimal-comma", "--date-format", "dd/MM/yyyy", "--allow-undeclared", "--json")
    assert (done.returncode, json.loads(done.stdout)["fields"]["orders.total_cents"]["max"]) == (0, 1250)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_sigterm_during_a_query_leaves_no_files_and_no_traceback(python, tmp_path):
    (tmp_path / "scratch").mkdir()
    script = """
import os, signal, tempfile, threading
from governance.cli import main
from governance.engine.quality import run
def endless(db, query):
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGTERM]).start()
    return execute(db, "SELECT sum(hash(range)) FROM range(100000000000)")
tempfile.tempdir, execute, run.execute = "scratch", run.execute, endless
main()
"""
    done = python("-c", script, *VALIDATE[2:], "--valid", "scratch/valid.csv")
    assert (done.returncode, done.stderr) == (128 + signal.SIGTERM, "")
    assert list((tmp_path / "scratch").iterdir()) == []
