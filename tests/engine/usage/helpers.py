import json
from collections import Counter
from functools import cache
from pathlib import Path

from governance.engine.formats import find_contracts, load, load_path
from governance.engine.usage.catalog import Catalog, Place
from governance.engine.usage.logs import LogFile
from governance.engine.usage.options import Options
from governance.engine.usage.scanner import scan
from governance.engine.usage.sql.analyser import Analyser

CASES = Path(__file__).parents[2] / "cases" / "usage"
ORDERS = ["order_id", "customer_id", "status", "legacy_status", "amount", "discount_code", "created_at", "tags"]
ORDERS += ["meta", "ShipRegion"]


@cache
def shop():
    return Catalog.build((each.slug, 1, each) for each in map(load_path, find_contracts([CASES / "contracts"])))


def contract(slug, tables, **server):
    servers = [{"server": "prod", "type": "postgres", **server}] if server else []
    document = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": slug, "version": "1.0.0", "status": "active"}
    return load(json.dumps({**document, "servers": servers, "schema": tables}))


def cases(name):
    return [json.loads(line) for line in (CASES / name).read_text().splitlines()]


def reads(sql, dialect="postgres", path=("sales",), catalog=None, views=()):
    """`{"sales.orders.amount": "named"}`"""
    analyser, place = Analyser(catalog or shop()), Place(dialect, "", path)
    if views:
        analyser.learn(analyser.read_dump(views, place))
    return {f"{read.contract}.{read.field}": read.evidence for read in analyser.analyse(sql, place)[0].reads}


def orders(*fields, evidence="named"):
    return {f"sales.orders.{field}": evidence for field in fields or ORDERS}


def scan_one(content, catalog=None, **options):
    data = content.encode() if isinstance(content, str) else content
    return scan([LogFile.of("log", data)], catalog or shop(), Options(**options))[0]


def counted(*results):
    """`{("finance", "sales.orders.amount", "named"): 2}`"""
    counts = Counter()
    for row in (row for result in results for row in result.rows):
        counts[row.login, f"{row.contract}.{row.field}", row.evidence] += row.count
    return dict(counts)


def generic(*queries, **columns):
    rows = ({"time": "2027-01-05T09:30:00Z", "user": "finance", "query": query, **columns} for query in queries)
    return "".join(json.dumps(row) + "\n" for row in rows)
