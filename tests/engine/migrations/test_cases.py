"""The `diff` and `schema` cases of tests/cases/faults.yaml. Those of dbt are with its reader's tests."""

from pathlib import Path

import pytest
import yaml

from governance.engine.changes import compare
from governance.engine.formats import load, load_path
from tests.engine.migrations.helpers import write

CASES = yaml.safe_load((Path(__file__).parents[2] / "cases" / "faults.yaml").read_text())
OURS = [case for case in CASES if case["kind"] in ("diff", "schema") and case.get("format") != "dbt"]


@pytest.mark.parametrize("case", OURS, ids=lambda case: case["id"])
def test_a_case_that_is_easy_to_get_wrong_comes_out_right(case, tmp_path):
    if case["kind"] == "diff":
        old, new = (load(case[side], format=case["format"], dialect=case["dialect"]) for side in ("old", "new"))
        assert compare(old, new).grade in case["grade"], case["why"]
    else:
        contract = load_path(write(tmp_path, case["files"]), dialect=case["dialect"])
        found = {table.name: [field.name for field in table.fields] for table in contract.tables}
        assert found == case["tables"], case["why"]
