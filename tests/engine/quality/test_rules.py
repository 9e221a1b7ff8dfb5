from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import uuid4

import pytest

from governance.engine.quality.batches import BatchValidator
from governance.engine.quality.files import validate_file
from tests.engine.quality.support import broken_rules, contract, custom, field, parquet_rows, write_parquet

LINE = {"logicalType": "object", "properties": [field("string", "sku", required=True)]}
BERLIN = {"maximum": "2027-01-01T12:00:00Z", "defaultTimezone": "Europe/Berlin"}
MAP = {"key": {"logicalType": "string", "logicalTypeOptions": {"maxLength": 1}}, "value": {"logicalType": "integer"}}

# The field, values that pass, values that fail, and the rule that they break.
CASES = [
    (field("integer"), [1, 2.0, None, 2**70, Decimal(3)], [1.5, "1", True, float("nan"), []], "type"),
    (field("number"), [1e308, -1e308, Decimal("1.5")], [float("inf"), float("nan"), "1"], "type"),
    (field("date"), [date(2028, 2, 29)], ["2027-02-29", "31/01/2027", "2027-01-01T10:00:00", "infinity"], "type"),
    (
        field("timestamp"),
        [
            datetime.now(UTC),
            "2027-01-01 10:00",
            "2027-01-01T10:00Z",
            "2027-01-01 10:00:00 UTC",
            "2027-01-01 10:00:00.5 +0100",
        ],
        ["2027-01-01T24:00:00Z", "epoch", 5],
        "type",
    ),
    (field("timestamp", physicalType="timestamp-millis"), [1798761600000], [1.5], "type"),
    (field("time"), ["09:30", "09:30:00.5Z"], ["25:00:00", "9"], "type"),
    (field("date", options={"format": "dd/MM/yyyy"}), ["31/01/2027"], ["01/31/2027", "2027-01-31"], "type"),
    (
        field("timestamp", options={"minimum": "2027-01-01T00:00:00Z"}),
        ["2026-12-31T23:00:00-01:00"],
        ["2027-01-01T01:00:00+02:00"],
        "minimum",
    ),
    (
        field("timestamp", options=BERLIN),
        ["2027-01-01T13:00:00"],
        ["2027-01-01T13:00:01", "2027-01-01T13:00:00Z"],
        "maximum",
    ),
    (
        field("timestamp", options={"timezone": True}),
        ["2027-01-01T13:00:00+01:00"],
        ["2027-01-01T13:00:00", "2027-01-01"],
        "timezone",
    ),
    (field("time", options={"minimum": "09:00:00"}), ["09:00"], ["08:59:59"], "minimum"),
    (field("number", options={"maximum": 2**53}), [2**53], [2**53 + 1], "maximum"),
    (field("string", physicalType="VARCHAR(2)"), ["é😀"], ["abc"], "physicalType"),
    (field("integer", physicalType="int"), [2**31 - 1], [2**31], "physicalType"),
    (field("integer", physicalType="tinyint unsigned"), [0, 255], [-1, 256], "physicalType"),
    (field("integer", options={"format": "u8"}), [255], [256], "physicalType"),
    (field("number", physicalType="decimal(4,2)"), [99.99, 1.5, 0], [1.005, 1e-7], "scale"),
    (field("number", physicalType="numeric(4, 2)"), [-99.99], [100, -100], "precision"),
    (field("string", physicalType="uuid"), [uuid4()], ["abc"], "format"),
    (field("string", options={"format": "email"}), ["a@example.com"], ["a@", "a b@example.com"], "format"),
    (
        field("string", options={"format": "ipv6"}),
        ["::", "::1", "1::", "::ffff:1.2.3.4", "1:2:3:4:5:6:7:8"],
        ["1::2::3", "1:2"],
        "format",
    ),
    (field("string", options={"pattern": r"^(?=.*\d)[a-z\d]+$"}), ["a1"], ["ab", "a1\n"], "pattern"),
    (field("string", options={"pattern": r"^\p{Lu}"}), ["É"], ["é"], "pattern"),
    (field("boolean", enum=[True]), [True], [False], "enum"),
    (
        field("array", options={"uniqueItems": True}),
        [[1, 2], [], [None]],
        [[1, 1], [{"a": 1, "b": 2}, {"b": 2, "a": 1}]],
        "uniqueItems",
    ),
    (field("array", items=LINE), [[], None, [{"sku": "a"}]], [[{"sku": "a"}, {}]], "required"),
    (field("object", options={"maxProperties": 1}), [{"a": 1}], [{"a": 1, "b": 2}], "maxProperties"),
    (
        field("object", properties=[field("string")], customProperties=custom(closed=True)),
        [{"x": "a"}],
        [{"y": 1}],
        "undeclared",
    ),
    (field("map", map=MAP), [{"a": 1}], [{"a": "b"}], "type"),
    (field("map", map=MAP), [{}], [{"ab": 1}], "maxLength"),
    (field("string", quality=[{"metric": "nullValues", "mustBe": 0}]), ["a"], [None], "nullValues"),
    (
        field(
            "string", quality=[{"metric": "missingValues", "arguments": {"missingValues": [None, "N/A"]}, "mustBe": 0}]
        ),
        ["a"],
        [None, "N/A"],
        "missingValues",
    ),
    (
        field("string", quality=[{"metric": "invalidValues", "arguments": {"pattern": "^a"}, "mustBe": 0}]),
        ["a", None],
        ["b"],
        "invalidValues",
    ),
    (
        field("string", quality=[{"metric": "duplicateValues", "mustBe": 0}]),
        ["a", None, None],
        ["a"],
        "duplicateValues",
    ),
    (field("timestamp", unique=True), ["2027-01-01T00:00:00Z"], ["2027-01-01T01:00:00+01:00"], "unique"),
]


