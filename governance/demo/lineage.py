"""What the warehouse's logs show of derived tables: Growth's dbt models, and the dashboards that read them."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db import transaction

from governance.demo import company
from governance.engine.usage.edges import Build, Edge, EdgeKind, Lineage, TableRead
from governance.engine.usage.evidence import Evidence
from governance.engine.usage.names import Names
from governance.engine.usage.schema.objects import location_of
from governance.models import Batch, Reply, User
from governance.services.consumers import code_uses
from governance.services.ingest import lineage

DBT = "growth-dbt"
MODELS = {  # each column with the one that it is computed from
    "staging.stg_orders": {"buyer_id": "sales.orders.user_id", "total_cents": "sales.orders.total_cents"},
    "marts.buyer_value": {"buyer_id": "staging.stg_orders.buyer_id", "spent": "staging.stg_orders.total_cents"},
}


def arrive(batch: Batch, at: datetime, lead: User) -> None:
    has_moved = Reply.objects.filter(consumer__slug=DBT, kind=Reply.Kind.MIGRATED, created_at__lt=at).exists()
    with transaction.atomic():
        lineage.store(batch, Lineage(list(_builds(at, has_moved)), list(_reads(at - timedelta(hours=2)))), lead)


def _builds(at: datetime, has_moved: bool) -> Iterator[Build]:
    for table, columns in MODELS.items():
        edges = []
        for target, source in columns.items():
            *name, column = (source.replace("user_id", "account_id") if has_moved else source).split(".")
            edges.append(Edge(location_of(name), (column,), target, EdgeKind.VALUE))
        location = location_of(table.split("."))
        reader = Names(company.facts()["consumers"][DBT]["login"], tags=(f"dbt:model.larkspur.{location.name}",))
        yield Build(table=location, at=at, edges=frozenset(edges), reader=reader, columns=tuple(columns))


def _reads(at: datetime) -> Iterator[TableRead]:
    for entry in company.facts()["consumers"].values():
        for derived in entry.get("derived", ()):
            *name, column = derived.split(".")
            yield TableRead(location_of(name), column, Names(entry["login"]), Evidence.NAMED, 1, at, at)


def check_in_ci() -> None:
    """As `forewarn consumer check --consumer` does in Finance's repository."""
    lines = {"dashboards/revenue_by_buyer.sql": 7, "dashboards/top_buyers.sql": 3}
    uses = [code_uses.FileUse("orders", None, "orders.user_id", file, line) for file, line in lines.items()]
    code_uses.record(company.consumer("revenue-dashboard"), uses, actor=company.contact_of("revenue-dashboard"))
