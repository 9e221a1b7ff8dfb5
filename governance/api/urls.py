"""Every route under /api/v1/. Each module has its own `urlpatterns`."""

from django.urls import include, path

MODULES = [
    "checks",
    "consumers",
    "contracts",
    "deprecations",
    "proposals",
    "subscriptions",
    "usage",
    "sources",
    "uploads",
    "versions",
    "events",
    "people",
    "teams",
    "channels",
    "deliveries",
    "docs",
    "inbox",
]

app_name = "api"
urlpatterns = [path("", include(f"governance.api.{module}")) for module in MODULES]
