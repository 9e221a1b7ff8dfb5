"""One-time links. Opening one changes nothing; it is spent by the form that it leads to."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from governance.models import OneTimeLink, User
from governance.models.tokens import digest_of
from governance.services.errors import Refused

PREFIX = "fwl_"  # lets the log filter recognise one
Purpose = OneTimeLink.Purpose


def new_secret() -> str:
    return PREFIX + secrets.token_hex(20)


def absolute(path: str) -> str:
    """From the settings and never from a request's Host header, which whoever asks for a link controls."""
    return settings.FOREWARN_URL + path


def issue(purpose: Purpose, lasts: timedelta, user: User | None = None) -> str:
    """Returns the link's path."""
    secret = new_secret()
    OneTimeLink.objects.create(purpose=purpose, user=user, digest=digest_of(secret), expires_at=timezone.now() + lasts)
    return f"/{purpose}/{secret}/"


def find(purpose: Purpose, secret: str) -> OneTimeLink | None:
    return _usable().filter(purpose=purpose, digest=digest_of(secret)).first()


def spend(link: OneTimeLink) -> None:
    """Use the link up, and its like with it. Of two requests with one link, the second is refused."""
    if not _usable().filter(pk=link.pk, used_at=None).select_for_update(of=["self"]):
        raise Refused("This link has been used already, or has expired.")
    cancel(link.user)


def cancel(user: User | None) -> None:
    OneTimeLink.objects.filter(user=user, used_at=None).update(used_at=timezone.now())


def _usable() -> QuerySet[OneTimeLink]:
    return OneTimeLink.objects.filter(
        Q(user=None) | Q(user__is_active=True), used_at=None, expires_at__gt=timezone.now()
    )
