"""Making, checking and revoking API tokens."""

import secrets
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from governance.models import Scope, Token, User
from governance.models.tokens import digest_of
from governance.services import audit, locks
from governance.services.errors import Forbidden, Invalid

PREFIX = "fw_"  # lets secret scanners, and our own log filter, recognise one
USE_NOTED_EVERY = timedelta(minutes=5)  # so that reading through the API is not a write each time


@transaction.atomic
def create(
    *,
    name: str,
    scopes: Iterable[str] = (Scope.WRITE,),
    expires_at: datetime | None = None,
    actor: User,
    using: Token | None = None,
) -> tuple[Token, str]:
    """Returns the token and its secret, which is never shown again. One made `using` another cannot outlive it."""
    wanted = set(scopes)
    if not wanted or not wanted <= set(Scope.values):
        raise Invalid(f"Choose at least one of {', '.join(Scope.values)}.", field="scopes")
    if expires_at and expires_at <= timezone.now():
        raise Invalid("The expiry must be in the future.", field="expires_at")
    if using and using.expires_at:
        expires_at = min(expires_at or using.expires_at, using.expires_at)
    secret = PREFIX + secrets.token_hex(24)
    ordered = [scope for scope in Scope.values if scope in wanted]
    token = actor.tokens.create(
        name=name, digest=digest_of(secret), hint=secret[-4:], scopes=ordered, expires_at=expires_at
    )
    audit.record(actor, "token.created", f"created the API token {name}", data={"scopes": ordered})
    return token, secret


@transaction.atomic
def revoke(token: Token, *, actor: User) -> None:
    if token.user_id != actor.pk and not actor.is_admin:
        raise Forbidden("Only its owner or an administrator can revoke a token.")
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record(actor, "token.revoked", f"revoked the API token {token.name}")


def find(secret: str) -> Token | None:
    """The token with this secret, expired or not, unless it was revoked or its owner deactivated."""
    live = Token.objects.select_related("user").filter(revoked_at=None, user__is_active=True)
    return live.filter(digest=digest_of(secret)).first()


def note_use(token: Token) -> None:
    if locks.is_bulk_writing():  # a call that only reads must not wait for that
        return
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > USE_NOTED_EVERY:
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