@pytest.mark.parametrize(("described", "good", "bad", "rule"), CASES, ids=[case[3] for case in CASES])
def test_a_rule_rejects_only_the_values_that_break_it(described, good, bad, rule):
    records = [{"x": value} for value in good + bad]
    assert broken_rules(contract([described]), records) == [[]] * len(good) + [[rule]] * len(bad)


@pytest.mark.parametrize(
    ("described", "good", "bad", "rule"),
    [
        (field("number", options={"maximum": 0.1}), "0.1::FLOAT", "0.11::FLOAT", "maximum"),
        (field("number", options={"minimum": 0}), "0::DOUBLE", "'nan'::DOUBLE", "type"),
        (field("number", options={"minimum": 0.005, "maximum": 1e30}), "0.01::DECIMAL(3,2)", "0", "minimum"),
        (field("number", physicalType="decimal(5,1)"), "1.500", "1.550", "scale"),
        (field("number", physicalType="decimal(3,2)"), "9.99::DECIMAL(38,30)", "10", "precision"),
        (field("integer"), "1.0::DOUBLE", "1.5", "type"),
        (field("integer"), "'1'", "'N/A'", "type"),
        (field("string"), "NULL::INTEGER", "7", "type"),
        (field("date"), "TIMESTAMP '2027-01-01'", "TIMESTAMP '2027-01-01 10:00'", "type"),
        (field("timestamp", options=BERLIN), "TIMESTAMPTZ '2027-01-01 12:00Z'", "'2027-01-01 12:01Z'", "maximum"),
        (field("array", items=LINE), "[{'sku': 'a'}]", "[{'sku': NULL}]", "required"),
        (field("map", map=MAP), "MAP {'a': 1}", "MAP {'ab': 1}", "maxLength"),
    ],
)
def test_typed_parquet_columns_are_judged_by_their_exact_values(tmp_path, described, good, bad, rule):
    data = write_parquet(tmp_path / "data.parquet", f"SELECT unnest([{good}, {bad}]) AS x")
    result = validate_file(data, contract([described]), quarantine=tmp_path / "bad.parquet")
    assert [(each.rule, each.rows) for each in result.violations] == [(rule, 1)]
    assert [row["_forewarn_row"] for row in parquet_rows(tmp_path / "bad.parquet")] == [2]


def test_an_integer_is_as_wide_as_its_warehouse_makes_it():
    snowflake = contract([field("integer", physicalType="int")], servers=[{"server": "dw", "type": "snowflake"}])
    assert broken_rules(snowflake, [{"x": 2**40}]) == [[]]


def test_a_reason_names_the_item_of_a_list():
    [reject] = (
        BatchValidator(contract([field("array", "lines", items=LINE)]))
        .validate([{"lines": [{"sku": "a"}, {}]}])
        .rejects
    )
    assert [str(reason) for reason in reject.reasons] == ["lines[].sku is required, but has no value (item 2)"]


def test_a_unique_key_of_several_fields_ignores_rows_with_a_null_in_it():
    promise = contract(
        [field("string", "a"), field("string", "b")], {"customProperties": custom(uniqueKeys=[["a", "b"]])}
    )
    rows = [{"a": a, "b": b} for a, b in [("x", "yz"), ("xy", "z"), ("x", None), ("x", None), ("x", "yz")]]
    assert broken_rules(promise, rows) == [[], [], [], [], ["unique"]]


