import json
from pathlib import Path

import pytest
import yaml

from governance.engine.changes import compare
from governance.engine.changes.reference import reference
from governance.engine.formats import load, to_odcs

ROOT = Path(__file__).parents[3]
CASES = yaml.safe_load((ROOT / "tests/cases/changes.yaml").read_text())
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])


def read(case, side):
    return load(case[side], format=case["format"], dialect=case.get("dialect"))


@each_case
def test_a_case_is_graded_as_labelled(case):
    found = json.loads(json.dumps(compare(read(case, "old"), read(case, "new")).as_json()))
    assert (found["grade"], found["bump"]) == (case["grade"], case["bump"])
    if "hurts" in case:
        assert sorted({side for change in found["changes"] for side in change["hurts"]}) == case["hurts"]
    if "path" in case:
        assert case["path"] in [change["path"] for change in found["changes"]]


@each_case
def test_an_import_does_not_differ_from_its_round_trip(case):
    contract = read(case, "new")
    assert compare(contract, load(to_odcs(contract))).changes == ()


def test_the_rule_reference_is_current():
    assert (ROOT / "docs/rules.md").read_text() == reference()
