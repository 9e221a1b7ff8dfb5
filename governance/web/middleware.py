"""What holds for every request: the content security policy, signing in, and how a refusal is answered."""

import logging
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect

from governance.web import errors

Handler = Callable[[HttpRequest], HttpResponse]

# No `form-action`: browsers apply it to redirects too, and a sign-on provider may pass through any number of hosts.
POLICY = "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; frame-ancestors 'none'"


def request_log(respond: Handler) -> Handler:
    """One line a request, without the query string, which may hold a sign-on code or someone's search."""
    log = logging.getLogger("governance.requests")

    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        response = respond(request)
        line = {"method": request.method, "path": request.path, "status": response.status_code}
        line["duration_ms"] = round((time.perf_counter() - started) * 1000)
        log.info("%(method)s %(path)r %(status)s in %(duration_ms)s ms", line, extra={"fields": line})
        return response

    return middleware


def security_policy(respond: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        _assume_tls(request)
        response = _unusable(request) or respond(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


def _assume_tls(request: HttpRequest) -> None:
    """A proxy that does not say how it was reached would otherwise be redirected for ever."""
    if settings.SECURE_SSL_REDIRECT and request.META.get("HTTP_HOST") == settings.SECURE_SSL_HOST:
        request.META.setdefault("HTTP_X_FORWARDED_PROTO", "https")


def _unusable(request: HttpRequest) -> HttpResponse | None:
    if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
        return errors.problem(request, 400, "The address holds a NUL character.")
    length = str(request.META.get("CONTENT_LENGTH") or "0")
    if length.isdecimal() and float(length) > settings.FOREWARN_MAX_UPLOAD_SIZE:
        return errors.problem(request, 413, f"An upload can be {settings.FOREWARN_MAX_UPLOAD_SIZE >> 20} MB at most.")
    return None


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> HttpResponseRedirect:
        if page := request.headers.get("HX-Current-URL"):
            # htmx would follow a plain redirect, and swap the sign-in page into a corner of this one.
            return HttpResponseClientRedirect(redirect_to_login(_path_of(page)).url)  # type: ignore[return-value]
        return super().handle_no_permission(request, view_func)


def _path_of(url: str) -> str:
    try:
        return urlsplit(url).path
    except ValueError:
        return "/"


class Refusals(MiddlewareMixin):
    """Answers for whatever a view lets through, so that no view needs a `try`."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return errors.explain(request, exception)
