"""Who is calling, what their token allows, and how often."""

import logging
import time
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.core.cache import cache
from rest_framework.authentication import BaseAuthentication, get_authorization_header
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from governance.models import Scope, Token, User
from governance.services.accounts import tokens

if TYPE_CHECKING:
    from rest_framework.views import APIView

log = logging.getLogger(__name__)


def actor(request: Request) -> User:
    """The caller, typed for the services."""
    assert isinstance(request.user, User)
    return request.user


def scope_needed(view: Any, method: str) -> str:
    """Reading needs `read`. Anything else needs the view's `required_scope`, or `write` where it names none."""
    return Scope.READ if method in SAFE_METHODS else getattr(view, "required_scope", None) or Scope.WRITE


def token_for(secret: str) -> Token:
    token = tokens.find(secret.strip())
    if token is None:
        raise AuthenticationFailed("The token is unknown or was revoked. Create one on your account page.")
    if token.expired:
        raise AuthenticationFailed(f"The token expired on {token.expires_at:%Y-%m-%d}. Create a new one.")
    tokens.note_use(token)
    return token


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        scheme, _, secret = get_authorization_header(request).decode("latin-1").partition(" ")
        if scheme.lower() != "bearer":
            return None
        token = token_for(secret)
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class HasScope(BasePermission):
    """A scope only narrows a token. The services still check what its owner may do."""

    def has_permission(self, request: Request, view: "APIView") -> bool:
        needed = scope_needed(view, request.method or "")
        if isinstance(request.auth, Token) and not request.auth.allows(needed):
            raise PermissionDenied(f'This needs a token with the "{needed}" scope.')
        return request.user.is_authenticated


class CallsPerMinute(BaseThrottle):
    """One counter for each token and minute. DRF's own throttle rewrites a list of every call on each call."""

    def allow_request(self, request: Request, view: "APIView") -> bool:
        if not request.user.is_authenticated:
            return True
        return is_within_rate(request.auth if isinstance(request.auth, Token) else actor(request))

    def wait(self) -> float:
        return 60 - time.time() % 60


def is_within_rate(caller: Token | User) -> bool:
    """Counts the call."""
    name = caller.digest[:32] if isinstance(caller, Token) else caller.pk
    return _count(f"calls:{name}:{time.time() // 60:.0f}") <= settings.FOREWARN_API_RATE


def _count(key: str) -> int:
    try:
        return 1 if cache.add(key, 1, timeout=120) else cache.incr(key)
    except Exception as error:  # the gate must keep answering while Redis is away
        log.warning("The call was not counted towards the rate limit: %s", type(error).__name__)
        return 0
