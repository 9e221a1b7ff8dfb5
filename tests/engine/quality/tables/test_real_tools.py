"""Real Great Expectations and real Spark, which are too large for CI. `make test-exports` installs and runs them."""

import json
import os
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from governance.engine.quality.batches import BatchValidator
from governance.engine.quality.exports import export
from tests.engine.quality.support import contract, field
from tests.engine.quality.tables.cases import NOT_IN_RE2, PATTERNS, case

PYTHON = os.environ.get("FOREWARN_TEST_EXPORTS")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not PYTHON, reason="`make test-exports` runs it")]
KEYS = ("unique", "primaryKey")
SPARK_TYPES = {"integer": "bigint", "number": "double"}


def run(script, cases, folder):
    settings = {"GX_ANALYTICS_ENABLED": "false", "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": PYTHON}
    options = {"input": json.dumps(cases), "capture_output": True, "text": True, "env": os.environ | settings}
    done = subprocess.run([PYTHON, Path(__file__).with_name(script)], cwd=folder, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


def for_great_expectations(promise, fields, rows):
    suite = json.loads(export(promise, "great-expectations").text)
    return {"suite": suite, "rows": rows, "kinds": {each["name"]: each["logicalType"] for each in fields}}


def test_great_expectations_loads_each_suite_and_fails_the_rows_that_validate_does(tmp_path):
    cases = [case(seed, depth=0, patterns=PATTERNS + NOT_IN_RE2, nan=False) for seed in range(25)]
    asked = [for_great_expectations(each.contract, each.fields, each.rows) for each in cases]
    for made, failures in zip(cases, run("by_great_expectations.py", asked, tmp_path), strict=True):
        left_out = {(each.field, each.rule) for each in export(made.contract, "great-expectations").left_out}
        ours, theirs = defaultdict(set), defaultdict(set)
        for reject in BatchValidator(made.contract).validate(made.rows).rejects:
            for why in (why for why in reject.reasons if (why.field, why.rule) not in left_out):
                ours[why.field, why.rule].add(reject.index)
        for path, rule, rows in failures:
            theirs[path, rule].update(rows)
        assert theirs.keys() == ours.keys()
        for place, rows in ours.items():  # it also lists the first row with a repeated key
            assert rows < theirs[place] if place[1] in KEYS else rows == theirs[place], place


def test_great_expectations_agrees_on_rules_about_the_whole(tmp_path):
    rows = [{"x": None if at < 1 else "a"} for at in range(20)]
    asked, passed = [], []
    for operator in ("mustBeLessThan", "mustBeLessOrEqualTo", "mustBeGreaterThan", "mustBe"):
        nulls = field("string", quality=[{"metric": "nullValues", "unit": "percent", operator: 5}])
        count = {"quality": [{"metric": "rowCount", operator: 20}]}
        for promise in (contract([nulls]), contract([field("string")], count)):
            asked.append(for_great_expectations(promise, [nulls], rows))
            passed.append(BatchValidator(promise).validate(rows).result.passed)
    assert [not failures for failures in run("by_great_expectations.py", asked, tmp_path)] == passed


def spark_type(described):
    if "properties" in described:
        members = [f"`{each['name']}`: {spark_type(each)}" for each in described["properties"]]
        return f"struct<{', '.join(members)}>"
    if "items" in described:
        return f"array<{spark_type(described['items'])}>"
    return SPARK_TYPES.get(described["logicalType"], described["logicalType"])


def test_spark_runs_the_views_and_the_pipeline_for_databricks_as_validate_does(tmp_path):
    cases = [case(seed, patterns=PATTERNS + NOT_IN_RE2, is_typed=True) for seed in range(12)]
    asked = [
        {
            "rows": each.rows,
            "type": spark_type({"properties": each.fields}).replace("'", "\\'"),
            "views": export(each.contract, "quarantine-sql", dialect="databricks").text,
            "pipeline": export(each.contract, "dlt").text,
        }
        for each in cases
    ]
    for made, found in zip(cases, run("by_spark.py", asked, tmp_path), strict=True):
        told = made.verdicts()[0]
        assert {n: set(reasons.split("; ")) for n, reasons in found["views"]} == told
        assert {n: set(reasons.split("; ")) for n, reasons in found["pipeline"]} == told
        assert [sorted(each) for each in found["valid"]] == [sorted(set(range(len(made.rows))) - set(told))] * 2
