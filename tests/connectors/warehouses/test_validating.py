"""`validate DATABASE` through each maker's driver."""

from governance.cli.validate_tables import check_tables
from tests.engine.quality.support import contract, field


def test_a_table_is_checked_where_it_is(warehouse, monkeypatch):
    # A driver tries again until the time is over, if its stand-in fails.
    monkeypatch.setattr("governance.engine.quality.tables.validating.SCAN_SECONDS", 20)
    if not warehouse.url.startswith("redshift"):  # their catalogs list it
        warehouse.db.execute("ALTER TABLE sales.orders ADD amount int")
    fields = [field("integer", "id", {"minimum": 1}), field("string", "user_id", {"maxLength": 4}, unique=True)]
    rule = {"type": "sql", "name": "few", "query": "SELECT count(*) FROM {object} WHERE id > 0", "mustBe": 0}
    promise = contract(fields, {"physicalName": "sales.orders", "quality": [rule]})
    [result] = check_tables(warehouse.url, promise, {"tolerate": "0", "allow_undeclared": True})

    assert (result.rows, result.not_run) == (3, ())
    assert [(each.rule, each.rows) for each in result.violations] == [("minimum", 1), ("unique", 2), ("few", 2)]
