"""What the frame around every page needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from governance.models import User
from governance.services.messaging import inbox

SECTIONS = (
    ("Home", "/", "house"),
    ("Contracts", "/contracts/", "file-text"),
    ("Proposals", "/proposals/", "git-pull-request"),
    ("Deprecations", "/deprecations/", "hourglass"),
    ("Incidents", "/incidents/", "siren"),
    ("Discovery", "/discovery/", "telescope"),
    ("Usage", "/usage/", "chart-column"),
    ("Consumers", "/consumers/", "plug"),
    ("Connections", "/connections/", "cable"),
    ("Sources", "/sources/", "database"),
    ("Teams", "/teams/", "users"),
    ("Scorecard", "/scorecard/", "clipboard-check"),
)
REFERENCE = (
    ("Activity", "/activity/", "history"),
    ("Deliveries", "/deliveries/", "send"),
    ("Rules", "/rules/", "scale"),
    ("API", "/api/v1/docs/", "braces"),
)
ADMINISTRATION = (("People", "/admin/people/", "user-cog"),)


@dataclass(frozen=True, slots=True)
class Link:
    label: str
    url: str
    icon: str
    current: bool


def context(request: HttpRequest) -> dict[str, Any]:
    user = getattr(request, "user", None)
    return {
        "navigation": SimpleLazyObject(lambda: list(_groups(request.path, user))),
        "unread_count": SimpleLazyObject(lambda: _unread(user)),
        "is_demo": settings.FOREWARN_DEMO,
    }


def _groups(path: str, user: Any) -> Iterator[tuple[str, list[Link]]]:
    groups = {"": SECTIONS, "Reference": REFERENCE, "Administration": ADMINISTRATION}
    for heading, entries in groups.items():
        if entries is not ADMINISTRATION or getattr(user, "is_admin", False):
            yield heading, [Link(label, url, icon, _is_under(path, url)) for label, url, icon in entries]


def _is_under(path: str, url: str) -> bool:
    return path == url if url == "/" else path.startswith(url)


def _unread(user: Any) -> int:
    return inbox.unread_count(user) if isinstance(user, User) else 0
