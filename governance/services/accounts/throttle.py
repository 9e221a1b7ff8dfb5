"""Slowing down whoever guesses passwords or floods a mailbox. Call these outside any transaction that may roll back."""

import math
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from governance.models import Strike
from governance.services.errors import Refused
from governance.services.locks import lock_named


class TooManyAttempts(Refused):
    def __init__(self, wait: timedelta) -> None:
        minutes = math.ceil(wait / timedelta(minutes=1))
        super().__init__(f"Too many attempts. Try again in {minutes} minute{'' if minutes == 1 else 's'}.")


@dataclass(frozen=True, slots=True)
class Limit:
    name: str
    attempts: int
    window: timedelta

    def key(self, who: str) -> str:
        # Upper case first: that is how the database matches addresses.
        return salted_hmac(self.name, who.upper().casefold(), algorithm="sha256").hexdigest()


SIGN_IN_BY_ADDRESS = Limit("sign-in by address", 10, timedelta(minutes=15))
SIGN_IN_BY_CLIENT = Limit("sign-in by client", 100, timedelta(minutes=15))
RESET_BY_ADDRESS = Limit("reset by address", 5, timedelta(hours=1))
RESET_BY_CLIENT = Limit("reset by client", 50, timedelta(hours=1))
INVITATIONS_BY_SENDER = Limit("invitations by sender", 200, timedelta(hours=1))


@transaction.atomic
def count(limit: Limit, who: str) -> Strike:
    """Count an attempt before it is tried, so that many at once cannot all slip under the limit."""
    key, now = limit.key(who), timezone.now()
    lock_named(key)
    strikes = list(Strike.objects.filter(key=key, expires_at__gt=now).values_list("expires_at", flat=True))
    if len(strikes) >= limit.attempts:
        raise TooManyAttempts(min(strikes) - now)
    Strike.objects.filter(expires_at__lte=now).delete()
    return Strike.objects.create(key=key, expires_at=now + limit.window)


def forgive(limit: Limit, who: str) -> None:
    Strike.objects.filter(key=limit.key(who)).delete()
