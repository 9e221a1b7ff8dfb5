import pytest

from tests.connectors.helpers import Syncs, catalog_of

ORDERS = {"orders": ["id", "user_id", "amount"]}


def shop_in(watched):
    """A table with its contract, and a first sync behind it."""
    watched.add_logins("bi", "finance", can_use_tables=True)
    watched.run("CREATE SCHEMA sales", "CREATE TABLE sales.orders (id int PRIMARY KEY, user_id int, amount int)")
    syncs = Syncs(watched.url, catalog_of(ORDERS, database=watched.name, schema="sales"))
    syncs()
    return syncs


@pytest.fixture
def sync(watched):
    return shop_in(watched)
