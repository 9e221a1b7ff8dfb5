import pytest

from governance.services.connections import registry, syncs

SHOP = """
    CREATE SCHEMA sales;
    CREATE TABLE sales.customers (id bigint PRIMARY KEY, email text NOT NULL UNIQUE);
    CREATE TABLE sales.orders (
        id bigint PRIMARY KEY, customer_id bigint REFERENCES sales.customers, user_id bigint, account_id bigint,
        total numeric(10, 2) NOT NULL, note text, placed_at timestamptz NOT NULL DEFAULT now()
    );
    COMMENT ON TABLE sales.orders IS 'One row for each order.';
    COMMENT ON COLUMN sales.orders.total IS 'With tax.';
    CREATE VIEW sales.buyers AS SELECT DISTINCT user_id FROM sales.orders;
    CREATE TABLE jobs (id int);
"""


@pytest.fixture
def shop(watched):
    """A real database whose orders are shared, and whose jobs only its application uses."""
    watched.run(SHOP)
    watched.add_logins("shop", "bi", "finance_ro", can_use_tables=True)
    watched.run(
        "INSERT INTO sales.orders (id, total) VALUES (1, 5)", "SELECT * FROM jobs", "DELETE FROM jobs", user="shop"
    )
    watched.run("SELECT total FROM sales.orders", "SELECT email FROM sales.customers", user="bi")
    watched.run("SELECT user_id, total FROM sales.orders", "SELECT id FROM sales.customers", user="finance_ro")
    return watched


@pytest.fixture
def connected(shop, admin):
    connection = registry.add(actor=admin, url=shop.url, name="shop-db")
    syncs.run_due()
    connection.refresh_from_db()
    assert connection.failure == ""
    return connection
