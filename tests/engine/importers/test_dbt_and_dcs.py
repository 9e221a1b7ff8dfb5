from datetime import date

import pytest

from governance.engine.errors import InputError
from tests.engine.importers.helpers import at, diff, names, read, verdict
from tests.engine.importers.samples import DBT, DCS

VERSIONED = """models:
  - name: orders
    columns: [{name: id, data_type: int}, {name: note, data_type: text}]
    versions:
      - {v: 1, deprecation_date: "2027-03-01 00:00:00.00+00:00", config: {alias: orders}}
      - {v: 2, columns: [{include: all, exclude: [note]}, {name: id, data_type: bigint}]}
"""


def test_dbt_constraints_and_tests_become_promises():
    contract = read(DBT, "dbt")
    assert at(contract, "orders.line").key_position == 2
    assert at(contract, "orders.total").limits.minimum.value == 0
    assert at(contract, "orders.state").allowed_values == ("open", "paid")
    assert at(contract, "orders.customer_id").references == ("customers.id",)


def test_dbt_groups_own_and_exposures_consume():
    contract = read(DBT, "dbt")
    assert (contract.owners, contract.consumers) == (("checkout@example.com",), ("finance_dashboard",))


def test_each_dbt_version_is_a_table_with_its_own_columns_and_sunset():
    first, second = read(VERSIONED, "dbt").tables
    assert (first.name, names(first), first.sunset) == ("orders", ["id", "note"], date(2027, 3, 1))
    assert (second.name, [field.physical_type for field in second.fields]) == ("orders_v2", ["bigint"])


def test_a_manifest_gives_its_own_models_with_their_tests():
    model = {
        "resource_type": "model",
        "name": "orders",
        "package_name": "shop",
        "columns": {"id": {"data_type": "int"}},
    }
    test = {
        "attached_node": "model.shop.orders",
        "column_name": "id",
        "test_metadata": {"name": "unique", "kwargs": {}},
    }
    manifest = {
        "metadata": {"project_name": "shop", "adapter_type": "snowflake"},
        "nodes": {"model.shop.orders": model, "model.kit.log": model | {"package_name": "kit"}, "test.shop.u": test},
        "exposures": {"e": {"name": "board", "depends_on": {"nodes": ["model.shop.orders"]}}},
    }
    contract = read(manifest, "dbt")
    assert (contract.slug, contract.dialect, contract.consumers, len(contract.tables)) == (
        "shop",
        "snowflake",
        ("board",),
        1,
    )
    assert at(contract, "orders.id").unique


@pytest.mark.parametrize(
    ("format", "old", "new", "expected"),
    [
        ("dbt", "data_tests: [not_null,", "constraints: [{type: not_null}]\n        tests: [", "none"),
        ("dbt", "[not_null,", "[{not_null: {config: {severity: warn}}},", "breaking readers"),
        ("dbt", ", dbt_utils.not_constant", "", "breaking readers"),
        ("dbt", "{enforced: true}, group", "{enforced: false}, group", "breaking readers"),
        ("dbt", "group: checkout}", "group: checkout, enabled: false}", "breaking readers"),
        ("dcs", "type: long", "type: bigint", "none"),
        ("dcs", "type: text", "type: string", "none"),
        ("dcs", "type: long", "type: int", "breaking writers"),
        ("dcs", "type: timestamp", "type: timestamp_ntz", "breaking readers writers"),
        ("dcs", "threshold: 25h", "threshold: 2d", "breaking readers"),
        ("dcs", "P90D", "P30D", "breaking readers"),
        ("dcs", "topic: orders", "topic: orders2", "breaking readers writers"),
        ("dcs", "minimum: 0", "minimum: 0, unit: cents", "risky readers writers"),
    ],
)
def test_an_edit_is_graded(format, old, new, expected):
    text = {"dbt": DBT, "dcs": DCS}[format]
    assert verdict(diff(text, text.replace(old, new), format)) == expected


def test_a_dcs_contract_keeps_its_identity_terms_and_definitions():
    contract = read(DCS, "dcs")
    assert (contract.version, contract.team, contract.policy.notice_days) == ("2.1.0", "checkout", 90)
    assert at(contract, "orders.id").limits.format == "uuid"
    assert at(contract, "orders.mystery").logical_type == ""


@pytest.mark.parametrize(
    ("format", "text", "cause"),
    [
        ("dbt", "version: 2\nmodels: []", "no model"),
        ("dbt", "models:\n  - columns: []", "Line 2: .*no name"),
        ("dcs", DCS.replace("#/definitions/id", "#/definitions/key"), "points at nothing"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(format, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text, format)
