"""`forewarn discover` and `convert` on each platform."""

from tests.connectors.warehouses.helpers import AMOUNT, USER_ID, ago
from tests.discovery.test_command import found, run


def test_a_shared_table_is_written_as_a_contract_that_it_keeps(warehouse, tmp_path):
    warehouse.ran("bi", AMOUNT, ago(days=5))
    warehouse.ran("finance_ro", USER_ID, ago(days=2))
    folder = tmp_path / "contracts"
    first = next(iter(found(warehouse.url, "--write", folder).values()))
    assert first["readers"] == ["bi", "finance_ro"]
    run("lint", folder / "orders.odcs.yaml")
    run("check", folder, "--against", folder, "--schema", warehouse.url)
    assert "user_id" in run("convert", warehouse.url, "--table", "sales.orders").stdout.lower()
