import csv
import io
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from governance.engine.usage.catalog import Catalog, Place
from governance.engine.usage.schema import wire
from governance.engine.usage.schema.dependencies import dependencies
from governance.engine.usage.schema.remembered import RememberedCatalog
from governance.engine.usage.schema.reports import Report
from governance.engine.usage.sql.analyser import Analyser
from tests.engine.usage.helpers import scan_one, shop

START = datetime(2027, 1, 1, tzinfo=UTC)
NOW = START + timedelta(days=100)
TABLES = "CREATE TABLE sales.orders (order_id int); CREATE TABLE sales.customers (customer_id int);"


class Fails(str):
    """A statement that the database refused."""


def csvlog(statements, start, *, login="etl", database="shop", session="a.1", step=timedelta(seconds=1)):
    """As PostgreSQL logs them with log_statement = all."""
    text = io.StringIO()
    for number, statement in enumerate(statements):
        row = [""] * 26
        row[:7] = f"{start + number * step:%Y-%m-%d %H:%M:%S}.000 UTC", login, database, 7, "[local]", session, 1
        row[11:14] = "LOG", "00000", f"statement: {statement}"
        csv.writer(text, lineterminator="\n").writerow(row)
        if isinstance(statement, Fails):
            row[11:14], row[19] = ("ERROR", "42501", "permission denied"), statement
            csv.writer(text, lineterminator="\n").writerow(row)
    return text.getvalue()


def needs(objects, table="orders"):
    """`{"bi.v": {"amount": "named"}}`"""
    found = {}
    for each in sorted(dependencies(objects), key=lambda each: each.need == "named"):
        if each.column and each.table.name in (table, "*") and each.table.schema in ("sales", ""):
            found.setdefault(each.label, {})[".".join(each.column)] = each.need
    return found


def needs_in(script, dialect="postgres", contracts=None):
    """By default with no contract at all, as for one that is registered after the dump was sent."""
    return needs(Analyser(contracts or Catalog([])).read_dump([script], Place(dialect)).objects)


class Source:
    """A remembered catalog, which goes through JSON between pushes as it does on a server."""

    def __init__(self):
        self.catalog = RememberedCatalog()

    def push(self, day, *statements, dump=None, saved_on=None, batch="", **log):
        text = csvlog(["SELECT 1", *statements, "SELECT 2"], START + timedelta(days=day), **log)
        self.result = result = scan_one(text, shop(), known=self.catalog, views=(dump,) if dump else ())
        saved_at = START + timedelta(days=day if saved_on is None else saved_on)
        report = Report(
            dump=result.dump and replace(result.dump, written_at=saved_at),
            changes=result.changes,
            seen=result.seen,
            records=result.span,
            complete=[result.span._replace(end=result.span.start + timedelta(days=1))],
            databases=list(result.databases),
        )
        sent = wire.read_report(json.loads(json.dumps(wire.write_report(report))))
        self.warnings = self.catalog.add(sent, batch=batch, homes={"shop"}, now=NOW)
        self.stored = json.dumps(wire.write_catalog(self.catalog))
        self.catalog = wire.read_catalog(json.loads(self.stored))
        return self

    @property
    def needs(self):
        return {label: set(columns) for label, columns in needs(self.catalog.objects()).items()}

    @property
    def reads(self):
        return {row.field: row.evidence for row in self.result.rows if row.contract == "sales"}

    @property
    def unknown(self):
        return {".".join(filter(None, name)) for name in self.catalog.unknown_reads()}
