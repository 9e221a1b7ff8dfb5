import re
from decimal import Decimal
from pathlib import Path

import pytest

from governance.engine.errors import InputError, Severity
from governance.engine.formats import load, load_path, to_odcs
from governance.engine.lint import lint

ROOT = Path(__file__).parents[3]
HEAD = "apiVersion: v3.2.0\nkind: DataContract\nid: orders\nversion: 1.0.0\n"


def field(keys, rest=""):
    return load(f"{HEAD}schema: [{{name: orders, properties: [{{name: a, logicalType: integer, {keys}}}]}}]\n{rest}")


def errors(contract):
    return [each.code for each in lint(contract) if each.severity is Severity.ERROR]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("enum: [{value: 1}]", "quality: [{rule: validValues, validValues: ['1']}]"),
        ("enum: [{value: 1}]", "quality: [{metric: invalidValues, arguments: {validValues: [1]}, mustBe: 0}]"),
        ("logicalTypeOptions: {exclusiveMinimum: 1}", "logicalTypeOptions: {minimum: 1.0, exclusiveMinimum: true}"),
        ("required: yes", "isNullable: false"),
        ("partitioned: false, primaryKeyPosition: -1", "tags: []"),
    ],
)
def test_equivalent_spellings_are_equal(one, other):
    assert field(one) == field(other)


def test_what_is_not_understood_is_kept():
    assert field("masking: hash, required: maybe").find(("orders", "a")).extra == {
        "masking": "hash",
        "required": "maybe",
    }


def test_an_objective_may_be_written_in_words():
    [level] = field("", "slaProperties: [{property: ly, value: under 1h on 95% of days over 28 days}]").service_levels
    assert (level.name, level.seconds, level.objective, level.window_days) == ("freshness", 3600, 95, 28)


@pytest.mark.parametrize("policy", ["{noticeDays: soon}", "{noticeDay: 90}", "{removeWhen: never}", "90"])
def test_an_invalid_policy_is_refused(policy):
    with pytest.raises(InputError, match="changePolicy"):
        field("", f"customProperties: [{{property: changePolicy, value: {policy}}}]")


@pytest.mark.parametrize(
    ("keys", "rest", "codes"),
    [
        ("}, {name: a", "", ["duplicate-field"]),
        ("logicalTypeOptions: {minimum: 2, maximum: 1}", "", ["empty-range"]),
        ("logicalTypeOptions: {pattern: '[a-'}", "", ["bad-pattern"]),
        (r"logicalTypeOptions: {pattern: '(?<x>\p{L}+)[\w-.]\z'}", "", []),
        ("", "slaProperties: [{property: latency, value: 1h, element: orders.b}]", ["unknown-element"]),
    ],
)
def test_lint_finds_errors_and_only_errors(keys, rest, codes):
    assert errors(field(keys, rest)) == codes


def test_the_short_form_with_fields_is_read():
    contract = load_path(ROOT / "tests/cases/short-form/fields.yaml")
    assert contract.tables[0].fields[2].allowed_values == ("SORTED", "HELD", "RETURNED")
    assert [(each.seconds, each.percentile) for each in contract.service_levels] == [(600, None), (45, 99)]
    assert load(to_odcs(contract)) == contract


def test_the_short_form_with_a_policy_takes_effect():
    contract = load_path(ROOT / "tests/cases/short-form/policy.yaml")
    freshness, completeness = contract.service_levels
    assert (freshness.seconds, freshness.objective, completeness.amount) == (2700, 90, Decimal("99.5"))
    assert (contract.policy.notice_days, contract.policy.dual_write, len(contract.consumers)) == (90, True, 2)
    assert set(contract.policy.rules) == {"field-renamed", "field-removed", "type-changed", "field-now-required"}
    assert [each.code for each in lint(contract)] == ["no-fields"]


def test_the_manuals_examples_have_no_errors():
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/contracts.md").read_text(), re.S)
    assert [errors(load(each)) for each in examples] == [[], [], []]


def test_public_odcs_3_files_have_no_errors():
    paths = (ROOT.parent / "shared/cases/public/odcs").glob("*")
    if not (files := [path for path in paths if re.search(rb"apiVersion\W+v?3", path.read_bytes())]):
        pytest.skip("The public cases are absent.")
    assert [path.name for path in files if errors(load_path(path))] == []
