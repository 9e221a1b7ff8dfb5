from collections import Counter
from datetime import UTC, datetime, timedelta

from governance.engine.usage.catalog import ContractState, Home
from tests.connectors.helpers import Syncs, catalog_of, reads

USER_ID = "SELECT user_id FROM sales.orders"
AMOUNT = "SELECT amount FROM sales.orders"


def ago(**delta):
    """In whole milliseconds, as the platforms keep times."""
    return (datetime.now(UTC) - timedelta(**delta)).replace(microsecond=123_000)


def orders(platform, revision=1):
    catalog = catalog_of({"orders": ["id", "user_id", "amount"]}, type=platform, database="shop", schema="sales")
    catalog.states = {"sales": ContractState(revision, frozenset([Home(platform, "shop")]))}
    return catalog


def syncs_of(warehouse):
    return Syncs(warehouse.url, orders(warehouse.dialect))


def until_done(sync):
    pages = [sync()]
    while pages[-1].has_more:
        assert len(pages) < 20
        pages.append(sync())
    return pages


def total(pages):
    return dict(sum((Counter(reads(page)) for page in pages), Counter()))
