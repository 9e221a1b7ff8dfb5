"""A form that is sent twice, by a double click or a reload, takes effect once and gets the same answer again.

No form has to do anything for this. Django masks the CSRF token afresh for each page that it draws, so two requests
with the same token, address and values came from the same drawing of the same form.

An answer may hold a secret that is shown once, or the cookie of a new session. So it is stored encrypted, with a key
made from the request itself. Neither the database nor the installation's secret key is enough to read it.
"""

import json
import time
from base64 import b64decode, b64encode, urlsafe_b64encode
from hashlib import sha256
from typing import Any

from cryptography.fernet import Fernet
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.utils.crypto import salted_hmac

from governance.models import Event, Submission
from governance.services import submissions
from governance.web import errors
from governance.web.middleware import Handler

# In seconds.
LONGEST_WAIT = 60  # for the first of two to be answered
POLL = 0.1

ALREADY_SENT = "This form was already sent, and nothing was done a second time. To do it again, open its page afresh."


def once(respond: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if not _is_a_form(request):
            return respond(request)
        form = _SentForm(request)
        deadline = time.monotonic() + LONGEST_WAIT
        while earlier := submissions.begin(form.key, form.browser):
            if earlier.answered:
                return _answer_again(request, form, earlier)
            if time.monotonic() > deadline:
                return _refuse(request, "This form was already sent, and is still being dealt with. Reload shortly.")
            time.sleep(POLL)
        return _answer(request, form, respond)

    return middleware


def _is_a_form(request: HttpRequest) -> bool:
    if request.method != "POST" or request.path.startswith("/api/"):
        return False
    has_cookie = settings.CSRF_COOKIE_NAME in request.COOKIES
    return has_cookie and len(request.POST.get("csrfmiddlewaretoken", "")) == CSRF_TOKEN_LENGTH


class _SentForm:
    def __init__(self, request: HttpRequest) -> None:
        sent = sha256(json.dumps([request.get_full_path(), sorted(request.POST.lists())]).encode())
        for field, files in sorted(request.FILES.lists()):
            for file in files:
                sent.update(json.dumps([field, file.name, file.size]).encode())
                for chunk in file.chunks():
                    sent.update(chunk)
                file.seek(0)
        self.key = _digest("key", sent.hexdigest()).hex()
        self.browser = _digest("browser", request.COOKIES[settings.CSRF_COOKIE_NAME]).hex()
        self.cipher = Fernet(urlsafe_b64encode(_digest("answer", sent.hexdigest())))


def _digest(purpose: str, value: str) -> bytes:
    return salted_hmac(f"forewarn.forms.{purpose}", value, algorithm="sha256").digest()


def _answer(request: HttpRequest, form: _SentForm, respond: Handler) -> HttpResponse:
    """A refusal or a preview changes nothing, so it is not kept: sent again, it is worked out again."""
    last_event = Event.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
    response = respond(request)
    redirected = response.status_code in (302, 303) or "HX-Redirect" in response
    if redirected or _shows_a_change(request, response, last_event):
        sealed = form.cipher.encrypt(json.dumps(_as_json(request, response)).encode()).decode()
        submissions.finish(form.key, form.browser, sealed, redirected=redirected)
    else:
        submissions.forget(form.key)
    return response


def _shows_a_change(request: HttpRequest, response: HttpResponse, last_event: int) -> bool:
    """Every change goes on the record."""
    user = getattr(request, "user", None)
    if response.status_code >= 400 or response.streaming or user is None or not user.is_authenticated:
        return False
    return Event.objects.filter(pk__gt=last_event, actor=user.pk).exists()


def _identity(cookies: dict[str, str]) -> list[str]:
    return [cookies.get(name, "") for name in (settings.CSRF_COOKIE_NAME, settings.SESSION_COOKIE_NAME)]


def _as_json(request: HttpRequest, response: HttpResponse) -> dict[str, Any]:
    new_cookies = {name: cookie.value for name, cookie in response.cookies.items()}
    return {
        # Signing in changes the cookies, and the second click may leave before or after the browser has them.
        "senders": [_identity(request.COOKIES), _identity(request.COOKIES | new_cookies)],
        "status": response.status_code,
        "headers": dict(response.headers),
        "cookies": [cookie.OutputString() for cookie in response.cookies.values()],
        "content": b64encode(response.content).decode(),
    }


def _answer_again(request: HttpRequest, form: _SentForm, earlier: Submission) -> HttpResponse:
    sealed = submissions.answer_of(earlier)
    stored = json.loads(form.cipher.decrypt(sealed)) if sealed else None
    # This runs ahead of the checks of the session and the token, so it answers only the browser that passed them.
    if stored is None or _identity(request.COOKIES) not in stored["senders"]:
        return _refuse(request, ALREADY_SENT)
    response = HttpResponse(b64decode(stored["content"]), status=stored["status"], headers=stored["headers"])
    for cookie in stored["cookies"]:
        response.cookies.load(cookie)
    return response


def _refuse(request: HttpRequest, message: str) -> HttpResponse:
    return errors.problem(request, 409, message, bare=True)
