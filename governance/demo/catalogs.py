"""The schema dumps that the platform lead sends for the company's sources."""

from governance.demo import clock, company, logs, streams
from governance.engine.usage.catalog import Place
from governance.engine.usage.schema.reports import Access, Report, TableUse
from governance.models import Contract
from governance.services.usage import scan_catalog, source_catalogs

VIEWS = {
    "warehouse": """
        CREATE VIEW marts.late_parcels AS
        SELECT shipment_id, carrier_name FROM logistics.shipments WHERE delivered_at IS NULL;
        CREATE MATERIALIZED VIEW marts.daily_revenue AS
        SELECT placed_at, sum(total_cents) FROM sales.orders GROUP BY placed_at;
        CREATE VIEW bi.top_buyers AS SELECT buyer_id, spent FROM marts.buyer_value WHERE spent > 100000;
    """,
}


def send_table_uses() -> None:
    """What a scan of the last days' queries would tell Discovery."""
    facts, places = company.facts(), {}
    for (slug, _, _), locations in scan_catalog.current().places_by_major.items():
        places[slug] = locations[0]
    logins = {entry["login"]: entry for entry in facts["consumers"].values()} | facts["strangers"]
    uses = [(slug, login, Access.READ, entry) for login, entry in logins.items() for slug in entry["reads"]]
    for slug, team in Contract.objects.exclude(slug=streams.SLUG).values_list("slug", "team__slug"):
        uses.append((slug, f"{team}_etl", Access.WRITE, {"queries": 1}))
    for source in facts["sources"]:
        own = [
            TableUse(places[slug], login, access, 7 * entry["queries"], clock.at(-8), clock.at(-1, 5))
            for slug, login, access, entry in uses
            if (slug in logs.EVENTS) == (source == "events")
        ]
        source_catalogs.update(actor=company.person(company.LEAD), source=source, report=Report(table_uses=own))


def send() -> None:
    from governance.engine.usage.sql.analyser import Analyser

    contracts = scan_catalog.current()
    for source in company.facts()["sources"]:
        script = VIEWS.get(source, "")
        for (slug, _, _), places in contracts.places_by_major.items():
            if slug != streams.SLUG and (slug in logs.EVENTS) == (source == "events"):
                script += f"CREATE TABLE {places[0].schema or 'public'}.{places[0].name} ();"
        dump = Analyser(contracts).read_dump([script], Place())
        source_catalogs.update(actor=company.person(company.LEAD), source=source, report=Report(dump=dump))
