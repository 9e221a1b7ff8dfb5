"""How a service says no. Pages and the API each turn these into an answer in one place."""

from collections.abc import Iterable

from django.db import DataError

NOT_A_SLUG = "Use only unaccented letters, digits, hyphens and underscores, with no spaces, such as revenue-board."
UNSTORABLE = "A value cannot be stored: a number or date is out of range, or some text is too long or holds a NUL."


class ServiceError(Exception):
    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class Invalid(ServiceError):
    """The input is wrong (HTTP 400). `field` names the argument, which forms and serializers name alike.

    Where there is a `line`, the message names it too, and `cause` is the message without that place.
    """

    def __init__(self, message: str, *, field: str = "", line: int | None = None, cause: str = "") -> None:
        super().__init__(message)
        self.field = field
        self.line = line
        self.cause = cause or message


class Forbidden(ServiceError):
    """The actor may not do this (HTTP 403)."""


class Refused(ServiceError):
    """The input is fine, but the present state does not allow it (HTTP 409)."""

    def __init__(self, message: str, reasons: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.reasons = list(reasons) or [message]


def require_reason(reason: str, field: str = "reason") -> str:
    if not reason.strip():
        raise Invalid("Give a reason. It goes on the record.", field=field)
    return reason.strip()


def is_unstorable(error: Exception) -> bool:
    """The net under every form and serializer. Each driver has its own way of saying so."""
    return isinstance(error, DataError | OverflowError | UnicodeEncodeError)
