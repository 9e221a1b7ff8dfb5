"""The pages that say no. Under /api/ the same answers are JSON."""

import logging
import sys
from collections.abc import Sequence

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django_htmx.http import reswap, retarget

from governance.engine.errors import InputError
from governance.services import disk
from governance.services.errors import UNSTORABLE, Forbidden, Invalid, Refused, is_unstorable

log = logging.getLogger(__name__)

TITLES = {
    400: "That could not be used",
    403: "You cannot do that",
    404: "There is no such page",
    409: "That cannot be done now",
    410: "This link no longer works",
    413: "That is too large",
    500: "Something went wrong",
    507: "The disk is full",
}


def problem(
    request: HttpRequest, status: int, message: str, reasons: Sequence[str] = (), *, bare: bool = False
) -> HttpResponse:
    """A `bare` page leaves out the navigation, and so needs neither the database nor the request's body."""
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    if request.path.startswith("/registry/"):
        return JsonResponse({"error_code": status, "message": message}, status=status)
    reasons = [reason for reason in reasons if reason != message]
    context = {"status": status, "title": TITLES[status], "message": message, "reasons": reasons}
    if request.headers.get("HX-Request"):
        response = HttpResponse(render_to_string("errors/_toast.html", context), status=status)
        return reswap(retarget(response, "#toasts"), "innerHTML")
    if bare or not (hasattr(request, "user") and request.user.is_authenticated):
        return HttpResponse(render_to_string("errors/bare.html", context), status=status)
    return HttpResponse(
        render_to_string("errors/page.html", {**context, "back": _back(request)}, request), status=status
    )


def _back(request: HttpRequest) -> str:
    came_from = request.headers.get("Referer", "")
    return came_from if came_from.startswith(request.build_absolute_uri("/")) else ""


def explain(request: HttpRequest, error: Exception) -> HttpResponse | None:
    if isinstance(error, Forbidden):
        return problem(request, 403, error.message)
    if isinstance(error, Refused):
        return problem(request, 409, error.message, error.reasons)
    if isinstance(error, Invalid | InputError):
        return problem(request, 400, str(error))
    if is_unstorable(error):
        log.warning("Input could not be stored", exc_info=error)
        return problem(request, 400, UNSTORABLE)
    return None


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20
        return problem(request, 413, f"A form can be {limit} MB at most.", bare=True)
    if isinstance(exception, TooManyFieldsSent | TooManyFilesSent):
        return problem(request, 413, "The form has too many fields or files. Send it in parts.", bare=True)
    if isinstance(exception, DisallowedHost):
        return problem(request, 400, "Forewarn does not answer to this host name. Set FOREWARN_URL to it.", bare=True)
    return problem(request, 400, "The request was not understood.", bare=True)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 403, "You do not have permission to do this.")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return problem(request, 403, "The form was out of date, or came from another site. Go back, reload and try again.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 404, "Nothing is at this address. Check it for a typing error.")


def server_error(request: HttpRequest) -> HttpResponse:
    if disk.explains(sys.exception()):
        return problem(request, 507, disk.FULL, bare=True)
    return problem(request, 500, "The fault is Forewarn's. The server's log has the details.", bare=True)
