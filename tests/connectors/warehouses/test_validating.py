"""`validate DATABASE` through each maker's driver."""

from governance.cli.validate_tables import check_tables
from governance.connectors import connector_for
from governance.engine.quality.tables.dialects import DIALECTS
from governance.engine.quality.tables.finding import Finder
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


def test_snowflake_is_asked_for_each_name_in_its_own_case(snowflake):
    snowflake.insert("usage_tables", table_name="events", table_type="BASE TABLE")
    for at, name in enumerate(["lower", "UPPER", "Mixed"]):
        snowflake.insert("sys_columns", table_name="events", column_name=name, ordinal_position=at, data_type="TEXT")
    with connector_for(snowflake.url) as database:
        schema = database.read_schema()
    promise = contract([field("string", name) for name in ("lower", "upper", "mixed")], {"physicalName": "events"})
    stored = Finder(promise, schema, DIALECTS["snowflake"]).stored(promise.tables[0])

    assert stored.name == '"SALES"."events"'
    assert [each.sql for each in stored.columns] == ['"lower"', '"UPPER"', '"Mixed"']
