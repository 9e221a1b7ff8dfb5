"""Every page. Each module has its own `urlpatterns`, with whole paths."""

from django.conf import settings
from django.urls import include, path

MODULES = [
    "importing",  # before the contracts and consumers, which would take "import" for a slug
    "registering",  # before "contract_fields", which would take "new" for a slug
    "contracts",
    "contract_fields",
    "versions",
    "editor",
    "proposals",
    "proposal_actions",
    "rules",
    "contract_usage",
    "service_levels",
    "incidents",
    "consumers",
    "readers",
    "sources",
    "uploads",
    "deprecating",
    "deprecations",
    "deprecation_actions",
    "replies",
    "home",
    "account",
    "activity",
    "people",
    "preferences",
    "search",
    "signing_in",
    "teams",
    "channels",
    "deliveries",
    "health",
    "inbox",
]
if settings.FOREWARN_OIDC_ISSUER:
    MODULES.append("sign_on")

urlpatterns = [path("", include(f"governance.web.{module}")) for module in MODULES]
