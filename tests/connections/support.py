"""A real PostgreSQL shop with statement logging off, connected to this process's Forewarn."""

from datetime import timedelta

from governance.models import Connection
from governance.services.connections import registry, syncs
from governance.services.deprecations import assessments
from tests.support.orders import register

SCHEMA = """
    CREATE SCHEMA sales;
    CREATE TABLE sales.orders (id int PRIMARY KEY, user_id text NOT NULL, account_id text, total int, note text)
"""
CONTRACT = """\
apiVersion: v3.2.0
kind: DataContract
id: orders
version: 1.0.0
status: active
servers: [{{server: production, type: postgres, database: {database}, schema: sales}}]
schema:
  - name: orders
    properties:
      - {{name: id, physicalType: int, required: true, primaryKey: true}}
      - {{name: user_id, physicalType: text, required: true}}
      - {{name: account_id, physicalType: text}}
      - {{name: total, physicalType: int}}
      - {{name: note, physicalType: text}}
"""


class Shop:
    def __init__(self, database, admin, owner, clock, contract=CONTRACT):
        self.database, self.admin, self.owner, self.clock = database, admin, owner, clock
        database.run(SCHEMA)
        database.add_logins("finance_ro", "bi", can_use_tables=True)
        self.contract = register(owner, contract.format(database=database.name))

    @property
    def connection(self):
        return Connection.objects.get()

    def connect(self, url=None):
        registry.add(actor=self.admin, name="shop", url=url or self.database.url)
        syncs.run_due()
        return self.connection

    def read(self, column="user_id", user="finance_ro", times=1):
        self.database.run(*[f"SELECT {column} FROM sales.orders"] * times, user=user)

    def sync(self, **later):
        """On its schedule, or as long after the last as is given."""
        self.clock.move_to(self.clock.now + (timedelta(**later) or timedelta(minutes=15)))
        registry.sync_soon(Connection.objects.all())
        syncs.run_due()
        return self.connection


def statuses(deprecation):
    return {row.name: row.status.value for row in assessments.assess(deprecation).parties}


def open_doubts(deprecation):
    return [doubt.explained for doubt in assessments.assess(deprecation).open_doubts]
