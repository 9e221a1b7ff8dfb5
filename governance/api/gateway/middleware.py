"""Answers under /registry/. It stands before sessions, CSRF and signing in, since only a token counts here."""

import math
from base64 import b64decode
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from rest_framework.exceptions import AuthenticationFailed

from governance.api import access
from governance.api.gateway import routes
from governance.api.gateway.calls import ROOT, Call, Failure
from governance.connectors.streams.registry import MEDIA_TYPE, RegistryDown
from governance.engine.errors import InputError
from governance.models import Token
from governance.services.errors import Forbidden, Refused
from governance.services.streams import gateway

Handler = Callable[[HttpRequest], HttpResponse]


def registry_gateway(respond: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if not f"{request.path_info}/".startswith(f"/{ROOT}/"):
            return respond(request)
        response = _answer(request)
        response["Content-Length"] = len(response.content)  # or the connection is closed after each answer
        response["Cache-Control"] = "no-store"
        return response

    return middleware


def _answer(request: HttpRequest) -> HttpResponse:
    try:
        return _forward(request)
    except Failure as failure:
        return _error(failure.status, failure.code, failure.message)
    except AuthenticationFailed as failure:
        return _error(401, 40101, str(failure))
    except Forbidden as refusal:
        return _error(403, 40301, refusal.message)
    except routes.Incompatible as refusal:
        return JsonResponse({"is_compatible": False, "messages": refusal.reasons}, content_type=MEDIA_TYPE)
    except Refused as refusal:
        return _error(409, 409, refusal.message)
    except RegistryDown as error:
        return _error(502, 50003, str(error))
    except InputError as error:
        return _error(422, 42201, f"Forewarn cannot hold this against its contract, so it was not forwarded. {error}")


def _forward(request: HttpRequest) -> HttpResponse:
    if not settings.FOREWARN_REGISTRY_URL:
        raise Failure(404, "The registry gateway is off. Set FOREWARN_REGISTRY_URL to the real registry's address.")
    token = _token(request)
    if not access.is_within_rate(token):
        raise Failure(429, f"A token can make {settings.FOREWARN_API_RATE:,} calls a minute.")
    call = Call.of(request)
    routes.admit(call, token)
    answer = gateway.registry().call(call.method, call.path, call.query, call.body, call.headers)
    response = HttpResponse(answer.body, answer.headers.get("Content-Type", MEDIA_TYPE), answer.status)
    if "Retry-After" in answer.headers:
        response["Retry-After"] = answer.headers["Retry-After"]
    return response


def _token(request: HttpRequest) -> Token:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        try:
            secret = b64decode(secret).decode().rpartition(":")[2]
        except ValueError:
            secret = ""
    if scheme.lower() not in ("basic", "bearer") or not secret.strip():
        raise AuthenticationFailed("Send a Forewarn token, as a Bearer token or as the password of Basic.")
    return access.token_for(secret)


def _error(status: int, code: int, message: str) -> HttpResponse:
    response = JsonResponse({"error_code": code, "message": message}, status=status, content_type=MEDIA_TYPE)
    if status == 401:
        response["WWW-Authenticate"] = 'Basic realm="Forewarn"'
    if status == 429:
        response["Retry-After"] = math.ceil(access.CallsPerMinute().wait())
    return response
