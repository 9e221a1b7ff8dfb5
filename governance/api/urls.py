"""Every route under /api/v1/. Each module has its own `urlpatterns`."""

from django.urls import include, path

MODULES = [
    "imports",  # before the contracts and consumers, which would take "import" for a slug
    "contracts.checks",
    "consumers.code",
    "consumers.handovers",
    "consumers.routes",
    "contracts.routes",
    "usage.dependents",
    "deprecations.routes",
    "deprecations.downstream",
    "publishing.proposals",
    "contracts.rules",
    "quality.runs",
    "quality.service_levels",
    "consumers.subscriptions",
    "ingest.batches",
    "usage.manifests",
    "usage.catalogs",
    "usage.sources",
    "connections.routes",
    "connections.pulls",
    "usage.database_names",
    "discovery.routes",
    "ingest.uploads",
    "contracts.versions",
    "reports.events",
    "accounts.people",
    "accounts.preferences",
    "reports.search",
    "accounts.teams",
    "messaging.channels",
    "messaging.deliveries",
    "docs",
    "messaging.inbox",
]

app_name = "api"
urlpatterns = [path("", include(f"governance.api.{module}")) for module in MODULES]
