"""Every page. Each module has its own `urlpatterns`, with whole paths."""

from django.urls import include, path

MODULES = [
    "channels",
    "deliveries",
    "health",
    "inbox",
]

urlpatterns = [path("", include(f"governance.web.{module}")) for module in MODULES]
