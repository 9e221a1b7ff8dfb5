import pytest

from governance.connectors import connector_for
from tests.connectors.helpers import Syncs, catalog_of, unmet
from tests.support.mysql import MySql
from tests.support.programs import wait_until

ORDERS = {"orders": ["id", "user_id", "amount", "user", "day"]}
HISTORY = 300
RECORDING = {
    "performance_schema": "ON",
    "performance_schema_consumer_events_statements_current": "ON",
    "performance_schema_consumer_events_statements_history_long": "ON",
    "performance_schema_events_statements_history_long_size": HISTORY,
}


@pytest.fixture(scope="package")
def mysql():
    with MySql(**RECORDING) as server:
        server.run(*(f"CREATE USER {name}@'%'" for name in ("bi", "finance", "watcher")))
        yield server


class Shop:
    """A table with its contract, and a watcher that has been granted what the requirements ask."""

    def __init__(self, server):
        self.server, self.name = server, server.create_database()
        self.url = server.url(self.name, "watcher")
        self.run(
            "CREATE TABLE orders (id int PRIMARY KEY, user_id int, amount int, user text, day date)",
            *(f"GRANT ALL ON {self.name}.* TO {name}@'%'" for name in ("bi", "finance")),
            f"GRANT TRIGGER ON {self.name}.* TO watcher@'%'",
        )
        self.meet_requirements()
        self.syncs = Syncs(self.url, self.catalog(ORDERS))

    def meet_requirements(self):
        for requirement in unmet(self.url):
            self.run(*requirement.statement.splitlines())

    def catalog(self, tables):
        return catalog_of(tables, type="mysql", database=self.name)

    def run(self, *statements, user="root"):
        return self.server.run(*statements, database=self.name, user=user)

    def connect(self, user):
        return self.server.connect(self.name, user)

    def connector(self, user="watcher"):
        return connector_for(self.server.url(self.name, user))

    def sync(self, still_open=0):
        """Once the server has seen the other sessions end, which it does a moment after their clients."""
        query = "SELECT count(*) FROM information_schema.processlist WHERE db IS NOT NULL"
        with self.server.connect() as connection, connection.cursor() as cursor:
            wait_until(lambda: cursor.execute(f"SHOW STATUS WHERE ({query}) <= {still_open}"), "sessions to end")
        return self.syncs()


@pytest.fixture
def shop(mysql):
    found = Shop(mysql)
    found.sync()
    yield found
    # Or its routines, and the calls of them, may read the next test's table of the same name.
    counts = (f"performance_schema.events_statements_{name}" for name in ("summary_by_digest", "history_long"))
    mysql.run(f"DROP DATABASE {found.name}", *(f"TRUNCATE {table}" for table in counts))
