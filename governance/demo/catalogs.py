"""The schema dumps that the platform lead sends for the company's sources."""

from governance.demo import company, logs
from governance.engine.usage.catalog import Place
from governance.engine.usage.schema.reports import Report
from governance.services.usage import scan_catalog, source_catalogs

VIEWS = {
    "warehouse": """
        CREATE VIEW marts.late_parcels AS
        SELECT shipment_id, carrier_name FROM logistics.shipments WHERE delivered_at IS NULL;
        CREATE MATERIALIZED VIEW marts.daily_revenue AS
        SELECT placed_at, sum(total_cents) FROM sales.orders GROUP BY placed_at;
    """,
}


def send() -> None:
    from governance.engine.usage.sql.analyser import Analyser

    contracts = scan_catalog.current()
    for source in company.facts()["sources"]:
        script = VIEWS.get(source, "")
        for (slug, _, _), places in contracts.places_by_major.items():
            if (slug in logs.EVENTS) == (source == "events"):
                script += f"CREATE TABLE {places[0].schema or 'public'}.{places[0].name} ();"
        dump = Analyser(contracts).read_dump([script], Place())
        source_catalogs.update(actor=company.person(company.LEAD), source=source, report=Report(dump=dump))
