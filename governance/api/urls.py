"""Every route under /api/v1/. Each module has its own `urlpatterns`."""

from django.urls import include, path

MODULES = [
    "imports",  # before the contracts and consumers, which would take "import" for a slug
    "checks",
    "consumers",
    "contracts",
    "dependents",
    "deprecations",
    "proposals",
    "rules",
    "runs",
    "service_levels",
    "subscriptions",
    "usage",
    "sources",
    "uploads",
    "versions",
    "events",
    "people",
    "preferences",
    "search",
    "teams",
    "channels",
    "deliveries",
    "docs",
    "inbox",
]

app_name = "api"
urlpatterns = [path("", include(f"governance.api.{module}")) for module in MODULES]