def test_a_default_excuses_an_absent_key_but_not_a_null():
    promise = contract([field("string", required=True, customProperties=custom(default="a"))])
    assert broken_rules(promise, [{}, {"x": None}]) == [[], ["required"]]


@pytest.mark.parametrize("required", [True, False])
def test_the_old_field_without_its_replacement_is_rejected_only_where_the_policy_says_so(required):
    old = field("string", "user_id", deprecated=True, customProperties=custom(replacedBy="account_id"))
    promise = contract(
        [old, field("string", "account_id")], customProperties=custom(changePolicy={"dualWrite": required})
    )
    rows = [{"user_id": "a", "account_id": "a"}, {"account_id": "a"}, {}, {"user_id": "a"}]
    assert broken_rules(promise, rows) == [[], [], [], ["dualWrite"] * required]


@pytest.mark.parametrize(("nulls", "passed"), [(1, True), (2, False)])
def test_a_metric_with_an_allowance_judges_the_whole_and_no_tolerance_excuses_it(nulls, passed):
    promise = contract([field("string", quality=[{"metric": "nullValues", "mustBeLessThan": 20, "unit": "percent"}])])
    result = BatchValidator(promise, tolerate=1).validate([{}] * nulls + [{"x": "a"}] * (10 - nulls)).result
    assert (result.passed, result.quarantined) == (passed, 0)
    assert [each.message for each in result.violations] == [
        "x has no value in 2 rows (20%); that must be below 20%"
    ] * (not passed)


@pytest.mark.parametrize(("rows", "passed"), [(0, False), (1, True), (2, True), (3, False)])
def test_a_row_count_is_held_between_its_limits(rows, passed):
    promise = contract([field("string")], {"quality": [{"metric": "rowCount", "mustBeBetween": [1, 2]}]})
    assert BatchValidator(promise).validate([{"x": "a"}] * rows).result.passed is passed


def test_a_metric_of_warning_severity_only_warns():
    promise = contract([field("string", quality=[{"metric": "nullValues", "mustBe": 0, "severity": "warning"}])])
    result = BatchValidator(promise).validate([{"x": None}]).result
    assert (result.passed, result.warnings) == (True, ("x has no value in 1 row; that must be 0.",))


@pytest.mark.parametrize(
    ("described", "rule"),
    [
        (
            field("string", quality=[{"type": "sql", "name": "no orphans", "query": "SELECT 1"}]),
            "no orphans",
        ),
        (field("string", quality=[{"type": "text", "description": "Looks right"}]), "text"),
        (field("string", quality=[{"metric": "entropy", "mustBe": 0}]), "entropy"),
        (field("string", quality=[{"metric": "nullValues", "mustBeLessThan": "few"}]), "nullValues"),
        (field("string", relationships=[{"to": "customers.id"}]), "foreignKey"),
        (field("string", options={"pattern": r"(?=\p{L})"}), "pattern"),
        (field("string", options={"format": "iban"}), "format"),
        (field("string", options={"minimum": 1}), "minimum"),
        (field("array", items={"logicalType": "string", "unique": True}), "unique"),
        ({"name": "x", "physicalType": "geography"}, "type"),
    ],
)
def test_a_rule_that_is_not_run_is_named(described, rule):
    assert [each.rule for each in BatchValidator(contract([described])).not_run] == [rule]


def test_the_report_measures_every_field_and_takes_freshness_from_valid_rows():
    fields = [
        field("integer", "n", {"minimum": 0}),
        field("timestamp", "at"),
        field("array", "l", items={"logicalType": "number"}),
    ]
    promise = contract(fields, slaProperties=[{"property": "latency", "value": 1, "unit": "h", "element": "orders.at"}])
    rows = [
        {"n": 2, "at": "2027-01-01T12:00:00+02:00", "l": [1, 3, None]},
        {"n": -2, "at": "2030-01-01T00:00:00Z"},
        {"n": 6, "l": [5]},
        {},
    ]

    report = BatchValidator(promise).validate(rows).result.as_report()

    assert report["newest"] == "2027-01-01T10:00:00Z"
    assert report["fields"] == {
        "orders.n": {"null_rate": 0.25, "min": -2, "max": 6, "mean": 2, "stddev": 4},
        "orders.at": {"null_rate": 0.5},
        "orders.l": {"null_rate": 0.5},
        "orders.l[]": {"null_rate": 0.25, "min": 1, "max": 5, "mean": 3, "stddev": 2},
    }
