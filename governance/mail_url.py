"""Reading EMAIL_URL. The settings use this, so it imports no part of the application."""

from typing import Any
from urllib.parse import unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}
ADVICE = (
    "EMAIL_URL must look like smtp://host:25, smtp+tls://user:password@host:587 or smtp+ssl://user:password@host:465. "
    "Percent-encode any / ? # or @ in the user name and password."
)


def mail_server(url: str) -> dict[str, Any]:
    """The arguments of Django's SMTP backend. An error never repeats the URL, which may hold a password."""
    try:
        parts = urlsplit(url.strip())
        port = parts.port
    except ValueError:
        raise ImproperlyConfigured(ADVICE) from None
    scheme = parts.scheme
    if scheme == "smtps":  # some tools mean STARTTLS by it, and others TLS from the start; the port tells which
        scheme = "smtp+tls" if port in (25, 587) else "smtp+ssl"
    if scheme not in PORTS or not parts.hostname or parts.path.strip("/") or parts.query or parts.fragment:
        raise ImproperlyConfigured(ADVICE)
    return {
        "host": parts.hostname,
        "port": port or PORTS[scheme],
        "username": unquote(parts.username or ""),
        "password": unquote(parts.password or ""),
        "use_tls": scheme == "smtp+tls",
        "use_ssl": scheme == "smtp+ssl",
    }
