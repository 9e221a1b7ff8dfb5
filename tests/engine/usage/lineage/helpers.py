from datetime import timedelta

from governance.engine.usage.catalog import Catalog, Location, Place
from governance.engine.usage.lineage.builds import current, derived_tables
from governance.engine.usage.lineage.graph import Graph
from governance.engine.usage.lineage.jobs import without_fixed
from governance.engine.usage.schema.remembered import RememberedCatalog
from governance.engine.usage.sql.flows.results import flows_of
from governance.engine.usage.sql.flows.tables import Tables
from governance.engine.usage.sql.sqltext import Sql
from tests.engine.usage.helpers import contract, scan_one
from tests.engine.usage.schema.helpers import START, csvlog

ORDERS = Location("", "sales", "orders")


def orders_catalog():
    fields = [{"name": name} for name in ("id", "user_id", "account_id", "amount")]
    return Catalog.build(
        [("orders", 1, contract("orders", [{"name": "orders", "properties": fields}], schema="sales"))]
    )


def edges(sql, dialect="postgres"):
    """`{"orders.user_id > buyer", "orders.id > rows", "stg.x ? buyer"}`, of a query or of what it writes."""
    flows = flows_of(Sql.read(sql, dialect), Place(dialect), Tables(orders_catalog()))
    assert flows.is_understood
    found = {edge for written in flows.written for edge in written.edges} or flows.edges
    return {
        f"{'.'.join((edge.table.name, *edge.column))} {'?' if edge.kind == 'possible' else '>'} {edge.target or 'rows'}"
        for edge in found
        if not edge.left_out or edge.table.name != "orders"
    }


def ends(builds, column="user_id"):
    """`{"marts.revenue.buyer value through staging.orders"}`"""
    graph, found = Graph(builds), set()
    for hop in graph.follow([ORDERS], (column,), by_first_step=False):
        through = "".join(f" through {graph.label(table)}" for table in hop.through)
        found.add(f"{'.'.join(filter(None, (graph.label(hop.table), hop.column)))} {hop.kind}{through}")
    return found


class Pushes:
    """Scans whose builds are kept between them, as a server keeps them."""

    def __init__(self):
        self.builds, self._days = [], 0

    def push(self, *statements, dump=None, **log):
        catalog, self._days = orders_catalog(), self._days + 1
        catalog.derived = derived_tables(self.builds)
        text = csvlog(["SELECT 1", *statements, "SELECT 2"], START + timedelta(days=self._days), **log)
        self.lineage = scan_one(text, catalog, known=RememberedCatalog(), views=(dump,) if dump else ()).lineage
        self.builds = current([*self.builds, *(each for each in self.lineage.builds if each.table.schema != "pg_temp")])
        return self

    def ends(self, column="user_id"):
        return ends(without_fixed(self.builds), column)

    @property
    def reads(self):
        return {(read.table.name, read.column, read.evidence) for read in self.lineage.reads}
