import pytest

from governance.connectors.base import ConnectorError, NotPermitted, TimedOut
from governance.engine.formats.selection import Selection
from governance.engine.usage.schema.dependencies import dependencies
from tests.connectors.helpers import reads
from tests.connectors.test_sessions import refusal

pytestmark = pytest.mark.slow

ODD = "x`; DROP TABLE orders; -- %s'é"
QUOTED = "`" + ODD.replace("`", "``") + "`"


def test_whatever_needs_a_column_is_a_dependent(shop):
    shop.run(
        "CREATE VIEW v AS SELECT amount FROM orders",
        "CREATE PROCEDURE twin() BEGIN IF 1 THEN SELECT user_id FROM orders; END IF; SELECT day FROM orders; END",
        "CREATE FUNCTION twin() RETURNS int READS SQL DATA RETURN (SELECT max(id) FROM orders)",
        "CREATE TRIGGER t BEFORE INSERT ON orders FOR EACH ROW SET NEW.amount = 1",
        "ALTER TABLE orders ADD doubled int AS (amount * 2)",
    )
    found = [each for each in dependencies(shop.sync().result.dump.objects) if each.column]
    assert {
        (each.kind, each.column[0]) for each in found if "twin" in each.label or each.table.schema == shop.name
    } >= {
        *(("view", "amount"), ("trigger", "amount"), ("generated column", "amount")),
        *(("function", "user_id"), ("function", "day"), ("function", "id")),
    }


def test_only_the_part_of_the_catalog_that_changed_is_sent_again(shop):
    unchanged = shop.sync()
    shop.run("ALTER TABLE orders MODIFY amount bigint")
    retyped = shop.sync()
    assert (unchanged.result.dump, unchanged.relations, retyped.result.dump) == (None, None, None)
    assert [each[:4] for each in retyped.relations] == [("", shop.name, "orders", "table")]


def test_a_schema_has_its_types_keys_comments_and_place(shop):
    shop.run(
        "CREATE TABLE `lines` (order_id int NOT NULL COMMENT 'Whose', price decimal(9, 2), "
        "FOREIGN KEY (order_id) REFERENCES orders (id)) COMMENT 'What was bought'",
        "CREATE VIEW prices AS SELECT price FROM `lines`",
    )
    with shop.connector() as connector:
        contract = connector.read_schema()
        assert [each.name for each in connector.read_schema(Selection.of(["prices"])).tables] == ["prices"]
    lines, orders, prices = contract.tables
    assert (lines.description, lines.fields[0].description) == ("What was bought", "Whose")
    assert (orders.fields[0].primary_key, lines.fields[0].required, lines.fields[1].required) == (True, True, False)
    assert (prices.physical_type, prices.fields[0].physical_type) == ("view", lines.fields[1].physical_type)
    assert [(each.type, each.database) for each in contract.servers] == [("mysql", shop.name)]


def test_a_hostile_name_stays_a_name(shop):
    shop.run(f"CREATE TABLE {QUOTED} ({QUOTED} int)", f"CREATE VIEW `%s` AS SELECT amount FROM orders, {QUOTED}")
    shop.sync()
    shop.run("SELECT * FROM `%s`", user="bi")
    assert reads(shop.sync()) == {("bi", "orders.amount"): 1}
    with shop.connector() as connector:
        tables = {table.stored_name: table.fields[0].name for table in connector.read_schema().tables}
    assert tables == {"%s": "amount", "orders": "id", ODD: ODD}


def test_not_even_an_administrator_can_write(shop):
    shop.run("CREATE FUNCTION f() RETURNS int DETERMINISTIC BEGIN INSERT INTO orders (id) VALUES (1); RETURN 1; END")
    with shop.connector("root") as connector:
        for statement in ("SELECT f()", "UPDATE orders SET id = 2", "SELECT 1; DROP TABLE orders"):
            with pytest.raises(ConnectorError, match="refused a query"):
                connector.rows(statement)
        assert list(connector.rows("WITH own AS (SELECT count(*), '100%' FROM orders) SELECT * FROM own")) == [
            (0, "100%")
        ]


def test_an_error_names_its_kind_and_quotes_no_query(shop):
    with shop.connector() as connector, shop.connect("root") as holder:
        with pytest.raises(NotPermitted):
            connector.rows("SELECT * FROM mysql.db")
        with pytest.raises(ConnectorError, match="error 1064") as raised:
            connector.rows("SELECT FROM 'ada@example.com'")
        holder.query("LOCK TABLES orders WRITE")
        with pytest.raises(TimedOut):
            connector.rows("SELECT * FROM orders", seconds=0.2)
    assert "ada" not in str(raised.value)


def test_each_refusal_is_said_plainly(shop, monkeypatch):
    shop.run("CREATE USER guarded@'%' IDENTIFIED BY 'hunter2é'", "GRANT SELECT ON *.* TO guarded@'%'")
    assert "password is wrong" in refusal(shop.server.url(shop.name, "guarded", "hunter2"))
    assert "no database of this name" in refusal(shop.server.url("missing", "guarded", "hunter2%C3%A9"))
    assert "TLS" in refusal(f"{shop.url}?ssl-mode=VERIFY_IDENTITY")
    monkeypatch.setenv("MYSQL_PWD", "hunter2é")
    assert "password is wrong" in refusal(shop.server.url(shop.name, "guarded"))
