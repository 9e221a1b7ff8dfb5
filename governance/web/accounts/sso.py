"""OpenID Connect. django-allauth speaks the protocol; who gets which account is for `services.accounts.sso` to say.

This module needs the `sso` extra, and is loaded only where FOREWARN_OIDC_ISSUER is set.
"""

import logging
from collections.abc import Callable
from typing import Any

import requests
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.providers.openid_connect import views
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.http import require_GET, require_POST

from governance.services.accounts import sso
from governance.services.errors import Forbidden
from governance.web.shortcuts import is_local

log = logging.getLogger(__name__)


class Adapter(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        """Finish here, so that allauth's own sign-up pages and account tables are never used."""
        said = sociallogin.account.extra_data
        token, profile = said.get("id_token") or {}, said.get("userinfo") or {}
        if "sub" not in token or profile.get("sub", token["sub"]) != token["sub"]:
            raise Forbidden("The sign-on provider did not say clearly who you are. Ask an administrator.")
        login(request, sso.admit(token | profile))
        wanted = sociallogin.state.get("next") or ""
        raise ImmediateHttpResponse(redirect(wanted if is_local(wanted) else "/"))

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, exception: Any = None, extra_context: Any = None
    ) -> None:
        said = " ".join(request.GET.get(part, "") for part in ("error", "error_description")).strip()
        log.warning(
            "Single sign-on failed: %.500r", exception or said or "this browser did not start it, or took too long"
        )
        raise ImmediateHttpResponse(_turned_away(request, "Single sign-on was cancelled or did not finish. Try again."))


def _turned_away(request: HttpRequest, why: str) -> HttpResponse:
    messages.error(request, why)
    return redirect("sign-in")


def _through(view: Callable[..., HttpResponse], request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        return view(request, provider_id)
    except Forbidden as error:
        return _turned_away(request, error.message)
    except requests.RequestException as error:
        log.error("The sign-on provider cannot be reached: %s", error)
        return _turned_away(request, "The sign-on provider cannot be reached. Try again in a moment.")


@login_not_required
@require_POST
def start(request: HttpRequest, provider_id: str) -> HttpResponse:
    return _through(views.login, request, provider_id)


@login_not_required
@require_GET
def callback(request: HttpRequest, provider_id: str) -> HttpResponse:
    return _through(views.callback, request, provider_id)


urlpatterns = [  # allauth finds them by these names
    path("sso/<slug:provider_id>/", start, name="openid_connect_login"),
    path("sso/<slug:provider_id>/callback/", callback, name="openid_connect_callback"),
]
