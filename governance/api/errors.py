"""Every refusal as JSON. `detail` is always one sentence for a person; a 400 adds each field's errors by name."""

import logging
from collections.abc import Iterator
from typing import Any

from django.core.exceptions import RequestDataTooBig
from rest_framework.exceptions import ValidationError
from rest_framework.response import Response

from governance.engine.errors import InputError
from governance.services.errors import UNSTORABLE, Forbidden, Invalid, Refused, is_unstorable

log = logging.getLogger(__name__)


def answer(error: Exception, context: dict[str, Any]) -> Response | None:
    from rest_framework.views import exception_handler  # that module loads this one

    if isinstance(error, Forbidden):
        return Response({"detail": error.message}, status=403)
    if isinstance(error, Refused):
        return Response({"detail": error.message, "reasons": error.reasons}, status=409)
    if isinstance(error, Invalid):
        return _invalid(error.field, error.message, error.line)
    if isinstance(error, InputError):
        return _invalid("document", str(error), error.line)
    if isinstance(error, ValidationError):
        fields = error.detail if isinstance(error.detail, dict) else {"non_field_errors": error.detail}
        return Response({**fields, "detail": next(_sentences(fields, ""), "The input is not valid.")}, status=400)
    if isinstance(error, RequestDataTooBig):
        return Response({"detail": "The body is too large."}, status=413)
    if is_unstorable(error):
        log.warning("Input could not be stored", exc_info=error)
        return Response({"detail": UNSTORABLE}, status=400)
    return exception_handler(error, context)


def _invalid(field: str, message: str, line: int | None) -> Response:
    body: dict[str, Any] = {field or "non_field_errors": [message], "detail": message}
    return Response({**body, "line": line} if line else body, status=400)


def _sentences(errors: Any, place: str) -> Iterator[str]:
    """Each message after its place, such as `reads[3].at`."""
    if isinstance(errors, str):
        yield f"{place.lstrip('.')}: {errors}" if place else errors
        return
    for key, inner in errors.items() if isinstance(errors, dict) else enumerate(errors):
        if key == "non_field_errors" or (isinstance(key, int) and isinstance(inner, str)):
            yield from _sentences(inner, place)
        else:
            yield from _sentences(inner, f"{place}[{key}]" if isinstance(key, int) else f"{place}.{key}")
