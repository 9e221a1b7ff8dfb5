"""Syncing a connector again and again, as the server does, with no server."""

import json
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

from governance.connectors import connector_for
from governance.connectors.base import Request
from governance.engine.paths import ROWS
from governance.engine.usage.catalog import Catalog
from governance.engine.usage.options import Options
from governance.engine.usage.schema.remembered import RememberedCatalog
from governance.engine.usage.schema.reports import Report
from tests.engine.usage.helpers import contract


def catalog_of(tables, slug="sales", **server):
    """`{"orders": ["id", "amount"]}`"""
    schema = [{"name": name, "properties": [{"name": each} for each in columns]} for name, columns in tables.items()]
    return Catalog.build([(slug, 1, contract(slug, schema, **server))])


class Syncs:
    def __init__(self, url, catalog):
        self.url, self.catalog = url, catalog
        self.cursor, self.known = None, RememberedCatalog()

    def __call__(self):
        with connector_for(self.url) as connector:
            request = Request(catalog=self.catalog, options=Options(known=self.known), cursor=self.cursor)
            fetched = connector.fetch(request)
        self.cursor = json.loads(json.dumps(fetched.cursor))
        report = Report(dump=fetched.result.dump, seen=fetched.result.seen, records=fetched.result.span)
        self.known.add(report, batch="sync", homes=(), now=datetime.now(UTC))
        troubles = [each for each in fetched.troubles if each.kind != "lookalikes"]  # as every PostgreSQL 18 has
        self.has_lookalikes = troubles != list(fetched.troubles)
        return replace(fetched, troubles=troubles)


def reads(fetched):
    """`{("bi", "orders.amount"): 2}`, without the reads that are only of a table's rows."""
    counts = Counter()
    for row in fetched.result.rows:
        if not row.field.endswith(ROWS):
            counts[row.login, row.field] += row.count
    return dict(counts)


def evidence(fetched):
    return {(row.login, row.field): row.evidence for row in fetched.result.rows}


def kinds(fetched):
    return [trouble.kind for trouble in fetched.troubles]


def assert_covered(fetched):
    assert (fetched.result.covered, kinds(fetched)) == ((fetched.result.span,), []), fetched.troubles


def assert_not_covered(fetched, kind):
    assert (fetched.result.covered, fetched.result.holes) == ((), (fetched.result.span,))
    assert kinds(fetched) == [kind]


def unmet(url):
    with connector_for(url) as connector:
        return [each for each in connector.requirements() if not each.is_met]
