"""The product's settings, plus the demo's routes and bar. Only `forewarn up --demo` loads these."""

from typing import Any, cast

from governance import settings as product
from governance.settings import *  # noqa: F403

FOREWARN_DEMO = True
FOREWARN_WEBHOOK_HOSTS = ["hooks.slack.example"]  # a reserved name, and the demo calls no host at all
ROOT_URLCONF = "governance.demo.urls"

MIDDLEWARE = list(product.MIDDLEWARE)
MIDDLEWARE.insert(MIDDLEWARE.index("governance.web.repeats.once"), "governance.demo.clock.steady")
cast(Any, product.TEMPLATES[0])["OPTIONS"]["context_processors"].append("governance.demo.pages.bar")
# Nothing here is worth waiting for a disk: every start builds it anew.
product.DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA synchronous=OFF; PRAGMA journal_mode=MEMORY"

SESSION_COOKIE_NAME = "forewarn_demo_session"  # or it would sign the visitor out of a real server on this host
SESSION_COOKIE_AGE = 10 * 365 * 24 * 3600  # however far the clock is moved

if not product.env.str("FOREWARN_LOG_LEVEL", ""):  # a line for each message of its past would bury the link
    cast(Any, product.LOGGING)["loggers"]["governance"]["level"] = "WARNING"
