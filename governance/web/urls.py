"""Every page. Each module has its own `urlpatterns`, with whole paths."""

from django.conf import settings
from django.urls import include, path

MODULES = [
    "importing",  # before the contracts and consumers, which would take "import" for a slug
    "contracts.registering",  # before "contracts.fields", which would take "new" for a slug
    "contracts.pages",
    "contracts.fields",
    "contracts.versions",
    "contracts.downstream",
    "contracts.taking_over",
    "publishing.editor",
    "publishing.proposals",
    "publishing.proposal_actions",
    "contracts.rules",
    "usage.contract_tab",
    "quality.service_levels",
    "quality.incidents",
    "consumers.handovers",
    "consumers.pages",
    "usage.readers",
    "usage.sources",
    "connections.pages",
    "usage.database_names",
    "discovery.pages",
    "discovery.contracting",
    "ingest.uploads",
    "deprecations.starting",
    "deprecations.pages",
    "deprecations.actions",
    "deprecations.doubts",
    "deprecations.replies",
    "reports.home",
    "accounts.account",
    "reports.activity",
    "accounts.people",
    "accounts.preferences",
    "reports.search",
    "accounts.signing_in",
    "accounts.teams",
    "messaging.channels",
    "messaging.deliveries",
    "reports.system_health",
    "messaging.inbox",
]
if settings.FOREWARN_OIDC_ISSUER:
    MODULES.append("accounts.sso")

urlpatterns = [path("", include(f"governance.web.{module}")) for module in MODULES]
